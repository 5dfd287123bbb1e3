"""Keeping the work of a command that Ctrl-C or SIGTERM stops."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic

from .output import complain

GRACE_SECONDS = 5.0


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """A repeat within the grace period is ignored, or it would interrupt the saving.

    Programs such as `timeout` signal both the process and its group.
    """
    last = -inf

    def interrupt(*_: object) -> None:
        nonlocal last
        if monotonic() - last > GRACE_SECONDS:
            last = monotonic()
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def rescuing(out: str | None) -> Iterator[None]:
    """Save the best policy so far beside `out`, and never over an earlier file."""
    from ..base.files import free_name

    try:
        yield
    except KeyboardInterrupt as stop:
        if policy := getattr(stop, "policy", None):
            policy.save(path := free_name(out or "policy.json"))
            complain(f"the best policy so far, which is unconfirmed, is in {path}")
        raise
