"""`verify` on the default learner's policies, with its default budget.

Beside each verdict stands the textbook evidence: whether 50 trials from those starts all lasted.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple

import numpy as np

import fastcog
from common import parse, parser_for, spread, write_table
from fastcog.policies.policy import open_policy
from fastcog.proofs.verifying import SECONDS, claim_of
from plants import FURUTA, WINDY_PENDULUM

FIRST_SEED, TRIALS, STEPS = 3000, 50, 100_000


class Row(NamedTuple):
    task: Any
    starts: str
    seeds: int
    share: float = 1.0  # of the test starts
    within: float | None = None  # or a box of this half width
    verify: bool = False  # while learning


ROWS = {
    "Pole, near rest": Row("pole", "±0.05", 20, within=0.05),
    "Pole, half": Row("pole", "The middle half", 20, 0.5),
    "Pole, `learn --verify`": Row("pole", "All", 5, verify=True),
    "Pendulum in a wind": Row(WINDY_PENDULUM, "All", 5),
    "Puck": Row("puck", "±0.15", 5, within=0.15),
    "Puck, all": Row("puck", "All", 5),
    "Furuta, a tenth": Row(FURUTA, "The middle tenth", 5, 0.1),
    "Furuta, all": Row(FURUTA, "All", 3),
}


def run(name: str, seed: int, quick: bool) -> dict[str, Any]:
    row, settings = ROWS[name], {"max_steps": 20_000} if quick else {}
    learned = fastcog.learn(row.task, seed=seed, settings=settings, verify=row.verify and not quick)
    _, ranges = claim_of(*open_policy(learned.policy))
    box = np.array(list(ranges.values()))
    box = box * row.share if row.within is None else np.sign(box) * row.within
    found = learned.verification or fastcog.verify(
        learned.policy,
        starts=dict(zip(ranges, box.tolist(), strict=True)),
        max_seconds=1 if quick else SECONDS,
    )
    shape = 2 if quick else TRIALS, len(box)
    starts = np.random.default_rng(seed).uniform(box[:, 0], box[:, 1], shape)
    trials = (fastcog.trial(learned.policy, start=x, trials=1, steps=STEPS) for x in starts)
    lasted = all(trial.capped[0] for trial in trials)
    return found.to_dict() | {"lasted": lasted, "megabytes": peak_megabytes()}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def table_row(name: str, seeds: range, quick: bool) -> dict[str, Any]:
    """In a process of its own, whose peak memory is the row's."""
    runs = [run(name, seed, quick) for seed in seeds]
    verdicts = [found["verdict"] for found in runs]
    return {
        "Policy": name.partition(", ")[0] + ", by `learn --verify`" * ROWS[name].verify,
        "Starts": ROWS[name].starts,
        f"{TRIALS} trials lasted": f"{sum(found['lasted'] for found in runs)} of {len(runs)}",
        **{x.title(): verdicts.count(x) for x in ("proved", "fails", "unknown")},
        "Seconds": spread([found["seconds"] for found in runs], ".1f"),
        "Cells": f"{np.median([found['cells'] for found in runs]):,.0f}",
        "Peak MB": f"{runs[-1]['megabytes']:,.0f}",
    }


def main() -> None:
    parser = parser_for("proofs", __doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS), metavar="ROW")
    arguments, table = parse(parser), []
    for name in ["Puck"] if arguments.quick else arguments.rows:
        seeds = range(FIRST_SEED, FIRST_SEED + (1 if arguments.quick else ROWS[name].seeds))
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            table.append(pool.submit(table_row, name, seeds, arguments.quick).result())
        print(*table[-1].values(), flush=True)
    write_table(arguments.out / "proofs.md", table)


if __name__ == "__main__":
    main()
