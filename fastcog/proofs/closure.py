"""Marking the cells that trials may reach, round by round. The search and the check share this."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from math import ceil
from queue import SimpleQueue
from threading import Event
from typing import Any

import numpy as np

from fastcog_kernels.core.records import aligned
from fastcog_kernels.proof import carrying
from fastcog_kernels.proof.carrying import (
    LATE,
    OFF_GRID,
    OUT_OF_REACH,
    PAUSED,
    ROUND,
    TOO_WIDE,
    Room,
)
from fastcog_kernels.proof.forms import CENTRE, FIRST, ROUNDING
from fastcog_kernels.proof.grids import MOST_COVERED, WHOLE, load_piece, touching
from fastcog_kernels.proof.instructions import DONE

from ..engine.simulator import SLICE_SECONDS, shared_kernel
from .claims import Claim, Unprovable
from .closed_loop import Model
from .grids import Plan, grid_of

MOST_ROUNDS = 2**16 - 2
ALLOWED = 10**7  # instructions for one cell, so that a thread can soon be stopped
BATCH = 256  # cells that a thread takes at once, at most
CELLS_AT_ONCE = 2**22  # in listing those of the starts
REASONS = {
    OUT_OF_REACH: "an observation may go far beyond its extent",
    TOO_WIDE: "the set of states grows too wide to follow",
    LATE: "the goal may be missed",
    OFF_GRID: "the set of states grows beyond the grid",
}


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
        parts=np.zeros((actions, columns - FIRST, 2)),
        home=np.zeros(size, np.int64),
        box=np.zeros((3, size), np.int64),
        found=np.zeros(2 * MOST_COVERED, np.int32),
    )


class Closure:
    """`on_slice` is called often, with `marked` and `work`. It may raise to stop the work."""

    def __init__(
        self, claim: Claim, model: Model, plan: Plan, jobs: int, on_slice: Callable[[int, int], Any]
    ) -> None:
        self.claim, self.model, self.length = claim, model, plan.length
        self.grid, self.jobs = grid_of(plan, model.kinds), jobs
        self.marked = self.work = 0  # cells, and instructions
        self.on_slice = lambda: on_slice(self.marked, self.work)
        self.kernel = shared_kernel(carrying.carry_all)
        self.rooms: SimpleQueue[Room] = SimpleQueue()
        for _ in range(jobs):
            self.rooms.put(room := new_room(model))
        # With no cells it only compiles, which no thread should have to wait for.
        self.kernel(model.loop, self.grid, room, np.zeros(1, ROUND)[0], room.found[:0])

    def close(self) -> None:
        """Free the marks now. An exception's frames would keep them until Python next collects."""
        del self.grid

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
        boxes = [np.array([least, most, least]).astype(np.int64)]
        while boxes:
            box = boxes.pop()
            if (sides := box[1] - box[0] + 1).prod() > CELLS_AT_ONCE:
                i, above = sides.argmax(), box.copy()
                above[0, i] += sides[i] // 2
                box[1, i] = above[0, i] - 1
                boxes += [above, box]
                continue
            found = np.empty(sides.prod(), np.int32)
            yield found[: shared_kernel(touching)(grid, box, self.model.starts, found)].copy()

    def mark(self, cells: np.ndarray, number: int) -> None:
        self.grid.marks[cells] = number
        self.marked += len(cells)
        self.on_slice()

    def carry(self, cells: np.ndarray, number: int) -> np.ndarray:
        """Carry a round's cells, and give those that it has marked for the next, in order.

        No cell's work depends on a mark of the same round, so threads cannot change the result.
        """
        cost, steps, now = self.model.cost, self.claim.steps, np.zeros(1, ROUND)
        now["number"], now["goal"], now["length"] = number, self.claim.goal, self.length
        if steps is not None and number * self.length >= steps:
            now["final"], now["length"] = True, steps - (number - 1) * self.length
        now["allowed"] = max(ALLOWED // cost, 2 * self.length)
        batches = np.array_split(cells, max(ceil(len(cells) / BATCH), min(len(cells), 16), 1))
        records, found, stop = now.repeat(len(batches)), [], Event()
        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                futures = [
                    pool.submit(self._carried, *x, stop) for x in zip(batches, records, strict=True)
                ]
                for future, record in zip(futures, records, strict=True):
                    while not wait([future], SLICE_SECONDS).done:
                        self.on_slice()
                    self.work += int(record.total + record.steps) * cost
                    found += future.result()
                    self.marked += sum(map(len, future.result()))
                    self.on_slice()
            finally:
                stop.set()
        new = np.unique(np.concatenate(found))  # two threads may both have found a cell
        self.marked -= sum(map(len, found)) - len(new)
        return new

    def _carried(self, cells: np.ndarray, now: np.record, stop: Event) -> list[np.ndarray]:
        room, found, outcome = self.rooms.get(), [], PAUSED
        try:
            while outcome == PAUSED and not stop.is_set():
                now.found = 0
                outcome = self.kernel(self.model.loop, self.grid, room, now, cells)
                found.append(room.found[: now.found].copy())
            if outcome not in (DONE, PAUSED):
                raise self._stuck(outcome, room, now)
            return found
        finally:
            self.rooms.put(room)

    def _stuck(self, outcome: int, room: Room, now: np.record) -> Unprovable:
        reason = REASONS.get(outcome) or self.model.cause(outcome, room.forms)
        piece, backward = room.sets[0], self.grid.backward
        shared_kernel(load_piece)(self.grid, room.home, now.piece, now.halvings, piece)
        return Unprovable(reason, backward[:, :-1] @ piece[:, CENTRE] + backward[:, -1])
