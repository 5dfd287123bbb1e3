"""The region of a policy of prototypes, for a GPU's thread, which has no vector registers.

In scale units, the squared distance from z to p is |z|² + (|p|² - 2 p·z). The bracket is the
*height* of p. Heights in float32 cost a fraction of a distance, and screen the regions: one that
leads by more than rounding can explain is the nearest prototype's. Otherwise the full scan decides.
"""

from typing import Any, NamedTuple

import numpy as np

from ..core.primitives import index_of, nearer, seldom
from ..core.records import State
from ..core.slots import DIMENSIONS, REGIONS
from ..core.threads import fma32, min32
from ..partitions.prototypes import distance

BLOCK = 4  # heights, since one load brings four float32 values
ROUNDING = 2.0**-24
# Of |z|² + |p|². Between these, no height overflows, and underflow is lost in the margin.
SMALLEST, LARGEST = 1e-25, 1e35


class Policies(NamedTuple):
    """One or more, each with `size` prototypes."""

    weight: State
    period: State
    frequency: State
    points: np.ndarray  # a row a prototype, policy after policy
    region: np.ndarray  # of each
    size: int
    blocks: np.ndarray  # each holds four |p|², and then four -2p for each coordinate
    bounds: np.ndarray  # each policy's regions' first blocks, and one more
    largest: float  # the greatest |p|², or SMALLEST


def screen(scaled: np.ndarray, region: np.ndarray, regions: int) -> tuple[Any, Any, float]:
    """`blocks`, `bounds` and `largest`, from points in scale units and each policy's regions."""
    group = (region + regions * np.arange(len(region))[:, None]).ravel()
    order, sizes = np.argsort(group), np.bincount(group, minlength=regions * len(region))
    bounds = np.append(0, np.cumsum(-(-sizes // BLOCK)))
    places = np.arange(len(group)) + (BLOCK * bounds[:-1] - np.cumsum(sizes) + sizes)[group[order]]
    rows = np.zeros((BLOCK * bounds[-1], 1 + scaled.shape[1]), np.float32)
    rows[:, 0] = np.inf  # what fills a block never wins
    with np.errstate(over="ignore"):
        squares = (scaled * scaled).sum(axis=1)
        rows[places] = np.column_stack([squares, -2 * scaled])[order]
    blocks = rows.reshape(bounds[-1], BLOCK, -1).transpose(0, 2, 1).ravel()
    return blocks, bounds.astype(np.uint32), max(float(squares.max()), SMALLEST)


def find_by_scan(policies: Any, which: int, observation: State) -> int:
    first = which * policies.size
    best = nearer(None, distance(policies, observation, np.uint64(first)), 0)  # type: ignore[arg-type]
    for index in range(1, policies.size):
        far = distance(policies, observation, np.uint64(first + index))  # type: ignore[arg-type]
        best = nearer(best, far, index)
    return policies.region[np.uint64(first + index_of(best))]


def lowest_height(policies: Policies, group: int, observation: State) -> Any:
    lowest, blocks = np.float32(np.inf), policies.blocks
    for block in range(policies.bounds[np.uint64(group)], policies.bounds[np.uint64(group + 1)]):
        for lane in range(BLOCK):
            place = np.int64(block) * ((DIMENSIONS + 1) * BLOCK) + lane
            height = blocks[np.uint64(place)]
            for d in range(DIMENSIONS):
                scaled = np.float32(observation[d] * policies.weight[d])
                height = fma32(blocks[np.uint64(place + (d + 1) * BLOCK)], scaled, height)
            lowest = min32(lowest, height)
    return lowest


def is_clear(lead: Any, size: Any) -> bool:
    """Is a region's lead beyond rounding? Both are float32, and `size` is |z|² + |p|² or more."""
    # A height's terms sum to at most twice `size`, and each is rounded DIMENSIONS + 2 times at
    # most. The margin is that error for two heights, doubled.
    margin = np.float32(8 * (DIMENSIONS + 2) * ROUNDING) * size
    return (lead > margin) & (size < np.float32(LARGEST))


def find_by_screen(policies: Policies, which: int, observation: State) -> int:
    """No coordinate may be periodic."""
    choice, best, second = 0, np.float32(np.inf), np.float32(np.inf)
    for region in range(REGIONS):
        height = lowest_height(policies, which * REGIONS + region, observation)
        choice, second = (region, best) if height < best else (choice, min32(second, height))
        best = min32(best, height)
    size = np.float32(policies.largest)
    for d in range(DIMENSIONS):
        scaled = np.float32(observation[d] * policies.weight[d])
        size = fma32(scaled, scaled, size)
    if seldom(not is_clear(second - best, size)):
        return find_by_scan(policies, which, observation)
    return choice
