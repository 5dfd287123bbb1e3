"""Carrying a grid's cells through steps of the closed loop."""

from math import inf
from typing import NamedTuple

import numpy as np

from ..core.records import record
from ..core.slots import out_of_line
from .borders import Borders, possible, restrict
from .forms import CENTRE, ERROR, FIRST, LOW, combine, keep_whole, set_range
from .grids import (
    CONSTANT,
    MOST_COVERED,
    WHOLE,
    Grid,
    covered,
    first_cell,
    gather_errors,
    load_piece,
    locate,
    next_cell,
    span,
)
from .instructions import DONE, run

# What may stop a cell, beside the place of an instruction.
PAUSED, OUT_OF_REACH, TOO_WIDE, LATE, OFF_GRID = range(-2, -7, -1)
MOST_WAITING = 512  # parts of one piece
MOST_PARTS = 128  # that a piece may be carried in, on average over its steps
MOST_HALVINGS = 8
LOOSEST = 1.0  # the error, in cells, at which a piece is halved

ROUND = record(
    number="i8",  # from 1
    length="i8",  # in steps
    final="?",  # whether the claim ends with it
    goal="?",  # whether every trial must have ended by then
    allowed="i8",  # steps of sets: for one cell, and before a pause
    done="i8",  # cells
    found="i8",  # cells that are newly marked
    total="i8",  # steps of sets, for the cells that are done
    steps="i8",  # of sets, for the present cell
    piece="i8",  # of that cell. Its bits choose the halves
    halvings="i8",
)


class ClosedLoop(NamedTuple):
    """The code of a step under a policy. The variables are the first rows, and the action next."""

    code: np.ndarray
    tables: np.ndarray
    stages: tuple[int, int, int]  # the ends of the code that is constant, observes and steps
    seen: np.ndarray  # the rows of the observation
    after: np.ndarray  # and of the next state
    terminal: int
    # The symbols are one for each axis, one for each draw, and then those of each age: as many
    # again. An error keeps its own symbol for so many steps, and so shrinks with the motion.
    draws: int
    ages: int
    borders: Borders


class Room(NamedTuple):
    """One thread's memory."""

    forms: np.ndarray  # with the constant code already run
    sets: np.ndarray  # a stack of sets in the grid's coordinates
    pending: np.ndarray  # for each of them, its steps so far, and its action or -1
    actions: np.ndarray
    parts: np.ndarray
    home: np.ndarray
    box: np.ndarray
    found: np.ndarray


def carry_all(loop: ClosedLoop, grid: Grid, room: Room, now: np.record, cells: np.ndarray) -> int:
    """Gives `DONE`, or what stopped the cell at `now.done`. After `PAUSED`, call it again."""
    pause = now.total + now.allowed
    while now.done < len(cells):
        locate(grid, cells[now.done], room.home)
        outcome = carry_in_pieces(loop, grid, room, now) if now.total < pause else PAUSED
        if outcome != DONE:
            return outcome
        now.done, now.total = now.done + 1, now.total + now.steps
    return DONE


def carry_in_pieces(loop: ClosedLoop, grid: Grid, room: Room, now: np.record) -> int:
    """A piece that is stopped is halved, and each half is tried in turn."""
    now.piece = now.halvings = now.steps = 0
    while True:
        load_piece(grid, room.home, now.piece, now.halvings, room.sets[0])
        last = now.halvings == min(2 * len(grid.halved), MOST_HALVINGS)
        outcome = carry(loop, grid, room, now, inf if last or now.final else LOOSEST)
        if outcome == DONE:
            while now.piece % 2:
                now.piece, now.halvings = now.piece // 2, now.halvings - 1
            if now.halvings == 0:
                return DONE
            now.piece += 1
        elif last or outcome == PAUSED:
            return outcome
        else:
            now.piece, now.halvings = 2 * now.piece, now.halvings + 1


def carry(loop: ClosedLoop, grid: Grid, room: Room, now: np.record, loosest: float) -> int:
    """Follow each part of the first set until earlier marks cover it, or mark where it ends."""
    room.pending[0, 0], room.pending[0, 1] = 0, -1
    waiting, most = 1, min(now.steps + MOST_PARTS * now.length, now.allowed)
    while waiting:
        waiting -= 1
        state = room.sets[waiting]
        taken, action = room.pending[waiting, 0], room.pending[waiting, 1]
        outcome = observe(loop, grid, state, room.forms)
        if outcome != DONE:
            return outcome
        if action < 0:
            count = possible(loop.borders, room.forms, loop.seen, room.actions, room.parts)
            if count == 0:
                return OUT_OF_REACH
            if waiting + count > MOST_WAITING or now.steps > most:
                return TOO_WIDE
            if count > 1:
                for k in range(count - 1, -1, -1):  # the last overwrites `state`
                    restrict(state, room.parts[k], room.sets[waiting + k])
                    room.pending[waiting + k, 0] = taken
                    room.pending[waiting + k, 1] = room.actions[k]
                waiting += count
                continue
            action = room.actions[0]
        outcome = step(loop, grid, action, room.forms, state)
        now.steps, taken = now.steps + 1, taken + 1
        if outcome != DONE:
            return outcome
        if now.goal and room.forms[loop.terminal, LOW] == 1:
            continue
        cells = span(grid, state, room.home, room.box)
        if not now.goal and 0 < cells <= MOST_COVERED and covered(grid, room.box, now.number):
            continue
        first = (1 + taken % loop.ages) * (len(state) + loop.draws)
        if gather_errors(state, loop.draws, first) > loosest:
            return TOO_WIDE
        if taken == now.length:
            outcome = arrive(grid, room, now, cells)
            if outcome != DONE:
                return outcome
        else:
            room.pending[waiting, 0], room.pending[waiting, 1] = taken, -1
            waiting += 1
    return DONE


def observe(loop: ClosedLoop, grid: Grid, state: np.ndarray, forms: np.ndarray) -> int:
    for i in range(len(state)):
        combine(state, grid.axes, grid.backward[i], forms, i)
        if grid.kinds[i] == WHOLE:
            keep_whole(forms, i)
    return run(loop.code, loop.tables, forms, loop.stages[0], loop.stages[1])


def step(loop: ClosedLoop, grid: Grid, action: int, forms: np.ndarray, state: np.ndarray) -> int:
    """The code ends by checking that the next state is bounded."""
    set_range(forms, len(state), float(action), float(action))
    outcome = run(loop.code, loop.tables, forms, loop.stages[1], loop.stages[2])
    if outcome == DONE:
        for i in range(len(state)):
            if grid.kinds[i] != CONSTANT:
                combine(forms, loop.after, grid.forward[i], state, i)
            if grid.kinds[i] == WHOLE:
                keep_whole(state, i)
    return outcome


@out_of_line
def arrive(grid: Grid, room: Room, now: np.record, cells: int) -> int:
    """Mark the cells under a set for the next round. Towards a goal, a cell may come again."""
    if now.final:
        return LATE if now.goal else DONE
    if not 0 < cells <= MOST_COVERED:
        return TOO_WIDE if cells else OFF_GRID
    if now.found + cells > len(room.found):
        return PAUSED
    cell = first_cell(grid, room.box)
    while cell >= 0:
        if grid.marks[cell] == 0 or (now.goal and grid.marks[cell] <= now.number):
            grid.marks[cell], room.found[now.found] = now.number + 1, cell
            now.found += 1
        cell = next_cell(grid, room.box, cell)
    return DONE


def wander(loop: ClosedLoop, room: Room, path: np.ndarray, luck: np.ndarray) -> int:
    """Fill in a path of states and actions from its first state, and give its length.

    It only guides the choice of a grid. `luck` has the value of each symbol at each step.
    """
    size, forms = len(loop.after), room.forms
    for t in range(len(path) - 1):
        for i in range(size):
            set_range(forms, i, path[t, i], path[t, i])
        if run(loop.code, loop.tables, forms, loop.stages[0], loop.stages[1]) != DONE:
            return t + 1
        if not possible(loop.borders, forms, loop.seen, room.actions, room.parts):
            return t + 1
        path[t, size] = room.actions[0]
        set_range(forms, size, path[t, size], path[t, size])
        if run(loop.code, loop.tables, forms, loop.stages[1], loop.stages[2]) != DONE:
            return t + 1
        for i in range(size):
            after = forms[loop.after[i]]
            path[t + 1, i] = after[CENTRE] + luck[t, 0] * after[ERROR]
            for k in range(FIRST, len(after)):
                path[t + 1, i] += luck[t, k - FIRST] * after[k]
        if forms[loop.terminal, LOW] == 1:
            return t + 2
    return len(path)
