"""The (μ/μ_w, λ) evolution strategy, with mirrored sampling and common random numbers.

The symbols and equations are those of Beyer and Sendhoff (2017), with the matrix M kept
as the identity. Adapting M gained nothing on the tasks that we tried.
"""

from math import sqrt

import numpy as np

from ..tuning import Tuning
from .draws import Draws

GROUP = 4  # candidates that share a start: two mirrored pairs


class Evolution:
    """Call `ask` and `tell` in turn. `average` is the answer, and σ multiplies each `spread`."""

    def __init__(
        self, mean: np.ndarray, spread: np.ndarray, tuning: Tuning, adapts: bool, draws: Draws
    ) -> None:
        self.mean = self.average = mean
        self.spread, self.tuning, self.adapts, self.draws = spread, tuning, adapts, draws
        self.sigma, self.path, self.flat = 1.0, np.zeros(len(mean)), False

    def ask(self, groups: int) -> np.ndarray:
        """A row for each candidate, group by group."""
        half = self.draws.bell(groups, GROUP // 2, len(self.mean))
        self.z = np.hstack([half, -half]).reshape(-1, len(self.mean))
        return self.mean + self.z * (self.sigma * self.spread)

    def tell(self, fitness: np.ndarray) -> None:
        """Each candidate is judged against the others from its start."""
        grouped, mu = fitness.reshape(-1, GROUP), len(fitness) // 2
        gains = (grouped - grouped.mean(axis=1, keepdims=True)).ravel()
        best, ranks = np.argsort(-gains, kind="stable")[:mu], np.arange(mu, 0, -1.0)
        # A group whose members are all level says nothing, and gets no weight.
        w = ranks * np.sqrt(ranks) * (grouped != grouped[:, :1]).any(axis=1)[best // GROUP]
        self.flat = not w.any()
        if self.flat:  # on a plateau, look further
            self.sigma = min(2 * self.sigma, 1 / self.tuning.narrowest)
            return
        w /= w.sum()
        step = (w[:, None] * self.z[best]).sum(axis=0)
        self.mean = self.mean + step * (self.sigma * self.spread)
        self.average = self.average + self.tuning.averaging * (self.mean - self.average)
        self.sigma = (
            self._adapted(step, 1 / (w * w).sum()) if self.adapts else max(self.sigma / 2, 1)
        )

    def _adapted(self, step: np.ndarray, mu_eff: float) -> float:
        """Cumulative step-size adaptation, in the squared form that needs no exponential."""
        c_sigma = (mu_eff + 2) / (mu_eff + len(step) + 5)
        self.path = (1 - c_sigma) * self.path + sqrt(mu_eff * c_sigma * (2 - c_sigma)) * step
        excess = min(float((self.path * self.path).mean()) - 1, 1.0)
        least = self.tuning.narrowest
        return min(max(self.sigma * (1 + c_sigma / 2 * excess), least), 1 / least)
