"""Joining the shards of a sweep."""

import os
import warnings
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from ..base.arguments import PATH, check_type, typed
from ..base.files import PathLike
from ..base.inputs import InputError
from .catalogue import Catalogue, with_parts, with_retries
from .loading import Results, load, ranges
from .plan import Plan
from .reader import read_plan
from .table import ERROR
from .writer import Writer, writing


@typed
def merge(
    files: Iterable[PathLike] | PathLike, *, out: PathLike, complete: bool = False
) -> Results:
    """Join files of one sweep, such as its shards. Files that conflict are refused.

    Args:
        files: Their paths.
        out: The file to write, which keeps any runs of that sweep that it holds.
        complete: Refuse a sweep that lacks a run, and write nothing. Otherwise a warning names it.

    Returns:
        The `Results` in `out`.

    Example:
        >>> for shard in (1, 2):
        ...     _ = fastcog.sweep("pole", seeds=2, shard=f"{shard}/2", out=f"{shard}.h5")
        >>> len(fastcog.merge(["1.h5", "2.h5"], out="pole.h5", complete=True))
        2
    """
    paths = [files] if isinstance(files, str | os.PathLike) else list(files)
    plans = _agreeing_plans(paths)
    with writing(out, reduce(Plan.joined, plans)) as writer:
        writer.plan = writer.plan.model_copy(update={"shard": None})
        with_retries(lambda: _join(paths, writer, plans if complete else None))
    results = load(out)
    if len(results.missing):
        warnings.warn(f"{out} {_gaps(results.missing, plans)}", stacklevel=3)
    return results


def _agreeing_plans(paths: Sequence[PathLike]) -> list[Plan]:
    if not paths:
        raise InputError("merge needs at least one file")
    for path in paths:
        check_type("each of files", path, [PATH])
    plans = list(map(read_plan, paths))
    # Lists of seeds agree if each is a prefix of the longest.
    first, plan = max(zip(paths, plans, strict=True), key=lambda pair: pair[1].repeats)
    for path, other in zip(paths, plans, strict=True):
        if conflict := other.conflict(plan):
            raise InputError(f"{path} conflicts with {first}: in it, {conflict}")
    return plans


def _join(paths: Sequence[PathLike], writer: Writer, demanded: Sequence[Plan] | None) -> None:
    files = [file for path in paths for file in with_parts(path)] + writer.files()
    catalogue = Catalogue(files, writer.plan)
    _check_copies(catalogue)
    missing = np.setdiff1d(writer.plan.runs(), catalogue.index.columns["run"])
    if demanded and len(missing):
        raise InputError(f"nothing was merged: the sweep {_gaps(missing, demanded)}")
    writer.compact(catalogue)


def _check_copies(catalogue: Catalogue) -> None:
    """Two copies of a run must agree in all but their timings."""
    copies = catalogue.copies
    kept = catalogue.chosen[np.searchsorted(catalogue.index.columns["run"], copies["run"])]
    for name, column in copies.items():
        same = (column == column[kept]) | ((column != column) & (column[kept] != column[kept]))
        rows = np.flatnonzero(~same & (copies["status"] != ERROR))
        if len(rows) and not name.endswith("seconds"):
            row, other = rows[0], kept[rows[0]]
            first, second = (catalogue.files[catalogue.owner[at]] for at in (row, other))
            raise InputError(
                f"{first} conflicts with {second}: run {copies['run'][row]} has "
                f"{name} {column[row]} in one and {column[other]} in the other"
            )


def _gaps(missing: np.ndarray, plans: Sequence[Plan]) -> str:
    text = f"is missing {len(missing):,} of its runs: {ranges(missing)}"
    counts = {plan.shard[1] for plan in plans if plan.shard}
    if len(counts) != 1:
        return text
    (shards,) = counts
    lacking = np.unique(missing % shards) + 1
    names = ", ".join(f"{index}/{shards}" for index in lacking[:20])
    more = f" and {len(lacking) - 20:,} more" if len(lacking) > 20 else ""
    return f"{text}. They belong to shard {names}{more}"
