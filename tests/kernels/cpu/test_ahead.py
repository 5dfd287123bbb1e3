"""Kernels that another process compiles meanwhile."""

import sys

import numba
import numpy as np
import pytest

import fastcog
from fastcog.learning.frugal import fitting
from fastcog_kernels.core.records import put
from fastcog_kernels.cpu import link as linking
from fastcog_kernels.cpu.ahead import compile_ahead
from fastcog_kernels.cpu.kernel import types_of


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    """One that no cache holds, on a machine of two cores."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "NUMBA_DEFAULT_NUM_THREADS", 2)
    monkeypatch.setattr(linking, "_compiled", {})
    return linking.link(put, {})


def loaded(kernel):
    compile_ahead({put: (np.zeros(2), (0.0, 0.0))})
    out = np.zeros(2)
    kernel(out, (1.0, 2.0))
    assert out.tolist() == [1, 2]
    return bool(kernel.function.stats.cache_hits)


def test_it_arrives_through_the_cache(kernel):
    assert loaded(kernel)


@pytest.mark.parametrize("trouble", ["one core", "no Python", "a crash"])
def test_it_is_compiled_here_if_it_must_be(kernel, monkeypatch, tmp_path, trouble):
    if trouble == "one core":
        monkeypatch.setattr(numba.config, "NUMBA_DEFAULT_NUM_THREADS", 1)
    elif trouble == "no Python":
        monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    else:
        monkeypatch.setenv("PYTHONHASHSEED", "none")  # which Python refuses
    assert not loaded(kernel)


def test_the_learner_orders_just_the_types_that_it_uses(monkeypatch):
    orders, used = {}, {}

    def noted(function):
        def call(*args):
            used[function] = types_of(args)
            return linking.link(function, {})(*args)

        return call

    monkeypatch.setattr(fitting, "compile_ahead", orders.update)
    monkeypatch.setattr(fitting, "shared_kernel", noted)
    fitting.expect_fitting.cache_clear()
    fastcog.learn("pole", seed=1)
    assert used == {function: types_of(args) for function, args in orders.items()} != {}
