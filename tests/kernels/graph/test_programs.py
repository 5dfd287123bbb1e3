"""Generated programs in plain Python, in the interpreter and in compiled code."""

import math
from collections import Counter

import fastcog
from fastcog_kernels.graph.tracing import RNG, trace
from programs import verdict
from routes import compiled, in_python, interpreted


def test_the_interpreter_gives_pythons_answer_on_every_path():
    counts = Counter(verdict(seed, [interpreted]) for seed in range(60))
    assert counts.pop("agreed") >= 45  # half of them share arrays on purpose
    assert set(counts) <= {
        "a change to an array that may have two names",
        "a mask or list of indices that may vary",
    }


def test_so_does_compiled_code():
    assert [verdict(seed, [compiled]) for seed in range(0, 40, 2)].count("agreed") >= 17


def test_a_draw_moves_the_stream_on_where_a_branch_skips_its_use():
    def step(x, rng):
        far = x > 0
        gust = fastcog.normal(rng)
        return (math.exp(math.sin(gust)) if far else x), fastcog.uniform(rng, 0, 1)

    graph = trace(step, float, RNG)
    for x in -1.0, 1.0:
        assert compiled(graph, x)[1:] == in_python(step, x)[1:]
    assert [verdict(seed, [compiled]) for seed in (300452, 301120)] == ["agreed"] * 2
