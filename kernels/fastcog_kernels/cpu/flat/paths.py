"""Following every path through one call of a function, and joining them where they meet.

Blocks run in an order in which each follows all that lead to it. A loop is unrolled, unless it is
long or its length is unknown. It then becomes a loop of the flat function.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from graphlib import TopologicalSorter
from itertools import count
from math import inf
from typing import Any, NamedTuple

from numba.core import analysis

from .loops import roll
from .tape import LONGEST, Guard, Unsupported, tape
from .values import Doubtful, merged

UNROLLED = 600  # lines that the rest of a loop may take
END, RESULT = -1, "$result"  # the block that follows a return, and the variable that it gives


class Flow:
    """A function's blocks of Numba's intermediate form, and how they are connected."""

    def __init__(self, blocks: dict[int, Any], cells: tuple[str, ...]) -> None:
        graph = analysis.compute_cfg_from_blocks(blocks)
        bodies = {head: loop.body for head, loop in graph.loops().items()}
        before = {  # Numba's own order may put a block ahead of one that leads to it
            label: sorted(x for x, _ in graph.predecessors(label) if x not in bodies.get(label, ()))
            for label in sorted(graph.nodes())
        }
        self.blocks, self.order = blocks, list(TopologicalSorter(before).static_order())
        self.loops = {head: [x for x in self.order if x in body] for head, body in bodies.items()}
        live = analysis.compute_live_map(graph, blocks, *analysis.compute_use_defs(blocks))
        self.live = {label: names | {*cells} for label, names in (live | {END: {RESULT}}).items()}


class Path(NamedTuple):
    guard: Guard
    variables: dict[str, Any]


class Walk(ABC):
    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.variables: dict[str, Any] = {}
        self.waiting: dict[int, tuple[Path, ...]] = {}
        self.turns_left: dict[int, float] = {}  # of each `for` loop, by its head

    @abstractmethod
    def run_block(self, label: int) -> None:
        """Run its statements, and `go` wherever it leads."""

    def run(self) -> Any:
        before = tape().guard
        self.go(self.flow.order[0], before)
        self._region(self.flow.order, None)
        if list(self.waiting) != [END]:
            raise Unsupported("a function that never returns")
        self.variables, tape().guard = self._joined(END).variables, before
        return self.variables[RESULT]

    def go(self, label: int, guard: Guard) -> None:
        kept = {name: x for name, x in self.variables.items() if name in self.flow.live[label]}
        self.waiting[label] = *self.waiting.get(label, ()), Path(guard, kept)

    def _region(self, labels: list[int], head: int | None) -> None:
        for label in filter(lambda label: label in self.waiting, labels):
            if label in self.flow.loops and label != head:
                self._loop(label)
            else:
                tape().guard, self.variables = self._joined(label)
                self.run_block(label)

    def _joined(self, label: int) -> Path:
        *others, (_, variables) = paths = self.waiting.pop(label)
        for guard, theirs in others:
            names = sorted(variables.keys() | theirs.keys())
            variables = {x: merged(guard.holds, *_both(x, theirs, variables)) for x in names}
        return Path(tape().join([path.guard for path in paths]), variables)

    def _loop(self, head: int) -> None:
        self.waiting[head] = (first := self._joined(head),)
        began, tried = len(tape().lines), False
        for turn in count(1):
            self._region(self.flow.loops[head], head)
            if head not in self.waiting:
                return
            self.waiting[head] = (again := self._joined(head),)
            written, left = len(tape().lines) - began, self.turns_left.get(head)
            if left is None:  # a `while`
                if again.guard is not first.guard or written > UNROLLED:
                    return self._roll(head)
            elif left == inf:
                return self._roll(head)
            elif not tried and (rest := (left - 1) * written / turn) > UNROLLED:
                # A body that indexes by its counter is far longer when that is unknown.
                room = len(tape().lines) + rest < LONGEST / 2
                with suppress(Unsupported):
                    return self._roll(head, 2 * written / turn + 20 if room else inf)
                tried = True

    def _roll(self, head: int, most_lines: float = inf) -> None:
        [(guard, variables)], waiting = self.waiting[head], dict(self.waiting)
        names = sorted(variables)

        def turn(values: tuple) -> tuple[Guard, tuple]:
            entry = Path(guard, dict(zip(names, values, strict=True)))
            self.waiting, began = waiting | {head: (entry,)}, len(tape().lines)
            self._region(self.flow.loops[head], head)
            if head not in self.waiting or len(tape().lines) - began > most_lines:
                raise Unsupported
            again = self._joined(head)
            return again.guard, tuple(again.variables[name] for name in names)

        try:
            roll(turn, tuple(variables[name] for name in names))
        except Unsupported:
            self.waiting = waiting
            raise


def _both(name: str, first: dict[str, Any], second: dict[str, Any]) -> Iterator[Any]:
    some = first.get(name, second.get(name))
    absent = Doubtful(some.value if isinstance(some, Doubtful) else some, False)
    return (variables.get(name, absent) for variables in (first, second))
