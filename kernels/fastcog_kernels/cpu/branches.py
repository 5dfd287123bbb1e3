"""Finding the costly parts of a graph that a branch can skip, since no select would pick them.

In vector lanes LLVM turns these branches back into selects. They pay where one trial runs alone.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from ..graph.nodes import Graph, Node, leaves

WORTH = 20  # the cost of a branch that the processor may mispredict


class Condition(NamedTuple):
    node: Node
    holds: bool


Conditions = dict[Node, list[Condition]]


def conditions_of(graph: Graph) -> Conditions:
    """For each node, what holds whenever its value or its effect matters, and is known by then."""
    number = {node: index for index, node in enumerate(graph.nodes)}
    always: frozenset[Condition] = frozenset()
    found = dict.fromkeys(leaves(graph.results), always)
    for node in reversed(graph.nodes):
        if node.op in ("draw", "check", "loop"):  # these have side effects, even if unused
            found[node] = always
        needed = found.setdefault(node, always)
        uses = [(x, needed) for x in node.args]
        if node.op in ("select", "and", "check", "draw") and node.args[0].type == "bool":
            test, *rest = node.args
            sides = needed | _implied(test, True), needed | _implied(test, False)
            uses = [(test, needed), *zip(rest, sides, strict=False)]
            if node.op != "select":  # where it is skipped it gives 0, which is right
                found[node] = sides[0]
        elif node.op == "loop":
            uses += [(x, always) for x in (node.value.again, *node.value.following)]
        for x, conditions in uses:
            found[x] = found.get(x, conditions) & conditions
    return {
        node: sorted(
            (x for x in conditions if number[x.node] < number[node]),
            key=lambda x: (number[x.node], x.holds),
        )
        for node, conditions in found.items()
    }


def _implied(node: Node, holds: bool) -> frozenset[Condition]:
    found = set()
    while node.op != "constant":
        if node.op == "not":
            node, holds = node.args[0], not holds
            continue
        found.add(Condition(node, holds))
        if not (node.op == "and" and holds):
            break
        node = node.args[0]  # the guard of the enclosing branch
    return frozenset(found)


def grouped(
    body: tuple[Node, ...], conditions: Conditions, assumed: frozenset[Condition]
) -> Iterator[tuple[Condition | None, tuple[Node, ...]]]:
    """The nodes in order, either singly or in a run with the condition that they all need."""
    body, start = tuple(node for node in body if node.op != "constant"), 0
    while start < len(body):
        outer = next((x for x in conditions[body[start]] if x not in assumed), None)
        rest = (body[index] for index in range(start, len(body)))
        run = tuple(takewhile(lambda node, x=outer: x in conditions[node], rest))  # type: ignore[misc]
        if outer and (outer.node.op == "seldom" or sum(node.cost for node in run) >= WORTH):
            yield outer, run
            start += len(run)
        else:
            yield None, body[start : start + 1]
            start += 1
