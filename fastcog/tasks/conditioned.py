"""A task under conditions, as the kernels see it. Users see only the task inside."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, Self

import numpy as np

from fastcog_kernels.core.records import State
from fastcog_kernels.cpu.link import link
from fastcog_kernels.frozen import estimate, lanes, transitions, trials
from fastcog_kernels.tasks.conditions import Layout, Wrapper, with_past

from . import constraints
from .conditions import Conditions, World
from .own.graphs import graphs
from .params import unnamed
from .task import Task

SHORTEST_WINDOW = 4
MAX_HIDDEN = 2**27  # numbers that conditions may add to all the states in memory
# These come from the task's class, or else from its fields.
CARRIED = "restorable", "costly", "survey_steps", "survey_worst"


def under(task: Task, *conditions: Conditions) -> Task:
    """The task under the first of the conditions, with room for any. They share their ranges.

    With nothing in them it is the task itself, so unused conditions cost nothing.
    """
    return Conditioned(task, conditions) if any(conditions) else task


def row(task: Task, world: World) -> State:
    """A row of parameters for Rollouts, on a task that `under` gave."""
    extra = task.numbers(world.conditions) if isinstance(task, Conditioned) else ()
    return (*world.params.values(), *extra)


def without_conditions(task: Task, row: Any, state: Any) -> tuple[State, State]:
    """The parameters and the state that the task inside is given, for a row and a whole state."""
    size = task.plain.state_size
    params = np.array(row[: len(task.plain.params)], float)
    if isinstance(task, Conditioned):
        params[list(task.layout.drawn)] = state[size : task.layout.seen_at]
    return tuple(params.tolist()), tuple(map(float, state[:size]))


def most_states(task: Task, limit: int) -> int:
    return min(limit, MAX_HIDDEN // max(task.state_size - task.plain.state_size, 1))


def resting(task: Task, conditions: Conditions, states: Any, observations: Any) -> np.ndarray:
    """Whole states for the task's own, as if they had long been seen as `observations`."""
    layout = layout_of(task, [conditions])
    middles = [[low / 2 + high / 2 for low, high in conditions.ranges.values()]] * len(states)
    return np.hstack([states, middles, np.tile(observations, layout.sensed * layout.window)])


def layout_of(task: Task, conditions: Sequence[Conditions]) -> Layout:
    """The window is rounded up, so that most delays share their compiled code."""
    delay = max(each.delay or 0 for each in conditions)
    return Layout(
        params=len(task.params),
        state_size=task.state_size,
        dimensions=len(task.extents),
        drawn=tuple(
            index for index, name in enumerate(task.params) if name in conditions[0].ranges
        ),
        noisy=any(each.noisy for each in conditions),
        window=max(2 ** delay.bit_length(), SHORTEST_WINDOW) if delay else 1,
    )


class Conditioned(Task):
    """Only a `Simulator` holds one. Its own parameters follow the task's, under their numbers."""

    def __init__(self, task: Task, conditions: Sequence[Conditions]) -> None:
        self.layout: Layout
        graphs(task)  # which settles whether it is compiled
        carried = {name: getattr(task, name) for name in CARRIED}
        vars(self).update(vars(task) | carried, _plain=task, layout=layout_of(task, conditions))
        numbers = self.numbers(conditions[0])
        vars(self)["params"] = {**task.params, **{str(i): x for i, x in enumerate(numbers)}}

    @property
    def plain(self) -> Task:  # type: ignore[override]
        return vars(self)["_plain"]

    @property
    def state_size(self) -> int:
        return self.layout.whole_size

    @property
    def observes_state(self) -> bool:
        return False

    def extra_steps(self) -> int:
        return self.plain.extra_steps()

    def without_controls(self) -> Self:
        plain, changed = self.plain.without_controls(), object.__new__(type(self))
        graphs(plain)
        vars(changed).update(vars(self) | vars(plain), _plain=plain, params=self.params)
        return changed

    def numbers(self, conditions: Conditions) -> State:
        lows, highs = np.reshape(list(conditions.ranges.values()), (-1, 2)).T.tolist()
        noise = np.multiply(conditions.sensor_noise or 0.0, self.scale).tolist()
        return (*lows, *highs, *noise, float(conditions.delay or 0), float(conditions.noisy))

    def bindings(self) -> dict[str, Any]:
        own = self.plain.bindings()
        quick: Callable = (lambda f: f) if self.compiled else (lambda f: link(f, {}))
        wrapper, bound = Wrapper(self.layout, quick), dict(own)
        for key in own:  # a module of kernels may have a step or an observe of its own
            slot = key.rpartition(".")[2]
            module = f"{lanes.__name__}." if slot == "narrow_step" else key.removesuffix(slot)
            observe = own.get(f"{module}observe", own["observe"])
            if slot in ("step", "narrow_step"):
                bound[key] = wrapper.step(own[key], observe)
            elif slot == "observe":
                bound[key] = wrapper.observe(observe)
        bound |= {
            "train_start": wrapper.start(own["train_start"], own["observe"]),
            "test_start": wrapper.start(own["test_start"], own["observe"]),
            "augment_state": wrapper.augment_state(own["observe"]),
            "truncated": wrapper.truncated(own["truncated"]),
            "enter": wrapper.enter(own["enter"]),
            "Params": unnamed(len(self.params)),
            "PARAMS": len(self.params),
            "STATE_SIZE": self.layout.present_size,
            "PAST": self.layout.window - 1,
            **constraints.slots(self),
        }
        if not bound["PAST"]:
            return bound
        whole = with_past(self.layout, bound)
        # These keep the past in a ring, so their slots stay as they are.
        ringed = product((trials, lanes, transitions, estimate), whole)
        return {f"{x.__name__}.{slot}": bound[slot] for x, slot in ringed} | bound | whole
