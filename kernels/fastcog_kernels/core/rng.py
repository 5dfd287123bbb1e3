"""Random streams: xoshiro256++ (Blackman and Vigna), small enough to inline in a step."""

from math import log, sqrt, tau

import numpy as np

from .records import STREAM, Stream
from .trig import sincos


def streams(count: int, seed: int, *purpose: int) -> np.ndarray:
    """Independent streams. The first ones do not depend on how many are asked for.

    Their words are those of `SeedSequence.generate_state`, which is slow at one word at a time.
    """
    pool = np.random.SeedSequence(seed, spawn_key=purpose).pool
    factors = np.full(8 * count + 1, 0x58F38DED, np.uint32)
    factors[0] = 0x8B51F9DD
    constants = factors.cumprod(dtype=np.uint32)
    words = (constants[:-1].reshape(-1, len(pool)) ^ pool).ravel() * constants[1:]
    return (words ^ (words >> 16)).view(STREAM)


def rotate(word: np.uint64, bits: int) -> np.uint64:
    return (word << np.uint64(bits)) | (word >> np.uint64(64 - bits))


def next_word(rng: Stream) -> np.uint64:
    s0, s1, s2, s3 = rng.s0, rng.s1, rng.s2 ^ rng.s0, rng.s3 ^ rng.s1
    word = np.add(rotate(np.add(s0, rng.s3), 23), s0)  # np.add wraps without a warning
    rng.s0, rng.s1 = s0 ^ s3, s1 ^ s2
    rng.s2, rng.s3 = s2 ^ (s1 << np.uint64(17)), rotate(s3, 45)
    return word


def random(rng: Stream) -> float:
    """A number drawn evenly from [0, 1)."""
    return float(np.int64(next_word(rng) >> np.uint64(11))) * 2.0**-53


def wide_integer(rng: Stream) -> int:
    """A whole number drawn evenly from [0, 2⁶²)."""
    return int(np.int64(next_word(rng) >> np.uint64(2)))


def uniform(rng: Stream, low: float, high: float) -> float:
    """A number drawn evenly from [low, high)."""
    return low + (high - low) * random(rng)


def below(rng: Stream, count: int) -> int:
    """One of 0, 1, ..., count - 1."""
    return int(random(rng) * count)


def normal(rng: Stream) -> float:
    """A draw from the standard normal distribution."""
    radius = sqrt(-2.0 * log(1.0 - random(rng)))
    return radius * sincos(tau * random(rng))[0]
