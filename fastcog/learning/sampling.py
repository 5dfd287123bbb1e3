"""Fresh trials of one policy for the confirmation, paid for from a run's budget."""

from functools import cached_property
from math import sqrt
from typing import NamedTuple, Self

import numpy as np

from fastcog_kernels.core.records import TERMINAL

from ..engine import starts
from ..engine.rollouts import Rollouts
from ..tasks.constraints import margins
from ..tasks.success import Success, kept, scores
from .budget import CHECK, Budget

CHUNK = 4096  # trials in memory at once


class Sample(NamedTuple):
    """What is kept of some finished trials."""

    scores: np.ndarray
    steps: np.ndarray
    ended: np.ndarray  # in a terminal state
    random: np.ndarray  # whether each drew a random number
    kept: np.ndarray  # steps before a constraint was broken
    margins: np.ndarray  # with a column for each constraint

    def plus(self, *others: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, *others, strict=True)))

    @property
    def size(self) -> int:
        return len(self.scores)

    @property
    def broken(self) -> np.ndarray:
        return self.kept < self.steps

    @property
    def mean(self) -> float:
        """Exactly the score, where all are the same."""
        return float(self.scores[0] + (self.scores - self.scores[0]).mean())

    @property
    def error(self) -> float:
        return float(self.scores.std()) / sqrt(self.size)


class Sampler:
    def __init__(self, budget: Budget, success: Success) -> None:
        self.budget, self.success = budget, success

    def draw(self, policy: Rollouts, count: int, length: int | None = None) -> Sample:
        """Fresh trials, by default at full length. A fixed start is disturbed."""
        parts = []
        for first in range(0, count, CHUNK):
            new = self.budget.fresh(min(CHUNK, count - first))
            if self.fixed and self.disturbance:
                new = starts.disturbed(self.budget.simulator, new, self.disturbance)
            parts.append(self._run(policy, new, length or self.success.steps))
        return Sample.plus(*parts)

    def nominal(self, policy: Rollouts) -> Sample | None:
        """The one undisturbed trial that stands for all, if nothing in it is random."""
        if not self.fixed:
            return None
        sample = self._run(policy, self.budget.fresh(1), self.success.steps)
        return None if sample.random[0] else sample

    @cached_property
    def fixed(self) -> bool:
        """Whether the start draws no random number. An environment's reset cannot be seen into."""
        simulator = self.budget.simulator
        return not simulator.task.costly and starts.is_fixed(simulator, self.budget.fresh(1))

    @cached_property
    def disturbance(self) -> starts.Disturbance:
        """Of a fixed start. It is false if no variable is continuous."""
        budget = self.budget
        budget.affordable(starts.most_steps(budget.simulator))
        found = starts.disturbance(budget.simulator, budget.fresh(1))
        budget.charge(CHECK, [found.steps])
        return found

    def _run(self, policy: Rollouts, new: np.ndarray, length: int) -> Sample:
        (trials,) = self.budget.score(CHECK, policy, new, length)
        ended, random = trials["status"] == TERMINAL, trials["rng"] != new["rng"]
        own, room = scores(self.success, trials).copy(), margins(self.budget.simulator.task, trials)
        return Sample(own, trials["steps"].copy(), ended, random, kept(trials).copy(), room)
