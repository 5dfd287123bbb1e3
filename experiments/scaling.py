"""How the default learner's cost grows: its time with the variables, and its memory with the steps.

A chain of lags has 5 to 50 variables. Each seed learns every size in turn for the same steps, so
that the times share their conditions. `--memory` instead takes rows of targets.py, and runs each
for ten times its steps with no target to stop at, in a process of its own.
"""

import sys
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from typing import Any

import numpy as np

import fastcog
import targets
from common import spread, write_table
from fastcog import Return, Survive, Task
from journal import Journal, Line, Runs, noted
from judging import learning_steps, within

SIZES, STEPS = (5, 12, 25, 50), 300_000


def chain_step(p: Any, state: Any, action: int, rng: Any) -> tuple:
    """The action pushes the first variable, and each other one follows the one before it."""
    y = np.array(state)
    y[1:] += 0.1 * (y[:-1] - y[1:])
    y[0] += 0.2 * action - 0.1
    return y, -y @ y / len(y), False


@cache
def chain(size: int, quick: bool) -> Task:
    extents, success = {f"x{i}": 1 for i in range(size)}, Return(steps=100)
    return Task(step=chain_step, extents=extents, actions=2, success=success, compiled=not quick)


def timed(quick: bool, seed: int) -> Line:
    """The microseconds of a learning step, for each size. With no reserve, all steps are such."""
    line = {}
    for size in SIZES:
        settings = within(chain(size, quick), 2000 if quick else STEPS, 0) | {"spend": True}
        found = fastcog.learn(chain(size, quick), seed=seed, settings=settings)
        line[str(size)] = 1e6 * found.seconds / found.total_steps
    return line


def lavish(name: str, quick: bool, seed: int) -> Line:
    import resource  # which Windows lacks

    row = targets.ROWS[name]
    row = targets.shortened(row) if quick else row._replace(steps=10 * row.allowed)
    task, settings = targets.task_of(row.task, quick), targets.settings_of(row, quick)
    # A balancing task has no score to go on improving, and ends when it is solved.
    settings |= {} if isinstance(task.success, Survive) else {"target": None, "spend": True}
    found = fastcog.learn(task, seed=seed, settings=settings, teacher=targets.teacher_of(row))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return noted(found) | {"megabytes": peak * (1 if sys.platform == "darwin" else 1024) / 1e6}


def in_own_process(name: str, quick: bool, seed: int) -> Line:
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(lavish, name, quick, seed).result()


def time_row(size: int, runs: Runs) -> dict[str, Any]:
    times = runs[str(size)]
    return {
        "Variables": size,
        "Microseconds a learning step": spread(times, ".2f"),
        "For each variable": spread(times / size, ".3f"),
        f"Over the time with {SIZES[0]}": spread(times / runs[str(SIZES[0])], ".1f"),
    }


def memory_row(name: str, runs: Runs) -> dict[str, str]:
    return {
        "Task": name,
        "Learning steps, thousands": spread(learning_steps(runs) / 1000, ",.0f"),
        "Peak memory, MB": spread(runs["megabytes"], ".0f"),
    }


def add_options(parser: ArgumentParser) -> None:
    about = "one seed of each by default; the peak includes Python and any compiling"
    parser.add_argument("--memory", nargs="+", choices=targets.ROWS, metavar="ROW", help=about)


def main() -> None:
    journal = Journal("scaling", __doc__, ["chain"], ["chain"], 5, add_options)
    for name in journal.given.memory or ():
        journal.complete(name, partial(in_own_process, name, journal.quick), journal.seeds_for(1))
    if not journal.given.memory:
        journal.complete("chain", partial(timed, journal.quick))
    cases = journal.cases()
    if times := cases.pop("chain", None):
        write_table(journal.out / "chain.md", [time_row(size, times) for size in SIZES])
    if cases:
        write_table(journal.out / "memory.md", [memory_row(*case) for case in cases.items()])


if __name__ == "__main__":
    main()
