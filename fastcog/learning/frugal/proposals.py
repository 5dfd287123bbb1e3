"""Where new policies come from. Each round of the learner asks for some."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from ...tasks.description import Unsound
from .candidate import Candidate
from .draws import Draws
from .fits import Fits
from .local import local_laws
from .race import Race
from .regret import Investigator
from .search import FreshSearch, Search
from .space import Space
from .survey import Survey, survey
from .teacher import Teacher


class Proposals:
    def __init__(self, race: Race, space: Space, draws: Draws, teacher: Teacher | None) -> None:
        self.race, self.space, self.draws, self.kinds = race, space, draws, race.settings.proposals
        self.fits = [Fits(race, teacher)] if teacher else []
        self.restoring = race.settings.investigation == "mini-trials"
        self.found: Survey | None = None
        self.investigator: Investigator | None = None
        self.values: Fits | None = None  # the fits to its regrets
        self.local: Candidate | None = None  # the local law about the richest state
        self.fresh: list[Search] = []  # every fresh search so far
        self.rounds = self.restarts = 0
        self.unsound = self.table_too_large = False

    @property
    def gaining(self) -> bool:
        """Did new data give the best fit so far?"""
        return any(x.source.growing and x.champion is x.record for x in self.fits)

    def fitted(self, candidate: Candidate) -> bool:
        return any(candidate is x.champion for x in self.fits)

    @property
    def growing(self) -> bool:
        """Is there more to fit to than there was?"""
        return any(x.source.growing for x in self.fits)

    @property
    def waiting(self) -> bool:
        """With under three investigations along each variable, values are too rough to begin with.
        They then wait until a fresh search has stalled."""
        sparse = 3 ** len(self.space.scale) > self.race.tuning.first_states
        stalled = self.fresh[0].stalled if self.fresh else self.restarts
        return sparse and not (self.found and self.found.discrete) and not stalled

    @property
    def limit_reached(self) -> bool:
        return self.table_too_large or any(x.limit_reached for x in self.fits)

    def new(self, best: Candidate) -> Iterator[Candidate]:
        self.rounds += 1
        try:
            if self.restoring and not self.found:
                laws = list(self._first_look())
                yield from laws
                if laws and self.race.objective.surviving:  # values are too coarse near a balance
                    return
            if self.investigator and not self.waiting and self.values not in self.fits:
                self.fits.append(cast(Fits, self.values))
            for fits in self.fits:
                yield from fits.round(best)
                yield from self._with_local_law(cast(Candidate, fits.champion), best)
            yield from self._table()
        except Unsound:
            self.fits = [x for x in self.fits if x.source is not self.investigator]
            self.unsound, self.restoring, self.investigator = True, False, None

    def restart(self, best: Candidate) -> Search:
        """What to try once every search has stalled: the best again, a fresh start, and a split."""
        race, turn, self.restarts = self.race, self.restarts % 3, self.restarts + 1
        if turn == 1 or not best.movable or best.blank_map:
            return self.fresh_search()
        splits = turn and "splits" in self.kinds and len(best) < race.settings.max_prototypes
        return Search(race, self._split(best) if splits else best, self.draws)

    def fresh_search(self) -> Search:
        """From one law, or one prototype an action."""
        race = self.race
        size = min(len(race.budget.simulator.task.actions) or 1, race.settings.max_prototypes)
        first = Candidate.blank(self.space, np.tile(self.space.middle, (size, 1)), np.arange(size))
        self.fresh.append(FreshSearch(race, first, self.draws))
        return self.fresh[-1]

    def _first_look(self) -> Iterator[Candidate]:
        """Survey the task, and give the best local law if there is one."""
        race = self.race
        found = self.found = survey(race, self.space, self.draws)
        if "fits" in self.kinds:
            self.investigator = Investigator(race, found, self.draws)
            self.values = Fits(race, self.investigator)
        winner = None
        for law in local_laws(race, found) if "local" in self.kinds else ():
            self.local = self.local or law
            winner = law if not winner or race.beats(law, winner) else winner
        if winner:
            yield winner

    def _with_local_law(self, fit: Candidate, best: Candidate) -> Iterator[Candidate]:
        """A fit may reach a goal that only the local law is fine enough to hold."""
        local, most = self.local, self.race.settings.max_prototypes
        if not local or self.race.wins(local, fit):
            return
        for host in dict.fromkeys([fit, best]):
            if host is local or host.space is not local.space:
                continue
            if len(host) <= self.race.tuning.largest_fit and len(host) + len(local) <= most:
                yield host.joined(local)

    def _table(self) -> Iterator[Candidate]:
        table = self.investigator.table() if self.investigator else None
        if table and len(table) <= self.race.settings.max_prototypes:
            yield table
        elif table:
            self.table_too_large = True

    def _split(self, best: Candidate) -> Candidate:
        """The same policy, with a second prototype in one region for a search to move away."""
        seen, space = self.race.follow(best).observations, best.space
        place = seen[self.draws.choose(np.ones(len(seen)), 1)]
        index = space.distance(place, best.points).argmin()
        split = best.taken(np.append(np.arange(len(best)), index))
        if len(best) == 1:
            split.points = np.vstack([place, 2 * seen.mean(axis=0) - place])
        else:
            away = self.draws.bell(len(space.scale)) / np.sqrt(len(space.scale))
            split.points[-1] += away * space.scale * best.spacing()[index] / 2
        return split
