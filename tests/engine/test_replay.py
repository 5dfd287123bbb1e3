"""The replay catches a compiled step that leaves Python's late in a trial, and changes nothing."""

from dataclasses import replace

import numpy as np
import pytest

import fastcog
from fastcog.engine.backends import replay
from fastcog.tasks.own import adapters

LATE = 60  # steps, which the checker's walks never reach


def walk(p, state, action, rng):
    x, clock = state
    return (0.9 * x + (0.1 if action else -0.1), clock + 1), -abs(x) * p.price, False


TASK = fastcog.Task(
    step=walk,
    extents={"x": 1, "clock": (0, 200)},
    actions=2,
    params={"price": 1.0},
    train_start=[(-1, 1), 0],
    success=fastcog.Return(steps=200),
)
POLICY = fastcog.Policy(
    task="own:task",
    partition=fastcog.Prototypes(scale=[1, 1e9], prototypes=[[-1, 0], [1, 0]]),
    action=[1, 0],
)
JOBS = {
    "trial": lambda: fastcog.trial(POLICY, task=TASK, trials=20).returns.tolist(),
    "conditions": lambda: fastcog.trial(
        POLICY, task=TASK, trials=20, settings={"price": "2:3"}
    ).returns.tolist(),
    "thesis": lambda: (
        fastcog.learn(TASK, preset="thesis", settings={"max_trials": 5, "check_steps": 1}).policy
    ),
}


@pytest.fixture
def credit(monkeypatch):
    """Sets the seconds that replays may take, so that no test depends on the clock."""
    return lambda seconds: monkeypatch.setattr(
        replay, "_credit", replay.defaultdict(lambda: seconds)
    )


@pytest.fixture
def python_differs(monkeypatch):
    """Stands for a fault of the compiler: the replay's Python meets `change` of each outcome."""

    def patch(change):
        def prober(task, *target):
            probe = original(task, *target)
            if not target:
                return probe
            return lambda part, params, state, *rest: change(
                state, probe(part, params, state, *rest)
            )

        original = replay.prober
        monkeypatch.setattr(replay, "prober", prober)

    return patch


@pytest.mark.parametrize("job", JOBS)
def test_a_difference_late_in_a_trial_stops_the_job(job, credit, python_differs):
    credit(np.inf)
    python_differs(lambda state, found: (found[0] + 0.01 * (state[1] > LATE), *found[1:]))
    with pytest.raises(fastcog.InputError, match=r"in Python but .* when compiled.*compiled=False"):
        JOBS[job]()


def test_the_middle_of_a_short_trial_is_reached(credit, python_differs):
    credit(np.inf)
    python_differs(lambda state, found: 1 / 0 if LATE < state[1] < 190 else found)
    with pytest.raises(fastcog.InputError, match="raised ZeroDivisionError.* in Python, but not"):
        JOBS["trial"]()


@pytest.mark.parametrize("job", JOBS)
def test_it_changes_no_result(job, credit):
    credit(np.inf)
    replayed = JOBS[job]()
    credit(-np.inf)
    assert JOBS[job]() == replayed


def test_rounding_at_a_threshold_is_no_fault(credit, python_differs):
    credit(np.inf)
    python_differs(lambda state, found: (9.0, *found[1:]) if state[0] == 0.3 else found)
    net = replay.Replay(TASK)
    assert net._difference((0.3, 5.0), (1.0,), 0, np.zeros(1, replay.STREAM)[0])
    net.check([1.0], [0.3, 5.0])


def test_it_takes_only_the_time_that_a_job_has_earned(credit, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(replay, "work_seconds", lambda: clock[0])
    credit(0.0)
    net, replaying = replay.Replay(TASK), 0.0
    for _ in range(1000):
        clock[0] += 0.001
        if net.due:
            with net.timed():
                clock[0] += 0.002
            replaying += 0.002
    assert 0.02 < replaying / clock[0] < 0.05


def test_our_own_tasks_need_none():
    pole = fastcog.get_task("pole")
    assert adapters.is_trusted(replace(pole, name="mine"))
    assert not replay.Replay(pole).due
