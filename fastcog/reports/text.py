"""A report's lines of text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..base.texts import printable, tabulate
from ..results.loading import ranges
from .comparison import COMPACT, Comparison, entry
from .intervals import STATISTICS, Estimate
from .methods import LEARNING_STEPS, Sweep, methods_of
from .notes import length_notes, nan_notes
from .summaries import Summary

MOST_ERRORS, MOST_POINTS = 5, 20
SCORES = 4  # columns of a comparison, before its costs
MAIN = {
    "learn": ("test_score", "test_broken", "score", "regions", LEARNING_STEPS, "seconds"),
    "evaluate": ("score", "capped", "trials", "steps", "seconds"),
}
MORE = "--full, or full=True, gives every measure of every point."


def lines(
    sweeps: Sequence[Sweep],
    summaries: Sequence[Summary],
    baseline: int,
    table: Comparison,
    full: bool,
) -> Iterator[str]:
    """Unless it is `full`, one point has its main measures, and several have only their table."""
    first, runs = sweeps[0].results, sum(len(results) for _, results in sweeps)
    yield f"{first.task}: {runs:,} {first.kind} runs, with 95% intervals"
    for name, results in sweeps:
        whose, missing = name and f"{name}: ", results.missing
        if results._plan.shard:
            yield whose + "This is shard {}/{} of the sweep.".format(*results._plan.shard)
        if len(missing):
            yield whose + f"Incomplete: {len(missing):,} runs are missing ({ranges(missing)})."
    methods = methods_of(sweeps)
    for method, summary in zip(methods, summaries, strict=True):
        if full or len(methods) == 1:
            yield from ("", *[f"point {summary.point}: {method.label}"] * bool(method.label))
            yield f"  {_counts(summary)}"
            main = None if full else MAIN.get(first.kind, tuple(summary.measures))
            yield from (f"  {line}" for line in tabulate(_measures(summary, baseline, main)))
        elif summary.point < MOST_POINTS and (
            summary.errors or summary.nan_runs or not summary.runs
        ):
            yield f"point {summary.point}: {_counts(summary)}"
    if any(summary.unsolved and summary.has_target for summary in summaries):
        yield ""
        yield "The medians and means include the unsolved runs."
    errors = Counter(error for _, results in sweeps for error in results["error"] if error)
    if errors:
        yield ""
        yield "Runs that raised count as not solved, and have no measures:"
    for message, times in errors.most_common(MOST_ERRORS):
        yield f"  {times:,} x {message}"
    if len(errors) > MOST_ERRORS:
        yield f"  and {len(errors) - MOST_ERRORS:,} other messages, which the CSV lists"
    if len(summaries) > 1:
        yield from ("", *_compared(table, full), "", *table.notes)
    elif notes := [*length_notes(methods), *nan_notes(methods)]:
        yield from ("", *notes)
    if not full:
        yield MORE


def _compared(table: Comparison, full: bool) -> Iterator[str]:
    """Unless it is `full`, the costs have no intervals."""
    rows = [["point", *table.titles]]
    for point, row in enumerate(table.rows[: None if full else MOST_POINTS]):
        cells = (x if full or k < SCORES else x.text for k, x in enumerate(row))
        rows.append([str(point), *(printable(x) or "-" for x in cells)])
    yield from tabulate(rows)
    if left := len(table.rows) + 1 - len(rows):
        yield f"and {left:,} more points"


def _counts(summary: Summary) -> str:
    if not summary.runs:
        return "no runs yet"
    counts = [f"{summary.runs:,} runs, with no target"]
    if summary.has_target:
        share = _interval(summary.success, ".1%")
        counts = [f"solved {summary.solved:,} of {summary.runs:,}, {share}"]
        counts.append(f"unsolved {summary.unsolved:,}")
    counts.append(f"errors {summary.errors:,}")
    if summary.nan_runs:
        counts.append(f"NaN scores {len(summary.nan_runs):,}")
    return "; ".join(counts)


def _measures(summary: Summary, baseline: int, main: Sequence[str] | None) -> list[Sequence[str]]:
    """All of them, or the median and the mean of the `main` ones."""
    if not (summary.runs and summary.measures):
        return []
    statistics = list(STATISTICS)[: None if main is None else 2]
    rows: list[Sequence[str]] = [("", *statistics)]
    for name, each in summary.measures.items():
        if main is None or name in main:
            style = COMPACT if main and name.endswith("steps") else ""
            rows.append((name, *(_interval(each[x], style) for x in statistics)))
    if summary.difference:
        rows.append((f"minus point {baseline}:", "", "", ""))
        if summary.has_target:
            rows.append(("  share solved", "", _interval(summary.difference.success, "+.1%"), ""))
        for name, each in summary.difference.measures.items():
            rows.append((f"  {name}", *(_interval(one, "+") for one in each.values())))
    return rows


def _interval(estimate: Estimate, style: str = "") -> str:
    return str(entry(estimate, style)) or "-"
