"""The flat function as it is written, and the conditions under which each part of it applies."""

from collections.abc import Callable
from contextvars import ContextVar
from math import isfinite
from typing import Any, NoReturn

import numpy as np

LONGEST = 6000  # lines, which bounds the time that compiling takes


class Unsupported(Exception):
    """What cannot be flattened. Its text is a noun phrase, for a user to read."""

    place: tuple[str, int] | None = None  # the file and line

    def __init__(self, what: str = "code that cannot be flattened") -> None:
        super().__init__(what)


class Unknown:
    """A number that is known only when the flat function runs. `kind` is its type in Python."""

    def __init__(self, name: str, kind: type, negated: bool = False) -> None:
        self.name, self.kind, self.negated = name, kind, negated

    def _needed(self, *_: Any) -> NoReturn:
        raise Unsupported("a size, slice or mask that may vary")

    __bool__ = __index__ = __eq__ = __ne__ = _needed


class Guard:
    """The condition for reaching a point: one side of a branch, or any of several `parts`."""

    def __init__(
        self, holds: Any, parent: "Guard | None" = None, parts: tuple["Guard", ...] = ()
    ) -> None:
        self.holds, self.parent, self.parts = holds, parent, parts
        self.other: Guard | None = None  # the branch's other side
        self.ended = False

    def end(self) -> None:
        """Nothing that follows runs when this holds, so it need not be told from the rest."""
        self.ended = True
        for part in self.parts:
            part.end()
        if self.parent and self.other and self.other.ended:
            self.parent.end()


class Tape:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[str, Any] = {}  # the flat function's globals
        self.guard, self.depth = Guard(True), 1
        self.cells: list[Any] = []
        self.loop: Any = None  # that is being written
        self.admitted: dict[int, tuple[Any, Any]] = {}  # each global, and what stands for it
        self.needed = False  # whether the function would allocate, or be refused, as it was
        self.transposed = False  # whether NumPy may hold some new array by columns
        self.effort = self.draws = 0

    def write(self, line: str) -> None:
        if len(self.lines) >= LONGEST:
            raise Unsupported(f"over {LONGEST:,} operations on numbers")
        self.lines.append("    " * self.depth + line)

    def compute(self, kind: type, form: str, *values: Any) -> Unknown:
        result = Unknown(f"v{len(self.lines)}", kind)
        self.write(f"{result.name} = {form.format(*map(self.text, values))}")
        return result

    def call(self, kind: type, function: Callable, *args: Any) -> Unknown:
        """For a function that neither raises nor draws, and so may be called on any path."""
        return self.compute(kind, "{}(" + "{}, " * len(args) + ")", function, *args)

    def text(self, value: Any) -> str:
        if isinstance(value, Unknown):
            return value.name
        if isinstance(value, tuple):
            return f"({''.join(self.text(item) + ', ' for item in value)})"
        if isinstance(value, float) and isfinite(value):
            return f"({float(value)!r})"
        if isinstance(value, int):  # Numba would compile a callee again for each literal
            value = np.bool_(value) if isinstance(value, bool) else np.int64(value)
        name = next((name for name, known in self.names.items() if _same(known, value)), None)
        self.names[name := name or f"c{len(self.names)}"] = value
        return name

    def split(self, condition: Unknown) -> tuple[Guard, Guard]:
        sides = [condition, self.compute(bool, "not {}", condition)]
        if self.guard.holds is not True:
            sides = [self.compute(bool, "{} & {}", self.guard.holds, x) for x in sides]
        yes, no = (Guard(side, self.guard) for side in sides)
        yes.other, no.other = no, yes
        return yes, no

    def join(self, guards: list[Guard]) -> Guard:
        """Any of these. Where the sides of a branch meet again, that is the guard before it."""
        left = _simplified(guards)
        if len(left) == 1:
            return left[0]
        holds = self.compute(bool, " | ".join(["{}"] * len(guards)), *(x.holds for x in guards))
        return Guard(holds, parts=tuple(left))


def _simplified(guards: list[Guard]) -> list[Guard]:
    for guard in guards:
        if guard.parent and guard.other and (guard.other in guards or guard.other.ended):
            return _simplified(
                [guard.parent, *(x for x in guards if x not in (guard, guard.other))]
            )
    if len(guards) > 1 and any(guard.parts for guard in guards):
        return _simplified([part for guard in guards for part in guard.parts or (guard,)])
    return guards


def _same(a: Any, b: Any) -> bool:
    return a is b or (isinstance(a, np.generic) and type(a) is type(b) and repr(a) == repr(b))


TAPE: ContextVar[Tape] = ContextVar("tape")
tape = TAPE.get
