"""Each of a task's functions alone, so that a fault in one shows before the learner compiles."""

import numpy as np

from .core.records import State, Stream, put
from .core.slots import Params, observe, step, test_start, train_start

PARTS = "step", "observe", "train_start", "test_start"


def probe(part: int, params: State, state: State, action: int, rng: Stream, out: np.ndarray) -> int:
    """Put the numbers that one of `PARTS` gives into `out`, and give how many there are."""
    p = Params(*params)
    if part == 0:
        after, reward, terminal = step(p, state, action, rng)
        put(out, after)
        out[len(after)], out[len(after) + 1] = reward, terminal
        return len(after) + 2
    if part == 1:
        seen = observe(p, state)
        put(out, seen)
        return len(seen)
    put(out, train_start(p, rng) if part == 2 else test_start(p, rng))
    return len(state)
