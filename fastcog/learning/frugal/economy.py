"""Pruning a finished policy: shrink it, and keep the smallest that passes a check."""

from collections.abc import Iterator
from math import inf

from ...base import purposes
from ..budget import CHECK
from ..confirmation import UNCHECKED, Confirmation, Verdict
from ..estimation import estimate_values
from ..run import Draft
from ..settings import Setup
from .candidate import Candidate
from .draws import Draws
from .penalty import GROWTH, RAISES
from .race import Race
from .shrinking import nudged, shrinking
from .space import Space

STRICT = 2  # checks of survival that one late failure fails, so that the policy is mended


def economised(
    confirmation: Confirmation, setup: Setup, given: Draft, verdict: Verdict
) -> Iterator[tuple[Draft, Verdict]]:
    """Each smaller policy as it is found, and last the one to keep, with its check.

    That is the smallest that passes. If none does, it is the given policy, unless that had failed
    too and the search has bettered it. With no target, it is the smallest that won its race.
    """
    budget, settings = confirmation.budget, setup.settings
    space, draws = Space.of(setup.task, given.partition), Draws(budget.seed, purposes.NUDGE)
    # Prototypes have their price, even in a policy that was learned without economy.
    thrifty = setup._replace(settings=settings.model_copy(update={"economy": True}))
    race = Race(budget, thrifty, CHECK)
    if budget.simulator.cost.cheap:  # and there is only pruning to spend steps on
        race.fewest *= 8
    if penalty := race.objective.penalty:  # no saving is worth a broken constraint
        penalty.weight *= GROWTH**RAISES
    stages, kept = [Candidate.of(given, space)], (given, verdict)
    allowed = min(settings.economy_steps, budget.room / 2)
    with budget.until(budget.total + allowed):
        for smaller in shrinking(race, stages[0], draws):
            stages.append(smaller)
            yield race.draft(smaller), UNCHECKED
    best = stages[0]
    for candidate in reversed(stages[verdict.passed :]):
        candidate, found = _steadied(confirmation, race, candidate, draws, allowed / 4)
        enough = found.passed or (settings.target is None and candidate is not stages[0])
        if enough or (not verdict.passed and _bettered(race, candidate, best)):
            best = candidate
            kept = (race.draft(candidate), found) if candidate is not stages[0] else (given, found)
        if enough:
            break
    draft, verdict = kept
    if draft is not given and draft.laws is None:
        draft = draft._replace(values=estimate_values(draft.rule, setup, budget))
    yield draft, verdict


def _bettered(race: Race, challenger: Candidate, incumbent: Candidate) -> bool:
    """On the same starts, and with no credit for being smaller."""
    with race.budget.until(inf):
        theirs, ours = (race.fitness(x, race.fewest).mean() for x in (challenger, incumbent))
        return bool(theirs > ours)
    return False


def _steadied(
    confirmation: Confirmation, race: Race, candidate: Candidate, draws: Draws, allowed: float
) -> tuple[Candidate, Verdict]:
    """Search near a policy and check it, again if a long trial shows that it drifts."""
    for attempt in range(STRICT + 1):
        with race.budget.until(race.budget.total + allowed):
            for better in nudged(race, candidate, draws):
                candidate = better
        horizon = race.objective.horizon
        verdict = confirmation.check(race.rollouts(candidate), horizon if attempt < STRICT else inf)
        if verdict.passed or verdict.latest_failure <= horizon:
            break
        race.objective.lengthen(verdict.latest_failure)
    return candidate, verdict
