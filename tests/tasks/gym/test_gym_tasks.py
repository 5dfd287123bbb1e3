"""Running and learning through a real Gymnasium environment."""

import json
import pickle
import sys
from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import fastcog
from fastcog import InputError, get_task
from fastcog.cli import app
from fastcog.tasks.description import Unsound
from fastcog.tasks.registry import STOCK, label, task_of_file
from fastcog_kernels.core.rng import streams
from odd_envs import SHORT, Corridor, always, play, register, task


def learn(on, **settings):
    return fastcog.learn(on, preset="thesis", settings=SHORT | settings)


def trial(name, action, **options):
    return fastcog.trial(always(action, task(name)), task=task(name), **{"trials": 3} | options)


@pytest.mark.parametrize(
    ("name", "restorable"), [("Corridor-v0", True), ("Sealed-v0", False), ("Legacy-v0", True)]
)
def test_the_learner_solves_a_real_environment_repeatably(name, restorable):
    result = learn(task(name))
    assert (result.solved, result.policy.task) == (True, f"gym:{name}")
    assert (result.probe_steps > 0) == restorable
    assert ("was not restored" in result.note) != restorable
    assert "fix the run" not in result.note
    for same in (task(name), pickle.loads(pickle.dumps(task(name)))):
        assert learn(same).policy == result.policy
    assert play(gymnasium.make(name), result.policy, seed=1) == (-5, 5)


def test_every_step_is_counted():
    Corridor.calls = 0
    fresh = get_task("gym:Corridor-v0")
    assert 0 < Corridor.calls == fresh.survey_steps < 3000
    Corridor.calls, before = 0, fresh.extra_steps()
    result = learn(fresh, target=0, max_steps=12_000)  # with room for the survey that it has had
    extra = fresh.extra_steps() - before
    assert 0 < extra < Corridor.calls / 50
    assert Corridor.calls == result.steps + result.probe_steps + result.check_steps + extra
    before = fresh.extra_steps()
    Corridor.calls = 0
    assert trial("Corridor-v0", 1, trials=50).steps.sum() == Corridor.calls
    assert fresh.extra_steps() == before


@pytest.mark.parametrize("name", ["Corridor-v0", "Legacy-v0"])
def test_a_trial_depends_on_its_seed_and_number_alone(name):
    ends = trial(name, 1, trials=200, steps=1).final_state[:, 0]
    assert trial(name, 1, steps=1).final_state[:, 0].tolist() == ends[:3].tolist()
    assert (ends.mean(), ends.std()) == pytest.approx((1, 0.2 / 12**0.5), abs=0.012)


@pytest.mark.parametrize(
    ("name", "limit", "length"),
    [
        ("Corridor-v0", 12, 12),
        ("Sealed-v0", 12, 12),
        ("Fenced-v0", 12, 1),
        ("Tape-v0", 1000, 7),
        ("LongTape-v0", 1234, 1234),
    ],
)
def test_truncation_ends_a_trial_and_is_not_terminal(name, limit, length):
    assert task(name).success.steps == limit
    for steps in (None, 5000):
        result = trial(name, 0, steps=steps)
        assert result.capped.all()
        assert result.steps.tolist() == [length] * 3


def test_an_early_truncation_is_not_taken_for_the_time_limit():
    assert trial("Fenced-v0", 1).returns.tolist() == [-5] * 3
    assert not learn(task("Fenced-v0")).solved


def test_lucky_trials_do_not_solve_an_environment():
    class Lottery(Corridor):
        def step(self, action):
            return self.seen(), self.np_random.integers(2), True, False, {}

    register("Lottery-v0", Lottery, reward_threshold=0.9)
    result = learn(task("Lottery-v0"))
    assert result.check_steps > result.trials  # two lucky trials in a row led to a fuller check
    assert not result.solved


@pytest.mark.parametrize("investigation", ["mini-trials", "remembered"])
def test_the_learner_takes_no_step_after_a_truncation(investigation):
    result = learn(task("Tape-v0"), investigation=investigation, max_trials=20, gamma=0.9)
    assert result.steps == 20 * 7 if investigation == "remembered" else result.probe_steps > 0
    assert not np.any(result.policy.values)  # with no terminal state, no value is reliable
    assert "With no target" in result.note
    assert not result.solved
    assert learn(task("Tape-v0"), target=-7).solved


def test_the_tester_takes_no_step_after_a_truncation():
    options = {"task": task("Tape-v0"), "seeds": 1, "grid": {"controller": ["gated-q", "active"]}}
    runs = fastcog.evaluate(always(0, task("Tape-v0")), settings={"max_trials": 10}, **options)
    assert list(runs["error"]) == ["", ""]
    assert 10 <= runs["steps"].min() <= runs["steps"].max() <= 70


@pytest.mark.parametrize("start", [None, (0, 3, 0), (10, 3, 10)])
def test_nothing_leaks_from_one_trial_into_the_next(start):
    assert trial("Bonus-v0", 1, start=start).returns.tolist() == [1, 1, 1]
    path = fastcog.trajectory(always(1, task("Bonus-v0")), task=task("Bonus-v0"), start=start)
    assert path.states[1, 0] == 1 + (start or [0])[0]


def test_restoring_is_abandoned_once_it_proves_unsound():
    bonus, rng = task("Bonus-v0"), streams(1, 0)[0]
    slots = bonus.bindings()
    assert slots["step"]((), (7.0, 3.0, 7.0), 1, rng) == ((8, 3, 8), 0, False)
    for _ in range(3):
        state, earned = slots["test_start"]((), rng), 0
        while not slots["truncated"](state):
            state, reward, _ = slots["step"]((), state, 1, rng)
            earned += reward
        assert earned == 1
    with pytest.raises(Unsound, match="gym:Bonus-v0 proved unsound: use investigation=remembered"):
        slots["step"]((), (7.0, 3.0, 7.0), 1, rng)
    plain = bonus.without_restoring()
    assert (plain.restorable, plain.state_size, label(plain)) == (False, 2, "gym:Bonus-v0")
    assert plain.note == bonus.note == ""


def test_what_needs_a_restored_state_is_refused_without_one():
    with pytest.raises(InputError, match="cannot be set to a state: use investigation=remembered"):
        learn(task("Sealed-v0"), investigation="mini-trials")
    with pytest.raises(InputError, match="cannot be set to a state, which `start=`"):
        trial("Sealed-v0", 1, start=(1, 3))


@pytest.mark.parametrize("name", ["Corridor-v0", "Huge-v0"])
def test_useless_bounds_give_way_to_what_is_seen(name):
    position, constant = task(name).extents.values()
    assert (position, constant) == (pytest.approx((0, 4.3), abs=0.2), (0, 6))


def test_fair_bounds_are_kept():
    assert list(task("Bounded-v0").extents.values()) == [(-8, 8)] * 2


def test_training_starts_cover_the_space_where_a_random_walk_seldom_ends():
    taxi, rng = task("Taxi-v4"), streams(1, 0)[0]
    assert {taxi.train_start((), rng)[0] for _ in range(10_000)} == set(range(500))


def test_a_point_between_discrete_states_stands_for_the_nearest():
    cliff, rng = task("CliffWalking-v1"), streams(1, 0)[0]
    assert list(cliff.extents.values()) == [(-0.5, 47.5)]
    above = [cliff.step((), (x,), 0, rng)[0] for x in (-0.5, 13.4, 13.6, 47.5)]
    assert above == [(0,), (1,), (2,), (35,)]


def chatter(reward):
    print("step!")
    return reward


def test_a_missing_limit_is_told_and_printing_spoils_no_json(tmp_path, capsys):
    assert "No time limit" in task("CliffWalking-v1").note
    assert not task("Corridor-v0").note
    register("Chatty-v0", lambda: gymnasium.wrappers.TransformReward(Corridor(), chatter))
    always(0, task("Corridor-v0")).save(tmp_path / "p.json")
    arguments = ["--task", "gym:Chatty-v0", "--steps", "3", "--trials", "1", "--json"]
    app(["trial", str(tmp_path / "p.json"), *arguments], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["steps"] == [3]


def test_the_lander_runs_by_reset_and_step_alone():
    pytest.importorskip("Box2D")
    lander = task("LunarLander-v3")
    assert (lander.restorable, lander.state_size, len(lander.actions)) == (False, 8, 4)
    assert lander.note.startswith("The environment's state was not restored, as")
    assert (trial("LunarLander-v3", 0).returns < 100).all()


def test_a_twin_is_found_without_its_version():
    assert get_task("gym:CartPole") is get_task("gym:CartPole-v1")


def test_the_real_cartpole_is_restored_to_the_state_that_the_twin_steps_from():
    real, twin = task("gymnasium:CartPole-v1"), get_task("gym:CartPole-v1")
    assert (real.compiled, real.restorable, real.observes_state) == (False, True, True)
    p, rng = twin.bindings()["Params"](**twin.params), streams(1, 0)[0]
    for state in ((2.39, 1.0, 0.0, 0.0), (2.39, 1.0, 0.0, 0.0), (0.25, -0.4, -0.12, 0.9)):
        after, *rest = twin.step(p, state, 0, rng)
        assert real.step((), state, 0, rng) == (pytest.approx(after, rel=1e-7), *rest)


@pytest.mark.parametrize("name", STOCK)
def test_the_table_of_twins_is_what_gymnasium_registers(name):
    assert fastcog.tasks.registry._is_stock(name)


@pytest.mark.parametrize(
    "change",
    [
        {"max_episode_steps": 2000},
        {"reward_threshold": 10},
        {"kwargs": {"sutton_barto_reward": True}},
        {"entry_point": Corridor},
    ],
)
def test_a_twin_stands_only_for_the_stock_environment(change, monkeypatch):
    twin, spec = get_task("gym:CartPole-v1"), replace(gymnasium.spec("CartPole-v1"), **change)
    monkeypatch.setitem(gymnasium.registry, "CartPole-v1", spec)
    real = get_task("gym:cartpole")
    assert not real.compiled
    assert real.success == fastcog.Return(spec.reward_threshold, spec.max_episode_steps)
    assert label(real) == "own:gym:CartPole-v1"
    assert task_of_file("gym:CartPole-v1", None) is twin


def test_an_absent_environment_is_refused():
    with pytest.raises(InputError, match="doesn't exist"):
        task("Absent-v0")


def test_without_gymnasium_the_twins_work_and_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    assert get_task("gym:Acrobot-v1").compiled
    with pytest.raises(InputError, match=r"fastcog\[gym\]"):
        get_task("gym:Corridor-v0")
