"""The first trial of one or two controllers, against time."""

from collections.abc import Iterator
from math import ceil, isfinite
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ..analysis.trials import Trials
from ..base.inputs import LARGEST, InputError
from ..engine.trials import Recording
from ..tasks.task import Task
from .labels import plain, with_unit

COLOURS = "#0072b2", "#e69f00"
BOUND: dict[str, Any] = {"color": "#d62728", "ls": "--", "lw": 1, "label": "constraint"}
ENDED: dict[str, Any] = {"ls": "", "marker": "X", "ms": 8, "mec": "white"}
ROWS, MOST_PANELS, MOST_NAMED = 9, 36, 8


class Series(NamedTuple):
    name: str
    values: np.ndarray
    kind: str  # "state" and "observation" are at instants, and the others last for a step


def time_figure(found: Trials) -> Figure:
    both = [found, found.against] if found.against else [found]
    recordings = [each.recording for each in both if each.recording]
    if not recordings:
        raise InputError("these trials kept no steps to draw: run `trial` with record=True")
    task, tick = recordings[0].task, recordings[0].dt
    panels = list(zip(*map(_series, recordings), strict=True))
    shown = _chosen(panels, task)
    figure, axes = _grid(len(shown), plain(f"time ({task.units['dt']})") if tick else "step")
    for ax, panel in zip(axes, shown, strict=True):
        for series, recording, colour in [*zip(panel, recordings, COLOURS, strict=False)][::-1]:
            _draw(ax, series, recording.ended, tick or 1, colour)
        _label(ax, panel[0], task)
    title = f"{task.name}: the first trial" + (found.changed and f", with {found.changed}")
    if len(shown) < len(panels):
        title += f" ({len(shown)} of its {len(panels)} series)"
    figure.suptitle(plain(title), wrap=True)
    keys = _keys([each.name for each in both], recordings)
    figure.legend(handles=keys, loc="outside lower center", frameon=False)
    return figure


def _series(recording: Recording) -> Iterator[Series]:
    """An environment's own state is only for restoring it, so it is left out unless constrained."""
    task, path = recording.task, recording.path
    states = dict(zip(task.variables, np.vstack([path.states, recording.last]).T, strict=True))
    states = {name: x for name, x in states.items() if not task.costly or name in task.constraints}
    yield from (Series(name, x, "state") for name, x in states.items())
    seen = zip(task.extents, path.observations.T, strict=True)
    yield from (Series(name, x, "observation") for name, x in seen if name not in states)
    names = task.inputs or [f"control[{k}]" for k in range(path.inputs.shape[1])]
    yield from (Series(name, x, "input") for name, x in zip(names, path.inputs.T, strict=False))
    if not path.inputs.size:
        yield Series("action", path.actions, "action")
    yield Series("reward", path.rewards, "reward")


def _chosen(panels: list[tuple[Series, ...]], task: Task) -> list[tuple[Series, ...]]:
    """Where there are too many, the reward and the constraints come first, and then the inputs."""

    def rank(place: int) -> int:
        name, _, kind = panels[place][0]
        return (
            0
            if kind == "reward" or name in task.constraints
            else 1 + (kind not in ("input", "action"))
        )

    return [panels[k] for k in sorted(sorted(range(len(panels)), key=rank)[:MOST_PANELS])]


def _grid(count: int, label: str) -> tuple[Figure, list[Axes]]:
    """Column by column, on one axis of time."""
    columns = ceil(count / ROWS)
    rows = ceil(count / columns)
    figure = Figure(figsize=(2.5 + 5.5 * columns, 1.3 + 1.25 * rows), layout="constrained")
    axes = figure.subplots(rows, columns, sharex=True, squeeze=False).T.ravel().tolist()
    for ax in axes[count:]:
        ax.remove()
    for ax in *axes[rows - 1 : count : rows], axes[count - 1]:
        ax.set_xlabel(label)
        ax.tick_params(labelbottom=True)
    figure.align_ylabels(axes[:count])
    return figure, axes[:count]


def _draw(ax: Axes, series: Series, ended: bool, tick: float, colour: str) -> None:
    values = np.where(np.abs(series.values) < LARGEST, series.values, np.nan)
    held = series.kind not in ("state", "observation")
    values = np.append(values, values[-1]) if held else values
    times, style = tick * np.arange(len(values)), "steps-post" if held else "default"
    ax.plot(times, values, color=colour, lw=1, alpha=0.85, drawstyle=style)
    if ended and not held:
        ax.plot(times[-1], values[-1], color=colour, **ENDED)


def _label(ax: Axes, series: Series, task: Task) -> None:
    ax.set_ylabel(with_unit(series.name, task))
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.grid(alpha=0.25)
    ax.margins(x=0.01, y=0.1)
    if series.kind == "state":
        for bound in filter(isfinite, task.constraints.get(series.name, ())):
            ax.axhline(bound, **BOUND)
    elif series.kind == "action" and len(task.actions) <= MOST_NAMED:
        ax.set_yticks(range(len(task.actions)), [plain(name) for name in task.actions])
    elif series.kind == "action":
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))


def _keys(names: list[str], recordings: list[Recording]) -> list[Line2D]:
    keys = []
    for name, recording, colour in zip(names, recordings, COLOURS, strict=False):
        label = f"{name}: return {recording.path.rewards.sum():.5g}"
        label += f"; {recording.counted} {recording.switching}"
        keys.append(Line2D([], [], color=colour, label=plain(label)))
    if recordings[0].task.constraints:
        keys.append(Line2D([], [], **BOUND))
    if any(recording.ended for recording in recordings):
        keys.append(Line2D([], [], color="0.3", label="terminal state", **ENDED))
    return keys
