"""The tester's settings and presets. docs/evaluate.md explains each."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ..base.inputs import Count, InputError, Model, normalise, split, unknown
from ..engine.trials import MAX_START
from ..learning.settings import Discount, Natural, Positive, Share, Stack, check_tolerances
from ..tasks.success import Survive
from ..tasks.task import Task

MAX_BATCHES = 100_000  # in one run
MAX_TEST_TRIALS = 100_000
UNLIMITED = 10**15
CAP, LIKAS_CAP = 5_000_000, 120_000

Hyphenated = BeforeValidator(lambda word: normalise(str(word)).replace("_", "-"))
Start = tuple[Annotated[float, Field(ge=-MAX_START, le=MAX_START)], ...]


class Protocol(Model):
    # The controller
    controller: Annotated[
        Literal["gated-q", "q-learning", "monte-carlo", "active", "actor-critic"], Hyphenated
    ] = "gated-q"
    gamma: Share = 0.99
    alpha: float = Field(0.1, ge=0, le=1e6)
    min_updates: Natural = 3
    exploration: Annotated[Literal["near-ties", "epsilon-greedy", "softmax"], Hyphenated] = (
        "near-ties"
    )
    tie_tolerance: Share = 1e-6
    explore: Share = 0.01
    temperature: float = Field(0.01, gt=0)

    # The active controller's
    epsilon: float = Field(0.1, ge=0)
    delta: float = Field(0.0, ge=0)
    coin: Share = 0.1
    timeout: Annotated[Count, Field(ge=1, le=10_000)] = 10
    enough_samples: Positive = 10
    stack: Stack = "latest"
    discount: Discount = "stepwise"

    # The actor-critic's
    critic_rate: Share = 0.5
    actor_decay: Share = 0.9
    critic_decay: Share = 0.8

    # Training and testing
    until: Annotated[Literal["budget", "success", "confirmed"], Hyphenated] = "budget"
    max_steps: Positive = 100_000
    max_trials: Positive = UNLIMITED
    trial_steps: Positive = CAP
    step_interval: Natural = 0
    trial_interval: Natural = 0
    test_trials: Annotated[Count, Field(ge=0, le=MAX_TEST_TRIALS)] = 50
    test_cap: Positive = CAP
    start: Annotated[Start | None, BeforeValidator(lambda x: x if x is None else split(x))] = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_tolerances(self.epsilon, self.delta)
        if self.alpha > 1 and self.controller != "actor-critic":
            raise InputError(f"alpha must be at most 1 for {self.controller}, not {self.alpha}")
        if self.test_trials == 0 and self.until != "success":
            raise InputError("with test_trials=0 nothing is measured unless until=success")
        return self

    def most_batches(self) -> int:
        """No more than this many are set off by the two intervals."""
        trials = min(self.max_trials, self.max_steps)
        limits = (self.max_steps, self.step_interval), (trials, self.trial_interval)
        return min(trials, sum(limit // every for limit, every in limits if every))


PRESETS: dict[str, dict[str, Any]] = {
    "curve": {},  # section 6.1.2
    "best-trial": {  # section 6.5.2
        "until": "success",
        "max_steps": UNLIMITED,
        "max_trials": 20_000,
        "test_trials": 0,
    },
    "likas": {  # section 6.3
        "until": "confirmed",
        "max_steps": UNLIMITED,
        "max_trials": 10_000,
        "test_trials": 1,
    },
}
ACTOR_CRITIC = {"alpha": 1000.0, "gamma": 0.95, "exploration": "softmax"}  # as in 1983


def make_protocol(task: Task, preset: str, changes: Mapping[str, Any]) -> Protocol:
    """Later ones win: the defaults, those that follow from other settings, the preset, and
    `changes`, whose names must be canonical."""
    if normalise(preset) not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    chosen = PRESETS[normalise(preset)] | dict(changes)
    protocol = Protocol(**_implied(task, Protocol(**chosen)) | chosen)
    if protocol.start is not None and len(protocol.start) != task.state_size:
        raise InputError(f"start needs {task.state_size} numbers, not {len(protocol.start)}")
    if protocol.test_trials and protocol.most_batches() > MAX_BATCHES:
        raise InputError(
            f"a run could have over {MAX_BATCHES:,} test batches: raise step_interval and "
            "trial_interval, or lower max_steps or max_trials"
        )
    if not task.restorable and (protocol.controller == "active" or protocol.start):
        raise InputError(
            f"{task.name} cannot be put in a chosen state, as start and the active controller need"
        )
    return protocol


def _implied(task: Task, given: Protocol) -> dict[str, Any]:
    implied: dict[str, Any] = dict(ACTOR_CRITIC) if given.controller == "actor-critic" else {}
    if given.until == "budget":
        interval = -(-given.max_steps // 20)
        implied["step_interval"] = implied["trial_steps"] = interval
        implied["trial_interval"] = -(-interval // 100)
    if given.until == "confirmed":
        implied["trial_steps"] = implied["test_cap"] = LIKAS_CAP
        if isinstance(task.success, Survive):  # elsewhere the origin may be the goal
            implied["start"] = (0.0,) * task.state_size
    if not isinstance(task.success, Survive):
        implied["trial_steps"] = implied["test_cap"] = task.success.steps
    return implied
