"""Shrinking a policy. Its simulated returns alone decide what it can spare."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from .candidate import Candidate
from .draws import Draws
from .fitting import Fit, Fitter, imitator
from .race import Race
from .search import Search


def shrinking(race: Race, current: Candidate, draws: Draws, least: int = 1) -> Iterator[Candidate]:
    """Ever smaller policies, each of which beats the last once prototypes are paid for."""
    if current.table or len(current) <= least:
        return
    if not _is_plane(current):
        paths = race.paths(current) + race.paths(current)
        taken = [(x.observations, x.inputs if current.laws.size else x.actions) for x in paths]
        guide = imitator(race, current.space, taken, race.tuning, draws)
        sizes = min(len(current) - 1, race.tuning.largest_fit // 2)
        family = {len(fit.points): fit for fit in guide.family(sizes)}
        while len(current) > least and not _is_plane(current):
            reductions = _reductions(race, current, guide, family, least)
            if not (smaller := _reduced(race, current, reductions, draws)):
                return
            yield (current := smaller)
    if len(current) == 2 > least and not current.laws.size:  # only a constant action is smaller
        halves = (current.taken(np.array([index])) for index in range(2))
        yield from islice((x for x in halves if race.beats(x, current)), 1)


def _is_plane(candidate: Candidate) -> bool:
    """Or less: a single law, or two actions with one border."""
    return len(candidate) <= (1 if candidate.laws.size else 2)


def nudged(race: Race, first: Candidate, draws: Draws) -> Iterator[Candidate]:
    """A search's best so far, until `nudges` candidates in a row have brought no gain."""
    if _may_move(race, first) and first.movable:
        search, patience = Search(race, first, draws), race.settings.nudges / race.tuning.population
        while (search.races - search.gained_at) * max(race.tuning.interval, 1) < patience:
            yield search.advance()


def _may_move(race: Race, candidate: Candidate) -> bool:
    return race.settings.nudges > 0 and len(candidate) <= 2 * race.tuning.largest_fit


def _reduced(
    race: Race, current: Candidate, reductions: Iterator[Candidate], draws: Draws
) -> Candidate | None:
    """If no reduction wins as it is, the best of them is searched."""
    losers = []
    for challenger in reductions:
        if race.beats(challenger, current, sure=True):
            return challenger
        losers.append(challenger)
    nearest = max(losers, key=lambda x: race.fitness(x, race.glance).mean())
    return next(
        (x for x in nudged(race, nearest, draws) if race.beats(x, current, sure=True)), None
    )


def _reductions(
    race: Race, current: Candidate, guide: Fitter, family: dict[int, Fit], least: int
) -> Iterator[Candidate]:
    """Without half of its prototypes, then a quarter, and so on; then without each of a few.

    Each is tried as it is left, and as a fit that imitates the policy that pruning began with.
    """
    moving, size = _may_move(race, current), len(current)
    order, gone = guide.sparable(current), min(size // 2, size - least)
    while gone:
        for first in range(1 if gone > 1 else min(size, race.glance) if moving else size):
            rest = current.taken(np.sort(np.delete(order, slice(first, first + gone))))
            yield rest
            if moving:
                fits = [guide.settled(guide.of(rest), gently) for gently in (True, False)]
                fits += [family[len(rest)]] if first == 0 and len(rest) in family else []
                yield guide.candidate(min(fits, key=lambda fit: fit.regret))
        gone //= 2
