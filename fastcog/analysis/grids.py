"""A grid of parameters and conditions, as users give it."""

from collections.abc import Mapping
from fractions import Fraction
from itertools import islice, product
from math import prod
from typing import Any

from ..base.inputs import InputError, brief, count, has_items, number, split
from ..base.keys import DELAY, PARAM_PREFIX
from ..tasks.conditions import World, canonical_names
from ..tasks.task import Task

MAX_CELLS = 10_000

Axes = dict[str, tuple[float, ...]]  # under canonical names


def read_grid(task: Task, grid: Mapping[str, Any], settings: Mapping[str, Any] | None) -> Axes:
    given = canonical_names(task, grid)
    if not given:
        raise InputError("a grid needs at least one parameter or condition to vary")
    for key in given.keys() & canonical_names(task, settings).keys():
        raise InputError(f"{shown(key)} is both a fixed setting and in the grid")
    axes = {key: _values(key, values) for key, values in given.items()}
    if (size := prod(map(len, axes.values()))) > MAX_CELLS:
        raise InputError(f"the grid has {size:,} cells, over the limit of {MAX_CELLS:,}")
    return axes


def cells(task: Task, base: World, axes: Axes) -> list[World]:
    """Every combination, the last axis changing fastest."""
    points = product(*axes.values())
    return [base.changed(task, dict(zip(axes, point, strict=True))) for point in points]


def shown(key: str) -> str:
    return key.removeprefix(PARAM_PREFIX)


def _values(key: str, given: Any) -> tuple[float, ...]:
    name, items = shown(key), given
    if isinstance(given, str) or not has_items(given):
        items = _spaced(name, given) if isinstance(given, str) and ":" in given else split(given)
    listed = list(islice(items, MAX_CELLS + 1))
    count(f"the number of values of {name}", len(listed), 1, MAX_CELLS)
    values = tuple(number(f"each value of {name}", item) for item in listed)
    if len(set(values)) < len(values):
        raise InputError(f"the grid of {name} has {max(values, key=values.count):g} twice")
    return tuple(int(x) if key == DELAY and x.is_integer() else x for x in values)


def _spaced(name: str, text: str) -> list[float]:
    """Evenly spaced values. Fractions make 0.1:0.5:5 hold 0.3 just as it is typed."""
    parts = text.split(":")
    if len(parts) != 3:
        raise InputError(f"the grid of {name} needs A,B,C or LOW:HIGH:COUNT, not {brief(text)}")
    low, high = (Fraction(repr(number(f"each end of {name}", end))) for end in parts[:2])
    size = count(f"the COUNT of {name}", parts[2], 1, MAX_CELLS)
    if size == 1 and low != high:
        raise InputError(f"the COUNT of {name} must be at least 2, to hold both ends")
    return [float(low + (high - low) * index / max(size - 1, 1)) for index in range(size)]
