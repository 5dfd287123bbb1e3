"""Each stage of the default learner alone. An operation is a step that its budget was charged.

A stage changes its run, so each is prepared again for every repeat.
"""

from collections.abc import Callable
from functools import partial
from itertools import islice

from ..learning.budget import Budget
from ..learning.frugal.economy import shrinking
from ..learning.frugal.schedule import Frugal
from ..learning.run import Draft
from ..learning.settings import set_up
from .subjects import Subject
from .workloads import Work, prototypes_of

TURNS = 4  # policies that a way offers


def _run(subject: Subject, size: int) -> Frugal:
    """A run that begins with a policy of so many prototypes."""
    setup = set_up(subject.task, "default", {"learner": "frugal"})
    policy, settings = subject.policy(size), setup.settings
    budget = Budget(subject.simulator(), 0, settings.max_steps, settings.max_trials)
    return Frugal(budget, setup, Draft(prototypes_of(policy), policy.action))


def _charged(subject: Subject, run: Frugal, stage: Callable[[], object]) -> Work:
    def work() -> int:
        before = run.budget.total
        with run.budget.until(before + 20 * subject.steps):
            stage()
        return run.budget.total - before

    return work


def survey(subject: Subject) -> Work:
    run = _run(subject, 2)
    return _charged(subject, run, run.ways.survey)


def way(activity: str, subject: Subject) -> Work:
    run = _run(subject, 2)
    run.ways.survey()
    [chosen] = (way for way in run.ways.ways if way.activity == activity)
    return _charged(subject, run, lambda: list(islice(chosen.candidates, TURNS)))


def prune(subject: Subject) -> Work:
    run = _run(subject, 28)
    offers = shrinking(run.contest, run.ways.best, run.ways.draws)
    return _charged(subject, run, lambda: list(islice(offers, TURNS)))


def check(subject: Subject) -> Work:
    run = _run(subject, 2)
    return _charged(subject, run, lambda: run.confirmation.check(run.rollouts()))


STAGES: dict[str, Callable[..., Work]] = {
    "stage-survey": survey,
    "stage-search": partial(way, "searching"),
    "stage-investigate": partial(way, "investigating"),
    "stage-refine": partial(way, "refining"),
    "stage-prune": prune,
    "stage-check": check,
}
