"""One value that stands for either of two, where paths meet."""

from collections.abc import Callable
from dataclasses import is_dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from .numbers import is_number, is_same, known, select
from .recorder import Unsupported, recorder
from .values import (
    ARRAYS,
    GLOBAL,
    Array,
    Cell,
    Cells,
    List,
    admitted,
    array,
    elements,
    like,
    objects,
)

VARYING = "a value whose shape or type depends on a branch"
VARYING_DTYPE = "a change to an array whose dtype depends on a branch"


class Doubtful(NamedTuple):
    """A variable that some paths have not assigned."""

    value: Any
    assigned: Any


class Unusable:
    """A field of an object that could not be merged, such as its name. It may never be read."""


def write(cell: Cell, value: Any, condition: Any = True) -> None:
    """Every path shares the cell, so a write must leave it as it was for the others."""
    if cell.locked:
        raise Unsupported(cell.locked)
    recorder().before_effect()
    guard, value = recorder().guard, merged(condition, value, cell.read())
    cell.value = value if guard is cell.guard else merged(guard.holds, value, cell.value)
    for other in cell.aliases:
        other.stale = True


def merged(condition: Any, a: Any, b: Any) -> Any:
    if known(condition):
        return a if condition else b
    if a is not b and type(a) is type(b):
        if type(a) is dict and list(a) == list(b):
            return {key: _field(condition, a[key], b[key]) for key in a}
        if type(a) is SimpleNamespace or (is_dataclass(a) and not isinstance(a, type)):
            made = type(a).__new__(type(a))
            for name in getattr(a, "__dict__", None) or a.__dataclass_fields__:
                value = _field(condition, getattr(a, name), getattr(b, name))
                object.__setattr__(made, name, value)
            return made
    return combined(lambda x, y: select(condition, x, y), a, b)


def _field(condition: Any, a: Any, b: Any) -> Any:
    try:
        return merged(condition, admitted(a), admitted(b))
    except Unsupported:
        return Unusable()


def combined(numbers: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """A value that can stand for either. `numbers` gives one for each pair that differs."""
    if a is b or (isinstance(a, str) and is_same(a, b)):
        return a
    if is_number(a) and is_number(b):
        return a if is_same(a, b) else numbers(a, b)
    if isinstance(a, Doubtful) != isinstance(b, Doubtful):
        a, b = (x if isinstance(x, Doubtful) else Doubtful(x, True) for x in (a, b))
    if isinstance(a, ARRAYS) and isinstance(b, ARRAYS) and a.shape == b.shape:
        pairs = zip(elements(a)[0].flat, elements(b)[0].flat, strict=True)
        items = objects([combined(numbers, x, y) for x, y in pairs], a.shape)
        locked = "" if a.dtype == b.dtype else VARYING_DTYPE
        return aliased(array(items, np.result_type(a.dtype, b.dtype), locked), a, b)
    if not (_is_sequence(a) and _is_sequence(b) and len(a) == len(b)):
        raise Unsupported(VARYING)
    parts = [combined(numbers, x, y) for x, y in zip(a, b, strict=True)]
    if isinstance(a, tuple) and type(a) is type(b):
        return like(a, parts)
    holder = List if isinstance(a, List) and isinstance(b, List) else Cells
    return aliased(holder(parts), *(x for x in (a, b) if not isinstance(x, tuple)))


def _is_sequence(value: Any) -> bool:
    return isinstance(value, tuple | Cells) or (isinstance(value, ARRAYS) and value.ndim == 1)


def aliased(copy: Any, *originals: Any) -> Any:
    """Give `copy`, marked as standing for any of the originals."""
    holders = [x for x in (copy, *originals) if isinstance(x, Array | Cells)]
    constant = GLOBAL if len(holders) <= len(originals) else ""
    for cell, *others in zip(*(np.ravel(x.cells) for x in holders), strict=True):
        cell.locked = max(constant, cell.locked, *(x.locked for x in others))
        cell.origins = cell.origins.union(*(x.origins for x in others))
        for origin in cell.origins:
            origin.stand_ins.add(cell)
    for holder in holders:
        if isinstance(holder, List):
            holder.home = None
    return copy
