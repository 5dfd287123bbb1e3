"""How often the presets solve the pole and the puck, with how many prototypes, and at what cost.

Every policy is judged on fresh test starts at 1,000,000 steps, whatever the learner said of it.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import cpu_count
from typing import Any

import numpy as np

import fastcog
from common import (
    GRID,
    REPORTED,
    TUNING,
    column,
    estimate,
    evaluate_each,
    options,
    share,
    spelt,
    spread,
    tune,
    write_table,
)
from fastcog.baselines import baseline
from hill import controllable


def run(task: str, preset: str, steps: int, seed: int) -> dict[str, Any]:
    learned = fastcog.learn(task, seed=seed, preset=preset)
    test = fastcog.trial(learned.policy, steps=steps, trials=32, seed=seed)
    survived = test.capped[controllable(*test.start.T)] if task == "puck" else test.capped
    return learned.to_dict() | {"policy": learned.policy, "survived": survived.mean()}


def summary(name: str, runs: list[dict[str, Any]]) -> dict[str, str]:
    found = {key: np.array([run[key] for run in runs]) for key in runs[0] if key != "policy"}
    median = partial(estimate, statistic=np.median)
    return {
        "Task and preset": name,
        "Called solved": share(found["solved"]),
        "Lasts from most starts": share(found["survived"] > 0.5),
        "Starts survived": estimate(found["survived"], ".1%"),
        "Prototypes": spread(found["prototypes"]),
        "Training trials": median(found["trials"]),
        "Training steps": median(found["steps"]),
        "Mini-trial steps": median(found["probe_steps"]),
        "Checking steps": median(found["check_steps"]),
    }


def reuse(name: str, tuning: list, policies: list, quick: bool) -> dict[str, str]:
    """A fresh Q-learner on each partition. A run that never lasts counts as 20,000 trials."""
    goal = {"trial_steps": 1000, "max_trials": 50} if quick else {"trial_steps": 1_000_000}
    shorter = goal if quick else goal | {"max_steps": 5_000_000}
    tuned = tune(
        tuning,
        lambda results: np.where(results["censored"], -np.log(results["trials"]), -np.log(20_000)),
        GRID,
        preset="best-trial",
        settings=shorter,
    )
    results = evaluate_each(policies, REPORTED, 1, preset="best-trial", settings=goal | tuned)
    lasted = column(results, "censored")
    trials = np.where(lasted, column(results, "trials"), 20_000)
    return {
        "Partitions": name,
        "Reached 1,000,000 steps": share(lasted),
        "Median trials": estimate(trials, statistic=np.median),
        "Tuned to": spelt(tuned),
    }


def main() -> None:
    quick, out = options("economy", __doc__)
    runs = {}
    with ThreadPoolExecutor(cpu_count()) as pool:
        for task in ("pole", "puck"):
            for preset, count in (("default", 200), ("thesis", 50)):
                one = partial(run, task, preset, 5000 if quick else 1_000_000)
                seeds = range(REPORTED, REPORTED + (2 if quick else count))
                runs[f"{task}, {preset}"] = list(pool.map(one, seeds))
    write_table(out / "presets.md", [summary(*item) for item in runs.items()])
    tuning = [fastcog.learn("pole", seed=TUNING + k).policy for k in range(1 if quick else 8)]
    learned, boxes = [run["policy"] for run in runs["pole, default"]], baseline("boxes-162")
    rows = [
        reuse("learned, default", tuning, learned, quick),
        reuse("boxes-162", [boxes] * len(tuning), [boxes] * (2 if quick else 40), quick),
    ]
    write_table(out / "reuse.md", rows)


if __name__ == "__main__":
    main()
