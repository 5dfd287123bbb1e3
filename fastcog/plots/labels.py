"""What a user chooses for a picture, and how it is named and coloured there."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib import colormaps

from ..base.inputs import InputError, count, normalise, split, unknown
from ..base.texts import printable
from ..tasks.task import Task

MAX_METHODS = 100


def plain(text: Any) -> str:
    """Text that Matplotlib will not read as mathematics."""
    return printable(text).replace("$", r"\$")


def with_unit(name: str, task: Task) -> str:
    unit = task.units.get(name)
    return plain(f"{name} ({unit})" if unit else name)


def choose(kind: str, name: Any, known: Iterable[str]) -> str:
    """One of the known names, typed in any letter case."""
    known = list(known)
    spellings = {normalise(option): option for option in known} | {
        option: option for option in known
    }
    if name not in spellings and normalise(name) not in spellings:
        raise unknown(kind, name, known)
    return spellings.get(name) or spellings[normalise(name)]


def chosen_points(total: int, points: str | Sequence[int] | None) -> list[int]:
    typed = range(total) if points is None else split(points)
    if not 1 <= len(typed) <= MAX_METHODS:
        raise InputError(f"choose 1 to {MAX_METHODS} of the grid's {total:,} points with `points=`")
    return [count("points", point, 0, total - 1) for point in typed]


def colour(place: int, lines: int) -> dict[str, Any]:
    """Matplotlib's own colours repeat after ten."""
    return {"color": colormaps["turbo"](place / lines)} if lines > 10 else {}
