"""Settings of the whole process that solves on several threads need at once."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ContextDecorator, ExitStack
from typing import Generic, TypeVar

T = TypeVar("T")


class Shared(ContextDecorator, Generic[T]):
    """Enters `setting()` for the first thread to come, and leaves it with the last to go.

    If each thread saved and restored the setting itself, a later one would save an earlier one's change,
    and put that back for good.
    """

    def __init__(self, setting: Callable[[], AbstractContextManager[T]]) -> None:
        self._setting, self._stack = setting, ExitStack()
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> T:
        with self._lock:
            if not self._users:
                self._value = self._stack.enter_context(self._setting())
            self._users += 1
            return self._value

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._stack.close()
