"""Proposals that are fitted to regret, or to a teacher."""

from collections.abc import Iterator

import numpy as np

from .candidate import Candidate
from .fitting import Fitter
from .race import Race
from .regret import Investigator
from .teacher import Teacher


class Fits:
    def __init__(self, race: Race, source: Investigator | Teacher) -> None:
        self.race, self.source = race, source
        self.champion: Candidate | None = None  # the best of the last round
        self.record: Candidate | None = None  # the best of all rounds
        self.limit_reached = False
        self.most = min(race.settings.max_prototypes, race.tuning.largest_fit)
        self.price = race.settings.epsilon * race.tuning.least_price  # of a prototype, in regret

    def round(self, best: Candidate) -> Iterator[Candidate]:
        """Fits of a few sizes. The best of them is then mended where its own paths lead.

        Size has no price here, so that among fits that all fail, the one of least regret goes on.
        """
        race, source = self.race, self.source
        source.grow(best)
        champion, *others = self._sizes(source.fitter([race.follow(best)] * best.movable), best)
        yield champion
        for fit in others:
            yield fit
            champion = fit if race.wins(fit, champion) else champion
        mended = champion
        for _ in range(source.tuning.mends):
            mended = self._mended(source.fitter([race.follow(mended), race.follow(mended)]), mended)
            if race.wins(mended, champion):
                yield (champion := mended)
        self.champion = champion
        if not self.record or race.wins(champion, self.record):
            self.record = champion

    def _sizes(self, fitter: Fitter, best: Candidate) -> list[Candidate]:
        """The best at each of three prices, among new fits and those that begin from `best`."""
        fits = list(fitter.family(self.most))
        if len(best) <= self.most:
            fits.append(fitter.settled(fitter.of(best), gently=True))
        if len(best) < self.most:
            fits.append(fitter.settled(fitter.grown(fits[-1]), gently=True))
        prices = self.price * np.array([[1], [4], [16]])
        costs = [fit.regret for fit in fits] + prices * [len(fit.action) for fit in fits]
        picks = [fits[index] for index in dict.fromkeys(costs.argmin(axis=1).tolist())]
        self.limit_reached |= len(picks[0].action) == self.race.settings.max_prototypes > 1
        return [fitter.candidate(fit) for fit in picks]

    def _mended(self, fitter: Fitter, candidate: Candidate) -> Candidate:
        """One region is split if that removes enough regret."""
        fit = fitter.settled(fitter.of(candidate))
        if len(candidate) < self.most:
            split = fitter.settled(fitter.grown(fit))
            fit = split if split.regret < fit.regret - self.price else fit
        return fitter.candidate(fit)
