"""The face method, for relaxations that are tight at known optima.

If x* is optimal and the relaxation is tight, a Gram matrix S of cost - cost(x*) has S v(x*) = 0, and it
is usually definite on the rest. That leaves a feasibility problem with an interior, which splitting
enters after finitely many steps when it aims a little inside.
"""

from collections.abc import Callable

import numpy as np

from sos.budget import Pace, afford, checkpoint
from sos.conic.sdp import Blocks, Iterate
from sos.solvers.affine import Affine
from sos.solvers.backend import Backend
from sos.solvers.cone import is_definite
from sos.solvers.run import Proceed, Stop
from sos.solvers.splitting import DouglasRachford, first_step_seconds, norm
from sos.solvers.threads import one_pool_at_a_time

_RELAXATION = 1.85
_FINEST = 1e-11
_MAX_STEPS = 600
_DAMPING = 0.08  # of the dual variable once it has overshot; it is otherwise slow to unwind
_MARGIN = 0.01  # of the mean eigenvalue


def kernel_bases(blocks: Blocks, rows: np.ndarray) -> list[np.ndarray]:
    """For each stack, orthonormal or zero columns that span each block's part of `rows`."""
    bases = []
    for stack in blocks.row_stacks(rows):
        vectors, values, _ = np.linalg.svd(stack, full_matrices=False)
        solid = values > 1e-7 * values[:, :1]
        bases.append((vectors * solid[:, None, :])[:, :, : max(1, solid.sum(axis=1).max())])
    return bases


class Face:
    """`rows` has a column for each optimum, as from `Relaxation.rows_at`; `moments` are those of one."""

    def __init__(
        self, affine: Affine, backend: Backend, rows: np.ndarray, moments: np.ndarray, loss: float = 0.0
    ) -> None:
        self.affine, self.backend, self.moments = affine, backend, moments
        sdp = affine.sdp
        afford("the face method", memory=60 * sdp.blocks.cell_count)
        self.blocks, self.kernel = sdp.blocks, kernel_bases(sdp.blocks, rows)
        self._flat_kernel = np.concatenate([part.ravel() for part in self.kernel])
        self.trace = float(rows[:, 0] @ rows[:, 0])
        self.bound = float(sdp.cost @ moments)
        start, _ = affine.nearest_gram(np.zeros(self.blocks.cell_count), sdp.cost, self.bound)
        self.scale = norm(start) / self.blocks.row_count**0.5 or 1.0
        start /= self.scale
        self.cost = sdp.cost / self.scale
        self.core = DouglasRachford(affine, self.cost, backend, start, True, self.kernel)
        self.core.cone.margin, self.core.bound = _MARGIN, self.bound / self.scale
        self.count, self.loss, self._pace = 0, loss, Pace(first_step_seconds(self.blocks, backend))
        self.stop: Stop | None = None
        self._residuals: list[float] = []
        self._trackers = [tracker for stack in self.core.cone.trackers for tracker in stack]
        for tracker in self._trackers:
            tracker.lenient = True

    def advance(self, factor: float, proceed: Proceed) -> Iterate | None:
        """There is only one iterate: the solution."""
        return self.solve(proceed, self.loss) if self.stop in (None, Stop.OUT_OF_TIME) else None

    @one_pool_at_a_time()
    def solve(self, proceed: Proceed, loss: float) -> Iterate | None:
        """A Gram matrix that is definite on the face, or None if progress stalls or `proceed` says no.

        Where meeting S V = 0 to rounding error is slow, it is met well enough to cost the bound `loss`.
        """
        core, residuals, next_try, judged_from = self.core, self._residuals, 1, 12
        while proceed() and self.count < _MAX_STEPS and self._pace.allows_step():
            core.project_affine()
            if self.count >= next_try:
                next_try = self.count + 1 + self.count // 16
                if self._looks_definite():
                    if iterate := self._finish(loss):
                        self.stop = Stop.CONVERGED
                        return iterate
                    next_try += 1 + self.count // 16
            # A point that is nearly optimal leaves room for only a thin margin, so the aim keeps shrinking.
            core.cone.margin = _MARGIN / (1 + self.count / 20)
            with self._pace:
                core.project_cone()
            self.count += 1
            residuals.append(core.residual)
            # Hard instances converge like 1 / count. If the sets do not meet, the steps settle instead.
            if self.count >= judged_from and not core.residual < 0.82 * residuals[2 * self.count // 3 - 1]:
                if not any(tracker.lenient and tracker.fell_short for tracker in self._trackers):
                    self.stop = Stop.STALLED
                    return None
                judged_from = self.count + self.count // 4  # rough projections may be to blame
                for tracker in self._trackers:
                    tracker.lenient = False
            unwinding = float(core.difference @ core.move) > 0
            core.difference *= _RELAXATION
            core.state += core.difference
            if unwinding:
                core.move *= _DAMPING
                core.state += core.move
        self.stop = Stop.OUT_OF_TIME if self.count < _MAX_STEPS else Stop.STEP_LIMIT
        return None

    def shortfall(self) -> float:
        """Roughly how far below `bound` the present iterate's provable bound is."""
        # The step has about spread^2 eigenvalues.
        spread = max(1.0, self.blocks.row_count / 16) ** 0.5
        return self.core.residual / spread * self.scale * self.trace

    def last_gram(self) -> np.ndarray:
        """Where a search that did not succeed stopped."""
        self.core.project_affine()
        return self.blocks.symmetrised(self.backend.numpy(self.core.gram())) * self.scale

    def lift(self) -> tuple[np.ndarray, np.ndarray, float] | None:
        """A Gram matrix of a constant that is definite on the kernel: with its multipliers, and its least
        eigenvalue there. A tiny multiple of it makes the solution definite.
        """
        projector = self._spread(self._flat_kernel)
        gram, multipliers = self.affine.nearest_gram(projector, np.zeros_like(self.cost))
        least = self.least_on_kernel(gram)
        return (gram, multipliers, least) if least > 1e-9 else None

    def least_on_kernel(self, flat: np.ndarray) -> float:
        """The least eigenvalue of V' S V; each zero column of V counts as 1."""
        return min(
            float(np.linalg.eigvalsh(kernel.mT @ (stack @ kernel - kernel) + np.eye(kernel.shape[2])).min())
            for stack, kernel in zip(self.blocks.stacks(flat), self.kernel, strict=True)
        )

    def _looks_definite(self) -> bool:
        """A cheap test, on the directions that were negative last."""
        core = self.core
        stacks = zip(
            self.blocks.stacks(core.state), self.blocks.stacks(core.move), core.cone.trackers, strict=True
        )
        for states, moves, trackers in stacks:
            for state, move, tracker in zip(states, moves, trackers, strict=False):
                if (vectors := tracker.lowest) is not None:
                    restricted = self.backend.numpy(vectors.T @ ((state + move) @ vectors))
                    restricted -= core.cone.margin / 10 * np.eye(len(restricted))
                    if not is_definite(Blocks(np.array([len(restricted)])), restricted.ravel()):
                        return False
        return True

    def _finish(self, loss: float) -> Iterate | None:
        """Move the iterate exactly onto the face, in double precision; roughly first, as it may fail."""
        gram = self.blocks.symmetrised(self.backend.numpy(self.core.gram()))
        if not self._is_definite_on_face(gram):
            return None
        rough = self.core.cone.margin / 10
        for tolerances in ((rough, rough), (_FINEST, max(_FINEST, loss / self.scale / self.trace))):
            gram, multipliers = self._onto_face(gram, *tolerances)
            if not self._is_definite_on_face(gram):
                return None
        gram *= self.scale
        return Iterate(self.moments, gram, multipliers * self.scale)

    def _is_definite_on_face(self, gram: np.ndarray) -> bool:
        lifted = self._spread(self._flat_kernel)
        lifted += gram
        return is_definite(self.blocks, lifted)

    def _spread(self, forces: np.ndarray) -> np.ndarray:
        """The flat matrix (U V' + V U') / 2, for U laid out like the kernel V."""
        flat = np.empty(self.blocks.cell_count)
        parts = np.split(forces, np.cumsum([kernel.size for kernel in self.kernel[:-1]], dtype=int))
        for stack, part, kernel in zip(self.blocks.stacks(flat), parts, self.kernel, strict=True):
            force = part.reshape(kernel.shape) / 2
            left, right = np.concatenate([force, kernel], axis=2), np.concatenate([kernel, force], axis=2)
            np.matmul(left, right.mT, out=stack)
        return flat

    def _on_kernel(self, flat: np.ndarray) -> np.ndarray:
        pairs = zip(self.blocks.stacks(flat), self.kernel, strict=True)
        return np.concatenate([(stack @ kernel).ravel() for stack, kernel in pairs])

    def _onto_face(self, gram: np.ndarray, wanted: float, enough: float) -> tuple[np.ndarray, np.ndarray]:
        """The nearest S of the affine set with S V = 0.

        Symmetry between the variables leaves the system for the multipliers U of that condition few
        distinct eigenvalues: with one optimum on the cube, three Krylov steps solve it.
        """
        gram, multipliers = self.affine.nearest_gram(gram, self.cost, self.core.bound)
        zero = np.zeros_like(self.cost)

        def response(forces: np.ndarray) -> np.ndarray:
            return self._on_kernel(self.affine.nearest_gram(self._spread(forces), zero, 0.0)[0])

        forces = _conjugate_residuals(response, self._on_kernel(gram), wanted, enough)
        if forces.any():
            gram -= self._spread(forces)
            gram, multipliers = self.affine.nearest_gram(gram, self.cost, self.core.bound)
        return gram, multipliers


def _conjugate_residuals(
    operator: Callable[[np.ndarray], np.ndarray], right: np.ndarray, wanted: float, enough: float
) -> np.ndarray:
    """Solve a singular PSD system until the residual is small, or stalls because it is inconsistent."""
    solution, residual, lengths = np.zeros_like(right), right, [norm(right)]
    direction = image = np.zeros_like(right)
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
