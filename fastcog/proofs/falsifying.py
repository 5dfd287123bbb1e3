"""The search for a start that fails, by ordinary rollouts."""

from collections.abc import Callable, Mapping
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from fastcog_kernels.core.records import STREAM, TERMINAL
from fastcog_kernels.core.rng import streams

from ..base import purposes
from ..engine.backends import cost_of, simulator_for
from ..engine.rollouts import Rollouts, begin_at, new_trials
from ..tasks.conditioned import most_states, under
from ..tasks.constraints import broken, kept, margins, watching
from ..tasks.own.graphs import graphs
from .claims import Claim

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
    what: str


class Tried(NamedTuple):
    starts: np.ndarray
    seeds: np.ndarray
    trials: np.ndarray

    def taken(self, rows: np.ndarray) -> "Tried":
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
    """`ranges` bounds some variables of the start, by position. The test starts supply the rest."""

    def __init__(
        self,
        claim: Claim,
        ranges: Mapping[int, tuple[float, float]],
        on_slice: Callable[[], None] | None = None,
        seed: int = 0,
    ) -> None:
        self.claim, self.task, self.seed = claim, claim.task, seed
        watched = watching(under(claim.task, claim.world.conditions), claim.task.variables)
        self.simulator = simulator_for(watched, claim.world.params, on_slice)
        self.rollouts = Rollouts(self.simulator, claim.policy)
        self.free, self.random = list(ranges), np.random.default_rng([seed, purposes.PROOF])
        self.low, self.high = np.reshape(list(ranges.values()), (-1, 2)).T
        self.steps = self.tried = 0
        self.least, self.greatest = np.full((2, claim.task.state_size), [[np.inf], [-np.inf]])
        self.elite = np.zeros((0, claim.task.state_size))  # the starts that went furthest
        self.failed = self._run(self.elite, 1)  # the worst first

    def search(self, steps: int) -> None:
        """Corners and samples, then a climb from the extremes that they reach, and long trials."""
        whole = self.claim.steps or 2**62
        horizon = whole if self.claim.goal else min(whole, HORIZON, steps // 200 + 1)
        count = min(steps // (2 * horizon), most_states(self.simulator.task, MOST_SAMPLES))
        if count < 1:
            return
        best = self._extremes(self._run(self._samples(count), horizon))
        for generation in range(GENERATIONS * bool((self.high > self.low).any())):
            children = best.taken(np.arange(count // (2 * GENERATIONS)) % len(best.starts))
            # Each generation looks half as far, and some variables stay, so as to keep to a face.
            moves = self.random.uniform(-1, 1, (len(children.starts), len(self.free)))
            moves *= (self.random.random(moves.shape) < 0.6) * (self.high - self.low) / 2**generation
            starts = children.starts.copy()
            starts[:, self.free] = np.clip(starts[:, self.free] + moves, self.low, self.high)
            best = self._extremes(best.plus(self._run(starts, horizon, children.seeds)))
        self.elite = best.starts
        if (longer := steps // (4 * LONG_TRIALS)) > horizon < whole:
            self.run_long(longer)

    def run_long(self, steps: int) -> None:
        """A few trials, for a failure that comes late. They are left out once one is known."""
        if not len(self.failed.starts):
            starts = np.vstack([self.elite[: LONG_TRIALS // 2], self._samples(LONG_TRIALS)])
            self._run(starts[:LONG_TRIALS], min(steps, self.claim.steps or steps))

    def try_starts(self, starts: np.ndarray) -> None:
        starts[:, self.free] = np.clip(starts[:, self.free], self.low, self.high)
        self._run(starts, self.claim.steps if self.claim.goal else min(self.claim.steps or HORIZON, HORIZON))

    @property
    def failure(self) -> Failure | None:
        """The worst found. One that fails under the default seed is simpler to repeat."""
        if not len(self.failed.starts):
            return None
        starts, seeds, trials = self.failed.taken(np.argsort(self.failed.seeds > 0, kind="stable")[:1])
        (trial,), step = trials, int(kept(trials)[0]) + 1
        if broken(trials)[0]:
            name = list(self.task.constraints)[margins(self.simulator.task, trials)[0].argmin()]
            what = f"breaks the constraint on {name}" if len(self.task.constraints) == 1 else "breaks a constraint"
        elif trial["status"] != TERMINAL:
            what, step = "has not reached the goal", int(trial["steps"])
        else:
            what, step = "gives NaN" if np.isnan(trial["earned"]) else "is terminal", int(trial["steps"])
        return Failure(tuple(starts[0].tolist()), int(seeds[0]), step, what)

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

    def _run(self, starts: np.ndarray, cap: int, seeds: np.ndarray | None = None) -> Tried:
        if seeds is None:  # the first corners have the default seed, and so do half of the rest
            seeds = self.random.integers(-SEEDS, SEEDS, len(starts)).clip(0)
            seeds[: 2 ** min(len(self.free), 12)] = 0
        trials = new_trials(self.simulator.task, len(starts), 0)
        trials["rng"] = noises()[seeds]
        self.steps += self.rollouts.run(begin_at(self.simulator, trials, starts), cap)
        self.tried += len(starts)
        self.least = np.fmin(self.least, np.fmin.reduce(trials["least"], initial=np.inf))
        self.greatest = np.fmax(self.greatest, np.fmax.reduce(trials["greatest"], initial=-np.inf))
        ended, tried = trials["status"] == TERMINAL, Tried(starts, seeds, trials)
        failed = broken(trials) | (~ended | np.isnan(trials["earned"]) if self.claim.goal else ended)
        if len(starts):
            self.failed = self._worst(self.failed.plus(tried.taken(failed)))
        return tried

    def _worst(self, failed: Tried) -> Tried:
        """By the margin of the constraints, and then by how soon they fail."""
        margin = margins(self.simulator.task, failed.trials).min(axis=1, initial=0)
        return failed.taken(np.lexsort([kept(failed.trials), margin])[:SEEDS])

    def _extremes(self, tried: Tried) -> Tried:
        """The trials that took each variable highest and lowest.

        A terminal state lies beyond some variable's usual range, and a constraint is a bound on one.
        """
        reached = np.hstack([-tried.trials["least"], tried.trials["greatest"]])
        return tried.taken(np.unique(np.nan_to_num(reached).argmax(axis=0)))
