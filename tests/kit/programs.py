"""Generated programs of branches, loops, early exits, draws, views and second names.

For a long campaign:  PYTHONPATH=tests/kit python -m programs FIRST LAST [compiled]
"""

import math
import random
import re
import sys
from collections import Counter
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np

import fastcog
from fastcog_kernels.graph.tracer import paths
from fastcog_kernels.graph.tracing import RNG, Unsupported, trace
from routes import RAISED, compiled, in_python, interpreted

ROWS = [(0.5, -1.0), (-0.25, 2.0), (1.0, 0.125), (0.0, -0.5)]
SCOPE = {"np": np, "math": math, "fastcog": fastcog, "dataclass": dataclass, "ROWS": ROWS}
HELPERS = """
def spare(fuel):
    fuel[0] -= 1
    return fuel[0] > 0

def nudged(values, by):
    if by > 0:
        return values
    values[1] -= by
    return values + 1

def guarded(top, bottom):
    try:
        return math.sqrt(top) / float(bottom)
    except (ValueError, ZeroDivisionError):
        return top

@dataclass
class Pair:
    low: float
    high: float
    gap = property(lambda self: self.high - self.low)
"""
PLAIN = [
    "A = A + N",
    "A = A * 0.5 - A[::-1]",
    "A = A.copy()",
    "A = np.array([N, N, N], float)",
    "A = np.sort(A)",
    "A += N",
    "A -= A[::-1]",
    "A[K] = N",
    "A[:2] = A[1:]",
    "A[1:] += A[:-1]",
    "A[A > N] = N",
    "grid -= grid[K]",
    "grid.T[K] = A",
    "S = N - N",
    "S += 1",
    "S = N / N",
    "S = min(N, N) % 1.5",
    "S = fastcog.uniform(rng, 0, N)",
    "k = (k + 1) % 3",
    "k = fastcog.integers(rng, 0, 3)",
    "row[K] = N",
    "row = [N, N, N]",
    "S = (lambda: N)()",
    "late = N",
    "S = late",
]
SHARING = [
    "A = A",
    "A = A[::-1]",
    "A = nudged(A, N)",
    "a, b = b, a",
    "A = grid[K]",
    "A = grid[:, K]",
]
MIXED = [
    "n = I",
    "n += I % 5",
    "n = I // I",
    "n = (I * I) % 7 - (I >> 1)",
    "n = round(min(N, 9)) ^ I",
    "n, k = divmod(I, 3)",
    "S = N if T else N",
    "S = N // N",
    "S = N * I",
    "S = float(np.float32(N) * np.float32(N) + 0.1)",
    "S = math.sqrt(N)",
    "S = math.copysign(N, N) + math.floor(N)",
    "S = round(N, 1)",
    "S = sorted(row)[K]",
    "S = ROWS[I][0]",
    "S = A[I]",
    "S = A.max() - A[A > N].sum()",
    "S = sum(v for v in A if v > N)",
    "S = guarded(N, N)",
    "S = Pair(N, N).gap + Pair(N, 1.0).low",
    "S = {0: N, 1: N}.get(k, N)",
    "S, S = N, N",
    "A = np.where(A > N, A, N)",
    "A = np.clip(A, N, N)",
    "A = np.minimum(A, row) + np.sign(A)",
    "A = np.roll(A, 1).cumsum()",
    "A[A < N] *= N",
    "A[[0, 0, K]] += 1",
    "A[K], A[K] = A[K], A[K]",
    "np.add(A, A[::-1], out=A)",
    "grid += grid.T",
    "k = int(A.argmax())",
    "row = [v * N for v in row]",
    "row = [(lambda: v - N)() for v in row[::-1]]",
    "row[K] += 1",
]
EXITS = ["return A, N", "return (N, N, N), N", "raise ValueError"]
BRANCHES = ["if T:", "if T or T:", "if T and not T:"]
LOOPS = ["for _ in range(3):", "for _ in range(k):", "while (T or T) and spare(fuel):"]
LOOPS += ["for x, y in ROWS:", "for x in A:", "for k, y in enumerate(row):", "for _ in range(9):"]
WORDS = {
    "A": ["a", "b", "c"],
    "S": ["x", "y"],
    "K": ["0", "-1", "k"],
    "I": ["n", "k", "-2", "(k - 1)", "int(max(min(N, 4), -4))", "int(N > N)"],
    "N": ["S", "A[K]", "0.25", "row[K]", "k", "grid[K, K]"],
    "T": [
        *["N > 0.1", "N < N", "k == 1"] * 3,
        "any(v > N or fastcog.normal(rng) > 1 for v in A)",
        "all(1 / v > N for v in ROWS[K])",
    ],
}
FILLER = "; ".join(["y = y * 0.5 - x * 0.25 + 0.125"] * 14)  # so that a jump needs EXTENDED_ARG
HEAD = """def f(s, k, rng):
    a, b, c = np.array(s), np.ones(3), -np.array(s)
    x, y, n, row, fuel, grid = s[0], 0.0, 1, list(s), [6], np.outer(s, s)
    if s[1] > -1:
        late = 1.0"""
LAST = """    total = x + 2 * y + row[0] + row[1] + row[2] + k + n
    return a + 2 * b + 3 * c + grid[0] - grid[:, 1], total"""


def spelled(draw, form):
    """Each capital that stands alone becomes one of its `WORDS`."""
    return re.sub(r"(?<!\.)\b[A-Z]\b", lambda x: spelled(draw, draw.choice(WORDS[x[0]])), form)


def block(draw, statements, depth, looping=False):
    indent = "    " * (depth + 1)
    if depth and draw.random() < 0.15:
        yield indent + FILLER
    for _ in range(draw.randint(1, 3) if depth else 4):
        head = draw.choice(BRANCHES * 2 + LOOPS) if depth < 3 and draw.random() < 0.4 else ""
        yield indent + spelled(draw, head or draw.choice(statements))
        if head:
            yield from block(draw, statements, depth + 1, looping or head in LOOPS)
        if head and draw.random() < 0.4:
            yield indent + "else:"
            yield from block(draw, statements, depth + 1, looping)
    if depth and draw.random() < 0.4:
        condition = draw.choice(["", "if T: ", "if T: ", "if T: "])
        yield indent + spelled(
            draw, condition + draw.choice(EXITS + ["break", "continue"] * 2 * looping)
        )


def program(seed):
    """Every other one gives arrays second names on purpose, and every third mixes types."""
    statements = PLAIN + SHARING * (seed % 2) + MIXED * (seed % 3 == 0)
    return "\n".join([HEAD, *block(random.Random(seed), statements, 0), LAST])


def verdict(seed, routes):
    """Why the program was not traced, or else "agreed". A wrong answer raises."""
    scope = dict(SCOPE, __name__=__name__)
    exec(HELPERS + (source := program(seed)), scope)
    try:
        with patch.object(paths, "UNROLLED", paths.UNROLLED * (seed % 4 < 2)):
            graph = trace(scope["f"], (float,) * 3, int, RNG)
    except Unsupported as refusal:
        if "never returns" not in str(refusal):
            return str(refusal)
        graph, routes = None, [lambda *args, seed: RAISED]
    for turn, state in enumerate(np.random.default_rng(seed).normal(size=(12, 3)).tolist()):
        args = tuple(state), turn % 3
        expected = in_python(scope["f"], *args, seed=turn)
        for route in routes:
            found = route(graph, *args, seed=turn)
            # Where paths meet, NumPy's float takes Python's rules, and so stops on a division by 0.
            if found == RAISED != expected and _divides_by_zero(scope["f"], args, turn):
                continue
            same = np.array_equal(found, expected, equal_nan=RAISED not in (found, expected))
            assert same, (seed, route.__name__, args, found, expected, source)
    return "agreed"


def _divides_by_zero(function, args, seed):
    with np.errstate(divide="raise", invalid="raise"):
        return in_python(function, *args, seed=seed) == RAISED


def _reported(seed, routes):
    try:
        return verdict(seed, routes)
    except AssertionError as mismatch:
        print(*mismatch.args[0][:-1])
        return "MISMATCH"


if __name__ == "__main__":
    first, last, *more = sys.argv[1:]
    routes = [interpreted, compiled] if more else [interpreted]
    counts = Counter(_reported(seed, routes) for seed in range(int(first), int(last)))
    print(*(f"{count:6} {text}" for text, count in counts.most_common()), sep="\n")
