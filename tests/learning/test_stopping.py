"""Stopping by the clock, and stopping once the gains have ended."""

import re
from dataclasses import replace

import pytest

import fastcog
from fastcog.learning.frugal import clock
from frugal_kit import TILT, outcome
from toy_tasks import HOME, LEAN

UNREACHABLE = replace(HOME, success=fastcog.Return(0, 8))


def timed(monkeypatch, task, pace, **settings):
    """A run, and the time at its end, on a clock that moves by `pace` at each step."""
    now = [0.0]

    def step(*arguments):
        now[0] += pace
        return task.step(*arguments)

    monkeypatch.setattr(clock, "work_seconds", lambda: now[0])
    return fastcog.learn(replace(task, step=step), settings=settings), now[0]


@pytest.mark.parametrize("seconds", [1e-4, 0.004, 0.04])
@pytest.mark.parametrize("task", [UNREACHABLE, TILT], ids=["actions", "laws"])
def test_a_run_that_the_clock_stops_says_how_to_repeat_it(monkeypatch, task, seconds):
    first, took = timed(monkeypatch, task, 5e-6, max_seconds=seconds)
    (steps,) = re.findall(r"stop_steps=(\d+)", first.note)
    assert 0.7 * seconds < took < 1.2 * seconds + 0.005
    assert "max_steps" not in first.note
    for pace, settings in [
        (0, {"max_seconds": seconds, "stop_steps": steps}),
        (1, first.policy.settings),
    ]:
        assert outcome(timed(monkeypatch, task, pace, **settings)[0]) == outcome(first)


def test_the_clock_leaves_time_for_a_score(monkeypatch):
    result, _ = timed(monkeypatch, UNREACHABLE, 1e-5, max_seconds=0.1)
    assert (result.score_trials >= 16, result.score > -3.5) == (True, True)


@pytest.mark.parametrize("task", [HOME, LEAN], ids=["return", "survival"])
def test_a_clock_that_does_not_run_out_changes_nothing(monkeypatch, task):
    result, plain = timed(monkeypatch, task, 1e-6, max_seconds=60)[0], fastcog.learn(task)
    assert (result.solved, outcome(result)[1:]) == (True, outcome(plain)[1:])
    assert result.policy.partition == plain.policy.partition


def test_the_clock_is_refused_where_it_cannot_apply():
    with pytest.raises(fastcog.InputError, match="may not depend on the clock"):
        fastcog.sweep("pole", seeds=1, grid={"max_seconds": [1, 2]})
    with pytest.raises(fastcog.InputError, match="only the default learner reads max_seconds"):
        fastcog.learn("pole", preset="thesis", settings={"max_seconds": 1})
    for seconds in 0, -1, "nan", "soon":
        with pytest.raises(fastcog.InputError, match="max_seconds"):
            fastcog.learn("pole", settings={"max_seconds": seconds})


@pytest.mark.parametrize("spend", [False, True])
def test_with_no_target_a_run_stops_once_it_stops_gaining_unless_it_is_to_spend(spend):
    task = replace(HOME, success=fastcog.Return(steps=8))
    settings = {"max_steps": 40_000, "spend": spend, "economy_trials": 32}
    result = fastcog.learn(task, settings=settings)
    assert (result.total_steps > 35_000, result.score > -3) == (spend, True)
    assert (result.solved, result.claim) == (False, "done, with no target")
