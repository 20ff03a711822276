"""Least-squares projection onto a program's linear constraints, factored once."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from sos.conic.sdp import SDP
from sos.solvers.schur import Schur

_REGULARISATION = 1e-13  # makes dependent equalities harmless
_DENSE_SIZE = 150
_MAX_FACTOR_WORK = 3e9


class Affine:
    """Solves  A'A y + B' nu = right,  B y = level * (1, 0, ..., 0).

    A cell that reads a single moment adds only to the diagonal of A'A, so with no localising matrix
    and no equation this is a weighted average. The other cells and the equations are coupling rows C,
    and eliminating the moments leaves a system with one unknown for each of them, plus one for each
    moment that no single cell reads.
    """

    def __init__(self, sdp: SDP) -> None:
        self.sdp = sdp
        operator, count = sdp.operator, len(sdp.cost)
        # Where most cells read no moment, going through the columns skips them.
        self.operator = operator.tocsc() if 2 * operator.nnz < operator.shape[0] else operator
        lengths = np.diff(operator.indptr)
        coupled = np.flatnonzero(lengths > 1)
        single = np.repeat(lengths == 1, lengths) if len(coupled) else slice(None)
        diagonal = np.bincount(operator.indices[single], operator.data[single] ** 2, minlength=count)
        self._inverse = np.divide(1, diagonal, out=np.zeros(count), where=diagonal > 0)
        self._pinned = sdp.equalities.shape[0] == 1 and not len(coupled)
        self._first_weight = diagonal[0]
        if self._pinned:
            return
        self._inverse[0] = 0  # the constant is known; as an unknown it would couple all constraints
        self._rows = sparse.vstack([sdp.equalities[1:], _one_triangle(sdp, coupled)], format="csr")
        self._columns = self._rows.T.tocsr()
        self._unread = 1 + np.flatnonzero(diagonal[1:] == 0)
        self._equations = sdp.equalities.shape[0] - 1
        soft = (np.arange(self._rows.shape[0]) >= self._equations).astype(float)
        schur = self._rows @ sparse.diags_array(self._inverse) @ self._columns + sparse.diags_array(soft)
        border = self._columns[self._unread]
        system = sparse.block_array([[schur, -border.T], [-border, None]], format="csr")
        self._solve_reduced = _reduced_solver(system, self._rows.shape[0])

    def solve(self, right: np.ndarray, level: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """The moments y and the multipliers nu."""
        moments = self._inverse * right
        moments[0], first = level, right[0] - self._first_weight * level
        if self._pinned:
            return moments, np.array([first])
        excess = self._rows @ moments
        solution = self._solve_reduced(np.concatenate([excess, -right[self._unread]]))
        forces = solution[: len(excess)]
        pull = self._columns @ forces
        moments -= self._inverse * pull
        moments[self._unread] = solution[len(excess) :]
        return moments, np.append(first - pull[0], forces[: self._equations])

    @cached_property
    def _unit_response(self) -> tuple[np.ndarray, np.ndarray]:
        return self.solve(np.zeros(len(self.sdp.cost)))

    def solve_at_bound(self, right: np.ndarray, bound: float) -> tuple[np.ndarray, np.ndarray]:
        """The same, with the level at which nu[0] = `bound`."""
        moments, multipliers = self.solve(right, 0.0)
        unit_moments, unit_multipliers = self._unit_response
        level = (bound - multipliers[0]) / unit_multipliers[0]
        if self._pinned:
            moments[0] = level
        else:
            moments += level * unit_moments
        return moments, multipliers + level * unit_multipliers

    def nearest_moments(self, matrix: np.ndarray) -> np.ndarray:
        """The moments, among those that meet the equalities, whose blocks are nearest to `matrix`."""
        return self.solve(self.operator.T @ matrix)[0]

    def nearest_gram(
        self, gram: np.ndarray, cost: np.ndarray, bound: float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The S nearest to `gram` with A'S + B'mu = cost for some mu, and that mu; `bound` fixes mu[0]."""
        right = cost - self.operator.T @ gram
        step, multipliers = self.solve(right, 0.0) if bound is None else self.solve_at_bound(right, bound)
        nearest = self.operator @ step
        nearest += gram
        return nearest, multipliers


def _one_triangle(sdp: SDP, cells: np.ndarray) -> sparse.csr_array:
    """These cells' rows of A, with each mirrored pair merged into one row that has the same A'A."""
    _, i, j = sdp.blocks.locate(cells)
    return sparse.diags_array(np.where(i == j, 1, np.sqrt(2))[i <= j]) @ sdp.operator[cells[i <= j]]


def _reduced_solver(system: sparse.csr_array, positive: int) -> Callable[[np.ndarray], np.ndarray]:
    """A solver for a symmetric system whose first `positive` unknowns carry a PSD block."""
    diagonal = system.diagonal()
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    norms = np.sqrt((system[positive:] * scale).power(2).sum(axis=1))
    scale[positive:] = 1 / np.where(norms > 0, norms, 1)
    scaled = sparse.csr_array(sparse.diags_array(scale) @ system @ sparse.diags_array(scale))

    size, work = len(scale), _factor_work(scaled)
    ridge = _REGULARISATION * np.where(np.arange(size) < positive, 1.0, -1.0)
    if size <= _DENSE_SIZE or (size <= 12 * _DENSE_SIZE and work > size**3 / 30):
        factors, pivots, _ = linalg.lapack.dgetrf(scaled.toarray() + np.diag(ridge))
        return lambda right: scale * linalg.lapack.dgetrs(factors, pivots, scale * right)[0]
    from scipy.sparse.linalg import minres, splu

    if work > _MAX_FACTOR_WORK:
        # Such systems come from constraints on all variables alike, and have few distinct eigenvalues.
        return lambda right: scale * minres(scaled, scale * right, rtol=1e-13, maxiter=500)[0]
    factor = splu(
        sparse.csc_array(scaled + sparse.diags_array(ridge)),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=1e-3,
        options={"SymmetricMode": True},
    )
    return lambda right: scale * factor.solve(scale * right)


def _factor_work(matrix: sparse.csr_array) -> float:
    """An upper estimate of a factorisation's operations, from the envelope in a banded order."""
    size = matrix.shape[0]
    if size <= _DENSE_SIZE or matrix.nnz <= 8 * size:
        return 0.0
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    place = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
    rows, columns = matrix.nonzero()
    reach = np.zeros(size)
    np.maximum.at(reach, rows, (place[rows] - place[columns]).astype(float))
    return float(reach @ reach)


class NormalAffine(Affine):
    """The same by the normal equations, whose factors stay sparse along any chain of small blocks."""

    def __init__(self, sdp: SDP) -> None:
        self.sdp, self.operator, self._pinned = sdp, sdp.operator, False
        self._solve = Schur(sdp).factor(list(sdp.blocks.stacks(sdp.blocks.identity())))

    def solve(self, right: np.ndarray, level: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        operator, equalities, sides = self.operator, self.sdp.equalities, level * self.sdp.right_side
        moments, multipliers = np.split(self._solve(np.append(right, sides)), [len(right)])
        excess = right - operator @ moments @ operator - multipliers @ equalities
        step = self._solve(np.append(excess, sides - equalities @ moments))
        return moments + step[: len(right)], multipliers + step[len(right) :]
