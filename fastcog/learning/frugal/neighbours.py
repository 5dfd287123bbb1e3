"""Interpolating between observations, by inverse distance."""

import numpy as np

from fastcog_kernels.frugal import neighbours

from ...engine.simulator import shared_kernel
from .space import Space

FAR = 1e9  # scale units, beyond which observations count as equally far


class Neighbours:
    """The distinct observations among those given, in the order in which they first came."""

    def __init__(self, space: Space, observations: np.ndarray, count: int) -> None:
        self.space, points = space, self._embedded(space, observations)
        keys = points.view(f"V{points[0].nbytes}")[:, 0]
        first, of = np.unique(keys, return_index=True, return_inverse=True)[1:]
        self.first = np.sort(first)
        self.of = np.searchsorted(self.first, first)[of]  # the node of each that was given
        self.points, self.count = observations[self.first], min(len(space.scale) + 2, count)
        self.tree = neighbours.allocate(len(first), points.shape[1])
        shared_kernel(neighbours.build)(points[self.first], self.tree)

    def __len__(self) -> int:
        return len(self.first)

    @staticmethod
    def _embedded(space: Space, observations: np.ndarray) -> np.ndarray:
        """Points, with each circle laid out as a square, so that the tree need not wrap."""
        points = np.fmax(np.fmin(space.points(observations), FAR), -FAR)  # and NaN is far
        if space.period:
            round_ = space.circle > 0
            circle = space.circle[round_]
            turns = points[:, round_] / circle
            sides = [np.abs(x - np.rint(x)) * circle / np.sqrt(2) for x in (turns, turns + 0.25)]
            points = np.hstack([points[:, ~round_], *sides])
        return np.ascontiguousarray(points) + 0.0  # so that -0 is 0

    def near(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each observation: its neighbours, their shares, and the distance to the nearest.

        A share falls to zero at the distance of the first neighbour that is left out.
        """
        queries, shape = (
            self._embedded(self.space, observations),
            (len(observations), self.count + 1),
        )
        index, distance = np.zeros(shape, np.int64), np.full(shape, np.inf)
        search = shared_kernel(neighbours.nearest)
        search(self.tree, queries, self.count, neighbours.new_room(), index, distance)
        distance = np.sqrt(distance)
        closeness = 1 / np.maximum(distance, 1 / FAR)
        share = closeness[:, :-1] - closeness[:, -1:]
        share[(distance[:, 0] == 0) | (share[:, 0] == 0)] = np.eye(self.count)[0]
        return index[:, :-1], share / share.sum(axis=1, keepdims=True), distance[:, 0]
