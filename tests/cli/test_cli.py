"""The learn, trial, prune, inspect and bench commands."""

import ast
import json
import re
from functools import partial
from pathlib import Path

import pytest

import fastcog
from fastcog.benchmarks import STAGES, WORKLOADS
from sweep_kit import command

SAMPLES = Path(__file__).parents[1] / "samples"
POLE = SAMPLES / "policy-1-learned.json"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    return partial(command, capsys)


@pytest.mark.parametrize("name", fastcog.__all__)
def test_each_public_name_is_there(name):
    assert getattr(fastcog, name).__name__ == name


def test_the_main_job(run):
    status, out, err = run("learn", "POLE", "--seed", "1", "--out", "pole.json", "--json")
    learned = json.loads(out)
    assert (status, err, learned["solved"]) == (0, "", True)
    assert min(learned[key] for key in ("steps", "probe_steps", "check_steps", "seconds")) > 0
    status, out, err = run("trial", "pole.json", "--steps", "1e4", "--trials", "1_0", "--json")
    trials = json.loads(out)
    assert (status, trials["steps"], trials["capped"]) == (0, [10_000] * 10, [True] * 10)
    assert (trials["return"], len(trials["start"]), len(trials["final_state"])) == (
        [0] * 10,
        10,
        10,
    )
    assert "10 of 10 trials" in run("trial", "pole.json", "--steps", "99", "--trials", "10")[1]


@pytest.mark.parametrize("target", [0.3, 0.6, 0.99])
def test_json_holds_whichever_way_the_checks_fall(run, target):
    quick = "--set", f"target={target}", "--set", "check_steps=200", "--set", "nudges=0", "--json"
    for words in (
        ("learn", "pole", "--set", "max_trials=60"),
        ("prune", POLE, "--out", "p.json"),
    ):
        status, out, _ = run(*words, *quick)
        assert json.loads(out)["solved"] is (status == 0)


@pytest.mark.parametrize("words", [("learn", "pole"), ("prune", POLE)])
def test_a_policy_never_replaces_a_results_file(run, words):
    kept = (SAMPLES / "results-v1.h5").read_bytes()
    Path("runs.h5").write_bytes(kept)
    status, _, err = run(*words, "--out", "runs.h5")
    assert (status, "HDF5" in err, Path("runs.h5").read_bytes()) == (2, True, kept)


def test_an_unsolved_run_still_writes_its_policy(run):
    status, out, _ = run("learn", "pole", "--set", "MAX_TRIALS=1", "--out", "pole.json")
    assert (status, out.splitlines()[0]) == (1, "pole: not solved")
    assert fastcog.Policy.load("pole.json").partition.cells == 1


def test_an_option_is_a_keyword_in_python_and_a_flag_in_a_command(run):
    fields = json.loads(POLE.read_text()) | {"task": "own:lean"}
    Path("lean.json").write_text(json.dumps(fields))
    with pytest.raises(fastcog.InputError, match="say where it is with `task=`$"):
        fastcog.trial("lean.json")
    assert run("trial", "lean.json")[2].endswith("say where it is with --task\n")


def test_no_error_outside_the_commands_names_a_flag():
    package = Path(fastcog.__file__).parent
    flags = [
        f"{path.relative_to(package)}:{text.lineno}"
        for path in set(package.rglob("*.py")) - set(package.glob("cli/**/*.py"))
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Raise)
        for text in ast.walk(node)
        if isinstance(text, ast.Constant) and re.search(r"(^|\s)--([a-z]|$)", str(text.value))
    ]
    assert flags == []


def test_prune_and_inspect(run):
    assert run("prune", POLE, "--set", "nudges=0", "--out", "small.json")[0] == 0
    status, out, _ = run("inspect", "small.json", "--steps", "100", "--out", "small.png")
    assert status == 0
    assert "importance" in out
    assert Path("small.png").read_bytes().startswith(b"\x89PNG")
    regions = json.loads(run("inspect", "small.json", "--steps", "100", "--json")[1])["regions"]
    assert len(regions) < 28
    assert sum(region["visits"] for region in regions) == pytest.approx(1)


def test_bench_times_each_piece_and_compares(run, monkeypatch):
    monkeypatch.setattr("fastcog.benchmarks.NAMES", [*WORKLOADS, *STAGES])  # compiling is slow
    status, out, _ = run("bench", "--repeats", "1", "--json")
    timings = json.loads(out)["timings"]
    assert (status, list(timings)) == (0, [*WORKLOADS, *STAGES])
    assert timings["frozen-step-4096"]["operations"] == 1_000_000  # its policy balances
    out = run("bench", "Physics", "--repeats", "2", "--compare", SAMPLES / "bench-1.json")[1]
    [row] = out.splitlines()[2:]
    assert row.startswith("physics-step")
    assert row.endswith("x")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["learn", "pol"], "did you mean 'pole'"),
        (["learn", "pole", "--set", "gamma"], "KEY=VALUE"),
        (["learn", "pole", "--seed", "one"], "seed"),
        (["learn", "pole", "--out", "missing/pole.json"], "cannot write"),
        (["learn", "pole", "--out", "."], "cannot write"),
        (["trial", "\x1b[2Jmissing.json"], r"cannot read \x1b[2Jmissing.json"),
        (["trial", POLE, "--start", "0,0"], "start needs 4 numbers, not 2"),
        (["trial", POLE, "--start", "0,0,nan,0"], "finite"),
        (["trial", POLE, "--steps", "0"], "steps must be from 1"),
        (["trial", POLE, "--trials", "1e9"], "to 1,000,000"),
        (["trial", POLE, "--jobs", "0"], "jobs"),
        (["prune", SAMPLES / "policy-1-boxes.json", "--out", "out.json"], "only prototypes"),
        (["inspect", POLE, "--out", "picture.txt"], ".png"),
        (["bench", "lookpu"], "did you mean 'lookup'"),
        (["bench", "--task", "pol"], "did you mean 'pole'"),
        (["bench", "--compare", POLE], "not a fastcog-bench file"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(run, args, message):
    status, out, err = run(*args)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert list(Path().iterdir()) == []
