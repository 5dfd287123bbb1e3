"""Plants as people write them: each is compiled and gives Python's answer, or says why not."""

import math
import pickle
import sys
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import ModuleType

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import fastcog
from fastcog.tasks.own.graphs import graphs
from fastcog.tasks.own.probing import prober
from fastcog_kernels.core.rng import streams


def always(action, size=2, **fields):
    partition = fastcog.Prototypes(scale=(1,) * size, prototypes=[(0,) * size])
    return fastcog.Policy(task="own:task", partition=partition, action=(action,), **fields)


def make(step, **fields):
    return fastcog.Task(step=step, **{"extents": {"x": 1, "v": 1}, "actions": 2} | fields)


def stepped(task, state=(1.0, 2.0), **changes):
    task = fastcog.get_task(task)
    assert task.compiled
    params = tuple(task.parameters(changes).values())
    return prober(task)("step", params, state, 1, streams(1, 0)[0])


GEARS = [(10.0, 3.0, 0.90), (20.0, 2.0, 0.92), (30.0, 1.4, 0.94), (1e9, 1.0, 0.96)]


def gears(p, s, a, rng):
    y = np.array(s)
    for top, ratio, efficiency in GEARS:
        rpm = np.clip(y[1] * ratio * 100.0, 800.0, 6000.0)
        torque = np.interp(rpm, [800.0, 3000.0, 6000.0], [100.0, 200.0, 150.0])
        push = (a + 1) * 0.5 * torque * ratio * efficiency / 0.3
        drag = 0.4 * y[1] * np.abs(y[1]) + 100.0 * np.tanh(y[1])
        rates = np.array([y[1], (push - drag) / 1000.0])
        middle = y + 0.05 * rates
        rates = np.array([middle[1], (push - 0.4 * middle[1] * np.abs(middle[1])) / 1000.0])
        fuel = 1e-6 * rpm * torque * (a + 1) / efficiency
        if y[1] < top:
            break
    return y + 0.1 * rates, -fuel, False


def test_a_long_loop_with_a_break_goes_through_every_gear():
    task = make(gears, train_start=(0, 0))
    result = fastcog.trial(always(1), task=task, steps=300, trials=1)
    assert task.compiled
    assert (result.final_state[0, 0], result.returns[0]) == pytest.approx((460.3, -316.5), abs=0.05)


def convoy(p, s, a, rng):
    places = np.array([[s[0], s[1]], [s[2], s[3]]])
    places[:, 0] += 0.1
    if places[0, 0] > 10:
        places -= places[0]
    return places.ravel(), -np.std(places[:, 0]), False


def test_a_change_in_place_reads_what_it_overlaps_first():
    task = make(convoy, extents=dict.fromkeys("abcd", 12), train_start=(0, 0, -1, 0))
    result = fastcog.trial(always(1, 4), task=task, steps=300, trials=1)
    assert (task.compiled, result.returns[0]) == (True, pytest.approx(-150))


def test_an_endless_loop_stops_with_its_line():
    def step(p, state, action, rng):
        x = state[0] + 1
        while x > 50:
            x += 1
        return (x, 0), 0, False

    message = r"over 1,000,000 turns .*\(test_plants.py, line \d+\), from state \(50, 0\)"
    with pytest.raises(fastcog.InputError, match=message):
        fastcog.trial(always(1), task=make(step, train_start=(0, 0)), steps=99, trials=1)


def linear(p, state, action, rng):
    return p.A @ np.array(state) + p["B"] * action, p["cost"], False


LINEAR = {"A": np.array([[1.0, 2], [3, 4]]), "B": [0.5, 0.25], "cost": -1}


def test_an_array_of_parameters_is_stored_by_its_elements(tmp_path):
    task = make(linear, params=LINEAR, limits={"B[1]": (0, 1)}, train_start=(1, 2))
    assert list(task.params) == ["A[0][0]", "A[0][1]", "A[1][0]", "A[1][1]", "B[0]", "B[1]", "cost"]
    assert stepped(task) == stepped(replace(task, name="copy")) == (5.5, 11.25, -1, 0)
    assert stepped(task, **{"A[1][0]": 0})[1] == 8.25
    always(1, params={"B[0]": 1}).save(tmp_path / "policy.json")
    result = fastcog.trial(tmp_path / "policy.json", task=task, steps=1, trials=1)
    assert result.final_state.tolist() == [[6, 11.25]]
    with pytest.raises(fastcog.InputError, match="A needs every element"):
        make(linear, params={"A[1]": 1})


@dataclass(frozen=True)
class Rig:
    mass: float = 2
    gains: np.ndarray = field(default_factory=lambda: np.array([1.0, 10.0]))
    substeps: int = 3
    name: str = "rig"
    weight: float = field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "weight", 10 * self.mass)

    @property
    def inverse(self):
        return 1 / self.mass


def rigged(p, state, action, rng):
    x = state[0]
    for _ in range(p.substeps):
        x += p.inverse
    return (x, p.gains @ state), p.weight + p["mass"], False


def test_a_dataclass_of_parameters_keeps_its_constants_and_what_it_derives():
    task = make(rigged, params=Rig())
    assert task.params == {"mass": 2, "gains[0]": 1, "gains[1]": 10}
    for copy in (task, replace(task, name="copy"), pickle.loads(pickle.dumps(task))):
        assert stepped(copy) == (2.5, 21, 22, 0)
        assert stepped(copy, mass=0.5) == (7, 21, 5.5, 0)


@pytest.mark.parametrize("compiled", [True, False])
def test_observe_may_read_the_parameters(compiled):
    task = make(
        lambda p, state, action, rng: ((state[0] + 2 * action - 1, 0), 0, False),
        observe=lambda p, state: (state[0] - p.target, 0),
        params={"target": 0},
        train_start=(0, 0),
        compiled=compiled,
    )
    partition = fastcog.Prototypes(scale=(1, 1), prototypes=[(-1, 0), (1, 0)])
    policy = fastcog.Policy(task="own:task", partition=partition, action=(1, 0))
    for changes in ({"target": 7.5}, {"target": "7.2:7.8"}):
        result = fastcog.trial(policy, task=task, steps=20, trials=3, settings=changes)
        assert result.final_state[:, 0].tolist() == [8] * 3


def test_a_step_may_return_what_np_where_gives_for_single_numbers():
    task = make(lambda p, s, a, rng: ((np.where(a, s[1], 0), 0), np.where(a, 3, 4), False))
    assert stepped(task) == (2, 0, 3, 0)


def test_a_cached_property_goes_to_a_worker():
    class Tank:
        area = cached_property(lambda self: 4.0)

    tank = Tank()
    task = make(lambda p, s, a, rng: (s, tank.area, False))
    assert stepped(pickle.loads(pickle.dumps(task)))[2] == 4


def priced(config):
    return config.PRICE


def test_a_change_to_anything_that_the_step_reaches_changes_its_code(monkeypatch):
    config = ModuleType("config")
    config.DT, config.PRICE = 0.5, 2.0
    monkeypatch.setitem(sys.modules, "config", config)
    task = make(lambda p, s, a, rng: ((s[0] + config.DT, 0), priced(config), False))
    digests = set()
    for config.PRICE in (2.0, 3.0):
        assert fastcog.trial(always(1), task=task, steps=1, trials=1).returns[0] == config.PRICE
        digests.add(graphs(task).digest)
    assert len(digests) == 2
    assert stepped(pickle.loads(pickle.dumps(task)))[2] == 3


def solved(p, state, action, rng):
    return solve_ivp(lambda t, y: -y, (0, 1), state, rtol=1e-8).y[:, -1], 0, False


def unique(p, state, action, rng):
    return np.unique(state)[[0, -1]] / math.e, 0, False


@pytest.mark.parametrize(("step", "remedy"), [(solved, "fastcog.rk4"), (unique, "docs/tasks.md")])
def test_a_step_that_cannot_be_traced_runs_in_python_and_says_so_once(step, remedy, caplog):
    task = make(step, train_start=(1, 2))
    for _ in range(2):
        result = fastcog.trial(always(1), task=task, steps=1, trials=1)
        assert result.final_state[0] == pytest.approx([1 / math.e, 2 / math.e], 1e-5)
    [text] = caplog.messages
    line = f"(test_plants.py, line {step.__code__.co_firstlineno + 1})"
    assert all(part in text for part in ("plain Python", line, remedy, "compiled=False"))
    assert not task.compiled
    assert fastcog.get_task(replace(task, step=gears)).compiled
