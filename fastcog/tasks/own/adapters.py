"""A task's four functions in the form that the kernels call: on tuples of finite floats.

Plain Python calls these wrappers, and the tracer follows them into the task's own code.
"""

from collections.abc import Callable
from inspect import signature
from math import nan
from typing import Any

from fastcog_kernels.core.records import Action, Outcome, State, Stream
from fastcog_kernels.core.rng import uniform
from fastcog_kernels.graph.owners import is_ours
from fastcog_kernels.tasks import whole_state

from ...base.inputs import LARGEST, InputError
from ..declarations import Box, starts
from ..description import Description, itself
from ..params import viewer

PARTS = "step", "observe", "train_start", "test_start"


def functions(task: Description) -> dict[str, Callable]:
    """Each of `PARTS`. They take any tuple for the parameters."""
    view, (train, test) = viewer(task.params), starts(task)
    return {
        "step": _step(task, view),
        "observe": whole_state if task.observes_state else _observe(task, view),
        "train_start": _start(train, view, task.state_size),
        "test_start": _start(test, view, task.state_size),
    }


def is_trusted(task: Description) -> bool:
    """Are all its functions ours? They need no checks."""
    given = (getattr(task, name) for name in PARTS)
    return all(is_ours(f) or f is itself for f in given if callable(f))


def takes(function: Callable, count: int) -> bool:
    """Can it be called with so many arguments?"""
    try:
        signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # it is built in, and will not say
        pass
    return True


def with_params(observe: Callable) -> Callable:
    """`observe(params, state)`, from that or from `observe(state)`."""
    return (lambda params, state: observe(state)) if takes(observe, 1) else observe


def _step(task: Description, view: Callable) -> Callable:
    step, controls, size = task.step, task.controls, task.state_size

    def given(p: State, state: State, action: Action, rng: Stream) -> Outcome:
        return step(view(*p), state, controls[action] if controls else action, rng)

    def ending(p: State, state: State, action: Action, rng: Stream) -> Outcome:
        """A number that is NaN or huge ends the trial, with a NaN reward."""
        after, reward, terminal = given(p, state, action, rng)
        floats, ended = _floats(after, size), bool(terminal)
        sound = abs(float(reward) + (0.0 if ended else sum(floats))) < LARGEST
        return floats, float(reward) if sound else nan, ended | (not sound)

    return given if is_ours(step) else ending


def _observe(task: Description, view: Callable) -> Callable:
    observe, size = with_params(task.observe), len(task.extents)
    return lambda p, state: _floats(observe(view(*p), state), size)


def _start(start: Callable | Box, view: Callable, size: int) -> Callable:
    if not callable(start):
        return lambda p, rng: tuple(a if a == b else uniform(rng, a, b) for a, b in start)

    def started(p: State, rng: Stream) -> State:
        state = _floats(start(view(*p), rng), size)
        if not abs(sum(state)) < LARGEST:
            raise InputError("the task gave a start that is NaN, infinite or huge")
        return state

    return started


def _floats(values: Any, size: int) -> State:
    if len(values) != size:
        raise InputError("the task gave a state or an observation of the wrong length")
    return tuple(map(float, values))
