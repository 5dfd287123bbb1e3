"""What every kind of partition provides."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from threading import Lock
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from fastcog_kernels.cpu.link import link
from fastcog_kernels.partitions.rows import locate_rows

from ...base.inputs import LARGEST, Count, InputError, Model, vector

Coordinate = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Length = Annotated[float, Field(ge=1 / LARGEST, le=LARGEST)]
Order = Sequence[int]  # for each new position, the old one

_lookup_lock = Lock()  # a lookup may update its own index


def reordered(items: Sequence, order: Order) -> tuple:
    return tuple(items[index] for index in order)


class BasePartition(Model):
    # The compiled lookup and its data. A slot is not saved, compared, copied or pickled.
    __slots__ = ("_lookup",)

    kind: str
    """What a policy file calls this kind of partition."""
    region: tuple[Count, ...] = ()
    """Each cell's region, numbered from 0 without gaps. Left out, each cell is a region."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check()
        if "region" not in self.model_fields_set:
            vars(self)["region"] = tuple(range(self.cells))
        if len(self.region) != self.cells:
            raise InputError(f"region needs {self.cells} entries, not {len(self.region)}")
        numbers = set(self.region)
        if numbers != set(range(len(numbers))):
            raise InputError("regions must be numbered from 0 without gaps")
        return self

    @property
    @abstractmethod
    def dimensions(self) -> int:
        """The number of coordinates in an observation."""

    @property
    @abstractmethod
    def cells(self) -> int:
        """The number of cells."""

    @property
    def regions(self) -> int:
        """The number of regions."""
        return max(self.region) + 1

    def locate(self, observation: Sequence[float]) -> int:
        """The region that holds an `observation`."""
        point = vector("the observation", observation, self.dimensions)
        return self.region[self._look_up(np.array([point]))[0]]

    def _cells_of(self, observations: Any) -> np.ndarray:
        """The cell of each row of a user's array."""
        try:
            rows = np.require(observations, float, ["C", "W"])
        except (TypeError, ValueError):
            rows = np.zeros(0)
        if rows.shape[1:] != (self.dimensions,) or not np.isfinite(rows).all():
            raise InputError(f"each observation needs a row of {self.dimensions} finite numbers")
        return self._look_up(rows)

    def _look_up(self, rows: np.ndarray) -> np.ndarray:
        cells = np.empty(len(rows), np.int64)
        with _lookup_lock:
            if not hasattr(self, "_lookup"):
                kernel = link(locate_rows, self._bindings() | {"DIMENSIONS": self.dimensions})
                object.__setattr__(self, "_lookup", partial(kernel, self._data()))
            self._lookup(rows, cells)  # type: ignore[attr-defined]
        return cells

    @abstractmethod
    def _check(self) -> None:
        """Check this kind's own fields."""

    @abstractmethod
    def _bindings(self) -> dict[str, Any]:
        """What fills the kernels' `locate` slot, and any slot that it needs."""

    @abstractmethod
    def _data(self) -> Any:
        """The first argument of that `locate`: a fresh one, for one thread's use."""

    @abstractmethod
    def _reordered(self, order: Order) -> Self:
        """The same regions, for observations whose coordinates come in another order."""
