"""The thesis's learner: as published, and with checks, restarts and pruning."""

from dataclasses import replace

import numpy as np
import pytest

import fastcog
from fastcog.tasks.builtin import GRIDWORLD, MOUNTAIN_CAR, TWO_ACTION
from fastcog_kernels.tasks import gridworld
from toy_tasks import every_cell

LIGHT = {"economy_trials": 32, "nudges": 3, "check_rounds": 2}


def learn(task, settings=None, **options):
    return fastcog.learn(task, settings={"learner": "thesis"} | (settings or {}), **options)


def test_with_checks_and_pruning_it_balances_the_pole_with_a_few_prototypes():
    result = learn("pole", seed=1)
    assert result.solved
    assert result.solved_by_learner
    assert result.prototypes <= 4 < result.learned_prototypes
    assert fastcog.trial(result.policy, steps=1_000_000, trials=16, seed=7).capped.all()
    assert np.argmax(result.policy.values, axis=1).tolist() == list(result.policy.action)


def test_a_policys_own_seed_and_settings_give_it_again():
    first = learn("pole", seed=2, settings=LIGHT | {"gravity": 9}).policy
    settings = first.settings | {f"task.{name}": value for name, value in first.params.items()}
    assert first.params["gravity"] == 9
    assert learn("pole", seed=first.seed, settings=settings).policy == first


def test_the_thesis_preset_stops_at_the_first_long_trial():
    result = fastcog.learn("pole", seed=2, preset="thesis")
    assert (result.solved, result.check_steps, result.restarts) == (True, 0, 0)
    assert np.flatnonzero(result.curve["length"] == 100_000).tolist() == [result.trials - 1]


def test_most_runs_of_the_thesis_preset_end_with_a_merged_region():
    runs = [fastcog.learn("pole", seed=seed, preset="thesis") for seed in range(9)]
    assert sum(run.regions < run.prototypes for run in runs) >= 5


def test_an_unsolved_run_counts_its_restarts_and_says_why():
    settings = {"force": 0, "max_trials": 50, "restart_trials": 20}
    result = learn("pole", settings=settings)
    assert (result.solved, result.trials, result.restarts) == (False, 50, 2)
    assert not result.prototype_limit_reached
    assert "max_prototypes" not in result.note
    assert "max_trials=50" in result.note


def test_reaching_the_prototype_limit_is_reported():
    settings = {"max_prototypes": 3, "max_trials": 60, "economy": False}
    result = learn("pole", settings=settings)
    assert (result.prototypes, result.prototype_limit_reached) == (3, True)
    assert "limit of 3 prototypes" in result.note


def test_the_step_budget_holds():
    result = learn("pole", settings={"max_steps": 500, "economy": False})
    assert 200 < result.total_steps <= 500


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("task", [GRIDWORLD, replace(TWO_ACTION, compiled=False)])
def test_the_gridworlds_are_solved_from_scratch(task, seed):
    result = learn(task, seed=seed, settings={"economy": False, "check_rounds": 1})
    assert result.solved
    assert fastcog.trial(result.policy, task=task, trials=1).returns == 1


def test_a_needlessly_fine_partition_is_consolidated_or_pruned():
    settings = {"economy": False, "check_interval": 2000, "restart_trials": 0}
    result = learn("gridworld", partition=every_cell(5, 4), settings=settings)
    assert result.solved
    assert result.regions < 15
    assert learn("gridworld", partition=every_cell(5, 4)).prototypes == 2


def test_a_fixed_partition_stays_as_it_is():
    given = every_cell(5, 4)
    result = learn("gridworld", partition=given, settings={"fixed_partition": True})
    assert result.solved
    assert result.policy.partition == given


def test_tolerances_follow_the_scale_of_the_rewards():
    def richer(p, state, action, rng):
        after, reward, terminal = gridworld.step(p, state, action, rng)
        return after, reward * 1024, terminal

    settings = {"economy": False, "max_trials": 30, "check_interval": 30, "check_rounds": 1}
    tasks = (replace(GRIDWORLD, compiled=False, step=step) for step in (gridworld.step, richer))
    plain, rich = (learn(task, settings=settings).policy for task in tasks)
    assert rich.partition == plain.partition
    assert plain.partition.cells > 1


class Witness:
    """A cheap task that counts its steps, and those that begin where the system is not."""

    def __init__(self):
        self.steps = self.jumps = 0
        self.state = None
        functions = {"step": self.step, "train_start": self.reset, "test_start": self.reset}
        self.task = Unchecked(**vars(GRIDWORLD) | functions | {"compiled": False})

    def reset(self, p, rng):
        self.state = gridworld.train_start(p, rng)
        return self.state

    def step(self, p, state, action, rng):
        self.steps += 1
        self.jumps += state != self.state
        after, reward, terminal = gridworld.step(p, state, action, rng)
        self.state = None if terminal else after
        return after, reward, terminal


class Unchecked(fastcog.Task):
    def check(self):
        """The checker would refuse a step that keeps count."""


@pytest.mark.parametrize("investigation", ["mini-trials", "remembered", "none"])
def test_every_step_is_counted_and_only_mini_trials_set_the_state(investigation):
    witness = Witness()
    settings = LIGHT | {"investigation": investigation, "max_trials": 40, "restart_trials": 30}
    result = learn(witness.task, settings=settings)
    assert result.learned_prototypes > 1
    assert witness.steps == result.steps + result.probe_steps + result.check_steps
    assert (witness.jumps > 0) == (result.probe_steps > 0) == (investigation == "mini-trials")


def test_pruned_values_favour_the_policy_where_it_goes():
    policy = learn("gridworld").policy
    for seen in fastcog.trajectory(policy).observations:
        others = list(policy.values[policy.partition.locate(seen)])
        chosen = others.pop(policy.act(seen))
        assert chosen > max(0.7, *others)


@pytest.mark.parametrize("seed", range(1, 5))
def test_one_lucky_round_does_not_meet_a_high_target(seed):
    settings = {"target": 0.99, "economy": False, "check_steps": 2000}
    result = learn("pole", seed=seed, settings=settings)
    assert result.solved
    assert fastcog.trial(result.policy, steps=2000, trials=1000).capped.mean() > 0.98


def test_a_start_beside_the_goal_does_not_end_the_thesis_preset():
    car = replace(MOUNTAIN_CAR, compiled=False)
    result = fastcog.learn(car, preset="thesis", settings={"max_trials": 10})
    assert result.curve["return"].max() > -110
    assert (result.solved, result.trials) == (False, 10)


def test_a_given_partition_keeps_its_scale_and_the_policy_says_so():
    given = fastcog.Prototypes(scale=[1, 2, 3, 4], prototypes=[[0, 0, 0, 0]])
    result = learn("pole", partition=given, settings={"max_trials": 1, "economy": False})
    assert result.policy.settings["scale"] == [1, 2, 3, 4]
    with pytest.raises(fastcog.InputError, match="has its own"):
        learn("pole", partition=given, settings={"Scale": [1, 1, 1, 1]})
