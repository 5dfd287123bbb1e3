"""Each stage of the default learner alone. An operation is a step that its budget was charged.

A stage changes its run, so each is prepared again for every repeat.
"""

from collections.abc import Callable
from functools import partial
from itertools import islice

from ..learning.budget import Budget
from ..learning.frugal.fits import Fits
from ..learning.frugal.learner import Frugal
from ..learning.frugal.local import local_laws
from ..learning.frugal.regret import Investigator
from ..learning.frugal.search import FreshSearch, Search
from ..learning.frugal.shrinking import shrinking
from ..learning.frugal.survey import Survey, survey
from ..learning.run import Draft
from ..learning.settings import set_up
from .subjects import Subject
from .workloads import Work, prototypes_of

TURNS = 4  # of a stage that goes on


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


def _survey(run: Frugal) -> Survey:
    return survey(run.race, run.proposals.space, run.draws)


def surveying(subject: Subject) -> Work:
    run = _run(subject, 2)
    return _charged(subject, run, lambda: list(local_laws(run.race, _survey(run))))


def investigating(subject: Subject) -> Work:
    run = _run(subject, 2)
    fits = Fits(run.race, Investigator(run.race, _survey(run), run.draws))
    return _charged(subject, run, lambda: [list(fits.round(run.loop.best)) for _ in range(TURNS)])


def searching(fresh: bool, subject: Subject) -> Work:
    run = _run(subject, 2)
    search = (FreshSearch if fresh else Search)(run.race, run.loop.best, run.draws)
    return _charged(subject, run, lambda: [search.advance() for _ in range(TURNS)])


def prune(subject: Subject) -> Work:
    run = _run(subject, 28)
    offers = shrinking(run.race, run.loop.best, run.draws)
    return _charged(subject, run, lambda: list(islice(offers, TURNS)))


def check(subject: Subject) -> Work:
    run = _run(subject, 2)
    return _charged(subject, run, lambda: run.confirmation.check(run.rollouts()))


STAGES: dict[str, Callable[..., Work]] = {
    "stage-survey": surveying,
    "stage-search": partial(searching, True),
    "stage-investigate": investigating,
    "stage-refine": partial(searching, False),
    "stage-prune": prune,
    "stage-check": check,
}
