"""The random draws that a task's functions may make."""

from fastcog_kernels.core.draws import choice, exponential, integers, poisson
from fastcog_kernels.core.rng import normal, uniform

__all__ = ["choice", "exponential", "integers", "normal", "poisson", "uniform"]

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
integers.__doc__ = """Draw a whole number evenly from a range, within a task's function.

Args:
    rng: The stream that the function was given.
    low, high: Whole numbers within ±2⁵³. The range holds `low` but not `high`.

Returns:
    An integer.

Example:
    >>> def step(p, state, action, rng):
    ...     x = state[0] + (2 * action - 1) * fastcog.integers(rng, 1, 7)
    ...     return (x,), -abs(x), False
    >>> fastcog.Task(step=step, extents={"x": 10}, actions=2, compiled=False).check()
"""
choice.__doc__ = """Draw an index by weight, within a task's function.

Args:
    rng: The stream that the function was given.
    weights: A tuple, list or array of numbers, none negative. They need not add up to 1.

Returns:
    An index into `weights`. One whose weight is 0 is never drawn.

Example:
    >>> def step(p, state, action, rng):
    ...     x = state[0] + (2 * action - 1) * fastcog.choice(rng, (0.1, 0.8, 0.1))
    ...     return (x,), -abs(x), False
    >>> fastcog.Task(step=step, extents={"x": 10}, actions=2, compiled=False).check()
"""
exponential.__doc__ = """Draw an exponential waiting time, within a task's function.

Args:
    rng: The stream that the function was given.
    mean: The mean, which is 1 over the rate.

Returns:
    A float of 0 or more.

Example:
    >>> def step(p, state, action, rng):
    ...     x = state[0] - action + fastcog.exponential(rng, 0.5)
    ...     return (x,), -abs(x), False
    >>> fastcog.Task(step=step, extents={"x": 10}, actions=2, compiled=False).check()
"""
poisson.__doc__ = """Draw a count from the Poisson distribution, within a task's function.

Args:
    rng: The stream that the function was given.
    mean: The mean, from 0 to 1e15.

Returns:
    An integer of 0 or more.

Example:
    >>> def step(p, state, action, rng):
    ...     x = state[0] + 4 * action - fastcog.poisson(rng, 2.5)
    ...     return (x,), -abs(x), False
    >>> fastcog.Task(step=step, extents={"x": 10}, actions=2, compiled=False).check()
"""
