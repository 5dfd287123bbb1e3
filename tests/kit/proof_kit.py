"""Small plants whose parameters make them safe or not, and proofs against their trials.

For a long campaign:  PYTHONPATH=tests/kit python -m proof_kit FIRST LAST
"""

import math
import sys
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

import numpy as np

import fastcog
from fastcog.policies.policy import open_policy
from fastcog.proofs import proving, verifying
from fastcog.proofs.claims import Unprovable
from fastcog_kernels.core.rng import streams


def line(p, state, action, rng):
    """It fails beyond the edge, and on leaving the hole."""
    (x,) = state
    after = p.keep * x + p.push * (1 - 2 * action) + p.drift + fastcog.uniform(rng, -p.wind, p.wind)
    ended = abs(after) > p.edge or abs(x - p.hole) < p.width
    return (after,), -1.0 * ended, ended


LINE = fastcog.Task(
    name="line",
    step=line,
    extents={"x": 1},
    actions=2,
    params={"keep": 1, "push": 0.1, "drift": 0, "wind": 0, "edge": 1, "hole": 0, "width": 0},
    train_start=[(-0.5, 0.5)],
    success=fastcog.Survive(200),
)
CENTRING = fastcog.Policy(
    task=LINE, partition=fastcog.Prototypes(scale=[1], prototypes=[[-1], [1]]), action=[0, 1]
)


def means(seconds=1e6, megabytes=2000, jobs=1, progress=None):
    return verifying.means_of(seconds, megabytes, jobs, progress)


def claim(policy=CENTRING, starts=None, steps=None, goal=False, task=None, **settings):
    return verifying.claim_of(*open_policy(policy, task), starts, steps, goal, settings)[0]


def proof(*args, **fields):
    """With no search for a failure, so that only the prover stands in the way of a false claim."""
    return proving.prove(claim(*args, **fields), means())


def swing(p, state, inputs, rng):
    """A pendulum in a wind, with a set-point that stays and a flag that is whole."""
    angle, speed, target, was_fast = state
    push = inputs[0] + fastcog.uniform(rng, -p.wind, p.wind) - p.brake * was_fast * speed
    speed += 0.2 * (push + p.gravity * math.sin(angle))
    angle += 0.2 * speed
    return (angle, speed, target, abs(speed) > 0.2), 0.0, abs(angle) > p.edge


SWING = fastcog.Task(
    name="swing",
    step=swing,
    observe=lambda state: (state[0] - state[2], state[1]),
    state_names=["angle", "speed", "target", "was_fast"],
    extents={"error": 1, "speed": 1},
    inputs={"torque": 2},
    params={"gravity": 0.5, "wind": 0, "brake": 0, "edge": 10},
    train_start=[(-0.3, 0.3), (-0.3, 0.3), 0, 0],
)


def any_case(seed):
    """A policy of up to three laws for `SWING`, its starts, and its settings."""
    random = np.random.default_rng(seed)
    count = random.integers(1, 4)
    laws = [
        fastcog.Law(offset=[random.normal(0, 0.05)], gains=[-random.uniform(1.3, 2.2, 2)])
        for _ in range(count)
    ]
    points = random.normal(0, 0.3, (count, 2)).tolist()
    partition = fastcog.Prototypes(scale=[1, 1], prototypes=points)
    policy = fastcog.Policy(task=SWING, partition=partition, action=range(count), laws=laws)
    starts = {name: sorted(random.normal(0, 0.3, 2).tolist()) for name in ("angle", "speed")}
    settings = {"wind": random.choice([0, 0.1]), "brake": random.choice([0, 0.3])}
    # One more variable at most, to keep it quick.
    starts |= {"target": (0, 0.2)} if seed % 4 == 1 else {}
    settings |= [{}, {}, {"delay": 1}, {"gravity": "0.2:0.6"}][seed % 4]
    return policy, starts, settings


def worst_angle(case, steps, random):
    """The largest that the task's own Python reaches, with the wind at its ends."""
    world, worst, rng = case.world, 0.0, streams(1, 0)[0]
    for _ in range(40):
        drawn = {name: random.choice(ends) for name, ends in world.conditions.ranges.items()}
        p = SimpleNamespace(**world.params | drawn | {"wind": 0.0})
        state = [np.interp(random.uniform(-2, 2), (-1, 1), ends) for ends in case.starts]
        seen, gust = [SWING.observe(state)] * (world.conditions.delay or 0), 0.0
        for _ in range(steps):
            seen.append(SWING.observe(state))
            if not gust or random.random() < 0.1:
                gust = random.choice([-1, 1])
            torque = case.policy(seen.pop(0))[0] + gust * world.params["wind"]
            state = swing(p, state, (torque,), rng)[0]
            worst = max(worst, abs(state[0]))
    return worst


def margins_proved(seed, seconds=1e6):
    """Whether each is proved: an edge just within the worst trial's reach, and one far beyond."""
    policy, starts, settings = any_case(seed)
    steps = [None, None, 3][seed % 3]
    case = claim(policy, starts, steps, **settings)
    worst, found = worst_angle(case, steps or 25, np.random.default_rng(seed)), []
    for share in 1 - 1e-9, 1.5:
        found.append(False)
        with suppress(Unprovable):
            case = claim(policy, starts, steps, **settings, edge=share * worst)
            proving.check(proving.prove(case, means(seconds)), means())
            found[-1] = True
    return tuple(found)


def escapes(found, points, random):
    """How many corners of a proof's cells do not come to one of its cells within a round."""
    (case, plan), cells, rng = found[:2], np.concatenate(found.rounds), streams(1, 0)[0]
    p, marked, count = SimpleNamespace(**case.world.params | {"wind": 0.0}), set(cells.tolist()), 0
    weights, offsets = plan.forward[:, :-1], plan.forward[:, -1]
    for place in np.transpose(np.unravel_index(random.choice(cells, points), plan.counts)):
        corner = place + np.append(random.choice([1e-6, 1 - 1e-6], 3), 0)
        state = np.linalg.solve(weights, corner - offsets).tolist()
        gust = random.choice([-1, 1]) * case.world.params["wind"]
        for _ in range(plan.length):
            state = swing(p, state, (case.policy(SWING.observe(state))[0] + gust,), rng)[0]
            place = np.floor(weights @ state + offsets + [0, 0, 0, 0.5]).astype(int)
            if np.ravel_multi_index(place, plan.counts, mode="clip") in marked:
                break
        else:
            count += 1
    return count


def escapes_in(seed, points, seconds=1e6):
    """For a case with no delay or range, and with a set-point."""
    policy, starts, settings = any_case(4 * seed + 1)
    found = proving.prove(claim(policy, starts, **settings), means(seconds))
    return escapes(found, points, np.random.default_rng(seed))


if __name__ == "__main__":
    seeds, escaped = range(*map(int, sys.argv[1:])), Counter()
    print("margins proved:", Counter(margins_proved(seed, 0.5) for seed in seeds))
    for seed in seeds:
        with suppress(Unprovable):
            escaped[escapes_in(seed, 500, 0.5)] += 1
    print("proofs, by their escapes:", escaped)
