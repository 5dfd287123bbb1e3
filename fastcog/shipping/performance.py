"""Running printed rules or exported C beside their policy, at the task's full length."""

from functools import cached_property
from math import isfinite, isnan, nan
from typing import NamedTuple

import numpy as np

from ..base.texts import share
from ..engine.backends import cost_of
from ..engine.rollouts import Rollouts, new_trials
from ..engine.simulator import Simulator
from ..engine.starts import disturbed_starts
from ..learning.confirmation import interval
from ..policies.policy import Policy
from ..tasks.conditioned import most_states
from ..tasks.constraints import breaks_more
from ..tasks.success import Survive, broken, scores, threshold

SECONDS = 2.5  # worth of steps for each policy that is tried
FEWEST, MOST = 10, 1000  # trials
SHARE_TOLERANCE = 0.02  # of the trials
RETURN_TOLERANCE = 0.01  # of the exact policy's mean return


class Mean(NamedTuple):
    """A mean over trials, with its 95% interval."""

    value: float
    low: float
    high: float


class Performance(NamedTuple):
    """How the rules did, and how the exact policy did in the same trials."""

    survival: bool
    """Whether a score is the share of trials that lasted, and not their mean return."""
    trials: int
    steps: int
    disturbed: bool
    """Whether the task has one start, which all trials but the first moved a little."""
    target: float | None
    rules: Mean
    policy: Mean
    loss: Mean
    """The policy's score less that of the rules, trial by trial."""
    rules_broke: int
    policy_broke: int
    """The trials in which each broke a constraint."""

    @property
    def rules_break_more(self) -> bool:
        """A survival score has already counted those trials as lost."""
        return not self.survival and breaks_more(self.rules_broke, self.policy_broke)

    @property
    def rules_keep_up(self) -> bool:
        """Whether they do about as well as the policy, and meet the target if it does."""
        exact = self.policy.value
        least = exact - (SHARE_TOLERANCE if self.survival else RETURN_TOLERANCE * abs(exact))
        if self.target is not None and exact >= self.target:
            least = max(least, self.target)
        return isnan(exact) or (self.rules.value >= least and not self.rules_break_more)

    @property
    def rules_lose_task(self) -> bool:
        """Whether they fall short of the policy by more than chance, and miss any target."""
        if self.rules_break_more:
            return True
        if self.rules_keep_up or (self.target is not None and self.rules.value >= self.target):
            return False
        target, policy = self.target, self.policy
        if target is not None and (
            policy.low >= target or self.rules.high < target <= policy.value
        ):
            return True
        return not self.loss.low <= 0

    def sentence(self, subject: str, plural: bool) -> str:
        """Both scores, where `subject` names the rules."""
        starts = ", from starts that differ by tiny disturbances" if self.disturbed else ""
        rules, policy, s = self.written(self.rules), self.written(self.policy), "s" * (not plural)
        opening = f"In {self.trials:,} trials of {self.steps:,} steps{starts}, {subject}"
        broke = (
            f" A constraint is broken in {self.rules_broke:,} of the trials, and by the exact "
            f"policy in {self.policy_broke:,}."
        ) * bool(self.rules_broke or self.policy_broke)
        if self.survival:
            return f"{opening} last{s} in {rules}, and the exact policy in {policy}.{broke}"
        return f"{opening} earn{s} {rules} on average, and the exact policy {policy}.{broke}"

    def written(self, score: Mean | float) -> str:
        if isinstance(score, Mean):
            value, low, high = map(self.written, score)
            return value if low == high else f"{value} ({low} to {high})"
        return share(score) if self.survival else f"{score:.5g}"


class Comparison:
    """Runs the exact policy once, and then any rules from the same starts, with the same noise.

    Rules that are `slower` than the task, by that factor, get fewer trials.
    """

    def __init__(
        self, simulator: Simulator, policy: Policy, seed: int, purpose: int, slower: float = 1.0
    ) -> None:
        task = simulator.task
        self.simulator, self.success, self.policy = simulator, task.success, policy
        budget = cost_of(task).steps_in(SECONDS / max(slower, 1.0))
        count = min(max(budget // task.success.steps, FEWEST), most_states(task, MOST))
        given = new_trials(task, count, seed, purpose)
        self.starts = disturbed_starts(simulator, given).copy()
        self.disturbed = len(np.unique(self.starts["start"], axis=0)) > 1
        self.starts[0] = given[0]

    def __call__(self, rules: Policy | Rollouts) -> Performance:
        target, survival = threshold(self.success), isinstance(self.success, Survive)
        trials = self._exact if rules is self.policy else self._run(rules)
        rounded, exact = scores(self.success, trials), scores(self.success, self._exact)
        loss = exact - rounded
        # Each interval allows for an unseen trial that is as extreme as any could be, or has been.
        extremes = [0.0, 1.0] if survival else np.append(exact, rounded)
        return Performance(
            survival=survival,
            trials=len(self.starts),
            steps=self.success.steps,
            disturbed=self.disturbed,
            target=target if isfinite(target) else None,
            rules=_mean(rounded, extremes),
            policy=_mean(exact, extremes),
            loss=_mean(loss, np.append(loss, -loss)),
            rules_broke=int(broken(trials).sum()),
            policy_broke=int(broken(self._exact).sum()),
        )

    @cached_property
    def _exact(self) -> np.ndarray:
        return self._run(self.policy)

    def _run(self, given: Policy | Rollouts) -> np.ndarray:
        run = Rollouts(self.simulator, given) if isinstance(given, Policy) else given
        return run(self.starts, self.success.steps).ravel()


def _mean(values: np.ndarray, extremes: np.ndarray | list[float]) -> Mean:
    if np.isnan(values).any():
        return Mean(nan, nan, nan)
    worst, best = np.nanmin(extremes), np.nanmax(extremes)
    # Rounding could put the mean of equal scores just below a target that they equal.
    return Mean(*np.clip([values.mean(), *interval(values, worst, best)], worst, best).tolist())
