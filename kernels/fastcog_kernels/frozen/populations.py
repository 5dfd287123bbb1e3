"""Small policies that share a measure of distance, so that each lane may run another.

One prototype needs no lookup. Two are parted by one plane, and its sign gives the region. The
plane rounds differently from the scan, so the scan decides wherever it is near zero, as it does
among more prototypes.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..core.primitives import WIDTH, Vector, as_tuple, fma, load, nearer, prefer_wide_vectors, store
from ..core.records import State
from ..core.slots import DIMENSIONS, INPUTS, PERIODIC, SEEN, out_of_line
from ..partitions.prototypes import offset, scan_among
from .lanes import LANES
from .planes import MARGIN

LANE_PROTOTYPES = 16  # prototypes that a lane can hold
TINY = 1e-190  # of |wp|², so that a margin covers any underflow
REGION_BITS = 8  # of a tag, below the prototype's index
REGION_MASK = (1 << REGION_BITS) - 1


class Members(NamedTuple):
    """With the fields of a lookup that a scan reads."""

    weight: State
    period: State
    frequency: State
    blocks: np.ndarray  # whole ones, policy after policy
    region: np.ndarray  # policies by prototypes


def packed(scale: State, period: State, points: np.ndarray, region: np.ndarray) -> Members:
    blocks = np.asarray(points, float).reshape(len(points), -1).take(_places(*points.shape[1:]), 1)
    return Members(*_measure(scale, period), blocks.ravel(), region.astype(np.int64, "C"))


@lru_cache(maxsize=16)
def _measure(scale: State, period: State) -> tuple[State, State, State]:
    weight = tuple([1 / float(length) for length in scale])
    return weight, period, tuple([1 / length if length else 0.0 for length in period])


@lru_cache(maxsize=64)
def _places(size: int, dimensions: int) -> np.ndarray:
    """Which of a policy's coordinates fills each place in its blocks."""
    slots = np.minimum(np.arange(size + -size % WIDTH), size - 1)  # a later copy never wins
    return (slots.reshape(-1, 1, WIDTH) * dimensions + np.arange(dimensions)[:, None]).ravel()


def first_of(policies: Members, which: int) -> int:
    return which * ((policies.region.shape[1] + WIDTH - 1) & -WIDTH)


def coordinate(policies: Members, index: int, d: int) -> float:
    return policies.blocks[np.uint64((index & -WIDTH) * DIMENSIONS + d * WIDTH + index % WIDTH)]


def plane_terms(policies: Members, which: int, d: int) -> tuple[float, float, float]:
    """What a coordinate gives to the first of two squared distances less the second.

    That is its slope, and its parts of the constant and of the prototypes' |wp|².
    """
    first = coordinate(policies, which * WIDTH, d) * policies.weight[d]
    second = coordinate(policies, which * WIDTH + 1, d) * policies.weight[d]
    first, second, slope = first * first, second * second, second - first
    return 2.0 * policies.weight[d] * slope, first - second, first + second


def find_region(policies: Any, which: int, observation: State) -> int:
    region = policies.region[np.uint64(which)]
    if INPUTS and len(region) == 1:  # a single law is common, and needs no plane
        return region[0]
    if not PERIODIC:  # the size is tested last, so that LLVM can hoist the plane's terms
        first, second, height, size = region[0], region[len(region) - 1], 0.0, TINY
        for d in range(DIMENSIONS):
            _, constant, square = plane_terms(policies, which, d)
            height, size = height + constant, size + square
        for d in range(DIMENSIONS):
            scaled = observation[d] * policies.weight[d]
            height = fma(plane_terms(policies, which, d)[0], observation[d], height)
            size = fma(scaled, scaled, size)
        if len(region) == 2 and abs(height) > MARGIN * size:
            return first if height < 0.0 else second
    return region[scan_among(policies, observation, first_of(policies, which), len(region))]


def lane_fields(dimensions: int) -> dict[str, tuple]:
    """The fields in which each lane holds its policy."""
    return {
        "plane": ("f8", (dimensions + 2, LANES)),  # slopes, constant, least margin
        "pair": ("i8", (2, LANES)),  # the regions on its two sides
        "tag": ("i8", (LANE_PROTOTYPES, LANES)),
        "point": ("f8", (LANE_PROTOTYPES, dimensions, LANES)),
    }


def load_policy(policies: Members, lanes: Any, lane: int) -> None:
    which = lanes.policy[lane]
    region, first = policies.region[np.uint64(which)], first_of(policies, which)
    if len(region) == 1:
        lanes.region[lane] = region[0]
    elif not PERIODIC and len(region) == 2:
        lanes.pair[0, lane], lanes.pair[1, lane] = region[0], region[1]
        load_plane(policies, lanes.plane[:, lane], which)
    elif len(region) <= LANE_PROTOTYPES:
        for index in range(len(region)):
            lanes.tag[index, lane] = index << REGION_BITS | region[index]
            for d in range(DIMENSIONS):
                lanes.point[index, d, lane] = coordinate(policies, first + index, d)


def load_plane(policies: Members, plane: np.ndarray, which: int) -> None:
    """In a unit in which |z|² covers the observation's part of the margin, with no weights."""
    heaviest, height, size = 0.0, 0.0, TINY
    for d in range(DIMENSIONS):
        heaviest = max(heaviest, policies.weight[d])
    unit = 1.0 / (MARGIN * heaviest * heaviest)
    for d in range(DIMENSIONS):
        slope, constant, square = plane_terms(policies, which, d)
        plane[d], height, size = slope * unit, height + constant, size + square
    plane[DIMENSIONS], plane[DIMENSIONS + 1] = height * unit, MARGIN * size * unit + TINY


def find_by_planes(lanes: Any, width: int) -> bool:
    """Gives whether every lane's region is beyond doubt."""
    prefer_wide_vectors()
    doubts = lane = 0
    while lane < width:
        first, second = lanes.pair[0, lane], lanes.pair[1, lane]
        height, margin = lanes.plane[DIMENSIONS, lane], lanes.plane[DIMENSIONS + 1, lane]
        for d in range(DIMENSIONS):
            x = lanes.state[SEEN + d, lane]
            height, margin = fma(lanes.plane[d, lane], x, height), fma(x, x, margin)
        lanes.region[lane] = first if height < 0.0 else second
        doubts, lane = doubts - (not abs(height) > margin), lane + 1
    return not doubts


def distances(policies: Any, lanes: Any, index: int, lane: int) -> Vector:
    """From eight lanes' observations to a prototype of each, as the scan rounds them."""
    point = lanes.point[np.uint64(index)]
    gap = offset(policies, 0, load(lanes.state[SEEN], lane) - load(point[0], lane))
    total = gap * gap
    for d in range(1, DIMENSIONS):
        gap = load(lanes.state[SEEN + d], lane) - load(point[d], lane)
        gap = offset(policies, d, gap)
        total = fma(gap, gap, total)
    return total


def find_in_lanes(policies: Members, lanes: Any, width: int) -> None:
    size = policies.region.shape[1]
    if size == 1:  # `load_policy` has set the region
        return
    if not PERIODIC and size == 2:
        if not find_by_planes(lanes, width):
            find_each(policies, lanes, width)
    elif size <= LANE_PROTOTYPES:
        find_by_scans(policies, lanes, width)
    else:
        find_each(policies, lanes, width)


@out_of_line
def find_each(policies: Members, lanes: Any, width: int) -> None:
    for lane in range(width):
        observation = as_tuple(lanes.state[SEEN:, lane], DIMENSIONS)
        lanes.region[lane] = find_region(policies, lanes.policy[lane], observation)


def find_by_scans(policies: Members, lanes: Any, width: int) -> None:
    for lane in range(0, width, WIDTH):
        best = nearer(None, distances(policies, lanes, 0, lane), load(lanes.tag[0], lane))
        for index in range(1, policies.region.shape[1]):
            tag = load(lanes.tag[np.uint64(index)], lane)
            best = nearer(best, distances(policies, lanes, index, lane), tag)
        store(lanes.region, lane, best)
    for lane in range(width):
        lanes.region[lane] &= REGION_MASK
