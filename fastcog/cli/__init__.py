"""The `fastcog` command. Its modules import the library only once a command runs."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic
from typing import Annotated

import typer

from ..base.versions import __version__
from .commands.bench import bench
from .commands.evaluate import evaluate
from .commands.inspect import inspect
from .commands.learning import learn, prune
from .commands.plot import plot
from .commands.robustness import robustness
from .commands.shipping import explain, export
from .commands.sweeps import merge, report, sweep
from .commands.trial import trial
from .commands.verify import verify
from .output import compiling_shown, complain, guarding_json, private_output

GRACE_SECONDS = 5.0

app = typer.Typer(
    help="Cognitive economy in reinforcement learning: learn a small partition of the state "
    "space along with the task.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_ONE_RUN = learn, trial, robustness, verify, prune, inspect, explain, plot
_MANY_RUNS = sweep, evaluate, report, export, merge
for _command in (*_ONE_RUN, *_MANY_RUNS, bench):
    app.command()(guarding_json(_command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fastcog {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """A repeat within the grace period is ignored, or it would interrupt the saving.

    Programs such as `timeout` signal both the process and its group.
    """
    last = -inf

    def interrupt(*_: object) -> None:
        nonlocal last
        if monotonic() - last > GRACE_SECONDS:
            last = monotonic()
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def main() -> None:
    # Numba's objects are many and lasting. Searching them for garbage slows the start and the exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Numba would colour thousands of errors that it raises and catches while it infers types.
    os.environ.setdefault("NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING", "1")
    try:
        with private_output(), _sigterm_as_ctrl_c(), compiling_shown():
            app(prog_name="fastcog")
    except SystemExit as stop:
        if stop.code != 130:  # Typer's status for Ctrl-C
            raise
        complain("interrupted")
        os._exit(130)  # an ordinary exit would wait for a compilation to finish
    except BrokenPipeError:  # the reader has gone, as under `| head`
        sys.exit(1)
    except (ValueError, OSError) as error:
        from ..base.inputs import InputError

        if not isinstance(error, InputError | OSError):
            raise
        complain(str(error))
        sys.exit(2)
