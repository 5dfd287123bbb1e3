"""Learning a partition and a policy: `learn`, and what it gives."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from math import nan
from typing import Any, NamedTuple, Self

import numpy as np

from fastcog_kernels.cpu.kernel import compile_seconds

from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import MAX_SEED, InputError, count
from ..engine.backends import simulator_for
from ..engine.controllers import Controller, open_controller
from ..engine.simulator import work_seconds
from ..policies.matching import match_actions, match_observations
from ..policies.partitions import Prototypes
from ..policies.policy import Policy
from ..proofs.verification import Verification
from ..proofs.verifying import check_restorable
from ..tasks.conditioned import resting
from ..tasks.description import Unsound
from ..tasks.registry import find_task
from ..tasks.task import Task
from .budget import CHECK, PROBE, TRAINING, Budget
from .claims import claim, claim_notes
from .confirmation import Estimate, Verdict
from .examiner import Examiner
from .frugal.learner import UNSOUND, Frugal
from .online import Online
from .run import Draft, Run, rescue
from .settings import Setup, canonical, scored, set_up
from .summaries import as_html


@dataclass(frozen=True, eq=False)
class Learned:
    """The outcome of `learn`. Counts include abandoned attempts.

    Example:
        >>> learned = fastcog.learn("pole", seed=1)
        >>> learned.total_steps == learned.steps + learned.probe_steps + learned.check_steps
        True
    """

    policy: Policy = field(repr=False)
    """The confirmed policy or, if the task is unsolved, the best one seen."""
    solved: bool
    """Whether the policy passed the confirmation, or under the thesis preset its rule."""
    solved_by_learner: bool
    """Whether a policy passed before pruning, whose search may also mend one that did not."""
    regions: int
    """Of the final policy."""
    prototypes: int
    """Of the final policy."""
    trials: int
    """Training trials."""
    steps: int
    """In training trials, which for the default learner are those of its searches."""
    probe_steps: int
    """In mini-trials."""
    check_steps: int
    """In other frozen trials: comparisons, checks, scoring, pruning and the estimate of values."""
    restarts: int
    """Searches from nothing that were given up, or restarts of the thesis's learner."""
    learned_prototypes: int
    """Before pruning."""
    prototype_limit_reached: bool
    """Whether `max_prototypes` held the policy back."""
    seconds: float
    """Without compilation."""
    compile_seconds: float
    """Spent compiling kernels, or loading them."""
    note: str
    """Why the task is unsolved, or anything else worth knowing."""
    curve: dict[str, np.ndarray] = field(repr=False)
    """Up to 128 points: `trials`, `steps`, `regions`, `prototypes`, mean `length` and `return`.
    The frugal learner's `steps` are total steps, and its means are those of its best policy."""
    total_steps: int = 0
    """Every call of the task's step, an environment's survey included."""
    score: float = nan
    """The share that survived, or the mean return, in trials that no decision has selected."""
    score_low: float = nan
    """The lower end of a 95% interval for `score`."""
    score_high: float = nan
    """Its upper end."""
    score_trials: int = 0
    """The trials behind `score`. One is exact where nothing is random."""
    score_steps: int = 0
    """Of the last check and the scoring. The rest of `total_steps` are the learning steps."""
    ended_early: float = nan
    """The share of the scoring trials that reached a terminal state."""
    claim: str = ""
    """The outcome in a few words, which name any test that was weaker than the task's own."""
    teacher_score: float = nan
    """The teacher's mean score, on some fresh starts. NaN without a teacher."""
    difference: float = nan
    """The policy's mean score on those same starts, less the teacher's."""
    difference_low: float = nan
    """The lower end of a 95% interval for `difference`."""
    difference_high: float = nan
    """Its upper end."""
    broken: float = nan
    """The share of the scoring trials that broke a constraint. NaN if the task has none."""
    worst_margins: dict[str, float] = field(default_factory=dict)
    """For each constraint, the nearest that those trials came to a bound. Negative is beyond it."""
    verification: Verification | None = field(default=None, repr=False)
    """With `verify`, the verdict on the policy."""

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog learn --json` prints."""
        fields = {name: x for name, x in vars(self).items() if name not in ("policy", "curve")}
        if found := fields.pop("verification"):
            fields |= {"verdict": found.verdict, "verification": found.to_dict()}
        return fields

    def _repr_html_(self) -> str:
        return as_html(self, self.policy.settings.get("target"))


class _Counts(NamedTuple):
    stage: str  # "learning" or "pruning"
    trials: int
    max_trials: int
    prototypes: int
    steps: int  # of every kind


class Progress(_Counts):
    """It unpacks as its first five fields."""

    activity: str  # finer than the stage
    max_steps: int
    score: float  # the best so far, or NaN

    @classmethod
    def of(cls, run: Run) -> Self:
        stage, budget = "pruning" if run.activity == "pruning" else "learning", run.budget
        now = cls(stage, budget.trials, budget.max_trials, run.prototypes, budget.total)
        now.activity, now.max_steps, now.score = (
            run.activity,
            run.settings.max_steps,
            run.best_score,
        )
        return now


Watcher = Callable[[Progress], None]


@typed
def learn(
    task: str | Task,
    *,
    seed: int = 0,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    partition: Prototypes | Policy | PathLike | None = None,
    teacher: Policy | PathLike | Callable[[Any], Any] | None = None,
    verify: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Learned:
    """Learn a partition and a policy for a task.

    After Ctrl-C, the KeyboardInterrupt's `policy` is the best one so far.

    Args:
        task: A `Task`, or a name that `get_task` takes.
        seed: With the settings, it fixes the result.
        preset: "default" or "thesis".
        settings: Changes to the preset's settings and, as `task.NAME`, to the task's parameters.
            Conditions go here too: `delay`, `sensor_noise`, and "LOW:HIGH" for a parameter.
        partition: Prototypes to begin from, or a policy or policy file that holds them.
        teacher: A controller to imitate, and then improve on: a policy or its file, a function of
            the observation, or the name of one as "FILE.py:NAME" or "MODULE:NAME".
        verify: Learn from any test start that the policy is found to fail, and then prove it.
        progress: Called many times a second with the run's counts. It may raise to stop the run.

    Returns:
        A `Learned`, whether or not the task was solved.

    Example:
        >>> learned = fastcog.learn("pole", seed=1)
        >>> learned.solved, learned.prototypes
        (True, 2)
    """
    began, compiled_before = work_seconds(), compile_seconds()
    setup = set_up(find_task(task), preset, settings)
    given = None if partition is None else _starting_partition(partition, setup)
    if given:
        setup = _with_scale(setup, given.partition.scale, settings or {})
    if (teacher is not None or verify) and setup.settings.learner == "thesis":
        raise InputError(
            f"only the default learner takes {'`verify=`' if verify else 'a `teacher=`'}"
        )
    if verify:
        check_restorable(setup.task)
    seed = count("seed", seed, 0, MAX_SEED)
    controller = None if teacher is None else open_controller(teacher, setup.task)
    learned = run_learner(
        setup, seed, given, progress, tiered=True, teacher=controller, verify=verify
    )
    compiling = compile_seconds() - compiled_before
    return replace(learned, seconds=work_seconds() - began, compile_seconds=compiling)


def run_learner(
    setup: Setup,
    seed: int,
    given: Draft | None,
    progress: Watcher | None,
    tiered: bool = False,
    device: str = "cpu",
    teacher: Controller | None = None,
    verify: bool = False,
) -> Learned:
    def on_slice() -> None:
        if progress:
            run.count()
            progress(Progress.of(run))

    began, compiled_before, settings = work_seconds(), compile_seconds(), setup.settings
    backend = partial(
        simulator_for, on_slice=on_slice, tiered=tiered, device=device, selective=True
    )
    budget = Budget(
        backend(setup.conditioned, setup.params), seed, settings.max_steps, settings.max_trials
    )
    frugal, examiner = settings.learner == "frugal", Examiner(budget, setup) if verify else None
    run = (
        Frugal(budget, setup, given, teacher, examiner) if frugal else Online(budget, setup, given)
    )
    notes, estimate = [], Estimate()
    try:
        try:
            final = run.learn()
        except Unsound:  # the default learner goes on by itself, and the thesis's must start again
            run.count()
            setup, notes = _without_restoring(setup), [UNSOUND]
            budget.simulator = backend(setup.conditioned, setup.params)
            run = Online(budget, setup, given)
            final = run.learn()
        if scored(setup.task, settings):
            estimate = run.confirmation.score(run.rollouts(), run.verdict)
        verification = (
            examiner.verdict(_policy(run, final), lambda _: on_slice()) if examiner else None
        )
    except KeyboardInterrupt as stop:
        if run.prototypes:
            rescue(stop, _policy(run, run.draft()))
        raise
    verdict = run.confirmation.upheld(run.verdict, estimate) if settings.confirm else run.verdict
    return Learned(
        policy=_policy(run, final),
        solved=verdict.passed,
        solved_by_learner=run.solved_by_learner,
        regions=final.partition.regions,
        prototypes=final.partition.cells,
        trials=budget.trials,
        steps=budget.taken[TRAINING],
        probe_steps=budget.taken[PROBE],
        check_steps=budget.taken[CHECK],
        restarts=run.restarts,
        learned_prototypes=max(run.unpruned, final.partition.cells),
        prototype_limit_reached=run.limit_reached,
        seconds=work_seconds() - began,
        compile_seconds=compile_seconds() - compiled_before,
        note=" ".join(filter(None, [*notes, *_notes(run, verdict, estimate)])),
        curve=run.curve(),
        total_steps=budget.total,
        verification=verification,
        claim=claim(setup, verdict, settings.confirm),
        **estimate._asdict(),
        **run.comparison._asdict(),
    )


def _without_restoring(setup: Setup) -> Setup:
    settings = setup.settings.model_copy(update={"investigation": "remembered"})
    return setup._replace(task=setup.task.without_restoring(), settings=settings)


def _policy(run: Run, draft: Draft) -> Policy:
    return draft.policy(run.setup, run.budget.seed)


def _notes(run: Run, verdict: Verdict, estimate: Estimate) -> Iterator[str]:
    settings, lucky = run.settings, run.confirmation.lucky_score
    if run.limit_reached:
        yield f"The limit of {settings.max_prototypes:,} prototypes (max_prototypes) was reached."
    yield run.setup.task.note
    if settings.target is None:
        yield "With no target, this is the best policy found. The setting `target` gives one."
    elif run.cut_short:
        pass
    elif run.budget.trials >= settings.max_trials and not run.verdict.passed:
        yield f"The budget of max_trials={settings.max_trials:,} ran out."
    elif not (run.solved_by_learner or verdict.unpaid):
        reserve = ", but for its reserve for the confirmation" if settings.reserved_steps else ""
        yield f"The budget of max_steps={settings.max_steps:,} ran out{reserve}."
    yield from claim_notes(run.setup, verdict, estimate, settings.confirm, lucky)
    yield from run.notes()


def _starting_partition(source: Prototypes | Policy | PathLike, setup: Setup) -> Draft:
    """The partition, with its policy's actions if it has any that suit the task."""
    task = setup.task
    action: tuple[int, ...] = ()
    laws = None
    if not isinstance(source, Prototypes):
        given = Policy.load(source) if isinstance(source, str | os.PathLike) else source
        if isinstance(given, Policy):
            given = match_observations(given, task)
            with suppress(InputError):  # another task's actions are still a place to start
                given = match_actions(given, task)
            laws = _laws_of(given, task) if task.continuous else None
        partition = given.partition if isinstance(given, Policy) else given
        if not isinstance(partition, Prototypes):
            raise InputError(f"learning needs a partition of prototypes, not {partition.kind}")
        source, action = partition, getattr(given, "action", ())
    bare = Policy(task=task.name, partition=source, action=(0,) * source.regions)
    match_observations(bare, task)
    if source.cells > setup.settings.max_prototypes:
        raise InputError(f"the partition has {source.cells} prototypes, over max_prototypes")
    if source.states is None and not task.observes_state and setup.settings.learner == "thesis":
        raise InputError(f"{task.name} needs the partition's states, to restart mini-trials there")
    if source.states is not None and len(source.states[0]) != task.state_size:
        raise InputError(f"the partition's states need {task.state_size} numbers each")
    if setup.conditions and setup.settings.learner == "thesis":
        whole = resting(
            task, setup.conditions, source.states or source.prototypes, source.prototypes
        )
        source = Prototypes(**dict(source) | {"states": whole.tolist()})
    if laws is not None:
        return Draft(source, action, laws)
    actions = max(len(task.actions), 1)
    return Draft(source, tuple(a % actions for a in action or range(source.regions)))


def _laws_of(policy: Policy, task: Task) -> np.ndarray | None:
    """Its laws, or its controls as constant ones, if they suit the task's inputs."""
    laws = policy.law_table()
    if laws is None and policy.controls:
        gains = [(0, 0), (0, 0), (0, len(task.extents))]
        laws = np.pad(np.array(policy.controls)[..., None], gains)
    return laws if laws is not None and laws.shape[1] == len(task.inputs) else None


def _with_scale(setup: Setup, scale: tuple[float, ...], changes: Mapping[str, Any]) -> Setup:
    if setup.settings.scale != scale and "scale" in (canonical(setup.task, k) for k in changes):
        raise InputError("scale cannot be set, because the given partition has its own")
    return setup._replace(settings=setup.settings.model_copy(update={"scale": scale}))
