"""`explain` and `export`, which turn a policy into text."""

from textwrap import fill
from typing import Annotated

import typer

from ...base.texts import printable
from ..options import Json, OwnTask, PolicyFile, Seed, Text, option
from ..output import complain, print_json, progress_bar


def explain(
    policy: PolicyFile,
    digits: Annotated[
        Text | None, option("Significant digits. [default: enough to do as the policy does]")
    ] = None,
    trials: Annotated[Text, option("Trials that supply the visited states.")] = "50",
    steps: Annotated[Text | None, option("The longest trial. [default: up to 1000]")] = None,
    seed: Seed = "0",
    task: OwnTask = None,
    json: Json = False,
) -> None:
    """Print a policy as rules, in the task's own names and units."""
    from ...shipping.explaining import explain as run

    with progress_bar("explaining"):
        found = run(policy, digits=digits, trials=trials, steps=steps, seed=seed, task=task)
    if json:
        print_json(found.to_dict())
    else:
        print(found)


def export(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A policy or a results file.")],
    out: Annotated[str, option("Where to write. The ending picks the form.", "FILE.json|c|py")],
    run: Annotated[Text | None, option("The run's number, as in `report --csv`.", "K")] = None,
    task: OwnTask = None,
    precision: Annotated[str, option("The C's arithmetic.", "double|float|fixed")] = "double",
) -> None:
    """Write a policy as JSON, C or Python."""
    from ...shipping import exporting

    with progress_bar("exporting"):
        policy, score, header = exporting.exported(file, run, out, task, precision)
    whose = file if run is None else f"run {run}"
    regions = policy.partition.regions
    print(printable(f"{out}: the policy of {whose}, with {regions:,} region{'s' * (regions > 1)}"))
    is_c = out.lower().endswith(".c")
    if header:
        print(printable(f"{header}: its header"))
    elif is_c:
        complain("the header of that name is your own, and is left as it is")
    if score:
        print(fill(printable(score), 90))
    if out.lower().endswith(exporting.LANGUAGES) and not (task or exporting.knows_task(policy)):
        scored = "score the C, and to " * is_c
        complain(f"add --task to {scored}put the task's units and ranges in the file's comment")
