"""Learning from episodes: Monte Carlo averages (section 2.2.2) and the linear learner (3.3.1).

An episode is a sequence of (state, action) names whose last step ends it. Each step earns the
process's expected reward.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from ..base.arguments import InputTypeError, exactly_typed
from ..base.inputs import InputError
from . import checks
from .detectors import checked_detectors
from .process import Process
from .values import checked_policy, visits

Episode = Sequence[tuple[Hashable, str]]
Steps = list[tuple[int, int]]


@exactly_typed
def sample_episodes(
    process: Process, count: int, policy: ArrayLike | None = None, seed: int = 0
) -> list[Episode]:
    """Draw episodes from the process's start.

    Args:
        process: The `Process`.
        count: How many.
        policy: Each action's chance at each state. By default they are equal.
        seed: It fixes the draws.

    Returns:
        For each episode, a list of (state, action) names.

    Example:
        >>> theory.sample_episodes(theory.three_node(), 2, policy=[[0, 0, 1], [0, 0, 1]])
        [[('y', 'up')], [('x', 'up')]]
    """
    checks.require(count >= 1 and count % 1 == 0, f"count must be a whole number above 0: {count}")
    chances, rng = checked_policy(process, policy), np.random.default_rng(seed)
    checks.within(round(count * visits(process, chances).sum()), checks.MAX_STEPS, "expected steps")
    starts = rng.choice(len(process.states), int(count), p=process.start)
    bounds = chances.cumsum(1)
    bounds /= bounds[:, -1:]
    return [list(_walk(process, bounds, start, rng)) for start in starts]


@exactly_typed
def first_visit_values(process: Process, episodes: Iterable[Episode]) -> np.ndarray:
    """The mean return after the first use of each action at each state (section 2.2.2).

    Args:
        process: The `Process`.
        episodes: Lists of (state, action) names, as from `sample_episodes`.

    Returns:
        States × actions, with NaN where an action was never used.

    Example:
        >>> episode = [("x", "right"), ("y", "up")]
        >>> theory.first_visit_values(theory.three_node(), [episode]).tolist()
        [[nan, 89.0, nan], [nan, nan, 100.0]]
    """
    total, count = np.zeros((2, *process.rewards.shape))
    for steps in _numbered(process, episodes):
        earliest = dict(zip(steps[::-1], _returns(process, steps)[::-1], strict=True))
        for step, earned in earliest.items():
            total[step] += earned
            count[step] += 1
    return total / np.where(count, count, np.nan)


@exactly_typed
def gradient_weights(
    process: Process,
    detectors: ArrayLike,
    episodes: Iterable[Episode],
    alpha: float = 0.1,
    whole_path: bool = False,
) -> np.ndarray:
    """The weights that Equations 13-14 learn from zero. With one detector a state, Q-learning.

    Args:
        process: The `Process`.
        detectors: States × detectors.
        episodes: Lists of (state, action) names, as from `sample_episodes`.
        alpha: The learning rate.
        whole_path: Learn the return (16) in place of the greedy one-step look-ahead (17).

    Returns:
        Detectors × actions.

    Example:
        >>> episode = [("x", "right"), ("y", "up")]
        >>> theory.gradient_weights(theory.three_node(), [[1, 0], [0, 1]], [episode]).tolist()
        [[0.0, -0.1, 0.0], [0.0, 0.0, 10.0]]
    """
    checks.require(0 < alpha <= 1, f"alpha must be above 0 and at most 1, not {alpha}")
    f, available = checked_detectors(detectors, len(process.states)), process.available
    weights = np.zeros((f.shape[1], len(process.actions)))
    with np.errstate(over="ignore", invalid="ignore"):
        for steps in _numbered(process, episodes):
            returns = _returns(process, steps)
            for t, (state, action) in enumerate(steps):
                if whole_path or t + 1 == len(steps):
                    target = returns[t]
                else:
                    following = steps[t + 1][0]
                    best = (f[following] @ weights)[available[following]].max()
                    target = process.rewards[state, action] + process.gamma * best
                weights[:, action] += alpha * (target - f[state] @ weights[:, action]) * f[state]
    checks.require(np.isfinite(weights).all(), "the weights diverged: try a smaller alpha")
    return weights


def _walk(
    process: Process, bounds: np.ndarray, state: int, rng: np.random.Generator
) -> Iterator[tuple[Hashable, str]]:
    matrix = process.transitions
    while True:
        action = bounds[state].searchsorted(rng.random(), "right")
        yield process.states[state], process.actions[action]
        row = state * len(process.actions) + action
        first, end = matrix.indptr[row : row + 2]
        drawn = first + matrix.data[first:end].cumsum().searchsorted(rng.random(), "right")
        if drawn == end:
            return
        state = matrix.indices[drawn]


def _numbered(process: Process, episodes: Iterable[Episode]) -> Iterator[Steps]:
    number = {
        (process.states[state], process.actions[action]): (state, action)
        for state, action in np.argwhere(process.available).tolist()
    }
    for episode in episodes:
        try:
            yield [number[tuple(step)] for step in episode]  # type: ignore[index]
        except KeyError as error:
            raise InputError(f"{error} is not a (state, action) of this process") from None
        except TypeError:
            raise InputTypeError("episodes must be lists of (state, action) pairs") from None


def _returns(process: Process, steps: Steps) -> list[float]:
    rewards = [process.rewards[step] for step in reversed(steps)]
    return list(accumulate(rewards, lambda later, reward: reward + process.gamma * later))[::-1]
