"""One pure step function a file: `step(params, state, action, rng)`."""

from collections.abc import Callable

from ..core.records import FAULT, Action, State, Stream


def whole_state(params: State, state: State) -> State:
    return state


def never_truncated(state: State) -> bool:
    return False


def enter_freely(state: State, rng: Stream) -> None:
    """A pure step needs no warning that a trial begins at a given state."""


def faulting(flagged: Callable) -> Callable:
    """For a lane: a step that has failed ends in `FAULT`, and its other results are void."""

    def step(p: State, state: State, action: Action, rng: Stream) -> tuple[State, float, int]:
        (after, reward, terminal), failed = flagged(p, state, action, rng)
        return after, reward, FAULT if failed else int(terminal)

    return step
