"""Time this tree beside a checkout of release 0.2.0 (0defb83), through the functions of both.

pip install filelock  # which that release needs for a sweep
python benchmarks/release.py PATH/TO/CHECKOUT
"""

import argparse
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import fastcog
from fastcog.benchmarks import hardware
from fastcog.benchmarks.workloads import START, large_policy
from startup import HERE, environment_of

POLICIES = HERE / "fastcog" / "benchmarks"


def steps(policy: Callable[[], fastcog.Policy], trials: int, cap: int, jobs: int = 1) -> int:
    start = START if trials == 1 else None
    found = fastcog.trial(policy(), steps=cap, trials=trials, start=start, jobs=jobs)
    return int(found.steps.sum())


def runs(count: int, jobs: int, **options: Any) -> int:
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
    "Default runs, one worker, no final test": partial(runs, jobs=1, test_trials=0),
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
    parser.add_argument("checkout", type=Path, help="of release 0.2.0")
    parser.add_argument("--repeats", type=int, default=15, help="of each kind of trial")
    parser.add_argument("--rounds", type=int, default=3, help="of each sweep")
    parser.add_argument("--runs", type=int, default=100, help="in a sweep")
    arguments = parser.parse_args()
    server = sys.executable, __file__, "--serve"
    start = partial(
        subprocess.Popen, server, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    requests = {name: (name, arguments.repeats) for name in TRIALS}
    requests |= {name: (f"{name}|{arguments.runs}", arguments.rounds) for name in SWEEPS}
    print(f"{hardware()}\n\n| Work | A second in 0.2.0 | Now | Times as fast | Quartiles |")
    print("|---|--:|--:|--:|--:|")
    with (
        start(env=environment_of(arguments.checkout)) as old,
        start(env=environment_of(HERE)) as new,
    ):
        for name, (request, repeats) in requests.items():
            for process in (old, new) * 2:  # which compiles, and finds the length of a slice
                rate(process, name if name in TRIALS else f"{name}|10")
            pairs = [(rate(old, request), rate(new, request)) for _ in range(repeats)]
            then, now = np.array(pairs).T
            low, ratio, high = np.percentile(now / then, [25, 50, 75])
            rates = f"{np.median(then):.3g} | {np.median(now):.3g}"
            print(f"| {name} | {rates} | {ratio:.2f} | {low:.2f} to {high:.2f} |", flush=True)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
