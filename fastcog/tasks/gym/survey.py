"""What a short random run shows of an environment, and whether its state can be restored."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np

from fastcog_kernels.core.records import Action, State

from ...base.inputs import LARGEST, MAX_DIMENSIONS, InputError
from ..own.places import explained
from . import inner, repeatability
from .instance import Instance, Transition, nearly_equal
from .recipe import Recipe
from .spaces import Bound

WALK = 2000  # random steps
REPLAYS = 400  # of those steps, repeated from restored states
FEWEST_REPLAYS = 10  # that may show restoring to work
OPENING = 50  # steps at the start of an episode, compared between runs from one seed
SEED_CHECKS = 5 * OPENING
FULL = WALK + REPLAYS + SEED_CHECKS  # the most steps that a survey takes
STARTS = 16  # resets that are only looked at
STATES = 600  # of the walk, kept to begin training trials at
LONGEST = 1000  # steps in an episode, where the environment sets no limit
PERSISTENCE = 0.8  # the chance of repeating an action, which carries a walk further
LOOSE = 100  # a declared range this many times wider than what is seen says nothing of scale
LAG = 0.05  # of a variable's range: how far MuJoCo's observation may trail its state

Attributes = tuple[inner.Attribute, ...]


class Findings(NamedTuple):
    """The defaults assume nothing of the environment, and are enough to reset and step it."""

    extents: list[tuple[float, float]]
    allowance: int | None = None  # the steps that the survey could take, or None before it
    steps: int = 0  # that it took
    worst: float = inf  # the least that one of its episodes earned
    truncations: frozenset[int] = frozenset()  # the lengths of the episodes that were truncated
    terminates: bool = False  # whether most episodes reached a terminal state
    attributes: Attributes = ()  # that hold the state, if restoring them works
    observed: bool = False  # whether the observation is just those attributes
    derived: bool = False  # whether it is worked out from them, and so is no part of the state
    states: Sequence[State] = ()  # some that the walk reached
    reseedable: bool = False  # whether setting np_random does all that a seed does
    notes: tuple[str, ...] = ()


class Visit(NamedTuple):
    seen: State
    sample: inner.Sample
    chance: tuple
    action: int
    outcome: State


def _random_actions(total: int) -> Iterator[int]:
    rng = np.random.default_rng(0)
    while True:
        yield from [int(rng.integers(total))] * int(rng.geometric(1 - PERSISTENCE))


class Surveyor:
    """Its seeds are fixed, so what it finds depends only on the steps that it is allowed."""

    def __init__(self, recipe: Recipe, move: Callable[[Action], Any], actions: int) -> None:
        self.recipe, self.move, self.actions, self.steps = recipe, move, actions, 0
        self.walker = Instance(recipe)
        self.global_noise = repeatability.global_noise()
        self.visits: list[Visit] = []
        self.endings: list[bool] = []
        self.worst = inf
        self.truncations: set[int] = set()

    def survey(self, bounds: Sequence[Bound], allowance: int) -> Findings:
        checks_seeds = allowance >= 4 * SEED_CHECKS
        share = (allowance - SEED_CHECKS * checks_seeds) / (FULL - SEED_CHECKS)
        walker = self.walker
        starts = [(walker.reset(WALK + n), inner.numeric(walker.stack)) for n in range(STARTS)]
        self.walk(int(WALK * share))
        drew = self.drew_global_noise()
        reseedable = checks_seeds and self._reseedable()

        seen, samples = zip(*(visit[:2] for visit in self.visits), *starts, strict=True)
        last = self.steps + int(REPLAYS * share)
        for attributes in inner.choices(inner.changing(list(samples))):
            inside = [inner.numbers(sample, attributes) for sample in samples]
            observed = nearly_equal(inside, seen)
            derived = not observed and self.derives(attributes, inside, seen)
            both = [a + b for a, b in zip(seen, inside, strict=True)]
            states = list(seen) if observed else inside if derived else both
            if len(states[0]) > MAX_DIMENSIONS:
                obstacle = f"it has over {MAX_DIMENSIONS} numbers"
            else:
                obstacle = self.obstacle_to_restoring(attributes, inside, last - self.steps)
            if not obstacle:
                break

        notes = [f"The environment's state was not restored, as {obstacle}."] if obstacle else []
        if checks_seeds:
            notes += repeatability.notes(walker, lambda: Instance(self.recipe), self.opening, drew)
        return Findings(
            extents=_extents(bounds, seen),
            allowance=allowance,
            steps=self.steps,
            worst=self.worst,
            truncations=frozenset(self.truncations),
            terminates=2 * sum(self.endings) > len(self.endings),
            attributes=() if obstacle else attributes,
            observed=observed,
            derived=derived,
            states=states[: len(self.visits) : ceil(len(self.visits) / STATES) or 1],
            reseedable=reseedable,
            notes=tuple(notes),
        )

    def walk(self, steps: int) -> None:
        """Only `reset` and `step`. With no time limit, one episode may take the whole walk."""
        walker, actions = self.walker, _random_actions(self.actions)
        while self.steps < steps:
            seen, began = walker.reset(self.steps), self.steps
            last = min(began + LONGEST, steps) if walker.clocks else steps
            while self.steps < last and not walker.ended:
                sample, chance = inner.numeric(walker.stack), walker.chance()
                outcome = self.step(walker, action := next(actions))
                self.visits.append(Visit(seen, sample, chance, action, outcome))
                seen = outcome[:-2]
            self.worst = min(self.worst, sum(visit.outcome[-2] for visit in self.visits[began:]))
            self.endings.append(bool(outcome[-1]))
            if walker.ended and not outcome[-1]:
                self.truncations.add(self.steps - began)

    def step(self, instance: Instance, action: Action) -> State:
        self.steps += 1
        return instance.step(self.move(action))

    def opening(self, instance: Instance) -> list[State]:
        actions = islice(_random_actions(self.actions), OPENING)
        return [self.step(instance, action) for action in actions if not instance.ended]

    def drew_global_noise(self) -> bool:
        return self.global_noise != repeatability.global_noise()

    def _reseedable(self) -> bool:
        walker = self.walker
        seeded = [walker.reset(1), *self.opening(walker)]
        if self.drew_global_noise() or any(repeatability.own_generators(walker)):
            return False
        walker.reset(2)
        walker.noise.state = np.random.PCG64(1).state
        return seeded == [walker.reset(None), *self.opening(walker)]

    def derives(self, attributes: Attributes, inside: list[State], seen: Sequence[State]) -> bool:
        """Whether MuJoCo gives the observation from these attributes alone.

        It shows positions and forces from just before a step's end, so the match is not exact.
        """
        if not self.walker.mujoco:
            return False
        try:
            viewer = Instance(self.recipe, attributes)
            errors = np.abs(np.subtract([viewer.view(x) for x in inside[:STATES]], seen[:STATES]))
        except Exception:  # a wrapper may show what one state cannot give
            return False
        return bool((np.median(errors, axis=0) <= LAG * np.ptp(seen, axis=0)).all())

    def obstacle_to_restoring(self, attributes: Attributes, inside: list[State], count: int) -> str:
        """Repeat the walk's steps out of order in a second copy, with many of its endings."""
        if count < FEWEST_REPLAYS:
            return "max_steps left too few steps to test that"
        if not attributes:
            return "none of its numeric attributes was seen to change"
        order = np.random.default_rng(0).permutation(len(self.visits))
        endings = [index for index in order if self.visits[index].outcome[-1]][: count // 8]
        try:
            spare = Instance(self.recipe, attributes)
            for index in [*endings, *order][:count]:
                known = Transition(inside[index], *self.visits[index][2:])
                spare.restore(known)
                if not nearly_equal(self.step(spare, known.action), known.outcome):
                    return "setting its numeric attributes did not repeat a step"
        except Exception as error:  # an environment may raise anything when it is tampered with
            return f"a second copy raised {explained(error)}"
        return ""


def _extents(bounds: Sequence[Bound], seen: Sequence[State]) -> list[tuple[float, float]]:
    """The declared bounds where they are a fair guide, and otherwise the range that was seen."""
    if not (np.abs(seen) < LARGEST).all():
        raise InputError("an observation was NaN, infinite or huge")
    extents = []
    for (low, high, whole), values in zip(bounds, np.transpose(seen), strict=True):
        least, most = float(values.min()), float(values.max())
        if most - least <= 1e-9 * abs(most) + 1 / LARGEST:
            least, most = least - max(abs(least), 1), most + max(abs(most), 1)
        fair = 0 < high - low <= LOOSE * (most - least) or (whole and high - low < 2**24)
        low, high = (low, high) if fair else (least, most)
        extents.append((low - whole / 2, high + whole / 2))
    return extents
