"""Reports and closing summaries claim no more than was run."""

import json
from dataclasses import replace
from math import nan

import pytest

import fastcog
from fastcog.runs.fanout import fan_out
from sweep_kit import TESTS, command, toy_job, toy_run

INTERVAL = {"score_low": 0.5, "score_high": 1.0, "score_trials": 6, "ended_early": 0.25}


def run(point, seed, on_slice, diverged=(), columns=None, solved=True):
    result = toy_run(point, seed, on_slice)
    tested = {"test_score": nan if seed in diverged else float(seed), "solved": solved}
    return result._replace(row=result.row | tested | (columns or {}))


def sweep(settings=None, test_cap=10**6, seeds=12, out=None, **options):
    settings = {"target": 0.6, "confirm": True, "check_steps": 10**6} | (settings or {})
    identity = {"settings": settings, "test_trials": 10, "test_cap": test_cap}
    job = replace(toy_job(identity=identity, run=run, **options), kind="learn")
    return fan_out(job, seeds=seeds, out=out)


def closing_summary(results, capsys, monkeypatch):
    monkeypatch.setattr("fastcog.runs.sweeps.sweep", lambda *_, **__: results)
    return command(capsys, "sweep", "pole", "--out=a.h5")[1]


def test_runs_whose_score_is_nan_are_counted_named_and_ranked_lowest(capsys, monkeypatch):
    results = sweep(diverged=(4, 10, 11))
    report = fastcog.report(results)
    for text in (str(report), report.to_markdown(), closing_summary(results, capsys, monkeypatch)):
        assert "The test score is NaN in 3 of the 12 runs: 4, 10-11." in text
    assert "errors 0; NaN scores 3" in str(report)
    assert report.to_dict()["points"][0]["nan_runs"] == [4, 10, 11]
    assert report.points[0].measures["test_score"]["median"].value == 2.5
    assert fastcog.report([results, sweep()]).beats(0, 1).value == (41 + 9 / 2) / 144
    assert "NaN" not in str(fastcog.report(sweep()))


def test_a_learners_score_is_named_only_if_trials_gave_it():
    assert "NaN" not in str(fastcog.report(sweep(columns={"score": nan, "score_trials": 0})))
    text = str(fastcog.report(sweep(columns={"score": nan, "score_trials": 5})))
    assert "The score is NaN in 12 of the 12 runs: 0-11." in text


def test_runs_with_no_target_are_neither_solved_nor_unsolved(capsys, monkeypatch):
    results = sweep({"target": None}, solved=False)
    report = fastcog.report([results, results])
    for text in (str(report), report.to_latex(), closing_summary(results, capsys, monkeypatch)):
        assert "no target" in text
        assert not any(claim in text for claim in ("solved 0", "0/12", "nsolved"))
    figure = fastcog.plot(results)
    assert "12 runs (12 with no target)" in figure.get_suptitle()
    assert not any("solved" in ax.get_ylabel() for ax in figure.axes)


def test_a_note_that_holds_for_some_methods_names_them():
    report = fastcog.report({"full": sweep(), "short": sweep({"check_steps": 70})})
    assert "70 steps, short of the task's 1,000,000 (short)." in str(report)


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"test_cap": 500}, "The test has trials of up to 500 steps"),
        ({"settings": {"check_steps": 70}}, "Solving was judged on trials of up to 70 steps"),
        ({"settings": {"confirm": False, "trial_steps": 9}}, "judged on trials of up to 9 steps"),
    ],
)
def test_trials_shorter_than_the_tasks_are_named(options, note, capsys, monkeypatch):
    results = sweep(**options)
    for text in (str(fastcog.report(results)), closing_summary(results, capsys, monkeypatch)):
        assert f"{note}, short of the task's 1,000,000." in text
    assert "short of" not in str(fastcog.report(sweep()))


def test_files_with_and_without_a_scores_interval_report_together(tmp_path, capsys):
    new, old = tmp_path / "new.h5", TESTS / "samples" / "results-v2.h5"
    results = sweep(columns=INTERVAL, out=new)
    assert fastcog.merge([new], out=tmp_path / "copy.h5")["score_trials"].tolist() == [6] * 12
    report = fastcog.report([sweep(), results])
    header, lacking, *_, having = (row.split(",") for row in report.to_csv().splitlines())
    at = header.index("score_low")
    assert (lacking[at], having[at]) == ("", "0.5")
    status, out, _ = command(capsys, "report", old, "--json")
    assert (status, json.loads(out)["points"][0]["nan_runs"]) == (0, [])
