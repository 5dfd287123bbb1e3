"""Shrinking a policy, by nothing but its simulated returns.

Prototypes are deleted while the score holds. Then the least harmful deletion or merger is made
anyway, and random nudges try to win the loss back. What is kept must pass on fresh starts.
"""

from collections.abc import Iterator
from itertools import combinations
from math import inf
from typing import NamedTuple

import numpy as np

from . import purposes
from .checks import DOUBT, ROUND, SHORTEST, Checker, standard_error
from .estimation import estimate_values
from .frozen import Frozen, new_trials
from .partitions import Prototypes
from .settings import Setup
from .success import Survive, merits

SLACK = 0.004  # the share of the best score that a smaller policy may give up
DRIFT_STEPS = 20_000  # long enough to show a slow drift towards failure
MERGE_LIMIT = 12  # prototypes; there are too many pairs to try beyond it


class Draft(NamedTuple):
    partition: Prototypes
    action: tuple[int, ...]
    values: np.ndarray


class Candidate(NamedTuple):
    points: np.ndarray
    origin: np.ndarray  # each point's index in the given policy
    results: np.ndarray = np.zeros(0)  # from each of the search's starts
    score: float = -inf


def economise(given: Draft, solved: bool, setup: Setup, checker: Checker) -> tuple[Draft, bool]:
    """The smallest policy found that passes on fresh starts, and whether the task is solved.

    If none passes, a policy that had solved the task is kept. One that had not gives way to a
    better one.
    """
    search = Search(given, setup, checker)
    stages = list(search.stages())

    def drafted(candidate: Candidate) -> Draft:
        partition, action = search.policy(candidate)
        return Draft(partition, action, estimate_values(partition, action, setup, checker))

    for candidate in reversed(stages):
        if checker.confirm(search.frozen(candidate)).passed:
            return drafted(candidate), True
    improved = not solved and search.first.score < search.floor
    return drafted(stages[-1]) if improved else given, solved


class Search:
    """A local search over one fixed set of starts, so that scores differ by the policy alone."""

    def __init__(self, given: Draft, setup: Setup, checker: Checker) -> None:
        self.given, self.checker, self.settings = given, checker, setup.settings
        self.success = checker.success
        trials = setup.settings.economy_trials
        self.starts = new_trials(setup.task, trials, checker.seed, purposes.ECONOMY)
        self.rng = np.random.default_rng([checker.seed, purposes.NUDGE])
        self.last_step = checker.steps + setup.settings.economy_steps
        self.region = np.array(given.partition.region)
        self.action = np.array(given.action)[self.region]
        self.best, points = -inf, np.array(given.partition.prototypes)
        self.first = self.scored(Candidate(points, np.arange(len(points))))

    @property
    def floor(self) -> float:
        return self.best - SLACK * abs(self.best)

    def stages(self) -> Iterator[Candidate]:
        """Ever smaller policies."""
        current = self.first
        while True:
            current = self.delete(self.nudge(self.delete(current), inf))
            yield current
            if len(current.points) == 1 or not self.settings.nudges:
                return
            rivals = map(self.scored, self.reductions(current))
            current = self.nudge(max(rivals, key=lambda rival: rival.score), self.best)
            if current.score < self.floor:
                return

    def delete(self, current: Candidate) -> Candidate:
        """Drop each run of prototypes that can be spared: long runs first, then single ones."""
        run = len(current.points) // 2
        while run:
            before = len(current.points)
            for first in reversed(range(0, before, run)):
                rival = without(current, slice(first, first + run))
                if len(rival.points):
                    rival = self.scored(rival, current, self.floor)
                    current = rival if rival.score >= self.floor else current
            run = 1 if run == 1 and len(current.points) < before else run // 2
        return current

    def reductions(self, current: Candidate) -> Iterator[Candidate]:
        """Each deletion, and each merger of two prototypes of one action at their midpoint."""
        indices = range(len(current.points))
        yield from (without(current, index) for index in indices)
        action = self.action[current.origin]
        for i, j in combinations(indices if len(indices) <= MERGE_LIMIT else (), 2):
            if action[i] == action[j]:
                merged = without(current, j)
                merged.points[i] = (current.points[i] + current.points[j]) / 2
                yield merged

    def nudge(self, current: Candidate, goal: float) -> Candidate:
        """Keep the random moves that help, until `goal` or a long run of ones that do not."""
        goal, failures = min(goal, self.perfect), 0
        while failures < self.settings.nudges and current.score < goal and not self.spent:
            points = current.points.copy()
            size = np.array(self.given.partition.scale) * 0.5 ** self.rng.integers(1, 8)
            moved = self.rng.integers(len(points))
            points[moved] += size * self.rng.uniform(-1, 1, len(size))
            rival = self.scored(Candidate(points, current.origin), current, current.score)
            failures = (
                0 if rival.score > current.score + SLACK * abs(current.score) / 2 else failures + 1
            )
            current = rival if rival.score > current.score else current
        return current

    @property
    def spent(self) -> bool:
        return self.checker.steps >= self.last_step

    @property
    def cap(self) -> int:
        surviving = isinstance(self.success, Survive)
        return min(self.success.steps, SHORTEST // 2) if surviving else self.success.steps

    @property
    def perfect(self) -> float:
        return self.cap if isinstance(self.success, Survive) else inf

    def scored(
        self, rival: Candidate, current: Candidate | None = None, needed: float = -inf
    ) -> Candidate:
        """`rival` with its score, or with none once a round shows that it is under `needed`."""
        if self.spent:
            return rival
        frozen, batch = (
            self.frozen(rival),
            self.starts.view(np.uint8).copy().view(self.starts.dtype),
        )
        done = 0
        while done < len(batch):
            done = min(max(4 * done, ROUND), len(batch)) if current else len(batch)
            results = merits(self.success, self.checker.run(frozen, batch[:done], self.cap))
            if current:
                gain = results - current.results[:done]
                if current.score + gain.mean() + DOUBT * standard_error(gain) < needed:
                    return rival
        score = float(results.mean())
        if isinstance(self.success, Survive) and score >= needed:
            score *= self.endurance(frozen, batch)
        self.best = max(self.best, score)
        return rival._replace(results=results, score=score)

    def endurance(self, frozen: Frozen, batch: np.ndarray) -> float:
        """How much of a far longer trial the survivors of the short one last."""
        survivors = self.starts[batch["steps"] == self.cap][: ROUND // 2]
        cap = min(self.success.steps, DRIFT_STEPS)
        if not len(survivors) or cap == self.cap:
            return 1.0
        return float(self.checker.run(frozen, survivors, cap)["steps"].mean()) / cap

    def frozen(self, candidate: Candidate) -> Frozen:
        """Unchecked, with a region a prototype: this holds the GIL, thousands of times a run."""
        points = candidate.points
        partition = self.given.partition.model_copy(
            update={"prototypes": points, "region": range(len(points))}
        )
        return Frozen(self.checker.simulator, partition, self.action[candidate.origin].tolist())

    def policy(self, candidate: Candidate) -> tuple[Prototypes, tuple[int, ...]]:
        whole = self.given.partition
        kept, region = np.unique(self.region[candidate.origin], return_inverse=True)
        partition = Prototypes(
            scale=whole.scale,
            period=whole.period,
            prototypes=candidate.points.tolist(),
            region=region.tolist(),
            states=whole.states and tuple(whole.states[index] for index in candidate.origin),
        )
        return partition, tuple(self.given.action[r] for r in kept)


def without(candidate: Candidate, gone: int | slice) -> Candidate:
    return Candidate(np.delete(candidate.points, gone, 0), np.delete(candidate.origin, gone))
