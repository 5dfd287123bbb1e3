"""What becomes of a user's step that gives NaN or raises, in each kind of kernel.

A loop that may raise cannot be vectorised. So a compiled step is tried, and one that fails is
undone and reported as a `FAULT`. It is then taken again outside the lanes, where it stops the run.
"""

from collections.abc import Callable
from math import nan
from typing import Any

from fastcog_kernels.core.primitives import scratch
from fastcog_kernels.core.records import FAULT, Outcome, State, Stream
from fastcog_kernels.core.slots import out_of_line
from fastcog_kernels.frozen import lanes, trials

from ...base.inputs import LARGEST, InputError


def shown(state: State) -> str:
    return f"({', '.join(f'{x:.6g}' for x in state)})"


def whence(state: State, action: int) -> str:
    return f"from state {shown(state)} with action {action}"


class Diverged(InputError):
    """Compiled code cannot format numbers, so it passes the state and action as they are."""

    def __str__(self) -> str:
        return (
            f"the task's step gave a number that is NaN, infinite or beyond ±{LARGEST:g}, "
            f"{whence(*self.args)}: end the trial before that can happen"
        )


class Fault(InputError):
    """A compiled step raised. It holds what `probing.cause` needs to take that step again."""

    def __str__(self) -> str:
        return f"the task raised an exception {whence(*self.args[:2])}"


def plain(step: Callable, observe: Callable, total: Callable) -> dict[str, Any]:
    """The bindings of an uncompiled step, which gives a NaN reward for any unsound number."""

    def noted(p: Any, state: State, action: int, rng: Stream) -> Outcome:
        try:
            return step(p, state, action, rng)
        except Exception as error:
            error.add_note(whence(state, action))
            raise

    return {"step": _sound(noted, observe, total)}


def compiled(step: Callable, observe: Callable, total: Callable, size: int) -> dict[str, Any]:
    """As `plain`, but a frozen trial that turns NaN only ends, with a NaN return."""
    unseen = (nan,) * size

    def tried(p: Any, state: State, action: int, rng: Stream) -> tuple[State, float, int]:
        drawn = scratch(rng)  # so that every path ends in the same stores
        try:
            after, reward, terminal = step(p, state, action, drawn)
            if not terminal:
                observe(p, after)
            ending, words = int(terminal), (drawn.s0, drawn.s1, drawn.s2, drawn.s3)
        except Exception:
            after, reward, ending, words = state, nan, FAULT, (rng.s0, rng.s1, rng.s2, rng.s3)
        rng.s0, rng.s1, rng.s2, rng.s3 = words
        return after, reward, ending

    def stopping(p: Any, state: State, action: int, rng: Stream) -> Outcome:
        after, reward, ending = tried(p, state, action, rng)
        if ending == FAULT:
            _fault(state, action, p[:], (rng.s0, rng.s1, rng.s2, rng.s3))
        return after, reward, ending != 0

    def quiet(p: Any, state: State) -> State:
        try:
            return observe(p, state)
        except Exception:  # only where the trial has ended
            return unseen

    return {
        "step": _sound(stopping, observe, total),
        f"{trials.__name__}.step": stopping,
        f"{lanes.__name__}.step": tried,
        f"{lanes.__name__}.observe": quiet,
    }


def _sound(step: Callable, observe: Callable, total: Callable) -> Callable:
    def sound(p: Any, state: State, action: int, rng: Stream) -> Outcome:
        after, reward, terminal = step(p, state, action, rng)
        if reward != reward or not (terminal or abs(total(observe(p, after))) < LARGEST):
            _diverged(state, action)
        return after, reward, terminal

    return sound


@out_of_line
def _diverged(state: State, action: int) -> None:
    raise Diverged(state, action)


@out_of_line
def _fault(state: State, action: int, params: State, words: tuple) -> None:
    raise Fault(state, action, params, words)
