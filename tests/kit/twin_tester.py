"""The five controllers as a textbook would write them, with the task and its random draws given."""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np

from fastcog_kernels.core.rng import random
from twin_learner import push


class Twin:
    def __init__(self, task, region_of, regions, settings, choices, world):
        self.task, self.params, self.region_of = task, SimpleNamespace(**task.params), region_of
        self.s, self.choices, self.world = settings, choices, world
        self.q = np.zeros((regions, len(task.actions)))
        self.updates = np.zeros(self.q.shape, int)
        self.critic, self.investigated = np.zeros(regions), set()
        self.lengths, self.probe_steps = [], 0

    def pick(self, options):
        return options[int(random(self.choices) * len(options))]

    def choose(self, q):
        if self.s.exploration == "softmax":
            weights = np.cumsum(np.exp((q - q.max()) / self.s.temperature))
            return int(np.searchsorted(weights, random(self.choices) * weights[-1], "right"))
        if self.s.exploration == "epsilon-greedy" and random(self.choices) < self.s.explore:
            return self.pick(range(len(q)))
        tied = q >= q.max() - self.s.tie_tolerance * abs(q.max())
        near = np.flatnonzero(
            tied | (q >= q.max() - self.s.delta * (self.s.controller == "active"))
        )
        return self.pick(near) if len(near) > 1 else near[0]

    def step(self, state, action):
        return self.task.step(self.params, state, action, self.world)

    def update(self, j, action, target, rate):
        self.q[j, action] += rate * (target - self.q[j, action])
        self.updates[j, action] += 1

    def reliable(self, k):
        return self.updates[k].max() >= self.s.min_updates

    def trial(self):
        s, state = self.s, self.task.train_start(self.params, self.world)
        history, stack, failed = [], {}, False
        self.trace, self.critic_trace = np.zeros_like(self.q), np.zeros_like(self.critic)
        while not failed and len(history) < s.trial_steps:
            j = self.region_of(state)
            action = self.choose(self.q[j])
            after, reward, failed = self.step(state, action)
            k = self.region_of(after)
            target = reward + (0 if failed else s.gamma * self.q[k].max())
            gate_open = s.controller == "gated-q" and (failed or self.reliable(k))
            if gate_open or s.controller == "q-learning":
                self.update(j, action, target, s.alpha)
            if s.controller == "actor-critic":
                self.criticise(j, action, reward + (0 if failed else s.gamma * self.critic[k]))
            if s.controller == "active" and self.worth_a_look(j, action, target):
                push(stack, j, state, s.stack, lambda: random(self.choices))
            history.append((j, action, reward))
            state = after
        if s.controller == "monte-carlo":
            self.average(history, 0 if failed else self.q[k].max())
        for j in reversed(stack):
            self.investigate(stack[j][0], j)
        self.lengths.append(len(history))

    def average(self, history, value):
        returns = defaultdict(list)
        for j, action, reward in reversed(history):
            value = reward + self.s.gamma * value
            returns[j, action].append(value)
        for (j, action), seen in returns.items():
            self.update(j, action, np.mean(seen), self.s.alpha)

    def criticise(self, j, action, target):
        s, actions = self.s, self.q.shape[1]
        self.trace[j] += (1 - s.actor_decay) * (np.eye(actions)[action] - 1 / actions)
        self.critic_trace[j] += 1 - s.critic_decay
        error = target - self.critic[j]
        self.q += s.alpha * error * self.trace
        self.critic += s.critic_rate * error * self.critic_trace
        self.trace *= s.actor_decay
        self.critic_trace *= s.critic_decay

    def worth_a_look(self, j, action, target):
        old, new = self.q[j], self.q[j].copy()
        new[action] = target
        dropped = (old >= old.max() - self.s.delta) & (new < new.max() - self.s.epsilon)
        surprising = abs(new.max() - old.max()) > self.s.epsilon or dropped.any()
        return random(self.choices) < self.s.coin or surprising or j not in self.investigated

    def investigate(self, start, j):
        profile = [self.mini_trial(start, j, action) for action in range(self.q.shape[1])]
        for action, (value, reliable) in enumerate(profile):
            if reliable:
                samples = min(self.updates[j, action] + 1, self.s.enough_samples)
                self.update(j, action, value, 1 / samples)
        self.investigated.add(j)

    def mini_trial(self, state, j, action):
        earned, discount = 0.0, 1.0
        for _ in range(self.s.timeout):
            state, reward, failed = self.step(state, action)
            self.probe_steps += 1
            earned += discount * reward
            discount *= self.s.gamma if self.s.discount == "stepwise" else 1
            if failed:
                return earned, True
            if (k := self.region_of(state)) != j:
                break
        discount *= self.s.gamma if self.s.discount == "once" else 1
        return earned + discount * self.q[k].max(), self.reliable(k)
