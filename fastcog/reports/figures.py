"""Estimates as they are printed."""

from math import isfinite, isnan
from typing import NamedTuple

from .intervals import Estimate

BRIEF = "brief"  # the style of a count in a narrow column


class Entry(NamedTuple):
    """A value and its interval in a printed table. Either is empty if it is not known."""

    text: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.interval}".rstrip()


def entry(estimate: Estimate, style: str = "") -> Entry:
    value, low, high = (_number(number, style) for number in estimate)
    return Entry(value, f"[{low}, {high}]" if low else "")


def _number(value: float, style: str) -> str:
    if not isfinite(value):
        return "" if isnan(value) else str(value)
    if style == BRIEF:
        return _brief(float(f"{value:.3g}"))
    if style.endswith("%"):
        return format(value, style)
    return format(value, style + (",.0f" if 1000 <= abs(value) < 1e15 else ".4g"))


def _brief(value: float) -> str:
    for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:g}{prefix}"
    return f"{value:g}"
