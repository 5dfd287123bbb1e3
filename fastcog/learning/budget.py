"""The budget of a run. Every step is charged here, and no work begins that could overdraw it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from math import inf

import numpy as np

from fastcog_kernels.core.records import CAPPED, TERMINAL

from ..base import purposes
from ..engine.rollouts import Rollouts, new_trials
from ..engine.simulator import Simulator
from ..engine.trials import Trajectory, follow

TRAINING, PROBE, CHECK = "steps", "probe_steps", "check_steps"
PIECE_SECONDS = 0.05
AUDIT_INTERVAL = 50  # steps, which is a little less than the true one


class BudgetExhausted(Exception):
    """The steps or the trials that were allowed have been taken."""


class Budget:
    def __init__(self, simulator: Simulator, seed: int, limit: int, max_trials: int) -> None:
        self.simulator, self.seed, self.limit, self.max_trials = simulator, seed, limit, max_trials
        self.taken = Counter[str]()
        self.trials = 0  # of training
        self.worst = simulator.task.survey_worst  # the least that any trial or mini-trial earned
        self.varied = False  # whether one policy has been seen to earn two returns
        self._worst_ended = inf  # among trials that reached a terminal state
        self._samples: list[tuple[float, float]] = []  # the median and the worst of one policy's
        self._surveyed = simulator.task.survey_steps - simulator.task.extra_steps()
        self._draws = 0
        self.expired: Callable[[], bool] = bool  # whether a clock has run out

    @property
    def total(self) -> int:
        return self.taken.total() + self._surveyed + self.simulator.task.extra_steps()

    @property
    def room(self) -> int:
        """The steps that may still be asked for."""
        left = self.limit - self.total
        return max(left - self.audits(left), 0)

    def audits(self, steps: int) -> int:
        """The most that an environment may add to so many steps, to audit its restoring."""
        task = self.simulator.task
        return steps // AUDIT_INTERVAL + 1 if task.costly and task.restorable else 0

    @contextmanager
    def until(self, total: float) -> Iterator[None]:
        """Run a block until it ends, or the run has taken so many steps in all."""
        limit, self.limit = self.limit, int(min(total, self.limit))
        try:
            with suppress(BudgetExhausted):
                yield
        finally:
            self.limit = limit

    def charge(self, kind: str, slices: Iterable[int]) -> None:
        for taken in slices:
            self.taken[kind] += taken

    def meet(self, returns: np.ndarray) -> None:
        """Remember the worst of these returns. A confirmation allows for losses of that size."""
        self.worst = float(np.fmin.reduce(returns, axis=None, initial=self.worst))

    def affordable(self, cost: int) -> int:
        """How many pieces of work of at most this cost may begin. It raises if none may."""
        if self.room < cost or self.expired():
            raise BudgetExhausted
        return self.room // cost

    def piece(self, cost: int) -> int:
        """As `affordable`, but few enough costly ones that the clock is read often."""
        count, speed = self.affordable(cost), self.simulator.cost
        return count if speed.cheap else min(count, speed.steps_in(PIECE_SECONDS) // cost + 1)

    def fresh(self, count: int) -> np.ndarray:
        """Test starts that nothing has seen."""
        self._draws += 1
        return new_trials(self.simulator.task, count, self.seed, purposes.CHECK, self._draws)

    def score(self, kind: str, score: Rollouts, starts: np.ndarray, cap: int) -> np.ndarray:
        """Finished trials, as policies by starts."""
        batch = score.batch(starts)
        waiting = batch.reshape(-1)
        while len(waiting):
            # With no room for a whole trial, one still begins, since it may end early.
            length = min(cap, self.affordable(1))
            count = self._admit(kind, min(self.piece(length), len(waiting)))
            self.charge(kind, score.slices(waiting[:count], length))
            if length < cap and waiting[0]["status"] == CAPPED and waiting[0]["steps"] == length:
                raise BudgetExhausted
            waiting = waiting[count:]
        self._note(batch)
        return batch[..., 0]

    def follow(self, kind: str, score: Rollouts, cap: int) -> Trajectory:
        """One trial, step by step."""
        length = min(cap, self.affordable(1))
        self._admit(kind, 1)
        trial = self.fresh(1)
        path = follow(score, trial[0], length)
        self.taken[kind] += len(path.actions)
        self.meet(trial["earned"])
        return path

    def worst_beside(self, median: float) -> float:
        """The worst return of a terminal trial, or of a policy whose median was at least this."""
        return min([self._worst_ended, *(low for mid, low in self._samples if mid >= median)])

    def _note(self, batch: np.ndarray) -> None:
        earned = batch["earned"]
        self.meet(earned)
        ended = earned[batch["status"] == TERMINAL]
        self._worst_ended = float(np.fmin.reduce(ended, initial=self._worst_ended))
        if len(batch) == 1 and batch.size > 2:
            ranked = np.sort(earned, axis=None)
            self._samples.append((ranked[len(ranked) // 2], ranked[0]))
            self.varied |= bool(ranked[0] < ranked[-1])

    def _admit(self, kind: str, count: int) -> int:
        if kind == TRAINING:
            count = min(count, self.max_trials - self.trials)
            if not count:
                raise BudgetExhausted
            self.trials += count
        return count
