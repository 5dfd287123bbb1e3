"""Delay, sensor noise and drawn parameters, against a twin and on each kind of task."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import fastcog
from fastcog.learning.settings import set_up
from fastcog.tasks.builtin import POLE
from toy_tasks import LEAN, toy

FIELDS = "start", "steps", "capped", "returns", "final_state"
WEIGHTS = np.array([0.05, 0.1, 1.0, 0.25])
EVERYTHING = {"delay": 2, "sensor_noise": 0.05, "half_length": "0.3:1.5"}


def linear(weights, task):
    points = [-np.array(weights), np.array(weights)]
    partition = fastcog.Prototypes(scale=[1] * len(weights), prototypes=np.array(points).tolist())
    return fastcog.Policy(task=task, partition=partition, action=[0, 1])


def drift(p, state, action, rng):
    """It shows its parameters, and its own noise, in its state."""
    x = state[0] + (-p.push if action else p.push)
    return (x, p.push, p.wind * fastcog.uniform(rng, -1, 1) if p.wind else 0.0), -abs(x), False


DRIFT = toy(
    drift,
    extents={"x": (-1, 3), "push": 10, "gust": 1},
    params={"push": 0.3, "wind": 0.0},
    limits={"push": (0, 5)},
    success=fastcog.Return(steps=20),
)
STEADY = linear([1, 0, 0], "own:task")
BALANCE = linear(WEIGHTS, "pole")


def same(first, second):
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in FIELDS)


def path(settings, task=DRIFT, steps=40, **more):
    return fastcog.trajectory(STEADY, task=task, steps=steps, settings=settings, **more)


@pytest.mark.parametrize("delay", [1, 2, 3, 4, 7, 8, 21, 127])
def test_a_delay_matches_its_twin(delay):
    found = path({"delay": delay}, steps=140)
    history = [found.states[0, 0]]
    for step in range(139):
        history.append(history[-1] + (-0.3 if history[max(step - delay, 0)] > 0 else 0.3))
    assert found.states[:, 0].tolist() == history
    assert np.array_equal(found.observations, found.states[(np.arange(140) - delay).clip(0)])


@pytest.mark.parametrize("wind", [0, 1])
def test_noise_is_normal_white_and_a_share_of_the_half_extent(wind):
    found = path({"sensor_noise": "0.1,0.02,0", "wind": wind}, steps=1500)
    errors = found.observations - found.states
    assert not errors[:, 2].any()
    x, push = errors[:, :2].T / 0.2
    assert min(stats.kstest(each, "norm").pvalue for each in (x, push)) > 0.01
    others = [push[1:], x[:-1], push[:-1]] + [found.states[1:, 2], found.states[:-1, 2]] * wind
    assert abs(np.corrcoef([x[1:], *others])[0, 1:]).max() < 0.08


def test_a_reading_keeps_its_noise_while_it_is_delayed():
    now, late = (path({"sensor_noise": 0.1, "push": 0, "delay": delay}) for delay in (0, 3))
    assert np.array_equal(late.observations, now.observations[(np.arange(40) - 3).clip(0)])


def test_conditions_leave_the_starts_and_the_gusts_alone():
    plain, stressed = (
        path({"wind": 1} | more) for more in ({}, {"delay": 1, "sensor_noise": 1, "push": "0:1"})
    )
    assert np.array_equal(plain.states[0], stressed.states[0])
    assert np.array_equal(plain.states[:, 2], stressed.states[:, 2])


@pytest.mark.parametrize("start", [None, (0.5, 0, 0)])
def test_each_trial_draws_evenly_and_keeps_its_value(start):
    settings = {"push": "1:3"}
    run = {"task": DRIFT, "trials": 400, "settings": settings, "start": start}
    early, late = (fastcog.trial(STEADY, steps=steps, **run) for steps in (1, 3))
    drawn = early.final_state[:, 1]
    assert stats.kstest(drawn, "uniform", (1, 2)).pvalue > 0.01
    assert np.array_equal(drawn, late.final_state[:, 1])
    assert early.start.shape == early.final_state.shape == (400, 3)
    if start:
        assert (early.start == start).all()
    else:
        assert abs(np.corrcoef([drawn, *early.start.T])[0, 1:]).max() < 0.15


def test_idle_conditions_are_the_plain_task():
    idle = {"delay": 0, "sensor_noise": "0,0,0,0", "force": "7:7"}
    setup = set_up(POLE, changes=idle)
    assert (setup.conditioned, setup.params["force"]) == (POLE, 7)
    runs = (fastcog.trial(BALANCE, steps=300, settings=x) for x in (idle, {"force": 7}))
    assert same(*runs)


def test_a_compiled_task_gives_the_same_bits_in_lanes_alone_and_in_python():
    run = {"steps": 60, "settings": EVERYTHING}
    many = fastcog.trial(BALANCE, trials=100, **run)
    assert 0 < many.capped.sum() < 100
    assert same(many, fastcog.trial(BALANCE, trials=100, jobs=50, **run))  # two to a thread
    slow = fastcog.trial(BALANCE, trials=3, task=replace(POLE, compiled=False), **run)
    assert np.array_equal(slow.final_state, many.final_state[:3])
    plain = fastcog.trial(BALANCE, steps=1, trials=100)
    assert np.array_equal(plain.start, many.start)


def test_a_start_follows_the_drawn_parameters():
    task = replace(DRIFT, test_start=lambda p, rng: (0.0, p.push, p.wind))
    found = fastcog.trial(STEADY, task=task, steps=1, settings={"wind": (7, 8), "push": "1:2"})
    assert np.array_equal(found.start[:, 1], found.final_state[:, 1])
    assert (found.start.astype(int) == (0, 1, 7)).all()


def test_an_environment_takes_a_delay():
    pytest.importorskip("gymnasium")
    task = fastcog.get_task("gym:CartPole-v0")
    plain, late = (
        fastcog.trajectory(BALANCE, task=task, steps=30, settings=x) for x in ({}, {"delay": 2})
    )
    assert np.array_equal(plain.states[0], late.states[0])
    assert np.array_equal(late.observations[2:], late.states[:-2, :4].astype(np.float32))


def test_a_parameter_wins_over_a_condition_of_its_name():
    task = toy(lambda p, s, a, rng: ((p.delay, 0.0, 0.0), 0.0, False), extents=DRIFT.extents)
    task = replace(task, params={"delay": 0.0})
    assert path({"DELAY": -2.5}, task).observations[1, 0] == -2.5
    assert set_up(task, changes={"delay": 3})[3:] == ({"delay": 3}, set_up(task).conditions)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"delay": -1}, "delay must be from 0 to 127, not -1"),
        ({"delay": 1.5}, "delay: 1.5 is not a whole number"),
        ({"delay": "1:3"}, "not a whole number"),
        ({"sensor_noise": -0.1}, "sensor_noise must be from 0"),
        ({"sensor_noise": "nan"}, "finite"),
        ({"sensor_noise": "1,2"}, "one for each of x, push, gust, but has 2"),
        ({"push": "2:1"}, "in order"),
        ({"push": "1:2:3"}, "a number or LOW:HIGH"),
        ({"push": "1:"}, "each end of push must be a finite number, not ''"),
        ({"push": "1:6"}, "push must be from 0 to 5"),
        ({"dealy": 1}, "did you mean 'delay'"),
    ],
)
def test_a_bad_condition_is_refused(settings, message):
    with pytest.raises(fastcog.InputError, match=message):
        path(settings)
    with pytest.raises(fastcog.InputError, match=message):
        fastcog.learn(DRIFT, settings=settings)


def test_a_stored_policys_conditions_are_read_and_checked():
    policy = fastcog.Policy.load(Path(__file__).parents[1] / "samples/policy-2-conditions.json")
    typed = {"delay": 2, "sensor_noise": [0.01, 0.02], "task.mass": "0.5:1.5"}
    assert policy.conditions.spelt_out() == typed
    for ranges, message in (({"mas": (1, 2)}, "did you mean"), ({"mass": (0, 1)}, "must be from")):
        with pytest.raises(fastcog.InputError, match=message):
            fastcog.trial(fastcog.Policy(**dict(policy) | {"conditions": {"ranges": ranges}}))


def test_many_variables_allow_a_shorter_delay():
    with pytest.raises(fastcog.InputError, match="from 0 to 63 on double-pole"):
        fastcog.learn("double-pole", settings={"delay": 64})


def lean(p, state, action, rng):
    x = p.growth * state[0] + (0.1 if action else -0.1)
    return (x,), -1.0 * (abs(x) > 1), abs(x) > 1


SLOW_LEAN = replace(LEAN, step=lean, params={"growth": 1.1}, success=fastcog.Survive(30, 0.8))
STRESS = {"delay": 1, "sensor_noise": 0.01, "growth": "1.05:1.15"}


@pytest.mark.parametrize("preset", ["default", "thesis"])
def test_a_policy_keeps_the_conditions_that_it_was_learned_under(preset, tmp_path):
    settings = STRESS | {"max_steps": 6000, "check_rounds": 1, "economy_trials": 16}
    learned = fastcog.learn(SLOW_LEAN, preset=preset, settings=settings)
    learned.policy.save(tmp_path / "policy.json")
    policy = fastcog.Policy.load(tmp_path / "policy.json")
    assert (policy.version, policy.params, policy.partition.states) == (3, {"growth": 1.1}, None)
    stored = {"delay": 1, "sensor_noise": (0.01,), "ranges": {"growth": (1.05, 1.15)}}
    assert dict(policy.conditions) == stored
    bare = policy.model_copy(update={"conditions": None})

    def run(policy, settings=None):
        return fastcog.trial(policy, task=SLOW_LEAN, trials=5, settings=settings)

    assert same(run(policy), run(bare, STRESS))
    assert same(run(policy, {"delay": 0, "sensor_noise": 0, "growth": 1.1}), run(bare))
    assert not same(run(policy), run(bare))
    again = fastcog.learn(SLOW_LEAN, preset=preset, settings=settings, partition=policy)
    assert again.policy.conditions == policy.conditions


def test_prune_and_inspect_keep_to_a_policys_conditions():
    stored = {"delay": 20, "ranges": {"growth": (1.1, 1.2)}}
    policy = fastcog.Policy(**dict(linear([-1], "own:task")) | {"conditions": stored})
    run = {"task": SLOW_LEAN, "settings": {"economy": False, "economy_steps": 1}}
    assert not fastcog.prune(policy, **run).solved
    run["settings"]["delay"] = 0
    eased = fastcog.prune(policy, **run)
    assert (eased.solved, eased.policy.conditions.ranges) == (True, stored["ranges"])
    seen = fastcog.inspect(policy, task=SLOW_LEAN, trials=1, steps=3, budget=5000).observations
    assert np.ptp(seen) == 0


def test_a_fixed_start_under_conditions_does_not_stand_for_all():
    task = replace(SLOW_LEAN, test_start=[0.5], success=fastcog.Survive(30, 0.9))
    settings = {"growth": "1:1.4", "economy_steps": 1}  # about half cannot be saved
    policy = linear([-1], "own:task")
    verdicts = (fastcog.prune(policy, task=task, seed=n, settings=settings) for n in range(6))
    assert not any(verdict.solved for verdict in verdicts)


def test_a_row_of_a_sweep_over_conditions_gives_its_run_again(tmp_path):
    grid = {"delay": [0, 1], "growth": [1.1, "1.05:1.15"], "sensor_noise": [0.01]}
    budget = {"max_steps": 1500}
    found = fastcog.sweep(SLOW_LEAN, seeds=1, settings=budget, grid=grid, out=tmp_path / "a.h5")
    assert not any(found["error"])
    assert found["delay"].tolist() == [0, 0, 1, 1]
    row = {name: found[name][3] for name in ("delay", "task.growth", "sensor_noise")}
    again = fastcog.learn(SLOW_LEAN, seed=found["seed"][3], settings=budget | row)
    assert again.policy == found.policy(3)
    assert "1.05:1.15" in str(fastcog.report(found))
