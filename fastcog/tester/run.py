"""One run of the tester: training, with batches of frozen trials in between (section 6.1.2)."""

from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from fastcog_kernels.core.records import CAPPED

from ..base import purposes
from ..base.versions import versions
from ..engine.backends import simulator_for
from ..engine.lookups import Rule
from ..engine.rollouts import Rollouts, begin_at, new_trials
from ..engine.simulator import work_seconds
from ..policies.partitions import Partition
from ..policies.policy import Policy, task_fields
from ..results.table import RunResult
from ..tasks.conditioned import under
from ..tasks.conditions import NONE, Conditions
from ..tasks.success import Survive, broken, forfeits, scores, threshold
from ..tasks.task import Task
from .controllers import Controller
from .protocol import Protocol

CURVE = np.dtype([("steps", "i8"), ("trials", "i8"), ("score", "f8"), ("capped", "f8")])


class Batch(NamedTuple):
    score: float  # the median length, or the mean return in a task that has a goal
    capped: float  # the share of trials
    passed: bool  # by the task's own criterion


class Tester:
    """Every batch of a run has the same starts and the same noise, from streams of its own. So
    testing never disturbs training, and a policy that was tested before is not run again."""

    def __init__(
        self,
        task: Task,
        params: Mapping[str, float],
        partition: Partition,
        protocol: Protocol,
        seed: int,
        on_slice: Callable[[], None] | None = None,
        conditions: Conditions = NONE,
    ) -> None:
        self.began = work_seconds()
        self.task, self.params, self.seed = task, params, seed
        self.partition, self.protocol, self.conditions = partition, protocol, conditions
        self.simulator = simulator_for(under(task, conditions), params, on_slice)
        self.controller = Controller(self.simulator, partition, protocol, seed)
        self.starts = self.test_starts()
        self.tested: dict[bytes, Batch] = {}
        self.points: list[tuple] = []
        self.last = Batch(np.nan, np.nan, False)
        self.test_steps = 0

    def test_starts(self) -> np.ndarray:
        simulator, start = self.simulator, self.protocol.start
        count = self.protocol.test_trials
        starts = new_trials(simulator.task, count, self.seed, purposes.TESTER, 1)
        return starts if start is None else begin_at(simulator, starts, start)

    def run(self) -> RunResult:
        protocol, run = self.protocol, self.controller.run
        if protocol.until == "budget":
            self.test()  # so that every curve starts at step 0
        while True:
            self.controller.advance(
                _next(run.trials, protocol.trial_interval, protocol.max_trials),
                _next(run.steps, protocol.step_interval, protocol.max_steps),
            )
            if protocol.test_trials:
                self.test()
            spent = run.trials >= protocol.max_trials or run.steps >= protocol.max_steps
            if spent or (protocol.until != "budget" and self.solved()):
                return self.result()

    def test(self) -> None:
        key = sha256(self.controller.values.argmax(axis=1)).digest()
        if key not in self.tested:
            score = Rollouts(self.simulator, Rule(self.partition, self.controller.greedy()))
            trials, success = score(self.starts, self.protocol.test_cap), self.task.success
            self.test_steps += int(trials["steps"].sum())
            mean = float(scores(success, trials).mean())
            self.tested[key] = Batch(
                score=float(np.median(trials["steps"])) if isinstance(success, Survive) else mean,
                capped=float(np.mean(trials["status"] == CAPPED)),
                passed=mean >= threshold(success) and not forfeits(success, broken(trials).ravel()),
            )
        self.last, run = self.tested[key], self.controller.run
        self.points.append((run.steps, run.trials, self.last.score, self.last.capped))

    def solved(self) -> bool:
        run, success = self.controller.run, self.task.success
        trained = run.capped if isinstance(success, Survive) else run.earned >= threshold(success)
        passed = self.last.passed
        verdicts = {"budget": passed, "success": trained, "confirmed": trained and passed}
        return bool(verdicts[self.protocol.until])

    def result(self) -> RunResult:
        run, curve = self.controller.run, np.array(self.points, CURVE)
        row = {
            "solved": self.solved(),
            "regions": self.partition.regions,
            "trials": int(run.trials),
            "best_trial": int(self.controller.control.best),
            "censored": bool(run.terminals < run.trials),
            "score": self.last.score,
            "capped": self.last.capped,
            "steps": int(run.steps),
            "probe_steps": int(run.probe_steps),
            "test_steps": self.test_steps,
            "seconds": work_seconds() - self.began,
        }
        columns = {name: curve[name].copy() for name in CURVE.names or ()} if self.points else {}
        return RunResult(row, columns, self.policy())

    def policy(self) -> Policy:
        values = self.controller.values
        estimates = self.protocol.controller != "actor-critic" and np.isfinite(values).all()
        return Policy(
            **task_fields(self.task),
            partition=self.partition,
            action=self.controller.greedy(),
            values=values.tolist() if estimates else None,
            params=dict(self.params),
            conditions=self.conditions or None,
            settings={"gamma": self.protocol.gamma},
            seed=self.seed,
            versions=versions(),
        )


def _next(now: int, interval: int, limit: int) -> int:
    return min(now + interval, limit) if interval else limit
