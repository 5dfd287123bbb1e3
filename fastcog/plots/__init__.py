"""Pictures of partitions and of learning curves.

`plot` makes a whole figure. `draw_partition` and `draw_curves` draw on Matplotlib axes of your own.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from ..analysis.findings import Inspection
from ..analysis.robustness import Robustness
from ..analysis.trials import Trials
from ..base.arguments import typed
from ..base.files import PathLike, check_writable, is_hdf5, write_atomically
from ..base.inputs import InputError, normalise, split
from ..policies.policy import Policy
from ..proofs.verification import Verification
from ..reports import Report
from ..reports.methods import Sources, Sweep, open_sweeps
from ..results.plan import PRESET
from ..tasks.task import Task
from .adequacy import adequacy_figure
from .comparison import SCORE, comparison_figure
from .curves import chosen_methods, curves_figure, draw_curves
from .maps import robustness_figure
from .proofs import proof_figure
from .regions import draw_partition, policy_figure
from .times import time_figure

__all__ = ["draw_curves", "draw_partition", "plot"]

FORMATS = "png", "svg", "pdf"
DRAWN_WHOLE: dict[type, Callable[[Any], Figure]] = {
    Trials: time_figure,
    Robustness: robustness_figure,
    Verification: proof_figure,
}


@typed
def plot(
    source: Policy | Trials | Inspection | Robustness | Verification | Sources,
    *,
    out: PathLike | None = None,
    measures: str | Sequence[str] | None = None,
    points: str | Sequence[int] | None = None,
    average: str = "median",
    baseline: int = 0,
    run: int | None = None,
    axes: str | Sequence[str] | None = None,
    at: str | Mapping[str, float] | None = None,
    steps: int = 500,
    seed: int = 0,
    start: Sequence[float] | None = None,
    task: str | Task | None = None,
) -> Figure:
    """Draw a policy, a trial against time, an inspection, a map of robustness, a proof, or sweeps.

    Args:
        source: A `Policy`, recorded `Trials`, `Results`, `Inspection`, `Robustness` or
            `Verification`, or a policy or results file. Several results go in a list or a dict.
        out: A file to write, which ends in .png, .svg or .pdf.
        measures: For curves, a panel for each of these. "test_score" compares the methods instead,
            as is the default for several sweeps or presets.
        points, average: For curves, as in `plots.draw_curves`.
        baseline: For a comparison, as in `report`.
        run: Draw the policy of this run of a sweep, in place of the curves.
        axes, at, steps, seed, start, task: For a policy, as in `plots.draw_partition`.

    Returns:
        A Matplotlib figure.

    Example:
        >>> figure = fastcog.plot(fastcog.learn("pole", seed=1).policy, out="pole.png")
    """
    format = None if out is None else picture_format(out)
    source = _opened(source, run)
    if isinstance(source, tuple):
        _refuse("a policy: pick one with `run=`", axes=axes, at=at, start=start)
        figure = _sweeps_figure(source, measures, points, average, baseline)
    elif isinstance(source, Inspection):
        _refuse("a policy or a sweep", measures=measures, points=points, start=start)
        figure = adequacy_figure(source, axes, at)
    elif type(source) in DRAWN_WHOLE:
        _refuse("a policy", axes=axes, at=at, start=start)
        _refuse("a sweep's curves", measures=measures, points=points)
        figure = DRAWN_WHOLE[type(source)](source)
    else:
        _refuse("a sweep's curves", measures=measures, points=points)
        figure = policy_figure(source, task, axes, at, steps, seed=seed, start=start)
    if out is not None:
        picture = BytesIO()
        with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
            figure.savefig(picture, format=format, dpi=200)
        write_atomically(out, picture.getvalue())
    return figure


def _opened(source: Any, run: int | None) -> Any:
    """Results become a tuple of sweeps, or else the policy of one run."""
    if isinstance(source, (Policy, Inspection, *DRAWN_WHOLE)) or (
        isinstance(source, str | os.PathLike) and not is_hdf5(source)
    ):
        if run is not None:
            raise InputError("run picks a policy from a results file, and this is not one")
        return source
    sweeps = open_sweeps(source)
    if run is not None and len(sweeps) > 1:
        raise InputError("run picks a policy from one results file, not from several")
    return sweeps if run is None else sweeps[0].results.policy(run)


def _sweeps_figure(
    sweeps: tuple[Sweep, ...],
    measures: str | Sequence[str] | None,
    points: str | Sequence[int] | None,
    average: str,
    baseline: int,
) -> Figure:
    if measures is None:
        several = len(sweeps) > 1 or PRESET in sweeps[0].results.points[0]
        compared = several and any(SCORE in results.columns for _, results in sweeps)
    else:
        names = list(map(normalise, split(measures)))
        if (compared := SCORE in names) and len(names) > 1:
            raise InputError(f"{SCORE} is no curve, and has a picture of its own: give it alone")
    if compared:
        return comparison_figure(Report(sweeps, baseline), points)
    return curves_figure(chosen_methods(sweeps, points), measures, average)


def picture_format(out: PathLike) -> str:
    format = Path(out).suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise InputError(f"cannot write {out}: a picture's name ends in .png, .svg or .pdf")
    check_writable(out)
    return format


def _refuse(purpose: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} is for {purpose}")
