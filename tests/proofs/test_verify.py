"""`verify` as users meet it: verdicts, the command, the picture, and `learn --verify`."""

import gc
import json
import weakref
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import fastcog
from fastcog.proofs import closure, planning, proving
from plants import BUCK
from proof_kit import CENTRING, LINE
from sweep_kit import command

LONG = 10**6  # seconds, so that the clock decides nothing
verify = partial(fastcog.verify, max_seconds=LONG)
STILL = {"keep": 0.5, "push": 0}


@pytest.mark.parametrize(
    ("settings", "least_step"),
    [
        pytest.param(STILL | {"hole": 0.3141, "width": 1e-10}, 1, id="a sliver"),
        pytest.param({"keep": 0.9, "push": 0, "wind": 0.1, "edge": 0.55}, 2, id="rare noise"),
    ],
)
def test_a_failure_is_found_and_a_trial_repeats_it(settings, least_step, monkeypatch):
    monkeypatch.setattr(proving, "SUSPECTS", 80)
    found = verify(CENTRING, settings=settings)
    assert (found.verdict, found.proved_starts) == ("fails", None)
    assert found.step >= least_step
    trials = fastcog.trial(
        CENTRING, start=found.start, seed=found.seed, settings=settings, steps=999
    )
    assert trials.steps[0] == found.step


def test_so_is_one_after_ten_million_steps(monkeypatch):
    monkeypatch.setattr("fastcog.proofs.verifying.LONGER", 500)
    monkeypatch.setattr("fastcog.proofs.verifying.usual_steps", lambda claim: 400_000)
    monkeypatch.setattr(planning, "RESOLUTIONS", (6,))
    settings = {"push": 0, "drift": 2.0**-23, "edge": 1.25}
    found = verify(CENTRING, starts={"x": 0}, settings=settings)
    assert (found.verdict, found.step) == ("fails", 1.25 * 2**23 + 1)


def test_the_search_counts_steps_as_the_prover_does():
    given = {"starts": {"x": 0}, "settings": {"push": 0, "drift": 0.125, "edge": 1.01}}
    found = [
        verify(CENTRING, steps=n, goal=goal, **given) for goal in (False, True) for n in (8, 9)
    ]
    assert [(x.verdict, x.step) for x in found] == [
        ("proved", None),
        ("fails", 9),
        ("fails", 8),
        ("proved", None),
    ]


def test_what_only_the_worst_noise_breaks_is_unknown(monkeypatch):
    monkeypatch.setattr(proving, "BOXES", 1)
    found = verify(CENTRING, settings={"keep": 0.9, "push": 0, "wind": 0.1, "edge": 0.99})
    assert (found.verdict, found.reason) == ("unknown", "a step may be terminal")
    assert (found.start, found.proved_starts) == (None, None)
    assert abs(found.stuck["x"]) > 0.3


def test_unknown_comes_with_the_largest_box_that_was_proved():
    """For 10 steps, the worst wind adds 0.5 to the start."""
    found = verify(CENTRING, steps=10, settings={"push": 0, "wind": 0.05, "edge": 0.97})
    assert found.verdict == "unknown"
    low, high = found.proved_starts["x"]
    assert 0.43 < high == -low < 0.47
    assert "proved from" in found._repr_html_()
    with pytest.raises(fastcog.InputError, match="no certificate"):
        found.save("never.json")


def test_plain_python_is_searched_but_not_proved():
    task = replace(LINE, compiled=False)
    assert verify(CENTRING, task=task, settings={"edge": 0.3}).verdict == "fails"
    found = verify(CENTRING, task=task)
    assert (found.verdict, "plain Python" in found.reason) == ("unknown", True)


def test_wider_starts_expose_the_buck_converters_over_current():
    task = replace(BUCK, constraints={"i": (-6, 6)})
    sliding = fastcog.Hyperplane(weights=[-1, -0.5, 0, 0])
    policy = fastcog.Policy(task=task, partition=sliding, action=[0, 1])
    usual = verify(policy)
    assert usual.verdict == "unknown"
    assert usual.reason.endswith("`starts=` for i, v, v_ref, load, was_on")
    assert max(map(abs, usual.extremes["i"])) < 6
    found = verify(policy, starts={"v": "0:7"})
    assert (found.verdict, "breaks a constraint: i by" in found.reason) == ("fails", True)
    assert 0 <= found.start[1] <= 7
    state, p, currents = found.start, SimpleNamespace(**task.params), []
    for _ in range(found.step):
        state = task.step(p, state, policy(task.observe(state)), None)[0]
        currents.append(abs(state[0]))
    assert max(currents[:-1], default=0) <= 6 < currents[-1]


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    CENTRING.save("line.json")

    def run(name, *words):
        return command(capsys, name, "line.json", "--task", "proof_kit:LINE", *words)

    return run


def test_the_command_proves_stores_draws_and_checks(run):
    words = "--from", "X=-0.25:0.75", "--out", "proof.json", "--plot", "proof.png"
    status, out, err = run("verify", *words)
    assert (status, err) == (0, "")
    assert out.startswith("line.json: proved: no step is ever terminal\n")
    assert Path("proof.png").read_bytes().startswith(b"\x89PNG")
    status, out, _ = run("verify", "--check", "proof.json", "--json")
    found = json.loads(out)
    assert (status, found["verdict"], found["starts"]) == (0, "proved", {"x": [-0.25, 0.75]})


def test_the_command_prints_a_trial_that_repeats_a_failure(run):
    changes = "--set", "push=0", "--set", "drift=-0.125"
    status, out, err = run("verify", *changes, "--out", "proof.json")
    assert (status, Path("proof.json").exists()) == (1, False)
    assert "proof.json was not written" in err
    words = out.split("to repeat")[1].split(", with the same --set")[0].split()
    trials = json.loads(run(*words, *changes, "--json", "--trials", 1)[1])
    found = json.loads(run("verify", *changes, "--json")[1])
    assert (found["verdict"], trials["capped"]) == ("fails", [False])
    assert (trials["start"], trials["steps"]) == ([found["start"]], [found["step"]])


def test_the_commands_status_is_1_for_unknown(run):
    """The step ends just on the edge, which no enclosure can show to be safe."""
    status, out, _ = run("verify", "--from", "x=0", "--set", "edge=0.1", "--steps", 1, "--json")
    assert (status, json.loads(out)["verdict"]) == (1, "unknown")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--from y=0:1", "unknown state variable 'y'"),
        ("--from x=1:0", "in order"),
        ("--from x=0:nan", "each end of x"),
        ("--from x", "NAME=LOW:HIGH"),
        ("--from x=0 --from x=1", "twice"),
        ("--from x=0 --from X=1", "twice"),
        ("--steps 0", "steps"),
        ("--goal", "--goal needs --steps"),
        ("--set mass=1", "mass"),
        ("--max-seconds 0", "--max-seconds"),
        ("--max-megabytes 10", "--max-megabytes"),
        ("--jobs 0", "jobs"),
        ("--check line.json", "line.json"),
        ("--check absent.json", "absent.json"),
        ("--check proof.json --steps 5", "holds its own claim"),
        ("--out nowhere/proof.json", "nowhere"),
        ("--out line.json", "is not a certificate"),
        ("--plot proof.txt", ".png"),
    ],
)
def test_bad_input(run, words, message):
    status, out, err = run("verify", *words.split())
    assert (status, out) == (2, "")
    assert message in err


def test_the_picture_shades_the_proved_cells():
    figure = fastcog.plot(verify(CENTRING, starts={"x": (0.5, 0.75)}))
    (ax,) = figure.axes
    edges = np.asarray(ax.collections[0].get_coordinates())[..., 0]
    assert ax.get_xlabel() == "x"
    assert -0.3 < edges.min() < -0.099
    assert 0.75 <= edges.max() < 1
    with pytest.raises(fastcog.InputError, match="no proved set"):
        fastcog.plot(verify(CENTRING, settings={"edge": 0.1}))


def test_learning_mends_a_policy_that_fails_from_rare_starts():
    """Either action alone is safe, but for 1 start in 50,000 at one end."""
    settings = {"task.keep": -0.5, "task.push": 0.3, "task.edge": 0.54999, "max_steps": 3 * 10**6}
    usual = fastcog.learn(LINE, settings=settings)
    assert (usual.solved, usual.verification) == (True, None)
    assert verify(usual.policy).verdict == "fails"
    mended = fastcog.learn(LINE, settings=settings, verify=True)
    assert (mended.policy([-0.5]), mended.policy([0.5])) == (1, 0)
    assert (mended.solved, mended.verification.verdict) == (True, "proved")


def test_each_grid_is_freed_before_the_next_is_made(monkeypatch):
    """Or the grids that failed would outgrow the budget of memory."""
    marks, alive, grid_of = [], [], closure.grid_of

    def noting(*args):
        alive.append(sum(mark() is not None for mark in marks))
        grid = grid_of(*args)
        if grid.marks.size > 1:
            marks.append(weakref.ref(grid.marks))
        return grid

    monkeypatch.setattr(closure, "grid_of", noting)
    gc.disable()
    try:
        verify(CENTRING, steps=10, settings={"push": 0, "wind": 0.05, "edge": 0.97})
    finally:
        gc.enable()
    assert len(marks) > 5
    assert not any(alive)


def test_one_start_is_proved_though_its_own_path_is_one_cycle_among_many():
    halves = fastcog.Hyperplane(weights=[0.192, 0.443, 4.42, 1.0])
    policy = fastcog.Policy(task="pole", partition=halves, action=[0, 1])
    at_rest = dict.fromkeys(fastcog.get_task("pole").variables, 0)
    assert verify(policy, starts=at_rest).verdict == "proved"
