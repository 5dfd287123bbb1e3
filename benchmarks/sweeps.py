"""How sweeps of pole runs scale: with workers and with their length. They have no final test.

python benchmarks/sweeps.py [--quick]
"""

import argparse
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

import fastcog

# Short runs, so that ten thousand take minutes. They store as long a curve as any run does.
SHORT = {"max_trials": 128, "economy": False, "check_steps": 1000, "target": 1.0}


class Timing(NamedTuple):
    seconds: float
    learning: float  # the time within the runs
    size: int  # of the file, in bytes


def sweep(runs: int, jobs: int, settings: dict[str, Any]) -> Timing:
    with TemporaryDirectory() as folder:
        out = Path(folder, "runs.h5")
        began = perf_counter()
        results = fastcog.sweep(
            "pole", seeds=runs, jobs=jobs, settings=settings, test_trials=0, out=out
        )
        times = perf_counter() - began, results["seconds"].sum()
        if len(results) != runs or any(results["error"]):
            raise SystemExit(f"the sweep failed: {set(results['error'])}")
        return Timing(*times, out.stat().st_size)


def workers(runs: int, rounds: int, settings: dict[str, Any]) -> None:
    sweep(min(runs, 20), 2, settings)  # loads every kernel that these runs need
    pairs = [(sweep(runs, 1, settings), sweep(runs, 2, settings)) for _ in range(rounds)]
    figures = {
        "seconds on one worker": [one.seconds for one, _ in pairs],
        "seconds on two workers": [two.seconds for _, two in pairs],
        "speed-up (target: 1.8)": [one.seconds / two.seconds for one, two in pairs],
        "per cent of one worker's time outside the runs (target: under 5)": [
            100 * (1 - one.learning / one.seconds) for one, _ in pairs
        ],
    }
    print(f"{runs:,} runs with {settings or 'the default settings'}, median of {rounds} rounds")
    for name, values in figures.items():
        print(f"  {median(values):6.2f} ({min(values):.2f} to {max(values):.2f})  {name}")


def measure_length(runs: int) -> tuple[float, float, float]:
    """Seconds, peak MiB of memory and MiB on disk. Needs a process of its own."""
    sweep(20, 2, SHORT)
    timing = sweep(runs, 2, SHORT)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return timing.seconds, peak / 2 ** (20 if sys.platform == "darwin" else 10), timing.size / 2**20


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
        workers(200, 3, {})
        lengths(1000, 10_000)


if __name__ == "__main__":
    main()
