"""`trial`: running a policy or a user's controller with learning off, alone or against another."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from fastcog_kernels.core.records import CAPPED

from .analysis.intervals import paired
from .analysis.trials import Trials
from .base.arguments import typed
from .base.files import PathLike
from .base.inputs import MAX_JOBS, MAX_STEPS, count
from .engine.backends import simulator_for
from .engine.backends.tiers import LONG
from .engine.controllers import Controller, open_for_trials
from .engine.rollouts import Rollouts
from .engine.simulator import work_seconds
from .engine.trials import MAX_TRIALS, checked_trials, finish, recorded
from .policies.policy import Policy
from .tasks.conditioned import most_states, under
from .tasks.conditions import World
from .tasks.constraints import margins
from .tasks.success import Survive, broken, kept, measure, scores
from .tasks.task import Task

RECORDED = 5000  # steps, at most

Progress = Callable[[int, int], None]


@typed
def trial(
    policy: Policy | PathLike | Callable[[Any], Any],
    *,
    against: Policy | PathLike | Callable[[Any], Any] | None = None,
    steps: int | None = None,
    trials: int = 50,
    seed: int = 0,
    start: Sequence[float] | None = None,
    settings: Mapping[str, Any] | None = None,
    record: bool = False,
    plot: PathLike | None = None,
    jobs: int = 1,
    device: str = "cpu",
    task: str | Task | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Trials:
    """Run a policy or your own controller, to see how well it does.

    Args:
        policy: A policy or its file, a function of the observation, or the name of one as
            "FILE.py:NAME" or "MODULE:NAME".
        against: Another, to run on the same starts and noise.
        steps: The longest trial. By default it is the task's own limit.
        trials: How many to run.
        seed: A trial's result depends on this and its number, not on `trials` or `jobs`.
        start: The state where every trial begins, in place of random test starts.
        settings: Changes to the parameters and conditions that the policy was learned under,
            such as `{"gravity": "8:12", "delay": 2, "sensor_noise": 0.01}`.
        record: Whether to keep up to 5,000 steps of the first trial, for `fastcog.plot` to draw.
        plot: A picture to draw them in, against time.
        jobs: The number of threads, on the processor.
        device: "cpu", or "cuda" for an NVIDIA GPU, which gives the same results.
        task: The task, unless a policy names one that is built in.
        progress: Called with the steps taken so far, and their total if no more trials fail.

    Returns:
        A `Trials`.

    Example:
        >>> policy = fastcog.learn("pole", seed=1).policy
        >>> print(fastcog.trial(policy, steps=10_000, trials=3).steps)
        [10000 10000 10000]
    """
    if plot is not None:
        from . import plots

        plots.picture_format(plot)
    given = [policy] if against is None else [policy, against]
    controllers, world = open_for_trials(given, task, settings)
    task = controllers[0].task
    cap = count("steps", task.success.steps if steps is None else steps, 1, MAX_STEPS)
    trials = count("trials", trials, 1, most_states(under(task, world.conditions), MAX_TRIALS))
    jobs, devices = (
        count("jobs", jobs, 1, MAX_JOBS),
        [x.checked_device(device) for x in controllers],
    )
    run = partial(
        _run, world, cap, trials, seed, start, jobs, devices[0], record or plot is not None
    )

    def shared(done: int, later: int) -> Progress | None:
        return progress and (lambda taken, total: progress(done + taken, done + total + later))

    found, own = run(controllers[0], shared(0, cap * trials * (len(given) - 1)))
    if against is not None:
        other, theirs = run(controllers[1], shared(int(found.steps.sum()), 0))
        mean, low, high = paired(own - theirs, isinstance(task.success, Survive))
        found = replace(
            found, against=other, difference=mean, difference_low=low, difference_high=high
        )
    if plot is not None:
        plots.plot(found, out=plot)
    return found


def _run(
    world: World,
    cap: int,
    trials: int,
    seed: int,
    start: Sequence[float] | None,
    jobs: int,
    device: str,
    record: bool,
    controller: Controller,
    progress: Progress | None,
) -> tuple[Trials, np.ndarray]:
    """One controller's trials, and their scores."""
    task, began = controller.task, perf_counter()
    tiered = jobs == 1 and cap * trials < LONG  # people read the speed of a long trial
    conditioned = under(task, world.conditions)
    simulator = simulator_for(conditioned, world.params, tiered=tiered, device=device)
    batch = checked_trials(simulator, trials, seed, start)
    Rollouts(simulator, controller).run(batch[:0], cap)
    ready = work_seconds()
    finish(simulator, controller, batch, cap, jobs, progress)
    seconds = work_seconds() - ready
    recording = recorded(controller, world, min(cap, RECORDED), seed, start) if record else None
    return Trials(
        start=batch["start"][:, : task.state_size].copy(),
        steps=batch["steps"].copy(),
        capped=batch["status"] == CAPPED,
        returns=batch["earned"].copy(),
        final_state=batch["state"][:, : task.state_size].copy(),
        broken=broken(batch),
        broken_at=np.where(broken(batch), kept(batch) + 1, 0),
        margins=dict(zip(task.constraints, margins(task, batch).T.copy(), strict=True)),
        seconds=seconds,
        compile_seconds=perf_counter() - began - seconds,
        name=controller.name,
        uncompiled=controller.uncompiled,
        changed=world.described(task),
        measure=measure(task.success),
        recording=recording,
    ), scores(task.success, batch)
