"""Spending prototypes where regret is greatest. It takes no simulation."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from fastcog_kernels.core.primitives import WIDTH
from fastcog_kernels.frugal import placing

from ...base.inputs import LARGEST
from ...engine.simulator import shared_kernel
from ..tuning import Tuning
from .candidate import Candidate
from .draws import Draws
from .investigations import probing_levels
from .race import Race
from .space import Space


class Fit(NamedTuple):
    """Its laws are from points to levels."""

    points: np.ndarray
    action: np.ndarray
    laws: np.ndarray
    regret: float = np.inf  # as a share of that of the worst policy


class Fitter:
    """Fits to a sample of observations, each with a regret for every action and a weight.

    For continuous inputs the actions are the `probing_levels`, and a parabola joins their regrets.
    """

    def __init__(
        self,
        space: Space,
        seen: np.ndarray,
        regret: np.ndarray,
        weight: np.ndarray,
        tuning: Tuning,
        draws: Draws,
    ) -> None:
        worst, inputs = reduce(np.maximum, regret.T), len(space.bounds)
        chosen, times = np.unique(draws.choose(weight * worst, tuning.samples), return_counts=True)
        share = times / tuning.samples / np.maximum(worst[chosen], 1e-300)
        padding = np.zeros(-len(chosen) % WIDTH, int)  # with samples that cost nothing
        chosen = np.append(chosen, chosen[-1] + padding)
        cost = (regret[chosen].T * np.append(share, padding)).copy()
        low, high = cost[1 : 1 + inputs], cost[1 + inputs : 1 + 2 * inputs]
        parabola = (high - low) / 2, (high + low) / 2 - cost[0]
        self.space, self.tuning, self.draws = space, tuning, draws
        self.points, circle = space.points(seen[chosen]).clip(-LARGEST, LARGEST), space.circle
        frequency = 1 / np.where(circle, circle, np.inf)
        self.samples = placing.Samples(self.points.T.copy(), cost, *parabola, circle, frequency)
        cooling = np.arange(tuning.fit_steps, 0, -1) / tuning.fit_steps
        variance = float(self.points.var(axis=0).sum()) or 1.0
        self.temperatures = variance * tuning.temperature * cooling * cooling

    def candidate(self, fit: Fit) -> Candidate:
        space = self.space
        return Candidate(space, space.observations(fit.points), fit.action, space.to_task(fit.laws))

    def of(self, candidate: Candidate) -> Fit:
        return self._judged(self._unjudged(candidate))

    def settled(self, fit: Fit, gently: bool = False) -> Fit:
        """Moved downhill, unless that does not help. A gentle descent begins half cooled, so that
        it keeps fine borders."""
        temperatures = self.temperatures[gently * len(self.temperatures) // 2 :]
        moved = placing.Fit(fit.points.copy(), fit.action, fit.laws.copy())
        size, inputs, terms = fit.laws.shape
        moments = np.zeros((size, 1 + inputs, terms, 2))
        shared_kernel(placing.descend)(
            self.samples, moved, placing.new_room(moved), moments, temperatures
        )
        return min(self._judged(Fit(*moved)), fit, key=lambda fit: fit.regret)

    def grown(self, fit: Fit) -> Fit:
        """With one more prototype, at the best of a few samples drawn by their regret."""
        distance, cost = self._measured(fit)
        paid = cost[distance.argmin(axis=0), np.arange(len(self.points))]
        places = self.draws.choose(paid.clip(0), self.tuning.largest_fit)
        taken = self._measured(self._constant(places, 0))[0] < distance.min(axis=0)
        gains = np.array([(taken * (paid - cost)).sum(axis=1) for cost in self.samples.cost])
        action, place = divmod(int(gains.argmax()), len(places))
        both = zip(fit[:3], self._constant(places[[place]], action)[:3], strict=True)
        return Fit._make([*map(np.concatenate, both), fit.regret - gains.max()])

    def family(self, most: int) -> Iterator[Fit]:
        """Fits of growing size, while any regret is left. The large ones skip some sizes."""
        place, cost = self.draws.choose(self.samples.cost.max(axis=0), 1), self.samples.cost
        fit = self._judged(self._constant(place, cost.sum(axis=1).argmin()))
        yield (fit := self.settled(fit))
        while (size := len(fit.points)) < most and fit.regret > 0:
            for _ in range(min(1 + size // 6, most - size)):
                fit = self.grown(fit)
            yield (fit := self.settled(fit))

    def sparable(self, candidate: Candidate) -> np.ndarray:
        """Its prototypes in the order in which deleting them adds the least regret."""
        (distance, cost), rows = (
            self._measured(self._unjudged(candidate)),
            np.arange(len(self.points)),
        )
        used = np.unique(distance.argmin(axis=0))
        order, left = np.setdiff1d(range(len(candidate)), used).tolist(), used.tolist()
        while len(left) > 1:
            among = distance[left]
            nearest = among.argmin(axis=0)
            among[nearest, rows] = np.inf
            now, then = (cost[np.take(left, k), rows] for k in (nearest, among.argmin(axis=0)))
            harm = np.bincount(nearest, then - now, len(left))
            gone = np.argsort(harm, kind="stable")[: 1 + len(left) // self.tuning.largest_fit]
            order += np.take(left, gone).tolist()
            left = np.delete(left, gone).tolist()
        return np.array(order + left, int)

    def _unjudged(self, candidate: Candidate) -> Fit:
        laws = self.space.from_task(candidate.laws)
        return Fit(self.space.points(candidate.points), candidate.action, laws)

    def _constant(self, places: np.ndarray, action: int) -> Fit:
        """Prototypes at some samples, which all take one action."""
        inputs = len(self.space.bounds)
        laws = np.zeros((len(places), inputs, 1 + len(self.space.scale)))
        if inputs:
            laws[..., 0], action = probing_levels(inputs)[action], 0
        return Fit(self.points[places], np.full(len(places), action), laws)

    def _judged(self, fit: Fit) -> Fit:
        """With its regret. A prototype with no law takes the action that is best in its cell."""
        distance, cost = self._measured(fit)
        cell = distance.argmin(axis=0)
        if fit.laws.size:
            return fit._replace(regret=float(cost[cell, np.arange(len(cell))].sum()))
        costs = np.array([np.bincount(cell, cost, len(distance)) for cost in self.samples.cost])
        return fit._replace(action=costs.argmin(axis=0), regret=float(costs.min(axis=0).sum()))

    def _measured(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """The squared distances and the costs, as prototypes by samples."""
        own = placing.Fit(*fit[:3])
        distance, cost = np.empty((2, len(fit.points), len(self.points)))
        shared_kernel(placing.measure)(self.samples, own, placing.new_room(own), distance, cost)
        return distance, cost


def imitator(
    race: Race,
    space: Space,
    paths: list[tuple[np.ndarray, np.ndarray]],
    tuning: Tuning,
    draws: Draws,
) -> Fitter:
    """Fits that copy the labels along some paths. Another action has a regret of 1, and other
    inputs that of their squared error in levels."""
    seen, labels = map(np.concatenate, zip(*paths, strict=True))
    if len(space.bounds):
        levels, probes = space.levels(labels), probing_levels(len(space.bounds))
        regret = np.stack([np.square(probe - levels).sum(axis=1) for probe in probes], axis=1)
    else:
        regret = 1.0 - np.eye(len(race.budget.simulator.task.actions))[labels]
    # Trials differ most at their start, and then settle.
    weight = np.concatenate([1 / np.sqrt(np.arange(len(x)) + 1.0) for x, _ in paths])
    return Fitter(space, seen, regret, weight, tuning, draws)
