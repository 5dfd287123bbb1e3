"""Print Tables 1-18 of Finton (2002), and draw Figures 7-8 and 23-30."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from common import options
from fastcog import theory

GRID = theory.two_action_gridworld(4)
TRUE_VALUES = theory.optimal_values(GRID)
RANDOM_WALK = theory.state_probabilities(GRID)
UP, RIGHT = GRID.actions.index("up"), GRID.actions.index("right")

# Section 5.1.2's data: table number, δ, ε, and Q1 with a row for each state of one region.
COUNTER_EXAMPLES = (
    (15, 0.08, 0.2, [[1, 0.8, 0.8, 0.79], [0.8, 1, 0.8, 0.79], [0.8, 0.8, 1, 0.79]]),
    (16, 0.15, 0.2, [[1, 0.85, 0.79], [0.85, 1, 0.79]]),
    (17, 0.1, 0.2, [[1, 0.9, 0.4], *[[0.7, 0.8, 0.4], [0.8, 0.7, 0.4]] * 2, [0.7, 0.8, 0.4]]),
    (18, 0.1, 0.2, [[1, 0.9, 0.9, 0.79], [0.8, 0.9, 0.8, 0.79], [0.8, 0.8, 0.9, 0.79]]),
)


def two_gaussians(points: Any) -> np.ndarray:
    return theory.gaussians(points, [(2, 3), (3, 2)], 0.1)


def three_gaussians(points: Any, normalise: bool = True) -> np.ndarray:
    """Table 14's detectors. The thesis gives no widths, so these are ours."""
    centres = (2.5, 4), (4, 2.5), (2.5, 2.5)
    return theory.gaussians(points, centres, (0.25, 0.25, 10), normalise)


def on_grid(process: theory.Process, values: np.ndarray, goal: float = np.nan) -> np.ndarray:
    """One number a state, laid out with the top row first."""
    x, y = np.array(process.states).T
    cells = np.full((y.max(), x.max()), goal)
    cells[y - 1, x - 1] = values
    return cells[::-1]


def show(
    title: str,
    rows: Iterable[Iterable[float]],
    digits: int = 3,
    names: Sequence[Any] = (),
    columns: Sequence[str] = (),
) -> None:
    print(f"\nTable {title}")
    if columns:
        print(" " * 8 + "".join(f"{column:>11}" for column in columns))
    for i, row in enumerate(rows):
        # The nudge rounds halves up, as the thesis does with 0.5625.
        cells = ("-" if np.isnan(value) else f"{value + 1e-12:.{digits}f}" for value in row)
        print(f"{names[i] if names else ''!s:>8}" + "".join(f"{cell:>11}" for cell in cells))


def discrete_tables() -> None:
    walled = theory.gridworld()
    q = theory.optimal_values(walled)
    show("1: maximum returns, gamma = 0.9", on_grid(walled, q.max(1)), 5)
    columns = ("up", "right", "down", "left")
    ordered = q[:, [walled.actions.index(action) for action in columns]]
    show("2: action values", ordered, 5, walled.states, columns)
    show("3: discrete values of up", on_grid(GRID, TRUE_VALUES[:, UP]))
    show("4: discrete values of right", on_grid(GRID, TRUE_VALUES[:, RIGHT]))


def partition_tables() -> None:
    x, y = np.array(GRID.states).T
    regions = theory.partition(np.select([y == 4, x == 4], ["top", "edge"], "interior"))
    policy = np.eye(2)[np.where(y == 4, RIGHT, UP)]  # Figure 22
    on_path = theory.state_probabilities(GRID, policy)
    whole_path = theory.regional_weights(theory.policy_values(GRID, policy), regions, on_path)
    one_step = theory.one_step_weights(GRID, regions, on_path)
    for number, kind, weights in ((5, "whole-path", whole_path), (7, "one-step", one_step)):
        for offset, action in enumerate((UP, RIGHT)):
            corners = on_grid(GRID, regions @ weights[:, action])[::3, ::3]  # a cell a region
            show(f"{number + offset}: {kind} region values of {GRID.actions[action]}", corners)


def coarse_code_tables() -> tuple[np.ndarray, np.ndarray]:
    detectors, names = two_gaussians(GRID.states), ("S1", "S2")
    soft = theory.one_step_weights(GRID, detectors, RANDOM_WALK)
    regional = theory.regional_weights(TRUE_VALUES, detectors, RANDOM_WALK)
    show("9: state probabilities under a random policy", on_grid(GRID, RANDOM_WALK, 0.0))
    show("10: soft state aggregation", soft, 6, names, GRID.actions)
    show("11: whole-path values of right", on_grid(GRID, TRUE_VALUES[:, RIGHT], 0.0), 5)
    show("12: whole-path values of up", on_grid(GRID, TRUE_VALUES[:, UP], 0.0), 5)
    show("13: least regional errors", regional, 6, names, GRID.actions)
    return soft, regional


def global_error_table() -> np.ndarray:
    soft_landing = replace(GRID, rewards=np.where(GRID.rewards < 0, 0.1, GRID.rewards))
    q, detectors = theory.optimal_values(soft_landing), three_gaussians(GRID.states)
    weights = theory.global_weights(q, detectors, RANDOM_WALK)
    show("14: least global error, with our widths", weights, 6, ("S1", "S2", "S3"), GRID.actions)
    losses = theory.incremental_regret(detectors @ weights, q)
    print(f"Returns run from {q.min():g} to {q.max():g}")
    print(f"Convex generalisation holds: {theory.is_convex(weights, q, detectors).tolist()}")
    print(f"The greedy action is optimal at {np.isclose(losses, 0).sum()} of {len(q)} states")
    return weights


def adequacy_tables() -> None:
    for number, delta, epsilon, rows in COUNTER_EXAMPLES:
        q1, states = np.array(rows), [f"s{i + 1}" for i in range(len(rows))]
        q = np.broadcast_to(q1.mean(0), q1.shape)
        both, actions = np.vstack([q1, q[0]]), [f"a{i + 1}" for i in range(q1.shape[1])]
        title = f"{number}: Q1 of each state and Q of their region, {delta=}, {epsilon=}"
        show(title, [*both.T, both.max(1)], 3, [*actions, "V"], [*states, "region"])
        sets = [*theory.preference_sets(q1, epsilon), theory.preference_sets(q, delta)[0]]
        labels = [*(f"pref1_epsilon({state})" for state in states), "pref_delta(region)"]
        for label, members in zip(labels, sets, strict=True):
            print(f"{label} = {{{', '.join(np.array(actions)[members])}}}")
        print("Incompatible in:", ", ".join(theory.incompatibilities(q1, epsilon, delta)))
        print(theory.audit(q, q1, epsilon, delta, states))


def advantage(values: np.ndarray) -> np.ndarray:
    return values[:, RIGHT] - values[:, UP]


def draw(path: Path, size: int, columns: int, dpi: int, panels: dict[str, np.ndarray]) -> None:
    """A map for each panel, on one scale of colour in which white is zero."""
    rows = len(panels) // columns
    figure = Figure((3.6 * columns, 3.4 * rows), dpi, layout="constrained")
    edges, ticks = (0.5, size + 0.5, 0.5, size + 0.5), range(1, size + 1)
    for i, (title, cells) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, i)
        image = axes.imshow(cells, "RdBu_r", vmin=-2, vmax=2, extent=edges)
        figure.colorbar(image, shrink=0.85).ax.set_ylim(np.nanmin(cells), np.nanmax(cells))
        axes.set_title(title, fontsize=10)
        axes.set(xticks=ticks, yticks=ticks, xlabel="x", ylabel="y", facecolor="0.75")
        axes.text(size, size, "G", ha="center", va="center")
    figure.savefig(path)
    print(f"Wrote {path}")


def frequency_figures(path: Path, dpi: int) -> None:
    large = theory.two_action_gridworld(10)
    panels = {
        "Figure 7: where the choice matters\nQ(right) - Q(up)": on_grid(
            large, advantage(theory.optimal_values(large))
        ),
        "Figure 8: where a random walk goes\nchance of entering the cell": on_grid(
            large, theory.visits(large)
        ),
    }
    draw(path, 10, 2, dpi, panels)


def surface_figures(
    path: Path, dpi: int, soft: np.ndarray, regional: np.ndarray, least_global: np.ndarray
) -> None:
    side = np.linspace(0.5, 4.5, 2 * dpi)
    points = np.stack(np.meshgrid(side, side[::-1]), -1).reshape(-1, 2)
    two, three = two_gaussians(points), three_gaussians(points)
    kernels = three_gaussians(points, normalise=False)
    right, choice = "\nQ(right)", "\nQ(right) - Q(up)"
    surfaces = {
        f"Figure 23: soft state aggregation{right}": two @ soft[:, RIGHT],
        f"Figure 24: soft state aggregation{choice}": advantage(two @ soft),
        f"Figure 25: least regional errors{right}": two @ regional[:, RIGHT],
        f"Figure 26: least regional errors{choice}": advantage(two @ regional),
        "Figure 27: our three detectors\nsum before normalising": kernels.sum(1),
        f"Figure 28: least global error{choice}": advantage(three @ least_global),
    }
    panels = {title: surface.reshape(len(side), -1) for title, surface in surfaces.items()}
    panels[f"Figure 29: discrete{right}"] = on_grid(GRID, TRUE_VALUES[:, RIGHT])
    panels[f"Figure 30: discrete{choice}"] = on_grid(GRID, advantage(TRUE_VALUES))
    draw(path, 4, 4, dpi, panels)


def main() -> None:
    quick, out = options("gridworld_tables", __doc__)
    dpi = 50 if quick else 110
    discrete_tables()
    partition_tables()
    soft, regional = coarse_code_tables()
    least_global = global_error_table()
    adequacy_tables()
    print()
    frequency_figures(out / "figures_7_8.png", dpi)
    surface_figures(out / "figures_23_30.png", dpi, soft, regional, least_global)


if __name__ == "__main__":
    main()
