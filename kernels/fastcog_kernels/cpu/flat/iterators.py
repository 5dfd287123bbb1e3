"""What a loop or a function can take items from, while a function is flattened.

Every path shares an iterator, so none may be taken up a second time.
"""

import math
import operator as op
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np

from .numbers import add, cast, known, operate
from .tape import Guard, Unsupported, tape
from .values import ARRAYS, Cell, List

TWICE = "an iterator that is used twice"


class Items:
    def __init__(self, source: Iterable[Any]) -> None:
        self.source, self.begun = iter(source), False
        self.taker: Guard | None = None

    def __iter__(self) -> Self:
        if self.begun or self.taker not in (None, tape().guard):
            raise Unsupported(TWICE)
        self.taker = tape().guard
        return self

    def __next__(self) -> Any:
        self.begun = True
        return next(self.source)


class Generator:
    """It is run whole, so only what takes every item may have it."""

    def __init__(self, run: Callable[[], List]) -> None:
        self.run, self.begun = run, False

    def whole(self) -> List:
        if self.begun:
            raise Unsupported(TWICE)
        self.begun = True
        return self.run()


class Range:
    def __init__(self, *args: Any) -> None:
        if not all(known(x) or np.dtype(x.kind).kind == "i" for x in args):
            raise Unsupported("a range of floats")
        bounds = (0, *args) if len(args) == 1 else args
        self.start, self.stop, self.step = (cast(x, int) for x in (*bounds, 1)[:3])

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.start, self.stop, self.step))


class Counter:
    """A range's iterator. Its place is in a cell, so that a loop can carry it."""

    def __init__(self, span: Range) -> None:
        self.span, self.place = span, Cell(span.start)

    def advance(self) -> tuple[Any, Any]:
        now, span = self.place.value, self.span
        self.place.value = add(now, span.step)
        return now, operate(op.lt if op.index(span.step) > 0 else op.gt, now, span.stop)

    @property
    def left(self) -> float:
        now, span = self.place.value, self.span
        return len(range(now, span.stop, span.step)) if known(now, span.stop) else math.inf


def items(value: Any) -> Items:
    if not isinstance(value, (tuple, List, Range, Items, *ARRAYS)):
        raise Unsupported(f"a loop over a {type(value).__name__.lower()}")
    return iter(value) if isinstance(value, Items) else Items(value)


def every(value: Any) -> tuple:
    return tuple(items(value.whole() if isinstance(value, Generator) else value))
