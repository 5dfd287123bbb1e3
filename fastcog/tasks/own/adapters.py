"""A user's functions, wrapped to give what the kernels expect: tuples of finite floats.

The wrappers are linked and inlined like any other helper.
"""

from collections import namedtuple
from collections.abc import Callable, Mapping
from functools import cache
from math import nan
from operator import itemgetter
from typing import Any
from unicodedata import normalize

from fastcog_kernels.core.records import Outcome, State, Stream
from fastcog_kernels.core.rng import uniform
from fastcog_kernels.cpu.digests import is_ours
from fastcog_kernels.cpu.flat.functions import Flattenable
from fastcog_kernels.cpu.pointers import Entries
from fastcog_kernels.tasks import whole_state

from ...base.inputs import LARGEST, InputError
from ..controls import Table
from ..declarations import Box, starts
from ..description import Description
from . import guards


def bindings(task: Description, stand_ins: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """What fills the kernels' task slots, perhaps with the stand-ins of its `entries`."""
    bound = {"Params": _params(tuple(task.params)), **functions(task), **(stand_ins or {})}
    dimensions = len(task.extents)
    parts = bound["step"], bound["observe"], _adder(dimensions)
    if not is_ours(task.step):
        bound |= guards.compiled(*parts, dimensions) if task.compiled else guards.plain(*parts)
    return bound | {
        "truncated": task.truncated,
        "enter": task.enter,
        "PARAMS": len(task.params),
        "STATE_SIZE": task.state_size,
        "DIMENSIONS": dimensions,
        "ACTIONS": len(task.actions),
    }


def entries(task: Description) -> Entries:
    """The task's functions, each to be compiled alone."""
    bound = functions(task)
    return Entries(
        bindings(task) | bound, bound.keys() - ({"observe"} if task.observes_state else set())
    )


def functions(task: Description) -> dict[str, Any]:
    """The bindings of a task's four functions. Those of the built-in tasks need no wrapper."""
    given = flattenable(task)
    pairs = zip(("train_start", "test_start"), starts(task), strict=True)
    bound = {name: _start(given.get(name, start), task.state_size) for name, start in pairs}
    step, observe = given.get("step", task.step), given.get("observe", task.observe)
    plain = task.observes_state or is_ours(task.observe)
    observe = observe if plain else _observer(observe, len(task.extents))
    seen = whole_state if task.observes_state else with_params(observe)
    step = _steered(step, task.controls) if task.controls else step
    step = step if is_ours(task.step) else _ending(step, task.state_size)
    return {"step": step, "observe": seen, **bound}


def flattenable(task: Description) -> dict[str, Flattenable]:
    """The user's own functions of a compiled task, each with the form of its arguments."""
    p, state = _params(tuple(task.params))(*task.params.values()), (0.0,) * task.state_size
    train, test = starts(task)
    calls = {
        "step": (task.step, p, state, task.controls[0] if task.controls else 0, None),
        "observe": (None if task.observes_state else task.observe, state),
        "train_start": (train, p, None),
        "test_start": (test, p, None),
    }
    return {
        name: Flattenable(function, *examples)
        for name, (function, *examples) in calls.items()
        if task.compiled and callable(function) and not is_ours(function)
    }


def with_params(observe: Callable) -> Callable:
    """`observe(state)` in the form that the kernels call."""
    return lambda params, state: observe(state)


def _steered(step: Callable, controls: Table) -> Callable:
    control = _written_out(f"lambda a: {_choice(controls, 0)}")

    def steered(p: Any, state: State, action: int, rng: Stream) -> Outcome:
        return step(p, state, control(action), rng)

    return steered


def _choice(controls: Table, first: int) -> str:
    """Source that picks a row by halving. Choices between constants vectorise, unlike an index."""
    if len(controls) == 1:
        return repr(controls[0])
    half = len(controls) // 2
    low, high = _choice(controls[:half], first), _choice(controls[half:], first + half)
    return f"({low} if a < {first + half} else {high})"


@cache
def _params(names: tuple[str, ...]) -> type:
    """A named tuple, but one whose names may begin with an underscore."""
    read = tuple(normalize("NFKC", name) for name in names)  # as Python reads `p.µ`
    fields = {name: property(itemgetter(index)) for index, name in enumerate(read)}
    unnamed = namedtuple("Params", read, rename=True)  # type: ignore[misc]
    return type("Params", (unnamed,), fields | {"_fields": read, "__slots__": ()})


def _ending(step: Callable, size: int) -> Callable:
    as_state, total = _converter(size), _adder(size)

    def ending(p: Any, state: State, action: int, rng: Stream) -> Outcome:
        after, reward, terminal = step(p, state, action, rng)
        floats, ended = as_state(after), bool(terminal)
        sound = abs(float(reward) + (0.0 if ended else total(floats))) < LARGEST
        return floats, float(reward) if sound else nan, ended | (not sound)

    return ending


def _observer(observe: Callable, dimensions: int) -> Callable:
    as_observation = _converter(dimensions)

    def observed(state: State) -> State:
        return as_observation(observe(state))

    return observed


def _start(start: Callable | Box, size: int) -> Callable:
    if not callable(start):
        draws = (repr(a) if a == b else f"uniform(rng, {a!r}, {b!r})" for a, b in start)
        return _written_out(f"lambda p, rng: ({', '.join(draws)},)")
    as_state, total = _converter(size), _adder(size)

    def started(p: Any, rng: Stream) -> State:
        state = as_state(start(p, rng))
        if not abs(total(state)) < LARGEST:
            raise InputError("the task gave a start that is NaN, infinite or huge")
        return state

    return start if is_ours(start) else started


def _converter(size: int) -> Callable:
    floats = _written_out(f"lambda x: ({', '.join(f'float(x[{d}])' for d in range(size))},)")

    def converted(values: Any) -> State:
        if len(values) != size:  # free for a tuple, whose length is part of its type
            raise InputError("the task gave a state or an observation of the wrong length")
        return floats(values)

    return converted


def _adder(size: int) -> Callable:
    return _written_out(f"lambda x: {' + '.join(f'x[{d}]' for d in range(size))}")


@cache
def _written_out(source: str) -> Callable:
    """Numba cannot build a tuple in a loop. Only our own numbers go into `source`."""
    return eval(source, {"__name__": __name__, "uniform": uniform})
