from dataclasses import replace
from typing import Annotated, Any

import typer

from ...base.texts import as_flags
from ..options import Conditions, Json, OwnTask, PolicyFile, option, parse_changes
from ..output import complain, print_json, print_summary, progress_bar


def verify(
    policy: PolicyFile,
    starts: Annotated[
        list[str] | None,
        option(
            "A variable's starts, in place of its test starts. May be repeated.",
            "NAME=LOW:HIGH",
            "--from",
        ),
    ] = None,
    steps: Annotated[str | None, option("Claim only so many steps. [default: all]")] = None,
    goal: Annotated[
        bool, typer.Option("--goal", help="Every trial must reach a terminal state in --steps.")
    ] = False,
    changes: Conditions = None,
    out: Annotated[str | None, option("Where to store the proof.", "CERTIFICATE")] = None,
    check: Annotated[str | None, option("Check a stored proof.", "CERTIFICATE")] = None,
    plot: Annotated[str | None, option("Draw the proved set.", "FILE.png|svg|pdf")] = None,
    max_seconds: Annotated[str, option("The budget of time.", "S")] = "120",
    max_megabytes: Annotated[str, option("The budget of memory.")] = "2000",
    jobs: Annotated[str | None, option("Threads to use. [default: all cores]")] = None,
    task: OwnTask = None,
    json: Json = False,
) -> None:
    """Prove that a policy never fails, or find a start from which it does."""
    from ...base.inputs import InputError, assignments
    from ...proofs.verifying import verify as run

    pairs = assignments("--from", starts or (), "NAME=LOW:HIGH")
    if len(dict(pairs)) < len(pairs):
        raise InputError("--from names a variable twice")
    if plot is not None:
        from ... import plots

        plots.picture_format(plot)
    typed: dict[str, Any] = {"steps": steps, "jobs": jobs, "settings": parse_changes(changes)}
    typed |= {"max_seconds": max_seconds, "max_megabytes": max_megabytes, "starts": dict(pairs)}
    with progress_bar() as show:
        found = run(policy, goal=goal, out=out, check=check, task=task, progress=show, **typed)
    found = replace(found, reason=as_flags(found.reason))
    proved = found.verdict == "proved"
    if plot is not None and found.proved_starts:
        plots.plot(found, out=plot)
    for path, written in ((out, proved), (plot, found.proved_starts)):
        if path is not None and not written:
            complain(f"{path} was not written, since there is no proof")
    if json:
        print_json(found.to_dict())
    else:
        rows = found._rows() | ({"certificate": out} if proved and out else {})
        print_summary(f"{policy}: {found.verdict}: {found.reason}", rows)
    raise typer.Exit(0 if proved else 1)
