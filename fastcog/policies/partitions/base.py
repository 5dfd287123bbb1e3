"""What every kind of partition provides."""

from abc import abstractmethod
from collections.abc import Sequence
from threading import Lock
from typing import Annotated, Any, Self
from weakref import finalize

import numpy as np
from pydantic import Field

from fastcog_kernels.cpu.link import Kernel, link
from fastcog_kernels.partitions.rows import locate_rows

from ...base.inputs import LARGEST, Count, InputError, Model, vector

Coordinate = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Length = Annotated[float, Field(ge=1 / LARGEST, le=LARGEST)]
Order = Sequence[int]  # for each new position, the old one

# Kept beside the partitions, which must stay plain data to be compared, copied and pickled.
_lookups: dict[int, tuple[Kernel, Any, Kernel]] = {}
_lookup_lock = Lock()  # a lookup may update its own index


def reordered(items: Sequence, order: Order) -> tuple:
    return tuple(items[index] for index in order)


class BasePartition(Model):
    kind: str
    """What a policy file calls this kind of partition."""
    region: tuple[Count, ...] = ()
    """Each cell's region, numbered from 0 without gaps. Left out, each cell is a region."""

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
        kernel, data, _ = _lookups.get(id(self)) or self._prepare_lookup()
        with _lookup_lock:
            return self.region[kernel(data, point)]

    def _locate_rows(self, observations: Any) -> np.ndarray:
        """The region of each row of an array."""
        return np.array(self.region)[self._cells_of(observations)]

    def _cells_of(self, observations: Any) -> np.ndarray:
        try:
            rows = np.require(observations, float, ["C", "W"])
        except (TypeError, ValueError):
            rows = np.zeros(0)
        if rows.shape[1:] != (self.dimensions,) or not np.isfinite(rows).all():
            raise InputError(f"each observation needs a row of {self.dimensions} finite numbers")
        _, data, kernel = _lookups.get(id(self)) or self._prepare_lookup()
        cells = np.empty(len(rows), np.int64)
        with _lookup_lock:
            kernel(data, rows, cells)
        return cells

    def _prepare_lookup(self) -> tuple[Kernel, Any, Kernel]:
        bindings: dict[str, Any] = self._bindings() | {"DIMENSIONS": self.dimensions}
        one, many = link(bindings["locate"], bindings), link(locate_rows, bindings)
        _lookups[id(self)] = one, self._data(), many
        finalize(self, _lookups.pop, id(self), None)
        return _lookups[id(self)]

    @abstractmethod
    def _bindings(self) -> dict[str, Any]:
        """What fills the kernels' `locate` slot, and any slot that it needs."""

    @abstractmethod
    def _data(self) -> Any:
        """The first argument of that `locate`: a fresh one, for one thread's use."""

    @abstractmethod
    def _reordered(self, order: Order) -> Self:
        """The same regions, for observations whose coordinates come in another order."""

    def _check_regions(self) -> None:
        """For each kind to call once it has checked its own fields."""
        if "region" not in self.model_fields_set:
            vars(self)["region"] = tuple(range(self.cells))
        if len(self.region) != self.cells:
            raise InputError(f"region needs {self.cells} entries, not {len(self.region)}")
        numbers = set(self.region)
        if numbers != set(range(len(numbers))):
            raise InputError("regions must be numbered from 0 without gaps")
