"""Whether a seed fixes an environment's episodes and, if not, why."""

import random
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import wrappers

from .instance import Instance

RUNNING = (wrappers.NormalizeObservation, wrappers.NormalizeReward)

Play = Callable[[Instance], list]  # the outcomes of an episode's first steps


def global_noise() -> str:
    """The state of Python's and NumPy's global generators."""
    return repr((random.getstate(), np.random.get_state()))


def own_generators(instance: Instance) -> Iterator[Any]:
    """The generators besides `np_random` in an environment and its classes, modules and spaces."""
    kinds = np.random.Generator, np.random.RandomState, random.Random
    usual = instance.unwrapped.np_random
    for layer in instance.stack:
        module = sys.modules.get(type(layer).__module__, layer)
        for holder in (layer, type(layer), module, layer.action_space, layer.observation_space):
            for value in list(vars(holder).values()):
                if isinstance(value, kinds) and value is not usual:
                    yield value


def _states(instance: Instance) -> list[str]:
    states = [global_noise()]
    for source in own_generators(instance):
        if isinstance(source, np.random.Generator):
            states.append(repr(source.bit_generator.state))
        elif not isinstance(source, random.SystemRandom):
            states.append(repr((getattr(source, "get_state", None) or source.getstate)()))
    return states


class Episode(NamedTuple):
    shown: str  # its first steps, as text so that NaN equals NaN
    generators: set[str]  # the states of those that it drew from, since rare noise may not show


def _episode(instance: Instance, play: Play) -> Episode:
    before = _states(instance)
    shown = repr([instance.reset(0), *play(instance)])
    return Episode(shown, set(_states(instance)).difference(before))


def notes(used: Instance, new: Callable[[], Instance], play: Play, drew: bool) -> list[str]:
    """Compare one seed's episode in `used` and in two new copies, which are opened in turn.

    `used` has run other episodes, and `drew` is whether they moved a global generator.
    """
    again, noise = _episode(used, play), global_noise()
    used.close()
    first, second = _episode(new(), play), _episode(new(), play)
    if first.shown != second.shown:
        return ["Two new copies gave different episodes from a seed, so it does not fix the run."]
    # A generator that the environment seeds itself comes back to the same state.
    unseeded = not second.generators <= first.generators | again.generators
    drew_rarely = drew and not again.generators and noise == global_noise()
    if unseeded or drew_rarely:
        return ["It drew from a generator other than np_random, so a seed may not fix the run."]
    if first.shown == again.shown:
        return []
    running = [type(layer).__name__ for layer in used.stack if isinstance(layer, RUNNING)]
    return [
        "One seed gave different episodes in a used copy and in a new one.",
        *(f"The running statistics of {name} outlast a reset." for name in running),
    ]
