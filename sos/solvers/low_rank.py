"""Burer-Monteiro factorisation, for min <C, X> over PSD matrices X with a unit diagonal.

That is the degree-2 relaxation over signs. X is V V' with unit rows and few columns, and is never formed.
With the other rows fixed, row i is best against (C V)_i, and rows that C does not link can move together.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse

from sos.budget import afford
from sos.solvers.run import Proceed

_COLUMNS, _GROWTH = 24, 1.5
_CLASSES = 48
_MOMENTUM_STEPS, _MAX_MOMENTUM = 3, 0.97  # the momentum after t steps is t / (t + 3), up to this at first


def colour_classes(matrix: sparse.csr_array) -> tuple[np.ndarray, list[slice]]:
    """An order of the rows, and its runs. Unless the matrix is nearly dense, it links no two of one run."""
    size = matrix.shape[0]
    if matrix.nnz > 2 * _CLASSES * size:
        colours = np.arange(size)
    else:
        earlier, bits = sparse.tril(matrix, -1, format="csr"), list[int]()
        linked = earlier.indices.tolist()
        for start, end in pairwise(earlier.indptr.tolist()):
            taken = 0
            for other in linked[start:end]:
                taken |= bits[other]
            bits.append(~taken & (taken + 1))
        colours = np.fromiter(map(int.bit_length, bits), int, size) - 1
    ends = np.cumsum(np.bincount(colours % _CLASSES)).tolist()
    return np.argsort(colours % _CLASSES, kind="stable"), [slice(*run) for run in pairwise([0, *ends])]


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right)


def _inverse_lengths(rows: np.ndarray) -> np.ndarray:
    return 1 / np.sqrt(_dots(rows, rows) + 1e-30)[:, None]


class LowRank:
    """Over-relaxed coordinate descent. C is symmetric, with an empty diagonal and no empty row."""

    def __init__(self, matrix: sparse.csr_array, single: bool, core: float = 0) -> None:
        """A graph that only a large `core` separates needs more columns."""
        self.matrix, size, kind = matrix, matrix.shape[0], np.float32 if single else np.float64
        self._order, runs = colour_classes(matrix)
        self._ranks, peaks = np.argsort(self._order), abs(matrix).max(axis=1).toarray().ravel()
        scaled = sparse.diags_array(1 / peaks) @ matrix
        self.weights = peaks * np.sqrt(scaled.power(2).sum(axis=1))
        scaled = -scaled[self._order][:, self._order]
        self._parts = []
        for run in runs:
            # Rows that are linked and move together are held back enough that the cost still falls.
            part, inertia = scaled[run], abs(scaled[run, run]).sum(axis=1)
            part = (part + sparse.diags_array(inertia, offsets=run.start, shape=part.shape)).astype(kind)
            self._parts.append((run, part.toarray() if 8 * part.nnz > len(inertia) * size else part))
        # Some optimum has rank below sqrt(2 n), and with that many columns local minima are global.
        self._most_columns, self._random = int(np.sqrt(2 * size)) + 2, np.random.default_rng(0)
        self._factor: np.ndarray = np.zeros((size, 0), kind)
        self.count = 0
        self._add_columns(min(max(_COLUMNS, int(0.7 * core**0.5)), self._most_columns))

    def _add_columns(self, count: int) -> None:
        size, known = self._factor.shape
        afford("the low-rank method", memory=64 * size * (known + count))
        fresh = self._random.random((size, count), self._factor.dtype) - 0.5
        self._factor = np.hstack([self._factor, fresh / 10])
        self._factor *= _inverse_lengths(self._factor)

    def _least_share(self) -> float:
        """The least eigenvalue of V' V, over their mean."""
        values = np.linalg.eigvalsh(self._factor.T @ self._factor)
        return float(values[0] / values.mean())

    def widen(self) -> None:
        """Add columns, unless V has more than it uses."""
        if (known := self._factor.shape[1]) < self._most_columns and self._least_share() > 1e-4:
            self._add_columns(min(int(known * _GROWTH), self._most_columns) - known)

    def advance(self, steps: int, proceed: Proceed) -> None:
        """The last steps have less momentum, which settles the noise that it leaves."""
        most = max(_MAX_MOMENTUM, 1 - 10 / (self.count + 1))
        for left in reversed(range(steps)):
            self.count += 1
            momentum = min(most, self.count / (self.count + _MOMENTUM_STEPS), left / (left + 2))
            for run, part in self._parts:
                target, rows = part @ self._factor, self._factor[run]
                target *= (1 + momentum) * _inverse_lengths(target)
                rows *= momentum + 1e-6
                target -= rows
                np.multiply(target, _inverse_lengths(target), out=rows)
            if not proceed():
                break

    def iterate(self) -> tuple[np.ndarray, np.ndarray, float]:
        """V; the diagonal d that comes nearest to (C + d) V = 0; and a guess at the deficit of C + d.

        The value is -sum(d). The deficit is the least t for which C + d + t * `weights` is PSD. It is
        measured on the span of V and of the gradient, which misses more of it while V uses every column.
        """
        factor = self._factor[self._ranks].astype(float, copy=False)
        factor *= _inverse_lengths(factor)
        gradient = self.matrix @ factor
        diagonal = -_dots(gradient, factor)
        gradient += diagonal[:, None] * factor
        step = gradient / self.weights[:, None]
        step /= np.abs(step).max() or 1
        span, image = (
            np.hstack([factor, step]),
            np.hstack([gradient, self.matrix @ step + diagonal[:, None] * step]),
        )
        lengths, axes = np.linalg.eigh(span.T @ (self.weights[:, None] * span))
        axes = axes[:, lengths > 1e-10 * lengths[-1]] / np.sqrt(lengths[lengths > 1e-10 * lengths[-1]])
        least = float(np.linalg.eigvalsh(axes.T @ (span.T @ image) @ axes)[0])
        return factor, diagonal, max(0.0, -least) * (3.5 if self._least_share() > 0.1 else 1.4)
