from typing import Annotated

import typer

from ...base.texts import printable
from ..options import OwnTask, Text, option
from ..output import complain


def export(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A policy or a results file.")],
    out: Annotated[str, option("Where to write. The ending picks the form.", "FILE.json|c|py")],
    run: Annotated[Text | None, option("The run's number, as in `report --csv`.", "K")] = None,
    task: OwnTask = None,
) -> None:
    """Write a policy as JSON, C or Python."""
    from ...shipping import exporting

    policy = exporting.export(file, run=run, out=out, task=task)
    whose = file if run is None else f"run {run}"
    print(printable(f"{out}: the policy of {whose}, with {policy.partition.regions:,} regions"))
    is_source = out.lower().endswith(tuple(exporting.LANGUAGES))
    if is_source and task is None and not exporting.knows_task(policy):
        complain("add --task to put the task's units and ranges in the file's comment")
