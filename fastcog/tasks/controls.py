"""A table of controls: from an action's index to the vector that a step receives."""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from ..base.inputs import LARGEST, MAX_DIMENSIONS, InputError, count, number, split

MAX_ACTIONS = 256
OPEN = 1e30  # a bound this far out stands for none
OPEN_WHOLE = 2**31 - 1  # the same for whole numbers, whose infinity is stored as the type's limit
MAX_GRID = 16  # controls, where a coordinate is continuous

Table = tuple[tuple[float, ...], ...]


class ControlNames(tuple):
    """The names of actions that were not given, and so follow any change of the controls."""


class Bound(NamedTuple):
    low: float
    high: float
    whole: bool  # whether it holds whole numbers alone


def table(given: Any) -> Table:
    """Rows of numbers, or one number a row. In text, `;` ends a row."""
    if isinstance(given, str) and ";" in given:
        given = given.strip().removesuffix(";").split(";")
    rows = split(given)
    count("the number of controls", len(rows), 1, MAX_ACTIONS)
    rows = [split(row) for row in rows]
    count("the length of a control", len(rows[0]), 1, MAX_DIMENSIONS)
    if len(set(map(len, rows))) > 1:
        raise InputError("every control needs the same number of entries")
    controls = tuple(tuple(number("a control", x) + 0.0 for x in row) for row in rows)
    if max(abs(x) for row in controls for x in row) > LARGEST:
        raise InputError(f"a control must be within ±{LARGEST:g}")
    if len(set(controls)) < len(controls):
        twice = control_name(max(controls, key=controls.count))
        raise InputError(f"the control {twice} is given twice")
    return controls


Controls = Annotated[Table | None, BeforeValidator(lambda x: x if x is None else table(x))]


def control_name(control: tuple[float, ...]) -> str:
    return ",".join(repr(x).removesuffix(".0") for x in control)


def default_controls(limits: Sequence[Bound]) -> Table:
    """Every combination of levels if they are few, or else one coordinate moved at a time."""
    if all(x.whole for x in limits) and prod(x.high - x.low + 1 for x in limits) <= MAX_ACTIONS:
        return tuple(product(*(map(float, range(int(x.low), int(x.high) + 1)) for x in limits)))
    rows = [levels(bound) for bound in limits]
    if prod(map(len, rows)) <= MAX_GRID:
        return tuple(product(*rows))
    rest = tuple(row[(len(row) - 1) // 2] for row in rows)
    moved = ((*rest[:d], x, *rest[d + 1 :]) for d, row in enumerate(rows) for x in row)
    return tuple(dict.fromkeys((rest, *moved)))[:MAX_ACTIONS]


def levels(bound: Bound) -> list[float]:
    """Low, middle and high. An open end is taken to lie 2 from the other, or else at ±1."""
    low, high, whole = bound
    far = OPEN_WHOLE if whole else OPEN
    if low <= -far and high >= far:
        low, high = -1.0, 1.0
    elif low <= -far:
        low = max(high - 2, low)
    elif high >= far:
        high = min(low + 2, high)
    return sorted({low, (low + high) // 2 if whole else (low + high) / 2, high})
