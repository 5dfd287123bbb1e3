"""The share of trials that last a long time, in each cell of a grid, without running them all out.

Every trial runs for `SCREEN` steps. A sample of each cell's survivors then runs to the full length.
The product of the two shares is the Kaplan-Meier estimate. Its interval is Wilson's, for as many
trials as it would have taken to yield that sample.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastcog_kernels.core.records import CAPPED

from .intervals import Interval, wilson

SCREEN = 10_000  # steps
FEWEST = 10  # survivors in a sample: ten that all last are just enough to show a share of 0.6
STOPPING = (
    0.99  # the confidence that ends sampling. It is strict because a cell is tested repeatedly
)

Run = Callable[[np.ndarray, int], np.ndarray]  # from new trials and a cap to finished trials


class Survival(NamedTuple):
    share: Interval
    trials: np.ndarray
    """As they ended. Those that `cut_short` marks ended at `SCREEN`."""
    cut_short: np.ndarray


def survival(run: Run, starts: np.ndarray, steps: int, target: float, budget: int) -> Survival:
    """`starts` has a row of new trials for each cell. The first samples share `budget` steps.

    A cell that could meet the target has its sample doubled until it clearly does, or has no more.
    """
    trials = run(starts, SCREEN)
    survived = trials["status"] == CAPPED
    survivors, rank = survived.sum(1), survived.cumsum(1)
    size, cut_short = max(FEWEST, budget // (len(starts) * steps)), survived.copy()
    could_meet = survivors / starts.shape[1] >= target
    undecided = np.ones(len(starts), bool)
    while (chosen := cut_short & (rank <= size) & undecided[:, None]).any():
        # They begin again, since an uncompiled task may not be able to resume a trial.
        trials[chosen] = run(starts[chosen], steps)
        cut_short &= ~chosen
        low = wilson(*_estimate(trials, survivors, cut_short), STOPPING).low
        undecided = could_meet & (low < target)
        size *= 2
    return Survival(wilson(*_estimate(trials, survivors, cut_short)), trials, cut_short)


def _estimate(
    trials: np.ndarray, survivors: np.ndarray, cut_short: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's share, and the number of trials that it is worth."""
    lasted = ((trials["status"] == CAPPED) & ~cut_short).sum(1)
    sampled = 1 - cut_short.sum(1) / np.maximum(survivors, 1)
    worth = sampled * trials.shape[1]
    return np.minimum(lasted / worth, 1.0), worth
