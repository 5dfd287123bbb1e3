"""What a run may claim of its policy, in words that go no further than the trials did."""

from collections.abc import Iterator
from math import isnan

from .confirmation import Estimate, Verdict
from .settings import Setup, scored


def claim(setup: Setup, verdict: Verdict, confirmed: bool) -> str:
    """`confirmed` says whether the verdict is the confirmation's."""
    settings, length = setup.settings, setup.task.success.steps
    if settings.target is None:
        return "done, with no target"
    if not verdict.passed:
        return "unconfirmed" if verdict.unpaid or verdict.unproved else "not solved"
    if not confirmed:
        published = settings.learner == "thesis"
        return "solved by the thesis's rule" if published else "solved, with no check"
    if settings.check_steps != length:
        return f"solved for {settings.check_steps:,} steps, where the task has {length:,}"
    return "solved"


def claim_notes(
    setup: Setup, verdict: Verdict, estimate: Estimate, confirmed: bool, lucky: float | None
) -> Iterator[str]:
    settings, length = setup.settings, setup.task.success.steps
    if settings.target is not None:
        yield verdict.note
    if verdict.passed and not confirmed:
        yield _rule_met(setup)
    if lucky is not None:
        yield (
            f"From its exact start the policy scores {lucky:.6g}. It does worse if that start is "
            "disturbed by a millionth of a move, so it is judged from disturbed starts."
        )
    if estimate.score_trials:
        if settings.check_steps != length:
            yield f"Trials were judged over {settings.check_steps:,} steps (check_steps)."
        if isnan(estimate.score):
            yield "There is no score, since a step gave a number that is NaN or infinite."
    elif scored(setup.task, settings):
        yield "There is no score, since the budget had no room for its trials."


def _rule_met(setup: Setup) -> str:
    settings = setup.settings
    if settings.learner != "thesis":
        return "The policy met the target on the starts that chose it (confirm=false)."
    if scored(setup.task, settings) or setup.task.constraints:
        return "It met the thesis's rule: a training trial and a frozen one each met the target."
    return (
        f"It met the thesis's rule: one training trial of {settings.trial_steps:,} steps. "
        "The policy has not been tried with learning off."
    )
