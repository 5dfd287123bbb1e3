"""Reading and writing parts of containers, at an index or a key that need not be known."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import numpy as np

from ..nodes import leaves
from .elementwise import LABELS, contains, equal
from .merging import aliased, merged, write
from .numbers import (
    Tracer,
    all_of,
    both,
    cast,
    check,
    either,
    emit,
    is_number,
    kinds_of,
    known,
    negation,
    node_of,
    record,
    select,
    type_of,
)
from .recorder import Unsupported
from .values import (
    ARRAYS,
    GLOBAL,
    Array,
    Cells,
    List,
    Masked,
    admitted,
    array,
    bare,
    computed,
    copied,
    elements,
    objects,
    owned,
)

TABLE = 16  # a larger constant is looked up, and a smaller one is selected from


def getitem(holder: Any, key: Any) -> Any:
    if isinstance(holder, ARRAYS):
        return _of_array(holder, key)
    if isinstance(holder, tuple | Cells | range):
        return _of_sequence(holder, bare(key))
    if isinstance(holder, Mapping):
        return entry(holder, key)
    if not is_pandas(holder):
        raise Unsupported(f"an index into a {type(holder).__name__}")
    if _is_constant(key):
        return admitted(holder[key])
    if type(holder).__name__ in ("_LocIndexer", "_AtIndexer"):
        holder, key = (holder.obj[key[1]], key[0]) if isinstance(key, tuple) else (holder.obj, key)
    numbered = getattr(holder, "ndim", 0) == 1 and np.array_equal(holder.index, range(len(holder)))
    if not (numbered and is_number(key)):
        raise Unsupported("a label that may vary, other than a row's number in one column")
    check(either(key < 0, key >= len(holder)), KeyError("no such row"))
    return _of_array(admitted(holder.to_numpy()), select(key < len(holder), abs(key), 0))


def _is_constant(key: Any) -> bool:
    return all(isinstance(x, (*LABELS, int, float, np.generic)) for x in leaves(key))


def is_pandas(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "pandas"


def entry(table: Mapping, key: Any, *default: Any) -> Any:
    if hasattr(table, "__missing__") and not (_is_constant(key) and key in table):
        raise Unsupported(f"a key that may be missing from a {type(table).__name__}")
    if _is_constant(key):
        return admitted(table.get(key, *default) if default else table[key])
    if not default:
        check(negation(contains(table, key)), KeyError("no such key"))
    result = default[0] if default else admitted(next(iter(table.values())))
    for name, value in table.items():
        result = merged(equal(name, key), admitted(value), result)
    return result


def _of_sequence(holder: Any, key: Any) -> Any:
    items = tuple(holder)
    if isinstance(key, slice) and type(holder) is not Cells:
        return List(items[key]) if isinstance(holder, List) else items[key]
    if known(key):
        return items[key.__index__()]
    if len(items) > TABLE and set(map(type, items)) <= {int, float, np.int64, np.float64}:
        kinds = frozenset(map(type, items))
        return Tracer(_looked_up(np.array(items), (key,)).node, kinds)
    return _picked(_in_range(key, len(items)), items.__getitem__, range(len(items)))


def _picked(index: Any, option: Callable[[int], Any], among: range) -> Any:
    """The option at an unknown index, as a balanced tree of selects."""
    if len(among) == 1:
        return option(among[0])
    low, high = among[: len(among) // 2], among[len(among) // 2 :]
    return merged(index < high[0], _picked(index, option, low), _picked(index, option, high))


def _in_range(index: Any, length: int) -> Any:
    if not all(type_of(kind) in ("int64", "bool") for kind in kinds_of(index)):
        raise Unsupported("an index that may not be an integer")
    if not length:
        raise IndexError("index out of range")
    index = cast(index, int)
    check(either(index < -length, index >= length), IndexError("index out of range"))
    return select(index < 0, emit("add", int, index, length), index)


def _of_array(holder: Any, key: Any) -> Any:
    if (mask := _mask(holder, key)) is not None:
        return Masked(copied(holder), mask)
    if isinstance(key, Array | List) and not known(*(places := elements(key)[0]).flat):
        rows = elements(tuple(_of_array(holder, x) for x in places.flat))[0]
        return computed(rows.reshape(places.shape + holder.shape[1:]), holder.dtype)
    if isinstance(key, slice) and not known(key.start, key.stop):
        return _window(holder, key)
    key = _key(key)
    if known(*key):
        return holder.part(holder.cells[key]) if isinstance(holder, Array) else owned(holder[key])
    if isinstance(holder, np.ndarray) and holder.size > TABLE:
        return _looked_up(holder, key)
    axis = next(axis for axis, x in enumerate(key) if not known(x))
    index, length = _in_range(key[axis], holder.shape[axis]), holder.shape[axis]
    return _picked(
        index, lambda x: _of_array(holder, (*key[:axis], x, *key[axis + 1 :])), range(length)
    )


def _window(row: Any, key: slice) -> Masked:
    """A slice that may vary, as the most numbers that it may hold and a mask of those it does."""
    if row.ndim != 1 or key.step is not None or isinstance(row, Array):  # a view would see a write
        raise Unsupported("a size, slice or mask that may vary")
    bounds = 0 if key.start is None else key.start, len(row) if key.stop is None else key.stop
    (base, low), (other, high) = map(_as_offset, bounds)
    width = min(high - low, len(row)) if base is other and low < high else len(row)
    start, stop = (select(x < 0, x + len(row), x) for x in bounds)
    start = select(start < 0, 0, start)
    places = [start + index for index in range(width)]
    mask = objects((both(x < stop, x < len(row)) for x in places), [width])
    items = (getitem(row, select(inside, x, 0)) for inside, x in zip(mask, places, strict=True))
    return Masked(array(objects(items, [width]), row.dtype, GLOBAL), mask)


def _as_offset(index: Any) -> tuple[Any, int]:
    """`k + 3` gives the node of `k`, and 3. A constant gives None, and itself."""
    node = node_of(index)
    if node.op in ("add", "sub") and node.args[1].op == "constant":
        return node.args[0], node.args[1].value * (1 if node.op == "add" else -1)
    return (None, node.value) if node.op == "constant" else (node, 0)


def _mask(holder: Any, key: Any) -> np.ndarray | None:
    """The elements of a key that is a mask of the whole array, and may vary."""
    if isinstance(key, Array) and key.dtype == bool and key.shape == holder.shape:
        return None if known(*(mask := elements(key)[0]).flat) else mask
    return None


def _key(key: Any) -> tuple:
    def part(value: Any) -> Any:
        if not isinstance(value, Array | List | tuple):
            return value
        items, dtype = elements(value)
        if not known(*items.flat):
            raise Unsupported("a mask or list of indices that may vary")
        return items.astype(dtype if items.size else int)

    key = tuple(part(bare(x)) for x in (key if isinstance(key, tuple) else (key,)))
    if not known(*key):
        if not all(isinstance(x, slice) or is_number(x) for x in key):
            raise Unsupported("an index that may vary, beside a list, ... or None")
        if any(is_number(x) and not kinds_of(x).isdisjoint((bool, np.bool_)) for x in key):
            raise Unsupported("a Boolean as the index of an array")
    return key


def _looked_up(table: np.ndarray, key: tuple) -> Any:
    key = (*key, *[slice(None)] * (table.ndim - len(key)))
    axes = zip(key, table.shape, strict=True)
    spans: list[Any] = [range(n)[x] if known(x) else _in_range(x, n) for x, n in axes]
    kind: Any = table.dtype.type
    contents = table.astype(type_of(kind), copy=False).tobytes()
    items = []
    for place in product(*(span if isinstance(span, range) else [span] for span in spans)):
        offset = place[0]
        for index, length in zip(place[1:], table.shape[1:], strict=True):
            offset = emit("add", int, emit("mul", int, offset, length), index)
        items.append(record("lookup", kind, offset, value=contents))
    shape = [len(span) for span in spans if isinstance(span, range)]
    found = computed(objects(items, shape), table.dtype)
    return aliased(found, table) if shape else found


def setitem(holder: Any, key: Any, value: Any) -> None:
    if isinstance(holder, List) and not isinstance(key, slice):
        for test, (index,) in _options((len(holder),), (bare(key),)):
            write(holder.cells[index], value, test)
    elif not isinstance(holder, Array):
        constant = isinstance(holder, np.ndarray)
        raise Unsupported(GLOBAL if constant else f"a change to a {type(holder).__name__.lower()}")
    elif (mask := _mask(holder, key)) is not None:
        masked = isinstance(value, Masked) and value.fits(mask)
        items = elements(value.values if masked else value)[0]
        if items.ndim and not masked:
            raise Unsupported("an array that is put through a mask")
        for place in np.ndindex(holder.shape):
            item = select(mask[place], items[place if masked else ()], 0)  # a cast may raise
            write(holder.cells[place], cast(item, holder.dtype.type), mask[place])
    else:
        items = elements(value)[0]  # read before any is written, since they may overlap
        for test, option in _options(holder.shape, _key(key)):
            cells = holder.cells[option]
            spread = np.broadcast_to(items, np.shape(cells))
            for cell, item in zip(np.ravel(cells), spread.flat, strict=True):
                write(cell, cast(item, holder.dtype.type), test)


def _options(shape: tuple[int, ...], key: tuple) -> list[tuple[Any, tuple]]:
    """Each key that this one may be, with the test for it."""
    if known(*key):
        return [(True, key)]
    axes = list(zip(key, shape[: len(key)], strict=True))
    indices = [x if known(x) else _in_range(x, length) for x, length in axes]
    options = product(*([x] if known(x) else range(length) for x, length in axes))
    return [
        (all_of(x == y for x, y in zip(indices, option, strict=True) if not known(x)), option)
        for option in options
    ]
