"""Legal Gymnasium environments, each odd in one way, and ways to run policies on them."""

import random
from functools import cache

import gymnasium
import numpy as np
from gymnasium import spaces

from fastcog import Policy, Prototypes, get_task
from fastcog.policies.policy import task_fields

SHORT = {"max_trials": 60, "max_steps": 5000, "fe_interval": 2}  # the survey takes half


@cache
def task(name):
    return get_task(f"gym:{name}")


def register(name, entry, **options):
    gymnasium.register(name, entry, **{"max_episode_steps": 12, "reward_threshold": -5.5} | options)


def always(action, on):
    on, size = on.with_controls(on.default_controls), len(on.extents)
    partition = Prototypes(scale=(1,) * size, prototypes=[(0,) * size])
    return Policy(**task_fields(on), partition=partition, action=[action])


def play(env, policy, seed=None):
    """An episode's return and length, by Gymnasium's interface alone."""
    seen, total, steps, over = env.reset(seed=seed)[0], 0.0, 0, False
    while not over:
        seen, reward, terminated, truncated, _ = env.step(policy(seen))
        total, steps, over = total + reward, steps + 1, terminated or truncated
    return total, steps


class Corridor(gymnasium.Env):
    """Actions -1 and 0 walk left and right, with noise. The far end is the goal."""

    action_space = spaces.Discrete(2, start=-1)
    calls = 0

    def __init__(self, bound=np.inf):
        self.observation_space = spaces.Box(-bound, bound, (1, 2))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0
        return self.seen(), {}

    def seen(self):
        return np.array([[self.x, 3]], np.float32)

    def step(self, action):
        assert self.action_space.contains(action)
        Corridor.calls += 1
        self.x = max(self.x + 2 * action + 1 + self.np_random.uniform(-0.1, 0.1), 0.0)
        return self.seen(), -1, self.x > 4.5, False, {}


class Sealed(Corridor):
    """Shows its position, but keeps the true one out of reach, as a physics engine does."""

    def reset(self, *, seed=None, options=None):
        self.engine = {"x": 0}
        return super().reset(seed=seed)

    def step(self, action):
        self.x = self.engine["x"]
        outcome = super().step(action)
        self.engine["x"] = self.x
        return outcome


class Tape(Corridor):
    """Never ends, but truncates itself when its tape runs out, and cannot go on."""

    def __init__(self, length=7):
        super().__init__()
        self.tape = [-1.0] * length

    def reset(self, *, seed=None, options=None):
        self.clock = 0
        return super().reset(seed=seed)

    def step(self, action):
        reward, self.clock = self.tape[self.clock], self.clock + 1
        return super().step(action)[0], reward, False, self.clock == len(self.tape), {}


class Fenced(Corridor):
    """Truncates as soon as it walks into the near wall."""

    def step(self, action):
        return *super().step(action)[:3], self.x == 0, {}


class Bonus(Corridor):
    """Pays once for a run of 90 steps to the right, which no random walk makes."""

    def reset(self, *, seed=None, options=None):
        self.paid = False
        return super().reset(seed=seed)

    def step(self, action):
        Corridor.calls += 1
        self.x = 0 if action else self.x + 1
        due, self.paid = self.x >= 90 and not self.paid, self.paid or self.x >= 90
        return self.seen(), float(due), False, False, {}


class Legacy(Corridor):
    """Takes its rare noise from NumPy's older generator, whose seeds have 32 bits."""

    def reset(self, *, seed=None, options=None):
        self.source = np.random.RandomState(seed)
        return super().reset(seed=seed)

    def step(self, action):
        self.x += self.source.random() < 1e-9
        return super().step(action)


class Stray(Corridor):
    """Noise so rare that it never shows, from a generator that a seed may not reach."""

    shared = np.random.default_rng()

    def __init__(self, source):
        super().__init__()
        self.source = source
        self.own = np.random.default_rng() if source == "own" else None

    def reset(self, *, seed=None, options=None):
        if self.source == "seeded":
            np.random.seed(seed)
        return super().reset(seed=seed)

    def step(self, action):
        sources = {"python": random, "own": self.own, "class": self.shared}
        self.x += sources.get(self.source, np.random).random() < 1e-9
        return super().step(action)


class Spaced(gymnasium.Env):
    """Shows samples of any space, and keeps what it showed and was given."""

    log = []

    def __init__(self, shown, taken):
        self.observation_space, self.action_space = shown, taken

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.show(), {}

    def show(self):
        self.shown = [self.observation_space.sample()]
        return self.shown[0]

    def step(self, action):
        assert self.action_space.contains(action)
        Spaced.log.append((self.shown[0], action))
        return self.show(), np.zeros(1), False, False, {}


register("Corridor-v0", Corridor)
register("Huge-v0", Corridor, kwargs={"bound": 1e30})
register("Bounded-v0", Corridor, kwargs={"bound": 8})
register("Sealed-v0", Sealed)
register("Tape-v0", Tape, max_episode_steps=None, reward_threshold=None)
register("LongTape-v0", Tape, max_episode_steps=None, kwargs={"length": 1234})
register("Fenced-v0", Fenced, reward_threshold=-0.5)
register("Bonus-v0", Bonus, max_episode_steps=200, reward_threshold=0.9)
register("Legacy-v0", Legacy)
