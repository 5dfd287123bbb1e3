"""Whole runs of the default learner on continuous inputs."""

from dataclasses import replace

import numpy as np
import pytest

import fastcog
from exported import module
from frugal_kit import GAINS, TILT, cost_ratio, tilted
from law_kit import HOVER
from sweep_kit import command, contents


@pytest.mark.parametrize(("at", "load"), [(0, 0), (1.9, -3)])
def test_a_linear_plant_gets_one_law_as_good_as_its_regulator(at, load):
    task = tilted(at, load)
    policy = fastcog.learn(task, settings={"max_steps": 8000}).policy
    assert (len(policy.laws), cost_ratio(policy, task) < 1.03) == (1, True)


def test_search_alone_comes_near_the_regulator():
    result = fastcog.learn(TILT, settings={"investigation": "none", "max_steps": 100_000})
    assert (result.probe_steps, cost_ratio(result.policy) < 1.2) == (0, True)


def test_a_table_of_controls_takes_the_place_of_laws():
    policy = fastcog.learn(TILT, settings={"controls": [[-2], [0], [2]], "max_steps": 8000}).policy
    assert (policy.laws, policy([0.5, 0.5])) == (None, (-2,))


@pytest.mark.parametrize("conditions", [{"delay": 1}, {"sensor_noise": 0.01}, {"load": "-0.2:0.2"}])
def test_laws_are_learned_under_conditions(conditions):
    policy = fastcog.learn(TILT, settings=conditions | {"max_steps": 15_000}).policy
    assert policy.conditions
    assert cost_ratio(policy) < 3


def spare_laws():
    """The regulator in the middle, the same again beside it, and nonsense where no trial goes."""
    partition = fastcog.Prototypes(scale=[1, 1], prototypes=[[0, 0], [0.4, 0], [30, 0]])
    laws = [fastcog.Law(offset=[x], gains=[GAINS.tolist()]) for x in (0, 0, 99)]
    return fastcog.Policy(task=TILT, partition=partition, action=[0, 1, 2], laws=laws)


@pytest.mark.parametrize("nudges", [0, 16])
def test_pruning_leaves_the_one_law_that_is_needed(nudges):
    result = fastcog.prune(spare_laws(), task=TILT, settings={"nudges": nudges, "target": -5})
    assert (result.solved, result.prototypes, len(result.policy.laws)) == (True, 1, 1)
    assert cost_ratio(result.policy) < 1.02
    assert nudges or result.policy.laws[0] == spare_laws().laws[0]


def test_given_laws_are_the_first_to_beat():
    given = spare_laws()
    assert fastcog.learn(TILT, partition=given, settings={"max_steps": 1}).policy.laws == given.laws
    settings = {"investigation": "none", "target": -5}
    policy = fastcog.learn(TILT, partition=given, settings=settings).policy
    assert (len(policy.laws), cost_ratio(policy) < 1.02) == (1, True)


def test_compiled_code_and_python_learn_the_same_laws():
    settings = {"max_steps": 12_000, "reserved_steps": 1000}
    fast, slow = (
        fastcog.learn(replace(HOVER, compiled=x), settings=settings).policy for x in (True, False)
    )
    assert (fast.laws, fast.partition) == (slow.laws, slow.partition)


def test_a_sweep_learns_laws_on_any_number_of_workers_and_a_run_is_exported(capsys, tmp_path):
    options = {"seeds": 2, "settings": {"max_steps": 20_000}, "test_trials": 5}
    options |= {"grid": {"tuning": [None, "population=8 slip=0.2"]}}
    results = fastcog.sweep(HOVER, jobs=1, out=tmp_path / "a.h5", **options)
    assert contents(results) == contents(fastcog.sweep(HOVER, jobs=2, **options))
    alone = fastcog.learn(HOVER, seed=results["seed"][3], settings=results.settings(3))
    assert alone.policy == results.policy(3)
    words = "export", tmp_path / "a.h5", "--run", 3, "--out", tmp_path / "p.json"
    assert command(capsys, *words)[0] == 0
    exported = module(fastcog.Policy.load(tmp_path / "p.json"), tmp_path)["policy"]
    for seen in np.random.default_rng(0).uniform(-0.5, 0.5, (20, 3)).tolist():
        assert exported(seen) == alone.policy(seen)
