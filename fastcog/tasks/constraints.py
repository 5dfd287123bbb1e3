"""Watching state variables in rollouts, and what their extremes say of a task's constraints."""

from collections.abc import Iterable, Mapping
from math import sqrt
from typing import Any, TypeVar

import numpy as np

from .description import Description

AnyTask = TypeVar("AnyTask", bound=Description)


def watching(task: AnyTask, names: Iterable[str]) -> AnyTask:
    """A copy whose trials also note the extremes of these variables. Call it after `under`."""
    if (added := {*names}) <= {*task.watched}:
        return task
    copy = object.__new__(type(task))
    vars(copy).update(vars(task), also_watched=(*task.also_watched, *added))
    return copy


def slots(task: Description) -> dict[str, Any]:
    column = task.watched.index
    return {
        "WATCHED": tuple(map(task.variables.index, task.watched)),
        "CONSTRAINTS": tuple((column(name), *ends) for name, ends in task.constraints.items()),
    }


def margins(task: Description, trials: np.ndarray) -> np.ndarray:
    """How near each trial came to each constraint, along a last axis, in the variable's units.

    It is negative beyond a bound, and minus infinity where the variable was NaN.
    """
    if not task.constraints:
        return np.zeros((*trials.shape, 0))
    columns = [task.watched.index(name) for name in task.constraints]
    return clearance(task, trials["least"][..., columns], trials["greatest"][..., columns])


def clearance(task: Description, least: np.ndarray, greatest: np.ndarray) -> np.ndarray:
    """As `margins`, from the extremes of the constrained variables."""
    low, high = np.array(list(task.constraints.values())).T
    with np.errstate(invalid="ignore", over="ignore"):
        found = np.minimum(least - low, high - greatest)
    return np.where(np.isnan(found), -np.inf, found)


def worst(task: Description, found: np.ndarray) -> dict[str, float]:
    """The least of some trials' `margins`, for each constraint."""
    return dict(zip(task.constraints, found.min(axis=0).tolist(), strict=True))


def breaks_more(own: float, other: float) -> bool:
    """From two counts of as many trials: whether the first breaks a constraint where the other
    never does, or more often than chance would have it."""
    return own - other > 3 * sqrt(other)


def summary(breaks: int, trials: int, worst_margins: Mapping[str, float]) -> dict[str, str]:
    """The row that a result shows, if its task has constraints."""
    if not worst_margins:
        return {}
    each = ", ".join(f"{x:.4g} for {name}" for name, x in worst_margins.items())
    return {"constraints": f"broken in {breaks:,} of {trials:,} trials; worst margin {each}"}
