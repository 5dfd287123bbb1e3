"""Loops round single pieces of the core, for `fastcog bench`.

Each goes once through a recorded trial and stores its results, so that the compiler drops nothing.
"""

from typing import Any

import numpy as np

from .core.primitives import as_tuple, seldom
from .core.records import NEW, Agent, State, Trial, put
from .core.slots import DIMENSIONS, STATE_SIZE, Params, locate, observe, step, test_start, truncated
from .learner.criteria import state_value
from .learner.investigation import investigate, region_of
from .learner.values import back_up, reliable_source


def physics(params: State, trial: Trial, actions: np.ndarray) -> None:
    """Replay the actions, so that each step waits for the one before. Restart at an ending."""
    p, rng = Params(*params), trial.rng
    state = test_start(p, rng) if trial.status == NEW else as_tuple(trial.state, STATE_SIZE)
    for row in range(len(actions)):
        state, _, terminal = step(p, state, actions[row], rng)
        if seldom(terminal or truncated(state)):
            state = test_start(p, rng)
    put(trial.state, state)


def lookups(partition: Any, observations: np.ndarray, cells: np.ndarray) -> None:
    for row in range(len(observations)):
        cells[row] = locate(partition, as_tuple(observations[row], DIMENSIONS))


def q_updates(agent: Agent, regions: np.ndarray, actions: np.ndarray) -> None:
    settings = agent.settings
    for row in range(len(regions) - 1):
        before, after = agent.regions[regions[row]], agent.regions[regions[row + 1]]
        if reliable_source(after, settings):
            target = settings.gamma * state_value(after.value)
            back_up(agent, before, actions[row], target, settings.alpha)


def investigations(agent: Agent, states: np.ndarray) -> None:
    for row in range(len(states)):
        state = as_tuple(states[row], STATE_SIZE)
        investigate(agent, state, region_of(agent, observe(agent.params, state)), agent.profiles[0])
