"""Many episodes of a task that someone else steers, as a vector environment needs.

They are kept in blocks of one record each, so that LLVM can see that nothing overlaps.
"""

from functools import cache
from typing import Any

import numpy as np

from .core.primitives import as_tuple, prefer_wide_vectors
from .core.records import Action, State, put, record
from .core.slots import (
    ACTIONS,
    DIMENSIONS,
    INPUTS,
    STATE_SIZE,
    Params,
    observe,
    out_of_line,
    step,
    test_start,
)

BLOCK = 64


@cache
def block_dtype(state_size: int, inputs: int) -> np.dtype:
    return record(
        state=("f8", (state_size, BLOCK)),
        action=("f8", (inputs, BLOCK)) if inputs else ("i8", BLOCK),
        reward=("f8", BLOCK),
        terminal=("i8", BLOCK),
        steps=("i8", BLOCK),  # or -1 where the episode is over
    )


def action_of(block: Any, lane: int) -> Action:
    if INPUTS:
        return as_tuple(block.action[:, lane], INPUTS)
    return block.action[lane]


def set_action(block: Any, lane: int, action: Action) -> None:
    if INPUTS:
        put(block.action[:, lane], action)
    else:
        block.action[lane] = action


def in_range(actions: np.ndarray) -> bool:
    """Inputs are the caller's to clip."""
    if INPUTS:
        return True
    wrong = 0
    for index in range(len(actions)):
        wrong += (actions[index] < 0) | (actions[index] >= ACTIONS)
    return not wrong


def step_block(params: State, block: Any, streams: np.ndarray) -> None:
    prefer_wide_vectors()
    p = Params(*params)
    for lane in range(len(streams)):
        state = as_tuple(block.state[:, lane], STATE_SIZE)
        state, reward, terminal = step(p, state, action_of(block, lane), streams[lane])
        put(block.state[:, lane], state)
        block.reward[lane], block.terminal[lane] = reward, terminal


@out_of_line
def restart(params: State, block: Any, lane: int, rng: Any) -> None:
    put(block.state[:, lane], test_start(Params(*params), rng))
    block.reward[lane], block.terminal[lane] = 0.0, 0


def step_episodes(
    params: State,
    blocks: np.ndarray,
    streams: np.ndarray,
    limit: int,
    actions: np.ndarray,
    observations: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
) -> bool:
    """One step of each episode, or a new start for one that is over.

    Gives False, with nothing changed, if an action is out of range.
    """
    prefer_wide_vectors()
    if not in_range(actions):
        return False
    for first in range(0, len(actions), BLOCK):
        block, part = blocks[first // BLOCK], slice(first, first + BLOCK)
        own, chosen = streams[part], actions[part]
        for lane in range(len(own)):
            set_action(block, lane, chosen[lane])
        step_block(params, block, own)
        for lane in range(len(own)):
            if block.steps[lane] < 0:
                restart(params, block, lane, own[lane])
        write_outcomes(block, limit, rewards[part], terminated[part], truncated[part])
        seen = observations[first * DIMENSIONS : (first + BLOCK) * DIMENSIONS]
        write_observations(params, block, seen)
    return True


def reset_episodes(
    params: State, blocks: np.ndarray, streams: np.ndarray, mask: np.ndarray, seen: np.ndarray
) -> None:
    """A new start for each episode in `mask`, and the observations of all."""
    for index in range(len(mask)):
        if mask[index]:
            restart(params, blocks[index // BLOCK], index % BLOCK, streams[index])
            blocks[index // BLOCK].steps[index % BLOCK] = 0
    for first in range(0, len(mask), BLOCK):
        part = seen[first * DIMENSIONS : (first + BLOCK) * DIMENSIONS]
        write_observations(params, blocks[first // BLOCK], part)


def write_outcomes(
    block: Any, limit: int, rewards: np.ndarray, terminated: np.ndarray, truncated: np.ndarray
) -> None:
    for lane in range(len(rewards)):
        steps, terminal = block.steps[lane] + 1, block.terminal[lane] != 0
        rewards[lane], terminated[lane] = block.reward[lane], terminal
        truncated[lane] = steps >= limit
        block.steps[lane] = -1 if terminal | (steps >= limit) else steps


def write_observations(p: State, block: Any, flat: np.ndarray) -> None:
    for lane in range(len(flat) // DIMENSIONS):
        observation = observe(p, as_tuple(block.state[:, lane], STATE_SIZE))
        for d in range(DIMENSIONS):
            flat[lane * DIMENSIONS + d] = observation[d]
