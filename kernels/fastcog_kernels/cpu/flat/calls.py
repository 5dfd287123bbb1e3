"""What a function may reach and call while it is flattened, other than the user's own code."""

import operator as op
from collections.abc import Callable
from dataclasses import dataclass
from enum import EnumType
from functools import partial, reduce
from types import ModuleType
from typing import Any

import numpy as np

from ...core import draws, rng
from ...core.primitives import moved
from .indexing import getitem
from .iterators import Items, Range, every, items
from .numbers import add, attempt, cast, either, from_math, is_number, mul, operate
from .routines import METHODS, RULES, folded
from .tape import Unknown, Unsupported, tape
from .ufuncs import all_of, any_of, apply, evaluate, is_true
from .values import ARRAYS, List, bare, copied, like

DRAWS = rng.uniform, rng.normal, draws.integers, draws.choice, draws.exponential, draws.poisson


@dataclass(eq=False)
class Method:
    bound: Callable


def admitted(value: Any) -> Any:
    """A global, in a form that cannot be changed."""
    if id(value) not in (seen := tape().admitted):
        seen[id(value)] = value, _frozen(value)
    return seen[id(value)][1]


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray or value.dtype.kind not in "biuf":
            raise Unsupported("an array of this kind")
        return np.broadcast_to(value.copy("K"), value.shape)
    if isinstance(value, list):
        made = List(map(admitted, value))
        for cell in made.cells:
            cell.is_global = True
        made.home = None
        return made
    return like(value, map(admitted, value)) if isinstance(value, tuple) else value


def attribute(holder: Any, name: str) -> Any:
    if isinstance(holder, ModuleType | EnumType):
        return admitted(getattr(holder, name))
    if isinstance(holder, tuple) and name in getattr(holder, "_fields", ()):
        return getattr(holder, name)
    if isinstance(holder, List) and name in ("append", "extend", "copy"):
        return Method(partial(List, holder) if name == "copy" else getattr(holder, name))
    if isinstance(holder, ARRAYS) and name in ("shape", "size", "ndim", "dtype"):
        return getattr(holder, name)
    if isinstance(holder, ARRAYS) and name == "T":
        return RULES[np.transpose](holder)
    if (isinstance(holder, ARRAYS) or is_number(holder)) and name in METHODS:
        return Method(partial(METHODS[name], holder))
    raise Unsupported(f".{name}")


def call(function: Any, *args: Any, **keywords: Any) -> Any:
    name, home = getattr(function, "__name__", "a call"), getattr(function, "__module__", "")
    if isinstance(function, Method):
        return function.bound(*args, **keywords)
    if function in RULES:
        return RULES[function](*args, **keywords)
    args = tuple(map(bare, args))
    if function in _BUILT_IN:
        return _BUILT_IN[function](*args, **keywords)
    if function in DRAWS:
        return _draw(function, *args, **keywords)
    if isinstance(function, np.ufunc) and not keywords:
        return apply(function, *args)
    if isinstance(function, type) and issubclass(function, tuple | Exception):
        return function(*args, **keywords)
    if home == "math":
        return from_math(function, *args, **keywords)
    if home in ("numpy", "numpy.linalg"):
        return folded(function, *args, **keywords)
    raise Unsupported(f"the decorator on {name}" if hasattr(function, "__wrapped__") else name)


def _draw(function: Any, *args: Any, **keywords: Any) -> Unknown:
    names = function.__code__.co_varnames[len(args) : function.__code__.co_argcount]
    given = [*args, *(keywords.pop(name) for name in names if name in keywords)]
    if keywords or len(given) < function.__code__.co_argcount - len(function.__defaults__ or ()):
        raise Unsupported(f"this use of {function.__name__}")
    if function is draws.choice:
        given[1], tape().needed = tuple(cast(x, float) for x in items(given[1])), True
    if not all(map(is_number, given[1] if function is draws.choice else given)):
        raise Unsupported(f"{function.__name__} of an array")
    tape().draws += 1
    return attempt(function.__annotations__["return"], function, *given)


def _extreme(beats: Callable) -> Callable:
    def extreme(*args: Any) -> Any:
        given = every(args[0]) if len(args) == 1 else args
        return reduce(lambda best, x: either(is_true(evaluate(beats, x, best)), x, best), given)

    return extreme


def _lazily(test: Callable) -> Callable:
    def tested(values: Any) -> Any:
        before, given = tape().draws, every(values)
        if tape().draws != before:  # Python would have stopped early
            raise Unsupported("a draw within any or all")
        return test(given)

    return tested


def _moved(state: Any, rate: Any, time: Any) -> Any:
    pairs = zip(*(map(bare, items(x)) for x in (state, rate)), strict=True)
    after = tuple(add(cast(x, float), mul(cast(time, float), cast(dx, float))) for x, dx in pairs)
    return copied(after) if isinstance(state, ARRAYS) else after


def _reversed(values: Any) -> Items:
    """Each item is read in its turn, since the loop may change it."""
    values = every(values) if isinstance(values, Range) else values
    return Items(getitem(values, index) for index in reversed(range(len(values))))


def _tuple(values: Any = ()) -> tuple:
    tape().needed |= not isinstance(values, tuple)
    return every(values)


def new_list(values: Any = ()) -> List:
    tape().needed = True
    return List(every(values))


def _length(value: Any) -> int:
    return len(every(value) if isinstance(value, Range) else value)


_BUILT_IN: dict[Any, Callable] = {
    **{slice: slice, range: Range, len: _length, tuple: _tuple, list: new_list, moved: _moved},
    **{bool: is_true, float: lambda x: cast(x, float), int: lambda x: cast(x, int)},
    **{abs: partial(evaluate, abs), pow: partial(evaluate, op.pow), round: partial(operate, round)},
    **{min: _extreme(op.lt), max: _extreme(op.gt), any: _lazily(any_of), all: _lazily(all_of)},
    divmod: lambda a, b: (evaluate(op.floordiv, a, b), evaluate(op.mod, a, b)),
    sum: lambda values, start=0: reduce(partial(evaluate, op.add), every(values), start),
    zip: lambda *values, strict=False: Items(zip(*map(items, values), strict=strict)),
    enumerate: lambda values, start=0: Items(enumerate(items(values), start)),
    reversed: _reversed,
    op.matmul: RULES[np.dot],
}
