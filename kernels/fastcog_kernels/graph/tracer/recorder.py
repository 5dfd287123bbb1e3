"""The graph as it is being made, and the condition for reaching the point that is being traced."""

from collections.abc import Callable
from contextvars import ContextVar
from enum import Enum
from typing import Any

from ..nodes import Node, Place

MOST_NODES = 40_000  # which bounds the time that compiling takes


class Unsupported(Exception):
    """What cannot be traced. Its text is a noun phrase, for a user to read."""

    def __init__(self, what: str = "code that the compiler cannot follow") -> None:
        super().__init__(what)
        self.place: Place | None = recorder().place


class Rules(Enum):
    """Whose arithmetic a function has."""

    PYTHON = "Python's, with every check"
    NUMBA = "that of a helper under numba.njit: integers wrap round, and math gives NaN"
    UNCHECKED = "that of our own functions, which are written so that they need no checks"


class Guard:
    """The condition for reaching a point: one side of a branch, or any of several `parts`."""

    def __init__(
        self, holds: Any, parent: "Guard | None" = None, parts: tuple["Guard", ...] = ()
    ) -> None:
        self.holds, self.parent, self.parts = holds, parent, parts
        self.other: Guard | None = None  # the branch's other side
        self.ended = False

    def end(self) -> None:
        """Note that this path has raised or looped back, so later guards need not exclude it."""
        self.ended = True
        for part in self.parts:
            part.end()
        if self.parent and self.other and self.other.ended:
            self.parent.end()

    @property
    def simplest(self) -> "Guard":
        """Once a branch's other side has ended, the guard from before the branch will do."""
        return self.parent.simplest if self.parent and self.other and self.other.ended else self


class Recorder:
    def __init__(self) -> None:
        self.body: list[Node] = []  # of the function, and then of each loop that is open
        self.made: dict[Any, Node] = {}  # every node, by its contents
        self.guard, self.rules = Guard(True), Rules.PYTHON
        self.place: Place | None = None  # the user's latest line
        self.loop: Any = None  # the innermost that is open
        self.cells: list[Any] = []  # that may be written to
        self.admitted: dict[int, tuple[Any, Any]] = {}  # each global, and what stands for it
        self.caught: list[tuple[Any, type]] | None = None  # within `try`: conditions and errors
        self.building: set[tuple] = set()  # each object whose `__init__` is running, and where
        self.transposed = False  # once set, NumPy may lay out a new array by columns
        self.statements = self.depth = 0

    def node(self, op: str, type: str, *args: Node, value: Any = None) -> Node:
        """A new node, or the equal one that there is already."""
        key = op, type, args, repr(value) if op == "constant" else value  # 0.0 equals -0.0
        if op in ("draw", "loop"):
            key = op, type, args, len(self.made)
        if key not in self.made:
            if len(self.made) >= MOST_NODES:
                raise Unsupported(f"over {MOST_NODES:,} operations on numbers")
            self.body.append(self.made.setdefault(key, Node(op, type, args, value)))
        return self.made[key]

    def before_effect(self) -> None:
        if self.caught:  # the guard does not know that Python may have left for the handler
            raise Unsupported("a draw or a change after what may raise, in a call within `try`")

    def checkpoint(self) -> Callable[[], None]:
        """A function that undoes all that is recorded from here on."""
        length, count, loop = len(self.body), len(self.made), self.loop
        saved = [(cell, dict(vars(cell))) for cell in self.cells]

        def undo() -> None:
            del self.body[length:], self.cells[len(saved) :]
            while len(self.made) > count:
                self.made.popitem()
            self.loop = loop
            for cell, fields in saved:
                vars(cell).update(fields)

        return undo


RECORDER: ContextVar[Recorder] = ContextVar("recorder")
recorder = RECORDER.get
