"""Measuring a policy's action values at the states that it visits, within a budget of steps."""

from math import ceil, isqrt, log
from typing import NamedTuple

import numpy as np

from fastcog_kernels.core.records import STREAM
from fastcog_kernels.core.rng import streams
from fastcog_kernels.frozen.look_ahead import PLAN, RolloutData, look_ahead, site_dtype

from ..base import purposes
from ..base.inputs import InputError, count
from ..engine.rollouts import Rollouts, new_trials
from ..engine.simulator import Simulator
from ..engine.trials import Trajectory, follow
from ..policies.partitions import Partition
from ..policies.policy import Policy
from ..tasks.conditioned import most_states

MAX_STATES = 2_000_000
TAIL = 1e-3  # the discount at which a rollout is cut off
MAX_HORIZON = 10_000
MAX_VALUES = 1_000_000  # states times actions
PILOT_STATES, PILOT_SHARE = 64, 20
FEWEST, MOST = 8, 1024  # samples of a noisy state


class Measured(NamedTuple):
    rows: np.ndarray  # the visits that were examined, in order
    site: np.ndarray  # for each of those, its index in `sites`
    sites: np.ndarray  # the distinct states, with their sums
    steps: int


def visited(
    simulator: Simulator, policy: Policy, trials: int, steps: int | None, seed: int
) -> Trajectory:
    """The steps of some trials, one after another. `trials` and `steps` are as a user gave them."""
    task = simulator.task
    most = most_states(task, MAX_STATES)
    steps = count("steps", min(task.success.steps, 1000) if steps is None else steps, 1, most)
    trials = count("trials", trials, 1, most)
    if trials * steps > most:
        raise InputError(
            f"{trials:,} trials of {steps:,} steps are over the limit of {most:,} in all"
        )
    score = Rollouts(simulator, policy)
    paths = [follow(score, one, steps) for one in new_trials(task, trials, seed, purposes.TRIAL)]
    return Trajectory(*map(np.concatenate, zip(*paths, strict=True)))


def horizon(gamma: float, limit: int) -> int:
    """The longest rollout. With no discount it is the task's own limit."""
    steps = limit if gamma == 1 else ceil(log(TAIL) / log(max(gamma, TAIL)))
    return min(steps, MAX_HORIZON)


def measure(
    score: Rollouts, partition: Partition, visits: np.ndarray, gamma: float, budget: int, seed: int
) -> Measured:
    """Examine every visit, or else an even sample: they are taken in a random order."""
    simulator, task = score.simulator, score.simulator.task
    actions, longest = len(task.actions), horizon(gamma, task.success.steps)
    order, site, states = _shuffled(visits, seed)
    kernel = simulator.kernel(look_ahead, **score.bindings)

    def sample_states(stage: int, most: int, samples: int, limit: int) -> tuple[np.ndarray, int]:
        plan = np.array([(gamma, longest, samples, limit, 0, 0)], PLAN)[0]
        sites = np.zeros(min(most, len(states)), site_dtype(task.state_size, actions))
        sites["state"] = states[: len(sites)]
        sites["rng"] = streams(len(sites), seed, purposes.INSPECT, stage)
        data = RolloutData(plan, partition._data(), sites, np.zeros(actions), np.zeros(2, STREAM))
        steps = sum(simulator.drive(kernel, score.field, data))
        return sites[: plan.done], steps

    # A pilot run finds what one sample of a state costs. If the budget cannot cover every state,
    # the number of states and the samples of each both get the square root of what it can buy.
    piloted, spent = sample_states(0, PILOT_STATES, 1, max(budget // PILOT_SHARE, 1))
    left = max(budget - spent, 1)
    affordable = left * len(piloted) // spent
    samples = min(max(affordable * 9 // 10 // len(states), isqrt(affordable), FEWEST), MOST)
    sites, steps = sample_states(1, MAX_VALUES // actions, samples, left)
    reached = np.maximum.accumulate(site) < len(sites)
    in_time = np.argsort(order[reached])
    return Measured(order[reached][in_time], site[reached][in_time], sites, spent + steps)


def _shuffled(visits: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A random order of the visits, the index of each one's state, and the distinct states.

    The states are listed as they first appear in that order, so any prefix is a random sample.
    """
    entropy = np.random.SeedSequence(seed, spawn_key=(purposes.INSPECT,))
    order = np.argsort(entropy.generate_state(len(visits), np.uint64), kind="stable")
    states, first, which = np.unique(visits[order], axis=0, return_index=True, return_inverse=True)
    arrival = np.argsort(first)
    return order, np.argsort(arrival)[which.ravel()], states[arrival]
