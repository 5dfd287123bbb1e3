"""Each cell of a partition as the points on the right side of some planes."""

from collections.abc import Iterator
from itertools import product
from math import ceil, prod

import numpy as np

from fastcog_kernels.proof.borders import Borders

from ..policies.partitions import Boxes, Hyperplane, Partition, Prototypes, Tree
from ..policies.policy import Policy
from .claims import Unprovable

MOST_PROTOTYPES = 1024  # with their copies round each circle
MOST_CELLS = 2**14  # of another partition
# Squared distances within 4e-12 of each other tie, and each is rounded by under 1e-13 of itself.
TIE = 1e-11

Cell = tuple[int, np.ndarray]  # its number in the partition, and its planes


def borders_of(policy: Policy, reach: np.ndarray) -> Borders:
    """For observations no larger than `reach`. Near a border, the cells on both sides overlap."""
    partition = policy.partition
    if partition.cells > MOST_CELLS:
        raise Unprovable(f"the policy has over {MOST_CELLS:,} cells")
    cells = [(policy.action[partition.region[cell]], x) for cell, x in _cells(partition, reach)]
    actions, planes = zip(*sorted(cells, key=lambda cell: cell[0]), strict=True)
    first = np.cumsum([0, *map(len, planes)])
    return Borders(np.ascontiguousarray(np.vstack(planes)), first, np.array(actions), reach)


def _cells(partition: Partition, reach: np.ndarray) -> Iterator[Cell]:
    if isinstance(partition, Prototypes):
        return _nearest(partition, reach)
    if isinstance(partition, Hyperplane):
        plane = np.array([[*partition.weights, partition.offset]])
        rounding = np.append(0 * reach, TIE * (abs(plane[0]) @ np.append(reach, 1)))
        return enumerate([rounding - plane, rounding + plane])
    return enumerate(_boxes(partition) if isinstance(partition, Boxes) else _leaves(partition))


def _nearest(partition: Prototypes, reach: np.ndarray) -> Iterator[Cell]:
    """If p is chosen then no |x - q|² - |x - p|², which is linear in x, is far below 0."""
    owners, points = _copies(partition, reach)
    weights = 1 / np.array(partition.scale) ** 2
    farthest = (reach + abs(points)) ** 2 @ weights  # bounds a squared distance, and its terms
    for owner, p, far in zip(owners, points, farthest, strict=True):
        offsets = (points**2 - p**2) @ weights + TIE * (far + farthest)
        planes = np.column_stack([2 * weights * (p - points), offsets])
        # The nearest neighbours rule out the most, so they come first.
        yield owner, planes[np.argsort((points - p) ** 2 @ weights, kind="stable")[1:]]


def _copies(partition: Prototypes, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each prototype, and then its copies a whole number of periods away, out to beyond reach."""
    points, shifts = np.array(partition.prototypes), []
    for d, period in enumerate(partition.period or [None] * len(reach)):
        turns = ceil((reach[d] + abs(points[:, d]).max()) / period - 0.499) if period else 0
        turns = min(turns, MOST_PROTOTYPES)
        shifts.append(sorted(np.arange(-turns, turns + 1) * (period or 0.0), key=abs))
    if len(points) * prod(map(len, shifts)) > MOST_PROTOTYPES:
        raise Unprovable(f"the policy has over {MOST_PROTOTYPES:,} prototypes, counting each turn")
    copies = [points + shift for shift in product(*shifts)]
    return np.tile(np.arange(len(points)), len(copies)), np.vstack(copies)


def _at_least(dimensions: int, d: int, edge: float) -> np.ndarray:
    return np.append(np.arange(dimensions) == d, -edge)


def _boxes(partition: Boxes) -> Iterator[np.ndarray]:
    size = partition.dimensions
    for place in product(*(range(len(row) + 1) for row in partition.edges)):
        planes = []
        for d, (row, index) in enumerate(zip(partition.edges, place, strict=True)):
            planes += [_at_least(size, d, edge) for edge in row[:index][-1:]]
            planes += [-_at_least(size, d, edge) for edge in row[index:][:1]]
        yield np.reshape(planes, (-1, size + 1))


def _leaves(partition: Tree) -> Iterator[np.ndarray]:
    """Of the cuts on one side of one coordinate, a leaf keeps only the last."""
    size = partition.dimensions
    waiting: list[dict[tuple[int, bool], np.ndarray]] = [{}]
    for node in partition.nodes:
        planes = waiting.pop()
        if node:
            plane = _at_least(size, *node)
            waiting += [planes | {(node[0], True): plane}, planes | {(node[0], False): -plane}]
        else:
            yield np.reshape(list(planes.values()), (-1, size + 1))
