"""The way from LLVM code to PTX. `.ci/cuda.py` takes every real kernel through it."""

import math
import re

import numpy as np
import pytest

from fastcog_kernels.core.primitives import fma
from fastcog_kernels.core.slots import step
from fastcog_kernels.cpu.calls import Traced
from fastcog_kernels.cpu.link import link
from fastcog_kernels.cuda import code
from fastcog_kernels.cuda.target import CUDA
from fastcog_kernels.graph.tracing import trace
from gpu_kit import fusable


def ptx(function, staged=True, **bindings):
    kernel = link(function, bindings, CUDA)
    return kernel.code(code.ptx, np.zeros(3), np.zeros(3), staged).decode()


def arithmetic(fixed, own, thread):
    own[0] = fixed[0] * fixed[1] + fixed[2]
    own[1] = fma(own[1], own[2], 1.0)
    return 0


def test_only_what_is_written_as_fused_is_fused():
    text = ptx(arithmetic)
    assert re.findall(r"\w+\.rn\.f64", text) == ["mul.rn.f64", "add.rn.f64", "fma.rn.f64"]
    assert not fusable(text)
    assert fusable(text.replace(".rn.", "."))
    assert "ld.shared" in text
    assert "shared" not in ptx(arithmetic, staged=False)


def remainders(fixed, own, thread):
    own[0] = math.exp(fixed[0]) % fixed[1] + math.gamma(fixed[2])
    return 0


def test_the_remainder_and_other_functions_come_from_libdevice(monkeypatch):
    wanted = []

    def stop(function):
        wanted.append(code._in_library(function.name))
        return ""

    monkeypatch.setattr(code, "_stand_in", stop)
    monkeypatch.setattr(code, "_libdevice", lambda: 1 / 0)
    monkeypatch.setattr("fastcog_kernels.cuda.target.remembered", lambda *x: x[-1]())
    with pytest.raises(ZeroDivisionError):
        ptx(remainders)
    assert sorted(wanted) == ["__nv_exp", "__nv_fmod", "__nv_tgamma"]


def reading(fixed, own, thread):
    own[0] = step((fixed[0],), thread)
    return 0


def test_a_traced_table_goes_to_the_gpu_unless_it_is_large():
    def with_table(table):
        graph = trace(lambda x, k: table[k // 3] * math.sin(x[0]), (float,), int)
        return ptx(reading, step=Traced(None, graph, 0))

    assert not fusable(with_table(np.arange(1000.0)))
    with pytest.raises(code.Unsuitable, match="megabyte"):
        with_table(np.arange(200_000.0))
