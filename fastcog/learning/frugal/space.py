"""The units in which the default learner measures observations and inputs."""

from typing import NamedTuple, Self

import numpy as np

from ...policies.partitions.prototypes import Period, Prototypes, circles
from ...tasks.task import Task

FAR = 1e20  # what has run off further counts as this far, so that no square overflows
FURTHEST = 1e6  # scale units, that a prototype or a gain may reach
LARGEST_BATCH = 2**22  # numbers in a generation or a batch of investigations, to bound the memory


class Space(NamedTuple):
    """A *point* is an observation in scale units, from the middle. A *level* is an input that has
    been mapped from its bounds to -1 and 1."""

    middle: np.ndarray
    scale: np.ndarray
    period: Period
    bounds: np.ndarray  # a low and a high for each continuous input

    @classmethod
    def of(cls, task: Task, like: Prototypes | None = None) -> Self:
        middle = np.array(list(task.extents.values())).mean(axis=1)
        bounds = np.array(list(task.inputs.values()) if task.continuous else []).reshape(-1, 2)
        return cls(middle, np.array((like or task).scale), (like or task).period, bounds)

    @property
    def circle(self) -> np.ndarray:
        """The period of each coordinate of a point, or 0."""
        return np.array(circles(self.period, len(self.scale))) / self.scale

    def points(self, observations: np.ndarray) -> np.ndarray:
        return (observations - self.middle) / self.scale

    def observations(self, points: np.ndarray) -> np.ndarray:
        return points * self.scale + self.middle

    def distance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Between observations, the short way round each circle."""
        gaps, circle = (first - second) / self.scale, self.circle
        if self.period:
            gaps = gaps - circle * np.rint(gaps / np.where(circle, circle, np.inf))
        return np.sqrt((gaps * gaps).sum(axis=-1))

    def inputs(self, levels: np.ndarray) -> np.ndarray:
        low, high = self.bounds.T
        return ((low + high) / 2 + levels * (high - low) / 2).clip(low, high)

    def levels(self, inputs: np.ndarray) -> np.ndarray:
        low, high = self.bounds.T
        return (2 * inputs - low - high) / (high - low)

    def to_task(self, laws: np.ndarray) -> np.ndarray:
        """Laws from points to levels, as laws from observations to inputs."""
        if not laws.size:
            return laws
        low, high = self.bounds.T
        laws = laws * ((high - low) / 2)[:, None]
        laws[..., 1:] /= self.scale
        laws[..., 0] += (low + high) / 2 - (laws[..., 1:] * self.middle).sum(axis=-1)
        return laws

    def from_task(self, laws: np.ndarray) -> np.ndarray:
        if not laws.size:
            return laws
        (low, high), laws = self.bounds.T, laws.copy()
        laws[..., 0] += (laws[..., 1:] * self.middle).sum(axis=-1) - (low + high) / 2
        laws[..., 1:] *= self.scale
        return laws / ((high - low) / 2)[:, None]


class Moments(NamedTuple):
    """The running mean and variance of observations."""

    size: int
    mean: np.ndarray
    squares: np.ndarray  # the sum of the squared deviations

    @classmethod
    def of(cls, seen: np.ndarray) -> Self:
        seen = np.nan_to_num(seen).clip(-FAR, FAR)
        mean = seen.mean(axis=0)
        return cls(len(seen), mean, ((seen - mean) * (seen - mean)).sum(axis=0))

    def plus(self, seen: np.ndarray) -> Self:
        """By the update of Chan, Golub and LeVeque (1979)."""
        new = self.of(seen)
        size, gap = self.size + new.size, new.mean - self.mean
        squares = self.squares + new.squares + gap * gap * (self.size * new.size / size)
        return type(self)(size, self.mean + gap * (new.size / size), squares)

    def space(self, like: Space) -> Space:
        """Standardised on them. A variable that has not varied keeps its scale."""
        deviation = np.sqrt(self.squares / self.size)
        scale = np.where(deviation > 1e-9 * like.scale, deviation, like.scale)
        return like._replace(middle=self.mean, scale=scale)
