"""Sections 6.4.1 and 6.5.1: what the two tasks demand."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import brentq

import fastcog
from common import options, save, share, write_table
from fastcog.baselines import baseline
from fastcog.plots import draw_partition
from hill import HILL, PUCK, SLOPE, controllable, push, saved_starts

POLE = fastcog.get_task("pole")


def band(out: Path, resolution: float) -> dict[str, tuple[str, str]]:
    """Figures 38 and 39."""
    axes = (np.arange(-half + resolution, half - resolution / 2, resolution) for half in PUCK.scale)
    x, v = (grid.ravel() for grid in np.meshgrid(*axes))
    inside = controllable(x, v)
    x, v = x[inside], v[inside]
    must = {-1: ~controllable(*push(x, v, 1)), 1: ~controllable(*push(x, v, -1))}
    wrong = sum((must[side] & (np.sign(SLOPE * x - v) != side)).sum() for side in must)

    figure = Figure((10, 4.6), layout="constrained")
    first, second = figure.subplots(1, 2, sharex=True, sharey=True)
    first.plot(x, v, ",", color="0.45")
    for side, name in ((-1, "must push left"), (1, "must push right")):
        second.plot(x[must[side]], v[must[side]], ".", markersize=1.5, label=name)
    second.axline((0, 0), slope=SLOPE, color="k", linewidth=0.8, label=f"v = {SLOPE} x")
    second.legend(frameon=False, markerscale=6)
    first.set(title="Figure 38: the controllable states", xlabel="x", ylabel="v")
    second.set(title="Figure 39: the critical states", xlabel="x")
    first.set(xlim=PUCK.extents["x"], ylim=PUCK.extents["v"])
    save(figure, out / "puck_band.png")

    no_return = brentq(lambda x: push(x, 0, -1)[1], 0, HILL.x_limit)
    return {
        "Point of no return at rest": ("0.54", f"{no_return:.6f}"),
        "Share of the grid that is controllable": ("", f"{inside.mean():.1%}"),
        "Critical states on the wrong side of the diagonal": (
            "0",
            f"{wrong:,} of {(must[-1] | must[1]).sum():,}",
        ),
    }


def diagonal(quick: bool) -> dict[str, tuple[str, str]]:
    possible, saved = saved_starts(baseline("diagonal"), 500 if quick else 20_000, 10_000)
    return {
        "Test starts that are controllable": ("", share(possible)),
        "Of those, saved by the diagonal": ("all", f"{saved[possible].sum():,}"),
        "Of the others, saved by the diagonal": ("none", f"{saved[~possible].sum():,}"),
    }


def baselines(out: Path) -> None:
    """Figures 42 to 44."""
    figure = Figure((12, 4.2), layout="constrained")
    names = {"vrdp": 42, "enhanced-vrdp": 43, "hu": 44}
    for axes, (name, number) in zip(figure.subplots(1, 3), names.items(), strict=True):
        policy = baseline(name)
        draw_partition(axes, policy, colours=np.ones((policy.partition.regions, 3)), legend=False)
        axes.set_title(f"After Figure {number}: {name}\n{policy.partition.regions} regions")
    save(figure, out / "puck_baselines.png")


def accelerations(out: Path, points: int) -> dict[str, tuple[str, str]]:
    """Figures 48 to 50, from single steps of the simulator."""
    params: Any = SimpleNamespace(**POLE.params)
    angles, spins = (np.linspace(-half, half, points) for half in POLE.scale[2:])
    states = [(0.0, 0.0, angle, spin) for spin in spins for angle in angles]
    left, right = (
        (np.array([POLE.step(params, s, action, None)[0] for s in states]) - states) / params.dt
        for action in (0, 1)
    )
    panels = {
        "Figure 48: pole's acceleration, f = 10": right[:, 3].reshape(points, -1),
        "Figure 49: cart's acceleration, f = -10": left[:, 1].reshape(points, -1),
        "Figure 50: cart's acceleration, f = 10": right[:, 1].reshape(points, -1),
    }
    figure = Figure((12, 3.6), layout="constrained")
    for axes, (title, values) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        figure.colorbar(axes.contourf(np.degrees(angles), np.degrees(spins), values, 12))
        axes.set(title=title, xlabel="angle (°)", ylabel="angular velocity (°/s)")
    save(figure, out / "pole_accelerations.png")

    def extent(values: np.ndarray) -> str:
        return f"{values.min():.2f} to {values.max():.2f}"

    pole, _, cart = panels.values()
    return {
        "Pole's acceleration for f = 10": ("-17.38 to -11.16", extent(pole)),
        "The same, at ±190°/s only": ("", extent(pole[[0, -1]])),
        "Cart's acceleration for f = 10": ("always positive", extent(cart)),
    }


def main() -> None:
    quick, out = options("puck_analysis", __doc__)
    facts = band(out, 0.05 if quick else 0.01) | diagonal(quick)
    facts |= accelerations(out, 11 if quick else 41)
    rows = [
        {"Quantity": k, "Published": theirs, "Ours": ours} for k, (theirs, ours) in facts.items()
    ]
    write_table(out / "table.md", rows)
    baselines(out)


if __name__ == "__main__":
    main()
