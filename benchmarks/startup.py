"""Time whole commands that must compile, beside an earlier release.

python benchmarks/startup.py PATH/TO/ITS/ENVIRONMENT
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter

import numpy as np

from fastcog.benchmarks import hardware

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
POLE = "learn", "pole", "--seed", "1", "--out", "pole.json"

Seconds = tuple[float, float]  # on the clock, and on all processors


class Release:
    """Runs one environment's commands in a scratch folder, which also holds what they cache."""

    def __init__(self, python: str, env: dict[str, str], scratch: str) -> None:
        self.python, self.folder, self.edits = python, Path(mkdtemp(dir=scratch)), 0
        # Python's own bytecode is kept, as it is after any installation.
        self.env = env | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": scratch}
        self.env.pop("FASTCOG_EAGER", None)
        self.own_cache = mkdtemp(dir=self.folder)

    def timed(self, cache: str, *words: str) -> Seconds:
        """It must succeed, so a run that learns must solve its task."""
        command, env = [self.python, "-m", "fastcog", *words], self.env | {"NUMBA_CACHE_DIR": cache}
        began, used = perf_counter(), sum(os.times()[2:4])
        subprocess.run(command, cwd=self.folder, env=env, stdout=subprocess.DEVNULL, check=True)
        return perf_counter() - began, sum(os.times()[2:4]) - used

    def edit_and_learn(self) -> Seconds:
        self.edits += 1
        source = TASK.replace("LIMIT", f"0.600{'1' * self.edits}")
        (self.folder / "pendulum.py").write_text(source, "utf-8")
        return self.timed(self.own_cache, "learn", "pendulum.py:task", "--seed", "1")

    def round(self) -> Iterator[tuple[str, Seconds]]:
        empty = mkdtemp(dir=self.folder)
        yield "`learn pole` with an empty cache", self.timed(empty, *POLE)
        yield "The first `trial` of its policy", self.timed(empty, "trial", "pole.json")
        yield "`learn pole` again", self.timed(empty, *POLE)
        yield "`learn` on a small task, after an edit to its step", self.edit_and_learn()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path, help="that holds the earlier release")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 10))
    arguments = parser.parse_args()
    earlier = str(arguments.environment.absolute() / "bin" / "python")
    apart = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    found: dict[str, list[tuple[Seconds, Seconds]]] = {}
    with TemporaryDirectory() as scratch:
        old, new = (
            Release(earlier, apart, scratch),
            Release(sys.executable, {**os.environ}, scratch),
        )
        for release in (old, new):  # the task's first run, which also writes the bytecode
            release.edit_and_learn()
        for _round in range(arguments.rounds):
            for (name, then), (_, now) in zip(old.round(), new.round(), strict=True):
                found.setdefault(name, []).append((then, now))
    print(f"{hardware()}\n")
    print("| Command | Seconds, then | Now | Times as soon | Range | Processor time, then | Now |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, rounds in found.items():
        (then, used_then), (now, used_now) = np.median(rounds, axis=0)
        ratios = [before[0] / after[0] for before, after in rounds]
        sooner = f"{np.median(ratios):.1f} | {min(ratios):.1f} to {max(ratios):.1f}"
        print(f"| {name} | {then:.1f} | {now:.1f} | {sooner} | {used_then:.1f} | {used_now:.1f} |")


if __name__ == "__main__":
    main()
