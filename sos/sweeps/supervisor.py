"""Run each cell in a watched process, so that one that overruns or dies costs only itself."""

import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, cast

from sos.sweeps.grid import Settings
from sos.sweeps.measure import STARTED
from sos.sweeps.processes import ProcessTree
from sos.sweeps.record import Outcome, Reply

_THREAD_COUNTS = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "RAYON_NUM_THREADS",
)
_POLL = 0.02  # seconds between looks at the clock and at memory
_LEFTOVER = 100e6  # bytes that cells may leave behind before they would distort the next one's memory
_GONE = "gone"


class Worker:
    """One process that runs `measure.serve`."""

    def __init__(self) -> None:
        paths = os.pathsep.join(map(os.path.abspath, sys.path))
        self.tree = ProcessTree(
            [sys.executable, "-P", "-c", "from sos.sweeps.measure import serve; serve()"],
            os.environ | dict.fromkeys(_THREAD_COUNTS, "1") | {"PYTHONPATH": paths},
        )
        self.process = self.tree.root
        self.requests = cast(IO[bytes], self.process.stdin)
        self.messages: SimpleQueue[Any] = SimpleQueue()
        self.resting_memory = 0
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with cast(IO[bytes], self.process.stdout) as replies, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.messages.put(pickle.load(replies))
        self.messages.put(_GONE)

    def stop(self) -> None:
        self.tree.kill()
        with suppress(OSError):
            self.requests.close()

    def run(self, task: bytes, settings: Settings) -> Reply:
        with suppress(OSError, ValueError):  # a dead process is noticed below
            self.requests.write(pickle.dumps(task))
            self.requests.flush()
        # The solver stops at its limit by itself, and then needs some time to prove what it has.
        allowed = float("inf") if settings.time_limit is None else 1.25 * settings.time_limit + 2
        start, peak, message, default_degree = None, 0, None, None
        while not isinstance(message, Reply):
            try:
                message = self.messages.get(timeout=_POLL)
            except Empty:
                message = None
            if message == STARTED and not self.resting_memory:
                self.tree.search()  # a launcher has its child by now
            elif isinstance(message, int):
                default_degree = message
            peak, seconds = max(peak, self.tree.memory()), 0.0 if start is None else time.monotonic() - start
            if isinstance(message, Exception):
                raise message
            if message == STARTED:
                start, self.resting_memory = time.monotonic(), self.resting_memory or peak
            elif settings.memory_limit is not None and peak > settings.memory_limit * 1e9:
                message = self._end(
                    "memory_limit", f"It used more than {settings.memory_limit:g} GB.", seconds
                )
            elif message == _GONE:
                reason = f"Its process ended with code {self.process.wait()}, perhaps for lack of memory."
                message = self._end("killed", reason, seconds)
            elif message is None and seconds > allowed:
                message = self._end("time_limit", f"It ran past {settings.time_limit:g} s.", seconds)
        message.outcome.memory_mb, message.default_degree = round(peak / 1e6, 1), default_degree
        if self.process.poll() is not None or self.tree.memory() > self.resting_memory + _LEFTOVER:
            self.stop()
        return message

    def _end(self, status: str, reason: str, seconds: float) -> Reply:
        self.stop()
        return Reply(Outcome(status=status, reason=reason, seconds=seconds))


class Pool:
    """Workers that are started as threads ask for them, and reused."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.idle: list[Worker] = []
        self.busy: set[Worker] = set()
        self.closed = False

    def run(self, task: bytes, settings: Settings) -> Reply:
        """A cell whose process dies gets a second try, since the cause may lie elsewhere."""
        reply = self._try(task, settings)
        return self._try(task, settings) if reply.outcome.status == "killed" else reply

    def _try(self, task: bytes, settings: Settings) -> Reply:
        with self.lock:
            if self.closed:
                raise InterruptedError("The sweep has stopped.")
            worker = self.idle.pop() if self.idle else Worker()
            self.busy.add(worker)
        try:
            return worker.run(task, settings)
        except BaseException:
            worker.stop()
            raise
        finally:
            with self.lock:
                self.busy.remove(worker)
                if worker.process.poll() is None:
                    self.idle.append(worker)

    def release(self) -> None:
        """Stop the workers that have nothing to do."""
        with self.lock:
            while self.idle:
                self.idle.pop().stop()

    def close(self) -> None:
        with self.lock:
            self.closed = True
            for worker in self.busy:
                worker.tree.kill()
        self.release()
