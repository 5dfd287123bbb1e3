"""A linear law: what a region of a policy gives a task that has continuous inputs."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, model_validator

from ..base.inputs import MAX_DIMENSIONS, InputError, Model, quoted
from .partitions.base import Coordinate, Order, reordered

MAX_NUMBERS = 2**18  # in all of a policy's laws
Row = Annotated[tuple[Coordinate, ...], Field(min_length=1, max_length=MAX_DIMENSIONS)]
Limits = tuple[float, float]


class Input(Model):
    """An input as a file lists it. JSON's keys have no order, and a law's rows need one."""

    name: str
    low: Coordinate
    high: Coordinate


def _by_name(inputs: Any) -> Any:
    if not isinstance(inputs, list | tuple):
        return inputs
    if len(inputs) > MAX_DIMENSIONS or not all(isinstance(one, dict) for one in inputs):
        raise InputError(f"should list up to {MAX_DIMENSIONS}, each with a name, low and high")
    named = {one.name: (one.low, one.high) for one in (Input(**one) for one in inputs)}
    if len(named) < len(inputs):
        raise InputError("each input needs a name of its own")
    return named


def _listed(inputs: dict[str, Limits]) -> list[dict[str, Any]]:
    return [{"name": name, "low": low, "high": high} for name, (low, high) in inputs.items()]


def _rising(inputs: dict[str, Limits]) -> dict[str, Limits]:
    for name, (low, high) in inputs.items():
        if not low < high:
            raise InputError(f"the low bound of {quoted(name)} must be below its high bound")
    return inputs


Inputs = Annotated[
    dict[str, tuple[Coordinate, Coordinate]],
    Field(min_length=1, max_length=MAX_DIMENSIONS),
    BeforeValidator(_by_name),
    AfterValidator(_rising),
    PlainSerializer(_listed, when_used="json"),
]


class Law(Model):
    """A region's inputs: `offset + gains · observation`, which the policy clips to their bounds.

    Example:
        >>> policy = fastcog.Policy(
        ...     task="own:motor",
        ...     inputs={"volts": (-6, 6)},
        ...     partition=fastcog.Prototypes(scale=[1, 1], prototypes=[[0, 0]]),
        ...     action=[0],
        ...     laws=[fastcog.Law(offset=[0.5], gains=[[-4, -1]])],
        ... )
        >>> policy([1, 0.5]), policy([-2, 0])
        ((-4.0,), (6.0,))
    """

    offset: Row
    """Each input where the observation is 0."""
    gains: tuple[Row, ...] = Field(max_length=MAX_DIMENSIONS)
    """A row for each input, with a gain for each observed variable, in the task's own units."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.gains) != len(self.offset) or len(set(map(len, self.gains))) != 1:
            raise InputError("gains needs a row for each entry of offset, all of one length")
        return self

    @classmethod
    def _of_rows(cls, rows: Iterable[Sequence[float]]) -> Self:
        """The law with these rows, each an offset and then its gains."""
        table = [tuple(row) for row in rows]
        return cls(offset=tuple(row[0] for row in table), gains=tuple(row[1:] for row in table))

    @property
    def _rows(self) -> list[tuple[float, ...]]:
        return [(offset, *gains) for offset, gains in zip(self.offset, self.gains, strict=True)]

    def _inputs(self, observation: Sequence[float], bounds: Iterable[Limits]) -> tuple[float, ...]:
        """The sums are made in the kernels' order, so that they have the same bits."""
        inputs = []
        for total, gains, (low, high) in zip(self.offset, self.gains, bounds, strict=True):
            for gain, x in zip(gains, observation, strict=True):
                total = total + gain * x
            inputs.append(min(high, max(low, total)))
        return tuple(inputs)

    def _for_observations_in(self, order: Order) -> Self:
        gains = tuple(reordered(row, order) for row in self.gains)
        return type(self)(offset=self.offset, gains=gains)

    def _for_inputs_in(self, order: Order) -> Self:
        return self._of_rows(reordered(self._rows, order))
