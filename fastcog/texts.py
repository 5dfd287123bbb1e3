"""Showing users' text as text."""

from typing import Any


def printable(text: Any) -> str:
    """Users' text on one line, with no control code that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))
