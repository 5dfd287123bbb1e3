"""Python's built-in functions, and the attributes of values, while a function is traced."""

import math
import operator as op
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...core import rng
from .elementwise import Text, apply, evaluate, is_large, is_true
from .indexing import entry, getitem, is_pandas, setitem
from .iterators import Counter, Generator, Items, Range, consume, every, items
from .mathematics import MATH, OPERATORS, OURS, rounded
from .merging import VARYING, merged, write
from .numbers import (
    Tracer,
    cast,
    either,
    emit,
    is_number,
    kind_of,
    kinds_of,
    known,
    limit,
    negation,
    record,
)
from .recorder import Unsupported, recorder
from .routines import METHODS, RULES, folded
from .totals import ordered
from .values import ARRAYS, Array, Cell, Cells, List, Masked, admitted, bare, elements


class Stream:
    """The argument `rng`, which only a draw may use."""


@dataclass(eq=False)
class Method:
    name: str
    bound: Callable


_CONTAINERS: Any = tuple, Exception, SimpleNamespace, partial  # these only store their arguments
_ON_TABLES: Any = np.interp, np.searchsorted, np.asarray  # these take large tables and columns
_OF_COLUMNS = "to_numpy", "min", "max", "sum", "mean", "median", "std"  # which change nothing
_TRACED = Tracer, Cells, Array, Masked, Items, Range, Counter, Generator, Text, Stream, Method


def attribute(holder: Any, name: str) -> Any:
    """Any attribute but a property in Python, which is traced as a call."""
    if isinstance(holder, ARRAYS) and name in ("shape", "size", "ndim", "dtype"):
        return getattr(holder, name)
    if isinstance(holder, ARRAYS) and name == "T":
        return RULES[np.transpose](holder)
    if isinstance(holder, Masked) and name == "size":
        return _length(holder)
    if is_large(holder) and name in METHODS and hasattr(np, name):
        return Method(name, partial(folded, getattr(np, name), holder))
    if (isinstance(holder, (*ARRAYS, Masked)) or is_number(holder)) and name in METHODS:
        return Method(name, partial(METHODS[name], holder))
    if is_pandas(holder) and holder.ndim == 1 and name in ("iloc", "iat"):
        return admitted(holder.to_numpy())
    for kind, methods in _METHODS.items():
        if isinstance(holder, kind) and name in methods:
            return Method(name, partial(methods[name], holder))
    if isinstance(holder, _TRACED):
        raise Unsupported(f".{name}")
    return admitted(getattr(holder, name))


def call(function: Any, *args: Any, **keywords: Any) -> Any:
    """Anything but a function that is traced from its bytecode."""
    if isinstance(function, Method):
        return function.bound(*args, **keywords)
    home = str(getattr(function, "__module__", ""))
    if isinstance(function, np.ufunc) and function is not np.matmul and set(keywords) <= {"out"}:
        result = apply(function, *args)
        return assigned(keywords["out"], result) if keywords else result
    if is_pandas(getattr(function, "__self__", None)) and function.__name__ in _OF_COLUMNS:
        return admitted(function(*args, **keywords))
    if function in _ON_TABLES:
        args = tuple(admitted(x.to_numpy()) if is_pandas(x) else x for x in args)
    if function in RULES and (function in _ON_TABLES or not is_large(*args)):
        return RULES[function](*args, **keywords)
    if function in _ON_VALUES:
        return _ON_VALUES[function](*args, **keywords)
    if isinstance(function, type) and issubclass(function, _CONTAINERS):
        return function(*args, **keywords)
    if home.partition(".")[0] == "numpy" and not home.startswith("numpy.random"):
        return folded(function, *args, **keywords)
    args = tuple(map(bare, args))
    if function in _ON_NUMBERS:
        return _ON_NUMBERS[function](*args, **keywords)
    if home == "math" and all(is_number(x) and known(x) for x in (*args, *keywords.values())):
        return function(*args, **keywords)
    if function in MATH:
        return MATH[function](*args, **keywords)
    raise Unsupported(f"a call of {name_of(function)}")


def name_of(function: Any) -> str:
    if isinstance(function, Method):
        return f".{function.name}"
    return getattr(function, "__qualname__", type(function).__name__).rpartition(">.")[2]


def binary(function: Callable, a: Any, b: Any) -> Any:
    return RULES[np.matmul](a, b) if function is op.matmul else evaluate(function, a, b)


def in_place(function: Callable, target: Any, value: Any) -> Any:
    """`target += value`, and the like."""
    if isinstance(target, List) and function is op.add and not isinstance(value, ARRAYS):
        _extend(target, value)
        return target
    if isinstance(target, Cells):
        raise Unsupported("this change in place")
    result = binary(function, target, value)
    if isinstance(target, Masked):
        assigned(target.values, result.values)
        return target
    return assigned(target, result) if isinstance(target, ARRAYS) else result


def assigned(target: Any, result: Any) -> Any:
    if not np.can_cast(elements(result)[1], target.dtype, "same_kind"):
        raise Unsupported("this change in place")
    setitem(target, ..., result)
    return target


def _extend(target: List, values: Any) -> None:
    for item in every(values):
        target.append(item)


def _draw(kind: type, stream: Any) -> Any:
    if not isinstance(stream, Stream):
        raise Unsupported("a draw from anything but rng")
    recorder().before_effect()
    return record("draw", kind, recorder().guard.holds)


def _bits(number: Any, kind: type) -> Any:
    if {np.dtype(kind_of(number)), np.dtype(kind)} != {np.dtype(np.int64), np.dtype(np.float64)}:
        raise Unsupported("this use of .view")
    return emit("bits", kind, number)


def _total(combine: Callable, values: Any, start: Any) -> Any:
    total = Cell(start)  # since a generator may give an item on some paths only
    consume(values, lambda item: write(total, evaluate(combine, total.read(), item)))
    return total.read()


def _any(values: Any, test: Callable = is_true) -> Any:
    found = Cell(False)

    def take(item: Any) -> Any:
        write(found, either(found.read(), passed := test(item)))
        return passed

    consume(values, take)
    return cast(found.read(), bool)


def _extreme(beats: Callable, *args: Any) -> Any:
    given = map(bare, every(args[0]) if len(args) == 1 else args)
    return reduce(lambda best, x: merged(is_true(evaluate(beats, x, best)), x, best), given)


def _sorted(values: Any, *, reverse: bool = False) -> List:
    row = every(values)
    for x in row:
        limit(x != x, "a compiled sort takes no NaN")  # Python's order would depend on its method
    return List(ordered(list(row), op.gt if reverse else op.lt)[0])


def _reversed(values: Any) -> Any:
    """Each item is read in its turn, since the loop may change it."""
    if isinstance(values, range):
        return values[::-1]
    return Items(getitem(values, index) for index in reversed(range(len(values))))


def _length(value: Any) -> Any:
    if isinstance(value, Masked):
        return reduce(op.add, (cast(x, int) for x in value.mask.flat))
    return len(value)


def _is_instance(value: Any, classes: Any) -> bool:
    if type(value) is Cells:
        raise Unsupported(VARYING)
    stands_for: dict[type, Any] = {List: list, Array: np.ndarray, Masked: np.ndarray, Text: str}
    kinds = (
        kinds_of(value) if isinstance(value, Tracer) else {stands_for.get(type(value), type(value))}
    )
    answers = {issubclass(kind, classes) for kind in kinds}
    if len(answers) > 1:
        raise Unsupported(VARYING)
    return answers.pop()


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, str | int | float | np.generic) else Text()


def _distance(p: Any, q: Any) -> Any:
    pairs = zip(every(p), every(q), strict=True)
    return MATH[math.hypot](*(cast(a, float) - cast(b, float) for a, b in pairs))


_METHODS: dict[Any, dict[str, Any]] = {
    List: {
        "append": List.append,
        "insert": List.insert,
        "pop": List.pop,
        "extend": _extend,
        "copy": List,
    },
    Mapping: {
        "get": lambda table, key, default=None: entry(table, key, default),
        "keys": tuple,
        "values": lambda table: admitted(tuple(table.values())),
        "items": lambda table: admitted(tuple(table.items())),
    },
    Tracer | np.generic: {"view": _bits},
}
_ON_VALUES: dict[Any, Callable] = {
    **{function: partial(evaluate, function) for function in OPERATORS},
    **{abs: partial(evaluate, op.abs), pow: partial(evaluate, op.pow), bool: is_true},
    **{len: _length, reversed: _reversed, sorted: _sorted, isinstance: _is_instance, str: _text},
    **{min: partial(_extreme, op.lt), max: partial(_extreme, op.gt), math.dist: _distance},
    **{rng.random: partial(_draw, float), rng.wide_integer: partial(_draw, int)},
    any: _any,
    all: lambda values: negation(_any(values, lambda item: negation(is_true(item)))),
    sum: lambda values, start=0: _total(op.add, values, start),
    math.prod: lambda values, start=1: _total(op.mul, values, start),
    tuple: lambda values=(): every(values),
    list: lambda values=(): List(every(values)),
    dict: lambda **values: values,
    divmod: lambda a, b: (evaluate(op.floordiv, a, b), evaluate(op.mod, a, b)),
    zip: lambda *values, strict=False: Items(zip(*map(items, values), strict=strict)),
    enumerate: lambda values, start=0: Items(enumerate(items(values), start)),
}
_ON_NUMBERS: dict[Any, Callable] = {
    **OURS,
    **{float: lambda x: float(x) if isinstance(x, str) else cast(x, float)},
    **{int: lambda x: cast(x, int), round: rounded, slice: slice},
    range: lambda *args: range(*args) if known(*args) else Range(*args),
}


def has_rule(function: Any) -> bool:
    """Is it one of our own functions that is a node, and so is not traced from its bytecode?"""
    return function in _ON_VALUES or function in _ON_NUMBERS
