"""The plan of a proof, and the grid that it lays."""

from fractions import Fraction
from math import prod
from typing import NamedTuple

import numpy as np

from fastcog_kernels.proof.grids import REAL, WHOLE, Grid

from .claims import Unprovable

MOST_CELLS = 2**30  # marked or not
LONGEST_ROUND = 1024  # in steps
LARGEST_WEIGHT = 1e60


class Plan(NamedTuple):
    """The choices of a proof. Bad ones can make it fail, but cannot make it false."""

    forward: np.ndarray  # as a `Grid`'s
    counts: tuple[int, ...]
    length: int  # of a round, in steps


def grid_of(plan: Plan, kinds: np.ndarray) -> Grid:
    """The axis of a whole or a constant variable must measure that variable alone."""
    size = len(kinds)
    if len(plan.counts) != size:
        raise Unprovable(f"the grid needs {size} axes")
    for i in np.flatnonzero(kinds != REAL):
        row = plan.forward[i]
        lattice = row[i] == 1 and row[size] % 1 == 0 and abs(row[size]) < 2**32
        if np.delete(row[:size], i).any() or (kinds[i] == WHOLE and not lattice):
            raise Unprovable("the grid does not suit the task's whole or constant variables")
    return Grid(
        forward=np.ascontiguousarray(plan.forward),
        backward=inverse(plan.forward),
        counts=np.array(plan.counts),
        kinds=kinds,
        axes=np.arange(size, dtype=np.uint64),
        halved=np.flatnonzero(kinds != WHOLE),
        marks=np.zeros(prod(plan.counts), np.uint16),
    )


def inverse(forward: np.ndarray) -> np.ndarray:
    """By Gauss-Jordan elimination in fractions, so that each entry is rounded only once."""
    size = len(forward)
    if not (abs(forward) < LARGEST_WEIGHT).all():
        raise Unprovable("the grid's cells are too small")
    rows = np.vectorize(Fraction)(np.hstack([forward[:, :size], np.eye(size), -forward[:, size:]]))
    for i in range(size):
        if not (pivots := [j for j in range(i, size) if rows[j, i]]):
            raise Unprovable("the grid's axes are not independent")
        rows[[i, pivots[0]]] = rows[[pivots[0], i]]
        rows[i] /= rows[i, i]
        for j in set(range(size)) - {i}:
            rows[j] -= rows[j, i] * rows[i]
    if abs(rows).max() > LARGEST_WEIGHT:
        raise Unprovable("the grid's cells are too large")
    return np.ascontiguousarray(rows[:, size:], float)


def one_cell(box: np.ndarray, kinds: np.ndarray, length: int) -> Plan:
    """A grid whose only cell is a box of the variables."""
    low, high = box.T
    widths = np.where(kinds == WHOLE, 1.0, np.maximum(high - low, 1e-14 * abs(low) + 1e-40))
    return Plan(np.column_stack([np.diag(1 / widths), -low / widths]), (1,) * len(box), length)
