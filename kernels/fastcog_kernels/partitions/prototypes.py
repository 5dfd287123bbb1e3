"""The nearest prototype, by the one rule that every faster lookup must match.

The distance sums ((observation - prototype) * (1 / scale))² in coordinate order, with fused
multiply-adds. Distances equal but for their last 14 bits (4e-12) tie, and the lowest index wins.
"""

from typing import Any, NamedTuple

import numpy as np

from ..core.primitives import INDEX_MASK, WIDTH, Vector, fma, index_of, load, nearer, rint
from ..core.records import State
from ..core.slots import DIMENSIONS, PERIODIC

MAX_PROTOTYPES = INDEX_MASK + 1


class Lookup(NamedTuple):
    head: Any  # a record: the count, and the state of the candidate tree
    weight: State  # 1 / scale
    period: State  # 0 for an ordinary coordinate
    frequency: State  # 1 / period, or 0
    points: np.ndarray  # a row a prototype
    blocks: np.ndarray  # the same, eight at a time and by coordinate
    nodes: np.ndarray  # the candidate tree
    pool: np.ndarray  # its lists
    label: np.ndarray  # empty, or one a prototype where only that matters


def place(partition: Lookup, point: Any) -> int:
    """Add a prototype, for which there must be room, and give its index."""
    index = partition.head.count
    lane = index % WIDTH
    for d in range(DIMENSIONS):
        partition.points[index, d] = point[d]
        row = (index - lane) * DIMENSIONS + d * WIDTH
        # Copies fill the rest of the block. Their indices are higher, so they never win.
        for other in range(lane, WIDTH):
            partition.blocks[row + other] = point[d]
    partition.head.count = index + 1
    return index


def offset(partition: Lookup, d: int, difference: Any) -> Any:
    """A difference along coordinate d, the short way round if it is periodic, in scale units."""
    if PERIODIC:
        turns = rint(difference * partition.frequency[d])
        difference = fma(turns, -partition.period[d], difference)
    return difference * partition.weight[d]


def distance(partition: Lookup, observation: Any, index: int) -> float:
    gap = offset(partition, 0, observation[0] - partition.points[index, 0])
    total = gap * gap
    for d in range(1, DIMENSIONS):
        gap = offset(partition, d, observation[d] - partition.points[index, d])
        total = fma(gap, gap, total)
    return total


def distances(partition: Lookup, observation: State, first: int) -> Vector:
    """`distance` for the block of prototypes that begins at `first`."""
    row = first * DIMENSIONS
    gap = offset(partition, 0, observation[0] - load(partition.blocks, row))
    total = gap * gap
    for d in range(1, DIMENSIONS):
        gap = offset(partition, d, observation[d] - load(partition.blocks, row + d * WIDTH))
        total = fma(gap, gap, total)
    return total


def scan_among(partition: Lookup, observation: State, start: int, count: int) -> int:
    """The nearest of `count` prototypes, counted from `start`, which begins a block."""
    best = nearer(None, distances(partition, observation, start), 0)
    first = WIDTH
    while first < count:
        best = nearer(best, distances(partition, observation, start + first), first)
        first += WIDTH
    return index_of(best)


def scan(partition: Lookup, observation: State) -> int:
    return scan_among(partition, observation, 0, partition.head.count)
