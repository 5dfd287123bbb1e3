"""The statistics of each point of a grid, and its difference from another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..results.plan import Point
from ..results.table import ERROR, SOLVED, UNSOLVED
from .claims import has_target, nan_runs
from .intervals import Estimate, Resampled, rate, rate_difference, resample
from .methods import Method, Sweep, methods_of, numeric_columns, score_name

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


def measure_names(sweeps: Sequence[Sweep]) -> list[str]:
    names = []
    for _, results in sweeps:
        numeric = numeric_columns(results)
        names += [name for name in results._plan.measures if name in numeric] or numeric
    if names and sweeps[0].results.kind == "learn":
        names = [score_name(sweeps[0].results), *names, *ALWAYS_LISTED]
    return list(dict.fromkeys(names))


def summarise(sweeps: Sequence[Sweep], baseline: int) -> Iterator[Summary]:
    names, methods = measure_names(sweeps), methods_of(sweeps)
    base, base_samples = _summary(methods[baseline], names, baseline)
    for point, method in enumerate(methods):
        if point == baseline:
            yield base
            continue
        summary, samples = _summary(method, names, point)
        differences = {
            name: {key: own.minus(base_samples[name][key]) for key, own in samples[name].items()}
            for name in names
        }
        success = rate_difference(summary.success, base.success)
        yield summary._replace(difference=Difference(success, _estimates(differences)))


def _summary(
    method: Method, names: list[str], point: int
) -> tuple[Summary, dict[str, dict[str, Resampled]]]:
    counts = Counter(method.results["status"][method.rows])
    values = np.array([method.ranked(name) for name in names], float)
    resampled = resample(values.reshape(len(names), counts.total() - counts[ERROR]), point)
    samples = dict(zip(names, resampled, strict=True))
    summary = Summary(
        point=point,
        settings=method.results.points[method.point],
        runs=counts.total(),
        solved=counts[SOLVED],
        unsolved=counts[UNSOLVED],
        errors=counts[ERROR],
        success=rate(counts[SOLVED], counts.total()) if has_target(method) else Estimate(np.nan),
        measures=_estimates(samples),
        difference=None,
        has_target=has_target(method),
        nan_runs=nan_runs(method, score_name(method.results)).tolist(),
    )
    return summary, samples


def _estimates(samples: dict[str, dict[str, Resampled]]) -> Measures:
    return {
        name: {key: sample.estimate() for key, sample in statistics.items()}
        for name, statistics in samples.items()
    }


def as_dict(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: as_dict(item) for key, item in value.items()}
    return value
