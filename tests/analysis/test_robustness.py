"""Each cell of a grid is a call of `trial`, with an interval that SciPy agrees with."""

import json
from itertools import product

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import fastcog
from fastcog.cli import app
from sweep_kit import TESTS
from toy_tasks import toy

SAMPLES = TESTS / "samples" / "0.2.0"
WEIGHTS = [0.05, 0.1, 1.0, 0.25]
BALANCE = fastcog.Policy(
    task="pole",
    partition=fastcog.Prototypes(scale=[1] * 4, prototypes=[[-w for w in WEIGHTS], WEIGHTS]),
    action=[0, 1],
)
CENTRE = fastcog.Policy(
    task="own:task", partition=fastcog.Prototypes(scale=[1], prototypes=[[-1], [1]]), action=[1, 0]
)


def wander(p, state, action, rng):
    gust = fastcog.uniform(rng, -0.1, 0.1) if state[0] > 0 else 0.0  # it draws only at times
    x = state[0] + (p.push if action else -p.push) + p.wind + gust
    return (x,), -abs(x), False


WANDER = toy(wander, params={"push": 0.2, "wind": 0.0}, success=fastcog.Return(-3, steps=10))


def test_shares_are_those_of_trial_with_wilsons_intervals():
    grid = {"delay": [2, 0, 3], "sensor_noise": [0.05, 0.2]}
    fixed, run = (
        {"half_length": "0.3:1.5"},
        {"steps": 80, "trials": 30, "seed": 3},
    )
    found = fastcog.robustness(BALANCE, grid, settings=fixed, jobs=2, **run)
    assert found.score.shape == (3, 2)
    assert np.ptp(found.score) > 0.3
    for row, column in ((0, 0), (0, 1), (2, 0), (2, 1)):  # which share their compiled code
        cell = {"delay": grid["delay"][row], "sensor_noise": grid["sensor_noise"][column]}
        lasted = int(fastcog.trial(BALANCE, settings=fixed | cell, **run).capped.sum())
        interval = stats.binomtest(lasted, 30).proportion_ci(method="wilson")
        assert found.score[row, column] == lasted / 30
        assert (found.low[row, column], found.high[row, column]) == pytest.approx(interval)


@pytest.mark.parametrize("fixed", [{}, {"wind": "-0.1:0.1"}])
def test_returns_are_those_of_trial_with_students_intervals(fixed):
    grid = {"push": [0.1, 0.3], "delay": [0, 1, 5], "sensor_noise": [0, 0.2]}
    found = fastcog.robustness(CENTRE, grid, task=WANDER, trials=4, settings=fixed)
    for at, values in zip(np.ndindex(2, 3, 2), product(*grid.values()), strict=True):
        cell = fixed | dict(zip(grid, values, strict=True))
        returns = fastcog.trial(CENTRE, task=WANDER, trials=4, settings=cell).returns
        assert found.score[at] == returns.mean()
        interval = stats.ttest_1samp(returns, 0).confidence_interval()
        assert (found.low[at], found.high[at]) == pytest.approx(interval)
    assert found.total_steps == 12 * 4 * 10


@pytest.mark.parametrize(("steps", "target"), [(None, -3), (10, -3), (2, None)])
def test_a_returns_target_holds_only_over_the_tasks_own_steps(steps, target):
    found = fastcog.robustness(CENTRE, {"push": np.array(0.1)}, task=WANDER, trials=2, steps=steps)
    assert (found.target, found.axes) == (target, {"push": (0.1,)})


def test_a_target_is_met_only_at_the_tasks_full_length():
    grid = {"sensor_noise": [0.12]}
    found = fastcog.robustness(SAMPLES / "pole.json", grid, trials=32)
    assert (found.score, found.steps, found.verdict) == (0, 10**6, "0.6, met in 0 of 1 cells")
    short = fastcog.robustness(SAMPLES / "pole.json", grid, trials=32, steps=10_000)
    assert short.score >= short.target == 0.6
    labels = [text.get_text() for text in fastcog.plot(short).legends[0].get_texts()]
    assert short.verdict.startswith("0.6 at 1,000,000 steps, not tested;")
    assert "0.6 at 10,000 steps (the target is at 1,000,000)" in labels


def test_one_lucky_trial_does_not_count_as_many():
    lucky = SAMPLES / "lucky-double-pole.json"
    assert fastcog.trial(lucky, trials=1).capped.all()
    assert 0 < fastcog.robustness(lucky, {"force": [10]}).high < 0.3


def test_a_large_grid_has_short_trials_and_says_that_the_target_is_untested():
    found = fastcog.robustness(SAMPLES / "pole.json", {"force": "9:11:21"})
    assert (found.steps, found.score.min(), found.target) == (10_000, 1, 0.6)
    assert found.verdict.startswith("0.6 at 1,000,000 steps, not tested;")


@pytest.mark.parametrize("reward", [-0.1, 0.1, 0.7])
def test_returns_that_all_equal_the_target_meet_it(reward):
    success = fastcog.Return(reward, steps=1)
    task = toy(lambda p, s, a, rng: (s, reward, True), params={"k": 1}, success=success)
    found = fastcog.robustness(CENTRE, {"k": [1]}, task=task)
    assert found.verdict == f"{reward}, met in 1 of 1 cells"
    assert fastcog.explain(CENTRE, task=task).verdict == f"The rules meet the target of {reward}."


def test_an_axis_replaces_the_range_that_was_learned_over():
    stored = {"delay": 1, "ranges": {"push": (0.1, 0.4)}}
    policy = fastcog.Policy(**dict(CENTRE) | {"conditions": stored})
    found = fastcog.robustness(policy, {"Task.PUSH": "0.1:0.5:5"}, task=WANDER, trials=1)
    assert found.axes == {"push": (0.1, 0.2, 0.3, 0.4, 0.5)}
    assert (found.learned_at, found.fixed) == ("push=0.1:0.4", "delay=1")
    alone = fastcog.trial(CENTRE, task=WANDER, trials=1, settings={"push": 0.3, "delay": 1})
    assert found.score[2] == alone.returns[0]
    assert np.isnan(found.low).all()


def test_progress_counts_the_steps_and_may_stop_the_run():
    told = []
    run = {"grid": {"push": [1, 2]}, "task": WANDER, "trials": 5}
    fastcog.robustness(CENTRE, progress=lambda *counts: told.append(counts), **run)
    assert told[-1] == (100, 100)

    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fastcog.robustness(CENTRE, progress=stop, **run)


@pytest.mark.parametrize("stored", [None, {"ranges": {"push": (0.15, 0.9)}}, {"delay": 9}])
@pytest.mark.parametrize("names", [["push"], ["push", "delay"]])
def test_the_picture_marks_where_the_policy_was_learned(stored, names):
    grid = {name: {"push": [0.4, 0.1, 0.2], "delay": [0, 1]}[name] for name in names}
    policy = fastcog.Policy(**dict(CENTRE) | {"conditions": stored})
    found = fastcog.robustness(policy, grid, task=WANDER, trials=2)
    figure = fastcog.plot(found)
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    off = len(names) == 2 and stored == {"delay": 9}
    assert labels[-1] == f"learned at {found.learned_at}" + ", off the grid" * off
    if len(names) == 2:
        ax = figure.axes[0]
        assert np.array_equal(ax.images[0].get_array(), found.score[[1, 2, 0]].T)
        if not stored:
            assert ax.lines[-1].get_xydata().tolist() == [[1, 0]]


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BALANCE.save("pole.json")
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def test_the_command_prints_a_table_or_json_and_draws(command, tmp_path):
    line = "robustness pole.json --grid force=0,10 --steps 200 --trials 20"
    assert command(line).splitlines()[-2].split() == ["0", "0.00", "[0.00,", "0.16]"]
    line += " --grid gravity=9:10:3"
    assert command(line).splitlines()[-1].split() == ["10", "1.00", "1.00", "1.00"]
    fields = json.loads(command(f"{line} --json --out map.svg"))
    assert list(fields["axes"].items()) == [("force", [0, 10]), ("gravity", [9, 9.5, 10])]
    assert fields["score"] == [[0] * 3, [1] * 3]
    assert (fields["low"][0], fields["high"][1]) == ([0] * 3, [1] * 3)
    assert (tmp_path / "map.svg").stat().st_size
    assert "force=0 (not 10)" in command("trial pole.json --set force=0")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--grid force", "needs KEY=A,B,C"),
        ("--grid force=", "each value of force must be a finite number"),
        ("--grid force=1:2", "A,B,C or LOW:HIGH:COUNT"),
        ("--grid force=1:2:0", "COUNT of force must be from 1"),
        ("--grid force=1:2:1", "at least 2"),
        ("--grid force=1:2:1e9", "from 1 to 10,000"),
        ("--grid force=1,1.0", "has 1 twice"),
        ("--grid force=-1,1", "force must be from 0"),
        ("--grid delay=-1,1", "delay must be from 0"),
        ("--grid delay=0:1:3", "0.5 is not a whole number"),
        ("--grid noise=1", "unknown parameter or condition 'noise'"),
        ("--grid force=1 --grid force=2", "force is given twice"),
        ("--grid force=1 --grid FORCE=2", "force is given twice"),
        ("--grid force=1 --set force=2", "both a fixed setting and in the grid"),
        ("--grid force=1:2:101 --grid dt=1:2:100", "10,100 cells, over the limit of 10,000"),
        ("--grid force=1,2 --trials 1e6", "over the limit of 1,000,000 in all"),
        ("--grid force=1 --grid dt=1 --grid delay=1 --out a.png", "one or two axes, not 3"),
        ("--grid force=1 --out a.jpg", "ends in .png"),
    ],
)
def test_a_bad_grid_is_refused(command, options, message):
    with pytest.raises(fastcog.InputError, match=message):
        command(f"robustness pole.json {options}")


@pytest.mark.parametrize("grid", [{}, {"push": []}, {"push": None}, {"push": [[1, 2]]}])
def test_a_bad_grid_from_python_is_refused(grid):
    with pytest.raises(fastcog.InputError):
        fastcog.robustness(CENTRE, grid, task=WANDER)
