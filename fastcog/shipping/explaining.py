"""Putting a policy into words, and measuring how true the words are."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..analysis.look_ahead import visited
from ..base import purposes
from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import MAX_SEED, count
from ..engine.backends import simulator_for
from ..policies.partitions import Boxes, Hyperplane, Tree
from ..policies.policy import Policy, open_policy, world_of
from ..tasks.conditioned import under
from ..tasks.task import Task
from . import equations, ranges, rules
from .explanation import Explanation, Rule
from .highest import scored
from .legend import action_names, inputs, variables
from .performance import Comparison

SPREAD = 50_000  # states drawn from the extents
FEWEST_DIGITS, ENOUGH = 3, 0.99
# The rules' policy takes these fields from the exact one.
CARRIED = (
    *("task", "observation_names", "action_names", "controls", "inputs"),
    *("observation_space", "action_space", "params", "conditions"),
)


class Draft(NamedTuple):
    digits: int
    wording: rules.Wording
    rounded: Policy
    last: bool


@typed
def explain(
    policy: Policy | PathLike,
    *,
    digits: int | None = None,
    trials: int = 50,
    steps: int | None = None,
    seed: int = 0,
    task: str | Task | None = None,
) -> Explanation:
    """Give a policy as rules, and its laws as equations, in its task's own names and units.

    The rules are run, rounded, beside the policy, at the task's full length and under the
    policy's conditions. The trials that give their score are not those that chose their digits.

    Args:
        policy: A policy, or the path of its file.
        digits: The significant digits of the rules' numbers. By default they are the fewest, from
            3 up, with which the rules agree with the policy 99% of the time, and score about as
            well. A law's negligible terms are left out only if that still holds.
        trials: How many trials supply the visited states.
        steps: The longest of them. By default it is 1,000, or the task's own limit if less.
        seed: It fixes the starts and the noise.
        task: The policy's task, where it is not built in.

    Returns:
        An `Explanation`.

    Example:
        >>> plane = fastcog.Hyperplane(weights=[0.1234, 0.5, 4.0, 1.0])
        >>> policy = fastcog.Policy(task="pole", partition=plane, action=[0, 1])
        >>> rule = fastcog.explain(policy).rules[0]
        >>> rule.name, rule.when
        ('right', ('0.123*x + 0.5*x_dot + 4*theta + theta_dot > 0',))
    """
    policy, task = open_policy(policy, task)
    first = count("digits", FEWEST_DIGITS if digits is None else digits, 1, rules.EXACT)
    last = rules.EXACT if digits is None else first
    world = world_of(policy, task)
    simulator = simulator_for(under(task, world.conditions), world.params, tiered=True)
    seed = count("seed", seed, 0, MAX_SEED)
    visits = visited(simulator, policy, trials, steps, seed).observations

    named = variables(policy, task)
    names = [variable.name for variable in named]
    samples = [(x, equations.outputs(policy, x)) for x in (visits, _spread(task, seed))]
    reach = np.max([abs(states).max(axis=0) for states, _ in samples], axis=0)
    screen = Comparison(simulator, policy, seed, purposes.CHECK)
    # If no draft passes, the last one stands. It has the most digits, and all its terms.
    for draft in _drafts(policy, names, task.scale, range(first, last + 1), reach):
        agreement = [equations.agreement(draft.rounded, *sample) for sample in samples]
        if draft.last or (min(agreement) >= ENOUGH and screen(draft.rounded).rules_keep_up):
            break
    kept, wording, rounded, _ = draft
    return Explanation(
        task=task.name,
        variables=named,
        preface=tuple(wording.preface),
        rules=tuple(_measured(wording, policy, task, visits)),
        digits=kept,
        rounded=rounded._remember(task),
        states=len(visits),
        agreement=agreement[0],
        agreement_in_extents=agreement[1],
        performance=Comparison(simulator, policy, seed, purposes.TRIAL)(rounded),
        inputs=inputs(policy, task),
        laws=equations.equations(rounded, names),
        dropped=equations.dropped_terms(policy, rounded),
    )


def _drafts(
    policy: Policy, names: Sequence[str], scale: Sequence[float], digits: range, reach: np.ndarray
) -> Iterator[Draft]:
    """Ways to write the policy, from the shortest."""
    carried = {name: getattr(policy, name) for name in CARRIED}
    for kept in digits:
        wording = _worded(policy, names, scale, kept)
        choices = list(equations.shortened(policy, kept, reach))
        for laws in choices:
            action = tuple(wording.action)
            rounded = Policy(**carried, partition=wording.partition, action=action, laws=laws)
            yield Draft(kept, wording, rounded, kept == digits[-1] and laws is choices[-1])


def _spread(task: Task, seed: int) -> np.ndarray:
    low, high = np.transpose([*task.extents.values()])
    bits = np.random.PCG64(seed).random_raw((SPREAD, len(low)))  # the same in every NumPy
    return low + (high - low) * (bits / 2.0**64)


def _worded(
    policy: Policy, names: Sequence[str], scale: Sequence[float], digits: int
) -> rules.Wording:
    partition = policy.partition
    action = [policy.action[region] for region in partition.region]
    if len(set(action)) == 1:
        return rules.constant(partition, action[0])
    if isinstance(partition, Boxes):
        return ranges.of_boxes(partition, action, names, digits)
    if isinstance(partition, Tree):
        return ranges.of_tree(partition, action, names, digits)
    if isinstance(partition, Hyperplane):
        given = np.array(partition.weights), partition.offset
        return rules.inequality(given, action, names, scale, digits)
    if plane := rules.as_plane(partition):
        return rules.inequality(plane, action, names, scale, digits)
    return scored(partition, action, names, digits)


def _measured(
    wording: rules.Wording, policy: Policy, task: Task, visits: np.ndarray
) -> Iterator[Rule]:
    """A rule's visits are those of the exact cells that it stands for."""
    rule = wording.rule[policy.partition._cells_of(visits)]
    ends = np.bincount(rule, minlength=len(wording.rules)).cumsum()
    groups = np.split(visits[np.argsort(rule, kind="stable")], ends[:-1])
    periods = getattr(policy.partition, "period", None) or [None] * visits.shape[1]
    names = action_names(policy, task)
    for (action, when), states in zip(wording.rules, groups, strict=True):
        visited = tuple(map(_middle, states.T, periods)) if len(states) else None
        yield Rule(action, names[action], tuple(when), len(states) / len(visits), visited)


def _middle(values: np.ndarray, period: float | None) -> tuple[float, float]:
    """The middle 90%. A circle is cut at its widest gap, so the range may pass half a period."""
    if period:
        values = np.sort((values + period / 2) % period - period / 2)
        first = np.argmax(np.diff(values, prepend=values[-1] - period))
        values[:first] += period
    low, high = np.quantile(values, [0.05, 0.95], method="nearest").tolist()
    return low, high
