"""Plain linear search, as a baseline: an evolution strategy over one linear map.

The map starts at zero, and reads observations that a running mean and deviation standardise. It has
a row for each action, of which the greatest wins, or one for each input, whose bounds are -1 and 1.
The strategy has weighted recombination and cumulative step-size adaptation, as in Hansen's tutorial
on CMA-ES, but no covariance. Each of 32 candidates gets one episode of its own.
The map has no offset, so it does badly where the mean observation is far from the set-point.
"""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from gymnasium import spaces

from fastcog import Law, Policy, Prototypes, Survive, Task
from fastcog.base import purposes
from fastcog.engine.backends import simulator_for
from fastcog.engine.lookups import Population
from fastcog.engine.rollouts import Rollouts, new_trials
from fastcog.engine.trials import follow
from fastcog.policies.policy import task_fields
from judging import episode, plain_environment

CANDIDATES, FIRST_SIGMA = 32, 0.1
BALANCING = 1000  # steps in an episode of survival, whose length is its fitness
TINY = 1e-6

# From maps, and the mean and deviation to read by, to fitnesses, some observations and the steps.
Episodes = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, int]]


def search(episodes: Episodes, shape: tuple[int, int], steps: int, seed: int) -> tuple:
    """The strategy's mean after the last generation that ends in time, and what it reads by."""
    rng, size = np.random.default_rng(seed), shape[0] * shape[1]
    weights = np.log((CANDIDATES + 1) / 2) - np.log(np.arange(1, CANDIDATES // 2 + 1))
    weights /= weights.sum()
    parents = 1 / (weights @ weights)
    rate = (parents + 2) / (size + parents + 5)
    damping = 1 + rate + 2 * max(np.sqrt((parents - 1) / (size + 1)) - 1, 0)
    usual_length = np.sqrt(size) * (1 - 1 / (4 * size) + 1 / (21 * size**2))

    centre, path, sigma = np.zeros(shape), np.zeros(shape), FIRST_SIGMA
    mean, deviation, sums = np.zeros(shape[1]), np.ones(shape[1]), np.zeros((3, shape[1]))
    while True:
        noise = rng.standard_normal((CANDIDATES, *shape))
        fitness, seen, taken = episodes(centre + sigma * noise, mean, deviation)
        if (steps := steps - taken) < 0:
            return centre, mean, deviation
        best = np.argsort(-fitness, kind="stable")[: len(weights)]
        move = np.tensordot(weights, noise[best], 1)
        centre = centre + sigma * move
        path = (1 - rate) * path + np.sqrt(rate * (2 - rate) * parents) * move
        sigma *= np.exp(rate / damping * (np.linalg.norm(path) / usual_length - 1))

        sums += [(seen**power).sum(axis=0) for power in range(3)]
        mean, square = sums[1:] / sums[0]
        deviation = np.sqrt(np.where(square - mean**2 > 1e-12, square - mean**2, 1.0))


def in_gymnasium(name: str, steps: int, seed: int) -> Callable:
    """By `reset` and `step` alone. A whole number is read as a one-hot vector."""
    env = plain_environment(name)
    shown, taken = env.observation_space, env.action_space

    def act(rows: np.ndarray, mean: np.ndarray, deviation: np.ndarray, log: list, seen: Any) -> Any:
        log.append(spaces.flatten(shown, seen))
        outputs = rows @ ((log[-1] - mean) / deviation)
        if isinstance(taken, spaces.Box):
            return taken.low + (outputs.clip(-1, 1) + 1) / 2 * (taken.high - taken.low)
        return int(outputs.argmax())

    def episodes(maps: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> tuple:
        log: list = []
        returns = [episode(env, partial(act, rows, mean, deviation, log)) for rows in maps]
        return np.array(returns), np.array(log, float), len(log)

    with env:
        env.reset(seed=seed)
        found = search(episodes, (spaces.flatdim(taken), spaces.flatdim(shown)), steps, seed)
    return lambda seen: act(found[0], found[1], found[2], [], seen)


def as_population(task: Task, maps: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> Any:
    """Of prototypes that lie almost at the mean, the nearest is that of the greatest row."""
    scale, (size, rows, _) = tuple(deviation.tolist()), maps.shape
    if not task.continuous:
        largest = np.abs(maps).max(axis=(1, 2), keepdims=True) + 1e-300
        points = mean + TINY * deviation * maps / largest
        return Population(scale, None, points, np.tile(np.arange(rows), (size, 1)))
    low, high = np.array([*task.inputs.values()]).T
    gains = maps * ((high - low) / 2)[:, None] / deviation
    laws = np.concatenate([((low + high) / 2 - gains @ mean)[..., None], gains], axis=2)
    points = np.tile(mean, (size, 1, 1))
    return Population(scale, None, points, np.zeros((size, 1), int), laws[:, None])


def as_policy(task: Task, rows: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> Policy:
    scale, _, (points,), (action,), laws = as_population(task, rows[None], mean, deviation)
    partition = Prototypes(scale=scale, prototypes=points.tolist())
    laws = None if laws is None else [Law._of_rows(laws[0, 0])]
    return Policy(**task_fields(task), partition=partition, action=action.tolist(), laws=laws)


def in_engine(task: Task, steps: int, seed: int) -> Policy:
    """Rollouts keep no observations, so one episode a generation is run again to standardise by."""
    simulator, surviving = simulator_for(task, {}), isinstance(task.success, Survive)
    cap, generations = BALANCING if surviving else task.success.steps, count()

    def episodes(maps: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> tuple:
        everyone = Rollouts(simulator, as_population(task, maps, mean, deviation))
        starts = new_trials(task, len(maps), seed, purposes.LEARNING, next(generations))
        trials = everyone(starts[:, None], cap).ravel()
        seen = follow(everyone, starts[0], cap).observations
        return trials["steps" if surviving else "earned"], seen, trials["steps"].sum() + len(seen)

    shape = len(task.actions or task.inputs), len(task.extents)
    return as_policy(task, *search(episodes, shape, steps, seed))
