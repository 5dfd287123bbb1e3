"""Pictures of a trial against time."""

from dataclasses import replace

import numpy as np
import pytest

import fastcog
from law_kit import FENCED, law_policy
from odd_envs import always
from toy_tasks import LEAN, toy

UNITS = {"x": "m", "push": "$N$", "dt": "ms"}
TIMED = replace(FENCED, compiled=False, params={"wind": 0.1, "dt": 4}, units=UNITS)


def panels(figure):
    return {ax.get_ylabel(): ax for ax in figure.axes}


def test_each_series_is_drawn_for_both_controllers_with_units_and_constraints():
    policy, other = law_policy(TIMED, 3), lambda seen: (-seen[0], 0.5)
    found = fastcog.trial(policy, against=other, record=True, start=(0.1, 0.2, 0))
    drawn = panels(fastcog.plot(found))
    assert list(drawn) == ["x (m)", "y", "drift", r"push (\$N\$)", "lift", "reward"]
    assert drawn["reward"].get_xlabel() == "time (ms)"
    for line, given, trials in (1, policy, found), (0, other, found.against):
        path = fastcog.trajectory(given, task=TIMED, steps=30, start=(0.1, 0.2, 0))
        time, x = drawn["x (m)"].lines[line * (1 + found.against.recording.ended)].get_data()
        assert np.array_equal(x, [*path.states[:, 0], trials.final_state[0, 0]])
        assert np.array_equal(time, 4 * np.arange(len(x)))
        assert np.array_equal(drawn["lift"].lines[line].get_ydata()[:-1], path.inputs[:, 1])
        assert np.array_equal(drawn["reward"].lines[line].get_ydata()[:-1], path.rewards)
    bounds = {
        name: [x.get_ydata()[0] for x in ax.lines if x.get_label() == "constraint"]
        for name, ax in drawn.items()
    }
    assert {name: x for name, x in bounds.items() if x} == {"x (m)": [-0.5, 0.5], "y": [0.6]}


def test_switches_are_changes_of_action_or_of_law():
    task = toy(lambda p, x, a, rng: ((x[0] + 1,), 0, False), params={"dt": 0.5}, units={"dt": "s"})
    found = fastcog.trial(lambda x: x[0] // 3 % 2, task=task, start=[0], steps=10, record=True)
    assert found.switch_rate == 3 / 9
    assert found.recording.switching == "3 in 10 steps (33.3%, 0.6 per s)"
    assert fastcog.trial(law_policy(TIMED, 1), record=True).switch_rate == 0


def test_a_wide_task_keeps_its_constraints_and_says_what_is_left_out():
    extents = {f"x{k}": 1 for k in range(40)}
    task = toy(lambda p, x, a, rng: (x, 0, True), extents=extents, constraints={"x39": 2})
    figure = fastcog.plot(fastcog.trial(lambda x: 0, task=task, trials=1, record=True))
    assert {*panels(figure)} == {*list(extents)[:33], "x39", "action", "reward"}
    assert "36 of its 42" in figure.get_suptitle()


def test_ticks_far_from_zero_are_whole_values():
    task = toy(lambda p, x, a, rng: ((x[0] + 1,), 0, False))
    found = fastcog.trial(lambda x: 0, task=task, start=[101_300], steps=10, record=True)
    (figure := fastcog.plot(found)).draw_without_rendering()
    assert "101310" in [tick.get_text() for tick in figure.axes[0].get_yticklabels()]


def test_trials_with_no_recording_are_refused():
    with pytest.raises(fastcog.InputError, match="record=True"):
        fastcog.plot(fastcog.trial(always(0, LEAN), task=LEAN))


def test_regions_have_units():
    ax = fastcog.plot(law_policy(TIMED, 2), axes="y,x", steps=0).axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("y", "x (m)")
