from typing import Annotated, Any

import typer

from ..options import TASK_HELP, Changes, Device, Json, option, parse_changes
from ..output import print_json, print_summary
from ..runs import Jobs, MasterSeed, Scheduler, Shard, count_statuses, end_summary, watching_runs


def sweep(
    task: Annotated[str, typer.Argument(metavar="TASK|SPEC.toml", help=TASK_HELP)],
    out: Annotated[str, option("Where to store the runs.", "FILE.h5")],
    seeds: Annotated[str | None, option("Runs for each setting. [default: 100]")] = None,
    seed: MasterSeed = None,
    preset: Annotated[str | None, option("default or thesis.", "NAME")] = None,
    changes: Changes = None,
    test_trials: Annotated[
        str | None, option("Trials of each run's final test, or 0 for none. [default: 100]")
    ] = None,
    test_cap: Annotated[
        str | None, option("The longest of them. [default: the task's, up to 1e5 of survival]")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    shard: Shard = None,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Learn many times, over seeds and settings. Repeat the command to resume."""
    from ...reports.methods import any_target
    from ...runs.sweeps import sweep as run

    typed: dict[str, Any] = {"seeds": seeds, "seed": seed, "preset": preset, "jobs": jobs}
    typed |= {"scheduler": scheduler, "shard": shard, "settings": parse_changes(changes)}
    typed |= {"test_trials": test_trials, "test_cap": test_cap}
    with watching_runs() as progress:
        results = run(task, out=out, device=device, progress=progress, **typed)
    counts = count_statuses(results)
    if json:
        print_json({"runs": len(results)} | counts)
    else:
        rows = {name: f"{number:,}" for name, number in counts.items()}
        if not any_target(results):
            rows = {"finished": f"{rows['unsolved']}, with no target", "errors": rows["errors"]}
        title = f"{out}: {len(results):,} runs of {results.task}"
        print_summary(title, rows | {"next": f"fastcog report {out}"})
    end_summary(results, json)
