"""Comparing policies on shared starts, with no more trials than it takes to tell them apart.

A race only guides the learner, and claims nothing. With z = 2, each time that it looks at the
trials so far, it has about a 2.3% chance of dropping a challenger that is really no worse.
"""

from functools import cached_property, partial, reduce
from math import sqrt
from typing import cast

import numpy as np

from ...engine.rollouts import Rollouts, joined
from ...engine.trials import Trajectory
from ...policies.partitions import Prototypes
from ...tasks.constraints import margins
from ...tasks.success import broken, forfeits
from ..budget import CHECK, TRAINING, Budget
from ..run import Draft
from ..settings import FrugalSettings, Setup
from .candidate import Candidate
from .objectives import objective_of

RISKY_SETS = 4  # of the latest, that a race runs
LONGEST_PATH = 2000  # steps that are recorded, which bounds the memory


def mean(values: np.ndarray) -> np.float64:
    """NumPy's own takes three times as long on a few numbers, and races need thousands."""
    return values.sum() / len(values)


class Race:
    def __init__(self, budget: Budget, setup: Setup, training: str = TRAINING) -> None:
        self.budget, self.tuning = budget, setup.tuning
        self.settings = cast(FrugalSettings, setup.settings)  # pruning reads only the shared ones
        self.objective, self.training = objective_of(budget, setup), training
        self.fewest = self.tuning.fewest_trials  # that a winner needs
        self.glance = self.fewest // 4  # trials that may show a clear loss
        self.random = False  # whether a trial has ever drawn a random number
        self.visited: Trajectory | None = None  # the last path that was followed
        self.hard, self.revision = np.zeros(0), 0  # starts that a policy has been found to fail
        # Starts from which a best policy broke a constraint, and the share that they stand for.
        # They stay apart from the shared ones, whose mean return must be the task's.
        self.risky: list[np.ndarray] = []
        self.risk_share = 0.0

    @cached_property
    def starts(self) -> np.ndarray:
        return self.budget.fresh(self.settings.economy_trials)

    def fresh(self, count: int) -> np.ndarray:
        """Test starts that nothing has seen, mixed with any that are known to be hard or risky."""
        starts = self.budget.fresh(count)
        if len(self.hard):
            starts[::2] = self.hard[starts["rng"]["s0"][::2] % len(self.hard)]
        if self.risky:  # a search would seldom meet one otherwise
            risky = self._latest_risky()
            starts[1::4] = risky[starts["rng"]["s0"][1::4] % len(risky)]
        return starts

    def _latest_risky(self) -> np.ndarray:
        return reduce(joined, self.risky[-RISKY_SETS:])

    def add_hard(self, starts: np.ndarray) -> None:
        """The races begin again, with the newest of the hard starts first."""
        self.hard = joined(starts, self.hard) if len(self.hard) else starts
        self.starts[::2] = self.hard[np.arange(len(self.starts[::2])) % len(self.hard)]
        self.revision, self.random = self.revision + 1, True

    def so_far(self, candidate: Candidate) -> np.ndarray:
        """Its trials from the shared starts. It takes no step."""
        return candidate.trials.get((self.objective.horizon, self.revision), self.starts[:0])

    def rollouts(self, candidate: Candidate) -> Rollouts:
        if not candidate.rollouts:
            alone = candidate.population(
                candidate.space, candidate.points[None], candidate.laws[None]
            )
            candidate.rollouts = Rollouts(self.budget.simulator, alone)
        return candidate.rollouts

    def run(self, kind: str, policies: Rollouts, starts: np.ndarray, cap: int) -> np.ndarray:
        trials = self.budget.score(kind, policies, starts, cap)
        self.random = self.random or bool((trials["rng"] != starts["rng"]).any())
        return trials

    def follow(self, policy: Candidate | Rollouts, cap: int = LONGEST_PATH) -> Trajectory:
        """One training trial, step by step."""
        cap = min(self.objective.horizon, self.settings.trial_steps, LONGEST_PATH, cap)
        rollouts = self.rollouts(policy) if isinstance(policy, Candidate) else policy
        self.visited = self.budget.follow(self.training, rollouts, cap)
        return self.visited

    def paths(self, candidate: Candidate) -> list[Trajectory]:
        return [self.follow(candidate) for _ in range(self.glance)]

    def trials(self, candidate: Candidate, count: int) -> np.ndarray:
        """All of its trials from the shared starts, and at least so many. With nothing random,
        one stands for all."""
        horizon, done = self.objective.horizon, self.so_far(candidate)
        wanted = min(count, len(self.starts))
        while len(done) < (wanted if self.random else 1):
            more = self.starts[len(done) : wanted if self.random else 1]
            done = joined(done, self.run(CHECK, self.rollouts(candidate), more, horizon)[0])
            candidate.trials[horizon, self.revision] = done
        return done

    def fitness(self, candidate: Candidate, count: int, shift: float = 0.0) -> np.ndarray:
        trials = self.trials(candidate, count)[:count]
        return self.objective.fitness(trials) - shift * trials["steps"]

    def estimate(self, candidate: Candidate) -> float:
        return float(mean(self.scores(self.trials(candidate, self.glance))))

    def scores(self, trials: np.ndarray) -> np.ndarray:
        """Hard starts must all be survived, but they would bias a mean return."""
        biased = len(self.hard) and not self.objective.surviving
        return self.objective.scores(trials[1::2] if biased and len(trials) > 1 else trials)

    def trifle(self, score: float) -> float:
        """A gain too small to keep anything going: about the least price of one more prototype."""
        return abs(score) * self.tuning.least_price / 4

    def lead(self, challenger: Candidate, incumbent: Candidate, shift: float) -> float:
        """In mean fitness on the trials that both have run, beyond a trifle."""
        count = min(len(self.trials(x, 1)) for x in (challenger, incumbent))
        theirs, held = (self.fitness(x, count, shift).mean() for x in (challenger, incumbent))
        safer = self._risk(incumbent) - self._risk(challenger)
        return float(theirs - held + safer - self.trifle(held))

    def _affordable(self, candidate: Candidate) -> int:
        """The trials of this policy that one race may pay for."""
        length = mean(self.trials(candidate, self.glance)["steps"])
        affordable = int(self.tuning.race_share * self.budget.total / length)
        return min(max(affordable, self.glance), len(self.starts))

    def meets_target(self, candidate: Candidate) -> bool:
        """By z standard errors, on trials that may take about as many steps as the run so far."""
        count, z = self.glance, self.tuning.z
        while True:
            scores = self.scores(trials := self.trials(candidate, count))
            if self.forfeits(candidate):
                return False
            lead, error = scores.mean() - self.objective.target, scores.std() / sqrt(len(scores))
            least = 2 * self.fewest
            affordable = self.budget.total / self.trials(candidate, 1)["steps"].mean()
            most = min(max(affordable, least), len(self.starts))
            clear = lead >= z * error and len(scores) >= least
            hopeless = lead + error < z * error * sqrt(len(scores) / most)
            if clear or hopeless or len(trials) >= most or not self.random:
                return bool(lead >= z * error)
            count = 2 * len(trials)

    def forfeits(self, candidate: Candidate) -> bool:
        """Has one of its trials broken a constraint, where the target allows for none?"""
        objective = self.objective
        return bool(
            objective.penalty and forfeits(objective.success, broken(self.so_far(candidate)))
        )

    def seek_breaks(self, candidate: Candidate, count: int) -> np.ndarray:
        """The share of some fresh trials that break each constraint. Races keep a few of those
        starts, since the shared ones may hold none."""
        starts, task = self.budget.fresh(count), self.budget.simulator.task
        (trials,) = self.run(CHECK, self.rollouts(candidate), starts, self.objective.horizon)
        if (breaks := broken(trials)).any():
            self.risky.append(starts[breaks][: self.glance * 2])
            self.risk_share = max(float(breaks.mean()), 1 / len(self.starts))
        return (margins(task, trials) < 0).mean(axis=0)

    def _risk(self, candidate: Candidate) -> float:
        """What the risky starts add to its mean penalty."""
        if not (self.risky and (penalty := self.objective.penalty)):
            return 0.0
        if candidate.risks is None or candidate.risks[0] < len(self.risky):
            starts, horizon = self._latest_risky(), self.objective.horizon
            (trials,) = self.run(CHECK, self.rollouts(candidate), starts, horizon)
            candidate.risks = len(self.risky), trials
        return self.risk_share * float(mean(penalty(candidate.risks[1])))

    def flawless(self, candidate: Candidate) -> bool:
        """Does it survive from all the shared starts?"""
        count = self.glance
        while self.estimate(candidate) == 1 and count < len(self.starts):
            self.trials(candidate, count := 2 * count)
        return self.estimate(candidate) == 1

    def beats(
        self, challenger: Candidate, incumbent: Candidate, shift: float = 0.0, sure: bool = False
    ) -> bool:
        """Is the challenger better, once each has paid for its prototypes?

        They are cheap until the smaller policy meets the target without them. `shift` is taken off
        each step's reward.
        """
        settings, wins = self.settings, partial(self.wins, challenger, incumbent, shift, sure)
        cheap, dear = self.tuning.least_price * settings.economy, self.tuning.price
        if len(challenger) == len(incumbent) or settings.spend or not settings.economy:
            return wins(cheap)
        if len(challenger) > len(incumbent):
            return wins(cheap) and (wins(dear) or not self.meets_target(incumbent))
        return wins(dear) and (self.meets_target(challenger) or wins(cheap))

    def wins(
        self,
        challenger: Candidate,
        incumbent: Candidate,
        shift: float = 0.0,
        sure: bool = False,
        price: float = 0.0,
    ) -> bool:
        """The race itself. The price is a share of the score, for a saving of every prototype.

        To be `sure`, the challenger must lead by a standard error (Breiman and others 1984).
        """
        saving = (len(incumbent) - len(challenger)) / (len(incumbent) + len(challenger))
        count, z = self.glance, self.tuning.z
        affordable = min(self._affordable(incumbent), self._affordable(challenger))
        least, most = sorted([affordable, min(self.fewest, len(self.starts))])
        safer = self._risk(incumbent) - self._risk(challenger)
        while True:
            held = self.fitness(incumbent, count, shift)
            gains = self.fitness(challenger, count, shift) - held
            gain = mean(gains)
            lead = gain + safer + price * saving * abs(mean(held))
            error = sqrt(mean((gains - gain) * (gains - gain))) / sqrt(max(len(gains) - 1, 1))
            # Equal results so far say nothing of a rare failure.
            clear = gains.any() and abs(lead) > z * error
            if (clear and lead < 0) or count >= most or not self.random:
                return bool(lead > sure * error)
            # The incumbent's own trials may have met a rare loss that the challenger's have not.
            if clear and lead > 2 * z * error and count >= len(self.trials(incumbent, least)):
                return True
            count = min(2 * count, most)

    def draft(self, candidate: Candidate) -> Draft:
        """Where states are hidden, a prototype gets the nearest that was last visited."""
        states, path, space = None, self.visited, candidate.space
        if path and not self.budget.simulator.task.observes_state:
            nearest = [space.distance(path.observations, x).argmin() for x in candidate.points]
            states = path.states[nearest].tolist()
        points, scale = candidate.points.tolist(), space.scale.tolist()
        partition = Prototypes(scale=scale, period=space.period, prototypes=points, states=states)
        if candidate.laws.size:
            return Draft(partition, tuple(range(len(candidate))), candidate.laws)
        return Draft(partition, tuple(candidate.action.tolist()))
