"""A change of coordinates that follows the iterate, so that splitting does not stall on a few directions.

Moment matrices X become P D X D P, and Gram matrices S become P^-1 D^-1 S D^-1 P^-1, which keeps both
cones and the inner product. D is diagonal, and evens out the diagonals of X and S. In each large block,
P = I + U (diag(r) - I) U' shrinks the leading eigenvectors U of X to the size of the others.
"""

from dataclasses import dataclass, replace

import numpy as np

from sos.conic.sdp import Blocks
from sos.solvers.backend import Array, Backend
from sos.solvers.spectrum import LARGE_BLOCK, leading_eigenvectors

_DIRECTIONS = 2.5  # the most that are shrunk in a block, over the square root of its size
_DIAGONAL_FLOOR = 0.02  # of the mean, added to each diagonal entry
_MAX_CHANGE, _MAX_WEIGHT = 2.0, 20.0  # of a row's weight: in one renewal, and in all


@dataclass(frozen=True)
class Shrinking:
    """Eigenvalues of X come down to a level, which is at least `level` and `of_mean` times their mean."""

    least_factor: float  # smaller ones make the affine step slow
    of_mean: float = 0.0
    level: float = 0.0


@dataclass(frozen=True, eq=False)
class _Piece:
    """A stack of small blocks, or one large block. Each has its own columns U, which may be zero."""

    start: int  # of the cells
    vectors: Array  # (blocks, size, columns)
    factors: Array  # r, for each column
    kernel_width: int  # the first so many columns have r = 0

    def stack(self, flat: Array, start: int | None = None) -> Array:
        (count, size, _), start = self.vectors.shape, self.start if start is None else start
        return flat[start : start + count * size * size].reshape(count, size, size)


class Metric:
    """All methods work in place, on flat matrices. Only the rows in the mask `weighted` get weights.

    `kernel` gives orthonormal or zero columns V for each stack, which P takes to zero. Every Gram matrix
    then has S V = 0 outside the metric, whatever it is on V inside.
    """

    def __init__(
        self, blocks: Blocks, backend: Backend, weighted: np.ndarray, kernel: list[np.ndarray] | None = None
    ) -> None:
        self.blocks, self.backend, self.weighted = blocks, backend, weighted
        self.weights = np.ones(blocks.row_count)
        self.cell_weights: Array | None = None  # D 1 1' D
        # The rows of a group share their weight. Within a block, different weights would move the kernel.
        owners = (
            np.repeat(np.arange(len(blocks.sizes)), blocks.sizes) if kernel else np.arange(blocks.row_count)
        )
        self._groups = np.unique(owners[weighted], return_inverse=True)[1]
        self._pieces: list[_Piece] = []
        self._random = np.random.default_rng(0)
        for k, (first, count, size) in enumerate(blocks.runs):
            columns = backend.array(kernel[k] if kernel else np.zeros((count, size, 0)), single=True)
            width, together = columns.shape[2], 1 if size >= LARGE_BLOCK else count
            for block in range(0, count, together):
                start, zeros = int(blocks.cell_starts[first + block]), backend.array(np.zeros(width), True)
                self._pieces.append(_Piece(start, columns[block : block + together], zeros, width))

    @property
    def is_plain(self) -> bool:
        return self.cell_weights is None and not any(len(piece.factors) for piece in self._pieces)

    def set_kernel_apart(self, gram: Array, spare: Array) -> None:
        """Make a first Gram matrix the identity on V, which keeps V out of the cone's way for good."""
        self._congruence(gram, 1, spare)
        for piece in self._pieces:
            if piece.kernel_width:
                piece.stack(gram)[...] += piece.vectors @ piece.vectors.mT

    def moments_in(self, flat: Array, spare: Array) -> None:
        self._weigh(flat)
        self._congruence(flat, 1, spare)

    def gram_out(self, flat: Array, spare: Array, halved: bool = False) -> None:
        """With `halved`, only the symmetric part of the result is right. That is all that A' reads."""
        self._congruence(flat, 1, spare, halved)
        self._weigh(flat)

    def there_and_back(self, flat: Array, spare: Array) -> None:
        """`moments_in` and a halved `gram_out`, at the cost of one."""
        self._weigh(flat)
        self._congruence(flat, 2, spare, halved=True)
        self._weigh(flat)

    def renew(self, moments: Array, gram: Array, spare: Array, rule: Shrinking) -> None:
        """Fit the metric to these PSD matrices, and carry them over into it."""
        self._congruence(moments, -1, spare, with_kernel=False)
        self._congruence(gram, 1, spare, with_kernel=False)
        if self._groups.max(initial=0):
            self._reweigh(moments, gram)
        self._pieces = [
            self._fitted(piece, piece.stack(moments)[0], rule)
            if piece.vectors.shape[1] >= LARGE_BLOCK
            else piece
            for piece in self._pieces
        ]
        self._congruence(moments, 1, spare, with_kernel=False)
        self._congruence(gram, -1, spare, with_kernel=False)

    def to_double(self) -> None:
        xp = self.backend.xp
        if self.cell_weights is not None:
            self.cell_weights = self._outer(self.weights, single=False)
        for k, piece in enumerate(self._pieces):
            vectors = xp.astype(piece.vectors, xp.float64)
            vectors = 1.5 * vectors - 0.5 * vectors @ (
                vectors.mT @ vectors
            )  # orthonormal to twice the digits
            self._pieces[k] = replace(piece, vectors=vectors, factors=xp.astype(piece.factors, xp.float64))

    def _weigh(self, flat: Array) -> None:
        if self.cell_weights is not None:
            flat *= self.cell_weights

    def _congruence(
        self, flat: Array, power: int, spare: Array, halved: bool = False, with_kernel: bool = True
    ) -> None:
        """P^power M P^power = M + U W' + W U'."""
        xp = self.backend.xp
        for piece in self._pieces:
            if (first := 0 if with_kernel else piece.kernel_width) == len(piece.factors):
                continue
            vectors, change = piece.vectors[:, :, first:], piece.factors[first:] ** power - 1
            stack, update = piece.stack(flat), piece.stack(spare, 0)
            partner = (stack @ vectors) * change
            partner += vectors @ (change[:, None] / 2 * (vectors.mT @ partner))
            if halved and len(change) > 1:  # NumPy is slow at a product over one column
                xp.matmul(vectors, 2 * partner.mT, out=update)
            else:
                left, right = xp.concat([vectors, partner], axis=2), xp.concat([partner, vectors], axis=2)
                xp.matmul(left, right.mT, out=update)
            stack += update

    def _outer(self, rows: np.ndarray, single: bool) -> Array:
        return self.blocks.outer(self.backend.array(rows, single), self.backend.xp)

    def _reweigh(self, moments: Array, gram: Array) -> None:
        """Multiply each weight by (S_ii / X_ii)^(1/4), up to a common factor."""
        places = self.blocks.diagonal[self.weighted]
        sides = [np.abs(self.backend.numpy(flat[places])) for flat in (gram, moments)]
        if not all(0 < side.mean() < np.inf for side in sides):
            return
        sides = [
            (np.bincount(self._groups, side) / np.bincount(self._groups))[self._groups] for side in sides
        ]
        above, below = (np.log(side + _DIAGONAL_FLOOR * side.mean()) / 4 for side in sides)
        change = np.exp(above - below - np.mean(above - below)).clip(1 / _MAX_CHANGE, _MAX_CHANGE)
        before, single = self.weights.copy(), gram.dtype == self.backend.xp.float32
        self.weights[self.weighted] = np.clip(before[self.weighted] * change, 1 / _MAX_WEIGHT, _MAX_WEIGHT)
        cells = self._outer(self.weights / before, single)
        moments *= cells
        gram /= cells
        self.cell_weights = self._outer(self.weights, single)

    def _fitted(self, piece: _Piece, matrix: Array, rule: Shrinking) -> _Piece:
        backend, xp, size, width = self.backend, self.backend.xp, len(matrix), piece.kernel_width
        kernel, before, single = (
            piece.vectors[0, :, :width],
            piece.vectors[0, :, width:],
            matrix.dtype == xp.float32,
        )
        most = int(_DIRECTIONS * size**0.5)
        start = backend.array(self._random.standard_normal((size, most + 1 + most // 10), np.float32), single)
        start[:, : before.shape[1]] = before
        values, vectors = leading_eigenvectors(matrix, start, kernel, backend)
        level = max(
            rule.level, rule.of_mean * float(xp.linalg.trace(matrix)) / size, *values[most : most + 1]
        )
        count = int((values > level).sum())
        shrunk = np.sqrt(level / values[:count]).clip(min=rule.least_factor)
        factors = backend.array(np.append(np.zeros(width), shrunk), single)
        return _Piece(piece.start, xp.concat([kernel, vectors[:, :count]], axis=1)[None], factors, width)
