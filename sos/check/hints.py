"""Exact steps that floating point suggests, for symmetric integer matrices with a positive diagonal."""

import numpy as np

from sos.certificate.limits import require_numbers, spend
from sos.check.kernel import bit_length, multiplied

Spectrum = tuple[np.ndarray, np.ndarray]  # of the matrix in floats: ascending eigenvalues, and eigenvectors

_FEW_RELATIONS = 8


def _powers(matrix: np.ndarray) -> np.ndarray:
    """Powers of two near the square roots of the diagonal."""
    return np.array([1 << (int(entry).bit_length() // 2) for entry in matrix.diagonal()], object)


def to_floats(matrix: np.ndarray) -> np.ndarray:
    """The correctly rounded entries of D M D, where powers of two in D bring the diagonal into [1/2, 2).

    They are NaN if an entry would be out of range, which it is not in a semidefinite matrix.
    """
    powers = _powers(matrix)
    if (bits := bit_length(matrix)) < 700:
        return matrix.astype(float) / np.outer(powers.astype(float), powers.astype(float))
    require_numbers(matrix.size, bits, matrix.size * (bits + (bits / 100) ** 2))
    divisors = np.outer(powers, powers)
    if (abs(matrix) >= 4 * divisors).any():
        return np.full(matrix.shape, np.nan)
    return (matrix / divisors).astype(float)


def _to_integers(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Integer rows that act on M as the given ones, once rounded, act on D M D, up to a positive factor."""
    powers = _powers(matrix)
    return np.rint(rows).astype(np.int64).astype(object) * (powers.max() // powers)


def spectrum(matrix: np.ndarray, floats: np.ndarray) -> Spectrum:
    spend(matrix.size * (200 + len(matrix) / 8 + bit_length(matrix)), 50 * matrix.size)
    return np.linalg.eigh(np.nan_to_num(floats))


def has_negative_direction(matrix: np.ndarray, floats: Spectrum) -> bool:
    """Whether the eigenvector of a clearly negative eigenvalue has v' M v < 0, evaluated exactly."""
    values, vectors = floats
    vector = _to_integers(vectors[:, 0] * 2.0**50, matrix)
    return bool(values[0] < -1e-14 * values[-1] and vector @ matrix.astype(object) @ vector < 0)


def without_whole_relations(matrix: np.ndarray, floats: Spectrum) -> np.ndarray:
    """The columns that span all, if a few others are whole combinations of them. Otherwise all columns."""
    values, vectors = floats
    kept, kernel = np.ones(len(matrix), bool), vectors[:, values < 1e-12 * values[-1]].T
    if not 0 < len(kernel) <= _FEW_RELATIONS or bit_length(matrix) >= 700:
        return np.flatnonzero(kept)
    kernel, pivots = kernel / _powers(matrix).astype(float), []
    with np.errstate(all="ignore"):
        for k in range(len(kernel)):
            pivots.append(pivot := int(np.abs(kernel[k]).argmax()))
            row = kernel[k] / kernel[k, pivot]
            kernel -= np.outer(kernel[:, pivot], row)
            kernel[k] = row
        if not (np.abs(kernel - np.rint(kernel)).max() < 1e-3 and np.abs(kernel).max() < 2**20):
            return np.flatnonzero(kept)
    whole = np.rint(kernel).astype(np.int64)
    used = whole.any(axis=0)
    # Only this is trusted: each relation holds exactly, and has one pivot column, with the coefficient 1.
    is_echelon = np.array_equal(whole[:, pivots], np.eye(len(pivots)))
    if is_echelon and not multiplied(matrix[:, used], whole[:, used].T).any():
        kept[pivots] = False
    return np.flatnonzero(kept)


def better_conditioned(matrix: np.ndarray, floats: np.ndarray) -> np.ndarray:
    """T M T' for a triangular T with no zero on its diagonal, so that the eigenvalues keep their signs.

    T is near the inverse Cholesky factor of M plus a shift, which lifts tiny eigenvalues by about 10^11.
    """
    size = len(matrix)
    require_numbers(4 * size * size, bit_length(matrix) + 128)
    try:
        inverse = np.linalg.inv(np.linalg.cholesky(np.nan_to_num(floats) + 1e-13 * size * np.eye(size)))
    except np.linalg.LinAlgError:
        return matrix
    triangle = np.tril(np.nan_to_num(inverse * 2.0**30).clip(-(2.0**60), 2.0**60))
    np.fill_diagonal(triangle, np.maximum(triangle.diagonal(), 1))
    change = _to_integers(triangle, matrix)
    return multiplied(multiplied(change, matrix), change.T)
