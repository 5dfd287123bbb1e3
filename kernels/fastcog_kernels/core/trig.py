"""Sine and cosine that vectorise and give the same bits everywhere, which libm's do not.

The angle is reduced to [-π/4, π/4], where Taylor series to x¹⁵ and x¹⁶ are exact to rounding.
The absolute error is under 1e-15 for angles up to 1e14.
"""

from math import factorial, pi

from .primitives import fma, rint, seldom

HALF_PI_TAIL = 6.123233995736766e-17  # π/2 less its nearest float64
NARROW = 0.785  # just under π/4, so `near_zero` is enough
SINE = tuple((-1) ** k / factorial(2 * k + 1) for k in range(1, 8))
COSINE = tuple((-1) ** k / factorial(2 * k) for k in range(2, 9))


def series(c: tuple[float, ...], z: float) -> float:
    """c[0] + c[1] z + ... + c[6] z⁶, in pairs so that the products overlap in time."""
    z2 = z * z
    low = fma(fma(c[3], z, c[2]), z2, fma(c[1], z, c[0]))
    high = fma(c[6], z2, fma(c[5], z, c[4]))
    return fma(high, z2 * z2, low)


def near_zero(x: float) -> tuple[float, float]:
    z = x * x
    return fma(series(SINE, z), x * z, x), fma(series(COSINE, z), z * z, fma(z, -0.5, 1.0))


def sincos(angle: float) -> tuple[float, float]:
    x, quarters = angle, rint(angle * (2 / pi))
    if seldom(quarters != 0.0):
        x = fma(quarters, -HALF_PI_TAIL, fma(quarters, -pi / 2, angle))
    sine, cosine = near_zero(x)
    if not seldom(quarters != 0.0):
        return sine, cosine
    quadrant = fma(rint(quarters * 0.25), -4.0, quarters)  # -2 to 2
    if abs(quadrant) == 1.0:
        return quadrant * cosine, -quadrant * sine
    return (sine, cosine) if quadrant == 0.0 else (-sine, -cosine)
