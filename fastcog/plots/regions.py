"""A policy's regions, coloured by action or by an input's value, with a trajectory on top."""

from collections.abc import Mapping, Sequence
from math import ceil, sqrt
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, hsv_to_rgb, to_rgb, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import InputError, count
from ..engine.trials import Trajectory, trajectory
from ..policies.policy import Policy, open_policy
from ..tasks.task import Task
from .labels import choose, plain, with_unit
from .slices import Slice, borders, choose_slice

MAX_STEPS = 100_000
# Pale, and still distinct with the common kinds of colour blindness.
PALETTE = "#9ecae1", "#fdc68a", "#b5e3c9", "#dcc0e4", "#f3ee9e", "#d9d9d9"
BORDER = 0.35, 0.35, 0.35
# Without its darkest ends, which would hide the borders and the trial.
SHADES = ListedColormap(colormaps["BrBG"](np.linspace(0.22, 0.78, 255)))
MAX_PANELS = 36
IN_A_ROW: dict[str, Any] = {"ncols": 4, "frameon": False}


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
    input: str | None = None,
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
        legend: Whether to add one, and for laws a colour bar.
        input: For laws, the name of the input whose value gives the colour, by default the first.

    Example:
        >>> from matplotlib.figure import Figure
        >>> from fastcog.plots import draw_partition
        >>> draw_partition(Figure().add_subplot(), fastcog.baseline("grid-10x10"))
    """
    policy, task = open_policy(policy, task)
    plane, steps = choose_slice(task, axes, at), count("steps", steps, 0, MAX_STEPS)
    fills = None if colours is None else _rgb(colours, policy.partition.regions)
    shaded = policy.inputs if fills is None else None
    if input is not None and not shaded:
        raise InputError("input is for a policy with laws, and without colours")
    name = shaded and choose("input", next(iter(shaded)) if input is None else input, shaded)
    path = trajectory(policy, steps=steps, seed=seed, start=start, task=task) if steps else None
    if name:
        _draw_inputs({name: ax}, policy, task, plane, legend)
    keys = [] if name else _draw_regions(ax, policy, task, plane, fills)
    keys += _draw_marks(ax, policy, task, plane, path, steps)
    ax.set_title(_title(policy, task, plane))
    if legend and keys and name:
        ax.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, -0.12), **IN_A_ROW)
    elif legend and keys:
        ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def policy_figure(
    policy: Policy | PathLike,
    task: str | Task | None,
    axes: str | Sequence[str] | None,
    at: str | Mapping[str, float] | None,
    steps: int,
    **trial: Any,
) -> Figure:
    """One panel, or for laws a panel for each input."""
    policy, task = open_policy(policy, task)
    names = list(policy.inputs or ())
    if len(names) <= 1:
        figure = Figure(figsize=(7.5, 5.5), layout="constrained")
        draw_partition(
            figure.add_subplot(), policy, task=task, axes=axes, at=at, steps=steps, **trial
        )
        return figure
    if len(names) > MAX_PANELS:
        raise InputError(f"a picture shows up to {MAX_PANELS} inputs, not {len(names)}")
    plane, steps = choose_slice(task, axes, at), count("steps", steps, 0, MAX_STEPS)
    path = trajectory(policy, steps=steps, task=task, **trial) if steps else None
    columns = ceil(sqrt(len(names)))
    rows = ceil(len(names) / columns)
    figure = Figure(figsize=(5 * columns, 3.7 * rows + 1))
    figure.set_layout_engine("constrained", wspace=0.06)
    panels = {name: figure.add_subplot(rows, columns, 1 + k) for k, name in enumerate(names)}
    _draw_inputs(panels, policy, task, plane, bars=True)
    for ax in panels.values():
        keys = _draw_marks(ax, policy, task, plane, path, steps)
    figure.suptitle(_title(policy, task, plane))
    if keys:
        figure.legend(handles=keys, loc="outside lower center", **IN_A_ROW)
    return figure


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
    keys: list[Artist] = []
    if colours is None:
        palette = _palette(len(task.actions))
        colours, used = palette[list(policy.action)], sorted(set(policy.action))
        keys += [Patch(color=palette[action], label=plain(task.actions[action])) for action in used]
    regions = _regions(policy, plane)
    _show(ax, colours[regions], borders(regions), plane)
    return keys


def _draw_inputs(
    panels: Mapping[str, Axes], policy: Policy, task: Task, plane: Slice, bars: bool
) -> None:
    """Each named input's value, in shades that run between its bounds."""
    inputs, edges = policy.inputs or {}, borders(_regions(policy, plane))
    columns = [list(inputs).index(name) for name in panels]
    values = plane.image(lambda rows: policy._inputs_of(rows)[:, columns])
    for k, (name, ax) in enumerate(panels.items()):
        shading = ScalarMappable(Normalize(*inputs[name]), SHADES)
        _show(ax, shading.to_rgba(values[..., k])[..., :3].astype(np.float32), edges, plane)
        if bars:
            ax.figure.colorbar(shading, ax=ax, label=with_unit(name, task))


def _regions(policy: Policy, plane: Slice) -> np.ndarray:
    return np.take(policy.partition.region, plane.image(policy.partition._cells_of))


def _show(ax: Axes, image: np.ndarray, edges: np.ndarray, plane: Slice) -> None:
    image[edges] = BORDER
    ax.imshow(image, origin="lower", extent=(*plane.limits[0], *plane.limits[1]), aspect="auto")


def _draw_marks(
    ax: Axes, policy: Policy, task: Task, plane: Slice, path: Trajectory | None, steps: int
) -> list[Artist]:
    """The prototypes, the trial and the axes' labels."""
    keys = _draw_prototypes(ax, policy, plane)
    if path:
        keys += _draw_path(ax, path.observations, task, plane, ended=len(path.actions) < steps)
    _label(ax, task, plane)
    return keys


def _draw_prototypes(ax: Axes, policy: Policy, plane: Slice) -> list[Artist]:
    prototypes = getattr(policy.partition, "prototypes", None)
    if prototypes is None or (policy.laws and len(prototypes) == 1):  # a lone one borders nothing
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


def _label(ax: Axes, task: Task, plane: Slice) -> None:
    names = [with_unit(plane.names[coordinate], task) for coordinate in plane.shown]
    ax.set(xlim=plane.limits[0], ylim=plane.limits[1], xlabel=names[0])
    if len(names) == 2:
        ax.set_ylabel(names[1])
    else:
        ax.set_yticks([])


def _title(policy: Policy, task: Task, plane: Slice) -> str:
    values = (f"{name} = {x:g} {task.units.get(name, '')}" for name, x in plane.held().items())
    held = ", ".join(map(str.rstrip, values))
    regions = policy.partition.regions
    title = f"{task.name}: {regions:,} region{'s' * (regions != 1)} ({policy.partition.kind})"
    return plain(title) + (f"\nat {plain(held):.80}" if held else "")
