"""Fitted value iteration (Gordon 1995) over all the investigations that were kept."""

from collections.abc import Callable
from typing import Self

import numpy as np

from fastcog_kernels.frugal import solving

from ...engine.simulator import shared_kernel
from ..tuning import Tuning
from .investigations import Investigations
from .neighbours import Neighbours
from .space import Space

SWEEPS = 16  # in a slice, between which Ctrl-C is heard


class Values:
    """Action values `q` at the `nodes`, which are the distinct observations investigated."""

    def __init__(
        self, space: Space, made: Investigations, tuning: Tuning, last: Self | None = None
    ) -> None:
        self.made, self.tuning = made, tuning
        self.nodes = Neighbours(space, made.seen, tuning.neighbours)
        index, share, gap = self.nodes.near(made.end_seen.reshape(made.earned.size, -1))
        self.on_paths: dict[bytes, tuple] = {}  # the neighbours along the latest paths
        self.novelty = gap * (made.discount.ravel() > 0)  # how far each end is from any node
        self.model = self._model(index, share)
        self.q, self.value = np.zeros_like(self.model.earned), np.zeros(len(self.nodes))
        if last:  # its nodes come first
            newer = last.value_at(self.nodes.points[len(last.nodes) :])
            self.value = np.append(last.value, newer)

    def _model(self, index: np.ndarray, share: np.ndarray) -> solving.Model:
        made, of, nodes = self.made, self.nodes.of, len(self.nodes)
        actions, samples = made.earned.shape[1], np.bincount(of)
        row = (of[:, None] * actions + np.arange(actions)).ravel()
        earned = np.bincount(row, made.earned.ravel()).reshape(-1, actions) / samples[:, None]
        share = share * (made.discount / samples[of, None]).reshape(-1, 1)
        key, share = (row[:, None] * nodes + index)[share > 0], share[share > 0]
        if nodes < len(of):  # the samples of one node add up
            # Asking for the index gives a stable sort, which is quick on keys so nearly in order.
            key, _, entry = np.unique(key, return_index=True, return_inverse=True)
            share = np.bincount(entry, share).astype(float)
        first = np.searchsorted(key // nodes, np.arange(earned.size + 1))
        return solving.Model(earned, first.astype("u8"), (key % nodes).astype("u4"), share)

    @property
    def regret(self) -> np.ndarray:
        return self.value[:, None] - self.q

    def solve(self, depth: int, on_slice: Callable[[], None]) -> None:
        """Sweep until the regrets have settled, or `depth` times."""
        for _ in range(0, depth, SWEEPS):
            before, order = self.regret, np.argsort(-self.value, kind="stable")  # best nodes first
            shared_kernel(solving.sweep)(self.model, order, self.q, self.value, SWEEPS)
            on_slice()
            # A fit's own sampling error is larger than this.
            change = np.abs(self.regret - before).sum()
            if change * np.sqrt(self.tuning.samples) <= self.regret.sum():
                return

    def value_at(self, observations: np.ndarray) -> np.ndarray:
        index, share, _ = self.nodes.near(observations)
        return (self.value[index] * share).sum(axis=1)

    def by_region(self, prototypes: np.ndarray, space: Space) -> np.ndarray:
        """The mean action values of the nodes nearest each prototype, or those at it if none is."""
        region = Neighbours(space, prototypes, self.tuning.neighbours)
        cell, size = region.near(self.nodes.points)[0][:, 0], len(region)
        sums = np.array([np.bincount(cell, q, size) for q in self.q.T]).T[region.of]
        counts = np.bincount(cell, minlength=size)[region.of, None]
        alone = self.q[self.nodes.near(prototypes)[0][:, 0]]
        return np.where(counts > 0, sums / np.maximum(counts, 1), alone)

    def visits(self, *paths: np.ndarray) -> np.ndarray:
        """Each node's share of these observations. Most paths were in the last call too."""
        keys, known = [path.tobytes() for path in paths], self.on_paths
        distinct = dict(zip(keys, paths, strict=True))
        self.on_paths = {key: known.get(key) or self.nodes.near(x) for key, x in distinct.items()}
        index, share, _ = map(np.concatenate, zip(*(self.on_paths[x] for x in keys), strict=True))
        return np.bincount(index.ravel(), share.ravel(), len(self.nodes)) / len(index)

    def expected_visits(self, starts: np.ndarray, depth: int) -> np.ndarray:
        """Each node's share of the time, in trials from these starts that follow the values."""
        actions, visits, slip = self.q.shape[1], np.zeros(len(self.nodes)), self.tuning.slip
        chance = (1 - slip) * np.eye(actions)[self.q.argmax(axis=1)] + slip / actions
        shared_kernel(solving.occupy)(self.model, chance, self.visits(starts), visits, depth)
        return visits / visits.sum()
