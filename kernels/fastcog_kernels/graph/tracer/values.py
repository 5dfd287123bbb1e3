"""Arrays, lists and globals while a function is traced. All paths share their cells."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .numbers import cast, is_number, is_same, kind_of
from .recorder import Unsupported, recorder

LARGEST = 4096  # numbers in an array, unless it is a constant that is only indexed
TWO_NAMES = "a change to an array that may have two names"
GLOBAL = "a change to a global"


class Cell:
    """A place in a list, or in an array and its views.

    Where paths meet with different cells, a new one stands for whichever it was. A write to a
    cell may have changed any of its `aliases`, so those can no longer be read.
    """

    def __init__(self, value: Any, locked: str = "") -> None:
        """`locked` is the reason for refusing a write to it, if there is one."""
        self.value, self.guard = value, recorder().guard
        self.origins = {self}  # the cells that it may stand for
        self.stand_ins = {self}  # the cells that may stand for it
        self.stale, self.locked = False, locked
        if locked != GLOBAL:
            recorder().cells.append(self)

    @property
    def aliases(self) -> set["Cell"]:
        return set().union(*(origin.stand_ins for origin in self.origins)) - {self}

    def read(self) -> Any:
        if self.stale:
            raise Unsupported(TWO_NAMES)
        return self.value


class Cells:
    """A sequence that can only be read: on one path a tuple, say, and on another an array."""

    def __init__(self, items: Iterable[Any], locked: str = "") -> None:
        self.cells: Any = [Cell(item, locked) for item in items]

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator[Any]:
        return map(Cell.read, self.cells)


class List(Cells):
    def __init__(self, items: Iterable[Any], locked: str = "") -> None:
        super().__init__(items, locked)
        # Its length can change only where no other path, and no other turn of a loop, can see it.
        self.home = None if locked else (recorder().guard, recorder().loop)

    def resized(self) -> list[Cell]:
        guard, loop = self.home or (None, None)
        if not (guard and guard.simplest is recorder().guard.simplest and loop is recorder().loop):
            raise Unsupported("a list whose length may vary, or a change to a global list")
        recorder().before_effect()
        return self.cells

    def append(self, item: Any) -> None:
        self.resized().append(Cell(item))

    def insert(self, index: int, item: Any) -> None:
        self.resized().insert(index, Cell(item))

    def pop(self, index: int = -1) -> Any:
        return self.resized().pop(index).read()


class Array:
    """`cells` is one of NumPy's arrays, so NumPy itself works out every view."""

    def __init__(self, cells: np.ndarray, dtype: np.dtype) -> None:
        self.cells: Any = cells
        self.dtype = dtype
        self.shape, self.size, self.ndim = cells.shape, cells.size, cells.ndim

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator[Any]:
        return map(self.part, self.cells)

    def part(self, cells: Any) -> Any:
        """A number, a view or a copy, from the result of a NumPy operation on our cells."""
        if isinstance(cells, Cell):
            return cells.read()
        view = Array(cells, self.dtype)
        return view if np.may_share_memory(cells, self.cells) else array(*elements(view))


class Masked:
    """`values[mask]`, for a mask that may vary. Its length is unknown, so few rules take it."""

    def __init__(self, values: Any, mask: np.ndarray) -> None:
        self.values, self.mask = values, mask

    def fits(self, mask: np.ndarray) -> bool:
        return mask.shape == self.mask.shape and all(map(is_same, mask.flat, self.mask.flat))


ARRAYS = Array, np.ndarray  # NumPy's own are constants, which are never written to


def admitted(value: Any) -> Any:
    """Something from outside the function, in a form that cannot be changed."""
    if not isinstance(value, np.ndarray | list | tuple):
        return value
    if id(value) not in (seen := recorder().admitted):
        seen[id(value)] = value, _frozen(value)
    return seen[id(value)][1]


def _frozen(value: Any) -> Any:
    if isinstance(value, list):
        return List(map(admitted, value), GLOBAL)
    if isinstance(value, tuple):  # some cannot be rebuilt, such as `sys.float_info`
        return value if all(map(is_number, value)) else like(value, map(admitted, value))
    if type(value) is not np.ndarray or value.dtype.kind not in "biuf":
        raise Unsupported(f"a {type(value).__name__} of {value.dtype}")
    return np.broadcast_to(value, value.shape)  # which is read-only


def like(sample: tuple, items: Iterable[Any]) -> tuple:
    """A tuple with the same names."""
    return tuple.__new__(type(sample), items)


def bare(value: Any) -> Any:
    """The number in an array of no dimensions, such as `y[..., 0]`."""
    return elements(value)[0].item() if isinstance(value, ARRAYS) and not value.ndim else value


def objects(items: Iterable[Any], shape: Sequence[int]) -> np.ndarray:
    return np.fromiter(items, object).reshape(shape)


def elements(value: Any) -> tuple[np.ndarray, np.dtype]:
    """The numbers of whatever NumPy makes arrays of, as an array of objects, and their dtype."""
    if isinstance(value, ARRAYS):
        recorder().transposed |= _is_transposed(value.cells if isinstance(value, Array) else value)
    if isinstance(value, np.ndarray):
        return objects(_small(value).flat, value.shape), value.dtype
    if isinstance(value, Array):
        return objects(map(Cell.read, value.cells.flat), value.shape), value.dtype
    if isinstance(value, Masked):
        raise Unsupported("a mask that may vary")
    if not isinstance(value, tuple | Cells | range):
        return objects([value], ()), np.dtype(kind_of(value))
    parts = [elements(item) for item in value]
    if not parts:
        return np.empty(0, object), np.dtype(float)
    return np.stack([x for x, _ in parts]), np.result_type(*{dtype for _, dtype in parts})


def _is_transposed(items: np.ndarray) -> bool:
    strides = [abs(step) for step, size in zip(items.strides, items.shape, strict=True) if size > 1]
    return strides != sorted(strides, reverse=True)


def array(items: Any, dtype: Any, locked: str = "") -> Array:
    items = _small(np.asarray(items, object))
    cells = (Cell(cast(x, np.dtype(dtype).type), locked) for x in items.flat)
    return Array(objects(cells, items.shape), np.dtype(dtype))


def computed(items: Any, dtype: Any) -> Any:
    """As NumPy's functions give it: a new array or, from no dimensions, a number."""
    items = np.asarray(items, object)
    return array(items, dtype) if items.ndim else cast(items.item(), np.dtype(dtype).type)


def copied(value: Any, dtype: Any = None) -> Array:
    items, found = elements(value)
    return array(items, dtype or found)


def owned(found: Any) -> Any:
    """What NumPy gave for constants. A small new array may be changed, but a view may not."""
    is_new = type(found) is np.ndarray and found.flags.writeable and found.size <= LARGEST
    return copied(found) if is_new else admitted(found)


def _small(items: np.ndarray) -> np.ndarray:
    if items.size > LARGEST:
        raise Unsupported(f"an array of over {LARGEST:,} numbers")
    return items
