"""Which parts of the default learner pay? Each is taken out by a setting, at equal steps.

No method has a target, so each spends the whole of one budget. Every last policy is scored on the
same fresh starts. "One map" is one linear law or, with discrete actions, one prototype an action.
The second table sets the default against each other method, and so says where more regions pay.
"""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import fastcog
from common import estimate, interval, save, spread, write_table
from fastcog import Task
from journal import Journal, Line, Runs, noted
from judging import learning_steps, simulated, within
from targets import task_of


class Row(NamedTuple):
    task: str
    steps: int  # about what the default needs
    form: str = ".1f"
    thesis: bool = True  # whether that preset applies: it has no laws, and no settings for plants


ROWS = {
    "maze": Row("maze", 500_000),
    "swing-up": Row("swing-up", 1_500_000),
    "MountainCar": Row("MountainCar-v0", 120_000),
    "Acrobot": Row("Acrobot-v1", 300_000),
    "Pendulum": Row("Pendulum-v1", 200_000, thesis=False),
    "furuta": Row("furuta", 200_000, ".3f", thesis=False),
    "satellite": Row("satellite", 1_000_000, thesis=False),
    "buck": Row("buck", 1_000_000, ".2f", thesis=False),
}
DEFAULT, ONE_MAP, THESIS = "default", "one map", "thesis preset"
METHODS: dict[str, dict[str, Any]] = {
    DEFAULT: {},
    ONE_MAP: {},
    "no local law": {"proposals": "fits,splits"},
    "no fits": {"proposals": "local,splits"},
    "no splits": {"proposals": "local,fits"},
    "no mends": {"tuning": "mends=0"},
    "search alone": {"investigation": "none"},
    THESIS: {},
}
TRIALS = 2000  # that make up a score


def settings_of(method: str, task: Task, steps: int) -> dict[str, Any]:
    """The policies are scored here, so nothing is reserved for the learner's own score."""
    settings = METHODS[method] | within(task, steps, 0) | {"target": None, "spend": True}
    if method == ONE_MAP:
        settings["max_prototypes"] = len(task.actions) or 1
    return settings | ({"max_trials": steps} if method == THESIS else {})


def run(row: Row, method: str, quick: bool, seed: int) -> Line:
    task, preset = task_of(row.task), "thesis" if method == THESIS else "default"
    settings = settings_of(method, task, 20_000 if quick else row.steps)
    found = fastcog.learn(task, seed=seed, preset=preset, settings=settings)
    return noted(found) | {
        "score": simulated(found.policy, task)(20 if quick else TRIALS, 0).mean()
    }


def summary(name: str, method: str, runs: Runs) -> dict[str, str]:
    return {
        "Task": f"{name}, {ROWS[name].steps:,} steps" if method == DEFAULT else "",
        "Method": method,
        "Median return": estimate(runs["score"], ROWS[name].form, np.median),
        "Prototypes": spread(runs["prototypes"]),
        "Learning steps, thousands": spread(learning_steps(runs) / 1000, ",.0f"),
    }


def contrast(name: str, methods: dict[str, Runs]) -> dict[str, str]:
    """Medians. One is marked if Mann and Whitney's test tells it from the default's, at 5%."""
    row, default = {"Task": name}, methods[DEFAULT]["score"]
    for method in METHODS:
        row[method] = ""
        if method in methods:
            score = methods[method]["score"]
            wins, chance = stats.mannwhitneyu(score, default)
            side = " (better)" if 2 * wins > score.size * default.size else " (worse)"
            row[method] = f"{np.median(score):{ROWS[name].form}}" + side * bool(chance < 0.05)
    return row


def draw(path: Path, results: dict[str, dict[str, Runs]]) -> None:
    columns = min(len(results), 4)
    lines = -(-len(results) // columns)
    figure = Figure((1.8 + 2.8 * columns, 0.4 + 2.8 * lines), layout="constrained")
    axes = figure.subplots(lines, columns, sharey=True, squeeze=False).ravel()
    for ax, (name, methods) in zip(axes, results.items(), strict=False):
        # Costs span decades, and a fall would otherwise hide every other difference.
        returns = np.concatenate([runs["score"] for runs in methods.values()])
        sign = -1 if 10 * returns.max() > returns.min() and returns.max() < 0 else 1
        for method, runs in methods.items():
            score, place = sign * runs["score"], list(METHODS).index(method)
            offsets = np.linspace(-0.3, 0.3, len(score))
            keys = ax.plot(score, place + offsets, "o", color="#6baed6", ms=3)
            keys += ax.plot(np.median(score), place, "k|", ms=12)
            keys += ax.plot(interval(score, np.median), [place] * 2, "k")
        default = sign * np.median(methods[DEFAULT]["score"])
        keys.append(ax.axvline(default, color="#cb181d", linestyle=":"))
        ax.locator_params(axis="x", nbins=4)
        ax.set(title=f"{name}, {ROWS[name].steps:,} steps", xlabel="return")
        if sign < 0:
            ax.set(xscale="log", xlabel="cost, falling to the right")
            ax.invert_xaxis()
    for ax in axes[len(results) :]:
        ax.set_visible(False)
    axes[0].set_yticks(range(len(METHODS)), list(METHODS))
    axes[0].invert_yaxis()
    names = "a seed", "the median", "its 95% interval", "the default's median"
    figure.legend(keys, names, loc="outside lower center", ncols=4, frameon=False)
    save(figure, path)


def main() -> None:
    journal = Journal("ablations", __doc__, ROWS, ["MountainCar"], 10)
    for name in journal.rows:
        for method in METHODS:
            if method != THESIS or ROWS[name].thesis:
                learn = partial(run, ROWS[name], method, journal.quick)
                journal.complete(f"{name}, {method}", learn)
    cases = journal.cases()
    results = {
        name: {method: cases[case] for method in METHODS if (case := f"{name}, {method}") in cases}
        for name in ROWS
        if f"{name}, {DEFAULT}" in cases
    }
    table = [summary(name, *item) for name in results for item in results[name].items()]
    write_table(journal.out / "ablations.md", table)
    write_table(journal.out / "contrasts.md", [contrast(*item) for item in results.items()])
    if results:
        draw(journal.out / "ablations.png", results)


if __name__ == "__main__":
    main()
