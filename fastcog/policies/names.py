"""The names of a task's variables and actions, and of the numbers within a space."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from ..base.inputs import InputError, quoted
from ..tasks.controls import MAX_ACTIONS
from ..tasks.spaces import Space
from ..tasks.task import Task

Keys = tuple[str | int, ...]


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(names)) < len(names):
        raise InputError(f"has {quoted(max(names, key=names.count))} twice")
    return names


Names = Annotated[
    tuple[str, ...], Field(min_length=1, max_length=MAX_ACTIONS), AfterValidator(_distinct)
]


def observation_names(task: Task) -> tuple[str, ...] | None:
    """None where they are only numbered, as an environment's are."""
    return _unless_numbered(task.extents, "obs")


def action_names(task: Task) -> tuple[str, ...] | None:
    """None where they are only numbered, or where a control or a law says what each one does."""
    return None if task.controls or task.inputs else _unless_numbered(task.actions, "")


def _unless_numbered(given: Iterable[str], prefix: str) -> tuple[str, ...] | None:
    names = tuple(given)
    return None if all(name == f"{prefix}{i}" for i, name in enumerate(names)) else names


def leaves(space: Space, keys: Keys = ()) -> Iterator[tuple[Keys, Space]]:
    """Each number or array within a space, in order, with the keys that lead to it."""
    if space.parts is None:
        yield keys, space
    for key, part in zip(space.keys or range(len(space.inner)), space.inner, strict=True):
        yield from leaves(part, (*keys, key))


def paths(space: Space) -> Iterator[Keys]:
    """The keys and indices that lead to each number of a tuple or a dict, in order."""
    for keys, leaf in leaves(space):
        for index in np.ndindex(leaf.shape or ()) if leaf.size > 1 else [()] * leaf.size:
            yield *keys, *index


def path_name(path: Keys) -> str:
    first, *rest = path if isinstance(path[0], str) else ("obs", *path)
    return str(first) + "".join(f"[{key}]" for key in rest)
