"""How often the thesis preset solves each task that it has settings for, on unused seeds."""

import numpy as np

import fastcog
from common import QUICK_LEARNING, options, share, spread, write_table

FIRST_SEED = 10_000
SEEDS = {
    "pole": 1000,
    "puck": 200,
    "gym:CartPole-v1": 200,
    "gym:MountainCar-v0": 40,
    "gridworld": 200,
    "two-action": 200,
}


def summary(task: str, count: int, quick: bool) -> dict[str, str]:
    settings = QUICK_LEARNING if quick else {}
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    runs = [fastcog.learn(task, preset="thesis", seed=seed, settings=settings) for seed in seeds]
    failed = [run.prototypes for run in runs if not run.solved]
    return {
        "Task": task,
        "Solved": share(np.array([run.solved for run in runs])),
        "Ended with a merged region": share(np.array([r.prototypes > r.regions for r in runs])),
        "Trials": spread(run.trials for run in runs),
        "Regions": spread(run.regions for run in runs),
        "Prototypes": spread(run.prototypes for run in runs),
        "Prototypes of failed runs": spread(failed) if failed else "",
    }


def main() -> None:
    quick, out = options("thesis_preset", __doc__)
    cases = {"pole": 2} if quick else SEEDS
    write_table(out / "thesis_preset.md", [summary(*case, quick) for case in cases.items()])


if __name__ == "__main__":
    main()
