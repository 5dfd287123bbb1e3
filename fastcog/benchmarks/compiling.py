"""The wait for the compiler, in a new process with an empty cache of its own."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

from fastcog_kernels.cpu.kernel import compile_seconds

from ..learning.session import learn
from ..tasks.task import Task
from ..trials import trial
from .subjects import Subject


def first_trials(task: Task) -> None:
    trial(Subject(task).policy(2), task=task, steps=1)


def first_run(task: Task) -> None:
    learn(task, seed=1, settings={"max_steps": 20 * Subject(task).steps})


def edited(task: Task, bonus: float) -> Task:
    """With a step of new code. The bonus is too small to matter."""
    step = task.step

    def rewarded(p: Any, state: Any, action: Any, rng: Any) -> tuple:
        after, reward, terminal = step(p, state, action, rng)
        return after, reward + bonus, terminal

    return replace(task, step=rewarded)


def serve() -> None:
    """What the new process does. Its last line is the seconds that it waited."""
    job, task, bonus = pickle.load(sys.stdin.buffer)
    job(edited(task, bonus) if bonus else task)
    print(f"\n{compile_seconds()}")


def compile_wait(task: Task, job: Callable[[Task], None], bonuses: list[float]) -> float:
    """One process for each bonus, with one cache between them. The last is timed."""
    command = sys.executable, "-c", f"from {__name__} import serve; serve()"
    with TemporaryDirectory() as cache:
        env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_CACHE_DIR": cache}
        for bonus in bonuses:
            said = subprocess.check_output(command, input=pickle.dumps((job, task, bonus)), env=env)
    return float(said.split()[-1])


COMPILING = {
    "compile-trial": (first_trials, [0.0]),
    "compile-learn": (first_run, [0.0]),
    "compile-edit": (first_run, [1e-300, 2e-300]),
}
