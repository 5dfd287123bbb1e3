from typing import Annotated

import typer

from ..options import Json, Text, option
from ..output import print_csv, print_json

FORMATS = "text", "markdown", "latex"


def report(
    files: Annotated[list[str], typer.Argument(metavar="FILE.h5...", help="Results of one task.")],
    csv: Annotated[bool, typer.Option("--csv", help="Print one row a run.")] = False,
    baseline: Annotated[Text, option("The point that the others are compared with.")] = "0",
    format: Annotated[str, option("text, or a table in markdown or latex.", "NAME")] = "text",
    json: Json = False,
) -> None:
    """Summarise and compare sweeps with intervals, even while they run."""
    from ... import reports
    from ...base.inputs import InputError, fold, unknown

    if (format := fold(format)) not in FORMATS:
        raise unknown("format", format, FORMATS)
    if csv and json:
        raise InputError("choose --csv or --json, not both")
    if format != "text" and (csv or json):
        raise InputError(f"choose --format or {'--csv' if csv else '--json'}, not both")
    summary = reports.report(files, baseline=baseline)
    if json:
        print_json(summary.to_dict())
    elif csv:
        print_csv(summary.to_csv())
    elif format == "text":
        print(summary)
    else:
        print_csv(summary.to_markdown() if format == "markdown" else summary.to_latex())
