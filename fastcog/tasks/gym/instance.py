"""One environment, made as Gymnasium makes it, with ways into its state and its noise."""

import gc
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import finalize

import numpy as np
from gymnasium.wrappers import TimeLimit

from fastcog_kernels.core.records import Action, State

from ...base.inputs import InputError, quoted
from ..spaces import flat
from . import inner, physics
from .recipe import Recipe
from .spaces import described

TOLERANCE = 1e-5  # a reset may hold in single precision what is restored in double


class Transition(NamedTuple):
    """A step of an undisturbed episode."""

    inside: State  # the attributes before it
    chance: tuple  # and what else decided it
    action: Action
    outcome: State  # the observation, the reward and whether it terminated


class Instance:
    def __init__(self, recipe: Recipe, attributes: Sequence[inner.Attribute] = ()) -> None:
        try:
            self.env: Any = recipe.make()
        except Exception:  # it may allow only one copy, and an earlier job's may await collection
            gc.collect()
            self.env = recipe.make()
        self.close = finalize(self, _close, self.env)
        self.unwrapped, self.stack = self.env.unwrapped, inner.stateful_layers(self.env)
        self.clocks: list[Any] = [x for x in inner.layers(self.env) if isinstance(x, TimeLimit)]
        shown = described(self.env.observation_space)
        self.flatten, self.size = shown.flattener(), shown.size
        self.ended, self.mujoco = True, physics.is_mujoco(self.unwrapped)
        self.places, self.leftovers, first = [], [], 0
        for attribute in attributes:
            (depth, path), part = attribute.place, slice(first, first + attribute.size)
            holder = self.unwrapped.data if path.startswith("data.") else self.stack[depth]
            self.places.append((holder, path.removeprefix("data."), part, attribute.builder()))
            self.leftovers += self.places[-1:] * (path in physics.LEFTOVERS)
            first = part.stop

    @property
    def noise(self) -> Any:
        """The bit generator behind `np_random`, or an idle one if that is of another kind."""
        source = getattr(self.unwrapped.np_random, "bit_generator", None)
        return source if type(source) is np.random.PCG64 else _IDLE

    def chance(self) -> tuple:
        """What decides the next step besides the state: the noise, and MuJoCo's warm start.

        That is the first guess of its solver, and moves a step only within the solver's tolerance.
        """
        return self.noise.state, self.unwrapped.data.qacc_warmstart.copy() if self.mujoco else None

    def reseed(self, word: int) -> None:
        """Set the generator's state, which is ten times as quick as making one from a seed."""
        words = {"state": word << 64 | word, "inc": word << 1 | 1}
        self.noise.state = {"bit_generator": "PCG64", "state": words, **_NO_SPARE_BITS}

    def reset(self, seed: int | None) -> State:
        self.ended = False
        return self._observation(self.env.reset(seed=seed)[0])

    def step(self, move: Any) -> State:
        """The observation, the reward and whether it terminated."""
        seen, reward, terminated, truncated, _ = self.env.step(move)
        self.ended = bool(terminated or truncated)
        return *self._observation(seen), scalar_reward(reward), float(bool(terminated))

    def _observation(self, seen: Any) -> State:
        numbers = self.flatten(seen)
        if len(numbers) != self.size:
            raise InputError(
                f"an observation had {len(numbers)} numbers, and its space {self.size}"
            )
        return numbers

    def read(self) -> State:
        numbers: State = ()
        for layer, name, _, _ in self.places:
            value = getattr(layer, name)
            numbers += (float(value),) if isinstance(value, _NUMBER) else flat(value)
        return numbers

    def write(self, inside: State) -> None:
        """Set the attributes. The time limit begins anew."""
        if self.mujoco:
            physics.forget(self.unwrapped)
        _set(self.places, inside)
        if self.mujoco:
            physics.settle(self.unwrapped)
            _set(self.leftovers, inside)
        for clock in self.clocks:
            clock._elapsed_steps = 0

    def view(self, inside: State) -> State:
        """The observation at a state of MuJoCo's. It takes no step."""
        if self.ended:
            self.reset(0)
        self.write(inside)
        return self._observation(physics.observation(self.stack))

    def restore(self, known: Transition) -> None:
        """Go back to just before a step."""
        if self.ended:
            self.reset(0)
        self.write(known.inside)
        self.noise.state, warm_start = known.chance
        if self.mujoco:
            self.unwrapped.data.qacc_warmstart = warm_start


def _set(places: Sequence[tuple], inside: State) -> None:
    for holder, name, part, build in places:
        setattr(holder, name, build(inside[part]))


def scalar_reward(reward: Any) -> float:
    """Gymnasium also lets through an array of one number."""
    try:
        return float(np.reshape(reward, ()).item())
    except (TypeError, ValueError):
        raise InputError(f"the reward must be one number, not {quoted(reward)}") from None


def nearly_equal(these: Any, those: Any) -> bool:
    if these == those:
        return True
    return np.shape(these) == np.shape(those) and np.allclose(these, those, TOLERANCE, 1e-7)


def _close(env: Any) -> None:
    with suppress(Exception):  # its results stand whether or not it closes cleanly
        env.close()


_NUMBER = int, float
_IDLE = np.random.PCG64(0)
_NO_SPARE_BITS = {"has_uint32": 0, "uinteger": 0}
