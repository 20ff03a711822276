"""The time and memory that a run may use, Ctrl-C, and progress reports.

A run has two deadlines. At the first, searches stop, and what they have is made exact and checked. At the
second, the cutoff, that stops too. Code at any depth takes part through `checkpoint` and `afford`.
"""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from sos.errors import LimitError
from sos.memory import available_memory, resident_memory

GB = 10**9
_OVERRUN, _GRACE = 1.25, 1.4  # a result is due at 1.25 T + 2 s; the rest is for the step that is under way
_AFTER_INTERRUPT = 3.0  # seconds: Ctrl-C has the cutoff of such a time limit
_MEMORY_INTERVAL = 0.05  # seconds between looks at the process's memory
_SLIGHT_SHARE = 0.1
_SMALL = 10**7  # bytes that are not worth such a look


class OverBudget(LimitError):
    """A stage does not fit in the time or memory that is left. Whatever was proved before it stands."""


class TooLarge(LimitError):
    """A basis, a clique or a table has grown past the size that its caller allowed."""

    def __init__(self, what: str) -> None:
        super().__init__(f"There are too many {what}. Use a lower degree or fewer variables.")


@dataclass(frozen=True)
class Progress:
    """The state of a run, in the problem's own sense. These are floats from the search, not proofs."""

    seconds: float
    stage: str
    bound: float | None = None
    estimate: float | None = None
    gap: float | None = None


class Budget:
    """`memory_limit` is in GB, for the whole process."""

    def __init__(
        self,
        time_limit: float | None = None,
        memory_limit: float | None = None,
        listener: Callable[[Progress], None] | None = None,
    ) -> None:
        self.start = self._shown = self._looked = time.monotonic()
        self.deadline = math.inf if time_limit is None else self.start + time_limit
        self.cutoff = math.inf if time_limit is None else self.start + _OVERRUN * time_limit + _GRACE
        self.memory_limit = math.inf if memory_limit is None else memory_limit * GB
        self.reserved = 0.0  # seconds before the cutoff, for making exact and checking
        self.interrupted = False
        self.iterations = 0  # how often solvers have asked to proceed
        self.history: list[Progress] = []
        self._listener = listener

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.start

    def seconds_left(self) -> float:
        """For searching."""
        return self.deadline - time.monotonic()

    @property
    def expired(self) -> bool:
        return self.seconds_left() <= 0

    def reserve(self, seconds: float) -> None:
        """End the search early enough to leave this long before the cutoff."""
        self.deadline, self.reserved = min(self.deadline, self.cutoff - seconds), seconds

    def bytes_left(self) -> float:
        used = resident_memory() if self.memory_limit < math.inf else 0
        return min(available_memory(), self.memory_limit - used)

    def proceed(self) -> bool:
        """Whether to go on. Solvers ask at every step, which also keeps a live display ticking."""
        self.iterations += 1
        if self.history and time.monotonic() > self._shown + 0.5:
            self._show(replace(self.history[-1], seconds=self.seconds))
        return not self.expired

    def afford(self, what: str, seconds: float = 0, memory: float = 0) -> None:
        now = time.monotonic()
        if now + seconds > self.cutoff:
            raise OverBudget(f"There is no time for {what}. Allow more time to go further.")
        if memory > _SMALL or now > self._looked + _MEMORY_INTERVAL:
            self._looked = now
            if memory >= (left := self.bytes_left()):
                need = f"about {memory / GB:.2g} GB, but {left / GB:.2g} GB are left" if left > 0 else "more"
                raise OverBudget(
                    f"Memory ran out: {what} needs {need}. Raise the memory limit, or use a lower degree."
                )

    def report(
        self, stage: str, bound: float | None = None, estimate: float | None = None, gap: float | None = None
    ) -> None:
        figures = (
            value if value is not None and math.isfinite(value) else None for value in (bound, estimate, gap)
        )
        self.history.append(Progress(self.seconds, stage, *figures))
        self._show(self.history[-1])

    def _show(self, progress: Progress) -> None:
        self._shown = time.monotonic()
        try:
            if self._listener:
                self._listener(progress)
        except KeyboardInterrupt:
            self._interrupt()

    def _interrupt(self) -> None:
        self.interrupted, self.deadline = True, min(self.deadline, time.monotonic())
        self.cutoff = min(self.cutoff, time.monotonic() + _OVERRUN * _AFTER_INTERRUPT + _GRACE)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Put this budget in force. A first Ctrl-C ends the search, and a second whatever follows it."""

        def interrupt(*_: object) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            self._interrupt()

        is_ours = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if is_ours:
            signal.signal(signal.SIGINT, interrupt)
        token = _in_force.set(self)
        try:
            yield
        except KeyboardInterrupt:
            self._interrupt()
        finally:
            _in_force.reset(token)
            if is_ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)


_in_force: ContextVar[Budget | None] = ContextVar("budget", default=None)


def checkpoint(what: str, seconds: float = 0, memory: float = 0) -> None:
    """For loops: raise OverBudget past the cutoff or the memory limit. Outside a run it does nothing."""
    if budget := _in_force.get():
        budget.afford(what, seconds, memory)


def afford(what: str, seconds: float = 0, memory: float = 0) -> None:
    """Before a stage that cannot be interrupted: raise OverBudget unless its estimated cost fits."""
    (_in_force.get() or Budget()).afford(what, seconds, memory)


def fits(seconds: float = 0, memory: float = 0) -> bool:
    """Whether `afford` would allow a stage, for one that has a cheaper alternative."""
    budget = _in_force.get() or Budget()
    return time.monotonic() + seconds <= budget.cutoff and (memory <= _SMALL or memory < budget.bytes_left())


def bytes_left() -> float:
    """For choosing between a quick way and a frugal one."""
    return (_in_force.get() or Budget()).bytes_left()


def seconds_left() -> float:
    """For searching."""
    return budget.seconds_left() if (budget := _in_force.get()) else math.inf


class Pace:
    """Expects each step of a loop to take as long as the longest of late. Use `with pace:` around it."""

    def __init__(self, first: float = 0.0) -> None:
        self.seconds = first

    def allows_step(self) -> bool:
        """A step may not eat into the reserve, unless it is too short to matter there."""
        if (budget := _in_force.get()) is None:
            return True
        reserved = budget.reserved if self.seconds > _SLIGHT_SHARE * budget.reserved else 0
        return time.monotonic() + self.seconds + reserved <= budget.cutoff

    def __enter__(self) -> None:
        self._began = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self.seconds = max(time.monotonic() - self._began, 0.9 * self.seconds)
