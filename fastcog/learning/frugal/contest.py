"""Comparing policies on shared starts, with no more trials than it takes to tell them apart."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import sqrt
from typing import Self

import numpy as np

from fastcog_kernels.core.records import CAPPED
from fastcog_kernels.frozen.transitions import observe_all

from ...base import purposes
from ...engine.lookups import Population
from ...engine.rollouts import Rollouts, joined
from ...engine.trials import Trajectory
from ...policies.partitions import Prototypes
from ...tasks.success import Survive, scores, threshold
from ..budget import CHECK, Budget
from ..run import Draft
from ..settings import Setup
from .draws import Draws
from .space import Space
from .strata import stratified

FEWEST, DOUBT = 16, 2.0  # trials that a winner needs; standard errors that settle a loss
SHARE = 0.04  # of the steps so far, that one comparison may take
PRICE = 0.1  # of the merit, times the difference in prototypes over their sum
HORIZON = 400  # steps of survival, until a longer trial fails
LONGEST_PATH = 2000
WORST = -1e60  # the return of a trial that diverged


@dataclass(eq=False)
class Candidate:
    points: np.ndarray  # prototypes, in the task's units
    action: np.ndarray
    table: bool = False  # whether each prototype is known to be needed somewhere
    trials: dict[int, np.ndarray] = field(default_factory=dict)  # on the shared starts, by horizon
    ready: tuple[Space, Rollouts] | None = None  # its Rollouts, and the space that it measures in

    @classmethod
    def of(cls, draft: Draft) -> Self:
        partition = draft.partition
        return cls(np.array(partition.prototypes), np.array(draft.action)[list(partition.region)])

    @classmethod
    def constant(cls, space: Space) -> Self:
        """One prototype, so always the first action."""
        return cls(space.middle[None], np.zeros(1, int))

    def __len__(self) -> int:
        return len(self.action)


class Contest:
    def __init__(self, budget: Budget, setup: Setup, space: Space, fewest: int = FEWEST) -> None:
        self.budget, self.settings, self.space = budget, setup.settings, space
        self.success, self.surviving = setup.success, isinstance(setup.success, Survive)
        self.extents = Space.of(setup.task)
        self.horizon = self.success.steps
        if self.surviving:
            self.horizon = min(self.horizon, self.settings.trial_steps, HORIZON)
        self.fewest = min(fewest, self.settings.economy_trials)
        self.visited: Trajectory | None = None  # the last path that was followed
        self.thrifty = not self.settings.spend  # whether meeting the target is enough
        self.random = False  # whether a trial has ever drawn a random number
        self.outlook: Callable[[np.ndarray], np.ndarray] | None = None  # the value of observations

    @cached_property
    def starts(self) -> np.ndarray:
        starts = self.budget.fresh(self.settings.economy_trials)
        drawn = self.solo(Candidate.constant(self.space))(starts, 0)  # takes no step
        return starts[
            stratified(drawn["start"][0, :, 0], Draws(self.budget.seed, purposes.ECONOMY))
        ]

    def lengthen(self) -> None:
        """Look further ahead, now that a policy has failed late."""
        self.horizon = min(2 * self.horizon, self.success.steps, self.settings.trial_steps)

    def score(self, points: np.ndarray, action: np.ndarray) -> Rollouts:
        """For policies that share their actions."""
        space, action = self.space, action[None].repeat(len(points), axis=0)
        policies = Population(tuple(space.scale.tolist()), space.period, points, action)
        return Rollouts(self.budget.simulator, policies)

    def solo(self, candidate: Candidate) -> Rollouts:
        if not candidate.ready or candidate.ready[0] is not self.space:
            candidate.ready = self.space, self.score(candidate.points[None], candidate.action)
        return candidate.ready[1]

    def run(self, kind: str, score: Rollouts, starts: np.ndarray, cap: int) -> np.ndarray:
        cap = cap if kind == CHECK else min(cap, self.settings.trial_steps)
        trials = self.budget.score(kind, score, starts, cap)
        self.random = self.random or bool((trials["rng"] != starts["rng"]).any())
        return trials

    def follow(self, kind: str, candidate: Candidate, longest: int = LONGEST_PATH) -> Trajectory:
        cap = min(self.horizon, self.settings.trial_steps, longest)
        self.visited = self.budget.follow(kind, self.solo(candidate), cap)
        return self.visited

    def draft(self, candidate: Candidate) -> Draft:
        """Where states are hidden, a prototype gets the nearest that was last visited."""
        states, path, space = None, self.visited, self.space
        if path and not self.budget.simulator.task.observes_state:
            nearest = [space.distance(path.observations, x).argmin() for x in candidate.points]
            states = path.states[nearest].tolist()
        points, scale = candidate.points.tolist(), space.scale.tolist()
        partition = Prototypes(scale=scale, period=space.period, prototypes=points, states=states)
        return Draft(partition, tuple(candidate.action.tolist()))

    def merits(self, trials: np.ndarray) -> np.ndarray:
        """A trial's return, or the share of the horizon that it lasted, with a tie-break."""
        capped, earned = trials["status"] == CAPPED, trials["earned"]
        merit = trials["steps"] / self.horizon if self.surviving else np.fmax(earned, WORST)
        tie_break = self._centring if self.surviving else self.outlook
        if tie_break and capped.any():
            seen = np.empty((capped.sum(), len(self.space.scale)))
            simulator = self.budget.simulator
            simulator.kernel(observe_all)(simulator.params, trials["state"][capped], seen)
            merit[capped] += 0.01 * tie_break(seen)
        return merit

    def _centring(self, seen: np.ndarray) -> np.ndarray:
        """A survivor near the middle is less likely to be drifting towards failure."""
        return 2 / (1 + 4 * self.extents.distance(seen, self.extents.middle))

    def trials(self, candidate: Candidate, count: int) -> np.ndarray:
        """From the first of the shared starts. With nothing random, one stands for all."""
        done = candidate.trials.get(self.horizon, self.starts[:0])
        while len(done) < (wanted := min(count, len(self.starts)) if self.random else 1):
            more = self.run(
                CHECK, self.solo(candidate), self.starts[len(done) : wanted], self.horizon
            )
            done = candidate.trials[self.horizon] = joined(done, more[0])
        return done[:count]

    def known(self, candidate: Candidate) -> np.ndarray:
        """All of a candidate's trials so far."""
        self.trials(candidate, self.fewest)
        return candidate.trials[self.horizon]

    def estimate(self, trials: np.ndarray) -> float:
        return float(np.fmax(scores(self.success, trials), WORST).mean())

    def meets_target(self, trials: np.ndarray) -> bool:
        """By so much that a check could show it, at a cost like that of the run so far."""
        error = scores(self.success, trials).std() * sqrt(
            trials["steps"].mean() / self.budget.total
        )
        return bool(self.estimate(trials) - DOUBT * error >= threshold(self.success))

    def beats(self, rival: Candidate, holder: Candidate) -> bool:
        """Is the rival better, once each has paid for its prototypes?"""
        count, saving = 4, (len(holder) - len(rival)) / (len(holder) + len(rival))
        while True:
            theirs, ours = self.trials(rival, count), self.trials(holder, count)
            merit = self.merits(ours)
            gains = self.merits(theirs) - merit
            price = self._price(theirs if saving > 0 else ours) * abs(merit.mean())
            lead = gains.mean() + price * saving
            error = gains.std() / sqrt(max(len(gains) - 1, 1))
            most = SHARE * (1 + self.surviving) * self.budget.total / ours["steps"].mean()
            most = min(max(int(most), self.fewest), len(self.starts))
            clear = count >= self.fewest and lead > 2 * DOUBT * error and not self.surviving
            # Equal results so far say nothing of a rare failure, which the larger policy may avoid.
            doubted = not gains.any() and (saving < 0 or count < len(holder.trials[self.horizon]))
            settled = (lead < -DOUBT * error or clear) and not doubted
            if settled or count >= most or not self.random:
                return bool(lead > 0)
            count = min(2 * count, most)

    def leads(self, rival: Candidate, holder: Candidate) -> bool:
        """Is the rival ahead on the trials that both have run? It takes no step."""
        theirs, ours = (x.trials.get(self.horizon, np.empty(0)) for x in (rival, holder))
        count = min(len(theirs), len(ours))
        return count > 0 and self.merits(theirs[:count]).sum() > self.merits(ours[:count]).sum()

    def _price(self, smaller: np.ndarray) -> float:
        """Prototypes are cheap until the smaller policy meets the target without them."""
        enough = self.thrifty and self.meets_target(smaller)
        return PRICE * self.settings.economy * (1.0 if enough else 0.08)
