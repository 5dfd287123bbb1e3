"""Checking what users give us, and saying in one line what is wrong with it."""

import reprlib
from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from math import isfinite
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

MAX_SEED = 2**63 - 1
MAX_STEPS = 10**15
MAX_JOBS = 1024
MAX_DIMENSIONS = 128
MAX_ENTRIES = 2**18  # in a record's tuple
LARGEST = 1e50  # so that no squared distance between prototypes overflows


class InputError(ValueError):
    """Bad input, found before any work was done. It is a `ValueError`.

    For an argument of the wrong type, it is also a `TypeError`.

    Example:
        >>> fastcog.Survive(1000, share=2)
        Traceback (most recent call last):
        fastcog.base.inputs.InputError: share must be above 0 and at most 1, not 2.0
    """


def quoted(value: Any) -> str:
    """A value's `repr`, cut short for a message. It is quick however large the value is."""
    return f"{value[:80]!r:.80}" if isinstance(value, str) else f"{reprlib.repr(value):.40}"


def brief(value: Any) -> str:
    """A value's `str`, cut short for a message. A collection or blank text is quoted."""
    blank = isinstance(value, str) and not value.strip()
    return quoted(value) if blank or isinstance(value, list | tuple | dict) else f"{value!s:.40}"


def unknown(kind: str, name: Any, known: Iterable[str]) -> InputError:
    known = list(known)
    near = get_close_matches(brief(name).lower(), known, n=1)
    hint = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(known) or 'none'}"
    return InputError(f"unknown {kind} {quoted(name)}: {hint}")


def whole(value: Any) -> int:
    """A whole number, however typed: 1000000, 1_000_000 or 1e6."""
    if type(value) is int:
        return value
    try:
        exact = Decimal("" if isinstance(value, list | dict) else str(value))
        if exact.adjusted() < 30 and exact == int(exact):
            return int(exact)
    except (InvalidOperation, ValueError, OverflowError):
        pass
    raise InputError(f"{brief(value)} is not a whole number of usable size")


Count = Annotated[int, BeforeValidator(whole)]


def count(name: str, value: Any, low: int, high: int) -> int:
    try:
        result = whole(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if not low <= result <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}, not {result:,}")
    return result


def number(name: str, value: Any) -> float:
    try:
        if isfinite(float(value)):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be a finite number, not {brief(value)}")


def vector(name: str, values: Any, length: int, order: str = "") -> tuple[float, ...]:
    """Numbers from a sequence, or from text with commas between them."""
    items = split(values)
    if len(items) != length:
        raise InputError(f"{name} needs {length} numbers, not {len(items)}{order and f': {order}'}")
    return tuple(number(name, item) for item in items)


def split(values: Any) -> list[Any]:
    if isinstance(values, str):
        return values.strip("[]() ").split(",")
    return list(values) if has_items(values) else [values]


def assignments(name: str, texts: Iterable[str], form: str) -> list[tuple[str, str]]:
    """The two sides of each text such as "gravity=3.7". A refusal shows the `form`."""
    pairs = []
    for text in texts:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{name} needs {form}, not {quoted(text)}")
        pairs.append((key.strip(), value.strip()))
    return pairs


def has_items(value: Any) -> bool:
    """Whether it can be iterated. A 0-d array claims to be iterable, but is not."""
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0


def normalise(word: Any) -> Any:
    """Keywords are the same in any letter case."""
    return word.strip().lower() if isinstance(word, str) else word


def normalise_keys(fields: Mapping[Any, Any]) -> dict[Any, Any]:
    folded: dict[Any, Any] = {}
    for key, value in fields.items():
        if normalise(key) in folded:
            raise InputError(f"{quoted(normalise(key))} is given twice")
        folded[normalise(key)] = value
    return folded


def _fail_fast(schema: Any) -> Any:
    """Stop checking a collection at its first fault, or pydantic may describe a million."""
    if isinstance(schema, dict):
        if schema.get("type") in ("tuple", "list", "dict"):
            schema["fail_fast"] = True
        if schema.get("type") == "tuple":
            schema.setdefault("max_length", MAX_ENTRIES)
        _fail_fast([inner for key, inner in schema.items() if key not in ("default", "metadata")])
    elif isinstance(schema, list | tuple):
        for inner in schema:
            _fail_fast(inner)
    return schema


class Model(BaseModel):
    """A checked, unchangeable record, whose faults are raised as one-line `InputError`s."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(_first_fault(error)) from None

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        return _fail_fast(handler(source))

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, fields: Any) -> Any:
        if isinstance(fields, Mapping):
            fields = normalise_keys(fields)
            for key in fields:
                if key not in cls.model_fields:
                    raise unknown("key", key, cls.model_fields)
        return fields


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in fault["loc"])
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if fault["type"] == "missing":
        message = "is missing"
    elif fault["type"] != "value_error":
        message = f"{message.replace('tuple', 'list')}, not {quoted(fault['input']):.40}"
    return f"{place.lstrip('.')}: {message}" if place else message
