"""Section 6.3: the learner consolidates a needlessly fine partition of the gridworld, and
completes one that is too coarse. Each run has the same number of trials, and no pruning."""

from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import fastcog
from common import REPORTED, estimate, options, save, share, spelt, spread, write_table
from fastcog import Policy, Prototypes
from fastcog.plots import draw_partition
from tuning import Point, race

CELLS = list(product(range(1, 6), range(1, 5)))
GOAL = (4, 2)
EVERY_CELL = Prototypes(scale=(1, 1), prototypes=tuple(CELLS))
HALVES = Prototypes(scale=(1, 1), prototypes=((2, 3), (5, 3)))
SPACE: dict[str, list] = {
    "gamma": [0.5, 0.7, 0.9],
    "epsilon": [0.1, 0.2, 0.4, 0.6],
    "alpha": [0.03, 0.3, 1],
    "enough_samples": [1, 3, 10],
    "coin": [0.1, 1],
}


def learn(given: Prototypes | None, changes: Point, seed: int, quick: bool) -> Policy:
    # With no target, the run does not stop at its first success.
    settings = changes | {"target": None, "max_trials": 50 if quick else 1000}
    run = fastcog.learn("gridworld", seed=seed, preset="thesis", settings=settings, partition=given)
    return run.policy


def shortest(policy: Policy) -> np.ndarray:
    """From each cell, whether the policy takes a shortest path to the goal."""
    starts = [cell for cell in CELLS if cell != GOAL]
    paths = (fastcog.trajectory(policy, start=cell, steps=20) for cell in starts)
    return np.array([len(path.actions) for path in paths]) == abs(np.subtract(starts, GOAL)).sum(1)


def summary(case: str, policies: list[Policy]) -> dict[str, str]:
    solved = [fastcog.trial(policy, trials=1).returns[0] == 1 for policy in policies]
    return {
        "Given": case,
        "Reaches the goal": share(np.array(solved)),
        "Regions": spread(policy.partition.regions for policy in policies),
        "Cells with a shortest path": estimate(
            np.array([shortest(policy).mean() for policy in policies]), ".0%"
        ),
    }


def draw(path: Path, policies: dict[str, Policy]) -> None:
    figure = Figure((12, 3.8), layout="constrained")
    for axes, (case, policy) in zip(figure.subplots(1, 3), policies.items(), strict=True):
        draw_partition(axes, policy, legend=case == "nothing")
        for x, y in CELLS:
            label = "goal" if (x, y) == GOAL else str(policy.partition.locate((x, y)))
            axes.text(x + 0.1, y + 0.15, label)
        axes.set_title(f"Given {case}\n{policy.partition.regions} regions")
    save(figure, path)


def main() -> None:
    quick, out = options("gridworld_consolidation", __doc__)

    def merit(point: Point, seed: int) -> float:
        """Few regions, at a cost of five for each cell that has no shortest path."""
        policy = learn(EVERY_CELL, point, seed, quick)
        return -policy.partition.regions - 5 * (~shortest(policy)).sum()

    tuned = race(SPACE, merit, quick)
    print(f"Tuned to {spelt(tuned)}")
    cases = {
        "each cell, never consolidated": (EVERY_CELL, tuned | {"consolidate_trigger": 10**9}),
        "each cell": (EVERY_CELL, tuned),
        "nothing": (None, tuned),
        "left and right halves": (HALVES, tuned),
        "each cell, with the preset's settings": (EVERY_CELL, {}),
    }
    seeds = range(REPORTED, REPORTED + (2 if quick else 20))
    found = {name: [learn(*case, seed, quick) for seed in seeds] for name, case in cases.items()}
    write_table(out / "gridworld.md", [summary(*item) for item in found.items()])
    draw(out / "gridworld_consolidated.png", {name: found[name][0] for name in list(cases)[:3]})


if __name__ == "__main__":
    main()
