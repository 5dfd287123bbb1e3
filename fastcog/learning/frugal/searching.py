"""Searching a population of prototype positions, by nothing but `reset` and `step`."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from ...engine.rollouts import joined
from ...tasks.success import threshold
from .contest import Candidate, Contest
from .draws import Draws
from .evolution import Evolution
from .space import Space

SIZE = 16  # of a generation, or half of it where there are more numbers than that to search
GROUP = 4  # candidates that share starts. If all did, each generation would chase its own
RIPENING, MOST = 60, 32  # generations in which the starts of one double; the most starts
SHARE = 0.01  # of the run's steps so far, that a generation may take anyway
USUAL = 5  # a trial is cut at so many times the first generation's median length
AGEING = 600  # or at the steps that the search has taken over this
EVERY, LOOKING = 2, 4  # between looks at the mean: generations, and steps for each of the last look
AVERAGING = 8  # noise jostles the mean, so a look averages the last eighth of the generations
TRIFLE = 0.1  # of the way to the target: gains that add up to less do not keep a search going
HARD = 4  # starts from which the mean failed, that a generation must face too
BROAD = 0.1  # the first steps of a search from nothing, in scale units
FINE = 0.09  # and of one that refines, as a share of the distance between neighbouring prototypes


def search(
    contest: Contest, kind: str, first: Candidate, step: float, patience: int, draws: Draws
) -> Iterator[Candidate]:
    """The best so far, after each look. It ends once `patience` looks in a row, and a third of
    all, have found no better."""
    best, gained, target, mark = None, 0, threshold(contest.success), -np.inf
    for look, candidate in enumerate(_evolve(contest, kind, first, step, draws)):
        if best is None or contest.beats(candidate, best):
            best, estimate = candidate, contest.estimate(contest.known(candidate))
            if not (
                -np.inf < mark < target < np.inf and estimate < mark + TRIFLE * (target - mark)
            ):
                gained, mark = look, estimate
        yield best
        if look - gained >= max(patience, gained / 2):
            return


def refine(
    contest: Contest, kind: str, first: Candidate, patience: int, draws: Draws, reach: float = 1.0
) -> Iterator[Candidate]:
    step = FINE * reach * spacing(contest.space, first.points)
    return search(contest, kind, first, step, patience, draws)


def spacing(space: Space, prototypes: np.ndarray) -> float:
    """The median distance to a nearest neighbour. All pairs at once could take gigabytes."""
    gaps = [np.sort(space.distance(one, prototypes))[:2].max() for one in prototypes]
    return float(np.median(gaps)) or 1.0


class Pace:
    """Early generations are rough and cheap. Later ones get more starts, and longer trials."""

    def __init__(self, contest: Contest, size: int) -> None:
        self.contest, self.size = contest, size
        self.generations = self.age = 0  # the age is in steps
        self.cap, self.length = contest.horizon, float(contest.horizon)  # of a trial
        self.next_generation, self.next_age = EVERY, 0  # that the next look waits for

    def starts(self, groups: int, hard: np.ndarray) -> np.ndarray:
        """A row for each candidate."""
        budget, size = self.contest.budget, self.size
        wanted = 2 * SIZE * (RIPENING + self.generations) // (size * RIPENING)
        wanted = min(max(wanted, int(SHARE * budget.total / (size * self.length))), MOST)
        starts = joined(budget.fresh(groups * wanted if self.contest.random else 1), hard)
        return starts.reshape(groups, -1).take(np.arange(size) % groups, axis=0)

    def ran(self, trials: np.ndarray) -> None:
        surviving, steps = self.contest.surviving, trials["steps"]
        cap = self.cap if self.age or surviving else int(USUAL * np.median(steps))
        self.generations, self.age = self.generations + 1, self.age + int(steps.sum())
        tied = np.mean(trials["earned"] == trials["earned"].max()) > 0.5
        cap = max(2 * cap if tied or surviving else cap, self.age // AGEING)
        self.cap, self.length = min(cap, self.contest.horizon), steps.mean()

    def look_is_due(self) -> bool:
        return self.generations >= self.next_generation and self.age >= self.next_age

    def looked(self, mean: Candidate) -> None:
        cost = sum(int(trials["steps"].sum()) for trials in mean.trials.values())
        self.next_generation, self.next_age = self.generations + EVERY, self.age + LOOKING * cost


def _evolve(
    contest: Contest, kind: str, first: Candidate, step: float, draws: Draws
) -> Iterator[Candidate]:
    """The population's mean, at each look."""
    size = SIZE if first.points.size <= SIZE else 2 * SIZE
    evolution = Evolution(first.points, step * contest.space.scale, size, draws)
    hard, pace, average = contest.starts[:0], Pace(contest, size), first.points
    for generation in count():
        groups = size // GROUP if contest.random and not contest.surviving else 1
        starts = pace.starts(groups, hard)
        trials = contest.run(kind, contest.score(evolution.ask(), first.action), starts, pace.cap)
        evolution.tell(_gains(contest.merits(trials), groups))
        average = average + (evolution.mean - average) * (AVERAGING / (AVERAGING + generation))
        pace.ran(trials)
        if pace.look_is_due():
            yield (mean := Candidate(average, first.action))
            pace.looked(mean)
            if contest.surviving and contest.random:
                hard = _hardest(contest, mean)


def _gains(merits: np.ndarray, groups: int) -> np.ndarray:
    """Each trial against the others from its start, with less weight on a freak result."""
    grouped = merits.reshape(-1, groups, merits.shape[1])
    ranked, count = np.sort(grouped, axis=0), len(grouped)  # `np.median` takes five times as long
    gains = (grouped - (ranked[(count - 1) // 2] + ranked[count // 2]) / 2).reshape(merits.shape)
    return (np.sign(gains) * np.sqrt(np.abs(gains))).mean(axis=1)


def _hardest(contest: Contest, candidate: Candidate) -> np.ndarray:
    """The shared starts from which it failed the latest, and so might most easily be saved."""
    steps = contest.known(candidate)["steps"]
    failed = np.flatnonzero(steps < contest.horizon)
    return contest.starts[failed[np.argsort(-steps[failed], kind="stable")[:HARD]]]
