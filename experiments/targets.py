"""The default learner on each standard task, beside the task's own baseline and linear search.

Steps are learning steps: all but those of the last check and the scoring. A seed meets its row if
its score, size and steps are all within the goal, and a row is met by 90% of its seeds, or 4 of 5.
A row that holds the learner to release 0.2.0 has the default budget. It is met if every seed is
solved, with medians of no more prototypes and at most twice the steps. Linear search gets those.

A plant has no target. Its score is its cost over that of its baseline, on the same fresh starts.
An environment is given its goal as `target`. It is learned on its compiled twin if it has one, and
always scored in plain Gymnasium. The landers and MuJoCo are slow, so they reserve only the 16
episodes that the learner's own score needs. Their checks must fit in the budget, and a good policy
may go unconfirmed: judge them by the score, which has 100 episodes, or 30 in MuJoCo.
The score of a balancing task is the share of starts that last, less those of the puck that no
policy could save. Each claim of "solved" is judged against the criterion that the learner had.
"""

from argparse import ArgumentParser
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import fastcog
import linear_search
from common import spread, write_table
from fastcog import Policy, Survive, Task
from hill import controllable
from journal import Journal, Line, Runs, noted
from judging import (
    RIGHT,
    UNCLAIMED,
    WRONG,
    beside_baseline,
    learning_steps,
    plain_environment,
    print_wrong_claims,
    real,
    simulated,
    summary,
    verdict,
    within,
)
from plants import PLANTS
from regulators import Plant


class Row(NamedTuple):
    task: str
    goal: float
    steps: int | None = None  # of learning; with none, the budget is the default
    trials: int = 4000  # that make up a score
    seeds: int = 20
    form: str = ".1f"
    prototypes: int | None = None  # the most that a seed may have
    released: tuple[float, int] | None = None  # the median prototypes and steps of 0.2.0
    settings: dict[str, Any] = {}
    taught: bool = False

    @property
    def environment(self) -> str | None:
        return self.task if "-v" in self.task else None

    @property
    def allowed(self) -> int:
        """The steps that the row's goal allows."""
        return self.steps or 2 * (self.released or (0, 0))[1]


plant = partial(Row, form=".3f")
lander = partial(Row, goal=200, steps=1_000_000, trials=100, seeds=10)
mujoco = partial(Row, trials=30, seeds=5, form=",.0f")
SEARCH_ALONE = {"investigation": "none"}
ROWS = {
    "furuta": plant("furuta", 1.03, 200_000),
    "quadrotor": plant("quadrotor", 1.03, 200_000),
    "furuta-search": plant("furuta", 1.05, 3_000_000, settings=SEARCH_ALONE),
    "quadrotor-search": plant("quadrotor", 1.05, 3_000_000, settings=SEARCH_ALONE),
    "furuta-table": plant("furuta-table", 1.0, 1_000_000),
    "quadrotor-table": plant("quadrotor-table", 1.0, 1_000_000),
    **{x: plant(x, 1.01, 10_000_000) for x in ("buck", "heatpump", "satellite", "battery")},
    "pole": Row("pole", 0.99, trials=256, form=".1%", released=(2, 2_310_000)),
    "puck": Row("puck", 0.99, trials=256, form=".1%", released=(2, 3_122_000)),
    "double-pole": Row("double-pole", 1.0, trials=1, form=".0%", released=(2, 205_000)),
    "maze": Row("maze", -100, trials=2000, released=(9.5, 336_000)),
    "swing-up": Row("swing-up", 850, trials=1000, released=(6, 2_956_000)),
    "MountainCar": Row("MountainCar-v0", -103, trials=300, released=(4, 86_000)),
    "Acrobot": Row("Acrobot-v1", -82, trials=300, released=(2.5, 1_177_000)),
    "Pendulum": Row("Pendulum-v1", -160, trials=500, prototypes=6, released=(7, 169_000)),
    "MountainCarContinuous": Row("MountainCarContinuous-v0", 95, trials=50, released=(2, 73_000)),
    # With the environment's own target, it spends all of its budget.
    "MountainCar-lavish": Row(
        "MountainCar-v0", -98, 30_000_000, 1000, 5, settings={"target": -110, "spend": True}
    ),
    "FrozenLake": Row("FrozenLake-v1", 0.7, None, 1000, 5, ".2f", released=(9, 125_000)),
    "CliffWalking": Row("CliffWalking-v1", -13, None, 10, 5, released=(6, 90_000)),
    "Taxi": Row("Taxi-v4", 7.5, None, 1000, 5, ".2f", released=(172.5, 60_000)),
    "LunarLander": lander("LunarLander-v3", prototypes=8),
    "LunarLander-taught": lander("LunarLander-v3", steps=300_000, taught=True),
    "LunarLanderContinuous": lander("LunarLanderContinuous-v3"),
    "InvertedDoublePendulum": mujoco("InvertedDoublePendulum-v5", 9100, 600_000),
    "Swimmer": mujoco("Swimmer-v5", 340, 600_000),
    "Hopper": mujoco("Hopper-v5", 1800, 1_000_000),
}
OWN_GOALS = "Pendulum", "MountainCarContinuous"  # for which 0.2.0 only sets linear search's steps
QUICK_ROWS = "furuta", "pole", "MountainCar", "FrozenLake", "LunarLander-taught"
METHODS = "learner", "linear"
SCORED = 16  # episodes that a slow environment reserves
TWIN_TRIALS, MOST_SIMULATED, MOST_REAL = 2000, 64, 8  # the last two multiply the first trials


@cache
def plant_of(name: str, quick: bool) -> Plant:
    return PLANTS[name].prepared(compiled=not quick)


@cache
def task_of(name: str, quick: bool = False) -> Task:
    if name in PLANTS:
        return plant_of(name, quick).task
    return fastcog.get_task(f"gym:{name}" if "-v" in name else name)


def shortened(row: Row) -> Row:
    steps = 100_000 if task_of(row.task, True).compiled else 3000
    return row._replace(steps=steps, trials=min(row.trials, 2))


def settings_of(row: Row, quick: bool) -> dict[str, Any]:
    task = task_of(row.task, quick)
    settings: dict[str, Any] = {"target": row.goal} if row.environment else {}
    if row.steps:
        reserved = None if task.compiled else SCORED * task.success.steps
        settings |= within(task, row.steps, 0 if quick else reserved)
    return settings | row.settings


def teacher_of(row: Row) -> Callable | None:
    if not row.taught:
        return None
    from gymnasium.envs.box2d.lunar_lander import heuristic

    return partial(heuristic, plain_environment(row.task))


def scored(policy: Any, row: Row, quick: bool, seed: int, solved: bool = False) -> Line:
    """The score on fresh starts and, if the learner called it solved, whether that was right."""
    task = task_of(row.task, quick)
    if row.task in PLANTS:
        return beside_baseline(policy, plant_of(row.task, quick), row.trials, seed)
    if isinstance(task.success, Survive):
        return balanced(policy, task, row.trials, seed, quick, solved)
    sample = real(policy, row.environment) if row.environment else simulated(policy, task)
    scores = sample(row.trials, seed)
    line = {"score": scores.mean(), "verdict": UNCLAIMED}
    if solved:
        if row.environment and task.compiled:
            scores = (sample := simulated(policy, task))(TWIN_TRIALS, seed)
        most = len(scores) * (MOST_SIMULATED if task.compiled else MOST_REAL)
        line["verdict"] = verdict(sample, scores, policy.settings["target"], most, seed)
    return line


def balanced(policy: Policy, task: Task, count: int, seed: int, quick: bool, solved: bool) -> Line:
    assert isinstance(task.success, Survive)
    steps = 200 if quick else task.success.steps
    test = fastcog.trial(policy, steps=steps, trials=count, seed=seed)
    saved = test.capped[controllable(*test.start.T)] if task.name == "puck" else test.capped
    judged = UNCLAIMED
    if solved and count == 1:  # the task has one start, and no noise
        judged = RIGHT if saved.all() else WRONG
    elif solved:
        sample = simulated(policy, task, steps)
        judged = verdict(sample, test.capped, task.success.share, 4 * count, seed)
    return {"score": saved.mean(), "verdict": judged}


def learn(row: Row, quick: bool, seed: int) -> Line:
    teacher, settings = teacher_of(row), settings_of(row, quick)
    found = fastcog.learn(task_of(row.task, quick), seed=seed, settings=settings, teacher=teacher)
    line = noted(found) | scored(found.policy, row, quick, seed, found.solved)
    if teacher:
        line["baseline"] = real(teacher, row.task)(row.trials, seed).mean()
    return line


def search(row: Row, quick: bool, seed: int) -> Line:
    task = task_of(row.task, quick)
    if row.environment and not task.compiled:
        return scored(linear_search.in_gymnasium(row.task, row.allowed, seed), row, quick, seed)
    return scored(linear_search.in_engine(task, row.allowed, seed), row, quick, seed)


def meeting(row: Row, runs: Runs) -> np.ndarray:
    """A failed check counts as learning, and may use the reserve. So steps are tested too."""
    good = runs["score"] <= row.goal if row.task in PLANTS else runs["score"] >= row.goal
    small = runs["prototypes"] <= (row.prototypes or np.inf)
    return good & small & (learning_steps(runs) <= (row.steps or np.inf))


def table_row(name: str, row: Row, runs: Runs, linear: Runs | None) -> dict[str, str]:
    met, goal = meeting(row, runs), f"{row.goal:{row.form}}"
    goal += f" in {row.steps:,} steps" if row.steps else ""
    goal += f", with at most {row.prototypes} prototypes" if row.prototypes else ""
    passed = met.mean() >= (0.9 if len(met) > 5 else 0.8)
    if row.released and name not in OWN_GOALS:
        goal += f", with medians of {row.released[0]:g} prototypes and {row.allowed:,} steps"
        medians = np.median([runs["prototypes"], learning_steps(runs)], axis=1)
        passed &= runs["solved"].all() and (medians <= (row.released[0], row.allowed)).all()
    baseline = ""
    if "baseline" in runs:
        called = "teacher" if row.taught else PLANTS[row.task].baseline_name
        baseline = f"{called}, whose return is {np.mean(runs['baseline']):.4g}"
    return {
        "Task": name,
        "Goal": goal,
        "Met": "yes" if passed else "no",
        **summary(runs, met, row.form),
        "Baseline": baseline,
        "Linear search": spread(linear["score"], row.form) if linear else "",
    }


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    slow = "of linear search in plain Gymnasium; default 3"
    parser.add_argument("--linear-seeds", type=int, default=3, metavar="N", help=slow)


def main() -> None:
    journal = Journal("targets", __doc__, ROWS, QUICK_ROWS, 20, add_options)
    quick, given = journal.quick, journal.given
    rows = ROWS | {name: shortened(ROWS[name]) for name in journal.rows if quick}
    for name in journal.rows if "learner" in given.methods else ():
        row = rows[name]
        journal.complete(name, partial(learn, row, quick), journal.seeds_for(row.seeds))
    for name in journal.rows if "linear" in given.methods and not given.table else ():
        row = rows[name]
        slow = row.environment and not task_of(row.task).compiled
        seeds = given.linear_seeds if slow else journal.seeds_for(row.seeds)
        journal.complete(f"{name}, linear", partial(search, row, quick), seeds)
    cases = journal.cases()
    table = [
        table_row(name, row, cases[name], cases.get(f"{name}, linear"))
        for name, row in rows.items()
        if name in cases
    ]
    write_table(journal.out / "targets.md", table)
    print_wrong_claims(cases.values())
    for name, row in rows.items():
        if name in cases and row.steps and (over := learning_steps(cases[name]) > row.steps).any():
            print(f"Learning passed the budget of {name}, on seeds {cases[name]['seed'][over]}.")


if __name__ == "__main__":
    main()
