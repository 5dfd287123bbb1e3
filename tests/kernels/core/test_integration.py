"""`rk4`, against the Taylor series that it must match and against its Butcher tableau."""

import numpy as np
import pytest

import fastcog
from fastcog_kernels.cpu.calls import run
from fastcog_kernels.graph.tracing import trace


def growth(state):
    return state


def lorenz(state, sigma, rho):
    x, y, z, _ = state
    return sigma * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z, 1


def both(x, state, dt):
    return fastcog.rk4(growth, (x,), dt), fastcog.rk4(lorenz, state, dt, 10, 28.0)


def test_it_is_the_classical_method_with_the_same_bits_compiled_or_not():
    state, dt, slopes = (1.0, -2.0, 20.0, 0.0), 0.1, [np.zeros(4)]
    for share in (0, 0.5, 0.5, 1):
        slopes.append(np.array(lorenz(state + share * dt * slopes[-1], 10, 28)))
    grown, moved = both(3.0, state, dt)
    assert grown == pytest.approx((3 * (1 + dt + dt**2 / 2 + dt**3 / 6 + dt**4 / 24),), 1e-15)
    assert moved == pytest.approx(state + dt * np.dot([0, 1, 2, 2, 1], slopes) / 6, 1e-14)
    assert run(trace(both, float, (float,) * 4, float), 3.0, state, dt) == (grown, moved)


def test_rates_of_the_wrong_length_are_refused():
    with pytest.raises(ValueError, match="a state of 2 numbers has 1 rates"):
        fastcog.rk4(lambda state: state[:1], (1.0, 2.0), 0.1)


def test_an_array_stays_an_array_at_every_stage():
    after = fastcog.rk4(lambda y: -2 * y, np.array([1, 3]), 0.1)
    assert isinstance(after, np.ndarray)
    assert tuple(after) == fastcog.rk4(lambda y: (-2 * y[0], -2 * y[1]), (1, 3), 0.1)
