"""Kept investigations, against mini-trials that are written out by hand."""

from collections import namedtuple
from dataclasses import replace
from math import nan

import numpy as np
import pytest
from fastcog.learning.frugal.kept import probe

import fastcog
from fastcog.base.inputs import MAX_STEPS
from fastcog.engine.backends import simulator_for
from fastcog.learning.budget import PROBE, Budget
from fastcog.tasks.builtin import ACROBOT, GRIDWORLD, POLE
from fastcog_kernels.frozen.transitions import GIVEN, TEST_START, TRAIN_START, observe_all
from odd_envs import task as environment


def ledger_of(task, **params):
    return Budget(simulator_for(task, params), 1, MAX_STEPS, 0)


def mini_trial(task, p, state, action, noise, hold):
    rewards, terminal = [], False
    while len(rewards) < hold and not terminal:
        state, reward, terminal = task.step(p, state, action, noise)
        rewards.append(reward)
    return state, rewards, terminal


@pytest.mark.parametrize(
    ("task", "params", "hold"),
    [
        (POLE, {"gravity": 5.0}, 12),
        (replace(GRIDWORLD, compiled=False), {"slip": 0.4}, 3),
        (replace(ACROBOT, compiled=False), {}, 2),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_an_investigation_equals_its_mini_trials(task, params, hold):
    budget, gamma = ledger_of(task, **params), 0.9
    p = namedtuple("Params", task.params)(**task.parameters(params))
    rows, steps, endings = probe(budget, TRAIN_START, 20, hold, gamma), 0, set()
    for row in rows:
        first = tuple(row["state"].tolist())
        assert tuple(row["seen"]) == task.observe(first)
        for action in range(len(task.actions)):
            noise = np.array([row["rng"]]).copy()[0]  # the same for every action
            end, rewards, terminal = mini_trial(task, p, first, action, noise, hold)
            assert tuple(row["end"][action]) == end
            assert tuple(row["end_seen"][action]) == task.observe(first if terminal else end)
            assert row["earned"][action] == pytest.approx(np.polyval(rewards[::-1], gamma))
            assert row["discount"][action] == pytest.approx(0 if terminal else gamma**hold)
            steps, endings = steps + len(rewards), endings | {bool(terminal)}
    assert endings == {False, True}
    assert budget.taken[PROBE] == budget.total == rows["steps"].sum() == steps


FALL = fastcog.Task(
    step=lambda p, s, a, rng: ((nan,), -1.0, True) if a else ((s[0] + 1,), 0.5, False),
    extents={"x": 9},
    actions=2,
    train_start=(2.0,),
    test_start=(3.0,),
    compiled=False,
)


@pytest.mark.parametrize(
    ("origin", "states", "x"), [(TRAIN_START, 1, 2), (TEST_START, 1, 3), (GIVEN, [[4.0]], 4)]
)
def test_each_origin_and_an_ending_that_is_nan(origin, states, x):
    (row,) = probe(ledger_of(FALL), origin, states, 2, 0.5)
    assert row["end_seen"].tolist() == [[x + 2], [x]]
    assert (row["earned"].tolist(), row["discount"].tolist()) == ([0.75, -1], [0.25, 0])


def test_a_truncation_ends_a_mini_trial_and_is_not_terminal():
    rows = probe(ledger_of(environment("Tape-v0")), TEST_START, 1, 50, 0.5)
    assert rows["discount"].tolist() == [[0.5**7] * 2]


def test_states_are_observed_in_order():
    task = replace(ACROBOT, compiled=False)
    states, seen = np.random.default_rng(0).normal(size=(5, 4)), np.zeros((5, 6))
    simulator = simulator_for(task, {})
    simulator.kernel(observe_all)(simulator.params, states, seen)
    assert seen[:, :2] == pytest.approx(np.c_[np.cos(states[:, 0]), np.sin(states[:, 0])])
    assert seen[:, 4:].tolist() == states[:, 2:].tolist()
