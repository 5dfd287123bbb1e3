"""Sentences that say what a report's figures do and do not show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ..base.keys import CONDITIONS, PARAM_PREFIX
from ..results.loading import ranges
from ..results.plan import PRESET, TASK_STEPS
from .methods import Method, differing_settings, score_name, task_name

WORLD = *CONDITIONS, "start"  # besides the parameters


def explanation(methods: Sequence[Method]) -> Iterator[str]:
    """How to read the table that compares these methods."""
    results = methods[0].results
    yield f"Interquartile means over runs on {task_name(results)}, with 95% bootstrap intervals."
    if results.kind == "learn" and len(tests := _tests(methods)) == 1:
        yield f"Each run's test is {tests[0]}, from fresh starts."
    if len(methods) > 1:
        yield "To beat the baseline is to score above a random run of it, and a tie counts half."
    if PRESET in differing_settings(methods):
        yield "Each preset has its own test of solving, so the counts solved do not compare."


def caveats(methods: Sequence[Method]) -> Iterator[str]:
    """Whatever makes a comparison unfair or incomplete."""
    yield from _cost_notes(methods)
    if len(tests := _tests(methods)) > 1:
        yield f"The tests differ: {'; '.join(tests)}."
    worlds = [
        key
        for key in differing_settings(methods)
        if (key.startswith(PARAM_PREFIX) or key in WORLD)
        and any(method.settings.get(key) for method in methods)  # unset is the same as 0
    ]
    if worlds:
        yield f"Each run is tested in its own world, and these differ in {', '.join(worlds)}."
    yield from length_notes(methods)
    yield from nan_notes(methods)
    if raised := sum(int(x.rows.sum() - x.finished.sum()) for x in methods):
        yield f"The measures leave out the runs that raised an error: {raised:,}."
    if missing := sum(len(results.missing) for results in {x.results for x in methods}):
        yield f"Planned runs that are missing: {missing:,}."


def _cost_notes(methods: Sequence[Method]) -> Iterator[str]:
    """A file without the column `score_steps` cannot say what its confirmations took."""
    counted = [method for method in methods if "total_steps" in method.results.columns]
    older = {x.name or "This file": None for x in counted if "score_steps" not in x.results.columns}
    if any("score_steps" in method.results.columns for method in counted):
        yield "Learning steps are all of a run's steps but for its last confirmation and scoring."
    for name in older:
        yield f"{name} does not count its confirmations apart, so its learning steps include them."


def _tests(methods: Sequence[Method]) -> list[str]:
    """Each distinct test, in words."""
    tested = [method.recorded for method in methods if "test_trials" in method.recorded]
    sizes = dict.fromkeys((_count(x["test_trials"]), _count(x.get("test_cap"))) for x in tested)
    return [f"{trials} trials of up to {cap} steps" for trials, cap in sizes]


def _count(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else "?"


def nan_notes(methods: Sequence[Method]) -> Iterator[str]:
    for name, results in {method.name: method.results for method in methods}.items():
        for score in dict.fromkeys([score_name(results), "score"]):
            runs = np.unique([k for x in methods if x.name == name for k in x.nan_runs(score)])
            if len(runs):
                whose = f" of {name}" if name else ""
                counted = f"{len(runs):,} of the {len(results):,} runs{whose}"
                ranked = " They rank below all others." if score == score_name(results) else ""
                yield f"The {score.replace('_', ' ')} is NaN in {counted}: {ranges(runs)}.{ranked}"


def length_notes(methods: Sequence[Method]) -> Iterator[str]:
    """The trials that stopped short of the task's full length, or may have in an older file."""
    points_by_note = defaultdict(list)
    for point, method in enumerate(methods):
        known, full = method.recorded, method.recorded.get(TASK_STEPS)
        judged = _judging_steps(method) if method.has_target else None
        tested = known.get("test_cap") if known.get("test_trials") else None
        for what, steps in (("Solving was judged on", judged), ("The test has", tested)):
            if isinstance(steps, int) and not (isinstance(full, int) and steps >= full):
                short = f", short of the task's {full:,}" if isinstance(full, int) else ""
                points_by_note[f"{what} trials of up to {steps:,} steps{short}"].append(point)
    for note, points in points_by_note.items():
        names = "; ".join(methods[point].title for point in points[:3])
        more = f" and {len(points) - 3:,} more" if len(points) > 3 else ""
        yield f"{note}." if len(points) == len(methods) else f"{note} ({names}{more})."


def _judging_steps(method: Method) -> object:
    settings = method.settings
    if method.results.kind == "learn":
        return settings.get("check_steps" if settings.get("confirm") else "trial_steps")
    return settings.get("trial_steps" if settings.get("until") == "success" else "test_cap")
