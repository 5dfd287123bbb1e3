"""What whole runs claim, on tasks and policies that tempt a false claim."""

from dataclasses import replace
from math import isnan
from pathlib import Path

import pytest

import fastcog
from fastcog import Return, Survive
from fastcog.engine.backends import simulator_for
from fastcog.engine.rollouts import Rollouts
from fastcog.learning.budget import Budget
from fastcog.learning.confirmation import Confirmation
from fastcog.learning.settings import set_up_like
from fastcog.policies.policy import open_policy
from toy_tasks import HOME, LEAN, toy

STORED = Path(__file__).parents[1] / "samples" / "0.2.0"


def confirmed(policy, task=None):
    policy, task = open_policy(policy, task)
    setup = set_up_like(policy, task)
    simulator = simulator_for(setup.conditioned, setup.params, tiered=True)
    confirmation = Confirmation(Budget(simulator, 0, 10**15, 0), setup.success, 0)
    verdict = confirmation.check(rollouts := Rollouts(simulator, policy))
    return verdict, confirmation.score(rollouts, verdict)


def always(task, action=0):
    partition = fastcog.Prototypes(scale=task.scale, prototypes=[[0] * len(task.extents)])
    return fastcog.Policy(task=task.name, partition=partition, action=[action])


def test_a_noisy_pole_that_lasts_a_tenth_of_its_length_is_not_solved():
    verdict, estimate = confirmed(STORED / "noisy-pole.json")
    assert not verdict.passed
    assert estimate.score_low < 0.45
    assert estimate.ended_early == 1 - estimate.score > 0.4


def test_a_double_pole_that_lasts_by_luck_is_not_solved():
    assert fastcog.trial(STORED / "lucky-double-pole.json", trials=1).capped.all()
    verdict, estimate = confirmed(STORED / "lucky-double-pole.json")
    assert (verdict.passed, estimate.score < 0.4, estimate.score_trials) == (False, True, 32)


def crash_step(p, s, a, rng):
    x = s[0] + (0.1 if a else -0.1) + 0.02 * fastcog.normal(rng)
    crashed = fastcog.uniform(rng, 0, 1) < 1e-4
    return (x,), -2000.0 if crashed else 1 - abs(x), crashed


def test_a_rare_crash_keeps_a_target_out_of_reach():
    """No policy averages over 75, though 99% of the best one's trials earn about 92."""
    task = fastcog.Task(step=crash_step, extents={"x": 1}, actions=2, success=Return(80, 100))
    result = fastcog.learn(task, settings={"max_steps": 4e6, "target": 80, "investigation": "none"})
    assert (result.solved, result.claim, result.score_trials > 4000) == (False, "not solved", True)
    assert result.score_low < 72 < result.score_high < 85
    assert 0.005 < result.ended_early < 0.015


def balanced_on_a_pin(p, s, a, rng):
    x = 2 * s[0] + 0.1 * a
    return (x,), -1.0 * (abs(x) > 1), abs(x) > 1


@pytest.mark.parametrize("success", [Survive(200), Return(-0.5, 200)], ids=str)
def test_resting_on_an_unstable_equilibrium_proves_nothing(success):
    task = toy(balanced_on_a_pin, test_start=[0], success=success)
    verdict, estimate = confirmed(always(task), task)
    assert (verdict.passed, estimate.ended_early) == (False, 1)


def draining(p, s, a, rng):
    """A level below zero would raise."""
    level = s[0] + 0.3 - 0.2 * s[0] ** 0.5
    return (level,), -abs(level - 2), False


@pytest.mark.parametrize(("margin", "passed"), [(0, True), (1e-12, False)])
def test_a_task_with_no_randomness_is_judged_exactly(margin, passed):
    task = toy(draining, extents={"level": (0, 4)}, test_start=[0], success=Return(steps=20))
    (earned,) = fastcog.trial(always(task), task=task, trials=1).returns
    task = replace(task, success=Return(earned + margin, 20))
    verdict, estimate = confirmed(always(task), task)
    assert (verdict.passed, estimate[:4]) == (passed, (earned, earned, earned, 1))


def test_strides_of_a_tenth_are_not_disturbed_across_their_goal():
    def step(p, s, a, rng):
        x = s[0] + (0.1 if a else -0.1)
        return (x,), -1.0, x >= 1 - 1e-9

    task = toy(step, test_start=[0], success=Return(-10, 30))
    verdict, estimate = confirmed(always(task, 1), task)
    assert (verdict.passed, estimate[:4]) == (True, (-10, -10, -10, 1))


def test_the_interval_allows_for_a_loss_that_a_like_policy_met_without_ending():
    def step(p, s, a, rng):
        noise = fastcog.uniform(rng, -0.1, 0.1)
        return s, 1 + noise - 1000 * (fastcog.uniform(rng, 0, 1) < 0.001), False

    task = toy(step, success=Return(steps=1))
    result = fastcog.learn(task, settings={"max_steps": 20_000, "investigation": "none"})
    assert (result.score_low < 0 < result.score_high, result.score_trials) == (True, 300)


def test_a_policy_that_looks_good_beside_a_diverging_one_is_unconfirmed_with_the_remedy():
    def step(p, s, a, rng):
        x = 1.2 * s[0] + (0.3 if a else -0.3)
        return (x,), -x * x, False

    result = fastcog.learn(toy(step, success=Return(-3, 30)), settings={"max_steps": 60_000})
    assert (result.claim, result.score > -3) == ("unconfirmed", True)
    assert "end their trials or bound their cost" in result.note


def test_noise_that_begins_late_is_not_judged_by_one_trial():
    def step(p, s, a, rng):
        return (s[0] + 1,), 0.0, s[0] == 30 and fastcog.uniform(rng, 0, 1) < 0.3

    task = toy(step, test_start=[0], success=Survive(40, 0.9))
    verdict, estimate = confirmed(always(task), task)
    assert (verdict.passed, estimate.score_trials) == (False, 32)


def test_a_shorter_check_is_named_in_the_claim():
    result = fastcog.learn("pole", settings={"check_steps": 2000})
    assert (result.solved, result.score_steps < 200_000) == (True, True)
    assert result.claim == "solved for 2,000 steps, where the task has 1,000,000"


def test_survival_without_the_confirmation_says_so_and_has_no_score():
    result = fastcog.learn("pole", seed=1, settings={"confirm": False})
    assert (result.claim, result.score_trials) == ("solved, with no check", 0)
    assert (isnan(result.score), result.total_steps < 1_000_000) == (True, True)


def test_the_thesis_preset_says_which_rule_it_met():
    result = fastcog.learn("pole", seed=1, preset="thesis")
    assert (result.solved, result.claim) == (True, "solved by the thesis's rule")
    assert "one training trial of 100,000 steps" in result.note
    assert (result.score_trials, result.check_steps) == (0, 0)


def test_a_budget_too_small_to_confirm_a_good_policy_gives_that_reason():
    result = fastcog.learn("pole", seed=1, settings={"max_steps": 8e6})
    assert (result.solved, result.claim) == (False, "unconfirmed")
    assert "max_steps=8,000,000 could not pay for a check" in result.note
    assert "No policy" not in result.note
    assert (result.score, result.total_steps <= 8e6) == (1, True)


@pytest.mark.parametrize("task", [HOME, LEAN], ids=["return", "survival"])
def test_pruning_gives_a_score_that_plain_trials_bear_out(task):
    result = fastcog.prune(fastcog.learn(task).policy, task=task)
    trials = fastcog.trial(result.policy, task=task, trials=2000)
    truth = trials.returns.mean() if task is HOME else trials.capped.mean()
    assert (result.solved, result.score_low <= truth <= result.score_high) == (True, True)
    assert 0 < result.score_steps < result.check_steps
