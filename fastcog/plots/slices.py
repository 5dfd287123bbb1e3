"""A plane through a task's observations, and the regions that it cuts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base.inputs import InputError, assignments, number, split
from ..tasks.task import Task
from .labels import choose

PIXELS = 801  # across and up


class Slice(NamedTuple):
    names: list[str]
    shown: list[int]
    """Two coordinates, or the only one."""
    origin: list[float]
    """Where the others are held."""
    limits: list[tuple[float, float]]

    def held(self) -> dict[str, float]:
        return {name: self.origin[k] for k, name in enumerate(self.names) if k not in self.shown}

    def project(self, observations: np.ndarray) -> np.ndarray:
        """As x and y. With one variable, y is 0."""
        return np.pad(observations[:, self.shown], ((0, 0), (0, 2 - len(self.shown))))

    def image(self, locate: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """What `locate` gives at each pixel, bottom row first. It takes rows of observations."""
        across, up = (np.linspace(low, high, PIXELS) for low, high in self.limits)
        points, rows = np.tile(self.origin, (PIXELS, 1)), []
        points[:, self.shown[0]] = across
        for height in up:
            points[:, self.shown[1:]] = height
            rows.append(locate(points))
        return np.array(rows)


def borders(image: np.ndarray) -> np.ndarray:
    """The pixels that have a neighbour in another region."""
    padded, (rows, columns) = np.pad(image, 1, mode="edge"), image.shape
    shifted = (padded[i : i + rows, j : j + columns] for i in range(3) for j in range(3))
    return np.any([neighbour != image for neighbour in shifted], axis=0)


def choose_slice(
    task: Task, axes: str | Sequence[str] | None, at: str | Mapping[str, Any] | None
) -> Slice:
    names = list(task.extents)
    typed = names[-2:] if axes is None else split(axes)
    shown = [names.index(choose("variable", name, names)) for name in typed]
    if not len(shown) == len(set(shown)) == min(2, len(names)):
        raise InputError(f"axes needs two different variables, from {', '.join(names)}")
    origin = [(low + high) / 2 for low, high in task.extents.values()]
    if isinstance(at, str):
        at = dict(assignments("at", at.split(","), "NAME=VALUE with commas between"))
    for name, value in (at or {}).items():
        coordinate = names.index(choose("variable", name, names))
        if coordinate in shown:
            raise InputError(f"{names[coordinate]} is on an axis, so it cannot be held")
        origin[coordinate] = number(names[coordinate], value)
    limits = [task.extents[names[coordinate]] for coordinate in shown]
    return Slice(names, shown, origin, [*limits, (-1.0, 1.0)][:2])
