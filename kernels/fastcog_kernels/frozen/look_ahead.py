"""Action values at single states, which no generalisation has touched.

A rollout takes one action from a state and then follows a frozen policy. A sample is one rollout
of each action, and they share their noise, so that their differences vary little.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..core.primitives import as_tuple
from ..core.records import STREAM, State, Stream, record
from ..core.rng import next_word
from ..core.slots import (
    ACTIONS,
    PARAMS,
    STATE_SIZE,
    Params,
    enter,
    locate,
    observe,
    step,
    truncated,
)
from .regions import act
from .trials import Field

PLAN = record(
    gamma="f8",
    horizon="i8",  # the longest rollout
    samples="i8",  # wanted of a noisy state
    limit="i8",  # steps, after which no further state is begun
    steps="i8",
    done="i8",  # states
)


@cache
def site_dtype(state_size: int, actions: int) -> np.dtype:
    """A state, and the sums of its samples. A gain is a return less that of the policy's action."""
    return record(
        state=("f8", state_size),
        rng=STREAM,
        cell="i8",
        action="i8",  # the policy's
        samples="i8",
        noisy="?",  # whether a rollout drew a random number
        value=("f8", actions),  # the mean return
        squares=("f8", actions),  # of the returns' deviations from their mean
        gain_squares=("f8", actions),
        reach="f8",  # the furthest that a return fell from the mean of those before it
    )


class RolloutData(NamedTuple):
    plan: Any
    partition: Any
    sites: np.ndarray
    returns: np.ndarray  # of the sample in hand
    streams: np.ndarray  # its noise, and a copy for a rollout to draw on


def rollout(field: Field, plan: Any, state: State, action: int, rng: Stream) -> float:
    p, gamma = Params(*as_tuple(field.conditions[0], PARAMS)), plan.gamma
    earned, discount, taken = 0.0, 1.0, 0
    enter(state, rng)
    for _ in range(plan.horizon):
        state, reward, terminal = step(p, state, action, rng)
        earned, discount, taken = earned + discount * reward, discount * gamma, taken + 1
        if terminal or truncated(state):
            break
        action = act(field, 0, observe(p, state))
    plan.steps += taken
    return earned


def sample(field: Field, data: RolloutData, site: Any) -> None:
    p = as_tuple(field.conditions[0], PARAMS)
    state, noise = as_tuple(site.state, STATE_SIZE), data.streams[0]
    site.cell = locate(data.partition, observe(p, state))
    site.action = act(field, 0, observe(p, state))
    noise.s0, noise.s1 = next_word(site.rng), next_word(site.rng)
    noise.s2, noise.s3 = next_word(site.rng), next_word(site.rng)
    for action in range(ACTIONS):
        data.streams[1] = noise
        data.returns[action] = rollout(field, data.plan, state, action, data.streams[1])
        site.noisy |= data.streams[1].s0 != noise.s0


def tally(site: Any, returns: np.ndarray) -> None:
    """Welford's update, which leaves no deviation at all where the returns are equal."""
    site.samples += 1
    own, weight = returns[site.action] - site.value[site.action], 1 - 1 / site.samples
    for action in range(ACTIONS):
        deviation = returns[action] - site.value[action]
        site.value[action] += deviation / site.samples
        site.squares[action] += weight * deviation * deviation
        site.gain_squares[action] += weight * (deviation - own) * (deviation - own)
        if site.samples > 1:
            site.reach = max(site.reach, abs(deviation))


def look_ahead(field: Field, data: RolloutData, budget: int) -> int:
    """Sample the sites in order, once each where there is no noise. Gives the steps taken."""
    plan, before = data.plan, data.plan.steps
    while plan.done < len(data.sites) and plan.steps - before < budget:
        site = data.sites[plan.done]
        if site.samples == 0 and plan.steps >= plan.limit:
            break
        sample(field, data, site)
        tally(site, data.returns)
        plan.done += site.samples == plan.samples or not site.noisy
    return plan.steps - before
