"""What `trial` found."""

from dataclasses import dataclass, field
from math import isnan, nan
from typing import Any

import numpy as np

from ..base.texts import html_table, with_interval
from ..engine.trials import Recording
from ..tasks import constraints


@dataclass(frozen=True, eq=False)
class Trials:
    """The outcome of `trial`. Each array has one entry a trial.

    Example:
        >>> trials = fastcog.trial(fastcog.learn("pole", seed=1).policy, steps=1000)
        >>> print(trials.capped.mean(), trials.final_state.shape)
        1.0 (50, 4)
    """

    start: np.ndarray
    """The state where the trial began."""
    steps: np.ndarray
    """Its length. A step that fails is counted."""
    capped: np.ndarray
    """Whether the trial reached the step limit without a terminal state."""
    returns: np.ndarray
    """The undiscounted sum of rewards."""
    final_state: np.ndarray
    """The state where it ended."""
    broken: np.ndarray
    """Whether it broke one of the task's constraints."""
    broken_at: np.ndarray
    """The first step that did, counted from 1. Otherwise 0."""
    margins: dict[str, np.ndarray]
    """For each constraint, the nearest that the trial came to a bound. Negative is beyond it."""
    seconds: float
    """Without compilation."""
    compile_seconds: float
    """Spent compiling kernels, or loading them."""
    name: str
    """The controller's."""
    uncompiled: str
    """Why a function ran as plain Python on a compiled task, if it did."""
    changed: str
    """The parameters and conditions that were not as the task has them."""
    measure: str
    """What the task scores: either "share that survived" or "mean return"."""
    recording: Recording | None = field(default=None, repr=False)
    """With `record` or `plot`, the first trial. Its `path` is as `trajectory` gives it."""
    against: "Trials | None" = field(default=None, repr=False)
    """The other controller's trials."""
    difference: float = nan
    """This controller's `measure` less the other's."""
    difference_low: float = nan
    """The lower end of a 95% interval for `difference`."""
    difference_high: float = nan
    """Its upper end."""

    @property
    def worst_margins(self) -> dict[str, float]:
        """The least of each constraint's `margins`."""
        return {name: float(each.min()) for name, each in self.margins.items()}

    @property
    def switch_rate(self) -> float:
        """The share of the recorded steps that changed the action or law. NaN with no recording."""
        return self.recording.switch_rate if self.recording else nan

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog trial --json` prints."""
        fields = {
            "return" if name == "returns" else name: x.tolist() if isinstance(x, np.ndarray) else x
            for name, x in vars(self).items()
            if name != "recording" and (self.against or not name.startswith(("against", "differ")))
        }
        fields["margins"] = {name: each.tolist() for name, each in self.margins.items()}
        fields |= {"worst_margins": self.worst_margins, "switch_rate": self.switch_rate}
        return fields | ({"against": self.against.to_dict()} if self.against else {})

    def _title(self) -> str:
        capped, breaks = int(self.capped.sum()), int(self.broken.sum())
        ending = f"lasted all {self.steps.max():,} steps" if capped else "reached the step limit"
        title = f"{self.name}: {capped:,} of {len(self.steps):,} trials {ending}"
        return title + f"; {breaks:,} broke a constraint" * (breaks > 0)

    def _rows(self) -> dict[str, str]:
        lengths, returns = self.steps, self.returns
        span = f"from {lengths.min():,} to {lengths.max():,}"
        rows = {
            "length": f"median {np.median(lengths):,.0f}, {span}",
            "return": f"mean {returns.mean():.6g}, from {returns.min():.6g} to {returns.max():.6g}",
        }
        rows |= constraints.summary(int(self.broken.sum()), len(lengths), self.worst_margins)
        if self.recording:
            rows[self.recording.counted] = f"{self.recording.switching} of the first trial"
        return rows

    def _difference(self) -> dict[str, str]:
        text = with_interval(self.difference, self.difference_low, self.difference_high)
        if isnan(self.difference_low):
            text = f"{self.difference:.6g}, with no interval"
        return {f"difference in {self.measure}": text}

    def _repr_html_(self) -> str:
        both = [self, self.against] if self.against else [self]
        columns = [each._rows() for each in both]
        names = columns[0] | columns[-1]
        rows = [[name, *(column.get(name, "") for column in columns)] for name in names]
        if self.against:
            rows += [[*row, ""] for row in self._difference().items()]
        if self.changed:
            rows.append(["parameters", *(each.changed for each in both)])
        header = ["", *(each.name for each in both)] if self.against else []
        return html_table(". ".join(each._title() for each in both), rows, header)
