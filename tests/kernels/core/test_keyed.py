"""Numbers made from a key, against a twin in whole numbers and libm."""

from math import cos, log, pi, sin, sqrt

import numpy as np
import pytest

from fastcog_kernels.core.keyed import STRIDE, around, between, each, mixed
from fastcog_kernels.cpu.link import link

KEYS = 0, 1, 2**63 + 5, 2**64 - 1, *range(10**18, 10**18 + 20)


def twin_share(key, entry):
    word = (key + entry * STRIDE) % 2**64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        word = (word ^ word >> shift) * factor % 2**64
    return (word >> 12) / 2**52


def twin_normal(key, entry):
    first = entry - entry % 2
    radius, turn = sqrt(-2 * log(1 - twin_share(key, first))), twin_share(key, first + 1) - 0.5
    return radius * (sin, cos)[entry % 2](2 * pi * turn)


def test_the_hash_gives_splitmix64s_first_word():
    assert mixed(np.uint64(0x9E3779B97F4A7C15)) == 0xE220A8397B1DCDAF


@pytest.mark.parametrize("size", range(10))
def test_each_entry_matches_its_twin(size):
    a, b = tuple(map(float, range(size))), (10.0,) * size
    for key in KEYS:
        even = [i + (10 - i) * twin_share(key, i) for i in range(size)]
        bell = [i + 10 * twin_normal(key, i) for i in range(size)]
        assert list(each(between, size)(np.uint64(key), a, b)) == even
        assert each(around, size)(np.uint64(key), a, b) == pytest.approx(bell, abs=1e-12)


def test_compiled_code_gives_the_same_bits():
    plain, given = each(around, 3), ((0.0, 1.0, 2.0), (1.0, 2.0, 3.0))
    compiled = link(plain, {})
    assert all(compiled(key, *given) == plain(key, *given) for key in map(np.uint64, KEYS))
