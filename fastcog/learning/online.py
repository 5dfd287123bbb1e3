"""The outer loop of the thesis's learner, with the checks, restarts and pruning it may be given."""

from math import nan
from typing import cast

import numpy as np

from ..engine.lookups import Rule
from ..engine.rollouts import Rollouts
from ..tasks.success import broken, scores, threshold
from .agent import Learner
from .budget import CHECK, PROBE, TRAINING, Budget
from .confirmation import Verdict
from .frugal.economy import economised
from .run import Draft, Run
from .settings import Setup, ThesisSettings

RESERVE = 0.1  # of the steps for learning, for pruning
PROFILES = 3  # that one turn of Figure 34 may investigate


class Online(Run):
    def __init__(self, budget: Budget, setup: Setup, given: Draft | None) -> None:
        super().__init__(budget, setup)
        self.settings: ThesisSettings = cast(ThesisSettings, setup.settings)
        # An attempt that was given up may have used the budget before this one.
        self.earlier = budget.taken[TRAINING], budget.taken[PROBE], budget.trials
        self.learner = Learner(
            budget.simulator, self.settings, budget.seed, given and given.partition
        )
        self.best: Draft | None = None
        self.confirmed = self.pruning = False

    def learn(self) -> Draft:
        self._train()
        draft, self.confirmed = self.draft(), self.verdict.passed
        self.unpruned, self.limit_reached = draft.partition.cells, bool(self.learner.run.refused)
        if self._prunes:
            self.pruning = True
            with self.budget.until(self.confirmation.checking_limit):
                for kept in economised(self.confirmation, self.setup, draft, self.verdict):
                    self.best, self.verdict = kept
        return self.draft()

    def draft(self) -> Draft:
        return self.best or self._snapshot()

    @property
    def prototypes(self) -> int:
        pruned = self.best if self.pruning else None
        return pruned.partition.cells if pruned else self.learner.prototypes

    @property
    def activity(self) -> str:
        return "pruning" if self.pruning else "training"

    @property
    def solved_by_learner(self) -> bool:
        return self.confirmed

    def curve(self) -> dict[str, np.ndarray]:
        return self.learner.learning_curve()

    def count(self) -> None:
        budget, run = self.budget, self.learner.run
        steps, probe_steps, trials = self.earlier
        budget.taken[TRAINING] = steps + int(run.steps)
        budget.taken[PROBE] = probe_steps + int(run.probe_steps)
        budget.trials = trials + int(run.trials)
        budget.meet(np.array(run.lowest))

    @property
    def _prunes(self) -> bool:
        return self.settings.economy and not self.settings.fixed_partition

    def _room(self) -> int:
        """The steps left for training. The kernel finishes any investigations that it begins."""
        budget, settings = self.budget, self.settings
        kept = budget.limit - self.confirmation.learning_limit * (1 - RESERVE * self._prunes)
        investigations = PROFILES * len(self.setup.task.actions) * settings.timeout
        return int(budget.room - kept) - investigations * (settings.investigation == "mini-trials")

    def _train(self) -> None:
        """Learn, check and restart until the task is solved or the budget is spent."""
        settings, run = self.settings, self.learner.run
        last_trial = settings.max_trials - self.budget.trials
        while True:
            attempt_end = (self.restarts + 1) * settings.restart_trials or last_trial
            self._advance(min(run.trials + self._interval(), attempt_end, last_trial))
            spent = self._room() <= 0 or run.trials >= last_trial
            if settings.confirm or spent or self._trial_succeeded():
                draft = self._snapshot()
                verdict = self._judge(draft, spent)
                flawless = self.surviving and verdict.estimate == 1
                over = verdict.passed or (flawless and verdict.unpaid)
                if over or self.best is None or verdict.fitness > self.verdict.fitness:
                    self.best, self.verdict, self.best_score = draft, verdict, verdict.estimate
                if over or spent or self._room() <= 0:
                    return
            if run.trials >= attempt_end:
                self.restarts += 1
                self.learner.restart()

    def _advance(self, pause: int) -> None:
        """A capped trial brings the next check forward, unless the task's steps are costly."""
        run, patient = self.learner.run, self.setup.task.costly and self.settings.confirm
        while True:
            # It takes one step to make the first prototype.
            self.learner.advance(pause, run.steps + run.probe_steps + max(self._room(), 1))
            self.count()
            if not (patient and run.trials < pause and self._room() > 0):
                return

    def _judge(self, draft: Draft, last: bool) -> Verdict:
        success, confirm, budget = self.setup.success, self.settings.confirm, self.budget
        if self.surviving and not (confirm or self.setup.task.constraints):
            return Verdict(self._trial_succeeded(), nan, 0.0)
        policy = Rollouts(budget.simulator, Rule(draft.partition, draft.action))
        if confirm:
            return self.confirmation.check(policy, last=last)
        # A training trial may have begun beside the goal, so one from a test start follows it.
        # Only a frozen trial watches constraints, so with those one follows survival too.
        earned, passed = nan, False
        cap = self.settings.trial_steps if self.surviving else success.steps
        with budget.until(self.confirmation.checking_limit):
            frozen = budget.score(CHECK, policy, budget.fresh(1), cap)
            earned = scores(success, frozen).item()
            reached = earned >= threshold(success) and not broken(frozen).item()
            passed = reached and self._trial_succeeded()
        if passed and self.setup.task.costly:  # an environment is solved by its mean return
            return self.confirmation.check(policy, last=last)
        return Verdict(passed, earned, earned)

    def _interval(self) -> int:
        """Trials until the outer loop next needs a look."""
        if self.settings.confirm:
            return self.settings.check_interval
        return self.settings.max_trials if self.surviving else 1

    def _trial_succeeded(self) -> bool:
        """The thesis's test: the last training trial was a long one, or earned enough."""
        run, success = self.learner.run, self.setup.success
        if self.surviving:
            return bool(run.capped)
        return not run.in_trial and bool(run.earned >= threshold(success))

    def _snapshot(self) -> Draft:
        partition, values = self.learner.snapshot()
        return Draft(partition, tuple(values.argmax(axis=1).tolist()), values=values)

    def notes(self) -> list[str]:
        run, fixed = self.learner.run, self.settings.fixed_partition
        if self.confirmed:
            return []
        if self.verdict.passed:
            return ["The best policy until then passed only once it was pruned and nudged."]
        if run.terminals == 0:
            return [
                "No training trial reached a terminal state. If the task has a goal, spread the "
                "training starts so that some are near it, or raise trial_steps or explore."
            ]
        if run.highest == run.lowest:
            return ["No reward was seen, so no action looks better than another."]
        if self.learner.prototypes == 1 and not (fixed or run.refused):
            return ["The first region was never split: allow more trials, or lower epsilon."]
        return []
