"""Shrinking a policy. Its simulated returns alone decide what it can spare."""

from collections.abc import Iterator
from math import inf

import numpy as np

from ...base import purposes
from ...engine.lookups import Rule
from ..budget import CHECK
from ..confirmation import UNCHECKED, Confirmation, Verdict
from ..estimation import estimate_values
from ..run import Draft
from ..settings import Setup
from .contest import FEWEST, Candidate, Contest
from .draws import Draws
from .fitting import Fitter
from .searching import EVERY, SIZE, refine
from .space import Space

STRICT = 2  # checks of survival that one late failure fails, so that the policy is mended
PATHS = 4  # trials whose states a smaller policy must imitate
CAREFUL = 128  # trials that a winner needs, where steps are cheap and there is only pruning to do
FEW = 4  # prototypes whose deletion is tried, where the rest may then move
SMALL = 32  # prototypes; beyond it only deletion is tried


def economised(
    confirmation: Confirmation, setup: Setup, given: Draft, verdict: Verdict
) -> Iterator[tuple[Draft, Verdict]]:
    """Each smaller policy as it is found, and last the one to keep, with its check.

    That is the smallest that passes. If none does, it is the given policy, unless that had failed
    too and the search has bettered it. With no target, it is the smallest that won its comparison.
    """
    budget, settings, partition = confirmation.budget, setup.settings, given.partition
    space, draws = Space.of(setup.task, partition), Draws(budget.seed, purposes.NUDGE)
    # Prototypes have their price, even in a policy that was learned without economy.
    thrifty = setup._replace(settings=settings.model_copy(update={"economy": True}))
    contest = Contest(budget, thrifty, space, CAREFUL if budget.simulator.cost.cheap else FEWEST)
    stages, kept = [Candidate.of(given)], (given, verdict)
    allowed = min(settings.economy_steps, budget.room / 2)
    with budget.until(budget.total + allowed):
        for smaller in shrinking(contest, stages[0], draws):
            stages.append(smaller)
            yield contest.draft(smaller), UNCHECKED
    best = stages[0]
    for candidate in reversed(stages[verdict.passed :]):
        candidate, found = _steadied(confirmation, contest, candidate, draws, allowed / 4)
        enough = found.passed or (settings.target is None and candidate is not stages[0])
        if enough or (not verdict.passed and _bettered(contest, candidate, best)):
            best = candidate
            kept = (
                (contest.draft(candidate), found) if candidate is not stages[0] else (given, found)
            )
        if enough:
            break
    draft, verdict = kept
    if draft is not given:
        draft = draft._replace(values=estimate_values(Rule(*draft[:2]), setup, budget))
    yield draft, verdict


def _bettered(contest: Contest, rival: Candidate, holder: Candidate) -> bool:
    """On the same starts, and with no credit for being smaller."""
    with contest.budget.until(inf):
        theirs, ours = (contest.trials(x, contest.fewest) for x in (rival, holder))
        return bool(contest.merits(theirs).mean() > contest.merits(ours).mean())
    return False


def _steadied(
    confirmation: Confirmation, contest: Contest, candidate: Candidate, draws: Draws, allowed: float
) -> tuple[Candidate, Verdict]:
    """Refine a policy and check it, again if a long trial shows that it drifts."""
    for attempt in range(STRICT + 1):
        with contest.budget.until(contest.budget.total + allowed):
            for rival in _nudged(contest, candidate, draws):
                candidate = rival if contest.beats(rival, candidate) else candidate
        horizon = contest.horizon if attempt < STRICT else inf
        verdict = confirmation.check(contest.solo(candidate), horizon)
        if verdict.passed or verdict.latest_failure <= contest.horizon:
            break
        contest.lengthen()
    return candidate, verdict


def _nudged(contest: Contest, first: Candidate, draws: Draws) -> Iterator[Candidate]:
    patience = -(-contest.settings.nudges // (EVERY * SIZE))
    if patience and len(first) <= SMALL and len(set(first.action)) > 1:
        yield from refine(contest, CHECK, first, patience, draws)


def shrinking(
    contest: Contest, current: Candidate, draws: Draws, fitter: Fitter | None = None
) -> Iterator[Candidate]:
    """Ever smaller policies, each of which beats the last once prototypes are paid for.

    `fitter` proposes them by regret. Without one, they imitate the policy in hand.
    """
    while len(current) > 1 and not current.table:
        guide = fitter or _imitator(contest, current, draws)
        smaller = _reduced(contest, current, guide, draws)
        if smaller is None:
            return
        yield (current := smaller)


def _imitator(contest: Contest, given: Candidate, draws: Draws) -> Fitter:
    paths = [contest.follow(CHECK, given) for _ in range(PATHS)]
    _, seen, taken = map(np.concatenate, zip(*paths, strict=True))
    age = np.concatenate([np.arange(len(path.actions)) for path in paths])
    wrong = 1.0 - np.eye(len(contest.budget.simulator.task.actions))[taken]
    # Trials differ most at their start, and then settle.
    return Fitter(contest.space, seen, wrong, 1 / np.sqrt(age + 10), draws)


def _reduced(contest: Contest, current: Candidate, guide: Fitter, draws: Draws) -> Candidate | None:
    nearest = None
    for rival in _reductions(contest, current, guide):
        if contest.beats(rival, current):
            return rival
        merit = contest.merits(contest.trials(rival, 4)).mean()
        if nearest is None or merit > nearest[0]:
            nearest = merit, rival
    rivals = _nudged(contest, nearest[1], draws) if nearest else ()
    return next((rival for rival in rivals if contest.beats(rival, current)), None)


def _reductions(contest: Contest, current: Candidate, guide: Fitter) -> Iterator[Candidate]:
    """Without half of its prototypes, then without a quarter, and so on; then each of a few."""
    moving, size = contest.settings.nudges > 0 and len(current) <= SMALL, len(current)
    gone = size // 2
    order = guide.sparable(current)
    while gone:
        for first in range(1 if gone > 1 else min(size, FEW) if moving else size):
            kept = np.sort(np.delete(order, slice(first, first + gone)))
            rival = Candidate(current.points[kept], current.action[kept])
            if moving:
                yield guide.best_of_size(size - gone, rival)
            if not moving or first == 0:
                yield rival
        gone //= 2
