"""What a sweep's counts and scores do and do not show. The commands' summaries say it too."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..base.inputs import LARGEST
from ..results.loading import Results, ranges
from ..results.plan import TASK_STEPS
from .methods import Method, score_name


def has_target(method: Method) -> bool:
    """Without one, a run is neither solved nor unsolved."""
    known = method.results._plan.identity | method.settings
    return known.get("target", 0) not in (None, LARGEST)  # format 1 has LARGEST for none


def any_target(results: Results) -> bool:
    return any(has_target(Method("", results, point)) for point in range(len(results.points)))


def nan_runs(method: Method, score: str) -> np.ndarray:
    """The numbers of the runs that finished, and should have this score, but have NaN."""
    if not method.has(score):
        return np.zeros(0, int)
    lost = np.isnan(method.values(score))
    if score != score_name(method.results):  # a learner does not score every run
        lost &= method.values("score_trials") > 0
    return method.results["run"][method.finished][lost]


def nan_notes(methods: Sequence[Method]) -> Iterator[str]:
    for name, results in {method.name: method.results for method in methods}.items():
        for score in dict.fromkeys([score_name(results), "score"]):
            runs = np.sort(np.concatenate([nan_runs(x, score) for x in methods if x.name == name]))
            if len(runs):
                whose = f" of {name}" if name else ""
                counted = f"{len(runs):,} of the {len(results):,} runs{whose}"
                ranked = " They rank below all others." if score == score_name(results) else ""
                yield f"The {score.replace('_', ' ')} is NaN in {counted}: {ranges(runs)}.{ranked}"


def length_notes(methods: Sequence[Method]) -> Iterator[str]:
    """The trials that stopped short of the task's full length, or may have in an older file."""
    notes = []
    for method in methods:
        known = method.results._plan.identity | method.settings
        judged = _judging_steps(method) if has_target(method) else None
        tested = known.get("test_cap") if known.get("test_trials") else None
        for what, steps in (("Solving was judged on", judged), ("The test has", tested)):
            full = known.get(TASK_STEPS)
            if isinstance(steps, int) and not (isinstance(full, int) and steps >= full):
                short = f", short of the task's {full:,}" if isinstance(full, int) else ""
                notes.append(f"{what} trials of up to {steps:,} steps{short}.")
    yield from dict.fromkeys(notes)


def _judging_steps(method: Method) -> object:
    settings = method.settings
    if method.results.kind == "learn":
        return settings.get("check_steps" if settings.get("confirm") else "trial_steps")
    return settings.get("trial_steps" if settings.get("until") == "success" else "test_cap")
