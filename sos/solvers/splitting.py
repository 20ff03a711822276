"""Douglas-Rachford splitting between the Gram side's affine set and the PSD cone.

The state is Z = S + penalty * A y. One step is

    S = Z - penalty * A y      the point of the affine set near Z with the best bound; y are its moments
    X = projection of 2 S - Z  onto the cone
    Z <- Z + relaxation * (X - S)

Both S and y meet their linear constraints at every step, and both become PSD in the limit.
"""

import numpy as np

from sos.budget import Pace, afford, bytes_left
from sos.conic.sdp import Blocks, Iterate
from sos.solvers.affine import Affine
from sos.solvers.anderson import Anderson
from sos.solvers.backend import Array, Backend
from sos.solvers.cone import Cone
from sos.solvers.run import Proceed, Stop
from sos.solvers.threads import one_pool_at_a_time

_RELAXATION = 1.6
_ACCURACY = 0.3  # of an inexact projection, relative to the last step
_MAX_STEPS = 20_000
_FEW_CELLS = 200_000
_BYTES_PER_CELL = 60  # of the bare iteration, with an eigendecomposition's workspace
_RESERVED_PER_CELL = 170  # for that and for certifying; the acceleration's history may have the rest


class DouglasRachford:
    """The bare iteration. With `bound` set, it seeks any point of both sets that has this bound."""

    def __init__(
        self,
        affine: Affine,
        cost: np.ndarray,
        backend: Backend,
        start: np.ndarray,
        single: bool = True,
        kernel: list[np.ndarray] | None = None,
    ) -> None:
        self.affine, self.cost, self.backend, self.single = affine, cost, backend, single
        self.blocks = affine.sdp.blocks
        self.cone = Cone(self.blocks, backend, single, kernel)
        self.forward, self.adjoint = backend.linear_maps(affine.operator, single)
        self.state = backend.array(start, single)
        self.difference = backend.xp.empty_like(self.state)  # X - S
        self._reflected = backend.xp.empty_like(self.state)
        self.penalty, self.residual = 0.0, np.inf
        self.bound: float | None = None

    def project_affine(self) -> None:
        """Set `move` = S - Z = A * `coefficients`, and the multipliers of S."""
        right = self.cost - self.backend.numpy(self.adjoint(self.state))
        self.coefficients, self.multipliers = (
            self.affine.solve(right, -self.penalty)
            if self.bound is None
            else self.affine.solve_at_bound(right, self.bound)
        )
        self.move = self.forward(self.backend.array(self.coefficients, self.single))

    def project_cone(self) -> None:
        """Set `difference` = X - S, and `residual`, its length."""
        xp = self.backend.xp
        xp.add(self.state, self.move, out=self._reflected)
        self._reflected += self.move
        self.cone.excess(self._reflected, _ACCURACY * self.residual, self.difference)
        xp.subtract(self.move, self.difference, out=self.difference)
        self.residual = norm(self.difference)

    def gram(self) -> Array:
        return self.state + self.move


def first_step_seconds(blocks: Blocks, backend: Backend) -> float:
    """At the least. A device is taken to be quick."""
    return 0.0 if backend.prefers_products else 5e-11 * float((blocks.sizes**3.0).sum())


def norm(flat: Array) -> float:
    return float(flat @ flat) ** 0.5


class Splitting:
    """Solves the whole program: accelerated, with an adaptive penalty, in single precision at first."""

    def __init__(self, affine: Affine, cost: np.ndarray, backend: Backend, first_steps: int = 30) -> None:
        afford("splitting", memory=_BYTES_PER_CELL * affine.sdp.blocks.cell_count)
        self.first_steps = first_steps
        self.affine, self.backend, self.blocks = affine, backend, affine.sdp.blocks
        self.scale = norm(affine.nearest_gram(np.zeros(self.blocks.cell_count), cost)[0]) or 1.0
        self.cost = cost / self.scale
        self.count, self._pace = 0, Pace(first_step_seconds(self.blocks, backend))
        self.stop: Stop | None = None
        self._start(np.zeros(self.blocks.cell_count), True, 0.3 / max(1, self.blocks.row_count) ** 0.5)
        self._first_penalty, self._least, self._least_at = self.core.penalty, np.inf, 0

    def _start(self, state: np.ndarray, single: bool, penalty: float) -> None:
        self.core = DouglasRachford(self.affine, self.cost, self.backend, state, single)
        self.core.penalty = penalty
        memory = 16
        if len(state) >= _FEW_CELLS:
            room = (bytes_left() / len(state) - _RESERVED_PER_CELL) / (8 if single else 16)
            memory = int(np.clip(room, 2, 10 if single else 5))
        self.anderson = Anderson(self.core.state, memory, self.backend)
        self.core.project_affine()

    @one_pool_at_a_time()
    def advance(self, factor: float, proceed: Proceed) -> Iterate | None:
        start = self.count
        goal = self.core.residual * min(max(factor, 0.02), 0.7) if start else 0.0
        self.stop = self._reason_to_stop()
        if self.stop:
            return None
        for _ in range(max(self.first_steps, start // 2)):
            if not proceed() or (self.count > start + 4 and self.core.residual <= goal):
                break
            if not self._pace.allows_step():
                self.stop = Stop.OUT_OF_TIME
                break
            with self._pace:
                self._step()
        core = self.core
        gram = self.blocks.symmetrised(self.backend.numpy(core.gram()))
        gram *= self.scale
        return Iterate(core.coefficients / -core.penalty, gram, core.multipliers * self.scale)

    def _reason_to_stop(self) -> Stop | None:
        if not self.core.residual > 1e-14:
            return Stop.NUMERICAL_TROUBLE if np.isnan(self.core.residual) else Stop.CONVERGED
        if self.count > _MAX_STEPS:
            return Stop.STEP_LIMIT
        if self.count > 1000 and self.count > 3 * self._least_at:
            return Stop.STALLED
        if not self._pace.allows_step() and (self.count or self.stop):  # even the start proves a bound
            return Stop.OUT_OF_TIME
        return None

    def _step(self) -> None:
        core = self.core
        core.project_cone()
        self.count += 1
        if core.residual < 0.7 * self._least:
            self._least, self._least_at = core.residual, self.count
        if self.count % (10 * (1 + self.count // 300)) == 0 and self._retune():
            return
        core.difference *= _RELAXATION
        self.anderson.advance(core.state, core.difference, core.residual)
        core.project_affine()

    def _retune(self) -> bool:
        """Raise the precision, or change the penalty, if that is due."""
        core = self.core
        stalled = self.count > self._least_at + 200
        if core.single and core.residual < (1e-3 if stalled else 3e-6) * norm(core.state):
            del self.anderson  # its history need not lie beside the new one
            self._start(self.blocks.symmetrised(self.backend.numpy(core.state)), False, core.penalty)
            return True
        # The step's part in the range of A is the Gram side's infeasibility, and the rest is the moment
        # side's. Progress is fastest when they are about equal.
        image = self.backend.numpy(core.adjoint(core.difference))
        gram_side = max(float(image @ self.affine.solve(image, 0.0)[0]), 1e-300)
        moment_side = max(core.residual**2 - gram_side, 1e-300)
        factor = 0.95 * (moment_side / gram_side) ** 0.25
        # On degenerate programs that rule runs away, so the state's two parts are kept comparable.
        ratio = norm(core.move) / (norm(core.gram()) or 1.0) or 1.0
        factor = float(np.clip(np.clip(factor, 0.15 / ratio, 1.5 / ratio), 0.2, 5))
        if 1 / 1.5 < factor < 1.5 or not 1e-6 < factor * core.penalty / self._first_penalty < 1e6:
            return False
        core.state += (1 - factor) * core.move
        core.penalty *= factor
        self.anderson.forget()
        core.project_affine()
        return True
