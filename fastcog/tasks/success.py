"""What a task counts as solved."""

from dataclasses import dataclass

import numpy as np

from fastcog_kernels.core.records import CAPPED

from ..base.inputs import MAX_STEPS, InputError, count, number


@dataclass(frozen=True)
class Survive:
    """A task's `success`: enough of the test starts last, without a terminal state.

    Example:
        >>> fastcog.Survive(1e4, share=0.9)
        Survive(steps=10000, share=0.9)
    """

    steps: int
    """How long a trial must last."""
    share: float = 0.6
    """The share of starts that must last so long."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", count("steps", self.steps, 1, MAX_STEPS))
        object.__setattr__(self, "share", number("share", self.share))
        if not 0 < self.share <= 1:
            raise InputError(f"share must be above 0 and at most 1, not {self.share}")


@dataclass(frozen=True)
class Return:
    """A task's `success`: trials earn enough on average, undiscounted.

    Example:
        >>> fastcog.Return(-110, steps=200)
        Return(at_least=-110.0, steps=200)
    """

    at_least: float | None = None
    """The mean return to reach. With none, the learner earns as much as it can."""
    steps: int = 1000
    """The longest trial."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", count("steps", self.steps, 1, MAX_STEPS))
        if self.at_least is not None:
            object.__setattr__(self, "at_least", number("at_least", self.at_least))


Success = Survive | Return


def threshold(success: Success) -> float:
    """The mean score that counts as solved."""
    if isinstance(success, Survive):
        return success.share
    return np.inf if success.at_least is None else success.at_least


def measure(success: Success) -> str:
    return "share that survived" if isinstance(success, Survive) else "mean return"


def kept(trials: np.ndarray) -> np.ndarray:
    """The steps that each trial took before the first that broke a constraint."""
    return trials["kept" if "kept" in (trials.dtype.names or ()) else "steps"]


def broken(trials: np.ndarray) -> np.ndarray:
    """Whether each trial broke a constraint."""
    return kept(trials) < trials["steps"]


def scores(success: Success, trials: np.ndarray) -> np.ndarray:
    """Each trial's score: 1 for surviving within the constraints, or its return."""
    if isinstance(success, Survive):
        return ((trials["status"] == CAPPED) & ~broken(trials)) * 1.0
    return trials["earned"]


def forfeits(success: Success, breaks: np.ndarray) -> np.ndarray:
    """Whether trials, along the last axis, miss the target whatever their mean score.

    Survival counts a broken constraint as one more failure. A return has no share to spare.
    """
    return np.logical_and(breaks.any(axis=-1), isinstance(success, Return))
