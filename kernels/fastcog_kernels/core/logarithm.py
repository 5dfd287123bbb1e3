"""A logarithm that vectorises and gives the same bits everywhere, which libm's does not.

With v = (m - 1) / (m + 1), log m = 2 (v + v³/3 + v⁵/5 + ...). For m between √½ and √2, the series
to v²¹ is exact to rounding.
"""

import numpy as np

LOG_2 = 0.6931471805599453
ROOT_HALF = 0x3FE6A09E667F3BCD  # the bits of √½
ODD = tuple(2.0 / k for k in range(21, 1, -2))


def beyond_first(v: float) -> float:
    """log((1 + v) / (1 - v)) less its first term 2v, for v within ±0.172."""
    total = 0.0
    for coefficient in ODD:
        total = (total + coefficient) * (v * v)
    return total * v


def log(x: float) -> float:
    """Of a finite number above 1e-307."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - ROOT_HALF) >> 52
    m = np.int64(bits - (exponent << 52)).view(np.float64)
    v = (m - 1.0) / (m + 1.0)
    return float(exponent * LOG_2 + (2.0 * v + beyond_first(v)))
