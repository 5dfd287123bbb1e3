"""What the tests of sweeps share. Dask workers and child processes import it too."""

import os
import sys
import time
import traceback
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import fastcog
from fastcog.cli import main
from fastcog.results.table import RunResult
from fastcog.runs.job import Job
from fastcog.runs.processes import Processes
from fastcog.tasks.builtin import POLE

TESTS = Path(__file__).parents[1]
CHEAP = {"max_trials": 12, "economy": False, "check_steps": 200}
CHEAP_OPTIONS = [f"--set={name}={value}" for name, value in CHEAP.items()]
ENVIRONMENT = os.environ | {
    "PYTHONPATH": os.pathsep.join(filter(None, (str(TESTS / "kit"), os.environ.get("PYTHONPATH"))))
}


def toy_run(point, seed, on_slice, broken=(), bias=0.0):
    """A run with no simulation, whose results can be worked out from its seed."""
    if seed in broken:
        raise ZeroDivisionError(f"seed {seed}")
    steps = 10 * np.arange(1, seed % 3 + 2)
    partition = fastcog.Prototypes(scale=[1] * 4, prototypes=[[seed, 0, 0, 0]])
    return RunResult(
        {"solved": seed % 4 != 0, "score": seed + bias + point.get("lift", 0), "size": seed},
        {"steps": steps, "score": steps / 10 + seed},
        fastcog.Policy(task="pole", partition=partition, action=[0]),
    )


def placed_run(folder, home, point, seed, on_slice, fate=None, **options):
    """Away from the process `home` it leaves its own number. At home, some runs wait for that."""
    if os.getpid() != home:
        print("noise on standard output")
        (folder / str(os.getpid())).touch()
        time.sleep(600 if fate == "hang" else 0)
        if fate == "exit":
            os._exit(1)
        if fate == "raise":
            raise ImportError
    elif seed:
        while not any(folder.iterdir()) and not _process_is_idle():
            time.sleep(0.02)
    return toy_run(point, seed, on_slice, **options)


def _process_is_idle():
    frames = (frame for frame, _ in traceback.walk_stack(None))
    return next(f.f_locals["self"].idle for f in frames if f.f_code is Processes.attempt.__code__)


def toy_job(points=({},), identity=None, run=toy_run, **options):
    return Job(
        kind="evaluate",
        task=POLE,
        run=partial(run, **options),
        identity=identity or {"settings": {"alpha": 0.5}},
        points=points,
        setups=points,
    )


def contents(results):
    """Everything about each run but its timings."""
    names = [name for name in results.columns if not name.endswith("seconds")]
    curves, policies = (results._fetch(group, results["run"]) for group in ("curves", "policies"))
    return [
        (
            {name: repr(results[name][row]) for name in names},
            {name: values.tolist() for name, values in curves[row].items() if len(values)},
            policies[row]["json"].tobytes(),
        )
        for row in range(len(results))
    ]


def command(capsys, *args):
    """The exit status, standard output and standard error of a command, run in this process."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:  # noqa: PT012
        patch.setattr(sys, "argv", ["fastcog", *map(str, args)])
        main()
    return stop.value.code, *capsys.readouterr()
