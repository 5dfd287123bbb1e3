"""One pure step function a file: `step(params, state, action, rng)`."""

from ..core.records import State, Stream


def whole_state(params: State, state: State) -> State:
    return state


def never_truncated(state: State) -> bool:
    return False


def enter_freely(state: State, rng: Stream) -> None:
    """A pure step needs no warning that a trial begins at a given state."""
