"""The table that compares methods, with a row for each, and the notes that it needs."""

from collections.abc import Iterator, Sequence
from math import nan
from typing import NamedTuple

from ..base.keys import CONDITIONS, PARAM_PREFIX
from ..results.plan import PRESET
from .claims import length_notes, nan_notes
from .figures import BRIEF, Entry, entry
from .intervals import Estimate
from .methods import Method, score_name, task_name
from .summaries import Summary

WORLD = *CONDITIONS, "start"  # besides the parameters


class Comparison(NamedTuple):
    titles: list[str]
    rows: list[list[Entry]]
    notes: list[str]
    """Sentences for under the table. They and the first column may hold users' text."""


def compare(
    methods: Sequence[Method], summaries: Sequence[Summary], beats: Sequence[Estimate | None]
) -> Comparison:
    """`beats` is None at the baseline."""
    results = methods[0].results
    score = score_name(results)
    costs = ("total_steps", "regions") if results.kind == "learn" else ("steps",)
    columns = {
        "method": [Entry(label_of(method)) for method in methods],
        "solved": [_solved(summary) for summary in summaries],
        score: [entry(iqm_of(summary, score)) for summary in summaries],
        "beats baseline": [entry(x, ".1%") if x else Entry("baseline") for x in beats],
    } | {name: [entry(iqm_of(summary, name), BRIEF) for summary in summaries] for name in costs}
    if len(methods) == 1:
        del columns["beats baseline"]
    titles = [title.replace("_", " ") for title in columns]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Comparison(titles, rows, [*_meaning(methods), *caveats(methods)])


def _solved(summary: Summary) -> Entry:
    return Entry(f"{summary.solved:,}/{summary.runs:,}" if summary.has_target else "no target")


def label_of(method: Method) -> str:
    return method.label or str(method.settings[PRESET] or method.results.kind)


def iqm_of(summary: Summary, name: str) -> Estimate:
    return summary.measures.get(name, {}).get("iqm", Estimate(nan))


def _meaning(methods: Sequence[Method]) -> Iterator[str]:
    results = methods[0].results
    yield f"Interquartile means over runs on {task_name(results)}, with 95% bootstrap intervals."
    if results.kind == "learn" and len(tests := _tests(methods)) == 1:
        yield f"Each run's test is {tests[0]}, from fresh starts."
    if len(methods) > 1:
        yield "To beat the baseline is to score above a random run of it, and a tie counts half."
    if len({str(method.settings[PRESET]) for method in methods}) > 1:
        yield "Each preset has its own test of solving, so the counts solved do not compare."


def _tests(methods: Sequence[Method]) -> list[str]:
    """Each distinct test, in words. An evaluation keeps its size among the settings."""
    known = (method.results._plan.identity | method.settings for method in methods)
    sizes = ((x["test_trials"], x.get("test_cap")) for x in known if "test_trials" in x)
    return [*dict.fromkeys(f"{_count(n)} trials of up to {_count(cap)} steps" for n, cap in sizes)]


def _count(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else "?"


def caveats(methods: Sequence[Method]) -> Iterator[str]:
    """Notes on whatever makes the comparison unfair or incomplete."""
    if len(tests := _tests(methods)) > 1:
        yield f"The tests differ: {'; '.join(tests)}."
    if worlds := _differences(methods):
        yield f"Each run is tested in its own world, and these differ in {', '.join(worlds)}."
    yield from length_notes(methods)
    yield from nan_notes(methods)
    if raised := sum(int(x.rows.sum() - x.finished.sum()) for x in methods):
        yield f"The measures leave out the runs that raised an error: {raised:,}."
    if missing := sum(len(method.results.missing) for method in methods if method.point == 0):
        yield f"Planned runs that are missing: {missing:,}."


def _differences(methods: Sequence[Method]) -> list[str]:
    """The parameters, conditions and starts that are not the same for all."""
    settings = [method.settings for method in methods]
    keys = dict.fromkeys(key for each in settings for key in each)
    named = (key for key in keys if key.startswith(PARAM_PREFIX) or key in WORLD)
    return [key for key in named if len({str(each.get(key) or 0) for each in settings}) > 1]
