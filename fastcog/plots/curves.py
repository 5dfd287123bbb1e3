"""Learning curves with bands, one for each point of a grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..base.arguments import typed
from ..base.inputs import InputError, split
from ..reports.intervals import CONFIDENCE, STATISTICS, iqm_estimate, rate
from ..reports.methods import Method, Sweep
from ..results.loading import Results
from ..results.table import SOLVED
from .labels import choose, plain
from .legends import add_legend, chosen_methods, colour, tally

SAMPLES = 200
QUORUM = 0.95  # the share of runs that must have a value before a curve begins
LABELS = {
    "length": "trial length",
    "return": "trial return",
    "capped": "share of trials capped",
    SOLVED: "share solved, with its 95% interval",
}
BANDS = {
    "median": "median and middle half of the runs",
    "mean": "mean and its 95% interval",
    "iqm": "interquartile mean and its 95% interval",
}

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
        average: "median", banded by the quartiles; or "mean" or "iqm", the interquartile mean,
            banded by its 95% interval.
        label: Text to go before each line's settings.
        style: Passed on to Matplotlib.

    Example:
        >>> from matplotlib.figure import Figure
        >>> from fastcog.plots import draw_curves
        >>> draw_curves(Figure().add_subplot(), fastcog.sweep("pole", seeds=2), "length")
    """
    _draw(ax, chosen_methods([Sweep("", results)], points), measure, average, label, style)


def _draw(
    ax: Axes, methods: list[Method], measure: str, average: str, label: str | None, style: dict
) -> None:
    measure = choose("measure", measure, _measures(methods))
    average, files = choose("average", average, STATISTICS), _files(methods)
    steps, ends = _steps(files)
    values = {} if measure == SOLVED else {x: x.curves(measure, steps) for x in files}
    for place, method in enumerate(methods):
        results = method.results
        if measure == SOLVED:
            solved_at = np.where(results["status"] == SOLVED, ends[results], np.inf)
            band = _share(solved_at[method.rows], steps)
        else:
            band = _band(values[results][method.finished], average)
        name = plain(", ".join(filter(None, (label, method.label))))
        (line,) = ax.plot(steps, band[0], label=name, **colour(place, len(methods)) | style)
        ax.fill_between(steps, *band[1:], color=line.get_color(), alpha=0.2, linewidth=0)
    frugal = {method.settings.get("learner") == "frugal" for method in methods}
    along = "steps (training alone, for the thesis's learner)" if len(frugal) > 1 else "steps"
    ax.set(xscale="log", xlabel=along, ylabel=plain(LABELS.get(measure, measure)))
    _scale(ax, measure)
    ax.grid(alpha=0.25)


def _scale(ax: Axes, measure: str) -> None:
    low, high = ax.dataLim.intervaly
    if measure in (SOLVED, "capped"):
        ax.set_ylim(-0.02, 1.02)
    elif measure in ("regions", "prototypes"):
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    elif low > 0 and high > 30 * low:
        ax.set_yscale("log")


def _files(methods: list[Method]) -> list[Results]:
    return list(dict.fromkeys(method.results for method in methods))


def _measures(methods: list[Method]) -> list[str]:
    """Those that every file has."""
    first, *rest = each = [results.curve_names for results in _files(methods)]
    if not all(each):
        raise InputError("there is no curve to draw: no run has finished without an error")
    return [*(name for name in first if all(name in names for names in rest)), SOLVED]


def _steps(files: list[Results]) -> tuple[np.ndarray, dict[Results, np.ndarray]]:
    """Where to sample the curves, and where each run's curve ends."""
    recorded = {results: results.curves("steps") for results in files}
    ends = {results: np.fmax.reduce(x, axis=1, initial=0) for results, x in recorded.items()}
    last = max(each.max() for each in ends.values())
    first = min(np.min(x, where=x > 0, initial=max(last, 1)) for x in recorded.values())
    return np.geomspace(first, max(last, first + 1), SAMPLES), ends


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
        elif average == "iqm":
            band[:, column] = iqm_estimate(sample)
        elif len(sample) == 1:
            band[0, column] = sample[0]
        else:
            error = sample.std(ddof=1) / np.sqrt(len(sample))
            half = error * stdtrit(len(sample) - 1, (1 + CONFIDENCE) / 2)
            band[:, column] = sample.mean() + np.array([0, -half, half])
    return band[0], band[1], band[2]


def curves_figure(
    methods: list[Method], measures: str | Sequence[str] | None, average: str
) -> Figure:
    """A panel for each measure."""
    usual = [name for name in _measures(methods) if name not in ("steps", "trials")]
    if methods[0].results.kind != "learn":  # only a learning run ends when it is solved
        usual.remove(SOLVED)
    names = (usual if measures is None else split(measures)) or usual or ["steps"]
    columns = min(len(names), 2 if len(names) == 4 else 3)
    rows = -(-len(names) // columns)
    figure = Figure(figsize=(max(4 * columns, 6), 3.2 * rows + 1.2), layout="constrained")
    for place, name in enumerate(names, 1):
        shared = figure.axes[0] if figure.axes else None
        ax = figure.add_subplot(rows, columns, place, sharex=shared)
        _draw(ax, methods, name, average, None, {})
    if methods[0].label:
        add_legend(figure, figure.axes[0].lines)
    figure.suptitle(plain(tally(methods)) + "\n" + BANDS[choose("average", average, STATISTICS)])
    return figure
