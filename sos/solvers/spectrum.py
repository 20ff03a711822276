"""The negative part of a large symmetric matrix that changes a little from call to call."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from sos.solvers.backend import Array, Backend

LARGE_BLOCK = 64  # smaller ones are decomposed a whole stack at a time
_SPARE = 12  # tracked vectors beyond the small side, to catch eigenvalues that are about to cross
_MAX_SHARE = 0.2  # of the size, above which tracking costs as much as decomposing
_AUDIT_PERIOD = 50
_SIGN_STEPS = 10
_FROZEN_STEPS, _FROZEN_DRIFT = 6, 0.05  # the most in a row, and the relative change that ends them
_POWER_STEPS = 2


class NegativePart:
    """Computes only the smaller side of the spectrum, by a few block Krylov steps from the last basis.

    Tracking can miss an eigenvalue, so a full decomposition takes over now and then, and whenever the
    side is too wide or the Ritz vectors do not reach the wanted accuracy. After the decomposition of a
    wide side, a few calls use its eigenvectors as they are, and are right to first order.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.lowest: Array | None = None  # approximate eigenvectors at the negative end, if that is tracked
        self.lenient = False  # accept what a few steps reach: later calls go on from there
        self._basis: Array | None = None
        self._sign = 1  # the negative side of sign * matrix is the small one
        self._age = 0
        self._pause = 0
        self._failures = 0
        self._frozen: tuple[Array, Array, Array] | None = None  # Q, W and the small side's eigenvalues

    @property
    def is_wide(self) -> bool:
        """Whether both sides of the last spectrum were too large to track."""
        return self._basis is None

    def thaw(self) -> None:
        self._frozen = None

    def __call__(self, matrix: Array, tolerance: float, out: Array) -> None:
        """Write the negative part into `out`, to about `tolerance` in Frobenius norm."""
        xp = self.backend.xp
        self._age += 1
        self._pause -= 1
        if self._basis is not None and self._age < _AUDIT_PERIOD and self._pause < 0:
            if side := self._track(matrix, tolerance):
                self._failures = 0
                return self._assemble(matrix, *side, out)
            self._failures += 1
            self._pause = min(2**self._failures, 32) - 2
        if self._frozen and self._age <= 1 + _FROZEN_STEPS:
            return self._to_first_order(matrix, out)
        self._frozen = None
        rough = self.backend.prefers_products and tolerance > 3e-3 * float(xp.linalg.vector_norm(matrix))
        if rough and self._basis is None and self._age % 10 != 1:
            out[...] = (matrix - absolute_value(matrix, self.backend)) / 2
            return None
        return self._assemble(matrix, *self._decompose(matrix), out)

    def _assemble(self, matrix: Array, values: Array, vectors: Array, out: Array) -> None:
        self.backend.xp.matmul(vectors * (self._sign * values), vectors.T, out=out)
        if self._sign < 0:
            self.backend.xp.subtract(matrix, out, out=out)

    def _decompose(self, matrix: Array) -> tuple[Array, Array]:
        xp, size = self.backend.xp, len(matrix)
        values, vectors = self.backend.eigh(matrix)
        self._sign = 1 if 2 * int((values < 0).sum()) <= size else -1
        if self._sign < 0:
            values, vectors = -xp.flip(values, axis=0), xp.flip(vectors, axis=1)
        self._age = 1
        side = self._keep(values, lambda count: vectors[:, :count] + 0, size)
        if self._basis is None and len(small := side[0]):
            weights = small / (small - xp.clip(values, min=0)[:, None])
            weights[: len(small)] = 0.5
            self._frozen = vectors, weights, small
        return side

    def _to_first_order(self, matrix: Array, out: Array) -> None:
        """Near Q diag(l) Q', the negative part of M is Q (W o Q' M V) V' plus its transpose.

        V holds the negative side of Q. W is l_j / (l_j - l_i) across the two sides, and 1/2 within V.
        """
        assert self._frozen is not None
        xp, (vectors, weights, small) = self.backend.xp, self._frozen
        side = vectors[:, : len(small)]
        coupling = vectors.T @ (matrix @ side)
        drift = xp.linalg.vector_norm(coupling[len(small) :]) / xp.linalg.vector_norm(small)
        if float(drift) > _FROZEN_DRIFT:
            self._frozen = None
        coupling *= weights
        half = (vectors @ coupling) @ side.T
        xp.add(half, half.T, out=out)
        if self._sign < 0:
            xp.subtract(matrix, out, out=out)

    def _keep(self, values: Array, leading: Callable[[int], Array], size: int) -> tuple[Array, Array]:
        count = int((values < 0).sum())
        vectors = leading(count + _SPARE + count // 8)
        self._basis = vectors if vectors.shape[1] <= _MAX_SHARE * size else None
        self.lowest = vectors if self._sign > 0 else None
        return values[:count], vectors[:, :count]

    def _track(self, matrix: Array, tolerance: float) -> tuple[Array, Array] | None:
        xp, size = self.backend.xp, len(matrix)
        basis = self._basis
        assert basis is not None
        width = basis.shape[1]
        image = matrix @ (self._sign * basis)
        for left in reversed(range(max(1, min(4 if self.lenient else 6, size // (2 * width) - 1)))):
            if (fresh := self._orthonormal(image[:, -width:], basis)) is None:
                return None
            basis = xp.concat([basis, fresh], axis=1)
            image = xp.concat([image, self._sign * (matrix @ fresh)], axis=1)
            values, rotation = self.backend.eigh(basis.T @ image)
            count = int((values < 0).sum())
            wanted = rotation[:, :count]
            error = xp.linalg.vector_norm(image @ wanted - (basis @ wanted) * values[:count])
            is_close = float(error) <= tolerance
            if (is_close or (self.lenient and not left)) and count <= basis.shape[1] - _SPARE:
                return self._keep(values, lambda kept: basis @ rotation[:, :kept], size)  # noqa: B023
        return None

    def _orthonormal(self, block: Array, against: Array) -> Array | None:
        """An orthonormal basis of what `block` adds to `against`, by Cholesky QR.

        A ridge keeps dependent columns harmless, and further passes restore the digits that they cost.
        None if it adds so little that the products underflow, as when the basis spans a kernel.
        """
        xp, backend = self.backend.xp, self.backend
        block = block - against @ (against.T @ block)
        for _ in range(3):
            block = block - against @ (against.T @ block)
            products = backend.numpy(block.T @ block)
            lengths = np.sqrt(products.diagonal()) + 1e-30
            products = products / lengths / lengths[:, None] + 1e-5 * np.eye(len(lengths))
            factor, has_failed = linalg.lapack.dpotrf(products, lower=True)
            if has_failed:
                return None
            inverse = linalg.lapack.dtrtri(factor, lower=True)[0]
            block = block @ backend.array(inverse.T / lengths[:, None], block.dtype == xp.float32)
            if np.abs(inverse).max() < 5:
                break
        return block


def leading_eigenvectors(
    matrix: Array, start: Array, kernel: Array, backend: Backend
) -> tuple[np.ndarray, Array]:
    """Ritz values, descending, and vectors of a matrix that is PSD away from the orthonormal `kernel`.

    Directions that single precision cannot tell from zero are left out.
    """
    xp = backend.xp

    def apart(block: Array) -> Array:
        return block - kernel @ (kernel.T @ block)

    def whitened(block: Array) -> Array:
        block = block / (xp.linalg.vector_norm(block, axis=0) + 1e-30)
        squares, rotation = backend.eigh(block.T @ block)
        kept = squares > 1e-6 * max(1.0, float(squares[-1]))
        return block @ (rotation[:, kept] / xp.sqrt(squares[kept]))

    basis = apart(start)
    for power in [True] * _POWER_STEPS + [False]:  # the last pass restores the digits that the others lost
        basis = whitened(apart(matrix @ basis if power else basis))
        if not basis.shape[1]:
            return np.zeros(0), basis
    values, rotation = backend.eigh(basis.T @ (matrix @ basis))
    return backend.numpy(values)[::-1], basis @ xp.flip(rotation, axis=1)


def absolute_value(matrix: Array, backend: Backend) -> Array:
    """|M| = M sign(M) by half-precision matrix products alone, to about 1e-3 of the spectral radius.

    Each step is the cubic that maps [low, 1] into [low', 1] with the largest low'. Shrinking a little
    keeps rounding from pushing an eigenvalue past 1, where the cubic would flip its sign.
    """
    xp = backend.xp
    scaled = matrix / (float(xp.max(xp.abs(matrix))) or 1.0)  # the norm below holds eighth powers
    square = scaled @ scaled
    scaled /= float(xp.linalg.vector_norm(square @ square)) ** 0.25 or 1.0  # at least the spectral radius
    sign, low = xp.astype(scaled, xp.float16), 1e-3
    for _ in range(_SIGN_STEPS):
        stretch = (3 / (1 + low + low * low)) ** 0.5 / (1.02 if low < 0.9 else 1)
        sign = 1.5 * stretch * sign - 0.5 * stretch**3 * (sign @ (sign @ sign))
        low = 1.5 * stretch * low - 0.5 * (stretch * low) ** 3
    product = matrix @ xp.astype(sign, matrix.dtype)
    return (product + product.T) / 2
