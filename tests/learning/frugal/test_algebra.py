"""The learner's own linear algebra, against NumPy's and SciPy's."""

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from fastcog.learning.frugal.algebra import least_squares, product, regulator, solve


@pytest.mark.parametrize("size", [1, 2, 9])
def test_products_and_solutions(size):
    a, b, c = (np.random.default_rng(k).normal(size=(size + k // 2, size)) for k in range(3))
    assert product(c, a, b) == pytest.approx(c @ a @ b)
    assert solve(a, c.T) == pytest.approx(np.linalg.solve(a, c.T))


def test_solving_pivots_and_leaves_its_arguments_alone():
    a, b = np.array([[1e-20, 1], [1, 1]]), np.array([[1.0], [2]])
    assert solve(a, b) == pytest.approx(np.ones((2, 1)))
    assert (a[0, 0], b.tolist()) == (1e-20, [[1], [2]])


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_least_squares_gives_the_shortest_answer_where_the_data_leave_it_open(unit):
    a, b = np.split(np.random.default_rng(0).normal(size=(20, 5)), [3], axis=1)
    a = np.c_[a, a[:, 0], np.zeros(20)]
    assert least_squares(a * unit, b * unit, 1e-9) == pytest.approx(np.linalg.pinv(a) @ b, abs=1e-5)
    assert not least_squares(0 * a, b, 1e-9).any()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("size", "inputs"), [(1, 1), (4, 1), (6, 3)])
def test_the_regulator_of_an_unstable_plant_with_a_cross_term(size, inputs, seed):
    draws = np.random.default_rng(seed)
    dynamics = draws.normal(size=(size, size + inputs)) * 1.3 / np.sqrt(size)
    root = draws.normal(size=(size + inputs + 2, size + inputs))
    cost, (a, b) = root.T @ root, np.split(dynamics, [size], axis=1)
    q, n, r = cost[:size, :size], cost[:size, size:], cost[size:, size:]
    p = solve_discrete_are(a, b, q, r, s=n)
    expected = -np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a + n.T)
    assert regulator(dynamics, cost, 1000) == pytest.approx(expected, rel=1e-6, abs=1e-9)


def test_a_state_that_holds_a_constant_gives_the_steady_input():
    """x' = 0.9 x + u - 1 and the cost (x - 3)² + u² are best at rest where x = 3 - 0.1 u."""
    dynamics, terms = np.array([[1, 0, 0], [-1, 0.9, 1]]), np.array([[-3.0, 1, 0], [0, 0, 1]])
    ((offset, gain),) = regulator(dynamics, terms.T @ terms, 300)
    rest = (offset - 1) / (0.1 - gain)
    assert (rest, offset + gain * rest) == pytest.approx((2.9 / 1.01, 1.3 / 1.01))
