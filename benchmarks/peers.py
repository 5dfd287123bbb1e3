"""The frozen pole trial in gymnax and Gymnasium, and the pendulum under a law in JAX.

All have fastcog's policy, starts and float64. Each is at its quickest: it steps without resetting,
and never stops a failed trial, so it simulates every step that it is credited with.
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


def jax_law(law: np.ndarray) -> Runner:
    """The pendulum under `vmap` and `lax.scan`. Each state is followed by its return.

    The sine and cosine are carried, or XLA would work them out again for each result. Unrolling
    only slows it.
    """
    import jax

    jax.config.update("jax_enable_x64", True)
    import jax.numpy as jnp

    def step(now: Any, _: None) -> Any:
        angle, spin, earned, cosine, sine = now
        angle -= 2 * np.pi * jnp.rint(angle / (2 * np.pi))
        torque = jnp.clip(law[0] + law[1] * cosine + law[2] * sine + law[3] * spin, -2, 2)
        earned -= angle * angle + 0.1 * spin * spin + 0.001 * torque * torque
        spin = jnp.clip(spin + (15 * sine + 3 * torque) * 0.05, -8, 8)
        angle += spin * 0.05
        return (angle, spin, earned, jnp.cos(angle), jnp.sin(angle)), None

    @jax.jit(static_argnums=1)
    def trials(starts: Any, cap: int) -> Any:
        def trial(start: Any) -> Any:
            first = *start, 0.0, jnp.cos(start[0]), jnp.sin(start[0])
            return jnp.stack(jax.lax.scan(step, first, None, cap)[0][:3])

        return jax.vmap(trial)(starts)

    return lambda starts, cap: (len(starts) * cap, np.asarray(trials(starts, cap)))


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
