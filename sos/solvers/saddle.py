"""Symmetric systems whose first unknowns carry a PSD block: factored where that is cheap, else iterated."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

from sos.budget import afford, checkpoint, fits

Solve = Callable[[np.ndarray], np.ndarray]

MAX_DENSE_SIZE = 2000
MAX_KRYLOV_STEPS = 500
_ALWAYS_DENSE_SIZE = 150
_REGULARISATION = 1e-13  # makes dependent equalities harmless
_MAX_FACTOR_WORK = 3e9
_SECONDS_PER_WORK = 3e-10
_BYTES_PER_FILL = 40  # for each entry of the envelope: both triangles, their indices, and room for pivoting
_HUB_DEGREE = 100  # an unknown with more neighbours, and ten times the mean, is eliminated last
_STAGE = "projecting onto the linear constraints"


def equilibration(diagonal: np.ndarray, border: sparse.csr_array) -> np.ndarray:
    """Scales that give the PSD block a unit diagonal, and the border below it unit rows."""
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    norms = np.sqrt(border.power(2) @ scale**2)
    return np.concatenate([scale, 1 / np.where(norms > 0, norms, 1)])


def factored(system: sparse.csr_array, positive: int, scale: np.ndarray) -> Solve | None:
    """None if the factors would fill in too much."""
    size = len(scale)
    work, fill = envelope(system) if size > _ALWAYS_DENSE_SIZE else (0.0, 0.0)
    is_dense = size <= _ALWAYS_DENSE_SIZE or (size <= MAX_DENSE_SIZE and work > size**3 / 30)
    if not is_dense and not (
        work <= _MAX_FACTOR_WORK and fits(_SECONDS_PER_WORK * work, _BYTES_PER_FILL * fill)
    ):
        return None
    scaled = sparse.diags_array(scale) @ system @ sparse.diags_array(scale)
    ridge = _REGULARISATION * np.where(np.arange(size) < positive, 1.0, -1.0)
    if is_dense:
        afford(_STAGE, 2e-11 * size**3, 8 * size**2)
        matrix = scaled.toarray(order="F")
        matrix[np.diag_indices(size)] += ridge
        factors, pivots, _ = linalg.lapack.dgetrf(matrix, overwrite_a=True)
        return lambda right: scale * linalg.lapack.dgetrs(factors, pivots, scale * right)[0]
    from scipy.sparse.linalg import splu

    factor = splu(
        sparse.csc_array(scaled + sparse.diags_array(ridge)),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=1e-3,
        options={"SymmetricMode": True},
    )
    return lambda right: scale * factor.solve(scale * right)


def iterated(multiply: Solve, scale: np.ndarray) -> Solve:
    """By MINRES. Systems that fill in come from constraints on all variables alike, and have few distinct
    eigenvalues.
    """
    from scipy.sparse.linalg import LinearOperator, minres

    def scaled(vector: np.ndarray) -> np.ndarray:
        checkpoint(_STAGE)
        return scale * multiply(scale * vector)

    operator = LinearOperator((len(scale),) * 2, scaled, dtype=float)
    return lambda right: scale * minres(operator, scale * right, rtol=1e-13, maxiter=MAX_KRYLOV_STEPS)[0]


def envelope(matrix: sparse.csr_array) -> tuple[float, float]:
    """Upper estimates of a factor's operations and entries, from a banded order with the hubs last."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    size = matrix.shape[0]
    rest = np.flatnonzero(np.diff(matrix.indptr) <= max(_HUB_DEGREE, 10 * matrix.nnz / size))
    hubs = size - len(rest)
    if hubs:
        matrix = matrix[rest][:, rest]
    place = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
    earliest, filled = place.copy(), np.diff(matrix.indptr) > 0
    if filled.any():
        earliest[filled] = np.minimum.reduceat(place[matrix.indices], matrix.indptr[:-1][filled])
    reach = np.append(np.maximum(place - earliest, 0) + hubs, np.arange(hubs)).astype(float)
    return float(reach @ reach), float(reach.sum())
