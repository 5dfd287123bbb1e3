"""Processes that take a long sweep's runs off its threads, where those runs hold the GIL.

A process takes seconds to start, so threads begin the work. A run gives the same result
anywhere, so a thread repeats any run that fails in a process.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any

import cloudpickle

from ..results.table import Record
from .job import Order, attempt

START_DELAY = 1.0  # seconds from the end of the first run, which compiles, until processes start
PIPE_ERRORS = OSError, EOFError, ValueError, pickle.PickleError


class Processes:
    """Up to `count` worker processes, which last until `stop` is set."""

    def __init__(self, run: Callable, count: int, stop: Event) -> None:
        self.run, self.stop, self.compiled = run, stop, Event()
        self.idle: deque[subprocess.Popen] = deque()
        for _ in range(count):
            Thread(target=self._start_and_hold, daemon=True).start()

    def attempt(self, order: Order) -> Record | None:
        process = None
        with suppress(IndexError, *PIPE_ERRORS):
            process = self.idle.pop()
            record = _ask(process, order)
            if not record.row["error"]:
                self.idle.append(process)
                return record
        record = attempt(self.run, order, self.stop.is_set)
        if process and record and record.row["error"]:  # so the process was not to blame
            self.idle.append(process)
        self.compiled.set()
        return record

    def _start_and_hold(self) -> None:
        while not (self.compiled.wait(START_DELAY) or self.stop.is_set()):
            pass
        if self.stop.wait(START_DELAY):
            return
        with suppress(TypeError, *PIPE_ERRORS), ExitStack() as stack:
            process = stack.enter_context(_started())
            stack.callback(process.kill)
            _ask(process, self.run)
            self.idle.append(process)
            self.stop.wait()


def _started() -> subprocess.Popen:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # so that Ctrl-C reaches only the sweep
    )


def _ask(process: Any, message: Any) -> Any:
    process.stdin.write(pickle.dumps(cloudpickle.dumps(message)))
    process.stdin.flush()
    return pickle.load(process.stdout)


def _serve() -> None:
    """Answer the sweep, and end when its pipe does, even if it was killed."""
    messages: SimpleQueue[bytes] = SimpleQueue()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a task may print

    def listen() -> None:
        with suppress(*PIPE_ERRORS):
            while True:
                messages.put(pickle.load(sys.stdin.buffer))
        os._exit(0)

    Thread(target=listen, daemon=True).start()
    run, record = pickle.loads(messages.get()), None
    while True:
        pickle.dump(record, answers)
        answers.flush()
        record = attempt(run, pickle.loads(messages.get()), lambda: False)


if __name__ == "__main__":
    _serve()
