"""Burer-Monteiro factorisation, for programs whose only constraint is a unit diagonal.

That is the degree-2 relaxation over signs. The moment matrix is V V' with unit rows and few columns, so
a step costs one sparse product instead of a decomposition.
"""

from collections import deque

import numpy as np
from scipy import sparse

from sos.budget import afford
from sos.conic.sdp import SDP, Iterate
from sos.solvers.run import Proceed, Run, Stop

_MEMORY = 3
_MAX_STEPS = 50_000


class LowRank(Run):
    """L-BFGS on the product of spheres, preconditioned by each row's weight."""

    def __init__(self, sdp: SDP) -> None:
        self.sdp, blocks = sdp, sdp.blocks
        afford("the low-rank method", 2e-8 * blocks.cell_count, 32 * blocks.cell_count)
        self.cells = sdp.operator @ sdp.cost / 2
        self.cells[blocks.diagonal] = 0
        self.matrix = sparse.block_diag(
            list(map(sparse.csr_array, blocks.matrices(self.cells))), format="csr"
        )
        weights = np.sqrt(self.matrix.power(2).sum(axis=1))
        self.inverse_weights = 1 / np.where(weights > 0, weights, 1)[:, None]
        if self.matrix.nnz > blocks.row_count**2 / 8:
            self.matrix = self.matrix.toarray()
        # Some optimum has rank below sqrt(2 n), and with that many columns local minima are global.
        rank = int(np.sqrt(2 * blocks.row_count)) + 2
        self._move_to(np.random.default_rng(0).standard_normal((blocks.row_count, rank)))
        self.history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
        self.count = 0
        self.stop: Stop | None = None

    def _move_to(self, factor: np.ndarray) -> None:
        self.factor = factor / np.sqrt(np.einsum("ij,ij->i", factor, factor))[:, None]
        image = self.matrix @ self.factor
        self.multipliers = np.einsum("ij,ij->i", image, self.factor)
        self.value = float(self.multipliers.sum()) / 2
        self.gradient = image - self.multipliers[:, None] * self.factor

    def _direction(self) -> np.ndarray:
        direction, weights = -self.gradient, []
        for step, change, curvature in reversed(self.history):
            weights.append(np.vdot(step, direction) / curvature)
            direction -= weights[-1] * change
        direction *= self.inverse_weights
        if self.history:
            _, change, curvature = self.history[-1]
            direction *= curvature / np.vdot(change, self.inverse_weights * change)
        for (step, change, curvature), weight in zip(self.history, reversed(weights), strict=True):
            direction += (weight - np.vdot(change, direction) / curvature) * step
        return direction

    def _step(self) -> None:
        factor, gradient, value, direction = self.factor, self.gradient, self.value, self._direction()
        slope = np.vdot(gradient, direction)
        for halvings in range(20):
            self._move_to(factor + direction / 2**halvings)
            if self.value < value + 1e-4 * slope / 2**halvings:
                break
        else:
            self.stop = Stop.STALLED
        step, change = self.factor - factor, self.gradient - gradient
        if (curvature := float(np.vdot(step, change))) > 0:
            self.history.append((step, change, curvature))
        self.count += 1

    def advance(self, factor: float, proceed: Proceed) -> Iterate | None:
        if not self.stop and self.count > _MAX_STEPS:
            self.stop = Stop.STEP_LIMIT
        if self.stop:
            return None
        goal = np.linalg.norm(self.gradient) * (min(max(factor, 1e-3), 0.5) if self.count else 2e-4)
        for _ in range(max(300, self.count)):
            self._step()
            if self.stop or np.linalg.norm(self.gradient) <= goal or not proceed():
                break
        sdp, blocks = self.sdp, self.sdp.blocks
        products, moments = np.empty(blocks.cell_count), np.empty(len(sdp.cost))
        for stack, rows in zip(blocks.stacks(products), blocks.row_stacks(self.factor), strict=True):
            np.matmul(rows, rows.mT, out=stack)
        moments[sdp.operator.indices], moments[0] = products, 1
        gram = self.cells.copy()
        gram[blocks.diagonal] = -self.multipliers
        return Iterate(moments, gram, np.array([sdp.cost[0] + self.multipliers.sum()]), self.factor)
