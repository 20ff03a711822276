"""Newton steps for a cost with constraints: dense in batches for small problems, sparse for large ones."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sos.budget import Pace, afford
from sos.points.batch import scatter
from sos.points.problem import FloatProblem
from sos.solvers.saddle import envelope

_DENSE_SIZE = 80  # variables and constraints together
_DENSE_JACOBIAN = 1_000_000  # entries, where few variables have many constraints
_MAX_FACTOR_WORK = 1e10  # a search takes hundreds of factorisations


@dataclass(frozen=True, eq=False)
class LocalModel:
    """A Lagrangian to second order at k points. Matrices are lists of entries; fixed variables have none."""

    gradients: np.ndarray  # (k, n)
    jacobians: np.ndarray  # (k, entries), zero for the constraints that are not active
    hessians: np.ndarray  # (k, entries)


class Newton:
    """Derivatives of the cost and the constraints, each divided by its largest coefficient."""

    def __init__(self, system: FloatProblem) -> None:
        self.system, self.n, self.m = system, system.count, system.constraints.count
        stack = system.cost.then(system.constraints)
        self.stack = stack.scaled(1 / stack.heights)
        self.first = self.stack.derivative
        self.second = self.first.partials.derivative
        self.of_cost = int((self.first.parents == 0).sum())
        self.jacobian_cells = self.first.parents[self.of_cost :] - 1, self.first.variables[self.of_cost :]
        self.hessian_cells = self.first.variables[self.second.parents], self.second.variables
        self.hessian_owners = self.first.parents[self.second.parents]
        size = self.n + self.m
        self.is_dense = size <= _DENSE_SIZE or size**2 <= 8 * self.second.partials.count
        self.work = len(self.second.partials.owners) + len(self.first.partials.owners) + 10 * size
        self.work += self.is_dense * size**3 // 10
        afford("the local search", 1e-8 * self.work, 100 * self.is_dense * size**2)
        self.pace = Pace()
        # Where the factors would fill in, the Hessian's diagonal stands for all of it.
        self._kept: np.ndarray | slice = slice(None)
        if not self.is_dense and size**3 / 3 > _MAX_FACTOR_WORK:
            pattern = self._matrix(
                np.ones(len(self.hessian_owners)), np.ones(len(self.jacobian_cells[0])), 1, 1
            )
            if envelope(pattern.T)[0] > _MAX_FACTOR_WORK:
                self._kept = np.flatnonzero(np.equal(*self.hessian_cells))

    def model(
        self, x: np.ndarray, multipliers: np.ndarray, active: np.ndarray, with_cost: bool = True
    ) -> LocalModel:
        """Of cost + multipliers . constraints."""
        free = self.system.free
        weights = np.hstack([np.full((len(x), 1), float(with_cost)), multipliers])
        slopes = self.first.partials(x) * free[self.first.variables]
        movable = free[self.hessian_cells[0]] & free[self.hessian_cells[1]]
        return LocalModel(
            scatter(slopes * weights[:, self.first.parents], self.first.variables, self.n),
            slopes[:, self.of_cost :] * active[:, self.jacobian_cells[0]],
            np.nan_to_num(self.second.partials(x) * weights[:, self.hessian_owners] * movable),
        )

    def _dense(self, model: LocalModel) -> tuple[np.ndarray, np.ndarray]:
        k, n, m = len(model.gradients), self.n, self.m
        hessians = scatter(model.hessians, self.hessian_cells[0] * n + self.hessian_cells[1], n * n)
        jacobians = scatter(model.jacobians, self.jacobian_cells[0] * n + self.jacobian_cells[1], m * n)
        return hessians.reshape(k, n, n), jacobians.reshape(k, m, n)

    def _matrix(
        self, hessian: np.ndarray, jacobian: np.ndarray, damping: float, softness: float
    ) -> sparse.csc_array:
        """[[H + damping, J'], [J, -softness]]"""
        i, j = (side[self._kept] for side in self.hessian_cells)
        (constraint, variable), diagonal = self.jacobian_cells, np.arange(self.n + self.m)
        rows = np.concatenate([i, constraint + self.n, variable, diagonal])
        columns = np.concatenate([j, variable, constraint + self.n, diagonal])
        shifts = np.where(diagonal < self.n, damping, -softness)
        return sparse.csc_array(
            (np.concatenate([hessian[self._kept], jacobian, jacobian, shifts]), (rows, columns))
        )

    def _factor(self, model: LocalModel, walker: int, damping: float, softness: float) -> Any:
        """A symmetric factorisation of `_matrix`, or None if a pivot is zero or there is no time."""
        from scipy.sparse.linalg import splu

        if not self.pace.allows_step():
            return None
        matrix = self._matrix(model.hessians[walker], model.jacobians[walker], damping, softness)
        try:
            with self.pace:
                return splu(matrix, "COLAMD", diag_pivot_thresh=0, options={"SymmetricMode": True})
        except RuntimeError:
            return None

    def descent(
        self, model: LocalModel, penalties: np.ndarray, dampings: np.ndarray, deadline: float
    ) -> np.ndarray:
        """Steps for the Hessians H + penalty J'J, made definite. `dampings` remembers what that took."""
        if self.is_dense or (self.n <= _DENSE_SIZE < self.m / 4 and self.n * self.m <= _DENSE_JACOBIAN):
            hessians, jacobians = self._dense(model)
            total = np.nan_to_num(hessians + penalties[:, None, None] * (jacobians.mT @ jacobians))
            # Equilibrate, so that variables of very different sizes do not hide each other's curvature.
            scales = np.sqrt(np.abs(total).max(axis=2))
            scales = np.where(scales > 0, scales, 1e-6)
            curvatures, axes = np.linalg.eigh(total / scales[:, :, None] / scales[:, None, :])
            along = ((model.gradients / scales)[:, None, :] @ axes)[:, 0]
            along /= np.maximum(np.abs(curvatures), 1e-13)
            return -(axes @ along[:, :, None])[:, :, 0] / scales * self.system.free
        steps = np.zeros_like(model.gradients)
        for walker, gradient in enumerate(model.gradients):
            dampings[walker] = max(dampings[walker] / 5, 1e-10)
            for _ in range(30):
                if time.monotonic() > deadline:
                    return steps
                factor = self._factor(model, walker, dampings[walker], 1 / penalties[walker])
                if factor is not None and (factor.U.diagonal() < 0).sum() == self.m:
                    steps[walker] = -factor.solve(np.concatenate([gradient, np.zeros(self.m)]))[: self.n]
                    break
                dampings[walker] = max(dampings[walker] * 6, 1e-4)
        return steps

    def correction(
        self, model: LocalModel, residuals: np.ndarray, damping: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Changes of the points and multipliers that cancel the gradients and the active residuals."""
        right = -np.nan_to_num(np.hstack([model.gradients, residuals]))
        if self.is_dense:
            hessians, jacobians = self._dense(model)
            corner = np.zeros((len(right), self.m, self.m))
            matrix = np.block([[hessians + damping * np.eye(self.n), jacobians.mT], [jacobians, corner]])
            inverse = np.linalg.pinv(np.nan_to_num(matrix), rcond=1e-14, hermitian=True)
            solution = (inverse @ right[:, :, None])[:, :, 0]
        else:
            solution = np.zeros_like(right)
            for walker in range(len(right)):
                if (factor := self._factor(model, walker, max(damping, 1e-9), 1e-9)) is not None:
                    solution[walker] = factor.solve(right[walker])
        return solution[:, : self.n] * self.system.free, solution[:, self.n :]

    def restore(self, x: np.ndarray, margin: float = 0.0, rounds: int = 2) -> np.ndarray:
        """Nearby points on the equalities, and inside the nearly tight inequalities by a relative margin."""
        active = np.zeros((len(x), self.m), bool)
        for _ in range(rounds if self.m else 0):
            sizes = self.stack.sizes(x)[:, 1:]
            residuals = self.stack(x)[:, 1:] - margin * sizes * ~self.system.is_equality
            active |= self.system.is_equality | (residuals <= 1e-12 * sizes)
            model = self.model(x, np.zeros(active.shape), active, with_cost=False)
            x = x + self.correction(model, residuals * active, 1.0)[0]
        return x
