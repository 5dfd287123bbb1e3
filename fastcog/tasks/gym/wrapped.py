"""`gym:ENV_ID`: a Gymnasium environment as a task, for the same learner run as plain Python."""

import sys
import warnings
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from typing import Any, Self

from gymnasium.envs.registration import EnvSpec, _find_spec

from ...base.inputs import InputError
from ..controls import MAX_ACTIONS, Table
from ..description import itself
from ..own.adapters import with_params
from ..own.places import explained
from ..own.sources import on_path
from ..spaces import Spaces
from ..success import Return
from ..task import Task
from . import inner
from .driver import Driver, Plan, audits, moves
from .instance import Instance
from .recipe import Recipe, portable, sources
from .spaces import Bound, bounds_of, check_controls, default_controls, described
from .survey import LONGEST, Survey

THESIS_BUDGET = {"max_steps": 150_000, "max_trials": 1500, "max_prototypes": 256}
NO_RESTORING = "The environment's state cannot be restored, so there were no mini-trials."
ABANDONED = "Restoring the environment's state was given up, so trials began with resets alone."


@dataclass(frozen=True, eq=False, kw_only=True)
class GymTask(Task):
    driver: Driver
    limits_of_controls: tuple[Bound, ...]
    sources: tuple
    """The classes of its wrappers and itself, its entry point, and its arguments."""
    spaces: Spaces
    truncated: Any
    enter: Any
    restorable: bool
    survey_steps: int
    note: str
    costly = True
    thesis_settings = THESIS_BUDGET

    def check(self) -> None:
        """`wrap` has made the checks that suit an environment."""

    def bindings(self, stand_ins: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Each job gets new environments, so that nothing is left over from the last."""
        bindings = super().bindings(stand_ins)
        if self.step not in (self.driver.step, self.driver.by_control):  # replaced by the user
            return bindings
        driver = Driver(self.driver.plan)
        for slot in ("train_start", "test_start", "observe", "truncated", "enter"):
            if getattr(method := getattr(self, slot), "__self__", None) is self.driver:
                own = getattr(driver, method.__name__)
                bindings[slot] = with_params(own) if slot == "observe" else own
        return bindings | {"step": driver.step}

    def extra_steps(self) -> int:
        return audits.steps

    def without_restoring(self) -> Self:
        if not self.restorable:
            return self
        plan = self.driver.plan
        fields = _driven(plan._replace(found=plan.found._replace(attributes=())))
        settings = {**self.settings, "investigation": "remembered"}
        return replace(self, **fields, settings=settings, note=f"{ABANDONED} {self.note}".strip())

    def _with_controls(self, controls: Table) -> Self:
        check_controls(controls, self.limits_of_controls)
        plan = self.driver.plan._replace(controls=controls, actions=len(controls))
        return replace(self, **_driven(plan), controls=controls, actions=None)


def wrap(env_id: str) -> Task:
    try:
        with redirect_stdout(sys.stderr), on_path(""), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # a refusal is one line
            return _task(f"gym:{env_id}", _find_spec(env_id))
    except Exception as error:
        raise InputError(f"cannot use gym:{env_id}: {explained(error)}") from error


def _task(name: str, spec: EnvSpec) -> Task:
    walker = Instance(Recipe(spec))
    env = walker.env
    recipe = portable(spec, env)
    bounds = bounds_of(env.observation_space, "observed numbers")
    limits = bounds_of(env.action_space, "numbers in an action")
    action_space = described(env.action_space)
    controls = None if action_space.kind == "discrete" else default_controls(limits)
    actions = len(controls) if controls else int(env.action_space.n)
    if actions > MAX_ACTIONS:
        raise InputError(f"it has {actions:,} actions, and the limit is {MAX_ACTIONS}")
    found = Survey(recipe, moves(action_space, controls, actions)).run(walker, bounds)
    plan = Plan(name, recipe, found, tuple(bounds), action_space, controls, actions)
    return GymTask(
        name=name,
        extents={f"obs{d}": extent for d, extent in enumerate(found.extents)},
        actions=None if controls else actions,
        controls=controls,
        success=Return(spec.reward_threshold, _steps(plan)),
        settings={} if found.attributes else {"investigation": "remembered"},
        compiled=False,
        limits_of_controls=tuple(limits),
        sources=sources(spec, env),
        spaces=(described(env.observation_space), action_space),
        survey_steps=found.steps,
        note=_note(plan),
        **_driven(plan),
    )


def _steps(plan: Plan) -> int:
    return plan.found.limit or max({LONGEST, *plan.found.cuts})


def _driven(plan: Plan) -> dict[str, Any]:
    """The fields that depend on the driver."""
    driver, found = Driver(plan), plan.found
    train_start: Any = driver.among if found.attributes else driver.start
    if found.attributes and found.observed and not found.ends:  # a far goal, so begin anywhere
        train_start = driver.anywhere
    names = [*(f"obs{d}" for d in range(driver.size)), *inner.names(found.attributes)]
    return {
        "driver": driver,
        "step": driver.by_control if plan.controls else driver.step,
        "train_start": train_start,
        "test_start": driver.start,
        "observe": driver.observe if driver.hidden else itself,
        "state_names": names if driver.hidden else None,
        "truncated": driver.truncated,
        "enter": driver.enter,
        "restorable": bool(found.attributes),
    }


def _note(plan: Plan) -> str:
    notes = [] if plan.found.attributes else [NO_RESTORING]
    if plan.found.limit is None and len(plan.found.cuts) != 1:
        notes.append(
            f"No time limit was found, so trials last up to {_steps(plan):,} steps: if it has one, "
            "register it as max_episode_steps."
        )
    return " ".join([*notes, plan.found.warning]).strip()
