"""`total_steps` is every call of the step, and `max_steps` bounds it."""

from dataclasses import replace

import gymnasium
import pytest

import fastcog
from fastcog.engine.backends import simulator_for
from fastcog.learning.budget import Budget
from odd_envs import Corridor, play
from toy_tasks import HOME, LEAN, home

LEARNERS = {
    "frugal": {},
    "thesis": {"settings": {"learner": "thesis"}},
    "published": {"preset": "thesis"},
}
BUDGETS = 1, 2, 3, 7, 20, 50, 130, 400, 1100, 3000
WIDE = replace(HOME, step=lambda p, s, a, rng: home(p, s, a % 2, rng), actions=16)


def learn(task, learner, **changes):
    options = LEARNERS[learner]
    return fastcog.learn(task, **options | {"settings": options.get("settings", {}) | changes})


def counted(task):
    calls = []

    def step(*arguments):
        calls.append(None)
        return task.step(*arguments)

    return replace(task, step=step), calls


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("investigation", ["mini-trials", "remembered"])
@pytest.mark.parametrize("task", [HOME, LEAN, WIDE], ids=["return", "survival", "many actions"])
def test_any_budget_is_counted_and_kept_and_gives_a_policy(task, investigation, learner):
    witness, calls = counted(task)
    for budget in BUDGETS[: None if investigation == "mini-trials" else -1]:
        calls.clear()
        result = learn(witness, learner, max_steps=budget, investigation=investigation)
        assert len(calls) == result.total_steps <= budget, budget
        assert result.total_steps == result.steps + result.probe_steps + result.check_steps
        assert result.policy.act([0.5]) in range(len(task.actions))
        assert result.solved or f"budget of max_steps={budget:,} " in result.note


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("name", ["Corridor-v0", "Sealed-v0"])
def test_an_environments_survey_and_audits_are_counted(name, learner):
    for budget in (1, 40, 300, 2500, 12_000):
        Corridor.calls = 0
        result = learn(f"gym:{name}", learner, max_steps=budget, target=0)
        assert Corridor.calls == result.total_steps <= budget
        assert play(gymnasium.make(name), result.policy)[1] <= 12
    assert result.total_steps > result.steps + result.probe_steps + result.check_steps


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("budget", [1, 1000, 30_000, 300_000, 1_000_000])
def test_trials_in_lanes_keep_to_the_budget(learner, budget):
    result = learn("pole", learner, max_steps=budget, check_steps=5000, trial_steps=5000)
    assert result.total_steps <= budget


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("trials", [1, 9, 30])
def test_max_trials_holds(learner, trials):
    result = learn(
        replace(HOME, success=fastcog.Return(0, 8)),
        learner,
        max_trials=trials,
        max_steps=20_000,
        investigation="remembered",
    )
    assert result.trials == trials
    assert f"max_trials={trials} ran out" in result.note


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_budget_that_ends_in_the_first_comparison_keeps_the_leader(seed):
    learned = fastcog.learn("pole", seed=seed, settings={"max_steps": 100_000})
    assert learned.prototypes == 2
    assert fastcog.trial(learned.policy, steps=1000).steps.mean() > 50  # always left lasts 10


def test_the_worst_episode_of_a_survey_counts_as_met():
    task = fastcog.get_task("gym:Corridor-v0")
    assert Budget(simulator_for(task, {}), 0, 10**6, 0).worst == task.survey_worst == -12
