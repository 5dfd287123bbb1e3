import csv
import json
import subprocess
import sys
from io import StringIO

import numpy as np
import pytest

import fastcog
from fastcog.reports.intervals import rate, rate_difference, resample
from fastcog.runs.fanout import fan_out
from sweep_kit import TESTS, command, toy_job, toy_run

LIFTS = [{"lift": 0}, {"lift": 100}]


@pytest.mark.parametrize(
    ("successes", "runs"), [(0, 20), (1, 29), (15, 148), (81, 263), (10, 10), (1, 1)]
)
def test_wilsons_interval_solves_its_quadratic(successes, runs):
    share, k = successes / runs, 1.959964**2 / runs
    roots = sorted(np.roots([1 + k, -2 * share - k, share**2]))
    assert rate(successes, runs) == pytest.approx([share, *roots], abs=1e-6)


def test_the_difference_of_rates_combines_the_two_intervals():
    # 56/70 has the interval [0.6918, 0.8770], and 48/80 has [0.4905, 0.7004].
    assert rate_difference(rate(56, 70), rate(48, 80)) == pytest.approx(
        [0.2, 0.0524, 0.3339], abs=1e-4
    )


def test_bootstrap_intervals_have_the_width_that_theory_gives():
    first, second = np.random.default_rng(1).normal(size=(2, 400))
    one, other = resample(first, 0), resample(second, 1)
    error = first.std() / 20
    mean = one["mean"].estimate()
    assert mean == pytest.approx(first.mean() + np.array([0, -1.96, 1.96]) * error, abs=0.01)
    median = one["median"].estimate()
    assert median == pytest.approx([np.median(first), *np.sort(first)[[180, 219]]], abs=0.02)
    difference = one["mean"].minus(other["mean"]).estimate()
    width = 3.92 * np.hypot(error, second.std() / 20)
    assert difference.high - difference.low == pytest.approx(width, rel=0.08)


def test_every_run_counts_and_points_are_compared():
    results = fan_out(toy_job(points=LIFTS, broken=[2]), seeds=5)
    first, second = fastcog.report(results).points
    assert (first.runs, first.solved, first.unsolved, first.errors) == (5, 1, 3, 1)
    assert first.success == rate(1, 5)
    assert first.measures["score"]["mean"].value == (0 + 4 + 6 + 8) / 4
    assert first.measures["size"]["median"].value == 5
    assert first.difference is None
    assert second.difference.success.value == pytest.approx(0.8)
    gain = second.difference.measures["score"]["mean"]
    assert 95 < gain.low < gain.value == 100.5 < gain.high < 106
    assert fastcog.report(results, baseline=1).points[0].difference.success.value == pytest.approx(
        -0.8
    )
    text = str(fastcog.report(results))
    assert "minus point 0" in str(fastcog.report(results, full=True))
    assert "solved 1 of 5, 20.0% [3.6%, 62.4%]; unsolved 3; errors 1" in text
    assert "1 x ZeroDivisionError: seed 2" in text
    assert text == str(fastcog.report(results))


@pytest.mark.parametrize(
    ("options", "job", "expected"),
    [
        ({"seeds": 1}, {}, " 0/1 "),
        ({"seeds": 1}, {"broken": [0, 1]}, "errors 1"),
        ({"seeds": 2}, {"broken": [0, 2]}, "errors 2"),
        ({"seeds": 3, "shard": "2/2"}, {}, "no runs yet"),
        ({"seeds": 1, "shard": "5/5"}, {}, "no runs yet"),
        ({"seeds": 3}, {"bias": np.inf}, "inf"),
    ],
)
def test_too_few_runs_give_no_interval_and_no_fault(tmp_path, capsys, options, job, expected):
    out = tmp_path / "a.h5"
    fan_out(toy_job(points=LIFTS, **job), out=out, **options)
    status, text, complaint = command(capsys, "report", out)
    assert (status, complaint) == (0, "")
    assert expected in text
    assert "nan" not in text
    measures = json.loads(command(capsys, "report", out, "--json")[1])["points"][0]["measures"]
    assert "score" not in measures or measures["score"]["mean"]["low"] is None


@pytest.mark.parametrize("name", ["sweep.h5", "evaluate.h5"])
def test_the_usual_report_fits_a_screen_and_the_full_one_has_all(name, capsys):
    path = TESTS / "samples" / "0.2.0" / name
    short, full = (command(capsys, "report", path, *more)[1] for more in ([], ["--full"]))
    assert len(short.splitlines()) <= 24
    assert max(map(len, short.splitlines())) <= 100
    assert all(measure in full for measure in fastcog.report(path).points[0].measures)


def test_a_long_table_says_what_it_leaves_out():
    results = fan_out(toy_job(points=[{"lift": k} for k in range(23)]), seeds=1)
    assert "lift=19 " in (short := str(fastcog.report(results)))
    assert "and 3 more points" in short
    assert "more points" not in str(fastcog.report(results, full=True))


def test_missing_runs_are_named(tmp_path):
    fan_out(toy_job(), seeds=4, shard="1/2", out=tmp_path / "a.h5")
    assert "This is shard 1/2" in str(fastcog.report(tmp_path / "a.h5"))
    with pytest.warns(UserWarning, match="shard 2/2"):
        merged = fastcog.merge([tmp_path / "a.h5"], out=tmp_path / "b.h5")
    assert "Incomplete: 2 runs are missing (1, 3)." in str(fastcog.report(merged))


def test_users_text_stays_text():
    def run(point, seed, on_slice):
        if seed == 1:
            raise ValueError("\x1b[2J\nboom")
        result = toy_run(point, seed, on_slice, bias=-5)
        return result._replace(row=result.row | {"note": "=1+1"})

    report = fastcog.report(fan_out(toy_job(points=[{"name": "@a,\x1b"}], run=run), seeds=2))
    good, bad = csv.DictReader(StringIO(report.to_csv()))
    assert (good["note"], good["name"], good["score"]) == ("'=1+1", r"'@a,\x1b", "-5")
    assert (bad["status"], bad["solved"], bad["size"]) == ("error", "False", "")
    assert "\x1b" not in report.to_csv() + str(report)


def test_reading_results_does_not_load_numba():
    code = "import fastcog, sys; fastcog.report(sys.argv[1]).to_csv(); exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, TESTS / "samples" / "results-v1.h5"], check=True)
