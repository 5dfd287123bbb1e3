"""A learning curve over total steps: how the best policy so far does on the shared starts."""

import numpy as np

from ..agent import CURVE_POINTS
from ..budget import Budget

COUNTS, MEANS = ("trials", "steps", "regions", "prototypes"), ("length", "return")


class History:
    def __init__(self) -> None:
        self.points: dict[int, tuple] = {}  # by total steps

    def add(self, budget: Budget, prototypes: int, trials: np.ndarray) -> None:
        counts = budget.trials, budget.total, prototypes, prototypes
        self.points[budget.total] = *counts, trials["steps"].mean(), trials["earned"].mean()

    def length(self) -> float:
        """Of the best policy's trials."""
        return next(reversed(self.points.values()))[-2] if self.points else 0.0

    def curve(self) -> dict[str, np.ndarray]:
        dtype = [(name, "i8" if name in COUNTS else "f8") for name in COUNTS + MEANS]
        points = np.array(list(self.points.values()), dtype)
        kept = np.linspace(0, len(points) - 1, min(len(points), CURVE_POINTS)).astype(int)
        return {name: points[name][kept] for name in COUNTS + MEANS}
