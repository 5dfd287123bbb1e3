"""Our tasks as Gymnasium environments, and our twins of Gymnasium's."""

import copy
import subprocess
import sys
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import fastcog
from fastcog import InputError
from fastcog.gym.envs import TaskEnv, TaskVectorEnv
from fastcog.plots.scenes import draw
from fastcog.policies.policy import task_fields
from fastcog.tasks.builtin import BUILT_IN
from fastcog.tasks.registry import STOCK, get_task
from fastcog_kernels.core.rng import streams
from law_kit import HOVER
from odd_envs import play

NAMES = {"pole": "fastcog:fastcog/Pole-v0", "puck": "fastcog:fastcog/Puck-v0"}
TWINS = ("CartPole-v1", "MountainCar-v0", "Acrobot-v1")


def params(task, **changes):
    return task.bindings()["Params"](**task.parameters(changes))


@pytest.mark.parametrize("name", TWINS)
def test_a_twin_steps_as_the_real_environment_does(name):
    task, env = get_task(f"gym:{name}"), gymnasium.make(name).unwrapped
    p, rng, choices, endings = params(task), streams(1, 0)[0], np.random.default_rng(0), 0
    for _ in range(40):
        env.reset(seed=0)
        state, terminal, taken = task.train_start(p, rng), False, 0
        while not terminal and taken < 15:
            env.state, action = np.array(state), int(choices.integers(len(task.actions)))
            seen, *real, _, _ = env.step(action)
            state, reward, terminal = task.step(p, state, action, rng)
            assert state == pytest.approx(tuple(env.state), abs=1e-11)
            assert task.observe(state) == pytest.approx(seen, rel=1e-6, abs=1e-7)
            assert [reward, terminal] == real
            endings, taken = endings + terminal, taken + 1
    assert endings


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("MountainCar-v0", (-1.19, -0.05)),  # the wall
        ("MountainCar-v0", (-0.9, 0.07)),  # the speed limit
        ("MountainCar-v0", (0.59, 0.05)),
        ("MountainCar-v0", (0.55, -0.01)),  # past the flag, but rolling back
        ("Acrobot-v1", (3.1, -3.1, 12.5, -28.0)),  # wrapping, and both speed limits
        ("Acrobot-v1", (-3.1, 3.1, -12.5, 28.0)),
        ("Acrobot-v1", (1.0, 0.0, -14.0, 0.0)),
        ("CartPole-v1", (2.39, 1.0, 0.0, 0.0)),
        ("CartPole-v1", (-2.39, -1.0, 0.0, 0.0)),
    ],
)
def test_a_twin_agrees_at_the_edges(name, state):
    task, env = get_task(f"gym:{name}"), gymnasium.make(name).unwrapped
    for action in range(len(task.actions)):
        env.reset(seed=0)
        env.state = np.array(state)
        real = env.step(action)[1:3]
        after, *outcome = task.step(params(task), state, action, None)
        assert (after, tuple(outcome)) == (pytest.approx(tuple(env.state), abs=1e-9), real)


@pytest.mark.parametrize(
    ("name", "edges"),
    [
        ("Pendulum-v1", [(3.14, 7.99), (-3.14, -7.99), (1.5, 7.9), (40.0, 0.0)]),
        ("MountainCarContinuous-v0", [(-1.19, -0.05), (-0.9, 0.07), (0.44, 0.02), (0.5, -0.01)]),
    ],
)
def test_a_twin_takes_any_control_as_the_real_environment_does(name, edges):
    task, env, rng = get_task(f"gym:{name}"), gymnasium.make(name).unwrapped, streams(1, 0)[0]
    p, (low, _, high) = params(task), task.default_controls
    assert (low, high) == (env.action_space.low, env.action_space.high)
    env.reset(seed=0)
    for state in edges + [task.train_start(p, rng) for _ in range(100)]:
        for control in (*task.default_controls, (0.375,), (-5.0,)):  # the last is out of bounds
            env.state = np.array(state)
            seen, *real = env.step(np.array(control))[:3]
            after, *outcome = task.step(p, state, control, rng)
            assert task.observe(after) == pytest.approx(seen, rel=1e-6, abs=1e-7)
            assert outcome == pytest.approx(real, abs=1e-11)


@pytest.mark.parametrize(
    ("name", "points", "ends"),
    [
        ("Pendulum-v1", [(0, 0, 1), (0, 0, -1)], False),  # a brake
        ("MountainCarContinuous-v0", [(0, -1), (0, 1)], True),  # a push along the motion
    ],
)
def test_a_twins_policy_drives_the_real_environment(name, points, ends):
    twin, env = get_task(f"gym:{name}"), gymnasium.make(name)
    partition = fastcog.Prototypes(scale=twin.scale, prototypes=points)
    table = fastcog.Policy(task=twin.name, partition=partition, action=[0, 2])
    gains = [[0.0] * (len(points[0]) - 1) + [500 if ends else -0.5]]
    laws = [fastcog.Law(offset=[offset], gains=gains) for offset in (-0.5, 0.5)]
    linear = fastcog.Policy(**task_fields(twin), partition=partition, action=[0, 1], laws=laws)
    for seed, policy in enumerate([table, linear] * 2):
        env.reset(seed=seed)
        start, plain = env.unwrapped.state.tolist(), replace(twin, compiled=False)
        ours = fastcog.trial(policy, task=plain, start=start, trials=1)
        assert play(env, policy, seed) == pytest.approx((*ours.returns, *ours.steps), rel=1e-4)
        assert ours.capped != ends
    assert env.action_space.contains(policy(env.reset()[0]))


@pytest.mark.parametrize("name", STOCK)
def test_a_twin_starts_and_stops_as_the_real_environment_does(name):
    task, env, rng = get_task(f"gym:{name}"), gymnasium.make(name), streams(1, 0)[0]
    ours = np.array([task.observe(task.test_start(params(task), rng)) for _ in range(300)])
    real = np.array([env.reset(seed=seed)[0] for seed in range(300)])
    for extreme in (np.min, np.max):
        assert extreme(ours, 0) == pytest.approx(
            extreme(real, 0), abs=0.02 if "Pendulum" in name else 0.005
        )
    assert task.success == fastcog.Return(env.spec.reward_threshold, env.spec.max_episode_steps)


@pytest.mark.parametrize("name", NAMES.values())
def test_gymnasium_accepts_the_environment(name):
    check_env(gymnasium.make(name, render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize("name", NAMES)
def test_observations_lie_in_the_declared_space_under_any_parameters(name):
    limits, choices = get_task(name).limits, np.random.default_rng(0)
    extremes = [{key: choices.choice(ends) for key, ends in limits.items()} for _ in range(40)]
    for changes in [{}, {"dt": 0.1}, {"dt": 2}, {"x_limit": 1e-3}, *extremes]:
        envs = gymnasium.make_vec(NAMES[name], 64, **changes)
        assert envs.reset(seed=0)[0] in envs.observation_space
        for _ in range(60):
            assert envs.step(choices.integers(2, size=64))[0] in envs.observation_space, changes


def test_always_pushing_right_fails_on_the_published_step():
    for name, last in (("pole", 9), ("puck", 54)):
        env = gymnasium.make(NAMES[name])
        env.reset(seed=0)
        env.unwrapped.state = 0
        assert [env.step(1)[1:3] for _ in range(last)] == [(0, False)] * (last - 1) + [(-1, True)]


@pytest.mark.parametrize(("name", "limit"), [("pole", 4), ("puck", 12)])
def test_the_vector_environment_follows_the_plain_step_and_resets_on_the_next(name, limit):
    task, size = get_task(name), 70
    envs = gymnasium.make_vec(NAMES[name], size, max_episode_steps=limit, dt=0.1)
    seen, _ = envs.reset(seed=1)
    choices, age, over = np.random.default_rng(0), np.zeros(size, int), np.zeros(size, bool)
    kinds, p = np.zeros(2), params(task, dt=0.1)
    for _ in range(30):
        actions, before = choices.integers(2, size=size), seen
        seen, rewards, terminated, truncated, _ = envs.step(actions)
        age = np.where(over, 0, age + 1)
        assert (truncated == (age == limit)).all()
        assert (np.abs(seen[over]) <= np.array(task.scale) / 4).all()
        assert not np.any([rewards[over], terminated[over]])
        for i in np.flatnonzero(~over):
            after, *rest = task.step(p, before[i].tolist(), actions[i], None)
            assert (seen[i], [rewards[i], terminated[i]]) == (pytest.approx(after, abs=1e-5), rest)
        over = terminated | truncated
        kinds += terminated.sum(), truncated.sum()
    assert kinds.all()


def test_a_seed_or_a_copy_repeats_and_bad_actions_change_nothing():
    envs = gymnasium.make_vec(NAMES["puck"], 3)
    first = envs.reset(seed=4)[0]
    assert (envs.reset(seed=4)[0] == first).all()
    assert len(np.unique(first)) == first.size
    twin = copy.deepcopy(envs)
    for actions in ([0, 1, 2], [0, -1, 0], [0, 1], [0.5, 0, 1]):
        with pytest.raises(InputError, match="whole number from 0 to 1"):
            envs.step(actions)
    assert (envs.step([0, 1, 0])[0] == twin.step([0, 1, 0])[0]).all()


@pytest.mark.parametrize("name", NAMES.values())
def test_lists_of_seeds_and_masks_give_what_single_environments_do(name):
    size, choices = 70, np.random.default_rng(0)
    ours, plain = (
        gymnasium.make_vec(name, size, mode, max_episode_steps=9, dt=0.05)
        for mode in ("vector_entry_point", "sync")
    )
    seeds = choices.integers(2**40, size=size).tolist()
    assert (ours.reset(seed=seeds)[0] == plain.reset(seed=seeds)[0]).all()
    for turn in range(40):
        actions, mask = choices.integers(2, size=size), choices.random(size) < 0.2
        np.testing.assert_equal(ours.step(actions)[:4], plain.step(actions)[:4])
        if turn % 3 == 0:
            seed = [x if x % 2 else None for x in seeds] if turn % 2 else None
            a, b = (x.reset(seed=seed, options={"reset_mask": mask})[0] for x in (ours, plain))
            assert (a == b).all()


def test_a_mask_leaves_the_other_episodes_alone_and_bad_ones_are_refused():
    envs, mask = gymnasium.make_vec(NAMES["puck"], 3), {"reset_mask": np.arange(3) == 1}
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.reset(options=mask)
    first = envs.reset(seed=4)[0]
    second = envs.step([1, 1, 1])[0]
    for given in ({"options": {"reset_mask": [0, 1, 0]}}, {"seed": [1, 2]}, {"seed": [1, 2, -3]}):
        with pytest.raises(InputError, match="reset_mask|seed"):
            envs.reset(**given)
    assert (envs.reset(seed=4, options=mask)[0] == [second[0], first[1], second[2]]).all()


def test_a_rendering_shows_where_the_cart_is():
    env = gymnasium.make(NAMES["pole"], render_mode="rgb_array")
    env.reset(seed=0)
    columns = []
    for x in (-1, 0, 1):
        env.unwrapped.state = x, 0, 0, 0
        columns.append(np.nonzero((env.render() == 0x22).all(axis=2))[1].mean())
    assert columns == pytest.approx([153, 240, 327], abs=2)


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_scene_follows_the_state(name):
    task = get_task(name)
    pictures = {draw(task, task.params, [x] * task.state_size).tobytes() for x in (0.1, 0.5)}
    assert len(pictures) == 2


@pytest.mark.parametrize(
    "script",
    [
        "import gymnasium, fastcog; gymnasium.spec('fastcog/Pole-v0')",
        "import fastcog, gymnasium; gymnasium.spec('fastcog/Puck-v0')",
        "import fastcog.cli, sys; assert not {'gymnasium', 'numpy'} & set(sys.modules)",
        "import sys; sys.modules['gymnasium'] = None; import fastcog",
    ],
)
def test_importing_registers_in_either_order_and_needs_no_gymnasium(script):
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("compiled", [True, False])
def test_a_task_with_inputs_takes_a_box_and_clips_to_it(compiled):
    task, size = replace(HOVER, compiled=compiled), 70
    envs = TaskVectorEnv(task, size, wind=0.0)
    assert envs.single_action_space == gymnasium.spaces.Box(
        np.float32([-1, 0]), np.float32([1, 1.5])
    )
    envs.reset(seed=0)
    states = [tuple(envs._episodes.state(index).tolist()) for index in range(size)]
    actions = np.random.default_rng(0).uniform(-2, 2, (size, 2)).astype(np.float32)
    seen, rewards, *_ = envs.step(actions)
    for index, inputs in enumerate(actions.clip([-1, 0], [1, 1.5]).tolist()):
        after, reward, _ = task.step(params(task, wind=0), states[index], inputs, streams(1, 0)[0])
        assert (seen[index].tolist(), rewards[index]) == (np.float32(after).tolist(), reward)
    for bad in (actions[:, 0], actions * np.nan, actions.astype(str)):
        with pytest.raises(InputError, match="a number for each of push, lift"):
            envs.step(bad)
    one = TaskEnv(task)
    one.reset(seed=0)
    assert one.step(one.action_space.high)[0] in one.observation_space
