"""Mini-trials that are kept: from a state, one action is held for a fixed number of steps."""

from functools import cache
from typing import Any

import numpy as np

from ..core.primitives import as_tuple
from ..core.records import STREAM, State, put, record
from ..core.slots import (
    INPUTS,
    PAST,
    STATE_SIZE,
    Params,
    observe,
    step,
    test_start,
    train_start,
    truncated,
)
from ..tasks.delays import delayed, fill_past, unwind

GIVEN, TRAIN_START, TEST_START = range(3)  # where a mini-trial's state comes from


@cache
def transition_dtype(state_size: int, dimensions: int, inputs: int) -> np.dtype:
    return record(
        origin="i8",
        action="i8",
        inputs=("f8", max(inputs, 1)),  # in place of the action, where they are continuous
        steps="i8",
        rng=STREAM,
        state=("f8", state_size),  # where it begins, and then where it ends
        seen=("f8", dimensions),  # at the end
        earned="f8",  # discounted
        discount="f8",  # of what follows, so 0 after a terminal state
    )


def hold_action(p: Any, row: Any, hold: int, gamma: float) -> int:
    origin, rng, kept = int(row.origin), row.rng, row.state
    if origin != GIVEN:
        put(kept, train_start(p, rng) if origin == TRAIN_START else test_start(p, rng))
        if PAST:
            fill_past(kept)
    state = first = as_tuple(kept, STATE_SIZE)
    action = as_tuple(row.inputs, INPUTS) if INPUTS else int(row.action)
    earned, discount, taken = 0.0, 1.0, 0
    if PAST:
        put(row.seen, delayed(kept, 0, observe(p, state), p[-2]))
    while taken < hold:
        if PAST:
            delayed(kept, taken, observe(p, state), p[-2])
        state, reward, terminal = step(p, state, action, rng)
        row.steps = taken = taken + 1  # at once, because the next step may raise
        earned += discount * reward
        discount *= 0.0 if terminal else gamma
        if terminal or truncated(state):
            break
    if PAST:  # an ending may be NaN, so the first state is seen in its place
        if discount:
            put(row.seen, delayed(kept, taken, observe(p, state), p[-2]))
        unwind(kept, taken)
    else:
        put(row.seen, observe(p, state if discount else first))
    put(kept, state)
    row.earned, row.discount = earned, discount
    return taken


def hold_all(
    params: State, rows: np.ndarray, done: np.ndarray, hold: int, gamma: float, budget: int
) -> int:
    """Go on from row `done[0]`. With no steps to hold, it draws the starts and observes them."""
    p, taken = Params(*params), 0
    for index in range(done[0], len(rows)):
        taken += hold_action(p, rows[index], hold, gamma)
        done[0] = index + 1
        if taken >= budget:
            break
    return taken
