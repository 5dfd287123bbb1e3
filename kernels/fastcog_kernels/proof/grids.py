"""A grid in linear coordinates, and the marks on its cells.

Along an axis, cell j holds the coordinates from j to j + 1. Along a `WHOLE` axis it holds j alone.
"""

from typing import NamedTuple

import numpy as np

from .forms import ERROR, FIRST, HIGH, LOW, ROUNDING, finish, set_range

REAL, WHOLE, CONSTANT = range(3)  # a step never changes a constant
MOST_COVERED = 2**16  # cells under one set


class Grid(NamedTuple):
    forward: np.ndarray  # a row an axis: a weight for each variable, and an offset
    backward: np.ndarray  # its exact inverse, rounded
    counts: np.ndarray  # of cells along each axis
    kinds: np.ndarray  # of each axis
    axes: np.ndarray  # 0, 1, 2 and so on
    halved: np.ndarray  # those that are not whole
    marks: np.ndarray  # of each cell: the round that carries it, or 0


def locate(grid: Grid, cell: int, place: np.ndarray) -> None:
    for i in range(len(grid.counts) - 1, -1, -1):
        cell, place[i] = divmod(cell, grid.counts[i])


def load_piece(grid: Grid, place: np.ndarray, piece: int, halvings: int, forms: np.ndarray) -> None:
    """A cell, halved along each axis in turn. Each axis has a symbol, and every number is exact."""
    for i in range(len(forms)):
        set_range(forms, i, float(place[i]), float(place[i]))
    for k, i in enumerate(grid.halved):
        low, half = float(place[i]), 0.5
        for halving in range(k, halvings, len(grid.halved)):
            low, half = low + half * (piece >> (halvings - 1 - halving) & 1), half / 2
        forms[i, FIRST + i] = half
        finish(forms, i, low + half, 0.0, place[i] + 1.0)


def gather_errors(forms: np.ndarray, draws: int, first: int) -> float:
    """Move each axis's error, and the step's draws, to the symbols from `first` on.

    What those symbols held joins the error. Gives the largest error, in cells.
    """
    axes, largest = len(forms), 0.0
    for i in range(axes):
        total = forms[i, ERROR]
        for k in range(FIRST + first, FIRST + first + axes + draws):
            total, forms[i, k] = total + abs(forms[i, k]), 0.0
        for k in range(FIRST + axes, FIRST + axes + draws):
            forms[i, k + first], forms[i, k] = forms[i, k], 0.0
        forms[i, FIRST + first + i], forms[i, ERROR], largest = total, 0.0, max(largest, total)
    return largest


def span(grid: Grid, forms: np.ndarray, home: np.ndarray, box: np.ndarray) -> int:
    """Fill in the first and last cell under a set, on each axis. `home` is where the set began.

    Gives the number of cells, or 0 if the set may be off the grid.
    """
    cells = 1
    for i in range(len(forms)):
        if grid.kinds[i] == CONSTANT:
            box[0, i] = box[1, i] = home[i]
        elif forms[i, LOW] >= 0 and forms[i, HIGH] < grid.counts[i]:
            box[0, i], box[1, i] = int(forms[i, LOW]), int(forms[i, HIGH])
        else:
            return 0
        cells *= box[1, i] - box[0, i] + 1
    return cells


def first_cell(grid: Grid, box: np.ndarray) -> int:
    """Begin a walk through a box. Its third row is the place reached."""
    cell = 0
    for i in range(len(grid.counts)):
        cell, box[2, i] = cell * grid.counts[i] + box[0, i], box[0, i]
    return cell


def next_cell(grid: Grid, box: np.ndarray, cell: int) -> int:
    """Or -1 after the last."""
    stride = 1
    for i in range(len(grid.counts) - 1, -1, -1):
        if box[2, i] < box[1, i]:
            box[2, i] += 1
            return cell + stride
        cell, box[2, i] = cell - (box[2, i] - box[0, i]) * stride, box[0, i]
        stride *= grid.counts[i]
    return -1


def covered(grid: Grid, box: np.ndarray, latest: int) -> bool:
    """Has each cell been marked, for a round no later than this?"""
    cell = first_cell(grid, box)
    while cell >= 0 and 0 < grid.marks[cell] <= latest:
        cell = next_cell(grid, box, cell)
    return cell < 0


def touching(grid: Grid, box: np.ndarray, starts: np.ndarray, found: np.ndarray) -> int:
    """List the cells of a box that may hold a start, and give their number."""
    count, cell, size = 0, first_cell(grid, box), len(grid.counts)
    while cell >= 0:
        touches = True
        for i in range(size):
            centre, radius, terms = grid.backward[i, size], 0.0, abs(grid.backward[i, size])
            for j in range(size):
                half, weight = 0.0 if grid.kinds[j] == WHOLE else 0.5, grid.backward[i, j]
                centre, radius = centre + weight * (box[2, j] + half), radius + abs(weight) * half
                terms += abs(weight) * (box[2, j] + 1)
            radius += ROUNDING * terms
            if centre + radius < starts[i, 0] or centre - radius > starts[i, 1]:
                touches = False
                break
        found[count], count = cell, count + touches
        cell = next_cell(grid, box, cell)
    return count
