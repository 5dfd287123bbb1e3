"""Following every path through one call of a function, and joining them where they meet.

Blocks run in an order in which each follows all that lead to it. A loop is unrolled, unless it is
long or its length is unknown. It then becomes a loop of the graph.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from math import inf
from typing import Any, NamedTuple

from .bytecode import END, RESULT, Flow
from .loops import roll
from .merging import Doubtful, merged
from .numbers import any_of, both, known, negation
from .recorder import MOST_NODES, Guard, Unsupported, recorder

UNROLLED = 1500  # nodes that the rest of a loop may take


class Ended(Exception):
    """The path that is being followed goes no further."""


class Path(NamedTuple):
    guard: Guard
    variables: dict[str, Any]


class Walk(ABC):
    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.variables: dict[str, Any] = {}
        self.waiting: dict[int, tuple[Path, ...]] = {}
        self.turns_left: dict[int | None, float] = {}  # of each `for` loop, by its head

    @abstractmethod
    def run_block(self, label: int) -> None:
        """Run its statements, and `go` wherever it leads."""

    def run(self) -> Any:
        before = recorder().guard
        self.go(self.flow.order[0], before)
        self._region(self.flow.order, None)
        if not self.waiting:  # every path raises
            before.end()
            raise Ended
        if list(self.waiting) != [END]:
            raise Unsupported
        self.variables, recorder().guard = self._joined(END).variables, before
        return self.variables[RESULT]

    def go(self, label: int, guard: Guard) -> None:
        kept = {name: x for name, x in self.variables.items() if name in self.flow.live[label]}
        self.waiting[label] = *self.waiting.get(label, ()), Path(guard, kept)

    def leave_if(self, condition: Any, label: int) -> None:
        """Go to a block where the condition holds, and carry on from here where it does not."""
        guard = recorder().guard
        if not known(condition):
            yes, no = (Guard(both(guard.holds, x), guard) for x in (condition, negation(condition)))
            yes.other, no.other = no, yes
            self.go(label, yes)
            recorder().guard = no
        elif condition:
            self.go(label, guard)
            raise Ended

    def _region(self, labels: list[int], head: int | None) -> None:
        for label in filter(lambda label: label in self.waiting, labels):
            if label in self.flow.loops and label != head:
                self._loop(label)
            else:
                recorder().guard, self.variables = self._joined(label)
                with suppress(Ended):
                    self.run_block(label)

    def _joined(self, label: int) -> Path:
        *others, (_, variables) = paths = self.waiting.pop(label)
        for guard, theirs in reversed(others):
            names = sorted(variables.keys() | theirs.keys())
            variables = {x: merged(guard.holds, *_pair(x, theirs, variables)) for x in names}
        guards = _simplified([path.guard for path in paths])
        if len(guards) > 1:
            guards = [Guard(any_of(path.guard.holds for path in paths), parts=tuple(guards))]
        return Path(guards[0], variables)

    def _loop(self, head: int) -> None:
        self.waiting[head] = (first := self._joined(head),)
        began, tried = len(recorder().made), False
        for turn in count(1):
            self._region(self.flow.loops[head], head)
            if head not in self.waiting:
                return
            self.waiting[head] = (again := self._joined(head),)
            size, left = len(recorder().made) - began + turn, self.turns_left.get(head)
            if left is None:  # a `while`
                if again.guard is not first.guard or size > UNROLLED:
                    return self._roll(head)
            elif left == inf:
                return self._roll(head)
            elif not tried and (rest := (left - 1) * size / turn) > UNROLLED:
                # A body that indexes by its counter is far longer when that is unknown.
                room = len(recorder().made) + rest < MOST_NODES / 4
                with suppress(Unsupported):
                    return self._roll(head, 2 * size / turn + 40 if room else inf)
                tried = True

    def _roll(self, head: int, most_nodes: float = inf) -> None:
        [(guard, variables)], waiting = self.waiting[head], dict(self.waiting)
        names = sorted(variables)

        def turn(values: tuple) -> tuple[Guard, tuple]:
            entry = Path(guard, dict(zip(names, values, strict=True)))
            self.waiting, began = waiting | {head: (entry,)}, len(recorder().made)
            self._region(self.flow.loops[head], head)
            if head not in self.waiting or len(recorder().made) - began > most_nodes:
                raise Unsupported
            again = self._joined(head)
            return again.guard, tuple(again.variables[name] for name in names)

        try:
            roll(turn, tuple(variables[name] for name in names))
        except Unsupported:
            self.waiting = waiting
            raise


def _pair(name: str, first: dict[str, Any], second: dict[str, Any]) -> Iterator[Any]:
    some = first.get(name, second.get(name))
    absent = Doubtful(some.value if isinstance(some, Doubtful) else some, False)
    return (variables.get(name, absent) for variables in (first, second))


def _simplified(guards: list[Guard]) -> list[Guard]:
    """Where the sides of a branch meet again, the guard is the one from before it."""
    for guard in guards:
        if guard.parent and guard.other and (guard.other in guards or guard.other.ended):
            rest = (x for x in guards if x not in (guard, guard.other))
            return _simplified([guard.parent, *rest])
    if len(guards) > 1 and any(guard.parts for guard in guards):
        return _simplified([part for guard in guards for part in guard.parts or (guard,)])
    return guards
