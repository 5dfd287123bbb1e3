"""Running a policy's printed rules beside the policy, at the task's full length."""

from math import isfinite, isnan
from typing import NamedTuple

import numpy as np

from ..analysis.intervals import Interval, student, wilson
from ..base import purposes
from ..engine.score import Score, new_trials
from ..engine.simulator import Simulator
from ..engine.starts import disturbed_starts
from ..policies.policy import Policy
from ..tasks.conditioned import most_states
from ..tasks.success import Survive, bar, scores

BUDGET, UNCOMPILED_BUDGET = 50_000_000, 30_000  # steps for each policy that is tried
FEWEST, MOST = 10, 1000  # trials
SHARE_TOLERANCE = 0.02  # of the trials
RETURN_TOLERANCE = 0.01  # of the exact policy's mean return


class Performance(NamedTuple):
    """How the rules did, and how the exact policy did in the same trials."""

    survival: bool
    """Whether a score is the share of trials that lasted, and not their mean return."""
    trials: int
    steps: int
    disturbed: bool
    """Whether the task has one start, which all trials but the first moved a little."""
    target: float | None
    rules: Interval
    policy: Interval

    @property
    def rules_keep_up(self) -> bool:
        """Whether they do about as well as the policy, and meet the target if it does."""
        exact = self.policy.value
        least = exact - (SHARE_TOLERANCE if self.survival else RETURN_TOLERANCE * abs(exact))
        if self.target is not None and exact >= self.target:
            least = max(least, self.target)
        return isnan(exact) or self.rules.value >= least


class Comparison:
    """Runs the exact policy once, and then any rules from the same starts, with the same noise."""

    def __init__(self, simulator: Simulator, policy: Policy, seed: int) -> None:
        task = simulator.task
        self.simulator, self.success = simulator, task.success
        budget = BUDGET if task.compiled else UNCOMPILED_BUDGET
        count = min(max(budget // task.success.steps, FEWEST), most_states(task, MOST))
        given = new_trials(task, count, seed, purposes.TRIAL)
        self.starts = disturbed_starts(simulator, given).copy()
        self.disturbed = len(np.unique(self.starts["start"], axis=0)) > 1
        self.starts[0] = given[0]
        self.exact = self._score(policy)

    def __call__(self, rules: Policy) -> Performance:
        target = bar(self.success)
        return Performance(
            survival=isinstance(self.success, Survive),
            trials=len(self.starts),
            steps=self.success.steps,
            disturbed=self.disturbed,
            target=target if isfinite(target) else None,
            rules=self._score(rules),
            policy=self.exact,
        )

    def _score(self, policy: Policy) -> Interval:
        trials = Score(self.simulator, policy)(self.starts, self.success.steps)
        each = scores(self.success, trials).ravel()
        survival = isinstance(self.success, Survive)
        return Interval(*map(float, wilson(each.mean(), len(each)) if survival else student(each)))
