"""Watching state variables in rollouts, and what their extremes say of a task's constraints."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

if TYPE_CHECKING:  # a description holds a `Success`, whose scores need this module
    from .description import Description

AnyTask = TypeVar("AnyTask", bound="Description")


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


def kept(trials: np.ndarray) -> np.ndarray:
    """The steps that each trial took before the first that broke a constraint."""
    return trials["kept" if "kept" in (trials.dtype.names or ()) else "steps"]


def broken(trials: np.ndarray) -> np.ndarray:
    """Whether each trial broke a constraint."""
    return kept(trials) < trials["steps"]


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
