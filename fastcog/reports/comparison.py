"""The table that compares methods, with a row for each, and estimates as it prints them."""

from collections.abc import Sequence
from math import isfinite, isnan
from typing import NamedTuple

from .intervals import Estimate
from .methods import LEARNING_STEPS, Method, score_name
from .notes import caveats, explanation
from .summaries import Summary, iqm_of

COMPACT = "compact"  # the style of a count in a narrow column, such as 2.15M


class Entry(NamedTuple):
    """A value and its interval in a printed table. Either is empty if it is not known."""

    text: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.interval}".rstrip()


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
    costs = (LEARNING_STEPS, "regions") if results.kind == "learn" else ("steps",)
    columns = {
        "method": [Entry(method.title) for method in methods],
        "solved": [_solved(summary) for summary in summaries],
        score: [entry(iqm_of(summary, score)) for summary in summaries],
        "beats baseline": [entry(x, ".1%") if x else Entry("baseline") for x in beats],
    } | {name: [entry(iqm_of(summary, name), COMPACT) for summary in summaries] for name in costs}
    if any("test_broken" in summary.measures for summary in summaries):
        means = (x.measures["test_broken"]["mean"] for x in summaries)
        columns["mean share broken"] = [entry(mean, ".2%") for mean in means]
    if len(methods) == 1:
        del columns["beats baseline"]
    titles = [title.replace("_", " ") for title in columns]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Comparison(titles, rows, [*explanation(methods), *caveats(methods)])


def _solved(summary: Summary) -> Entry:
    return Entry(f"{summary.solved:,}/{summary.runs:,}" if summary.has_target else "no target")


def entry(estimate: Estimate, style: str = "") -> Entry:
    value, low, high = (_number(number, style) for number in estimate)
    return Entry(value, f"[{low}, {high}]" if low else "")


def _number(value: float, style: str) -> str:
    if not isfinite(value):
        return "" if isnan(value) else str(value)
    if style == COMPACT:
        value = float(f"{value:.3g}")
        for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
            if value >= size:
                return f"{value / size:g}{prefix}"
        return f"{value:g}"
    if style.endswith("%"):
        return format(value, style)
    return format(value, style + (",.0f" if 1000 <= abs(value) < 1e15 else ".4g"))
