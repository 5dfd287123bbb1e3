"""Section 6.3: controllers on the pole's 162 boxes, judged by the criterion of Likas (2001).

The active controller is tried under four readings. Every row is tuned by the same race.
"""

from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import fastcog
from common import estimate, save, share, spelt, write_table
from journal import Journal, Line, Runs
from tuning import Point, race

SHARED: dict[str, list] = {"gamma": [0.9, 0.95, 0.98, 0.99, 0.999], "tie_tolerance": [1e-6, 1e-3]}
RATES = [0.01, 0.03, 0.1, 0.2, 0.3, 0.5]
PASSIVE: dict[str, list] = SHARED | {"alpha": RATES}
ACTIVE: dict[str, list] = SHARED | {
    "enough_samples": [3, 10, 30, 100, 300],
    "coin": [0.01, 0.1, 0.3, 1],
    "timeout": [3, 10, 30, 100],
    "epsilon": [0.01, 0.1, 0.3],
    "delta": [0, 0.001],
}
CRITIC: dict[str, list] = {"gamma": SHARED["gamma"], "critic_rate": RATES, "alpha": [10, 1000]}
TUNING_STEPS = 3_000_000
STEPS = 40_000_000  # a run whose frozen trial keeps failing could take a billion
QUICK = {"max_trials": 100, "trial_steps": 300, "test_cap": 300}


class Rival(NamedTuple):
    controller: str
    space: dict[str, list]
    published: str = ""
    reading: Point = {}
    tuned_as: str = ""  # a control takes another row's settings


RIVALS = {
    "monte-carlo": Rival("monte-carlo", PASSIVE, "8 of 10"),
    "gated-q": Rival("gated-q", PASSIVE, "9 of 10"),
    "active": Rival("active", ACTIVE, "9 of 10"),
    "active, one discount": Rival("active", ACTIVE, reading={"discount": "once"}),
    "the same, stepwise": Rival(
        "active", ACTIVE, reading={"discount": "stepwise"}, tuned_as="active, one discount"
    ),
    "active, random state": Rival("active", ACTIVE, reading={"stack": "random"}),
    "active, first state": Rival("active", ACTIVE, reading={"stack": "first"}),
    "q-learning": Rival("q-learning", PASSIVE),
    "actor-critic": Rival("actor-critic", CRITIC),
}


def attempt(name: str, quick: bool, point: Point, seed: int) -> Line:
    rival = RIVALS[name]
    settings = {"controller": rival.controller} | rival.reading | point | (QUICK if quick else {})
    runs = fastcog.evaluate("boxes-162", seeds=[seed], preset="likas", settings=settings)
    if runs["error"][0]:
        raise RuntimeError(runs["error"][0])
    kept = "solved", "trials", "best_trial", "steps", "probe_steps"
    return {column: runs[column].item() for column in kept}


@cache
def tuned(name: str, quick: bool) -> Point:
    def merit(point: Point, seed: int) -> float:
        """Success, then the longest trial, then the fewest trials."""
        run = attempt(name, quick, point | {"max_steps": TUNING_STEPS}, seed)
        return run["solved"] + np.log10(run["best_trial"]) / 100 - run["trials"] / 1e7

    return race(RIVALS[name].space, merit, quick)


def reported(name: str, quick: bool, seed: int) -> Line:
    point = tuned(RIVALS[name].tuned_as or name, quick)
    return attempt(name, quick, point | {"max_steps": STEPS}, seed) | {"tuned": spelt(point)}


def summary(name: str, runs: Runs) -> dict[str, str]:
    return {
        "Controller": name,
        "Published": RIVALS[name].published,
        "Ours": share(runs["solved"]),
        "Out of steps": str((~runs["solved"] & (runs["steps"] >= STEPS)).sum()),
        "Median trials": estimate(runs["trials"], statistic=np.median),
        "Median steps": f"{np.median(runs['steps'] + runs['probe_steps']):,.0f}",
        "Tuned to": runs["tuned"][0],
    }


def draw(path: Path, cases: dict[str, Runs]) -> None:
    figure = Figure((8.5, 4), layout="constrained")
    axes, trials = figure.add_subplot(), np.geomspace(10, 10_000, 400)
    for name, runs in cases.items():
        solved_by = runs["solved"] & (runs["trials"] <= trials[:, None])
        axes.plot(trials, solved_by.mean(axis=1), "--" if RIVALS[name].reading else "-", label=name)
    axes.set(xscale="log", xlabel="training trials", ylabel="share of runs that have succeeded")
    axes.set_title("Section 6.3: the 162 boxes, by Likas's criterion")
    figure.legend(frameon=False, loc="outside right center")
    save(figure, path)


def main() -> None:
    journal = Journal("controllers", __doc__, RIVALS, list(RIVALS), 20)
    for name in journal.rows:
        journal.complete(name, partial(reported, name, journal.quick))
    found = journal.cases()
    cases = {name: found[name] for name in RIVALS if name in found}
    write_table(journal.out / "controllers.md", [summary(*case) for case in cases.items()])
    draw(journal.out / "controllers.png", cases)


if __name__ == "__main__":
    main()
