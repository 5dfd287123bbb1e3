"""A run of the frugal learner: improve a policy until it seems to pass, then prune and check it."""

from math import inf, sqrt

import numpy as np

from fastcog_kernels.core.records import CAPPED

from ...base import purposes
from ...engine.lookups import Rule
from ...engine.rollouts import Rollouts
from ...tasks.success import threshold
from ..budget import Budget
from ..confirmation import Verdict
from ..estimation import estimate_values
from ..run import Draft, Run
from ..settings import Setup
from .contest import Candidate, Contest
from .draws import Draws
from .economy import STRICT, shrinking
from .history import History
from .space import Space
from .ways import Ways

RESERVE = 0.05  # of the steps for learning, for the last pruning
CLOSER = 0.12  # of the steps so far, for a closer look at a policy near the target
PRUNING, PRUNING_TRIALS = 0.2, 150  # of the steps so far, and trials more, for one pruning
CAREFUL = 32  # trials that a winner needs, once pruning has begun
RECHECK = 1.3  # how much the steps must grow before a policy is checked again
OVERDUE = 100_000  # steps; after as many again as before and these, a stalled policy is checked
STALLED = 750  # trials; after as many steps again and these, no more starts are being saved

UNSOUND = "Restoring the environment's state proved unsound, so the run went on by resets alone."
NO_GAIN = (
    "No policy was found that does better than always taking the first action. If the task has a "
    "goal, spread the training starts so that some are near it."
)


class Frugal(Run):
    def __init__(self, budget: Budget, setup: Setup, given: Draft | None) -> None:
        super().__init__(budget, setup)
        space = Space.of(setup.task, given and given.partition)
        first = Candidate.of(given) if given else Candidate.constant(space)
        self.contest, self.history = Contest(budget, setup, space), History()
        self.ways = Ways(self.contest, Draws(budget.seed, purposes.NUDGE), first, bool(given))
        self.checked: Candidate | None = None
        self.constant = None if given else first
        self.checked_at = self.gained_at = self.pruned_to = self.attempts = 0
        self.top = -inf  # the highest estimate so far

    def learn(self) -> Draft:
        self._improve()
        draft, valuer, values = self.draft(), self.ways.valuer, None
        if valuer and valuer.solution and not self.contest.surviving:
            values = valuer.solution.by_region(self.ways.best.points)
        else:
            with self.budget.until(self.confirmation.checking_limit):
                values = estimate_values(Rule(*draft[:2]), self.setup, self.budget)
        self._note_progress()
        self.restarts = self.ways.restarts
        too_few = len(self.setup.task.actions) > self.settings.max_prototypes
        self.limit_reached = too_few or bool(valuer and valuer.limit_reached)
        return draft._replace(values=values)

    def draft(self) -> Draft:
        return self.contest.draft(self.ways.best)

    def rollouts(self) -> Rollouts:
        return self.contest.solo(self.ways.best)

    @property
    def prototypes(self) -> int:
        return len(self.ways.best)

    @property
    def activity(self) -> str:
        return self.ways.activity

    def curve(self) -> dict[str, np.ndarray]:
        return self.history.curve()

    def notes(self) -> list[str]:
        flat = self.ways.best is self.constant and self.ways.turns > 1 and not self.verdict.passed
        return [UNSOUND] * self.ways.unsound + [NO_GAIN] * flat

    @property
    def _end(self) -> int:
        """The total at which improving stops."""
        return int((1 - RESERVE) * self.confirmation.learning_limit)

    def _improve(self) -> None:
        budget, ways = self.budget, self.ways
        with budget.until(self._end):
            ways.survey()
        ripe: bool | None = False
        while ways.ways and ripe is not None and budget.trials < budget.max_trials:
            ripe = None  # unless the turn is paid for
            with budget.until(self._end):
                budget.affordable(1)
                if ways.turn():
                    self.unpruned = self.prototypes
                self._note_progress()
                ripe = self._ripe()
            if ripe and self._attempt():
                return
        if ways.best is not self.checked:
            self._prune()
        self._check(last=True)

    def _ripe(self) -> bool:
        """Is the best policy worth a check?"""
        contest, total, best = self.contest, self.budget.total, self.ways.best
        known, target = contest.known(best), threshold(contest.success)
        estimate = contest.estimate(known)
        if estimate > self.top:
            self.top, self.gained_at = estimate, total
        if best is self.checked and total < RECHECK * self.checked_at:
            return False
        if contest.surviving:  # a low target would pass a poor policy, so save all that can be
            if estimate == 1 and all(contest.trials(best, len(contest.starts))["status"] == CAPPED):
                return True
            return estimate >= target and total > 2 * self.gained_at + STALLED * contest.horizon
        if self.settings.spend:
            return False
        if abs(estimate - target) < known["earned"].std() / sqrt(len(known)):
            contest.trials(best, int(CLOSER * total / known["steps"].mean()))
        overdue = total > 2 * max(self.checked_at, self.gained_at) + OVERDUE
        return overdue or contest.meets_target(contest.known(best))

    def _attempt(self) -> bool:
        """Prune and check the best policy, and say whether the run is over."""
        contest, ways, whole = self.contest, self.ways, self.ways.best
        if self.best_score >= threshold(contest.success):
            self._prune()
        self._check(last=False)
        # Survival has no score to go on improving, so a check that cannot be paid for ends the run.
        if self.verdict.passed or (self.verdict.unpaid and contest.surviving):
            return True
        if self.verdict.latest_failure > contest.horizon:
            contest.lengthen()
            self.top = -inf
        if not contest.surviving:  # pruning may have cost too much
            contest.thrifty = False
            with self.budget.until(self._end):
                ways.best = whole if contest.beats(whole, ways.best) else ways.best
        return False

    def _prune(self) -> None:
        """Unless the best policy is no larger than pruning has already left it."""
        budget, ways = self.budget, self.ways
        if not self.settings.economy or self.prototypes <= self.pruned_to:
            return
        ways.activity, fitter = "pruning", ways.valuer.fitter if ways.valuer else None
        wanted = PRUNING * budget.total + PRUNING_TRIALS * self.history.length()
        left = self.confirmation.learning_limit - budget.total
        allowed = min(wanted, left, self.settings.economy_steps)
        self.contest.fewest = min(CAREFUL, self.settings.economy_trials)
        with budget.until(budget.total + allowed):
            for smaller in shrinking(self.contest, ways.best, ways.draws, fitter):
                ways.best = smaller
        self.pruned_to = self.prototypes
        self._note_progress()

    def _check(self, last: bool) -> None:
        contest, self.attempts = self.contest, self.attempts + 1
        self.ways.activity, self.checked = "checking", self.ways.best
        if self.settings.confirm and self.settings.target is not None:
            horizon = inf if last or self.attempts > STRICT else contest.horizon
            self.verdict = self.confirmation.check(self.rollouts(), horizon, last)
        else:
            self.verdict = Verdict(self.best_score >= threshold(contest.success), self.best_score)
        self.checked_at = self.budget.total
        self._note_progress()

    def _note_progress(self) -> None:
        trials = self.ways.best.trials.get(self.contest.horizon)
        if trials is not None:
            self.best_score = self.contest.estimate(trials)
            self.history.add(self.budget, self.prototypes, trials)
