"""A process with all that it starts. In a virtual environment on Windows, python.exe only launches Python."""

import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

import psutil

_SEARCH_SECONDS = 0.5  # between searches for descendants, which read the whole table of processes


class ProcessTree:
    """A child on two pipes. Ctrl-C does not reach it, since a cell cut short would look finished."""

    def __init__(self, command: list[str], environment: Mapping[str, str]) -> None:
        flags = 0
        if sys.platform == "win32":  # which has no sessions
            flags = subprocess.CREATE_NEW_PROCESS_GROUP
        self.root = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=not flags,
            creationflags=flags,
        )
        self._members: list[psutil.Process] = []
        self._next_search = 0.0

    def search(self) -> None:
        """Note the descendants, while the root still leads to them."""
        self._next_search = time.monotonic() + _SEARCH_SECONDS
        if self.root.poll() is None:  # or its number may be another process's by now
            with suppress(psutil.Error):
                root = psutil.Process(self.root.pid)
                self._members = [root, *root.children(recursive=True)]

    def memory(self) -> int:
        """The resident bytes of all."""
        if time.monotonic() >= self._next_search:
            self.search()
        total = 0
        for member in self._members:
            with suppress(psutil.Error):
                total += member.memory_info().rss
        return total

    def kill(self) -> None:
        self.search()
        self.root.kill()
        for member in self._members:
            with suppress(psutil.Error):  # psutil refuses a number that has been reused
                member.kill()
        self.root.wait()
