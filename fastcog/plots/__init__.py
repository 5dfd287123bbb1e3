"""Pictures of partitions and of learning curves.

`plot` makes a whole figure. `draw_partition` and `draw_curves` draw on Matplotlib axes of your own.
"""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from ..analysis.findings import Inspection
from ..analysis.robustness import Robustness
from ..base.arguments import typed
from ..base.files import PathLike, check_writable, is_hdf5, write_atomically
from ..base.inputs import InputError
from ..policies.policy import Policy
from ..results.loading import Results, opened
from ..tasks.task import Task
from .adequacy import adequacy_figure
from .curves import curves_figure, draw_curves
from .maps import robustness_figure
from .regions import draw_partition

__all__ = ["draw_curves", "draw_partition", "plot"]

FORMATS = "png", "svg", "pdf"


@typed
def plot(
    source: Policy | Results | Inspection | Robustness | PathLike,
    *,
    out: PathLike | None = None,
    measures: str | Sequence[str] | None = None,
    points: str | Sequence[int] | None = None,
    average: str = "median",
    run: int | None = None,
    axes: str | Sequence[str] | None = None,
    at: str | Mapping[str, float] | None = None,
    steps: int = 500,
    seed: int = 0,
    start: Sequence[float] | None = None,
    task: str | Task | None = None,
) -> Figure:
    """Draw a policy's regions, an inspection, a map of robustness, or a sweep's learning curves.

    Args:
        source: A `Policy`, `Results`, `Inspection` or `Robustness`, or a policy or results file.
        out: A file to write, which ends in .png, .svg or .pdf.
        measures: For curves, a panel for each of these.
        points, average: For curves, as in `plots.draw_curves`.
        run: Draw the policy of this run of a sweep, in place of the curves.
        axes, at, steps, seed, start, task: For a policy, as in `plots.draw_partition`.

    Returns:
        A Matplotlib figure.

    Example:
        >>> figure = fastcog.plot(fastcog.learn("pole", seed=1).policy, out="pole.png")
    """
    format = None if out is None else picture_format(out)
    if (
        isinstance(source, Results)
        or not isinstance(source, Policy | Inspection | Robustness)
        and is_hdf5(source)
    ):
        source = opened(source) if run is None else opened(source).policy(run)
    elif run is not None:
        raise InputError("run picks a policy from a results file, and this is not one")
    if isinstance(source, Results):
        _refuse("a policy: pick one with --run", axes=axes, at=at, start=start)
        figure = curves_figure(source, measures, points, average)
    elif isinstance(source, Inspection):
        _refuse("a policy or a sweep", measures=measures, points=points, start=start)
        figure = adequacy_figure(source, axes, at)
    elif isinstance(source, Robustness):
        _refuse("a policy", axes=axes, at=at, start=start)
        _refuse("a sweep's curves", measures=measures, points=points)
        figure = robustness_figure(source)
    else:
        _refuse("a sweep's curves", measures=measures, points=points)
        figure = Figure(figsize=(7.5, 5.5), layout="constrained")
        ax = figure.add_subplot()
        draw_partition(ax, source, axes=axes, at=at, steps=steps, seed=seed, start=start, task=task)
    if out is not None:
        picture = BytesIO()
        with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
            figure.savefig(picture, format=format, dpi=200)
        write_atomically(out, picture.getvalue())
    return figure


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
