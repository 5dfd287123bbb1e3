"""A primitive gives the same bits compiled and as plain Python."""

from itertools import product
from math import inf, nan

import numpy as np

from fastcog_kernels.core.primitives import as_tuple, fma, greater, lesser, put, rint
from fastcog_kernels.core.records import aligned
from fastcog_kernels.cpu.link import link

NUMBERS = 0.0, -0.0, 0.1, 0.5, -0.5, 1.5, 2.5, -2.7, 10.0, -1.0, 1e300, inf, nan


def each(a, b, c):
    return fma(a, b, c), rint(a), lesser(a, b), greater(a, b)


def test_the_two_forms_agree():
    compiled = link(each, {})
    for numbers in product(NUMBERS, NUMBERS, (-1.0, 0.3)):
        assert repr(each(*numbers)) == repr(compiled(*numbers)), numbers
    assert each(0.1, 10.0, -1.0)[0] == 2**-54  # rounded twice, it would be 0


def test_aligned_arrays_begin_on_a_cache_line():
    arrays = [aligned(count) for count in range(1, 20)]
    assert [(len(x), x.ctypes.data % 64) for x in arrays] == [(n, 0) for n in range(1, 20)]


def written(out, numbers):
    put(out[0], as_tuple(numbers, 40))
    put(out[1], numbers)
    put(out[:, 0], (1, 2.5))


def test_put_writes_tuples_of_any_length_and_arrays():
    fast, slow = np.zeros((2, 2, 41))
    link(written, {})(fast, np.arange(40.0))
    written(slow, np.arange(40.0))
    assert fast.tolist() == slow.tolist() == [[first, *range(1, 40), 0] for first in (1, 2.5)]
