"""Each enclosure against python-flint's ball arithmetic, and whole steps against their points."""

import math

import numpy as np
import pytest

import fastcog
from enclosures import (
    OPERATIONS,
    Lowered,
    check_graph,
    check_operation,
    check_program,
    check_single,
    form,
    holds,
    is_bounded,
    operation,
)
from fastcog_kernels.graph.interpreter import interpret
from fastcog_kernels.graph.tracing import RNG, trace
from fastcog_kernels.proof.forms import ERROR, HIGH, LOW


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_holds_the_exact_value_and_the_simulators(name):
    assert sum(check_operation(name, seed) for seed in range(80)) >= 8


@pytest.mark.parametrize(
    "name", ["add", "mul", "div", "sqrt", "exp", "log", "pow", "tanh", "hypot"]
)
def test_so_it_does_in_float32(name):
    assert sum(check_single(name, seed) for seed in range(50)) >= 8


@pytest.mark.parametrize("name", OPERATIONS)
def test_on_a_small_set_the_error_is_of_the_second_order(name):
    graph, lowered = operation(name)
    given = [form(0.7, [1e-5]), form(2.0), form(0.3, [0, 1e-5])]
    (row,) = lowered(given[: len(graph.inputs)])
    assert row[ERROR] < 1e-8


def test_generated_steps_stay_within_their_enclosures():
    assert sum(map(check_program, range(24))) >= 60


LEVELS = np.array([3.0, -1.0, 0.5, 8.0])


def halving(x, rng):
    total, other = 0.0, 1.0
    while x > 1:
        x, total, other = x / 2, other + fastcog.uniform(rng, -1, 1), total
    return total - other


STEPS = {
    "sums of integers": lambda x, rng: 2 * int(x) - 1 + -int(x),
    "their division": lambda x, rng: divmod(int(x), 3) + divmod(int(x), -3),
    "a remainder": lambda x, rng: (x % 2.5, x // 2.5),
    "a lookup": lambda x, rng: LEVELS[abs(int(x)) // 2 - 1] + LEVELS[-fastcog.integers(rng, 1, 3)],
    "a clip": lambda x, rng: np.clip(x, -1, 7.25),
    "a loop that swaps and draws": halving,
    "a draw used twice": lambda x, rng: sum(u * x - u for u in [fastcog.uniform(rng, 0, 1)]),
    "a clipped normal draw": lambda x, rng: min(max(fastcog.normal(rng), -1.0), 1.0),
}


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize(("centre", "width"), [(7.0, 0), (-7.0, 0), (7.0, 0.5), (-5.0, 0.5)])
def test_what_steps_often_do_has_an_enclosure(name, centre, width):
    graph, given = trace(STEPS[name], float, RNG), np.array([form(centre, [width])])
    assert check_graph(graph, given, np.random.default_rng(0), points=12)
    assert all(map(is_bounded, Lowered(graph)(given)))


@pytest.mark.parametrize(
    ("step", "centre", "width"),
    [
        (lambda x: (int(x) + int(x), x)[1], 2.0**62, 0),
        (lambda x: (-int(x) - int(x) - 1, x)[1], 2.0**62, 0),
        (lambda x: int(x) * int(x), 2.0**32, 0),
        (lambda x: 1 / x, 0.0, 1e-300),
        (lambda x: math.sqrt(x), 1.0, 1.0001),
        (lambda x: math.log(x), -0.0, 0),
        (lambda x: math.exp(x), 700.0, 10.0),
        (lambda x: LEVELS[int(x)], 3.0, 1.0),
    ],
)
def test_what_may_raise_is_stopped(step, centre, width):
    assert Lowered(trace(step, float))([form(centre, [width])]) is None


@pytest.mark.parametrize(
    "step", [lambda x: (2**53 + 1) % int(x), lambda x: 2**62 // int(x), lambda x: int(x) ** 6]
)
def test_an_integer_too_large_for_a_float_is_not_taken_to_be_exact(step):
    graph = trace(step, float)
    rows = Lowered(graph)([form(1027.0)])
    assert rows is None or holds(rows[0], [], interpret(graph, 1027.0))


WALLS = np.arange(10_000) == 1234


@pytest.mark.parametrize(
    "step", [lambda x: WALLS[int(x)] | (x < 0), lambda x: WALLS[int(x)] & (x > 0)]
)
def test_a_boolean_with_no_enclosure_may_be_either(step):
    (row,) = Lowered(trace(step, float))([form(5000.0, [4000.0])])
    assert (row[LOW], row[HIGH]) == (0, 1)
