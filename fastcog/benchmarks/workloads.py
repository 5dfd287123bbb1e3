"""The loops that `fastcog bench` times: the pieces of the core, and rollouts.

Each workload prepares itself and gives a function that does some work and says how much.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from fastcog_kernels import microbench
from fastcog_kernels.frozen.trials import run_in_turn

from ..base import purposes
from ..base.inputs import MAX_STEPS
from ..engine.backends import cost_of
from ..engine.backends.devices import simulated
from ..engine.lookups import Population
from ..engine.rollouts import Rollouts, new_trials
from ..engine.trials import Trajectory, trajectory
from ..learning.agent import Learner
from ..learning.settings import set_up
from ..policies.partitions import Prototypes
from ..policies.policy import Policy
from ..tasks.builtin import POLE
from .subjects import Subject

Work = Callable[[], int]

START = (0.1, -0.05, 0.02, 0.1)
RECORDED = 200_000  # steps
TRIAL_STEPS = 1_000_000
BATCH = 256
SEARCH_CAP = 400  # steps in each trial of a population
POLICIES, STARTS = 24, 4  # of a population
GPU_TRIALS, GPU_STEPS = 2**18, 250_000


@cache
def default_policy() -> Policy:
    return Policy.load(Path(__file__).with_name("pole2.json"))


@cache
def small_policy() -> Policy:
    return Policy.load(Path(__file__).with_name("pole28.json"))


@cache
def large_policy() -> Policy:
    """4,096 prototypes that act as the small policy does.

    Half are spread over the extents. Half crowd round its path, where a learner would put them.
    """
    small, rng, half = small_policy(), np.random.default_rng(0), 2048
    extents = np.array(POLE.scale)
    crowd = rng.choice(recorded().states, half) + extents * rng.uniform(-0.02, 0.02, (half, 4))
    points = np.vstack([extents * rng.uniform(-1, 1, (half, 4)), crowd])
    partition = Prototypes(scale=prototypes_of(small).scale, prototypes=points.tolist())
    return Policy(task="pole", partition=partition, action=tuple(map(small.act, points)))


def prototypes_of(policy: Policy) -> Prototypes:
    assert isinstance(policy.partition, Prototypes)
    return policy.partition


@cache
def recorded() -> Trajectory:
    return trajectory(small_policy(), steps=RECORDED, start=START)


class _Balanced(Subject):
    start = START

    def __init__(self) -> None:
        super().__init__(POLE)
        self.cap = TRIAL_STEPS

    def policy(self, size: int) -> Policy:
        return {2: default_policy, 28: small_policy, 4096: large_policy}[size]()

    def trials_for(self, steps: int) -> int:
        return 1


BALANCED = _Balanced()


def physics_step(subject: Subject = BALANCED) -> Work:
    simulator, actions, one = subject.simulator(), subject.recorded.actions, subject.starts(1)
    replay = partial(simulator.call, simulator.kernel(microbench.physics), simulator.params)
    return lambda: replay(one.copy()[0], actions) or len(actions)


def lookup(size: int, subject: Subject = BALANCED) -> Work:
    partition, seen = subject.policy(size).partition, subject.recorded.observations
    kernel = subject.simulator().kernel(microbench.lookups, **partition._bindings())
    data, cells = partition._data(), np.zeros(len(seen), np.int64)
    return lambda: kernel(data, seen, cells) or len(seen)


def trained_learner(subject: Subject) -> Learner:
    """The thesis's learner with 28 prototypes. It trusts its values, which are the policy's."""
    policy = subject.policy(28)
    changes: dict[str, Any] = {"fixed_partition": True, "trial_steps": subject.cap}
    if subject.start:
        changes = policy.settings | {"trial_steps": MAX_STEPS}
    partition = prototypes_of(policy)
    if not subject.task.observes_state:
        states = np.resize(subject.recorded.states, (28, subject.task.state_size))
        partition = Prototypes(**dict(partition) | {"states": states.tolist()})
    settings: Any = set_up(subject.task, "thesis", changes).settings
    learner = Learner(subject.simulator(), settings, 0, partition)
    regions = learner.agent.regions[: learner.prototypes]
    regions["value"] = np.array(policy.values)[list(partition.region)] if policy.values else 0.0
    regions["updates"], regions["investigated"] = settings.min_updates, True
    return learner


def _on_agent(function: Callable, subject: Subject, *args: np.ndarray) -> Work:
    learner = trained_learner(subject)
    kernel = learner.simulator.kernel(function, **learner.bindings)
    return lambda: learner.simulator.call(kernel, learner.agent, *args) or len(args[-1])


def q_update(subject: Subject = BALANCED) -> Work:
    partition, path = subject.policy(28).partition, subject.recorded
    primaries = np.array([partition.region.index(region) for region in partition.region])
    visited = primaries[partition._cells_of(path.observations)]
    return _on_agent(microbench.q_updates, subject, visited, path.actions[:-1])


def investigation(subject: Subject = BALANCED) -> Work:
    states = subject.recorded.states
    some = states if subject.start else states[: len(states) // 20]  # it may have many actions
    return _on_agent(microbench.investigations, subject, some)


def learning_step(head_start: int = 0, subject: Subject = BALANCED) -> Work:
    """Figure 32. The pole's is one long safe trial, of which `head_start` steps have gone."""
    learner = trained_learner(subject)
    run = learner.run
    if subject.start:
        run.state, run.in_trial = subject.start, True

    def work(steps: int = 5 * subject.steps) -> int:
        before = run.steps + run.probe_steps
        while run.steps + run.probe_steps < before + steps:  # it pauses after a long trial
            learner.advance(MAX_STEPS, int(before + steps))
        if subject.start and run.trials:
            raise RuntimeError("the benchmark's learner dropped the pole")
        return int(run.steps + run.probe_steps - before)

    work(head_start or 1)
    return work


def frozen_step(size: int, subject: Subject = BALANCED) -> Work:
    """One trial at a time, from scratch, with the indexing of the policy included."""
    simulator, policy = subject.simulator(), subject.policy(size)
    batch = subject.starts(subject.trials_for(subject.steps))

    def work() -> int:
        score = Rollouts(simulator, policy)
        if len(batch) == 1:
            return score.run(batch.copy(), subject.cap)
        in_turn = simulator.kernel(run_in_turn, **score.bindings)
        return sum(simulator.drive(in_turn, score.field, batch.copy(), subject.cap))

    return work


def _gpu_batch(subject: Subject) -> tuple[int, int]:
    """Trials that fill a GPU, and the steps of each. Numba's simulator only shows that they run."""
    return (16, 100) if simulated() else (GPU_TRIALS, min(subject.cap, GPU_STEPS))


def frozen_batch(size: int, subject: Subject = BALANCED, device: str = "cpu") -> Work:
    if device == "cuda":
        trials, cap = _gpu_batch(subject)
    else:
        steps = (20 if cost_of(subject.task).cheap else 2) * subject.steps
        trials = max(min(subject.trials_for(steps), 2**16), BATCH)
        cap = min(subject.cap, steps // BATCH)
    simulator, policy = subject.simulator(device), subject.policy(size)
    batch = subject.starts(trials)
    return lambda: Rollouts(simulator, policy).run(batch.copy(), cap)


def population(subject: Subject = BALANCED, device: str = "cpu") -> Work:
    """Generations of a search near the policy of two prototypes, each made ready and run."""
    if device == "cuda":
        trials, cap = _gpu_batch(subject)
        rounds, size = 1, trials // STARTS
    else:
        cap = min(subject.cap, SEARCH_CAP, subject.steps // STARTS // 10)
        rounds, size = 100 if cost_of(subject.task).cheap else 1, POLICIES
    simulator, policy, starts = subject.simulator(device), subject.policy(2), subject.starts(STARTS)
    near, action = prototypes_of(policy), np.tile(policy.action, (size, 1))
    shape = rounds, size, *np.shape(near.prototypes)
    nudges = np.random.default_rng(0).uniform(-0.01, 0.01, shape) * near.scale
    generations = [Population(near.scale, near.period, x + near.prototypes, action) for x in nudges]
    return lambda: sum(int(Rollouts(simulator, x)(starts, cap)["steps"].sum()) for x in generations)


def under_laws(policies: int, size: int, starts: int, subject: Subject = BALANCED) -> Work:
    """Batches of policies with `size` laws each, made ready and run."""
    simulator, given = subject.laws(policies, size)
    batch = new_trials(simulator.task, starts, 0, purposes.TRIAL)
    cap = max(min(simulator.task.success.steps, subject.steps // (policies * starts)), 1)
    rounds = range(10 if cost_of(simulator.task).cheap else 1)
    return lambda: sum(int(Rollouts(simulator, given)(batch, cap)["steps"].sum()) for _ in rounds)


WORKLOADS: dict[str, Callable[..., Work]] = {
    "physics-step": physics_step,
    "lookup": partial(lookup, 28),
    "lookup-4096": partial(lookup, 4096),
    "q-update": q_update,
    "investigation": investigation,
    "learning-step": learning_step,
    "frozen-step": partial(frozen_step, 28),
    "frozen-step-4096": partial(frozen_step, 4096),
    "frozen-batch": partial(frozen_batch, 28),
    "frozen-batch-2": partial(frozen_batch, 2),
    "score-population": population,
    "frozen-batch-law": partial(under_laws, 1, 1, BATCH),
    "score-laws": partial(under_laws, POLICIES, 4, 1),
}
