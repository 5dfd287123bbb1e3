"""Pruning a saved policy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import nan
from typing import Any

from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import MAX_SEED, MAX_STEPS, InputError, count
from ..engine.backends import simulator_for
from ..engine.rollouts import Rollouts
from ..engine.simulator import work_seconds
from ..policies.partitions import Prototypes
from ..policies.policy import Policy, open_policy, world_of
from ..tasks.constraints import breaks_more
from ..tasks.registry import find_task
from ..tasks.task import Task
from .budget import Budget
from .claims import claim, claim_notes
from .confirmation import EFFORT, UNCHECKED, Confirmation
from .frugal.economy import economised
from .run import Draft, rescue
from .settings import set_up_like
from .summaries import as_html


@dataclass(frozen=True, eq=False)
class Pruned:
    """The outcome of `prune`.

    Example:
        >>> pruned = fastcog.prune(fastcog.learn("pole", seed=1).policy)
        >>> pruned.solved, pruned.prototypes
        (True, 2)
    """

    policy: Policy = field(repr=False)
    """The smallest policy that passed a check or, with no target, won its comparison."""
    solved: bool
    """Whether `policy` passed on fresh starts."""
    regions: int
    """Of `policy`."""
    prototypes: int
    """Of `policy`."""
    given_prototypes: int
    """Before pruning."""
    check_steps: int
    """Every step that was simulated."""
    seconds: float
    """Without compilation."""
    target: float | None = None
    """What `solved` was judged by. With none, nothing is solved."""
    score: float = nan
    """As in `Learned`, and so are the fields that follow."""
    score_low: float = nan
    """The lower end of a 95% interval for `score`."""
    score_high: float = nan
    """Its upper end."""
    score_trials: int = 0
    """The trials behind `score`."""
    score_steps: int = 0
    """Of the last check and the scoring."""
    ended_early: float = nan
    """The share of the scoring trials that reached a terminal state."""
    claim: str = ""
    """The outcome in a few words."""
    note: str = ""
    """Anything else worth knowing."""
    broken: float = nan
    """The share of the scoring trials that broke a constraint. NaN if the task has none."""
    worst_margins: dict[str, float] = field(default_factory=dict)
    """For each constraint, the nearest that those trials came to a bound. Negative is beyond it."""

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog prune --json` prints."""
        return {name: value for name, value in vars(self).items() if name != "policy"}

    def _repr_html_(self) -> str:
        return as_html(self, self.target)


@typed
def prune(
    policy: Policy | PathLike,
    *,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    task: str | Task | None = None,
    progress: Callable[[int], None] | None = None,
) -> Pruned:
    """Delete and move a policy's prototypes, and check the result on fresh starts.

    After Ctrl-C, the KeyboardInterrupt's `policy` is the smallest one so far.

    Args:
        policy: A policy of prototypes, or the path of its file.
        seed: With the settings, it fixes the result.
        settings: Changes to those stored in the policy.
        task: The policy's task, where it is not built in.
        progress: Called with the steps taken so far.

    Returns:
        A `Pruned`.

    Example:
        >>> large = fastcog.learn("pole", seed=1, preset="thesis").policy
        >>> pruned = fastcog.prune(large)
        >>> pruned.prototypes < pruned.given_prototypes
        True
    """
    began = work_seconds()
    policy, task = open_policy(policy, task if task is None else find_task(task))
    if not isinstance(policy.partition, Prototypes):
        raise InputError(f"only prototypes can be pruned, not {policy.partition.kind}")
    if policy.laws and policy.inputs != dict(task.inputs):
        raise InputError(
            f"pruning would widen the policy's inputs to the bounds of {task.name}: give `task=` "
            "with the policy's own bounds"
        )
    setup, seed = set_up_like(policy, task, settings), count("seed", seed, 0, MAX_SEED)
    simulator = simulator_for(
        setup.conditioned, setup.params, progress and (lambda: progress(budget.total)), tiered=True
    )
    budget: Budget = Budget(simulator, seed, MAX_STEPS, 0)
    confirmation = Confirmation(
        budget,
        setup.success,
        0,
        setup.settings.check_rounds,
        earlier=setup.settings.reserved_steps // EFFORT,
    )
    draft = given = Draft(policy.partition, policy.action, policy.law_table())

    def as_policy() -> Policy:
        if draft is not given:
            return draft.policy(setup, seed)
        world, controls = (setup.params, setup.conditions), setup.task.controls
        if world == world_of(policy, task) and controls == task.controls:
            return policy
        return policy._changed(params=world[0], conditions=world[1] or None, controls=controls)

    try:
        verdict = first = confirmation.check(whole := Rollouts(simulator, policy))
        for draft, verdict in economised(confirmation, setup, given, verdict):  # noqa: B007, B020
            pass
        if draft is not given and task.constraints and setup.settings.target is None:
            # With no target, no check has judged the constraints, and a race misses rare breaks.
            both = Rollouts(simulator, draft.rule), whole
            scored = (confirmation.score(each, UNCHECKED) for each in both)
            if breaks_more(*(x.broken * x.score_trials for x in scored)):
                draft, verdict = given, first
        estimate = confirmation.score(Rollouts(simulator, draft.rule), verdict)
    except KeyboardInterrupt as stop:
        rescue(stop, as_policy())
        raise
    result, verdict = as_policy(), confirmation.upheld(verdict, estimate)
    return Pruned(
        policy=result,
        solved=verdict.passed,
        regions=result.partition.regions,
        prototypes=result.partition.cells,
        given_prototypes=given.partition.cells,
        check_steps=budget.total,
        seconds=work_seconds() - began,
        target=setup.settings.target,
        claim=claim(setup, verdict, True),
        note=" ".join(
            filter(None, claim_notes(setup, verdict, estimate, True, confirmation.lucky_score))
        ),
        **estimate._asdict(),
    )
