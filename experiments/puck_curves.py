"""Figures 45 and 46: how a fresh Q-learner does on each partition of the puck's space."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from common import (
    GRID,
    REPORTED,
    TUNING,
    column,
    estimate,
    evaluate_each,
    interval,
    learned,
    options,
    random_like,
    save,
    spelt,
    spread,
    tune,
    write_table,
)
from fastcog import Policy
from fastcog.baselines import baseline
from fastcog.results.loading import Results

FULL = {"max_steps": 50_000, "step_interval": 10_000, "trial_interval": 100, "trial_steps": 2500}
QUICK = {"max_steps": 4000, "step_interval": 1000, "trial_steps": 500, "test_cap": 500}
TUNING_CAP = 2000

# The thesis sets no limit on a training trial, so one long trial ends a run. Test only then.
UNLIMITED = {"trial_steps": 5_000_000, "step_interval": 0, "trial_interval": 0}

FIGURES = {
    "Figure 45": ("vrdp", "hu", "random"),
    "Figure 46": ("diagonal", "learned, thesis", "grid-10x10", "enhanced-vrdp"),
}
PUBLISHED = {
    "diagonal": "5,000,000",
    "learned, thesis": "5,000,000",
    "grid-10x10": "third",
    "enhanced-vrdp": "fourth",
    "vrdp": "2,215 at its peak",
    "hu": "under 2,500",
}


class Curves(NamedTuple):
    """Runs by points of training."""

    steps: np.ndarray
    score: np.ndarray
    capped: np.ndarray


def partitions(first: int, runs: int, quick: bool, out: Path) -> dict[str, list[Policy]]:
    """A policy for each run. Learned and random partitions differ from run to run."""
    seeds = range(first, first + runs)
    found = {"diagonal": [baseline("diagonal")] * runs}
    found["learned, thesis"] = learned("puck", "thesis", seeds, quick, out)
    for name in ("grid-10x10", "enhanced-vrdp", "vrdp", "hu"):
        found[name] = [baseline(name)] * runs
    found["random"] = random_like(found["learned, thesis"], seeds)
    return found


def curves(results: Sequence[Results], max_steps: int) -> Curves:
    """The last point is each run's last batch, which follows the trial that passed `max_steps`."""
    steps = np.linspace(0, max_steps, 21)
    at = np.append(steps[:-1], np.inf)
    score, capped = (
        np.vstack([r.curves(name, at) for r in results]) for name in Curves._fields[1:]
    )
    return Curves(steps, score, capped)


def run(
    name: str, tuning: list[Policy], policies: list[Policy], quick: bool
) -> tuple[dict, Curves]:
    fixed = QUICK if quick else FULL
    tuned = tune(
        tuning,
        lambda results: (
            curves([results], fixed["max_steps"]).capped.mean(axis=1) + results["capped"]
        ),
        GRID,
        settings={"test_cap": TUNING_CAP} | fixed,
    )
    found = curves(evaluate_each(policies, REPORTED, 1, settings=fixed | tuned), fixed["max_steps"])
    unlimited = UNLIMITED | ({"trial_steps": 5000} if quick else {})
    stalled = evaluate_each(policies, REPORTED, 1, settings=fixed | tuned | unlimited)
    row = {
        "Partition": name,
        "Regions": spread(policy.partition.regions for policy in policies),
        "Published": PUBLISHED.get(name, ""),
        "Final score": estimate(found.score[:, -1]),
        "Test trials capped": estimate(found.capped[:, -1], ".0%"),
        "Final score, no trial limit": estimate(column(stalled, "score")),
        "Tuned to": spelt(tuned),
    }
    print(*row.values(), sep="; ", flush=True)
    return row, found


def draw(path: Path, found: dict[str, Curves]) -> None:
    figure = Figure((11, 7), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey="row")
    for (title, names), (top, bottom) in zip(FIGURES.items(), panels.T, strict=True):
        for name in names:
            steps, colour = (
                found[name].steps,
                "k" if name == "diagonal" else f"C{list(found).index(name)}",
            )
            for axes, values in ((top, found[name].score), (bottom, found[name].capped)):
                style: dict = {"linestyle": ":", "zorder": 3} if name == "diagonal" else {}
                axes.plot(steps, values.mean(axis=0), color=colour, label=name, **style)
                axes.fill_between(steps, *interval(values), color=colour, alpha=0.12, linewidth=0)
        top.set_title(f"After {title}")
        bottom.legend(frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.17))
        bottom.set_xlabel("training steps")
    panels[0, 0].set_ylabel("score: median test trial, in steps")
    panels[1, 0].set_ylabel("share of test trials capped")
    save(figure, path)


def main() -> None:
    quick, out = options("puck_curves", __doc__)
    tuning = partitions(TUNING, 1 if quick else 10, quick, out)
    reported = partitions(REPORTED, 2 if quick else 10, quick, out)
    rows, found = zip(*(run(n, tuning[n], reported[n], quick) for n in reported), strict=True)
    write_table(out / "puck_curves.md", rows)
    draw(out / "puck_curves.png", dict(zip(reported, found, strict=True)))


if __name__ == "__main__":
    main()
