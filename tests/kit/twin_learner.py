"""Figures 32 to 36 in slow, plain Python. It borrows a step and random streams."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Region:
    primary: int
    q: list
    updates: list
    investigated: bool = False


def preferred(q, tolerance):
    return {a for a, value in enumerate(q) if value >= max(q) - tolerance}


def surprising(q, action, new, epsilon, delta):
    q_new = [new if a == action else value for a, value in enumerate(q)]
    changed = abs(max(q_new) - max(q)) > epsilon
    return changed or not preferred(q, delta) <= preferred(q_new, epsilon)


def compatible(q1, q2, epsilon, delta):
    third = delta if delta <= epsilon / 2 else 0
    return (
        abs(max(q1) - max(q2)) <= delta
        and preferred(q1, epsilon) == preferred(q2, epsilon)
        and preferred(q1, third) == preferred(q2, third)
    )


def push(stack, region, state, keeps, random):
    """The stack is a dict, oldest first, of each region's state and its number of pushes."""
    held, pushes = stack.pop(region, (state, 0))
    lucky = keeps == "random" and pushes and random() * (pushes + 1) < 1
    stack[region] = state if keeps == "latest" or lucky else held, pushes + 1


@dataclass
class Twin:
    s: object  # the settings
    actions: int
    start: object  # () -> state
    step: object  # (state, action) -> state, reward, terminal
    nearest: object  # (prototypes, state) -> index
    distance: object  # (state, state) -> float, for remembered transitions
    alike: object  # (state, state) -> whether the agent sees no difference
    random: object  # () -> float
    prototypes: list = field(default_factory=list)
    regions: list = field(default_factory=list)  # one entry a prototype; merged ones share it
    memory: list = field(default_factory=list)
    lengths: list = field(default_factory=list)
    returns: list = field(default_factory=list)
    sizes: list = field(default_factory=list)  # regions and prototypes, as each trial ends
    events: set = field(default_factory=set)
    probe_steps: int = 0
    recalls: int = 0
    terminals: int = 0
    extractions: int = 0

    def __post_init__(self):
        self.targets = {0.0}
        self.epsilon, self.delta = self.s.epsilon, self.s.delta

    def region(self, state):
        return self.regions[self.nearest(self.prototypes, state)]

    def source(self, region):
        return any(n >= self.s.min_updates for n in region.updates)

    def prototype(self, region):
        return all(n >= self.s.min_updates for n in region.updates)

    def choose(self, q):
        if self.s.explore and self.random() < self.s.explore:
            return int(self.random() * self.actions)
        best = sorted(preferred(q, self.delta) | preferred(q, self.s.tie_tolerance * abs(max(q))))
        return best[int(self.random() * len(best))] if len(best) > 1 else best[0]

    def update(self, region, action, target, rate):
        value = region.q[action] + rate * (target - region.q[action])
        region.q[action] = value if abs(value) > 1e-200 else 0.0
        region.updates[action] += 1
        self.targets = {min(target, *self.targets), max(target, *self.targets)}

    def add(self, state, q, updates=1):
        parent = self.memory[self.nearest(self.prototypes, state)] if self.prototypes else {}
        self.memory.append({action: list(kept) for action, kept in parent.items()})
        self.regions.append(Region(len(self.prototypes), list(q), [updates] * self.actions))
        self.prototypes.append(state)

    def trial(self):
        state, stack, steps, terminal = self.start(), {}, 0, False
        self.returns.append(0.0)
        if not self.prototypes:
            self.add(state, [0.0] * self.actions, updates=0)
        extract = not self.s.fixed_partition and (len(self.lengths) + 1) % self.s.fe_interval == 0
        while not terminal and steps < self.s.trial_steps:
            previous, j = state, self.region(state)
            action = self.choose(j.q)
            state, reward, terminal = self.step(previous, action)
            steps += 1
            self.returns[-1] += reward
            kept = self.memory[self.nearest(self.prototypes, previous)].setdefault(action, [])
            kept.append((previous, state, reward, terminal))
            k = self.region(state)
            new = reward if terminal else reward + self.s.gamma * max(k.q)
            timed_out = self.s.trust_timeouts and steps == self.s.trial_steps
            reliable = terminal or self.source(k) or timed_out
            surprise = surprising(j.q, action, new, self.epsilon, self.delta)
            if self.s.investigation == "none":
                if extract and surprise and self.prototype(j) and self.may_leave(previous):
                    j.updates = [min(n, 1) for n in j.updates]
                    self.leave(previous, [new if a == action else q for a, q in enumerate(j.q)])
                    self.extracted()
                elif reliable:
                    self.update(j, action, new, self.s.alpha)
                continue
            if reliable:
                self.update(j, action, new, self.s.alpha)
            if self.random() < self.s.coin or surprise or not j.investigated:
                push(stack, j, previous, self.s.stack, self.random)
        self.lengths.append(steps)
        self.sizes.append((len(set(self.regions)), len(self.prototypes)))
        self.terminals += terminal
        if self.s.scale_tolerances and (span := max(self.targets) - min(self.targets)):
            self.epsilon, self.delta = self.s.epsilon * span, self.s.delta * span
        for state, _ in reversed(stack.values()):
            if extract:
                self.update_representation(state)
            else:
                self.absorb(self.region(state), self.investigate(state, self.region(state)))

    def recall(self, state, action):
        kept = self.memory[self.nearest(self.prototypes, state)].get(action)
        if not kept:
            self.events.add("untried")
            return None
        self.recalls += 1
        ring = sorted(range(len(kept))[-64:], key=lambda n: n % 64)
        before, after, reward, terminal = min(
            (kept[n] for n in ring), key=lambda item: self.distance(state, item[0])
        )
        moved = tuple(x + (b - a) for x, a, b in zip(state, before, after, strict=True))
        return moved, reward, terminal

    def mini_trial(self, state, region, action):
        earned, discount = 0.0, 1.0
        for _ in range(self.s.timeout):
            if self.s.investigation == "remembered":
                outcome = self.recall(state, action)
            else:
                outcome = self.step(state, action)
                self.probe_steps += 1
            if outcome is None:
                return 0.0, False
            state, reward, terminal = outcome
            earned += discount * reward
            discount *= self.s.gamma if self.s.discount == "stepwise" else 1
            if terminal:
                return earned, True
            if self.region(state) is not region:
                break
        discount *= self.s.gamma if self.s.discount == "once" else 1
        return earned + discount * max(self.region(state).q), self.source(self.region(state))

    def investigate(self, state, region):
        region.investigated = True
        return [self.mini_trial(state, region, action) for action in range(self.actions)]

    def absorb(self, region, profile):
        for action, (value, reliable) in enumerate(profile):
            if reliable:
                rate = 1 / min(region.updates[action] + 1, self.s.enough_samples)
                self.update(region, action, value, rate)

    def compatible(self, q1, q2):
        delta = self.epsilon if self.s.compatibility == "figure-36" else self.delta
        return compatible(q1, q2, self.epsilon, delta)

    def should_split(self, first, second):
        reliable = all(reliable for _, reliable in first + second)
        return reliable and not self.compatible([q for q, _ in first], [q for q, _ in second])

    def repeats(self, state):
        """The prototypes that look just like a state."""
        return [n for n, prototype in enumerate(self.prototypes) if self.alike(state, prototype)]

    def may_leave(self, state):
        if same := self.repeats(state):
            self.events.add("repeat")
            return self.region(state).primary not in same
        if len(self.prototypes) == self.s.max_prototypes:
            self.events.add("limit")
        return len(self.prototypes) < self.s.max_prototypes

    def leave(self, state, q):
        if same := self.repeats(state):
            self.events.add("repeat detached")
            self.regions[same[0]] = Region(same[0], q, [1] * self.actions)
        else:
            self.add(state, q)

    def update_representation(self, state):
        j, near = self.region(state), self.nearest(self.prototypes, state)
        s = self.investigate(state, j)
        sp = self.investigate(self.prototypes[j.primary], j)
        self.absorb(j, sp)
        if not (self.should_split(s, sp) and self.prototype(j) and self.may_leave(state)):
            self.absorb(j, s)
        elif self.repeats(state):
            j.updates = [min(n, 1) for n in j.updates]
            self.leave(state, [q for q, _ in s])
        else:
            j.updates = [min(n, 1) for n in j.updates]
            sp2 = self.investigate(self.prototypes[near], j) if near != j.primary else None
            detach = sp2 is not None and self.should_split(sp, sp2)
            added = not (detach and not self.should_split(s, sp2))
            self.events.add(("add" if added else "") + ("detach" if detach else ""))
            if added:
                self.add(state, [q for q, _ in s])
            if detach:
                self.regions[near] = Region(near, [q for q, _ in sp2], [1] * self.actions)
                if not added:
                    self.absorb(self.regions[near], s)
        self.extracted()

    def profiles_agree(self, profiles, j, k):
        if j not in profiles or k not in profiles:
            return False
        reliable = all(reliable for _, reliable in profiles[j] + profiles[k])
        return reliable and not self.should_split(profiles[j], profiles[k])

    def extracted(self):
        self.extractions += 1
        if self.extractions % self.s.consolidate_trigger:
            return
        primaries = [r for i, r in enumerate(self.regions) if r.primary == i]
        profiles = {}
        for region in primaries:
            if self.s.investigation != "none" and any(region.updates):
                profiles[region] = self.investigate(self.prototypes[region.primary], region)
                self.absorb(region, profiles[region])
        waiting = list(filter(self.prototype, primaries))
        while waiting:
            j = waiting.pop(0)
            for k in [k for k in waiting if self.compatible(j.q, k.q)]:
                if self.s.investigation != "none" and not self.profiles_agree(profiles, j, k):
                    self.events.add("merge refused")
                    continue
                self.events.add("merge")
                waiting.remove(k)
                self.regions = [j if region is k else region for region in self.regions]
