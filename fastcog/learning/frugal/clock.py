"""Stopping by the clock, in a way that can be repeated exactly."""

from ...engine.simulator import work_seconds
from ..budget import Budget
from ..settings import RESERVED_SHARE, FrugalSettings


class Clock:
    """Called before each piece of work, it says whether learning must stop.

    The time is read only when the steps have moved on. So `stop_steps`, the total at which it ran
    out, names one moment of the run.
    """

    def __init__(self, budget: Budget, settings: FrugalSettings) -> None:
        self.budget, self.stop_steps, self.seconds = (
            budget,
            settings.stop_steps,
            settings.max_seconds,
        )
        self.began, self.read_at, self.ran_out = work_seconds(), -1, False

    def __call__(self) -> bool:
        if self.stop_steps is None and self.seconds is None:
            return False
        total = self.budget.total
        if self.stop_steps is None and self.seconds and total > self.read_at:
            self.read_at, late = total, work_seconds() - self.began
            self.stop_steps = total if late >= self.seconds * (1 - 1 / RESERVED_SHARE) else None
        self.ran_out = self.stop_steps is not None and total >= self.stop_steps
        return self.ran_out

    @property
    def left(self) -> int:
        """The steps that the confirmation may then take: its share, by the run's pace or the
        back end's nominal one."""
        nominal = self.budget.simulator.cost.steps_in((self.seconds or 0) / RESERVED_SHARE)
        return max((self.stop_steps or 0) // (RESERVED_SHARE - 1), nominal)
