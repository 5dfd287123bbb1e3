"""The graphs of a compiled task, and the bindings that fill the kernels' task slots."""

from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from fastcog_kernels.core.records import Action, Outcome, State, Stream
from fastcog_kernels.cpu.calls import Traced
from fastcog_kernels.cpu.digests import hashed
from fastcog_kernels.graph.nodes import Graph
from fastcog_kernels.graph.tracing import RNG, Unsupported, trace

from .. import constraints
from ..description import Description
from ..params import named
from . import adapters, guards


class Graphs(NamedTuple):
    """The inputs of each are the parameters, and then any state and any action."""

    step: Graph  # it also makes the checks of observing the next state
    observe: Graph
    train_start: Graph
    test_start: Graph

    @property
    def digest(self) -> str:
        return hashed([graph.digest for graph in self])


class Untraced(int):
    """The false value of `compiled` for a task that asked to be compiled, and cannot be."""

    def __repr__(self) -> str:
        return "False"


_graphs: WeakKeyDictionary[Description, Graphs] = WeakKeyDictionary()


def graphs(task: Description) -> Graphs | None:
    """As they were when the task was last checked. None if it runs as plain Python."""
    if task.compiled and task not in _graphs:
        retrace(task)
    return _graphs[task] if task.compiled else None


def wants_compiling(task: Description) -> bool:
    return task.compiled or isinstance(task.compiled, Untraced)


def retrace(task: Description) -> Unsupported | None:
    """Trace the task with its globals as they are, and set `compiled` to whether that worked."""
    parts = adapters.functions(task)
    p, state = (float,) * len(task.params), (float,) * task.state_size
    action = (float,) * len(task.inputs) if task.continuous else int
    step = parts["step"] if task.observes_state else _observed(parts["step"], parts["observe"])
    try:
        _graphs[task] = Graphs(
            trace(step, p, state, action, RNG),
            trace(parts["observe"], p, state),
            trace(parts["train_start"], p, RNG),
            trace(parts["test_start"], p, RNG),
        )
    except Unsupported as refusal:
        vars(task)["compiled"] = Untraced()
        return refusal
    vars(task)["compiled"] = True
    return None


def _observed(step: Callable, observe: Callable) -> Callable:
    """A lane cannot raise, so the step fails in place of the observation that follows it."""

    def observed(p: State, state: State, action: Action, rng: Stream) -> Outcome:
        after, reward, terminal = step(p, state, action, rng)
        if not terminal:
            observe(p, after)
        return after, reward, terminal

    return observed


def bindings(task: Description) -> dict[str, Any]:
    """Linked as plain Python, they call the task's own functions and not their graphs."""
    bound, found, trusted = adapters.functions(task), graphs(task), adapters.is_trusted(task)
    if found:
        pairs = enumerate(zip(bound, found, strict=True))
        traced = {name: Traced(bound[name], graph, entry) for entry, (name, graph) in pairs}
        bound = guards.compiled(traced, trusted, task.observes_state)
    elif not trusted:
        bound |= guards.plain(bound["step"], bound["observe"])
    return bound | {
        "truncated": task.truncated,
        "enter": task.enter,
        "Params": named(tuple(task.params)),
        "PARAMS": len(task.params),
        "STATE_SIZE": task.state_size,
        "DIMENSIONS": len(task.extents),
        "ACTIONS": len(task.actions),
        "INPUTS": len(task.inputs) if task.continuous else 0,
        "PAST": 0,
        **constraints.slots(task),
    }
