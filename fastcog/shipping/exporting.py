"""Writing a policy as JSON, C or Python."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from ..base.arguments import typed
from ..base.files import PathLike, check_writable, is_hdf5, write_atomically
from ..base.inputs import InputError, normalise, unknown
from ..policies.policy import Policy, open_policy
from ..results.loading import Results, opened
from ..tasks.builtin import BUILT_IN
from ..tasks.task import Task
from . import to_c, to_python
from .judging import Judge
from .precisions import TYPES

COMMENTS = {".c": "/* {} */", ".h": "/* {} */", ".py": "# {}"}
LANGUAGES = ".c", ".py"
STAMP = "Written by fastcog export, with the checksum {:08x}."
STAMPED = re.compile(
    rb"(?:#|/\*) Written by fastcog export, with the checksum ([0-9a-f]{8})\.[ */]*"
)


class Exported(NamedTuple):
    policy: Policy
    score: str = ""
    """How the C did beside the exact policy, in words."""
    header: Path | None = None
    """The header, if one was written."""


@typed
def export(
    source: Results | Policy | PathLike,
    *,
    run: int | None = None,
    out: PathLike | None = None,
    task: str | Task | None = None,
    precision: str = "double",
) -> Policy:
    """Give a policy, and write it as JSON, C or Python.

    C comes with a header. If the task is at hand, the C's arithmetic is run in closed loop, and
    the file's comment gives its score. A precision that loses the task raises an `InputError`.

    Args:
        source: A policy or the path of its file, or else results or the path of theirs.
        run: For results, the number of the run.
        out: Where to write, if anywhere. The ending picks the form: `.json`, `.c` or `.py`.
        task: The policy's task, where it is not built in. The result has this task's
            order of variables and actions, and source code lists their units and ranges.
        precision: The arithmetic of C: "double", "float" or "fixed", which needs the task.

    Returns:
        The `Policy`.

    Example:
        >>> policy = fastcog.export(fastcog.sweep("pole", seeds=2), run=1, out="pole.json")
        >>> _ = fastcog.export("pole.json", out="pole.py")
        >>> import runpy
        >>> runpy.run_path("pole.py")["act"]([0, 0, 0.1, 0]) == policy.act([0, 0, 0.1, 0])
        True
    """
    return exported(source, run, out, task, precision).policy


def exported(
    source: Results | Policy | PathLike,
    run: int | None,
    out: PathLike | None,
    task: str | Task | None,
    precision: str,
) -> Exported:
    ending, found, precision = Path(out or "").suffix.lower(), None, normalise(precision)
    if precision not in TYPES:
        raise unknown("precision", precision, TYPES)
    if precision != "double" and ending != ".c":
        raise InputError("`precision=` is for C: end the name of `out=` in .c")
    policy = _chosen(source, run)
    if task is not None or (ending in LANGUAGES and knows_task(policy)):
        policy, found = open_policy(policy, task)
    if out is None:
        return Exported(policy)
    whole = policy
    if found and found.controls:
        whole = policy.model_copy(update={"controls": found.controls})
    if ending == ".c":
        return Exported(policy, *_write_c(whole, found, Path(out), precision))
    if ending == ".py":
        _write_source(out, to_python.source(whole, found))
    elif ending == ".json":
        policy.save(out)
    else:
        check_writable(out)
        raise InputError(f"cannot tell what to write to {out}: end its name in .json, .c or .py")
    return Exported(policy)


def knows_task(policy: Policy) -> bool:
    return policy._remembered() is not None or normalise(policy.task) in BUILT_IN


def _chosen(source: Results | Policy | PathLike, run: int | None) -> Policy:
    if isinstance(source, Policy):
        policy = source
    elif isinstance(source, Results) or is_hdf5(source) or _may_be_results(source, run):
        if run is None:
            raise InputError("results hold a policy for each run: choose one with `run=`")
        return opened(source).policy(run)
    else:
        policy = Policy.load(source)
    if run is not None:
        raise InputError("`run=` is for results, and this is a single policy")
    return policy


def _may_be_results(path: PathLike, run: int | None) -> bool:
    """Whether the user meant a results file, whose reader can best say what is wrong with it."""
    return run is not None and Path(path).suffix.lower() != ".json"


def _write_c(
    policy: Policy, task: Task | None, out: Path, precision: str
) -> tuple[str, Path | None]:
    """Beside a header of the user's own, which would declare doubles, only double is written."""
    header = out.with_suffix(".h")
    theirs = header.is_file() and header.stat().st_size > 0 and _stamp(header) is None
    paths = [out] if theirs and precision == "double" else [out, header]
    for path in paths:
        check_writable(path, ours=_is_unedited(path))
    program, score = Judge(policy, task).passed(precision)
    _write_source(out, to_c.source(policy, task, program, score))
    if header not in paths:
        return score, None
    _write_source(header, to_c.interface(policy, task, program, score, out.stem))
    return score, header


def _write_source(out: PathLike, text: str) -> None:
    body = text.encode()
    stamp = COMMENTS[Path(out).suffix.lower()].format(STAMP.format(crc32(body))).encode()
    write_atomically(out, stamp + b"\n" + body, ours=_is_unedited(out))


def _stamp(path: PathLike) -> int | None:
    """The checksum in a file's first line."""
    with open(path, "rb") as file:
        stamp = STAMPED.fullmatch(file.readline(100).rstrip())
    return int(stamp[1], 16) if stamp else None


def _is_unedited(path: PathLike) -> bool:
    """Whether a file is just as an earlier export left it, but for its line ends."""
    if not os.path.isfile(path) or (stamp := _stamp(path)) is None:
        return False
    return stamp == crc32(Path(path).read_bytes().partition(b"\n")[2].replace(b"\r\n", b"\n"))
