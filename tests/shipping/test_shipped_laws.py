"""Laws as equations, and as C and Python that give the same bits."""

import json
import re
import sys
from itertools import product

import numpy as np
import pytest

import fastcog
from exported import along_borders, compiled, doubles, module, partitions
from fastcog import Hyperplane, InputError
from fastcog.shipping import explaining, performance
from sweep_kit import command
from written_laws import SWING_UP, laws_on, linear, plant

PARTITIONS = partitions()
RANDOM = np.random.default_rng(2).uniform(-3, 3, (200, 2))
EXTREMES = [*product([0.0, -0.0, -5e-324, 1e153, -1e300, sys.float_info.max], repeat=2)]
FUSING = "-O3", "-march=native", "-ffp-contract=fast"


@pytest.fixture(autouse=True)
def _few_trials(monkeypatch):
    monkeypatch.setattr(performance, "MOST", 30)
    monkeypatch.setattr(explaining, "SPREAD", 2000)


def control_in_c(policy, folder, **options):
    policy = fastcog.export(policy, out=folder / "act.c", **options)
    library = compiled(folder / "act.c", *FUSING)

    def control(state):
        inputs = doubles([7] * len(policy.inputs))
        assert library.fastcog_control(doubles(state), inputs) == policy.act(state)
        return [*inputs]

    return control


def bits(rows):
    return np.array(list(rows), float).view(np.int64).tolist()


@pytest.mark.parametrize("kind", ["few", "circle", "one", "plane", "boxes", "tree"])
def test_the_same_inputs_everywhere(kind, tmp_path):
    policy = laws_on(PARTITIONS[kind])
    states = np.concatenate([RANDOM, along_borders(policy, RANDOM), EXTREMES]).tolist()
    wanted, python = bits(map(policy, states)), module(policy, tmp_path)
    assert bits(map(control_in_c(policy, tmp_path), states)) == wanted
    assert bits(map(python["control"], states)) == wanted
    assert [*map(python["policy"], states)] == [*map(policy, states)]
    assert [*map(python["act"], states)] == policy.act(states).tolist()


def test_the_same_inputs_as_the_kernels(tmp_path):
    policy, path = fastcog.Policy.load(SWING_UP), fastcog.trajectory(SWING_UP, steps=200, seed=1)
    assert {*path.actions} == {0, 1}
    assert (abs(path.inputs) < 2).mean() > 0.5
    assert bits(map(control_in_c(policy, tmp_path), path.observations)) == bits(path.inputs)
    python = module(policy, tmp_path)
    assert bits(map(python["control"], path.observations)) == bits(path.inputs)
    assert bits(map(python["policy"], path.observations)) == bits(map(policy, path.observations))


def test_a_sum_that_overflows_stays_within_the_bounds(tmp_path):
    policy, state = linear(plant(), [0, 0], [[1e50, -1e50], [1e50, 0]]), [1e300, 1e300]
    for call in (policy, control_in_c(policy, tmp_path), module(policy, tmp_path)["control"]):
        assert [*call(state)] == [-1, 0.1]


def test_a_number_that_is_not_finite_gets_no_inputs(tmp_path):
    python, inputs = module(SWING_UP, tmp_path), doubles([7])
    with pytest.raises(ValueError, match="needs 3 finite numbers"):
        python["policy"]([0, np.nan, 0])
    fastcog.export(SWING_UP, out=tmp_path / "act.c")
    chosen = compiled(tmp_path / "act.c").fastcog_control(doubles([0, np.inf, 0]), inputs)
    assert (chosen, *inputs) == (-1, 7)


def test_inputs_take_the_form_of_the_action_space(tmp_path):
    half = {"kind": "array", "shape": [1, 1], "dtype": "float16"}
    inner = {"kind": "tuple", "parts": [{"kind": "array", "shape": [], "dtype": "float64"}]}
    space = {"kind": "dict", "keys": ["it's", "a"], "parts": [half, inner]}
    policy = laws_on(Hyperplane(weights=[1, 1]), action_space=space)
    wanted = policy([0.3, 0.4])
    given = module(policy, tmp_path)["policy"]([0.3, 0.4])
    assert given == {"it's": wanted["it's"].tolist(), "a": (wanted["a"][0].item(),)}
    with pytest.raises(InputError, match="bound is too large"):
        module(policy._changed(inputs={"a": (0, 1e9), "b": (0, 1)}), tmp_path)


def test_an_inputs_name_stays_text(tmp_path):
    name = '*/ int a;\n\x1b""" ??/'
    task = plant(inputs={name: 1, "left": (-1, 2)}, units={name: name, "left": "N"})
    policy = linear(task, [0.5, 0], np.eye(2))
    assert control_in_c(policy, tmp_path)([0, 1]) == module(policy, tmp_path)["control"]([0, 1])
    assert re.search(r"1 +left +N +-1 to 2\n", (tmp_path / "act.c").read_text())
    assert all(line.isprintable() for line in str(fastcog.explain(policy)).split("\n"))


def test_one_law_is_only_its_equations():
    policy = linear(plant(), [1e-5, -0.012345], [[-3.14159, 0.001], [0, -1]])
    found = fastcog.explain(policy)
    assert str(found).split("\n\n")[1].splitlines() == [
        "left = -3.14*x",
        "right = -0.0123 - y",
        "left is clipped to [-1, 2] N",
        "right is clipped to [-0.7, 0.1]",
    ]
    assert (found.digits, found.dropped, found.agreement) == (3, 2, 1)
    assert found.rounded.law_table().tolist() == [[[0, -3.14, 0], [-0.0123, 0, -1]]]


def test_a_small_term_stays_if_the_job_needs_it():
    def fussy(p, state, inputs, rng):
        return state, -1 - 1000 * abs(inputs[0] - 0.002 * state[1]), False

    policy = linear(plant(fussy), [0, 0], [[0, 0.002], [0, 0]])
    for digits in (None, 3):
        found = fastcog.explain(policy, digits=digits)
        assert (found.laws, found.dropped) == ((("left = 0.002*y", "right = 0"),), 0)


def test_terms_that_cancel_get_more_digits():
    def heat(p, state, inputs, rng):
        return (state[0] + 0.1 * inputs[0],), -abs(state[0] - 293.15), False

    task = plant(heat, extents={"t": (292, 294)}, inputs={"power": 5}, units={})
    found = fastcog.explain(linear(task, [293.15 * 4.321], [[-4.321]]))
    assert (found.digits, found.laws) == (5, (("power = 1266.7 - 4.321*t",),))
    assert found.performance.rules_keep_up


def test_the_printed_rules_are_those_that_were_run(capsys):
    found = fastcog.explain(SWING_UP)
    (condition,), names = found.rules[0].when, ["cos", "sin", "rate"]
    for state in np.random.default_rng(0).uniform(-1, 1, (100, 3)):
        values = dict(zip(names, state, strict=True))
        rule = found.rules[0 if eval(condition, {}, values) else 1]
        exec(found.laws[rule.action][0], {}, values)
        assert np.float32(np.clip(values["torque"], -2, 2)) == found.rounded(state)[0]
    assert "law 1:  torque = 0.0625 + 0.188*rate" in str(found)
    assert re.search(r"clipped to .*<td.*>torque = 0.0625 \+", found._repr_html_())
    printed = json.loads(command(capsys, "explain", SWING_UP, "--json")[1])
    assert (printed["inputs"][0]["low"], printed["rules"][0]["name"]) == (-2, "law 0")
    assert printed["laws"][0] == ["torque = -12.3*sin - 2.72*rate"]


def test_a_long_equation_is_folded_between_terms():
    task = plant(
        lambda p, state, u, rng: (state, 0, False),
        extents={f"v{d}": 1 for d in range(20)},
        inputs={"u": 9},
        units={},
        success=fastcog.Return(steps=2),
    )
    found = fastcog.explain(linear(task, [0], [[-0.125] * 20]))
    lines = str(found).split("\n\n")[1].splitlines()[:-1]
    assert (len(lines), " ".join(map(str.strip, lines))) == (3, found.laws[0][0])
