"""`gym:ENV_ID`: a Gymnasium environment as a task, for the same learner run as plain Python."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from typing import Any, Self

from gymnasium.envs.registration import EnvSpec, _find_spec

from ...base.inputs import InputError
from ..controls import MAX_ACTIONS, OPEN, Table, default_controls
from ..description import itself
from ..own.adapters import with_params
from ..own.places import explained
from ..own.sources import on_path
from ..spaces import Spaces
from ..success import Return
from ..task import Task
from . import inner
from .driver import Driver, Plan, audits, mover
from .instance import Instance
from .recipe import Recipe, portable, sources
from .spaces import bounds_of, check_controls, described, inputs_of
from .survey import FULL, LONGEST, Findings, Surveyor

THESIS_BUDGET = {"max_steps": 150_000, "max_trials": 1500, "max_prototypes": 256}
SURVEY_SHARE = 0.25  # of max_steps, at most


@dataclass(frozen=True, eq=False, kw_only=True)
class GymTask(Task):
    driver: Driver
    sources: tuple
    """The classes of its wrappers and itself, its entry point, and its arguments."""
    surveys: dict[int, Findings]
    """By their allowance of steps, so that the points of a sweep share them."""
    spaces: Spaces
    truncated: Any
    enter: Any
    restorable: bool
    survey_steps: int
    survey_worst: float
    note: str
    costly = True
    thesis_settings = THESIS_BUDGET

    def check(self) -> None:
        """`wrap` has made the checks that suit an environment."""

    def bindings(self) -> dict[str, Any]:
        """Each job gets new environments, so that nothing is left over from the last."""
        bindings = super().bindings()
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

    def for_learning(self, max_steps: int | None) -> Self:
        """This task, surveyed within a share of the run's steps."""
        allowance = FULL if max_steps is None else min(int(SURVEY_SHARE * max_steps), FULL)
        if allowance == self.driver.plan.found.allowance:
            return self
        functions = self.step, self.train_start, self.test_start
        if any(getattr(function, "__self__", None) is not self.driver for function in functions):
            return replace(self, survey_steps=0)  # the user's functions rely on the earlier survey
        if allowance not in self.surveys:
            with self._surveyor() as surveyor:
                self.surveys[allowance] = surveyor.survey(self.driver.plan.bounds, allowance)
        return self._with_findings(self.surveys[allowance])

    @contextmanager
    def _surveyor(self) -> Iterator[Surveyor]:
        plan = self.driver.plan
        move = mover(plan.action_space, plan.surveyed_with)
        with _running(plan.name):
            surveyor = Surveyor(plan.recipe, move, plan.actions)
            try:
                yield surveyor
            finally:
                surveyor.walker.close()

    def _with_findings(self, found: Findings) -> Self:
        """Whatever the user has changed with `dataclasses.replace` stays as it is."""
        plan = self.driver.plan._replace(found=found)
        old, new = _surveyed(self.driver.plan), _surveyed(plan)
        fields = {name: new[name] for name in new if getattr(self, name) == old[name]}
        return replace(self, **fields, **_driven(plan))

    def without_restoring(self) -> Self:
        if not self.restorable:
            return self
        task = self._with_findings(self.driver.plan.found._replace(attributes=()))
        return replace(task, settings={**self.settings, "investigation": "remembered"})

    def _with_controls(self, controls: Table | None) -> Self:
        plan = self.driver.plan._replace(controls=controls)
        check_controls(controls or (), plan.action_space, plan.limits)
        return replace(self, **_driven(plan), controls=controls, actions=None)


def wrap(env_id: str) -> GymTask:
    """The task before any survey. It takes no step."""
    with _running(f"gym:{env_id}"):
        spec = _find_spec(env_id)
        instance = Instance(Recipe(spec))
        try:
            return _task(f"gym:{env_id}", spec, instance)
        finally:
            instance.close()


@contextmanager
def _running(name: str) -> Iterator[None]:
    """Run an environment's code, with the user's folder on the path and any fault as one line."""
    try:
        with redirect_stdout(sys.stderr), on_path(""), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            yield
    except Exception as error:
        raise InputError(f"cannot use {name}: {explained(error)}") from error


def _task(name: str, spec: EnvSpec, instance: Instance) -> GymTask:
    env = instance.env
    bounds = bounds_of(env.observation_space, "observed numbers")
    limits = bounds_of(env.action_space, "numbers in an action")
    action_space = described(env.action_space)
    table = None if action_space.kind == "discrete" else default_controls(limits)
    actions, inputs = len(table) if table else int(env.action_space.n), inputs_of(limits)
    controls = None if inputs else table
    if actions > MAX_ACTIONS:
        raise InputError(f"it has {actions:,} actions, and the limit is {MAX_ACTIONS}")
    if not all(map(env.action_space.contains, map(mover(action_space, table), range(actions)))):
        raise InputError("its actions are whole numbers too large to hold exactly in a float")
    plan = Plan(
        name=name,
        recipe=portable(spec, env),
        found=Findings(extents=[(-1.0, 1.0)] * len(bounds)),
        time_limit=instance.clocks[0]._max_episode_steps if instance.clocks else None,
        bounds=tuple(bounds),
        action_space=action_space,
        limits=tuple(limits),
        controls=controls,
        surveyed_with=table,
        actions=actions,
    )
    return GymTask(
        name=name,
        actions=None if table else actions,
        inputs=inputs,
        controls=controls,
        compiled=False,
        sources=sources(spec, env),
        surveys={},
        spaces=(described(env.observation_space), action_space),
        **_surveyed(plan),
        **_driven(plan),
    )


def _surveyed(plan: Plan) -> dict[str, Any]:
    """The task's fields that depend on the survey."""
    found, notes = plan.found, [*plan.found.notes]
    steps = plan.time_limit or max({LONGEST, *found.truncations})
    if plan.time_limit is None and len(found.truncations) != 1:
        notes.append(
            f"No time limit was found, so trials last up to {steps:,} steps: if it has one, "
            "register it as max_episode_steps."
        )
    if inputs_of(plan.limits) and any(max(-low, high) >= OPEN for low, high, _ in plan.limits):
        notes.append(
            "An input with no bounds is kept within ±1, or within 2 of its one bound: for another "
            "range, give the action space its bounds."
        )
    return {
        "extents": {f"obs{d}": extent for d, extent in enumerate(found.extents)},
        "success": Return(plan.recipe.spec.reward_threshold, steps),
        "settings": {} if found.attributes else {"investigation": "remembered"},
        "survey_steps": found.steps,
        "survey_worst": found.worst,
        "note": " ".join(notes),
    }


def _driven(plan: Plan) -> dict[str, Any]:
    """The task's fields that depend on the driver."""
    driver, found = Driver(plan), plan.found
    train_start: Any = driver.reset_or_visited if found.attributes else driver.start
    if found.attributes and found.observed and not found.terminates:  # the goal is far away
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
