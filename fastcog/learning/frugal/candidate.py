"""A policy while it is being learned."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ...engine.lookups import Population
from ...engine.rollouts import Rollouts
from ..run import Draft
from .space import Space


@dataclass(eq=False)
class Candidate:
    """Each prototype has an action or, for continuous inputs, a law. All is in the task's units."""

    space: Space
    points: np.ndarray
    action: np.ndarray
    laws: np.ndarray  # prototypes by inputs by an offset and the gains
    table: bool = False  # whether each prototype is known to be needed somewhere
    trials: dict[tuple, np.ndarray] = field(default_factory=dict)  # that `Race` keeps
    rollouts: Rollouts | None = None
    risks: tuple[int, np.ndarray] | None = None  # its trials from so many sets of risky starts

    @classmethod
    def of(cls, draft: Draft, space: Space) -> Self:
        points = np.array(draft.partition.prototypes)
        action = np.array(draft.action)[list(draft.partition.region)]
        if draft.laws is None:
            return cls.blank(space, points, action * (not len(space.bounds)))
        return cls(space, points, np.zeros_like(action), draft.laws[action])

    @classmethod
    def blank(cls, space: Space, points: np.ndarray, action: np.ndarray) -> Self:
        """Any inputs stay at the middle of their bounds."""
        laws = np.zeros((len(points), len(space.bounds), 1 + len(space.scale)))
        return cls(space, points, action, space.to_task(laws))

    @classmethod
    def constant(cls, space: Space) -> Self:
        return cls.blank(space, space.middle[None], np.zeros(1, int))

    def __len__(self) -> int:
        return len(self.action)

    @property
    def movable(self) -> bool:
        """Could a search change what it does?"""
        return not self.table and bool(self.laws.size or np.ptp(self.action))

    @property
    def blank_map(self) -> bool:
        """Does it do one thing, whatever it sees?"""
        return len(self) == 1 and not self.laws[..., 1:].any()

    def spacing(self) -> np.ndarray:
        """From each prototype to its nearest neighbour. All pairs at once could take gigabytes."""
        gaps = np.array(
            [np.sort(self.space.distance(x, self.points))[:2].max() for x in self.points]
        )
        return np.where(gaps > 0, gaps, float(len(self) > 1))

    def taken(self, indices: np.ndarray) -> Self:
        """With just these prototypes."""
        return type(self)(
            self.space, self.points[indices], self.action[indices], self.laws[indices]
        )

    def joined(self, other: Self) -> Self:
        pairs = (self.points, other.points), (self.action, other.action), (self.laws, other.laws)
        return type(self)(self.space, *map(np.concatenate, pairs))  # type: ignore[arg-type]

    def population(self, space: Space, points: np.ndarray, laws: np.ndarray) -> Population:
        """Policies with this one's actions, each with prototypes and laws of its own."""
        action = np.arange(len(self)) if laws.size else self.action
        scale, action = tuple(space.scale.tolist()), action[None].repeat(len(points), axis=0)
        return Population(scale, space.period, points, action, laws if laws.size else None)
