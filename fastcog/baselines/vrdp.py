"""Section 6.4.2's partitions, after Moore's Variable Resolution Dynamic Programming (1991)."""

import numpy as np

from ..policies.partitions import Tree
from .cells import Rectangle, grow

SPLITS = 6  # of each coordinate, at the finest
SIDE, FINEST = 2**SPLITS, 2 * SPLITS
COARSE = FINEST // 2


def vrdp(
    root: Rectangle, failed: np.ndarray, successful: np.ndarray
) -> tuple[Tree, list[Rectangle]]:
    """Finest at the states of both trials, and falling off gradually."""
    return _tree(root, _graded(root, FINEST * _visited(root, np.vstack([failed, successful]))))


def enhanced(
    root: Rectangle, failed: np.ndarray, successful: np.ndarray
) -> tuple[Tree, list[Rectangle]]:
    """The failed trial gets half the splits, and does not refine its neighbours."""
    depth = _graded(root, FINEST * _visited(root, successful))
    return _tree(root, np.maximum(depth, COARSE * _visited(root, failed)))


def _visited(root: Rectangle, states: np.ndarray) -> np.ndarray:
    """Which of the smallest cells hold a state."""
    ranges = list(zip(root.low, root.high, strict=True))
    return np.histogramdd(np.clip(states, root.low, root.high), SIDE, ranges)[0] > 0


def _covered(root: Rectangle, cell: Rectangle) -> tuple[slice, ...]:
    """The smallest cells that make up a cell."""
    ends = (np.array([cell.low, cell.high]) - root.low) / np.subtract(root.high, root.low)
    return tuple(map(slice, *np.rint(SIDE * ends).astype(int)))


def _tree(root: Rectangle, depth: np.ndarray) -> tuple[Tree, list[Rectangle]]:
    """The smallest tree that is at least `depth` deep at each of the smallest cells."""
    return grow(root, lambda cell: depth[_covered(root, cell)].max() > cell.depth)


def _graded(root: Rectangle, wanted: np.ndarray) -> np.ndarray:
    """Deepen until cells that share a side are no more than one split apart."""
    while True:
        depth = np.zeros_like(wanted)
        for leaf in _tree(root, wanted)[1]:
            depth[_covered(root, leaf)] = leaf.depth
        rim = np.pad(depth, 1)
        beside = np.max([rim[2:, 1:-1], rim[:-2, 1:-1], rim[1:-1, 2:], rim[1:-1, :-2]], axis=0)
        wanted = np.maximum(depth, beside - 1)
        if (wanted == depth).all():
            return depth
