"""The classical Runge-Kutta step of the fourth order, over a state of any length. It is traced."""

from collections.abc import Callable
from typing import Any

import numpy as np


def rk4(rates: Callable, state: Any, dt: float, *args: Any) -> Any:
    k1 = rates(state, *args)
    k2 = rates(moved(state, k1, dt / 2), *args)
    k3 = rates(moved(state, k2, dt / 2), *args)
    k4 = rates(moved(state, k3, dt), *args)
    return moved(state, moved(moved(moved(k1, k2, 2.0), k3, 2.0), k4, 1.0), dt / 6)


def moved(state: Any, rate: Any, time: float) -> Any:
    """`state + time * rate`, of two tuples of any one length. An array gives an array."""
    if len(state) != len(rate):
        raise ValueError(f"a state of {len(state)} numbers has {len(rate)} rates of change")
    after = tuple(float(x) + float(time) * float(dx) for x, dx in zip(state, rate, strict=True))
    return np.array(after) if isinstance(state, np.ndarray) else after
