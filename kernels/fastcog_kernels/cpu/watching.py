"""Telling a user what is being compiled. This module imports nothing heavy."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

Watcher = Callable[[str], AbstractContextManager]

watchers: list[Watcher] = []  # each is entered, with a function's name, while that is compiled


@contextmanager
def announced(name: str) -> Iterator[None]:
    with ExitStack() as stack:
        for watcher in watchers:
            stack.enter_context(watcher(name))
        yield
