"""The smallest partition that makes a distinction."""

from typing import Any, Literal, Self

from pydantic import Field

from fastcog_kernels.partitions import hyperplane

from ...base.inputs import MAX_DIMENSIONS, InputError
from .base import BasePartition, Coordinate, Order, reordered


class Hyperplane(BasePartition):
    """A partition in two. Cell 1 is where `weights · observation + offset > 0`.

    Example:
        >>> fastcog.Hyperplane(weights=[-1.76, -1.0]).locate([-0.2, 0.1])
        1
    """

    kind: Literal["hyperplane"] = "hyperplane"
    weights: tuple[Coordinate, ...] = Field(min_length=1, max_length=MAX_DIMENSIONS)
    """One for each coordinate."""
    offset: Coordinate = 0.0
    """What moves the boundary off the origin."""

    def _check(self) -> None:
        if not any(self.weights):
            raise InputError("weights are all zero, which divides nothing")

    @property
    def dimensions(self) -> int:
        return len(self.weights)

    @property
    def cells(self) -> int:
        return 2

    def _reordered(self, order: Order) -> Self:
        return self.model_copy(update={"weights": reordered(self.weights, order)})

    def _bindings(self) -> dict[str, Any]:
        return {"locate": hyperplane.locate}

    def _data(self) -> hyperplane.Plane:
        return hyperplane.Plane(self.weights, self.offset)
