"""Learning curves with bands, one for each point of a grid."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..base.arguments import typed
from ..base.inputs import InputError, split
from ..reports.intervals import CONFIDENCE, STATISTICS, rate, resample
from ..reports.methods import LEARNING_STEPS, Method, Sweep, methods_of, task_name
from ..results.loading import Results
from ..results.table import ERROR, SOLVED, UNSOLVED
from .labels import choose, chosen_points, colour, plain

SAMPLES = 200
BEGUN = 0.95  # the share of runs that must have a value before a curve begins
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
    """Draw one measure of a sweep against learning steps. A run that ends keeps its last value.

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


def chosen_methods(sweeps: Sequence[Sweep], points: str | Sequence[int] | None) -> list[Method]:
    methods = methods_of(sweeps)
    return [methods[point] for point in chosen_points(len(methods), points)]


def _draw(
    ax: Axes, methods: list[Method], measure: str, average: str, label: str | None, style: dict
) -> None:
    measure = choose("measure", measure, _measures(methods))
    average, files = choose("average", average, STATISTICS), _files(methods)
    recorded = {results: results.curves("steps") for results in files}
    ends = [_learning_ends(method, recorded[method.results]) for method in methods]
    last = max(np.max(each, initial=1) for each in ends)
    first = min(np.min(each, where=each > 0, initial=last) for each in recorded.values())
    steps = np.geomspace(first, max(last, first + 1), SAMPLES)
    values = {} if measure == SOLVED else {x: x.curves(measure, [*steps, np.inf]) for x in files}
    for place, (method, ended_at) in enumerate(zip(methods, ends, strict=True)):
        if measure == SOLVED:
            solved = method.results["status"][method.finished] == SOLVED
            band = _share(ended_at[solved], int(method.rows.sum()), steps)
        else:
            own = values[method.results][method.finished]
            band = _band(np.where(steps < ended_at[:, None], own[:, :-1], own[:, -1:]), average)
        name = plain(", ".join(filter(None, (label, method.label))))
        (line,) = ax.plot(steps, band[0], label=name, **colour(place, len(methods)) | style)
        ax.fill_between(steps, *band[1:], color=line.get_color(), alpha=0.2, linewidth=0)
    frugal = {method.settings.get("learner") == "frugal" for method in methods}
    along = "learning steps" if True in frugal else "training steps"
    if len(frugal) > 1:
        along += "\n(training alone, for the thesis's learner)"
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


def _learning_ends(method: Method, recorded: np.ndarray) -> np.ndarray:
    """Where each run's curve ends, less any steps of its last confirmation."""
    ends = np.fmax.reduce(recorded[method.finished], axis=1, initial=0)
    return np.fmin(ends, method.values(LEARNING_STEPS))


def _share(solved_at: np.ndarray, runs: int, steps: np.ndarray) -> np.ndarray:
    solved = np.searchsorted(np.sort(solved_at), steps, "right").tolist()
    rates = {number: rate(number, runs) for number in set(solved)}
    return np.transpose([rates[number] for number in solved])


def _band(values: np.ndarray, average: str) -> np.ndarray:
    """Three rows: the line, and the lower and upper edges of its band."""
    from scipy.special import stdtrit

    band = np.full((3, values.shape[1]), np.nan)
    known = np.isfinite(values)
    for column in np.flatnonzero(known.sum(axis=0) >= max(1, BEGUN * len(values))):
        sample = values[known[:, column], column]
        if average == "median":
            band[:, column] = np.quantile(sample, [0.5, 0.25, 0.75])
        elif average == "iqm":
            band[:, column] = resample(sample, 0)["iqm"].estimate()
        elif len(sample) == 1:
            band[0, column] = sample[0]
        else:
            error = sample.std(ddof=1) / np.sqrt(len(sample))
            half = error * stdtrit(len(sample) - 1, (1 + CONFIDENCE) / 2)
            band[:, column] = sample.mean() + np.array([0, -half, half])
    return band


def curves_figure(
    methods: list[Method], measures: str | Sequence[str] | None, average: str
) -> Figure:
    """A panel for each measure."""
    usual = [name for name in _measures(methods) if name not in ("steps", "trials")]
    # Only a learning run with a target ends when it is solved.
    if methods[0].results.kind != "learn" or not any(method.has_target for method in methods):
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
        _add_legend(figure)
    figure.suptitle(plain(_tally(methods)) + "\n" + BANDS[choose("average", average, STATISTICS)])
    return figure


def _add_legend(figure: Figure) -> None:
    """Below the panels. The figure grows to hold it."""
    lines = figure.axes[0].lines
    entry = 0.7 + 0.085 * max(len(str(line.get_label())) for line in lines)  # inches
    width, height = figure.get_size_inches()
    across = max(int(width / entry), 1)
    figure.set_size_inches(max(width, entry), height + 0.22 * (-(-len(lines) // across) - 1))
    figure.legend(handles=lines, loc="outside lower center", ncols=across, frameon=False)


def _tally(methods: list[Method]) -> str:
    statuses: Counter[str] = Counter()
    for method in methods:
        names = {ERROR: "raised"} | ({} if method.has_target else {UNSOLVED: "with no target"})
        statuses.update(names.get(x, x) for x in method.results["status"][method.rows])
    runs, statuses["missing"] = statuses.total(), sum(len(x.missing) for x in _files(methods))
    told = ", ".join(f"{number:,} {name}" for name, number in statuses.most_common() if number)
    return f"{task_name(methods[0].results)}: {runs:,} runs ({told})"
