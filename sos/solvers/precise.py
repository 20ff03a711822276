"""The interior-point method in high precision, for small programs that double precision cannot solve.

The float method gains a few digits. Its iterate then becomes the origin of new coordinates, in which both
matrices are near the identity and the operator is orthonormal, so that the next digits are as easy as the
first. Only this change of coordinates is computed in high precision.
"""

import numpy as np
from flint import arb, arb_mat, ctx
from scipy import linalg, sparse

from sos.algebra import Rational
from sos.conic.sdp import SDP, Blocks
from sos.solvers.cone import is_definite
from sos.solvers.interior import InteriorPoint, balanced_roots
from sos.solvers.run import Proceed
from sos.solvers.shared import Shared

_BITS = 512
_high_precision = Shared(lambda: ctx.workprec(_BITS))


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    result = arb_mat(*left.shape, left.ravel().tolist()) * arb_mat(*right.shape, right.ravel().tolist())
    return np.fromiter(result.mid().entries(), object).reshape(len(left), right.shape[1])


def _rationals(numbers: np.ndarray) -> np.ndarray:
    parts = (arb(number).mid().man_exp() for number in numbers.ravel())
    return np.array([Rational(2) ** int(exponent) * mantissa for mantissa, exponent in parts], object)


def _size(numbers: np.ndarray) -> Rational:
    return Rational(max(map(abs, numbers.tolist()), default=0) or 1)


class Precise:
    """Minimise cost' z with rows[0] + z' rows[1:] PSD. All are exact, and rows[1:] are independent.

    The Gram side maximises -<rows[0], S> with <rows[j], S> = cost[j]. Both sides start at `radius` times
    the identity, relative to the data, and that should exceed their solutions.
    """

    @_high_precision
    def __init__(self, blocks: Blocks, rows: np.ndarray, cost: np.ndarray, radius: float = 100) -> None:
        self.blocks, count = blocks, len(rows)
        sizes = np.array([_size(row) for row in rows])
        costs = np.append(0, cost.astype(object)) / sizes
        self._offset_size, self._gram_unit = arb(sizes[0]), arb(_size(costs))
        factors = np.array([1 / arb(size) for size in sizes])
        # Each row holds a matrix, its cost, and the combination of the given rows that it came from.
        self._table = np.column_stack([rows * factors[:, None], costs / self._gram_unit, np.diag(factors)])
        self._roots = [np.eye(size) for size in blocks.sizes]
        self._spectrum = np.full(blocks.row_count, radius)
        self._mix(np.eye(count), 4)

    @_high_precision
    def advance(self, factor: float, proceed: Proceed) -> bool:
        """Multiply the gap by about `factor`, and say whether there was progress."""
        count, blocks = len(self._table), self.blocks
        operator = sparse.csr_array(self._floats.T)
        sdp = SDP(np.append(0, self._cost), blocks, operator, sparse.eye_array(1, count, format="csr"))
        run = InteriorPoint(sdp, self._spectrum)
        start = run.centrality
        run.descend(factor * start, proceed)
        try:
            pairs = zip(blocks.matrices(run.slack), blocks.matrices(run.gram), strict=True)
            roots, spectra = zip(*(balanced_roots(*pair) for pair in pairs), strict=True)
            if not run.centrality < 0.9 * start:
                return False
            self._recentre([root / run.centrality**0.25 for root in roots], run.moments, run.centrality)
        except np.linalg.LinAlgError:
            return False
        self._spectrum = np.concatenate(spectra) / run.centrality**0.5
        return True

    def _recentre(self, roots: list[np.ndarray], moments: np.ndarray, centrality: float) -> None:
        table, starts = self._table, self.blocks.cell_starts
        for root, start, end in zip(roots, starts, starts[1:], strict=False):
            size = len(root)
            half = _product(table[:, start:end].reshape(-1, size), root).reshape(-1, size, size)
            table[:, start:end] = _product(half.mT.reshape(-1, size), root).reshape(len(table), -1)
        table[:, starts[-1]] /= arb(centrality)
        self._roots = [_product(old, new) for old, new in zip(self._roots, roots, strict=True)]
        self._gram_unit *= centrality
        mixture = np.eye(len(table))
        mixture[0, 1:] = moments[1:]
        self._mix(mixture, 1)

    def _mix(self, mixture: np.ndarray, passes: int) -> None:
        """Move the offset as row 0 of `mixture` says, and make the other rows orthonormal."""
        cells = self.blocks.cell_count
        floats = self._table[:, :cells].astype(float)
        for _ in range(passes):
            if len(floats) > 1:
                triangle = linalg.qr(floats[1:].T, mode="r", check_finite=False)[0][: len(floats) - 1]
                pivots = np.abs(triangle.diagonal())
                np.fill_diagonal(
                    triangle, np.where(pivots > 1e-17 * pivots.max(), triangle.diagonal(), 1e-17)
                )
                mixture[1:, 1:] = linalg.solve_triangular(
                    triangle, np.eye(len(triangle)), check_finite=False
                ).T
            self._table = _product(mixture, self._table)
            floats = self._table[:, :cells].astype(float)
            if np.allclose(floats[1:] @ floats[1:].T, np.eye(len(floats) - 1), atol=1e-3):
                break
        self._floats, self._cost = floats, self._table[1:, cells].astype(float)

    def _feasible_gram(self) -> np.ndarray:
        gram, rows = np.zeros(self.blocks.cell_count), self._floats[1:]
        gram[self.blocks.diagonal] = self._spectrum
        return gram + np.linalg.solve(rows @ rows.T, self._cost - rows @ gram) @ rows

    @property
    def has_moments(self) -> bool:
        """Whether `point` makes the matrix definite."""
        return is_definite(self.blocks, self._floats[0])

    @property
    def has_gram(self) -> bool:
        """Whether `gram` is definite."""
        return is_definite(self.blocks, self._feasible_gram())

    @_high_precision
    def gap(self) -> Rational:
        """The cost at `point` minus the Gram side's value; its size with the residuals, if not feasible."""
        gram, slack = self._feasible_gram(), self._floats[0]
        total = np.abs(gram * slack).sum() + self._spectrum @ self._spectrum * (not self.has_moments)
        return _rationals(np.array([self._gram_unit * self._offset_size * total]))[0]

    @_high_precision
    def point(self) -> np.ndarray:
        """The weights (1, z) of the rows."""
        return np.append(
            Rational(1), _rationals(self._table[0, self.blocks.cell_count + 2 :] * self._offset_size)
        )

    @_high_precision
    def gram(self) -> np.ndarray:
        cells, rows = self.blocks.cell_count, self._floats[1:]
        gram = self.blocks.symmetrised(self._feasible_gram()) * np.array(arb(1))
        for _ in range(4):  # each pass meets the equations to fifteen more digits
            rest = self._table[1:, cells] - _product(self._table[1:, :cells], gram[:, None])[:, 0]
            gram = gram + self.blocks.symmetrised(np.linalg.solve(rows @ rows.T, rest.astype(float)) @ rows)
        matrices = self.blocks.matrices(gram)
        parts = [
            _product(_product(root, matrix), root.T).ravel()
            for root, matrix in zip(self._roots, matrices, strict=True)
        ]
        return _rationals(np.concatenate(parts) * self._gram_unit)
