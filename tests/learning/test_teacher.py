"""Learning from a teacher."""

import json
from dataclasses import replace
from math import isnan

import numpy as np
import pytest

import fastcog
from frugal_kit import GAINS, TILT, cost_ratio, mean_return, one_law, outcome
from sweep_kit import command
from toy_tasks import HOME, toy

ALONE = {"investigation": "none"}  # so that a good policy can only have come from the teacher
COMPARISON = "teacher_score", "difference", "difference_low", "difference_high"


def lock(p, state, action, rng):
    """It pays only after twelve right moves in a row, which search does not stumble on."""
    x, right = state[0], int(state[0] > -0.3) + int(state[0] > 0.4)
    opened = state[1] >= 12
    after = fastcog.uniform(rng, -1, 1), state[1] + 1
    return (
        after,
        1.0 * opened,
        opened or (action != right and min(abs(x + 0.3), abs(x - 0.4)) > 0.1),
    )


LOCK = toy(
    lock,
    actions=3,
    observe=lambda state: state[:1],
    state_names=("x", "moves"),
    train_start=[(-1, 1), 0],
    success=fastcog.Return(0.8, 13),
)


def key(seen):
    return int(seen[0] > -0.3) + int(seen[0] > 0.4)


def test_a_function_teaches_a_rule_of_a_few_prototypes():
    result = fastcog.learn(LOCK, teacher=key, settings=ALONE | {"max_steps": 40_000})
    assert (result.solved, result.prototypes, result.probe_steps) == (True, 3, 0)
    assert (result.teacher_score, result.difference > -0.2) == (1, True)
    assert result.total_steps - result.score_steps < 15_000


def test_a_linear_teacher_gives_one_law_and_a_seed_fixes_it():
    options = {"teacher": lambda seen: GAINS @ seen, "settings": ALONE | {"max_steps": 5000}}
    result, again = (fastcog.learn(TILT, **options) for _ in range(2))
    assert (result.prototypes, outcome(result)) == (1, outcome(again))
    assert cost_ratio(result.policy) < 1.05


def test_the_student_goes_on_to_beat_a_poor_teacher_and_says_by_how_much():
    poor = one_law(gains=0.4 * GAINS)
    result = fastcog.learn(TILT, teacher=poor, settings={"max_steps": 40_000})
    lead = mean_return(result.policy) - mean_return(poor)
    assert 0 < result.difference_low < lead < result.difference_high
    assert result.difference == pytest.approx((result.difference_low + result.difference_high) / 2)
    assert result.teacher_score == pytest.approx(mean_return(poor), rel=0.4)


@pytest.mark.parametrize("budget", [1, 10, 60, 400, 3000])
def test_the_teachers_steps_are_counted_and_keep_to_the_budget(budget):
    calls = []
    task = replace(HOME, step=lambda *arguments: calls.append(1) or HOME.step(*arguments))
    result = fastcog.learn(task, teacher=lambda x: int(x[0] < 0), settings={"max_steps": budget})
    assert len(calls) == result.total_steps <= budget
    assert isnan(result.difference) == ("no room to compare" in result.note)
    assert budget < 3000 or not isnan(result.difference)


def test_with_no_teacher_there_is_no_comparison():
    result = fastcog.learn(HOME, settings={"max_steps": 100})
    assert np.isnan([result.to_dict()[name] for name in COMPARISON]).all()
    assert "teacher" not in result.note


def test_the_command_takes_a_function_in_a_file_and_a_policy_file(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pd.py").write_text("def push(x):\n    return int(x @ [0.1, 0.3, 5, 1] > 0)\n")
    words = "learn", "pole", "--set=check_steps=500", "--set=max_steps=1e6", "--teacher"
    status, out, _ = command(capsys, *words, "pd.py:push", "--out", "p.json")
    assert (status, "less the teacher's is" in out) == (0, True)
    status, out, _ = command(capsys, *words, "p.json", "--json")
    printed = json.loads(out)
    assert (status, printed["solved"], printed["prototypes"]) == (0, True, 2)
    assert [printed[name] for name in COMPARISON] == pytest.approx([1, 0, 0, 0], abs=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"teacher": key, "preset": "thesis"}, "only the default learner takes a `teacher=`"),
        ({"teacher": lambda x: 7}, "gave 7 at the observation"),
        ({"teacher": lambda x: 1 / 0}, "raised ZeroDivisionError"),
        ({"teacher": "absent.json"}, "absent.json"),
        ({"teacher": 3}, "teacher"),
    ],
)
def test_a_bad_teacher_is_refused_before_any_step(options, message):
    with pytest.raises(fastcog.InputError, match=message):
        fastcog.learn(replace(LOCK, step=lambda *_: pytest.fail("it stepped")), **options)
