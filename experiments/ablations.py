"""Which parts of the default learner pay? Each is taken out in turn, at equal steps.

On a task with a return, no method is told the goal, so each spends the whole of one budget. On a
balancing task the budget is a limit, because it is the checks that tell the learner how far to
look ahead. Every last policy is scored on the same fresh starts.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from fastcog.learning.frugal.kept import Solution
from fastcog.learning.frugal.valuing import Valuer
from matplotlib.figure import Figure

import fastcog
from common import estimate, interval, save, share, spread, write_table
from fastcog import Survive
from fastcog.learning.frugal import valuing
from fastcog.learning.frugal.draws import Draws
from fastcog.learning.frugal.fitting import Fit, Fitter
from fastcog.learning.frugal.space import Space
from fastcog_kernels.frozen.transitions import TEST_START
from journal import Journal, Line, Runs, noted
from judging import learning_steps, simulated


class Row(NamedTuple):
    task: str
    goal: float
    steps: int  # about what the default needs
    trials: int = 1000  # that make up a score


ROWS = {
    "pole": Row("pole", 0.99, 5_000_000, 64),
    "double-pole": Row("double-pole", 1.0, 1_000_000, 1),
    "maze": Row("maze", -100, 500_000),
    "swing-up": Row("swing-up", 850, 1_500_000, 200),
    "MountainCar": Row("gym:MountainCar-v0", -103, 120_000),
    "Acrobot": Row("gym:Acrobot-v1", -82, 300_000),
    "Pendulum": Row("gym:Pendulum-v1", -160, 200_000, 4000),
}
LASTING = 100_000  # steps that count as balanced


class Unweighted(Fitter):
    """Every wrong action costs 1."""

    def __init__(self, space: Space, seen: np.ndarray, regret: np.ndarray, *rest: Any) -> None:
        super().__init__(space, seen, 1.0 * (regret > 0), *rest)


class Scattered(Fitter):
    """Prototypes stay at random visited states, and take the actions of least regret there."""

    def __init__(
        self, space: Space, seen: np.ndarray, regret: np.ndarray, weight: np.ndarray, draws: Draws
    ) -> None:
        super().__init__(space, seen, regret, weight, draws)
        self.places, self.weight = space.points(seen), weight

    def settled(self, fit: Fit, *_: Any, **__: Any) -> Fit:
        return fit

    def family(self, most: int) -> Iterator[Fit]:
        chosen = [self.draws.choose(self.weight, 1)[0] for _ in range(most)]
        for size in range(1, most + 1):
            yield self.labelled(self.places[chosen[:size]])


def forgetting() -> AbstractContextManager:
    """A round solves over its own investigations alone: as many as the default would add."""
    extended, growth, made = Valuer._extended, valuing.GROWTH, 0

    def fresh(self: Valuer, solution: Solution, *rest: Any) -> np.ndarray:
        nonlocal made
        old = len(solution.rows)
        made = made or old
        with patch.object(valuing, "GROWTH", growth * made / old):
            rows = extended(self, solution, *rest)[old:]
        made += len(rows)
        return np.append(rows, self._probe(TEST_START, valuing.TEST_STARTS))  # where trials begin

    return patch.object(Valuer, "_extended", fresh)


class Method(NamedTuple):
    patched: Callable[[], AbstractContextManager] = nullcontext
    settings: dict[str, Any] = {}
    preset: str = "default"


METHODS = {
    "default": Method(),
    "no regret weighting": Method(partial(patch.object, valuing, "Fitter", Unweighted)),
    "no kept investigations": Method(forgetting),
    "search alone": Method(settings={"investigation": "none"}),
    "random prototypes": Method(partial(patch.object, valuing, "Fitter", Scattered)),
    "thesis preset": Method(preset="thesis"),
}


def surviving(row: Row) -> bool:
    return isinstance(fastcog.get_task(row.task).success, Survive)


def run(row: Row, method: Method, quick: bool, seed: int) -> Line:
    task = fastcog.get_task(row.task)
    settings = method.settings | {"max_steps": row.steps, "max_trials": row.steps}
    settings["reserved_steps"] = 0  # the policies are scored here, so all steps go to learning
    settings |= {"check_steps": LASTING} if surviving(row) else {"target": None}
    with method.patched():
        found = fastcog.learn(task, seed=seed, preset=method.preset, settings=settings)
    steps = (1000 if quick else LASTING) if surviving(row) else None
    return noted(found) | {"score": simulated(found.policy, task, steps)(row.trials, 0).mean()}


def summary(name: str, row: Row, method: str, runs: Runs) -> dict[str, str]:
    form = ".0%" if surviving(row) else ".1f"
    return {
        "Task": f"{name}: {row.goal:{form}} in {row.steps:,} steps" if method == "default" else "",
        "Method": method,
        "At the goal": share(runs["score"] >= row.goal),
        "Median score": estimate(runs["score"], form, np.median),
        "Prototypes": spread(runs["prototypes"]),
        "Learning steps, thousands": estimate(learning_steps(runs) / 1000, ",.0f", np.median),
    }


def draw(path: Path, rows: dict[str, Row], results: dict[str, dict[str, Runs]]) -> None:
    columns = min(len(results), 4)
    lines = -(-len(results) // columns)
    figure = Figure((1.8 + 2.8 * columns, 0.4 + 2.8 * lines), layout="constrained")
    axes = figure.subplots(lines, columns, sharey=True, squeeze=False).ravel()
    for ax, (name, methods) in zip(axes, results.items(), strict=False):
        for method, runs in methods.items():
            score, place = runs["score"], list(METHODS).index(method)
            offsets = np.linspace(-0.3, 0.3, len(score))
            keys = ax.plot(score, place + offsets, "o", color="#6baed6", ms=3)
            keys += ax.plot(np.median(score), place, "k|", ms=12)
            keys += ax.plot(interval(score, np.median), [place] * 2, "k")
        keys.append(ax.axvline(rows[name].goal, color="#cb181d", linestyle=":"))
        measure = "share of starts that last" if surviving(rows[name]) else "return"
        ax.locator_params(axis="x", nbins=4)
        ax.set(title=f"{name}, {rows[name].steps:,} steps", xlabel=measure)
    for ax in axes[len(results) :]:
        ax.set_visible(False)
    axes[0].set_yticks(range(len(METHODS)), list(METHODS))
    axes[0].invert_yaxis()
    names = "a seed", "the median", "its 95% interval", "the goal"
    figure.legend(keys, names, loc="outside lower center", ncols=4, frameon=False)
    save(figure, path)


def main() -> None:
    journal = Journal("ablations", __doc__, ROWS, ["pole", "MountainCar"], 10)
    rows = ROWS
    if journal.quick:
        rows = {name: row._replace(steps=min(row.steps, 200_000)) for name, row in ROWS.items()}
    for name in journal.rows:
        for label, method in METHODS.items():
            journal.complete(f"{name}, {label}", partial(run, rows[name], method, journal.quick))
    cases = journal.cases()
    results = {
        name: {label: cases[case] for label in METHODS if (case := f"{name}, {label}") in cases}
        for name in rows
        if f"{name}, default" in cases
    }
    table = [summary(name, rows[name], *item) for name in results for item in results[name].items()]
    write_table(journal.out / "ablations.md", table)
    draw(journal.out / "ablations.png", rows, results)


if __name__ == "__main__":
    main()
