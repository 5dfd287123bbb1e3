"""Declaring a task, and the mistakes that the checker names."""

import math
import random
import re
from dataclasses import replace
from itertools import count
from types import FunctionType

import numba
import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features

import fastcog
from fastcog import InputError, Policy, Prototypes, Return, Survive, Task
from fastcog.tasks.own.probing import prober
from fastcog.tasks.registry import get_task
from fastcog_kernels.core.records import aligned
from fastcog_kernels.core.rng import streams
from fastcog_kernels.cpu.link import CPU, PYTHON, link
from fastcog_kernels.frozen import lanes
from fastcog_kernels.frozen.trials import Field
from fastcog_kernels.graph.operations import OPERATIONS

ALWAYS_RIGHT = Policy(
    task="own:task", partition=Prototypes(scale=(1, 1), prototypes=[(0, 0)]), action=(1,)
)


def drift(p, state, action, rng):
    x, v = state
    return (x + action, v), -1, x > 5


def make(**changes):
    fields = {"step": drift, "extents": {"x": 3, "v": (0, 12)}, "actions": 2, "compiled": False}
    return Task(**fields | {"success": Survive(100)} | changes)


def drawn(task, name):
    rng, start = streams(1, 0)[0], task.bindings()[name]
    return np.array([start((), rng) for _ in range(300)])


def test_short_forms_are_spelt_out_and_survive_replace():
    for task in (make(), replace(make(), name="copy")):
        assert task.extents == {"x": (-3, 3), "v": (0, 12)}
        assert (task.actions, task.scale) == (("0", "1"), (3, 6))


@pytest.mark.parametrize(
    ("changes", "train", "test"),
    [
        ({}, [(-1, 4), (1, 8)], [(-0.75, 4.5), (0.75, 7.5)]),
        ({"success": Return(-5, 50), "test_start": (1, 2)}, [(-3, 0), (3, 12)], [(1, 2), (1, 2)]),
        ({"train_start": {"v": 7, "x": (0, 1)}}, [(0, 7), (1, 7)], [(0, 7), (1, 7)]),
        ({"train_start": np.array([[0, 1], [2, 3]])}, [(0, 2), (1, 3)], [(0, 2), (1, 3)]),
        ({"train_start": lambda p, rng: [1, np.int8(2)]}, [(1, 2), (1, 2)], [(1, 2), (1, 2)]),
    ],
)
def test_starts_fill_their_box(changes, train, test):
    for name, corners in (("train_start", train), ("test_start", test)):
        states = drawn(make(**changes), name)
        assert np.array([states.min(0), states.max(0)]) == pytest.approx(np.array(corners), abs=0.2)


def test_default_starts_follow_replaced_extents():
    wider = replace(make(), extents={"x": 30, "v": 1})
    assert drawn(wider, "train_start")[:, 0].max() > 9


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"extents": [1, 2]}, "extents: should be a valid dict"),
        ({"extents": {}}, "extents: their number must be from 1 to 128"),
        ({"extents": {f"x{d}": 1 for d in range(129)}}, "from 1 to 128, not 129"),
        ({"extents": {"x": (2, 1)}}, r"extents.x: must be \(low, high\)"),
        ({"extents": {"x": (1, 1)}}, "extents.x: must be a range whose half is from"),
        ({"extents": {"x": 0}}, "extents.x: must be a range whose half is from"),
        ({"extents": {"x": math.inf}}, "extents.x: it must be a finite number"),
        ({"actions": 10**9}, "from 1 to 256"),
        ({"actions": "left"}, "list of names in quotes"),
        ({"actions": [-1, 1]}, "list of names in quotes"),
        ({"actions": ["up", "up"]}, "'up' twice"),
        ({"success": 100}, "success: must be fastcog.Survive"),
        ({"step": None}, "step: must be a function"),
        ({"train_start": (0, 0, 0)}, "for each of x, v, but has 3"),
        ({"test_start": {"x": 0, "vv": 0}}, "test_start: unknown name 'vv'"),
        ({"params": {"my mass": 1}}, "can read as p.NAME, not 'my mass'"),
        ({"params": {"mass": "heavy"}}, "params.mass: should be a valid number"),
        ({"params": {"mass": 3}, "limits": {"mass": (0, 1)}}, "mass must be from 0 to 1"),
        ({"periods": {"y": 1}}, "periods: unknown name 'y'"),
        ({"observe": lambda state: state}, "needs train_start"),
        ({"state_names": ["a"]}, "needs observe"),
    ],
)
def test_a_bad_declaration_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        make(**changes)


CALLS, calls = count(), 0


def counts_calls(p, state, action, rng):
    global calls
    calls += 1
    return state, 0, False


def assigns(p, state, action, rng):
    state[0] += 1


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda s, a: s, r"must take the arguments \(params, state, action, rng\)"),
        (lambda p, s, a, r: (s, 0), r"must return \(next state, reward, terminal\)"),
        (lambda p, s, a, r: (s[:1], 0, False), r"a state of the form \(x, v\)"),
        (lambda p, s, a, r: (np.zeros((2, 1)), 0, False), r"gave x = \[0.\]"),
        (lambda p, s, a, r: (s, False, -1), "True or False for terminal, not -1"),
        (lambda p, s, a, r: ((0, math.nan), 0, False), "gave v = nan"),
        (lambda p, s, a, r: ((s[0] * 1e30, 0), 0, False), "gave x = .*e.5., which is not"),
        (lambda p, s, a, r: (s, -math.inf, True), "gave reward = -inf"),
        (lambda p, s, a, r: (s, 1 / a, False), r"action 0, raised Zero.*own_tasks.py, line \d+"),
        (lambda p, s, a, r: (s, p.mass, False), "no attribute 'mass'"),
        (assigns, "the state is a tuple"),
        (lambda p, s, a, r: (s, r.normal(), False), r"as in fastcog.normal\(rng\)$"),
        (lambda p, s, a, r: (s, fastcog.choice(r, 3), False), r"fastcog.choice\(rng, weights\)$"),
        (lambda p, s, a, r: (s, fastcog.poisson(2, r), False), r"fastcog.poisson\(rng, mean\)$"),
        (lambda p, s, a, r: (fastcog.rk4(lambda t, y: y, s, 1), 0, False), r"where rates\(state,"),
        (lambda p, s, a, r: (fastcog.rk4(lambda y: -y, s, 1), 0, False), r"line \d+\)$"),
        (counts_calls, "hidden state, in the variable calls"),
        (lambda p, s, a, r: (s, next(CALLS), False), "two answers, so it has hidden state"),
        (lambda p, s, a, r: (s, random.random(), False), "random generator of its own"),
        (lambda p, s, a, r: (s, np.random.rand(), False), "random generator of its own"),
    ],
)
def test_the_checker_names_a_mistake_in_the_step(step, message):
    with pytest.raises(InputError, match=message) as caught:
        fastcog.learn(make(step=step, compiled=True))
    assert "\n" not in str(caught.value)


def test_the_checker_tries_starts_and_observations():
    with pytest.raises(InputError, match=r"test_start must return a state of the form \(x, v\)"):
        get_task(make(test_start=lambda p, rng: 0.0))
    with pytest.raises(InputError, match=r"observe, .* an observation of the form \(x, v\)"):
        get_task(make(observe=lambda state: state[:1], train_start=(0, 0)))


FORCES = [-1, 0.5]


def loosely_typed(p, state, action, rng):
    wave = np.sin(np.array(state)) + np.cos(state[0])
    after = [wave[0] + FORCES[action], math.sin(p.plot) * math.cos(7) + fastcog.normal(rng)]
    return after, int(fastcog.uniform(rng, 0, 9)), np.bool_(action)


def test_loose_types_and_noise_compile_to_what_python_gives():
    # `plot` is also a lazy attribute of the module that the step reads.
    task = make(
        step=loosely_typed,
        params={"plot": 2},
        train_start=lambda p, rng: np.arange(2),
        test_start=(3, 4),
        compiled=True,
    )
    params, call, rng = task.bindings()["Params"](2.0), prober(get_task(task)), streams(1, 5)[0]
    assert call("test_start", (2.0,), (0.0, 0.0), 0, rng) == (3, 4)
    for action in (0, 1):
        after, *rest = loosely_typed(params, (0.0, 1.0), action, rng.copy())
        found = call("step", (2.0,), (0.0, 1.0), action, rng)
        assert found == pytest.approx((*after, *map(float, rest)), abs=1e-14)


def oddly_named(p, state, action, rng):
    θ = state[0] + p.θ + p.µ + p._hidden + p.index + p.count + p.self + p.match + p.g - p.G
    return (θ * range, state[1]), 0, True


def test_any_identifier_can_name_a_parameter_or_a_variable():
    names = ["θ", "\N{MICRO SIGN}", "_hidden", "index", "count", "self", "match", "g", "G"]
    step = FunctionType(oddly_named.__code__, {"range": 2.0})
    task = make(
        step=step,
        extents={"θ": 1, "_class": 1},
        params={name: 2.0**i for i, name in enumerate(names)},
        compiled=True,
    )
    for target in (CPU, PYTHON):
        call = prober(get_task(task), target)
        given = tuple(task.params.values()), (1.0, 0.0), 0, streams(1, 0)[0]
        assert call("step", *given)[0] == 2 * (1 + 255 - 256)
    changed = {"_hidden": 5, "G": 1, "\N{MICRO SIGN}": 0}
    policy = ALWAYS_RIGHT.model_copy(update={"params": changed})
    result = fastcog.trial(policy, task=replace(task, compiled=False), start=(0, 0))
    assert result.final_state[0, 0] == 2 * (255 + 1 - 2 - 1)


PRICES = np.arange(60.0)


def priced(p, state, action, rng):
    x = np.clip(state[0] + 1, -5, 500)
    return (x, x > 0), float(x > 0) * PRICES[int(x)] > 2, False


@pytest.mark.parametrize("compiled", [True, False])
def test_booleans_are_numbers_and_a_late_bad_index_is_named(compiled, tier):
    task = make(step=priced, train_start=(0, 0), compiled=compiled)
    result = fastcog.trial(ALWAYS_RIGHT, task=task, steps=59, trials=9)
    assert (result.returns.tolist(), result.final_state[0].tolist()) == ([57] * 9, [59, 1])
    message = r"task raised IndexError: .*tasks.py, line \d+\), from state \(59, 1\) with action 1"
    for trials in (1, 9):
        with pytest.raises(InputError, match=message):
            fastcog.trial(ALWAYS_RIGHT, task=task, steps=60, trials=trials)


def faulty(p, state, action, rng):
    """Each fault comes too late for the checker, at a step that the noise decides."""
    x, n = state[0] + fastcog.uniform(rng, 0, 1), int(state[0] > 60)
    if p.fault == 0:
        return (x, 7 // (1 - n)), 0, False
    if p.fault == 1:
        return (x, max(0.0, math.sqrt(1 - 2 * n * (fastcog.uniform(rng, 0, 1) < 0.01)))), 0, False
    if p.fault == 2:
        return (x, 2 ** (64 * n) % 5), 0, False
    return (x, 1 - n), 0, False


def faulty_task(fault):
    def inverse(state):
        return state[0], 1 / (state[1] + (state[0] < 30))

    fields = {"params": {"fault": fault}, "train_start": (0, 1), "compiled": True}
    return make(step=faulty, observe=inverse, **fields)


@pytest.mark.parametrize("trials", [1, 40])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (0, r"ZeroDivisionError: .*line \d+\), from state \(60\.\d+, 7\) with action 1"),
        (1, r"ValueError: .*line \d+\), from state"),
        (
            2,
            r"OverflowError: .* 64 bits, so use a float \(.*line \d+\), from state \(60\.",
        ),
    ],
)
def test_a_late_exception_stops_a_compiled_run(fault, message, trials, tier):
    task = faulty_task(fault)
    assert fastcog.trial(ALWAYS_RIGHT, task=task, steps=60, trials=trials).capped.all()
    with pytest.raises(InputError, match=f"task raised {message}"):
        fastcog.trial(ALWAYS_RIGHT, task=task, steps=9999, trials=trials)


@pytest.mark.parametrize("trials", [1, 40])
def test_so_does_one_in_observe(trials, tier):
    task = faulty_task(3)
    with pytest.raises(InputError, match=r"ZeroDivisionError: .*line \d+\), from state \(60\."):
        fastcog.trial(ALWAYS_RIGHT, task=task, steps=9999, trials=trials)
    with pytest.raises(InputError, match="ZeroDivisionError"):
        fastcog.trial(ALWAYS_RIGHT, task=task, steps=1, trials=trials, start=(40, 0))


def ordinary(p, state, action, rng):
    x, v = state
    v += ((2 * action - 1) / p.mass - math.sin(x) * v**2) * 0.1 + fastcog.uniform(rng, 0, 0.1)
    return (x + v, np.clip(v, -5, 5)), -math.sqrt(1 + x * x), abs(x) > 3


@pytest.mark.skipif(not get_host_cpu_features().get("avx2"), reason="LLVM's choice is by processor")
def test_the_checks_leave_an_ordinary_step_on_the_vector_path(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))  # cached code cannot be shown
    task = make(step=ordinary, params={"mass": 2}, compiled=True)
    room = aligned(1, lanes.lanes_dtype(2, 1)), streams(lanes.LANES, 0)
    slots = {"VARIED": False, "SEEN": 0, "find_in_lanes": lanes.load_nothing}
    kernel = link(lanes.run_ticks, task.bindings() | slots)
    kernel(Field(0, None, np.zeros((1, 1)), *room), 0, 0, 0)
    (code,) = kernel.function.inspect_llvm().values()
    assert len(re.findall(r"call .*llvm\.sqrt\.v\d+f64", code)) >= 2  # narrow, and wide


def test_the_checker_refuses_a_task_that_compiles_to_something_else(monkeypatch):
    wrong = OPERATIONS["tanh"]._replace(floats=OPERATIONS["sinh"].floats)
    monkeypatch.setitem(OPERATIONS, "tanh", wrong)
    task = make(step=lambda p, s, a, r: (s, 1234.5 * math.tanh(s[0]), False), compiled=True)
    monkeypatch.setattr("fastcog_kernels.cpu.calls.remembered", lambda key, make: make())
    with pytest.raises(InputError, match=r"gives \(.*\) in Python but \(.*\) when compiled"):
        get_task(task)


def late_nan(p, state, action, rng):
    return (state[0] + 1, math.nan if state[0] > 40 else 0.0), 0, False


def test_a_state_that_turns_nan_late_stops_the_run_with_its_cause():
    task = make(step=late_nan, train_start=(0, 0))
    with pytest.raises(InputError, match=r"NaN, .* from state \(41, 0\) with action"):
        fastcog.learn(task)
    with pytest.raises(InputError, match=r"from state \(41, 0\) with action 1"):
        fastcog.trial(ALWAYS_RIGHT, task=task)


def test_a_terminal_state_may_be_nan():
    task = make(step=lambda p, s, a, r: ((math.nan, 0), -1, True))
    assert fastcog.trial(ALWAYS_RIGHT, task=task, trials=2).returns.tolist() == [-1, -1]
