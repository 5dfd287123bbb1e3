"""A policy's regions, coloured by action, with a trajectory on top."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_rgb, to_rgba_array
from matplotlib.patches import Patch

from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import InputError, count
from ..engine.trials import trajectory
from ..policies.policy import Policy, open_policy
from ..tasks.task import Task
from .labels import plain
from .slices import Slice, borders, choose_slice

MAX_STEPS = 100_000
# Pale, and still distinct with the common kinds of colour blindness.
PALETTE = "#9ecae1", "#fdc68a", "#b5e3c9", "#dcc0e4", "#f3ee9e", "#d9d9d9"
BORDER = 0.35, 0.35, 0.35


@typed
def draw_partition(
    ax: Axes,
    policy: Policy | PathLike,
    *,
    task: str | Task | None = None,
    axes: str | Sequence[str] | None = None,
    at: str | Mapping[str, float] | None = None,
    steps: int = 0,
    seed: int = 0,
    start: Sequence[float] | None = None,
    colours: Sequence[Any] | np.ndarray | None = None,
    legend: bool = True,
) -> None:
    """Draw a policy's regions over its task's extents, with a trial on top.

    Args:
        ax: The Matplotlib axes to draw on.
        policy: A policy, or the path of its file.
        task: The policy's task, where it is not built in.
        axes: The names of two variables, by default the last two.
        at: Where the other variables are held, by default at the middle of their extents.
            Prototypes and the trial are projected onto that slice.
        steps, seed, start: The trial, as in `trajectory`. With 0 steps there is none.
        colours: A Matplotlib colour for each region, in place of its action's.
        legend: Whether to add one.

    Example:
        >>> from matplotlib.figure import Figure
        >>> from fastcog.plots import draw_partition
        >>> draw_partition(Figure().add_subplot(), fastcog.baseline("grid-10x10"))
    """
    policy, task = open_policy(policy, task)
    plane, steps = choose_slice(task, axes, at), count("steps", steps, 0, MAX_STEPS)
    fills = None if colours is None else _rgb(colours, policy.partition.regions)
    path = trajectory(policy, steps=steps, seed=seed, start=start, task=task) if steps else None
    keys = _draw_regions(ax, policy, task, plane, fills) + _draw_prototypes(ax, policy, plane)
    if path:
        keys += _draw_path(ax, path.observations, task, plane, ended=len(path.actions) < steps)
    _label(ax, policy, task, plane)
    if legend and keys:
        ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def _rgb(colours: Any, regions: int) -> np.ndarray:
    try:
        fills = to_rgba_array(colours)[:, :3]
    except (TypeError, ValueError) as error:
        raise InputError(f"colours: {error}") from None
    if len(fills) != regions:
        raise InputError(f"colours needs {regions} entries, not {len(fills)}")
    return fills


def _palette(actions: int) -> np.ndarray:
    if actions <= len(PALETTE):
        return np.array([to_rgb(colour) for colour in PALETTE])
    return hsv_to_rgb([(action / actions, 0.4, 0.95) for action in range(actions)])


def _draw_regions(
    ax: Axes, policy: Policy, task: Task, plane: Slice, colours: np.ndarray | None
) -> list[Artist]:
    palette, partition = _palette(len(task.actions)), policy.partition
    regions = np.take(partition.region, plane.image(partition._cells_of))
    fills = palette[list(policy.action)] if colours is None else colours
    image = fills[regions]
    image[borders(regions)] = BORDER
    ax.imshow(image, origin="lower", extent=(*plane.limits[0], *plane.limits[1]), aspect="auto")
    used = sorted(set(policy.action)) if colours is None else []
    return [Patch(color=palette[action], label=plain(task.actions[action])) for action in used]


def _draw_prototypes(ax: Axes, policy: Policy, plane: Slice) -> list[Artist]:
    prototypes = getattr(policy.partition, "prototypes", None)
    if prototypes is None:
        return []
    x, y = plane.project(np.array(prototypes)).T
    label, face = ("prototype, projected", "none") if plane.held() else ("prototype", "black")
    size = 4 if len(x) <= 200 else 1.5
    return [*ax.plot(x, y, "ko", markerfacecolor=face, markersize=size, mew=0.7, label=label)]


def _draw_path(
    ax: Axes, observations: np.ndarray, task: Task, plane: Slice, ended: bool
) -> list[Artist]:
    path = plane.project(observations)
    periods = np.array([[period or np.inf for period in task.period or [None] * len(plane.names)]])
    leaps = np.abs(np.diff(observations, axis=0)) > periods / 2  # round the back of a circle
    broken = np.insert(path, np.flatnonzero(leaps[:, plane.shown].any(axis=1)) + 1, np.nan, axis=0)
    label = f"{len(path):,} steps" + (", projected" if plane.held() else "")
    keys = ax.plot(*broken.T, color="#a50f15", linewidth=0.6, alpha=0.8, label=label)
    keys += ax.plot(*path[0], "o", color="#a50f15", markeredgecolor="white", label="start")
    if ended:
        keys += ax.plot(*path[-1], "X", color="#a50f15", mec="white", ms=9, label="last step")
    return [*keys]


def _label(ax: Axes, policy: Policy, task: Task, plane: Slice) -> None:
    names = [plain(plane.names[coordinate]) for coordinate in plane.shown]
    ax.set(xlim=plane.limits[0], ylim=plane.limits[1], xlabel=names[0])
    if len(names) == 2:
        ax.set_ylabel(names[1])
    else:
        ax.set_yticks([])
    held = ", ".join(f"{name} = {value:g}" for name, value in plane.held().items())
    regions = policy.partition.regions
    title = f"{task.name}: {regions:,} region{'s' * (regions != 1)} ({policy.partition.kind})"
    ax.set_title(plain(title) + (f"\nat {plain(held):.80}" if held else ""))
