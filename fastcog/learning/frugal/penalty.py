"""The penalty that steers the learner away from a task's constraints. It is in no score."""

from math import isfinite

import numpy as np

from ...tasks import constraints
from ...tasks.task import Task
from ..tuning import Tuning

GROWTH, RAISES = 3, 5  # after more raises, a rare break would outweigh any return
NEAR = 0.1  # the first weight of entering the clearance, beside that of a break
RARE = 1 / 32  # the share of trials that a race may miss


class Penalty:
    """A penalty method: a constraint's weight grows for as long as the best policy breaks it.

    A race has fewer starts than a check, and misses rare breaks. So coming within a *clearance* of
    a bound costs a little too. Only rare breaks widen that, since a goal may lie near the bound.
    """

    def __init__(self, task: Task, target: float, tuning: Tuning) -> None:
        self.task, self.least_size = task, abs(target) if isfinite(target) else 0.0
        self.widths = np.array([_width(task, name) for name in task.constraints])
        self.weight = np.full(len(self.widths), tuning.penalty)
        self.near, self.clearance = NEAR * self.weight, np.full(len(self.widths), tuning.clearance)
        self.size = 0.0  # of a return, once one has been seen
        self.raises = 0

    def __call__(self, trials: np.ndarray) -> np.ndarray:
        """What is taken off each trial's return."""
        if not self.size:
            self.measure(trials)
        return self.size * self.cost(trials)

    def cost(self, trials: np.ndarray) -> np.ndarray:
        """As a multiple of a return."""
        return self._cost(constraints.margins(self.task, trials))

    def cost_at(self, states: np.ndarray) -> np.ndarray:
        values = states[..., [self.task.variables.index(x) for x in self.task.constraints]]
        return self._cost(constraints.clearance(self.task, values, values))

    def _cost(self, margins: np.ndarray) -> np.ndarray:
        depth = 1 - 1 / (1 + np.maximum(self.clearance - margins / self.widths, 0))  # under 1
        return (depth * np.where(margins < 0, self.weight, self.near)).sum(axis=-1)

    def tighten(self, shares: np.ndarray) -> bool:
        """Given the share of the best policy's trials that broke each. Gives whether any grew."""
        if self.raises == RAISES or not shares.any():
            return False
        rare, self.raises = (shares > 0) & (shares < RARE), self.raises + 1
        self.weight[shares > 0] *= GROWTH
        self.near[rare] *= 2
        self.clearance[rare] *= 1.3
        return True

    def measure(self, trials: np.ndarray) -> None:
        """Take the size of a return from these trials."""
        earned = np.nan_to_num(np.abs(trials["earned"]))
        self.size = max(float(np.median(earned)), self.least_size) or self.size or 1.0


def _width(task: Task, name: str) -> float:
    """The usual size of a constrained variable."""
    low, high = task.constraints[name]
    least, most = task.extents.get(name, (low, high))
    bound = abs(low if isfinite(low) else high)
    return next(x for x in (min(high - low, most - least) / 2, bound, 1.0) if 0 < x < np.inf)
