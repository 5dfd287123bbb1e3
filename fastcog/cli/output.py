"""What commands show: results on standard output, and all else on standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from functools import wraps
from io import TextIOWrapper
from typing import Any, TextIO

from fastcog_kernels.cpu.watching import watchers

from ..base.texts import as_flags, naming, printable

_bars: list[Any] = []  # the progress bars that are on the screen
_json_output: list[TextIO] = []  # standard output, while `print_json` alone may write to it


@contextmanager
def private_output() -> Iterator[None]:
    """Move standard output to a descriptor of our own, and point descriptor 1 at standard error.

    Native code and child processes write to descriptor 1. It is never pointed back, because C's
    buffers are flushed only at exit. Unlike Python's own stream, ours takes any character, and
    raises at once if a write is cut short.
    """
    real = sys.__stdout__
    if real is None or sys.stdout is not real:
        yield
        return
    private = os.dup(1)
    os.dup2(2, 1)
    output = _Output(open(private, "wb"), real.encoding, "backslashreplace", line_buffering=True)  # noqa: SIM115
    with output, redirect_stdout(output):
        yield


class _Output(TextIOWrapper):
    """Standard output, which a failed write names."""

    def write(self, text: str) -> int:
        with naming("standard output"):
            return super().write(text)

    def close(self) -> None:
        with naming("standard output"):
            super().close()


def guarding_json(command: Callable[..., None]) -> Callable[..., None]:
    """With --json, send whatever Python prints to standard error, except for `print_json`."""

    @wraps(command)
    def guarded(**options: Any) -> None:
        if not options.get("json"):
            return command(**options)
        _json_output.append(sys.stdout)
        try:
            with redirect_stdout(sys.stderr):
                command(**options)
        finally:
            _json_output.pop()

    return guarded


def print_csv(table: str) -> None:
    """In UTF-8 and with the same line ends, on any system."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    print(table, end="")


def complain(message: str) -> None:
    print(f"fastcog: {printable(as_flags(message))}", file=sys.stderr, flush=True)


def print_json(fields: Mapping[str, Any]) -> None:
    """Strict JSON, in which a number that is not finite becomes null."""
    strict = json.loads(json.dumps(fields), parse_constant=lambda _: None)
    print(json.dumps(strict), file=_json_output[-1])


def print_summary(title: str, rows: Mapping[str, Any]) -> None:
    print(printable(title))
    width = max(map(len, rows))
    for name, value in rows.items():
        print(f"  {name:<{width}}  {printable(value)}")


@contextmanager
def progress_bar(first: str = "starting") -> Iterator[Callable[..., None]]:
    """Yields `show(description, done, total)`. What a user's task prints goes to standard error."""
    with redirect_stdout(sys.stderr), _bar(first) as show:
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
        with _bar(text):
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
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich import progress as rich
    from rich.console import Console

    text = rich.TextColumn("{task.description}", markup=False)
    columns = text, rich.BarColumn(), rich.TimeElapsedColumn(), rich.TimeRemainingColumn()
    # Rich must not wrap our own output: Numba may keep the wrapper, and use it at exit.
    redirect = sys.stdout is sys.stderr
    progress = rich.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=redirect
    )
    with progress:
        bar = progress.add_task(first, total=None)

        def show(description: str, done: int = 0, total: int | None = None) -> None:
            progress.tasks[0].total = total  # `update` would forget the speed, and ignore None
            progress.update(bar, description=description, completed=done)

        _bars.append(progress)
        try:
            yield show
        finally:
            _bars.remove(progress)
