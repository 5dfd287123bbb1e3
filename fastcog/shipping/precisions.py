"""A policy's numbers in the arithmetic that its C will use.

In fixed point a number with `bits` is `round(value * 2^bits)`, and a product is the high half of
two 32-bit numbers. Each sum gets the most bits that keep it under 2^30 for every observation that
32 bits can hold, so nothing can overflow.
"""

from math import frexp
from typing import Any, NamedTuple

import numpy as np

from fastcog_kernels.frozen.exported import MOST

from ..base.inputs import InputError
from ..policies.partitions import Hyperplane, Prototypes
from ..policies.policy import Policy
from ..tasks.task import Task
from .scores import scores_of
from .tables import tables

TYPES = {"double": "double", "float": "float", "fixed": "int32_t"}
HEADROOM = 100  # half-extents from its middle, which a variable may go before it saturates
TIE = 2.0**-19  # of the largest score at a prototype: more than rounding can change one
INDICES = "first_edge", "coordinate", "link_to", "circle", "shift", "action"


class Unfit(InputError):
    """A precision cannot hold a policy's numbers, or loses its task."""


class Program(NamedTuple):
    """All that a C file holds, but for its text."""

    precision: str
    method: str
    """The name of its lookup."""
    tables: dict[str, np.ndarray]
    observation_bits: np.ndarray
    control_bits: np.ndarray
    """Both are 0 in floating point."""

    @property
    def fixed(self) -> bool:
        return self.precision == "fixed"


def program_of(policy: Policy, task: Task | None, precision: str) -> Program:
    method, listed = tables(policy)
    values = {name: np.array(value) for name, value in listed.items()}
    controls = len(policy.inputs or (policy.controls or [()])[0])
    bits, control_bits = np.zeros(policy.partition.dimensions, int), np.zeros(controls, int)
    if precision == "double":
        return Program(precision, method, values, bits, control_bits)
    numbers = _Fixed(task) if precision == "fixed" else _Float(bits)
    lookup: dict[str, np.ndarray] = {}
    if len(set(listed["action"])) == 1:
        method = "constant"
    elif isinstance(policy.partition, Prototypes | Hyperplane):
        scale = task.scale if task else getattr(policy.partition, "scale", 1.0)
        method, lookup = _planes(policy.partition, scale, numbers)
    else:
        lookup = _cuts(values, numbers)
    outputs: dict[str, np.ndarray] = {}
    if controls:
        control_bits, outputs = (_laws if policy.laws else _controls)(values, numbers)
    if max(abs(np.append(numbers.bits, control_bits))) > 127:
        raise Unfit("fixed point cannot hold this policy's numbers.")
    values = lookup | {"action": values["action"]} | outputs
    return Program(precision, method, values, numbers.bits, control_bits)


class _Float:
    def __init__(self, bits: np.ndarray) -> None:
        self.bits = bits

    def room(self, rows: np.ndarray, more: float = 0.0) -> int:
        """The bits of any row's sum, with `more` added to it."""
        return 0

    def nearest(self, values: Any, bits: Any) -> np.ndarray:
        with np.errstate(over="ignore"):
            found = np.asarray(values, np.float32)
        if not np.isfinite(found).all():
            raise Unfit("float cannot hold this policy's numbers.")
        return found

    def margin(self, size: float, bits: int) -> np.ndarray:
        """What to add to a sum, to pass its rounding."""
        return self.nearest(size, bits)

    def inward(self, low: np.ndarray, high: np.ndarray, bits: Any) -> tuple[np.ndarray, np.ndarray]:
        """Bounds that let nothing past the given ones."""
        least, most = self.nearest(low, bits), self.nearest(high, bits)
        return (
            np.where(least < low, np.nextafter(least, np.float32(np.inf)), least),
            np.where(most > high, np.nextafter(most, np.float32(-np.inf)), most),
        )

    def rows(self, rows: np.ndarray, bits: Any) -> np.ndarray:
        """Offsets and slopes, for sums with so many bits."""
        return self.nearest(rows, 0)

    def circles(self, circle: list[int], periods: np.ndarray, phase: np.ndarray) -> dict[str, Any]:
        """How to measure each circle in turns."""
        return {"frequency": self.nearest(1 / periods, 0), "phase": self.nearest(phase, 0)}


class _Fixed(_Float):
    def __init__(self, task: Task | None) -> None:
        if task is None:
            raise InputError("fixed point takes its scales from the task: name it with `task=`")
        reach = [
            abs(low + high) / 2 + HEADROOM * (high - low) / 2 for low, high in task.extents.values()
        ]
        self.bits = np.array([31 - frexp(size)[1] for size in reach])

    def room(self, rows: np.ndarray, more: float = 0.0) -> int:
        sizes = abs(rows[:, 0]) + np.ldexp(abs(rows[:, 1:]), 31 - self.bits).sum(axis=1)
        return 30 - frexp(sizes.max() + more)[1]

    def nearest(self, values: Any, bits: Any) -> np.ndarray:
        scaled = np.clip(np.ldexp(values, bits), -MOST, MOST)
        return np.trunc(scaled + np.copysign(0.5, scaled)).astype(np.int64)

    def margin(self, size: float, bits: int) -> np.ndarray:
        """Each product may also be 3 too low. The limit leaves the sum its room."""
        return np.minimum(self.nearest(size, bits) + 3 * len(self.bits) + 2, 2**29)

    def inward(self, low: np.ndarray, high: np.ndarray, bits: Any) -> tuple[np.ndarray, np.ndarray]:
        least, most = np.ceil(np.ldexp(low, bits)), np.floor(np.ldexp(high, bits))
        return least.astype(np.int64), most.astype(np.int64)

    def rows(self, rows: np.ndarray, bits: Any) -> np.ndarray:
        return self.nearest(rows, np.add.outer(bits, [0, *(32 - self.bits)]))

    def circles(self, circle: list[int], periods: np.ndarray, phase: np.ndarray) -> dict[str, Any]:
        """A turn is 2^32, so that unsigned arithmetic goes round the circle by itself."""
        rate = np.ldexp(1 / periods, 64 - self.bits[circle])
        shift = np.clip(np.frexp(rate)[1] - 31, 0, 31)
        turns = np.rint(np.ldexp(phase, 32)).astype(np.int64).astype(np.uint32)
        return {"frequency": self.nearest(rate, -shift), "shift": shift, "phase": turns}


def _planes(
    partition: Prototypes | Hyperplane, scale: Any, numbers: _Float
) -> tuple[str, dict[str, Any]]:
    if isinstance(partition, Hyperplane):
        return _inequality(np.array([partition.offset, *partition.weights]), scale, None, numbers)
    found, points = scores_of(partition), np.array(partition.prototypes)
    # Where prototypes are whole numbers, so may states be, and then they lie on the borders.
    on_grid = None if (points % 1).any() else abs(points).max(axis=0)
    if len(points) == 2 and not found.periods:
        return _inequality(found.planes[1] - found.planes[0], scale, on_grid, numbers)
    circle, periods = [*found.periods], np.array([*found.periods.values()])
    curve = found.weight[circle] * periods**2 / 2
    bits = numbers.room(found.planes, curve.sum())
    values = {"plane": numbers.rows(found.planes, bits)}
    if on_grid is not None:
        values["tie"] = _tie(found.planes, on_grid, curve.sum(), numbers, bits)
    if circle:
        values |= {"circle": np.array(circle), "curve": numbers.nearest(curve, bits)}
        values |= numbers.circles(circle, periods, points[:, circle] / periods % 1)
    return "planes", values


def _inequality(
    row: np.ndarray, scale: Any, on_grid: np.ndarray | None, numbers: _Float
) -> tuple[str, dict[str, Any]]:
    """The variable that counts most gets the slope 1, as it does in `explain`."""
    slopes = abs(row[1:])
    if not slopes.any():  # two prototypes in one place
        return "constant", {}
    rows = row[None] / slopes[(slopes * scale).argmax()]
    bits = numbers.room(rows)
    plane = numbers.rows(rows, bits)
    if on_grid is not None and np.count_nonzero(row[1:]) > 1:
        plane[0, 0] -= _tie(rows, on_grid, 0.0, numbers, bits)
    return "inequality", {"plane": plane}


def _tie(rows: np.ndarray, reach: np.ndarray, more: float, numbers: _Float, bits: int) -> Any:
    """By how much a later score must win, so that the first still wins a tie."""
    size = (abs(rows) * [1, *reach]).sum(axis=1).max() + more
    return numbers.margin(TIE * size, bits)


def _cuts(values: dict[str, np.ndarray], numbers: _Float) -> dict[str, np.ndarray]:
    """Rounding keeps order, so a state on an edge stays on it."""
    if "edge" in values:
        bits = np.repeat(numbers.bits, np.diff(values["first_edge"]))
        return {"edge": numbers.nearest(values["edge"], bits), "first_edge": values["first_edge"]}
    cut = numbers.nearest(values["cut"], numbers.bits[values["coordinate"]])
    return {"coordinate": values["coordinate"], "cut": cut, "link_to": values["link_to"]}


def _laws(values: dict[str, np.ndarray], numbers: _Float) -> tuple[np.ndarray, dict[str, Any]]:
    law, low, high = values["law"], values["lowest"], values["highest"]
    sizes = np.maximum(abs(low), abs(high))
    bits = np.array([numbers.room(law[:, k], size) for k, size in enumerate(sizes)])
    lowest, highest = numbers.inward(low, high, bits)
    if (lowest > highest).any():
        raise Unfit("this precision has no number between an input's bounds.")
    return bits, {"law": numbers.rows(law, bits), "lowest": lowest, "highest": highest}


def _controls(values: dict[str, np.ndarray], numbers: _Float) -> tuple[np.ndarray, dict[str, Any]]:
    """The ends of a column may be an input's bounds, so no control is rounded past them."""
    table, nothing = values["controls"], np.zeros((1, 1 + len(numbers.bits)))
    bits = np.array([numbers.room(nothing, size) for size in abs(table).max(axis=0)])
    near = numbers.nearest(table, bits)
    low, high = numbers.inward(table.min(axis=0), table.max(axis=0), bits)
    return bits, {"controls": np.where(low <= high, np.clip(near, low, high), near)}
