"""Several files side by side: the statistics, the tables and the picture."""

import csv
import json
import re
import shutil
import subprocess
from dataclasses import replace
from io import StringIO
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import fastcog
from fastcog import InputError
from fastcog.reports.comparison import COMPACT, entry
from fastcog.reports.intervals import Estimate, chance_above, iqm, resample
from fastcog.runs.fanout import fan_out
from fastcog.tasks.builtin import PUCK
from sweep_kit import TESTS, command, toy_job, toy_run
from toy_tasks import HOME, LEAN

OLD, EVALUATION = TESTS / "samples" / "results-v1.h5", TESTS / "samples" / "0.1.0" / "evaluate.h5"
HOSTILE = r"[1] *a_b* \input{x} 5% & $#^~ <b>|`--''`\ ![a](b) θ" + "\n\x1b"


@pytest.fixture(autouse=True)
def _in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def scored(point, seed, on_slice, lift=0, broken=(), columns=()):
    """With seeds from 0, the test scores are the seeds, lifted."""
    result = toy_run(point, seed, on_slice, broken)
    measures = {"test_score": float(seed + lift), "total_steps": 100 * (seed + 1), "regions": 2}
    return result._replace(row=result.row | measures | dict(columns))


def sweep(
    out=None, preset="default", points=({},), identity=(), task=None, seeds=range(8), **options
):
    test = {"preset": preset, "test_trials": 100, "test_cap": 50, "settings": {"gamma": 0.9}}
    job = replace(toy_job(points, test | dict(identity), scored, **options), kind="learn")
    return fan_out(replace(job, task=task or job.task), seeds=seeds, out=out)


@pytest.mark.parametrize("runs", [1, 2, 3, 4, 7, 10, 101])
def test_the_interquartile_mean_is_scipys(runs):
    values = np.random.default_rng(runs).lognormal(size=(3, runs))
    assert iqm(values) == pytest.approx(stats.trim_mean(values, 0.25, axis=1))
    assert np.isnan(iqm(np.append(values[0], np.nan)))


def test_its_interval_is_that_of_a_plain_bootstrap():
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=60)
    draws = stats.trim_mean(rng.choice(values, (20_000, 60)), 0.25, axis=1)
    expected = [stats.trim_mean(values, 0.25), *np.quantile(draws, [0.025, 0.975])]
    assert resample(values, 3)["iqm"].estimate() == pytest.approx(expected, rel=0.03)
    assert resample(values, 0)["iqm"].estimate() == pytest.approx(expected, rel=0.03)


def test_the_chance_of_beating_counts_pairs_and_half_of_the_ties():
    rng = np.random.default_rng(0)
    first, second = rng.integers(1, 7, 30) * 1.0, rng.integers(0, 6, 20) * 1.0
    found = chance_above(first, second)
    assert found.value == pytest.approx(stats.mannwhitneyu(first, second).statistic / 600)
    ours, theirs = rng.choice(first, (4000, 30, 1)), rng.choice(second, (4000, 1, 20))
    draws = ((ours > theirs) + (ours == theirs) / 2).mean((1, 2))
    assert found[1:] == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.02)
    assert found == chance_above(first, second)
    assert chance_above(first[:1], first[:1]) == pytest.approx([0.5, np.nan, np.nan], nan_ok=True)
    assert np.isnan([chance_above(first, x).value for x in ([], np.array([1, np.nan]))]).all()


def test_points_are_numbered_on_through_the_files(capsys):
    sweep("a.h5", points=[{"alpha": 1}, {"alpha": 2}])
    sweep("b.h5", preset="thesis", lift=2, broken=[7])
    report = fastcog.report(["a.h5", Path("b.h5")], baseline=1)
    assert [x.measures["test_score"]["iqm"].value for x in report.points] == [3.5, 3.5, 5]
    assert report.beats(2, 1).value == (sum(x + 0.5 for x in range(2, 8)) + 8) / 56
    assert report.beats(2, 0, "regions").value == 0.5
    text = command(capsys, "report", "a.h5", "b.h5", "--baseline=1")[1]
    assert text == f"{report}\n"
    assert re.search(r"\n1 +a: alpha=2 +6/8 +3.5 \[.*\] +baseline +450 ", text)
    assert re.search(r"\n2 +b +5/8 +5 \[.*\] +67.9% \[", text)
    assert "the counts solved do not compare" in text
    assert "runs that raised an error: 1." in text
    points = json.loads(command(capsys, "report", "a.h5", "b.h5", "--json")[1])["points"]
    assert [x["file"] for x in points] == ["a", "a", "b"]
    assert (points[0]["beats_baseline"], points[1]["beats_baseline"]["value"]) == (None, 0.5)


def test_the_csv_has_the_settings_in_which_files_differ():
    other = sweep(preset="thesis", identity={"settings": {"gamma": 0.9, "alpha": 3, "size": 1}})
    text = fastcog.report({"=a": sweep(points=[{"alpha": 1}]), "b": other}).to_csv()
    assert text.startswith("file,run,seed,status,point,preset,alpha,settings.size,solved,")
    rows = [row[:8] for row in csv.reader(StringIO(text))]
    assert rows[2] == ["'=a", "1", "1", "solved", "0", "default", "1", ""]
    assert rows[10] == ["b", "1", "1", "solved", "0", "thesis", "3", "1"]


def test_files_of_one_name_are_told_apart_by_their_folders():
    for folder in "ab":
        Path(folder).mkdir()
        sweep(f"{folder}/x.h5")
    names = [name for name, _ in fastcog.report(sorted(Path().glob("*/x.h5"))).sweeps]
    assert names == [str(Path("a/x.h5")), str(Path("b/x.h5"))]


@pytest.mark.parametrize(
    ("identity", "note"),
    [
        ({"test_cap": 7}, "The tests differ: 100 trials of up to 50 steps; 100 trials of up to 7"),
        ({"settings": {"delay": 1, "sensor_noise": 0}}, "these differ in delay."),
    ],
)
def test_an_unfair_comparison_says_so(identity, note):
    assert note not in fastcog.report([sweep(), sweep()]).to_latex()
    assert note in fastcog.report([sweep(), sweep(identity=identity)]).to_latex()


def test_so_does_one_of_evaluations():
    def evaluation(points):
        job = toy_job(points, {"preset": "curve", "settings": {"test_trials": 9}}, scored)
        return fan_out(replace(job, kind="evaluate", task=LEAN), seeds=2)

    same, other = evaluation([{"test_cap": 50}]), evaluation([{"test_cap": 7, "start": [0]}])
    notes = fastcog.report([same, same]).to_markdown()
    assert "differ" not in notes
    assert "runs on task, with" in notes
    notes = fastcog.report([same, other]).to_markdown()
    assert "The tests differ: 9 trials of up to 50 steps; 9 trials of up to 7 steps." in notes
    assert "these differ in start." in notes


def test_a_released_file_has_the_new_columns_empty():
    rows = list(csv.DictReader(StringIO(fastcog.report(OLD).to_csv())))
    assert {row[name] for row in rows for name in ("test_score", "total_steps", "score")} == {""}
    assert all(row["steps"] for row in rows)
    report = fastcog.report([sweep(), OLD])
    assert re.search(r"\| results-v1: [^|]+\| \d+/\d+ \|  \|  \|  \| \d", report.to_markdown())
    assert "nan" not in str(report) + report.to_latex()
    texts = [text.get_text() for ax in fastcog.plot([sweep(), OLD]).axes for text in ax.texts]
    assert "not measured" in texts
    assert len(fastcog.plot([OLD, OLD]).axes[0].lines) == 4  # curves, for want of test scores


def test_evaluations_are_compared_by_their_score():
    report = fastcog.report([EVALUATION, EVALUATION])
    assert report.beats(2, 0).value == 0.5
    assert report.to_markdown().startswith("| method | solved | score | beats baseline | steps |")


@pytest.mark.parametrize("name", ["report", "plot"])
@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["pole.h5", "puck.h5"], "cannot compare pole with puck: they are of different tasks"),
        (["home.h5", "lean.h5"], "the code of own:task is not the same"),
        (["puck.h5", EVALUATION], "one holds learn runs, and the other evaluate runs"),
        (["pole.h5", "absent.h5"], "absent.h5"),
        (["pole.h5", "pole.h5", "--baseline=2"], "baseline must be from 0 to 1"),
        (["pole.h5"] * 101, "from 1 to 100"),
    ],
)
def test_files_that_do_not_compare_get_one_line(capsys, name, files, message):
    for file, task in {"pole.h5": None, "puck.h5": PUCK, "home.h5": HOME, "lean.h5": LEAN}.items():
        if file in files:
            sweep(file, task=task)
    status, out, complaint = command(capsys, name, *files, *["--out=a.png"] * (name == "plot"))
    assert (status, out, complaint.count("\n")) == (2, "", 1)
    assert message in complaint


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["report", OLD, "--format=html"], "unknown format"),
        (["report", OLD, "--format=latex", "--csv"], "--format or --csv"),
        (["plot", OLD, "--out=a.png", "--measures=test_score"], "had no final test"),
        (["plot", OLD, "--out=a.png", "--measures=length,test_score"], "give it alone"),
        (["plot", OLD, OLD, "--out=a.png", "--run=0"], "not from several"),
    ],
)
def test_options_that_do_not_fit(capsys, words, message):
    status, _, complaint = command(capsys, *words)
    assert (status, message in complaint) == (2, True)


def test_a_list_holds_only_results():
    with pytest.raises(InputError, match="each source must be a Results or a path, not 3"):
        fastcog.report([OLD, 3])


def test_markdown_shows_a_name_as_it_is(capsys):
    text = fastcog.report({HOSTILE: sweep(), "b": sweep(lift=-9)}).to_markdown()
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    cells = [token.children for token in tokens if token.type == "inline"][:-1]
    assert len(cells) == 3 * 6
    assert [(x.type, x.content) for x in cells[6]] == [("text", HOSTILE[:-2] + r"\n\x1b")]
    assert command(capsys, "report", OLD, "--format=Markdown")[1].startswith("| method |")


def test_latex_holds_no_command_of_the_users():
    text = fastcog.report({HOSTILE: sweep(), "b": sweep(lift=-9)}).to_latex()
    assert text.isascii()
    assert not {"input", "n", "x"} & set(re.findall(r"\\([a-z]+)", text))
    rows = [line for line in text.splitlines() if line.endswith(r"\\")]
    assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {5}
    assert not re.search(r"(?<!\\)[%#_^~]", text[text.index("caption") :])
    if shutil.which("pdflatex"):
        page = rf"\documentclass{{article}}\begin{{document}}{text}\end{{document}}"
        Path("a.tex").write_text(page)
        subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], check=True, input=b"")


def test_the_picture_shows_what_the_report_says():
    budgets = [{"max_steps": 10}, {"max_steps": 20}]
    sources = {"$a": sweep(points=budgets), "b": sweep(lift=2)}
    figure, report = fastcog.plot(sources, out="a.svg", baseline=2), fastcog.report(sources)
    scores, chances, costs = figure.axes
    assert [x.get_text() for x in scores.get_yticklabels()][1:] == [r"\$a: max_steps=20", "b"]
    value, *interval = report.points[2].measures["test_score"]["iqm"]
    assert [line.get_xdata().tolist() for line in scores.lines[4:]] == [interval, [value]]
    assert chances.lines[1].get_xdata() == report.beats(0, 2).value
    assert costs.lines[0].get_xydata().tolist() == [[100 * (k + 1), k] for k in range(8)]
    assert costs.lines[-1].get_xydata().tolist() == [[450, 3.5]] * 2
    assert len(fastcog.plot(sweep(), measures="Test_Score").axes) == 2


def test_costs_are_the_learning_steps_where_a_file_can_tell():
    new, old = sweep(columns={"score_steps": 85}), sweep()
    report = fastcog.report({"new": new, "old": old})
    assert [x.measures["learning_steps"]["iqm"].value for x in report.points] == [365, 450]
    assert "| learning steps |" in report.to_markdown()
    assert "old does not count its confirmations apart" in str(report)
    costs = fastcog.plot([new, old]).axes[-1]
    assert costs.lines[0].get_xdata().tolist() == [100 * k + 15 for k in range(8)]
    # Run 2's curve goes on to step 30, but the last 285 of its 300 steps confirmed it.
    curves = fastcog.plot(sweep(columns={"score_steps": 285}, seeds=[2]), measures="score")
    assert curves.axes[0].lines[0].get_xydata()[-1].tolist() == [15, 5]


def test_curves_of_several_files_share_their_axes():
    figure = fastcog.plot({"a": sweep(), "b": sweep()}, measures="score", average="iqm", points=[1])
    (line,) = figure.axes[0].lines
    final = [seed + seed % 3 + 1 for seed in range(8)]
    assert (line.get_label(), line.get_ydata()[-1]) == ("b", stats.trim_mean(final, 0.25))


def test_costs_are_brief():
    assert str(entry(Estimate(999_600, 12.34, 2_146_596_000), COMPACT)) == "1M [12.3, 2.15G]"
