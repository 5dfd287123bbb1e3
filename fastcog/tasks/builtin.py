"""The built-in tasks."""

from dataclasses import replace
from math import pi, radians, tau
from typing import Any

from fastcog_kernels.tasks import (
    acrobot,
    cartpole,
    continuous_car,
    double_pole,
    gridworld,
    maze,
    mountain_car,
    pendulum,
    pole,
    puck,
    swing_up,
    two_action,
)

from ..base.inputs import normalise
from .controls import Table
from .params import flattened
from .success import Return, Survive
from .task import Task
from .tuned import TUNED

_POSITIVE, _SIGNED = (1e-6, 1e6), (-1e6, 1e6)


class BuiltIn(Task):
    clips = True

    def __post_init__(self) -> None:
        """`dataclasses.replace` may change the variables and say nothing of their units."""
        known = (
            *self.extents,
            *(self.inputs or ()),
            *(self.state_names or ()),
            *flattened(self.params),
        )
        units = {"dt": "s", **self.units}
        vars(self)["units"] = {name: x for name, x in units.items() if name in known}
        super().__post_init__()

    @property
    def thesis_settings(self) -> Any:  # type: ignore[override]
        return self.settings if self.settings in TUNED.values() else {}

    def __reduce__(self) -> tuple:
        """Workers have their own copy, unless `dataclasses.replace` made this one."""
        key = normalise(self.name), self.controls
        return (_built_in, key) if is_built_in(self) else super().__reduce__()

    def _with_controls(self, controls: Table | None) -> Any:
        if is_built_in(self):
            return _built_in(normalise(self.name), controls)
        return super()._with_controls(controls)


_varied: dict[tuple[str, Table], Task] = {}  # with other controls, a task is still built in


def _built_in(name: str, controls: Table | None = None) -> Task:
    task = BUILT_IN[name]
    if controls is None or controls == task.controls:
        return task
    return _varied.setdefault((name, controls), replace(task, controls=controls, actions=None))


def is_built_in(task: Task) -> bool:
    name = normalise(task.name)
    return BUILT_IN.get(name) is task or _varied.get((name, task.controls)) is task


def _around(**extents: float) -> dict[str, tuple[float, float]]:
    return {name: (-extent, extent) for name, extent in extents.items()}


_POLE_EXTENTS = _around(
    x=2.4, x_dot=pole.MAX_VELOCITY, theta=radians(12), theta_dot=pole.MAX_ANGULAR_VELOCITY
)
_POLE_UNITS = {"x": "m", "x_dot": "m/s", "theta": "rad", "theta_dot": "rad/s"}
_POLE_LIMITS = dict.fromkeys(pole.Params._fields, _POSITIVE) | {
    "gravity": _SIGNED,
    "force": (0.0, 1e6),
}

POLE = BuiltIn(
    name="pole",
    step=pole.step,
    extents=_POLE_EXTENTS,
    units=_POLE_UNITS,
    actions=("left", "right"),
    success=Survive(1_000_000),
    train_start=pole.train_start,
    test_start=pole.test_start,
    params=pole.Params()._asdict(),
    limits=_POLE_LIMITS,
    settings=TUNED["pole"],
)

PUCK = BuiltIn(
    name="puck",
    step=puck.step,
    extents=_around(x=2.4, v=puck.MAX_VELOCITY),
    units={"x": "m", "v": "m/s"},
    actions=("left", "right"),
    success=Survive(1_000_000, share=0.5),  # many of the test starts are beyond saving
    train_start=puck.train_start,
    test_start=puck.test_start,
    params=puck.Params()._asdict(),
    limits=dict.fromkeys(puck.Params._fields, _POSITIVE)
    | {"gravity": _SIGNED, "beta": _SIGNED, "force": (0.0, 1e6)},
    settings=TUNED["puck"],
)

GRIDWORLD = BuiltIn(
    name="gridworld",
    step=gridworld.step,
    extents={"x": (0.5, gridworld.COLUMNS + 0.5), "y": (0.5, gridworld.ROWS + 0.5)},
    actions=gridworld.ACTIONS,
    success=Return(0.9, steps=20),
    train_start=gridworld.train_start,
    test_start=gridworld.test_start,
    params=gridworld.Params()._asdict(),
    limits={"slip": (0.0, 1.0)},
    settings=TUNED["gridworld"],
)

TWO_ACTION = BuiltIn(
    name="two-action",
    step=two_action.step,
    extents={"x": (0.5, 10.5), "y": (0.5, 10.5)},
    actions=two_action.ACTIONS,
    success=Return(1.0, steps=2000),
    train_start=two_action.train_start,
    test_start=two_action.test_start,
    params=two_action.Params()._asdict(),
    limits={"size": (2.0, 1000.0)},
    settings=TUNED["two-action"],
)

CARTPOLE = BuiltIn(
    name="gym:CartPole-v1",
    step=cartpole.step,
    extents=_POLE_EXTENTS,
    units=_POLE_UNITS,
    actions=("left", "right"),
    success=Return(475, steps=500),
    train_start=pole.train_start,
    test_start=cartpole.test_start,
    params=pole.Params()._asdict(),
    limits=_POLE_LIMITS,
    settings=TUNED["gym:CartPole-v1"],
)

MOUNTAIN_CAR = BuiltIn(
    name="gym:MountainCar-v0",
    step=mountain_car.step,
    extents={"position": (mountain_car.LEFT, mountain_car.RIGHT)}
    | _around(velocity=mountain_car.MAX_SPEED),
    actions=("left", "coast", "right"),
    success=Return(-110, steps=200),
    train_start=mountain_car.train_start,
    test_start=mountain_car.test_start,
    params=mountain_car.Params()._asdict(),
    limits=dict.fromkeys(mountain_car.Params._fields, _SIGNED),
    settings=TUNED["gym:MountainCar-v0"],
)

ACROBOT = BuiltIn(
    name="gym:Acrobot-v1",
    step=acrobot.step,
    extents=_around(
        cos1=1.0, sin1=1.0, cos2=1.0, sin2=1.0, rate1=acrobot.MAX_RATE_1, rate2=acrobot.MAX_RATE_2
    ),
    units={"rate1": "rad/s", "rate2": "rad/s"},
    actions=("negative", "none", "positive"),
    success=Return(-100, steps=500),
    train_start=acrobot.train_start,
    test_start=acrobot.test_start,
    params=acrobot.Params()._asdict(),
    limits={"gravity": (-1e3, 1e3), "dt": (1e-6, 1.0)},
    observe=acrobot.observe,
    state_names=("angle1", "angle2", "rate1", "rate2"),
    settings=TUNED["gym:Acrobot-v1"],
)

DOUBLE_POLE = BuiltIn(
    name="double-pole",
    step=double_pole.step,
    extents=_around(
        x=2.4, x_dot=2.0, theta1=radians(36), theta1_dot=2.0, theta2=radians(36), theta2_dot=6.0
    ),
    units=_POLE_UNITS
    | {"theta1": "rad", "theta1_dot": "rad/s", "theta2": "rad", "theta2_dot": "rad/s"},
    actions=("left", "right"),
    success=Survive(100_000),
    test_start=double_pole.START,
    params=double_pole.Params()._asdict(),
    limits=dict.fromkeys(double_pole.Params._fields, _POSITIVE)
    | dict.fromkeys(("force", "cart_friction", "hinge_friction"), (0.0, 1e6))
    | {"gravity": _SIGNED},
)

SWING_UP = BuiltIn(
    name="swing-up",
    step=swing_up.step,
    extents=_around(x=2.4, x_dot=6.0, theta=pi, theta_dot=15.0),
    periods={"theta": tau},
    units=_POLE_UNITS,
    actions=("left", "right"),
    success=Return(850, steps=1000),
    test_start=swing_up.test_start,
    params=swing_up.Params()._asdict(),
    limits=dict.fromkeys(swing_up.Params._fields, _POSITIVE)
    | {"gravity": _SIGNED, "force": (0.0, 1e6), "friction": (0.0, 1e6)},
)

MAZE = BuiltIn(
    name="maze",
    step=maze.step,
    extents={"x": (0, 1), "y": (0, 1)},
    actions=maze.ACTIONS,
    success=Return(-100, steps=300),
    test_start=[(0.02, 0.15)] * 2,
    params=maze.Params()._asdict(),
    limits={"stride": (1e-6, 1.0)},
)

PENDULUM = BuiltIn(
    name="gym:Pendulum-v1",
    step=pendulum.step,
    extents=_around(cos=1.0, sin=1.0, rate=pendulum.MAX_SPEED),
    units={"rate": "rad/s", "torque": "N m"},
    inputs={"torque": pendulum.MAX_TORQUE},
    success=Return(steps=200),
    train_start=pendulum.train_start,
    test_start=pendulum.test_start,
    params=pendulum.Params()._asdict(),
    limits={"gravity": (-1e3, 1e3), "dt": (1e-6, 1.0)},
    observe=pendulum.observe,
    state_names=("angle", "rate"),
)

CONTINUOUS_CAR = BuiltIn(
    name="gym:MountainCarContinuous-v0",
    step=continuous_car.step,
    extents=MOUNTAIN_CAR.extents,
    inputs={"force": 1.0},
    success=Return(90, steps=999),
    train_start=mountain_car.train_start,
    test_start=mountain_car.test_start,
    params=continuous_car.Params()._asdict(),
    limits=dict.fromkeys(continuous_car.Params._fields, _SIGNED),
)

BUILT_IN = {
    task.name.lower(): task
    for task in (POLE, PUCK, GRIDWORLD, TWO_ACTION, CARTPOLE, MOUNTAIN_CAR, ACROBOT)
    + (DOUBLE_POLE, SWING_UP, MAZE, PENDULUM, CONTINUOUS_CAR)
}
