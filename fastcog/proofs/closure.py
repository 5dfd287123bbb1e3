"""Marking the cells that trials may reach, round by round. The search and the check share this."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from fractions import Fraction
from math import prod
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from fastcog_kernels.core.records import aligned
from fastcog_kernels.proof import carrying
from fastcog_kernels.proof.carrying import FULL, LATE, OFF_GRID, OUT_OF_REACH, ROUND, Room
from fastcog_kernels.proof.forms import FIRST, ROUNDING
from fastcog_kernels.proof.grids import CONSTANT, MOST_COVERED, REAL, WHOLE, Grid, touching
from fastcog_kernels.proof.instructions import DONE

from ..engine.simulator import shared_kernel
from .claims import Claim, Unprovable
from .closed_loop import Model

LOOSE=[0.5]
MOST_GRID = 2**30  # cells, marked or not
MOST_ROUNDS = 2**16 - 2
LONGEST_ROUND = 1024
SLICE = 2 * 10**6  # instructions between two looks at the clock, roughly
CELLS_AT_ONCE = 2**22  # in listing those of the starts


class Plan(NamedTuple):
    """The choices of a proof. A bad one can make it fail, but cannot make it false."""

    forward: np.ndarray  # as a `Grid`'s
    counts: tuple[int, ...]
    length: int  # of a round, in steps


class Stuck(Unprovable):
    """`state` is the middle of the cell, and `axis` is where it may leave the grid, if it does."""

    def __init__(self, reason: str, state: np.ndarray, axis: int | None = None) -> None:
        super().__init__(reason)
        self.state, self.axis = state, axis


def grid_of(plan: Plan, kinds: np.ndarray) -> Grid:
    """An axis of a whole or a constant variable must measure that variable alone."""
    size = len(kinds)
    for i in np.flatnonzero(kinds != REAL):
        row = plan.forward[i]
        lattice = row[i] == 1 and row[size] % 1 == 0 and abs(row[size]) < 2**32
        if np.delete(row[:size], i).any() or (kinds[i] == WHOLE and not lattice):
            raise Unprovable("the grid does not suit the task's whole or constant variables")
    marks = np.zeros(prod(plan.counts), np.uint16)
    axes = np.arange(size, dtype=np.uint64)
    return Grid(plan.forward, _inverse(plan.forward), np.array(plan.counts), kinds, axes, np.flatnonzero(kinds != WHOLE), marks)


def _inverse(forward: np.ndarray) -> np.ndarray:
    """By Gauss-Jordan elimination in fractions, so that each entry is rounded only once."""
    size = len(forward)
    table = np.hstack([forward[:, :size], np.eye(size), -forward[:, size:]])
    rows = np.vectorize(Fraction)(table)
    for i in range(size):
        if not (pivots := [j for j in range(i, size) if rows[j, i]]):
            raise Unprovable("the grid's axes are not independent")
        rows[[i, pivots[0]]] = rows[[pivots[0], i]]
        rows[i] /= rows[i, i]
        for j in set(range(size)) - {i}:
            rows[j] -= rows[j, i] * rows[i]
    if max(abs(x) for x in [*rows[:, size:].flat, *forward.flat]) > 1e60:
        raise Unprovable("the grid's cells are too large or too small")
    return np.ascontiguousarray(rows[:, size:], float)


def new_room(model: Model) -> Room:
    size, (rows, columns) = len(model.kinds), model.forms.shape
    actions = len(set(model.loop.borders.action.tolist())) + 1
    forms = aligned(rows * columns).reshape(rows, columns)
    forms[:] = model.forms
    return Room(
        forms=forms,
        sets=aligned(carrying.MOST_WAITING * size * columns).reshape(-1, size, columns),
        pending=np.zeros((carrying.MOST_WAITING, 2), np.int64),
        actions=np.zeros(actions, np.int64),
        parts=np.zeros((actions, 2 * size, 2)),
        home=np.zeros(size, np.int64),
        box=np.zeros((3, size), np.int64),
        found=np.zeros(2 * MOST_COVERED, np.int32),
    )


class Closure:
    """`on_slice` is called often, with the number of cells marked. It may raise to stop the work."""

    def __init__(
        self, claim: Claim, model: Model, plan: Plan, jobs: int, on_slice: Callable[[int], None]
    ) -> None:
        self.claim, self.model, self.length = claim, model, plan.length
        self.grid, self.jobs, self.on_slice = grid_of(plan, model.kinds), jobs, on_slice
        self.marked = self.steps = 0
        self.rooms: SimpleQueue[Room] = SimpleQueue()
        for _ in range(jobs):
            self.rooms.put(new_room(model))

    def start_cells(self) -> Iterator[np.ndarray]:
        """Every cell that may hold a start, in batches."""
        grid, (low, high) = self.grid, self.model.starts.T
        weights, offset = grid.forward[:, :-1], grid.forward[:, -1]
        ends = np.stack([weights * low, weights * high])
        rounding = ROUNDING * (abs(ends).sum(axis=(0, 2)) + abs(offset) + 1) * (grid.kinds != WHOLE)
        least = ends.min(axis=0).sum(axis=1) + offset - rounding
        most = ends.max(axis=0).sum(axis=1) + offset + rounding
        if not ((least >= 0) & (most < grid.counts)).all():
            raise Unprovable("the starts are not all on the grid")
        boxes, found = [np.array([least, most, least]).astype(np.int64)], np.zeros(0, np.int32)
        while boxes:
            box = boxes.pop()
            if (sides := box[1] - box[0] + 1).prod() > CELLS_AT_ONCE:
                boxes += [box.copy(), box]
                box[0, (i := sides.argmax())] += sides[i] // 2
                boxes[-2][1, i] = box[0, i] - 1
                continue
            found = np.empty(sides.prod(), np.int32)
            yield found[: shared_kernel(touching)(grid, box, self.model.starts, found)].copy()

    def mark(self, cells: np.ndarray, number: int) -> None:
        self.grid.marks[cells] = number
        self.marked += len(cells)
        self.on_slice(self.marked)

    def is_last(self, number: int) -> bool:
        return self.claim.steps is not None and number * self.length >= self.claim.steps

    def carry(self, cells: np.ndarray, number: int) -> np.ndarray:
        """Carry a round's cells, and give those that it has marked for the next, in order.

        No cell's work depends on a mark of the same round, so the threads cannot change the result.
        """
        now = np.zeros(1, ROUND)
        left = self.length if self.claim.steps is None else self.claim.steps - (number - 1) * self.length
        now[0] = number, min(self.length, left), self.is_last(number), self.claim.goal, LOOSE[0], 0, 0, 0
        most = max(SLICE // (self.length * (len(self.model.loop.code) + len(self.model.loop.borders.action))), 1)
        pieces = np.array_split(cells, max(len(cells) // most + 1, min(self.jobs, len(cells))))
        found = [cells[:0]]
        pool = ThreadPoolExecutor(self.jobs)
        try:
            for new, steps in pool.map(lambda piece: self._carried(piece, now.copy()[0]), pieces):
                found += new
                self.steps += steps
                self.marked += sum(map(len, new))
                self.on_slice(self.marked)
        finally:
            pool.shutdown(cancel_futures=True)
        return np.unique(np.concatenate(found))

    def _carried(self, cells: np.ndarray, now: np.record) -> tuple[list[np.ndarray], int]:
        room, found, outcome = self.rooms.get(), [], FULL
        try:
            while outcome == FULL:
                now.found = 0
                kernel = shared_kernel(carrying.carry_all)
                outcome = kernel(self.model.loop, self.grid, room, now, cells)
                found.append(room.found[: now.found].copy())
            if outcome != DONE:
                raise self._stuck(outcome, room)
            return found, now.steps
        finally:
            self.rooms.put(room)

    def _stuck(self, outcome: int, room: Room) -> Stuck:
        state = middles(self.grid.backward, self.grid.kinds, room.home)
        if outcome >= 0:
            return Stuck(self.model.cause(outcome, room.forms), state)
        if outcome <= OFF_GRID:
            return Stuck("trials may go beyond the grid", state, OFF_GRID - outcome)
        reasons = {OUT_OF_REACH: "an observation may be very large", LATE: "the goal may be missed"}
        return Stuck(reasons.get(outcome, "the set of states grows too wide"), state)


def middles(backward: np.ndarray, kinds: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The variables at the middle of the cells at these places."""
    return (places + 0.5 * (kinds != WHOLE)) @ backward[:, :-1].T + backward[:, -1]
