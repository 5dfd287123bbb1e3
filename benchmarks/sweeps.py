"""How sweeps of pole runs scale: with workers, against a bare loop, and with their length.

python benchmarks/sweeps.py [--quick]
"""

import argparse
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import fastcog

# Short runs, so that ten thousand take minutes. They store as long a curve as any run does.
SHORT = {"max_trials": 128, "economy": False, "check_steps": 1000, "target": 1.0}


def seconds(work: Callable[[], Any]) -> float:
    began = perf_counter()
    work()
    return perf_counter() - began


def sweep(runs: int, jobs: int, settings: dict[str, Any]) -> int:
    """Gives the size of the file, in bytes."""
    with TemporaryDirectory() as folder:
        out = Path(folder, "runs.h5")
        results = fastcog.sweep("pole", seeds=runs, jobs=jobs, settings=settings, out=out)
        if len(results) != runs or any(results["error"]):
            raise SystemExit(f"the sweep failed: {set(results['error'])}")
        return out.stat().st_size


def loop(runs: int, settings: dict[str, Any]) -> None:
    """The same runs, with nothing kept."""
    for seed in range(runs):
        fastcog.learn("pole", seed=seed, settings=settings)


def workers(runs: int, rounds: int, settings: dict[str, Any]) -> None:
    sweep(runs, 2, settings)  # loads every kernel that these runs need
    contenders = {
        "bare loop": lambda: loop(runs, settings),
        "one worker": lambda: sweep(runs, 1, settings),
        "two workers": lambda: sweep(runs, 2, settings),
    }
    timings = [[seconds(work) for work in contenders.values()] for _ in range(rounds)]
    print(f"{runs:,} runs with {settings or 'the default settings'}, median of {rounds} rounds")
    for name, times in zip(contenders, zip(*timings, strict=True), strict=True):
        print(f"  {name:<12} {median(times):7.2f} s  ({min(times):.2f} to {max(times):.2f})")
    speed_up = median(one / two for _, one, two in timings)
    overhead = median(1 - bare / one for bare, one, _ in timings)
    print(f"  two workers against one: {speed_up:.2f} times as fast (target: 1.8 or more)")
    print(f"  orchestration and storage: {overhead:.1%} of the sweep (target: under 5%)")


def measure_length(runs: int) -> tuple[float, float, float]:
    """Seconds, peak MiB of memory and MiB on disk. Needs a process of its own."""
    sweep(20, 2, SHORT)
    began = perf_counter()
    size = sweep(runs, 2, SHORT)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return (
        perf_counter() - began,
        peak / 2 ** (20 if sys.platform == "darwin" else 10),
        size / 2**20,
    )


def lengths(few: int, many: int) -> None:
    print(f"Short runs on two workers, with {SHORT}")
    # The first process may compile, which takes more memory than any sweep.
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        _, *measured = pool.map(measure_length, (1, few, many))
    for runs, (time, memory, disk) in zip((few, many), measured, strict=True):
        print(
            f"  {runs:>6,} runs {time:7.1f} s  {1000 * time / runs:6.2f} ms a run  "
            f"peak memory {memory:4.0f} MiB  file {disk:5.1f} MiB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only check that it runs")
    if parser.parse_args().quick:
        workers(4, 1, SHORT)
        lengths(5, 50)
    else:
        workers(100, 3, {})
        lengths(1000, 10_000)


if __name__ == "__main__":
    main()
