"""A task's fields, checked and put into one form. Checking that form again changes nothing."""

from collections.abc import Callable, Iterable, Mapping
from keyword import iskeyword
from math import inf, isinf
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo, field_validator

from ..base.inputs import LARGEST, MAX_DIMENSIONS, InputError, Model, count, number, quoted, unknown
from .controls import MAX_ACTIONS, Controls
from .params import base_name, places
from .success import Success, Survive

MAX_PARAMS = 128


def _must(be: str, test: Callable[[Any], Any]) -> AfterValidator:
    def check(value: Any) -> Any:
        if not test(value):
            raise InputError(f"must be {be}, not {value!r:.60}")
        return value

    return AfterValidator(check)


def _sized(low: int, high: int) -> AfterValidator:
    return AfterValidator(lambda x: (count("their number", len(x), low, high), x)[1])


def _readable(name: str) -> bool:
    name = base_name(name)
    reserved = name == "_fields" or (name.startswith("__") and name.endswith("__"))
    return name.isidentifier() and not iskeyword(name) and not reserved


def _whole_arrays(params: dict) -> dict:
    places(tuple(params))
    return params


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | set | frozenset)


def _names(given: Any) -> tuple[str, ...]:
    names = tuple(given) if _is_list(given) else (None,)
    if not all(isinstance(name, str) and name for name in names):
        raise InputError(f"needs a list of names in quotes, not {given!r:.40}")
    if len(set(names)) < len(names):
        raise InputError(f"has {max(names, key=names.count)!r} twice")
    return names


def _actions(given: Any) -> tuple[str, ...]:
    if isinstance(given, Iterable) and not isinstance(given, range):
        return _names(given)
    total = len(given) if isinstance(given, range) else given
    return tuple(map(str, range(count("their number", total, 1, MAX_ACTIONS))))


def _constraint(given: Any) -> tuple[float, float]:
    ends = tuple(given) if _is_list(given) else (-number("it", given), given)
    try:
        low, high = map(float, ends)
    except (TypeError, ValueError, OverflowError):
        low, high = inf, -inf
    if not low <= high or (isinf(low) and isinf(high)):
        raise InputError(
            "needs a positive number, or (low, high) in order with at most one end infinite, "
            f"not {quoted(given)}"
        )
    return low, high


_SUCCESS = "fastcog.Survive(steps) or fastcog.Return(at_least, steps)"
_OWNERS = {"limits": ["params"], "periods": ["extents"]}
_OWNERS["units"] = ["extents", "inputs", "state_names", "params"]
_SPAN = f"from {1 / LARGEST:g} to {LARGEST:g}"
Range = Annotated[
    tuple[float, float],
    _must(f"(low, high) within ±{LARGEST:g}", lambda x: -LARGEST <= x[0] <= x[1] <= LARGEST),
]
Box = tuple[Range, ...]
Extent = Annotated[
    Range,
    BeforeValidator(lambda x: x if _is_list(x) else (-number("it", x), x)),
    _must(f"a range whose half is {_SPAN}", lambda x: x[1] - x[0] >= 2 / LARGEST),
]
Name = Annotated[str, _must("some text", str.strip)]
Parameter = Annotated[str, _must("a name that a step can read as p.NAME", _readable)]


class Declared(Model):
    name: Name
    step: Annotated[Any, _must("a function", callable)]
    observe: Annotated[Any, _must("a function", callable)]
    success: Annotated[Any, _must(_SUCCESS, lambda x: isinstance(x, Success))]
    extents: Annotated[dict[Name, Extent], _sized(1, MAX_DIMENSIONS)]
    actions: Annotated[Any, AfterValidator(_actions), _sized(1, MAX_ACTIONS)] | None
    controls: Controls
    inputs: Annotated[dict[Name, Extent], _sized(0, MAX_DIMENSIONS)]
    state_names: Annotated[tuple, BeforeValidator(_names), _sized(1, MAX_DIMENSIONS)] | None
    params: Annotated[dict[Parameter, float], _sized(0, MAX_PARAMS), AfterValidator(_whole_arrays)]
    limits: dict[str, Range]
    periods: dict[str, Annotated[float, _must(_SPAN, lambda x: 1 / LARGEST <= x <= LARGEST)]]
    units: dict[str, str]
    constraints: dict[str, Annotated[Any, AfterValidator(_constraint)]]
    train_start: Box | None
    test_start: Box | None
    settings: dict[Any, Any]

    @field_validator("limits", "periods", "units")
    @classmethod
    def _of_known_names(cls, given: dict, info: ValidationInfo) -> dict:
        owners = _OWNERS[str(info.field_name)]
        return _among(given, [name for owner in owners for name in info.data.get(owner) or ()])

    @field_validator("constraints")
    @classmethod
    def _of_the_state(cls, given: dict, info: ValidationInfo) -> dict:
        return _among(given, info.data.get("state_names") or info.data.get("extents"))

    @field_validator("train_start", "test_start", mode="wrap")
    @classmethod
    def _start(cls, given: Any, as_box: Callable, info: ValidationInfo) -> Any:
        names = info.data.get("state_names") or info.data.get("extents")
        if given is None or callable(given) or not names:
            return given
        if isinstance(given, Mapping):
            given = [given[name] for name in names if name in _among(given, names)]
        entries = list(given) if _is_list(given) else [given]
        if len(entries) != len(names):
            raise InputError(
                f"needs a number or a (low, high) for each of {', '.join(names)}, "
                f"but has {len(entries)}"
            )
        return as_box([entry if _is_list(entry) else (entry, entry) for entry in entries])


def _among(given: Any, known: Any) -> Any:
    for name in given:
        if name not in (known or ()):
            raise unknown("name", name, known or ())
    return given


def starts(task: Any) -> tuple[Any, Any]:
    """The training and test starts, each a box or a function, with the defaults filled in."""
    # Values spread back from a goal, so some training starts must be near it.
    train, test = (1 / 3, 1 / 4) if isinstance(task.success, Survive) else (1.0, 1.0)
    given = task.train_start
    return given or _middle(task, train), task.test_start or given or _middle(task, test)


def _middle(task: Any, share: float) -> Box:
    margins = [(1 - share) * half for half in task.scale]
    pairs = zip(task.extents.values(), margins, strict=True)
    return tuple((low + margin, high - margin) for (low, high), margin in pairs)
