"""Running a graph in Python, one node at a time. Compiled code must agree with this."""

from typing import Any

import numpy as np

from ..core.records import Stream
from ..core.rng import random, wide_integer
from . import nodes
from .nodes import Graph, Loop, Node, Stopped, leaves, mapped
from .operations import evaluate


def interpret(graph: Graph, *args: Any, rng: Stream = None) -> Any:
    """The results for these arguments, which are numbers or tuples. It may raise `Stopped`."""
    pairs = zip(graph.inputs, leaves(args), strict=True)
    run = _Run({node: np.dtype(node.type).type(x) for node, x in pairs}, rng)
    with np.errstate(all="ignore"):
        run.execute(graph.body)
    return mapped(lambda node: run.values[node].item(), graph.results)


class _Run:
    def __init__(self, values: dict[Node, Any], rng: Stream) -> None:
        self.values, self.rng, self.turns = values, rng, 0

    def execute(self, body: tuple[Node, ...]) -> None:
        for node in body:
            self.values[node] = self._value(node, [self.values[x] for x in node.args])

    def _value(self, node: Node, args: list[Any]) -> Any:
        match node.op:
            case "constant":
                return np.dtype(node.type).type(node.value)
            case "lookup":
                return np.frombuffer(node.value, node.type).take(args[0], mode="clip")
            case "part":
                return args[0][node.value]
            case "check" if all(args):
                raise Stopped(node.value)
            case "check":
                return None
            case "draw":
                draw = wide_integer if node.type == "int64" else random
                return np.dtype(node.type).type(draw(self.rng) if args[0] else 0)
            case "loop":
                return self._repeat(node.value, args)
        return evaluate(node.op, node.type, *args)

    def _repeat(self, loop: Loop, carried: list[Any]) -> None:
        while True:
            self.values.update(zip(loop.carried, carried, strict=True))
            self.execute(loop.body)
            if not self.values[loop.again]:
                return
            self.turns += 1
            if self.turns > nodes.MOST_TURNS:
                raise Stopped(loop.failure)
            carried = [self.values[node] for node in loop.following]
