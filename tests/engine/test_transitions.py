"""Investigations, against mini-trials that are written out by hand."""

from collections import namedtuple
from dataclasses import replace
from math import nan

import numpy as np
import pytest

import fastcog
from fastcog.base.inputs import MAX_STEPS
from fastcog.engine.backends import simulator_for
from fastcog.learning.budget import PROBE, Budget, BudgetExhausted
from fastcog.learning.frugal.investigations import investigate, observed, starts
from fastcog.tasks.builtin import ACROBOT, GRIDWORLD, POLE
from fastcog_kernels.frozen.transitions import TEST_START, TRAIN_START
from law_kit import HOVER
from odd_envs import task as environment


def budget_of(task, limit=MAX_STEPS, **params):
    return Budget(simulator_for(task, params), 1, limit, 0)


def mini_trial(task, p, state, action, noise, hold):
    rewards, terminal = [], False
    while len(rewards) < hold and not terminal:
        state, reward, terminal = task.step(p, state, action, noise)
        rewards.append(reward)
    return state, rewards, terminal


MIDDLE_AND_BOUNDS = [(0, 0.75), (-1, 0.75), (0, 0), (1, 0.75), (0, 1.5)]


@pytest.mark.parametrize(
    ("task", "params", "hold", "actions"),
    [
        (POLE, {"gravity": 5.0}, 12, range(2)),
        (replace(GRIDWORLD, compiled=False), {"slip": 0.4}, 3, range(4)),
        (replace(ACROBOT, compiled=False), {}, 2, range(3)),
        (HOVER, {}, 4, MIDDLE_AND_BOUNDS),
        (replace(HOVER, compiled=False), {"wind": 0.3}, 4, MIDDLE_AND_BOUNDS),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_an_investigation_equals_its_mini_trials(task, params, hold, actions):
    budget, twin, gamma = budget_of(task, **params), budget_of(task, **params), 0.9
    p = namedtuple("Params", task.params)(**task.parameters(params))
    made = investigate(budget, starts(budget, TRAIN_START, 20), hold, gamma)
    starts(twin, TRAIN_START, 20)
    steps, endings, streams = 0, set(), twin.fresh(20)["rng"]
    for row, first in enumerate(map(tuple, made.state.tolist())):
        assert tuple(made.seen[row]) == task.observe(first)
        for column, action in enumerate(actions):
            at, noise = (row, column), streams[[row]][0]  # the same for every action
            end, rewards, terminal = mini_trial(task, p, first, action, noise, hold)
            assert tuple(made.end[at]) == end
            assert tuple(made.end_seen[at]) == task.observe(first if terminal else end)
            assert made.earned[at] == pytest.approx(np.polyval(rewards[::-1], gamma))
            assert made.discount[at] == pytest.approx(0 if terminal else gamma**hold)
            steps, endings = steps + len(rewards), endings | {bool(terminal)}
    assert (endings, made.earned.shape) == ({False, True}, (20, len(actions)))
    assert budget.taken[PROBE] == budget.total == steps


@pytest.mark.parametrize("common", [False, True])
def test_each_state_may_have_inputs_of_its_own_and_all_may_share_their_noise(common):
    levels = np.array([[[0.5, -1]], [[-7, 1 / 3]]])
    made = investigate(budget_of(HOVER), np.zeros((2, 3)), levels=levels, common=common)
    x, y, drift = made.end[:, 0].T
    assert np.c_[10 * x - drift, 10 * y + 0.5] == pytest.approx(np.array([[0.5, 0], [-1, 1]]))
    assert (drift[0] == drift[1]) == common


FALL = fastcog.Task(
    step=lambda p, s, a, rng: ((nan,), -1.0, True) if a else ((s[0] + 1,), 0.5, False),
    extents={"x": 9},
    actions=2,
    train_start=(2.0,),
    test_start=(3.0,),
    compiled=False,
)


@pytest.mark.parametrize(("origin", "x"), [(TRAIN_START, 2), (TEST_START, 3)])
def test_each_origin_and_an_ending_that_is_nan(origin, x):
    budget = budget_of(FALL)
    made = investigate(budget, starts(budget, origin, 1), 2, 0.5)
    assert made.end_seen.tolist() == [[[x + 2], [x]]]
    assert (made.earned.tolist(), made.discount.tolist()) == ([[0.75, -1]], [[0.25, 0]])


def test_a_truncation_ends_a_mini_trial_and_is_not_terminal():
    budget = budget_of(environment("Tape-v0"))
    made = investigate(budget, starts(budget, TEST_START, 1), 50, 0.5)
    assert made.discount.tolist() == [[0.5**7] * 2]


def test_no_mini_trial_begins_that_could_overdraw_the_budget():
    budget = budget_of(FALL, limit=20)
    with pytest.raises(BudgetExhausted):
        investigate(budget, np.zeros((9, 1)), 4)
    assert 16 < budget.total <= 20


def test_states_are_observed_in_order_with_no_step():
    budget = budget_of(replace(ACROBOT, compiled=False), limit=0)
    states = np.random.default_rng(0).normal(size=(5, 4))
    seen = observed(budget, states)
    assert seen[:, :2] == pytest.approx(np.c_[np.cos(states[:, 0]), np.sin(states[:, 0])])
    assert (seen[:, 4:].tolist(), budget.total) == (states[:, 2:].tolist(), 0)
