"""`trial` and `robustness` with a user's own controller, alone and against another."""

import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import fastcog
from fastcog import InputError
from fastcog.engine import controllers
from law_kit import FENCED, law_policy
from odd_envs import always
from sweep_kit import command
from toy_tasks import HOME, LEAN

PLAIN = replace(FENCED, compiled=False)
TABLE = replace(FENCED, inputs={}, controls=[(0, 0), (1, 0.5), (-1, 0.5), (0, 1.5)])
POLE = replace(fastcog.get_task("pole"), constraints={"x": 1})
LATE = {"delay": 2, "sensor_noise": 0.05, "wind": "0.05:0.2"}


def steer(seen):
    x, y, drift = seen
    return -3 * x - drift, 0.5 - (4 * y if y > 0 else y)


def balance(seen):
    return seen[0] + 2 * seen[1] + 20 * seen[2] + 3 * seen[3] > 0


def untraced(function):
    calls = []
    return lambda seen: calls.append(threading.get_ident()) or function(seen), calls


def outcome(trials):
    """All but what names a run or times it."""
    left_out = "seconds", "compile_seconds", "name", "uncompiled", "switch_rate"
    return {name: x for name, x in trials.to_dict().items() if name not in left_out}


@pytest.mark.parametrize(
    ("function", "task", "settings"),
    [(steer, FENCED, None), (steer, FENCED, LATE), (steer, TABLE, None), (balance, POLE, None)],
    ids=["inputs", "conditions", "controls", "actions"],
)
def test_a_compiled_function_gives_what_plain_python_does(function, task, settings):
    options = {"task": task, "settings": settings, "steps": 40, "trials": 70, "record": True}
    plain, calls = untraced(function)
    quick, slow = (fastcog.trial(x, jobs=2, **options) for x in (function, plain))
    assert (quick.uncompiled, bool(slow.uncompiled)) == ("", True)
    assert outcome(quick) == outcome(slow)
    assert {*calls} == {threading.get_ident()}
    for ours, theirs in zip(quick.recording.path, slow.recording.path, strict=True):
        assert np.array_equal(ours, theirs)
    assert np.array_equal(quick.recording.last, quick.final_state[0])


def test_both_tiers_and_the_gpu_run_it_alike(tier):
    expected = outcome(fastcog.trial(steer, task=PLAIN))
    for device in ("cpu", "cuda"):
        assert outcome(fastcog.trial(steer, task=FENCED, device=device)) == expected
    with pytest.raises(InputError, match="cannot run on a GPU, since it has"):
        fastcog.trial(untraced(steer)[0], task=FENCED, device="cuda")


def test_a_function_fails_only_where_a_trial_takes_it(tier):
    def near(seen):
        return -1.0, [0.5][int(seen[0] < -0.35)]

    options = {"task": FENCED, "start": (0, 0, 0), "trials": 67, "settings": {"wind": 0}}
    assert fastcog.trial(near, steps=4, **options).capped.all()
    with pytest.raises(InputError, match=r"near raised IndexError.* observation \(-0.4, "):
        fastcog.trial(near, steps=5, **options)


def test_a_wrong_answer_of_compiled_code_is_put_in_the_users_terms():
    with pytest.raises(InputError, match="gave .*nan.* but hover takes 2 finite numbers"):
        fastcog.trial(lambda x: (np.nan if x[0] > 0.9 else 1.0, 0.5), task=FENCED, seed=1)


def test_a_function_that_is_compiled_wrongly_runs_as_python(monkeypatch):
    monkeypatch.setattr(controllers, "run", lambda *_: (0.0, 0.0))
    found = fastcog.trial(steer, task=FENCED)
    assert "a fault to report" in found.uncompiled
    assert outcome(found) == outcome(fastcog.trial(steer, task=PLAIN))


class Integral:
    def __init__(self):
        self.total = np.zeros(1)

    def __call__(self, seen):
        self.total += seen[0]
        return -2 * seen[0] - 0.3 * self.total[0], 0.5


class Resetting(Integral):
    reset = Integral.__init__


def test_a_memory_begins_afresh_in_each_trial():
    calm = {"task": FENCED, "settings": {"wind": 0}}
    found = fastcog.trial(pid := Resetting(), against=pid, trials=9, jobs=3, **calm)
    alone = [fastcog.trial(Resetting(), start=x, trials=1, **calm).returns[0] for x in found.start]
    assert found.returns.tolist() == found.against.returns.tolist() == alone


def test_a_memory_with_no_reset_is_refused():
    pushing = [0]

    def hysteresis(seen):
        pushing[0] = 1 if seen[0] < -0.3 else 0 if seen[0] > 0.3 else pushing[0]
        return pushing[0]

    for controller, task in (Integral(), FENCED), (hysteresis, LEAN):
        with pytest.raises(InputError, match=r"has a memory .* reset\(\)"):
            fastcog.trial(controller, task=task)


def test_two_controllers_meet_the_same_starts_noise_and_world():
    policy = law_policy(PLAIN, 3, params={"wind": 0.3}, conditions={"delay": 1})
    found = fastcog.trial(steer, against=policy, seed=4)
    assert found.changed == "wind=0.3 (not 0.1), delay=1"
    assert outcome(found.against) == outcome(fastcog.trial(policy, seed=4))
    alone = fastcog.trial(steer, task=PLAIN, seed=4, settings={"wind": 0.3, "delay": 1})
    assert np.array_equal(found.returns, alone.returns)
    ends = stats.ttest_rel(found.returns, found.against.returns).confidence_interval()
    assert (found.difference_low, found.difference_high) == pytest.approx(ends)
    assert found.difference == pytest.approx(found.returns.mean() - found.against.returns.mean())
    table = fastcog.trial(steer, against=policy, trials=1, record=True)._repr_html_()
    assert all(words in table for words in ("with no interval", "switches", "changes of input"))


def test_equal_survival_leaves_room_for_an_unseen_difference():
    same = fastcog.trial(lambda x: x[0] < 0, against=lambda x: x[0] < 0, task=LEAN)
    assert same.difference_low < same.difference == 0 < same.difference_high < 0.1
    better = fastcog.trial(lambda x: x[0] < 0, against=always(0, LEAN), task=LEAN)
    assert better.difference_low < better.difference == better.capped.mean() > 0.9


def test_each_cell_of_a_map_holds_the_functions_trials():
    found = fastcog.robustness(steer, {"wind": [0, 0.5]}, task=FENCED, trials=30)
    for cell, wind in enumerate([0, 0.5]):
        trials = fastcog.trial(steer, task=PLAIN, trials=30, settings={"wind": wind})
        assert found.score[cell] == trials.returns.mean()
        assert found.broken[cell] == trials.broken.mean() > 0
        assert {name: x[cell] for name, x in found.worst_margins.items()} == trials.worst_margins


def test_a_function_needs_its_task():
    with pytest.raises(InputError, match="say which task steer controls"):
        fastcog.trial(steer)
    with pytest.raises(InputError, match="against must be"):
        fastcog.trial(always(0, HOME), against=3)


SOURCE = """
import fastcog
def step(p, state, action, rng):
    return (state[0] + p.stride * (2 * action - 1),), -abs(state[0]), False
task = fastcog.Task(step=step, extents={"x": 1}, actions=2, constraints={"x": 1.5}, compiled=False,
                    params={"stride": 0.25}, success=fastcog.Return(-99, 20))
def home(seen):
    return seen[0] < 0
def away(seen):
    return 1
"""


def test_the_commands_take_controllers_by_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_text(SOURCE)
    both = "trial", "a.py:home", "--against", "a.py:away", "--task", "a.py"
    found = json.loads(command(capsys, *both, "--json", "--plot", "a.svg")[1])
    assert 0 < found["difference_low"] < found["difference"] < found["difference_high"]
    assert (any(found["broken"]), all(found["against"]["broken"])) == (False, True)
    assert found["switch_rate"] > found["against"]["switch_rate"] == 0
    assert "a.py:away" in (tmp_path / "a.svg").read_text()
    text = command(capsys, *both)[1]
    assert "a.py:away: 50 of 50 trials lasted all 20 steps; 50 broke a constraint" in text
    assert "a.py:home less a.py:away" in text
    assert "difference" not in command(capsys, "trial", "a.py:home", "--task=a.py", "--json")[1]
    status, _, complaint = command(capsys, *both, "--plot", "a.txt")
    assert (status, "a picture's name ends in" in complaint) == (2, True)
    text = command(capsys, "robustness", "a.py:away", "--task=a.py", "--grid=stride=0,0.1")[1]
    assert "met in 1 of 2 cells" in text  # though both returns are over the target
    assert "margin of x" in text
