"""What the learner seeks: a return, or survival. An objective sets the horizon and ranks trials."""

import numpy as np

from fastcog_kernels.core.records import CAPPED

from ...tasks.success import Survive, broken, kept, scores, threshold
from ..budget import Budget
from ..settings import Setup
from .investigations import Investigations, observed
from .penalty import Penalty
from .space import Space

WORST = -1e60  # the return of a trial that diverged


class Returns:
    surviving = False

    def __init__(self, budget: Budget, setup: Setup) -> None:
        self.budget, self.setup, self.success = budget, setup, setup.success
        self.target, self.horizon = threshold(self.success), self.success.steps
        task = budget.simulator.task
        self.penalty = Penalty(task, self.target, setup.tuning) if task.constraints else None

    def scores(self, trials: np.ndarray) -> np.ndarray:
        """As the confirmation would score them, at this horizon."""
        return np.fmax(scores(self.success, trials), WORST)

    def fitness(self, trials: np.ndarray) -> np.ndarray:
        return self.scores(trials) - self.penalty(trials) if self.penalty else self.scores(trials)

    def rewards(self, made: Investigations) -> np.ndarray:
        if not (penalty := self.penalty):
            return made.earned
        return made.earned - penalty.size * penalty.cost_at(made.end)

    def lengthen(self, failure: int) -> None:
        """Look further ahead, if a policy has failed at a later step than the horizon."""
        return


class Survival(Returns):
    """Trials are short at first, since most failures come early."""

    surviving = True

    def __init__(self, budget: Budget, setup: Setup) -> None:
        super().__init__(budget, setup)
        self.longest = min(self.success.steps, setup.settings.trial_steps)
        self.horizon, self.extents = min(self.longest, setup.tuning.horizon), Space.of(setup.task)

    def fitness(self, trials: np.ndarray) -> np.ndarray:
        """The share of the horizon that a trial lasted.

        A survivor far from the middle may be drifting towards failure, so that breaks ties. It is
        worth so little that one more survivor outweighs it in any race.
        """
        fitness, capped = trials["steps"] / self.horizon, trials["status"] == CAPPED
        if self.penalty:  # steps after a break count for under half, and less the worse it was
            worth = 0.5 / (1 + self.penalty.cost(trials))
            fitness -= (1 - worth) * (trials["steps"] - kept(trials)) / self.horizon
            capped &= ~broken(trials)
        if capped.any():
            seen = observed(self.budget, trials["state"][capped])
            away = self.extents.distance(seen, self.extents.middle)
            fitness[capped] += 1 / (1 + away) / self.setup.tuning.fewest_trials
        return fitness

    def rewards(self, made: Investigations) -> np.ndarray:
        beyond = self.penalty is not None and self.penalty.cost_at(made.end) > 0
        return -1.0 * ((made.discount == 0) | beyond)

    def lengthen(self, failure: int) -> None:
        if failure > self.horizon:
            self.horizon = min(2 * self.horizon, self.longest)


def objective_of(budget: Budget, setup: Setup) -> Returns:
    return (Survival if isinstance(setup.success, Survive) else Returns)(budget, setup)
