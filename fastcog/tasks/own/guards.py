"""What becomes of a user's step that gives NaN or raises, in each kind of kernel.

A compiled function never raises: it gives a flag. In a lane, a step that fails is reported
as a `FAULT`. Its trial is then taken again outside the lanes, where it stops the run.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fastcog_kernels.core.records import Action, Outcome, State, Stream
from fastcog_kernels.core.slots import out_of_line
from fastcog_kernels.cpu.calls import Traced
from fastcog_kernels.frozen import lanes, trials
from fastcog_kernels.tasks import faulting, whole_state

from ...base.inputs import LARGEST, InputError


def shown(state: State) -> str:
    return f"({', '.join(f'{x:.6g}' for x in state)})"


def whence(state: State, action: Action) -> str:
    taken = f"inputs {shown(action)}" if isinstance(action, tuple) else f"action {action}"
    return f"from state {shown(state)} with {taken}"


class Diverged(InputError):
    """Compiled code cannot format numbers, so it passes the state and action as they are."""

    def __str__(self) -> str:
        return (
            f"the task's step gave a number that is NaN, infinite or beyond ±{LARGEST:g}, "
            f"{whence(*self.args)}: end the trial before that can happen"
        )


class Fault(InputError):
    """Compiled code has failed. It holds what `probing.cause` needs to make that call again."""

    @property
    def whence(self) -> str:
        entry, state, action = self.args[:3]
        return (f", {whence(state, action)}", f", at state {shown(state)}", "", "")[entry]

    def __str__(self) -> str:
        return f"the task raised an exception{self.whence}"


def plain(step: Callable, observe: Callable) -> dict[str, Any]:
    """The bindings of an uncompiled step, which gives a NaN reward for any unsound number."""

    def noted(p: Any, state: State, action: Action, rng: Stream) -> Outcome:
        try:
            return step(p, state, action, rng)
        except Exception as error:
            error.add_note(whence(state, action))
            raise

    return {"step": _sound(noted, observe)}


def compiled(traced: dict[str, Traced], trusted: bool, observes_state: bool) -> dict[str, Any]:
    """As `plain`, but a frozen trial that turns NaN only ends, with a NaN return."""
    flagged = {name: replace(part, flagged=True) for name, part in traced.items()}
    bound: dict[str, Any] = traced | {
        "narrow_step": faulting(replace(flagged["step"], narrow=True))
    }
    if not trusted:
        step, observe = _step(flagged["step"]), _observe(flagged["observe"])
        bound |= {
            "step": _sound(step, None if observes_state else traced["observe"]),
            "observe": observe,
            "train_start": _start(flagged["train_start"]),
            "test_start": _start(flagged["test_start"]),
            f"{trials.__name__}.step": step,
            f"{lanes.__name__}.step": faulting(flagged["step"]),
        }
    if observes_state:
        return bound | {"observe": whole_state}
    # In a lane it could fail only where the trial has ended.
    return bound | {f"{lanes.__name__}.observe": traced["observe"]}


def _step(traced: Traced) -> Callable:
    entry = traced.entry

    def step(p: Any, state: State, action: Action, rng: Stream) -> Outcome:
        outcome, failed = traced(p, state, action, rng)
        if failed:
            _fault(entry, state, action, p[:], (rng.s0, rng.s1, rng.s2, rng.s3))
        return outcome

    return step


def _observe(traced: Traced) -> Callable:
    entry = traced.entry

    def observe(p: Any, state: State) -> State:
        seen, failed = traced(p, state)
        if failed:
            _fault(entry, state, 0, p[:], ())
        return seen

    return observe


def _start(traced: Traced) -> Callable:
    entry = traced.entry

    def start(p: Any, rng: Stream) -> State:
        state, failed = traced(p, rng)
        if failed:
            _fault(entry, (), 0, p[:], (rng.s0, rng.s1, rng.s2, rng.s3))
        return state

    return start


def _sound(step: Callable, observe: Callable | None) -> Callable:
    def sound(p: Any, state: State, action: Action, rng: Stream) -> Outcome:
        after, reward, terminal = step(p, state, action, rng)
        if reward != reward:
            _diverged(state, action)
        return after, reward, terminal

    def seen_sound(p: Any, state: State, action: Action, rng: Stream) -> Outcome:
        after, reward, terminal = sound(p, state, action, rng)
        if not (terminal or abs(sum(observe(p, after))) < LARGEST):  # type: ignore[misc]
            _diverged(state, action)
        return after, reward, terminal

    return seen_sound if observe else sound


@out_of_line
def _diverged(state: State, action: Action) -> None:
    raise Diverged(state, action)


@out_of_line
def _fault(entry: int, state: State, action: Action, params: State, words: tuple) -> None:
    raise Fault(entry, state, action, params, words)
