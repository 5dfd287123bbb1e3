"""What commands show: results on standard output, and all else on standard error."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stdout
from io import TextIOWrapper
from typing import Any

from fastcog_kernels.cpu.watching import watchers

from ..base.texts import as_flags, printable

_bars: list[Any] = []  # that are on the screen


@contextmanager
def whole_output() -> Iterator[None]:
    """Standard output takes any character, and raises if it is cut short.

    Python's own drops the rest of a short write when unbuffered, and fails too late when not.
    """
    real = sys.__stdout__
    if real is None or sys.stdout is not real:
        yield
        return
    text: Any = {"encoding": real.encoding, "errors": "backslashreplace"}
    with open(real.fileno(), "w", 1, closefd=False, **text) as out, redirect_stdout(out):
        yield


def print_csv(table: str) -> None:
    """In UTF-8 and with the same line ends, on any system."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    print(table, end="")


def complain(message: str) -> None:
    print(f"fastcog: {printable(as_flags(message))}", file=sys.stderr, flush=True)


def print_json(fields: Mapping[str, Any]) -> None:
    """Strict JSON, in which a number that is not finite becomes null."""
    print(json.dumps(json.loads(json.dumps(fields), parse_constant=lambda _: None)))


def verdict(solved: bool, aimless: bool) -> str:
    return "solved" if solved else "done, with no target" if aimless else "not solved"


def print_summary(title: str, rows: Mapping[str, Any]) -> None:
    print(printable(title))
    width = max(map(len, rows))
    for name, value in rows.items():
        print(f"  {name:<{width}}  {printable(value)}")


@contextmanager
def progress_bar(first: str = "starting") -> Iterator[Callable[..., None] | None]:
    """Yields `show(description, done, total)`, or None unless standard error is a terminal.

    Meanwhile, whatever a user's task prints goes to standard error.
    """
    with redirect_stdout(sys.stderr), _bar(first) if sys.stderr.isatty() else nullcontext() as show:
        yield show


@contextmanager
def compiling_shown() -> Iterator[None]:
    """On a terminal, name each kernel while it is being compiled."""
    watchers.append(_compiling)
    try:
        yield
    finally:
        watchers.remove(_compiling)


@contextmanager
def _compiling(name: str) -> Iterator[None]:
    text = f"compiling {name}"
    if not _bars:
        with _bar(text) if sys.stderr.isatty() else nullcontext():
            yield
        return
    progress = _bars[0]
    row = progress.add_task(text, total=None)
    try:
        yield
    finally:
        progress.remove_task(row)


@contextmanager
def _bar(first: str) -> Iterator[Callable[..., None]]:
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TextColumn,
        TimeElapsedColumn,
        TimeRemainingColumn,
    )

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task(first, total=None)

        def show(description: str, done: int, total: int | None) -> None:
            progress.tasks[0].total = total  # `update` would forget the speed, and ignore None
            progress.update(bar, description=description, completed=done)

        _bars.append(progress)
        try:
            yield show
        finally:
            _bars.remove(progress)
