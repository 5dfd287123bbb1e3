"""MuJoCo, whose state is in an environment's `data` and not in its attributes."""

import sys
from collections.abc import Sequence
from typing import Any

from gymnasium import ObservationWrapper

STATE = "data.qpos", "data.qvel", "data.act", "data.mocap_pos", "data.mocap_quat"
# What the last step left behind. They join the state only where a step is seen to read them.
LEFTOVERS = "data.time", "data.ctrl", "data.xpos"


def is_mujoco(env: Any) -> bool:
    mujoco = sys.modules.get("mujoco")
    return mujoco is not None and isinstance(getattr(env, "data", None), mujoco.MjData)


def forget(env: Any) -> None:
    """Clear what would make a restored step depend on the steps before it."""
    env.data.qacc_warmstart = env.data.ctrl = 0.0


def settle(env: Any) -> None:
    """Work out the bodies' positions and forces from the state, as a step does."""
    mujoco = sys.modules["mujoco"]
    mujoco.mj_forward(env.model, env.data)
    mujoco.mj_rnePostConstraint(env.model, env.data)


def observation(stack: Sequence[Any]) -> Any:
    """What the environment would show now. Gymnasium has no public call for it."""
    seen = stack[-1]._get_obs()
    for layer in reversed(stack):
        if isinstance(layer, ObservationWrapper):
            seen = layer.observation(seen)
    return seen
