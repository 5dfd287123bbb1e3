"""The score of `learn` and `prune`, as their summaries show it."""

from math import ceil, floor, isnan, log10
from typing import Any


def title(subject: str, result: Any) -> str:
    """Trials that mostly end early must not pass for just "done"."""
    aimless = result.claim.startswith("done")
    early = f"; {_ended(result)} ended early" if aimless and result.ended_early > 0 else ""
    return f"{subject}: {result.claim}{early}"


def score_rows(result: Any) -> dict[str, str]:
    if isnan(result.score):
        return {}
    score, low, high = _rounded(result.score, result.score_low, result.score_high)
    return {
        "score": f"{score} (95% interval {low} to {high}), from {_trials(result)}",
        "ended early": f"{_ended(result)}, in a terminal state",
    }


def _ended(result: Any) -> str:
    return f"{round(result.ended_early * result.score_trials):,} of {_trials(result)}"


def _trials(result: Any) -> str:
    return f"{result.score_trials:,} trial{'s' * (result.score_trials != 1)}"


def _rounded(score: float, low: float, high: float) -> list[str]:
    """With digits enough to tell the ends apart, and the ends rounded outwards."""
    if low == high:
        return [f"{score:.6g}"] * 3
    unit = 10.0 ** (floor(log10(high - low)) - 1)
    # The slack keeps an end such as 1.0 from being rounded to 1.01.
    ends = floor(low / unit + 1e-9), ceil(high / unit - 1e-9)
    return [f"{count * unit:.12g}" for count in (round(score / unit), *ends)]
