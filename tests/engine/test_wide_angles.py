"""Lanes begin without the reduction of angles. That must never show in a result."""

import math

import numpy as np

import fastcog
from fastcog.engine.backends import simulator_for
from fastcog.engine.lookups import Population
from fastcog.engine.rollouts import Rollouts, new_trials


def guarded_cosine(angle):
    try:
        return math.cos(angle)
    except Exception:
        return 100.0


def turning(p, state, action, rng):
    angle, total = state
    angle += fastcog.uniform(rng, 0.0, 0.05) * (1 + action)
    return (angle, total + guarded_cosine(9 * angle)), math.sin(angle), angle > 1.2


def test_a_step_that_meets_a_wide_angle_is_taken_once():
    task = fastcog.Task(step=turning, extents={"angle": 1, "total": 9}, actions=2)
    points = np.array([[[0.0, 0], [0.5, 0]]])
    policy = Population((1.0, 9.0), None, points, np.array([[0, 1]]))
    starts = new_trials(task, 70, 0, start=(0.0, 0.0))
    for cap in range(18, 40):  # so that some trials end at the very step that faults
        score = Rollouts(simulator_for(task, {}), policy)
        alone, together = starts.copy(), starts.copy()
        steps = sum(score.run(alone[index : index + 1], cap) for index in range(len(alone)))
        assert not score.field.lanes["wide"]
        assert score.run(together, cap) == steps == alone["steps"].sum()
        assert score.field.lanes["wide"]
        assert together.tobytes() == alone.tobytes()
