"""A task: a description that can check itself and travel to a worker."""

from dataclasses import dataclass
from typing import Any

from .description import Description
from .own import checker, graphs, portable


@dataclass(frozen=True, eq=False, kw_only=True)
class Task(Description):
    """A system to control. It needs `step`, `extents`, and `actions`, `controls` or `inputs`.

    Example:
        >>> def step(p, state, action, rng):
        ...     x = state[0] + (p.stride if action == 1 else -p.stride)
        ...     return (x,), -1, x >= 1
        >>> walk = fastcog.Task(
        ...     step=step,
        ...     extents={"x": (0, 1)},
        ...     actions=["back", "on"],
        ...     params={"stride": 0.1},
        ...     success=fastcog.Return(-10, steps=30),
        ... )
        >>> walk.variables
        ('x',)
    """

    def __reduce__(self) -> tuple:
        return portable.rebuild, (type(self), portable.dumps(vars(self)))

    def check(self) -> None:
        """Try the task's functions, and raise an `InputError` that names the first mistake."""
        checker.check(self)

    def bindings(self) -> dict[str, Any]:
        """What fills the kernels' task slots."""
        return graphs.bindings(self)
