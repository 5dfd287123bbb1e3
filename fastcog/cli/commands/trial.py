from functools import partial
from typing import Annotated, Any

from ..options import Conditions, Device, Json, OwnTask, PolicyFile, Seed, option, parse_changes
from ..output import complain, print_json, print_summary, progress_bar


def trial(
    policy: PolicyFile,
    steps: Annotated[str | None, option("The longest trial. [default: the task's own]")] = None,
    trials: Annotated[str, option("How many trials.")] = "50",
    seed: Seed = "0",
    start: Annotated[str | None, option("Begin every trial at this state.", "A,B,...")] = None,
    changes: Conditions = None,
    jobs: Annotated[str, option("Threads to use.")] = "1",
    task: OwnTask = None,
    animate: Annotated[
        str | None, option("Save up to 500 steps of the first trial.", "FILE.gif")
    ] = None,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Run a saved policy with learning off."""
    import numpy as np

    from ... import animation
    from ...engine.trials import trial as run
    from ...policies.policy import open_policy, world_of

    if animate is not None:
        animation.check_destination(animate)
    opened, found = open_policy(policy, task)
    first: dict[str, Any] = {"steps": steps, "seed": seed, "start": start, "task": found}
    first["settings"] = parse_changes(changes)
    typed: dict[str, Any] = first | {"trials": trials, "jobs": jobs}
    with progress_bar() as show:
        result = run(opened, device=device, progress=partial(show, "running trials"), **typed)
    if animate is not None:
        animation.animate(opened, animate, **first)
    if diverged := int(np.isnan(result.returns).sum()):
        complain(f"{diverged:,} trials were ended by a step that gave a NaN or infinite number")
    if json:
        print_json(result.to_dict())
        return
    lengths, returns, total = result.steps, result.returns, int(result.steps.sum())
    rows = {
        "length": f"median {np.median(lengths):,.0f}, from {lengths.min():,} to {lengths.max():,}",
        "return": f"mean {returns.mean():.6g}, from {returns.min():.6g} to {returns.max():.6g}",
        "speed": f"{total / result.seconds:,.0f} steps a second ({total:,} steps)",
        "time": f"{result.seconds:.2f} s, after {result.compile_seconds:.1f} s loading kernels",
    }
    if changed := world_of(opened, found, first["settings"]).described(found):
        rows["parameters"] = changed if changes else f"the policy's own: {changed}"
    capped = int(result.capped.sum())
    ending = f"lasted all {lengths.max():,} steps" if capped else "reached the step limit"
    print_summary(f"{policy}: {capped:,} of {len(lengths):,} trials {ending}", rows)
