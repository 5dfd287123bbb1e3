"""A k-d tree (Bentley 1975) whose search visits a bounded number of leaves.

The bound keeps the cost of a query linear in the number of coordinates. With a few coordinates it
is seldom reached, and the search is exact.

The tree is implicit. Node n has the children 2n and 2n + 1, the root is 1, and each node's points
are split in half. Every leaf has room for LEAF points, and is padded with points at infinity.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from ..core.primitives import (
    WIDTH,
    index_of,
    least,
    lesser,
    load,
    nearer,
    prefer_wide_vectors,
    splat,
    store,
)

LEAF = 32
DEPTH = 64  # more than any tree has


class Tree(NamedTuple):
    axis: np.ndarray  # that each node is split along
    split: np.ndarray  # and where
    order: np.ndarray  # the points' indices, leaf by leaf
    first: np.ndarray  # each node's first place in `order`
    last: np.ndarray  # and the one after its last
    leaves: np.ndarray  # leaves by coordinates by LEAF


class Room(NamedTuple):
    """What a search works in."""

    node: np.ndarray  # a stack of the far sides that wait
    gap: np.ndarray  # and of their least squared distances
    distance: np.ndarray  # to the points of one leaf


def allocate(count: int, dimensions: int) -> Tree:
    leaves = 1 << ((count - 1) // LEAF).bit_length()
    axis, first, last = np.zeros((3, 2 * leaves), np.int64)
    last[1] = count
    padding = np.full((leaves, dimensions, LEAF), inf)
    return Tree(axis, np.zeros(leaves), np.arange(count), first, last, padding)


def new_room() -> Room:
    return Room(np.zeros(DEPTH, np.int64), np.zeros(DEPTH), np.zeros(LEAF))


def widest(points: np.ndarray, order: np.ndarray, first: int, last: int) -> int:
    best, most = 0, -1.0
    for d in range(points.shape[1]):
        low, high = inf, -inf
        for place in range(first, last, 1 + (last - first) // LEAF):  # a sample will do
            low, high = min(low, points[order[place], d]), max(high, points[order[place], d])
        if high - low > most:
            best, most = d, high - low
    return best


def select(points: np.ndarray, d: int, order: np.ndarray, low: int, high: int, k: int) -> None:
    """Hoare's FIND: put the k-th in its place, with none greater before it and none less after."""
    while low < high:
        pivot, i, j = points[order[k], d], low, high
        while i <= j:
            while points[order[i], d] < pivot:
                i += 1
            while pivot < points[order[j], d]:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        low, high = i if j < k else low, j if k < i else high


def build(points: np.ndarray, tree: Tree) -> None:
    leaves = len(tree.leaves)
    for node in range(1, leaves):
        first, last = tree.first[node], tree.last[node]
        middle, d = (first + last) // 2, widest(points, tree.order, first, last)
        select(points, d, tree.order, first, last - 1, middle)
        tree.axis[node], tree.split[node] = d, points[tree.order[middle], d]
        tree.first[2 * node], tree.last[2 * node] = first, middle
        tree.first[2 * node + 1], tree.last[2 * node + 1] = middle, last
    for leaf in range(leaves):
        first = tree.first[leaves + leaf]
        for place in range(first, tree.last[leaves + leaf]):
            for d in range(points.shape[1]):
                tree.leaves[leaf, d, place - first] = points[tree.order[place], d]


def scan(
    tree: Tree, node: int, query: np.ndarray, room: Room, index: np.ndarray, found: np.ndarray
) -> None:
    """Merge a leaf into the nearest so far, which are in order."""
    leaf, distance, worst = tree.leaves[node - len(tree.leaves)], room.distance, len(found) - 1
    for first in range(0, LEAF, WIDTH):
        total = splat(0.0)
        for d in range(len(query)):
            gap = load(leaf[d], first) - query[d]
            total = total + gap * gap
        store(distance, first, total)
    while True:  # the closest first, so that few are merged only to be pushed out again
        low = load(distance, 0)
        key = nearer(None, low, 0)
        for first in range(WIDTH, LEAF, WIDTH):
            more = load(distance, first)
            low, key = lesser(more, low), nearer(key, more, first)
        if least(low) >= found[worst]:
            return
        i, place = index_of(key), worst
        square, distance[i] = distance[i], inf
        if square < found[worst]:  # a key is rounded, so this may not be the very closest
            while place and square < found[place - 1]:
                found[place], index[place] = found[place - 1], index[place - 1]
                place -= 1
            found[place], index[place] = square, tree.order[tree.first[node] + i]


def nearest(
    tree: Tree, queries: np.ndarray, visits: int, room: Room, index: np.ndarray, found: np.ndarray
) -> None:
    """Fill a row of neighbours for each query. `found` begins at inf, and gets their squares."""
    prefer_wide_vectors()
    for q in range(len(queries)):
        room.node[0], room.gap[0], waiting, left = 1, 0.0, 1, visits
        while waiting and left:
            waiting -= 1
            node, bound = room.node[waiting], room.gap[waiting]
            if bound < found[q, found.shape[1] - 1]:
                while node < len(tree.leaves):
                    gap = queries[q, tree.axis[node]] - tree.split[node]
                    node = 2 * node + (gap >= 0)
                    room.node[waiting], room.gap[waiting] = node ^ 1, max(bound, gap * gap)
                    waiting += 1
                scan(tree, node, queries[q], room, index[q], found[q])
                left -= 1
