"""Generated programs of branches, loops, views and second names, against Python itself."""

import random

import numpy as np
import pytest

from fastcog_kernels.cpu.flat import paths
from fastcog_kernels.cpu.flat.functions import flattened

PLAIN = [
    "A = A + N",
    "A = A * 0.5 - A[::-1]",
    "A = A.copy()",
    "A = np.array([N, N, N], float)",
    "A = A",
    "A += N",
    "A[K] = N",
    "A[:2] = A[1:]",
    "A = A[::-1]",
    "A = nudged(A, N)",
    "S = N - N",
    "S += 1",
    "k = (k + 1) % 3",
    "row[K] = N",
    "row = [N, N, N]",
    "S = (lambda: N)()",
    "late = N",
    "S = late",
]
EXITS = ["return A, N", "raise ValueError"]
BLOCKS = ["if T:", "if T or T:", "if T and not T:", "for _ in range(3):", "for _ in range(k):"]
BLOCKS += ["while (T or T) and spare(fuel):"]
WORDS = {
    "A": ["a", "b", "c"],
    "S": ["x", "y"],
    "K": ["0", "-1", "k"],
    "N": ["S", "A[K]", "0.25", "row[K]", "k"],
    "T": ["N > 0.1", "N < N", "k == 1"],
}


def spare(fuel):
    fuel[0] -= 1
    return fuel[0] > 0


def nudged(values, by):
    if by > 0:
        return values
    values[1] -= by
    return values + 1


def spelled(draw, form):
    def word(letter):
        return spelled(draw, draw.choice(WORDS[letter])) if letter in WORDS else letter

    return "".join(map(word, form))


def block(draw, depth, looping=False):
    for _ in range(draw.randint(1, 3) if depth else 4):
        head = draw.choice(BLOCKS) if depth < 3 and draw.random() < 0.4 else ""
        yield "    " * (depth + 1) + spelled(draw, head or draw.choice(PLAIN))
        if head:
            yield from block(draw, depth + 1, looping or not head.startswith("if"))
        if head and draw.random() < 0.4:
            yield "    " * (depth + 1) + "else:"
            yield from block(draw, depth + 1, looping)
    if depth and draw.random() < 0.25:
        yield "    " * (depth + 1) + spelled(
            draw, draw.choice(EXITS + ["break", "continue"] * looping)
        )


def program(seed):
    head = "def f(s, k):\n    a, b, c = np.array(s), np.ones(3), -np.array(s)\n"
    head += "    x, y, row, fuel = s[0], 0, list(s), [6]\n    if s[1] > -1:\n        late = 1.0"
    last = "    return a + 2 * b + 3 * c, x + 2 * y + row[0] + row[1] + row[2] + k"
    return "\n".join([head, *block(random.Random(seed), 0), last])


def outcome(function, *args):
    try:
        values, number = function(*args)
    except (ValueError, NameError):
        return None
    return [*values, number]


def agrees(seed):
    """Whether the program could be flattened. If so, it must give Python's answers."""
    scope = dict(globals())
    exec(source := program(seed), scope)
    flat, rng = flattened(scope["f"], (0.0,) * 3, 0).flat, np.random.default_rng(seed)
    for turn in range(18 if flat else 0):
        args = tuple(rng.normal(size=3).tolist()), turn % 3
        assert outcome(flat, *args) == outcome(scope["f"], *args), (source, args)
    return bool(flat)


@pytest.mark.parametrize("unrolled", [0, 600])
def test_a_flat_function_gives_pythons_answer_on_every_path(unrolled, monkeypatch):
    monkeypatch.setattr(paths, "UNROLLED", unrolled)
    assert sum(agrees(seed + unrolled) for seed in range(30)) > 10
