"""Arrays and lists while a function is flattened, and what they become where paths meet."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .numbers import cast, either, is_number, kind_of, known
from .tape import Unsupported, tape

LARGEST = 256  # numbers in an array
TWO_NAMES = "a change to an array that may have two names"


class Cell:
    """A place in a list, or in an array and its views.

    Where paths meet with different cells, a new one stands for whichever it was. They are then
    `kin`: a write to one may have changed the others, so those can no longer be read.
    """

    def __init__(self, value: Any) -> None:
        self.value, self.guard, self.kin = value, tape().guard, {self}
        self.writes, self.stale, self.is_global = 0, False, False
        tape().cells.append(self)

    def read(self) -> Any:
        if self.stale:
            raise Unsupported(TWO_NAMES)
        return self.value

    def write(self, value: Any, condition: Any = True) -> None:
        """Every path shares the cell, so a write must leave it as it was for the others."""
        if self.is_global:
            raise Unsupported("a change to a global")
        guard, value = tape().guard, merged(condition, value, self.read())
        self.value = value if guard is self.guard else merged(guard.holds, value, self.value)
        self.writes += 1
        for other in self.kin - {self}:
            other.stale = True


class List:
    def __init__(self, items: Iterable[Any]) -> None:
        self.cells = list(map(Cell, items))
        self.home: tuple | None = tape().guard, tape().loop  # the only place where it may grow

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator[Any]:
        return map(Cell.read, self.cells)

    def append(self, item: Any) -> None:
        if self.home != (tape().guard, tape().loop):
            raise Unsupported("a list whose length may vary")
        self.cells.append(Cell(item))

    def extend(self, items: Iterable[Any]) -> None:
        for item in list(items):
            self.append(item)


class Array:
    """`cells` is one of NumPy's arrays, so NumPy itself works out every view."""

    def __init__(self, cells: np.ndarray, dtype: np.dtype) -> None:
        self.cells, self.dtype = cells, dtype
        self.shape, self.size, self.ndim = cells.shape, cells.size, cells.ndim

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator[Any]:
        return map(self.part, self.cells)

    def part(self, cells: Any) -> Any:
        """What NumPy gives for this array, when it gives `cells` for its cells."""
        if isinstance(cells, Cell):
            return cells.read()
        view = Array(cells, self.dtype)
        return view if np.may_share_memory(cells, self.cells) else array(*elements(view))


ARRAYS = Array, np.ndarray  # NumPy's own are globals, which are never written to


def bare(value: Any) -> Any:
    """The number in a view of no dimensions, such as `y[..., 0]`."""
    return elements(value)[0].item() if isinstance(value, ARRAYS) and not value.ndim else value


def objects(items: Iterable[Any], shape: Sequence[int]) -> np.ndarray:
    return np.fromiter(items, object).reshape(shape)


def elements(value: Any) -> tuple[np.ndarray, np.dtype]:
    """The numbers of whatever NumPy makes arrays of, as an array of objects, and their dtype."""
    if isinstance(value, ARRAYS):
        tape().transposed |= _is_transposed(value.cells if isinstance(value, Array) else value)
    if isinstance(value, np.ndarray):
        return objects(_small(value).flat, value.shape), value.dtype
    if isinstance(value, Array):
        return objects(map(Cell.read, value.cells.flat), value.shape), value.dtype
    if not isinstance(value, tuple | List | range):
        return objects([value], ()), np.dtype(kind_of(value))
    parts = [elements(item) for item in value]
    if not parts:
        return np.empty(0, object), np.dtype(float)
    return np.stack([x for x, _ in parts]), np.result_type(*(dtype for _, dtype in parts))


def _is_transposed(items: np.ndarray) -> bool:
    strides = [abs(step) for step, size in zip(items.strides, items.shape, strict=True) if size > 1]
    return strides != sorted(strides, reverse=True)


def array(items: Any, dtype: Any) -> Any:
    """A new array or, from no dimensions, a number."""
    items, dtype = np.asarray(items, object), np.dtype(dtype)
    if not items.ndim:
        return cast(items.item(), dtype.type)
    tape().needed = True
    cells = (Cell(cast(x, dtype.type)) for x in _small(items).flat)
    return Array(objects(cells, items.shape), dtype)


def copied(value: Any, dtype: Any = None) -> Any:
    items, found = elements(value)
    return array(items, dtype or found)


def as_array(value: Any, dtype: Any = None) -> Any:
    same = isinstance(value, Array | np.ndarray) and np.dtype(dtype or value.dtype) == value.dtype
    return value if same else copied(value, dtype)


def _small(items: np.ndarray) -> np.ndarray:
    if items.size > LARGEST:
        raise Unsupported(f"an array of over {LARGEST} numbers")
    return items


def like(sample: tuple, items: Iterable[Any]) -> tuple:
    """A tuple with the same names."""
    return tuple.__new__(type(sample), items)


class Doubtful(NamedTuple):
    """A variable that some paths have not assigned."""

    value: Any
    assigned: Any


def merged(condition: Any, a: Any, b: Any) -> Any:
    if known(condition):
        return a if condition else b
    return combined(lambda x, y: either(condition, x, y), a, b)


def combined(numbers: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """A value that can stand for either. `numbers` gives one for each pair that differs."""
    if a is b or (is_number(a) and known(a, b) and type(a) is type(b) and repr(a) == repr(b)):
        return a
    if is_number(a) and is_number(b):
        return numbers(a, b)
    if isinstance(a, Doubtful) != isinstance(b, Doubtful):
        a, b = (x if isinstance(x, Doubtful) else Doubtful(x, True) for x in (a, b))
    if isinstance(a, tuple | List) and type(a) is type(b) and len(a) == len(b):
        items = [combined(numbers, x, y) for x, y in zip(a, b, strict=True)]
        return like(a, items) if isinstance(a, tuple) else related(List(items), a, b)
    if isinstance(a, ARRAYS) and isinstance(b, ARRAYS) and a.shape == b.shape:
        pairs = zip(elements(a)[0].flat, elements(b)[0].flat, strict=True)
        items = [combined(numbers, x, y) for x, y in pairs]
        made = array(objects(items, a.shape), np.result_type(a.dtype, b.dtype))
        return related(made, a, b)
    raise Unsupported("a variable or result whose shape or type depends on a branch")


def related(copy: Any, *originals: Any) -> Any:
    """`copy`, which may in truth be any of the originals."""
    holders = [x for x in (copy, *originals) if not isinstance(x, np.ndarray)]
    for cells in zip(*(np.ravel(x.cells) for x in holders), strict=True):
        cells[0].is_global = len(holders) <= len(originals) or any(x.is_global for x in cells)
        kin = set().union(*(cell.kin for cell in cells))
        for cell in kin:
            cell.kin = kin
    for holder in holders if isinstance(copy, List) else ():
        holder.home = None
    return copy
