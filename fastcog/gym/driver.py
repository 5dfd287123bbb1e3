"""A real environment behind a task's functions."""

from dataclasses import dataclass, field
from threading import local
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from fastcog_kernels.records import Outcome, State, Stream
from fastcog_kernels.rng import below

from ..inputs import InputError
from . import inner

SEEDS = 2**53


def make(spec: EnvSpec) -> Any:
    """The environment with no time limit, since the learner keeps its own."""
    return gymnasium.make(spec, max_episode_steps=-1, disable_env_checker=True)


def flat(observation: Any) -> State:
    return tuple(np.asarray(observation, float).ravel().tolist())


class Session(local):
    """Each thread's own environment. A copy begins with none."""

    env: Any = None
    live: State | None = None  # where its episode has got to, unless that is over

    def __reduce__(self) -> tuple:
        return Session, ()


@dataclass(frozen=True, eq=False)
class Driver:
    """A state is the observation and then `attributes`, or those alone if they are `observed`.

    With no `attributes` the state cannot be restored, and a step can only go on from the last.
    """

    spec: EnvSpec
    attributes: tuple[inner.Attribute, ...] = ()
    observed: bool = False
    session: Session = field(default_factory=Session)

    @property
    def env(self) -> Any:
        if self.session.env is None:
            self.session.env = make(self.spec)
        return self.session.env

    def start(self, p: Any, rng: Stream) -> State:
        return self._arrive(self.env.reset(seed=below(rng, SEEDS))[0])

    def step(self, p: Any, state: State, action: int, rng: Stream) -> Outcome:
        if self.attributes:
            self.restore(state)
        elif state != self.session.live:
            raise InputError(
                f"gym:{self.spec.id} cannot be set to a state, which --start and mini-trials need"
            )
        return self.go_on(action, rng)[:3]

    def restore(self, state: State) -> None:
        if self.session.live is None:
            self.env.reset(seed=0)  # an environment may refuse to go on after a terminal state
        size = sum(attribute.size for attribute in self.attributes)
        inner.write(self.env, self.attributes, state[-size:])

    def go_on(self, action: int, rng: Stream) -> tuple[State, float, bool, bool]:
        """A step of the live episode, with noise drawn from `rng`. It may be truncated, last."""
        env = self.env
        if self.attributes:
            _reseed(env.unwrapped.np_random.bit_generator, below(rng, SEEDS))
        seen, reward, terminated, truncated, _ = env.step(int(action + env.action_space.start))
        after = self._arrive(seen)
        if terminated or (truncated and self.attributes):
            self.session.live = None
        return after, float(reward), bool(terminated), bool(truncated)

    def _arrive(self, observation: Any) -> State:
        shown = () if self.observed else flat(observation)
        self.session.live = shown + inner.read(self.env, self.attributes)
        return self.session.live


def _reseed(generator: Any, word: int) -> None:
    """Far quicker than making a generator. Gymnasium's are all PCG64."""
    state = {"state": word * (2**75 + 1), "inc": 1}
    generator.state = {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}
