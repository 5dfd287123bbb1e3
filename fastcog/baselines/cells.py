"""Building a tree by halving a task's extents, one coordinate after another."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastcog_kernels.core.records import State

from ..policies.partitions import Tree
from ..tasks.task import Task


class Rectangle(NamedTuple):
    low: State
    high: State
    depth: int = 0

    @classmethod
    def whole(cls, task: Task) -> "Rectangle":
        low, high = zip(*task.extents.values(), strict=True)
        return cls(low, high)

    @property
    def centre(self) -> State:
        return tuple((low + high) / 2 for low, high in zip(self.low, self.high, strict=True))

    @property
    def cut(self) -> tuple[int, float]:
        d = self.depth % len(self.low)
        return d, self.centre[d]

    def holds(self, point: State) -> bool:
        return all(a <= x < b for a, x, b in zip(self.low, point, self.high, strict=True))

    def halves(self) -> tuple["Rectangle", "Rectangle"]:
        d, middle = self.cut
        low, high = ((*corner[:d], middle, *corner[d + 1 :]) for corner in (self.low, self.high))
        return Rectangle(self.low, high, self.depth + 1), Rectangle(low, self.high, self.depth + 1)


def grow(root: Rectangle, too_coarse: Callable[[Rectangle], bool]) -> tuple[Tree, list[Rectangle]]:
    """The tree that halves every cell that is too coarse, and its leaves."""

    def walk(cell: Rectangle) -> Iterator[tuple[Rectangle, bool]]:
        yield cell, (halved := too_coarse(cell))
        for half in cell.halves() if halved else ():
            yield from walk(half)

    cells = list(walk(root))
    nodes = tuple(cell.cut if halved else None for cell, halved in cells)
    leaves = [cell for cell, halved in cells if not halved]
    return Tree(coordinates=len(root.low), nodes=nodes), leaves
