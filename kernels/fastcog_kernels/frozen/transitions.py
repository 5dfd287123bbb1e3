"""Investigations that are kept: from a state, one mini-trial of a fixed length for each action."""

from functools import cache
from typing import Any

import numpy as np

from ..core.primitives import as_tuple
from ..core.records import STREAM, State, put, record
from ..core.slots import (
    ACTIONS,
    STATE_SIZE,
    Params,
    observe,
    step,
    test_start,
    train_start,
    truncated,
)

GIVEN, TRAIN_START, TEST_START = range(3)  # where an investigation's state comes from


@cache
def investigation_dtype(state_size: int, dimensions: int, actions: int) -> np.dtype:
    return record(
        origin="i8",
        steps="i8",
        rng=STREAM,
        noise=STREAM,  # scratch
        state=("f8", state_size),
        seen=("f8", dimensions),
        end=("f8", (actions, state_size)),
        end_seen=("f8", (actions, dimensions)),
        earned=("f8", actions),  # discounted
        discount=("f8", actions),  # of what follows, so 0 after a terminal state
    )


def investigate(p: Any, row: Any, hold: int, gamma: float) -> int:
    """Every action meets the same noise, so that their results differ by the action alone."""
    origin, rng, noise, kept = int(row.origin), row.rng, row.noise, row.state
    if origin != GIVEN:
        put(kept, train_start(p, rng) if origin == TRAIN_START else test_start(p, rng))
    first, taken = as_tuple(kept, STATE_SIZE), 0
    put(row.seen, observe(p, first))
    # Uncompiled, a field is slow to reach, so each is reached once.
    ends, ends_seen, earnings, discounts = row.end, row.end_seen, row.earned, row.discount
    for action in range(ACTIONS):
        row.noise = rng
        state, earned, discount = first, 0.0, 1.0
        for _ in range(hold):
            state, reward, terminal = step(p, state, action, noise)
            row.steps = taken = taken + 1  # at once, because the next step may raise
            earned += discount * reward
            discount *= 0.0 if terminal else gamma
            if terminal or truncated(state):
                break
        put(ends[action], state)
        put(ends_seen[action], observe(p, state if discount else first))  # an ending may be NaN
        earnings[action], discounts[action] = earned, discount
    return taken


def investigate_all(
    params: State, rows: np.ndarray, done: np.ndarray, hold: int, gamma: float, budget: int
) -> int:
    """Go on from row `done[0]`."""
    p, taken = Params(*params), 0
    for index in range(done[0], len(rows)):
        taken += investigate(p, rows[index], hold, gamma)
        done[0] = index + 1
        if taken >= budget:
            break
    return taken


def observe_all(p: State, states: np.ndarray, observations: np.ndarray) -> None:
    for row in range(len(states)):
        put(observations[row], observe(p, as_tuple(states[row], STATE_SIZE)))
