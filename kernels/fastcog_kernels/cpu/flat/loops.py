"""Writing a loop's body once, with a variable for each number that it changes.

Which numbers those are is found by trying the body, and undoing it, until no more turn up. The
loop stops before it hands any on, so whatever left it in its last turn still holds afterwards.
"""

from collections.abc import Callable
from typing import Any

from .numbers import cast, common_kind
from .tape import Guard, Unknown, Unsupported, tape
from .values import TWO_NAMES, combined

PASSES = 12

Turn = Callable[[tuple], tuple[Guard, tuple]]  # to the guard for another turn, and its variables


def roll(turn: Turn, variables: tuple) -> None:
    cells = list(tape().cells)
    first = later = variables, tuple(cell.value for cell in cells)
    for _ in range(PASSES):
        undo, loop = _undoing(), _Loop()
        try:
            inside = loop.enter(first, later)
            for cell, value in zip(cells, inside[1], strict=True):
                cell.value = value
            before = [(cell, cell.stale, cell.writes) for cell in tape().cells]
            again, after = turn(inside[0])
            later = loop.compare(inside, (after, tuple(cell.value for cell in cells)))
            # A second name that one turn gives would hide a write of the next.
            if any(x.stale != stale or (x.writes > n and x.kin != {x}) for x, stale, n in before):
                raise Unsupported(TWO_NAMES)
        except Unsupported:
            undo()
            raise
        if loop.settled:
            return loop.repeat(again)
        undo()
    raise Unsupported


def _undoing() -> Callable[[], None]:
    now = tape()
    length, depth, loop = len(now.lines), now.depth, now.loop
    saved = [(cell, dict(vars(cell))) for cell in now.cells]

    def undo() -> None:
        del now.lines[length:], now.cells[len(saved) :]
        now.depth, now.loop = depth, loop
        for cell, fields in saved:
            vars(cell).update(fields)

    return undo


class _Loop:
    def __init__(self) -> None:
        self.carried: dict[str, Any] = {}  # each variable's value for the next turn
        self.outer, self.settled, self.copies = tape().loop, True, 0

    def enter(self, first: Any, later: Any) -> Any:
        """`first`, with a variable wherever `later` differs from it."""
        now, before = tape(), len(tape().cells)
        inside = combined(self._variable, first, later)
        now.write("while True:")
        self.copies, now.depth, now.loop = len(now.cells) - before, now.depth + 1, self
        return inside

    def _variable(self, first: Any, later: Any) -> Unknown:
        kind = common_kind(first, later)
        made = tape().compute(kind, "{}", cast(first, kind))
        self.carried[made.name] = made
        return made

    def compare(self, inside: Any, after: Any) -> Any:
        """What differs from `first` wherever a turn has been seen to."""
        before = len(tape().cells)
        later = combined(self._changed, inside, after)
        self.settled &= len(tape().cells) - before <= self.copies
        return later

    def _changed(self, inside: Any, after: Any) -> Unknown:
        kind = common_kind(inside, after)
        if isinstance(inside, Unknown) and inside.name in self.carried and kind is inside.kind:
            self.carried[inside.name] = cast(after, kind)
        else:
            self.settled = False
        return Unknown("", kind)

    def repeat(self, again: Guard) -> None:
        now = tape()
        now.write(f"if not {now.text(again.holds)}: break")
        if self.carried:
            now.write(f"{', '.join(self.carried)}, = {now.text(tuple(self.carried.values()))}")
        now.depth, now.loop = now.depth - 1, self.outer
        again.end()
