"""Moving prototypes and their laws to where they cost the least regret, with no simulation.

A sample is a point, in scale units, with a cost for each action: its regret times its visits. A
soft policy follows prototype k with a chance that falls as exp(-distance² / temperature). Its
expected cost is smooth, so Adam (Kingma and Ba 2015) can follow the slope down.

With continuous inputs, each from -1 to 1, a sample's cost is a parabola in each input.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from ..core.primitives import greater, lesser, prefer_wide_vectors, rint


class Samples(NamedTuple):
    point: np.ndarray  # coordinates by samples
    cost: np.ndarray  # actions by samples
    parabola: np.ndarray  # inputs by two by samples: the terms of u and of u²
    period: np.ndarray  # of each coordinate, or 0


class Fit(NamedTuple):
    points: np.ndarray
    action: np.ndarray  # of each prototype. A law's cost is added to this action's
    laws: np.ndarray  # prototypes by inputs by an offset and the gains


class Room(NamedTuple):
    chance: np.ndarray  # prototypes by samples: the distance, and then the chance
    cost: np.ndarray  # prototypes by samples
    wanted: np.ndarray  # prototypes by inputs by samples: a law's output, before clipping
    sums: np.ndarray  # four rows of samples


def gap(difference: float, period: float, frequency: float) -> float:
    return difference - period * rint(difference * frequency)


def clipped(u: float) -> float:
    return lesser(greater(u, -1.0), 1.0)


def measure(samples: Samples, fit: Fit, room: Room) -> None:
    """From each prototype to each sample: the squared distance, and the cost of following it."""
    prefer_wide_vectors()
    count = samples.point.shape[1]
    for k in range(len(fit.points)):
        distance, cost, own = room.chance[k], room.cost[k], samples.cost[fit.action[k]]
        for i in range(count):
            distance[i], cost[i] = 0.0, own[i]
        for d in range(fit.points.shape[1]):
            along, at, period = samples.point[d], fit.points[k, d], samples.period[d]
            frequency = 1.0 / period if period else 0.0
            for i in range(count):
                offset = gap(along[i] - at, period, frequency)
                distance[i] += offset * offset
        for j in range(fit.laws.shape[1]):
            add_law(samples, j, fit.laws[k, j], room.wanted[k, j], cost)


def add_law(
    samples: Samples, j: int, law: np.ndarray, wanted: np.ndarray, cost: np.ndarray
) -> None:
    offset, linear, square = law[0], samples.parabola[j, 0], samples.parabola[j, 1]
    for i in range(len(cost)):
        wanted[i] = offset
    for d in range(len(law) - 1):
        along, gain = samples.point[d], law[1 + d]
        for i in range(len(cost)):
            wanted[i] += gain * along[i]
    for i in range(len(cost)):
        u = clipped(wanted[i])
        cost[i] += u * (linear[i] + u * square[i])


def decay(x: float) -> float:
    """Near enough to exp(-x), and with the same bits on any processor."""
    y = greater(1.0 - x / 16, 0.0)
    for _ in range(4):
        y *= y
    return y


def soften(room: Room, temperature: float) -> None:
    """Turn the distances into chances, and leave each sample's expected cost in `sums[0]`."""
    expected, total, nearest = room.sums[0], room.sums[1], room.sums[2]
    size, count = room.chance.shape
    for i in range(count):
        nearest[i], total[i], expected[i] = inf, 0.0, 0.0
    for k in range(size):
        row = room.chance[k]
        for i in range(count):
            nearest[i] = lesser(row[i], nearest[i])
    for k in range(size):
        row = room.chance[k]
        for i in range(count):
            row[i] = decay((row[i] - nearest[i]) * (1.0 / temperature))
            total[i] += row[i]
    for i in range(count):
        total[i] = 1.0 / total[i]
    for k in range(size):
        row, cost = room.chance[k], room.cost[k]
        for i in range(count):
            row[i] *= total[i]
            expected[i] += row[i] * cost[i]


def moment(
    pull: np.ndarray, along: np.ndarray, at: float, period: float, terms: np.ndarray
) -> float:
    """Σ pull · (along - at). It is folded in halves, which vectorises and has a fixed order."""
    frequency, count = 1.0 / period if period else 0.0, len(pull)
    for i in range(count):
        terms[i] = pull[i] * gap(along[i] - at, period, frequency)
    while count > 1:
        half = count // 2
        count -= half
        upper = terms[count:]
        for i in range(half):
            terms[i] += upper[i]
    return terms[0]


def adam(moments: np.ndarray, downhill: float) -> float:
    """A step of about 1, whatever the size of the costs. The memories suit a few dozen steps."""
    moments[0] += 0.3 * (downhill - moments[0])
    moments[1] += 0.1 * (downhill * downhill - moments[1])
    return moments[0] / sqrt(moments[1]) if moments[1] > 0.0 else 0.0


def move_point(
    samples: Samples, point: np.ndarray, k: int, room: Room, moments: np.ndarray, stride: float
) -> None:
    expected, pull, chance, cost = room.sums[0], room.sums[1], room.chance[k], room.cost[k]
    for i in range(len(pull)):
        pull[i] = chance[i] * (expected[i] - cost[i])
    for d in range(len(point)):
        downhill = moment(pull, samples.point[d], point[d], samples.period[d], room.sums[2])
        point[d] += stride * adam(moments[d], downhill)


def move_law(
    samples: Samples,
    law: np.ndarray,
    k: int,
    j: int,
    room: Room,
    moments: np.ndarray,
    stride: float,
) -> None:
    pull, ones, chance, wanted = room.sums[1], room.sums[3], room.chance[k], room.wanted[k, j]
    linear, square = samples.parabola[j, 0], samples.parabola[j, 1]
    for i in range(len(pull)):
        u = clipped(wanted[i])
        downhill = -(linear[i] + 2 * u * square[i])
        # A saturated input gains nothing by going further, but may be drawn back.
        pull[i] = 0.0 if (wanted[i] - u) * downhill > 0 else chance[i] * downhill
        ones[i] = 1.0
    for d in range(len(law)):
        along = samples.point[d - 1] if d else ones
        law[d] += stride * adam(moments[d], moment(pull, along, 0.0, 0.0, room.sums[2]))


def descend(
    samples: Samples,
    fit: Fit,
    room: Room,
    moments: np.ndarray,
    temperatures: np.ndarray,
) -> None:
    """One step at each temperature. `moments` has a pair for each number that moves."""
    prefer_wide_vectors()
    rate = 1 / sqrt(len(temperatures))  # so that even a random walk would cross a soft border
    for temperature in temperatures:
        measure(samples, fit, room)
        soften(room, temperature)
        for k in range(len(fit.points)):
            move_point(samples, fit.points[k], k, room, moments[k, 0], rate * sqrt(temperature))
            for j in range(fit.laws.shape[1]):
                stride = rate * sqrt(temperature / temperatures[0])
                move_law(samples, fit.laws[k, j], k, j, room, moments[k, 1 + j], stride)
