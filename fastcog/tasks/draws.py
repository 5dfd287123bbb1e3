"""The random draws that a task's functions may make."""

from fastcog_kernels.core.rng import normal, uniform

__all__ = ["normal", "uniform"]

# Documented here, since a kernel's own text is part of the key to its compiled code.
normal.__doc__ = """Draw from the standard normal distribution, within a task's function.

Args:
    rng: The stream that the function was given.

Returns:
    A float.

Example:
    >>> def step(p, state, action, rng):
    ...     x = state[0] + 0.1 * (action - 0.5) + 0.01 * fastcog.normal(rng)
    ...     return (x,), -abs(x), False
    >>> fastcog.Task(step=step, extents={"x": 1}, actions=2, compiled=False).check()
"""
uniform.__doc__ = """Draw evenly from a range, within a task's function.

Args:
    rng: The stream that the function was given.
    low, high: The range, which holds `low` but not `high`.

Returns:
    A float.

Example:
    >>> def step(p, state, action, rng):
    ...     x = state[0] + (action - 0.5) * fastcog.uniform(rng, 0.05, 0.15)
    ...     return (x,), -abs(x), False
    >>> fastcog.Task(step=step, extents={"x": 1}, actions=2, compiled=False).check()
"""
