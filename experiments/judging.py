"""Scoring a learned policy on starts that it has never met, whatever the learner said of it."""

from collections import Counter
from collections.abc import Callable
from math import sqrt

import gymnasium
import numpy as np
from scipy import stats

import fastcog
from common import spread
from fastcog import Policy, Survive, Task
from journal import Runs

DOUBT = 0.002  # the chance, at each look, of judging on luck
RIGHT, WRONG, UNDECIDED, UNCLAIMED = "right", "wrong", "undecided", "not claimed"

Sample = Callable[[int, int], np.ndarray]  # the scores of so many trials, from a seed


def simulated(policy: Policy, task: Task, steps: int | None = None) -> Sample:
    """Returns, or whether each trial lasted."""

    def sample(count: int, seed: int) -> np.ndarray:
        trials = fastcog.trial(policy, task=task, steps=steps, trials=count, seed=seed)
        return trials.capped if isinstance(task.success, Survive) else trials.returns

    return sample


def real(policy: Policy, name: str) -> Sample:
    """Returns in Gymnasium's own environment, by `reset` and `step` alone."""

    def sample(count: int, seed: int) -> np.ndarray:
        returns = np.zeros(count)
        # CliffWalking has no time limit, and a bad policy would walk for ever.
        limit = gymnasium.spec(name).max_episode_steps or 1000
        with gymnasium.make(name, max_episode_steps=limit) as env:
            for episode in range(count):
                (seen, _), over = env.reset(seed=None if episode else seed), False
                while not over:
                    seen, reward, terminated, truncated, _ = env.step(policy(seen))
                    returns[episode] += float(reward)
                    over = terminated or truncated
        return returns

    return sample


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


def summary(runs: Runs, goal: float, form: str) -> dict[str, str]:
    """A row of a table: medians, with ranges."""
    count, verdicts = len(runs["seed"]), Counter(runs["verdict"])
    undecided = f", and {verdicts[UNDECIDED]} undecided" * bool(verdicts[UNDECIDED])
    return {
        "Goal": f"{goal:{form}}",
        "Solved": f"{runs['solved'].sum()} of {count}",
        "Wrongly": f"{verdicts[WRONG]}{undecided}",
        "Score": spread(runs["score"], form),
        "At the goal": f"{(runs['score'] >= goal).sum()} of {count}",
        "Prototypes": spread(runs["prototypes"]),
        "Learning steps, thousands": spread(learning_steps(runs) / 1000, ",.0f"),
        "Confirmation, thousands": f"{np.median(runs['score_steps']) / 1000:,.0f}",
        "Seconds": spread(runs["seconds"], ".1f"),
    }
