"""Reading and writing parts of tuples, lists and arrays, at an index that need not be known."""

import operator as op
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from .checks import within
from .numbers import attempt, cast, known, operate
from .tape import Unknown, Unsupported, tape
from .values import Array, List, array, elements, merged, objects, related

CHOICES = 32  # the most that an unknown index picks among, one by one
TABLE = 8  # a larger constant is looked up


def getitem(holder: Any, key: Any) -> Any:
    if isinstance(holder, tuple | List):
        return _of_sequence(holder, key)
    if not isinstance(holder, Array | np.ndarray):
        raise Unsupported(f"an index into a {type(holder).__name__}")
    key = _key(key)
    if known(*key):
        return holder.part(holder.cells[key]) if isinstance(holder, Array) else holder[key]
    if isinstance(holder, np.ndarray) and holder.size > TABLE:
        return _looked_up(holder, key)
    return _picked((test, getitem(holder, option)) for test, option in _options(holder.shape, key))


def setitem(holder: Any, key: Any, value: Any) -> None:
    if isinstance(holder, List) and not isinstance(key, slice):
        for test, (index,) in _options((len(holder),), (key,)):
            holder.cells[index].write(value, test)
    elif not isinstance(holder, Array):
        raise Unsupported(f"a change to this {type(holder).__name__}")
    elif isinstance(key, Array) and key.dtype == bool and key.shape == holder.shape:
        if (items := elements(value)[0]).ndim:
            raise Unsupported("an array that is put through a mask")
        for test, cell in zip(elements(key)[0].flat, holder.cells.flat, strict=True):
            _put(holder, test, cell, items)
    else:
        items = elements(value)[0]
        for test, option in _options(holder.shape, _key(key)):
            _put(holder, test, holder.cells[option], items)


def _put(holder: Array, test: Any, cells: Any, items: np.ndarray) -> None:
    spread = np.broadcast_to(items, np.shape(cells))
    for cell, item in zip(np.ravel(cells), spread.flat, strict=True):
        cell.write(cast(item, holder.dtype.type), test)


def _of_sequence(holder: tuple | List, key: Any) -> Any:
    items = tuple(holder)
    if isinstance(key, slice):
        return List(items[key]) if isinstance(holder, List) else items[key]
    if known(key):
        return items[key]
    if len(items) > TABLE and set(map(type, items)) <= {int, float}:
        table = np.array(items)
        return cast(_looked_up(table, (key,)), type(table.item(0)))
    return _picked((test, items[index]) for test, (index,) in _options((len(items),), (key,)))


def _key(key: Any) -> tuple:
    def part(value: Any) -> Any:
        if isinstance(value, Unknown) and np.dtype(value.kind).kind != "i":
            raise Unsupported("an index that is not an integer")
        if not isinstance(value, Array | List | tuple):
            return value
        items, dtype = elements(value)
        if not known(*items.flat):
            raise Unsupported("a mask or list of indices that may vary")
        return items.astype(dtype)

    return tuple(map(part, key if isinstance(key, tuple) else (key,)))


def _checked(shape: tuple[int, ...], key: tuple) -> list[Any]:
    """The key, with each unknown index put in range."""
    if not all(isinstance(x, Unknown | slice | int | np.integer) for x in key):
        raise Unsupported("an index that may vary, beside a list, ... or None")
    if any(not known(x) and np.dtype(x.kind).kind == "f" for x in key):
        raise Unsupported("an index that is not an integer")
    pairs = zip(key, shape[: len(key)], strict=True)
    return [x if known(x) else attempt(int, within, cast(x, int), length) for x, length in pairs]


def _options(shape: tuple[int, ...], key: tuple) -> Iterator[tuple[Any, tuple]]:
    """Each key that this one may be, with the test for it."""
    if known(*key):
        yield True, key
        return
    checked = _checked(shape, key)
    choices = [[x] if known(x) else range(n) for x, n in zip(checked, shape, strict=False)]
    if np.prod(list(map(len, choices))) > CHOICES:
        raise Unsupported(f"an index that may vary among over {CHOICES} places")
    for option in product(*choices):
        pairs = [pair for pair in zip(checked, option, strict=True) if not known(*pair)]
        test: Any = operate(op.eq, *pairs[0])
        for pair in pairs[1:]:
            test = operate(op.and_, test, operate(op.eq, *pair))
        yield test, option


def _picked(options: Iterator[tuple[Any, Any]]) -> Any:
    _, result = next(options)
    for test, value in options:
        result = merged(test, value, result)
    return result


def _looked_up(table: np.ndarray, key: tuple) -> Any:
    key = (*_checked(table.shape, key), *[slice(None)] * (table.ndim - len(key)))
    axes = zip(key, table.shape, strict=True)
    spans: list[Any] = [range(n)[x] if known(x) else x for x, n in axes]
    shape = [len(span) for span in spans if isinstance(span, range)]
    places = product(*(span if isinstance(span, range) else [span] for span in spans))
    items = [tape().compute(table.dtype.type, "{}[{}]", table, place) for place in places]
    found = array(objects(items, shape), table.dtype)
    return related(found, table) if shape else found
