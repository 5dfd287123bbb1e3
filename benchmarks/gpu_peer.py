"""The frozen pole trial in JAX, as `vmap` inside `scan`, with the same policy and float64.

It never stops a failed trial and keeps no return, so it does less in a step than fastcog does.
"""

import os
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from fastcog import Policy
from plain_c import Runner, arrays

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or it takes most of the GPU


def versions(policy: Policy) -> Iterator[tuple[str, Runner]]:
    for fused, unroll in product((False, True), (1, 8)):
        name = f"{'running minimum' if fused else 'argmin'}, unroll={unroll}"
        yield name, _runner(policy, fused, unroll)


def _runner(policy: Policy, fused: bool, unroll: int) -> Runner:
    import jax

    jax.config.update("jax_enable_x64", True)
    import jax.numpy as jnp

    points, scale, action = arrays(policy)
    planes, constants = -2 * points / scale**2, ((points / scale) ** 2).sum(axis=1)

    def act(state: tuple) -> Any:
        if not fused:
            return jnp.asarray(action)[jnp.argmin(constants + planes @ jnp.stack(state))]
        lowest = [jnp.inf, jnp.inf]  # elementwise throughout, so that XLA may make it one kernel
        for plane, constant, taken in zip(planes, constants, action, strict=True):
            height = sum((a * x for a, x in zip(plane, state, strict=True)), constant)
            lowest[taken] = jnp.minimum(lowest[taken], height)
        return lowest[1] < lowest[0]

    def step(state: tuple) -> tuple:
        x, velocity, angle, spin = state
        sine, cosine = jnp.sin(angle), jnp.cos(angle)
        push = (jnp.where(act(state), 10.0, -10.0) + 0.05 * spin * spin * sine) * (1 / 1.1)
        turning = (9.8 * sine - cosine * push) / (2 / 3 - 0.05 / 1.1 * cosine * cosine)
        rates = velocity, push - 0.05 / 1.1 * turning * cosine, spin, turning
        return tuple(now + 0.02 * rate for now, rate in zip(state, rates, strict=True))

    @jax.jit(static_argnums=1)
    def trials(states: tuple, cap: int) -> Any:
        advance = jax.vmap(step)
        return jax.lax.scan(lambda now, _: (advance(now), None), states, None, cap, unroll=unroll)[
            0
        ]

    return lambda starts, cap: (len(starts) * cap, np.stack(trials(tuple(starts.T), cap), axis=1))
