"""The integrator that a task's step may call."""

from fastcog_kernels.core.integration import rk4

__all__ = ["rk4"]

rk4.__doc__ = """Take one Runge-Kutta step of the fourth order, within a task's function or outside.

Args:
    rates: A function of `(state, *args)` that gives each variable's rate of change.
    state: A tuple of numbers of any length, or an array of them.
    dt: The time that passes.
    args: Whatever else `rates` takes, such as the parameters and a force.

Returns:
    The state after `dt`: an array if it was one, and else a tuple of floats.

Example:
    >>> def falling(state, gravity):
    ...     height, velocity = state
    ...     return velocity, -gravity
    >>> fastcog.rk4(falling, (50.0, 0.0), 3.0, 10.0)
    (5.0, -30.0)
"""
