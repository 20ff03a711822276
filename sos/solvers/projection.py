"""Projection onto the Gram side's linear constraints, in a metric.

With A seen in the metric, S = Z + A y is the projection of Z if  A' S + B' mu = cost  and  B y  keeps its
value. Conjugate gradients correct the last y, and `Affine`, which ignores P, is their preconditioner.
"""

import numpy as np

from sos.budget import checkpoint
from sos.conic.sdp import distinct
from sos.solvers.affine import Affine
from sos.solvers.backend import Array, Backend
from sos.solvers.metric import Metric

_MAX_STEPS = 30
_REMEMBERED, _RIDGE = 8, 1e-3
BYTES_PER_MOMENT = 16 * _REMEMBERED + 64


class Projection:
    """With a `bound`, mu[0] is held there and y[0] is free. `multipliers` are the mu of the last call."""

    def __init__(
        self, affine: Affine, cost: np.ndarray, backend: Backend, metric: Metric, bound: float | None
    ) -> None:
        self.backend, self.metric, self.is_at_bound = backend, metric, bound is not None
        self.plain = self._preconditioner = affine.on(backend)
        self._constrained = distinct(affine.sdp.equalities.indices)
        self._from_multipliers = backend.linear_maps(affine.sdp.equalities[:, self._constrained], False)[1]
        self.multipliers = np.zeros(affine.sdp.equalities.shape[0])
        self._rest = backend.array(cost.copy(), single=False)  # cost - B' mu
        self._add_multipliers((bound or 0.0) * affine.sdp.right_side)
        self.set_precision(single=True)

    def set_precision(self, single: bool) -> None:
        xp = self.backend.xp
        self.forget()
        self._forward, self._adjoint = self.plain.maps(single)
        self._dtype = xp.float32 if single else xp.float64
        self.spare = xp.empty(self.plain.sdp.blocks.cell_count, dtype=self._dtype, device=self.backend.device)

    def forget(self) -> None:
        self._past = _Corrections(len(self._rest), self.backend)

    def follow_metric(self) -> None:
        """After its renewal. A cell of a weighted row reads one moment at most."""
        self.forget()
        if (weights := self.metric.cell_weights) is not None:
            change = self._cells(self.backend.xp.ones_like(self._rest))
            change *= weights * weights - 1
            self._preconditioner = self.plain.with_added_diagonal(self.backend.numpy(self._adjoint(change)))

    def image(self, moments: Array) -> Array:
        flat = self._cells(moments)
        self.metric.moments_in(flat, self.spare)
        return flat

    def correct(self, gram: Array, moments: Array, tolerance: float) -> bool:
        """Update y in place, given Z + A y, which is overwritten. Says whether S met the tolerance."""
        self.metric.gram_out(gram, self.spare, halved=True)
        residual = self._rest - self._adjoint(gram)
        if self.metric.is_plain:
            moments += self._precondition(residual)
            return True
        self._past.reuse(moments, residual)
        change, effect, direction, previous = 0.0, 0.0, 0.0, np.inf
        for steps_left in reversed(range(_MAX_STEPS)):
            step = self._precondition(residual)
            if not steps_left or not (energy := float(residual @ step)) > tolerance**2:
                break
            checkpoint("projecting onto the linear constraints")
            direction, previous = step + energy / previous * direction, energy
            flat = self._cells(direction)
            self.metric.there_and_back(flat, self.spare)
            response = self.backend.xp.astype(self._adjoint(flat), self.backend.xp.float64)
            if not (curvature := float(direction @ response)) > 0:
                break
            response *= energy / curvature
            residual -= response
            change += energy / curvature * direction
            effect += response
        if not isinstance(change, float):
            self._past.add(change, effect)
            moments += change
        moments += step  # P only shrinks, so the preconditioner's own step never overshoots
        return steps_left > 0

    def _precondition(self, residual: Array) -> Array:
        """Also moves into the multipliers what they can take of the residual."""
        affine = self._preconditioner
        step, change = (
            affine.solve_at_bound(residual, 0.0) if self.is_at_bound else affine.solve(residual, 0.0)
        )
        self._add_multipliers(change, residual)
        return step

    def _add_multipliers(self, change: np.ndarray, *residuals: Array) -> None:
        self.multipliers = self.multipliers + change
        pull = self._from_multipliers(self.backend.array(change, single=False))
        for residual in (self._rest, *residuals):
            residual[self._constrained] -= pull

    def _cells(self, moments: Array) -> Array:
        return self._forward(self.backend.xp.astype(moments, self._dtype, copy=False))


class _Corrections:
    """The last few changes of y, with what each did to the residual. The slow directions keep coming back."""

    def __init__(self, length: int, backend: Backend) -> None:
        self.backend, self.count, xp = backend, 0, backend.xp
        self._changes, self._effects = xp.empty(
            (2, _REMEMBERED, length), dtype=xp.float64, device=backend.device
        )
        self._products = np.zeros((_REMEMBERED, _REMEMBERED))

    def add(self, change: Array, effect: Array) -> None:
        slot, used = self.count % _REMEMBERED, min(self.count + 1, _REMEMBERED)
        self._changes[slot], self._effects[slot], self.count = change, effect, self.count + 1
        self._products[slot, :used] = self._products[:used, slot] = self.backend.numpy(
            self._changes[:used] @ effect
        )

    def reuse(self, moments: Array, residual: Array) -> None:
        """Take the best step in their span."""
        if used := min(self.count, _REMEMBERED):
            products = self._products[:used, :used]
            products = products + np.diag(_RIDGE * np.abs(products.diagonal()) + 1e-300)
            shares = np.linalg.solve(products, self.backend.numpy(self._changes[:used] @ residual))
            shares = self.backend.array(shares, single=False)
            moments += shares @ self._changes[:used]
            residual -= shares @ self._effects[:used]
