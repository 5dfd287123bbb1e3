"""C in float and in fixed point: its bits, how near the policy it is, and its score."""

import ctypes
import re
import subprocess
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import fastcog
from chips import NUMBERS
from exported import SHAPES, along_borders, compiled, needs, written
from fastcog import Boxes, Hyperplane, InputError, Policy, Prototypes
from fastcog.engine.backends import simulator_for
from fastcog.engine.controllers import open_controller
from fastcog.engine.rollouts import Rollouts, new_trials
from fastcog.policies.policy import open_policy
from fastcog.shipping import emulation, performance
from sweep_kit import TESTS, command
from toy_tasks import every_cell, toy
from written_laws import SWING_UP, linear, plant

PUCK = TESTS / "samples" / "policy-1-handwritten.json"
NARROW = pytest.mark.parametrize("precision", ["float", "fixed"])
RANDOM = np.random.default_rng(2).uniform(-3, 3, (200, 2))
EXTREMES = [*product([0.0, -1e-44, 1e-7, 255.9, -511.9, 1e9, -1e30], repeat=2)]


@pytest.fixture(autouse=True)
def _few_trials_in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(performance, "MOST", 20)
    monkeypatch.chdir(tmp_path)


class Caller:
    """Calls real C as a user would: by the scales that the file itself gives."""

    def __init__(self, path, precision, dimensions, controls=0):
        flags = "-O3", "-march=native", "-ffp-contract=fast", "-DFASTCOG_SELF_TEST"
        self.library, self.number = compiled(Path(path).resolve(), *flags), NUMBERS[precision]
        self.bits, self.control_bits = np.zeros(dimensions, int), np.zeros(controls, int)
        for name, bits in (("observation", self.bits), ("control", self.control_bits)):
            if precision == "fixed" and len(bits):
                bits[:] = (ctypes.c_int8 * len(bits)).in_dll(self.library, f"fastcog_{name}_bits")

    def __call__(self, state):
        x, control = np.ldexp(state, self.bits), np.full(len(self.control_bits), 7, self.number)
        if self.number == np.int32:
            x = np.clip(np.trunc(x + np.copysign(0.5, x)), 1 - 2**31, 2**31 - 1)
        x = x.astype(self.number)
        action = self.library.fastcog_act(x.ctypes)
        if len(control):
            assert self.library.fastcog_control(x.ctypes, control.ctypes) == action
        return action, np.ldexp(control.astype(float), -self.control_bits)


def built(policy, task, precision):
    program = written(policy, task, precision, Path("act.c"))
    sizes = len(program.observation_bits), len(program.control_bits)
    return program, Caller("act.c", precision, *sizes)


@NARROW
@pytest.mark.parametrize("shape", SHAPES)
def test_the_emulation_has_the_bits_of_the_c_and_both_are_near_the_policy(shape, precision):
    policy, task = SHAPES[shape]
    program, call = built(policy, task, precision)
    count = 30 if shape == "many" else 200  # this emulation is plain Python
    borders = along_borders(policy, RANDOM, range(14, 30))[:: 600 // count]
    states = np.concatenate([RANDOM[:count], borders, EXTREMES])
    actions, controls = map(np.array, zip(*map(call, states), strict=True))
    _, wanted, numbers = emulation.answers(program, states)
    assert actions.tolist() == wanted.tolist()
    assert (controls == np.ldexp(numbers.astype(float), -program.control_bits)).all()
    assert call.library.fastcog_self_test() == 0

    assert (actions[:count] == policy.act(RANDOM[:count])).all()
    if policy.laws:
        assert controls[:count] == pytest.approx(policy._inputs_of(RANDOM), abs=1e-5)
        low, high = np.transpose([*policy.inputs.values()])
        assert ((low <= controls) & (controls <= high)).all()
    elif policy.controls:
        assert controls == pytest.approx(np.array(policy.controls)[actions], abs=1e-7)


@NARROW
def test_those_states_would_catch_other_arithmetic(precision):
    policy, task = SHAPES["few"]
    states, call = along_borders(policy, RANDOM, range(14, 30)), built(policy, task, precision)[1]
    assert sum(call(state)[0] != policy.act(state) for state in states) > 20


@NARROW
@pytest.mark.parametrize("given", [SHAPES["circle"][0], SWING_UP], ids=["actions", "laws"])
def test_the_closed_loop_is_that_of_the_real_c(given, precision):
    """Five trials run in lanes, and one alone."""
    policy, task = open_policy(given)
    program, call = built(policy, task, precision)
    simulator, starts = simulator_for(task, {}, tiered=True), new_trials(task, 5, 0, 1)
    run = emulation.rollouts(simulator_for(task, {}), program)
    real = open_controller(lambda x: call(x)[task.continuous], task)
    wanted = Rollouts(simulator, real)(starts, 150)
    assert run(starts, 150)["state"].tolist() == wanted["state"].tolist()
    assert len({*wanted["earned"].flat, *wanted["state"].flat}) > 10
    assert run(starts[:1], 150)["earned"].item() == wanted["earned"].flat[0]


@NARROW
def test_states_on_a_border_keep_their_action(precision):
    grid = every_cell(3, 3).prototypes
    doubled = Prototypes(scale=[0.7, 0.7], prototypes=np.multiply(grid, 2).tolist())
    pair = Prototypes(scale=[3, 3], prototypes=[[0, 1], [3, 2]])
    ring = Prototypes(scale=[3, 1], period=[6, None], prototypes=[[0, 1], [2, 1], [4, 3]])
    task, states = toy(hold, extents={"x": (0, 7), "y": (0, 7)}), [*product(range(8), repeat=2)]
    for partition in (doubled, pair, ring, Boxes(edges=[[1, 3], [2]])):
        policy = Policy(task="own:task", partition=partition, action=range(partition.cells))
        call = built(policy, replace(task, actions=9), precision)[1]
        assert [call(state)[0] for state in states] == policy.act(states).tolist()


@NARROW
@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_any_unit_will_do(unit, precision):
    policy = SHAPES["few"][0]
    few = policy.partition
    changes = {name: np.multiply(getattr(few, name), unit) for name in ("scale", "prototypes")}
    scaled = policy._changed(partition=dict(few) | {k: x.tolist() for k, x in changes.items()})
    call = built(scaled, toy(hold, extents={"x": unit, "v": unit}), precision)[1]
    assert [call(state * unit)[0] for state in RANDOM] == policy.act(RANDOM).tolist()


@pytest.mark.parametrize("shape", ["pair", "few", "one law", "a constant law", "laws"])
def test_floats_that_are_not_finite_get_nothing(shape):
    call = built(*SHAPES[shape], "float")[1]
    for bad in (np.nan, np.inf, -np.inf):
        for action, control in (call([bad, 0]), call([0, bad])):
            assert (action, set(control) - {7}) == (-1, set())


@NARROW
def test_a_wrong_build_fails_its_test_vectors(precision):
    written(*SHAPES["laws"], precision, path := Path("act.c"))
    path.write_text(path.read_text().replace("sum + row[0]", "sum"))
    assert Caller(path, precision, 2, 2).library.fastcog_self_test() > 0


@needs("g++")
def test_the_header_serves_a_caller_in_c_and_in_cpp():
    fastcog.export(SWING_UP, out="swing up.c", precision="fixed")
    Path("main.c").write_text(
        """
        #include <stdio.h>
        #include "swing up.h"
        #include "swing up.h"
        int main(void) {
            const double seen[] = {0.5, -0.25, 1e30};
            int32_t x[FASTCOG_SWING_UP_OBSERVATIONS], u[FASTCOG_SWING_UP_CONTROLS];
            for (int d = 0; d < 3; d++)
                x[d] = fastcog_to_fixed(seen[d], fastcog_observation_bits[d]);
            fastcog_control(x, u);
            printf("%d %d %d %d %d", x[1], x[2], fastcog_to_fixed(-10, -2), u[0],
                   fastcog_control_bits[0]);
        }
        """
    )
    call = Caller("swing up.c", "fixed", 3, 1)
    subprocess.run(["cc", "-c", "swing up.c", "-o", "act.o"], check=True)
    for language in ("c", "c++"):
        subprocess.run(["cc", "act.o", "-Wall", "-Werror", "-x", language, "main.c"], check=True)
        *x, torque, bits = map(int, subprocess.check_output(["./a.out"]).split())
        assert (x, torque / 2**bits) == ([-0.25 * 2 ** call.bits[1], 2**31 - 1, -3], 2)


def hold(p, state, action, rng):
    """The action must tell which side of 1000 the state is on."""
    return state, 0.0, action != (state[0] > 1000)


def narrow_task(gap, extent):
    starts = [(1000 - gap, 1000 + gap)]
    return toy(hold, extents={"x": extent}, test_start=starts, success=fastcog.Survive(2, 0.9))


@pytest.mark.parametrize(
    ("gap", "extent", "loses", "named"),
    [
        (0.01, 1e9, "fixed", "float"),
        (3e-5, (999, 1001), "float", "fixed"),
        (1e-9, (999, 1001), "float", "double"),
        (1e-9, (999, 1001), "fixed", "double"),
    ],
)
def test_a_precision_that_loses_the_task_is_refused(gap, extent, loses, named):
    policy = Policy(task=narrow_task(gap, extent), partition=Boxes(edges=[[1000]]), action=[0, 1])
    with pytest.raises(InputError, match=f"loses the task.*100.0%.*`precision=` {named},"):
        fastcog.export(policy, out="act.c", precision=loses)
    assert not [*Path().iterdir()]
    fastcog.export(policy, out="act.c", precision=named)
    assert re.search(f"{named}( point)? lasts in 100.0%", Path("act.c").read_text())


@NARROW
def test_the_score_is_that_of_the_rounded_controls(precision):
    task = toy(lambda p, s, u, rng: (s, 1.0 * (u[0] == 0.1), True), actions=None, controls=[0.1, 1])
    policy = Policy(task=task, partition=Hyperplane(weights=[1]), action=[0, 0])
    with pytest.raises(InputError, match="earns 0 .* exact policy 1 "):
        fastcog.export(policy, out="act.c", precision=precision)


def test_a_worse_score_that_meets_the_target_is_exported_and_said_to_be_worse():
    task = plant(lambda p, s, u, rng: (s, -abs(u[0] - 0.1), True), success=fastcog.Return(-1, 1))
    fastcog.export(linear(task, [0.1, 0], np.zeros((2, 2))), out="act.c", precision="float")
    assert " worse." in Path("act.c").read_text()


def test_a_constraint_that_only_the_rounding_breaks_loses_the_task():
    task = plant(
        lambda p, s, u, rng: ((u[0], 0.0), 0.0, False),
        test_start=[0, 0],
        constraints={"x": (-1, 0.1234)},
        success=fastcog.Return(-1, 2),
    )
    policy = linear(task, [0.1234, 0], np.zeros((2, 2)))
    assert float(np.float32(0.1234)) > 0.1234
    with pytest.raises(InputError, match="broken in 20 of the trials, .* exact policy in 0"):
        fastcog.export(policy, out="act.c", precision="float")
    policy = linear(task, [0.12, 0], np.zeros((2, 2)))
    above = replace(task, constraints={"x": (0.11, 1)}, test_start=[0.5, 0])
    assert fastcog.explain(policy, task=above, digits=1).verdict == "The rules break a constraint."


@pytest.mark.parametrize(
    ("target", "exact", "exported", "loses"),
    [
        (0.6, 50, 40, False),  # worse, but the task is done
        (0.6, 50, 29, True),
        (0.6, 31, 28, False),  # either side of the target, by chance
        (0.99, 50, 46, True),
        (0.6, 20, 17, False),
        (0.6, 20, 0, True),
    ],
)
def test_what_it_is_to_lose_the_task(target, exact, exported, loses):
    policy, rules = (1.0 * (np.arange(50) < count) for count in (exact, exported))
    means = [performance._mean(x, [0, 1]) for x in (rules, policy)]
    loss = performance._mean(policy - rules, [-1, 1])
    found = performance.Performance(True, 50, 9, False, target, *means, loss, 0, 0)
    assert found.rules_lose_task == loses


def test_double_is_exported_even_if_it_cannot_be_scored():
    for task in (toy(lambda *_: 1 / 0), toy(hold, success=fastcog.Survive(1e9))):
        policy = Policy(task=task, partition=Hyperplane(weights=[1]), action=[0, 1])
        fastcog.export(policy, out="act.c")
        assert "It is not scored" in Path("act.c").read_text()


def test_the_command_scores_what_it_can(capsys):
    status, out, _ = command(capsys, "export", PUCK, "--out=a.c", "--precision", " Fixed")
    assert (status, out.splitlines()[1]) == (0, "a.h: its header")
    assert re.search(r"fixed point lasts in .* exact policy in", " ".join(out.split()))
    own = TESTS / "samples" / "policy-2-handwritten.json"
    status, out, note = command(capsys, "export", own, "--out=a.c", "--precision=float")
    assert (status, "trials" in out, "add --task to score" in note) == (0, False, True)
    for words, message in (
        ((own, "--out=b.c", "--precision=fixed"), "name it with --task"),
        ((PUCK, "--out=b.c", "--precision=single"), "unknown precision 'single'"),
        ((PUCK, "--out=b.py", "--precision=float"), "--precision is for C"),
    ):
        status, _, complaint = command(capsys, "export", *words)
        assert (status, message in complaint, [*Path().glob("b.*")]) == (2, True, [])


def test_numbers_that_a_precision_cannot_hold_are_refused():
    policy = Policy(task="own:a", partition=Boxes(edges=[[1e45]]), action=[0, 1])
    with pytest.raises(InputError, match="float cannot hold .* double"):
        fastcog.export(policy, out="act.c", precision="float")
    with pytest.raises(InputError, match="fixed point cannot hold"):
        fastcog.export(policy, out="act.c", precision="fixed", task=toy(hold, extents={"x": 1e-45}))


def test_a_header_that_is_not_ours_is_never_replaced(capsys):
    (header := Path("a.h")).write_text(mine := "int fastcog_act(const double *);\n")
    status, _, note = command(capsys, "export", PUCK, "--out=a.c")
    assert (status, "is your own" in note) == (0, True)
    before = Path("a.c").read_text()
    assert command(capsys, "export", PUCK, "--out=a.c", "--precision=float")[0] == 2
    assert (header.read_text(), Path("a.c").read_text()) == (mine, before)
    header.unlink()
    fastcog.export(PUCK, out="a.c", precision="float")
    header.write_text(header.read_text() + "/* edited */")
    with pytest.raises(InputError, match="a.h is source code"):
        fastcog.export(PUCK, out="a.c")
