"""Every supported space, from the task to the saved policy's call."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from gymnasium.utils.env_checker import data_equivalence

import fastcog
from fastcog import InputError, Policy, Prototypes, get_task
from fastcog.policies.policy import task_fields
from fastcog.tasks.controls import default_controls
from fastcog.tasks.gym.spaces import bounds_of, described
from fastcog.tasks.registry import find_task, for_learning
from law_kit import law_policy
from odd_envs import SHORT, Spaced, always, play, register, task

NESTED = Dict([("z", Discrete(3, start=-1)), ("a", Tuple([MultiBinary(2), Box(0, 4, (2, 1))]))])


def spaced(shown, taken):
    name = f"Spaced-v{len(gymnasium.registry)}"
    register(name, Spaced, kwargs={"shown": shown, "taken": taken})
    return get_task(f"gym:{name}")


@pytest.mark.parametrize(
    ("shown", "taken", "extents"),
    [
        (Discrete(500, start=3), Box(-2, 4, (1, 1), np.float64), [(2.5, 502.5)]),
        (MultiDiscrete([2, 3], start=[1, 0]), MultiBinary(2), [(0.5, 2.5), (-0.5, 2.5)]),
        (
            Tuple([Discrete(2), Box(1, 2)]),
            MultiDiscrete([2, 3], start=[5, 0]),
            [(-0.5, 1.5), (1, 2)],
        ),
        (NESTED, NESTED, [(-1.5, 1.5), (-0.5, 1.5), (-0.5, 1.5), (0, 4), (0, 4)]),
    ],
)
def test_a_saved_policy_does_in_the_environment_what_it_did_in_its_trials(
    shown, taken, extents, tmp_path
):
    found, rng = spaced(shown, taken), np.random.default_rng(0)
    found = found.with_controls(found.default_controls)
    assert list(found.extents.values()) == extents
    points = rng.uniform(*np.transpose(extents), (6, len(extents))).tolist()
    partition = Prototypes(scale=found.scale, prototypes=points)
    action = [index % len(found.actions) for index in range(6)]
    Policy(**task_fields(found), partition=partition, action=action).save(tmp_path / "p.json")
    policy, Spaced.log = Policy.load(tmp_path / "p.json"), []
    fastcog.trial(policy, task=found, trials=3)
    assert len({repr(given) for _, given in Spaced.log}) > 1
    assert all(data_equivalence(policy(seen), given, exact=True) for seen, given in Spaced.log)


@pytest.mark.parametrize(
    ("taken", "bounds"),
    [
        (Box(-2, 4, (1, 1), np.float64), [(-2, 4)]),
        (Box(np.float32([0, -0.5]), np.float32([1, 0.25])), [(0, 1), (-0.5, 0.25)]),
        (Dict(a=Box(0, 1), b=Tuple([Box(-3, 3, ())])), [(0, 1), (-3, 3)]),
        (Box(np.float32([-np.inf, 5]), np.inf), [(-1, 1), (5, 7)]),
    ],
)
def test_laws_drive_a_box_of_floats_as_the_saved_policy_would(taken, bounds, tmp_path):
    found = spaced(Box(-1, 1, (3,)), taken)
    assert (found.continuous, list(found.inputs.values())) == (True, bounds)
    assert found.default_controls == default_controls(bounds_of(taken, ""))
    assert ("no bounds" in found.note) == (bounds[-1] == (5, 7))
    law_policy(found, 3, action_space=found.spaces[1]).save(tmp_path / "p.json")
    policy, Spaced.log = Policy.load(tmp_path / "p.json"), []
    fastcog.trial(policy, task=found, trials=3)
    assert len({repr(given) for _, given in Spaced.log}) > 9
    assert all(data_equivalence(policy(seen), given, exact=True) for seen, given in Spaced.log)


@pytest.mark.parametrize("taken", [Tuple([Box(0, 1), Discrete(2)]), Box(0, np.float32([0, 1]))])
def test_a_whole_or_fixed_coordinate_keeps_the_table(taken):
    found = spaced(Discrete(2), taken)
    assert (found.inputs, found.controls) == ({}, default_controls(bounds_of(taken, "")))


def test_a_dict_is_read_by_its_keys():
    seen = {"a": ([1, 0], np.array([[2.5], [3.5]])), "z": np.int64(-1)}
    assert described(NESTED).flattener()(seen) == (-1, 1, 0, 2.5, 3.5)


@pytest.mark.parametrize(
    ("space", "rows"),
    [
        (Box(-2, 4), [[-2], [1], [4]]),
        (Box(-np.inf, np.inf), [[-1], [0], [1]]),
        (Box(3, np.inf), [[3], [4], [5]]),
        (Box(-1, 1, (2,)), [[a, b] for a in (-1, 0, 1) for b in (-1, 0, 1)]),
        (Box(-1, 1, (3,)), [[0, 0, 0], *(s * row for row in np.eye(3) for s in (-1, 1))]),
        (MultiDiscrete([2, 3]), [[a, b] for a in range(2) for b in range(3)]),
        (MultiBinary(9), [[0] * 9, *np.eye(9)]),
    ],
)
def test_the_default_controls(space, rows):
    assert np.array_equal(default_controls(bounds_of(space, "")), rows)


def box(low, high, dtype, shape=(1,)):
    return Box(low, high, shape, dtype)


ACTION_SPACES = [
    *(
        box(low, high, dtype)
        for dtype in (np.float16, np.float32, np.float64, np.int8, np.int32, np.int64)
        for low, high in [(-3, 4), (2, 2), (-np.inf, np.inf), (5, np.inf), (-np.inf, -5)]
    ),
    box(0.1, 0.7, np.float16, (3,)),
    box(-65504, 65504, np.float16),
    box(1e31, 1e32, np.float32),
    box(1e20, np.inf, np.float32),
    box(-1e300, 1e300, np.float64),
    box(-1e-40, 1e-40, np.float32),
    box(-1, 1, np.longdouble),
    box(0, 255, np.uint8, (2, 2)),
    box(0, 2**64 - 1, np.uint64),
    box(2**40, 2**41, np.int64),
    box(0, 1, np.bool_, (3,)),
    box(-1, 1, np.float32, ()),
    box(-1, 1, np.float32, (128,)),
    box(np.array([0, -np.inf, 1]), np.array([np.inf, 0, 1]), np.float64, (3,)),
    Discrete(1),
    Discrete(3, start=-7),
    MultiBinary((2, 2)),
    MultiDiscrete([[2, 1], [3, 2]], start=[[-1, 4], [0, 9]], dtype=np.int8),
    MultiDiscrete([1000, 1000], start=[-500, 7]),
    Tuple([Discrete(2, start=4), box(0, 1, np.bool_), Dict(a=box(-np.inf, 0, np.float16))]),
]


@pytest.mark.parametrize("taken", ACTION_SPACES, ids=lambda space: f"{space!s:.60}")
def test_every_action_lies_in_its_space_from_learning_to_the_saved_policy(taken, tmp_path):
    name = f"Spaced-v{len(gymnasium.registry)}"
    register(name, Spaced, kwargs={"shown": Box(0, 1), "taken": taken}, reward_threshold=1)
    found = for_learning(find_task(f"gym:{name}"), max_steps=400)
    found = found.with_controls(found.default_controls)
    learned = fastcog.learn(found, settings={"max_steps": 400}).policy
    for action in {0, len(found.actions) // 2, len(found.actions) - 1}:
        acting = {"action": (action,) * len(learned.action)}
        learned.model_copy(update=acting).save(tmp_path / "p.json")
        policy = Policy.load(tmp_path / "p.json")
        assert fastcog.trial(policy, task=found, trials=1).steps == [12]
        assert taken.contains(policy(np.zeros(1)))


def test_a_control_is_judged_as_the_environment_gets_it():
    half = spaced(Discrete(2), box(-0.1, 0.1, np.float16))
    assert half.with_controls(((-0.1,), (0.1,))).actions == ("-0.1", "0.1")
    for control, message in [(0.1001, "outside the action space"), (1e6, "does not fit")]:
        with pytest.raises(InputError, match=message):
            half.with_controls(((control,),))


def test_given_controls_are_learned_with_and_win_when_the_policy_runs():
    real, env = task("gymnasium:Pendulum-v1"), gymnasium.make("Pendulum-v1")
    assert (real.inputs, real.default_controls) == ({"input0": (-2, 2)}, ((-2,), (0,), (2,)))
    settings = SHORT | {"controls": "-0.5, 1.5", "max_trials": 1}
    policy = fastcog.learn(real, preset="thesis", settings=settings).policy
    assert (policy.controls, len(policy.values[0]), policy.version) == (((-0.5,), (1.5,)), 2, 3)
    assert play(env, policy, seed=0)[1] == 200
    pusher = always(1, real.with_controls(policy.controls))
    upright = fastcog.trial(pusher, task=real, start=(1, 0, 0, 0, 0), steps=1, trials=1)
    assert upright.returns == pytest.approx([-0.001 * 1.5**2])
    with pytest.raises(
        InputError, match="3 is outside the action space: 3 is not a number from -2"
    ):
        real.with_controls(((3.0,),))


@pytest.mark.parametrize(
    ("shown", "taken", "message"),
    [
        (Text(5), Discrete(2), "a Text space is not a fixed number"),
        (Box(0, 1, (64, 64)), Discrete(2), "4,096 observed numbers"),
        (Discrete(2), Discrete(257), "257 actions"),
        (Discrete(2), Box(0, 1, (129,)), "129 numbers in an action"),
        (Discrete(2), box(2**60 + 1, 2**60 + 3, np.int64), "too large to hold exactly"),
    ],
)
def test_an_unsuitable_space_is_refused(shown, taken, message):
    with pytest.raises(InputError, match=message):
        spaced(shown, taken)
