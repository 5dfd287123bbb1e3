"""Small policies that share a measure of distance, so that each lane may run another.

One prototype needs no lookup. Two are parted by one plane, and its sign gives the region. The
plane rounds differently from the scan, so the scan decides wherever it is near zero, as it does
among more prototypes.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..core.primitives import WIDTH, Vector, as_tuple, fma, load, nearer, prefer_wide_vectors, store
from ..core.records import State, put
from ..core.slots import DIMENSIONS, PERIODIC, SEEN, out_of_line
from ..partitions.prototypes import offset, scan_among
from .lanes import LANES
from .planes import MARGIN

LANE_PROTOTYPES = 16  # prototypes that a lane can hold
REGION_BITS = 8  # of a tag, below the prototype's index
REGION_MASK = (1 << REGION_BITS) - 1


class Member(NamedTuple):
    """One policy, with the fields of a lookup that a scan reads."""

    size: int
    weight: State
    period: State
    frequency: State
    plane: np.ndarray  # its slopes, its constant, and the two terms of its margin
    region: np.ndarray
    blocks: np.ndarray


def packed(scale: State, period: State, points: np.ndarray, region: np.ndarray) -> np.ndarray:
    """A row for each `Member`. Python passes one array sooner than a tuple of them."""
    count, size, _ = points.shape
    blank, slots, places = _layout(scale, period, size)
    rows, flat = blank.repeat(count, axis=0), points.reshape(count, -1)
    blocks = rows.shape[1] - len(places)
    regions = blocks - len(slots)
    rows[:, regions:blocks], rows[:, blocks:] = region.take(slots, 1), flat.take(places, 1)
    if size == 2:
        linear, square = _plane_terms(scale)
        rows[:, regions - len(scale) - 3 : regions] += flat.dot(linear) + (flat * flat).dot(square)
    return rows


@lru_cache(maxsize=16)
def _layout(scale: State, period: State, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A row without its policy, the prototypes that fill whole blocks, and their coordinates."""
    dimensions, weight = len(scale), [1 / length for length in scale]
    slots = np.minimum(np.arange(size + -size % WIDTH), size - 1)  # a later copy never wins
    places = (slots.reshape(-1, 1, WIDTH) * dimensions + np.arange(dimensions)[:, None]).ravel()
    measure = *weight, *period, *(1 / length if length else 0.0 for length in period)
    plane = *np.zeros(dimensions + 1), MARGIN * max(weight) ** 2, 1e-200  # over any underflow
    return np.r_[size, measure, plane, np.zeros(len(slots) + len(places))][None], slots, places


@lru_cache(maxsize=16)
def _plane_terms(scale: State) -> tuple[np.ndarray, np.ndarray]:
    """From a pair's coordinates, and their squares, to the first squared distance less the second.

    The margin covers however BLAS may round these, so no region depends on it.
    """
    squared = np.array(scale, float) ** -2
    linear, square = np.zeros((2, 2 * len(scale), len(scale) + 3))
    linear[:, :-3] = np.vstack([np.diag(-2 * squared), np.diag(2 * squared)])
    square[:, -3], square[:, -1] = np.r_[squared, -squared], MARGIN * np.r_[squared, squared]
    return linear, square


def member(policies: np.ndarray, which: int) -> Member:
    row, plane, regions = policies[which], 1 + 3 * DIMENSIONS, 4 + 4 * DIMENSIONS
    return Member(
        int(row[0]),
        as_tuple(row[1:], DIMENSIONS),
        as_tuple(row[1 + DIMENSIONS :], DIMENSIONS),
        as_tuple(row[1 + 2 * DIMENSIONS :], DIMENSIONS),
        row[plane:],
        row[regions:],
        row[regions + (len(row) - regions) // (DIMENSIONS + 1) :],
    )


def side(plane: np.ndarray, observation: State) -> tuple[bool, bool]:
    """Whether the first of two prototypes is the nearer, and whether that is beyond doubt."""
    height, reach = fma(plane[0], observation[0], plane[DIMENSIONS]), abs(observation[0])
    for d in range(1, DIMENSIONS):
        height, reach = fma(plane[d], observation[d], height), reach + abs(observation[d])
    margin = fma(reach * plane[DIMENSIONS + 1], reach, plane[DIMENSIONS + 2])
    return height < 0.0, abs(height) > margin


def find_region(policies: np.ndarray, which: int, observation: State) -> int:
    policy: Any = member(policies, which)
    if policy.size == 1:
        return int(policy.region[0])
    if not PERIODIC and policy.size == 2:
        first, second = int(policy.region[0]), int(policy.region[1])
        near, clear = side(policy.plane, observation)
        if clear:
            return first if near else second
    return int(policy.region[scan_among(policy, observation, 0, policy.size)])


def lane_fields(dimensions: int) -> dict[str, tuple]:
    """The fields in which each lane holds its policy."""
    return {
        "plane": ("f8", (dimensions + 3, LANES)),
        "pair": ("i8", (2, LANES)),  # the regions on its two sides
        "tag": ("i8", (LANE_PROTOTYPES, LANES)),
        "point": ("f8", (LANE_PROTOTYPES * dimensions, LANES)),
    }


def load_policy(policies: np.ndarray, lanes: Any, lane: int) -> None:
    policy: Any = member(policies, lanes.policy[lane])
    if policy.size == 1:
        lanes.region[lane] = int(policy.region[0])
        return
    put(lanes.plane[:, lane], policy.plane[: DIMENSIONS + 3])
    lanes.pair[0, lane], lanes.pair[1, lane] = int(policy.region[0]), int(policy.region[1])
    for index in range(policy.size if policy.size <= LANE_PROTOTYPES else 0):
        lanes.tag[index, lane] = index << REGION_BITS | int(policy.region[index])
        first = (index & -WIDTH) * DIMENSIONS + (index & WIDTH - 1)
        for d in range(DIMENSIONS):
            lanes.point[index * DIMENSIONS + d, lane] = policy.blocks[first + d * WIDTH]


def find_by_planes(lanes: Any, width: int) -> bool:
    """Gives whether every lane's region is beyond doubt."""
    prefer_wide_vectors()
    doubts = lane = 0
    while lane < width:
        first, second = lanes.pair[0, lane], lanes.pair[1, lane]
        near, clear = side(lanes.plane[:, lane], as_tuple(lanes.state[SEEN:, lane], DIMENSIONS))
        lanes.region[lane] = first if near else second
        doubts, lane = doubts - (not clear), lane + 1
    return not doubts


def distances(measure: Any, lanes: Any, index: int, lane: int) -> Vector:
    """From eight lanes' observations to a prototype of each, as the scan rounds them."""
    row = index * DIMENSIONS
    gap = offset(measure, 0, load(lanes.state[SEEN], lane) - load(lanes.point[row], lane))
    total = gap * gap
    for d in range(1, DIMENSIONS):
        gap = load(lanes.state[SEEN + d], lane) - load(lanes.point[row + d], lane)
        gap = offset(measure, d, gap)
        total = fma(gap, gap, total)
    return total


def find_in_lanes(policies: np.ndarray, lanes: Any, width: int) -> None:
    if policies[0, 0] == 1:  # `load_policy` has set the region
        return
    if PERIODIC or policies[0, 0] != 2 or not find_by_planes(lanes, width):
        find_by_scans(policies, lanes, width)


@out_of_line
def find_by_scans(policies: np.ndarray, lanes: Any, width: int) -> None:
    measure = member(policies, 0)
    if measure.size > LANE_PROTOTYPES:
        for lane in range(width):
            observation = as_tuple(lanes.state[SEEN:, lane], DIMENSIONS)
            lanes.region[lane] = find_region(policies, lanes.policy[lane], observation)
        return
    for lane in range(0, width, WIDTH):
        best = nearer(None, distances(measure, lanes, 0, lane), load(lanes.tag[0], lane))
        for index in range(1, measure.size):
            tag = load(lanes.tag[index], lane)
            best = nearer(best, distances(measure, lanes, index, lane), tag)
        store(lanes.region, lane, best)
    for lane in range(width):
        lanes.region[lane] &= REGION_MASK
