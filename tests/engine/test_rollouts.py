"""Rollouts, against a plain loop over policies, starts and conditions."""

from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest

from fastcog.engine.backends import simulator_for
from fastcog.engine.lookups import Population
from fastcog.engine.rollouts import Rollouts, new_trials
from fastcog.tasks.builtin import GRIDWORLD
from fastcog_kernels.core.records import CAPPED, TERMINAL

SLIPS = [(0.0,), (0.3,), (0.9,)]
CAP = 25


def population(count, size, period=None):
    rng = np.random.default_rng(size)
    points = rng.uniform(0, 6, (count, size, 2))
    return Population((1.0, 2.0), period, points, rng.integers(4, size=(count, size)))


def plain_trial(policies, which, start, params):
    p, rng = namedtuple("Params", "slip")(*params), start.copy()["rng"]
    state, rewards, terminal = GRIDWORLD.test_start(p, rng), [], False
    while len(rewards) < CAP and not terminal:
        gaps = np.abs(policies.points[which] - state)
        if policies.period:
            gaps[:, 0] = np.minimum(gaps[:, 0], policies.period[0] - gaps[:, 0])
        nearest = ((gaps / policies.scale) ** 2).sum(axis=1).argmin()
        state, reward, terminal = GRIDWORLD.step(p, state, policies.action[which, nearest], rng)
        rewards.append(reward)
    return len(rewards), sum(rewards), TERMINAL if terminal else CAPPED, list(state)


@pytest.mark.parametrize(
    ("compiled", "size", "period"), [(True, 3, None), (True, 11, None), (False, 9, (6.0, None))]
)
def test_each_trial_of_a_batch_equals_a_plain_loop(compiled, size, period):
    task = GRIDWORLD if compiled else replace(GRIDWORLD, compiled=False)
    policies, starts = population(7, size, period), new_trials(task, 5, 3)
    batch = Rollouts(simulator_for(task, task.params), policies, SLIPS)(starts, CAP)
    assert batch.shape == (7, 5, 3)
    assert set(batch["status"].flat) == {TERMINAL, CAPPED}
    for (which, start, condition), trial in np.ndenumerate(batch):
        found = trial["steps"], trial["earned"], trial["status"], trial["state"].tolist()
        assert found == plain_trial(policies, which, starts[start], SLIPS[condition])


def test_a_trial_that_ends_on_its_last_step_is_terminal():
    right_then_down = Population(
        (1.0, 1.0), None, np.array([[[3.0, 3], [4, 3]]]), np.array([[1, 3]])
    )
    score = Rollouts(simulator_for(GRIDWORLD, GRIDWORLD.params), right_then_down, [(0.0,), (0.0,)])
    batch = score(new_trials(GRIDWORLD, 9, 0), 3)
    assert set(batch["status"].flat) == {TERMINAL}
    assert set(batch["steps"].flat) == {3}


def test_a_batch_may_stop_early_and_go_on_later():
    score = Rollouts(simulator_for(GRIDWORLD, GRIDWORLD.params), population(9, 4), SLIPS)
    starts = new_trials(GRIDWORLD, 20, 0)
    batch = score.batch(starts)
    first, whole = next(score.slices(batch, CAP)), score(starts, CAP)
    assert 0 < first == batch["steps"].sum() < whole["steps"].sum()
    assert first + score.run(batch, CAP) == whole["steps"].sum()
    assert batch.tobytes() == whole.tobytes()
