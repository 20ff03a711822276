"""Programs 3.1 and 3.3 of Hopkins et al., on an instance space small enough to list.

Both are solved in floating point, so nothing here is a proof. Their optima satisfy opt(3.1) = opt(3.3)^2.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations, product
from math import comb
from typing import Any

import numpy as np

from sos.errors import InputError, LimitError, SosError
from sos.planted.bits import BitModel, subsets
from sos.planted.model import Model
from sos.planted.parameters import require_count

MAX_COORDINATES = 10
MAX_CELLS = 4_000_000  # instances times characters times cells of the matrix
_ACCURACY = 1e-9


@dataclass(frozen=True, eq=False)
class InstanceSpace:
    """All M instances of a model, with the matrices Lambda that the programs match."""

    model: BitModel
    bits: np.ndarray  # (M, coordinates), 0 or 1
    null: np.ndarray  # (M,) probabilities
    planted: np.ndarray  # (M,) probabilities
    moments: np.ndarray  # (M, N, N): Lambda = (planted / null) E[w w' | instance] + eta Id
    sets: list[tuple[int, ...]]  # the coordinates of each character
    characters: np.ndarray  # (M, C), orthonormal under the null law

    def coefficients(self) -> np.ndarray:
        """Lambda's (C, N, N) coefficients in the characters."""
        return np.tensordot(self.characters.T * self.null, self.moments, 1)

    def enclosure(self) -> tuple[float, float]:
        """|Lambda's low-degree part|^2 and |Lambda|^2, between which the optimum of Program 3.1 lies."""
        return float((self.coefficients() ** 2).sum()), float(self.null @ (self.moments**2).sum(axis=(1, 2)))


def instance_space(model: Model, degree: int, instance_degree: int, eta: float = 0.0) -> InstanceSpace:
    """List a graph or Boolean model. The rows w are the monomials of at most degree / 2; 0 leaves only 1."""
    size, degree = require_count(instance_degree, "The instance degree"), require_count(degree, "The degree")
    if degree % 2 or not 0 <= eta < np.inf:
        raise InputError("The degree must be even, and eta a number that is not negative.")
    if not isinstance(model, BitModel):
        raise InputError(f"The instances of {model.title()} cannot be listed. Use a graph or Boolean model.")
    count = comb(model.n, model.order)
    if count > MAX_COORDINATES or model.n > MAX_COORDINATES:
        raise LimitError(f"2^{count} instances pass the limit of 2^{MAX_COORDINATES}. Use a smaller n.")
    sets = [chosen for length in range(min(size, count) + 1) for chosen in combinations(range(count), length)]
    hidden = np.array(list(model.prior()))
    rows = _rows(hidden, degree // 2)
    if 2**count * len(sets) * len(rows) ** 2 > MAX_CELLS:
        raise LimitError(
            f"The program passes the limit of {MAX_CELLS:,} cells. Lower n or one of the degrees."
        )

    bits, p = np.array(list(product((0, 1), repeat=count))), model.null_rate()
    null = np.where(bits, p, 1 - p).prod(axis=1)
    likelihoods = np.array([_likelihood(model, x, bits) for x in hidden]) / len(hidden)
    w = np.array([[model.solution(x)[list(row)].prod() for row in rows] for x in hidden], float)
    moments = np.einsum("xm,xi,xj->mij", likelihoods / null, w, w) + eta * np.eye(len(rows))
    characters = _characters(bits, p, sets)
    return InstanceSpace(model, bits, null, likelihoods.sum(axis=0), moments, sets, characters)


def _rows(hidden: np.ndarray, degree: int) -> list[tuple[int, ...]]:
    """Monomials, without the powers that the prior's values make redundant."""
    highest, n = len(np.unique(hidden)) - 1, hidden.shape[1]
    powers = [power for power in product(range(highest + 1), repeat=n) if sum(power) <= degree]
    rows = [tuple(i for i in range(n) for _ in range(power[i])) for power in powers]
    return sorted(rows, key=lambda row: (len(row), row))


def _likelihood(model: BitModel, hidden: np.ndarray, bits: np.ndarray) -> np.ndarray:
    keep, total, slots = model.keep_rate(), np.zeros(len(bits)), subsets(model.n, model.order)
    for kept in product((0, 1) if keep < 1 else (1,), repeat=model.n):
        rates = model.rates((hidden * kept)[slots].prod(axis=1))
        total += np.where(kept, keep, 1 - keep).prod() * np.where(bits, rates, 1 - rates).prod(axis=1)
    return total


def _characters(bits: np.ndarray, p: float, sets: list[tuple[int, ...]]) -> np.ndarray:
    standard = (bits - p) / np.sqrt(p * (1 - p))
    return np.stack([standard[:, list(chosen)].prod(axis=1) for chosen in sets], axis=1)


@dataclass(frozen=True, eq=False)
class PseudoDensity:
    """An optimum of Program 3.1: one PSD matrix for each instance, with Lambda's low-degree part."""

    value: float
    matrices: np.ndarray  # (M, N, N)
    accurate: bool


@dataclass(frozen=True, eq=False)
class SpectralDistinguisher:
    """An optimum Q of Program 3.3. Calling it on an instance's data gives the matrix Q(instance)."""

    value: float
    coefficients: np.ndarray  # (C, N, N), one matrix for each character
    accurate: bool
    space: InstanceSpace

    def __call__(self, data: np.ndarray) -> np.ndarray:
        model = self.space.model
        bits = np.asarray(data)[tuple(subsets(model.n, model.order).T)] == 1
        return np.tensordot(
            _characters(bits[None], model.null_rate(), self.space.sets)[0], self.coefficients, 1
        )

    def eigenvalue_means(self) -> tuple[float, float]:
        """The planted and the null mean of max(0, top eigenvalue), summed over all instances."""
        tops = np.linalg.eigvalsh(np.tensordot(self.space.characters, self.coefficients, 1))[:, -1].clip(0)
        return float(self.space.planted @ tops), float(self.space.null @ tops)


def pseudo_density(space: InstanceSpace) -> PseudoDensity:
    """Program 3.1: the least E |P|^2 over PSD matrices P(instance) that agree with Lambda in low degree."""
    import cvxpy as cp

    matrices, cones, spread = _psd_rows(space)
    low_part = (space.characters.T * space.null) @ matrices
    wanted = space.coefficients().reshape(len(space.sets), -1) @ spread.T
    program = cp.Problem(cp.Minimize(_norm(space, matrices)), [*cones, low_part == wanted])
    accurate = _solve(program, "3.1")
    return PseudoDensity(
        float(program.value) ** 2, (matrices.value @ spread).reshape(space.moments.shape), accurate
    )


def optimal_distinguisher(space: InstanceSpace) -> SpectralDistinguisher:
    """Program 3.3: the largest E <Lambda, Q> over low-degree Q with E |positive part of Q|^2 <= 1."""
    import cvxpy as cp

    slack, cones, spread = _psd_rows(space)
    coefficients = cp.Variable((len(space.sets), len(spread)))
    gain = cp.sum(cp.multiply(space.coefficients().reshape(len(space.sets), -1) @ spread.T, coefficients))
    above = space.characters @ coefficients + slack  # the least such matrix above Q is its positive part
    program = cp.Problem(cp.Maximize(gain), [*cones, _norm(space, above) <= 1])
    accurate = _solve(program, "3.3")
    matrices = (coefficients.value @ spread).reshape(-1, *space.moments.shape[1:])
    return SpectralDistinguisher(float(program.value), matrices, accurate, space)


def _psd_rows(space: InstanceSpace) -> tuple[Any, Any, np.ndarray]:
    """One PSD matrix for each instance, as a row in an orthonormal basis of the symmetric matrices."""
    import cvxpy as cp

    count, side = space.moments.shape[:2]
    basis = np.zeros((side * (side + 1) // 2, side, side))
    for matrix, i, j in zip(basis, *np.triu_indices(side), strict=True):
        matrix[i, j] = matrix[j, i] = 1 if i == j else np.sqrt(0.5)
    rows, spread = cp.Variable((count, len(basis))), basis.reshape(len(basis), -1)
    if side == 1:
        return rows, [rows >= 0], spread
    return rows, [cp.reshape(rows[i] @ spread, (side, side), order="C") >> 0 for i in range(count)], spread


def _norm(space: InstanceSpace, rows: Any) -> Any:
    import cvxpy as cp

    return cp.norm(cp.multiply(np.sqrt(space.null)[:, None], rows), "fro")


def _solve(program: Any, number: str) -> bool:
    """Whether the solver reached its accuracy. A singular Lambda often keeps it from that."""
    import cvxpy as cp

    from sos.solvers.with_cvxpy import solve_quietly

    status = solve_quietly(program, "CLARABEL", tol_gap_abs=_ACCURACY, tol_gap_rel=_ACCURACY)
    if status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise SosError(
            f"Program {number} could not be solved. If Lambda is singular, pass a small eta such as 1e-3."
        )
    return status == cp.OPTIMAL
