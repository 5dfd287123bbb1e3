"""Refusing an argument of the wrong Python type, by the function's own annotations.

Only the kind of thing is checked here. Its contents are for the function to check.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from inspect import signature
from itertools import chain, repeat
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, cast, get_args, get_origin

import numpy as np

from .inputs import InputError, quoted

F = TypeVar("F", bound=Callable)


class InputTypeError(InputError, TypeError):
    """An argument of the wrong type."""


class Kind(NamedTuple):
    name: str
    fits: Callable[[Any], bool]


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and np.size(value) == 1


ANYTHING = Kind("anything", lambda value: True)
PATH = Kind("a path", lambda value: isinstance(value, str | os.PathLike))
TEXT = Kind("text", lambda value: isinstance(value, str))
EXACT: dict[Any, Kind] = {
    bool: ANYTHING,
    Any: ANYTHING,
    NoneType: Kind("None", lambda value: value is None),
    str: TEXT,
    os.PathLike: PATH,
    **dict.fromkeys((Mapping, dict), Kind("a dict", lambda value: hasattr(value, "items"))),
    Callable: Kind("a function", callable),
    **dict.fromkeys((int, float), Kind("a number", _is_number)),
    **dict.fromkeys((Iterable, Sequence, list, tuple), Kind("a list", np.iterable)),
}
AS_TYPED = EXACT | {  # `count`, `number` and `vector` take text, and `vector` takes a lone number
    **dict.fromkeys((int, float), Kind("a number", lambda x: isinstance(x, str) or _is_number(x))),
    Sequence: Kind("a list", lambda value: np.iterable(value) or _is_number(value)),
}


def typed(function: F, table: dict[Any, Kind] = AS_TYPED) -> F:
    """For each public function: a wrong type raises an `InputTypeError` that names the argument."""
    if isinstance(function, type):  # a dataclass
        made: Any = function
        made.__init__ = typed(made.__init__, table)
        return made
    wanted = {
        name: list(_kinds(given.annotation, table))
        for name, given in signature(function).parameters.items()
    }

    def checked(name: str, value: Any) -> Any:
        kinds = wanted.get(name, [ANYTHING])
        if TEXT in kinds and isinstance(value, bytes if PATH in kinds else os.PathLike):
            value = os.fsdecode(value)
        check_type(name, value, kinds)
        return value

    @wraps(function)
    def checking(*args: Any, **kwargs: Any) -> Any:
        named = {name: checked(name, value) for name, value in kwargs.items()}
        return function(*map(checked, chain(wanted, repeat("")), args), **named)

    return cast(F, checking)


def exactly_typed(function: F) -> F:
    """For a function that takes no text in place of a number."""
    return typed(function, EXACT)


def check_type(name: str, value: Any, kinds: list[Kind]) -> None:
    if not any(kind.fits(value) for kind in kinds):
        names = " or ".join(dict.fromkeys(kind.name for kind in kinds))
        raise InputTypeError(f"{name} must be {names}, not {quoted(value)}")


def _kinds(annotation: Any, table: dict[Any, Kind]) -> Iterator[Kind]:
    origin, inner = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        for each in inner:
            yield from _kinds(each, table)
    elif origin in (Annotated, Literal):
        yield from _kinds(inner[0] if origin is Annotated else type(inner[0]), table)
    elif origin in table:
        yield table[origin]
    elif not isinstance(origin, type) or origin.__module__.startswith(("numpy", "inspect")):
        yield ANYTHING  # whatever NumPy can make an array of, or no annotation
    else:
        yield Kind(f"a {origin.__name__}", lambda value: isinstance(value, origin))
