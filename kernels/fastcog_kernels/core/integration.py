"""The classical Runge-Kutta step of the fourth order, over a state of any length."""

from collections.abc import Callable
from typing import Any

from .primitives import moved


def rk4(rates: Callable, state: Any, dt: float, *args: Any) -> Any:
    k1 = rates(state, *args)
    k2 = rates(moved(state, k1, dt / 2), *args)
    k3 = rates(moved(state, k2, dt / 2), *args)
    k4 = rates(moved(state, k3, dt), *args)
    return moved(state, moved(moved(moved(k1, k2, 2.0), k3, 2.0), k4, 1.0), dt / 6)
