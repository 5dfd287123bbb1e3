"""Section 6.5.2: the best of 20,000 trials by a fresh Q-learner on each partition of the pole."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from common import (
    GRID,
    REPORTED,
    TUNING,
    column,
    estimate,
    evaluate_each,
    learned,
    options,
    random_like,
    save,
    share,
    spelt,
    spread,
    tune,
    write_table,
)
from fastcog import Policy
from fastcog.baselines import baseline
from fastcog.results.loading import Results

PUBLISHED = {"boxes-162": 4_224_068, "learned, thesis": 3_054_117}
SHORTER = {"trial_steps": 500_000, "max_steps": 2_000_000}  # for tuning
BUDGET = {"max_steps": 100_000_000}  # a run of many long trials could take billions

RUNS = {"boxes": 10, "learned": 2, "random": 1}  # on each partition
QUICK = {"trial_steps": 1000, "max_trials": 50}


def partitions(first: int, count: int, quick: bool, out: Path) -> dict[str, list[Policy]]:
    """Every seed's partition from each preset, and random ones with as many regions."""
    seeds, found = range(first, first + count), {"boxes-162": [baseline("boxes-162")] * count}
    for preset in ("thesis", "default"):
        found[f"learned, {preset}"] = policies = learned("pole", preset, seeds, quick, out)
        found[f"random, as {preset}"] = random_like(policies, seeds)
    return found


def run(
    name: str, tuning: list[Policy], policies: list[Policy], quick: bool
) -> tuple[dict, list[Results]]:
    tuned = tune(
        tuning,
        lambda results: results["best_trial"] - results["trials"] / 1e6,  # the sooner, of equals
        GRID,
        preset="best-trial",
        settings=QUICK if quick else SHORTER,
    )
    policies = policies[:1] if name == "boxes-162" else policies
    runs = next(runs for kind, runs in RUNS.items() if name.startswith(kind))
    settings = tuned | (QUICK if quick else BUDGET)
    results = evaluate_each(
        policies, REPORTED, 2 if quick else runs, preset="best-trial", settings=settings
    )
    censored = column(results, "censored")
    # Runs on one partition are alike, so resample partitions where there are several.
    bests = np.array([part["best_trial"] for part in results])
    row = {
        "Partition": name,
        "Regions": spread(policy.partition.regions for policy in policies),
        "Published": f"{PUBLISHED[name]:,}" if name in PUBLISHED else "",
        "Mean best trial": estimate(bests.mean(axis=1) if len(bests) > 1 else bests[0]),
        "Runs censored": share(censored),
        "Out of steps": (~censored & (column(results, "steps") >= BUDGET["max_steps"])).sum(),
        "Median trials": f"{np.median(column(results, 'trials')):,.0f}",
        "Tuned to": spelt(tuned),
    }
    print(*row.values(), f"{column(results, 'steps').sum():,} steps", sep="; ", flush=True)
    return row, results


def draw(path: Path, runs: dict[str, list[Results]]) -> None:
    figure = Figure((12, 4.6), layout="constrained")
    bests, progress = figure.subplots(1, 2)
    trials = np.geomspace(1, 20_000, 400)
    for row, (name, results) in enumerate(runs.items()):
        means = [part["best_trial"].mean() for part in results]
        offsets = np.linspace(-0.25, 0.25, len(means) + 2)[1:-1]
        bests.plot(means, row + offsets, "o", color=f"C{row}", alpha=0.7, markersize=5)
        if name in PUBLISHED:
            bests.plot(PUBLISHED[name], row, "k|", markersize=28)
        capped_by = column(results, "censored") & (column(results, "trials") <= trials[:, None])
        progress.plot(trials, capped_by.mean(axis=1), color=f"C{row}", label=name)
    bests.set_yticks(range(len(runs)), list(runs))
    bests.invert_yaxis()
    bests.set(xscale="log", xlabel="mean best trial, in steps")
    bests.set_title("A dot for each partition, and a bar for the published figure")
    progress.set(xscale="log", xlabel="training trials", title="Share of runs with a capped trial")
    progress.legend(frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.45, -0.15))
    save(figure, path)


def main() -> None:
    quick, out = options("pole_reuse", __doc__)
    tuning = partitions(TUNING, 1 if quick else 6, quick, out)
    reported = partitions(REPORTED, 2 if quick else 20, quick, out)
    rows, results = zip(*(run(n, tuning[n], reported[n], quick) for n in reported), strict=True)
    write_table(out / "pole_reuse.md", rows)
    draw(out / "pole_reuse.png", dict(zip(reported, results, strict=True)))


if __name__ == "__main__":
    main()
