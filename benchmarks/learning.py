"""Time the default learner beside a checkout of release 0.2.0 (0defb83). Compilation is left out.

pip install filelock  # which that release needs for a sweep
python benchmarks/learning.py PATH/TO/CHECKOUT
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import fastcog
from fastcog.benchmarks import hardware
from fastcog.learning.session import work_seconds
from fastcog.runs.processes import Processes
from startup import HERE, environment_of

FIRST_SEED = 3000
POLE: tuple[str, dict[str, Any]] = "pole", {}
PENDULUM = "gym:Pendulum-v1", {"target": -160}
RUNS = {
    "Pendulum": PENDULUM,
    "The maze": ("maze", {}),
    "The swing-up": ("swing-up", {}),
    "The pole, with no confirmation": ("pole", {"confirm": False}),
}
SWEEPS = {"Pole": POLE, "Pendulum": PENDULUM}

latest: dict[str, float] = {}  # the seconds of a run's last check, and of its scoring


def time_calls(owner: type, name: str) -> None:
    method = getattr(owner, name)

    def timed(*args: Any, **options: Any) -> Any:
        began, result = work_seconds(), method(*args, **options)
        latest[name] = work_seconds() - began
        return result

    setattr(owner, name, timed)


def run(task: str, settings: dict, seed: int) -> list[float]:
    """Its seconds, those before the last check and the scoring, and whether it was solved."""
    latest.clear()
    learned = fastcog.learn(task, seed=seed, settings=settings)
    return [learned.seconds, learned.seconds - sum(latest.values()), learned.solved]


def sweep(task: str, settings: dict, runs: int, jobs: int) -> float:
    """Runs a second."""
    seeds, began = list(range(FIRST_SEED, FIRST_SEED + runs)), perf_counter()
    results = fastcog.sweep(task, seeds=seeds, settings=settings, jobs=jobs)
    if any(results["error"]):
        sys.exit(f"the sweep failed: {set(results['error'])}")
    return runs / (perf_counter() - began)


def serve() -> None:
    start = Processes.__init__  # sweeps get no processes, so that their workers stay threads
    setattr(Processes, "__init__", lambda self, run, _, stop: start(self, run, 0, stop))  # noqa: B010
    if find_spec("fastcog.learning.confirmation"):
        for name in "check", "score":
            time_calls(import_module("fastcog.learning.confirmation").Confirmation, name)
    else:  # in 0.2.0, the last check gives the score
        time_calls(import_module("fastcog.learning.checks").Checker, "confirm")
    works: dict[str, Callable] = {"run": run, "sweep": sweep}
    for work, *args in map(json.loads, sys.stdin):
        print(json.dumps(works[work](*args)), flush=True)


def ask(servers: list[subprocess.Popen], *request: Any) -> list:
    """The answer of each version in turn."""
    answers = []
    for server in servers:
        assert server.stdin
        assert server.stdout
        print(json.dumps(request), file=server.stdin, flush=True)
        answers.append(json.loads(server.stdout.readline() or sys.exit(f"failed at {request}")))
    return answers


def compare_runs(servers: list[subprocess.Popen], seeds: int) -> None:
    print(f"\nMedian seconds of {seeds} runs, whole and then less the last check and the scoring\n")
    print("| Task | 0.2.0 | Now | Times sooner | 0.2.0 | Now | Times sooner | Solved |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, (task, settings) in RUNS.items():
        ask(servers, "run", task, settings, 0)  # which compiles, and finds the length of a slice
        found = np.array(
            [ask(servers, "run", task, settings, FIRST_SEED + x) for x in range(seeds)]
        )
        medians, solved = np.median(found[..., :2], axis=0).T, found[..., 2].sum(axis=0)
        cells = " | ".join(f"{then:.3g} | {now:.3g} | {then / now:.1f}" for then, now in medians)
        print(f"| {name} | {cells} | {solved[0]:.0f}, {solved[1]:.0f} |", flush=True)


def compare_sweeps(servers: list[subprocess.Popen], runs: int, rounds: int) -> None:
    print(f"\nSweeps of {runs} runs, median of {rounds} rounds\n")
    print("| Task | Runs a second on one worker: 0.2.0 | Now | Gain of two threads: 0.2.0 | Now |")
    print("|---|--:|--:|--:|--:|")
    for name, (task, settings) in SWEEPS.items():
        count = runs if name == "Pole" else runs // 2
        ask(servers, "sweep", task, settings, count // 2, 2)
        rates = [
            [ask(servers, "sweep", task, settings, count, x) for x in (1, 2)] for _ in range(rounds)
        ]
        one, two = np.swapaxes(rates, 0, 1)
        cells = " | ".join(f"{x:.2f}" for x in np.median(np.hstack([one, two / one]), axis=0))
        print(f"| {name} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="of release 0.2.0")
    parser.add_argument("--seeds", type=int, default=7, help="of each task")
    parser.add_argument("--runs", type=int, default=24, help="in a sweep of the pole")
    parser.add_argument("--rounds", type=int, default=3, help="of each sweep")
    arguments = parser.parse_args()
    server = sys.executable, __file__, "--serve"
    start = partial(
        subprocess.Popen, server, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    os.environ["FASTCOG_EAGER"] = "1"  # or what is cached would choose each kernel's tier
    print(hardware())
    with (
        start(env=environment_of(arguments.checkout)) as old,
        start(env=environment_of(HERE)) as new,
    ):
        compare_runs([old, new], arguments.seeds)
        compare_sweeps([old, new], arguments.runs, arguments.rounds)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
