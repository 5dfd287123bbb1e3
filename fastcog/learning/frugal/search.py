"""Searching for a better policy, by nothing but `reset` and `step`."""

import numpy as np

from fastcog_kernels.core.records import TERMINAL

from ...engine.rollouts import Rollouts
from .candidate import Candidate
from .draws import Draws
from .evolution import GROUP, Evolution
from .race import Race
from .space import FURTHEST, LARGEST_BATCH, Moments

MOST_GROUPS = 256  # in a generation


class Search:
    """Near a policy. Each `advance` runs some generations, and races their mean against `best`.

    The numbers that evolve are the prototypes as points of `space`, and then the laws in the units
    of `frame`, which is standardised on what the policy sees.
    """

    adapts = True

    def __init__(self, race: Race, first: Candidate, draws: Draws) -> None:
        self.race, self.tuning, self.draws = race, race.tuning, draws
        self.first = self.best = self.mark = first  # the mark is the best at the last real gain
        self.space = self.frame = first.space
        self.races = self.gained_at = 0
        self.age = self.due = self.clock = 0  # in steps
        self.shift = 0.0  # that is taken off each step's reward
        self.length = float(race.objective.horizon)  # of the last generation's trials

    @property
    def stalled(self) -> bool:
        return self.races - self.gained_at >= max(self.tuning.patience, self.gained_at / 2)

    def advance(self) -> Candidate:
        if not self.races:
            self.evolution = Evolution(*self._begin(), self.tuning, self.adapts, self.draws)
        self._generation()
        while self.age < self.due:
            self._generation()
        (points,), (laws,) = self._decoded(self.evolution.average[None])
        mean, began = Candidate(self.space, points, self.first.action, laws), self.race.budget.total
        self.races += 1
        if self._prefers(mean):
            self.best = mean
            if self.race.lead(mean, self.mark, self.shift) > 0:
                self.mark, self.gained_at = mean, self.races
        self.due = self.age + int(self.tuning.interval * (self.race.budget.total - began))
        return self.best

    def _prefers(self, mean: Candidate) -> bool:
        return self.race.wins(mean, self.best, self.shift)

    def _begin(self) -> tuple[np.ndarray, np.ndarray]:
        """The first mean, and the deviation of each of its numbers."""
        first, levels = self.first, np.ones(0)
        if first.laws.size:
            paths = self.race.paths(first)
            self.frame = Moments.of(np.vstack([x.observations for x in paths])).space(self.space)
            levels = self.space.levels(np.vstack([x.inputs for x in paths])).std(axis=0)
        points, laws = self.space.points(first.points), self.frame.from_task(first.laws)
        spread = first.spacing()[:, None], levels.clip(self.tuning.resolution)[:, None]
        sigma = (np.broadcast_to(x, y.shape) for x, y in zip(spread, (points, laws), strict=True))
        return np.append(points, laws), self.tuning.sigma * np.append(*sigma)

    def _decoded(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The prototypes and the laws of each row, in the task's units."""
        first, count, numbers = self.first, len(numbers), numbers.clip(-FURTHEST, FURTHEST)
        points = numbers[:, : first.points.size].reshape(count, *first.points.shape)
        laws = numbers[:, first.points.size :].reshape(count, *first.laws.shape)
        return self.space.observations(points), self.frame.to_task(laws)

    def _cap(self) -> int:
        """A young search cuts its trials short, unless the objective has lengthened them."""
        objective, longer = self.race.objective, int(self.tuning.generation_share * self.age)
        young = objective.horizon if objective.surviving else self.tuning.horizon + longer
        return min(objective.horizon, young, self.race.settings.trial_steps)

    def _generation(self) -> np.ndarray:
        race, budget = self.race, self.race.budget
        affordable = int(self.tuning.generation_share * budget.total / self.length)
        most = min(MOST_GROUPS, LARGEST_BATCH // (GROUP * len(self.evolution.mean)) + 1)
        groups = min(max(self.tuning.population, affordable) // GROUP, most)
        points, laws = self._decoded(self.evolution.ask(groups))
        policies = Rollouts(budget.simulator, self.first.population(self.space, points, laws))
        starts = race.fresh(groups).take(np.arange(groups).repeat(GROUP))[:, None]
        trials = race.run(race.training, policies, starts, self._cap())[:, 0]
        self.evolution.tell(race.objective.fitness(trials) - self.shift * trials["steps"])
        self.age, self.length = self.age + int(trials["steps"].sum()), trials["steps"].mean()
        return trials


class FreshSearch(Search):
    """From a linear map of zeros, on observations that it standardises as it goes.

    While most trials end early, the return may mostly count their steps: a cost at each step makes
    a quick fall look good, and a bonus makes standing still look good. So until half of them last,
    it ranks by the centred return (Naik and others 2024), less the first policy's reward a step.
    """

    adapts = False  # which did harm under the noise of real environments

    def _begin(self) -> tuple[np.ndarray, np.ndarray]:
        race, first, self.generations = self.race, self.first, 0
        paths = race.paths(first)
        self.moments = Moments.of(np.vstack([x.observations for x in paths]))
        if not race.objective.surviving:
            self.shift = float(np.nan_to_num(np.concatenate([x.rewards for x in paths]).mean()))
        self._standardise()
        points = np.full(first.points.shape, len(first) > 1)  # a lone prototype need not move
        sigma = self.tuning.sigma * np.append(points, np.ones(first.laws.shape))
        return np.zeros(len(sigma)), sigma

    def _prefers(self, mean: Candidate) -> bool:
        """The later mean is likely the better, so luck in a few trials must not hold it back."""
        return not self.race.wins(self.best, mean, self.shift, sure=True)

    def advance(self) -> Candidate:
        best = super().advance()
        if self.stalled and self.shift:
            self.shift, self.gained_at = 0.0, self.races
        return best

    def _generation(self) -> np.ndarray:
        trials, self.generations = super()._generation(), self.generations + 1
        if (trials["status"] == TERMINAL).mean() <= 0.5 or self.evolution.flat:
            self.shift = 0.0
        if self.generations % GROUP == 0:
            (points,), (laws,) = self._decoded(self.evolution.mean[None])
            mean = Candidate(self.space, points, self.first.action, laws)
            self.moments = self.moments.plus(self.race.follow(mean, self._cap()).observations)
            self._standardise()
        return trials

    def _standardise(self) -> None:
        self.frame = self.moments.space(self.first.space)
        given = self.race.settings.scale
        self.space = self.frame._replace(scale=np.array(given)) if given else self.frame
