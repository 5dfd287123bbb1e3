"""The default learner, with a million steps to learn in, on tasks that it was not tuned on."""

from dataclasses import replace
from functools import partial

import numpy as np

import fastcog
from common import write_table
from fastcog import Survive, Task
from fastcog.learning.settings import set_up
from fastcog.tasks.success import threshold
from fastcog_kernels.core.rng import streams
from held_out_tasks import REFERENCES
from journal import Journal, Line, noted
from judging import UNCLAIMED, simulated, summary, verdict

TASKS = {task.name: task for task in REFERENCES}
STEPS, TRIALS, MOST_TRIALS, REFERENCE_TRIALS = 1_000_000, 1000, 64_000, 500


def reference(task: Task, trials: int) -> float:
    """The score of the task's reference controller."""
    slots, controller, scores = task.bindings(), REFERENCES[task], []
    p = slots["Params"]()
    for rng in streams(trials, 0):
        state, earned, terminal = slots["test_start"](p, rng), 0.0, False
        for _ in range(task.success.steps):
            state, reward, terminal = task.step(p, state, controller(state), rng)
            earned += reward
            if terminal:
                break
        scores.append(not terminal if isinstance(task.success, Survive) else earned)
    return float(np.mean(scores))


def run(task: Task, quick: bool, seed: int) -> Line:
    # With its target named, a run stops once it is solved, and does not spend the whole budget.
    reserved = 0 if quick else set_up(task).settings.reserved_steps
    settings: dict[str, float] = {
        "max_steps": 2000 if quick else STEPS + reserved,
        "reserved_steps": reserved,
    }
    settings["target"] = threshold(task.success)
    found = fastcog.learn(task, seed=seed, settings=settings)
    sample = simulated(found.policy, task)
    scores, judged = sample(2 if quick else TRIALS, seed), UNCLAIMED
    if found.solved:
        judged = verdict(sample, scores, threshold(task.success), 2 if quick else MOST_TRIALS, seed)
    return noted(found) | {"score": scores.mean(), "verdict": judged}


def main() -> None:
    journal = Journal("held_out", __doc__, TASKS, list(TASKS), 10)
    for name in journal.rows:
        task = replace(TASKS[name], compiled=False) if journal.quick else TASKS[name]
        journal.complete(name, partial(run, task, journal.quick))
    table = []
    for name, runs in journal.cases().items():
        task = TASKS[name]
        form = ".1%" if isinstance(task.success, Survive) else ".1f"
        score = reference(task, 2 if journal.quick else REFERENCE_TRIALS)
        about = {"Task": name, "Dimensions": len(task.extents), "Reference": f"{score:{form}}"}
        table.append(about | summary(runs, runs["score"] >= threshold(task.success), form))
    write_table(journal.out / "held_out.md", table)


if __name__ == "__main__":
    main()
