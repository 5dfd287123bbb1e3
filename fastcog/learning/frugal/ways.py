"""Sharing one budget among three ways of finding a policy, by what each is gaining."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, cycle

import numpy as np

from ...tasks.description import Unsound
from ..budget import TRAINING, BudgetExhausted
from .contest import Candidate, Contest
from .draws import Draws
from .searching import BROAD, refine, search
from .survey import Survey, survey
from .valuing import Valuer

OPENING = 7  # turns that the likeliest way has to itself
MINOR = 0.1  # the share of a way that is unlikely to suit the task
REACHES = 1.0, 2.5, 1.0, 0.4  # how far each refining looks, in turn
SEARCHING, REFINING = 7, 4  # looks without a gain that end a search of each kind


@dataclass(eq=False)
class Way:
    activity: str
    candidates: Iterator[Candidate]
    share: float = 1.0
    zeal: float = 1.0  # grows with each gain, and falls without one
    clock: float = 0.0  # the steps that it has had, over its share and zeal


class Ways:
    """Call `survey`, and then `turn` again and again. `best` is the best policy so far."""

    def __init__(self, contest: Contest, draws: Draws, first: Candidate, given: bool) -> None:
        self.contest, self.draws, self.best, self.given = contest, draws, first, given
        self.ways: list[Way] = []
        self.valuer: Valuer | None = None
        self.fits: list[Candidate] = []  # that have yet to be refined
        self.activity, self.unsound = "surveying", False
        self.turns = self.restarts = 0

    def survey(self) -> None:
        contest, restoring = self.contest, self.contest.settings.investigation == "mini-trials"
        try:
            found = survey(contest, self.draws, restoring)
        except Unsound:
            self.unsound, restoring, found = True, False, survey(contest, self.draws, False)
        contest.space = found.space
        refining = Way("refining", self._refining())
        searching = Way("searching", self._searching(found))
        if not restoring:  # the best policy is then the search's own, unless one was given
            refining.share = 1.0 if self.given else MINOR / 3
            self.ways = [refining, searching] if self.given else [searching, refining]
            return
        self.valuer = Valuer(contest, found, self.draws)
        valuing = Way("investigating", self._valuing(self.valuer))
        if contest.surviving and not found.discrete:  # values are too coarse near a balance
            valuing.share = refining.share = MINOR
            self.ways = [searching, valuing, refining]
        else:
            searching.share, refining.share = MINOR, MINOR if found.discrete else 1.0
            self.ways = [valuing, refining, searching]

    def turn(self) -> bool:
        """Let one way offer a policy, and say whether that is the new best."""
        self.turns += 1
        way = self.ways[0] if self.turns <= OPENING else min(self.ways, key=lambda way: way.clock)
        self.activity, before = way.activity, self.contest.budget.total
        try:
            candidate = next(way.candidates)
        except Unsound:
            self._abandon(way)
            return False
        won = candidate is not self.best and self._wins(candidate)
        self.best, cost = candidate if won else self.best, self.contest.budget.total - before
        if self.turns > OPENING:
            way.clock += cost / (way.share * way.zeal)
        elif self.turns == OPENING:  # a minor way waits as if it had just had a turn
            for other in self.ways:
                other.clock = cost / other.share - cost
        way.zeal = min(2 * way.zeal, 3.0) if won else max(0.8 * way.zeal, 0.2)
        return won

    def _wins(self, candidate: Candidate) -> bool:
        try:
            return self.contest.beats(candidate, self.best)
        except BudgetExhausted:
            # A small budget must not end with the constant policy for want of a verdict.
            if len(self.best) == 1 and self.contest.leads(candidate, self.best):
                self.best = candidate
            raise

    def _abandon(self, valuing: Way) -> None:
        self.ways.remove(valuing)
        self.ways.sort(key=lambda way: way.activity != "searching")
        self.unsound, self.valuer, self.contest.outlook = True, None, None
        for way in self.ways:
            way.share, way.clock = 1.0, 0.0

    def _valuing(self, valuer: Valuer) -> Iterator[Candidate]:
        for fit in valuer.rounds(lambda: self.best):
            self.fits.append(fit)
            yield fit

    def _searching(self, found: Survey) -> Iterator[Candidate]:
        """From nothing, with one prototype an action and later with more."""
        contest, actions = self.contest, len(self.contest.budget.simulator.task.actions)
        centre = contest.space.middle if contest.surviving else found.centre
        for attempt in count():
            size = min(actions * (1 + attempt // 2 % 4), contest.settings.max_prototypes)
            points = centre + 0.01 * found.space.scale * self.draws.bell(size, len(centre))
            first = Candidate(points, np.arange(size) % actions)
            yield from search(contest, TRAINING, first, BROAD, SEARCHING, self.draws)
            self.restarts += 1

    def _refining(self) -> Iterator[Candidate]:
        """From the best policy or, once that has been exhausted, from a fresh fit."""
        exhausted = None
        for reach in cycle(REACHES):
            holder = self.best
            first = self.fits.pop() if holder is exhausted and self.fits else holder
            for own in refine(self.contest, TRAINING, first, REFINING, self.draws, reach):
                yield own
                if self.best is own:
                    holder = own
                elif self.best is not holder:  # another way has found better
                    break
            else:
                exhausted = holder
