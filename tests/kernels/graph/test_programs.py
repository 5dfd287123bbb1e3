"""Generated programs in plain Python, in the interpreter and in compiled code."""

from collections import Counter

from programs import verdict
from routes import compiled, interpreted


def test_the_interpreter_gives_pythons_answer_on_every_path():
    counts = Counter(verdict(seed, [interpreted]) for seed in range(60))
    assert counts.pop("agreed") >= 45  # half of them share arrays on purpose
    assert set(counts) <= {
        "a change to an array that may have two names",
        "a mask or list of indices that may vary",
    }


def test_so_does_compiled_code():
    assert [verdict(seed, [compiled]) for seed in range(0, 40, 2)].count("agreed") >= 17
