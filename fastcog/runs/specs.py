"""A sweep's spec file, and the grid of settings that it describes."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from ..base.files import PathLike, read_bytes, record_of
from ..base.inputs import Count, InputError, Model, quoted
from ..base.parsing import parse_toml
from ..results.plan import MAX_POINTS, PRESET, Point

MAX_SPEC_BYTES = 4 * 2**20


class Spec(Model):
    task: str
    seeds: Any = 100
    seed: Count | None = None
    preset: str | None = None
    test_trials: Count | None = None
    test_cap: Count | None = None
    settings: dict[str, Any] = {}
    grid: dict[str, Any] = {}


def is_spec(source: Any) -> bool:
    return isinstance(source, str | Path) and str(source).lower().endswith(".toml")


def read_spec(path: PathLike) -> Spec:
    return record_of(path, Spec, parse_toml(read_bytes(path, MAX_SPEC_BYTES), path))


def named(table: Mapping[str, Any] | None, canonical: Callable[[str], str]) -> dict[str, Any]:
    """Settings under their own names. TOML reads `task.gravity` as a table, so undo that."""
    found: dict[str, Any] = {}
    for key, value in (table or {}).items():
        inner = value.items() if isinstance(value, Mapping) else ()
        for name, item in [(f"{key}.{part}", item) for part, item in inner] or [(key, value)]:
            if canonical(name) in found:
                raise InputError(f"{canonical(name)!r} is given twice")
            found[canonical(name)] = item
    return found


def grid_points(fixed: Point, grid: Mapping[str, Any]) -> list[Point]:
    """The fixed settings with every combination of the grid's, the last changing fastest."""
    for name in fixed.keys() & grid.keys():
        raise InputError(f"{name} is both a fixed setting and in the grid")
    for name, values in grid.items():
        listed = isinstance(values, Iterable) and hasattr(values, "__len__")
        if not listed or isinstance(values, str | Mapping | set) or not len(values):
            raise InputError(f"the grid of {name} needs a list of values, not {quoted(values)}")
    size = prod(map(len, grid.values()))
    if size > MAX_POINTS:
        raise InputError(f"the grid has {size:,} points, over the limit of {MAX_POINTS:,}")
    return [fixed | dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def shared_and_varied(grid: Iterable[str], whole: list[Point]) -> tuple[Point, list[Point]]:
    """From every setting at every point: those that the points share, and those of each."""
    # Some defaults follow from other settings, and so vary with the grid too.
    known = max(whole, key=len)  # one learner has more settings than the other
    differing = [key for key in known if any(p.get(key, known[key]) != known[key] for p in whole)]
    varied = [*grid, *differing]
    points = [{key: point.get(key, known[key]) for key in varied} for point in whole]
    commonest, times = Counter(map(json.dumps, points)).most_common(1)[0]
    if times > 1:
        raise InputError(f"the grid has {commonest} twice")
    return {key: value for key, value in known.items() if key not in varied}, points


def by_preset(grid: Iterable[str], whole: list[Point]) -> tuple[dict[str, Any], list[Point]]:
    """An identity and its points. What follows from a preset alone is kept out of the points."""
    groups: dict[str, list[Point]] = {}
    for point in whole:
        groups.setdefault(point[PRESET], []).append(point)
    varied = {key: 0 for group in groups.values() for key in shared_and_varied(grid, group)[1][0]}
    rest = {key: x for key, x in whole[0].items() if key not in varied}
    shared = {key: x for key, x in rest.items() if all(key in p and p[key] == x for p in whole)}
    own = {
        name: {key: x for key, x in group[0].items() if key not in varied and key not in shared}
        for name, group in groups.items()
    }
    points = [{key: point[key] for key in varied} for point in whole]
    return {"settings": shared, "presets": own}, points
