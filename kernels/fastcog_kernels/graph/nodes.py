"""The graph of a function. It is immutable, and holds no code.

A node is assigned once, and the only control flow is the loop. Both sides of a branch are computed,
and a `select` picks between their values. So every operation in `operations` must give some value
for any arguments. What has an effect takes a *guard* first: a Boolean node that says whether Python
would have got there. These nodes are not in `operations`:

    op        args            value     meaning
    input                     position  a number among the arguments, with tuples flattened
    constant                  number
    lookup    index           bytes     an entry of a constant table of the node's type
    part      pair            0 or 1    the sine or the cosine, from a `sincos`
    check     guard, fails    Failure   stop if both hold
    draw      guard                     from the stream: a float in [0, 1), or an integer of 62 bits
    carried                             a variable of a loop
    loop      initial values  Loop
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple

from .operations import OPERATIONS

MOST_TURNS = 1_000_000  # of all loops in one call, since Ctrl-C cannot reach compiled code
EFFECTS = "check", "draw", "loop"
_COSTS = {"draw": 10, "lookup": 2, "check": 1}

Place = tuple[str, int]  # a file and a line


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Node:
    """The tracer makes equal nodes one object (hash-consing), so they compare by identity."""

    op: str
    type: str  # "bool", "int64", "float32" or "float64"; "pair" for a sincos; "" with no value
    args: tuple["Node", ...] = ()
    value: Any = None

    @property
    def cost(self) -> int:
        """Roughly, in additions."""
        return OPERATIONS[self.op].cost if self.op in OPERATIONS else _COSTS.get(self.op, 0)


class Failure(NamedTuple):
    error: str  # the name of an exception
    text: str
    place: Place | None


class Stopped(Exception):
    """A check has failed. The one argument is its `Failure`."""


class Loop(NamedTuple):
    """The body runs at least once. After the loop, its nodes keep the values of the last turn."""

    carried: tuple[Node, ...]
    body: tuple[Node, ...]
    again: Node
    following: tuple[Node, ...]  # the value of each carried variable in the next turn
    failure: Failure  # after `MOST_TURNS`


@dataclass(frozen=True, eq=False)
class Graph:
    inputs: tuple[Node, ...]
    body: tuple[Node, ...]  # each after its arguments
    results: Any  # a node, or nested tuples of them

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """All of them, with those of each loop before the loop itself."""
        return self.inputs + tuple(_within(self.body))

    @cached_property
    def digest(self) -> str:
        """It changes with what the graph computes, and not with a message or a line's number."""
        number = {node: index for index, node in enumerate(self.nodes)}
        total = sha256(repr(mapped(number.get, self.results)).encode())
        for node in self.nodes:
            value: Any = None if node.op == "check" else node.value
            if node.op == "loop":
                value = len(value.body), [number[x] for x in (*value.carried, *_ends(value))]
            elif node.op == "lookup":
                value = sha256(value).hexdigest()
            total.update(repr((node.op, node.type, [number[x] for x in node.args], value)).encode())
        return total.hexdigest()[:24]


def leaves(value: Any) -> list[Any]:
    """What is in nested tuples."""
    return [x for item in value for x in leaves(item)] if isinstance(value, tuple) else [value]


def mapped(function: Any, value: Any) -> Any:
    """Nested tuples, with `function` applied to each leaf in turn."""
    if isinstance(value, tuple):
        return tuple(mapped(function, item) for item in value)
    return function(value)


def pruned(body: Iterable[Node], used: set[Node]) -> tuple[Node, ...]:
    """Without the nodes that no effect needs, nor any that is `used` later. It adds to `used`."""
    kept = []
    for node in reversed(list(body)):
        if node.op == "loop":
            used.update(_ends(node.value))
            loop = node.value._replace(body=pruned(node.value.body, used))
            node = Node("loop", "", node.args, loop)
        if node in used or node.op in EFFECTS:
            used.update(node.args)
            kept.append(node)
    return tuple(reversed(kept))


def _ends(loop: Loop) -> tuple[Node, ...]:
    return loop.again, *loop.following


def _within(body: tuple[Node, ...]) -> Iterator[Node]:
    for node in body:
        if node.op == "loop":
            yield from (*node.value.carried, *_within(node.value.body))
        yield node
