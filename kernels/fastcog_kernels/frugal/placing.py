"""Moving prototypes and their laws to where they cost the least regret, with no simulation.

A sample is a point, in scale units, with a cost for each action: its regret times its visits. With
continuous inputs, each from -1 to 1, it also has a parabola in each input. A soft policy follows
prototype k with a chance that falls as exp(-distance² / temperature). Its expected cost is smooth,
so Adam (Kingma and Ba 2015) can follow the slope down.

Samples are taken eight at a time, and each of the eight has its own sums. So the order of addition
is the same on any processor.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from ..core.primitives import (
    WIDTH,
    Vector,
    fma,
    greater,
    keep_loops_rolled,
    lesser,
    load,
    prefer_wide_vectors,
    rint,
    splat,
    store,
)

STEEP = 1e12  # makes a step function of a clipped line


class Samples(NamedTuple):
    """Each row has a number for every sample, of which there are a multiple of eight."""

    point: np.ndarray  # a row a coordinate
    cost: np.ndarray  # a row an action
    linear: np.ndarray  # a row an input: the parabola's term in u
    square: np.ndarray  # and in u²
    period: np.ndarray  # of each coordinate, or 0
    frequency: np.ndarray  # its reciprocal, or 0


class Fit(NamedTuple):
    points: np.ndarray
    action: np.ndarray  # of each prototype. A law's cost is added to this action's
    laws: np.ndarray  # prototypes by inputs by an offset and the gains


class Room(NamedTuple):
    """For each prototype, vectors that describe the eight samples in hand."""

    gap: np.ndarray  # one a coordinate
    wanted: np.ndarray  # one an input: the law's output, before clipping
    kept: np.ndarray  # two: the distance and then the weight, and the cost
    slopes: np.ndarray  # the sums so far: for its point and for each input's law, one a term


def new_room(fit: Fit) -> Room:
    size, inputs, terms = fit.laws.shape
    rows = np.empty((size, terms * WIDTH)), np.empty((size, (inputs + 1) * WIDTH))
    return Room(*rows, np.empty((size, 2 * WIDTH)), np.zeros((size, 1 + inputs, terms * WIDTH)))


def clipped(u: Vector, low: float) -> Vector:
    return lesser(greater(u, low), 1.0)


def follow(samples: Samples, fit: Fit, room: Room, k: int, first: int) -> tuple[Vector, Vector]:
    """From a prototype to eight samples: the squared distance, and the cost of following it."""
    distance, cost = splat(0.0), load(samples.cost[fit.action[k]], first)
    for d in range(len(samples.point)):
        gap = load(samples.point[d], first) - fit.points[k, d]
        if samples.period[d]:
            gap = gap - rint(gap * samples.frequency[d]) * samples.period[d]
        store(room.gap[k], d * WIDTH, gap)
        distance = fma(gap, gap, distance)
    for j in range(len(samples.linear)):
        wanted = splat(fit.laws[k, j, 0])
        for d in range(len(samples.point)):
            wanted = fma(fit.laws[k, j, 1 + d], load(samples.point[d], first), wanted)
        store(room.wanted[k], j * WIDTH, wanted)
        u = clipped(wanted, -1.0)
        cost = fma(u, fma(u, load(samples.square[j], first), load(samples.linear[j], first)), cost)
    return distance, cost


def measure(samples: Samples, fit: Fit, room: Room, distance: np.ndarray, cost: np.ndarray) -> None:
    """Fill two tables of prototypes by samples."""
    prefer_wide_vectors()
    keep_loops_rolled()
    for k in range(len(fit.points)):
        for first in range(0, samples.cost.shape[1], WIDTH):
            near, paid = follow(samples, fit, room, k, first)
            store(distance[k], first, near)
            store(cost[k], first, paid)


def decay(x: Vector) -> Vector:
    """Near enough to exp(-x), with no call of libm."""
    y = greater(fma(x, -1 / 16, 1.0), 0.0)
    for _ in range(4):
        y = y * y
    return y


def add(sums: np.ndarray, term: int, pull: Vector, lever: Vector) -> None:
    store(sums, term * WIDTH, fma(pull, lever, load(sums, term * WIDTH)))


def pull_law(samples: Samples, room: Room, k: int, j: int, first: int, chance: Vector) -> None:
    wanted, sums = load(room.wanted[k], j * WIDTH), room.slopes[k, 1 + j]
    square, linear = load(samples.square[j], first), load(samples.linear[j], first)
    uphill = fma(clipped(wanted, -1.0) * 2.0, square, linear)
    # A saturated input gains nothing by going further, but may be drawn back.
    rise = lesser(uphill, 0.0) * clipped((1.0 - wanted) * STEEP, 0.0)
    fall = greater(uphill, 0.0) * clipped((1.0 + wanted) * STEEP, 0.0)
    pull = chance * (0.0 - rise - fall)
    add(sums, 0, pull, splat(1.0))
    for d in range(len(samples.point)):
        add(sums, 1 + d, pull, load(samples.point[d], first))


def add_slopes(samples: Samples, fit: Fit, room: Room, first: int, coldness: float) -> None:
    """What eight samples would gain as each number of the fit grows."""
    nearest, total, expected = splat(inf), splat(0.0), splat(0.0)
    for k in range(len(fit.points)):
        distance, cost = follow(samples, fit, room, k, first)
        store(room.kept[k], 0, distance)
        store(room.kept[k], WIDTH, cost)
        nearest = lesser(distance, nearest)
    for k in range(len(fit.points)):
        weight = decay((load(room.kept[k], 0) - nearest) * coldness)
        store(room.kept[k], 0, weight)
        total, expected = total + weight, fma(weight, load(room.kept[k], WIDTH), expected)
    share = 1.0 / total
    for k in range(len(fit.points)):
        chance = load(room.kept[k], 0) * share
        pull = chance * (expected * share - load(room.kept[k], WIDTH))
        for d in range(len(samples.point)):
            add(room.slopes[k, 0], d, pull, load(room.gap[k], d * WIDTH))
        for j in range(len(samples.linear)):
            pull_law(samples, room, k, j, first, chance)


def move(numbers: np.ndarray, sums: np.ndarray, moments: np.ndarray, stride: float) -> None:
    """A step of about `stride`, whatever the size of the costs. It empties the sums."""
    for term in range(len(numbers)):
        downhill = 0.0
        for place in range(term * WIDTH, (term + 1) * WIDTH):
            downhill, sums[place] = downhill + sums[place], 0.0
        # Adam's memories are short, since there are only a few dozen steps.
        moments[term, 0] += 0.3 * (downhill - moments[term, 0])
        moments[term, 1] += 0.1 * (downhill * downhill - moments[term, 1])
        if moments[term, 1] > 0.0:
            numbers[term] += stride * moments[term, 0] / sqrt(moments[term, 1])


def descend(
    samples: Samples, fit: Fit, room: Room, moments: np.ndarray, temperatures: np.ndarray
) -> None:
    """One step at each temperature. `moments` has a pair for each number that moves."""
    prefer_wide_vectors()
    keep_loops_rolled()
    rate = 1 / sqrt(len(temperatures))  # so that even a random walk would cross a soft border
    for temperature in temperatures:
        for first in range(0, samples.cost.shape[1], WIDTH):
            add_slopes(samples, fit, room, first, 1 / temperature)
        for k in range(len(fit.points)):
            move(fit.points[k], room.slopes[k, 0], moments[k, 0], rate * sqrt(temperature))
            for j in range(len(samples.linear)):
                stride = rate * sqrt(temperature / temperatures[0])
                move(fit.laws[k, j], room.slopes[k, 1 + j], moments[k, 1 + j], stride)
