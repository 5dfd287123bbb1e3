"""Delay, sensor noise and drawn parameters, as wrappers of any task's functions.

The wrapped task is a task like any other, with more in its parameters and in its state:

    parameters   its own | lows | highs | noise | delay | whether there is noise
    state        its own | drawn parameters | what is seen | past readings, the newest first

Numba cannot build a tuple in a loop, so long ones are made by halving.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..core.primitives import scratch
from ..core.records import FAULT, RUNNING, Outcome, State, Stream, put
from ..core.rng import next_word, normal, rotate, uniform
from ..core.slots import Params, Slot

FOR_RANGES, FOR_NOISE = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D  # odd, so they lose no bit

dress: Any = Slot("dress")  # (params, the task's own state, rng) -> state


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
    def whole_size(self) -> int:
        return self.seen_at + self.sensed * self.window * self.dimensions


def mixed(word: np.uint64, salt: int) -> np.uint64:
    return np.multiply(rotate(np.multiply(word, np.uint64(salt)), 32), np.uint64(salt))


def jump(rng: Stream, salt: int) -> None:
    """To an unrelated place. A copy of the task's stream jumps, so the task's draws are its own."""
    rng.s0, rng.s1 = mixed(rng.s0, salt), mixed(rng.s1, salt)
    rng.s2, rng.s3 = mixed(rng.s2, salt), mixed(rng.s3, salt)


def move_on(needed: bool, rng: Stream, before: np.uint64) -> None:
    """Where the task drew nothing, draw for it, so that the next copy is not the same again."""
    if needed & (rng.s0 == before):
        next_word(rng)


def shaken(rng: Stream, value: float, noise: float) -> float:
    return value + noise * normal(rng)


@cache
def each(draw: Callable, size: int) -> Callable:
    """`draw` for each pair of numbers from two tuples."""
    half = size // 2
    first, second = (each(draw, half), each(draw, size - half)) if half else (draw, draw)

    def one(rng: Stream, a: State, b: State) -> State:
        return (draw(rng, a[0], b[0]),)

    def halves(rng: Stream, a: State, b: State) -> State:
        return first(rng, a[:half], b[:half]) + second(rng, a[half:], b[half:])

    return halves if half else one


def untouched(rng: Stream, a: State, b: State) -> State:
    return a


def aside(draw: Callable, size: int, salt: int) -> Callable:
    """As `each`, but it leaves the stream as it was."""
    if not size:
        return untouched
    every = each(draw, size)

    def drawn_aside(rng: Stream, a: State, b: State) -> State:
        copy = scratch(rng)
        jump(copy, salt)
        return every(copy, a, b)

    return drawn_aside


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
    """Wraps one task's functions. `own` is the type of its parameters.

    `quick` may compile a function, for a task that runs as plain Python.
    """

    def __init__(self, layout: Layout, own: type, quick: Callable[[Callable], Callable]) -> None:
        self.layout, self.own, self.place = layout, own, placer(layout.drawn)
        self.noise_at = layout.params + 2 * len(layout.drawn)
        noise = aside(shaken, layout.dimensions, FOR_NOISE)
        self.blur = quick(noise) if layout.noisy else untouched

    def on_own(self, function: Callable) -> Callable:
        """`observe` or `truncated`."""
        size = self.layout.state_size
        return lambda state: function(state[:size])

    def enter(self, enter: Callable) -> Callable:
        size = self.layout.state_size
        return lambda state, rng: enter(state[:size], rng)

    def observe(self, observe: Callable) -> Callable:
        first, last = self.layout.seen_at, self.layout.seen_at + self.layout.dimensions
        return (lambda state: state[first:last]) if self.layout.sensed else self.on_own(observe)

    def step(self, step: Callable, observe: Callable) -> Callable:
        own, place, sense = self.own, self.place, self._sense(observe)
        params, size, seen_at = self.layout.params, self.layout.state_size, self.layout.seen_at

        def conditioned(p: Any, state: State, action: int, rng: Stream) -> Outcome:
            before, drawn = rng.s0, state[size:seen_at]
            after, reward, ending = step(own(*place(p[:params], drawn)), state[:size], action, rng)
            if ending == FAULT:  # it will be taken again, from just as it was
                return state, reward, ending
            last = state[:size] if ending else after  # an ending may not bear observing
            return after + drawn + sense(p, last, state[seen_at:], rng, before), reward, ending

        return conditioned

    def _sense(self, observe: Callable) -> Callable:
        layout, blur, noise_at = self.layout, self.blur, self.noise_at
        if not layout.sensed:
            return lambda p, state, sensed, rng, before: sensed
        pick, size = picker(layout.window, layout.dimensions), layout.dimensions
        kept, noisy = (layout.window - 1) * size, layout.noisy

        def sense(p: Any, state: State, sensed: State, rng: Stream, before: np.uint64) -> State:
            move_on(noisy and p[-1] != 0.0, rng, before)
            readings = blur(rng, observe(state), p[noise_at:-2]) + sensed[size:]
            return pick(readings, int(p[-2])) + readings[:kept]

        return sense

    def start(self, start: Callable, observe: Callable) -> Callable:
        own, place, params = self.own, self.place, self.layout.params
        draw, first = self._draw(), self._first(observe)

        def started(p: Any, rng: Stream) -> State:
            before, drawn = rng.s0, draw(p, rng)
            state = start(own(*place(p[:params], drawn)), rng)
            move_on(len(drawn) > 0 or p[-1] != 0.0, rng, before)
            return state + drawn + first(p, state, rng)

        return started

    def dress(self, observe: Callable) -> Callable:
        draw, first = self._draw(), self._first(observe)

        def dressed(p: Any, state: State, rng: Stream) -> State:
            drawn = draw(p, rng)
            move_on(len(drawn) > 0 or p[-1] != 0.0, rng, rng.s0)
            return state + drawn + first(p, state, rng)

        return dressed

    def _draw(self) -> Callable:
        count, lows, end = len(self.layout.drawn), self.layout.params, self.noise_at
        within, highs = aside(uniform, count, FOR_RANGES), lows + count
        return lambda p, rng: within(rng, p[lows:highs], p[highs:end])

    def _first(self, observe: Callable) -> Callable:
        if not self.layout.sensed:
            return lambda p, state, rng: state[:0]
        fill, blur, noise_at = filler(self.layout.window), self.blur, self.noise_at
        return lambda p, state, rng: fill(blur(rng, observe(state), p[noise_at:-2]))


def dress_all(params: State, start: State, trials: np.ndarray) -> None:
    """Begin trials at one of the task's own states."""
    for index in range(len(trials)):
        trial = trials[index]
        state = dress(Params(*params), start, trial.rng)
        put(trial.start, state)
        put(trial.state, state)
        trial.status = RUNNING
