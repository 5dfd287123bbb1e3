from collections.abc import Iterator
from functools import partial
from itertools import product
from math import isnan
from typing import Annotated, Any

from ...base.texts import printable, share, tabulate, told_apart
from ..options import Conditions, Controller, Device, Json, OwnTask, Seed, option, parse_changes
from ..output import complain, print_json, print_summary, progress_bar


def robustness(
    policy: Controller,
    grid: Annotated[
        list[str],
        option(
            "A parameter, delay or sensor_noise to vary. May be repeated.",
            "KEY=A,B,C|KEY=LOW:HIGH:COUNT",
            "--grid",
        ),
    ],
    steps: Annotated[str | None, option("The longest trial. [default: by grid size]")] = None,
    trials: Annotated[str, option("How many trials in each cell.")] = "100",
    seed: Seed = "0",
    changes: Conditions = None,
    jobs: Annotated[str, option("Threads to use.")] = "1",
    out: Annotated[str | None, option("Draw a curve or a heat map.", "FILE.png|svg|pdf")] = None,
    task: OwnTask = None,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Score a saved policy or your own controller over a grid of parameters and conditions."""
    from ...analysis.robustness import robustness as run

    axes = _axes(grid)
    if out is not None:
        from ... import plots
        from ...plots.maps import check_axes

        plots.picture_format(out)
        check_axes(len(axes))
    typed: dict[str, Any] = {"steps": steps, "trials": trials, "seed": seed, "jobs": jobs}
    with progress_bar() as show:
        found = run(
            policy,
            axes,
            settings=parse_changes(changes),
            task=task,
            device=device,
            progress=partial(show, "running trials"),
            **typed,
        )
    if found.diverged:
        complain(
            f"{found.diverged:,} trials were ended by a step that gave a NaN or infinite number"
        )
    if json:
        print_json(found.to_dict())
    else:
        each = f"{found.trials:,} trials of up to {found.steps:,} steps in each cell"
        print_summary(f"{policy}: the {found.measure}, with {each}", _summary(found))
        print()
        for line in tabulate(list((_matrix if len(axes) == 2 else _listing)(found))):
            print(f"  {line}")
    if out is not None:
        plots.plot(found, out=out)


def _axes(grid: list[str]) -> dict[str, str]:
    from ...base.inputs import InputError, assignments

    axes: dict[str, str] = {}
    for key, values in assignments("--grid", grid, "KEY=A,B,C or KEY=LOW:HIGH:COUNT"):
        if key in axes:
            raise InputError(f"{key} is given twice")
        axes[key] = values
    return axes


def _summary(found: Any) -> dict[str, str]:
    from ...tasks import constraints

    rows = {"learned at" if found.learned else "the task has": found.learned_at}
    rows["in every cell"] = found.fixed
    rows["target"] = found.verdict
    if found.target is not None and found.steps != found.target_steps:
        rows["to test it"] = f"add --steps {found.target_steps}"
    worst = {name: each.min() for name, each in found.worst_margins.items()}
    total = found.trials * found.score.size
    rows |= constraints.summary(round(found.broken.mean() * total), total, worst)
    if found.score.ndim == 2 and found.broken.any():
        rows["*"] = "a trial broke a constraint; --json has each cell's share and margins"
    rows["plain Python"] = found.uncompiled and f"since {found.uncompiled}"
    if found.score.ndim == 2 and (margins := [x for x in _margins(found).flat if not isnan(x)]):
        rows["95% intervals"] = f"within ±{max(margins):.2g}; --json has each"
    rows["time"] = (
        f"{found.seconds:.2f} s for {found.total_steps:,} steps, "
        f"after {found.compile_seconds:.1f} s loading kernels"
    )
    return {name: text for name, text in rows.items() if text}


def _margins(found: Any) -> Any:
    return (found.high - found.score).clip(found.score - found.low)


def _matrix(found: Any) -> Iterator[list[str]]:
    (down, rows), (across, columns) = found.axes.items()
    yield [printable(f"{down} \\ {across}"), *told_apart(columns)]
    for label, *row in zip(told_apart(rows), found.score, found.broken > 0, strict=True):
        yield [
            label,
            *(_number(found, x) + "*" * int(broke) for x, broke in zip(*row, strict=True)),
        ]


def _listing(found: Any) -> Iterator[list[str]]:
    more = {"broken": map(share, found.broken.flat)} if found.worst_margins else {}
    for name, each in found.worst_margins.items():
        more[f"margin of {name}"] = map("{:.4g}".format, each.flat)
    yield [*map(printable, found.axes), "score", "95% interval", *map(printable, more)]
    numbers = zip(found.score.flat, found.low.flat, found.high.flat, strict=True)
    for labels, cell in zip(product(*map(told_apart, found.axes.values())), numbers, strict=True):
        score, low, high = (_number(found, x) for x in cell)
        yield [
            *labels,
            score,
            "-" if isnan(cell[1]) else f"[{low}, {high}]",
            *map(next, more.values()),
        ]


def _number(found: Any, value: float) -> str:
    """A share reads as all or none only when it is."""
    if found.measure == "mean return":
        return "-" if isnan(value) else f"{value:.5g}"
    digits = 2 if found.trials <= 100 else 3
    least = 10**-digits
    return f"{min(max(value, least), 1 - least) if 0 < value < 1 else value:.{digits}f}"
