import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import fastcog
from fastcog import Boxes, InputError, Return, Task, evaluate
from fastcog.base import purposes
from fastcog.baselines import NAMES, baseline
from fastcog.cli import app
from fastcog.cli.commands.evaluate import SOURCE_HELP
from fastcog.engine.backends import simulator_for
from fastcog.engine.rollouts import Rollouts, new_trials

SAMPLE = Path(__file__).parents[1] / "samples" / "policy-1-boxes.json"
SHORT = {"max_steps": 20_000, "test_cap": 500}
PUCK = fastcog.get_task("puck")


def grid(seeds=(1,), preset="curve", jobs=1, **changes):
    settings = (SHORT if preset == "curve" else {}) | changes
    return evaluate("grid-10x10", seeds=seeds, preset=preset, settings=settings, jobs=jobs)


def test_a_fresh_learner_improves():
    curves = grid(range(5), max_steps=100_000).curves("capped", [0, 200_000])
    assert not curves[:, 0].any()
    assert curves[:, 1].mean() > 0.4


def test_the_last_batch_is_that_of_the_saved_policy():
    results = grid(max_steps=60_000)
    policy, trials = results.policy(0), new_trials(PUCK, 50, 1, purposes.TESTER, 1)
    Rollouts(simulator_for(PUCK, {}), policy).run(trials, 500)
    assert results["score"][0] == results.curve(0)["score"][-1] == np.median(trials["steps"])
    assert 0 < results["capped"][0] == np.mean(trials["steps"] == 500) < 1
    assert results["solved"][0] == (results["capped"][0] >= PUCK.success.share)
    assert policy.action == tuple(np.argmax(policy.values, axis=1))


def test_testing_never_disturbs_training():
    often, rarely = (
        grid(trial_interval=every, test_trials=trials) for every, trials in ((1, 50), (0, 3))
    )
    assert often.policy(0) == rarely.policy(0)
    assert len(often.curve(0)["steps"]) > 3 * len(rarely.curve(0)["steps"])


def test_a_batch_follows_whichever_count_comes_first():
    curve = grid(max_steps=60_000, step_interval=1500, trial_interval=10).curve(0)
    steps, trials = np.diff(curve["steps"])[:-1], np.diff(curve["trials"])[:-1]
    assert ((steps >= 1500) | (trials == 10)).all()
    assert trials.max() == 10
    assert steps.min() < 1500
    assert trials.min() < 10
    assert curve["steps"][-2] < 60_000 <= curve["steps"][-1]


def test_only_steps_really_simulated_are_counted():
    results = grid(alpha=0, start="0,0")  # the policy stays "always left", which fails on step 54
    assert results.curve(0)["score"].tolist() == [54] * len(results.curve(0)["score"])
    assert len(results.curve(0)["score"]) > 10
    assert results["test_steps"][0] == 50 * 54


def test_results_do_not_depend_on_threads_or_resuming(tmp_path):
    whole = evaluate(SAMPLE, seeds=4, settings=SHORT, jobs=1)
    evaluate(SAMPLE, seeds=2, settings=SHORT, jobs=2, out=tmp_path / "runs.h5")
    resumed = evaluate(SAMPLE, seeds=4, settings=SHORT, jobs=2, out=tmp_path / "runs.h5")
    for name in ("steps", "trials", "score", "capped"):
        np.testing.assert_array_equal(resumed.curves(name), whole.curves(name))
    assert resumed.kind == "evaluate"
    assert "best" in str(fastcog.report(tmp_path / "runs.h5", full=True))
    with pytest.raises(InputError, match="partition"):
        evaluate("grid-10x10", seeds=4, settings=SHORT, out=tmp_path / "runs.h5")


def test_best_trial_stops_at_the_first_capped_trial():
    full = grid(preset="best-trial", trial_steps=3000)
    assert (full["solved"][0], full["censored"][0], full["best_trial"][0]) == (True, True, 3000)
    assert full["test_steps"][0] == len(full.curve(0)) == 0
    cut = grid(preset="best-trial", trial_steps=3000, max_trials=full["trials"][0] - 1)
    assert (cut["solved"][0], cut["censored"][0]) == (False, False)
    assert cut["best_trial"][0] < 3000 == full["steps"][0] - cut["steps"][0]


def test_likas_needs_a_frozen_trial_from_the_origin():
    results = grid(range(8), preset="likas", trial_steps=150, test_cap=2000)
    assert results["solved"].all()
    scores = [results.curve(run)["score"].tolist() for run in range(8)]
    assert max(map(len, scores)) > 1
    for run, score in enumerate(scores):
        assert score.index(2000) == len(score) - 1
        assert fastcog.trial(results.policy(run), steps=2000, trials=1, start=(0, 0)).capped[0]


def walk(params, state, action, rng):
    x = state[0] + (1.0 if action else -1.0)
    return (max(x, 0.0),), -1.0, x >= 3


@pytest.mark.parametrize("preset", ["curve", "best-trial", "likas"])
def test_a_task_with_a_goal_is_scored_by_its_return(preset):
    corridor = Task(
        step=walk,
        extents={"x": (0, 3)},
        actions=2,
        success=Return(-3, steps=20),
        train_start=(0,),
        compiled=False,
    )
    settings = {"controller": "q-learning", "alpha": 0.5, "max_steps": 400, "test_trials": 2}
    boxes = Boxes(edges=([0.5, 1.5],))
    results = evaluate(boxes, task=corridor, seeds=1, preset=preset, settings=settings)
    assert results["solved"][0]
    assert results["best_trial"][0] <= 20
    assert (results["steps"][0] >= 400) == (preset == "curve")
    if preset == "curve":
        assert results.curve(0)["score"][[0, -1]].tolist() == [-20, -3]


def test_a_policy_keeps_its_physics_unless_told_otherwise():
    weak = baseline("grid-10x10").model_copy(update={"params": {"force": 1.0, "mass": 2.0}})
    results = evaluate(weak, seeds=1, settings=SHORT, grid={"Force": [0.5, 4]})
    params = [results.policy(run).params for run in (0, 1)]
    assert [(p["force"], p["mass"]) for p in params] == [(0.5, 2), (4, 2)]


def test_defaults_follow_the_controller_at_each_point():
    controllers = {"controller": ["Gated_Q", "actor-critic"]}
    results = evaluate(SAMPLE, seeds=1, settings=SHORT, grid=controllers)
    assert [results.settings(run)["alpha"] for run in (0, 1)] == [0.1, 1000]
    assert results.policy(1).values is None  # preferences are not action values


def test_each_run_draws_its_own_random_prototypes():
    task, settings = replace(PUCK, compiled=False), {"max_trials": 1}
    results = evaluate("Random:5", task=task, seeds=[3, 4], preset="best-trial", settings=settings)
    first, second = (results.policy(run).partition for run in (0, 1))
    assert first == baseline("random:5", task="puck", seed=3).partition != second
    assert first.cells == 5


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("diagnal", {}, "did you mean 'diagonal'"),
        ("nowhere.json", {}, "cannot read nowhere.json"),
        ("random:4", {}, "needs a task"),
        ("random:0", {"task": "puck"}, "must be from 1"),
        (Boxes(edges=([0], [0])), {}, "needs a task"),
        ("diagonal", {"task": "pole"}, "has 2 coordinates"),
        ("diagonal", {"preset": "curves"}, "did you mean 'curve'"),
        ("diagonal", {"settings": {"alhpa": 1}}, "did you mean 'alpha'"),
        ("diagonal", {"settings": {"alpha": 2}}, "at most 1"),
        ("diagonal", {"settings": {"controller": "sarsa"}}, "controller: should be"),
        ("diagonal", {"settings": {"temperature": 0}}, "temperature"),
        ("diagonal", {"settings": {"start": "0"}}, "start needs 2 numbers"),
        ("diagonal", {"settings": {"test_trials": 0}}, "nothing is measured"),
        ("diagonal", {"settings": {"max_steps": "1e9", "trial_interval": 1}}, "100,000 test"),
        ("diagonal", {"settings": {"dt": -1}}, "dt must be"),
        ("diagonal", {"grid": {"gamma": [0.9, 2]}}, "gamma"),
        ("diagonal", {"grid": {"gamma": [0.9, "0.90"]}}, "twice"),
        ("diagonal", {"grid": {"gamma": [0.9]}, "settings": {"gamma": 1}}, "both"),
    ],
)
def test_bad_input_is_refused_before_any_work(source, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        evaluate(source, out=tmp_path / "runs.h5", **options)
    assert not list(tmp_path.iterdir())


def test_the_command_prints_what_the_function_finds():
    words = ["evaluate", "grid-10x10", "--seeds", "2", "--steps", "2e4", "--set", "test_cap=500"]
    printed = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    results = grid(2)
    assert printed["runs"]["test_steps"] == results["test_steps"].tolist()
    assert printed["curve"]["steps"] == list(range(0, 20_001, 2000))
    assert printed["curve"]["score"][-1] == results.curves("score", [20_000]).mean()
    assert f"{results['steps'].sum():,} training" in CliRunner().invoke(app, words).stdout


def test_a_shard_may_have_no_runs():
    done = CliRunner().invoke(app, ["evaluate", "diagonal", "--seeds", "2", "--shard", "3/3"])
    assert (done.exit_code, done.stdout.splitlines()[0]) == (0, "diagonal: 0 of 0 runs solved puck")


def test_help_names_every_baseline_without_loading_numba():
    assert all(name in SOURCE_HELP for name in NAMES)
    command = [sys.executable, "-X", "importtime", "-m", "fastcog", "evaluate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "BASELINE" in done.stdout
    assert "numba" not in done.stderr


@pytest.mark.parametrize("start", [None, (0, 0, 0.01, 0)])
def test_a_policys_conditions_are_kept_unless_they_are_changed(start):
    def run(policy, **changes):
        settings = {"max_steps": 5000, "test_cap": 1000, "start": start} | changes
        return evaluate(policy, seeds=[1, 2], settings=settings)

    plain = baseline("geva-sitte")
    delayed = fastcog.Policy(**dict(plain) | {"conditions": {"delay": 10}})
    kept, free = run(delayed), run(plain)
    assert (kept["solved"].tolist(), free["solved"].tolist()) == ([False] * 2, [True] * 2)
    assert kept.settings(0)["delay"] == kept.policy(0).conditions.delay == 10
    assert kept["steps"].tolist() == run(plain, Delay="10")["steps"].tolist()
    assert free["steps"].tolist() == run(delayed, delay=0)["steps"].tolist()
