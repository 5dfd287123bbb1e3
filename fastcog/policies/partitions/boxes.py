"""A grid of boxes, with any edges."""

from itertools import pairwise
from math import prod
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from fastcog_kernels.partitions import boxes

from ...base.inputs import MAX_DIMENSIONS, InputError
from .base import BasePartition, Coordinate, Order, reordered

MAX_BOXES = 2**18


class Boxes(BasePartition):
    """A partition into a grid. An edge belongs to the bin above it, and the outer bins are
    unbounded. Cells are numbered with the last coordinate changing fastest.

    Example:
        >>> grid = fastcog.Boxes(edges=[[0.0], [-1.0, 1.0]])
        >>> grid.regions, grid.locate([0.5, 0.0])
        (6, 4)
    """

    kind: Literal["boxes"] = "boxes"
    edges: tuple[tuple[Coordinate, ...], ...] = Field(min_length=1, max_length=MAX_DIMENSIONS)
    """For each coordinate, its inner edges in rising order. With none, it is ignored."""

    def _check(self) -> None:
        if self.cells > MAX_BOXES:
            raise InputError(f"the edges make more than the limit of {MAX_BOXES:,} boxes")
        for d, row in enumerate(self.edges):
            for low, high in pairwise(row):
                if low >= high:
                    raise InputError(f"edges[{d}] must rise, but {high} follows {low}")

    @property
    def dimensions(self) -> int:
        return len(self.edges)

    @property
    def cells(self) -> int:
        return prod(len(row) + 1 for row in self.edges)

    def _reordered(self, order: Order) -> Self:
        cut = [d for d, row in enumerate(self.edges) if row]  # NumPy allows only 64 axes
        grid = np.reshape(self.region, [len(self.edges[d]) + 1 for d in cut])
        region = grid.transpose([cut.index(d) for d in order if d in cut]).ravel()
        return type(self)(edges=reordered(self.edges, order), region=region.tolist())

    def _bindings(self) -> dict[str, Any]:
        return {"locate": boxes.locate}

    def _data(self) -> boxes.Grid:
        return boxes.allocate(self.edges, np.arange(self.cells))
