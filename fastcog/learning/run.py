"""What either learner keeps of a run, so that it can be watched, stopped and summed up."""

from abc import ABC, abstractmethod
from math import nan
from typing import NamedTuple

import numpy as np

from ..base.versions import versions
from ..engine.lookups import Rule
from ..engine.rollouts import Rollouts
from ..policies.laws import Law
from ..policies.partitions import Prototypes
from ..policies.policy import Policy, task_fields
from .budget import Budget
from .confirmation import UNCHECKED, Confirmation
from .settings import Setup


class Draft(NamedTuple):
    partition: Prototypes
    action: tuple[int, ...]  # of each region
    laws: np.ndarray | None = None  # that `action` indexes, for continuous inputs
    values: np.ndarray | None = None

    @property
    def rule(self) -> Rule:
        return Rule(self.partition, self.action, self.laws)

    def policy(self, setup: Setup, seed: int) -> Policy:
        return Policy(
            **task_fields(setup.task),
            partition=self._as_users_see_it(setup) if setup.conditions else self.partition,
            action=self.action,
            laws=None if self.laws is None else [Law._of_rows(rows) for rows in self.laws],
            values=None if self.values is None else self.values.tolist(),
            params=setup.params,
            conditions=setup.conditions or None,
            preset=setup.preset,
            settings=setup.settings.model_dump(mode="json"),
            seed=seed,
            versions=versions(),
        )

    def _as_users_see_it(self, setup: Setup) -> Prototypes:
        """The partition, less what conditions add to its states."""
        task, size, states = setup.task, setup.task.state_size, self.partition.states
        own = None if task.observes_state or not states else tuple(x[:size] for x in states)
        return self.partition.model_copy(update={"states": own})


class Comparison(NamedTuple):
    """A policy against its teacher, under the names that results give it."""

    teacher_score: float = nan
    difference: float = nan
    difference_low: float = nan
    difference_high: float = nan


def rescue(stop: KeyboardInterrupt, policy: Policy) -> None:
    """Let whoever catches a Ctrl-C keep the work."""
    vars(stop)["policy"] = policy._changed(confirmed=False)


class Run(ABC):
    def __init__(self, budget: Budget, setup: Setup) -> None:
        self.budget, self.setup, self.settings = budget, setup, setup.settings
        self.confirmation = Confirmation(
            budget, setup.success, self.settings.reserved_steps, self.settings.check_rounds
        )
        self.surviving = self.confirmation.surviving
        self.verdict = UNCHECKED  # on the best policy
        self.best_score = nan
        self.restarts = self.unpruned = 0
        self.limit_reached = self.cut_short = False  # by max_prototypes, and by the clock
        self.comparison = Comparison()  # with a teacher

    @abstractmethod
    def learn(self) -> Draft:
        """Go on until the task is solved or the budget is spent, and give the final policy."""

    @abstractmethod
    def draft(self) -> Draft:
        """The best policy so far. It takes no simulation."""

    @property
    @abstractmethod
    def activity(self) -> str: ...

    @property
    @abstractmethod
    def prototypes(self) -> int: ...

    @abstractmethod
    def curve(self) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def notes(self) -> list[str]:
        """What else may explain the result."""

    def rollouts(self) -> Rollouts:
        """The best policy so far, ready to run."""
        return Rollouts(self.budget.simulator, self.draft().rule)

    @property
    def solved_by_learner(self) -> bool:
        return self.verdict.passed

    def count(self) -> None:
        """Bring the budget up to date."""
        return
