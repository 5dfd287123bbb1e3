"""Showing users' text as text."""

from typing import Any


def printable(text: Any) -> str:
    """Users' text on one line, with no control code that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def share(fraction: float) -> str:
    """A percentage that reads as all or none only when it is."""
    return f"{min(max(fraction, 0.001), 0.999) if 0 < fraction < 1 else fraction:.1%}"
