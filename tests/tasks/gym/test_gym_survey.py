"""The survey's budget and its notes, and environments that resist being restored."""

from dataclasses import replace

import numpy as np
import pytest

import fastcog
from fastcog import InputError, get_task
from fastcog.tasks.registry import find_task, for_learning
from odd_envs import Corridor, Tape, always, register, task


@pytest.mark.parametrize("max_steps", [1, 7, 300, 4000, 10**6])
@pytest.mark.parametrize("name", ["Corridor-v0", "Tape-v0"])
def test_a_survey_takes_a_quarter_of_the_budget_at_most(name, max_steps):
    Corridor.calls = 0
    found = find_task(f"gym:{name}")
    assert Corridor.calls == 0
    surveyed = for_learning(found, max_steps)
    assert Corridor.calls == surveyed.survey_steps <= min(max_steps / 4, 2650)
    assert surveyed.restorable == (max_steps >= 300)
    again = for_learning(task(name), max_steps)
    assert again.driver.plan.found == surveyed.driver.plan.found
    assert (again.extents, again.note) == (surveyed.extents, surveyed.note)


def test_another_survey_keeps_what_the_user_replaced():
    own = {"extents": {"x": (0, 5), "y": (2, 4)}, "success": fastcog.Return(-6, 9)}
    surveyed = for_learning(replace(task("Corridor-v0"), **own), 300)
    assert (surveyed.extents, surveyed.success) == tuple(own.values())
    assert 0 < surveyed.survey_steps <= 75
    fixed = replace(task("Corridor-v0"), test_start=(1, 3, 1))
    assert for_learning(fixed, 300).test_start == fixed.test_start


class Exclusive(Corridor):
    """As with one licence or one rig."""

    open = False

    def __init__(self):
        if Exclusive.open:
            raise RuntimeError("already open")
        super().__init__()
        Exclusive.open = True

    def close(self):
        Exclusive.open = False


class Guarded(Corridor):
    """Raises if anything but its own methods has moved it."""

    def seen(self):
        self.engine = {"x": self.x}
        return super().seen()

    def step(self, action):
        if self.x != self.engine["x"]:
            raise RuntimeError("tampered with")
        return super().step(action)


class Constant(Corridor):
    def step(self, action):
        return self.seen(), -1, action == 0, False, {}


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (Exclusive, "a second copy raised RuntimeError: already open"),
        (Guarded, "a second copy raised RuntimeError: tampered with"),
        (Constant, "none of its numeric attributes was seen to change"),
    ],
)
def test_learning_goes_on_without_restoring_and_says_what_was_seen(kind, reason):
    register(f"{kind.__name__}-v0", kind)
    name = f"gym:{kind.__name__}-v0"
    result = fastcog.learn(name, settings={"max_steps": 20_000})
    assert (result.solved, result.probe_steps) == (True, 0)
    assert f"not restored, as {reason}" in result.note
    assert fastcog.trial(result.policy, task=name, trials=2).returns.min() >= -5


@pytest.mark.parametrize("fault", ["open", "reset", "set", "read"])
def test_restoring_that_fails_after_the_survey_is_given_up(fault):
    class Fickle(Corridor):
        surveyed, copies = False, 0

        def __init__(self):
            Fickle.copies += Fickle.surveyed
            self.spare = Fickle.copies > 1
            self.fail_at("open")
            super().__init__()

        def fail_at(self, moment):
            if moment == fault and self.spare:
                raise RuntimeError(moment)

        def __setattr__(self, name, value):
            if name == "wear" and value:
                self.fail_at("set")
            vars(self)[name] = (
                None if name == "wear" and fault == "read" and self.surveyed else value
            )

        def reset(self, *, seed=None, options=None):
            self.fail_at("reset")
            self.wear = 0
            return super().reset(seed=seed)

        def step(self, action):
            self.wear = self.x + 1
            return super().step(action)

    register(f"Fickle{fault}-v0", Fickle)
    surveyed = get_task(f"gym:Fickle{fault}-v0")
    Fickle.surveyed = True
    assert surveyed.restorable
    result = fastcog.learn(surveyed, settings={"max_steps": 20_000})
    assert result.solved
    assert "estoring" in result.note


@pytest.mark.parametrize("reward", [np.array([1.0, 2.0]), [0, 1], {"cost": 1}, None])
def test_a_reward_that_is_not_one_number_is_refused_by_name(reward, request):
    class Several(Tape):
        def step(self, action):
            return self.seen(), reward, False, False, {}

    register(name := f"Several{request.node.callspec.indices['reward']}x-v0", Several)
    with pytest.raises(InputError, match="the reward must be one number, not"):
        get_task(f"gym:{name}")
    with pytest.raises(InputError, match="the reward must be one number, not"):
        fastcog.trial(always(0, task("Corridor-v0")), task=find_task(f"gym:{name}"))
