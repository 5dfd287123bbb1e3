"""Writing a policy as JSON, C or Python."""

import os
import re
from pathlib import Path
from zlib import crc32

from ..base.arguments import typed
from ..base.files import PathLike, check_writable, is_hdf5, write_atomically
from ..base.inputs import InputError, normalise
from ..policies.policy import Policy, open_policy
from ..results.loading import Results, opened
from ..tasks.builtin import BUILT_IN
from ..tasks.task import Task
from . import to_c, to_python

LANGUAGES = {".c": to_c, ".py": to_python}
STAMP = "Written by fastcog export, with the checksum {:08x}."
STAMPED = re.compile(
    rb"(?:#|/\*) Written by fastcog export, with the checksum ([0-9a-f]{8})\.[ */]*"
)


@typed
def export(
    source: Results | Policy | PathLike,
    *,
    run: int | None = None,
    out: PathLike | None = None,
    task: str | Task | None = None,
) -> Policy:
    """Give a policy, and write it as JSON, C or Python.

    Args:
        source: A policy or the path of its file, or else results or the path of theirs.
        run: For results, the number of the run.
        out: Where to write, if anywhere. The ending picks the form: `.json`, `.c` or `.py`.
        task: The policy's task, where it is not built in. The result has this task's
            order of variables and actions, and source code lists their units and ranges.

    Returns:
        The `Policy`.

    Example:
        >>> policy = fastcog.export(fastcog.sweep("pole", seeds=2), run=1, out="pole.json")
        >>> _ = fastcog.export("pole.json", out="pole.py")
        >>> import runpy
        >>> runpy.run_path("pole.py")["act"]([0, 0, 0.1, 0]) == policy.act([0, 0, 0.1, 0])
        True
    """
    policy = _chosen(source, run)
    ending, found = Path(out or "").suffix.lower(), None
    if task is not None or (ending in LANGUAGES and knows_task(policy)):
        policy, found = open_policy(policy, task)
    if out is None:
        return policy
    if ending in LANGUAGES:
        _write_source(policy, found, out, ending)
    elif ending == ".json":
        policy.save(out)
    else:
        check_writable(out)
        raise InputError(f"cannot tell what to write to {out}: end its name in .json, .c or .py")
    return policy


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


def _write_source(policy: Policy, task: Task | None, out: PathLike, ending: str) -> None:
    if task and task.controls:
        policy = policy.model_copy(update={"controls": task.controls})
    language = LANGUAGES[ending]
    body = language.source(policy, task).encode()
    stamp = language.COMMENT.format(STAMP.format(crc32(body))).encode()
    write_atomically(out, stamp + b"\n" + body, ours=_is_unedited(out))


def _is_unedited(path: PathLike) -> bool:
    """Whether a file is just as an earlier export left it, but for its line ends."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        stamp = STAMPED.fullmatch(file.readline(100).rstrip())
        return stamp is not None and int(stamp[1], 16) == crc32(file.read().replace(b"\r\n", b"\n"))
