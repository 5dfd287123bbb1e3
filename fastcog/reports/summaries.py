"""The statistics of each point of a grid, and its difference from another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..results.plan import Point
from ..results.table import ERROR, SOLVED, UNSOLVED
from .intervals import Estimate, rate, rate_difference, resample
from .methods import LEARNING_STEPS, Method, numeric_columns, score_name

ALWAYS_LISTED = "total_steps", "score", "test_score"  # though a file of format 1 lacks them

Measures = dict[str, dict[str, Estimate]]  # by measure, then "median", "mean" or "iqm"


class Difference(NamedTuple):
    """This point less the baseline."""

    success: Estimate
    measures: Measures


class Summary(NamedTuple):
    point: int
    """Counted on through the files, if there are several."""
    settings: Point
    runs: int
    solved: int
    unsolved: int
    errors: int
    success: Estimate
    """The share of all runs that were solved."""
    measures: Measures
    """Over the solved and unsolved runs alike. A run that raised has nothing to measure."""
    difference: Difference | None
    has_target: bool
    """Without a target no run can be solved, and `success` is NaN."""
    nan_runs: list[int]
    """The runs whose test score is NaN. It counts as the lowest possible score."""


def measure_names(methods: Sequence[Method]) -> list[str]:
    names = []
    for results in dict.fromkeys(method.results for method in methods):
        numeric = numeric_columns(results)
        names += [name for name in results._plan.measures if name in numeric] or numeric
    if names and methods[0].results.kind == "learn":
        names = ["test_score", *names, *ALWAYS_LISTED, LEARNING_STEPS]
    return list(dict.fromkeys(names))


def summarise(methods: Sequence[Method], baseline: int) -> Iterator[Summary]:
    names, base = measure_names(methods), methods[baseline]
    base_samples = {name: resample(base.ranked(name), baseline) for name in names}
    for point, method in enumerate(methods):
        measures: Measures = {}
        gaps: Measures = {}
        for name, theirs in base_samples.items():
            ours = theirs if point == baseline else resample(method.ranked(name), point)
            measures[name] = {key: ours[key].estimate() for key in ours}
            gaps[name] = {key: ours[key].minus(theirs[key]).estimate() for key in ours}
        difference = Difference(rate_difference(_success(method), _success(base)), gaps)
        counts = Counter(method.results["status"][method.rows])
        yield Summary(
            point=point,
            settings=method.results.points[method.point],
            runs=counts.total(),
            solved=counts[SOLVED],
            unsolved=counts[UNSOLVED],
            errors=counts[ERROR],
            success=_success(method),
            measures=measures,
            difference=None if point == baseline else difference,
            has_target=method.has_target,
            nan_runs=method.nan_runs(score_name(method.results)),
        )


def _success(method: Method) -> Estimate:
    solved = method.results["status"][method.rows] == SOLVED
    return rate(int(solved.sum()), len(solved)) if method.has_target else Estimate(np.nan)


def iqm_of(summary: Summary, name: str) -> Estimate:
    return summary.measures.get(name, {}).get("iqm", Estimate(np.nan))


def as_dict(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: as_dict(item) for key, item in value.items()}
    return value
