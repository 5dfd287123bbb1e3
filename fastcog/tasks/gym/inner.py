"""An environment's inner state: the numeric attributes, its wrappers' included, that change."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from gymnasium import wrappers

from fastcog_kernels.core.records import State

from ...base.inputs import MAX_DIMENSIONS
from ..spaces import flat
from . import physics

Place = tuple[int, str]  # how many wrappers down, and the attribute's name or dotted path
Sample = dict[Place, tuple[type, np.ndarray]]

# These only count, check or record, so their attributes are no part of the state.
STATELESS = (
    wrappers.Autoreset,
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
)


class Attribute(NamedTuple):
    place: Place
    kind: Any  # an array, a tuple, a list or a scalar type
    dtype: np.dtype
    shape: tuple[int, ...]
    size: int

    def builder(self) -> Callable[[Sequence[float]], Any]:
        """A function from its numbers to its value."""
        _, kind, dtype, shape, _ = self
        whole = dtype.kind != "f"
        if not shape and kind is not np.ndarray:
            return (lambda x: kind(round(x[0]))) if whole else (lambda x: kind(x[0]))

        def build(numbers: Sequence[float]) -> Any:
            array = np.array([*map(round, numbers)] if whole else numbers, dtype).reshape(shape)
            return array if kind is np.ndarray else kind(array.tolist())

        return build


def layers(env: Any) -> list[Any]:
    """The wrappers from the outside in, and then the environment itself."""
    return [env] if env is env.unwrapped else [env, *layers(env.env)]


def stateful_layers(env: Any) -> list[Any]:
    return [layer for layer in layers(env) if type(layer) not in STATELESS]


def numeric(stack: Sequence[Any]) -> Sample:
    """A copy of each attribute that is a number or a small array of them."""
    found = {}
    for place, value in _attributes(stack):
        plain = isinstance(value, int | float | np.generic | np.ndarray)
        if plain or (type(value) in (tuple, list) and all(map(np.isscalar, value))):
            array = np.asarray(value)
            if array.dtype.kind in "biuf" and array.size <= MAX_DIMENSIONS:
                found[place] = type(value), array.copy()
    return found


def _attributes(stack: Sequence[Any]) -> Iterator[tuple[Place, Any]]:
    for depth, layer in enumerate(stack):
        for name, value in vars(layer).items():
            if name != "_np_random_seed":
                yield (depth, name), value
    state = getattr(type(layer), "state", None)
    if isinstance(state, property) and state.fset:
        with suppress(Exception):  # a state that cannot be read is left out
            yield (depth, "state"), layer.state
    if physics.is_mujoco(layer):
        for name in physics.STATE + physics.LEFTOVERS:
            yield (depth, name), attrgetter(name)(layer)


def changing(samples: list[Sample]) -> tuple[Attribute, ...]:
    """The attributes that are in all these samples, with one shape, and differ."""
    attributes = []
    for place in sorted(set.intersection(*map(set, samples))):
        kinds, arrays = zip(*(sample[place] for sample in samples), strict=True)
        if len({array.shape for array in arrays}) == 1:
            values = np.array(arrays)
            if (values != values[0]).any() and np.isfinite(values).all():
                # A value may be reset to a whole number and then hold fractions.
                widest = max(range(len(arrays)), key=lambda i: (arrays[i].dtype == values.dtype, i))
                shape, size = arrays[0].shape, arrays[0].size
                attributes.append(Attribute(place, kinds[widest], values.dtype, shape, size))
    return tuple(attributes)


def choices(attributes: tuple[Attribute, ...]) -> list[tuple[Attribute, ...]]:
    """The sets of them that may be the state, the smaller first."""
    fewer = tuple(x for x in attributes if x.place[1] not in physics.LEFTOVERS)
    return [attributes] if fewer == attributes else [fewer, attributes]


def numbers(sample: Sample, attributes: Sequence[Attribute]) -> State:
    return tuple(x for attribute in attributes for x in flat(sample[attribute.place][1]))


def names(attributes: Sequence[Attribute]) -> list[str]:
    return [
        f"{'env.' * depth}{name}" + (f"[{index}]" if shape else "")
        for (depth, name), _, _, shape, size in attributes
        for index in range(size)
    ]
