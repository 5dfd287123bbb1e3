"""What a flat function calls where the original could have raised."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ...core.primitives import seldom


@cache
def guarded(function: Callable) -> Callable:
    def perhaps(reached: bool, otherwise: Any, *args: Any) -> Any:
        return function(*args) if reached else otherwise

    return perhaps


def raising(kind: type[Exception], text: str) -> Callable:
    def stop(reached: bool) -> bool:
        if seldom(reached):
            raise kind(text)
        return False

    return stop


def within(index: int, length: int) -> int:
    if seldom((index < -length) | (index >= length)):
        raise IndexError("index out of range")
    return index + length if index < 0 else index
