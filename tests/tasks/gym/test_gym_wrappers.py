"""An environment under each wrapper that Gymnasium ships, and the warnings about its noise."""

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict

import fastcog
from fastcog import InputError
from fastcog.tasks.registry import find_task, for_learning
from odd_envs import Corridor, Stray, always, play, register

WIDE = Box(-9, 9, (1,))


class Slope(gymnasium.Env):
    """It has no noise, so that one plain episode says what every trial must give."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1000}
    observation_space, action_space = Box(-9, 9, (1,)), Box(-1, 1)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0.0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.x += 0.25 * float(action[0])
        return np.array([self.x], np.float32), self.x, self.x < -1.9, False, {}

    def render(self):
        return np.full((2, 2, 3), int(100 + 8 * self.x), np.uint8)


register("Slope-v0", Slope, kwargs={"render_mode": "rgb_array"})


def picture(env):
    return wrappers.AddRenderObservation(env)


def keyed(env):
    return wrappers.TransformObservation(env, lambda x: {"a": x, "b": -x}, Dict(a=WIDE, b=WIDE))


# Each wrapper's other arguments, and whether the state can be restored under it. Those left out
# need a screen, a video encoder, OpenCV, Atari or another array library.
PLAIN = {
    "AddRenderObservation": ((), True),
    "AddWhiteNoise": ((0.5,), True),
    "Autoreset": ((), True),
    "ClipAction": ((), True),
    "ClipReward": ((0.5, 1.0), True),
    "DelayObservation": ((2,), False),
    "DiscretizeAction": ((4,), True),
    "DiscretizeObservation": ((50,), True),
    "DtypeObservation": ((np.float64,), True),
    "FilterObservation": ((["b"],), True),
    "FlattenObservation": ((), True),
    "FrameStackObservation": ((3,), False),
    "GrayscaleObservation": ((), True),
    "MaxAndSkipObservation": ((2,), True),
    "NormalizeObservation": ((), False),
    "NormalizeReward": ((), False),
    "ObstructView": ((0.5, 1), True),
    "OrderEnforcing": ((), True),
    "PassiveEnvChecker": ((), True),
    "RecordEpisodeStatistics": ((), True),
    "RenderCollection": ((), True),
    "RepeatAction": ((2,), True),
    "RescaleAction": ((np.float32(0), np.float32(10)), True),
    "RescaleObservation": ((np.float32(0), np.float32(1)), True),
    "ReshapeObservation": (((1, 1),), True),
    "StickyAction": ((0.5,), False),
    "TimeAwareObservation": ((), True),
    "TimeLimit": ((5,), True),
    "TransformAction": ((lambda a: a / 2, None), True),
    "TransformObservation": ((lambda x: -x, None), True),
    "TransformReward": ((lambda r: 7 - r,), True),
}
BENEATH = {"FilterObservation": keyed, "GrayscaleObservation": picture}


def made(entry, **options):
    name = f"Made-v{len(gymnasium.registry)}"
    gymnasium.register(name, entry, **options)
    return name, for_learning(find_task(f"gym:{name}"), max_steps=4000)


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")  # in DtypeObservation
@pytest.mark.parametrize("wrapper", sorted(PLAIN.keys() & wrappers.__all__))
def test_a_trial_gives_what_plain_gymnasium_does(wrapper):
    (arguments, restorable), beneath = PLAIN[wrapper], BENEATH.get(wrapper, lambda env: env)
    name, task = made(
        lambda: getattr(wrappers, wrapper)(beneath(gymnasium.make("Slope-v0")), *arguments)
    )
    assert task.restorable == restorable
    assert task.success.steps == (5 if wrapper == "TimeLimit" else 12)
    assert ("running statistics of " + wrapper in task.note) == wrapper.startswith("Normalize")
    assert "fix the run" not in task.note
    for action in (0, len(task.default_controls or task.actions) - 1):
        policy, env = always(action, task), gymnasium.make(name)
        trials = fastcog.trial(policy, task=task, trials=3)
        assert [*zip(trials.returns, trials.steps, strict=True)] == [
            pytest.approx(play(env, policy)) for _ in range(3)
        ]


@pytest.mark.parametrize("wrap", [lambda env: env, wrappers.RecordEpisodeStatistics])
def test_an_entry_point_that_makes_another_environment_keeps_its_limit(wrap):
    _, task = made(lambda: wrap(gymnasium.make("CartPole-v1")), reward_threshold=400)
    assert (task.success, task.note) == (fastcog.Return(400, 500), "")
    assert (task.restorable, task.observes_state) == (True, True)


def test_wrappers_that_are_registered_apply_above_the_time_limit():
    skip = wrappers.MaxAndSkipObservation.wrapper_spec(skip=3)
    _, task = made(Slope, max_episode_steps=12, additional_wrappers=(skip,))
    assert fastcog.trial(always(2, task), task=task, trials=2).steps.tolist() == [4, 4]


def test_a_fault_in_the_environment_is_refused_with_its_cause():
    with pytest.raises(InputError, match=r"ZeroDivisionError.*test_gym_wrappers.py, line"):
        made(lambda: wrappers.TransformReward(Slope(), lambda reward: 1 / 0))


@pytest.mark.parametrize("source", ["numpy", "python", "own", "class", "seeded"])
def test_outside_noise_is_told_however_rare(source):
    _, task = made(Stray, kwargs={"source": source}, max_episode_steps=12)
    assert ("a seed may not fix the run" in task.note) == (source != "seeded")


def test_a_memory_of_earlier_episodes_is_told_and_never_outlasts_a_job():
    class Tiring(Corridor):
        effort = 0

        def step(self, action):
            self.effort += 1
            return super().step(action)[0], self.effort, False, False, {}

    _, task = made(Tiring, max_episode_steps=2)
    assert task.note.endswith("different episodes in a used copy and in a new one.")
    for _ in range(2):
        assert fastcog.trial(always(0, task), task=task, trials=2).returns.tolist() == [3, 7]
