"""The pictures of docs/method.md, from runs of both learners on the mountain car."""

from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import fastcog
from common import options, save, write_table
from fastcog import Learned, Policy, Prototypes, theory
from fastcog.learning.frugal.fitting import Fitter
from fastcog.learning.frugal.regret import Investigator
from fastcog.learning.frugal.values import Values
from fastcog.learning.online import Online
from fastcog.plots import draw_partition

CAR, SEED = fastcog.get_task("gym:MountainCar-v0"), 1
COLOURS = "#2171b5", "#d94801", "#238b45"  # of the actions: the regions' fills, darker
NAMES, PLACES = "ABCD", ((-0.65, 0.04), (-0.6, -0.022), (0.05, 0.045))  # of A, C and D
EPSILON = 5.0  # in steps, and only for the example of compatibility


class Round(NamedTuple):
    """What the default learner had in hand for its last fit."""

    solution: Values
    weight: np.ndarray
    fitter: Fitter
    hold: int


def watched_run() -> tuple[Learned, Round]:
    rounds, make_fitter = [], Investigator.fitter

    def noting(source: Investigator, paths: list) -> Fitter:
        fitter = make_fitter(source, paths)
        assert source.values
        rounds.append(Round(source.values, source.weight, fitter, source.found.hold))
        return fitter

    with patch.object(Investigator, "fitter", noting):
        return fastcog.learn(CAR, seed=SEED), rounds[-1]


def panels(count: int, width: float = 10) -> tuple[Figure, Any]:
    figure = Figure((width, 3.9), layout="constrained")
    return figure, figure.subplots(1, count)


def frame(ax: Axes, title: str) -> None:
    x, y = CAR.extents
    ax.set(title=title, xlabel=x, ylabel=y, xlim=CAR.extents[x], ylim=CAR.extents[y])


def mean_return(policy: Policy) -> float:
    return fastcog.trial(policy, trials=1000).returns.mean()


def regions(policy: Policy, out: Path) -> None:
    figure, (hill, plane) = panels(2)
    x = np.linspace(*next(iter(CAR.extents.values())))
    hill.fill_between(x, np.sin(3 * x), -1.2, color="0.85")
    for place, name in ((-0.5, "start"), (0.5, "goal")):
        hill.plot(place, np.sin(3 * place) + 0.06, "o", color="#a50f15", markersize=9)
        hill.text(place, np.sin(3 * place) + 0.2, name, ha="center")
    hill.set(title="The valley", xlabel="position", yticks=[], xlim=x[[0, -1]], ylim=(-1.2, 1.4))
    draw_partition(plane, policy, steps=200)
    plane.set_title(f"A policy of {policy.partition.regions} regions, and one trial")
    save(figure, out / "method_regions.png")


def values(solution: Values, out: Path) -> None:
    figure, (first, second) = panels(2)
    x, y = solution.nodes.points.T
    dots = first.scatter(x, y, 12, solution.value)
    figure.colorbar(dots, label="value of the best action")
    frame(first, "How good each state is")
    lead = solution.q[:, -1] - solution.q[:, 0]
    most = np.quantile(abs(lead), 0.98)
    dots = second.scatter(x, y, 12, lead, cmap="PRGn", vmin=-most, vmax=most)
    figure.colorbar(dots, label="value of right, less that of left", extend="both")
    frame(second, "Where the choice matters")
    second.set_facecolor("0.88")
    save(figure, out / "method_values.png")


def mini_trial(state: Any, action: int, steps: int) -> np.ndarray:
    path, params = [tuple(state)], SimpleNamespace(**CAR.params)
    for _ in range(steps):
        path.append(CAR.step(params, path[-1], action, None)[0])
    return np.array(path)


def broken_rules(first: np.ndarray, second: np.ndarray) -> list[str]:
    return theory.incompatibilities([first, second], EPSILON, EPSILON)


def chosen_nodes(solution: Values) -> list[int]:
    """Those nearest to the places and, as B, the farthest one that is compatible with A."""
    (a, c, d), points = solution.nodes.near(np.array(PLACES))[0][:, 0], solution.nodes.points
    fitting = np.array([not broken_rules(q, solution.q[a]) for q in solution.q])
    distance = np.linalg.norm((points - points[a]) / CAR.scale, axis=1)
    return [a, int((distance * fitting).argmax()), c, d]


def investigations(last: Round, out: Path) -> None:
    solution, (figure, (plane, profiles)) = last.solution, panels(2)
    nodes = chosen_nodes(solution)
    states, q = solution.nodes.points[nodes], solution.q[nodes]
    plane.plot(*solution.nodes.points.T, ".", color="0.85", markersize=2)
    for name, state in zip(NAMES, states, strict=True):
        for action, colour in enumerate(COLOURS):
            plane.plot(*mini_trial(state, action, last.hold).T, ".-", color=colour, markersize=3)
        plane.plot(*state, "ko", markersize=4)
        plane.annotate(name, state, (-6, 6), textcoords="offset points", weight="bold")
    frame(plane, f"Four investigations: mini-trials of {last.hold} steps")
    for action, colour in enumerate(COLOURS):
        places = np.arange(len(q)) + 0.25 * (action - 1)
        bars = profiles.bar(places, q[:, action], 0.24, color=colour, label=CAR.actions[action])
        profiles.bar_label(bars, fmt="%.0f", fontsize=8)
    profiles.set_xticks(range(len(q)), list(NAMES))
    profiles.set(title="Their profiles", ylabel="action value")
    profiles.legend(frameon=False, loc="lower right")
    save(figure, out / "method_investigations.png")
    write_table(out / "profiles.md", list(map(_profile, NAMES, q, [q[0]] * len(q))))


def _profile(name: str, q: np.ndarray, of_first: np.ndarray) -> dict[str, str]:
    shown = {action: f"{value:.1f}" for action, value in zip(CAR.actions, q, strict=True)}
    return {"State": name, **shown, "Rules broken with A": ", ".join(broken_rules(q, of_first))}


def splitting(out: Path, quick: bool) -> None:
    figure, axes = panels(3, 12)
    for ax, trials in zip(axes, (10, 20, 30) if quick else (50, 150, 400), strict=True):
        with patch.object(Online, "draft", Online._snapshot):  # the latest policy, not the best
            run = fastcog.learn(CAR, seed=SEED, preset="thesis", settings={"max_trials": trials})
        draw_partition(ax, run.policy, legend=ax is axes[-1])
        ax.set_title(
            f"{run.trials} trials, {run.total_steps - run.score_steps:,} steps\n"
            f"{run.regions} regions, return {mean_return(run.policy):.0f}"
        )
    save(figure, out / "method_splitting.png")


def fitted_policies(fitter: Fitter, most: int) -> Iterator[Policy]:
    for fit in fitter.family(most):
        points = fitter.space.observations(fit.points).tolist()
        partition = Prototypes(scale=tuple(fitter.space.scale), prototypes=points)
        yield Policy(task=CAR.name, partition=partition, action=fit.action.tolist())


def fitting(last: Round, final: Policy, out: Path) -> None:
    figure, axes = panels(3, 12)
    nodes, regret = last.solution.nodes.points, last.weight[:, None] * last.solution.regret
    policies = *fitted_policies(last.fitter, 2), final
    titles = "A fit of one prototype", "A fit of two", "The run's policy"
    for ax, policy, title in zip(axes, policies, titles, strict=True):
        paid = regret[np.arange(len(nodes)), policy.act(nodes)]
        draw_partition(ax, policy, legend=ax is axes[-1])
        ax.scatter(*nodes.T, 40 * paid, "#a50f15", alpha=0.6, linewidths=0)
        share = paid.sum() / regret.max(axis=1).sum()
        ax.set_title(f"{title}\nregret {share:.0%}, return {mean_return(policy):.0f}")
    save(figure, out / "method_fitting.png")


def main() -> None:
    quick, out = options("method_pictures", __doc__)
    learned, last = watched_run()
    regions(learned.policy, out)
    values(last.solution, out)
    investigations(last, out)
    fitting(last, learned.policy, out)
    splitting(out, quick)
    facts = {
        "Investigations": f"{len(last.solution.made.seen):,}",
        "Steps in mini-trials": f"{learned.probe_steps:,}",
        "Learning steps": f"{learned.total_steps - learned.score_steps:,}",
        "Steps of the confirmation": f"{learned.score_steps:,}",
        "Prototypes before pruning": learned.learned_prototypes,
        "Prototypes": learned.prototypes,
        "Return": f"{mean_return(learned.policy):.1f}",
    }
    write_table(out / "run.md", [facts])


if __name__ == "__main__":
    main()
