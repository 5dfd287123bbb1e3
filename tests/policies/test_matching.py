"""A policy is matched to its task by name, or refused. It remembers the task that made it."""

import copy
import json
import pickle
import runpy
from dataclasses import replace
from itertools import permutations

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import fastcog
from fastcog import Boxes, Hyperplane, InputError, Policy, Prototypes, Tree
from fastcog.policies.policy import open_policy, task_fields
from sweep_kit import TESTS, command
from toy_tasks import HOME, toy

SAMPLES = TESTS / "samples"
SPANS = {"x": 1, "v": 2, "w": 3}
PARTITIONS = {
    "prototypes": Prototypes(
        scale=[1, 2, 3], period=[None, 1.5, None], prototypes=[[0, 1, 2], [1, 0, -1], [-1, 0.3, 0]]
    ),
    "boxes": Boxes(edges=[[0], [], [-1, 0.5]], region=[0, 1, 2, 2, 0, 1]),
    "hyperplane": Hyperplane(weights=[1, -2, 0.3], offset=0.1),
    "tree": Tree(coordinates=3, nodes=[(2, 0), None, (0, 0.2), None, None]),
}


def plant(names="xvw", actions=("back", "stay", "on"), **fields):
    """One plant, whose step follows the order of its names."""

    def step(p, state, action, rng):
        x, v, w = (state[names.index(name)] for name in "xvw")
        push = {"back": -0.2, "stay": 0.0, "on": 0.3}[actions[action]]
        after = {"x": x + push, "v": 0.5 * v + x, "w": w - push}
        return tuple(after[name] for name in names), -abs(x), False

    starts = [{"x": 0.4, "v": -0.7, "w": 0.9}[name] for name in names]
    extents, success = {name: SPANS[name] for name in names}, fastcog.Return(steps=12)
    return toy(step, extents=extents, actions=actions, test_start=starts, success=success, **fields)


def policy_of(task, partition=PARTITIONS["prototypes"], **fields):
    action = [2, 0, 1][: partition.regions]
    return Policy(**task_fields(task), partition=partition, action=action, **fields)


@pytest.mark.parametrize("kind", PARTITIONS)
def test_any_order_of_variables_and_actions_acts_the_same(kind):
    policy = policy_of(plant(), PARTITIONS[kind])
    points = np.random.default_rng(0).uniform(-2, 2, (300, 3))
    chosen = np.take(plant().actions, policy.act(points))
    earned = fastcog.trial(policy, trials=1).returns
    for names, actions in zip(permutations("xvw"), permutations(plant().actions), strict=True):
        task = plant(names, actions[::-1])
        matched = open_policy(policy, task)[0]
        shown = points[:, ["xvw".index(name) for name in names]]
        assert (np.take(task.actions, matched.act(shown)) == chosen).all()
        assert fastcog.trial(policy, trials=1, task=task).returns == earned


def test_whatever_has_an_entry_for_each_name_follows_it():
    stored = {"conditions": {"sensor_noise": [0.1, 0.2, 0.3]}, "settings": {"scale": [1, 2, 3]}}
    policy = policy_of(plant(), values=[[1, 2, 3]] * 3, **stored)
    matched = open_policy(policy, plant("vwx", ("stay", "on", "back")))[0]
    assert matched.conditions.sensor_noise == (0.2, 0.3, 0.1)
    assert (matched.settings["scale"], matched.values[0]) == ([2, 3, 1], (2, 3, 1))
    assert open_policy(matched, plant())[0] == policy


def test_hidden_states_are_matched_or_dropped():
    def hiding(*names):
        return replace(plant(), observe=list, state_names=names, train_start=[0] * 3)

    partition = Prototypes(**dict(PARTITIONS["prototypes"]) | {"states": [[1, 2, 3]] * 3})
    policy = policy_of(hiding("a", "b", "c"), partition)
    assert open_policy(policy, hiding("b", "c", "a"))[0].partition.states[0] == (2, 3, 1)
    assert open_policy(policy, hiding("a", "b", "d"))[0].partition.states is None


RENAMED = replace(plant(), extents={"x": 1, "speed": 2, "w": 3})
USES = {
    "learn": lambda policy, task: fastcog.learn(task, partition=policy),
    "trial": fastcog.trial,
    "trajectory": fastcog.trajectory,
    "export": fastcog.export,
    "explain": fastcog.explain,
    "prune": fastcog.prune,
    "evaluate": fastcog.evaluate,
    "plot": fastcog.plot,
    "inspect": fastcog.inspect,
    "robustness": lambda policy, task: fastcog.robustness(policy, {"delay": [0]}, task=task),
}


@pytest.mark.parametrize("use", USES)
def test_a_renamed_variable_is_refused(use):
    with pytest.raises(InputError, match="task has no 'v', and the policy has no 'speed'"):
        USES[use](policy_of(plant()), task=RENAMED)


def test_a_renamed_action_is_refused():
    with pytest.raises(InputError, match="has no 'on', and the policy has no 'go'.*action_names"):
        fastcog.trial(policy_of(plant()), task=plant(actions=("back", "stay", "go")))


def test_numbered_variables_and_actions_are_matched_by_position():
    numbered = replace(plant(), extents={f"obs{d}": 1 for d in range(3)}, actions=3)
    assert policy_of(numbered).version == 1
    for policy, task in ((policy_of(numbered), plant()), (policy_of(plant()), numbered)):
        assert open_policy(policy, task)[0] is policy


def test_exported_code_has_the_order_that_its_comment_lists(tmp_path):
    policy_of(plant()).save(tmp_path / "policy.json")
    policy, points = policy_of(plant()), np.random.default_rng(1).uniform(-2, 2, (50, 3))
    for task, names in ((None, "xvw"), (plant("wxv"), "wxv")):
        fastcog.export(tmp_path / "policy.json", out=tmp_path / "code.py", task=task)
        rows = [line.split()[1:3] for line in (tmp_path / "code.py").read_text().splitlines()]
        assert all([str(index), name] in rows for index, name in enumerate(names))
        assert ["2", "on"] in rows
        act = runpy.run_path(tmp_path / "code.py")["act"]
        shown = points[:, ["xvw".index(name) for name in names]]
        assert [act(row) for row in shown] == policy.act(points).tolist()


def test_a_dict_observation_of_format_2_is_matched_by_its_keys():
    register = runpy.run_path(SAMPLES / "0.2.0" / "tasks.py")["register_follow"]
    path = SAMPLES / "0.2.0" / "dict.json"
    earned = [
        fastcog.trial(path, trials=5, task=register(keys)).returns.tolist()
        for keys in permutations(["place", "goal"])
    ]
    assert earned[0] == earned[1]
    assert min(earned[0]) >= 10


class Pedals(gymnasium.Env):
    def __init__(self, keys):
        self.observation_space = spaces.Box(-1, 1, (1,))
        self.action_space = spaces.Dict([(key, spaces.Box(0, 1, (1,))) for key in keys])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), float(action.get("go", [0])[0]), False, False, {}


def test_a_dict_action_is_matched_by_its_keys(monkeypatch):
    def task(*keys):
        spec = gymnasium.envs.registration.EnvSpec("Pedals-v0", Pedals, max_episode_steps=3)
        monkeypatch.setitem(gymnasium.registry, spec.id, replace(spec, kwargs={"keys": keys}))
        return fastcog.get_task("gym:Pedals-v0")

    fields = task_fields(task("go", "stop")) | {"controls": [[1, 0]], "inputs": None}
    policy = Policy(**fields, partition=Boxes(edges=[[]]), action=[0])
    assert fastcog.trial(policy, trials=1, task=task("stop", "go")).returns == 3
    with pytest.raises(InputError, match="has no 'go', and the policy has no 'gas'"):
        fastcog.trial(policy, task=task("gas", "stop"))


def test_the_sample_of_format_3_is_the_handwritten_policy_in_another_order(tmp_path):
    sample = SAMPLES / "policy-3-names.json"
    named, plain = (
        fastcog.trial(x, steps=500) for x in (sample, SAMPLES / "policy-1-handwritten.json")
    )
    assert named.final_state.tolist() == plain.final_state.tolist()
    Policy.load(sample).save(tmp_path / "again.json")
    stored, again = (json.loads(x.read_text()) for x in (sample, tmp_path / "again.json"))
    assert again["partition"].pop("region") == [0, 1]
    assert stored.items() <= again.items()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observation_names": ["x", "v"]}, "observation_names needs 3 names, not 2"),
        ({"observation_names": ["x", "v", "x"]}, "observation_names: has 'x' twice"),
        ({"observation_names": "xvw"}, "observation_names: should be a valid list"),
        ({"action_names": ["a", "b"]}, "no name for the action 2"),
        ({"values": [[0] * 4] * 3}, "action_names needs 4 names, not 3"),
    ],
)
def test_faulty_names_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        Policy(**dict(policy_of(plant())) | changes)


def test_a_learned_policy_remembers_its_task_and_nothing_else_does(tmp_path, capsys):
    policy = fastcog.learn(HOME, seed=1, settings={"max_steps": 2000}).policy
    earned = fastcog.trial(policy, task=HOME).returns.tolist()
    for same in (policy, policy.model_copy(), copy.deepcopy(policy)):
        assert fastcog.trial(same).returns.tolist() == earned
    policy.save(tmp_path / "home.json")
    loaded = Policy.load(tmp_path / "home.json")
    assert (loaded, loaded.version) == (policy, 3)
    assert b"toy_tasks" not in pickle.dumps(policy)
    renamed = policy.model_copy(update={"task": "own:other"})
    for other in (loaded, pickle.loads(pickle.dumps(policy)), renamed):
        with pytest.raises(InputError, match="not a built-in task"):
            fastcog.trial(other)
    assert "--task" in command(capsys, "trial", tmp_path / "home.json")[2]
