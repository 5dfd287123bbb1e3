"""The penalty that steers the learner away from a task's constraints. It is in no score."""

from math import isfinite

import numpy as np

from ...tasks import constraints
from ...tasks.task import Task
from ..tuning import Tuning

RAISES = 6  # of the weight, after which a break that remains is taken to be unavoidable
NEAR = 0.1  # the cost of entering the clearance, beside that of a break
WIDEST = 0.16  # clearance, beyond which it would be another task


class Penalty:
    """A penalty method, whose weight grows for as long as the best policy breaks a constraint.

    The bounds are drawn in by a clearance, since a race has fewer starts than a check.
    """

    def __init__(self, task: Task, target: float, tuning: Tuning) -> None:
        self.task, self.least_size = task, abs(target) if isfinite(target) else 0.0
        self.weight, self.clearance = tuning.penalty, tuning.clearance
        self.widths = np.array([_width(task, name) for name in task.constraints])
        self.size = 0.0  # of a return, once one has been seen
        self.raises = 0

    def __call__(self, trials: np.ndarray) -> np.ndarray:
        """What is taken off each trial's return."""
        if not self.size:
            self.measure(trials)
        return self.weight * self.size * self.excess(trials)

    def excess(self, trials: np.ndarray) -> np.ndarray:
        """From 0, for a trial that kept clear of every bound, to 1."""
        return self._excess(constraints.margins(self.task, trials))

    def excess_at(self, states: np.ndarray) -> np.ndarray:
        values = states[..., [self.task.variables.index(x) for x in self.task.constraints]]
        return self._excess(constraints.clearance(self.task, values, values))

    def _excess(self, margins: np.ndarray) -> np.ndarray:
        """Coming near a bound costs a little, and any break far more."""
        room = margins / self.widths
        depths = np.maximum(self.clearance - room, 0) * np.where(room < 0, 1, NEAR)
        return 1 - 1 / (1 + depths.sum(axis=-1))

    def tighten(self) -> bool:
        """After the best policy has broken a constraint. Gives whether anything changed."""
        if self.raises == RAISES:
            return False
        self.weight, self.raises = 3 * self.weight, self.raises + 1
        self.clearance = min(1.4 * self.clearance, WIDEST)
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
