"""Progress, the curve, and Ctrl-C."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

import fastcog
from fastcog.benchmarks.workloads import small_policy
from fastcog.engine.simulator import Simulator
from sweep_kit import command
from toy_tasks import HOME

QUICK = {"check_steps": 2000, "economy_trials": 32, "nudges": 3}


def watched(task, **settings):
    told = []
    return fastcog.learn(task, settings=settings, progress=told.append), told


@pytest.fixture(scope="module", params=["frugal", "thesis"])
def run(request):
    return watched("pole", learner=request.param, **QUICK)


def test_progress_shows_the_stage_the_budget_and_the_score(run):
    result, told = run
    steps = [now.steps for now in told]
    assert steps == sorted(steps)
    assert 0.9 * result.total_steps < steps[-1] <= result.total_steps
    assert {now.max_steps for now in told} == {result.policy.settings["max_steps"]}
    assert all((now.stage == "pruning") == (now.activity == "pruning") for now in told)
    assert 0.6 < told[-1].score <= 1
    stage, trials, max_trials, prototypes, _ = told[-1]
    assert (trials, max_trials) == (result.trials, result.policy.settings["max_trials"])


def test_progress_moves_while_pruning(run):
    result, told = run
    if result.policy.settings["learner"] == "frugal":  # whose two prototypes leave nothing to do
        told, settings = [], QUICK | {"proposals": "none"}
        given = small_policy()
        result = fastcog.learn("pole", settings=settings, partition=given, progress=told.append)
    pruning = [now for now in told if now.stage == "pruning"]
    assert len({now.steps for now in pruning}) > 2
    assert pruning[-1].prototypes == result.prototypes


def test_the_curve_runs_over_total_steps():
    result, told = watched(HOME, max_steps=12_000, spend=True)
    assert {"investigating", "searching", "checking"} <= {now.activity for now in told}
    assert (np.diff(result.curve["steps"]) > 0).all()
    last = {name: values[-1] for name, values in result.curve.items()}
    assert result.total_steps - result.score_steps < last["steps"] < result.total_steps
    assert last["prototypes"] == result.prototypes
    assert last["return"] == pytest.approx(result.score, abs=1)


def test_ctrl_c_at_any_stage_of_learning_keeps_an_unconfirmed_policy(run):
    result, told = run
    firsts = {now.activity: now for now in reversed(told)}
    for moment in (*firsts.values(), told[-1]):

        def stop(now, moment=moment):
            if now.steps >= moment.steps and now.activity == moment.activity:
                raise KeyboardInterrupt

        settings = QUICK | {"learner": result.policy.settings["learner"]}
        with pytest.raises(KeyboardInterrupt) as stopped:
            fastcog.learn("pole", settings=settings, progress=stop)
        assert stopped.value.policy.confirmed is False
        lasted = fastcog.trial(stopped.value.policy, steps=200).capped
    assert lasted.mean() > 0.6
    assert result.policy.confirmed is not False


@pytest.mark.parametrize("learner", ["frugal", "thesis"])
@pytest.mark.parametrize("last", [1, 30, 700, 4000])
def test_ctrl_c_within_a_step(learner, last):
    calls = count(1)

    def step(*arguments):
        if next(calls) == last:
            raise KeyboardInterrupt
        return HOME.step(*arguments)

    with pytest.raises(KeyboardInterrupt) as stopped:
        fastcog.learn(replace(HOME, step=step), settings={"learner": learner, "target": 0})
    assert stopped.value.policy.act([0.5]) in (0, 1)


def test_ctrl_c_at_any_stage_of_prune_keeps_the_smallest_policy_so_far():
    told, sizes = [], []
    fastcog.prune(small_policy(), settings=QUICK, progress=told.append)
    for moment in (told[0], told[len(told) // 2], told[-1]):

        def stop(steps, moment=moment):
            if steps >= moment:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt) as stopped:
            fastcog.prune(small_policy(), settings=QUICK, progress=stop)
        assert stopped.value.policy.confirmed is False
        sizes.append(stopped.value.policy.partition.cells)
    assert 28 == sizes[0] >= sizes[1] >= sizes[2] < 28


@pytest.mark.parametrize("words", [("learn", "pole"), ("prune", "p.json")])
def test_a_stopped_command_replaces_no_file(words, capsys, monkeypatch, tmp_path):
    def drive(*arguments):
        raise KeyboardInterrupt

    def leave(status):
        raise SystemExit(status)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Simulator, "drive", drive)
    monkeypatch.setattr("os._exit", leave)
    small_policy().save("p.json")
    for name in ("p.unconfirmed.json", "p.unconfirmed-2.json"):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        status, out, err = command(capsys, *words, "--out", "p.json")
        assert (status, out, name in err) == (130, "", True)
        assert {path: path.read_bytes() for path in before} == before
        assert fastcog.Policy.load(name).confirmed is False
