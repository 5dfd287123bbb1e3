"""Scoring a learned policy on starts that it has never met, whatever the learner said of it."""

from collections import Counter
from collections.abc import Callable, Iterable
from math import sqrt

import gymnasium
import numpy as np
from scipy import stats

import fastcog
from common import share, spread
from fastcog import Policy, Survive, Task
from fastcog.learning.settings import set_up
from journal import Line, Runs
from regulators import Plant, closed_loop

DOUBT = 0.002  # the chance, at each look, of judging on luck
RIGHT, WRONG, UNDECIDED, UNCLAIMED = "right", "wrong", "undecided", "not claimed"

Sample = Callable[[int, int], np.ndarray]  # the scores of so many trials, from a seed


def simulated(policy: Policy, task: Task, steps: int | None = None) -> Sample:
    """Returns, or whether each trial lasted."""

    def sample(count: int, seed: int) -> np.ndarray:
        trials = fastcog.trial(policy, task=task, steps=steps, trials=count, seed=seed)
        return trials.capped if isinstance(task.success, Survive) else trials.returns

    return sample


def plain_environment(name: str) -> gymnasium.Env:
    """CliffWalking has no time limit, and a bad policy would walk for ever."""
    return gymnasium.make(name, max_episode_steps=gymnasium.spec(name).max_episode_steps or 1000)


def episode(env: gymnasium.Env, act: Callable, seed: int | None = None) -> float:
    (seen, _), earned, over = env.reset(seed=seed), 0.0, False
    while not over:
        seen, reward, terminated, truncated, _ = env.step(act(seen))
        earned, over = earned + float(reward), terminated or truncated
    return earned


def real(act: Callable, name: str) -> Sample:
    """Returns in Gymnasium's own environment. Each episode is seeded, so policies share starts."""

    def sample(count: int, seed: int) -> np.ndarray:
        with plain_environment(name) as env:
            returns = [episode(env, act, (seed + 1) << 32 | n) for n in range(count)]
        return np.array(returns)

    return sample


def beside_baseline(policy: Policy, plant: Plant, count: int, seed: int) -> Line:
    """The score is the ratio of the costs, on the same starts. Where a plant earns, it is 1 more
    than the shortfall as a share of the baseline's earnings, so that less is always better."""
    own = simulated(policy, plant.task)(count, seed).mean()
    baseline = simulated(*closed_loop(plant))(count, seed).mean()
    return {"score": 1 + (baseline - own) / abs(baseline), "baseline": baseline}


def within(task: Task, steps: int, reserved: int | None = None) -> dict[str, int]:
    """Settings that give learning so many steps, and the confirmation its own beside them."""
    reserved = set_up(task).settings.reserved_steps if reserved is None else reserved
    return {"max_steps": steps + reserved, "reserved_steps": reserved}


def verdict(sample: Sample, scores: np.ndarray, target: float, most: int, seed: int) -> str:
    """Does the mean score reach the target? The trials are doubled until that is clear."""
    while (found := _clear(scores, target)) == UNDECIDED and 2 * len(scores) <= most:
        scores = np.append(scores, sample(len(scores), seed << 32 | len(scores)))
    return found


def _clear(scores: np.ndarray, target: float) -> str:
    if scores.dtype == bool:
        low, high = stats.binomtest(scores.sum(), len(scores)).proportion_ci(1 - 2 * DOUBT)
    else:
        error = stats.norm.isf(DOUBT) * scores.std(ddof=1) / sqrt(len(scores))
        low, high = scores.mean() - error, scores.mean() + error
    return RIGHT if low >= target else WRONG if high < target else UNDECIDED


def learning_steps(runs: Runs) -> np.ndarray:
    return runs["total_steps"] - runs["score_steps"]


def count_of(successes: np.ndarray) -> str:
    return f"{successes.sum()} of {len(successes)}"


def summary(runs: Runs, met: np.ndarray, form: str) -> dict[str, str]:
    """Part of a row of a table: medians, with ranges. A run with no target claims nothing."""
    return {
        "Seeds that meet it": count_of(met),
        "Solved": count_of(runs["solved"]) if "verdict" in runs else "no target",
        "Score": spread(runs["score"], form),
        "Prototypes": spread(runs["prototypes"]),
        "Learning steps, thousands": spread(learning_steps(runs) / 1000, ",.0f"),
        "Seconds": spread(runs["seconds"], ".1f"),
    }


def print_wrong_claims(cases: Iterable[Runs]) -> None:
    verdicts = Counter(x for runs in cases for x in runs.get("verdict", ()) if x != UNCLAIMED)
    if verdicts:
        wrong = share(np.array([*verdicts.elements()]) == WRONG)
        print(f'"Solved" was wrong in {wrong} runs; {verdicts[UNDECIDED]} are undecided.')
