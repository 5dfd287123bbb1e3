"""Action values for a policy that has none, or whose regions have changed."""

from math import ceil

import numpy as np

from fastcog_kernels.core.rng import streams
from fastcog_kernels.frozen.estimate import Tally, sample_all

from ..base import purposes
from ..engine.lookups import Rule, cell_map
from .budget import CHECK, Budget
from .settings import Setup

SHARE = 0.05  # of the run's steps so far, less those of `checking`
FEWEST, MOST = 1000, 1_000_000  # steps
MAX_HORIZON = 10_000  # steps; Ctrl-C waits for a sample to end


def estimate_values(
    rule: Rule, setup: Setup, budget: Budget, checking: int = 0
) -> np.ndarray | None:
    """The mean discounted return of each action in each region, with the policy followed after.

    An action that no sample tried gets the mean of those tried in its region, or else of all.
    There are no values if the budget has no room for a sample.
    """
    settings, simulator, partition = setup.settings, budget.simulator, rule.partition
    shape = partition.regions, len(setup.task.actions)
    horizon = ceil(5 / (1 - settings.gamma)) if settings.gamma < 1 else settings.trial_steps
    horizon = min(horizon, settings.trial_steps, MAX_HORIZON)
    # A sample takes up to twice the horizon, and so may pass its allowance by that.
    allowed = min(SHARE * (budget.total - checking) + FEWEST, budget.room - 2 * horizon, MOST)
    if allowed <= 0:
        return None
    tally = Tally(
        region=np.array(partition.region),
        total=np.zeros(shape),
        samples=np.zeros(shape, np.int64),
        allowed=np.array([int(allowed)]),
        whole=np.zeros(simulator.task.state_size),
        gamma=settings.gamma,
        timeout=settings.timeout,
        horizon=horizon,
    )
    kernel = simulator.kernel(sample_all, **partition._bindings())
    rng = streams(1, budget.seed, purposes.ESTIMATE)[0]
    budget.charge(CHECK, simulator.drive(kernel, simulator.params, cell_map(rule), tally, rng))
    values = np.zeros(())
    for axis in (None, 1, ()):  # each finer mean replaces the last wherever it has samples
        total, count = (x.sum(axis, keepdims=True) for x in (tally.total, tally.samples))
        values = np.where(count > 0, total / np.maximum(count, 1), values)
    return values
