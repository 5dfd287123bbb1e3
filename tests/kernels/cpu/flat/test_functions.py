"""Steps with arrays, against the same steps in Python and NumPy."""

import warnings

import numba
import numpy as np
import pytest

import array_steps
import fastcog
from array_steps import PARAMS, STEPS
from fastcog_kernels.core.primitives import select
from fastcog_kernels.core.rng import streams
from fastcog_kernels.core.slots import step as slot
from fastcog_kernels.cpu.flat.functions import flattened
from fastcog_kernels.cpu.link import link

EXAMPLES = PARAMS, (0.0,) * 4, 0, None
# They use no function or sum that rounds differently in NumPy.
EXACT = "single", "adaptive", "long_loop", "draws", "tables"
COMPILED = "manipulator", "single", "substeps", "tables", "assorted", "faulty"


def call(args):
    return slot(*args)


def outcome(step, state, turn):
    rng = streams(1, turn)[0]
    try:
        with warnings.catch_warnings(action="ignore"):  # on a path that is not taken
            after, reward, terminal = step(PARAMS, state, turn % 3, rng)
    except (ValueError, IndexError, AssertionError, UnboundLocalError):
        return [-1.0]
    return [*map(float, after), float(reward), float(terminal), int(rng.s0) % 1000]


def compare(step, stand_in):
    tolerance = 0 if step.__name__ in EXACT else 1e-13
    for turn, state in enumerate(
        map(tuple, np.random.default_rng(0).normal(size=(60, 4)).tolist())
    ):
        expected = pytest.approx(outcome(step, state, turn), tolerance, tolerance)
        assert outcome(stand_in, state, turn) == expected


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.__name__)
def test_a_flat_step_gives_pythons_answer_and_draws_the_same(step):
    compare(step, flattened(step, *EXAMPLES).flat)


def diagonal(y):
    along = np.diag(y.reshape(2, 2))
    y[0] = 7
    return np.diag(along).ravel()


def batched(y):
    x, v = y[..., 0], y[1:2].squeeze()
    x += 0.5 * v
    y[1] = 3
    return y[0], v, max(x, v), np.atleast_1d(float(x))[0]


def backwards(y):
    for index, value in enumerate(reversed(y)):
        y[2 - index] = value
    return y


def integrated(y):
    return 2 * fastcog.rk4(lambda z, rate: -rate * z + z[::-1], y, 0.1, 3.0)


@pytest.mark.parametrize("part", [diagonal, batched, backwards, integrated])
def test_views_and_changes_in_place_keep_their_meaning(part):
    def whole(state):
        return part(np.array(state))

    state = 0.3, -1.2, 2.5, 0.7
    assert flattened(whole, state).flat(state) == tuple(whole(state))


@pytest.mark.parametrize("name", COMPILED)
def test_it_does_so_when_compiled(name):
    step = getattr(array_steps, name)
    kernel = link(call, {"step": flattened(step, *EXAMPLES).flat})
    compare(step, lambda *args: kernel(args))


@pytest.mark.parametrize(
    "step",
    [
        lambda p, s, a, rng: ((np.sin(s[0]), np.clip(s[1], 0, 1), s[2], s[3]), 0, False),
        lambda p, s, a, rng: (s, array_steps.GRID[a, a] + array_steps.FORCES[a], False),
    ],
)
def test_a_step_that_allocates_nothing_is_left_as_it_is(step):
    assert flattened(step, *EXAMPLES) == (None, None)


def two_names(y, a):
    z = y if a else y + 1
    z[0] = 5
    return y


def grows(y, a):
    row = [1.0]
    for _ in range(a):
        row.append(2.0)
    return y * len(row)


def changes_a_global(y, a):
    array_steps.B[0] = y[0]


def changes_a_row(y, a):
    array_steps.GRID[a][0] = y[0]


def changes_either(y, a):
    (array_steps.B if a else y)[0] = 1


def changes_by_columns(y, a):
    square = 2 * y.reshape(2, 2).T
    square.ravel()[1] = 5  # NumPy makes a copy here
    return square.flatten()


def summed_twice(y, a):
    squares = (x * x for x in y)
    return y * (sum(squares) if a else max(squares))


def zipped_twice(y, a):
    pairs = zip(y, y, strict=True)
    return [x for x, _ in pairs] if a else [x for _, x in pairs]


def endless(y, a):
    while True:
        y = y[::-1]


@numba.njit
def jitted(y, a):
    return y


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        (two_names, "two names"),
        (grows, "a list whose length may vary"),
        (changes_a_global, "a change to"),
        (changes_a_row, "a change to a global"),
        (changes_either, "a change to a global"),
        (changes_by_columns, "two names"),
        (lambda y, a: (2 * y.reshape(2, 2).T).ravel("K"), "an order"),
        (summed_twice, "used twice"),
        (zipped_twice, "used twice"),
        (endless, "loop|never returns"),
        (jitted, "the decorator on jitted"),
        (lambda y, a: np.zeros(a), "a size"),
        (lambda y, a: y[:a], "a size, slice"),
        (lambda y, a: y[y > 0], "a mask"),
        (lambda y, a: y if a else y[:2], "shape or type depends on a branch"),
        (lambda y, a: np.sort(y), "np.sort"),
        (lambda y, a: np.ones(1000)[:4], "over 256"),
        (lambda y, a: print(y), "print"),
    ],
)
def test_what_cannot_be_flattened_is_named_with_its_line(part, reason, monkeypatch):
    monkeypatch.setattr("fastcog_kernels.cpu.flat.frames.MOST_STATEMENTS", 2000)
    flat, refusal = flattened(lambda p, s, a, rng: (part(np.array(s), a), 0, False), *EXAMPLES)
    assert (flat, refusal.place[0]) == (None, __file__)
    with pytest.raises(type(refusal), match=reason):
        raise refusal


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_linear_algebra_pivots(size):
    def algebra(numbers):
        square = np.array(numbers).reshape(size, size)
        both = np.linalg.solve(square, np.ones((size, 2))) @ np.ones(2), np.linalg.inv(square)[0]
        return np.append(both, np.linalg.det(square))

    flat, rng = flattened(algebra, (0.0,) * size**2).flat, np.random.default_rng(size)
    for _ in range(20):
        square = rng.normal(size=(size, size)) * (rng.permutation(np.eye(size)) + 1e-12)
        assert flat(tuple(square.flat)) == pytest.approx(algebra(square.ravel()), 1e-9, 1e-13)
    with pytest.raises(ValueError, match="singular"), np.errstate(all="ignore"):
        flat(tuple(np.zeros(size**2)))


def test_a_long_loop_stays_a_loop_unless_it_indexes_by_its_counter():
    def chain(state):
        y, pull = np.array(state), np.zeros(30)
        for i in range(30):
            for j in range(8):
                pull[i] += (y[i - j] - y[i]) * 0.5
        return pull

    flat, state = flattened(chain, (0.0,) * 30).flat, tuple(np.sqrt(np.arange(30)))
    assert list(flat(state)) == list(chain(state))
    assert not any(flat.__globals__[name] is select for name in flat.__code__.co_names)
    assert len(flattened(array_steps.long_loop, *EXAMPLES).flat.__code__.co_varnames) < 100
