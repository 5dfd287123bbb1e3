"""The learner's settings and its two presets. docs/settings.md explains each."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from fastcog_kernels.partitions.prototypes import MAX_PROTOTYPES

from ..base.inputs import LARGEST, MAX_STEPS, Count, InputError, Model, fold, quoted, split, unknown
from ..base.keys import CONDITIONS, PARAM_PREFIX
from ..policies.partitions import Length
from ..policies.policy import Policy
from ..tasks.conditioned import under
from ..tasks.conditions import NONE, Conditions, World, spellings
from ..tasks.controls import Controls
from ..tasks.success import Return, Success, Survive
from ..tasks.task import Task

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[Count, Field(ge=1, le=MAX_STEPS)]
Natural = Annotated[Count, Field(ge=0, le=MAX_STEPS)]
Keyword = BeforeValidator(fold)
Stack = Annotated[Literal["latest", "first", "random"], Keyword]
Discount = Annotated[Literal["stepwise", "once"], Keyword]

LONG_TRIAL = 100_000
SLOW_BUDGET = 2_000_000  # steps, where they are not compiled


class Settings(Model):
    learner: Annotated[Literal["frugal", "thesis"], Keyword] = "frugal"

    # Figures 32 to 36
    gamma: Share = 0.98
    alpha: Share = 0.03
    epsilon: float = Field(0.2, ge=0)
    delta: float = Field(0.0, ge=0)
    compatibility: Annotated[Literal["figure-36", "definition-3.5"], Keyword] = "figure-36"
    min_updates: Natural = 3
    enough_samples: Positive = 10
    timeout: Annotated[Count, Field(ge=1, le=10_000)] = 10
    coin: Share = 0.1
    stack: Stack = "latest"
    discount: Discount = "stepwise"
    fe_interval: Positive = 5
    consolidate_trigger: Positive = 500
    tie_tolerance: Share = 1e-6
    scale: Annotated[
        tuple[Length, ...] | None, BeforeValidator(lambda x: x if x is None else split(x))
    ] = None
    fixed_partition: bool = False
    investigation: Annotated[Literal["mini-trials", "remembered", "none"], Keyword] = "mini-trials"
    controls: Controls = None

    # Additions to the published method
    explore: Share = 0.0
    scale_tolerances: bool = True
    trust_timeouts: bool = True
    confirm: bool = True
    check_interval: Positive = 10
    check_steps: Positive
    check_rounds: Annotated[Count, Field(ge=1, le=1000)] = 8
    restart_trials: Natural = 500
    economy: bool = True
    nudges: Natural = 200
    economy_trials: Annotated[Count, Field(ge=1, le=100_000)] = 512
    economy_steps: Positive = 1_000_000_000

    # The goal and the budget
    target: float | None
    spend: bool = False
    trial_steps: Positive
    max_trials: Positive = 10_000
    max_steps: Positive = 100_000_000
    max_prototypes: Annotated[Count, Field(ge=1, le=MAX_PROTOTYPES)] = 4096

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        check_tolerances(self.epsilon, self.delta)
        return self


def check_tolerances(epsilon: float, delta: float) -> None:
    if delta > epsilon:
        raise InputError(f"delta ({delta}) may not exceed epsilon ({epsilon})")


PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "thesis": {
        "learner": "thesis",
        "explore": 0.0,
        "scale_tolerances": False,
        "trust_timeouts": False,
        "confirm": False,
        "restart_trials": 0,
        "economy": False,
    },
}

# Only the thesis's learner reads these, so giving one chooses it.
THESIS_ONLY = {
    *("alpha", "delta", "compatibility", "min_updates", "enough_samples", "coin", "fe_interval"),
    *("consolidate_trigger", "tie_tolerance", "fixed_partition", "explore", "scale_tolerances"),
    *("trust_timeouts", "check_interval", "restart_trials", "stack", "discount"),
}

# With no investigations, the updates and the choices in trials must do all the work. A
# surprising state is added at once, in any trial.
WITHOUT_INVESTIGATION = {"alpha": 0.3, "explore": 0.05, "fe_interval": 1}


class Setup(NamedTuple):
    """A task with all its settings and parameters, checked."""

    task: Task
    preset: str
    settings: Settings
    params: dict[str, float]
    conditions: Conditions = NONE

    @property
    def conditioned(self) -> Task:
        """What the simulator runs."""
        return under(self.task, self.conditions)

    def spelt_out(self) -> dict[str, Any]:
        return spelt_out(self.settings, self.params) | self.conditions.spelt_out()

    @property
    def success(self) -> Success:
        """The criterion that the learner's checks apply."""
        if isinstance(self.task.success, Survive):
            return Survive(self.settings.check_steps, self.settings.target or 1.0)
        return Return(self.settings.target, self.settings.check_steps)


def canonical(task: Task, key: str, model: type[Model] = Settings) -> str:
    """A setting's own name, or `task.NAME` for a parameter, whose prefix may be left off."""
    if key in model.model_fields:  # as at each of a grid's many points
        return key
    params = [PARAM_PREFIX + name for name in task.params]
    names = spellings(task, CONDITIONS if model is Settings else ())
    names |= {fold(name): name for name in model.model_fields}
    spelling = fold(str(key)).replace("-", "_")
    if spelling in CONDITIONS and spelling not in names:
        raise InputError(f"evaluate runs under no conditions, so it cannot take {quoted(key)}")
    if key not in params and spelling not in names:
        raise unknown("setting", key, names)
    return key if key in params else names[spelling]


def spelt_out(settings: Model, params: Mapping[str, float]) -> dict[str, Any]:
    """Every setting and parameter as JSON, under its canonical name."""
    return settings.model_dump(mode="json") | _prefixed(params)


def _prefixed(params: Mapping[str, float]) -> dict[str, float]:
    return {PARAM_PREFIX + name: value for name, value in params.items()}


def separate(chosen: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings and the task's parameters, from values under canonical names."""
    settings: dict[str, Any] = {}
    params: dict[str, Any] = {}
    for key, value in chosen.items():
        kept = params if key.startswith(PARAM_PREFIX) else settings
        kept[key.removeprefix(PARAM_PREFIX)] = value
    return settings, params


def set_up(task: Task, preset: str = "default", changes: Mapping[str, Any] | None = None) -> Setup:
    """Later ones win: the defaults, the task's own settings, the preset, and `changes`."""
    preset = fold(preset)
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    own = {} if task.settings == task.thesis_settings else _named(task, task.settings)
    changed = _named(task, changes or {})
    implied = (
        {"learner": "thesis"} if changed.keys() & THESIS_ONLY or own.get("fixed_partition") else {}
    )
    frugal = fold((implied | own | PRESETS[preset] | changed).get("learner", "frugal")) == "frugal"
    chosen = _from_task(task) | (
        _for_frugal(task, changed) if frugal else _for_thesis(task, own | changed)
    )
    chosen |= implied | own | PRESETS[preset]
    if preset == "thesis" and isinstance(task.success, Survive):
        chosen["trial_steps"] = min(task.success.steps, LONG_TRIAL)
    chosen |= changed
    given = {key: chosen.pop(key) for key in list(chosen) if key not in Settings.model_fields}
    world = World({}).changed(task, given)
    if chosen["target"] is None:
        chosen["spend"] = True
    settings = Settings(**chosen)
    if not frugal and "max_steps" not in chosen:
        settings = _with_room_for_trials(settings)
    if settings.scale and len(settings.scale) != len(task.extents):
        raise InputError(f"scale needs {len(task.extents)} numbers, not {len(settings.scale)}")
    if settings.investigation == "mini-trials" and not task.restorable:
        raise InputError(f"{task.name} cannot be set to a state: use investigation=remembered")
    if isinstance(task.success, Survive) and not 0 < (settings.target or 0) <= 1:
        raise InputError(f"target is a share of the test starts, so not {settings.target}")
    if frugal and settings.fixed_partition:
        raise InputError("fixed_partition needs learner=thesis")
    return Setup(suited(task, settings), preset, settings, *world)


def _with_room_for_trials(settings: Settings) -> Settings:
    """So that `trial_steps=1e8`, the published rule, is not cut short by the default budget."""
    wanted = min(10 * settings.trial_steps, MAX_STEPS)
    return settings.model_copy(update={"max_steps": max(settings.max_steps, wanted)})


def suited(task: Task, settings: Settings) -> Task:
    """The task with the settings' controls. Only mini-trials need an environment restored."""
    task = task.with_controls(settings.controls)
    return task if settings.investigation == "mini-trials" else task.without_restoring()


def set_up_like(policy: Policy, task: Task, changes: Mapping[str, Any] | None = None) -> Setup:
    """The settings, parameters and conditions stored in a policy, with changes."""
    stored = _named(task, policy.settings) | _prefixed(policy.params)
    stored |= (policy.conditions or NONE).spelt_out()
    if stored.get("target") == LARGEST:  # how 0.1.0 stored the lack of one
        stored["target"] = None
    if not task.restorable:  # it may have seemed so when the policy was learned
        stored.pop("investigation", None)
    return set_up(task, policy.preset or "default", stored | _named(task, changes or {}))


def _named(task: Task, changes: Mapping[str, Any]) -> dict[str, Any]:
    return {canonical(task, key): value for key, value in changes.items()}


def _from_task(task: Task) -> dict[str, Any]:
    success = task.success
    if isinstance(success, Survive):
        steps = min(success.steps, LONG_TRIAL)
        return {"trial_steps": steps, "check_steps": steps, "target": success.share}
    return {"trial_steps": success.steps, "check_steps": success.steps, "target": success.at_least}


def _for_frugal(task: Task, changed: Mapping[str, Any]) -> dict[str, Any]:
    implied: dict[str, Any] = {"max_trials": MAX_STEPS, "check_rounds": 128}
    if isinstance(task.success, Return):
        implied["gamma"] = 1 - 1 / min(max(task.success.steps, 20), 400)
    if not task.compiled:
        return implied | {"max_steps": SLOW_BUDGET}
    lavish = "max_steps" in changed and "target" not in changed
    return implied | {"spend": lavish and isinstance(task.success, Return)}


def _for_thesis(task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    implied = {"scale": task.scale, **task.thesis_settings}
    if isinstance(task.success, Survive):
        implied["trial_steps"] = min(task.success.steps, 2000)
    return implied | (WITHOUT_INVESTIGATION if fold(given.get("investigation")) == "none" else {})
