"""What the commands that make many runs share: options, progress and counts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from ..base.texts import printable
from .options import Text, option
from .output import complain, progress_bar

MasterSeed = Annotated[Text | None, option("The master seed. [default: 0]")]
Jobs = Annotated[Text | None, option("Runs at once. [default: one a core]")]
Scheduler = Annotated[str | None, option("Run on this Dask cluster, which you trust.", "ADDRESS")]
Shard = Annotated[str | None, option("Run only share I of N, to be merged later.", "I/N")]


def count_statuses(results: Any) -> dict[str, int]:
    number = list(results["status"]).count
    return {"solved": number("solved"), "unsolved": number("unsolved"), "errors": number("error")}


def end_summary(results: Any, json: bool) -> None:
    """Say what the counts do not show, and exit with status 2 if every run raised an error."""
    from ..reports.methods import methods_of, open_sweeps
    from ..reports.notes import length_notes, nan_notes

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


@contextmanager
def watching_runs() -> Iterator[Callable[[Any], None]]:
    """Yields a `progress` for `fan_out`."""
    with progress_bar() as show:

        def progress(tally: Any) -> None:
            text = f"{tally.done:,} of {tally.total:,} runs"
            text += f", {tally.solved:,} solved" if tally.solved else ""
            text += f", {tally.errors:,} raised" if tally.errors else ""
            if show:
                show(text, tally.done, tally.total)

        yield progress
