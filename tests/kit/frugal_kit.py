"""The default learner's parts, set up as a run would, and a plant whose best law is known."""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_discrete_are

import fastcog
from fastcog.engine.backends import simulator_for
from fastcog.learning.budget import Budget
from fastcog.learning.frugal.candidate import Candidate
from fastcog.learning.frugal.race import Race
from fastcog.learning.frugal.space import Space
from fastcog.learning.settings import set_up
from toy_tasks import toy


def race_on(task, seed=0, **settings):
    setup = set_up(fastcog.get_task(task), changes=settings)
    simulator = simulator_for(setup.conditioned, setup.params)
    return Race(Budget(simulator, seed, setup.settings.max_steps, 10**9), setup)


def candidate_of(race, points, action):
    space = Space.of(race.budget.simulator.task)
    return Candidate.blank(space, np.array(points, float), np.array(action))


def outcome(result):
    """Everything about a run but its timings."""
    numbers = {name: repr(x) for name, x in result.to_dict().items() if "seconds" not in name}
    return result.policy, numbers, {name: x.tolist() for name, x in result.curve.items()}


def tilt(p, state, inputs, rng):
    """An unstable mass, to be held at `p.at` by the steady force `p.load`."""
    x, v, u = state[0] - p.at, state[1], inputs[0] - p.load
    after = state[0] + 0.2 * v, v + 0.2 * (x + u)
    return after, -(x * x + 0.3 * v * v + 0.1 * u * u), False


def tilted(at=0.0, load=0.0, **fields):
    task = toy(
        tilt,
        extents={"x": 4, "v": 4},
        actions=None,
        inputs={"force": 6},
        params={"at": at, "load": load},
        test_start=[(at - 0.5, at + 0.5), (-0.5, 0.5)],
        success=fastcog.Return(steps=15),
    )
    return replace(task, **fields)


def _gains():
    a, b = np.array([[1, 0.2], [0.2, 1]]), np.array([[0], [0.2]])
    p = solve_discrete_are(a, b, np.diag([1, 0.3]), [[0.1]])
    return -np.linalg.solve(0.1 + b.T @ p @ b, b.T @ p @ a)[0]


TILT, GAINS = tilted(), _gains()


def one_law(task=TILT, gains=GAINS):
    """By default the task's regulator."""
    offset = task.params["load"] - gains[0] * task.params["at"]
    partition = fastcog.Prototypes(scale=[1, 1], prototypes=[[0, 0]])
    law = fastcog.Law(offset=[offset], gains=[gains.tolist()])
    return fastcog.Policy(task=task, partition=partition, action=[0], laws=[law])


def mean_return(policy, task=TILT):
    return fastcog.trial(policy, task=task, trials=100, seed=99).returns.mean()


def cost_ratio(policy, task=TILT):
    """Over the regulator's."""
    return mean_return(policy, task) / mean_return(one_law(task), task)
