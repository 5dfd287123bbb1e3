"""Methods side by side: their test scores, their chances against a baseline, and their cost."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..base.inputs import InputError
from ..reports import Report
from ..reports.intervals import Estimate
from ..reports.methods import LEARNING_STEPS, Method, task_name
from ..reports.notes import caveats
from ..reports.summaries import iqm_of
from .labels import chosen_points, colour, plain

SCORE, COST = "test_score", LEARNING_STEPS
BUDGET = "max_steps"


def comparison_figure(report: Report, points: str | Sequence[int] | None) -> Figure:
    chosen = chosen_points(len(report._methods), points)
    methods = [report._methods[point] for point in chosen]
    if not any(np.isfinite(method.values(SCORE)).any() for method in methods):
        raise InputError("there is no test_score to draw: these runs had no final test")
    scores, costs = ([iqm_of(report.points[k], name) for k in chosen] for name in (SCORE, COST))
    colours = [colour(k, len(chosen)).get("color", f"C{k}") for k in range(len(chosen))]
    labels = [plain(method.title) for method in methods]

    heights = 0.9 + 0.28 * len(chosen), 3.8  # inches
    width = 6 + 0.08 * max(map(len, labels))
    figure = Figure(figsize=(max(width, 7.5), sum(heights) + 0.8), layout="constrained")
    grid = figure.add_gridspec(2, height_ratios=heights)
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    left, *right = above.subplots(1, min(len(report._methods), 2), sharey=True, squeeze=False)[0]
    _intervals(left, scores, colours, "test score")
    left.set_yticks(range(len(chosen)), labels)
    left.set_ylim(len(chosen) - 0.4, -0.6)
    for ax in right:
        _chances(ax, report, chosen, colours)
    ax = below.add_subplot()
    _against_steps(ax, methods, scores, costs, colours)
    _join_budgets(ax, methods, scores, costs)

    figure.suptitle(plain(f"{task_name(report.results)}: interquartile means, with 95% intervals"))
    notes = [plain(note) for note in caveats(methods)]
    if notes:
        figure.supxlabel(fill(" ".join(notes), 110), fontsize="small")
    return figure


def _intervals(ax: Axes, estimates: Sequence[Estimate | None], colours: list, title: str) -> None:
    for row, (estimate, shade) in enumerate(zip(estimates, colours, strict=True)):
        if estimate is None or np.isnan(estimate.value):
            word = "baseline" if estimate is None else "not measured"
            where: dict = {"ha": "center", "va": "center", "transform": ax.get_yaxis_transform()}
            ax.text(0.5, row, word, color="0.4", backgroundcolor="white", **where)
        else:
            ax.plot(estimate[1:], [row, row], color=shade, lw=6, alpha=0.35, solid_capstyle="butt")
            ax.plot(estimate.value, row, "o", color=shade)
    ax.set_xlabel(title)
    ax.grid(axis="x", alpha=0.25)


def _chances(ax: Axes, report: Report, chosen: list[int], colours: list) -> None:
    base, beats = report.baseline, [report._beats[point] for point in chosen]
    name = "the baseline" if base in chosen else plain(report._methods[base].title)
    _intervals(ax, beats, colours, f"probability of beating {name}")
    ax.axvline(0.5, color="0.5", linewidth=1, zorder=1)
    ax.set_xlim(-0.04, 1.04)


def _against_steps(
    ax: Axes, methods: list[Method], scores: list[Estimate], costs: list[Estimate], colours: list
) -> None:
    for method, score, cost, shade in zip(methods, scores, costs, colours, strict=True):
        ax.plot(method.values(COST), method.values(SCORE), ".", color=shade, alpha=0.3)
        ax.plot(cost[1:], [score.value] * 2, [cost.value] * 2, score[1:], color=shade, zorder=3)
        ax.plot(cost.value, score.value, "o", color=shade, markeredgecolor="black", zorder=4)
    ax.set(xscale="log", xlabel="learning steps (a dot is a run)", ylabel="test score")
    ax.grid(alpha=0.25)


def _join_budgets(
    ax: Axes, methods: list[Method], scores: list[Estimate], costs: list[Estimate]
) -> None:
    """A line through the methods that differ only in their budget of steps."""
    lines: dict[str, list[tuple[float, float]]] = {}
    for method, score, cost in zip(methods, scores, costs, strict=True):
        if BUDGET in method.results.points[0]:
            rest = [method.name, method.settings | {BUDGET: None}]
            lines.setdefault(str(rest), []).append((cost.value, score.value))
    for line in lines.values():
        ax.plot(*np.transpose(sorted(line)), color="0.5", linewidth=1, zorder=2)
