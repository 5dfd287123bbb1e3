"""How much of the default preset is owed to cognitive economy, and how much to selection?

Every method's last policy faces the same fresh test, and is charged every simulator step that
it took to find: in training, in mini-trials and in checks. Methods are then compared by the share
of seeds that pass within equal numbers of steps.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import cpu_count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

import fastcog
from common import REPORTED, estimate, options, save, share, spread, write_table
from fastcog import Policy, Task

TASKS = {"pole": 30, "gym:MountainCar-v0": 10}  # and their seeds
BUDGETS = 10**7, 10**8
RANDOM_PROTOTYPES = 16  # about as many as the learner has when it stops
SEARCH_STEPS = 30_000_000  # the random search's budget: about what the default spends in all

Found = tuple[Policy, int]  # and the steps that it cost


class Run(NamedTuple):
    passed: bool
    score: float
    prototypes: int
    steps: int


def spent(result: fastcog.Learned) -> int:
    return result.steps + result.probe_steps + result.check_steps


def learner(task: Task, seed: int, limits: dict, preset: str = "default", **changes: Any) -> Found:
    result = fastcog.learn(task, seed=seed, preset=preset, settings=changes | limits)
    return result.policy, spent(result)


def scatter(task: Task, count: int, rng: np.random.Generator) -> fastcog.Prototypes:
    """Prototypes drawn evenly from where training trials start, at the learner's own scale."""
    low, high = np.array(list(task.extents.values())).T
    if isinstance(task.success, fastcog.Survive):
        low, high = low / 3, high / 3
    points = rng.uniform(low, high, (count, len(low))).tolist()
    return fastcog.Prototypes(scale=task.settings.get("scale", task.scale), prototypes=points)


def random_prototypes(task: Task, seed: int, limits: dict) -> Found:
    """The same updates, checks and budget, but each restart draws a partition and none is split."""
    rng, steps, training, trials = np.random.default_rng(seed), 0, 0, 0
    tried: list[tuple[bool, float, int, Policy]] = []
    fixed = {"fixed_partition": True, "max_trials": task.settings["restart_trials"]} | limits
    most_steps = task.settings.get("max_steps", 10**8)
    while training < most_steps and trials < limits.get("max_trials", 10_000):
        result = fastcog.learn(
            task,
            seed=int(rng.integers(2**62)),
            partition=scatter(task, RANDOM_PROTOTYPES, rng),
            settings=fixed | {"max_steps": most_steps - training},
        )
        merit, cost = screen(result.policy, task, seed)
        tried.append((result.solved, merit, len(tried), result.policy))
        steps, trials = steps + spent(result) + cost, trials + result.trials
        training += result.steps + result.probe_steps
        if result.solved:
            break
    return max(tried)[-1], steps


def screen(policy: Policy, task: Task, seed: int, steps: int = 1000, trials: int = 8) -> tuple:
    """A policy's mean trial length or return, and the steps that took."""
    result = fastcog.trial(policy, steps=min(steps, task.success.steps), trials=trials, seed=seed)
    merits = result.steps if isinstance(task.success, fastcog.Survive) else result.returns
    return float(merits.mean()), int(result.steps.sum())


def random_search(task: Task, seed: int, limits: dict) -> Found:
    """Draw policies of two to four prototypes, with no learning, until one passes the checks."""
    rng, success, steps, best = np.random.default_rng(seed), task.success, 0, None
    while steps < (10_000 if limits else SEARCH_STEPS):
        partition = scatter(task, int(rng.integers(2, 5)), rng)
        action = tuple(rng.integers(len(task.actions), size=partition.cells).tolist())
        policy = Policy(task=task.name, partition=partition, action=action)
        for cap, trials in ((1000, 4), (10_000, 32), (100_000, 32)):
            merit, cost = screen(policy, task, int(rng.integers(2**62)), cap, trials)
            steps += cost
            if merit < (0.75 * cap if isinstance(success, fastcog.Survive) else success.at_least):
                break
        else:
            return policy, steps
        best = (merit, policy) if best is None or merit > best[0] else best
    assert best
    return best[1], steps


def pruned(method: Callable[..., Found], task: Task, seed: int, limits: dict) -> Found:
    policy, steps = method(task, seed, limits)
    result = fastcog.prune(policy, seed=seed, settings=limits)
    return result.policy, steps + result.check_steps


METHODS: dict[str, Callable[..., Found]] = {
    "default": learner,
    "thesis": partial(learner, preset="thesis"),
    "no checks before economy": partial(learner, confirm=False),
    "no restarts": partial(learner, restart_trials=0),
    "no economy": partial(learner, economy=False),
    "no nudges": partial(learner, nudges=0),
    "fixed tolerances": partial(learner, scale_tolerances=False),
    "no trust in time-outs": partial(learner, trust_timeouts=False),
    "remembered transitions": partial(learner, investigation="remembered"),
    "split on surprise": partial(learner, investigation="none"),
    "split on surprise, no economy": partial(learner, investigation="none", economy=False),
    "remembered, no economy": partial(learner, investigation="remembered", economy=False),
    "random prototypes": partial(pruned, random_prototypes),
    "random search": random_search,
    "random search, economy": partial(pruned, random_search),
}
QUICK = {"max_trials": 20, "check_steps": 200, "trial_steps": 200, "nudges": 2}


def judged(method: Callable[..., Found], task: Task, quick: bool, seed: int) -> Run:
    policy, steps = method(task, seed, QUICK if quick else {})
    success, fresh = task.success, seed + 10**6
    if isinstance(success, fastcog.Survive):
        test = fastcog.trial(policy, steps=1000 if quick else None, trials=16, seed=fresh)
        score, passed = test.capped.mean(), test.capped.mean() > 0.5
    else:
        score = fastcog.trial(policy, trials=100, seed=fresh).returns.mean()
        passed = score >= success.at_least
    return Run(bool(passed), float(score), policy.partition.cells, steps)


def row(name: str, runs: list[Run], task: Task) -> dict[str, str]:
    passed, score, prototypes, steps = map(np.array, zip(*runs, strict=True))
    surviving = isinstance(task.success, fastcog.Survive)
    return (
        {"Method": name}
        | {f"Passed within {most:,} steps": share(passed & (steps <= most)) for most in BUDGETS}
        | {
            "Passed at all": share(passed),
            "Starts survived" if surviving else "Return": estimate(
                score, ".0%" if surviving else ".0f"
            ),
            "Prototypes": spread(prototypes),
            "Median steps, millions": estimate(steps / 1e6, ".2f", np.median),
        }
    )


def draw(path: Path, results: dict[str, dict[str, list[Run]]]) -> None:
    figure = Figure((11, 5.5), layout="constrained")
    axes = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for ax, (task, methods) in zip(axes, results.items(), strict=True):
        for place, runs in enumerate(methods.values()):
            passed, _, _, steps = map(np.array, zip(*runs, strict=True))
            y = place + np.linspace(-0.3, 0.3, len(runs))
            keys = ax.plot(steps[passed], y[passed], "o", color="#2171b5", ms=3.5)
            keys += ax.plot(steps[~passed], y[~passed], "x", color="#cb181d", ms=4)
        ax.set(xscale="log", xlabel="simulator steps, of every kind", title=task)
        ax.set_yticks(range(len(methods)), list(methods))
        ax.grid(axis="x", alpha=0.3)
    axes[0].invert_yaxis()
    figure.legend(
        keys, ["a seed that passed", "one that failed"], loc="outside lower center", ncols=2
    )
    save(figure, path)


def main() -> None:
    quick, out = options("ablations", __doc__)
    results: dict[str, dict[str, list[Run]]] = {}
    with ThreadPoolExecutor(cpu_count()) as pool:
        for name, count in ({"pole": 2} if quick else TASKS).items():
            task, seeds = fastcog.get_task(name), range(REPORTED, REPORTED + count)
            results[name] = {
                label: list(pool.map(partial(judged, method, task, quick), seeds))
                for label, method in METHODS.items()
            }
            rows = [row(label, runs, task) for label, runs in results[name].items()]
            write_table(out / f"{name.removeprefix('gym:')}.md", rows)
    draw(out / "ablations.png", results)


if __name__ == "__main__":
    main()
