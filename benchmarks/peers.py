"""The frozen pole trial in gymnax and Gymnasium, with the same policy, float64 and starts.

These are each at their quickest: they step without resetting, and never stop a failed trial,
so every step that they are credited with is one that they simulate.
"""

from typing import Any

import numpy as np

from fastcog import Policy
from plain_c import Runner, arrays


def gymnax(policy: Policy, unroll: int, by_product: bool) -> Runner:
    """`step_env` under `lax.scan`, and under `vmap` for a batch."""
    import jax

    jax.config.update("jax_enable_x64", True)
    import jax.numpy as jnp
    from gymnax.environments.classic_control.cartpole import CartPole, EnvState

    env, key = CartPole(), jax.random.key(0)
    points, scale, action = map(jnp.asarray, arrays(policy))
    planes, constants = -2 * points / scale**2, ((points / scale) ** 2).sum(axis=1)

    def act(seen: Any) -> Any:
        if by_product:
            return action[jnp.argmin(constants + planes @ seen)]
        return action[jnp.argmin((((seen - points) * (1 / scale)) ** 2).sum(axis=1))]

    def step(seen: Any) -> Any:
        return env.step_env(key, EnvState(0, *seen), act(seen), env.default_params)[0]

    @jax.jit(static_argnums=1)
    def trials(starts: Any, cap: int) -> Any:
        advance, states = (step, starts[0]) if len(starts) == 1 else (jax.vmap(step), starts)
        last = jax.lax.scan(lambda now, _: (advance(now), None), states, None, cap, unroll=unroll)
        return last[0]

    return lambda starts, cap: (len(starts) * cap, np.asarray(trials(starts, cap)).reshape(-1, 4))


def _numpy_actor(policy: Policy) -> Any:
    points, scale, action = arrays(policy)
    planes, constants = (-2 * points / scale**2).T.copy(), ((points / scale) ** 2).sum(axis=1)
    return lambda states: action[(states @ planes + constants).argmin(axis=-1)]


def gymnasium_plain(policy: Policy) -> Runner:
    from gymnasium.envs.classic_control import CartPoleEnv

    env, act = CartPoleEnv(), _numpy_actor(policy)

    def run(starts: np.ndarray, cap: int) -> tuple[int, np.ndarray]:
        finals = []
        for start in starts:
            env.state = start
            for _ in range(cap):
                env.steps_beyond_terminated = None
                env.step(int(act(env.state)))  # the state is float64, and the observation is not
            finals.append(env.state)
        return len(starts) * cap, np.array(finals)

    return run


def gymnasium_vector(policy: Policy) -> Runner:
    from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv

    act = _numpy_actor(policy)

    def run(starts: np.ndarray, cap: int) -> tuple[int, np.ndarray]:
        env: Any = CartPoleVectorEnv(len(starts), max_episode_steps=cap + 1)
        env.reset(seed=0)
        env.state = starts.T.copy()
        for _ in range(cap):
            env.prev_done[:] = False
            env.step(act(env.state.T))
        return len(starts) * cap, env.state.T

    return run
