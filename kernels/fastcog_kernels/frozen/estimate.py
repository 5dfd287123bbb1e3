"""Monte Carlo action values of a frozen policy, with no resets but ordinary ones.

A sample follows the policy from a test start for a random time. It then repeats one action
as a mini-trial would, follows the policy again, and credits the discounted return to that region
and action.
"""

from typing import NamedTuple

import numpy as np

from ..core.records import State, Stream, put
from ..core.rng import below
from ..core.slots import ACTIONS, PAST, Params, locate, observe, step, test_start, truncated
from ..tasks.delays import delayed, fill_past
from .regions import CellMap


class Tally(NamedTuple):
    region: np.ndarray  # of each cell
    total: np.ndarray  # regions by actions
    samples: np.ndarray
    allowed: np.ndarray  # one value: the steps that are left
    whole: np.ndarray  # room for a state with its past readings
    gamma: float
    timeout: int
    horizon: int  # steps that a return looks ahead, and the longest approach


def sample(params: State, policy: CellMap, tally: Tally, rng: Stream) -> int:
    """Add one sample, unless the trial ends on the way there. Gives the steps taken."""
    p = Params(*params)
    state = test_start(p, rng)
    if PAST:
        put(tally.whole, state)
        fill_past(tally.whole)
    # Short approaches are the likelier, so that tasks with short trials yield samples too.
    approach, action = (
        below(rng, 1 + below(rng, 1 + below(rng, tally.horizon))),
        below(rng, ACTIONS),
    )
    region, earned, discount, holding, taken, terminal = -1, 0.0, 1.0, False, 0, False
    while taken < approach + tally.horizon and not terminal:
        observation = observe(p, state)
        if PAST:
            observation = delayed(tally.whole, taken, observation, p[-2])
        cell = locate(policy.partition, observation)
        if taken == approach:
            region, holding = tally.region[cell], True
        holding = holding and tally.region[cell] == region and taken < approach + tally.timeout
        state, reward, terminal = step(p, state, action if holding else policy.region[cell], rng)
        taken, terminal = taken + 1, terminal | truncated(state)
        if region >= 0:
            earned += discount * reward
            discount *= tally.gamma
    if region >= 0:
        tally.total[region, action] += earned
        tally.samples[region, action] += 1
    return taken


def sample_all(params: State, policy: CellMap, tally: Tally, rng: Stream, budget: int) -> int:
    taken = 0
    while tally.allowed[0] > 0 and taken < budget:
        steps = sample(params, policy, tally, rng)
        taken += steps
        tally.allowed[0] -= steps
    return taken
