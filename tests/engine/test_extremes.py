"""The extremes that rollouts note, against each trial's own path."""

from dataclasses import replace
from math import inf, nan

import numpy as np
import pytest

from fastcog.engine.backends import simulator_for
from fastcog.engine.controllers import open_controller
from fastcog.engine.rollouts import Rollouts, begin_at, new_trials
from fastcog.engine.trials import follow
from fastcog.tasks.conditioned import under
from fastcog.tasks.conditions import Conditions
from fastcog.tasks.constraints import margins, watching
from fastcog.tasks.success import broken
from law_kit import FENCED, HOVER, law_policy
from odd_envs import always
from toy_tasks import toy

NOISY = Conditions(delay=2, sensor_noise=[0.05], ranges={"wind": (0.05, 0.2)})
PLAIN, POLICY, CAP = replace(FENCED, compiled=False), law_policy(HOVER, 3), 25
STATES = np.random.default_rng(0).uniform(-0.4, 0.4, (70, 3))


def run(task, given=POLICY, device="cpu"):
    simulator = simulator_for(task, {}, device=device)
    starts = begin_at(simulator, new_trials(task, len(STATES), 1), STATES)
    return Rollouts(simulator, given)(starts, CAP).ravel()


def visited(conditions):
    """The states after each step of each trial, on a task that watches nothing."""
    simulator = simulator_for(under(replace(HOVER, compiled=False), conditions), {})
    for one in begin_at(simulator, new_trials(simulator.task, len(STATES), 1), STATES):
        path = follow(Rollouts(simulator, POLICY), one, CAP)
        yield np.vstack([path.states[1:], one["state"]])[:, :3]


@pytest.mark.parametrize("conditions", [Conditions(), NOISY], ids=["plain", "noisy"])
def test_the_extremes_are_those_of_the_path_on_every_back_end(conditions):
    task, plain = (watching(under(x, conditions), ["drift"]) for x in (FENCED, PLAIN))
    trials = run(task)
    assert np.array_equal(trials["start"][:, :3], STATES)
    for trial, path in zip(trials, visited(conditions), strict=True):
        assert np.array_equal([trial["least"], trial["greatest"]], [path.min(0), path.max(0)])
        room = np.array([0.6 - path[:, 1], 0.5 - abs(path[:, 0])])
        assert np.array_equal(margins(task, trial), room.min(axis=1))
        assert trial["kept"] == np.append((room < 0).any(axis=0), True).argmax()
    assert 0 < broken(trials).mean() < 1
    assert np.array_equal(broken(trials), margins(task, trials).min(axis=1) < 0)
    function = open_controller(lambda x: POLICY(x), PLAIN)
    for other in run(plain), run(plain, function), run(task, function), run(task, device="cuda"):
        assert other.tobytes() == trials.tobytes()


def test_watching_changes_nothing_else_and_outlasts_a_pause():
    task = watching(HOVER, ["y"])
    trials, usual = run(task), run(HOVER)
    assert all(np.array_equal(trials[name], usual[name]) for name in usual.dtype.names)
    assert not broken(trials).any()
    assert trials["least"].shape == (70, 1)
    score = Rollouts(simulator_for(task, {}), POLICY)
    batch = score.batch(begin_at(score.simulator, new_trials(task, 70, 1), STATES))
    assert len(list(score.slices(batch, CAP))) > 1
    assert batch.tobytes() == trials.tobytes()


@pytest.mark.parametrize(
    ("path", "kept", "margin"),
    [
        ([9, 1, -1, 0], 3, 0),
        ([0, 0, 2, 0], 1, -1),
        ([0, 0, 0, 3], 2, -2),
        ([0, 0, 0, nan], 2, -inf),
    ],
)
def test_bounds_are_inclusive_and_hold_after_every_step_but_not_at_the_start(path, kept, margin):
    def step(p, state, action, rng):
        return (path[int(state[1]) + 1], state[1] + 1), 0.0, state[1] == 2

    task = toy(step, extents={"x": 1, "t": 3}, constraints={"x": 1}, test_start=(path[0], 0))
    trial = Rollouts(simulator_for(task, {}), always(0, task))(new_trials(task, 1, 0), 9).ravel()[0]
    assert (trial["steps"], trial["kept"], *margins(task, trial)) == (3, kept, margin)
