"""The search for a start that fails, by ordinary rollouts."""

from collections.abc import Callable
from functools import cache
from itertools import product
from math import inf
from typing import Any, NamedTuple

import numpy as np

from fastcog_kernels.core.records import CAPPED, STREAM, TERMINAL
from fastcog_kernels.core.rng import streams

from ..base import purposes
from ..engine.backends import cost_of, simulator_for
from ..engine.rollouts import Rollouts, begin_at, new_trials
from ..tasks.conditioned import most_states, under
from ..tasks.constraints import margins, watching
from ..tasks.own.graphs import graphs
from ..tasks.success import broken, kept
from .claims import Claim
from .proving import Means

EFFORT = 10**10  # additions in the search's steps, which take about a second
PYTHON_SECONDS = 5
HORIZON = 500  # steps of most trials, since most failures come early
MOST_SAMPLES = 200_000
GENERATIONS = 20
SEEDS = 256  # of the noise
LONG_TRIALS = 16


class Failure(NamedTuple):
    """`trial(start=start, seed=seed)` meets it in its first trial."""

    start: tuple[float, ...]
    seed: int
    step: int  # counted from 1
    reason: str


class Tried(NamedTuple):
    starts: np.ndarray
    seeds: np.ndarray
    trials: np.ndarray

    def taken(self, rows: Any) -> "Tried":
        return Tried(*(part[rows] for part in self))

    def plus(self, more: "Tried") -> "Tried":
        return Tried(*map(np.concatenate, zip(self, more, strict=True)))


def usual_steps(claim: Claim) -> int:
    """The steps that a search takes, unless it is told otherwise."""
    if found := graphs(claim.task):
        return EFFORT // (sum(node.cost for node in found.step.nodes) + 30)
    return cost_of(claim.task).steps_in(PYTHON_SECONDS)


@cache
def noises() -> np.ndarray:
    """The stream of the first trial of each seed."""
    return np.array([streams(1, seed, purposes.TRIAL)[0] for seed in range(SEEDS)], STREAM)


class Falsifier:
    """`ranges` bounds some variables of the start. The task's test starts supply the rest."""

    def __init__(
        self,
        claim: Claim,
        ranges: dict[str, tuple[float, float]],
        on_slice: Callable[[], None] | None = None,
        seed: int = 0,
    ) -> None:
        task = self.task = claim.task
        self.claim, self.ranges, self.seed = claim, ranges, seed
        watched = watching(under(task, claim.world.conditions), task.variables)
        self.simulator = simulator_for(watched, claim.world.params, on_slice)
        self.rollouts = Rollouts(self.simulator, claim.policy)
        self.free = [task.variables.index(name) for name in ranges]
        self.low, self.high = np.reshape(list(ranges.values()), (-1, 2)).T
        self.random = np.random.default_rng([seed, purposes.PROOF])
        self.horizon = min(claim.steps or HORIZON, inf if claim.goal else HORIZON)
        self.steps = self.tried = 0
        self.least, self.greatest = np.full((2, task.state_size), [[inf], [-inf]])
        self.elite = np.zeros((0, task.state_size))  # the starts that went furthest
        self.failed = Tried(self.elite, np.zeros(0, int), new_trials(watched, 0, 0))  # worst first

    def search(self, steps: int, means: Means | None = None) -> None:
        """Corners and samples, then a climb from the extremes that they reach, and long trials.

        It takes at most `steps`. Without `means`, it does not look at the clock.
        """
        cap = int(self.horizon if self.claim.goal else min(self.horizon, steps // 200 + 1))
        count = min(steps // (2 * cap), most_states(self.simulator.task, MOST_SAMPLES))
        if not count:
            return
        best = self._extremes(self._run(self._samples(count), cap, means))
        for generation in range(GENERATIONS * bool((self.high > self.low).any())):
            parents = best.taken(np.arange(count // (2 * GENERATIONS)) % len(best.starts))
            starts = self._moved(parents.starts, 2.0**-generation)
            best = self._extremes(best.plus(self._run(starts, cap, means, parents.seeds)))
        self.elite = best.starts
        self.run_long(steps // (4 * LONG_TRIALS), means)

    def run_long(self, steps: int, means: Means | None) -> None:
        """A few trials, for a failure that comes late."""
        if self.horizon < (cap := min(steps, self.claim.steps or steps)) and not self.failure:
            starts = np.vstack([self.elite[: LONG_TRIALS // 2], self._samples(LONG_TRIALS)])
            self._run(starts[:LONG_TRIALS], cap, means)

    def try_starts(self, starts: np.ndarray, means: Means) -> None:
        self._run(self._moved(starts, 0.0), int(self.horizon), means)

    @property
    def failure(self) -> Failure | None:
        """The worst found under the default seed, which is simplest to repeat, or else any."""
        if not len(self.failed.starts):
            return None
        (start,), (seed,), trials = self.failed.taken([np.argmin(self.failed.seeds > 0)])
        step, what = int(trials["steps"][0]), "is terminal"
        if broken(trials)[0]:
            margin = dict(
                zip(self.task.constraints, margins(self.simulator.task, trials)[0], strict=True)
            )
            worst = ", ".join(f"{name} by up to {-x:.4g}" for name, x in margin.items() if x < 0)
            step, what = int(kept(trials)[0]) + 1, f"breaks a constraint: {worst}"
        elif trials["status"][0] != TERMINAL:
            what = "has not reached the goal"
        elif np.isnan(trials["earned"][0]):
            what = "gives a NaN or infinite number"
        return Failure(tuple(start.tolist()), int(seed), step, f"step {step:,} of a trial {what}")

    def _moved(self, starts: np.ndarray, reach: float) -> np.ndarray:
        """Some variables stay as they are, so that a climb can keep to a face of the box."""
        moves = self.random.uniform(-reach, reach, (len(starts), len(self.free)))
        moves *= (self.random.random(moves.shape) < 0.6) * (self.high - self.low)
        moved = starts.copy()
        moved[:, self.free] = np.clip(starts[:, self.free] + moves, self.low, self.high)
        return moved

    def _samples(self, count: int) -> np.ndarray:
        """Up to half are at corners of the ranges."""
        starts = np.zeros((count, self.task.state_size))
        if len(self.free) < self.task.state_size:
            fresh = new_trials(self.simulator.task, count, self.seed, purposes.PROOF, self.tried)
            starts[:] = self.rollouts(fresh, 0)["start"][0, :, 0, : self.task.state_size]
        shares = self.random.random((count, len(self.free)))
        corners = min(count // 2, 2 ** len(self.free))
        if corners == 2 ** len(self.free):
            shares[:corners] = [*product((0, 1), repeat=len(self.free))]
        else:
            shares[:corners] = shares[:corners].round()
        inside = np.minimum(self.low + shares * (self.high - self.low), self.high)
        starts[:, self.free] = np.where(shares == 1, self.high, inside)
        return starts

    def _run(
        self, starts: np.ndarray, cap: int, means: Means | None, seeds: np.ndarray | None = None
    ) -> Tried:
        """Once the time is up, trials are left where they are."""
        if seeds is None:  # the first corners have the default seed, and so do half of the rest
            seeds = self.random.integers(-SEEDS, SEEDS, len(starts)).clip(0)
            seeds[: 2 ** min(len(self.free), 12)] = 0
        trials = new_trials(self.simulator.task, len(starts), 0)
        trials["rng"] = noises()[seeds]
        for taken in self.rollouts.slices(begin_at(self.simulator, trials, starts), cap):
            self.steps += taken
            if means and means.expired:
                break
        self.tried += int((trials["steps"] > 0).sum())
        self.least = np.fmin(self.least, np.fmin.reduce(trials["least"], initial=inf))
        self.greatest = np.fmax(self.greatest, np.fmax.reduce(trials["greatest"], initial=-inf))
        failed = trials["status"] == TERMINAL
        if self.claim.goal:
            failed = (trials["status"] == CAPPED) | np.isnan(trials["earned"])
        tried = Tried(starts, seeds, trials)
        self.failed = self._worst(self.failed.plus(tried.taken(failed | broken(trials))))
        return tried

    def _worst(self, failed: Tried) -> Tried:
        """By the margin of the constraints, and then by how soon they fail."""
        margin = margins(self.simulator.task, failed.trials).min(axis=1, initial=0)
        return failed.taken(np.lexsort([kept(failed.trials), margin])[:SEEDS])

    def _extremes(self, tried: Tried) -> Tried:
        """The trials that took each variable highest and lowest.

        They have the least margin, since a limit is nearly always a bound on a variable.
        """
        reached = np.hstack([-tried.trials["least"], tried.trials["greatest"]])
        return tried.taken(np.unique(np.nan_to_num(reached).argmax(axis=0)))
