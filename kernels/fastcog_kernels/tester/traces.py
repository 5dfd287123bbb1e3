"""The two controllers that pass a reward back along a whole trial: Monte Carlo and actor-critic.

Both touch only the regions that the trial has visited, and neither's memory grows with a trial.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..core.records import Agent, record
from ..core.slots import ACTIONS, out_of_line
from ..learner.values import NEGLIGIBLE, back_up

FADED = 1e-12  # a region whose traces sum to less is no longer eligible
CHUNK = 1024  # steps that Monte Carlo buffers before it adds them to its sums

CONTROL = record(
    controller="i8",
    temperature="f8",  # of softmax, or 0 for another way to explore
    critic_rate="f8",
    actor_decay="f8",
    critic_decay="f8",
    pause_at_cap="?",
    pause_at_return="f8",
    best="i8",  # the longest trial so far
    eligible="i8",  # how much of `Memory.eligible` is in use
    held="i8",  # and of `Memory.chunk`
)
STEP = record(region="i8", action="i8", reward="f8")


@cache
def trace_dtype(actions: int) -> np.dtype:
    return record(
        share=("f8", actions),  # each action's trace: its share in what happens next
        total=("f8", actions),  # Monte Carlo: the returns so far of this trial's visits
        visits=("i8", actions),
        prediction="f8",  # the critic's
        critic_trace="f8",
        listed="?",
    )


class Memory(NamedTuple):
    control: Any
    traces: np.ndarray  # of each region
    eligible: np.ndarray  # the regions that are listed
    chunk: np.ndarray


def make_eligible(memory: Memory, j: int) -> None:
    if not memory.traces[j].listed:
        memory.traces[j].listed = True
        memory.eligible[memory.control.eligible] = j
        memory.control.eligible += 1


def clear_traces(memory: Memory, index: int) -> None:
    entry = memory.traces[memory.eligible[index]]
    entry.listed, entry.critic_trace = False, 0.0
    for action in range(ACTIONS):
        entry.share[action], entry.total[action], entry.visits[action] = 0.0, 0.0, 0
    memory.control.eligible -= 1
    memory.eligible[index] = memory.eligible[memory.control.eligible]


def buffer_step(agent: Agent, j: int, action: int, reward: float) -> None:
    """Monte Carlo: note a step."""
    memory = agent.memory
    entry = memory.chunk[memory.control.held]
    entry.region, entry.action, entry.reward = j, action, reward
    memory.control.held += 1
    if memory.control.held == len(memory.chunk):
        flush_buffer(agent)


@out_of_line
def flush_buffer(agent: Agent) -> None:
    """Add the buffered rewards to the returns of earlier visits, then add the buffered visits."""
    memory, gamma = agent.memory, agent.settings.gamma
    earned, discount = 0.0, 1.0
    for t in range(memory.control.held):
        earned += discount * memory.chunk[t].reward
        discount *= gamma
    for index in range(memory.control.eligible):
        entry = memory.traces[memory.eligible[index]]
        for action in range(ACTIONS):
            entry.total[action] += entry.share[action] * earned
            entry.share[action] *= discount
    earned, discount = 0.0, 1.0
    for t in range(memory.control.held - 1, -1, -1):
        held = memory.chunk[t]
        earned, discount = held.reward + gamma * earned, discount * gamma
        make_eligible(memory, held.region)
        entry = memory.traces[held.region]
        entry.total[held.action] += earned
        entry.share[held.action] += discount
        entry.visits[held.action] += 1
    memory.control.held = 0


@out_of_line
def average_returns(agent: Agent, final_value: float) -> None:
    """Monte Carlo, at a trial's end: move each action tried towards its visits' mean return."""
    flush_buffer(agent)
    for j in agent.memory.eligible[: agent.memory.control.eligible]:
        entry = agent.memory.traces[j]
        for action in range(ACTIONS):
            if entry.visits[action]:
                total = entry.total[action] + entry.share[action] * final_value
                mean = total / entry.visits[action]
                back_up(agent, agent.regions[j], action, mean, agent.settings.alpha)


def actor_critic_step(
    agent: Agent, j: int, action: int, reward: float, k: int, terminal: bool
) -> None:
    """One step of Barto, Sutton and Anderson (1983). A region's values are the actor's
    preferences, and with two actions their difference is the paper's weight."""
    memory, control = agent.memory, agent.memory.control
    make_eligible(memory, j)
    visited = memory.traces[j]
    visited.critic_trace += 1.0 - control.critic_decay
    for a in range(ACTIONS):
        visited.share[a] += (1.0 - control.actor_decay) * ((a == action) - 1.0 / ACTIONS)
    ahead = 0.0 if terminal else agent.settings.gamma * memory.traces[k].prediction
    error = reward + ahead - visited.prediction
    reinforce(agent, error)


def reinforce(agent: Agent, error: float) -> None:
    """Apply the critic's error to every eligible region, and decay the traces."""
    memory, control = agent.memory, agent.memory.control
    actor_step, critic_step = agent.settings.alpha * error, control.critic_rate * error
    actor_decay, critic_decay = control.actor_decay, control.critic_decay
    for index in range(control.eligible - 1, -1, -1):
        j = np.uint64(memory.eligible[np.uint64(index)])  # unsigned, to skip the test for negative
        region, entry = agent.regions[j], memory.traces[j]
        prediction = entry.prediction + critic_step * entry.critic_trace
        entry.prediction = prediction if abs(prediction) > NEGLIGIBLE else 0.0
        entry.critic_trace = left = entry.critic_trace * critic_decay
        for action in range(ACTIONS):
            share = entry.share[action]
            region.value[action] += actor_step * share
            entry.share[action] = share * actor_decay
            left += abs(share * actor_decay)
        if left < FADED:
            clear_traces(memory, index)
