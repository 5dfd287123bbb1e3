"""Auditing a policy's partition at the states that the policy visits (section 3.5)."""

import numpy as np

from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import MAX_SEED, MAX_STEPS, InputError, count, number
from ..engine.backends import cost_of, simulator_for
from ..engine.rollouts import Rollouts
from ..learning.settings import set_up_like
from ..policies.policy import Policy, open_policy, world_of
from ..tasks.conditioned import under
from ..tasks.task import Task
from .findings import Inspection
from .look_ahead import Measured, measure, visited
from .margins import margins, region_means

SECONDS = 2.5  # worth of steps in the default budget
ROUNDING = 1e-11  # of a return, as a share of the largest


@typed
def inspect(
    policy: Policy | PathLike,
    *,
    trials: int = 50,
    steps: int | None = None,
    seed: int = 0,
    epsilon: float | None = None,
    task: str | Task | None = None,
    budget: int | None = None,
) -> Inspection:
    """Find the states where a policy loses value, by trying every action at those it visits.

    Args:
        policy: A policy, or the path of its file.
        trials: How many trials supply the states.
        steps: The longest of them. By default it is 1,000, or the task's own limit if less.
        seed: It fixes the starts and the noise.
        epsilon: The tolerance of adequacy, in units of value. By default it is the learner's.
        task: The policy's task, where it is not built in.
        budget: The steps that rollouts may take. If too few, a sample of the states is examined.

    Returns:
        An `Inspection`.

    Example:
        >>> found = fastcog.inspect(fastcog.learn("pole", seed=1).policy, trials=2, steps=100)
        >>> found.look_ahead.shape  # states × actions
        (200, 2)
    """
    policy, task = open_policy(policy, task)
    if task.continuous:
        raise InputError(
            "inspect tries every action at each state, and a policy with laws has no list of "
            "actions: use explain or robustness, or learn a policy with the setting controls"
        )
    if not task.restorable:
        raise InputError(f"{task.name} cannot be set to a state, which a look-ahead needs")
    usual = cost_of(task).steps_in(SECONDS)
    budget = count("budget", usual if budget is None else budget, 1, MAX_STEPS)
    seed, setup = count("seed", seed, 0, MAX_SEED), set_up_like(policy, task)
    if epsilon is not None and (epsilon := number("epsilon", epsilon)) < 0:
        raise InputError(f"epsilon may not be negative, as {epsilon} is")

    run = under(task, world_of(policy, task).conditions)
    simulator, settings = simulator_for(run, setup.params, tiered=True), setup.settings
    states, observations, _ = visited(simulator, policy, trials, steps, seed)
    score = Rollouts(simulator, policy)
    measured = measure(score, policy.partition, states, settings.gamma, budget, seed)
    values = measured.sites["value"]
    if not np.isfinite(values).all():
        raise InputError(f"{task.name} gave a reward that is not finite")
    if epsilon is None:
        span = float(np.ptp(np.append(values, 0.0)))
        epsilon = settings.epsilon * (span if getattr(settings, "scale_tolerances", True) else 1.0)
    return _judge(policy, task, epsilon, observations, measured)


def _judge(
    policy: Policy, task: Task, epsilon: float, observations: np.ndarray, measured: Measured
) -> Inspection:
    """Definition 3.4, with the policy's own action as the one that its region prefers."""
    sites, site, partition = measured.sites, measured.site, policy.partition
    q, margin, region = sites["value"], margins(sites), np.take(partition.region, sites["cell"])
    values, values_margin = region_means(
        measured, margin.value, region, partition.regions, len(observations)
    )
    rounding = ROUNDING * abs(q).max()
    regret, regret_margin = _regret(q, sites["action"], margin.gain)
    errors = np.array([regret, abs(q.max(1) - values[region].max(1))])
    errors[errors <= rounding] = 0
    error_margins = np.array([regret_margin, margin.value.max(1) + values_margin[region].max(1)])
    threshold = epsilon + rounding
    surely_adequate = (errors + error_margins <= threshold).all(0)
    surely_not = (errors - error_margins > threshold).any(0)
    guesses = q[site].mean() if policy.values is None else policy.values
    return Inspection(
        policy=policy,
        task=task,
        epsilon=epsilon,
        values=np.where(np.isfinite(values_margin), values, guesses),
        estimated=True,
        observations=observations[measured.rows],
        region=region[site],
        look_ahead=q[site],
        regret=errors[0, site],
        value_error=errors[1, site],
        adequate=(errors <= threshold).all(0)[site],
        values_margin=values_margin,
        look_ahead_margin=margin.value[site],
        regret_margin=regret_margin[site],
        decided=(surely_adequate | surely_not)[site],
        skipped=len(observations) - len(site),
        rollouts=int(sites["samples"].max()),
        steps=len(observations) + measured.steps,
    )


def _regret(q: np.ndarray, action: np.ndarray, margin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The regret and its margin, which covers every action that may be the best."""
    each, best = np.arange(len(q)), q.argmax(1)
    return q[each, best] - q[each, action], (q + margin).max(1) - q[each, best]
