"""A policy's robustness: a curve over one axis, or a heat map over two."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from ..analysis.robustness import Robustness
from ..base.inputs import InputError
from ..base.texts import told_apart
from .labels import plain

TRAINED = "#d62728"
TICKS = 11
BROKEN: dict[str, Any] = {"ls": "", "marker": "X", "ms": 7, "color": "black", "mec": "white"}
BROKEN |= {"label": "a constraint was broken", "zorder": 5}
HALO = [withStroke(linewidth=4, foreground="white")]


def check_axes(count: int) -> None:
    if count > 2:
        raise InputError(f"a picture shows a grid of one or two axes, not {count}")


def robustness_figure(found: Robustness) -> Figure:
    check_axes(len(found.axes))
    figure = Figure(figsize=(7, 4.5 if len(found.axes) == 1 else 5.8), layout="constrained")
    ax = figure.add_subplot()
    keys = (_curve if len(found.axes) == 1 else _heat_map)(ax, found)
    title = f"{found.trials:,} trials of up to {found.steps:,} steps for each setting"
    ax.set_title(title + (found.fixed and f"\n{plain(found.fixed)}"), fontsize="medium", wrap=True)
    columns = 2 if found.steps == found.target_steps else 1  # the label is longer otherwise
    figure.legend(handles=keys, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def _curve(ax: Axes, found: Robustness) -> list[Any]:
    ((name, values),) = found.axes.items()
    order, (least, most) = np.argsort(values), found.trained[name]
    x, score, low, high = (np.take(y, order) for y in (values, found.score, found.low, found.high))
    keys: list[Any] = [*ax.plot(x, score, "o-", ms=4 * (len(x) <= 60), label=found.measure)]
    keys.append(ax.fill_between(x, low, high, alpha=0.25, lw=0, label="95% interval"))
    if (broken := found.broken[order] > 0).any():
        keys += ax.plot(x[broken], score[broken], **BROKEN)
    if found.target is not None:
        keys.append(ax.axhline(found.target, color="0.3", ls="--", lw=1, label=_target(found)))
    style: dict[str, Any] = {"color": TRAINED, "label": _trained(found), "zorder": 0.5}
    if least == most:
        keys.append(ax.axvline(least, **style))
    else:
        keys.append(ax.axvspan(least, most, alpha=0.12, lw=0, **style))
    ax.set(xlabel=plain(name), ylabel=found.measure)
    if _is_share(found):
        ax.set_ylim(-0.03, 1.03)
    if all(isinstance(value, int) for value in values):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return keys


def _heat_map(ax: Axes, found: Robustness) -> list[Any]:
    """Cells are of one size, so that a grid such as 0.1, 1, 10 can be read."""
    order = np.ix_(*map(np.argsort, found.axes.values()))
    score, met, broken = (x[order].T for x in (found.score, found.met, found.broken))
    limits: dict[str, Any] = {"vmin": 0, "vmax": 1} if _is_share(found) else {}
    image = ax.imshow(score, origin="lower", aspect="auto", interpolation="nearest", **limits)
    ax.figure.colorbar(image, ax=ax, label=found.measure)
    places = []
    for axis, (name, given) in zip((ax.xaxis, ax.yaxis), found.axes.items(), strict=True):
        values, stride = sorted(given), -(-len(given) // TICKS)
        axis.set_ticks(range(0, len(values), stride), told_apart(values[::stride]))
        axis.set_label_text(plain(name))
        places.append(_place(found.trained[name], values))
    ax.tick_params(labelsize="small")
    ax.set_autoscale_on(False)
    keys = [] if found.target is None else [_outline(ax, met, _target(found))]
    if broken.any():
        keys += ax.plot(*np.nonzero(broken)[::-1], **BROKEN)
    return [*keys, _mark(ax, places, _trained(found))]


def _place(ends: tuple[float, float], values: list[float]) -> np.ndarray | None:
    """The ends of a span, counted in cells and clipped to the grid. None if it lies outside."""
    if ends[1] < values[0] or ends[0] > values[-1]:
        return None
    return np.interp(ends, values, range(len(values)), left=-0.5, right=len(values) - 0.5)


def _mark(ax: Axes, places: list[Any], label: str) -> Line2D:
    """Where the policy was learned: a point, a line for one range, or a rectangle for two."""
    if any(place is None for place in places):
        return Line2D([], [], linestyle="", label=f"{label}, off the grid")
    (left, right), (bottom, top) = places
    style: dict[str, Any] = {"color": TRAINED, "label": label, "clip_on": False, "zorder": 4}
    if left == right and bottom == top:
        return ax.plot(left, bottom, "*", ms=16, mec="white", **style)[0]
    corners = [left, right, right, left, left], [bottom, bottom, top, top, bottom]
    return ax.plot(*corners, lw=2, path_effects=HALO, **style)[0]


def _outline(ax: Axes, met: np.ndarray, label: str) -> Line2D:
    """The edges between cells that meet the target and cells that do not."""
    row, column = np.nonzero(np.diff(met, axis=1))
    ax.vlines(column + 0.5, row - 0.5, row + 0.5, color="black", lw=1.5, capstyle="projecting")
    row, column = np.nonzero(np.diff(met, axis=0))
    ax.hlines(row + 0.5, column - 0.5, column + 0.5, color="black", lw=1.5, capstyle="projecting")
    return Line2D([], [], color="black", label=f"{label}: {met.sum():,} of {met.size:,} cells")


def _is_share(found: Robustness) -> bool:
    return found.measure != "mean return"


def _target(found: Robustness) -> str:
    if found.steps == found.target_steps:
        return f"target of {found.target:g}"
    return f"{found.target:g} at {found.steps:,} steps (the target is at {found.target_steps:,})"


def _trained(found: Robustness) -> str:
    return plain(f"{'learned at' if found.learned else 'the task has'} {found.learned_at}")
