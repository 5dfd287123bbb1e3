"""Learning curves with bands, one for each point of a grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..base.arguments import typed
from ..base.inputs import InputError, count, split
from ..reports.intervals import CONFIDENCE, STATISTICS, rate
from ..results.loading import Results, describe
from ..results.table import ERROR, SOLVED
from .labels import choose, plain

MAX_CURVES = 100
SAMPLES = 200
QUORUM = 0.95  # the share of runs that must have a value before a curve begins
LABELS = {
    "length": "trial length",
    "return": "trial return",
    "capped": "share of trials capped",
    SOLVED: "share solved, with its 95% interval",
}
BANDS = {"median": "median and middle half of the runs", "mean": "mean and its 95% interval"}

Band = tuple[np.ndarray, np.ndarray, np.ndarray]  # the line, and its lower and upper edges


@typed
def draw_curves(
    ax: Axes,
    results: Results,
    measure: str,
    *,
    points: str | Sequence[int] | None = None,
    average: str = "median",
    label: str | None = None,
    **style: Any,
) -> None:
    """Draw one measure of a sweep against steps. A run that has ended keeps its last value.

    Args:
        ax: The Matplotlib axes to draw on.
        results: The sweep.
        measure: One of its `curve_names`, or "solved" for the share of runs solved so far,
            with Wilson's interval.
        points: The points of the grid that get a line. By default all do.
        average: "median", banded by the quartiles, or "mean", banded by its 95% interval.
        label: Text to go before each line's settings.
        style: Passed on to Matplotlib.

    Example:
        >>> from matplotlib.figure import Figure
        >>> from fastcog.plots import draw_curves
        >>> draw_curves(Figure().add_subplot(), fastcog.sweep("pole", seeds=2), "length")
    """
    measure = choose("measure", measure, _measures(results))
    average, chosen = choose("average", average, STATISTICS), _points(results, points)
    steps, ends = _steps(results)
    values = None if measure == SOLVED else results.curves(measure, steps)
    for place, point in enumerate(chosen):
        rows = results["point"] == point
        if values is None:
            band = _share(np.where(results["status"] == SOLVED, ends, np.inf)[rows], steps)
        else:
            band = _band(values[rows & (results["status"] != ERROR)], average)
        name = plain(", ".join(filter(None, (label, describe(results.points[point])))))
        (line,) = ax.plot(steps, band[0], label=name, **_colour(place, len(chosen)) | style)
        ax.fill_between(steps, *band[1:], color=line.get_color(), alpha=0.2, linewidth=0)
    ax.set(xscale="log", xlabel="steps", ylabel=plain(LABELS.get(measure, measure)))
    _scale(ax, measure)
    ax.grid(alpha=0.25)


def _colour(place: int, lines: int) -> dict[str, Any]:
    """Matplotlib's own colours repeat after ten."""
    return {"color": colormaps["turbo"](place / lines)} if lines > 10 else {}


def _scale(ax: Axes, measure: str) -> None:
    low, high = ax.dataLim.intervaly
    if measure in (SOLVED, "capped"):
        ax.set_ylim(-0.02, 1.02)
    elif measure in ("regions", "prototypes"):
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    elif low > 0 and high > 30 * low:
        ax.set_yscale("log")


def _measures(results: Results) -> list[str]:
    if not results.curve_names:
        raise InputError("there is no curve to draw: no run has finished without an error")
    return [*results.curve_names, SOLVED]


def _points(results: Results, points: str | Sequence[int] | None) -> list[int]:
    last = len(results.points) - 1
    typed = range(last + 1) if points is None else split(points)
    if not 1 <= len(typed) <= MAX_CURVES:
        raise InputError(
            f"choose 1 to {MAX_CURVES} of the grid's {last + 1:,} points with --points"
        )
    return [count("points", point, 0, last) for point in typed]


def _steps(results: Results) -> tuple[np.ndarray, np.ndarray]:
    """Where to sample the curves, and where each run's curve ends."""
    recorded = results.curves("steps")
    ends = np.fmax.reduce(recorded, axis=1, initial=0)
    first = np.min(recorded, where=recorded > 0, initial=max(ends.max(), 1))
    return np.geomspace(first, max(ends.max(), first + 1), SAMPLES), ends


def _share(solved_at: np.ndarray, steps: np.ndarray) -> Band:
    solved = np.searchsorted(np.sort(solved_at), steps, "right").tolist()
    rates = {number: rate(number, len(solved_at)) for number in set(solved)}
    line, low, high = np.transpose([rates[number] for number in solved])
    return line, low, high


def _band(values: np.ndarray, average: str) -> Band:
    from scipy.special import stdtrit

    band = np.full((3, values.shape[1]), np.nan)
    known = np.isfinite(values)
    for column in np.flatnonzero(known.sum(axis=0) >= max(1, QUORUM * len(values))):
        sample = values[known[:, column], column]
        if average == "median":
            band[:, column] = np.quantile(sample, [0.5, 0.25, 0.75])
        elif len(sample) == 1:
            band[0, column] = sample[0]
        else:
            error = sample.std(ddof=1) / np.sqrt(len(sample))
            half = error * stdtrit(len(sample) - 1, (1 + CONFIDENCE) / 2)
            band[:, column] = sample.mean() + np.array([0, -half, half])
    return band[0], band[1], band[2]


def curves_figure(
    results: Results,
    measures: str | Sequence[str] | None,
    points: str | Sequence[int] | None,
    average: str,
) -> Figure:
    """A panel for each measure."""
    usual = [name for name in _measures(results) if name not in ("steps", "trials")]
    if results.kind != "learn":  # only a learning run ends when it is solved
        usual.remove(SOLVED)
    names = (usual if measures is None else split(measures)) or usual or ["steps"]
    columns = min(len(names), 2 if len(names) == 4 else 3)
    rows = -(-len(names) // columns)
    figure = Figure(figsize=(max(4 * columns, 6), 3.2 * rows + 1.2), layout="constrained")
    for place, name in enumerate(names, 1):
        shared = figure.axes[0] if figure.axes else None
        ax = figure.add_subplot(rows, columns, place, sharex=shared)
        draw_curves(ax, results, name, points=points, average=average)
    if results.points[0]:
        lines = figure.axes[0].lines
        entry = 0.7 + 0.085 * max(len(str(line.get_label())) for line in lines)  # inches
        width, height = figure.get_size_inches()
        across = max(int(width / entry), 1)
        figure.set_size_inches(max(width, entry), height + 0.22 * (-(-len(lines) // across) - 1))
        figure.legend(handles=lines, loc="outside lower center", ncols=across, frameon=False)
    figure.suptitle(plain(_tally(results)) + "\n" + BANDS[choose("average", average, STATISTICS)])
    return figure


def _tally(results: Results) -> str:
    counts = {name: int(np.sum(results["status"] == name)) for name in (SOLVED, "unsolved")}
    counts |= {"raised": len(results) - sum(counts.values()), "missing": len(results.missing)}
    told = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)
    return f"{results.task}: {len(results):,} runs ({told})"
