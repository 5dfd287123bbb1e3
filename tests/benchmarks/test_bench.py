"""`bench`: any task, honest counts, and saved results of each version."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

import fastcog
from fastcog.benchmarks import LAWS, Bench, Timing, compiling
from fastcog.benchmarks.stages import STAGES
from fastcog.benchmarks.subjects import Subject
from fastcog.benchmarks.workloads import WORKLOADS
from sweep_kit import command
from toy_tasks import HOME, LEAN, lean, toy

SAMPLES = Path(__file__).parents[1] / "samples"
LEFT_OUT = "lookup", "lookup-4096", "q-update", "investigation", "frozen-step-4096"


@pytest.mark.parametrize("name", [x for x in WORKLOADS | STAGES if x not in LEFT_OUT])
def test_only_steps_that_were_simulated_count(name):
    calls = []

    def counted(p, state, action, rng):
        calls.append(None)
        return lean(p, state, int(action[0] > 0) if name in LAWS else action, rng)

    task = toy(counted, success=LEAN.success)
    subject = Subject(replace(task, actions=None, inputs={"u": 1}) if name in LAWS else task)
    subject.steps = 200
    work = (WORKLOADS | STAGES)[name](subject=subject)
    calls.clear()
    assert work() == len(calls) > 0


@pytest.mark.parametrize("name", ["q-update", "investigation", "stage-survey"])
def test_an_own_task_is_timed_and_compared(name, tmp_path):
    path, first = tmp_path / "saved.json", fastcog.bench(name, task=HOME, repeats=1)
    path.write_text(json.dumps(first.to_dict()))
    timing = fastcog.bench(name, task=HOME, repeats=1, compare=path).timings[name]
    assert (first.version, first.task) == (2, "own:task")
    assert timing.speedup * timing.median_ns == pytest.approx(first.timings[name].median_ns)


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_compares_with_its_own_task_alone(version):
    path = SAMPLES / f"bench-{version}.json"
    assert fastcog.bench("physics", repeats=1, compare=path).timings["physics-step"].speedup
    with pytest.raises(fastcog.InputError, match="timed 'pole', not 'puck'"):
        fastcog.bench("physics", task="puck", compare=path)


def test_a_benchmark_that_cannot_suit_the_task_is_left_out_or_refused():
    forgetful = replace(HOME, settings={"investigation": "remembered"})
    assert list(fastcog.bench("stage-s", task=forgetful, repeats=1).timings) == [
        "stage-survey",
        "stage-search",
    ]
    with pytest.raises(fastcog.InputError, match="stage-investigate needs mini-trials"):
        fastcog.bench("stage-inv", task=forgetful)
    with pytest.raises(fastcog.InputError, match="compile-edit needs a compiled step"):
        fastcog.bench("edit", task=HOME)
    with pytest.raises(fastcog.InputError, match="score-laws needs inputs"):
        fastcog.bench("score-laws", task=HOME)


def test_compiling_is_timed_with_an_empty_cache_that_is_then_removed(monkeypatch):
    caches, run = [], compiling.subprocess.check_output

    def watched(command, input, env):
        caches.append(env["NUMBA_CACHE_DIR"])
        assert os.listdir(caches[0]) == []
        said = run(command, input=input, env=env)
        assert list(Path(caches[0]).rglob("*.nbc"))
        return said

    monkeypatch.setattr(compiling.subprocess, "check_output", watched)
    timing = fastcog.bench("compile-trial", task=HOME).timings["compile-trial"]
    assert timing.median_ns == pytest.approx(timing.compile_seconds * 1e9)
    assert [Path(cache).exists() for cache in caches] == [False]


def test_a_slow_tasks_figures_stay_apart(capsys, monkeypatch):
    slow = Timing(median_ns=91846.5, low_ns=80499, high_ns=1e6, operations=1, compile_seconds=2)
    result = Bench(hardware={}, versions={}, repeats=1, timings={"physics-step": slow})
    monkeypatch.setattr("fastcog.benchmarks.bench", lambda *_, **__: result)
    heading, row = command(capsys, "bench")[1].splitlines()[1:]
    assert row.split() == ["physics-step", "91846.5", "80499.0", "to", "1000000.0", "0.01", "2.0"]
    assert len(row) == len(heading)
