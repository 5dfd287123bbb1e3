"""Telling the user's own code from ours and from libraries."""

import os
import sys
from pathlib import Path
from traceback import extract_tb
from typing import Any

import fastcog_kernels
from fastcog_kernels.graph.owners import in_library

from ...base.inputs import InputError

OURS = ("fastcog", "fastcog_kernels")


def explained(error: BaseException) -> str:
    """An exception in one line, with the last line of the user's code that it passed through."""
    places = [(frame.filename, frame.lineno) for frame in extract_tb(error.__traceback__)]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        text = error.msg
        places.append((error.filename, error.lineno))
    if not isinstance(error, InputError):
        text = f"{type(error).__name__}: {text}"
    notes = [note for note in getattr(error, "__notes__", ()) if note.startswith("from state")]
    return ", ".join([text[:300] + place(places), *notes])


def place(lines: list[tuple[str, Any]]) -> str:
    """The last of these lines that is a user's."""
    homes = Path(__file__).parents[2], Path(fastcog_kernels.__file__).parent
    skipped = ("<frozen", "<string", *(f"{home}{os.sep}" for home in homes))
    skipped += (os.path.dirname(os.__file__),)
    theirs = [at for at in lines if not (at[0].startswith(skipped) or installed(at[0]))]
    return f" ({Path(theirs[-1][0]).name}, line {theirs[-1][1]})" if theirs else ""


def is_local(name: str | None) -> bool:
    """Is this module the user's own, and not an installed one?"""
    module = sys.modules.get(str(name))
    if str(name).partition(".")[0] in OURS or (module and in_library(module)):
        return False
    return name == "__main__" or not installed(getattr(module, "__file__", ""))


def installed(file: str | None) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file or "").parts)
