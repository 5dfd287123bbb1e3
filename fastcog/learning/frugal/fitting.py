"""Spending prototypes where regret is greatest. It takes no simulation."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastcog_kernels.frugal import placing

from ...engine.simulator import shared_kernel
from .contest import Candidate
from .draws import Draws
from .space import Space

SAMPLES = 2000  # drawn by their weight and their greatest regret
TRIED = 24  # places for each new prototype
COOLING = np.repeat([0.15, 0.05, 0.015], 12)  # temperatures, as shares of the samples' variance
RATE = 0.15
TRIES = 4


class Fit(NamedTuple):
    points: np.ndarray
    action: np.ndarray
    regret: float  # as a share of that of the worst policy


class Fitter:
    """Fits to a sample of observations, each with a regret for every action and a weight."""

    def __init__(
        self, space: Space, seen: np.ndarray, regret: np.ndarray, weight: np.ndarray, draws: Draws
    ) -> None:
        worst = regret.max(axis=1)
        chosen, times = np.unique(draws.choose(weight * worst, SAMPLES), return_counts=True)
        self.cost = regret[chosen] * (times / SAMPLES / np.maximum(worst[chosen], 1e-300))[:, None]
        self.space, self.draws, self.points = space, draws, space.points(seen[chosen])
        self.samples = placing.Samples(self.points.T.copy(), self.cost.T.copy(), space.circle)
        self.variance = float(self.points.var(axis=0).sum()) or 1.0

    def candidate(self, fit: Fit) -> Candidate:
        return Candidate(self.space.observations(fit.points), fit.action)

    def distances(self, points: np.ndarray) -> np.ndarray:
        distance = np.empty((len(points), len(self.points)))
        shared_kernel(placing.measure)(self.samples, points, distance)
        return distance

    def labelled(self, points: np.ndarray) -> Fit:
        """Each prototype takes the action that costs the least in its cell."""
        cell = self.distances(points).argmin(axis=0)
        costs = np.array([np.bincount(cell, cost, len(points)) for cost in self.samples.cost])
        return Fit(points, costs.argmin(axis=0), float(costs.min(axis=0).sum()))

    def settled(self, fit: Fit, cooling: np.ndarray = COOLING) -> Fit:
        points, count = fit.points.copy(), len(self.points)
        room = placing.Room(
            np.empty((len(points), count)), np.empty((3, count)), np.zeros((2, *points.shape))
        )
        shared_kernel(placing.descend)(
            self.samples, points, fit.action, room, self.variance * cooling, RATE
        )
        return min(self.labelled(points), fit, key=lambda fit: fit.regret)

    def grown(self, fit: Fit) -> Fit:
        """With one more prototype, at the best of a few samples drawn by their regret."""
        distance = self.distances(fit.points)
        paid = self.cost[np.arange(len(self.cost)), fit.action[distance.argmin(axis=0)]]
        places = self.points[self.draws.choose(paid, TRIED)]
        taken = self.distances(places) < distance.min(axis=0)
        gains = np.array([(taken * (paid - cost)).sum(axis=1) for cost in self.samples.cost])
        action, place = np.unravel_index(gains.argmax(), gains.shape)
        points = np.vstack([fit.points, places[place]])
        return self.settled(Fit(points, np.append(fit.action, action), fit.regret - gains.max()))

    def family(self, most: int) -> Iterator[Fit]:
        """Fits of one prototype, of two, and so on, while any regret is left."""
        fit = self.labelled(self.points[self.draws.choose(self.cost.max(axis=1), 1)])
        yield fit
        while len(fit.points) < most and fit.regret > 0:
            yield (fit := self.grown(fit))

    def best_of_size(self, size: int, like: Candidate) -> Candidate:
        """The best of a few fresh fits, and of one that starts from a candidate."""
        fits = [list(self.family(size))[-1] for _ in range(TRIES)]
        fits.append(self.settled(self.labelled(self.space.points(like.points))))
        return self.candidate(min(fits, key=lambda fit: fit.regret))

    def sparable(self, candidate: Candidate) -> np.ndarray:
        """Its prototypes in the order in which deleting them adds the least regret."""
        distance, rows = (
            self.distances(self.space.points(candidate.points)),
            np.arange(len(self.cost)),
        )
        used = np.unique(distance.argmin(axis=0))
        order, left = np.setdiff1d(range(len(candidate)), used).tolist(), used.tolist()
        while len(left) > 1:
            among = distance[left]
            nearest = among.argmin(axis=0)
            among[nearest, rows] = np.inf
            now, then = (
                self.cost[rows, candidate.action[left][k]] for k in (nearest, among.argmin(axis=0))
            )
            loss = np.bincount(nearest, then - now, len(left))
            gone = np.argsort(loss, kind="stable")[: len(left) // 32 + 1]
            order += [left[k] for k in gone]
            left = np.delete(left, gone).tolist()
        return np.array(order + left, int)
