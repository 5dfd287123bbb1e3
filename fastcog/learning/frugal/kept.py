"""Investigating states, and solving for action values over all that were investigated."""

from typing import Any

import numpy as np

from fastcog_kernels.frozen import transitions
from fastcog_kernels.frugal import solving

from ...engine.simulator import shared_kernel
from ..budget import PROBE, Budget
from .neighbours import Neighbours
from .space import Space

SWEEPS, LOOKS = 16, 32  # between looks, and the most looks at one solution
SETTLED = 0.003  # the change in regrets, as a share of their sum, that ends it
SLIP = 0.2  # the chance of a random action, which spreads the expected visits round a path


def probe(budget: Budget, origin: int, states: Any, hold: int, gamma: float) -> np.ndarray:
    """The investigations of these states, or of so many starts."""
    simulator, task = budget.simulator, budget.simulator.task
    dtype = transitions.investigation_dtype(task.state_size, len(task.extents), len(task.actions))
    rows = np.zeros(len(states) if origin == transitions.GIVEN else states, dtype)
    rows["origin"], rows["rng"], rows["state"] = origin, budget.fresh(len(rows))["rng"], states
    before, waiting = budget.taken[PROBE], rows
    try:
        while len(waiting):
            count = budget.affordable(hold * len(task.actions))
            budget.charge(PROBE, simulator.transitions(waiting[:count], hold, gamma))
            waiting = waiting[count:]
    finally:  # an environment that proves unsound raises in mid-slice
        budget.taken[PROBE] = before + int(rows["steps"].sum())
    budget.meet(rows["earned"])
    return rows


class Solution:
    """Action values `q` at the `nodes`, which are the distinct observations investigated."""

    def __init__(
        self, space: Space, rows: np.ndarray, surviving: bool, last: "Solution | None"
    ) -> None:
        self.rows, self.nodes = rows, Neighbours(space, rows["seen"])
        index, share, gap = self.nodes.near(np.concatenate(rows["end_seen"]))
        self.novelty = gap * (rows["discount"].ravel() > 0)  # how far each end is from any node
        self.model = self._model(index, share, surviving)
        self.q, self.value = np.zeros_like(self.model.earned), np.zeros(len(self.nodes))
        if last:
            self.value = last.value_at(self.nodes.points)

    def _model(self, index: np.ndarray, share: np.ndarray, surviving: bool) -> solving.Model:
        rows, of, nodes = self.rows, self.nodes.of, len(self.nodes)
        actions, samples = rows["earned"].shape[1], np.bincount(of)
        row = (of[:, None] * actions + np.arange(actions)).ravel()
        earned = -1.0 * (rows["discount"] == 0) if surviving else rows["earned"]
        earned = np.bincount(row, earned.ravel()).reshape(-1, actions) / samples[:, None]
        share = share * (rows["discount"] / samples[of, None]).reshape(-1, 1)
        key, share = (row[:, None] * nodes + index)[share > 0], share[share > 0]
        if nodes < len(rows):  # the samples of one node add up
            key, entry = np.unique(key, return_inverse=True)
            share = np.bincount(entry, share).astype(float)
        first = np.searchsorted(key // nodes, np.arange(earned.size + 1))
        return solving.Model(earned, first.astype("u8"), (key % nodes).astype("u4"), share)

    @property
    def regret(self) -> np.ndarray:
        return self.value[:, None] - self.q

    def improve(self) -> bool:
        """Sweep a few times, and say whether the regrets have settled."""
        before, order = self.regret, np.argsort(-self.value, kind="stable")  # best nodes first
        shared_kernel(solving.sweep)(self.model, order, self.q, self.value, SWEEPS)
        return bool(np.abs(self.regret - before).sum() <= SETTLED * self.regret.sum())

    def value_at(self, observations: np.ndarray) -> np.ndarray:
        index, share, _ = self.nodes.near(observations)
        return (self.value[index] * share).sum(axis=1)

    def by_region(self, prototypes: np.ndarray) -> np.ndarray:
        """The mean action values of the nodes nearest each prototype, or those at it if none is."""
        region = Neighbours(self.nodes.space, prototypes)
        cell, size = region.near(self.nodes.points)[0][:, 0], len(region)
        sums = np.array([np.bincount(cell, q, size) for q in self.q.T]).T[region.of]
        counts = np.bincount(cell, minlength=size)[region.of, None]
        alone = self.q[self.nodes.near(prototypes)[0][:, 0]]
        return np.where(counts > 0, sums / np.maximum(counts, 1), alone)

    def visits(self, observations: np.ndarray) -> np.ndarray:
        """Each node's share of these observations."""
        index, share, _ = self.nodes.near(observations)
        return np.bincount(index.ravel(), share.ravel(), len(self.nodes)) / len(observations)

    def expected_visits(self, sweeps: int) -> np.ndarray:
        """Each node's share of the time, in trials from test starts that follow the values."""
        arriving = np.bincount(self.nodes.of, self.rows["origin"] == transitions.TEST_START)
        actions, visits = self.q.shape[1], np.zeros(len(arriving))
        chance = (1 - SLIP) * np.eye(actions)[self.q.argmax(axis=1)] + SLIP / actions
        shared_kernel(solving.occupy)(self.model, chance, arriving / arriving.sum(), visits, sweeps)
        return visits / visits.sum()
