"""The cells of a proof, as their shadow on each pair of variables."""

from itertools import combinations
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from fastcog_kernels.proof.grids import WHOLE

from ..base.inputs import InputError
from ..proofs.closed_loop import model_of
from ..proofs.grids import inverse
from ..proofs.proving import Proof
from ..proofs.verification import Verification
from .labels import plain

POINTS, PIXELS = 2_000_000, 120
MOST_VARIABLES = 5
PROVED, BOUND = "#9ecae1", "#d62728"


def proof_figure(found: Verification) -> Figure:
    if not (proof := found._proof):
        raise InputError(f"there is no proved set to draw, since the verdict is {found.verdict}")
    task, points = proof.claim.task, _points(proof)
    pairs = list(combinations(range(min(task.state_size, MOST_VARIABLES)), 2)) or [(0, 0)]
    columns = min(len(pairs), 3 if len(pairs) < 10 else 4)
    rows = ceil(len(pairs) / columns)
    figure = Figure(figsize=(max(3.2 * columns, 6), max(2.8 * rows, 4) + 0.8), layout="constrained")
    for place, (i, j) in enumerate(pairs, 1):
        _draw(figure.add_subplot(rows, columns, place), proof, points, i, j)
    keys = [Patch(color=PROVED, label="the cells of the proof"), Patch(fill=False, label="starts")]
    keys += [Line2D([], [], color=BOUND, label="constraints")] * bool(task.constraints)  # type: ignore[list-item]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(
        plain(f"{task.name}: from these starts, {proof.claim}"), size="medium", wrap=True
    )
    return figure


def _points(proof: Proof) -> np.ndarray:
    """Drawn evenly from the cells."""
    random, backward = np.random.default_rng(0), inverse(proof.plan.forward)
    cells = random.choice(np.concatenate(proof.rounds), POINTS)
    places = np.transpose(np.unravel_index(cells, proof.plan.counts))
    inside = places + random.random(places.shape) * (model_of(proof.claim).kinds != WHOLE)
    return inside @ backward[:, :-1].T + backward[:, -1]


def _draw(ax: Axes, proof: Proof, points: np.ndarray, i: int, j: int) -> None:
    """A lone variable is drawn as a strip."""
    task, starts = proof.claim.task, proof.claim.starts
    (left, right), (bottom, top) = starts[i], starts[j]
    counts, xs, ys = np.histogram2d(points[:, i], points[:, j], (PIXELS, PIXELS if i < j else 1))
    labelled: list[tuple] = [(i, ax.axvline, ax.set_xlabel), (j, ax.axhline, ax.set_ylabel)]
    if i == j:
        ys, bottom, top, labelled = np.array([0, 1]), 0.25, 0.75, labelled[:1]
        ax.set(yticks=[], ylim=(-1, 2))
    ax.pcolormesh(
        xs, ys, counts.T > 0, cmap=ListedColormap(["none", PROVED]), vmin=0, vmax=1, rasterized=True
    )
    ax.add_patch(Rectangle((left, bottom), right - left, top - bottom, fill=False))
    ax.use_sticky_edges = False
    for k, line, label in labelled:
        name = task.variables[k]
        label(plain(name + (f" ({task.units[name]})" if task.units.get(name) else "")))
        for bound in filter(np.isfinite, task.constraints.get(name, ())):
            line(bound, color=BOUND)
    ax.autoscale_view()
