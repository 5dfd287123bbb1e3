"""The graph of a Python function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .nodes import Graph, Node, leaves, mapped, pruned
from .tracer.builtin import Stream
from .tracer.frames import call, call_by_name
from .tracer.numbers import Tracer, cast, is_number, node_of, type_of
from .tracer.paths import Ended
from .tracer.recorder import RECORDER, Recorder, Unsupported, recorder
from .tracer.values import ARRAYS, Cells, bare

__all__ = ["RNG", "Unsupported", "call_by_name", "trace"]

RNG = Stream()


def trace(function: Callable, *kinds: Any) -> Graph:
    """Each of `kinds` is `float`, `int`, `RNG`, or a tuple of numbers' kinds.

    The lists and arrays in the result become tuples. It raises `Unsupported`, and nothing else.
    """
    previous = RECORDER.set(Recorder())
    try:
        with np.errstate(all="ignore"):
            return _trace(function, kinds)
    except Unsupported:
        raise
    except Ended:
        raise Unsupported("a function that never returns") from None
    except Exception as error:
        raise Unsupported from error
    finally:
        RECORDER.reset(previous)


def _trace(function: Callable, kinds: tuple) -> Graph:
    inputs: list[Node] = []

    def argument(kind: Any) -> Any:
        if kind is RNG:
            return RNG
        inputs.append(Node("input", type_of(kind), value=len(inputs)))
        return Tracer(inputs[-1], frozenset([kind]))

    results = _nodes(call(function, *mapped(argument, kinds)))
    return Graph(tuple(inputs), pruned(recorder().body, set(leaves(results))), results)


def _nodes(result: Any) -> Any:
    if isinstance(result := bare(result), (tuple, Cells, *ARRAYS)):
        return tuple(map(_nodes, result))
    if not is_number(result):
        raise Unsupported("a result that is not made of numbers")
    return node_of(cast(result, float) if node_of(result).type == "float32" else result)
