"""The face method, for relaxations that are tight at known optima.

If x* is optimal and the relaxation is tight, a Gram matrix S of cost - cost(x*) has S v(x*) = 0, and it
is usually definite on the rest. That leaves a feasibility problem with an interior, which splitting
enters after finitely many steps when it aims a little inside.
"""

import math
from itertools import chain

import numpy as np

from sos.budget import Pace, afford, checkpoint
from sos.conic.sdp import Blocks, Iterate
from sos.solvers.affine import Affine
from sos.solvers.backend import Array, Backend, Multiply
from sos.solvers.cone import is_definite
from sos.solvers.douglas_rachford import DouglasRachford, first_step_seconds, norm
from sos.solvers.metric import Shrinking
from sos.solvers.projection import BYTES_PER_MOMENT
from sos.solvers.run import Proceed, Run, Stop
from sos.solvers.threads import numpy_threads_only

_RELAXATION = 1.5
_FINEST = 1e-11
_MAX_STEPS = 600
_DAMPING = 0.05  # of the dual variable once it has overshot; it is otherwise slow to unwind
_MARGIN, _MARGIN_STEPS = 0.06, 7  # of the mean eigenvalue, and the steps after which it has halved
_SHRINKING = Shrinking(least_factor=0.17, level=0.3)  # in units of that mean
_FIRST_RENEWAL, _RENEWAL_GROWTH = 5, 1.2
_JUDGED_FROM, _TRANSIENT = 10, 2.7  # a step, and by how much the residual may still exceed its limit then
_DOUBTFUL_STEPS = 14  # that each cost as much as a step on the whole program
_AFFINE_ACCURACY = 0.1


def kernel_bases(blocks: Blocks, rows: np.ndarray) -> list[np.ndarray]:
    """For each stack, orthonormal or zero columns that span each block's part of `rows`."""
    bases = []
    for stack in blocks.row_stacks(rows):
        vectors, values, _ = np.linalg.svd(stack, full_matrices=False)
        solid = values > 1e-7 * values[:, :1]
        bases.append((vectors * solid[:, None, :])[:, :, : max(1, solid.sum(axis=1).max())])
    return bases


class Face(Run):
    """`rows` has a column for each optimum, as from `Relaxation.rows_at`; `moments` are those of one.

    If the relaxation `is_likely` to be tight, a slow start does not end the search.
    """

    def __init__(
        self,
        affine: Affine,
        backend: Backend,
        rows: np.ndarray,
        moments: np.ndarray,
        loss: float = 0.0,
        is_likely: bool = False,
    ) -> None:
        self.affine, self.backend, self.moments = affine.on(backend), backend, moments
        sdp = affine.sdp
        afford("the face method", memory=60 * sdp.blocks.cell_count + BYTES_PER_MOMENT * len(sdp.cost))
        self.blocks, kernel = sdp.blocks, kernel_bases(sdp.blocks, rows)
        self.kernel = [backend.array(part, single=False) for part in kernel]
        self._flat_kernel = backend.xp.concat([part.reshape(-1) for part in self.kernel])
        self.trace = float(rows[:, 0] @ rows[:, 0])
        self.bound = float(sdp.cost @ moments)
        start, _ = affine.nearest_gram(np.zeros(self.blocks.cell_count), sdp.cost, self.bound)
        self.scale = norm(start) / self.blocks.row_count**0.5 or 1.0
        start /= self.scale
        cost, self._level = sdp.cost / self.scale, self.bound / self.scale
        self.cost = backend.array(cost, single=False)
        self.core = DouglasRachford(affine, cost, backend, start, np.zeros_like(cost), kernel, self._level)
        self.core.margin, self._renewal = _MARGIN, _FIRST_RENEWAL
        self.count, self.loss, self._pace = 0, loss, Pace(first_step_seconds(self.blocks, backend))
        self.stop: Stop | None = None
        self.is_likely, self._doubtful_steps = is_likely, 0
        self._residuals: list[float] = []
        for tracker in chain(*self.core.cone.trackers):
            tracker.lenient = True

    def advance(self, factor: float, proceed: Proceed) -> Iterate | None:
        """There is only one iterate: the solution."""
        return self.solve(proceed, self.loss) if self.stop in (None, Stop.OUT_OF_TIME) else None

    @numpy_threads_only()
    def solve(self, proceed: Proceed, loss: float) -> Iterate | None:
        """A Gram matrix that is definite on the face, or None if progress stalls or `proceed` says no.

        Where meeting S V = 0 to rounding error is slow, it is met well enough to cost the bound `loss`.
        """
        core, next_try = self.core, 1
        while proceed() and self.count < _MAX_STEPS and self._pace.allows_step():
            if self._is_hopeless():
                self.stop = Stop.STALLED
                return None
            if self.count >= next_try:
                next_try = self.count + 1 + self.count // 16
                if self._looks_definite():
                    if iterate := self._finish(loss):
                        self.stop = Stop.CONVERGED
                        return iterate
                    next_try += 1 + self.count // 16
            # A point that is nearly optimal leaves room for only a thin margin, so the aim keeps shrinking.
            core.margin = _MARGIN / (1 + self.count / _MARGIN_STEPS)
            with self._pace:
                core.project_cone()
            self.count += 1
            self._residuals.append(core.residual)
            self._move_on()
        self.stop = Stop.OUT_OF_TIME if self.count < _MAX_STEPS else Stop.STEP_LIMIT
        return None

    def _is_hopeless(self) -> bool:
        """The residual tends to the distance between the two sets."""
        core, residuals, count = self.core, self._residuals, self.count
        if not count:
            return not core.is_affine  # no solution of the linear constraints vanishes on the optima
        # Moments that separate the sets have <S, X> < 0.
        seems_apart = float((core.state + core.move) @ core.move) > 0
        self._doubtful_steps += seems_apart and any(tracker.is_wide for tracker in chain(*core.cone.trackers))
        if count >= _JUDGED_FROM and not self.is_likely:
            # If the relaxation is tight, only the margin keeps them apart.
            is_near = min(residuals[-3:]) < _TRANSIENT * core.margin * self.blocks.row_count**0.5
            if not is_near or self._doubtful_steps > _DOUBTFUL_STEPS:
                return True
        # Hard instances converge like 1 / count, and loose ones settle.
        progress = min(residuals) / min(residuals[: 2 * count // 3]) if count >= 2 * _JUDGED_FROM else 0.0
        return not progress < (0.82 if seems_apart else 0.98)

    def _move_on(self) -> None:
        core = self.core
        if self.count >= self._renewal:
            self._renewal = max(self.count + _FIRST_RENEWAL, int(self.count * _RENEWAL_GROWTH))
            core.renew_metric(_SHRINKING)
        else:
            is_unwinding = float(core.difference @ core.move) > 0
            core.relax(_RELAXATION)
            if is_unwinding:
                core.damp(_DAMPING)
        core.project_affine(None, _AFFINE_ACCURACY * core.residual)

    def shortfall(self) -> float:
        """Roughly how far below `bound` the present iterate's provable bound is."""
        # The step has about spread^2 eigenvalues.
        spread = max(1.0, self.blocks.row_count / 16) ** 0.5
        return self.core.residual / spread * self.scale * self.trace

    def last_gram(self) -> np.ndarray:
        """Where a search that did not succeed stopped."""
        return self.backend.numpy(self.core.gram()) * self.scale

    def lift(self) -> tuple[np.ndarray, np.ndarray, float] | None:
        """A Gram matrix of a constant that is definite on the kernel: with its multipliers, and its least
        eigenvalue there. A tiny multiple of it makes the solution definite.
        """
        projector = self._spread(self._flat_kernel)
        gram, multipliers = self.affine.nearest_gram(projector, 0 * self.cost)
        least = self.least_on_kernel(gram)
        return (self.backend.numpy(gram), multipliers, least) if least > 1e-9 else None

    def least_on_kernel(self, flat: Array) -> float:
        """The least eigenvalue of V' S V; each zero column of V counts as 1."""
        pairs = zip(self.blocks.stacks(self.backend.array(flat, single=False)), self.kernel, strict=True)
        stacks = (kernel.mT @ (stack @ kernel - kernel) for stack, kernel in pairs)
        parts = (self.backend.numpy(stack) + np.eye(stack.shape[2]) for stack in stacks)
        return min(float(np.linalg.eigvalsh(part).min()) for part in parts)

    def _looks_definite(self) -> bool:
        """In the metric and in single precision: first on the directions that were negative last."""
        core, backend = self.core, self.backend
        gram = core.state + core.move
        for stack, trackers in zip(self.blocks.stacks(gram), core.cone.trackers, strict=True):
            for matrix, tracker in zip(stack, trackers, strict=False):
                vectors = tracker.lowest
                if vectors is not None and not backend.is_definite(vectors.T @ (matrix @ vectors)):
                    return False
        return is_definite(self.blocks, gram, backend)

    def _finish(self, loss: float) -> Iterate | None:
        """Meet the linear constraints in double precision, which may yet leave the cone."""
        gram, multipliers = self._onto_face(
            self.core.gram(), _FINEST, max(_FINEST, loss / self.scale / self.trace)
        )
        if not self._is_definite_on_face(gram):
            return None
        gram *= self.scale
        return Iterate(self.moments, self.backend.numpy(gram), multipliers * self.scale)

    def _is_definite_on_face(self, gram: Array) -> bool:
        lifted = self._spread(self._flat_kernel)
        lifted += gram
        return is_definite(self.blocks, lifted, self.backend)

    def _spread(self, forces: Array) -> Array:
        """The flat matrix (U V' + V U') / 2, for U laid out like the kernel V."""
        xp, end = self.backend.xp, 0
        flat = xp.empty(self.blocks.cell_count, dtype=xp.float64, device=self.backend.device)
        for stack, kernel in zip(self.blocks.stacks(flat), self.kernel, strict=True):
            start, end = end, end + math.prod(kernel.shape)
            force = forces[start:end].reshape(kernel.shape) / 2
            left, right = xp.concat([force, kernel], axis=2), xp.concat([kernel, force], axis=2)
            xp.matmul(left, right.mT, out=stack)
        return flat

    def _on_kernel(self, flat: Array) -> Array:
        pairs = zip(self.blocks.stacks(flat), self.kernel, strict=True)
        return self.backend.xp.concat([(stack @ kernel).reshape(-1) for stack, kernel in pairs])

    def _onto_face(self, gram: Array, wanted: float, enough: float) -> tuple[Array, np.ndarray]:
        """The nearest S of the affine set with S V = 0.

        Symmetry between the variables leaves the system for the multipliers U of that condition few
        distinct eigenvalues: with one optimum on the cube, three Krylov steps solve it.
        """
        gram, multipliers = self.affine.nearest_gram(gram, self.cost, self._level)
        zero = 0 * self.cost

        def response(forces: Array) -> Array:
            return self._on_kernel(self.affine.nearest_gram(self._spread(forces), zero, 0.0)[0])

        forces = _conjugate_residuals(response, self._on_kernel(gram), wanted, enough)
        if forces.any():
            gram -= self._spread(forces)
            gram, multipliers = self.affine.nearest_gram(gram, self.cost, self._level)
        return gram, multipliers


def _conjugate_residuals(operator: Multiply, right: Array, wanted: float, enough: float) -> Array:
    """Solve a singular PSD system until the residual is small, or stalls because it is inconsistent."""
    solution, residual, lengths = 0 * right, right, [norm(right)]
    direction = image = 0 * right
    previous = np.inf
    while lengths[-1] > (wanted if len(lengths) < 8 else enough):
        if len(lengths) >= 12 and not lengths[-1] < 0.7 * lengths[-12]:
            break
        checkpoint("moving onto the face")
        applied = operator(residual)
        energy = float(residual @ applied)
        if energy <= 1e-7 * lengths[-1] ** 2:
            break
        direction, image = residual + energy / previous * direction, applied + energy / previous * image
        step, previous = energy / float(image @ image), energy
        solution, residual = solution + step * direction, residual - step * image
        lengths.append(norm(residual))
    return solution
