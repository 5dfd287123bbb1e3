"""Time this tree beside an earlier release, through the public functions that both have.

python benchmarks/release.py PATH/TO/ITS/bin/python
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from inspect import signature
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import fastcog
from fastcog.benchmarks import hardware
from fastcog.benchmarks.workloads import START, large_policy

POLICIES = Path(__file__).resolve().parents[1] / "fastcog" / "benchmarks"


def steps(policy: Callable[[], fastcog.Policy], trials: int, cap: int, jobs: int = 1) -> int:
    start = START if trials == 1 else None
    found = fastcog.trial(policy(), steps=cap, trials=trials, start=start, jobs=jobs)
    return int(found.steps.sum())


def runs(count: int, jobs: int, tested: bool = True) -> int:
    optional = "test_trials" in signature(fastcog.sweep).parameters  # 0.1.0 has no final test
    options: dict[str, Any] = {"test_trials": 0} if optional and not tested else {}
    results = fastcog.sweep("pole", seeds=count, seed=14, jobs=jobs, **options)
    if not all(results["solved"]):
        sys.exit("a run of the sweep was not solved")
    return len(results)


two, many = (partial(fastcog.Policy.load, POLICIES / f"pole{size}.json") for size in (2, 28))
TRIALS: dict[str, Callable[[], int]] = {
    "One trial, 2 prototypes": partial(steps, two, 1, 3_000_000),
    "A batch, 2 prototypes": partial(steps, two, 256, 100_000),
    "One trial, 28 prototypes": partial(steps, many, 1, 3_000_000),
    "A batch, 28 prototypes": partial(steps, many, 256, 50_000),
    "A batch, 28 prototypes, two workers": partial(steps, many, 256, 100_000, 2),
    "One trial, 4,096 prototypes": partial(steps, large_policy, 1, 1_000_000),
}
SWEEPS: dict[str, Callable[[int], int]] = {
    "Default runs, one worker": partial(runs, jobs=1),
    "Default runs, one worker, no final test": partial(runs, jobs=1, tested=False),
    "Default runs, two workers": partial(runs, jobs=2),
}


def serve() -> None:
    """Do each work that is named, and give its rate. A sweep is named with its length."""
    for line in sys.stdin:
        name, _, count = line.strip().partition("|")
        began = perf_counter()
        done = SWEEPS[name](int(count)) if count else TRIALS[name]()
        print(done / (perf_counter() - began), flush=True)


def rate(server: subprocess.Popen, request: str) -> float:
    assert server.stdin
    assert server.stdout
    print(request, file=server.stdin, flush=True)
    return float(server.stdout.readline() or sys.exit(f"{server.args!r} failed at {request}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="of an environment that holds the earlier release")
    parser.add_argument("--repeats", type=int, default=15, help="of each kind of trial")
    parser.add_argument("--rounds", type=int, default=3, help="of each sweep")
    parser.add_argument("--runs", type=int, default=100, help="in a sweep")
    arguments = parser.parse_args()
    apart = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    start = partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    requests = {name: (name, arguments.repeats) for name in TRIALS}
    requests |= {name: (f"{name}|{arguments.runs}", arguments.rounds) for name in SWEEPS}
    print(f"{hardware()}\n\n| Work | A second, then | Now | Times as fast | Quartiles |")
    print("|---|--:|--:|--:|--:|")
    with (
        start([arguments.python, __file__, "--serve"], env=apart) as old,
        start([sys.executable, __file__, "--serve"]) as new,
    ):
        for name, (request, repeats) in requests.items():
            for server in (old, new) * 2:  # which compiles, and finds the length of a slice
                rate(server, name if name in TRIALS else f"{name}|10")
            pairs = [(rate(old, request), rate(new, request)) for _ in range(repeats)]
            then, now = np.array(pairs).T
            low, ratio, high = np.percentile(now / then, [25, 50, 75])
            rates = f"{np.median(then):.3g} | {np.median(now):.3g}"
            print(f"| {name} | {rates} | {ratio:.2f} | {low:.2f} to {high:.2f} |", flush=True)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
