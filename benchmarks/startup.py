"""Time whole commands that must compile, beside a checkout of release 0.2.0 (0defb83).

python benchmarks/startup.py PATH/TO/CHECKOUT
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter
from typing import Any

import numpy as np

from fastcog.benchmarks import hardware

HERE = Path(__file__).resolve().parents[1]
TASK = """
from math import sin

import fastcog


def step(p, state, action, rng):
    angle, rate = state
    torque = p.torque if action == 1 else -p.torque
    gust = p.wind * fastcog.normal(rng)
    rate += p.dt * (p.gravity * sin(angle) + torque + gust)
    angle += p.dt * rate
    fallen = abs(angle) > LIMIT
    return (angle, rate), -1 if fallen else 0, fallen


task = fastcog.Task(
    name="pendulum",
    step=step,
    extents={"angle": 0.6, "rate": 2.0},
    actions=["left", "right"],
    params={"gravity": 9.8, "torque": 4.0, "wind": 1.0, "dt": 0.02},
    success=fastcog.Survive(10_000, share=0.9),
)
"""
LEARN = "learn", "pole", "--seed", "1", "--out", "pole.json"
TRIAL = "trial", "pole.json", "--steps", "1000000", "--trials", "50"

# Pendulum's trials never end early, so every delay takes the same steps.
SWING = {
    "format": "fastcog-policy",
    "task": "gym:Pendulum-v1",
    "partition": {"scale": [1, 1, 1], "prototypes": [[0, 3, 1], [0, -3, -1]]},
}
TABLE = SWING | {"version": 2, "action": [0, 1], "controls": [[-2], [2]]}
LAW = SWING | {
    "version": 3,
    "action": [0, 0],
    "inputs": [{"name": "torque", "low": -2, "high": 2}],
    "laws": [{"offset": [0], "gains": [[0, -3, -1]]}],
}
BATCHES = (200_000, 256), (200, 20_000)  # steps and trials: long trials, and the task's own


def environment_of(checkout: Path) -> dict[str, str]:
    """In which this Python imports a checkout's fastcog."""
    folders = checkout.resolve(), checkout.resolve() / "kernels"
    if not (folders[0] / "fastcog").is_dir():
        sys.exit(f"{checkout} is not a checkout of fastcog")
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}


class Release:
    """Runs one checkout's commands in a scratch folder, which also holds what they cache."""

    def __init__(self, checkout: Path, scratch: str) -> None:
        self.folder, self.edits = Path(mkdtemp(dir=scratch)), 0
        # Python's own bytecode is kept, as it is after any installation.
        kept = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": scratch}
        self.env = environment_of(checkout) | kept | {"FASTCOG_EAGER": ""}
        self.own_cache = mkdtemp(dir=self.folder)

    def run(self, cache: str, *words: str, timeout: float | None = None) -> bytes:
        """It must succeed, so a run that learns must solve its task."""
        env = self.env | {"NUMBA_CACHE_DIR": cache}
        command = sys.executable, "-m", "fastcog", *words
        return subprocess.check_output(command, cwd=self.folder, env=env, timeout=timeout)

    def timed(self, cache: str, *words: str) -> np.ndarray:
        """Seconds on the clock, and on the processor."""
        began, used = perf_counter(), sum(os.times()[2:4])
        self.run(cache, *words)
        return np.array([perf_counter() - began, sum(os.times()[2:4]) - used])

    def edit_and_learn(self) -> np.ndarray:
        self.edits += 1
        source = TASK.replace("LIMIT", f"0.600{'1' * self.edits}")
        (self.folder / "pendulum.py").write_text(source, "utf-8")
        return self.timed(self.own_cache, "learn", "pendulum.py:task", "--seed", "1")

    def round(self) -> Iterator[tuple[str, np.ndarray]]:
        empty = mkdtemp(dir=self.folder)
        yield "`learn pole` from an empty cache", (learn := self.timed(empty, *LEARN))
        yield "Then the README's `trial`", (trial := self.timed(empty, *TRIAL))
        yield "The two together", learn + trial
        yield "`learn pole` again", self.timed(empty, *LEARN)
        yield "`learn` on a small task, after an edit to its step", self.edit_and_learn()

    def delayed(self, policy: dict[str, Any], delay: int, timeout: float) -> list[float]:
        """Seconds to compile from an empty cache, and then nanoseconds a step of each batch."""
        (self.folder / "swing.json").write_text(json.dumps(policy), "utf-8")
        empty, results = mkdtemp(dir=self.folder), []
        for steps, trials in BATCHES:
            words = f"trial swing.json --set delay={delay} --steps {steps} --trials {trials} --json"
            results.append(json.loads(self.run(empty, *words.split(), timeout=timeout)))
        speeds = (1e9 * result["seconds"] / sum(result["steps"]) for result in results)
        return [results[0]["compile_seconds"], *speeds]


def print_waits(old: Release, new: Release, rounds: int) -> None:
    found = defaultdict(list)
    for release in (old, new):  # the task's first run, which also writes the bytecode
        release.edit_and_learn()
    for _round in range(rounds):
        for (name, then), (_, now) in zip(old.round(), new.round(), strict=True):
            found[name].append((then, now))
    print("| Command | Seconds in 0.2.0 | Now | Times as soon | Range | Processor, 0.2.0 | Now |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, pairs in found.items():
        (then, used_then), (now, used_now) = np.median(pairs, axis=0)
        ratios = [before[0] / after[0] for before, after in pairs]
        sooner = f"{np.median(ratios):.2f} | {min(ratios):.2f} to {max(ratios):.2f}"
        print(f"| {name} | {then:.1f} | {now:.1f} | {sooner} | {used_then:.1f} | {used_now:.1f} |")


def print_delays(old: Release, new: Release, rounds: int, timeout: float) -> None:
    lengths = " | ".join(f"ns a step, trials of {steps:,}" for steps, _ in BATCHES)
    print(f"\n| Pendulum | Delay | Seconds to compile | {lengths} |\n|---|--:|--:|--:|--:|")
    cases = ("A table, in 0.2.0", old, TABLE), ("A table", new, TABLE), ("A law", new, LAW)
    for name, release, policy in cases:
        for delay in (3, 127):
            try:
                figures = [release.delayed(policy, delay, timeout) for _ in range(rounds)]
                cells = " | ".join(f"{x:.1f}" for x in np.median(figures, axis=0))
            except subprocess.TimeoutExpired:
                cells = f"Over {timeout:g} | |"
            print(f"| {name} | {delay} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="of release 0.2.0")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 10))
    parser.add_argument("--cores", type=int, default=1, help="that a command may use")
    parser.add_argument("--timeout", type=float, default=60, help="seconds, for a delay's trial")
    arguments = parser.parse_args()
    print(f"{hardware()}\nCores in use: {arguments.cores}\n")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    with TemporaryDirectory() as scratch:
        old, new = Release(arguments.checkout, scratch), Release(HERE, scratch)
        print_waits(old, new, arguments.rounds)
        print_delays(old, new, arguments.rounds, arguments.timeout)


if __name__ == "__main__":
    main()
