"""A table of controls, on own and built-in tasks."""

import pickle
from dataclasses import replace

import pytest

import fastcog
from fastcog import InputError, Policy, Prototypes, Return, Task
from fastcog.tasks import builtin
from fastcog.tasks.controls import table
from fastcog.tasks.registry import label


def glide(p, state, control, rng):
    return (state[0] + control[0], state[1] + control[1]), -1.0, state[0] > 2


GLIDER = Task(
    name="glider",
    step=glide,
    extents={"x": 4, "y": 4},
    controls=[(-1, 0), (0.5, 0.25)],
    success=Return(-9, steps=10),
    test_start=(0, 0),
    compiled=False,
)
ROWS = tuple((float(row), -0.1 * row) for row in range(7))


@pytest.mark.parametrize(
    "typed",
    ["-2,0,2", " -2 ; 0; 2e0;", "[-2, -0.0, 2]", [-2, 0, 2], [[-2], [0], [2]], "(-2);(0);(2)"],
)
def test_a_table_as_people_type_it(typed):
    assert repr(table(typed)) == "((-2.0,), (0.0,), (2.0,))"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("1,2;3", "the same number of entries"),
        ("1,nan", "finite number"),
        ("", "finite number"),
        ([], "number of controls"),
        ("1,2;1,2.0", "1,2 is given twice"),
        (range(257), "from 1 to 256"),
        ("1,2,3", "has 2 numbers, not 1: put ; between controls"),
    ],
)
def test_a_bad_table_is_refused(typed, message):
    with pytest.raises(InputError, match=message):
        fastcog.learn(GLIDER, settings={"controls": typed})


def test_actions_and_controls_must_agree():
    assert GLIDER.actions == ("-1,0", "0.5,0.25")
    with pytest.raises(InputError, match="a row for each of 3 actions"):
        replace(GLIDER, actions=3)
    with pytest.raises(InputError, match="needs actions, controls or inputs"):
        replace(GLIDER, actions=None, controls=None)
    with pytest.raises(InputError, match="pole has discrete actions"):
        fastcog.learn("pole", settings={"controls": "1,2"})


def test_the_step_gets_the_row_of_the_policys_own_table():
    partition = Prototypes(scale=(1, 1), prototypes=[(0, 0)])
    for controls, action, row in [(None, 1, (0.5, 0.25)), *((ROWS, *x) for x in enumerate(ROWS))]:
        policy = Policy(task="own:glider", partition=partition, action=[action], controls=controls)
        assert tuple(fastcog.trial(policy, task=GLIDER, steps=1, trials=1).final_state[0]) == row
        assert policy((0, 0)) == (row if controls else action)


def test_a_sweep_may_vary_the_table():
    tables = [[[-1, 0], [1, 0]], [[-1, 0], [0, 1], [2, 0]]]
    options = {"preset": "thesis", "settings": {"max_trials": 2}, "seeds": 1}
    runs = fastcog.sweep(GLIDER, grid={"controls": tables}, **options)
    for run, given in enumerate(tables):
        assert runs.policy(run).controls == table(given)
        assert len(runs.policy(run).values[0]) == len(given)


def test_a_built_in_task_is_still_built_in_with_other_controls(monkeypatch):
    given = builtin.BuiltIn(**vars(GLIDER))
    monkeypatch.setitem(builtin.BUILT_IN, "glider", given)
    other = given.with_controls(ROWS)
    assert (label(other), other.controls, len(other.actions)) == ("glider", ROWS, 7)
    assert pickle.loads(pickle.dumps(other)) is other
    assert other.with_controls(given.controls) is given
    assert label(replace(other)) == "own:glider"


FREE = replace(GLIDER, controls=None, inputs={"u": 1, "w": (0, 0.5)}, units={"u": "V"})


def test_a_table_is_in_force_until_it_is_taken_away():
    assert (FREE.continuous, FREE.actions) == (True, ())
    assert FREE.inputs == {"u": (-1, 1), "w": (0, 0.5)}
    assert FREE.default_controls == tuple((u, w) for u in (-1, 0, 1) for w in (0, 0.25, 0.5))
    both = FREE.with_controls(GLIDER.controls)
    assert (both.continuous, both.actions, both.inputs) == (False, GLIDER.actions, FREE.inputs)
    assert both.default_controls == GLIDER.controls
    assert (both.bindings()["INPUTS"], FREE.bindings()["INPUTS"]) == (0, 2)
    assert pickle.loads(pickle.dumps(both)).without_controls().continuous
    assert GLIDER.without_controls() is GLIDER


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"inputs": {"u": (1, 1)}}, "inputs.u"),
        ({"inputs": {"u": (2, 1)}}, "inputs.u"),
        ({"inputs": {"u": (0, float("inf"))}}, "inputs.u"),
        ({"inputs": {" ": 1}}, "some text"),
        ({"inputs": [(0, 1)]}, "inputs"),
        ({"inputs": {f"u{i}": 1 for i in range(129)}}, "to 128"),
        ({"units": {"z": "V"}}, "z"),
        ({"actions": 2}, "with inputs has no actions"),
        ({"controls": [1, 2]}, "has 2 numbers, not 1"),
        ({"controls": [(0, 0), (0, 0.6)]}, "0,0.6 is outside .* w must be from 0 to 0.5"),
    ],
)
def test_bad_inputs_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        replace(FREE, **fields)
