"""A run of the default learner: improve a policy until it seems to pass, prune it and check it."""

from math import inf, isnan

import numpy as np

from ...base import purposes
from ...engine.controllers import Controller
from ...engine.rollouts import Rollouts
from ..budget import Budget
from ..confirmation import Verdict
from ..estimation import estimate_values
from ..examiner import Examiner
from ..run import Draft, Run
from ..settings import Setup
from .candidate import Candidate
from .clock import Clock
from .draws import Draws
from .economy import STRICT
from .history import History
from .loop import Loop
from .proposals import Proposals
from .race import Race
from .shrinking import shrinking
from .space import Space
from .teacher import Teacher

UNSOUND = "Restoring the environment's state proved unsound, so the run went on by resets alone."
NO_GAIN = (
    "No policy was found that does better than a constant one. If the task has a goal, spread the "
    "training starts so that some are near it."
)
CLOCK = "The clock stopped learning. To repeat this run exactly, add the setting stop_steps={}."
UNCOMPARED = "The budget had no room to compare the policy with its teacher."


class Frugal(Run):
    def __init__(
        self,
        budget: Budget,
        setup: Setup,
        given: Draft | None,
        teacher: Controller | None = None,
        examiner: Examiner | None = None,
    ) -> None:
        super().__init__(budget, setup)
        space, race = Space.of(setup.task, given and given.partition), Race(budget, setup)
        if setup.settings.scale and not given:
            space = space._replace(scale=np.array(setup.settings.scale))
        self.race, self.draws, self.given = race, Draws(budget.seed, purposes.NUDGE), bool(given)
        self.teacher = Teacher(race, teacher, space, self.draws) if teacher else None
        self.proposals = Proposals(race, space, self.draws, self.teacher)
        first = Candidate.of(given, space) if given else Candidate.constant(space)
        self.loop, self.history = Loop(race, self.proposals, first), History()
        self.clock, self.checked = Clock(budget, race.settings), first.taken(np.arange(0))
        self.checked_at = self.pruned_to = self.attempts = 0
        self.smallest = 1  # that pruning may leave
        self.examiner, self.examined = examiner, self.checked

    def learn(self) -> Draft:
        budget, loop = self.budget, self.loop
        comparing = (
            2 * self.teacher.trials_to_compare() * self.setup.success.steps if self.teacher else 0
        )
        self.end = max(self.confirmation.learning_limit - comparing, budget.limit // 2)
        budget.expired = self.clock
        while True:
            self._improve()
            # Short of its target, a policy has nothing to spare.
            spare = self.settings.target is None or self.best_score >= self.race.objective.target
            if spare and not self.verdict.passed and loop.best is not self.checked:
                self._prune(inf)
            if self.verdict.passed or not self._refuted():
                break
        budget.expired = bool
        if self.clock.ran_out and not self.verdict.passed:
            self._cut_short()
        if self.teacher:
            with budget.until(self.confirmation.checking_limit):
                self.comparison = self.teacher.compared(self.rollouts())
        if not self.verdict.passed:
            self._check(last=True)
        return self._finished()

    def _improve(self) -> None:
        """Until a check passes or the gains end. A few races are left for the last pruning."""
        tuning, steps = self.race.tuning, self.loop.improve()
        patient = self.settings.target is not None or self.settings.spend
        while patient or not self.loop.stalled(tuning.patience):
            ready, limit = None, min(self.end, self.confirmation.learning_limit)
            with self.budget.until((1 - self.race.glance * tuning.race_share) * limit):
                self.budget.affordable(1)
                next(steps)
                self._note_progress()
                ready = self._ready_to_check()
            if ready is None or (ready and self._attempt()):
                return

    def _ready_to_check(self) -> bool:
        race, best, target = self.race, self.loop.best, self.race.objective.target
        if self.settings.target is None or (self.settings.spend and not self.surviving):
            return False
        if best is self.checked and self.budget.total < 2 * self.checked_at:
            return False
        # A low target for survival would pass a poor policy, so save all the starts that can be.
        clear = race.flawless(best) if self.surviving else race.meets_target(best)
        stuck = not clear and race.estimate(best) >= target and self.loop.stalled(2)
        return clear or (stuck and not race.forfeits(best))

    def _attempt(self) -> bool:
        """Prune and check the best policy, and say whether the run is over."""
        loop, race, whole = self.loop, self.race, self.loop.best
        self._prune(self.budget.room / 2)  # the check needs room too
        if self._refuted():
            return False
        self._check(last=False)
        # Survival has no score to go on improving, so a check that cannot be paid for ends the run.
        if self.verdict.passed or (self.verdict.unpaid and self.surviving):
            return True
        race.objective.lengthen(self.verdict.latest_failure)
        loop.broke = self.verdict.broke
        loop.top, race.fewest = -inf, min(2 * race.fewest, len(race.starts))
        if not self.surviving and loop.best is not whole:  # pruning may have cost too much
            self.smallest = self.pruned_to = self.prototypes + 1
            loop.best = whole
        return False

    def _refuted(self) -> bool:
        """Has a search found starts that the best policy fails? Each policy is searched once."""
        loop, race = self.loop, self.race
        if not self.examiner or loop.best is self.examined:
            return False
        loop.activity, self.examined = "verifying", loop.best
        hard, step = self.examiner.failing_starts(self.draft().policy(self.setup, self.budget.seed))
        if step:
            race.add_hard(hard)
            race.objective.lengthen(step)
            loop.top, loop.gained_at = -inf, self.budget.total
        return bool(step)

    def _prune(self, most: float) -> None:
        """Unless the best policy is no larger than pruning has already left it."""
        budget, loop = self.budget, self.loop
        if not self.settings.economy or self.prototypes <= self.pruned_to:
            return
        loop.activity, self.unpruned = "pruning", self.prototypes
        wanted = (budget.total + len(self.race.starts) * self.history.length()) / 2
        allowed = min(most, self.settings.economy_steps)
        limit = min(self.end, self.confirmation.learning_limit, budget.total + allowed)
        stages = shrinking(self.race, loop.best, self.draws, self.smallest)
        smaller: Candidate | None = loop.best
        while smaller:  # each success earns the same steps again
            loop.best, smaller = smaller, None
            self._note_progress()
            with budget.until(min(budget.total + wanted, limit)):
                smaller = next(stages, None)
        self.pruned_to, loop.activity = self.prototypes, "searching"

    def _check(self, last: bool) -> None:
        loop, objective = self.loop, self.race.objective
        loop.activity, self.checked, self.attempts = "checking", loop.best, self.attempts + 1
        if self.settings.confirm and self.settings.target is not None:
            horizon = inf if last or self.attempts > STRICT else objective.horizon
            self.verdict = self.confirmation.check(self.rollouts(), horizon, last)
        else:
            self._note_progress()  # or the score might be that of an earlier policy
            met = self.best_score >= objective.target and not self.race.forfeits(loop.best)
            self.verdict = Verdict(met, self.best_score)
        self.checked_at, loop.activity = self.budget.total, "searching"

    def _cut_short(self) -> None:
        """The policy records where the clock stopped, and the confirmation gets the time left."""
        settings = self.settings.model_copy(update={"stop_steps": self.clock.stop_steps})
        self.setup, self.cut_short = self.setup._replace(settings=settings), True
        limit = min(self.budget.limit, self.budget.total + self.clock.left)
        if limit < self.budget.limit:
            self.confirmation.bound = "time"
        self.budget.limit = self.confirmation.limit = limit
        self.confirmation.reserved = limit - self.budget.total

    def _finished(self) -> Draft:
        draft, proposals, best = self.draft(), self.proposals, self.loop.best
        self._note_progress()
        self.restarts = max(len(proposals.fresh) - 1, 0)
        too_few = len(self.setup.task.actions) > self.settings.max_prototypes
        self.limit_reached = too_few or proposals.limit_reached
        solved = proposals.investigator and proposals.investigator.values
        if draft.laws is not None:
            return draft
        if solved and not self.surviving:
            return draft._replace(values=solved.by_region(best.points, best.space))
        with self.budget.until(self.confirmation.checking_limit):
            values = estimate_values(draft.rule, self.setup, self.budget, self.confirmation.steps)
            return draft._replace(values=values)
        return draft

    def draft(self) -> Draft:
        return self.race.draft(self.loop.best)

    def rollouts(self) -> Rollouts:
        return self.race.rollouts(self.loop.best)

    @property
    def prototypes(self) -> int:
        return len(self.loop.best)

    @property
    def activity(self) -> str:
        return self.loop.activity

    def curve(self) -> dict[str, np.ndarray]:
        return self.history.curve()

    def notes(self) -> list[str]:
        flat = self.loop.best is self.loop.first and not self.given and self.proposals.rounds > 1
        return (
            [UNSOUND] * self.proposals.unsound
            + [NO_GAIN] * (flat and not self.verdict.passed)
            + [CLOCK.format(self.clock.stop_steps)] * self.cut_short
            + [UNCOMPARED] * bool(self.teacher and isnan(self.comparison.difference))
        )

    def _note_progress(self) -> None:
        if self.loop.best.trials and len(trials := self.race.so_far(self.loop.best)):
            self.best_score = float(self.race.scores(trials).mean())
            self.history.add(self.budget, self.prototypes, trials)
