"""The nearest of thousands of prototypes, while more are being added.

A tree of boxes grows where the lookups fall. Each leaf lists the prototypes that can be nearest
somewhere in its box, and catches up with new prototypes at its next visit. The tree is only a
cache: whatever its shape, the answer is that of a full scan.
"""

from functools import cache
from typing import Any

import numpy as np

from ..link import out_of_line
from ..primitives import WIDTH, as_tuple, index_of, nearer
from ..records import State, aligned, record
from ..slots import DIMENSIONS
from .prototypes import Lookup, distance, offset, scan

SCAN_LIMIT = 256  # prototypes; up to here a full scan is about as quick
MAX_AXES = 4  # halved at once, so a node has up to 16 children
MAX_DEPTH = 16  # boxes stay wide enough for MARGIN to cover rounding
SHORT_LIST = 4
PATIENCE = 24  # visits that pay for a split
PAIRWISE_LIMIT = 32
SCAN_SPEEDUP = 6  # of a full scan over a list, per prototype
MARGIN = 1e-9

HEAD = record(count="i8", nodes="i8", pool="i8")


@cache
def node_dtype(dimensions: int) -> np.dtype:
    return record(
        child="i4",  # the first, or 0 in a leaf
        start="i4",  # of the list, in the pool
        length="i4",
        seen="i4",  # prototypes that the list takes account of
        anchor="i4",  # the prototype nearest the middle, or -1 while the list is the parent's
        visits="i4",
        middle=("f8", dimensions),
        half=("f8", dimensions),
    )


def allocate(scale: State, period: State, capacity: int) -> Lookup:
    """An empty partition. A period of 0 marks an ordinary coordinate."""
    dimensions = len(scale)
    nodes = min(32 * capacity, 2**19 // dimensions) if capacity > SCAN_LIMIT else 0
    return Lookup(
        np.zeros(1, HEAD)[0],
        tuple(1 / float(length) for length in scale),
        tuple(map(float, period)),
        tuple(1 / float(length) if length else 0.0 for length in period),
        np.zeros((capacity, dimensions)),
        aligned((capacity + WIDTH) * dimensions),
        np.zeros(nodes, node_dtype(dimensions)),
        np.zeros(nodes and 16 * nodes + 2 * capacity, np.uint16),
    )


@out_of_line
def search(partition: Lookup, observation: State) -> int:
    head = partition.head
    if head.nodes == 0 or head.pool + head.count > len(partition.pool):
        plant(partition)
    if inside(partition.nodes[0], observation):
        leaf = find_leaf(partition, observation)
        if leaf.length * SCAN_SPEEDUP < head.count:
            return nearest_listed(partition, observation, leaf.start, leaf.length)
    return scan(partition, observation)


def wide(index: Any) -> Any:
    """Indices are stored narrow, to spare the cache."""
    return np.int64(index)


def inside(node: Any, observation: State) -> bool:
    within = True
    for d in range(DIMENSIONS):
        within &= abs(observation[d] - node.middle[d]) <= node.half[d]
    return within


def nearest_listed(partition: Lookup, observation: State, start: int, length: int) -> int:
    index = wide(partition.pool[start])
    best = nearer(None, distance(partition, observation, index), index)
    for place in range(start + 1, start + length):
        index = wide(partition.pool[place])
        best = nearer(best, distance(partition, observation, index), index)
    return index_of(best)


def axis(depth: int, bit: int) -> int:
    """The coordinate that one bit of a child's number halves."""
    return bit if DIMENSIONS <= MAX_AXES else (depth * MAX_AXES + bit) % DIMENSIONS


def find_leaf(partition: Lookup, observation: State) -> Any:
    node, depth = partition.nodes[0], 0
    while node.child:
        child = wide(node.child)
        for bit in range(min(DIMENSIONS, MAX_AXES)):
            d = axis(depth, bit)
            child += (observation[d] >= node.middle[d]) << bit
        node, depth = partition.nodes[np.uint64(child)], depth + 1
    if node.anchor < 0 or node.seen < partition.head.count:
        refresh(partition, node)
    if node.length > SHORT_LIST and node.visits <= PATIENCE:
        node.visits += 1
        if node.visits == PATIENCE and depth < MAX_DEPTH:
            branch(partition, node, depth)
    return node


@out_of_line
def plant(partition: Lookup) -> None:
    """Start again from one box, which holds the prototypes with room to spare."""
    root = partition.nodes[0]
    for d in range(DIMENSIONS):
        low = high = partition.points[0, d]
        for index in range(partition.head.count):
            low, high = min(low, partition.points[index, d]), max(high, partition.points[index, d])
        root.middle[d] = (low + high) / 2
        root.half[d] = max(high - low, 2 / partition.weight[d])
    root.child = root.start = root.length = root.seen = root.visits = 0
    root.anchor = -1
    partition.head.nodes, partition.head.pool = 1, 0


@out_of_line
def branch(partition: Lookup, node: Any, depth: int) -> None:
    first, axes = partition.head.nodes, min(DIMENSIONS, MAX_AXES)
    if first + (1 << axes) > len(partition.nodes):
        return
    for number in range(1 << axes):
        partition.nodes[first + number] = node
        child = partition.nodes[first + number]
        child.anchor, child.visits = -1, 0
        for bit in range(axes):
            d = axis(depth, bit)
            child.half[d] /= 2
            child.middle[d] += child.half[d] if number >> bit & 1 else -child.half[d]
    node.child = first
    partition.head.nodes += 1 << axes


@out_of_line
def refresh(partition: Lookup, leaf: Any) -> None:
    """Bring a leaf's list up to date, in fresh space at the end of the pool."""
    pool, start = partition.pool, partition.head.pool
    end = start
    for index in range(leaf.seen, partition.head.count):
        if leaf.anchor < 0 or not beats(partition, leaf, wide(leaf.anchor), index):
            pool[end] = index
            end += 1
    leaf.seen = partition.head.count
    if leaf.anchor >= 0 and end == start:
        return
    for place in range(leaf.start, leaf.start + leaf.length):
        pool[end] = pool[place]
        end += 1
    anchor = nearest_listed(partition, as_tuple(leaf.middle, DIMENSIONS), start, end - start)
    end = strike(partition, leaf, anchor, start, end)
    place = start
    while place < end <= start + PAIRWISE_LIMIT:
        end = strike(partition, leaf, wide(pool[place]), start, end)
        place += 1
    leaf.anchor, leaf.start, leaf.length, leaf.visits = anchor, start, end - start, 0
    partition.head.pool = end


def strike(partition: Lookup, box: Any, winner: int, start: int, end: int) -> int:
    """Drop from a list the prototypes that `winner` beats, and give the list's new end."""
    kept = start
    for place in range(start, end):
        partition.pool[kept] = partition.pool[place]
        kept += not beats(partition, box, winner, wide(partition.pool[place]))
    return kept


@out_of_line
def beats(partition: Lookup, box: Any, winner: int, loser: int) -> bool:
    """Is one prototype nearer than another, by more than any tie, everywhere in the box?"""
    lead = size = 0.0
    for d in range(DIMENSIONS):
        middle, weight = box.middle[d], partition.weight[d]
        reach = (box.half[d] * 1.001 + abs(middle) * 1e-14) * weight  # covers the box's rounding
        near = offset(partition, d, middle - partition.points[winner, d])
        far = offset(partition, d, middle - partition.points[loser, d])
        widest = max(abs(near), abs(far)) + reach
        if 0 < partition.period[d] * weight < 2 * widest:  # the short way round may change
            lead += max(abs(far) - reach, 0.0) ** 2 - (abs(near) + reach) ** 2
        else:  # the lead is linear, so least at an end
            lead += far * far - near * near - 2 * reach * abs(far - near)
        size += widest * widest
    return lead > MARGIN * size
