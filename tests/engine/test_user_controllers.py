"""A user's controller: loading it, reading its answers, and running it as a policy is run."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete

import fastcog
from fastcog import InputError
from fastcog.engine.backends import simulator_for
from fastcog.engine.controllers import open_controller
from fastcog.engine.rollouts import Rollouts, new_trials
from fastcog.engine.trials import follow
from fastcog.tasks.conditioned import under
from fastcog.tasks.conditions import Conditions
from law_kit import HOVER, law_policy
from odd_envs import Spaced, always, register, task
from toy_tasks import HOME

PLAIN = replace(HOVER, compiled=False)
TABLE = (0.0, 0.0), (1.0, 0.0), (-1.0, 1.5)
ONE_INPUT = replace(HOME, actions=None, inputs={"push": 2})
NOISY = Conditions(delay=2, sensor_noise=[0.05] * len(HOVER.extents))


def run(on, given, rows=None):
    return Rollouts(simulator_for(on, {}), given, rows)(new_trials(on, 7, 3), 100)


def first_path(on, given):
    return follow(Rollouts(simulator_for(on, {}), given), new_trials(on, 1, 3)[0], 100)


def assert_same_path(path, other, *columns):
    for column in ("states", "observations", "inputs", "rewards", *columns):
        assert np.array_equal(getattr(path, column), getattr(other, column))


@pytest.mark.parametrize("on", [HOVER, PLAIN, under(PLAIN, NOISY)], ids=["cpu", "python", "noisy"])
def test_a_function_meets_the_starts_and_noise_that_its_policy_does(on):
    policy = law_policy(on.plain, 3)
    function = open_controller(lambda x: policy(x), on)
    assert run(on, function).tobytes() == run(on, policy).tobytes()
    assert_same_path(path := first_path(on, function), first_path(on, policy))
    assert np.array_equal(function.label(path.observations), path.inputs)


def test_each_row_of_parameters_gets_its_trials():
    policy, winds = law_policy(HOVER, 3), [(0.0,), (0.3,)]
    function = open_controller(lambda x: policy(x), HOVER)
    assert run(HOVER, function, winds).tobytes() == run(HOVER, policy, winds).tobytes()


@pytest.mark.parametrize("conditions", [Conditions(), NOISY])
def test_laws_label_a_table_by_its_nearest_row_but_run_unrounded(conditions):
    policy = law_policy(PLAIN, 3)
    free, tabled = under(PLAIN, conditions), under(PLAIN.with_controls(TABLE), conditions)
    teacher = open_controller(policy, tabled)
    assert run(tabled, teacher).tobytes() == run(free, policy).tobytes()
    path = first_path(tabled, teacher)
    gaps = (path.inputs[:, None] - np.array(TABLE)) / (2, 1.5)
    assert np.array_equal(path.actions, np.square(gaps).sum(axis=2).argmin(axis=1))
    assert np.array_equal(teacher.label(path.observations), path.actions)


def test_a_task_with_only_a_table_gets_its_rows():
    tabled = replace(PLAIN, inputs={}, controls=TABLE)
    near = open_controller(lambda x: (0.8, 0.1), tabled)
    assert_same_path(first_path(tabled, near), first_path(tabled, always(1, tabled)), "actions")


def test_a_policy_runs_in_the_kernels_where_it_suits_the_task(tmp_path):
    (policy := law_policy(HOVER, 3)).save(tmp_path / "p.json")
    teacher = open_controller(tmp_path / "p.json", HOVER)
    teacher.answer = None
    assert run(HOVER, teacher).tobytes() == run(HOVER, policy).tobytes()
    tabled = open_controller(always(2, PLAIN.with_controls(TABLE)), PLAIN)
    assert {*map(tuple, first_path(PLAIN, tabled).inputs)} == {TABLE[2]}


class Counter:
    def __init__(self):
        self.calls, self.lengths = 0, []

    def reset(self):
        self.lengths.append(self.calls)
        self.calls = 0

    def __call__(self, seen):
        self.calls += 1
        return self.calls % 2


@pytest.mark.parametrize("method", [False, True])
def test_memory_spans_whole_trials_and_paths(method):
    counter = Counter()
    teacher = open_controller(counter.__call__ if method else counter, HOME)
    score = Rollouts(simulator_for(HOME, {}), teacher)
    batch = score.batch(new_trials(HOME, 9, 0))
    slices = list(score.slices(batch, 101))
    assert teacher.label(np.zeros((3, 1))).tolist() == [1, 0, 1]
    assert counter.lengths[2:] == batch["steps"].ravel().tolist()
    assert (len(slices) > 1, sum(slices)) == (True, batch["steps"].sum())


@pytest.mark.parametrize(
    ("answer", "label"),
    [(0.5, 0.5), ([-7], -2), (np.float32([[1]]), 1), (np.int8(1), 1), ((np.ones(1), None), 1)],
)
def test_one_input_may_come_in_any_usual_form(answer, label):
    assert open_controller(lambda x: answer, ONE_INPUT).label([[0.0]]).tolist() == [[label]]


def test_an_observation_unpacks_and_multiplies():
    teacher = open_controller(lambda x: np.array([[2.0]]) @ x + sum([*x]), ONE_INPUT)
    assert teacher.label([[0.25], [-0.5]]).tolist() == [[0.75], [-1.5]]
    assert teacher.label(np.zeros((0, 1))).shape == (0, 1)


@pytest.mark.parametrize(
    ("on", "answers", "wanted"),
    [
        (HOME, [2, -1, 0.5, None, "left", (0, 1), np.nan], "a whole number from 0 to 1"),
        (PLAIN, [1.0, (1, None), (1, np.nan), (np.inf, -np.inf), {}], "2 finite numbers"),
    ],
)
def test_nonsense_is_refused_before_any_work(on, answers, wanted):
    for answer in answers:
        with pytest.raises(InputError, match=f"<lambda> gave .* but task takes {wanted}"):
            open_controller(lambda x, answer=answer: answer, replace(on, name="task"))


SOURCE = """
class Loop:
    def act(self, seen):
        return seen[0] < 0
def late(seen):
    return [0][int(seen[0] < -5)]
loop, gain = Loop(), 3
"""


def test_a_controller_is_loaded_from_a_file_or_a_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SOURCE)
    for name in ("mine.py:loop.act", "mine:loop.act"):
        teacher = open_controller(name, HOME)
        assert (teacher.name, teacher.label([[-1], [1]]).tolist()) == (name, [1, 0])
    with pytest.raises(InputError, match=r"late raised IndexError.*\(mine.py, line 6\), at the"):
        run(HOME, open_controller("mine.py:late", HOME))
    for name, message in {
        "mine.py": "as mine.py:NAME",
        "mine.py:lat": "did you mean 'late'",
        "mine.py:Loop": "a class: make an object",
        "mine.py:gain": "mine.py:gain is 3",
        "mine.py:loop.go": "no attribute 'go'",
        "other.json": "other.json",
    }.items():
        with pytest.raises(InputError, match=message):
            open_controller(name, HOME)


def test_an_environments_own_forms_go_in_and_out():
    spaces = {"shown": Dict(a=Discrete(3), b=Box(0, 1, (2,))), "taken": Dict(u=Box(0, 3, (2,)))}
    register("Taught-v0", Spaced, kwargs=spaces)
    found, Spaced.log = task("Taught-v0"), []
    run(found, open_controller(lambda x: {"u": x["a"] * x["b"]}, found))
    assert len(Spaced.log) == 7 * 12
    assert all(np.array_equal(u["u"], int(x["a"]) * x["b"]) for x, u in Spaced.log)
    right = open_controller(lambda x: 0, task("Corridor-v0"))  # whose actions are -1 and 0
    assert run(task("Corridor-v0"), right)["earned"].ravel().tolist() == [-5] * 7


@pytest.mark.parametrize("name", ["LunarLander-v3", "LunarLanderContinuous-v3"])
def test_gymnasiums_heuristic_lands(name):
    pytest.importorskip("Box2D")
    from gymnasium.envs.box2d.lunar_lander import heuristic

    env, lander = gymnasium.make(name), fastcog.tasks.registry.find_task(f"gym:{name}")
    teacher = open_controller(lambda seen: heuristic(env, seen), lander)
    trials = Rollouts(simulator_for(lander, {}), teacher)(new_trials(lander, 5, 0), 1000)
    assert np.median(trials["earned"]) > 200
