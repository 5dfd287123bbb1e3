"""The region of a small frozen policy, without finding the nearest prototype.

With w = 1 / scale, the distance from z to p is |wz|² + (|wp|² - 2 w²p·z). The bracket is a plane
in z, which takes one fused multiply-add a coordinate, and only each region's lowest plane matters.
Planes round differently from the full scan, so the scan decides whenever two regions come close.

Lanes take the planes in float32, as `screen` does, since a vector then holds twice as many lanes.
They measure from the first prototype, so that an origin far away costs no precision.
"""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from ..core.primitives import (
    WIDTH,
    Vector,
    as_tuple,
    fma,
    greater,
    least,
    lesser,
    load,
    prefer_wide_vectors,
    splat,
    store,
)
from ..core.records import State, aligned
from ..core.slots import DIMENSIONS, REGIONS, SEEN, out_of_line
from ..partitions.prototypes import Lookup, scan
from .lanes import LANES
from .screen import SMALLEST, is_clear

MARGIN = 1e-10  # of |wz|² + |wp|², which is well over a tie plus rounding


class Planes(NamedTuple):
    partition: Lookup
    region: np.ndarray  # of each prototype
    bounds: np.ndarray  # for each region: its first plane, and the one after its last
    table: np.ndarray  # eight planes at a time: the constants, then a row a coordinate
    singles: np.ndarray  # for the lanes, a row a plane
    largest: np.ndarray  # the greatest |wp|², in each of the two


def allocate(partition: Lookup, region: np.ndarray, regions: int) -> Planes:
    shape = len(region) + WIDTH * regions, len(partition.weight) + 1
    tables = aligned(shape[0] * shape[1]), np.zeros(shape, np.float32)
    return Planes(partition, region, np.zeros(2 * regions, np.int64), *tables, np.zeros(2))


def lane_fields(regions: int, dimensions: int) -> dict[str, tuple]:
    """The fields in which each lane holds its observation, and the lowest plane of each region."""
    return {"scaled": ("f4", (dimensions, LANES)), "height": ("f4", (regions, LANES))}


def at(plane: int, row: int) -> np.uint64:
    """A place in the table. Unsigned, so that Numba does not test for a negative index."""
    return np.uint64((plane & -WIDTH) * (DIMENSIONS + 1) + row * WIDTH + (plane & WIDTH - 1))


def from_first(policy: Planes, d: int, x: float) -> float:
    return (x - policy.partition.points[0, d]) * policy.partition.weight[d]


def fill(policy: Planes) -> None:
    """Work out the prototypes' planes, sorted by region."""
    points, plane = policy.partition.points, 0
    policy.largest[0], policy.largest[1] = 0.0, SMALLEST
    for region in range(REGIONS):
        policy.bounds[2 * region] = first = plane
        for index in range(policy.partition.head.count):
            if policy.region[index] == region:
                constant = central = 0.0
                for d in range(DIMENSIONS):
                    scaled = points[index, d] * policy.partition.weight[d]
                    policy.table[at(plane, d + 1)] = -2.0 * scaled * policy.partition.weight[d]
                    constant += scaled * scaled
                    scaled = from_first(policy, d, points[index, d])
                    policy.singles[plane, d + 1], central = -2.0 * scaled, central + scaled * scaled
                policy.table[at(plane, 0)], policy.singles[plane, 0] = constant, central
                policy.largest[0] = max(policy.largest[0], constant)
                policy.largest[1] = max(policy.largest[1], central)
                plane += 1
        policy.bounds[2 * region + 1] = plane
        while plane == first or plane % WIDTH:  # pad to whole blocks with planes that never win
            policy.table[at(plane, 0)] = inf
            plane += 1


@out_of_line
def find_by_scan(policy: Planes, observation: State) -> int:
    return policy.region[scan(policy.partition, observation)]


def block_heights(policy: Planes, first: int, observation: State) -> Vector:
    row = first * (DIMENSIONS + 1)
    height = load(policy.table, row)
    for d in range(DIMENSIONS):
        height = fma(load(policy.table, row + (d + 1) * WIDTH), observation[d], height)
    return height


def lowest_plane(policy: Planes, region: int, observation: State) -> float:
    first = policy.bounds[2 * region]
    lowest = block_heights(policy, first, observation)
    while first + WIDTH < policy.bounds[2 * region + 1]:
        first += WIDTH
        lowest = lesser(lowest, block_heights(policy, first, observation))
    return least(lowest)


def rank(region: int, height: float, choice: int, best: float, second: Any) -> tuple:
    """Take one more region into the best region, its height and the runner-up's."""
    choice = region if height < best else choice
    return choice, lesser(height, best), lesser(greater(height, best), second)


def margin(largest: float, weight: State, observation: State) -> float:
    size = largest
    for d in range(DIMENSIONS):
        scaled = observation[d] * weight[d]
        size = fma(scaled, scaled, size)
    return fma(MARGIN, size, 1e-300)


def find_region(policy: Planes, which: int, observation: State) -> int:
    choice, best, second = 0, lowest_plane(policy, 0, observation), inf
    for region in range(1, REGIONS):
        height = lowest_plane(policy, region, observation)
        choice, best, second = rank(region, height, choice, best, second)
    if second - best > margin(policy.largest[0], policy.partition.weight, observation):
        return choice
    return find_by_scan(policy, observation)


def lane_heights(policy: Planes, plane: int, lanes: Any, lane: int) -> Vector:
    """One plane, at the observations of sixteen lanes."""
    row = policy.singles[np.uint64(plane)]
    height = splat(row[0])
    for d in range(DIMENSIONS):
        height = fma(row[d + 1], load(lanes.scaled[d], lane), height)
    return height


def find_in_lanes(policy: Planes, lanes: Any, width: int) -> None:
    prefer_wide_vectors()
    origin, lane = as_tuple(policy.partition.points[0], DIMENSIONS), 0
    while lane < width:
        for d in range(DIMENSIONS):
            x = lanes.state[SEEN + d, lane] - origin[d]
            lanes.scaled[d, lane] = x * policy.partition.weight[d]
        lane += 1
    for lane in range(0, width, 4 * WIDTH):  # two vectors share each load of a plane
        for region in range(REGIONS):
            left = right = splat(np.float32(inf))
            for plane in range(policy.bounds[2 * region], policy.bounds[2 * region + 1]):
                left = lesser(left, lane_heights(policy, plane, lanes, lane))
                right = lesser(right, lane_heights(policy, plane, lanes, lane + 2 * WIDTH))
            store(lanes.height[region], lane, left)
            store(lanes.height[region], lane + 2 * WIDTH, right)
    if choose_in_lanes(policy, lanes, width):
        for lane in range(width):
            if lanes.region[lane] < 0:
                observation = as_tuple(lanes.state[SEEN:, lane], DIMENSIONS)
                lanes.region[lane] = find_by_scan(policy, observation)


def choose_in_lanes(policy: Planes, lanes: Any, width: int) -> int:
    """Set each lane's region, or -1 where it is too close to call, and count those."""
    prefer_wide_vectors()
    largest, doubtful = np.float32(policy.largest[1]), 0
    for lane in range(width):
        choice, best, second = 0, lanes.height[0, lane], np.float32(inf)
        for region in range(1, REGIONS):
            choice, best, second = rank(region, lanes.height[region, lane], choice, best, second)
        size = largest
        for d in range(DIMENSIONS):
            size = fma(lanes.scaled[d, lane], lanes.scaled[d, lane], size)
        clear = is_clear(second - best, size)
        lanes.region[lane] = choice if clear else -1
        doubtful += not clear
    return doubtful
