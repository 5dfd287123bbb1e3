"""The baselines that the experiments hold the learner to, and their journal."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import fastcog
import held_out_plants
import linear_search
import plants
from journal import Journal
from judging import beside_baseline
from regulators import closed_loop, lqr_gain

PLANTS = plants.PLANTS | held_out_plants.PLANTS


def by_hand(task, controller, state):
    """The return, and the last state."""
    params, earned = SimpleNamespace(**task.params), 0.0
    for _ in range(task.success.steps):
        state, reward, terminal = task.step(params, tuple(state), controller(tuple(state)), None)
        assert not terminal
        earned += reward
    return earned, np.array(state)


@pytest.mark.parametrize("name", PLANTS)
def test_a_baseline_earns_in_its_closed_loop_what_it_does_by_hand(name):
    short = replace(PLANTS[name].task, success=fastcog.Return(steps=30), compiled=False)
    plant = PLANTS[name]._replace(task=short)
    policy, task = closed_loop(plant)
    trial = fastcog.trial(policy, task=task, trials=1)
    assert trial.returns[0] == pytest.approx(by_hand(*plant[:2], trial.start[0])[0])


@pytest.mark.parametrize("task", held_out_plants.RESTS, ids=lambda task: task.name)
def test_an_lqr_settles_at_the_rest_and_no_nearby_gain_costs_less(task):
    rest = held_out_plants.RESTS[task]
    task = replace(task, success=fastcog.Return(steps=2 * task.success.steps))
    gain, start = lqr_gain(task, *rest), rest.state + 0.001 * np.array(task.scale)
    worse, best, also_worse = (
        by_hand(task, lambda x, k=k: rest.inputs - k * gain @ np.subtract(x, rest.state), start)
        for k in (0.95, 1.0, 1.05)
    )
    assert best[0] > max(worse[0], also_worse[0])
    assert np.abs((best[1] - rest.state) / task.scale).max() < 1e-5


def test_a_score_is_the_ratio_of_the_costs():
    plant = plants.PLANTS["satellite"].prepared(compiled=False)
    anywhere = fastcog.Prototypes(scale=(1, 1), prototypes=[(0, 0)])
    coasting = fastcog.Policy(task="own:satellite", partition=anywhere, action=(1,))
    starts = fastcog.trial(coasting, task=plant.task, trials=2, seed=3).start
    own, baseline = (
        sum(by_hand(plant.task, controller, start)[0] for start in starts)
        for controller in (lambda state: 1, plant.baseline)
    )
    assert beside_baseline(coasting, plant, 2, 3)["score"] == pytest.approx(own / baseline)


@pytest.mark.parametrize("name", ["battery", "quadrotor-table", "quadrotor"])
def test_a_linear_map_acts_the_same_as_a_policy(name):
    task, rng = plants.PLANTS[name].task, np.random.default_rng(0)
    size = len(task.extents)
    rows = 0.3 * rng.normal(size=(len(task.actions or task.inputs), size))
    mean, deviation = rng.normal(size=size), rng.uniform(0.1, 10, size)
    standard = rng.normal(size=(200, size))
    policy, outputs = linear_search.as_policy(task, rows, mean, deviation), standard @ rows.T
    seen = mean + deviation * standard
    if task.continuous:
        np.testing.assert_allclose([policy(x) for x in seen], outputs.clip(-1, 1), atol=1e-12)
    else:
        assert (policy.act(seen) == outputs.argmax(axis=1)).all()


def test_linear_search_finds_a_distant_optimum_within_its_steps():
    best, calls = np.arange(6.0).reshape(2, 3), []

    def episodes(maps, mean, deviation):
        calls.append(maps)
        return -((maps - best) ** 2).sum(axis=(1, 2)), np.array([[1, 0, 5.0], [3, 0, -5.0]]), 10

    centre, mean, deviation = linear_search.search(episodes, best.shape, 1000, 0)
    np.testing.assert_allclose(centre, best, atol=1e-4)
    np.testing.assert_allclose([mean, deviation], [[2, 0, 0], [1, 1, 5]])
    assert len(calls) == 101  # the last ends too late, and is not used


def test_processes_share_a_journal_and_repeat_no_run(tmp_path, monkeypatch):
    ran = []

    def script(*options):
        monkeypatch.setattr(sys, "argv", ["script", "--out", str(tmp_path), *options])
        journal = Journal("test", "", ["row"], ["row"], 20)
        journal.complete("row", lambda seed: ran.append(seed) or {}, journal.seeds_for(3))
        return sorted(journal.cases()["row"]["seed"])

    assert script("--first", "2002", "--seeds", "4") == [2002, 2003, 2004, 2005]
    assert script("--table") == ran == [2002, 2003, 2004, 2005]
    assert script() == sorted(ran) == [*range(2000, 2006)]
