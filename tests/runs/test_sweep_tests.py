"""The final test of each run, and presets as an axis of the grid."""

import csv
import json
from io import StringIO

import pytest

import fastcog
from fastcog import InputError, Return, Survive
from fastcog.runs.testing import final_test
from fastcog.tasks.builtin import POLE
from sweep_kit import command, contents
from toy_tasks import HOME, LEAN, lean, toy

BUDGET = {"max_steps": 1500}
PRESETS = {"Preset": ["default", "THESIS"]}


@pytest.mark.parametrize("task", [LEAN, HOME])
def test_every_run_takes_the_tasks_own_test_under_its_own_conditions(task):
    grid = PRESETS | {"sensor_noise": [0, 0.5]}
    results = fastcog.sweep(task, seeds=1, grid=grid, settings=BUDGET | {"check_steps": 3})
    assert len(set(results["test_score"])) > 1
    for run, seed in enumerate(results["seed"]):
        again = fastcog.trial(results.policy(run), task=task, trials=100, seed=seed)
        score = again.capped if task is LEAN else again.returns
        assert results["test_score"][run] == pytest.approx(score.mean())
        assert results["test_steps"][run] == again.steps.sum()


def test_the_test_is_counted_apart_and_changes_nothing_else():
    calls = []

    def counted(*args):
        calls.append(1)
        return lean(*args)

    task, options = toy(counted, success=LEAN.success), {"seeds": 2, "settings": BUDGET}
    tested = fastcog.sweep(task, test_trials=7, test_cap=2, **options)
    assert len(calls) == (tested["total_steps"] + tested["test_steps"]).sum()
    assert tested["test_steps"].tolist() == [14, 14]
    untested = fastcog.sweep(task, test_trials=0, **options)
    assert tested.columns.keys() - untested.columns.keys() == {"test_score", "test_steps"}
    assert [run[1:] for run in contents(tested)] == [run[1:] for run in contents(untested)]


def test_the_size_of_the_test():
    assert final_test(POLE, None, None) == (100, 100_000)
    assert final_test(toy(lean, success=Survive(10**6)), None, None) == (10, 100_000)
    assert final_test(toy(lean, success=Return(steps=20_000)), None, None) == (50, 20_000)
    assert final_test(POLE, "1e3", "1_000_000") == (1000, 10**6)


def test_presets_make_one_column_and_each_row_can_be_repeated(tmp_path):
    grid, out = PRESETS | {"gamma": [0.9, 0.8]}, tmp_path / "a.h5"
    fastcog.sweep(LEAN, seeds=1, grid=grid, settings=BUDGET, out=out)
    results = fastcog.load(out)
    assert results.points[2] == {"preset": "thesis", "gamma": 0.9}
    for run in (1, 2):
        given = {"preset": results["preset"][run], "settings": results.settings(run)}
        assert fastcog.learn(LEAN, seed=results["seed"][run], **given).policy == results.policy(run)
    assert fastcog.plot(results).axes[0].get_xlabel() == "test score"
    assert len(fastcog.sweep(LEAN, seeds=2, grid=grid, settings=BUDGET, out=out)) == 8
    with pytest.raises(InputError, match="test_cap is 12, not 5"):
        fastcog.sweep(LEAN, seeds=3, grid=grid, settings=BUDGET, test_cap=5, out=out)


def test_from_a_spec(tmp_path, capsys):
    spec, out = tmp_path / "spec.toml", tmp_path / "a.h5"
    spec.write_text('task = "pole"\ntest_cap = 2e0\n[grid]\npreset = ["default", "thesis"]\n')
    words = "--seeds=1", "--set=max_steps=2000", "--test-trials=3", "--out", out, "--json"
    assert json.loads(command(capsys, "sweep", spec, *words)[1])["errors"] == 0
    rows = csv.DictReader(StringIO(command(capsys, "report", out, "--csv")[1]))
    found = [(row["preset"], row["test_score"], row["test_steps"]) for row in rows]
    assert found == [("default", "1.0", "6"), ("thesis", "1.0", "6")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"preset": ["default", "theses"]}}, "did you mean 'thesis'"),
        ({"grid": {"preset": [["default"]]}}, "unknown preset"),
        ({"grid": {"preset": "thesis"}}, "needs a list of values"),
        ({"grid": {"preset": ["thesis", "Thesis"]}}, "twice"),
        ({"grid": PRESETS, "preset": "thesis"}, "preset is both a fixed setting and in the grid"),
        ({"test_trials": -1}, "test_trials must be from 0 to 100,000"),
        ({"settings": {"test-trials": 5}}, "top of a spec, or give `test_trials=`"),
        ({"settings": {"Preset": "thesis"}}, "preset is not a setting"),
        ({"grid": {"seed": [1, 2]}}, "seed is not a setting"),
        ({"test_cap": 0}, "test_cap must be from 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        fastcog.sweep("pole", **options)
