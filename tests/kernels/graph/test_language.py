"""Python's statements and objects in a traced function, and the graph as plain data."""

import enum
import math
import pickle
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import SimpleNamespace
from typing import NamedTuple

import numba
import numpy as np
import pandas as pd
import pytest

import fastcog
from fastcog_kernels.cpu.calls import run
from fastcog_kernels.graph import nodes
from fastcog_kernels.graph.interpreter import interpret
from fastcog_kernels.graph.tracing import RNG, Unsupported, trace
from routes import compiled, in_python, interpreted


@dataclass(frozen=True)
class Motor:
    name: str
    gain: float
    lag: float = field(default=0.5, kw_only=True)
    speed: float = field(init=False)

    def __post_init__(self):
        if self.gain < -1:
            raise ValueError(f"a gain of {self.gain}")
        object.__setattr__(self, "speed", self.gain / self.lag)

    @property
    def double(self):
        return 2 * self.gain

    def __call__(self, x):
        return self.speed * x


class Push(enum.IntEnum):
    LEFT, RIGHT = 0, 1


MOTORS = [Motor("small", 1.0), Motor("large", 3.0, lag=2.0), Motor("none", 0.0)]
GAINS, MODES = {0: 0.5, 1: -2.0}, [{"name": "a", "k": 1.0}, {"name": "b", "k": 4.0}]
CONFIG = SimpleNamespace(law="square", limits={"x": (0.0, 1.0)}, spare=None)
COUNTS = defaultdict(float)
FRAME = pd.DataFrame({"price": [float(k * k) for k in range(40)]})
PRICE, halved = FRAME["price"], numba.vectorize(lambda x: x / 2)


def objects(x, a, rng):
    y = x * x if CONFIG.law == "square" and CONFIG.spare is None else x
    made = Motor("new", x, lag=4.0)
    return MOTORS[a].double, MOTORS[0](y), made(2), CONFIG.limits["x"][1], a == Push.RIGHT


def dicts(x, a, rng):
    local = {"x": x, "twice": 2 * x}
    total = sum(k * v for k, v in GAINS.items()) + sum(local.values())
    return total, GAINS.get(a, 7), a in GAINS, a in {0, 2}, MODES[a % 2]["k"], GAINS[a + (x > 1)]


def columns(x, a, rng):
    row = int(20 * x)
    return PRICE.iloc[row], FRAME.price.values[a], len(PRICE), PRICE[3], FRAME.loc[row, "price"]


def windows(x, a, rng):
    row, prices = int(20 * x), PRICE.to_numpy()
    ahead, between = prices[row : row + 8], prices[a:row]
    return ahead.sum(), len(prices[row - 3 : row]), between.sum(), prices[a : a - 1].sum()


class Vector(NamedTuple):
    x: float
    y: float

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Vector(factor * self.x, factor * self.y)


def operators(x, a, rng):
    place = Vector(x, 1.0)
    place += 2 * Vector(a, x)
    return place


def stops_early(x, a, rng):
    drawn = any(fastcog.uniform(rng, 0, 1) < x for _ in range(5))
    return drawn, all(1 / k > x for k in (1, a)), any(map(math.sqrt, (a, x)))


def filtered(x, a, rng):
    return sum(k * x for k in range(5 * a) if k % 2), math.prod(v for v in (x, 2, a) if v > 0)


def handled(x, a, rng):
    y = 1.0
    try:
        y = math.sqrt(x)
        y += 1 / a
    except Exception:
        y -= 3
    return y, logarithm(x + 1)


def logarithm(x):
    try:
        return math.log(x)
    except ValueError:
        return -9.0


def passes_a_handler(x):
    try:
        try:
            return 1 / x
        except KeyError:
            return 0.0
    except ZeroDivisionError:
        return 1.0


BYTES = np.array([200, 100], np.uint8)
first = numba.njit(lambda y: y[0])
inverse = numba.njit(lambda y: min(1 / y[0], 5.0))


def jitted(x, a, rng):
    """Numba raises on a division by any zero, and gives back Python's own numbers."""
    return inverse(np.array([x])), min(1 / first(np.array([float(a)])), 5.0)


def odds_and_ends(x, a, rng):
    if x > 2:
        raise ValueError("x is %g" % x)  # noqa: UP031
    scaled = partial(lambda y, by: y * by, by=x)
    return scaled(PRICE.max()), np.interp(x, PRICE, PRICE), sys.float_info.epsilon * x, np.round(a)


@dataclass
class Spring:
    stiffness: float

    @cached_property
    def frequency(self):
        return self.stiffness**0.5


def grows_beside_a_raise(x, a, rng):
    if a:
        found = []
        for i in range(3):
            found.append(x * i)
    else:
        raise ValueError
    return found


def fail():
    raise ValueError("never returns")


def raises_on_some_paths(x, a, rng):
    table, index = (0.5, 1.0, 1.2), 0
    for index in range(9):
        if table[index] > x:
            break
    return index if a else fail()


def factorial(n):
    return n * factorial(n - 1) if n else 1


def unassigned(x, a, rng):
    if a < 2:
        force = -1.0
    return force * partial(pow, 2)(factorial(3)) + halved(x)


@pytest.mark.parametrize(
    "function",
    [
        *(objects, dicts, columns, windows, operators, stops_early, filtered, handled),
        *(raises_on_some_paths, unassigned, jitted, odds_and_ends, grows_beside_a_raise),
    ],
)
def test_it_gives_pythons_answer_or_raises_where_python_does(function):
    graph = trace(function, float, int, RNG)
    for turn, x in enumerate([-1.5, -0.5, 0.0, 0.3, 1.1, 1.7, 2.5] * 3):
        args = x, turn % 3
        expected = in_python(function, *args, seed=turn)
        assert [interpreted(graph, *args, seed=turn), compiled(graph, *args, seed=turn)] == [
            expected
        ] * 2


def handles_some(x):
    try:
        return math.sqrt(x) / x
    except ZeroDivisionError:
        return 0.0


def changes_an_object(x):
    CONFIG.spare = x


def starred(x):
    first, *rest = x, x, x
    return first + len(rest)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (handles_some, "a handler for only some"),
        (passes_a_handler, "does not catch"),
        (numba.njit(lambda x: BYTES[0] + BYTES[int(x)]), "under numba.njit"),
        (numba.njit(lambda x: np.float32(x) * x), "under numba.njit"),
        (numba.njit(lambda x: ~(x > 0)), "under numba.njit"),
        (numba.njit(lambda x: int(x) ** -1), "under numba.njit"),
        (lambda x: Spring(x).frequency, "cached_property"),
        (lambda x: max(x, 1, key=abs), "this use of max"),
        (changes_an_object, "a change to an object"),
        (starred, "syntax"),
        (lambda x: COUNTS[int(x)], "missing from a defaultdict"),
        (lambda x: factorial(int(x)), "recursion"),
        (lambda x: MOTORS[int(x)].name == "small", "depends on a branch"),
        (lambda x: CONFIG.limits[f"x{x}"], "Text"),
    ],
)
def test_the_rest_is_refused(function, reason):
    with pytest.raises(Unsupported, match=reason) as refusal:
        trace(function, float)
    assert refusal.value.place[0] == __file__


def late_binding(x):
    i = 5
    functions = [lambda: i for i in range(3)]  # noqa: B023
    return functions[0]() * x + i


def test_a_comprehensions_variable_is_never_taken_for_the_functions():
    assert interpret(trace(lambda x: [sum(x * i for _ in "ab") for i in (1, 2)], float), 1) == (
        2,
        4,
    )
    if sys.version_info < (3, 12):
        assert interpret(trace(late_binding, float), 1.0) == 7
    else:
        with pytest.raises(Unsupported, match="outlasts"):
            trace(late_binding, float)


def halving(x):
    while x != 0.75:
        x /= 2
    return math.sqrt(x - 1)


@pytest.mark.parametrize("route", [interpret, run])
@pytest.mark.parametrize(("x", "error", "line"), [(3.0, "ValueError", 3), (1.0, "TimeoutError", 1)])
def test_a_failure_names_its_line_and_a_loop_cannot_hang(route, x, error, line, monkeypatch):
    if route is interpret:
        monkeypatch.setattr(nodes, "MOST_TURNS", 1000)
    with pytest.raises(nodes.Stopped) as stopped:
        route(trace(halving, float), x)
    (failure,) = stopped.value.args
    first = halving.__code__.co_firstlineno
    assert (failure.error, failure.place[0]) == (error, __file__)
    assert failure.place[1] - first in (line, 2 if line == 1 else 3)


def test_a_graph_is_plain_data_with_each_value_once():
    graph = trace(lambda x, y: (x * y + x * y, math.exp(y) * 0.0 + x)[:1], float, float)
    assert [node.op for node in graph.nodes].count("mul") == 1
    assert "check" in [node.op for node in graph.nodes]  # Python would raise, used or not
    copy = pickle.loads(pickle.dumps(trace(halving, float)))
    assert copy.digest == trace(halving, float).digest != graph.digest
