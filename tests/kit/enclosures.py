"""Enclosures against the numbers that they must hold: of operations, of programs and of borders.

For a long campaign, of operations, programs or borders:

    PYTHONPATH=tests/kit python -m enclosures operations FIRST LAST
"""

import sys
from collections import Counter
from fractions import Fraction
from functools import cache
from unittest.mock import patch

import numpy as np
from flint import arb, ctx, fmpq

import fastcog
import programs
from fastcog.engine.simulator import shared_kernel
from fastcog.proofs.closed_loop import prepared
from fastcog.proofs.lowering import Code
from fastcog.proofs.planes import borders_of
from fastcog_kernels.core.rng import streams
from fastcog_kernels.graph.interpreter import interpret
from fastcog_kernels.graph.nodes import Graph, Node, leaves
from fastcog_kernels.graph.operations import evaluate
from fastcog_kernels.graph.tracer import paths
from fastcog_kernels.graph.tracing import RNG, Unsupported, trace
from fastcog_kernels.proof import borders, instructions
from fastcog_kernels.proof.forms import CENTRE, ERROR, FIRST, HIGH, HUGE, LOW, RADIUS

SYMBOLS = 3
ctx.prec = 2400  # so that the sum of any two floats is exact


def _fmod(x, y):
    x, y = (Fraction(float(v)) for v in (x, y))
    return arb(fmpq(*(x - y * int(x / y)).as_integer_ratio()))


ROUNDED = {  # correctly, by IEEE 754
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "square": lambda x: x * x,
    "div": lambda x, y: x / y,
    "fma": lambda x, y, z: x * y + z,
    "neg": lambda x: -x,
    "abs": lambda x: abs(x),
    "sqrt": lambda x: x.sqrt(),
    "fmod": _fmod,
    "floor": lambda x: x.floor(),
    "ceil": lambda x: x.ceil(),
    "trunc": lambda x: x.floor() if x > 0 else x.ceil(),
    "rint": lambda x: arb(round(float(x))),
    "copysign": lambda x, y: abs(x) if y >= 0 else -abs(x),
    "least": lambda x, y: x if x < y else y,
    "greatest": lambda x, y: y if x < y else x,
    "either": lambda x, y, z: x if z < y else -y,
    "lt": lambda x, y: arb(int(x < y)),
    "le": lambda x, y: arb(int(x <= y)),
    "eq": lambda x, y: arb(int(x == y)),
    "ne": lambda x, y: arb(int(x != y)),
}
LIBRARY = {
    name: lambda x, name=name: getattr(x, name)()
    for name in "sin cos tan exp expm1 log log1p asin acos atan sinh cosh tanh erf erfc".split()  # noqa: SIM905
} | {
    "exp2": lambda x: arb(2) ** x,
    "log2": lambda x: x.log() / arb(2).log(),
    "log10": lambda x: x.log() / arb(10).log(),
    "pow": lambda x, y: x**y,
    "hypot": lambda x, y: (x * x + y * y).sqrt(),
    "atan2": lambda y, x: arb.atan2(y, x),
}
OPERATIONS = ROUNDED | LIBRARY


class Lowered:
    """A graph, to be run on forms."""

    def __init__(self, graph):
        inputs = range(len(graph.inputs))
        code = Code(len(inputs), SYMBOLS, 8)
        self.results = leaves(code.inline(graph, inputs, graph.results))
        self.code, self.forms = prepared(code)
        self.tables, self.first = np.concatenate([[], *code.tables]), len(code.stages[0])

    def __call__(self, given):
        """The forms of its results, or None if a check may fail."""
        self.forms[: len(given)] = given
        run = shared_kernel(instructions.run)
        outcome = run(self.code, self.tables, self.forms, self.first, len(self.code))
        return self.forms[self.results] if outcome == instructions.DONE else None


def form(centre, coefficients=(), error=0.0):
    row = np.zeros(FIRST + 8)
    row[FIRST : FIRST + len(coefficients)] = coefficients
    if radius := abs(row).sum() + error:
        error += 1e-14 * (abs(centre) + radius) + 1e-300
    radius = abs(row).sum() + error
    row[[CENTRE, ERROR, RADIUS]] = centre, error, radius
    row[[LOW, HIGH]] = centre - radius, centre + radius
    return row


def point_in(given, random):
    """Values of the symbols, which are often at their ends, and a number in each form for them."""
    symbols = random.uniform(-2, 2, SYMBOLS).clip(-1, 1)
    slack = np.maximum(given[:, ERROR] - 2e-14 * (abs(given[:, CENTRE]) + given[:, RADIUS]), 0)
    offsets = given[:, FIRST : FIRST + SYMBOLS] @ symbols
    offsets += slack * random.uniform(-2, 2, len(given)).clip(-1, 1)
    return symbols, np.where(offsets, given[:, CENTRE] + offsets, given[:, CENTRE]).tolist()


def is_bounded(row):
    return abs(row[CENTRE]) + row[RADIUS] < HUGE


def holds(row, symbols, number):
    """In exact fractions. The symbols of draws may have any value."""
    if np.isnan(row[[LOW, HIGH]]).all():
        return True
    if not float(row[LOW]) <= number <= float(row[HIGH]):
        return False
    if not is_bounded(row):
        return True
    terms = [Fraction(x) for x in row[FIRST:]]
    centre = Fraction(row[CENTRE]) + sum(map(Fraction.__mul__, terms, map(Fraction, symbols)))
    room = Fraction(row[ERROR]) + sum(map(abs, terms[len(symbols) :]))
    return abs(Fraction(number) - centre) <= room


@cache
def operation(name, kind="float64"):
    """Its graph, made of nodes so that it has none of Python's checks."""
    count = OPERATIONS[name].__code__.co_argcount - len(OPERATIONS[name].__defaults__ or ())
    inputs, body = tuple(Node("input", kind, value=i) for i in range(count)), []

    def node(op, *args, type=kind, value=None):
        body.append(Node(op, type, args, value))
        return body[-1]

    x, y, z = (inputs * 3)[:3]
    if name in ("sin", "cos"):
        node("part", node("sincos", x, type="pair"), value=int(name == "cos"))
    elif name in ("least", "greatest"):
        node("select", node("lt", x, y, type="bool"), *((x, y) if name == "least" else (y, x)))
    elif name == "either":
        node("select", node("lt", z, y, type="bool"), x, node("neg", y))
    elif name == "square":
        node("mul", x, x)
    else:
        node(name, *inputs, type="bool" if name in ("lt", "le", "eq", "ne") else kind)
    graph = Graph(inputs, tuple(body), body[-1])
    return graph, Lowered(graph)


def any_form(random):
    """Of any size, and often a single number, a whole one, or a set that holds 0."""
    size = 10 ** random.choice([0, 0, 0, 1, -1, 3, -8, 9, 45, -45, 98, -99, -160, -320]).item()
    centre = random.choice([random.normal(), random.normal(), random.integers(-3, 5), -0.0]) * size
    width = size * random.choice([0, 0, 1e-13, 1e-6, 1e-2, 0.2, 1, 4])
    coefficients = width * random.normal(size=SYMBOLS) * random.integers(2, size=SYMBOLS)
    return form(centre, coefficients, width * random.choice([0, 0, 0.3]))


def check_operation(name, seed):
    """Whether a random set had an enclosure. It raises if that misses a number."""
    random, (graph, lowered) = np.random.default_rng(seed), operation(name)
    given = np.array([any_form(random) for _ in graph.inputs])
    (row,) = lowered(given)
    if np.isnan(row[[LOW, HIGH]]).all():
        return False
    for _ in range(4):
        symbols, point = point_in(given, random)
        with ctx.workprec(2400 if name in ROUNDED else 200):
            exact = float(OPERATIONS[name](*map(arb, point)).mid())
        numbers = [float(interpret(graph, *point))]
        if name in LIBRARY:  # whose errors may be as large as the argument allows
            error = 9e-14 * (1 if name in ("sin", "cos") else abs(exact))
            numbers += [exact - error, exact + error]
        elif name != "copysign" or point[1]:  # a ball has no -0
            numbers += [exact]
        assert all(holds(row, symbols, x) for x in numbers), (name, seed, point, numbers, row)
    return True


def check_single(name, seed):
    """As `check_operation`, in float32."""
    random, (graph, lowered) = np.random.default_rng(seed), operation(name, "float32")
    sizes = 10.0 ** random.choice([0, 0, 1, -20, -42, 19, 37], len(graph.inputs))
    point = (random.normal(size=len(sizes)) * sizes).astype(np.float32)
    (row,) = lowered([form(float(x)) for x in point])
    with np.errstate(all="ignore"):
        number = float(evaluate(name, "float32", *point))
    assert holds(row, [], number), (name, seed, point, number, row)
    return is_bounded(row)


def check_graph(graph, given, random, points=6):
    """Whether every check passed. If so, no point may raise or leave its enclosures."""
    if (rows := Lowered(graph)(given)) is None:
        return False
    for rng in streams(points, int(random.integers(2**32))):
        symbols, point = point_in(given, random)
        numbers = leaves(interpret(graph, *point, rng=rng))
        assert all(map(holds, rows, [symbols] * len(rows), numbers)), (point, numbers, rows)
    return True


def check_program(seed):
    """The number of sets, of 6, on which a generated program had an enclosure."""
    random, scope = np.random.default_rng(seed), dict(programs.SCOPE, __name__=programs.__name__)
    exec(programs.HELPERS + programs.program(seed), scope)
    try:
        with patch.object(paths, "UNROLLED", paths.UNROLLED * (seed % 4 < 2)):
            graph = trace(scope["f"], (float,) * 3, int, RNG)
    except Unsupported:
        return 0
    if len(graph.nodes) > 5000:
        return 0
    enclosed = 0
    for turn, width in enumerate([0, 1e-9, 1e-3, 0.03, 0.2, 0.6]):
        state = [form(random.normal(), width * random.normal(size=SYMBOLS)) for _ in range(3)]
        enclosed += check_graph(graph, np.array([*state, form(turn % 3)]), random)
    return enclosed


def any_partition(kind, random):
    """Its numbers are quarters, so that points at eighths tie."""

    def quarters(*shape):
        return (random.integers(-6, 7, shape) / 4).tolist()

    def tree(depth):
        if not depth or random.random() < 0.2:
            return [None]
        return [(int(random.integers(2)), quarters()), *tree(depth - 1), *tree(depth - 1)]

    if kind == "hyperplane":
        return fastcog.Hyperplane(weights=[quarters() or 0.1, quarters()], offset=quarters())
    if kind == "boxes":
        return fastcog.Boxes(edges=[sorted(set(quarters(n))) for n in random.integers(1, 4, 2)])
    if kind == "tree":
        return fastcog.Tree(coordinates=2, nodes=tree(4))
    periods = [(2.0, None), (None, 3.0), (2.5, 2 * np.pi)]
    return fastcog.Prototypes(
        scale=random.choice([1, 1, 0.3, 7], 2).tolist(),
        period=periods[random.integers(3)] if kind == "periodic" else None,
        prototypes=quarters(random.integers(1, 12), 2),
    )


PARTITIONS = "prototypes", "periodic", "hyperplane", "boxes", "tree"


def check_borders(kind, seed):
    """The number of actions that were listed for each of some sets.

    The action at a point must be listed, with a part that holds the point.
    """
    random = np.random.default_rng(seed)
    partition = any_partition(kind, random)
    action = random.integers(4, size=partition.regions).tolist()
    policy = fastcog.Policy(task="own:any", partition=partition, action=action)
    planes, counts = borders_of(policy, np.array([6.0, 6.0])), []
    actions, parts, seen = np.zeros(5, int), np.zeros((5, SYMBOLS, 2)), np.arange(2, dtype="u8")
    for width in [0, 0, 0, 1e-15, 1e-12, 1e-3, 0.1, 0.1, 0.4, 0.4]:
        centres = random.integers(-16, 17, 2) / 8 + random.choice([0, 0, 1e-13]) * random.normal()
        forms = np.array([form(x, width * random.normal(size=SYMBOLS)) for x in (*centres, 0)])
        count = shared_kernel(borders.possible)(planes, forms, seen, actions, parts)
        counts.append(count)
        for _ in range(8 if width and count else min(count, 1)):
            symbols, point = point_in(forms[:2], random)
            taken = policy.act(point)
            assert taken in actions[:count], (kind, seed, point)
            low, high = parts[actions[:count].tolist().index(taken)].T
            assert ((low <= symbols) & (symbols <= high)).all(), (kind, seed, point)
        assert count or abs(forms[:2, [LOW, HIGH]]).max() > 6
    return counts


if __name__ == "__main__":
    which, seeds = sys.argv[1], range(*map(int, sys.argv[2:]))
    if which == "operations":
        print(Counter(check_operation(name, seed) for name in OPERATIONS for seed in seeds))
    elif which == "programs":
        print(Counter(map(check_program, seeds)))
    else:
        print(Counter(n for x in PARTITIONS for seed in seeds for n in check_borders(x, seed)))
