"""What a loop or a function can take items from, while a function is traced.

Every path shares an iterator, so none may be taken up a second time.
"""

import math
import operator as op
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import EnumType
from typing import Any, Self

from .numbers import cast, emit, kinds_of, known, type_of
from .recorder import Guard, Unsupported, recorder
from .values import ARRAYS, Cell, Cells, List, admitted

TWICE = "an iterator that is used twice"

Consumer = Callable[[Any], Any]  # takes an item, and gives None or the condition for stopping


class Items:
    def __init__(self, source: Iterable[Any]) -> None:
        self.source, self.begun, self.loop = iter(source), False, recorder().loop
        self.taker: Guard | None = None

    def __iter__(self) -> Self:
        if self.begun or self.taker not in (None, recorder().guard):
            raise Unsupported(TWICE)
        self.taker = recorder().guard
        return self

    def __next__(self) -> Any:
        if self.loop is not recorder().loop:  # every turn would get the same item
            raise Unsupported("an iterator that is advanced in a loop of unknown length")
        self.begun = True
        return next(self.source)


class Generator:
    """It cannot pause, so it is run with a consumer, which is called for each item."""

    def __init__(self, run: Callable[[Consumer], Any]) -> None:
        self.run, self.begun, self.loop = run, False, recorder().loop


class Range:
    """One whose start or stop is unknown."""

    def __init__(self, *args: Any) -> None:
        if any(type_of(kind).startswith("float") for x in args for kind in kinds_of(x)):
            raise Unsupported("a range of floats")
        bounds = (0, *args) if len(args) == 1 else args
        self.start, self.stop, self.step = (cast(x, int) for x in (*bounds, 1)[:3])


class Counter:
    """A range's iterator. Its place is in a cell, so that a loop can carry it."""

    def __init__(self, span: Range | range) -> None:
        self.span, self.place = span, Cell(span.start)

    def advance(self) -> tuple[Any, Any]:
        """The next number, and whether it is in the range."""
        now, span = self.place.value, self.span
        self.place.value = emit("add", int, now, span.step)
        return now, now < span.stop if op.index(span.step) > 0 else now > span.stop

    @property
    def left(self) -> float:
        now, span = self.place.value, self.span
        return len(range(now, span.stop, span.step)) if known(now, span.stop) else math.inf


def items(value: Any) -> Iterator[Any]:
    if isinstance(value, Items):
        return iter(value)
    if isinstance(value, Mapping | EnumType | str):
        return Items(map(admitted, value))
    if not isinstance(value, (tuple, Cells, range, *ARRAYS)):
        raise Unsupported(f"this use of a {type(value).__name__.lower()}")
    return Items(value)


def consume(values: Any, consumer: Consumer) -> None:
    """Only a generator can be stopped early. The rest have no effects that would show it."""
    if not isinstance(values, Generator):
        for item in items(values):
            consumer(item)
    elif values.begun or values.loop is not recorder().loop:
        raise Unsupported(TWICE)
    else:
        values.begun = True
        values.run(consumer)


def every(values: Any) -> tuple:
    if not isinstance(values, Generator):
        return tuple(items(values))
    consume(values, (found := List(())).append)
    return tuple(found)
