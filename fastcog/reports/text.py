"""A report's lines of text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..base.texts import printable, tabulate
from ..results.loading import ranges
from .comparison import Comparison, entry
from .intervals import STATISTICS, Estimate
from .methods import Sweep, methods_of
from .notes import length_notes, nan_notes
from .summaries import Summary

MOST_ERRORS = 5


def lines(
    sweeps: Sequence[Sweep], summaries: Sequence[Summary], baseline: int, table: Comparison
) -> Iterator[str]:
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
        yield ""
        if method.label:
            yield f"point {summary.point}: {method.label}"
        yield from _point(summary, baseline)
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
        rows = [[str(k), *(printable(x) or "-" for x in row)] for k, row in enumerate(table.rows)]
        yield from ("", *tabulate([["point", *table.titles], *rows]), "", *table.notes)
    elif notes := [*length_notes(methods), *nan_notes(methods)]:
        yield from ("", *notes)


def _point(summary: Summary, baseline: int) -> Iterator[str]:
    if not summary.runs:
        yield "  no runs yet"
        return
    counts = [f"{summary.runs:,} runs, with no target"]
    if summary.has_target:
        share = _interval(summary.success, ".1%")
        counts = [f"solved {summary.solved:,} of {summary.runs:,}, {share}"]
        counts.append(f"unsolved {summary.unsolved:,}")
    counts.append(f"errors {summary.errors:,}")
    if summary.nan_runs:
        counts.append(f"NaN scores {len(summary.nan_runs):,}")
    yield "  " + "; ".join(counts)
    rows: list[tuple[str, ...]] = [("", *STATISTICS)] if summary.measures else []
    rows += [(name, *map(_interval, each.values())) for name, each in summary.measures.items()]
    if summary.difference:
        rows.append((f"minus point {baseline}:", "", "", ""))
        if summary.has_target:
            rows.append(("  share solved", "", _interval(summary.difference.success, "+.1%"), ""))
        for name, each in summary.difference.measures.items():
            rows.append((f"  {name}", *(_interval(one, "+") for one in each.values())))
    yield from (f"  {line}" for line in tabulate(rows))


def _interval(estimate: Estimate, style: str = "") -> str:
    return str(entry(estimate, style)) or "-"
