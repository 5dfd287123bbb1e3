"""What a terminal or a notebook shows of a `Learned` or a `Pruned`."""

from math import isnan, nan
from typing import Any

from ..base.keys import OWN
from ..base.texts import html_table, with_interval
from ..tasks import constraints


def summary(result: Any, target: Any, more: dict[str, str]) -> tuple[str, dict[str, str]]:
    """A title and rows: the score, then `more`, then any note."""
    title, rows, count = result.claim, {}, result.score_trials
    trials = f"{count:,} trial{'s' * (count != 1)}"
    if not isnan(result.score):
        ended = f"{round(result.ended_early * count):,} of {trials}"
        score = with_interval(result.score, result.score_low, result.score_high)
        rows = {"score": f"{score}, from {trials}", "ended early": f"{ended}, in a terminal state"}
        if target is None and result.ended_early > 0:  # failures must not pass for just "done"
            title += f"; {ended} ended early"
    if result.worst_margins:
        breaks = round(result.broken * count)
        rows |= constraints.summary(breaks, count, result.worst_margins)
        title += f"; {breaks:,} of {trials} broke a constraint" * (breaks > 0)
    if not isnan(getattr(result, "difference", nan)):
        lead = with_interval(result.difference, result.difference_low, result.difference_high)
        rows["teacher"] = (
            f"scores {result.teacher_score:.4g}; on the same starts, the policy's score less the "
            f"teacher's is {lead}"
        )
    if found := getattr(result, "verification", None):
        title += f"; verdict: {found.verdict}"
        rows["verdict"] = f"{found.verdict}: {found.reason}"
        shown = "starts", "to repeat", "proved from"
        rows |= {name: text for name, text in found._rows().items() if name in shown}
    return title, rows | more | ({"note": result.note} if result.note else {})


def as_html(result: Any, target: Any) -> str:
    more = {
        "regions": f"{result.regions:,}",
        "prototypes": f"{result.prototypes:,}",
        "steps": f"{getattr(result, 'total_steps', result.check_steps):,}",
        "time": f"{result.seconds:.2f} s",
    }
    title, rows = summary(result, target, more)
    return html_table(f"{result.policy.task.removeprefix(OWN)}: {title}", rows.items())
