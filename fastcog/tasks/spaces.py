"""What an environment shows or takes, as plain data, so that a policy needs no Gymnasium."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from math import prod
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from fastcog_kernels.core.records import State

from ..base.inputs import MAX_DIMENSIONS, Count, InputError, Model, normalise, normalise_keys

MAX_DEPTH = 8
Dtype = Annotated[str, Field(pattern=r"^(bool|u?int(8|16|32|64)|float(16|32|64))$")]
Shape = Annotated[tuple[Annotated[Count, Field(ge=0)], ...], Field(max_length=32)]
_NEEDS = {
    "discrete": {"start"},
    "array": {"shape", "dtype"},
    "tuple": {"parts"},
    "dict": {"parts", "keys"},
}


class Space(Model):
    """A whole number, an array, or a tuple or dict of spaces. Flattened, it is a row of numbers."""

    kind: Annotated[Literal["discrete", "array", "tuple", "dict"], BeforeValidator(normalise)]
    start: Count | None = None
    shape: Shape | None = None
    dtype: Annotated[Dtype, BeforeValidator(normalise)] | None = None
    keys: Annotated[tuple[str | int, ...], Field(max_length=MAX_DIMENSIONS)] | None = None
    parts: tuple["Space", ...] | None = None

    @model_validator(mode="before")
    @classmethod
    def _small(cls, fields: Any) -> Any:
        level = [fields]
        for _ in range(MAX_DEPTH):
            lists = (normalise_keys(x).get("parts") for x in level if isinstance(x, dict))
            level = [x for parts in lists if isinstance(parts, list | tuple) for x in parts]
            if len(level) > MAX_DIMENSIONS:
                break
        if level:
            raise InputError(f"a space may have {MAX_DEPTH} levels of {MAX_DIMENSIONS} parts")
        return fields

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed = _NEEDS[self.kind]
        if {name for name, value in self if value is not None} != {"kind", *needed}:
            raise InputError(f"a space of kind {self.kind} takes {' and '.join(sorted(needed))}")
        if self.keys is not None and not len(self.keys) == len({*self.keys}) == len(self.inner):
            raise InputError("a dict needs a different key for each of its parts")
        return self

    @property
    def inner(self) -> tuple["Space", ...]:
        return self.parts or ()

    @property
    def size(self) -> int:
        return prod(self.shape or ()) if self.parts is None else sum(x.size for x in self.parts)

    def flattener(self) -> Callable[[Any], State]:
        """A function from a value to its numbers."""
        if self.parts is None:
            return flat if self.kind == "array" else _single
        keys = self.keys or range(len(self.parts))
        parts = [(key, part.flattener()) for key, part in zip(keys, self.parts, strict=True)]
        return lambda value: sum([numbers(value[key]) for key, numbers in parts], ())

    def value(self, numbers: Sequence[float]) -> Any:
        """The value that flattens to these numbers."""
        return self._take(iter(numbers))

    def _take(self, numbers: Iterator[float]) -> Any:
        if self.kind == "discrete":
            return int(next(numbers))
        if self.kind == "array":
            return np.array([*islice(numbers, self.size)], self.dtype).reshape(self.shape or ())
        values = tuple(part._take(numbers) for part in self.inner)
        return values if self.keys is None else dict(zip(self.keys, values, strict=True))


Spaces = tuple[Space | None, Space | None]


def flat(values: Any) -> State:
    """The numbers of a number, an array or a sequence of numbers."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind == "f":
        return tuple(values.tolist())  # the usual case, at a third of the cost
    return tuple(np.asarray(values, float).ravel().tolist())


def _single(value: Any) -> State:
    return (float(value),)
