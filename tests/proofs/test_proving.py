"""The prover alone, on either side of where a claim becomes false."""

import math
import signal
import threading
from dataclasses import replace

import numpy as np
import pytest

import fastcog
from fastcog.proofs import planning, proving
from fastcog.proofs.claims import Unprovable
from proof_kit import (
    CENTRING,
    LINE,
    SWING,
    any_case,
    claim,
    escapes_in,
    margins_proved,
    means,
    proof,
)

NEAR = {"x": (-0.05, 0.05)}
DRIFTING = {"push": 0, "drift": 0.125, "edge": 1.01}  # from 0, the ninth step is terminal


@pytest.mark.parametrize(
    ("settings", "false", "true"),
    [
        pytest.param({"keep": 0.5, "push": 0, "hole": 0.3141}, {"width": 1e-15}, {}, id="a sliver"),
        pytest.param({"push": 0, "drift": 1e-8}, {}, {"keep": 0.9}, id="after 50 million steps"),
        pytest.param({"push": 0, "drift": 1e-16}, {}, {"keep": 0.9}, id="by rounding's last bit"),
        pytest.param(
            {"keep": 0.9, "push": 0, "wind": 0.1},
            {"edge": 0.9999},
            {"edge": 1.05},
            id="worst noise",
        ),
        pytest.param({"starts": NEAR, "delay": 2}, {"edge": 0.2999}, {"edge": 0.33}, id="a delay"),
        pytest.param(
            {"starts": NEAR, "push": "0.1:0.3"}, {"edge": 0.2999}, {"edge": 0.33}, id="a range"
        ),
        pytest.param(  # at 0 the first prototype wins, and only its action passes the edge
            {"drift": 0.05, "steps": 1, "edge": 0.12},
            {"starts": {"x": (0, 0.01)}},
            {"starts": {"x": (1e-3, 0.01)}},
            id="a tie",
        ),
    ],
)
def test_a_false_claim_is_not_proved_and_a_true_one_beside_it_is(settings, false, true):
    with pytest.raises(Unprovable):
        proof(**settings, **false)
    proving.check(proof(**settings, **true), means())


@pytest.mark.parametrize("length", [1, 3, 4, 8, 1024])
def test_steps_are_counted_exactly_whatever_the_length_of_a_round(length, monkeypatch):
    monkeypatch.setattr(planning, "LONGEST_ROUND", length)
    monkeypatch.setattr(planning, "RESOLUTIONS", (1024,))
    given = {"starts": {"x": (-0.01, 0)}, **DRIFTING}
    for goal, true, false, reason in (False, 8, 9, "terminal"), (True, 9, 8, "goal may be missed"):
        found = proof(steps=true, goal=goal, **given)
        assert len(found.rounds) == math.ceil(true / min(length, found.plan.length))
        proving.check(found, means())
        with pytest.raises(Unprovable, match=reason):
            proof(steps=false, goal=goal, **given)


def test_a_claim_for_some_steps_needs_no_margin_round_its_starts():
    assert proof(starts={"x": (-0.5, 0)}, steps=8, **DRIFTING | {"edge": 1 + 1e-5}).cells == 6


def test_a_set_that_is_safe_for_ever_has_not_reached_a_goal():
    with pytest.raises(Unprovable, match="goal may be missed"):
        proof(steps=20, goal=True)


def test_the_way_to_a_goal_must_keep_the_constraints():
    given = {"starts": {"x": 0}, "steps": 9, "goal": True, **DRIFTING}
    assert proof(task=replace(LINE, constraints={"x": 1.13}), **given).cells
    with pytest.raises(Unprovable, match="constraint on x"):
        proof(task=replace(LINE, constraints={"x": 1.12}), **given)


def test_a_trial_that_diverges_has_not_reached_a_goal():
    task = replace(LINE, step=lambda p, s, a, rng: ((s[0] * p.keep,), 0.0, False))
    with pytest.raises(Unprovable, match="NaN"):
        proof(task=task, starts={"x": (4, 5)}, steps=1, goal=True, keep=1e50)


@pytest.mark.parametrize("seed", [0, 2, 5, 11])
def test_laws_are_proved_only_beyond_the_reach_of_their_trials(seed):
    """With wind, a set-point, a whole variable, a delay and a range."""
    assert margins_proved(seed) == (False, True)


def test_a_trial_from_any_cell_of_a_proof_comes_to_another():
    assert [escapes_in(seed, 400) for seed in range(3)] == [0, 0, 0]


def test_a_law_is_clipped_to_the_policys_own_bounds():
    policy, *_ = any_case(0)
    assert proof(policy).cells
    with pytest.raises(Unprovable):
        proof(policy.model_copy(update={"inputs": {"torque": (-0.1, 0.1)}}), task=SWING)


def test_a_built_in_task_with_a_fixed_start_and_whole_variables():
    boxes = fastcog.Boxes(edges=[[3.5], []])
    policy = fastcog.Policy(task="gridworld", partition=boxes, action=[1, 3])
    assert proof(policy, steps=3, goal=True).claim.starts == ((2, 2), (3, 3))
    for false in {"steps": 2}, {"steps": 30, "slip": 1e-9}:
        with pytest.raises(Unprovable):
            proof(policy, goal=True, **false)


def with_term(term):
    def step(p, state, action, rng):
        return (state[0] / 2 + 0.01 * term(state[0], action, rng),), 0.0, abs(state[0]) > 1

    return replace(LINE, step=step)


@pytest.mark.parametrize(
    ("term", "reason"),
    [
        (lambda x, a, rng: fastcog.normal(rng), "noise that has no bound"),
        (lambda x, a, rng: fastcog.exponential(rng), "noise that has no bound"),
        (lambda x, a, rng: fastcog.poisson(rng, 0.1), "noise that has no bound"),
        (lambda x, a, rng: math.asinh(x), "asinh on float64, for which there is no enclosure"),
        (lambda x, a, rng: a ^ 1, "xor on int64, for which there is no enclosure"),
        (lambda x, a, rng: x and 1 / (1 + 1 / x), r"ZeroDivisionError \(test_proving.py, line"),
    ],
)
def test_what_has_no_enclosure_is_named(term, reason):
    with pytest.raises(Unprovable, match=reason):
        proof(task=with_term(term))


@pytest.mark.parametrize(
    "term",
    [
        lambda x, a, rng: max(min(fastcog.normal(rng), 3.0), -3.0),
        lambda x, a, rng: (2 * a - 1) * fastcog.integers(rng, 0, 3),
    ],
)
def test_clipped_noise_and_sums_of_integers_have_one(term):
    assert proof(task=with_term(term)).cells


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"sensor_noise": 1e-9}, "sensor_noise is noise that has no bound"),
        ({"delay": 15}, "up to 16 variables, and this has 17"),
        ({"task": replace(LINE, compiled=False)}, "plain Python"),
    ],
)
def test_what_is_out_of_scope_is_named(settings, reason):
    with pytest.raises(proving.Hopeless, match=reason):
        proof(**settings)


def several_rounds():
    return claim(any_case(0)[0], {"angle": (0.4, 0.5)})


def test_threads_do_not_change_a_proof(monkeypatch):
    monkeypatch.setattr(planning, "RESOLUTIONS", (45,))
    one, many = (proving.prove(several_rounds(), means(jobs=jobs)) for jobs in (1, 5))
    assert len(one.rounds) > 1
    assert one.cells > 300
    assert np.array_equal(one.plan.forward, many.plan.forward)
    assert [x.tolist() for x in one.rounds] == [x.tolist() for x in many.rounds]


def test_the_budgets_stop_a_proof_and_a_check():
    found = proof(CENTRING)
    for budget, reason in (means(seconds=-1), "time"), (means()._replace(memory=100), "memory"):
        with pytest.raises(Unprovable, match=reason):
            proving.prove(found.claim, budget)
        with pytest.raises(proving.OverBudget, match=reason):
            proving.check(found, budget)


def test_ctrl_c_stops_every_thread():
    threads, reports = threading.active_count(), []

    def progress(text):
        reports.append(text)
        if threading.active_count() > threads:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        proving.prove(several_rounds(), means(jobs=3, progress=progress))
    assert reports[-1].startswith("proving: ")
    assert threading.active_count() == threads
