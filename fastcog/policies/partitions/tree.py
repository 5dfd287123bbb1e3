"""A partition whose resolution varies: a tree of cuts, each across one coordinate."""

from bisect import bisect_right
from math import prod
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from fastcog_kernels.core.records import State
from fastcog_kernels.partitions import boxes, tree

from ...base.inputs import MAX_DIMENSIONS, Count, InputError
from .base import BasePartition, Coordinate, Order
from .boxes import MAX_BOXES

MAX_LEAVES = 2**16
MAX_AXES = 64  # of a NumPy array

Cut = tuple[Annotated[Count, Field(ge=0)], Coordinate]


class Tree(BasePartition):
    """A partition by a tree of cuts. Its leaves are the cells, in the order listed.

    Example:
        >>> tree = fastcog.Tree(coordinates=2, nodes=[(1, -0.3), None, (0, 0.0), None, None])
        >>> tree.regions, tree.locate([0.5, 0.0])
        (3, 2)
    """

    kind: Literal["tree"] = "tree"
    coordinates: Annotated[Count, Field(ge=1, le=MAX_DIMENSIONS)]
    """How many an observation has."""
    nodes: tuple[Cut | None, ...] = Field(min_length=1, max_length=2 * MAX_LEAVES - 1)
    """A cut, then the tree below it, then the tree at or above it. A cut is
    `(coordinate, value)`, and a leaf is None."""

    def _check(self) -> None:
        unfilled = 1
        for index, node in enumerate(self.nodes):
            if unfilled == 0:
                raise InputError(f"the tree is complete before nodes[{index}]")
            if node and node[0] >= self.coordinates:
                raise InputError(
                    f"nodes[{index}] cuts coordinate {node[0]}, "
                    f"but they run from 0 to {self.coordinates - 1}"
                )
            unfilled += 1 if node else -1
        if unfilled:
            raise InputError(f"nodes ends early: the tree lacks {unfilled} of its leaves (null)")

    @property
    def dimensions(self) -> int:
        return self.coordinates

    @property
    def cells(self) -> int:
        return (len(self.nodes) + 1) // 2

    def _reordered(self, order: Order) -> Self:
        nodes = tuple(node and (order.index(node[0]), node[1]) for node in self.nodes)
        return self.model_copy(update={"nodes": nodes})

    def _bindings(self) -> dict[str, Any]:
        return {"locate": tree.locate if self._edges() is None else boxes.locate}

    def _data(self) -> np.ndarray | boxes.Grid:
        edges = self._edges()
        if edges is None:
            return self._linked()
        return boxes.allocate(edges, self._cells_of_boxes(edges))

    def _edges(self) -> tuple[State, ...] | None:
        """The grid that all the cuts make, if it is small. On `vrdp` it is 7 times as quick."""
        cuts: list[set[float]] = [set() for _ in range(self.coordinates)]
        for d, value in filter(None, self.nodes):
            cuts[d].add(value)
        small = prod(len(row) + 1 for row in cuts) <= MAX_BOXES and len(cuts) <= MAX_AXES
        return tuple(tuple(sorted(row)) for row in cuts) if small else None

    def _cells_of_boxes(self, edges: tuple[State, ...]) -> np.ndarray:
        """The cell of each box in that grid."""
        grid = np.zeros([len(row) + 1 for row in edges], np.int32)
        waiting, cell = [[slice(0, bins) for bins in grid.shape]], 0
        for node in self.nodes:
            part = waiting.pop()
            if node:
                d, span = node[0], part[node[0]]
                cut = min(max(bisect_right(edges[d], node[1]), span.start), span.stop)
                for side in (slice(cut, span.stop), slice(span.start, cut)):
                    waiting.append([*part[:d], side, *part[d + 1 :]])
            else:
                grid[tuple(part)], cell = cell, cell + 1
        return grid.ravel()

    def _linked(self) -> np.ndarray:
        rows: list[tuple] = []
        waiting: list[list[int]] = []  # the children of each cut whose upper tree has yet to begin
        cell = 0
        for index, node in enumerate(self.nodes):
            if node:
                waiting.append([index + 1, 0])
                rows.append((node[1], node[0], -1, waiting[-1]))
            else:
                rows.append((0.0, 0, cell, [0, 0]))
                cell += 1
                if waiting:
                    waiting.pop()[1] = index + 1
        return np.array(rows, tree.NODE)
