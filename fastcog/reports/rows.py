"""A report's CSV, with one row a run."""

import csv
from collections.abc import Sequence
from io import StringIO
from typing import Any

from ..base.texts import printable
from ..results.loading import cell
from ..results.table import ERROR
from .methods import Sweep, differing_settings, methods_of
from .summaries import ALWAYS_LISTED


def to_csv(sweeps: Sequence[Sweep]) -> str:
    """A cell is empty where a run raised before it measured that, or its file lacks the column."""
    varied = _between(sweeps)
    tables = [_columns(sweep, varied) for sweep in sweeps]
    names = [name for table in tables for name in table if name != "error"]
    if sweeps[0].results.kind == "learn":
        names += ALWAYS_LISTED
    names, text = [*dict.fromkeys(names), "error"], StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_escaped, names))
    for table in tables:
        columns = [table.get(name, [""] * len(table["run"])) for name in names]
        writer.writerows(map(_escaped, row) for row in zip(*columns, strict=True))
    return text.getvalue()


def _between(sweeps: Sequence[Sweep]) -> dict[str, str]:
    """The settings that vary within or between files, by the names of their columns."""
    if len(sweeps) == 1:
        return {}
    varied = differing_settings(methods_of(sweeps))
    taken = {"file", *(name for _, results in sweeps for name in results._stored)}
    return {f"settings.{key}" if key in taken else key: key for key in varied}


def _columns(sweep: Sweep, varied: dict[str, str]) -> dict[str, Any]:
    name, results = sweep
    stored = {key: column.astype(object) for key, column in results.columns.items()}
    for key in results._measured():
        stored[key][results["status"] == ERROR] = ""
    columns: dict[str, Any] = {"file": [name] * len(results)} if name else {}
    columns |= {key: stored[key] for key in ("run", "seed", "status", "point")}
    settings = [method.settings for method in methods_of([sweep])] if varied else []
    for title, key in varied.items():
        cells = ["" if each.get(key) is None else cell(each[key]) for each in settings]
        columns[title] = [cells[point] for point in results["point"]]
    return columns | stored


def _escaped(value: Any) -> Any:
    """Escape text that a spreadsheet would take for a formula, or a terminal for a command."""
    if not isinstance(value, str):
        return value
    return ("'" if value.lstrip().startswith(tuple("=+-@")) else "") + printable(value)
