"""The default learner on each standard task: its scores, prototypes and steps, over 20 seeds.

A Gymnasium task is given its score as `target`, and no other setting. It is learned on its
compiled twin if it has one, and always scored in the real environment. The score of a balancing
task is the share of starts that last, less those of the puck that no policy could save.
Each claim of "solved" is then judged against the criterion that the learner was given.
"""

from collections import Counter
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

import fastcog
from common import share, write_table
from fastcog import Policy, Survive, Task
from hill import controllable
from journal import Journal, Line, noted
from judging import RIGHT, UNCLAIMED, UNDECIDED, WRONG, real, simulated, summary, verdict


class Row(NamedTuple):
    goal: float
    trials: int  # that make up a score
    form: str = ".1f"


LAVISH = "MountainCar-v0-lavish"  # which is given a large budget, and no target
ROWS = {
    "pole": Row(0.99, 256, ".1%"),
    "puck": Row(0.99, 256, ".1%"),
    "double-pole": Row(1.0, 1, ".0%"),  # it has one start, and no noise
    "maze": Row(-100, 2000),
    "swing-up": Row(850, 1000),
    "MountainCar-v0": Row(-103, 300),
    "Acrobot-v1": Row(-82, 200),
    "Pendulum-v1": Row(-160, 200),
    "MountainCarContinuous-v0": Row(90, 50),
    "LunarLander-v3": Row(200, 100),
    "FrozenLake-v1": Row(0.7, 1000, ".2f"),
    "CliffWalking-v1": Row(-13, 10),
    "Taxi-v4": Row(7.5, 1000, ".2f"),
    LAVISH: Row(-98, 300),
}
if not find_spec("Box2D"):
    del ROWS["LunarLander-v3"]

QUICK_ROWS = "pole", "MountainCar-v0", "LunarLander-v3", "FrozenLake-v1"
TWIN_TRIALS, MOST_SIMULATED, MOST_REAL = 2000, 64, 8  # the last two multiply the first trials


def environment(name: str) -> str | None:
    return name.removesuffix("-lavish") if "-v" in name else None


@cache
def task_of(name: str) -> Task:
    return fastcog.get_task(f"gym:{environment(name)}" if environment(name) else name)


def settings_of(name: str) -> dict[str, Any]:
    if name == LAVISH:
        return {"max_steps": 30e6}
    return {"target": ROWS[name].goal} if environment(name) else {}


def balanced(policy: Policy, task: Task, count: int, seed: int, quick: bool) -> tuple[float, str]:
    assert isinstance(task.success, Survive)
    steps = 200 if quick else task.success.steps
    test = fastcog.trial(policy, steps=steps, trials=count, seed=seed)
    saved = test.capped[controllable(*test.start.T)] if task.name == "puck" else test.capped
    if count == 1:
        return saved.mean(), RIGHT if saved.all() else WRONG
    sample = simulated(policy, task, steps)
    return saved.mean(), verdict(sample, test.capped, task.success.share, 4 * count, seed)


def earned(policy: Policy, name: str, count: int, seed: int, solved: bool) -> tuple[float, str]:
    task, env = task_of(name), environment(name)
    sample = real(policy, env) if env else simulated(policy, task)
    scores: np.ndarray = sample(count, seed)
    score = scores.mean()
    if not solved:
        return score, UNCLAIMED
    if env and task.compiled:
        scores = (sample := simulated(policy, task))(TWIN_TRIALS, seed)
    most = len(scores) * (MOST_SIMULATED if task.compiled else MOST_REAL)
    return score, verdict(sample, scores, policy.settings["target"], most, seed)


def run(name: str, quick: bool, seed: int) -> Line:
    task, count = task_of(name), min(ROWS[name].trials, 4) if quick else ROWS[name].trials
    limits = {"max_steps": 300_000 if task.compiled else 10_000, "spend": False} if quick else {}
    found = fastcog.learn(task, seed=seed, settings=settings_of(name) | limits)
    if isinstance(task.success, Survive):
        score, judged = balanced(found.policy, task, count, seed, quick)
    else:
        score, judged = earned(found.policy, name, count, seed, found.solved)
    return noted(found) | {"score": score, "verdict": judged if found.solved else UNCLAIMED}


def main() -> None:
    quick_rows = [name for name in QUICK_ROWS if name in ROWS]
    journal = Journal("targets", __doc__, ROWS, quick_rows, 20)
    for name in journal.rows:
        journal.complete(name, partial(run, name, journal.quick))
    cases = journal.cases()
    table = [
        {"Task": name} | summary(cases[name], row.goal, row.form)
        for name, row in ROWS.items()
        if name in cases
    ]
    write_table(journal.out / "targets.md", table)
    verdicts = np.concatenate([runs["verdict"][runs["solved"]] for runs in cases.values()])
    if len(verdicts):
        undecided = Counter(verdicts)[UNDECIDED]
        print(f'"Solved" was wrong in {share(verdicts == WRONG)} runs; {undecided} are undecided.')


if __name__ == "__main__":
    main()
