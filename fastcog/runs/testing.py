"""The one test that every run of a sweep takes once it has ended, whatever its settings."""

from typing import Any, NamedTuple

from ..base import purposes
from ..base.inputs import MAX_STEPS, count
from ..engine.backends import cost_of
from ..engine.rollouts import Rollouts, new_trials
from ..engine.simulator import Simulator
from ..learning.settings import LONG_TRIAL
from ..policies.policy import Policy
from ..tasks.success import Survive, broken, scores
from ..tasks.task import Task

TRIALS, FEWEST_TRIALS, MAX_TRIALS = 100, 10, 100_000
SLOW_STEPS = 1_000_000  # the usual budget for the test of an uncompiled task


class FinalTest(NamedTuple):
    trials: int
    cap: int

    def columns(self, simulator: Simulator, policy: Policy, seed: int) -> dict[str, Any]:
        """Run the test. No learner draws from the streams of `trial`, so the starts are fresh."""
        if not self.trials:
            return {}
        starts = new_trials(simulator.task, self.trials, seed, purposes.TRIAL)
        ended = Rollouts(simulator, policy)(starts, self.cap).ravel()
        score = scores(simulator.task.success, ended).mean()
        columns = {"test_score": float(score), "test_steps": int(ended["steps"].sum())}
        if simulator.task.constraints:
            columns["test_broken"] = float(broken(ended).mean())
        return columns


def final_test(task: Task, trials: Any, cap: Any) -> FinalTest:
    """A checked test. Its defaults depend on the task alone, and on no setting."""
    success = task.success
    if cap is None:
        cap = min(success.steps, LONG_TRIAL) if isinstance(success, Survive) else success.steps
    cap = count("test_cap", cap, 1, MAX_STEPS)
    if trials is None:
        trials = (
            TRIALS if cost_of(task).cheap else min(max(SLOW_STEPS // cap, FEWEST_TRIALS), TRIALS)
        )
    return FinalTest(count("test_trials", trials, 0, MAX_TRIALS), cap)
