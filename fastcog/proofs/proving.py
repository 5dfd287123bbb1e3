"""The search for a proof, and the check of one."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from math import inf, prod
from typing import NamedTuple

import numpy as np

from fastcog_kernels.proof.forms import ROUNDING

from ..engine.simulator import work_seconds
from .claims import Claim, Unprovable
from .closed_loop import Model, model_of
from .closure import MOST_ROUNDS, Closure
from .grids import MOST_CELLS, Plan, one_cell
from .planning import Choice, plans

# A cell of the grid takes 2 bytes, and may have half of the memory. A marked one takes 4 more, and
# about 30 while its round is sorted or stored.
GRID_BYTES, MARKED_BYTES = 4, 100
SPARE = 3 * 10**7  # instructions that second choices may take before any other
GROWTH, SMALL_PROOF = 20, 200_000  # the most marks: for each cell round the paths, or in all
BOXES = 5  # smaller boxes of starts that are tried
SUSPECTS = 400  # for each number of steps


class Proof(NamedTuple):
    claim: Claim
    plan: Plan
    rounds: list[np.ndarray]  # the cells of each

    @property
    def cells(self) -> int:
        return sum(map(len, self.rounds))


class Means(NamedTuple):
    """What the search may use."""

    deadline: float  # by `work_seconds`
    memory: int  # in bytes
    jobs: int
    report: Callable[[str], None]

    @property
    def expired(self) -> bool:
        return work_seconds() > self.deadline

    def share(self, of_rest: float) -> "Means":
        now = work_seconds()
        return self._replace(deadline=now + of_rest * (self.deadline - now))


class Hopeless(Unprovable):
    """No grid would help, nor would a smaller box of starts."""


class OverBudget(Unprovable):
    """A check has stopped with no fault found."""


class _OutOfTime(Exception):
    pass


class _OutOfWork(Exception):
    pass


def prove(claim: Claim, means: Means) -> Proof:
    """Try finer and finer grids. It raises `Unprovable`, with what stopped the last.

    Second choices share as much work as the first have taken. Any that needs more waits till last.
    """
    model, last = _usable_model(claim), Unprovable("no grid in so many variables fits the memory")
    waiting, spare = deque(plans(claim, model, min(means.memory // GRID_BYTES, MOST_CELLS))), SPARE
    while waiting:
        choice = waiting.popleft()
        attempt = _Attempt(claim, model, choice, means, inf if choice.first else spare)
        try:
            return attempt.proof()
        except _OutOfTime:
            before = "" if last.state is None else f". On a coarser grid, {last}"
            raise Unprovable(f"the time ran out{before}", last.state) from None
        except _OutOfWork:
            waiting.append(choice._replace(first=True))
        except Unprovable as stuck:
            if last.state is None or (choice.first and stuck.state is not None):
                last = stuck
        spare += attempt.work * (1 if choice.first else -1)
    raise last


def _usable_model(claim: Claim) -> Model:
    """What has no enclosure even from one state stops the proof at once."""
    try:
        model = model_of(claim)
        point = model.starts.mean(axis=1, keepdims=True).repeat(2, axis=1)
        stuck = _stuck_within(claim, model, point, 1)
    except Unprovable as refusal:
        raise Hopeless(str(refusal)) from None
    if stuck and str(stuck).startswith("the step has"):
        raise Hopeless(str(stuck), stuck.state)
    return model


class _Attempt:
    def __init__(
        self, claim: Claim, model: Model, choice: Choice, means: Means, work: float
    ) -> None:
        self.claim, self.model, self.choice, self.means = claim, model, choice, means
        self.allowed, self.work = work, 0

    def proof(self) -> Proof:
        plan, jobs = self.choice.plan, self.means.jobs
        with closing(Closure(self.claim, self.model, plan, jobs, self._on_slice)) as closure:
            return Proof(self.claim, plan, self._rounds(closure))

    def _rounds(self, closure: Closure) -> list[np.ndarray]:
        """Go on until a round marks no new cell. Marks far beyond the paths mean that none will."""
        batches, most = [], max(GROWTH * self.choice.cells, SMALL_PROOF)
        for cells in closure.start_cells():
            closure.mark(cells, 1)
            batches.append(cells)
        rounds = [np.sort(np.concatenate(batches))]
        while len(cells := closure.carry(rounds[-1], len(rounds))):
            rounds.append(cells)
            if len(rounds) > MOST_ROUNDS or (closure.marked > most and not self.claim.goal):
                raise Unprovable("the set of states keeps growing")
        return rounds

    def _on_slice(self, marked: int, work: int) -> None:
        self.work, grid = work, " × ".join(map(str, self.choice.plan.counts))
        self.means.report(f"proving: {marked:,} cells, of a grid of {grid}")
        if self.means.expired:
            raise _OutOfTime
        if work >= self.allowed:
            raise _OutOfWork
        if marked * MARKED_BYTES > self.means.memory:
            raise Unprovable("the memory ran out")


def check(proof: Proof, means: Means) -> None:
    """Each start must be in the first round's cells, and each round's must lead to no cell that is
    missing from the next. Otherwise it raises `Unprovable`."""
    claim, rounds = proof.claim, [*proof.rounds, proof.rounds[0][:0]]

    def on_slice(*_: int) -> None:
        means.report(f"checking round {number:,} of {len(proof.rounds):,}")
        if means.expired:
            raise OverBudget("the time ran out")

    if max(proof.cells * MARKED_BYTES, prod(proof.plan.counts) * GRID_BYTES) > means.memory:
        raise OverBudget("it needs more memory")
    if claim.steps and (len(proof.rounds) - 1) * proof.plan.length >= claim.steps:
        raise Unprovable("it has more rounds than its steps need")
    number = 1
    with closing(Closure(claim, model_of(claim), proof.plan, means.jobs, on_slice)) as closure:
        closure.mark(rounds[0], 1)
        if not all(closure.grid.marks[cells].all() for cells in closure.start_cells()):
            raise Unprovable("some starts are in none of its cells")
        for number in range(1, len(rounds)):
            if not np.isin(closure.carry(rounds[number - 1], number), rounds[number]).all():
                raise Unprovable("trials may reach a cell that it lacks")
            closure.mark(rounds[number], number + 1)


def largest_box(claim: Claim, means: Means) -> Proof | None:
    """The proof of the largest box that bisection finds, of the same middle and shape."""
    middle, half = np.mean(claim.starts, axis=1), np.ptp(claim.starts, axis=1) / 2
    best, proved, unproved = None, 0.0, 1.0
    for left in range(BOXES, 0, -1):
        if means.expired or not half.any():
            break
        share = (proved + unproved) / 2 if best or unproved == 1 else unproved / 4
        box = np.column_stack([middle - share * half, middle + share * half])
        try:
            smaller = claim._replace(starts=tuple(map(tuple, box.tolist())))
            best, proved = prove(smaller, means.share(min(1.5 / left, 1))), share
        except Unprovable:
            unproved = share
    return best


def suspects(claim: Claim, means: Means) -> Iterator[np.ndarray]:
    """Starts that may fail early. Halving each box that cannot be cleared finds even a sliver."""
    model = model_of(claim)
    for steps in sorted({min(steps, claim.steps or steps) for steps in (1, 4, 16)}):
        yield from _suspects_within(claim._replace(goal=False), model, steps, means)


def _suspects_within(claim: Claim, model: Model, steps: int, means: Means) -> Iterator[np.ndarray]:
    boxes, whole = [model.starts], np.ptp(model.starts, axis=1)
    for _ in range(SUSPECTS):
        if not boxes or means.expired:
            return
        box = boxes.pop()
        stuck = _stuck_within(claim, model, box, steps)
        if stuck and stuck.state is not None:
            yield stuck.state[: claim.task.state_size]
            shares = np.ptp(box, axis=1) / np.where(whole, whole, 1)
            if shares.max() > ROUNDING / 4:  # a smaller box has no narrower enclosure
                i, below, above = shares.argmax(), box.copy(), box.copy()
                below[i, 1] = above[i, 0] = box[i].mean()
                boxes += [below, above] if stuck.state[i] > box[i].mean() else [above, below]


def _stuck_within(claim: Claim, model: Model, box: np.ndarray, steps: int) -> Unprovable | None:
    plan = one_cell(box, model.kinds, steps)
    try:
        Closure(claim._replace(steps=steps), model, plan, 1, max).carry(np.zeros(1, np.int32), 1)
    except Unprovable as stuck:
        return stuck
    return None
