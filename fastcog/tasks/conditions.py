"""The conditions that any task can be run under, and reading them from what users type."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from ..base.inputs import (
    LARGEST,
    InputError,
    Model,
    brief,
    count,
    normalise,
    number,
    split,
    unknown,
)
from ..base.keys import CONDITIONS, DELAY, NOISE, PARAM_PREFIX
from .declarations import Range
from .description import Description

MAX_DELAY = 127
MAX_READINGS = 512  # numbers that a delay keeps
MAX_NOISE = 1000


def _delay(value: Any) -> int:
    return count(DELAY, value, 0, MAX_DELAY)


def _noise(value: Any) -> tuple[float, ...]:
    levels = tuple(number(NOISE, level) for level in split(value))
    if not levels or not all(0 <= level <= MAX_NOISE for level in levels):
        raise InputError(f"{NOISE} must be from 0 to {MAX_NOISE:,}, not {brief(value)}")
    return levels


class Conditions(Model):
    """None stands for what was never set."""

    delay: Annotated[int, BeforeValidator(_delay)] | None = None
    sensor_noise: Annotated[tuple[float, ...], BeforeValidator(_noise)] | None = None
    """One share of the half extents for all the observed variables, or one for each."""
    ranges: dict[str, Range] = {}
    """The parameters that each trial draws."""

    @property
    def noisy(self) -> bool:
        return any(self.sensor_noise or ())

    def __bool__(self) -> bool:
        return bool(self.delay or self.noisy or self.ranges)

    def spelt_out(self) -> dict[str, Any]:
        """As JSON under canonical names, in a form that `changed` reads back."""
        noise: Any = self.sensor_noise
        named = {DELAY: self.delay, NOISE: noise and (noise[0] if len(noise) == 1 else list(noise))}
        named |= {PARAM_PREFIX + name: f"{a!r}:{b!r}" for name, (a, b) in self.ranges.items()}
        return {name: value for name, value in named.items() if value is not None}


NONE = Conditions()


class World(NamedTuple):
    """What a trial runs in. A parameter that is drawn stands at the middle of its range."""

    params: dict[str, float]
    conditions: Conditions = NONE

    def changed(self, task: Description, changes: Mapping[str, Any]) -> "World":
        """With changes under canonical names, checked."""
        fields, params = dict(self.conditions), dict(self.params)
        ranges = dict(fields.pop("ranges"))
        for key, value in changes.items():
            if key in CONDITIONS:
                fields[key] = (_delay if key == DELAY else _noise)(value)
                continue
            name = key.removeprefix(PARAM_PREFIX)
            low, high = ends_of(name, value)
            params[name], ranges[name] = low if low == high else low / 2 + high / 2, (low, high)
        drawn = {name: ends for name, ends in ranges.items() if ends[0] != ends[1]}
        conditions = checked(task, Conditions(**fields, ranges=drawn))
        return World(task.parameters(params), conditions)

    def described(self, task: Description, but: Iterable[str] = ()) -> str:
        """Whatever is not as the task has it, as it would be typed."""
        conditions, usual = self.conditions, task.params
        said = {name: f"{x:g} (not {usual[name]:g})" for name, x in self.params.items()}
        said = {name: text for name, text in said.items() if self.params[name] != usual[name]}
        said |= {name: f"{low:g}:{high:g}" for name, (low, high) in conditions.ranges.items()}
        if conditions.delay:
            said[DELAY] = str(conditions.delay)
        if conditions.noisy:
            said[NOISE] = ",".join(f"{level:g}" for level in conditions.sensor_noise or ())
        return ", ".join(f"{name}={text}" for name, text in said.items() if name not in but)


def ends_of(name: str, value: Any) -> tuple[float, float]:
    """Of a number, of `LOW:HIGH`, or of a pair."""
    ends = value.split(":") if isinstance(value, str) else value
    if not isinstance(ends, list | tuple) or isinstance(value, str) and len(ends) == 1:
        return (number(name, value),) * 2
    if len(ends) != 2:
        raise InputError(f"{name} needs a number or LOW:HIGH, not {brief(value)}")
    low, high = (number(f"each end of {name}", end) for end in ends)
    if not -LARGEST <= low <= high <= LARGEST:
        raise InputError(
            f"{name} needs LOW:HIGH in order and within ±{LARGEST:g}, not {brief(value)}"
        )
    return low, high


def checked(task: Description, conditions: Conditions) -> Conditions:
    """The conditions, if they suit the task, with their ranges in the order of its parameters."""
    size, noise = len(task.extents), conditions.sensor_noise
    if noise and len(noise) not in (1, size):
        raise InputError(
            f"{NOISE} needs one number, or one for each of {', '.join(task.extents)}, "
            f"but has {len(noise)}"
        )
    if (conditions.delay or 0) > (most := longest_delay(size)):
        raise InputError(f"{DELAY} must be from 0 to {most} on {task.name}, not {conditions.delay}")
    for name, ends in conditions.ranges.items():
        if name not in task.params:
            raise unknown(f"{task.name} parameter", name, task.params)
        for end in ends:
            task.parameters({name: end})
    ranges = {name: conditions.ranges[name] for name in task.params if name in conditions.ranges}
    return conditions.model_copy(update={"ranges": ranges})


def longest_delay(dimensions: int) -> int:
    return min(2 ** ((MAX_READINGS // dimensions).bit_length() - 1) - 1, MAX_DELAY)


def spellings(task: Description, conditions: Iterable[str] = CONDITIONS) -> dict[str, str]:
    """By each normalised spelling, a condition's own name, or `task.NAME` for a parameter."""
    names = {name: name for name in conditions}
    for prefix in ("", PARAM_PREFIX):
        names |= {normalise(prefix + name): PARAM_PREFIX + name for name in task.params}
    return names


def canonical_names(task: Description, changes: Mapping[str, Any] | None) -> dict[str, Any]:
    """Changes to parameters and conditions, under their canonical names."""
    names, found = spellings(task), {}
    for key, value in (changes or {}).items():
        name = PARAM_PREFIX + str(key).removeprefix(PARAM_PREFIX)
        if name.removeprefix(PARAM_PREFIX) not in task.params:  # two may differ in case alone
            name = names.get(normalise(str(key)).replace("-", "_"), "")
        if not name:
            raise unknown("parameter or condition", key, [*task.params, *CONDITIONS])
        if name in found:
            raise InputError(f"{name.removeprefix(PARAM_PREFIX)} is given twice")
        found[name] = value
    return found
