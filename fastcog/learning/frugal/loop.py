"""The default learner's loop: propose, search and race, until a policy is worth a check."""

from collections.abc import Iterator
from functools import cmp_to_key
from math import inf

from ..budget import Budget
from .candidate import Candidate
from .proposals import Proposals
from .race import Race
from .search import Search


class Loop:
    """`best` is the best policy so far."""

    def __init__(self, race: Race, proposals: Proposals, first: Candidate) -> None:
        self.race, self.proposals, self.best, self.first = race, proposals, first, first
        self.budget: Budget = race.budget
        self.activity = "surveying"
        self.top, self.gained_at = -inf, 0  # the highest estimate, and the total when it came

    def improve(self) -> Iterator[None]:
        """Race each challenger against the best, and pause after each."""
        for challenger in self._challengers():
            if challenger is not self.best and self.race.beats(challenger, self.best):
                self.best = challenger
            self._note_gain()
            yield

    def stalled(self, factor: float) -> bool:
        """Have the steps grown by this factor since the last gain? A young run gets a full set of
        trials more."""
        grace = len(self.race.starts) * self.race.objective.horizon
        return self.budget.total > factor * (self.gained_at + grace)

    def _challengers(self) -> Iterator[Candidate]:
        """Round after round: new proposals, and then searches from the better of them.

        While fits lead, search gets half of the steps that they took. Each round in which they do
        not even gain doubles that, up to the steps of the whole run so far.
        """
        budget, proposals, credit, ratio = self.budget, self.proposals, 0.0, 0.5
        searches = self._searches([self.best] if not self.best.blank_map else [])
        while True:
            self.activity, began, before, new = "investigating", budget.total, self.best, []
            for proposal in proposals.new(self.best):
                new.append(proposal)
                yield proposal
            if proposals.fitted(self.best) or (proposals.growing and self.best is self.first):
                ratio = 0.5
            elif not proposals.gaining:
                ratio *= 2
            credit += (
                min(ratio * (budget.total - began), began) if began < budget.total else began + 1
            )
            self.activity, searches = "searching", self._better_half(searches + self._searches(new))
            if credit > 0:
                if self.best is before and not any(x.races or x.best is before for x in searches):
                    searches.append(proposals.restart(self.best))
                end = budget.total + credit
                yield from self._halving(searches, end)
                credit = min(end - budget.total, 0)

    def _halving(self, searches: list[Search], end: float) -> Iterator[Candidate]:
        """Successive halving (Karnin, Koren and Somekh 2013). It leaves the winner in `searches`,
        unless that has stalled."""
        budget = self.budget
        for stages in range(len(searches).bit_length(), 0, -1):
            share = (end - budget.total) / stages / max(len(searches), 1)
            for search in searches:
                until = min(budget.total + share, end)
                while budget.total < until and not search.stalled:
                    yield search.advance()
            searches[:] = self._better_half([x for x in searches if not x.stalled])

    def _searches(self, candidates: list[Candidate]) -> list[Search]:
        return [Search(self.race, x, self.proposals.draws) for x in candidates if x.movable]

    def _better_half(self, searches: list[Search]) -> list[Search]:
        order = cmp_to_key(lambda x, y: -1 if self.race.beats(x.best, y.best) else 1)  # type: ignore[attr-defined]
        return sorted(searches, key=order)[: (len(searches) + 1) // 2]

    def _note_gain(self) -> None:
        """A gain must be worth the least price of a prototype, or crumbs would keep a run going."""
        estimate, tuning = self.race.estimate(self.best), self.race.tuning
        if estimate - tuning.least_price * abs(estimate) / 4 > self.top:
            self.top, self.gained_at = estimate, self.budget.total
