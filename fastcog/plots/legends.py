"""What the pictures of sweeps share: which methods they show, and how they name them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..base.inputs import InputError, count, split
from ..reports.methods import Method, Sweep, methods_of, task_name
from ..results.table import ERROR, SOLVED, UNSOLVED

MAX_METHODS = 100


def chosen_points(total: int, points: str | Sequence[int] | None) -> list[int]:
    typed = range(total) if points is None else split(points)
    if not 1 <= len(typed) <= MAX_METHODS:
        raise InputError(f"choose 1 to {MAX_METHODS} of the grid's {total:,} points with `points=`")
    return [count("points", point, 0, total - 1) for point in typed]


def chosen_methods(sweeps: Sequence[Sweep], points: str | Sequence[int] | None) -> list[Method]:
    methods = methods_of(sweeps)
    return [methods[point] for point in chosen_points(len(methods), points)]


def colour(place: int, lines: int) -> dict[str, Any]:
    """Matplotlib's own colours repeat after ten."""
    return {"color": colormaps["turbo"](place / lines)} if lines > 10 else {}


def add_legend(figure: Figure, lines: Sequence[Line2D]) -> None:
    """Below the panels. The figure grows to hold it."""
    entry = 0.7 + 0.085 * max(len(str(line.get_label())) for line in lines)  # inches
    width, height = figure.get_size_inches()
    across = max(int(width / entry), 1)
    figure.set_size_inches(max(width, entry), height + 0.22 * (-(-len(lines) // across) - 1))
    figure.legend(handles=lines, loc="outside lower center", ncols=across, frameon=False)


def tally(methods: Sequence[Method]) -> str:
    files = dict.fromkeys(method.results for method in methods)
    statuses = Counter(status for results in files for status in results["status"])
    counts = {SOLVED: statuses[SOLVED], UNSOLVED: statuses[UNSOLVED], "raised": statuses[ERROR]}
    counts["missing"] = sum(len(results.missing) for results in files)
    told = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)
    return f"{task_name(methods[0].results)}: {statuses.total():,} runs ({told})"
