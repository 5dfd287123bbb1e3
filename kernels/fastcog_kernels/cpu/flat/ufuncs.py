"""Operators and NumPy's ufuncs, one element at a time."""

import math
import operator as op
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from numba.np.ufunc_db import get_ufuncs

from ..operators import UFUNCS
from .indexing import setitem
from .numbers import KINDS, cast, from_math, is_number, kind_of, known, operate, truth
from .tape import Unsupported, tape
from .values import ARRAYS, Array, List, array, elements, objects

_OPERATORS = {ufunc: function for function, ufunc in UFUNCS.items()}
_INLINED = tuple, list, any, all
_WAVES: dict[Any, Any] = {np.sin: math.sin, np.cos: math.cos}
# NumPy's other ufuncs may round differently on each processor, so they are left to compiled code.
_EXACT = {np.sqrt, np.absolute, np.floor, np.ceil, np.rint, np.trunc, np.minimum, np.maximum}
_EXACT |= {np.square, np.sign, np.radians, np.deg2rad, np.logical_and, np.logical_or}


def each(function: Callable, dtype: Any, *args: Any) -> Any:
    """A function of numbers, over arrays that broadcast."""
    spread = np.broadcast_arrays(*(elements(x)[0] for x in args))
    results = map(function, *(items.flat for items in spread))
    return array(objects(results, spread[0].shape), dtype)


def apply(ufunc: Any, *args: Any) -> Any:
    if ufunc.nout != 1 or ufunc.nin != len(args) or ufunc not in get_ufuncs():
        raise Unsupported(f"this use of np.{ufunc.__name__}")
    *loop, result = ufunc.resolve_dtypes((*map(_dtype, args), None))
    if not {dtype.type for dtype in (*loop, result)} <= KINDS:
        raise Unsupported(f"np.{ufunc.__name__} on {loop[0]}")

    def one(*numbers: Any) -> Any:
        numbers = tuple(cast(x, dtype.type) for x, dtype in zip(numbers, loop, strict=True))
        if ufunc in _OPERATORS:
            return operate(_OPERATORS[ufunc], *numbers)
        if ufunc in _WAVES:
            return from_math(_WAVES[ufunc], cast(numbers[0], float))
        if ufunc in _EXACT and known(*numbers):
            return ufunc(*numbers)
        return tape().call(result.type, result.type, tape().call(result.type, ufunc, *numbers))

    return each(one, result, *args)


def _dtype(value: Any) -> Any:
    """Python's own numbers take the type of whatever they meet."""
    weak = is_number(value) and kind_of(value) in (int, float)
    return kind_of(value) if weak else elements(value)[1]


def evaluate(function: Callable, *args: Any) -> Any:
    """An operator on any values."""
    if function in (op.is_, op.is_not):
        if function is op.is_ and args[0] is args[1] and any(args[0] is x for x in _INLINED):
            return False  # so that Python 3.14 calls it on a generator, as earlier versions do
        if not any(x is None for x in args):
            raise Unsupported("`is`, with anything but None")
        return function(*args)
    if function is op.not_:
        value = is_true(*args)
        return not value if known(value) else tape().compute(bool, "not {}", value)
    if function is op.contains and isinstance(args[0], tuple | List):
        return any_of([evaluate(op.eq, item, args[1]) for item in args[0]])
    if any(isinstance(x, ARRAYS) for x in args):
        return apply((UFUNCS | {op.pos: np.positive, abs: np.absolute})[function], *args)
    if all(map(is_number, args)):
        return operate(function, *args)
    return _on_sequences(function, *args)


def _on_sequences(function: Callable, a: Any, b: Any) -> Any:
    lists = [isinstance(x, List) for x in (a, b)]
    alike = lists[0] == lists[1] and all(isinstance(x, tuple | List) for x in (a, b))
    if function in (op.eq, op.ne) and alike:
        equal = len(a) == len(b) and all_of(list(map(partial(evaluate, op.eq), a, b)))
        return equal if function is op.eq else evaluate(op.not_, equal)
    if (function is op.add and alike) or function is op.mul:
        if not any(isinstance(x, np.generic) for x in (a, b)):
            made = function(*(tuple(x) if isinstance(x, List) else x for x in (a, b)))
            return List(made) if any(lists) else made
    elif function in (op.eq, op.ne) and all(isinstance(x, str) for x in (a, b)):
        return function(a, b)
    raise Unsupported(f"{function.__name__} of a {type(a).__name__} and a {type(b).__name__}")


def in_place(function: Callable, target: Any, value: Any) -> Any:
    """`target += value`, and the like."""
    if isinstance(target, List) and function is op.add and not isinstance(value, ARRAYS):
        target.extend(value)
        return target
    if not isinstance(target, Array | np.ndarray | List):
        return evaluate(function, target, value)
    result = evaluate(function, target, value)
    dtype = elements(result)[1]
    if not (isinstance(target, Array) and np.can_cast(dtype, target.dtype, "same_kind")):
        raise Unsupported("this change in place")
    setitem(target, ..., result)
    return target


def is_true(value: Any) -> Any:
    if isinstance(value, ARRAYS):
        value = elements(value)[0].item()
    if not is_number(value) and not isinstance(value, tuple | List | str | None):
        raise Unsupported(f"the truth of a {type(value).__name__}")
    return truth(value) if is_number(value) else bool(value)


def any_of(items: Any) -> Any:
    return reduce(partial(operate, op.or_), map(is_true, items), False)


def all_of(items: Any) -> Any:
    return reduce(partial(operate, op.and_), map(is_true, items), True)
