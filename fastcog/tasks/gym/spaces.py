"""Gymnasium's spaces as rows of numbers, with their bounds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from fastcog_kernels.core.records import State

from ...base.inputs import LARGEST, MAX_DIMENSIONS, InputError
from ..controls import Bound, Table, control_name, levels
from ..spaces import Space, flat


def described(space: Any) -> Space:
    if isinstance(space, spaces.Discrete):
        return Space(kind="discrete", start=int(space.start))
    if isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        dtype = np.dtype(space.dtype)
        name = dtype.name if dtype.itemsize <= 8 else "float64"  # long doubles are not portable
        return Space(kind="array", shape=space.shape, dtype=name)
    if isinstance(space, spaces.Tuple):
        return Space(kind="tuple", parts=tuple(map(described, space)))
    if isinstance(space, spaces.Dict):
        return Space(kind="dict", keys=tuple(space), parts=tuple(map(described, space.values())))
    raise InputError(f"a {type(space).__name__} space is not a fixed number of numbers")


def bounds_of(space: Any, what: str) -> list[Bound]:
    """The bounds of each coordinate."""
    size = described(space).size
    if not 0 < size <= MAX_DIMENSIONS:
        raise InputError(f"it has {size:,} {what}, and the limit is {MAX_DIMENSIONS}")
    return _bounds(space)


def _bounds(space: Any) -> list[Bound]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.values() if isinstance(space, spaces.Dict) else space
        return [bound for part in parts for bound in _bounds(part)]
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    else:
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        low, high = space.start, space.start + (sizes - 1)
    whole = np.dtype(space.dtype).kind != "f"
    return [Bound(*ends, whole) for ends in zip(flat(low), flat(high), strict=True)]


def inputs_of(limits: Sequence[Bound]) -> dict[str, tuple[float, float]]:
    """The bounds of continuous inputs, or none unless every coordinate is a range of floats.

    An open end is put where the default controls put it, since a law needs a scale.
    """
    ends = [(row[0], row[-1]) for row in map(levels, limits)]
    if any(x.whole for x in limits) or any(high - low < 2 / LARGEST for low, high in ends):
        return {}
    return {f"input{d}": pair for d, pair in enumerate(ends)}


def check_controls(controls: Table, space: Space, limits: Sequence[Bound]) -> None:
    """A number is compared as the environment will get it, rounded to the space's type."""
    for control in controls:
        for x, rounded, limit in zip(control, _rounded(control, space), limits, strict=True):
            low, high, whole = limit
            if not low <= (x if whole else rounded) <= high or (whole and x % 1):
                kind = "a whole number" if whole else "a number"
                raise InputError(
                    f"the control {control_name(control)} is outside the action space: "
                    f"{x:g} is not {kind} from {low:g} to {high:g}"
                )


def _rounded(control: State, space: Space) -> State:
    try:
        with np.errstate(over="raise"):
            return space.flattener()(space.value(control))
    except (OverflowError, FloatingPointError):
        name = control_name(control)
        raise InputError(f"the control {name} does not fit the action space's type") from None
