"""The `fastcog` command. Its modules import the library only once a command runs."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from ..base.versions import __version__
from .output import complain, whole_output

app = typer.Typer(
    help="Cognitive economy in reinforcement learning: learn a small partition of the state "
    "space along with the task.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_ONE_RUN = "learn", "trial", "robustness", "prune", "inspect", "explain", "plot"
_MANY_RUNS = "sweep", "evaluate", "report", "export", "merge"
for _name in (*_ONE_RUN, *_MANY_RUNS, "bench"):
    app.command(_name)(getattr(import_module(f".commands.{_name}", __name__), _name))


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


def main() -> None:
    try:
        with whole_output():
            app(prog_name="fastcog")
    except SystemExit as stop:
        if stop.code != 130:  # Typer's status for Ctrl-C
            raise
        complain("interrupted")
        os._exit(130)  # an ordinary exit would wait for a compilation to finish
    except BrokenPipeError:  # as under `| head`, and as Typer does
        sys.exit(1)
    except (ValueError, OSError) as error:
        from ..base.inputs import InputError

        if not isinstance(error, InputError | OSError):
            raise
        complain(str(error))
        sys.exit(2)
