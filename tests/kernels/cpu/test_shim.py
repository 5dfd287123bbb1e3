"""Quick and optimised kernels that share their helpers."""

import numba
import numpy as np

from fastcog_kernels.core.slots import out_of_line, step
from fastcog_kernels.cpu.link import CPU, QUICK, link


@out_of_line
def large(unused, x, out):
    """Too large to inline where it is called twice, and LLVM may drop its first argument."""
    for i in range(len(out)):
        out[i] = out[i - 1] / x + out[i - 2] % x + out[i - 3] // x + out[i - 4] * out[i - 5]


def twice(x, out):
    step(1.0 * len(out), x, out)
    step(2.0 * len(out), x + 1, out)


def test_an_optimised_kernel_never_calls_a_quick_ones_copy_of_a_helper(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    expected = np.linspace(0, 1, 6)
    large(0, 7.0, expected), large(0, 8.0, expected)
    for target in (QUICK, CPU):
        out = np.linspace(0, 1, 6)
        link(twice, {"step": large}, target)(7.0, out)
        assert out.tolist() == expected.tolist()
