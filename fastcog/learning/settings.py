"""The learner's settings and its two presets. docs/settings.md explains each."""

from collections.abc import Mapping
from math import ceil
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from fastcog_kernels.partitions.prototypes import MAX_PROTOTYPES

from ..base.inputs import LARGEST, MAX_STEPS, Count, InputError, Model, normalise, split, unknown
from ..base.keys import CONDITIONS, PARAM_PREFIX
from ..engine.backends import cost_of
from ..policies.partitions import Length
from ..policies.policy import Policy
from ..tasks.conditioned import under
from ..tasks.conditions import NONE, Conditions, World, spellings
from ..tasks.controls import Controls
from ..tasks.registry import for_learning
from ..tasks.success import Return, Success, Survive
from ..tasks.task import Task
from .confirmation import ROUND, Sizes, reserve
from .tuning import Tuning, canonical_text, tuning_of

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[Count, Field(ge=1, le=MAX_STEPS)]
Natural = Annotated[Count, Field(ge=0, le=MAX_STEPS)]
Keyword = BeforeValidator(normalise)
Stack = Annotated[Literal["latest", "first", "random"], Keyword]
Discount = Annotated[Literal["stepwise", "once"], Keyword]
ProposalName = Literal["local", "fits", "splits"]
Proposal = Annotated[ProposalName, Keyword]

LONG_TRIAL = 100_000
LEARNING_STEPS, COSTLY_LEARNING_STEPS = 100_000_000, 2_000_000  # in a default budget
RESERVED_SHARE = 4  # the confirmation keeps at most one part in so many of a user's own budget


def _words(given: Any) -> list[Any]:
    return [word for word in split(given) if normalise(word) not in ("", "none")]


class Settings(Model):
    """What both learners read."""

    learner: Annotated[Literal["frugal", "thesis"], Keyword] = "frugal"
    gamma: Share = 0.98
    epsilon: float = Field(0.2, ge=0)
    timeout: Annotated[Count, Field(ge=1, le=10_000)] = 10
    scale: Annotated[
        tuple[Length, ...] | None, BeforeValidator(lambda x: x if x is None else split(x))
    ] = None
    investigation: Annotated[Literal["mini-trials", "remembered", "none"], Keyword] = "mini-trials"
    controls: Controls = None

    # Confirming and pruning
    confirm: bool = True
    check_steps: Positive
    check_rounds: Positive | None = None
    economy: bool = True
    nudges: Natural = 200
    economy_trials: Annotated[Count, Field(ge=1, le=100_000)] = 512
    economy_steps: Positive = 1_000_000_000

    # The goal and the budget
    target: float | None
    spend: bool = False
    trial_steps: Positive
    max_trials: Positive = MAX_STEPS
    max_steps: Positive
    reserved_steps: Natural = 0
    max_prototypes: Annotated[Count, Field(ge=1, le=MAX_PROTOTYPES)] = 4096


class FrugalSettings(Settings):
    """With those that only the default learner reads."""

    max_seconds: Annotated[float, Field(gt=0, le=1e9)] | None = None
    stop_steps: Natural | None = None
    proposals: Annotated[tuple[Proposal, ...], BeforeValidator(_words)] = get_args(ProposalName)
    tuning: Annotated[str | None, BeforeValidator(canonical_text)] = None


class ThesisSettings(Settings):
    """With those that only the thesis's learner reads."""

    # Figures 32 to 36
    alpha: Share = 0.03
    delta: float = Field(0.0, ge=0)
    compatibility: Annotated[Literal["figure-36", "definition-3.5"], Keyword] = "figure-36"
    min_updates: Natural = 3
    enough_samples: Positive = 10
    coin: Share = 0.1
    stack: Stack = "latest"
    discount: Discount = "stepwise"
    fe_interval: Positive = 5
    consolidate_trigger: Positive = 500
    tie_tolerance: Share = 1e-6
    fixed_partition: bool = False

    # Additions to the published method
    explore: Share = 0.0
    scale_tolerances: bool = True
    trust_timeouts: bool = True
    check_interval: Positive = 10
    restart_trials: Natural = 500
    max_trials: Positive = 10_000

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

THESIS_ONLY = ThesisSettings.model_fields.keys() - Settings.model_fields.keys()
FRUGAL_ONLY = FrugalSettings.model_fields.keys() - Settings.model_fields.keys()


class AnySettings(ThesisSettings, FrugalSettings):
    """Every name that a setting can have."""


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

    @property
    def tuning(self) -> Tuning:
        return tuning_of(getattr(self.settings, "tuning", None))

    def spelt_out(self) -> dict[str, Any]:
        return spelt_out(self.settings, self.params) | self.conditions.spelt_out()

    @property
    def success(self) -> Success:
        """The criterion that the confirmation applies."""
        return _success(self.task, self.settings)


def _success(task: Task, settings: Settings) -> Success:
    if isinstance(task.success, Survive):
        return Survive(settings.check_steps, settings.target or 1.0)
    return Return(settings.target, settings.check_steps)


def canonical(task: Task, key: str, model: type[Model] = AnySettings) -> str:
    """A setting's own name, or `task.NAME` for a parameter, whose prefix may be left off."""
    if key in model.model_fields:  # as at each of a grid's many points
        return key
    params = [PARAM_PREFIX + name for name in task.params]
    names = spellings(task, CONDITIONS)
    names |= {normalise(name): name for name in model.model_fields}
    spelling = normalise(str(key)).replace("-", "_")
    if key not in params and spelling not in names:
        raise unknown("setting", key, names)
    return key if key in params else names[spelling]


def spelt_out(settings: Model, params: Mapping[str, float]) -> dict[str, Any]:
    """Every setting and parameter as JSON, under its canonical name."""
    return settings.model_dump(mode="json") | _prefixed(params)


def _prefixed(params: Mapping[str, float]) -> dict[str, float]:
    return {PARAM_PREFIX + name: value for name, value in params.items()}


def set_up(task: Task, preset: str = "default", changes: Mapping[str, Any] | None = None) -> Setup:
    """Later ones win: the defaults, the task's own settings, the preset, and `changes`."""
    preset = normalise(preset)
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    changed = _named(task, changes or {})
    task = for_learning(task, changed.get("max_steps"))
    own = {} if task.settings == task.thesis_settings else _named(task, task.settings)
    asked = own | PRESETS[preset] | changed
    thesis = normalise(asked.get("learner")) == "thesis"
    # A task's own settings may suit either learner, but only one can keep a partition fixed.
    _refuse_others([*changed, *["fixed_partition"] * bool(own.get("fixed_partition"))], thesis)
    asked = _readable(asked, thesis)
    defaults = _for_thesis(task, preset, asked) if thesis else _for_frugal(task, changed)
    chosen = _from_task(task) | defaults | asked
    model = ThesisSettings if thesis else FrugalSettings
    world = World({}).changed(
        task, {k: x for k, x in chosen.items() if k not in model.model_fields}
    )
    settings = model(**{key: value for key, value in chosen.items() if key in model.model_fields})
    if settings.scale and len(settings.scale) != len(task.extents):
        raise InputError(f"scale needs {len(task.extents)} numbers, not {len(settings.scale)}")
    if settings.investigation == "mini-trials" and not task.restorable:
        raise InputError(f"{task.name} cannot be set to a state: use investigation=remembered")
    if isinstance(task.success, Survive) and not 0 < (settings.target or 0) <= 1:
        raise InputError(f"target is a share of the test starts, so not {settings.target}")
    _check_rounds_suffice(task, settings)
    return Setup(suited(task, settings), preset, _budgeted(task, settings, asked), *world)


def _refuse_others(given: list[str], thesis: bool) -> None:
    for name in given:
        if name in THESIS_ONLY and not thesis:
            raise InputError(
                f"only the thesis's learner reads {name}: add learner=thesis, or leave {name} out"
            )
        if name in FRUGAL_ONLY and thesis:
            raise InputError(f"only the default learner reads {name}: leave it out")


def _readable(settings: Mapping[str, Any], thesis: bool) -> dict[str, Any]:
    """Less those of the other learner."""
    others = FRUGAL_ONLY if thesis else THESIS_ONLY
    return {key: value for key, value in settings.items() if key not in others}


def _check_rounds_suffice(task: Task, settings: Settings) -> None:
    success = _success(task, settings)
    if isinstance(success, Survive) and success.share < 1 and settings.check_rounds:
        needed = ceil(Sizes.of(success, cost_of(task).cheap).least / ROUND)
        if settings.check_rounds < needed:
            raise InputError(f"check_rounds must be {needed:,} or more, to show this target")


def _budgeted(task: Task, settings: Settings, asked: Mapping[str, Any]) -> Settings:
    """A default budget grows to hold the confirmation. A user's own gives up a share to it."""
    steps, wanted = settings.max_steps, reserve(_success(task, settings), cost_of(task).cheap)
    if settings.learner == "thesis" and not scored(task, settings):
        wanted = 0
    if "max_steps" in asked:
        wanted = min(wanted, steps // RESERVED_SHARE)
    else:
        if settings.learner == "thesis" and "max_steps" not in task.thesis_settings:
            steps = max(steps, 10 * settings.trial_steps)  # the published rule's trial is long
        steps = min(steps + wanted, MAX_STEPS)
    # A stored reserve may have come with a larger budget than this one.
    given = "reserved_steps" in asked and settings.reserved_steps < steps
    reserved = settings.reserved_steps if given else min(wanted, steps - 1)
    return settings.model_copy(update={"max_steps": steps, "reserved_steps": reserved})


def scored(task: Task, settings: Settings) -> bool:
    """Without the confirmation, survival gets no trials at full length, and so no score."""
    return settings.confirm or not isinstance(task.success, Survive)


def suited(task: Task, settings: Settings) -> Task:
    """The task with the settings' controls. Only mini-trials need an environment restored."""
    needs_table = settings.learner == "thesis"
    task = task.with_controls(settings.controls or (task.default_controls if needs_table else None))
    return task if settings.investigation == "mini-trials" else task.without_restoring()


def set_up_like(policy: Policy, task: Task, changes: Mapping[str, Any] | None = None) -> Setup:
    """The settings, parameters and conditions stored in a policy, with changes."""
    stored = _named(task, policy.settings) | _prefixed(policy.params)
    stored |= (policy.conditions or NONE).spelt_out()
    if stored.get("target") == LARGEST:  # how format 1 stored the lack of one
        stored["target"] = None
    if not task.restorable:  # it may have seemed so when the policy was learned
        stored.pop("investigation", None)
    if "reserved_steps" not in stored:  # formats 1 and 2 stored the short checks of their day
        stored.pop("check_rounds", None)
        if stored.get("check_steps") == LONG_TRIAL:
            del stored["check_steps"]
    if "learner" not in stored and stored.keys() & THESIS_ONLY:  # format 1 had one learner
        stored["learner"] = "thesis"
    changed, preset = _named(task, changes or {}), policy.preset or "default"
    learner = normalise((PRESETS.get(normalise(preset), {}) | stored | changed).get("learner"))
    return set_up(task, preset, _readable(stored, learner == "thesis") | changed)


def _named(task: Task, changes: Mapping[str, Any]) -> dict[str, Any]:
    return {canonical(task, key): value for key, value in changes.items()}


def _from_task(task: Task) -> dict[str, Any]:
    success = task.success
    defaults = {"trial_steps": success.steps, "check_steps": success.steps}
    if isinstance(success, Survive):
        return defaults | {"trial_steps": min(success.steps, LONG_TRIAL), "target": success.share}
    return defaults | {"target": success.at_least}


def _for_frugal(task: Task, changed: Mapping[str, Any]) -> dict[str, Any]:
    steps = LEARNING_STEPS if cost_of(task).cheap else COSTLY_LEARNING_STEPS
    defaults: dict[str, Any] = {"max_steps": steps}
    if isinstance(task.success, Return):
        defaults["gamma"] = 1 - 1 / min(max(task.success.steps, 20), 400)
        own_budget = "max_steps" in changed and "target" not in changed
        defaults["spend"] = cost_of(task).cheap and own_budget and task.success.at_least is not None
    return defaults


def _for_thesis(task: Task, preset: str, asked: Mapping[str, Any]) -> dict[str, Any]:
    defaults = {"scale": task.scale, "max_steps": LEARNING_STEPS, **task.thesis_settings}
    if isinstance(task.success, Survive) and preset != "thesis":
        defaults["trial_steps"] = min(task.success.steps, 2000)
    return defaults | (
        WITHOUT_INVESTIGATION if normalise(asked.get("investigation")) == "none" else {}
    )
