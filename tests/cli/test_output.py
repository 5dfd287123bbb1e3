"""Commands as scripts see them: the exit status, and standard output that is real."""

import csv
import errno
import json
import os
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from io import StringIO

import numba
import pytest

import fastcog
from fastcog.cli import output
from fastcog.runs.fanout import fan_out
from fastcog.tasks.builtin import GRIDWORLD
from fastcog_kernels.cpu.kernel import Kernel
from sweep_kit import TESTS, command, toy_job


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("output") / "a.h5"
    fan_out(replace(toy_job(points=[{"θ": 1}]), task=GRIDWORLD), seeds=600, out=out)
    return out


def run(*words, stdout=subprocess.PIPE, limit=None, **variables):
    def limit_file_size():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    return subprocess.run(
        [sys.executable, "-m", "fastcog", *words],
        env=os.environ | variables,
        stdout=stdout,
        stderr=subprocess.PIPE,
        preexec_fn=limit and limit_file_size,
    )


def test_any_encoding_will_do_and_csv_is_utf_8(results):
    table = run("report", results, "--csv", PYTHONIOENCODING="cp1252")
    assert [row["θ"] for row in csv.DictReader(StringIO(table.stdout.decode()))] == ["1"] * 600
    merged = run("merge", results, "--out", results.with_name("θ.h5"), PYTHONIOENCODING="cp1252")
    assert merged.returncode == 0
    assert rb"\u03b8.h5: 600 runs" in merged.stdout


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.unix
def test_output_that_is_cut_short_is_a_failure(results, tmp_path, unbuffered):
    with open(tmp_path / "a.csv", "wb") as file:
        limits = {"limit": 8192, "PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
        done = run("report", results, "--csv", stdout=file, **limits)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
    assert b"File too large: 'standard output'" in done.stderr


@pytest.mark.unix
@pytest.mark.parametrize(
    ("words", "name"),
    [(["export"], "a.json"), (["export"], "a.c"), (["plot", "--steps=0"], "a.png")],
)
def test_a_failed_write_names_its_file_and_keeps_the_old_one(
    capsys, monkeypatch, tmp_path, words, name
):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", full_disk)
    (tmp_path / name).touch()
    policy = TESTS / "samples" / "policy-1-hyperplane.json"
    status, _, complaint = command(capsys, *words, policy, "--out", name)
    assert (status, complaint.count("\n")) == (2, 1)
    assert f"No space left on device: '{name}'" in complaint
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [(name, b"")]


WALK = """
import fastcog

def step(p, state, action, rng):
    during_step()
    return (state[0] + 0.1 * action,), -1.0, state[0] > 1

walk = fastcog.Task(
    step=step, extents={"x": (0, 1)}, actions=2, success=fastcog.Return(None, 20), compiled=False
)
"""
CHATTY = """
import atexit, ctypes, os, subprocess, sys

STREAM = sys.stdout

def during_step():
    print("python")
    print("kept", file=STREAM)
    print("original", file=sys.__stdout__)
    os.write(1, b"descriptor\\n")
    ctypes.CDLL(None).puts(b"stdio")

during_step()
subprocess.run(["echo", "child"])
atexit.register(print, "exit")
"""
TERMINATED = """
import itertools, os, signal

CALLS = itertools.count()

def during_step():
    if next(CALLS) == 5000:
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)
"""


@pytest.mark.unix
@pytest.mark.parametrize("name", ["trial", "explain"])
def test_nothing_that_a_simulator_prints_spoils_json(tmp_path, name):
    (tmp_path / "walk.py").write_text(CHATTY + WALK)
    partition = fastcog.Prototypes(scale=[1], prototypes=[[0]])
    fastcog.Policy(task="own:task", partition=partition, action=[1]).save(tmp_path / "p.json")
    done = run(name, tmp_path / "p.json", "--task", tmp_path / "walk.py", "--json")
    assert done.returncode == 0
    assert json.loads(done.stdout)
    for word in ("python", "kept", "original", "descriptor", "stdio", "child", "exit"):
        assert word in done.stderr.decode()


def test_sigterm_saves_the_best_policy_even_when_it_is_sent_twice(tmp_path):
    (tmp_path / "walk.py").write_text(TERMINATED + WALK)
    done = run("learn", tmp_path / "walk.py", "--out", tmp_path / "p.json")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (130, b"fastcog: interrupted")
    assert fastcog.Policy.load(tmp_path / "p.unconfirmed.json").confirmed is False


@pytest.mark.parametrize(("broken", "expected"), [([0], 0), ([0, 1], 2)])
@pytest.mark.parametrize("name", ["sweep", "evaluate"])
def test_a_sweep_in_which_every_run_raised_fails(
    tmp_path, capsys, monkeypatch, name, broken, expected
):
    module = {"sweep": "sweeps", "evaluate": "evaluation"}[name]
    job = toy_job(broken=broken)
    monkeypatch.setattr(f"fastcog.runs.{module}._job", lambda *_: job)
    words = name, "pole" if name == "sweep" else "diagonal", "--seeds=2", "--json"
    status, output, complaint = command(capsys, *words, "--out", tmp_path / "a.h5")
    assert status == expected
    assert json.loads(output)["runs"]
    assert f"{len(broken)} of the runs raised an error. The first: ZeroDivisionError" in complaint


def test_a_script_can_tell_whether_a_merge_is_whole(tmp_path, capsys):
    first, second, out = (tmp_path / name for name in ("1.h5", "2.h5", "all.h5"))
    for index, path in enumerate((first, second), 1):
        fan_out(toy_job(broken=[2]), seeds=5, shard=(index, 2), out=path)
    status, _, complaint = command(capsys, "merge", first, "--out", out, "--complete")
    assert (status, out.exists()) == (2, False)
    assert "missing 2 of its runs: 1, 3. They belong to shard 2/2" in complaint
    status, output, _ = command(capsys, "merge", first, "--out", out, "--json")
    counts = {"runs": 3, "solved": 0, "unsolved": 2, "errors": 1}
    assert (status, json.loads(output)) == (0, counts | {"missing": 2, "missing_runs": [1, 3]})
    assert command(capsys, "merge", second, "--out", out, "--complete")[0] == 0


def test_the_bar_of_a_compilation_leaves_standard_output_alone(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with output._compiling("kernel"):
        print("a result")
    assert capsys.readouterr().out == "a result\n"


@pytest.mark.parametrize("terminal", [True, False])
@pytest.mark.parametrize("beside", [output.progress_bar, nullcontext])
def test_only_a_terminal_is_told_what_is_being_compiled(
    capsys, monkeypatch, tmp_path, terminal, beside
):
    def lone_kernel(x):
        return x

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    told = []
    for _ in range(2):  # the second time, it is only loaded
        with output.compiling_shown(), beside():
            Kernel(lone_kernel)(1)
        out, err = capsys.readouterr()
        told.append((out, "compiling lone_kernel" in err))
    assert told == [("", terminal), ("", False)]
