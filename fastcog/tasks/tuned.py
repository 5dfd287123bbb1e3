"""The settings that suit the thesis's learner on each built-in task. The default uses none."""

from typing import Any

_POLE_SETTINGS = {
    "gamma": 0.95,
    "alpha": 0.003,
    "epsilon": 0.2,
    "coin": 0.3,
    "enough_samples": 3,
    "fe_interval": 3,
    "consolidate_trigger": 20,
    "scale": (2.4, 4.0, 0.34, 1.6),
    "restart_trials": 400,
}
_GOAL_SETTINGS = {
    "gamma": 0.99,
    "epsilon": 0.3,
    "enough_samples": 30,
    "fe_interval": 10,
    "check_interval": 20,
    "max_steps": 400_000,
}

TUNED: dict[str, dict[str, Any]] = {
    "pole": _POLE_SETTINGS,
    "puck": {
        "alpha": 0.01,
        "epsilon": 0.05,
        "delta": 0.025,
        "fe_interval": 3,
        "consolidate_trigger": 20,
        "enough_samples": 100,
        "timeout": 20,
    },
    "gridworld": {"gamma": 0.9, "consolidate_trigger": 20},
    "two-action": {"gamma": 0.9, "consolidate_trigger": 20},
    "gym:CartPole-v1": _POLE_SETTINGS,
    "gym:MountainCar-v0": _GOAL_SETTINGS
    | {"timeout": 50, "coin": 0.03, "max_prototypes": 256, "restart_trials": 700},
    "gym:Acrobot-v1": _GOAL_SETTINGS
    | {
        "timeout": 5,
        "scale": (3.0, 3.0, 3.0, 3.0, 2.0, 3.0),
        "max_prototypes": 16,
        "restart_trials": 200,
        "economy_trials": 256,
    },
}
