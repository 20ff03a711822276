"""Solve a whole program by Douglas-Rachford, and choose its metric, penalty, margins and precision."""

from itertools import compress

import numpy as np

from sos.budget import Pace, afford, bytes_left
from sos.conic.sdp import Iterate
from sos.solvers.affine import Affine
from sos.solvers.anderson import Anderson
from sos.solvers.backend import Array, Backend
from sos.solvers.cone import is_definite
from sos.solvers.douglas_rachford import DouglasRachford, first_step_seconds, norm
from sos.solvers.metric import Shrinking
from sos.solvers.projection import BYTES_PER_MOMENT
from sos.solvers.run import Losses, Proceed, Run, Stop
from sos.solvers.threads import numpy_threads_only

_RELAXATION = 1.8
_AFFINE_ACCURACY = 0.08  # relative to the last step
_SHRINKING = Shrinking(least_factor=0.14, of_mean=0.3)
_FIRST_RENEWAL, _RENEWAL_GROWTH = 3, 1.42  # steps 3, 6, 9, 12, 17, 24, 34, ...
_FIRST_PENALTY = 1.0  # the norm of the moments' part of the start, where the Gram part has 1
_BALANCE, _MAX_FACTOR = 0.7, 2.0  # the same after a renewal, and the most by which it changes the penalty
_RANK_POWER = 0.7
_AIM_FROM = 12  # steps, after which the value is roughly known
_SPREAD = 0.6  # a step of this length for each row, over the margin, may have no larger eigenvalue
_MAX_STEPS = 20_000
_FEW_CELLS = 200_000
_HISTORY = 6
_SMALL_HISTORY = 16
_BYTES_PER_CELL = 60  # of the bare iteration, with an eigendecomposition's workspace
_RESERVED_PER_CELL = 170  # for that and for certifying; the acceleration's history may have the rest


class Splitting(Run):
    """Accelerated, and in single precision at first."""

    def __init__(
        self,
        affine: Affine,
        cost: np.ndarray,
        backend: Backend,
        first_steps: int = 30,
        losses: Losses | None = None,
        warm: Iterate | None = None,
    ) -> None:
        self.cost, self.losses = cost, losses
        self.first_steps, self.backend, self.blocks = first_steps, backend, affine.sdp.blocks
        afford("splitting", memory=_BYTES_PER_CELL * self.blocks.cell_count + BYTES_PER_MOMENT * len(cost))
        if warm and warm.gram.any():
            gram, moments = warm.gram.copy(), warm.moments
        else:
            gram = affine.nearest_gram(np.zeros(self.blocks.cell_count), cost)[0]
            moments = affine.solve(np.zeros(len(cost)))[0]
        self.scale = norm(gram) or 1.0
        self.penalty = _FIRST_PENALTY / (norm(affine.sdp.operator @ moments) or 1.0)
        gram /= self.scale
        self.core = DouglasRachford(affine, cost / self.scale, backend, gram, -self.penalty * moments)
        self.anderson = self._new_history()
        self.count, self._pace = 0, Pace(first_step_seconds(self.blocks, backend))
        self.stop: Stop | None = None
        self._first_penalty, self._least, self._least_at = self.penalty, np.inf, 0
        self._renewal, self._next_look = _FIRST_RENEWAL, _AIM_FROM

    def _new_history(self) -> Anderson:
        core, memory = self.core, _SMALL_HISTORY
        if len(core.state) >= _FEW_CELLS:
            each = 2 * core.state.nbytes + core.coefficients.nbytes
            room = (bytes_left() - _RESERVED_PER_CELL * len(core.state)) / each
            memory = int(np.clip(room, 2, _HISTORY if core.single else _HISTORY // 2))
        return Anderson((core.state, core.coefficients), memory, self.backend)

    @numpy_threads_only()
    def advance(self, factor: float, proceed: Proceed) -> Iterate | None:
        core, start = self.core, self.count
        goal = core.residual * min(max(factor, 0.02), 0.7) if start else 0.0
        self.stop = self._reason_to_stop()
        if self.stop:
            return None
        for _ in range(max(self.first_steps, start // 2)):
            if not proceed() or (self.count > start + 4 and core.residual <= goal):
                break
            if not self._pace.allows_step():
                self.stop = Stop.OUT_OF_TIME
                break
            with self._pace:
                self._step()
            if self._has_arrived():
                break
        gram = self.backend.numpy(core.gram())
        gram *= self.scale
        moments = self.backend.numpy(core.coefficients)
        return Iterate(moments / moments[0], gram, core.projection.multipliers * self.scale)

    def release(self) -> None:
        """Give back the memory that only speeds the run up. New arrays take none until they are written."""
        del self.anderson
        self.anderson = self._new_history()
        self.core.projection.forget()
        self.core.cone.thaw()

    def _has_arrived(self) -> bool:
        """Whether each side that aims inside its cone is there, for the first time in a while."""
        core, margins = self.core, (self.core.margin, self.core.moment_margin)
        least = min(filter(None, margins), default=0.0)
        if self.count < self._next_look or core.residual > _SPREAD * least * self.blocks.row_count**0.5:
            return False
        sides = (lambda: core.state + core.move), (lambda: -core.move)
        if all(is_definite(self.blocks, side(), self.backend) for side in compress(sides, margins)):
            self._next_look = self.count + 4 + self.count // 8
            return True
        self._next_look = self.count + 2
        return False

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
        if self.count >= self._renewal:
            self._renewal = max(self.count + _FIRST_RENEWAL, int(self.count * _RENEWAL_GROWTH))
            self._renew()
        elif core.single and self.count % 10 == 0 and self._has_used_up_single_precision():
            del self.anderson  # its history need not lie beside the new one
            core.to_double()
            self.anderson = self._new_history()
            core.project_affine(None, _AFFINE_ACCURACY * core.residual)
        else:
            core.relax(_RELAXATION)
            core.project_affine(self.anderson, _AFFINE_ACCURACY * core.residual)

    def _has_used_up_single_precision(self) -> bool:
        has_stalled = self.count > self._least_at + 200
        return self.core.residual < (1e-3 if has_stalled else 3e-6) * norm(self.core.state)

    def _size(self, flat: Array) -> float:
        """Of a PSD matrix: its norm, over a power of its effective rank (trace / norm)^2."""
        length, trace = norm(flat), float(flat[self.blocks.diagonal].sum())
        return length * (length / trace) ** _RANK_POWER if trace > 0 else 0.0

    def _renew(self) -> None:
        """Progress is fastest when the two parts of the state are about as large, in the new metric."""
        core = self.core
        core.renew_metric(_SHRINKING)
        factor = _BALANCE * self._size(core.state - core.difference) / (self._size(core.difference) or 1e-300)
        factor = float(np.clip(factor, 1 / _MAX_FACTOR, _MAX_FACTOR))
        if 1e-6 < factor * self.penalty / self._first_penalty < 1e6:
            self.penalty *= factor
            core.scale_penalty(factor)
        if self.losses and self.count >= _AIM_FROM:
            self._aim(self.losses)
        self.anderson.forget()
        core.project_affine(None, _AFFINE_ACCURACY * core.residual)

    def _aim(self, losses: Losses) -> None:
        """To first order, a margin costs its size times the other side's trace, both in the metric."""
        core, diagonal = self.core, self.blocks.diagonal
        moments = self.backend.numpy(core.coefficients)
        traces = -float(core.move[diagonal].sum()), float((core.state[diagonal] + core.move[diagonal]).sum())
        if min(traces) > 0:
            spare = np.array(losses(float(self.cost @ moments) / moments[0])) * self.penalty / self.scale
            core.margin, core.moment_margin = (spare / traces).tolist()
