from typing import Annotated, Any

import typer

from ...base.texts import printable
from ..options import OwnTask, Seed, Text, option


def plot(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="A policy, or results of one task.")
    ],
    out: Annotated[str, option("Where to save the picture.", "FILE.png|svg|pdf")],
    measures: Annotated[
        str | None, option("Curves to draw, or test_score to compare methods.", "A,B,...")
    ] = None,
    points: Annotated[str | None, option("Points of the grid. [default: all]", "I,J,...")] = None,
    average: Annotated[str, option("median, mean or iqm, for curves.", "NAME")] = "median",
    baseline: Annotated[Text, option("The point that the others are compared with.")] = "0",
    run: Annotated[str | None, option("Draw this run's policy in place of curves.", "K")] = None,
    axes: Annotated[str | None, option("The variables to show. [default: last two]", "X,Y")] = None,
    at: Annotated[str | None, option("Hold other variables here.", "NAME=VALUE,...")] = None,
    steps: Annotated[str, option("The trajectory's length, or 0 for none.")] = "500",
    seed: Seed = "0",
    start: Annotated[str | None, option("Begin the trajectory at this state.", "A,B,...")] = None,
    task: OwnTask = None,
) -> None:
    """Draw a policy's partition, a sweep's learning curves, or a comparison of methods."""
    from ... import plots

    typed: dict[str, Any] = {"measures": measures, "points": points, "average": average}
    typed |= {"run": run, "axes": axes, "at": at, "steps": steps, "seed": seed, "start": start}
    plots.plot(files if files[1:] else files[0], out=out, baseline=baseline, task=task, **typed)
    print(printable(f"{out}: a picture of {', '.join(files)}"))
