"""Delay, sensor noise and drawn parameters, as wrappers of any task's functions.

The wrapped task is a task like any other, with more in its parameters and in its state:

    parameters   its own | lows | highs | noise | delay | whether there is noise
    state        its own | drawn parameters | the present reading | past readings, the newest first

Their draws are keyed by a word of the trial's stream, and so leave the task's own draws as they
were. Numba cannot build a tuple in a loop, so long ones are made by halving.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.keyed import around, between, each, further
from ..core.primitives import as_tuple
from ..core.records import Action, Outcome, State, Stream, put
from ..core.slots import PAST, STATE_SIZE, Params, Slot
from .delays import fill_past

GOLDEN = 0x61C8864680B583EB  # 2⁶⁴ over the square of the golden ratio
RANGES = 1024  # how far their keys are from those of the noise

augment_state: Any = Slot("augment_state")  # (params, state, rng) -> it, with all conditions add


class Layout(NamedTuple):
    """All of the conditions that compiled code depends on."""

    params: int  # the task's own
    state_size: int
    dimensions: int
    drawn: tuple[int, ...]  # which parameters
    noisy: bool
    window: int  # readings that a delay may choose from: a power of two

    @property
    def sensed(self) -> bool:
        return self.noisy or self.window > 1

    @property
    def seen_at(self) -> int:
        return self.state_size + len(self.drawn)

    @property
    def present_size(self) -> int:
        return self.seen_at + self.sensed * self.dimensions

    @property
    def whole_size(self) -> int:
        return self.present_size + (self.window - 1) * self.dimensions


def move_on(needed: bool, rng: Stream, before: np.uint64) -> None:
    """Where the task drew nothing, stir its stream, so that the next key is not the same again."""
    rng.s0 = np.add(rng.s0, np.uint64(GOLDEN if needed & (rng.s0 == before) else 0))


def picker(window: int, dimensions: int) -> Callable:
    """The reading of `delay` steps ago. Choices between tuples vectorise, unlike an index."""
    if window == 1:
        return lambda readings, delay: readings
    half, cut = window // 2, window // 2 * dimensions
    within = picker(half, dimensions)

    def pick(readings: State, delay: int) -> State:
        return within(readings[cut:] if delay & half else readings[:cut], delay)

    return pick


def filler(window: int) -> Callable:
    if window == 1:
        return lambda reading: reading
    rest = filler(window // 2)
    return lambda reading: rest(reading + reading)


def placer(drawn: tuple[int, ...]) -> Callable:
    """Parameters, with some replaced by the first of `values`."""
    if not drawn:
        return lambda params, values: params
    at, after, rest = drawn[0], drawn[0] + 1, placer(drawn[1:])
    return lambda params, values: rest(params[:at] + values[:1] + params[after:], values[1:])


class Wrapper:
    """Wraps one task's functions, for states without their past readings.

    `quick` may compile a helper, for a task in plain Python.
    """

    def __init__(self, layout: Layout, quick: Callable[[Callable], Callable]) -> None:
        self.layout, self.place = layout, placer(layout.drawn)
        self.noise_at = layout.params + 2 * len(layout.drawn)
        self.blur = quick(each(around, layout.dimensions)) if layout.noisy else each(around, 0)

    def truncated(self, truncated: Callable) -> Callable:
        size = self.layout.state_size
        return lambda state: truncated(state[:size])

    def enter(self, enter: Callable) -> Callable:
        size = self.layout.state_size
        return lambda state, rng: enter(state[:size], rng)

    def observe(self, observe: Callable) -> Callable:
        first, last = self.layout.seen_at, self.layout.seen_at + self.layout.dimensions
        if self.layout.sensed:
            return lambda p, state: state[first:last]
        place, params, size = self.place, self.layout.params, self.layout.state_size
        return lambda p, state: observe(place(p[:params], state[size:first]), state[:size])

    def step(self, step: Callable, observe: Callable) -> Callable:
        place, sense = self.place, self._sense(observe)
        params, size, seen_at = self.layout.params, self.layout.state_size, self.layout.seen_at

        def conditioned(p: Any, state: State, action: Action, rng: Stream) -> Outcome:
            before, drawn = rng.s0, state[size:seen_at]
            inner = place(p[:params], drawn)
            after, reward, ending = step(inner, state[:size], action, rng)
            last = state[:size] if ending else after  # an ending may not bear observing
            sensed = sense(p, inner, last, rng, before)
            return after + drawn + sensed, reward, ending

        return conditioned

    def _sense(self, observe: Callable) -> Callable:
        blur, noise_at, noisy = self.blur, self.noise_at, self.layout.noisy
        if not self.layout.sensed:
            return lambda p, inner, state, rng, before: state[:0]

        def sense(p: Any, inner: Any, state: State, rng: Stream, before: np.uint64) -> State:
            if noisy:
                move_on(p[-1] != 0.0, rng, before)
            return blur(rng.s0, observe(inner, state), p[noise_at:-2])

        return sense

    def start(self, start: Callable, observe: Callable) -> Callable:
        place, params = self.place, self.layout.params
        draw, first = self._draw(), self._first(observe)

        def started(p: Any, rng: Stream) -> State:
            before, drawn = rng.s0, draw(p, rng)
            state = start(place(p[:params], drawn), rng)
            move_on(len(drawn) > 0 or p[-1] != 0.0, rng, before)
            return state + drawn + first(p, drawn, state, rng)

        return started

    def augment_state(self, observe: Callable) -> Callable:
        draw, first, size = self._draw(), self._first(observe), self.layout.state_size

        def augmented(p: Any, whole: State, rng: Stream) -> State:
            state, drawn = whole[:size], draw(p, rng)
            move_on(len(drawn) > 0 or p[-1] != 0.0, rng, rng.s0)
            return state + drawn + first(p, drawn, state, rng)

        return augmented

    def _draw(self) -> Callable:
        count, lows, end = len(self.layout.drawn), self.layout.params, self.noise_at
        within, highs = each(between, count), lows + count
        return lambda p, rng: within(further(rng.s0, RANGES), p[lows:highs], p[highs:end])

    def _first(self, observe: Callable) -> Callable:
        if not self.layout.sensed:
            return lambda p, drawn, state, rng: state[:0]
        blur, noise_at = self.blur, self.noise_at
        place, params = self.place, self.layout.params

        def first(p: Any, drawn: State, state: State, rng: Stream) -> State:
            return blur(rng.s0, observe(place(p[:params], drawn), state), p[noise_at:-2])

        return first


def with_past(layout: Layout, present: Mapping[str, Any]) -> dict[str, Any]:
    """The slots for whole states as tuples, which a learner can keep and go back to."""
    seen_at, size, kept = layout.seen_at, layout.present_size, -layout.dimensions
    pick, fill = picker(layout.window, layout.dimensions), filler(layout.window)
    step = present["step"]

    def shifted(p: Any, state: State, action: Action, rng: Stream) -> Outcome:
        after, reward, ending = step(p, state[:size], action, rng)
        return after + state[seen_at:kept], reward, ending

    def filled(start: Callable) -> Callable:
        def started(p: Any, rng: Stream) -> State:
            state = start(p, rng)
            return state[:seen_at] + fill(state[seen_at:])

        return started

    return {
        "step": shifted,
        "observe": lambda p, state: pick(state[seen_at:], int(p[-2])),
        "train_start": filled(present["train_start"]),
        "test_start": filled(present["test_start"]),
        "STATE_SIZE": layout.whole_size,
    }


def dress_all(params: State, trials: np.ndarray) -> None:
    """Complete the starts of trials, which hold only the task's own variables."""
    for index in range(len(trials)):
        trial = trials[index]
        state = augment_state(Params(*params), as_tuple(trial.start, STATE_SIZE), trial.rng)
        put(trial.start, state)
        put(trial.state, state)
        if PAST:
            fill_past(trial.start)
            fill_past(trial.state)
