"""SCS, kept from the two things that it takes for its own: Ctrl-C and standard output."""

import signal
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from typing import Any

import numpy as np
import scs

from sos.conic.sdp import SDP, Iterate
from sos.solvers import costs
from sos.solvers.conic import ConicForm
from sos.solvers.run import Proceed, Shape

_FIRST_STEPS, _MAX_STEPS = 200, 20_000
_SLOW_STEP = 0.01  # seconds; SCS looks at the clock only every 25 steps, so slower ones are counted out
_turn = threading.Lock()  # calls that overlap would put back each other's signal handler and output


class _Muted:
    """Standard output without what this thread writes. SCS prints its failures even when not verbose."""

    def __init__(self) -> None:
        self._stream, self._thread = sys.stdout, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._thread else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class ScsAdapter:
    """An interrupted call returns no point, so each call takes about as many steps as all before it."""

    def __init__(self, sdp: SDP, seconds_left: Callable[[], float]) -> None:
        self.form, self.seconds_left = ConicForm(sdp, np.triu_indices), seconds_left
        self.data = {"A": self.form.matrix, "b": self.form.right, "c": sdp.cost}
        self.cones = {"z": self.form.zeros, "l": self.form.nonnegatives, "s": self.form.sizes}
        self.count, self.scale = 0, 0.1
        self.step_seconds = 2 * costs.scs(Shape.of(sdp)).step  # on the safe side until it is measured
        self.start: dict[str, np.ndarray] = {}

    def solve(self, tolerance: float, proceed: Proceed) -> tuple[Iterate | None, bool]:
        latest, last_step = None, self.count + _MAX_STEPS
        while self.count < last_step and proceed():
            steps = min(max(_FIRST_STEPS, self.count), last_step - self.count)
            if self.step_seconds > _SLOW_STEP:
                steps = int(min(steps, self.seconds_left() / self.step_seconds))
            if not _turn.acquire(timeout=0.1):
                continue
            try:
                found = self._call(tolerance, steps)
            finally:
                _turn.release()
            status = found["info"]["status_val"]
            if status == scs.SIGINT:
                continue
            if status in (scs.INFEASIBLE, scs.UNBOUNDED, scs.FAILED):
                return None, False
            self.count += max(1, found["info"]["iter"])
            self.step_seconds = found["info"]["solve_time"] / 1000 / max(1, found["info"]["iter"])
            if iterate := self.form.iterate(found["x"], found["y"]):
                latest, self.scale = iterate, found["info"]["scale"]
                self.start = {name: found[name] for name in "xys"}
            if status == scs.SOLVED:
                return latest, True
        return latest, False

    def _call(self, tolerance: float, steps: int) -> dict[str, Any]:
        with redirect_stdout(_Muted()) if sys.stdout else nullcontext():
            found = scs.SCS(
                self.data,
                self.cones,
                verbose=False,
                eps_abs=tolerance,
                eps_rel=tolerance,
                scale=self.scale,
                max_iters=steps + 1,  # it looks for Ctrl-C at every 25th step, and so at the last
                time_limit_secs=self.seconds_left(),
            ).solve(warm_start=bool(self.start), **self.start)
        if found["info"]["status_val"] == scs.SIGINT:
            signal.raise_signal(signal.SIGINT)  # for the handler that SCS had put aside
        return found


adapter = ScsAdapter
