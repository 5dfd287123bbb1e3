"""A real environment behind a task's functions. This is the per-step path, so it is kept lean."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from struct import Struct
from threading import local
from typing import Any, NamedTuple

import numpy as np

from fastcog_kernels.core.records import Action, Outcome, State, Stream

from ...base.inputs import LARGEST, InputError
from ..controls import Table
from ..description import Unsound
from ..own.guards import Diverged
from ..own.places import explained
from ..spaces import Space
from .instance import Instance, Transition, nearly_equal, scalar_reward
from .recipe import Recipe
from .spaces import Bound
from .survey import Findings

AUDIT = 61  # steps between checks of restoring: a prime, so they fall all through an episode


class RestoringFailed(Unsound):
    """Its arguments are the task's name and what the environment raised."""

    def __str__(self) -> str:
        return "{} could not be run from a state that was set: {}".format(*self.args)


class _Tally(local):
    """The steps that this thread has repeated, to check restoring."""

    steps = 0


audits = _Tally()
_WORD = Struct("Q")


def mover(space: Space, controls: Table | None) -> Callable[[Any], Any]:
    """From an action's index, or else the inputs, to a new value that `step` takes."""
    if space.kind == "discrete":
        start = space.start or 0
        return lambda action: start + int(action)
    is_row = len(space.shape or ()) == 1  # the usual case, at a third of the cost
    value: Callable = partial(np.array, dtype=np.dtype(space.dtype)) if is_row else space.value
    return value if controls is None else lambda action: value(controls[action])


def _word(rng: Any) -> int:
    """64 bits from Knuth's linear congruential generator. The stream's own is slow in Python."""
    word = (_WORD.unpack_from(rng)[0] * 6364136223846793005 + 1442695040888963407) % 2**64
    rng["s0"] = word
    return word


class Plan(NamedTuple):
    """All that a driver needs, as plain data."""

    name: str
    recipe: Recipe
    found: Findings
    time_limit: int | None  # if a wrapper sets one
    bounds: tuple[Bound, ...]  # of the observation
    action_space: Space
    limits: tuple[Bound, ...]  # of an action
    controls: Table | None
    surveyed_with: Table | None  # the default controls, so that a user's table changes no finding
    actions: int  # of the survey


class Driver:
    """One job's environments, for one thread.

    Trials run in `real`, whose state is set only at a trial's start. A step from any other state
    is taken in `spare`. A state is the observation, followed by the environment's attributes if
    they differ from it. With MuJoCo it is the attributes alone, and `viewer` observes any state
    that a reset or a step did not just give.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, found = plan, plan.found
        self.move = mover(plan.action_space, plan.controls)
        self.hidden = bool(found.attributes) and not found.observed
        self.derived = self.hidden and found.derived
        self.size = 0 if self.derived else len(plan.bounds)  # of the observation in a state
        self.inner_size = sum(attribute.size for attribute in found.attributes)
        self.whole = [(d, bound) for d, bound in enumerate(plan.bounds) if bound.whole]
        self.current: Any = None
        self.live: State | None = None  # the current episode's state, or None once it is over
        self.first: State | None = None  # that episode's start
        self.latest: tuple[State, State] = (), ()  # the last state given, and its observation
        self.cut = False  # whether the last step was truncated
        self.undisturbed = False  # whether the episode began with a reset, and nothing was set
        self.unsound = False  # whether restoring has been given up
        self.until_audit = AUDIT

    def __reduce__(self) -> tuple:
        return Driver, (self.plan,)

    @cached_property
    def real(self) -> Instance:
        return Instance(self.plan.recipe, self.plan.found.attributes)

    @cached_property
    def spare(self) -> Instance:
        return Instance(self.plan.recipe, self.plan.found.attributes)

    @cached_property
    def viewer(self) -> Instance:
        return Instance(self.plan.recipe, self.plan.found.attributes)

    def start(self, p: Any, rng: Stream) -> State:
        real = self.current = self.real
        state = self._reset(real, rng)
        if self.hidden:
            state = self._with_attributes(state, real)
        if not abs(sum(state)) < LARGEST:
            raise InputError(f"{self.plan.name} was reset to a state that is NaN, infinite or huge")
        self.live = self.first = state
        self.cut, self.undisturbed = False, True
        return state

    def enter(self, state: State, rng: Stream) -> None:
        """Begin a trial at a given state, with a reset that clears what the state leaves out."""
        if self.live is not self.first or self.live != state:  # unless a reset just gave it
            self._need_restoring()
            self.start(None, rng)
            try:
                self.real.write(self._inside(state))
            except Exception as error:
                raise self._failure(error) from error
            self.live = self.first = state
            self.undisturbed = False

    def reset_or_visited(self, p: Any, rng: Stream) -> State:
        """An ordinary reset half of the time, and otherwise a state that the survey reached."""
        states = self.plan.found.states
        index = _word(rng) * 2 * len(states) >> 64
        if index >= len(states):
            return self.start(p, rng)
        self.live = None
        return states[index]

    def anywhere(self, p: Any, rng: Stream) -> State:
        """A point within the extents."""
        self.live = None
        point = [a + (b - a) * _word(rng) / 2**64 for a, b in self.plan.found.extents]
        return self._inside(point)

    def observe(self, state: State) -> State:
        if not self.derived:
            return state[: self.size]
        if state == self.latest[0]:
            return self.latest[1]
        try:
            return self.viewer.view(state)
        except Exception as error:
            raise self._failure(error) from error

    def truncated(self, state: State) -> bool:
        return self.cut

    def by_control(self, p: Any, state: State, control: State, rng: Stream) -> Outcome:
        return self.step(p, state, (self.plan.controls or ()).index(control), rng)

    def step(self, p: Any, state: State, action: Action, rng: Stream) -> Outcome:
        if state != self.live:
            self._restore(state, rng)
        current, self.live = self.current, None
        self.until_audit -= 1
        before = None if self.until_audit else self._before_audit()
        try:
            seen, reward, terminal, cut, _ = current.env.step(self.move(action))
        except Exception as error:
            if self.undisturbed:
                raise
            raise self._failure(error) from error
        after = current.flatten(seen)
        try:
            reward, terminal = float(reward), bool(terminal)
        except (TypeError, ValueError):
            reward, terminal = scalar_reward(reward), bool(terminal)
        if before:
            self._audit(Transition(*before, action, (*after, reward, terminal)))
        current.ended = bool(terminal or cut)
        self.cut = current.ended and not terminal
        if self.hidden:
            after = self._with_attributes(after, current)
        if not abs(reward if terminal else reward + sum(after)) < LARGEST:
            raise Unsound(self.plan.name) if current is not self.real else Diverged(state, action)
        if not current.ended:
            self.live = after
        return after, reward, terminal

    def _reset(self, instance: Instance, rng: Stream) -> State:
        if not self.plan.found.reseedable:
            return instance.reset(_word(rng) >> 32)  # NumPy's older generator takes 32 bits
        instance.reseed(_word(rng))
        return instance.reset(None)

    def _need_restoring(self) -> None:
        if not self.plan.found.attributes:
            raise InputError(
                f"{self.plan.name} cannot be set to a state, which `start=` and mini-trials need"
            )

    def _restore(self, state: State, rng: Stream) -> None:
        self._need_restoring()
        if self.unsound:
            raise Unsound(self.plan.name)
        try:
            spare = self.current = self.spare
            if spare.ended:  # an environment may refuse to step again before it is reset
                self._reset(spare, rng)
            spare.write(self._inside(state))
        except Exception as error:
            raise self._failure(error) from error
        self.undisturbed = False

    def _failure(self, error: Exception) -> Unsound:
        self.unsound = True
        return RestoringFailed(self.plan.name, explained(error))

    def _with_attributes(self, seen: State, instance: Instance) -> State:
        state = seen[: self.size] + self._read(instance)
        self.latest = state, seen
        return state

    def _read(self, instance: Instance) -> State:
        """The attributes' numbers. If they are unusable, the episode goes on and restoring ends."""
        try:
            numbers = instance.read()
            if len(numbers) == self.inner_size and abs(sum(numbers)) < LARGEST / 2:
                return numbers
        except Exception:
            pass
        self.unsound = True
        return (0.0,) * self.inner_size

    def _inside(self, state: Sequence[float]) -> State:
        """The attributes' numbers. A point between whole numbers stands for the nearest."""
        if self.hidden:
            return tuple(state[self.size :])
        numbers = list(state)
        for d, (low, high, _) in self.whole:
            if numbers[d] % 1:
                numbers[d] = min(max((numbers[d] + 0.5) // 1, low), high)
        return tuple(numbers)

    def _before_audit(self) -> tuple[State, tuple] | None:
        """Once restoring is in use, a step of an undisturbed episode is now and then repeated."""
        self.until_audit = AUDIT
        due = self.current is vars(self).get("real") and "spare" in vars(self) and not self.unsound
        return (self._read(self.real), self.real.chance()) if due else None

    def _audit(self, known: Transition) -> None:
        spare = self.spare
        spare.ended = True  # so that a reset clears what the attributes leave out
        try:
            spare.restore(known)
            audits.steps += 1
            outcome = spare.step(self.move(known.action))
            self.unsound |= not nearly_equal(outcome, known.outcome)
        except Exception:
            self.unsound = True
        spare.ended = True  # so that it does not go on with the real episode's noise
