"""A user's compiled function against the same function in Python, which is its twin."""

import math
import random

import numba
import numpy as np
import pytest

from fastcog_kernels.graph.tracing import RNG, Unsupported, trace
from routes import RAISED, compiled, in_python, interpreted

ORDER = 2
SINGLE, BYTES = np.array([0.1, 0.7], np.float32), np.array([200, 3], np.uint8)
DOUBLE = np.array([0.0, 3.0])
SIGNED = np.array([100, -7], np.int8)
scramble = numba.njit(lambda i, j: i * 6364136223846793005 // j)


def answers(source):
    """A function that gives Python's answer and the graph's. Each is None if it raised."""
    function = eval(f"lambda i, j, x, y, rng: float({source})")
    graph = trace(function, int, int, float, float, RNG)

    def both(i, j, x, y):
        args = i, j, float(x), float(y)
        found = interpreted(graph, *args)
        assert repr(compiled(graph, *args)) == repr(found), (source, args)
        try:
            expected = in_python(function, *args)
        except TypeError:  # a negative number's root, which is no float
            expected = RAISED
        return [None if x == RAISED else x[0] for x in (expected, found)]

    return both


def alike(a, b, rel=0.0):
    return a is not None and b is not None and a == pytest.approx(b, rel, 0, nan_ok=True)


ANSWERS = [  # an expression, and the i, j, x and y at which it must give Python's answer
    ("4 * 10**-ORDER + 2 ** (1 - ORDER) + 10**-i", 3, 0, 0, 0),
    ("2**i + (-1) ** j", 62, -3, 0, 0),
    ("x**j + x**-2", 0, 3, -1.5, 0),
    ("i // j + i % j + divmod(x, y)[0] + x % y", -7, 2, 1, -0.1),
    ("(i << j) + (i >> 70) + (0 << 70)", -3, 40, 0, 0),
    ("max(x, y) + 1", 0, 0, math.nan, 0),
    ("min(x, y)", 0, 0, 0, math.nan),
    ("round(x, i)", 1, 0, 0.15, 0),
    ("round(x, i)", 2, 0, 2.675, 0),
    ("round(x, i) + round(j, i) + round(y)", -1, 25, 35, 2.5),
    ("(round(i) - math.floor(i) + int(i)) % 10", 2**60 + 1, 0, 0, 0),
    ("(x > 0) + (y > 0) - (i > 0) * 3 + -(j > 0) + (x > 0) // (y > 0)", 1, 1, 1, 1),
    ("((x > 0) & ~(y > 0)) + 2 * ((x > 0) & ~(x > 0))", 0, 0, 1, 0),
    ("(np.sin(x) < 2) + (DOUBLE[i] < 9)", 1, 0, 1, 0),
    ("SINGLE[i] * x + (SINGLE[i] == 0.1)", 0, 0, 3.3, 0),
    ("float(SINGLE[i]) * x + math.sqrt(SINGLE[i]) + SINGLE[i] * DOUBLE[1]", 1, 0, 3.3, 0),
    ("int(BYTES[i] + BYTES[i]) + int(~BYTES[i]) + int(BYTES[i]) * 2", 0, 0, 0, 0),
    ("BYTES[0] + i", 100, 0, 0, 0),
    ("SIGNED[i] * SIGNED[j] + -SIGNED[j] // 2", 0, 1, 0, 0),
    ("~(x > 0) + ~(y > 0)", 0, 0, 1, 0),
    ("(SINGLE * x)[i] + np.float32(y) ** 2", 1, 0, 3.3, 0.1),
    ("np.add(x > 0, y > 0) + 0", 0, 0, 1, 1),
    ("scramble(i, j) % 1000", 12345, 7, 0, 0),
    ("math.log(x, 2) + math.fmod(x, y) + math.atan2(x, y) + math.isclose(x, y)", 0, 0, 5, -3),
    ("math.cbrt(x) + math.nextafter(x, y) + math.degrees(y) + math.erf(y)", 0, 0, 8, 0.5),
    ("np.floor_divide(x, y) + np.sign(x) + np.fmax(math.nan, x)", 0, 0, -1, 0),
    ("min(1 / DOUBLE[i], 5.0) + min(1 / np.abs(x), 5.0)", 0, 0, 0, 0),
    ("np.sqrt(x) + 1", 0, 0, -1, 0),
    ("math.exp(x) + math.ldexp(1, i)", -(2**32), 0, -math.inf, 0),
    ("DOUBLE[i] + (1.0, 2.0)[i] + sum(n * n for n in range(j))", -1, 4, 0, 0),
]
ERRORS = [  # Python raises, or its answer is one that compiled code cannot hold
    ("i // j", 7, 0, 0, 0),
    ("i % j", 7, 0, 0, 0),
    ("min(x / y, 1.0)", 0, 0, 1, 0),
    ("i // j", -(2**63), -1, 0, 0),
    ("i**j", 2, 64, 0, 0),
    ("i**j", 2, -1, 0, 0),
    ("min(x**y, 1.0)", 0, 0, 0, -1),
    ("max(0.0, x**y)", 0, 0, -8, 0.5),
    ("min(x**2, 1.0)", 0, 0, 1e200, 0),
    ("i + j", 2**62, 2**62, 0, 0),
    ("i - j", -(2**63), 1, 0, 0),
    ("i * j", 2**32, 2**31, 0, 0),
    ("abs(i)", -(2**63), 0, 0, 0),
    ("sum((i, j))", 2**62, 2**62, 0, 0),
    ("i << j", 1, 63, 0, 0),
    ("i >> j", 1, -1, 0, 0),
    ("i == x", 2**53 + 1, 0, 2**53, 0),
    ("max(0.0, math.sqrt(x))", 0, 0, -1, 0),
    ("max(0.0, math.log(x))", 0, 0, 0, 0),
    ("1 / math.exp(x)", 0, 0, 1000, 0),
    ("math.sin(x)", 0, 0, 1e20, 0),
    ("int(x)", 0, 0, math.nan, 0),
    ("round(x)", 0, 0, 1e19, 0),
    ("math.ceil(x)", 0, 0, math.inf, 0),
    ("scramble(i, j)", 1, 0, 0, 0),
    ("BYTES[1] * i", 300, 0, 0, 0),
    ("DOUBLE[i]", -3, 0, 0, 0),
]


@pytest.mark.parametrize("case", ANSWERS, ids=repr)
def test_it_gives_pythons_answer(case):
    assert alike(*answers(case[0])(*case[1:]))


@pytest.mark.parametrize("case", ERRORS, ids=repr)
def test_it_stops_where_it_cannot(case):
    assert answers(case[0])(*case[1:])[1] is None


FORMS = {  # of an integer, a float and a Boolean. The last digit of every one is exact
    "I": "I+I I-I I*I I//I I%I I**abs(I%5) -I abs(I) I<<I I>>I I&I I^I ~I int(F) round(F) B+B B*I "
    "math.floor(F) min(I,I) round(I,I%3-2)",
    "F": "F+F F-I F*F F/F F/I F//F F%F I%F F**F -F abs(F) max(F,F) min(F,F) round(F,I%4) float(I) "
    "math.sqrt(F) math.log(F) math.exp(F) math.asin(F) B*F",
    "B": "F<F I<=F I==I F!=F B&B B|B not(F)",
}
LEAVES = {"I": ["i", "j", "2", "-3"], "F": ["x", "y", "0.5"], "B": ["i>j", "x<y"]}
SMALL = [0, 1, -1, 2, 7, -5], [0.0, 1.0, -1.0, 0.25, 2.5, -3.7, 0.145]
EXTREME = [64, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)], [1e-320, 1e19, -1e300, math.inf, math.nan]


def expression(draw, kind, depth):
    if not depth:
        return f"({draw.choice(LEAVES[kind])})"
    form = draw.choice(FORMS[kind].split())
    return f"({''.join(expression(draw, x, depth - 1) if x in FORMS else x for x in form)})"


@pytest.mark.parametrize("seed", [0])
def test_generated_expressions_give_pythons_answer_or_stop(seed):
    draw, agreed, stopped = random.Random(seed), 0, 0
    for k in range(40):
        source = expression(draw, "IF"[k % 2], 2 + k % 3 // 2)
        source = source.replace("<<", "<<99%")  # Python would fill the memory
        try:
            both = answers(source)
        except Unsupported:  # such as a constant that raises
            continue
        for turn in range(80):
            whole, real = (a + b * (turn % 2) for a, b in zip(SMALL, EXTREME, strict=True))
            args = *draw.choices(whole, k=2), *draw.choices(real, k=2)
            expected, found = both(*args)
            assert found is None or alike(expected, found), (source, args, expected, found)
            if turn % 2 == 0 and expected is not None:
                agreed, stopped = agreed + (found is not None), stopped + (found is None)
    assert agreed > max(900, 20 * stopped)  # on small numbers, stopping is the exception
