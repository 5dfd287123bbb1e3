"""Whole runs of the default learner: what they solve, and that a seed fixes them."""

from dataclasses import replace

import numpy as np
import pytest

import fastcog
import frugal_kit
from fastcog.benchmarks.workloads import small_policy
from fastcog.engine.simulator import Simulator
from fastcog.tasks.builtin import TWO_ACTION
from frugal_kit import TILT
from toy_tasks import HOME, LEAN, every_cell, home, toy


@pytest.mark.parametrize("seed", range(3))
def test_the_pole_is_balanced_with_two_prototypes_and_few_steps(seed):
    result = fastcog.learn("pole", seed=seed)
    assert (result.solved, result.solved_by_learner) == (True, True)
    assert (result.prototypes, result.score, result.score_trials) == (2, 1, 16)
    assert result.total_steps - result.score_steps < 10_000_000
    assert fastcog.trial(result.policy, steps=100_000, trials=100, seed=7).capped.all()


@pytest.mark.parametrize("slip", [0, 0.1])
def test_the_gridworld_is_solved_with_fewer_prototypes_than_states(slip):
    result = fastcog.learn("gridworld", settings={"slip": slip, "max_steps": 1e6, "target": 0.8})
    assert (result.solved, result.prototypes < 19) == (True, True)
    assert fastcog.trial(result.policy, trials=2000).returns.mean() >= 0.8


@pytest.mark.parametrize(
    ("task", "target", "most"), [("maze", -100, 16), ("gym:Pendulum-v1", -160, 6)]
)
def test_where_fitting_decides_most_seeds_reach_the_target_with_a_small_policy(task, target, most):
    settings = {"target": target, "max_steps": 1_000_000, "confirm": False}
    policies = [fastcog.learn(task, seed=seed, settings=settings).policy for seed in range(3)]
    scores = sorted(fastcog.trial(x, trials=2000, seed=7).returns.mean() for x in policies)
    assert (scores[0] > 1.1 * target, scores[1] > target) == (True, True), scores
    assert np.median([x.partition.cells for x in policies]) <= most


@pytest.mark.parametrize("investigation", ["mini-trials", "remembered"])
@pytest.mark.parametrize("task", [HOME, LEAN], ids=["return", "survival"])
def test_a_task_is_solved_with_or_without_setting_its_state(task, investigation):
    result = fastcog.learn(task, settings={"investigation": investigation, "max_steps": 60_000})
    assert result.solved
    assert (result.policy.act([-0.5]), result.policy.act([0.5])) == (1, 0)
    assert (result.probe_steps > 0) == (investigation == "mini-trials")


def test_a_task_with_no_success_gives_its_best():
    result = fastcog.learn(toy(home), settings={"max_steps": 15_000, "check_steps": 10})
    assert (result.solved, result.policy.settings["target"]) == (False, None)
    assert toy(home).success == fastcog.Return(steps=1000)
    assert result.total_steps > 10_000
    assert result.score > -3.5
    assert "With no target" in result.note


def test_a_reward_that_is_never_seen_is_told():
    task = toy(lambda p, s, a, rng: (s, 0.0, False), success=fastcog.Return(1, 3))
    assert (
        "No policy was found that does better"
        in fastcog.learn(task, settings={"max_steps": 8000}).note
    )


CASES = [
    ("pole", {"check_steps": 2000, "gravity": 9}),
    ("pole", {"max_steps": 60_000, "check_steps": 2000}),
    ("gridworld", {"slip": 0.2, "max_steps": 30_000}),
    (HOME, {"max_steps": 8000}),
    (TILT, {"max_steps": 6000, "scale": [2, 3]}),
]


def outcome(task, settings):
    return frugal_kit.outcome(fastcog.learn(task, seed=5, settings=settings))


@pytest.mark.parametrize(("task", "settings"), CASES)
def test_a_run_cut_into_slices_equals_one_that_is_not(monkeypatch, task, settings):
    whole = outcome(task, settings)

    def drive(self, kernel, *args):
        taken = 37
        while taken >= 37:
            yield (taken := kernel(*args, 37))

    monkeypatch.setattr(Simulator, "drive", drive)
    assert outcome(task, settings) == whole


@pytest.mark.parametrize(("task", "settings"), CASES)
def test_a_policys_own_seed_and_settings_give_it_again(task, settings):
    policy, *rest = outcome(task, settings)
    stored = policy.settings | {f"task.{name}": value for name, value in policy.params.items()}
    assert (policy.seed, outcome(task, stored)) == (5, (policy, *rest))
    assert fastcog.learn(task, seed=6, settings=stored).policy.seed == 6


def test_a_given_policy_is_the_first_to_beat():
    given = small_policy()
    kept = fastcog.learn("pole", partition=given, settings={"max_steps": 1}).policy
    assert kept.partition.prototypes == given.partition.prototypes
    result = fastcog.learn("pole", partition=given, settings={"check_steps": 2000})
    assert (result.solved, result.prototypes < 28) == (True, True)
    assert result.policy.partition.scale == given.partition.scale


@pytest.mark.parametrize("investigation", ["mini-trials", "none"])
def test_a_given_scale_is_the_policys_and_a_chosen_one_is_not_stored_as_a_setting(investigation):
    settings = {"investigation": investigation, "max_steps": 5000}
    given, chosen = (fastcog.learn(HOME, settings=settings | x).policy for x in ({"scale": 3}, {}))
    assert (given.partition.scale, given.settings["scale"]) == ((3,), [3])
    assert chosen.settings["scale"] is None


def test_a_given_partition_needs_no_actions():
    result = fastcog.learn("gridworld", partition=every_cell(5, 4))
    assert (result.solved, result.prototypes < 8) == (True, True)


def test_values_favour_the_policy_where_it_goes():
    task = replace(TWO_ACTION, compiled=False)
    policy = fastcog.learn(task, settings={"size": 4}).policy
    assert np.shape(policy.values) == (policy.partition.regions, 2)
    last = fastcog.trajectory(policy, task=task).observations[-1]
    assert np.argmax(policy.values[policy.partition.locate(last)]) == policy.act(last)
