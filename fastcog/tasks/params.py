"""A task's parameters: stored as numbers by name, and shown to its functions as it gave them.

The elements of an array `A` are stored as `A[0][0]`, `A[0][1]` and so on.
"""

import dataclasses
import re
from collections import namedtuple
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any
from unicodedata import normalize

import numpy as np

from fastcog_kernels.graph.tracing import call_by_name

from ..base.inputs import InputError

_ELEMENT = re.compile(r"(.+?)((?:\[\d{1,3}\])+)")


class OfDataclass(dict):
    """The numbers of a dataclass. Its other fields are constants, which `template` holds."""

    template: Any


def flattened(given: Any) -> Any:
    """A mapping or a dataclass, with each array as its elements. Anything else is unchanged."""
    if isinstance(given, OfDataclass):
        return given
    if dataclasses.is_dataclass(given) and not isinstance(given, type):
        fields = (
            x for x in dataclasses.fields(given) if _is_parameter(x, getattr(given, x.name, ""))
        )
        flat = OfDataclass(flattened({x.name: getattr(given, x.name) for x in fields}))
        flat.template = given
        return flat
    if not isinstance(given, Mapping):
        return given
    numbers = {}
    for name, value in given.items():
        items = np.array(value, object)
        for place in np.ndindex(items.shape):
            numbers[f"{name}{''.join(f'[{i}]' for i in place)}" if place else name] = items[place]
    return numbers


def _is_parameter(field: dataclasses.Field, value: Any) -> bool:
    """A field that is declared an `int` may count a loop's turns, and so cannot become a float."""
    if isinstance(value, np.ndarray):
        return field.init and value.dtype.kind == "f"
    number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    counts = field.type in (int, "int") and isinstance(value, int | np.integer)
    return field.init and number and not counts


def base_name(name: str) -> str:
    """That of the array, for an element."""
    return element[1] if (element := _ELEMENT.fullmatch(name)) else name


def places(names: tuple[str, ...]) -> dict[str, Any]:
    """For each number its place among the names, and for each array an array of places."""
    indices: dict[str, dict[tuple[int, ...], int]] = {}
    for place, name in enumerate(names):
        index = tuple(map(int, re.findall(r"\[(\d+)\]", name)))
        indices.setdefault(base_name(name), {})[index] = place
    found = {}
    for name, given in indices.items():
        shape = tuple(x + 1 for x in max(given))
        if np.prod(shape) != len(given) or sorted(given) != list(np.ndindex(shape)):
            raise InputError(f"the parameter {name} needs every element of one array")
        found[name] = np.reshape([given[x] for x in sorted(given)], shape) if shape else given[()]
    return found


@cache
def unnamed(count: int) -> type:
    return namedtuple("Params", [f"p{index}" for index in range(count)])


@cache
def named(names: tuple[str, ...]) -> type:
    """A named tuple that also takes `p["name"]`, arrays, and names that begin with `_`."""
    read = tuple(normalize("NFKC", name) for name in names)  # as Python reads `p.µ`
    base: Any = namedtuple("Params", read, rename=True)  # type: ignore[misc]
    fields = {
        name: _array(place) if np.ndim(place) else getattr(base, base._fields[place])
        for name, place in places(read).items()
    }
    return type(
        "Params", (base,), fields | {"_fields": read, "__slots__": (), "__getitem__": _item}
    )


def _array(place: np.ndarray) -> property:
    return property(lambda p: np.array(tuple(p))[place])


def _item(p: Any, key: Any) -> Any:
    return getattr(p, key) if isinstance(key, str) else tuple(p)[key]


def viewer(params: Mapping[str, float]) -> Callable:
    """A function from the numbers, as separate arguments, to what a task's functions are given."""
    by_name = named(tuple(params))
    if not isinstance(params, OfDataclass):
        return by_name
    template, varied = params.template, tuple(places(tuple(params)))
    fixed = tuple(x.name for x in dataclasses.fields(template) if x.init and x.name not in varied)
    kind = type(type(template).__name__, (type(template),), {"__getitem__": _item})

    def view(*numbers: float) -> Any:
        """It is built afresh, so that whatever `__post_init__` derives follows a change."""
        p = by_name(*numbers)
        values = [getattr(p, name) for name in varied] + [getattr(template, name) for name in fixed]
        return call_by_name(kind, varied + fixed, values)

    return view
