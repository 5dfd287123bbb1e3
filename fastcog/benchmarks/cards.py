"""What `fastcog bench` times on a card: Score, in batches that fill it, copying included."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..engine.cuda.devices import simulated
from ..engine.score import Population, Score
from ..engine.simulator import Simulator
from .subjects import Subject
from .workloads import STARTS, Work, prototypes_of

TRIALS, STEPS = 2**18, 250_000


def _size(subject: Subject) -> tuple[int, int]:
    """Trials, and the steps of each. Numba's simulator only shows that the benchmark runs."""
    return (16, 100) if simulated() else (TRIALS, min(subject.cap, STEPS))


def frozen_batch(size: int, subject: Subject) -> Work:
    simulator, (trials, cap) = Simulator(subject.task, {}, device="cuda"), _size(subject)
    policy, batch = subject.policy(size), subject.starts(trials)
    return lambda: Score(simulator, policy).run(batch.copy(), cap)


def population(subject: Subject) -> Work:
    """Many policies near the one of two prototypes, with a few starts each."""
    simulator, (trials, cap) = Simulator(subject.task, {}, device="cuda"), _size(subject)
    near, starts = prototypes_of(subject.policy(2)), subject.starts(STARTS)
    shape = trials // STARTS, *np.shape(near.prototypes)
    points = near.prototypes + np.random.default_rng(0).uniform(-0.01, 0.01, shape) * near.scale
    action = np.tile(subject.policy(2).action, (len(points), 1))
    policies = Population(near.scale, near.period, points, action)
    return lambda: int(Score(simulator, policies)(starts, cap)["steps"].sum())


ON_CARD: dict[str, Callable[..., Work]] = {
    "frozen-batch": partial(frozen_batch, 28),
    "frozen-batch-2": partial(frozen_batch, 2),
    "score-population": population,
}
