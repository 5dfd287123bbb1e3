"""`sweep`, `merge` and `report`, and what `evaluate` shares with them."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import typer

from ...base.texts import printable
from ..options import TASK_HELP, Changes, Device, Json, Text, option, parse_changes
from ..output import complain, print_csv, print_json, print_summary, progress_bar

FORMATS = "text", "markdown", "latex"

MasterSeed = Annotated[Text | None, option("The master seed. [default: 0]")]
Jobs = Annotated[Text | None, option("Runs at once. [default: one a core]")]
Scheduler = Annotated[str | None, option("Run on this Dask cluster, which you trust.", "ADDRESS")]
Shard = Annotated[str | None, option("Run only share I of N, to be merged later.", "I/N")]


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
    with progress_bar() as show:
        results = run(task, out=out, device=device, progress=partial(show_tally, show), **typed)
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


def merge(
    files: Annotated[list[str], typer.Argument(metavar="FILE.h5...", help="One sweep's shards.")],
    out: Annotated[str, option("Where to store all their runs.", "FILE.h5")],
    complete: Annotated[
        bool, typer.Option("--complete", help="Refuse, with status 2, if any run is missing.")
    ] = False,
    json: Json = False,
) -> None:
    """Join the shards of a sweep, and name any runs that are missing."""
    from ...results import merging

    with warnings.catch_warnings(record=True) as gaps:
        warnings.simplefilter("always", UserWarning)
        merged = merging.merge(files, out=out, complete=complete)
    for gap in gaps:
        complain(str(gap.message))
    if json:
        missing = {"missing": len(merged.missing), "missing_runs": merged.missing.tolist()}
        print_json({"runs": len(merged)} | count_statuses(merged) | missing)
    else:
        print(printable(f"{out}: {len(merged):,} runs of {merged.task}"))


def report(
    files: Annotated[list[str], typer.Argument(metavar="FILE.h5...", help="Results of one task.")],
    csv: Annotated[bool, typer.Option("--csv", help="Print one row a run.")] = False,
    baseline: Annotated[Text, option("The point that the others are compared with.")] = "0",
    format: Annotated[str, option("text, or a table in markdown or latex.", "NAME")] = "text",
    full: Annotated[bool, typer.Option("--full", help="Every measure of every point.")] = False,
    json: Json = False,
) -> None:
    """Summarise and compare sweeps with intervals, even while they run."""
    from ... import reports
    from ...base.inputs import InputError, normalise, unknown

    if (format := normalise(format)) not in FORMATS:
        raise unknown("format", format, FORMATS)
    if csv and json:
        raise InputError("choose --csv or --json, not both")
    if format != "text" and (csv or json):
        raise InputError(f"choose --format or {'--csv' if csv else '--json'}, not both")
    summary = reports.report(files, baseline=baseline, full=full)
    if json:
        print_json(summary.to_dict())
    elif csv:
        print_csv(summary.to_csv())
    elif format == "text":
        print(summary)
    else:
        print_csv(summary.to_markdown() if format == "markdown" else summary.to_latex())


def count_statuses(results: Any) -> dict[str, int]:
    number = list(results["status"]).count
    return {"solved": number("solved"), "unsolved": number("unsolved"), "errors": number("error")}


def end_summary(results: Any, json: bool) -> None:
    """Say what the counts do not show, and exit with status 2 if every run raised an error."""
    from ...reports.methods import methods_of, open_sweeps
    from ...reports.notes import length_notes, nan_notes

    methods = methods_of(open_sweeps(results))
    if json:
        for note in nan_notes(methods):
            complain(note)
    elif notes := [*length_notes(methods), *nan_notes(methods)]:
        print("", *map(printable, notes), sep="\n")
    if errors := list(filter(None, results["error"])):
        complain(f"{len(errors):,} of the runs raised an error. The first: {errors[0]}")
        if len(errors) == len(results):
            raise typer.Exit(2)


def show_tally(show: Callable[[str, int, int], None], tally: Any) -> None:
    text = f"{tally.done:,} of {tally.total:,} runs"
    text += f", {tally.solved:,} solved" if tally.solved else ""
    text += f", {tally.errors:,} raised" if tally.errors else ""
    show(text, tally.done, tally.total)
