"""The methods that a report or a picture compares: each point of the grid of each file."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..base.arguments import PATH, Kind, check_type
from ..base.files import PathLike
from ..base.inputs import LARGEST, InputError, count
from ..base.keys import OWN
from ..results.loading import Results, describe, opened
from ..results.plan import DIGEST, PRESET, RELEASE
from ..results.table import ERROR

MAX_FILES = 100
LEARNING_STEPS = "learning_steps"  # a measure that is derived, and not stored
RESULTS = Kind("a Results", lambda value: isinstance(value, Results))

Source = Results | PathLike
Sources = Source | Iterable[Source] | Mapping[str, Source]


class Sweep(NamedTuple):
    name: str
    """Empty for a lone file."""
    results: Results


class Method(NamedTuple):
    name: str
    results: Results
    point: int

    @property
    def label(self) -> str:
        return ": ".join(filter(None, (self.name, describe(self.results.points[self.point]))))

    @property
    def title(self) -> str:
        """The label, or the preset for a lone method, whose label is empty."""
        return self.label or str(self.settings[PRESET] or self.results.kind)

    @property
    def settings(self) -> dict[str, Any]:
        return self.results._plan.settings(self.point)

    @property
    def recorded(self) -> dict[str, Any]:
        """The settings, with the rest of the plan's identity. A sweep has its test there."""
        return self.results._plan.identity | self.settings

    @property
    def has_target(self) -> bool:
        """Without one, a run is neither solved nor unsolved. Format 1 has LARGEST for none."""
        return self.recorded.get("target", 0) not in (None, LARGEST)

    @property
    def rows(self) -> np.ndarray:
        return self.results["point"] == self.point

    @property
    def finished(self) -> np.ndarray:
        return self.rows & (self.results["status"] != ERROR)

    def values(self, measure: str) -> np.ndarray:
        """A measure of each run that did not raise, or NaN if the file lacks it."""
        if measure == LEARNING_STEPS:
            return self.values("total_steps") - np.nan_to_num(self.values("score_steps"))
        if measure not in numeric_columns(self.results):
            return np.full(self.finished.sum(), np.nan)
        return self.results[measure][self.finished].astype(float)

    def ranked(self, measure: str) -> np.ndarray:
        """As `values`, with a score of NaN lowest. To leave such runs out would flatter."""
        values = self.values(measure)
        if measure == score_name(self.results) and self.has(measure):
            values[np.isnan(values)] = -np.inf
        return values

    def has(self, score: str) -> bool:
        """Whether its runs were meant to be given this score."""
        return score in numeric_columns(self.results) and self.settings.get("test_trials") != 0

    def nan_runs(self, score: str) -> list[int]:
        """The numbers of the runs that finished, and should have this score, but have NaN."""
        lost = np.isnan(self.values(score)) & self.has(score)
        if score != score_name(self.results):  # a learner does not score every run
            lost &= self.values("score_trials") > 0
        return self.results["run"][self.finished][lost].tolist()


def numeric_columns(results: Results) -> list[str]:
    return [name for name in results._measured() if results[name].dtype.kind in "iuf"]


def score_name(results: Results) -> str:
    """The column by which runs are compared, whatever their settings."""
    return "test_score" if results.kind == "learn" else "score"


def task_name(results: Results) -> str:
    """The task's name, without the mark of a user's task."""
    return results.task.removeprefix(OWN)


def methods_of(sweeps: Iterable[Sweep]) -> list[Method]:
    return [Method(*sweep, k) for sweep in sweeps for k in range(len(sweep.results.points))]


def any_target(results: Results) -> bool:
    return any(method.has_target for method in methods_of([Sweep("", results)]))


def differing_settings(methods: Sequence[Method]) -> list[str]:
    settings = [method.settings for method in methods]
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)]


def open_sweeps(sources: Sources) -> tuple[Sweep, ...]:
    """Open the sources, and check that they are of one task."""
    if isinstance(sources, Results | str | os.PathLike):
        sources = [sources]
    listed = list(sources.values() if isinstance(sources, Mapping) else sources)
    count("the number of results files", len(listed), 1, MAX_FILES)
    for source in listed:
        check_type("each source", source, [RESULTS, PATH])
    names = list(map(str, sources)) if isinstance(sources, Mapping) else _names(listed)
    sweeps = tuple(map(Sweep, names, map(opened, listed)))
    for first, second in combinations(sweeps, 2):
        if reason := _mismatch(first.results, second.results):
            raise InputError(f"cannot compare {first.name} with {second.name}: {reason}")
    return sweeps


def _names(sources: list[Source]) -> list[str]:
    """Each file's name, without its folder and ending if that tells them apart."""
    paths = [f"sweep {k}" if isinstance(x, Results) else str(x) for k, x in enumerate(sources)]
    stems = [Path(path).stem for path in paths]
    return [""] if len(paths) == 1 else stems if len(set(stems)) == len(stems) else paths


def _mismatch(first: Results, second: Results) -> str | None:
    if first.task != second.task:
        return f"they are of different tasks, {first.task} and {second.task}"
    if first.kind != second.kind:
        return f"one holds {first.kind} runs, and the other {second.kind} runs"
    ours, theirs = first._plan.identity, second._plan.identity
    # Older files hold other kinds of digest, and only digests of one kind compare.
    kinds = {(RELEASE in identity, type(identity.get(DIGEST))) for identity in (ours, theirs)}
    if len(kinds) == 1 and ours.get(DIGEST) != theirs.get(DIGEST):
        return f"they are of different tasks, since the code of {first.task} is not the same"
    return None
