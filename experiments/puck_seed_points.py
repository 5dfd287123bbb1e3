"""Figure 41: does the learner add only two regions to two good prototypes of the puck?

Each reading of the text is tuned by the same race, for the fewest regions in a solved run. That
favours the finding: it asks whether any settings make it typical. Runs on other seeds then stop
by the published rule.
"""

from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

import fastcog
from common import PUBLISHED_RULE, QUICK_LEARNING, estimate, share, spelt, spread, write_table
from hill import PUCK, saved_share, seed_points
from journal import Journal, Line, Runs, noted
from tuning import Point, race

SPACE: dict[str, list] = {
    "epsilon": [0.05, 0.1, 0.2, 0.3, 0.45, 0.6],
    "delta": [0, 0.01, 0.025],
    "gamma": [0.9, 0.95, 0.98],
    "alpha": [0.003, 0.01, 0.03],
    "fe_interval": [3, 10, 30],
    "timeout": [5, 20],
}
TUNING_BUDGET = {"max_steps": 500_000}


class Reading(NamedTuple):
    settings: Point = {}
    scale: tuple[float, ...] = PUCK.scale
    from_origin: bool = False


READINGS = {
    "ours": Reading(),
    "one discount": Reading({"discount": "once"}),
    "random state": Reading({"stack": "random"}),
    "definition 3.5": Reading({"compatibility": "definition-3.5"}),
    "unscaled distance": Reading(scale=(1, 1)),
    "starts at the origin": Reading(from_origin=True),
}
FROM_ORIGIN = replace(PUCK, train_start=(0.0, 0.0))


def attempt(name: str, quick: bool, settings: Point, seed: int) -> fastcog.Learned:
    reading = READINGS[name]
    return fastcog.learn(
        FROM_ORIGIN if reading.from_origin else PUCK,
        seed=seed,
        preset="thesis",
        settings=reading.settings | settings | (QUICK_LEARNING if quick else {}),
        partition=seed_points(reading.scale),
    )


@cache
def tuned(name: str, quick: bool) -> Point:
    def merit(point: Point, seed: int) -> float:
        run = attempt(name, quick, point | TUNING_BUDGET, seed)
        return -np.log(run.regions if run.solved else 1000)

    return race(SPACE, merit, quick)


def reported(name: str, quick: bool, seed: int) -> Line:
    point = tuned(name, quick)
    run = attempt(name, quick, point | PUBLISHED_RULE, seed)
    saved = saved_share(run.policy, quick)
    return noted(run) | {"regions": run.regions, "saved": saved, "tuned": spelt(point)}


def summary(name: str, runs: Runs) -> dict[str, str]:
    return {
        "Reading": name,
        "Solved": share(runs["solved"]),
        "Regions": spread(runs["regions"]),
        "Solved with 4 or fewer": share(runs["solved"] & (runs["regions"] <= 4)),
        "Prototypes": spread(runs["prototypes"]),
        "Trials": spread(runs["trials"]),
        "Controllable starts saved": estimate(runs["saved"], ".0%"),
        "Tuned to": runs["tuned"][0],
    }


def main() -> None:
    journal = Journal("puck_seed_points", __doc__, READINGS, list(READINGS)[:-1], 10)
    for name in journal.rows:
        journal.complete(name, partial(reported, name, journal.quick))
    table = [summary(*case) for case in journal.cases().items()]
    write_table(journal.out / "puck_seed_points.md", table)


if __name__ == "__main__":
    main()
