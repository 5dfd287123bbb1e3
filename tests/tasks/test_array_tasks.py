"""A task that is written with arrays: its speed, and edits to it."""

import re

import numba
import numpy as np
import pytest

import array_steps
import fastcog
from fastcog.tasks.own.probing import prober
from fastcog_kernels.core.rng import streams
from fastcog_kernels.core.slots import Params, step
from fastcog_kernels.cpu.link import link

SCALE = np.array([2.0, 3.0])


def make(step, **fields):
    return fastcog.Task(step=step, extents={"x": 1, "v": 1}, actions=2, **fields)


def roots(params, states, streams):
    for lane in range(states.shape[1]):
        state = states[0, lane], states[1, lane]
        after = step(Params(*params), state, lane & 1, streams[lane])[0]
        states[0, lane], states[1, lane] = after


def swinging(y, force):
    return np.array([y[1], force - np.sin(y[0])]) / np.linalg.norm(y + SCALE)


def integrated(p, state, action, rng):
    y = array_steps.runge_kutta(lambda y: swinging(y, action), np.array(state), p.dt)
    return np.clip(y, -5, 5), 0, False


def test_it_runs_in_vector_lanes_with_no_allocation(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))  # cached code cannot be shown
    bound = make(integrated, params={"dt": 0.1}).bindings()
    lanes = next(x for name, x in bound.items() if name.endswith("lanes.step"))
    kernel, states = link(roots, bound | {"step": lanes}), np.ones((2, 64))
    kernel((0.1,), states, streams(64, 0))
    (code,) = kernel.function.inspect_llvm().values()
    assert re.search(r"call .*llvm\.sqrt\.v\d+f64", code)
    assert "NRT_MemInfo_alloc" not in code
    assert states[:, 1] == pytest.approx(integrated(bound["Params"](0.1), (1, 1), 1, None)[0])


def test_every_function_may_have_arrays_and_an_edit_to_one_counts(monkeypatch, caplog):
    task = fastcog.Task(
        step=lambda p, state, control, rng: (state + SCALE * control, 0, False),
        observe=lambda state: [SCALE @ state],
        train_start=lambda p, rng: SCALE * [fastcog.integers(rng, 1, 2), 0],
        extents={"x": 1},
        state_names=["a", "b"],
        controls=[(1, 0), (0, 2)],
    )
    for scale in (SCALE, 2 * SCALE):
        monkeypatch.setitem(globals(), "SCALE", scale)
        call, given = prober(fastcog.get_task(task)), ((), (1.0, 1.0), 1, streams(1, 0)[0])
        assert call("step", *given)[:2] == (1, 1 + 2 * scale[1])
        assert call("observe", *given) + call("train_start", *given) == (sum(scale), scale[0], 0)
    assert not caplog.records
