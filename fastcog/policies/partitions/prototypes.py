"""The partition that the learner builds: the Voronoi cells of a set of prototypes."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from fastcog_kernels.core.primitives import WIDTH
from fastcog_kernels.partitions import candidates
from fastcog_kernels.partitions.prototypes import MAX_PROTOTYPES, Lookup, scan

from ...base.inputs import MAX_DIMENSIONS, InputError
from .base import BasePartition, Coordinate, Length, Order, reordered


class Prototypes(BasePartition):
    """A partition by nearest prototype: the one that minimises the sum of
    `((observation - prototype) / scale)²`, and the lowest index in a tie.

    Example:
        >>> halves = fastcog.Prototypes(scale=[2.4, 5.5], prototypes=[[0.3, 0.6], [-0.3, -0.6]])
        >>> halves.locate([0.2, 0.1])
        0
    """

    kind: Literal["prototypes"] = "prototypes"
    scale: tuple[Length, ...] = Field(min_length=1, max_length=MAX_DIMENSIONS)
    """For each coordinate, the length of a unit of distance."""
    period: tuple[Length | None, ...] | None = None
    """For each coordinate, the length of its circle, or None."""
    prototypes: tuple[tuple[Coordinate, ...], ...] = Field(min_length=1, max_length=MAX_PROTOTYPES)
    """An observation for each cell, in the task's own units."""
    states: tuple[tuple[float, ...], ...] | None = None
    """The state that each prototype came from, for a task that shows the agent something else."""

    def _check(self) -> None:
        for index, point in enumerate(self.prototypes):
            if len(point) != self.dimensions:
                raise InputError(
                    f"prototype {index} has {len(point)} coordinates, "
                    f"but scale has {self.dimensions}"
                )
        if self.period is not None and len(self.period) != self.dimensions:
            raise InputError(f"period needs {self.dimensions} entries, not {len(self.period)}")
        if self.states is not None and (
            len(self.states) != self.cells or len(set(map(len, self.states))) != 1
        ):
            raise InputError("states needs one state for each prototype, all of one length")

    @property
    def dimensions(self) -> int:
        return len(self.scale)

    @property
    def cells(self) -> int:
        return len(self.prototypes)

    def _reordered(self, order: Order) -> Self:
        changes = {
            "scale": reordered(self.scale, order),
            "period": self.period and reordered(self.period, order),
            "prototypes": tuple(reordered(point, order) for point in self.prototypes),
        }
        return self.model_copy(update=changes)

    def _bindings(self) -> dict[str, Any]:
        return lookup_bindings(self.period, self.cells)

    def _data(self) -> Lookup:
        return lookup_data(self.scale, self.period, np.array(self.prototypes), self.cells)


Period = tuple[float | None, ...] | None


def circles(period: Period, dimensions: int) -> tuple[float, ...]:
    """The kernels' form of a period, with 0 for an ordinary coordinate."""
    return tuple(float(length or 0) for length in period or (None,) * dimensions)


def lookup_bindings(period: Period, capacity: int) -> dict[str, Any]:
    locate = scan if capacity <= candidates.SCAN_LIMIT else candidates.search
    return {"locate": locate, "PERIODIC": any(period or ())}


def lookup_data(
    scale: tuple[float, ...], period: Period, points: np.ndarray, capacity: int
) -> Lookup:
    """The kernels' form of these prototypes, with room for `capacity`."""
    periods = circles(period, len(scale))
    data = candidates.allocate(scale, periods, capacity)
    count = data.head.count = len(points)
    data.points[:count] = points
    # The last prototype is repeated to fill the last block, as the kernels do when they add one.
    padded = data.points[np.minimum(np.arange(count + -count % WIDTH), count - 1)]
    data.blocks[: padded.size] = padded.reshape(-1, WIDTH, len(scale)).swapaxes(1, 2).ravel()
    return data
