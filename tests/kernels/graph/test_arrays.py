"""Functions with arrays, against the same functions in Python and NumPy."""

import numpy as np
import pytest

import array_steps
import fastcog
from array_steps import PARAMS, STEPS
from fastcog_kernels.graph.tracing import RNG, Unsupported, trace
from routes import RAISED, compiled, in_python, interpreted

STATE = (float,) * 4
# They use no function or sum that rounds differently in NumPy.
EXACT = "single", "adaptive", "long_loop", "draws", "tables"
LARGE = np.sqrt(np.arange(200_000.0))  # beyond what is embedded in the code
KNOTS = np.linspace(-1, 1, 300) ** 3


def agree(function, tolerance=1e-13, turns=40):
    """`function(state, action, rng)` by every route. Gives its graph."""
    graph = trace(function, STATE, int, RNG)
    for turn, state in enumerate(np.random.default_rng(0).normal(size=(turns, 4)).tolist()):
        expected = in_python(function, tuple(state), turn % 3, seed=turn)
        if expected != RAISED:
            expected = pytest.approx(expected, tolerance, tolerance, nan_ok=True)
        for route in (interpreted, compiled):
            assert route(graph, tuple(state), turn % 3, seed=turn) == expected
    return graph


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.__name__)
def test_a_step_gives_pythons_answer_and_draws_the_same(step):
    agree(lambda *args: step(PARAMS, *args), 0 if step.__name__ in EXACT else 1e-13)


def diagonal(y, a):
    along = np.diag(y.reshape(2, 2))
    y[0] = 7
    return np.diag(along).ravel()


def batched(y, a):
    x, v = y[..., 0], y[1:2].squeeze()
    x += 0.5 * v
    y[1] = 3
    return y[0], v, max(x, v), np.atleast_1d(float(x))[0]


def backwards(y, a):
    for index, value in enumerate(reversed(y)):
        y[2 - index] = value
    return y


def integrated(y, a):
    return 2 * fastcog.rk4(lambda z, rate: -rate * z + z[::-1], y, 0.1, 3.0)


def no_dimensions(y, a):
    x = np.array(y[0])
    same = x
    same += 1
    return x


def overlapping(y, a):
    square = y.reshape(2, 2)
    square -= square[a % 2]
    square += square.T
    np.multiply(y, y[::-1], out=y)
    return y


def swapped_in_a_loop(y, a):
    z = y + 1
    for _ in range(3 * a):
        y[0] += z[1]
        y = y * 0.5
    return y


def masked(y, a):
    y[y > 1] *= 2
    y[y < -1] = (3 * y)[y < -1]
    some = y[y > 0]
    return y, some.sum(), len(some), np.mean(some**2), some.std(), y[y > -0.5].max()


def copies(y, a):
    some = same = y[y > 0]
    some *= 2
    picked = KNOTS[[0, 5]]
    picked[0] = y[0]
    return same.sum(), picked, y


def no_difference(y, a):
    same = np.diff(y, 0)
    same += 1
    return y


def gaps_in_a_table(y, a):
    levels = [1.0, np.nan, 2.0], [np.inf, 1.0, np.inf], [np.inf, np.inf, 0.0]
    found = np.array([np.interp([a, y[0] + 1], [0, 1, 2], x) for x in levels])
    return np.where(found == found, np.minimum(found, 9), -1)


def whole_numbers(y, a):
    counts = np.zeros(4, np.int32)
    counts[a] = 2.7 * y[0]
    counts += y > 0
    return counts, counts // 2, counts / 2, counts.sum(), (y > 0) + (y > 1)


def ordered(y, a):
    z = y.copy()
    z[3] = np.nan if a else z[0]
    return np.sort(z), np.argsort(y), np.median(z), y[np.argsort(y)], sorted(y, reverse=True)


@pytest.mark.parametrize(
    "part",
    [
        *(diagonal, batched, backwards, integrated, no_dimensions, overlapping),
        *(swapped_in_a_loop, masked, copies, whole_numbers, ordered),
        *(no_difference, gaps_in_a_table),
        lambda y, a: (y.std(), np.var(y.reshape(2, 2), axis=0, ddof=1), np.ptp(y), y.cumprod()),
        lambda y, a: (np.convolve(y, y[:2]), np.kron(y[:2], y[2:]), np.tril(np.outer(y, y))),
        lambda y, a: (
            np.flipud(y),
            np.count_nonzero(y > 0),
            np.allclose(y, y + a),
            np.round(y, -1),
        ),
        lambda y, a: (np.interp(y, KNOTS, KNOTS**2, right=9), np.searchsorted(KNOTS, y)),
        lambda y, a: LARGE[int(abs(y[0]) * 1e5)] - LARGE.mean() + (2 * LARGE)[a],
        lambda y, a: y if a == 1 else list(2 * y) if a else (1, 2, 3, y[0]),
    ],
)
def test_numpy_keeps_its_meaning(part):
    agree(lambda state, action, rng: part(np.array(state), action))


def two_names(y, a):
    z = y if a else y + 1
    z[0] = 5
    return 2 * y


def two_names_later(y, a):
    z, total = y + 1, 0
    for _ in range(3 * a):
        y[0] += 1
        total += z[0]
        y, z = (z, z) if total > 4 else (y, z)
    return total


def grows(y, a):
    row = [1.0]
    for _ in range(a):
        row.append(2.0)
    return y * len(row)


def changes_a_global(y, a):
    array_steps.B[0] = y[0]


def changes_a_row(y, a):
    array_steps.GRID[a][0] = y[0]


def changes_a_window(y, a):
    ahead = KNOTS[a : a + 3]
    ahead *= 2


def changes_either(y, a):
    (array_steps.B if a else y)[0] = 1


def changes_by_columns(y, a):
    square = 2 * y.reshape(2, 2).T
    square.ravel()[1] = 5  # NumPy makes a copy here
    return square.flatten()


def truncates(y, a):
    z = np.array([max(y[0], 0), 1])
    z[0] = 0.5
    return z


def summed_twice(y, a):
    squares = (x * x for x in y)
    return y * (sum(squares) if a else max(squares))


def zipped_twice(y, a):
    pairs = zip(y, y, strict=True)
    return [x for x, _ in pairs] if a else [x for _, x in pairs]


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        (two_names, "two names"),
        (two_names_later, "two names"),
        (grows, "a list whose length may vary"),
        (changes_a_global, "a change to a global"),
        (changes_a_row, "a change to a global"),
        (changes_a_window, "a change to a global"),
        (changes_either, "a change to a global"),
        (changes_by_columns, "two names"),
        (truncates, "whose dtype depends on a branch"),
        (lambda y, a: (np.float32(y[0]), 0.1)[a] * 3.3, "float32 or float64"),
        (lambda y, a: (2 * y.reshape(2, 2).T).ravel("K"), "an order"),
        (summed_twice, "used twice"),
        (zipped_twice, "used twice"),
        (lambda y, a: np.zeros(a), "a size"),
        (lambda y, a: y[:a], "a size, slice"),
        (lambda y, a: np.cumsum(y[y > 0]), "a mask"),
        (lambda y, a: y if a else y[:2], "shape or type depends on a branch"),
        (lambda y, a: np.unique(y), "np.unique"),
        (lambda y, a: np.ones(5000)[:4], "over 4,096"),
        (lambda y, a: print(y), "print"),
    ],
)
def test_what_cannot_be_traced_is_named_with_its_line(part, reason):
    with pytest.raises(Unsupported, match=reason) as refusal:
        trace(lambda state, action: part(np.array(state), action), STATE, int)
    assert refusal.value.place in [(__file__, line) for *_, line in part.__code__.co_lines()]


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_linear_algebra_pivots(size):
    def algebra(numbers):
        square = np.array(numbers).reshape(size, size)
        both = np.linalg.solve(square, np.ones((size, 2))) @ np.ones(2), np.linalg.inv(square)[0]
        return np.append(both, np.linalg.det(square))

    graph, rng = trace(algebra, (float,) * size**2), np.random.default_rng(size)
    for _ in range(20):
        square = rng.normal(size=(size, size)) * (rng.permutation(np.eye(size)) + 1e-12)
        found = interpreted(graph, tuple(square.flat))[:-1]
        assert found == pytest.approx(algebra(square.ravel()), 1e-9, 1e-13)
    assert interpreted(graph, (0.0,) * size**2) == RAISED


def test_a_long_loop_stays_a_loop_unless_it_indexes_by_its_counter():
    def chain(state, action, rng):
        y, pull = np.tile(state, 10), np.zeros(40)
        for i in range(40):
            for j in range(16):
                pull[i] += (y[i - j] - y[i]) * 0.5 * i
        return pull

    assert {"select", "loop"}.isdisjoint(node.op for node in agree(chain, 0, 2).nodes)
    assert len(trace(lambda s: array_steps.long_loop(PARAMS, s, 0, None), STATE).nodes) < 100
