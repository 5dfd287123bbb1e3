"""Exported C and Python act exactly as the policy does."""

import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import fastcog
from exported import (
    along_borders,
    compiled,
    doubles,
    in_c,
    in_python,
    module,
    partitions,
    policy_on,
)
from fastcog import Hyperplane, InputError, Policy, Prototypes
from sweep_kit import TESTS, command

SAMPLES = TESTS / "samples"
PUCK, RESULTS = SAMPLES / "policy-1-handwritten.json", SAMPLES / "results-v1.h5"
PARTITIONS = partitions()
EXTREMES = 0.0, -5e-324, 1e-160, 3e-155, -1e18, 1e153, -1e200, sys.float_info.max
LANGUAGES = pytest.mark.parametrize("exported", [in_c, in_python])


@pytest.fixture(autouse=True)
def _in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def hard_states(policy):
    random = np.random.default_rng(2).uniform(-3, 3, (200, 2))
    ties, extremes = product(np.arange(-6, 7) / 4, repeat=2), product(EXTREMES, repeat=2)
    return np.concatenate([random, along_borders(policy, random), [*ties], [*extremes]])


@LANGUAGES
@pytest.mark.parametrize("kind", PARTITIONS)
def test_the_same_action_everywhere(kind, exported, tmp_path):
    policy = policy_on(PARTITIONS[kind], "own:plant", actions=200)
    act, states = exported(policy, tmp_path), hard_states(policy)
    assert [*map(act, states.tolist())] == policy.act(states).tolist()


@pytest.mark.parametrize("kind", ["few", "circle", "plane"])
def test_the_optimiser_changes_nothing(kind, tmp_path):
    policy = policy_on(PARTITIONS[kind])
    act, states = in_c(policy, tmp_path, "-O3", "-ffp-contract=fast"), hard_states(policy)
    assert [*map(act, states)] == policy.act(states).tolist()


def test_those_states_would_catch_ordinary_arithmetic():
    policy = policy_on(partition := PARTITIONS["pair"])
    states = along_borders(policy, np.random.default_rng(2).uniform(-3, 3, (200, 2)))
    distances = (((states[:, None] - partition.prototypes) / partition.scale) ** 2).sum(2)
    assert (distances.argmin(1) != policy.act(states)).sum() > 50


@LANGUAGES
@pytest.mark.parametrize("size", [1e-160, 2e-154, 1e50])
def test_distances_that_underflow_or_are_huge(size, exported, tmp_path):
    rng = np.random.default_rng(3)
    points, states = (size * rng.uniform(-1, 1, (count, 2)) for count in (5, 200))
    policy = policy_on(Prototypes(scale=[1, 1], prototypes=points.tolist()), "own:plant", 5)
    states = np.concatenate([states, along_borders(policy, states)])
    assert [*map(exported(policy, tmp_path), states)] == policy.act(states).tolist()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_number_that_is_not_finite_gets_no_action(bad, tmp_path):
    assert in_c(PUCK, tmp_path)([0, bad]) == -1
    for observation in ([0, bad], [0], [0, 0, 0]):
        with pytest.raises(ValueError, match="needs 2 finite numbers"):
            in_python(PUCK, tmp_path)(observation)


def test_python_needs_only_the_standard_library():
    fastcog.export(PUCK, out="rule.py")
    code = "import sys; sys.path.append('.'); import rule; print(rule.act([-1, 0]))"
    assert subprocess.check_output([sys.executable, "-I", "-S", "-c", code]).strip() == b"1"


def test_the_comment_gives_the_order_and_units():
    for name in ("pole.c", "pole.py"):
        fastcog.export(SAMPLES / "policy-1-learned.json", out=name)
        rows = [line.split()[1:] for line in Path(name).read_text().splitlines()]
        assert ["3", "theta_dot", "rad/s", "-3.316", "to", "3.316"] in rows
        assert ["1", "right"] in rows


@pytest.mark.parametrize("controls", [None, [[-1.5], [0.1], [2]]])
def test_controls_come_from_the_policy_or_else_its_task(controls, tmp_path):
    plane = Hyperplane(weights=[0, 0, 1])
    policy = Policy(task="gym:Pendulum-v1", partition=plane, action=[0, 2], controls=controls)
    fastcog.export(policy, out="act.c")
    library, control = compiled(tmp_path / "act.c"), doubles([7])
    assert (library.fastcog_control(doubles([0, 0, np.nan]), control), *control) == (-1, 7)
    for state in ([1, 0, -1], [1, 0, 1]):
        assert library.fastcog_control(doubles(state), control) == policy.act(state)
        assert [*control] == module(policy, tmp_path)["policy"](state) == policy(state).tolist()


def test_spaces_are_read_and_written_as_by_the_policy(tmp_path):
    number, pair = {"kind": "discrete", "start": -1}, {"kind": "array", "shape": [2, 1]}
    inner = {"kind": "tuple", "parts": [pair | {"dtype": "int8"}]}
    nested = {"kind": "dict", "keys": ["z", "a"], "parts": [number, inner]}
    fields = {"task": "gym:Odd-v0", "partition": Hyperplane(weights=[1, 0, -1]), "action": [0, 1]}
    controls, seen = [[0, 1, 2], [1, 3, 4]], {"a": (np.array([[5], [0]]),), "z": np.int64(1)}
    policy = Policy(**fields, controls=controls, observation_space=nested, action_space=nested)
    call = module(policy, tmp_path)["policy"]
    call(seen).clear()
    assert call(seen) == {"z": 1, "a": ([[3], [4]],)}
    for lacking in ({"z": 1}, seen | {"z": None}, [1, 5, 0]):
        with pytest.raises(ValueError, match="observation"):
            call(lacking)
    assert "2      a[0][1][0]" in Path("act.py").read_text()
    assert in_c(policy, tmp_path)([1, 5, 0]) == 1
    counted = Policy(**fields | {"partition": Hyperplane(weights=[1])}, action_space=number)
    assert [module(counted, tmp_path)["policy"](x) for x in (0, np.int64(3))] == [-1, 0]


def test_a_control_that_its_type_cannot_hold_is_refused():
    space, plane = {"kind": "array", "shape": [1], "dtype": "float16"}, Hyperplane(weights=[1])
    fields = {"controls": [0, 1e9], "action_space": space}
    with pytest.raises(InputError, match="too large"):
        fastcog.export(Policy(task="own:a", partition=plane, action=[0, 1], **fields), out="a.py")


def test_the_command_takes_a_policy_or_a_run(capsys, tmp_path):
    policy, state = fastcog.export(RESULTS, run=1), [0.1] * 4
    state = state[: policy.partition.dimensions]
    for words in ((RESULTS, "--run=1", "--out=a.json"), ("a.json", "--out=B.PY")):
        assert command(capsys, "export", *words)[::2] == (0, "")
    assert command(capsys, "export", RESULTS, "--run=1", "--out=a.c")[0] == 0
    assert command(capsys, "export", RESULTS, "--run=1", "--out=any.name")[0] == 2
    assert Policy.load("a.json") == policy
    assert "def act(" in Path("B.PY").read_text()
    assert compiled(tmp_path / "a.c").fastcog_act(doubles(state)) == policy.act(state)
    own = command(capsys, "export", SAMPLES / "policy-2-handwritten.json", "--out=b.c")
    assert (own[0], "add --task" in own[2]) == (0, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((PUCK, "--out=a.txt"), "end its name in .json, .c or .py"),
        ((RESULTS, "--run=0", "--out=a.cpp"), "end its name in .json, .c or .py"),
        ((RESULTS, "--out=a.c"), "choose one with --run"),
        ((PUCK, "--run=0", "--out=a.c"), "this is a single policy"),
        ((PUCK, "--task=pole", "--out=a.c"), "has 2 coordinates, but pole has 4"),
        ((PUCK, "--out=no/a.c"), "cannot write"),
        (("absent.json", "--out=a.c"), "cannot read"),
    ],
)
def test_refusals(capsys, words, message):
    status, _, complaint = command(capsys, "export", *words)
    assert (status, complaint.count("\n"), [*Path().iterdir()]) == (2, 1, [])
    assert message in complaint


@pytest.mark.parametrize("name", ["act.c", "act.py"])
def test_an_export_is_replaced_until_it_is_edited(name):
    path = Path(name)
    fastcog.export(SAMPLES / "policy-1-boxes.json", out=path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    fastcog.export(PUCK, out=path)
    path.write_text(edited := path.read_text().replace("0.268", "0.3"))
    with pytest.raises(InputError, match="is source code"):
        fastcog.export(PUCK, out=path)
    assert path.read_text() == edited
