"""Sections 6.4.2 and 6.5.2: what the thesis preset learns, under the published stopping rule and
under its own. Then, how far its counts follow the settings that the thesis does not give."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

import fastcog
from common import (
    PUBLISHED_RULE,
    QUICK_LEARNING,
    REPORTED,
    estimate,
    learning_runs,
    options,
    save,
    share,
    spread,
    write_table,
)
from fastcog import Policy
from fastcog.plots import draw_partition
from hill import SLOPE, saved_share, seed_points

TWO_POINTS = "puck, from two points"
PUBLISHED = {
    "puck": "24 regions",
    TWO_POINTS: "4 regions, 207 trials",
    "pole": "26 regions, 6,000 trials, up to 13 prototypes in one",
}
VARIED: list[tuple[str, str, list]] = [
    (TWO_POINTS, "epsilon", [0.05, 0.1, 0.2, 0.3, 0.6]),
    ("puck", "epsilon", [0.05, 0.3]),
    ("pole", "fe_interval", [3, 30, 300, 1000]),
    ("pole", "scale", [(2.4, 2.0, 0.21, 3.3), (1, 1, 1, 1)]),
    ("pole", "consolidate_trigger", [500, 3]),
]


class Run(NamedTuple):
    solved: bool
    trials: int
    policy: Policy


def runs_of(case: str, seeds: range, settings: dict[str, Any], out: Path) -> list[Run]:
    if case == TWO_POINTS:
        learned = (
            fastcog.learn(
                "puck", seed=s, preset="thesis", settings=settings, partition=seed_points()
            )
            for s in seeds
        )
        return [Run(run.solved, run.trials, run.policy) for run in learned]
    swept = learning_runs(case, "thesis", seeds, settings, out)
    return list(map(Run, swept["solved"], swept["trials"], map(swept.policy, swept["run"])))


def counts(runs: list[Run]) -> dict[str, str]:
    sizes = [np.bincount(run.policy.partition.region) for run in runs]
    regions, trials = np.array(list(map(len, sizes))), np.array([run.trials for run in runs])
    return {
        "Solved": share(np.array([run.solved for run in runs])),
        "Median regions": estimate(regions, "g", np.median),
        "Range of regions": f"{regions.min()} to {regions.max()}",
        "Median trials": estimate(trials, ",.0f", np.median),
        "Range of trials": f"{trials.min():,} to {trials.max():,}",
        "Ended with a merged region": share(np.array([size.max() > 1 for size in sizes])),
        "Prototypes in the largest": spread(size.max() for size in sizes),
    }


def frozen(policy: Policy, quick: bool) -> float:
    """The share of test starts that it saves with learning off, less the puck's doomed ones."""
    if policy.task == "puck":
        return saved_share(policy, quick)
    trials = fastcog.trial(policy, trials=200, steps=1000 if quick else 100_000, seed=REPORTED)
    return float(trials.capped.mean())


def summary(case: str, rule: str, runs: list[Run], quick: bool) -> dict[str, str]:
    saved = np.array([frozen(run.policy, quick) for run in runs])
    row = {"Case": case, "Stops at": rule, "Published": PUBLISHED[case]}
    return row | counts(runs) | {"Starts saved": estimate(saved, ".0%")}


def draw(path: Path, policies: dict[str, Policy]) -> None:
    figure = Figure((9, 4.2), layout="constrained")
    for axes, (title, policy) in zip(figure.subplots(1, 2), policies.items(), strict=True):
        draw_partition(axes, policy, legend=axes is figure.axes[-1])
        axes.axline((0, 0), slope=SLOPE, color="k", linewidth=0.8, linestyle="--")
        axes.set_title(f"{title}\n{policy.partition.regions} regions")
    save(figure, path)


def main() -> None:
    quick, out = options("learned_partitions", __doc__)
    seeds, short = range(REPORTED, REPORTED + (2 if quick else 20)), QUICK_LEARNING if quick else {}
    rules = {"100,000,000": short or PUBLISHED_RULE, "100,000": short}
    found = {(c, r): runs_of(c, seeds, rules[r], out) for c in PUBLISHED for r in rules}
    write_table(out / "learned.md", [summary(*key, runs, quick) for key, runs in found.items()])
    shown = {
        "Figure 40: thesis preset, from scratch": found["puck", "100,000,000"],
        "Figure 41: thesis preset, from two points": found[TWO_POINTS, "100,000,000"],
    }
    draw(out / "puck_learned.png", {title: runs[0].policy for title, runs in shown.items()})
    rows = [
        {"Case": case, "Setting": f"{name} {value}"}
        | counts(runs_of(case, seeds, short | {name: value, "max_steps": 5_000_000}, out))
        for case, name, values in VARIED
        for value in values
    ]
    write_table(out / "varied.md", rows)


if __name__ == "__main__":
    main()
