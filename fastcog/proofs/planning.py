"""Choosing coordinates and grids for a proof. Nothing here is trusted: it only guesses well."""

from collections.abc import Iterator
from contextlib import suppress
from math import inf, prod
from typing import NamedTuple

import numpy as np
from scipy.linalg import schur

from fastcog_kernels.proof import carrying, instructions
from fastcog_kernels.proof.forms import CENTRE, FIRST, HIGH, LOW, RADIUS
from fastcog_kernels.proof.grids import CONSTANT, REAL, WHOLE

from ..engine.simulator import shared_kernel
from .claims import Claim
from .closed_loop import Model
from .closure import new_room
from .grids import LONGEST_ROUND, Plan

PATHS = 96
WANDERING = 10**7  # instructions for all the paths
RESOLUTIONS = 6, 9, 14, 20, 30, 45, 64, 90, 128, 256, 512, 1024, 4096, 16384  # cells across them
MARGINS = 8, 6, 4, 3, 2, 1.5, 1.25  # how much wider than the paths a grid is, if there is room
SHRINKING = 0.18  # of the slowest mode, in a round
SHORTEST, LONGEST_SWITCHING = 8, 10  # rounds, in steps. Each switch may split a set
MOST_SKEW = 100  # the condition number of modes that are worth taking as axes
SWITCHING_FINENESS = 4  # of the distance from the border
SMALL_RANGE = 0.1  # starts that span less than this share of the paths are widened
SECOND_CHOICE = 8  # a plan that is less likely to work waits as if it cost this much more


class Frame(NamedTuple):
    """Linear coordinates, with what suits them."""

    axes: np.ndarray  # a row each
    fineness: np.ndarray  # of each axis, as a factor of the resolution
    length: int  # of a round


class Choice(NamedTuple):
    plan: Plan
    cells: int  # in the box round the paths
    first: bool  # whether it has the coordinates and the length that are likeliest to work


def plans(claim: Claim, model: Model, most_cells: int) -> list[Choice]:
    """From the cheapest up."""
    paths = _paths(claim, model)
    found = _covering_the_paths(claim, model, paths, most_cells)
    if claim.steps and claim.steps <= LONGEST_ROUND:
        found += _on_the_starts(model, most_cells, claim.steps)
    if not claim.steps and (wider := _widened(model, paths)):
        choices = _covering_the_paths(claim, wider, _paths(claim, wider), most_cells)
        found += [choice._replace(first=False) for choice in choices if choice.first]
    return sorted(found, key=lambda x: x.cells * (1 if x.first else SECOND_CHOICE))


def _widened(model: Model, paths: list[np.ndarray]) -> Model | None:
    """The model with each small range of starts as wide as the paths, or None if none is small.

    Paths from a small box may settle into one cycle, while cells spread to all the cycles near it.
    """
    states = np.vstack(paths)[:, :-1]
    hull = np.column_stack([states.min(axis=0), states.max(axis=0)])
    small = np.ptp(model.starts, axis=1) < SMALL_RANGE * np.ptp(hull, axis=1)
    small &= model.kinds == REAL
    starts = np.where(small[:, None], hull, model.starts)
    return model._replace(starts=starts) if small.any() else None


def _covering_the_paths(
    claim: Claim, model: Model, paths: list[np.ndarray], most_cells: int
) -> list[Choice]:
    states, found = np.vstack(paths)[:, :-1], []
    for choice, frame in enumerate(_frames(model, paths)):
        low, high = _ranges(frame.axes, states, model)
        lengths = [
            min(x, claim.steps or x, LONGEST_ROUND) for x in (frame.length, 8 * frame.length)
        ]
        if claim.steps:  # with few rounds, little is lost in rounding to cells
            lengths[1] = min(claim.steps, LONGEST_ROUND)
        for second, length in enumerate(dict.fromkeys(lengths)):
            for resolution in RESOLUTIONS:
                counts = np.where(
                    model.kinds == WHOLE, high - low + 1, resolution * frame.fineness // 1
                )
                counts[(model.kinds == CONSTANT) & (model.starts[:, 0] == model.starts[:, 1])] = 1
                if plan := _laid(frame.axes, low, high, counts, model.kinds, most_cells, length):
                    found.append(Choice(plan, int(counts.prod()), choice + second == 0))
    return found


def _on_the_starts(model: Model, most_cells: int, steps: int) -> Iterator[Choice]:
    """A proof of one round needs cells for the starts alone, so they can fit that box closely."""
    (low, high), axes = model.starts.T, np.eye(len(model.kinds))
    pad = np.where(model.kinds == WHOLE, 0, 1e-6 * (high - low) + 1e-9 * abs(low) + 1e-12)
    for resolution in RESOLUTIONS if (high > low).any() else [1]:
        counts = np.where(high > low, float(resolution), 1.0)
        if plan := _laid(axes, low - pad, high + pad, counts, model.kinds, most_cells, steps):
            yield Choice(plan, int(counts.prod()), False)


def _paths(claim: Claim, model: Model) -> list[np.ndarray]:
    """From corners and from inside. The noise takes its extremes, and holds them for a while."""
    random, room, (low, high) = np.random.default_rng(0), new_room(model), model.starts.T
    usual = max(WANDERING // (PATHS * model.cost), 50)
    paths, symbols = [], model.forms.shape[1] - FIRST
    for index in range(PATHS):
        shares = random.random(len(low))
        steps = usual if index > 1 else 20 * usual
        path = np.zeros((min(steps, claim.steps or steps) + 1, len(low) + 1))
        path[0, :-1] = low + (shares.round() if index % 4 else shares) * (high - low)
        hold = 2 ** (index % 11)
        luck = random.choice([-1.0, 1.0], (len(path) // hold + 1, symbols)).repeat(hold, axis=0)
        path = path[: shared_kernel(carrying.wander)(model.loop, room, path, luck)]
        path[:, :-1][:, model.kinds == WHOLE] = path[:, :-1][:, model.kinds == WHOLE].round()
        paths.append(path)
    return paths


def _ranges(axes: np.ndarray, states: np.ndarray, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Of the paths and the starts along each axis. None is flat, even if they are."""
    along, (low, high) = states @ axes.T, model.starts.T
    centre, half = axes @ (low + high) / 2, abs(axes) @ (high - low) / 2
    least, most = (
        np.minimum(along.min(axis=0), centre - half),
        np.maximum(along.max(axis=0), centre + half),
    )
    floor = abs(axes) @ (1e-3 * np.ptp(states, axis=0) + 1e-9 * abs(states).max(axis=0) + 1e-12)
    floor = np.where(model.kinds == WHOLE, 0, floor)
    return least - floor, most + floor


def _laid(
    axes: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    counts: np.ndarray,
    kinds: np.ndarray,
    most_cells: int,
    length: int,
) -> Plan | None:
    """With so many cells from `low` to `high`, and as wide a margin as there is room for."""
    real, spans = kinds == REAL, counts + 2 * (kinds == REAL)
    spans = np.where((kinds == WHOLE) & (counts > 2), spans + 2 * (counts // 4 + 1), spans)
    finer = counts > counts[real].min(initial=inf)  # for a quick motion, which strays little
    for margin in MARGINS:
        sizes = spans * np.select([real & finer, real], [min(margin, 1.5), margin], 1)
        extra = (sizes - counts) // 2
        if prod((counts + 2 * extra).tolist()) <= most_cells:
            break
    else:
        return None
    widths = np.where(kinds == WHOLE, 1.0, (high - low) / counts)
    forward = np.column_stack([axes / widths[:, None], extra - low / widths])
    return Plan(forward, tuple(int(x) for x in counts + 2 * extra), length)


def _frames(model: Model, paths: list[np.ndarray]) -> list[Frame]:
    """Coordinates that suit the motion where the paths end, if any do, and then the variables."""
    size, real = len(model.kinds), np.flatnonzero(model.kinds == REAL)
    fineness = np.where(model.kinds == CONSTANT, 0.5, 1.0)
    ends = np.vstack([path[len(path) // 2 : -1] for path in paths])
    ends, length, frames = ends[:: len(ends) // 1000 + 1], SHORTEST, []
    with (
        suppress(FloatingPointError, np.linalg.LinAlgError),
        np.errstate(all="raise", under="ignore"),
    ):
        if len(real) and len(ends):
            motion, jump = _motion(model, ends, real)
            slowest = 1 - abs(np.linalg.eigvals(motion)).max()
            length = max(round(SHRINKING / max(slowest, 1e-3)), SHORTEST)
            length = min(length, LONGEST_SWITCHING) if np.ptp(ends[:, -1]) else length
            early = np.vstack([path[: 20 * length, real] for path in paths])
            rows = _sliding(motion, jump, early) if jump.any() else _whitened(motion, early)
            finer = np.where(
                np.arange(size) == real[0], SWITCHING_FINENESS if jump.any() else 1, fineness
            )
            frames.append(Frame(_with_the_rest(rows, model, ends), finer, length))
    return [*frames, Frame(np.eye(size), fineness, length)]


def _sliding(motion: np.ndarray, jump: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The distance from the border, and then the real modes of sliding along it."""
    values, vectors = np.linalg.eig(motion)
    modes = np.where(values.imag < 0, vectors.imag, vectors.real)
    modes = np.column_stack([jump, modes[:, np.argsort(abs(values))[1:]]])
    scaled = modes / np.ptp(states, axis=0)[:, None]
    apart = np.linalg.cond(scaled / np.linalg.norm(scaled, axis=0)) < MOST_SKEW
    return np.linalg.inv(modes) if apart else _whitened(motion, states)


def _whitened(motion: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The states are round in these coordinates, and the motion is triangular (Schur's form).

    A smooth law's own modes are often so skewed that their cells reach far beyond the paths.
    """
    spread = np.atleast_2d(np.cov(states.T))
    root = np.linalg.cholesky(spread + 1e-6 * np.diag(spread.diagonal()))
    return schur(np.linalg.solve(root, motion @ root))[1].T @ np.linalg.inv(root)


def _with_the_rest(rows: np.ndarray, model: Model, ends: np.ndarray) -> np.ndarray:
    """The real axes are measured from where the paths end for a constant, such as a set-point."""
    real, constant = (np.flatnonzero(model.kinds == kind) for kind in (REAL, CONSTANT))
    axes, given = np.eye(len(model.kinds)), np.column_stack([ends[:, constant], np.ones(len(ends))])
    axes[np.ix_(real, real)] = rows
    axes[np.ix_(real, constant)] = -rows @ np.linalg.lstsq(given, ends[:, real])[0][:-1].T
    return axes


def _motion(model: Model, ends: np.ndarray, real: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The derivative of a step, and the jump of a switch, which is 0 if the policy settles.

    If it keeps switching, the motion is that along the border, under Utkin's equivalent control.
    """
    rest = np.sort(ends[:, :-1], axis=0)[len(ends) // 2]
    actions, counts = np.unique(ends[:, -1], return_counts=True)
    first, *others = actions[np.argsort(-counts)][: 1 + (counts.max() < 0.95 * len(ends))]
    after, motion, seen, seeing = _linearised(model, rest, first)
    motion, jump = motion[np.ix_(real, real)], np.zeros(len(real))
    if others:
        other_after, other_motion, *_ = _linearised(model, rest, others[0])
        motion, jump = (motion + other_motion[np.ix_(real, real)]) / 2, (other_after - after)[real]
    if jump.any():
        observations = seen + (ends[:, :-1] - rest) @ seeing.T
        normal = _border(model, observations, ends[:, -1], first, others[0]) @ seeing[:, real]
        motion = motion - np.outer(jump, normal @ motion) / (normal @ jump)
    return motion, jump


def _linearised(model: Model, state: np.ndarray, action: float) -> tuple[np.ndarray, ...]:
    """The next state and the observation, each with its derivative: that is a tiny set's form."""
    loop, forms, size = model.loop, model.forms.copy(), len(state)
    half = np.where(model.kinds == WHOLE, 0.0, 1e-7 * abs(state) + 1e-9)
    forms[: size + 1] = 0
    forms[: size + 1, [LOW, HIGH, CENTRE]] = np.append(state, action)[:, None]
    forms[:size, [LOW, HIGH, RADIUS]] += np.outer(half, [-1, 1, 1])
    forms[:size, FIRST : FIRST + size] = np.diag(half)
    shared_kernel(instructions.run)(loop.code, loop.tables, forms, *loop.stages[::2])
    slopes = forms[:, FIRST : FIRST + size] / np.where(half, half, 1)
    return (
        forms[loop.after, CENTRE],
        slopes[loop.after],
        forms[loop.seen, CENTRE],
        slopes[loop.seen],
    )


def _border(
    model: Model, observations: np.ndarray, actions: np.ndarray, first: float, second: float
) -> np.ndarray:
    """The weights of the plane that best parts the observations of two actions."""
    borders = model.loop.borders
    planes = borders.planes[borders.action.repeat(np.diff(borders.first)) == first][:4096]
    inside = observations @ planes[:, :-1].T + planes[:, -1] >= 0
    right = inside[actions == first].sum(axis=0) + (~inside[actions == second]).sum(axis=0)
    return planes[right.argmax(), :-1]
