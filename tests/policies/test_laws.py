"""A policy with laws: its file, its calls, and how it meets a task."""

import json

import numpy as np
import pytest

import fastcog
from exported import partitions
from fastcog import Hyperplane, InputError, Law, Policy
from fastcog.policies.policy import open_policy, task_fields
from written_laws import BOUNDS, SWING_UP, laws_on, linear, plant

PLANE = Hyperplane(weights=[1, -0.5])
STATES = np.random.default_rng(0).uniform(-3, 3, (200, 2))
LAW = {"offset": [0], "gains": [[1, 2, 3]]}


def floats(*shape, dtype="float32"):
    return {"kind": "array", "shape": shape, "dtype": dtype}


def test_the_sample_opens_whole_and_acts(tmp_path):
    policy = Policy.load(SWING_UP)
    policy.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == SWING_UP.read_text()
    assert (policy.version, policy.act([1, 0, 0]), policy.act([-1, 0, 0])) == (3, 0, 1)
    assert policy([-1, 0, 2]).dtype == np.float32
    assert policy([-1, 0, 2])[0] == np.float32(0.0625 + 0.3753)
    assert [policy([0.8, sin, 0])[0] for sin in (-0.6, 0.6)] == [2, -2]
    assert policy.law_table()[1].tolist() == [[0.0625, 0, 0, 0.18765]]


def test_sorting_a_files_keys_keeps_the_order_of_the_inputs(tmp_path):
    policy, path = laws_on(PLANE, inputs={"z": (-1, 1), "a": (0, 1 / 3)}), tmp_path / "a.json"
    policy.save(path)
    fields = json.loads(path.read_text())
    path.write_text(json.dumps(fields, sort_keys=True))
    assert list(Policy.load(path).inputs.items()) == [("z", (-1, 1)), ("a", (0, 1 / 3))]
    path.write_text(json.dumps(fields | {"inputs": policy.inputs}))
    with pytest.raises(InputError, match="inputs should be a list"):
        Policy.load(path)


def test_a_law_is_the_clipped_product():
    policy = laws_on(partitions()["few"])
    laws = policy.law_table()[policy.act(STATES)]
    wanted = laws[:, :, 0] + np.einsum("nmd,nd->nm", laws[:, :, 1:], STATES)
    called = np.array([policy(state) for state in STATES])
    np.testing.assert_allclose(called, np.clip(wanted, [-1, -0.7], [2, 0.1]), atol=1e-15)
    assert 0.2 < (called == [-1, 0.1]).any(axis=1).mean() < 0.8
    assert policy._inputs_of(STATES).tolist() == called.tolist()


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_rounding_stays_inside_a_box(dtype):
    low, high = np.array([-0.1, 0.7], dtype)
    inputs = dict.fromkeys("ab", (float(low), float(high)))
    policy = laws_on(PLANE, inputs=inputs, action_space=floats(2, 1, dtype=dtype))
    given = np.array([policy(5 * state) for state in STATES])
    assert (given.dtype, given.shape[1:], given.min(), given.max()) == (dtype, (2, 1), low, high)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": None}, "laws and inputs go together"),
        ({"laws": None}, "laws and inputs go together"),
        ({"laws": []}, "at least 1"),
        ({"controls": [1, 2]}, "has no controls"),
        ({"values": [[1], [2]]}, "has no values"),
        ({"laws": [LAW]}, "no entry for the action 1"),
        ({"laws": [LAW, LAW | {"gains": [[1, 2]]}]}, "law 1 needs 1 by 3 gains"),
        ({"laws": [LAW, LAW | {"offset": [0, 0]}]}, "a row for each entry of offset"),
        ({"laws": [LAW, LAW | {"offset": [float("nan")]}]}, r"laws\[1\].*offset"),
        ({"laws": [LAW, LAW | {"gains": [[1, 2, 1e51]]}]}, r"laws\[1\].*gains"),
        ({"laws": [Law(**LAW)] * 65_537}, "262,144 numbers"),
        ({"inputs": {"torque": [2, -2]}}, "low bound of 'torque'"),
        ({"inputs": {"a": [0, 1], "b": [0, 1]}}, "law 0 needs 2 by 3 gains"),
        ({"inputs": [{"name": "a", "low": 0, "high": 1}] * 2}, "a name of its own"),
        ({"inputs": [{"name": "a", "low": 0}]}, "high: is missing"),
        ({"inputs": [[0, 1]]}, "each with a name, low and high"),
        ({"action_space": floats(2)}, "action_space of 1 float"),
        ({"action_space": floats(1, dtype="int8")}, "action_space of 1 float"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(InputError, match=message):
        Policy(**json.loads(SWING_UP.read_text()) | changes)


def test_a_task_supplies_the_inputs():
    task = plant()
    assert linear(task, [0, 0], np.eye(2)).inputs == task_fields(task)["inputs"] == BOUNDS
    assert task_fields(task.with_controls(((0, 0), (1, 0))))["inputs"] is None


def test_inputs_and_gains_follow_the_tasks_order():
    policy = laws_on(PLANE)
    task = plant(extents={"y": 1, "x": 1}, inputs=dict(reversed(BOUNDS.items())))
    opened, _ = open_policy(policy, task)
    assert list(opened.inputs.items()) == list(task.inputs.items())
    for state in STATES:
        assert opened(state[::-1]) == pytest.approx(policy(state)[::-1], abs=1e-15)


def test_a_policy_keeps_its_own_narrower_bounds():
    policy = linear(plant(), [5, -5], np.zeros((2, 2)))
    wider = plant(inputs={"left": 9, "right": 9})
    assert fastcog.trajectory(policy, task=wider, steps=1).inputs.tolist() == [[2, -0.7]]
    weak = Policy.load(SWING_UP)._changed(inputs={"torque": (-0.5, 0.25)})
    inputs = fastcog.trajectory(weak, steps=200, start=[1, 5]).inputs
    assert (inputs.min(), inputs.max()) == (-0.5, 0.25)


def test_laws_replace_a_tasks_table():
    assert open_policy(laws_on(PLANE), plant(controls=[(0, 0), (1, 0)]))[1].continuous


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"inputs": None, "actions": 3, "units": {}}, "has laws, but plant has no continuous"),
        ({"inputs": {"left": 3, "up": 3}}, "plant has no 'right', and the policy has no 'up'"),
        ({"inputs": {"left": 1, "right": 1}}, "takes 'left' from -1.0 to 1.0, but the policy"),
    ],
)
def test_laws_that_do_not_fit_their_task(fields, message):
    with pytest.raises(InputError, match=message):
        open_policy(laws_on(PLANE), plant(**fields))


def test_a_table_still_acts_on_a_task_with_inputs():
    fields = {"partition": PLANE, "action": [1, 0], "task": "own:plant"}
    table = Policy(**fields, controls=[(-1, 0), (2, 0.1)])
    assert open_policy(table, plant())[1].controls == table.controls
    with pytest.raises(InputError, match="needs laws or controls"):
        open_policy(Policy(**fields), plant())
    old = Policy(task="gym:Pendulum-v1", partition=Hyperplane(weights=[0, 0, 1]), action=[0, 2])
    assert (open_policy(old)[1].controls, old([1, 0, 1])[0]) == (((-2,), (0,), (2,)), 2)


def test_a_policy_made_with_a_task_gives_that_tasks_controls():
    task = plant(controls=[[-1, 0.1], [2, 0]])
    halves = Hyperplane(weights=[1.0] + [0.0] * (len(task.extents) - 1))
    policy = Policy(task=task, partition=halves, action=[0, 1])
    seen = [[sign] * len(task.extents) for sign in (-1.0, 1.0)]
    assert [list(policy(x)) for x in seen] == [[-1, 0.1], [2, 0]]
