"""The default learner, with a million steps to learn in, on tasks that it was not tuned on.

Five tasks have targets, which come from a reference controller. Four plants have none. A plant's
score is its cost over that of its LQR on the same fresh starts, and its goal is to be within 5%.
"""

from functools import cache, partial

import numpy as np

import fastcog
from common import write_table
from fastcog import Survive
from fastcog.tasks.success import threshold
from held_out_plants import PLANTS
from held_out_tasks import REFERENCES
from journal import Journal, Line, Runs, noted
from judging import (
    UNCLAIMED,
    beside_baseline,
    learning_steps,
    print_wrong_claims,
    simulated,
    summary,
    verdict,
    within,
)
from regulators import Plant, closed_loop

TASKS = {task.name: Plant(task, drive, "reference") for task, drive in REFERENCES.items()}
STEPS, TRIALS, MOST_TRIALS, RATIO = 1_000_000, 4000, 64_000, 1.05


@cache
def plant_of(name: str, quick: bool) -> Plant:
    return (TASKS | PLANTS)[name].prepared(compiled=not quick)


def run(name: str, quick: bool, seed: int) -> Line:
    plant, trials = plant_of(name, quick), 2 if quick else TRIALS
    task, target = plant.task, threshold(plant.task.success)
    settings: dict = within(task, 2000, 0) if quick else within(task, STEPS)
    if name in PLANTS:
        found = fastcog.learn(task, seed=seed, settings=settings)
        return noted(found) | beside_baseline(found.policy, plant, trials, seed)
    # With its target named, a run stops once it is solved, and does not spend the whole budget.
    found = fastcog.learn(task, seed=seed, settings=settings | {"target": target})
    sample = simulated(found.policy, task)
    scores, judged = sample(trials, seed), UNCLAIMED
    if found.solved:
        judged = verdict(sample, scores, target, 2 if quick else MOST_TRIALS, seed)
    baseline = simulated(*closed_loop(plant))(trials, seed).mean()
    return noted(found) | {"score": scores.mean(), "verdict": judged, "baseline": baseline}


def table_row(name: str, runs: Runs) -> dict[str, str]:
    task, baseline = (TASKS | PLANTS)[name].task, np.mean(runs["baseline"])
    if name in PLANTS:
        goal, form, good = RATIO, ".3f", runs["score"] <= RATIO
    else:
        goal, form = threshold(task.success), ".1%" if isinstance(task.success, Survive) else ".1f"
        good = runs["score"] >= goal
    return {
        "Task": name,
        "Dimensions": str(len(task.extents)),
        "Goal": f"{goal:{form}}",
        **summary(runs, good & (learning_steps(runs) <= STEPS), form),
        "Baseline's score": f"{baseline:{'.4g' if name in PLANTS else form}}",
    }


def main() -> None:
    journal = Journal("held_out", __doc__, TASKS | PLANTS, [*TASKS, *PLANTS], 20)
    for name in journal.rows:
        journal.complete(name, partial(run, name, journal.quick))
    cases = journal.cases()
    table = [table_row(name, cases[name]) for name in TASKS | PLANTS if name in cases]
    write_table(journal.out / "held_out.md", table)
    print_wrong_claims(cases.values())


if __name__ == "__main__":
    main()
