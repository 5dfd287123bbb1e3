"""What the experiments share: options, equal tuning, intervals and tables."""

import argparse
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import fastcog
from fastcog import Policy
from fastcog.baselines import baseline
from fastcog.results.loading import Results

TUNING, REPORTED = 1000, 2000  # the first seed of each: no seed serves for both
GRID: dict[str, list] = {"alpha": [0.03, 0.1, 0.3, 0.5], "gamma": [0.9, 0.99, 0.999]}
PUBLISHED_RULE = {"trial_steps": 100_000_000}  # sections 6.4.2 and 6.5.2
QUICK_LEARNING = {"max_trials": 60, "trial_steps": 1000, "check_steps": 1000, "economy": False}


def options(name: str, description: str | None) -> tuple[bool, Path]:
    """Whether to be quick, and the folder to write in."""
    arguments = parse(parser_for(name, description))
    return arguments.quick, arguments.out


def parser_for(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a tiny run, to check that it works")
    parser.add_argument("--out", type=Path, default=f"results/{name}", metavar="DIR")
    return parser


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    arguments = parser.parse_args()
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {arguments.out}: {error.strerror}")
    return arguments


def learning_runs(
    task: str, preset: str, seeds: range, settings: Mapping[str, Any], out: Path | None = None
) -> Results:
    """Runs under the published rule take seconds each. They are kept in `out`, and resumed."""
    kept = out / f"{task}-{seeds.start}.h5" if out and settings == PUBLISHED_RULE else None
    return fastcog.sweep(task, preset=preset, seeds=seeds, settings=settings, out=kept)


def learned(
    task: str, preset: str, seeds: range, quick: bool, out: Path | None = None
) -> list[Policy]:
    """Every seed's policy, whether or not it solved the task. Prints how many did.

    The thesis preset stops by the published rule, except on the tuning seeds."""
    published = preset == "thesis" and seeds.start >= REPORTED
    settings = QUICK_LEARNING if quick else PUBLISHED_RULE if published else {}
    runs = learning_runs(task, preset, seeds, settings, out)
    solved = f"{runs['solved'][: len(seeds)].sum()} of {len(seeds)} seeds from {seeds.start}"
    print(f"The {preset} preset solved the {task} from {solved}")
    return [runs.policy(run) for run in runs["run"][: len(seeds)]]


def random_like(policies: Sequence[Policy], seeds: range) -> list[Policy]:
    """The control for each policy: random prototypes, with as many regions."""
    return [
        baseline(f"random:{policy.partition.regions}", task=policy.task, seed=seed)
        for policy, seed in zip(policies, seeds, strict=True)
    ]


def evaluate_each(policies: Sequence[Policy], first: int, runs: int, **how: Any) -> list[Results]:
    """`runs` runs on each policy's partition, at each point of any grid, all with their own
    seeds from `first` up."""

    def evaluate(index: int) -> Results:
        seeds = range(first + index * runs, first + (index + 1) * runs)
        jobs = None if len(policies) == 1 else 1
        results = fastcog.evaluate(policies[index], seeds=seeds, jobs=jobs, **how)
        for error in filter(None, results["error"]):
            raise RuntimeError(error)
        return results

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(evaluate, range(len(policies))))


def column(results: Iterable[Results], name: str) -> np.ndarray:
    return np.concatenate([part[name] for part in results])


def tune(
    policies: Sequence[Policy],
    merit: Callable[[Results], np.ndarray],
    grid: Mapping[str, list],
    **how: Any,
) -> dict[str, Any]:
    """The point of the grid with the best mean merit, from one run a point on each policy."""
    results = evaluate_each(policies, TUNING, 1, grid=grid, **how)
    return results[0].points[np.mean([merit(part) for part in results], axis=0).argmax()]


def interval(values: np.ndarray, statistic: Callable = np.mean) -> np.ndarray:
    """A 95% bootstrap interval over the first axis."""
    if len(values) < 2 or (values == values[0]).all():
        return np.array([values[0], values[0]])
    found = stats.bootstrap((values,), statistic, method="percentile", n_resamples=2000, rng=0)
    return np.array(found.confidence_interval)


def estimate(values: np.ndarray, form: str = ",.0f", statistic: Callable = np.mean) -> str:
    low, high = interval(values, statistic)
    return f"{statistic(values):{form}} ({low:{form}} to {high:{form}})"


def share(successes: np.ndarray) -> str:
    """With Wilson's 95% interval."""
    count = int(successes.sum())
    low, high = stats.binomtest(count, len(successes)).proportion_ci(method="wilson")
    return f"{count:,} of {len(successes):,} ({low:.0%} to {high:.0%})"


def spread(counts: Iterable[float], form: str = "g") -> str:
    """The median, with the range if there is one."""
    low, middle, high = np.quantile(list(counts), [0, 0.5, 1])
    return f"{middle:{form}}" + (f" ({low:{form}} to {high:{form}})" if low < high else "")


def spelt(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {value:g}" for name, value in settings.items())


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Print a Markdown table, and save it."""
    if not rows:
        print(f"Nothing has been run for {path}")
        return
    cells = [list(rows[0]), ["---"] * len(rows[0]), *(map(str, row.values()) for row in rows)]
    text = "".join(f"| {' | '.join(line)} |\n" for line in cells)
    path.write_text(text, encoding="utf-8")
    print(f"\n{text}\nWrote {path}")


def save(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=90)
    print(f"Wrote {path}")
