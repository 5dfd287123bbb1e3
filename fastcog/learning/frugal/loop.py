"""The default learner's loop: propose, search and race, until a policy is worth a check."""

from collections.abc import Iterator
from functools import cmp_to_key
from math import inf
from operator import attrgetter

from ..budget import Budget
from .candidate import Candidate
from .penalty import Penalty
from .proposals import Proposals
from .race import Race
from .search import FreshSearch, Search

MOST_TRIED = 8192  # trials at once in a search for a broken constraint


class Loop:
    """`best` is the best policy so far."""

    def __init__(self, race: Race, proposals: Proposals, first: Candidate) -> None:
        self.race, self.proposals, self.best, self.first = race, proposals, first, first
        self.budget: Budget = race.budget
        self.activity = "surveying"
        self.top, self.gained_at = -inf, 0  # the highest estimate, and the total when it came
        self.tried_at = 0  # the total when the best was last tried against the constraints
        self.broke = False  # whether a check has met a break since

    def improve(self) -> Iterator[None]:
        """Race each challenger against the best, and pause after each."""
        for challenger in self._challengers():
            # With no target, no check would catch a change for the worse.
            sure = self.race.settings.target is None
            if challenger is not self.best and self.race.beats(challenger, self.best, sure=sure):
                self.best = challenger
            self._note_gain()
            yield

    def stalled(self, factor: float) -> bool:
        """Have the steps grown by this factor since the last gain? A young run gets longer."""
        grace = len(self.race.starts) * self.race.objective.horizon
        return self.budget.total > factor * (self.gained_at + factor * grace)

    def _challengers(self) -> Iterator[Candidate]:
        """Round after round: new proposals, and then searches from the better of them.

        While fits lead, search gets half of the steps that they took. Each round in which they do
        not even gain doubles that, up to the steps of the whole run so far.
        """
        budget, proposals, credit, ratio = self.budget, self.proposals, 0.0, 0.5
        searches = self._searches([] if self.best.blank_map else [self.best])
        if proposals.waiting and not proposals.fits:  # a teacher is a better start
            searches.append(proposals.fresh_search())
        while True:
            self.activity, began, before, new = "investigating", budget.total, self.best, []
            for proposal in proposals.new(self.best):
                new.append(proposal)
                yield proposal
            if proposals.fitted(self.best) or (proposals.growing and self.best is self.first):
                ratio = 0.5
            elif not proposals.gaining:
                ratio *= 2 if proposals.growing else 4
            credit += (
                min(ratio * (budget.total - began), began) if began < budget.total else began + 1
            )
            self.activity, searches = "searching", self._better_half(searches + self._searches(new))
            if credit > 0:
                going = any(x.races or x.best is before or not x.adapts for x in searches)
                if self.best is before and not going:
                    searches.append(proposals.restart(self.best))
                end = budget.total + credit
                yield from self._halving(searches, end)
                credit = min(end - budget.total, 0)

    def _halving(self, searches: list[Search], end: float) -> Iterator[Candidate]:
        """Successive halving (Karnin, Koren and Somekh 2013). It leaves the winner in `searches`,
        unless that has stalled."""
        budget, now = self.budget, min((x.clock for x in searches if x.clock), default=0)
        for search in searches:  # turns go to whichever has had the fewest steps since it joined
            search.clock = search.clock or now + 1
        for stages in range(len(searches).bit_length(), 0, -1):
            until = budget.total + (end - budget.total) / stages
            while budget.total < until and (live := [*filter(self._is_live, searches)]):
                search, began = min(live, key=attrgetter("clock")), budget.total
                leading = search.best is self.best and not (search.adapts or search.shift)
                better = search.advance()
                self.best = better if leading else self.best  # it has had its race
                yield better
                search.clock += budget.total - began
            searches[:] = self._better_half([*filter(self._is_live, searches)])

    def _is_live(self, search: Search) -> bool:
        """One that began near a policy, and trails the best, must gain in every race."""
        trailing = search.adapts and search.best is not self.best
        return not (search.stalled or (trailing and search.races > search.gained_at))

    def _searches(self, candidates: list[Candidate]) -> list[Search]:
        return [Search(self.race, x, self.proposals.draws) for x in candidates if x.movable]

    def _better_half(self, searches: list[Search]) -> list[Search]:
        """A fresh search stays until it stalls, since it begins far behind a local optimum."""
        order = cmp_to_key(lambda x, y: -1 if self.race.beats(x.best, y.best) else 1)  # type: ignore[attr-defined]
        fresh = [x for x in searches if isinstance(x, FreshSearch)]
        others = sorted((x for x in searches if x not in fresh), key=order)
        return fresh + others[: (len(others) + 1) // 2]

    def _penalised(self, penalty: Penalty) -> float:
        """The best policy's penalty. Now and then, fresh trials show whether it should grow."""
        race, budget, horizon = self.race, self.budget, self.race.objective.horizon
        # A heavy penalty hampers the search, so it waits until the gains or the steps run low.
        settled = self.stalled(2) or budget.total > budget.limit / 8
        if self.broke or (settled and budget.total > 1.25 * self.tried_at):
            self.broke = False
            self.tried_at, count = budget.total, min(budget.total // (8 * horizon), MOST_TRIED)
            if penalty.tighten(race.seek_breaks(self.best, count + 1)):
                self.top = -inf
        penalty.measure(trials := race.trials(self.best, race.glance))
        return float(penalty(trials).mean())

    def _note_gain(self) -> None:
        race, objective = self.race, self.race.objective
        estimate = race.estimate(self.best)
        if objective.penalty and not objective.surviving:
            estimate -= self._penalised(objective.penalty)
        if estimate - self.race.trifle(estimate) > self.top:
            self.top, self.gained_at = estimate, self.budget.total
