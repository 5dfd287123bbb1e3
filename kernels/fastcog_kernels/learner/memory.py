"""Section 6.2.5: investigations answered from remembered transitions, with no resets.

Each prototype keeps the latest few transitions of each action. A recalled step borrows the
movement, reward and ending of the remembered one that began nearest.
"""

from functools import cache
from math import inf
from typing import Any

import numpy as np

from ..core.primitives import as_tuple
from ..core.records import Agent, State, record
from ..core.slots import ACTIONS, DIMENSIONS, observe
from ..partitions.prototypes import offset
from .investigation import accrue, cell_of, look_ahead

KEPT = 64  # transitions for each prototype and action


@cache
def store_dtype(dimensions: int) -> np.dtype:
    return record(
        count="i8",
        before=("f8", (KEPT, dimensions)),
        movement=("f8", (KEPT, dimensions)),
        reward=("f8", KEPT),
        terminal=("u1", KEPT),
        imagined=("f8", dimensions),  # working space for the observation in a recalled trial
    )


def remember(
    agent: Agent, cell: int, before: State, action: int, reward: float, after: State, terminal: bool
) -> None:
    store = agent.memory[cell, action]
    place = store.count % KEPT
    for d in range(DIMENSIONS):
        store.before[place, d], store.movement[place, d] = before[d], after[d] - before[d]
    store.reward[place], store.terminal[place] = reward, terminal
    store.count += 1


def inherit(agent: Agent, cell: int, parent: int) -> None:
    for action in range(ACTIONS):
        agent.memory[cell, action] = agent.memory[parent, action]


def keep_nothing(*_: Any) -> None:
    """Both `remember` and `inherit`, for the learners that keep no transitions."""


def most_alike(agent: Agent, store: Any, observation: State) -> int:
    best, shortest = 0, inf
    for place in range(min(store.count, KEPT)):
        distance = 0.0
        for d in range(DIMENSIONS):
            gap = offset(agent.partition, d, observation[d] - store.before[place, d])
            distance += gap * gap
        if distance < shortest:
            best, shortest = place, distance
    return best


def recalled_trial(agent: Agent, state: State, j: int, action: int) -> tuple[float, bool]:
    """As `simulated_trial`, but unreliable where the action has never been tried."""
    earned, discount, observation = 0.0, 1.0, observe(agent.params, state)
    cell = cell_of(agent, observation)
    for _ in range(agent.settings.timeout):
        store = agent.memory[cell, action]
        if store.count == 0:
            return 0.0, False
        place = most_alike(agent, store, observation)
        agent.run.recalls += 1
        earned, discount = accrue(agent, earned, discount, store.reward[place])
        if store.terminal[place]:
            return earned, True
        for d in range(DIMENSIONS):
            store.imagined[d] = observation[d] + store.movement[place, d]
        observation = as_tuple(store.imagined, DIMENSIONS)
        cell = cell_of(agent, observation)
        if agent.regions[cell].primary != j:
            break
    return look_ahead(agent, agent.regions[cell].primary, earned, discount)
