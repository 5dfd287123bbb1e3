"""Recording a loop's body once, with a carried variable for each number that it changes.

The body is traced and undone until it shows no new carried variables or aliases. The last turn does
not update the carried variables, so the values at a `break` or `return` still hold after the loop.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..nodes import MOST_TURNS, Failure, Loop, Node
from .merging import combined
from .numbers import Tracer, cast, kinds_of, node_of, type_of, widest
from .recorder import Guard, Unsupported, recorder
from .values import Array, Cell, Cells, copied, like

PASSES = 12
ENDLESS = f"its loops have taken over {MOST_TURNS:,} turns in one call, which is the limit"

Turn = Callable[[tuple], tuple[Guard, tuple]]  # to the guard for another turn, and its variables


def roll(turn: Turn, variables: tuple) -> None:
    now = recorder()
    cells, place = list(now.cells), now.place
    first = later = variables, tuple(cell.value for cell in cells)
    stale = {cell for cell in cells if cell.stale}  # as one turn leaves them for the next
    known_aliases: list[set[int]] = []
    for _ in range(PASSES):
        undo, loop = now.checkpoint(), _Attempt()
        try:
            inside = loop.enter(first, later)
            for cell, value in zip(cells, inside[1], strict=True):
                cell.value, cell.stale = value, cell in stale
            aliases = _aliases(now.cells, len(cells))
            entry = _snapshot(inside, set(now.cells[len(cells) :]))
            again, after = turn(inside[0])
            later = loop.compare(entry, (after, tuple(cell.value for cell in cells)))
            found = aliases, {cell for cell in cells if cell.stale}
            if now.caught:
                raise Unsupported("a loop that may raise, in a call within `try`")
        except Unsupported:
            undo()
            raise
        if loop.settled and found == (known_aliases, stale):
            return loop.close(again, Failure("TimeoutError", ENDLESS, place))
        known_aliases, stale = found
        undo()
    raise Unsupported


def _snapshot(value: Any, copies: set[Cell]) -> Any:
    """The carried arrays and lists as they begin a turn, since the turn may write to them."""
    if isinstance(value, tuple):
        return like(value, (_snapshot(x, copies) for x in value))
    if not isinstance(value, Array | Cells) or copies.isdisjoint(np.ravel(value.cells)):
        return value
    if isinstance(value, Array):
        return copied(value)
    return type(value)(_snapshot(x, copies) for x in value)


def _aliases(cells: list[Cell], first: int) -> list[set[int]]:
    """The aliases of the loop's own cells, from `first` on, by position so that passes compare."""
    position = {cell: index for index, cell in enumerate(cells)}
    return [{position[x] for x in cell.aliases if x in position} for cell in cells[first:]]


class _Attempt:
    def __init__(self) -> None:
        self.initial: dict[Node, Node] = {}  # of each carried variable
        self.following: dict[Node, Node] = {}
        self.outer, self.settled = recorder().loop, True
        self.start = self.copies = 0

    def enter(self, first: Any, later: Any) -> Any:
        """`first`, with a carried variable wherever `later` differs from it."""
        now, before = recorder(), len(recorder().cells)
        inside = combined(self._carried, first, later)
        self.copies, self.start, now.loop = len(now.cells) - before, len(now.body), self
        return inside

    def _carried(self, first: Any, later: Any) -> Tracer:
        kinds = kinds_of(first) | kinds_of(later)
        node = Node("carried", type_of(widest(kinds)))
        self.initial[node], self.following[node] = node_of(cast(first, widest(kinds))), node
        return Tracer(node, kinds)

    def compare(self, inside: Any, after: Any) -> Any:
        """The `later` of the next pass, with a new number wherever this turn changed one."""
        before = len(recorder().cells)
        later = combined(self._changed, inside, after)
        self.settled &= len(recorder().cells) - before <= self.copies
        return later

    def _changed(self, inside: Any, after: Any) -> Tracer:
        kinds = kinds_of(inside) | kinds_of(after)
        if isinstance(inside, Tracer) and inside.node in self.initial and kinds == inside.kinds:
            self.following[inside.node] = node_of(cast(after, widest(kinds)))
        else:
            self.settled = False
        return Tracer(Node("carried", type_of(widest(kinds))), kinds)

    def close(self, again: Guard, failure: Failure) -> None:
        now, condition = recorder(), node_of(again.holds)
        body, following = tuple(now.body[self.start :]), tuple(self.following.values())
        del now.body[self.start :]
        loop = Loop(tuple(self.initial), body, condition, following, failure)
        now.node("loop", "", *self.initial.values(), value=loop)
        now.loop = self.outer
        again.end()
