"""A long sweep's runs move to processes, and nothing but the speed shows it."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from threading import Lock

import psutil
import pytest

from fastcog.runs import processes
from fastcog.runs.fanout import fan_out
from sweep_kit import ENVIRONMENT, contents, placed_run, toy_job


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(processes, "START_DELAY", 0.01)


def test_runs_move_to_a_process_and_give_the_same_records(tmp_path):
    job = toy_job(run=partial(placed_run, tmp_path, os.getpid()), broken=(7,))
    found = fan_out(replace(job, holds_gil=True), seeds=list(range(12)), jobs=2)
    (visitor,) = tmp_path.iterdir()
    assert contents(found) == contents(fan_out(toy_job(broken=(7,)), seeds=list(range(12))))
    assert gone(int(visitor.name))


@pytest.mark.parametrize("fate", ["exit", "raise"])
def test_a_run_that_a_process_fails_at_is_taken_by_a_thread(tmp_path, fate):
    job = toy_job(run=partial(placed_run, tmp_path, os.getpid(), fate=fate))
    found = fan_out(replace(job, holds_gil=True), seeds=list(range(12)), jobs=2)
    assert list(tmp_path.iterdir())
    assert contents(found) == contents(fan_out(toy_job(), seeds=list(range(12))))


def test_a_run_that_cannot_be_pickled_stays_on_threads():
    def run(point, seed, on_slice, lock=Lock()):  # noqa: B008
        time.sleep(0.02)
        return toy_job().run(point, seed, on_slice)

    found = fan_out(replace(toy_job(run=run), holds_gil=True), seeds=list(range(12)), jobs=2)
    assert contents(found) == contents(fan_out(toy_job(), seeds=list(range(12))))


@pytest.mark.kills
def test_a_process_does_not_outlive_a_sweep_that_is_killed(tmp_path):
    code = f"""
import dataclasses, functools, os, pathlib
from fastcog.runs.fanout import fan_out
from sweep_kit import placed_run, toy_job
run = functools.partial(placed_run, pathlib.Path({str(tmp_path)!r}), os.getpid(), fate="hang")
fan_out(dataclasses.replace(toy_job(run=run), holds_gil=True), seeds=list(range(12)), jobs=2)
"""
    with subprocess.Popen([sys.executable, "-c", code], env=ENVIRONMENT) as sweep:
        while sweep.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.02)
        sweep.kill()
    (visitor,) = tmp_path.iterdir()
    assert gone(int(visitor.name))


def gone(pid):
    for _ in range(1500):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False
