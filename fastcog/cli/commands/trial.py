from functools import partial
from typing import Annotated, Any

from ..options import Conditions, Controller, Device, Json, OwnTask, Seed, option, parse_changes
from ..output import complain, print_json, print_summary, progress_bar


def trial(
    policy: Controller,
    against: Annotated[
        str | None, option("Run this one too, on the same starts and noise.", "CONTROLLER")
    ] = None,
    steps: Annotated[str | None, option("The longest trial. [default: the task's own]")] = None,
    trials: Annotated[str, option("How many trials.")] = "50",
    seed: Seed = "0",
    start: Annotated[str | None, option("Begin every trial at this state.", "A,B,...")] = None,
    changes: Conditions = None,
    jobs: Annotated[str, option("Threads to use.")] = "1",
    task: OwnTask = None,
    plot: Annotated[
        str | None, option("Draw up to 5,000 steps of the first trial.", "FILE.png|svg|pdf")
    ] = None,
    animate: Annotated[
        str | None, option("Save up to 500 steps of the first trial.", "FILE.gif")
    ] = None,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Run a saved policy with learning off, or your own controller."""
    import numpy as np

    from ... import animation
    from ...trials import trial as run

    if animate is not None:
        animation.check_destination(animate)
    typed: dict[str, Any] = {"steps": steps, "trials": trials, "seed": seed, "start": start}
    typed |= {"settings": parse_changes(changes), "jobs": jobs, "device": device, "task": task}
    with progress_bar() as show:
        progress = partial(show, "running trials")
        result = run(
            policy, against=against, record=bool(animate), plot=plot, progress=progress, **typed
        )
    if animate is not None and result.recording:
        animation._save(result.recording, animate)
    both = [result, result.against] if result.against else [result]
    if diverged := sum(int(np.isnan(each.returns).sum()) for each in both):
        complain(f"{diverged:,} trials were ended by a step that gave a NaN or infinite number")
    if json:
        print_json(result.to_dict())
        return
    for each in both:
        print_summary(each._title(), _rows(each, bool(changes)))
    if result.against:
        title = f"{result.name} less {result.against.name}, on the same starts and noise"
        print_summary(title, result._difference())


def _rows(result: Any, changes: bool) -> dict[str, str]:
    total = int(result.steps.sum())
    rows = result._rows() | {
        "speed": f"{total / result.seconds:,.0f} steps a second ({total:,} steps)",
        "time": f"{result.seconds:.2f} s, after {result.compile_seconds:.1f} s loading kernels",
    }
    if result.uncompiled:
        rows["plain Python"] = f"since {result.uncompiled}"
    if result.changed:
        rows["parameters"] = result.changed if changes else f"the policy's own: {result.changed}"
    return rows
