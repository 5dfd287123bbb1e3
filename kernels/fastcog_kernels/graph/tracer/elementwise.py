"""Operators on any values, and NumPy's ufuncs one element at a time."""

import operator as op
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from enum import Enum
from types import SimpleNamespace
from typing import Any

import numpy as np

from .arithmetic import operate
from .mathematics import OPERATORS, UFUNCS
from .numbers import all_of, any_of, cast, is_number, kind_of, known, negation, unboxed
from .recorder import Rules, Unsupported, recorder
from .values import ARRAYS, LARGEST, Cells, List, Masked, admitted, computed, elements, objects

LABELS = str, Enum, type(None), type, np.dtype  # constants that are only ever compared
_INLINED = tuple, list, set, any, all


class Text:
    """A string with an unknown number in it, which is good only for an exception's message."""

    def __init__(self, text: str = "a number") -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


def each(function: Callable, dtype: Any, *args: Any) -> Any:
    """A function of numbers, over arrays that broadcast."""
    spread = np.broadcast_arrays(*(elements(x)[0] for x in args))
    results = map(function, *(items.flat for items in spread))
    return computed(objects(results, spread[0].shape), dtype)


def is_large(*args: Any) -> bool:
    """Is there a constant among these that is too large to take apart?"""
    return any(isinstance(x, np.ndarray) and x.size > LARGEST for x in args)


def apply(ufunc: Any, *args: Any) -> Any:
    if masked := next((x for x in args if isinstance(x, Masked)), None):
        if not all(x.fits(masked.mask) if isinstance(x, Masked) else is_number(x) for x in args):
            raise Unsupported("a mask that may vary")
        return Masked(apply(ufunc, *(getattr(x, "values", x) for x in args)), masked.mask)
    if is_large(*args) and all(isinstance(x, np.ndarray | np.number | int | float) for x in args):
        return admitted(ufunc(*args))
    if ufunc not in UFUNCS or ufunc.nin != len(args):
        raise Unsupported(f"this use of {ufunc.__name__}")
    *loop, result = ufunc.resolve_dtypes((*map(_dtype, args), None))

    def one(*numbers: Any) -> Any:
        return UFUNCS[ufunc](*(cast(x, to.type) for x, to in zip(numbers, loop, strict=True)))

    return each(one, result, *args)


def _dtype(value: Any) -> Any:
    """Python's own numbers take the type of whatever they meet."""
    weak = is_number(value) and kind_of(value) in (int, float)
    return kind_of(value) if weak else elements(value)[1]


def evaluate(function: Callable, *args: Any) -> Any:
    """A function of the module `operator`, on any values."""
    if function in (op.is_, op.is_not):
        return _is(*args) == (function is op.is_)
    if function is op.not_:
        return negation(is_true(*args))
    if function is op.contains:
        return contains(*args)
    if all(map(is_number, args)):
        return operate(function, *(map(unboxed, args) if recorder().rules is Rules.NUMBA else args))
    if function is op.mod and isinstance(args[0], str):
        return Text(args[0])
    if any(isinstance(x, LABELS) for x in args) and function in (op.eq, op.ne):
        return equal(*args) == (function is op.eq)
    numpy = any(isinstance(x, (*ARRAYS, Masked)) for x in args)
    if numpy or any(is_number(x) and issubclass(kind_of(x), np.floating) for x in args):
        return apply(OPERATORS[function], *args)
    return _on_sequences(function, *args)


def _is(a: Any, b: Any) -> bool:
    if a is b and any(a is x for x in _INLINED):
        return False  # so that Python 3.14 calls it on a generator, as earlier versions do
    singletons = all(isinstance(x, bool | Enum) for x in (a, b))
    if _may_be_a_copy(a) and _may_be_a_copy(b) and not singletons:
        raise Unsupported("`is`, with a number, an array or a container")
    return a is b


def _may_be_a_copy(value: Any) -> bool:
    containers = tuple, dict, SimpleNamespace, Cells, Masked, *ARRAYS
    return is_number(value) or isinstance(value, containers) or is_dataclass(type(value))


def _on_sequences(function: Callable, a: Any, b: Any) -> Any:
    if function is op.add and all(isinstance(x, str | Text) for x in (a, b)):
        return (Text if Text in (type(a), type(b)) else str)(f"{a}{b}")
    if function in (op.eq, op.ne):
        return equal(a, b) if function is op.eq else negation(equal(a, b))
    sequences = [x for x in (a, b) if isinstance(x, tuple | List)]
    joins = (
        function is op.add and len(sequences) == 2 and isinstance(a, List) == isinstance(b, List)
    )
    if joins or (function is op.mul and sequences and int in (type(a), type(b))):
        made = function(*(tuple(x) if isinstance(x, tuple | List) else x for x in (a, b)))
        return List(made) if isinstance(sequences[0], List) else made
    raise Unsupported(f"{function.__name__} of a {type(a).__name__} and a {type(b).__name__}")


def equal(a: Any, b: Any) -> Any:
    if is_number(a) and is_number(b):
        return cast(operate(op.eq, a, b), bool)
    if isinstance(a, tuple | List) and isinstance(b, tuple | List):
        alike = isinstance(a, List) == isinstance(b, List) and len(a) == len(b)
        return alike and all_of(map(equal, a, b))
    if not all(is_number(x) or isinstance(x, (*LABELS, tuple, List)) for x in (a, b)):
        raise Unsupported(f"== of a {type(a).__name__} and a {type(b).__name__}")
    return known(a, b) and bool(a == b)


def contains(holder: Any, item: Any) -> Any:
    if isinstance(holder, ARRAYS) and is_number(item):
        holder = tuple(elements(holder)[0].flat)
    if not isinstance(holder, tuple | List | Mapping | set | frozenset | range):
        raise Unsupported(f"`in` a {type(holder).__name__}")
    return any_of(equal(x, item) for x in holder)


def is_true(value: Any) -> Any:
    if isinstance(value, ARRAYS):
        value = elements(value)[0].item()
    if is_number(value):
        return cast(value, bool)
    if type(value) is Cells or not isinstance(value, (tuple, List, dict, *LABELS)):
        raise Unsupported(f"the truth of a {type(value).__name__}")
    return bool(value)
