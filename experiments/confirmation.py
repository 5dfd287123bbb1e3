"""How often whole runs are wrongly called solved, and how often their intervals hold the truth.

In each task the actions change nothing, so every policy has the same true score, which is known.
The target is just above it. Each run therefore goes on checking until its budget is spent. The
baseline is the textbook test, on the same policy: the mean of 100 reaches the target.
"""

from functools import partial
from typing import Any

import numpy as np

import fastcog
from common import share, write_table
from fastcog import Return, Survive, Task
from journal import Journal, Line

STEPS = 10
BUDGET = 3_000_000


def normal_noise(p: Any, state: Any, action: int, rng: Any) -> tuple:
    return state, fastcog.normal(rng), False


def crash(p: Any, state: Any, action: int, rng: Any) -> tuple:
    crashed = fastcog.uniform(rng, 0, 1) < p.chance
    return state, 1.0 + 0.1 * fastcog.normal(rng) - p.loss * crashed, crashed


def heavy_tails(p: Any, state: Any, action: int, rng: Any) -> tuple:
    """A Pareto cost whose mean is 3, and which has no variance."""
    return state, -((1.0 - fastcog.uniform(rng, 0, 1)) ** (-1 / 1.5)), False


def wear(p: Any, state: Any, action: int, rng: Any) -> tuple:
    """The part lasts for the reciprocal of its rate, and so fails late or not at all."""
    worn, rate = state
    return (worn + rate, rate), 0.0, worn + rate >= 1


def _task(step: Any, success: Return | Survive, **fields: Any) -> Task:
    fields.setdefault("extents", {"x": 1})
    return Task(step=step, actions=2, success=success, **fields)


def _crashing(chance: float, loss: float) -> tuple[Task, float]:
    truth = (1 - loss * chance) * (1 - (1 - chance) ** STEPS) / chance
    params = {"chance": chance, "loss": loss}
    return _task(crash, Return(truth + 0.01, STEPS), params=params), truth


WEAR = {"extents": {"worn": (0, 1), "rate": (0, 1 / 1780)}, "train_start": [0, (0, 1 / 1780)]}
BATTERY = {
    "normal noise": (_task(normal_noise, Return(0.001, STEPS)), 0.0),
    "a crash in 100 trials": _crashing(1e-3, 200),
    "a crash in 10,000 trials": _crashing(1e-5, 20_000),
    "heavy tails": (_task(heavy_tails, Return(-29.99, STEPS)), -30.0),
    "slow wear": (_task(wear, Survive(2000, share=0.9), **WEAR), 0.89),
}


def run(name: str, quick: bool, seed: int) -> Line:
    task, truth = BATTERY[name]
    surviving = isinstance(task.success, Survive)
    target = task.success.share if isinstance(task.success, Survive) else task.success.at_least
    budget = BUDGET // (10 if quick else 1) * (4 if surviving else 1)
    # Search alone is the cheapest way to spend the budget on policies that are all the same.
    settings = {"max_steps": budget, "target": target, "investigation": "none"}
    found = fastcog.learn(task, seed=seed, settings=settings)
    trials = fastcog.trial(found.policy, task=task, trials=100, seed=seed)
    return {
        "solved": found.solved,
        "held": found.score_low <= truth <= found.score_high,
        "score": found.score,
        "textbook": bool(np.mean(trials.capped if surviving else trials.returns) >= target),
        "target": target,
    }


def main() -> None:
    journal = Journal("confirmation", __doc__, BATTERY, ["normal noise"], 200)
    for name in journal.rows:
        journal.complete(name, partial(run, name, journal.quick))
    table = [
        {
            "Task": name,
            "True score": f"{BATTERY[name][1]:.3f}",
            "Target": f"{runs['target'][0]:.3f}",
            "Mean score": f"{runs['score'].mean():.3f}",
            "Wrongly solved": share(runs["solved"]),
            "Intervals that hold": share(runs["held"]),
            "Textbook test passes": f"{runs['textbook'].mean():.0%}",
        }
        for name, runs in journal.cases().items()
    ]
    write_table(journal.out / "confirmation.md", table)


if __name__ == "__main__":
    main()
