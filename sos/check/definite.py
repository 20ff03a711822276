"""A fast, one-sided proof that symmetric matrices are positive definite.

If M = L L' + R and R is diagonally dominant with a non-negative diagonal, then M is positive semidefinite,
whatever L is. A floating-point Cholesky factor of M minus a small shift suggests L, and needs no trust.
R is then enclosed using only integers below 2^53, on which float64 addition and multiplication are exact.

It succeeds when the least eigenvalue, at unit diagonal, exceeds about N * 1e-12. Failure proves nothing.
"""

import numpy as np

from sos.certificate.limits import spend

_UNIT = 2.0**25  # L is scaled by this, and M by its square
_LIMB = 2.0**18  # L = high + low / _LIMB, with integers high and low
_SLACK = 4  # bounds the error of each computed entry of R: the input's 3/2, and three roundings of 1/2


def proves_definite(floats: np.ndarray) -> np.ndarray:
    """Which of k exactly symmetric matrices are proved positive definite, given as (k, N, N) floats.

    Each float must be its exact entry after at most three roundings to nearest.
    """
    size = floats.shape[1]
    spend(200_000 + floats.size * (40 + size / 30), 56 * floats.size)
    with np.errstate(all="ignore"):  # infinities and NaN fail the comparisons below
        diagonal = np.einsum("kii->ki", floats)
        usable = (diagonal > 2.0**-800).all(axis=1)  # so that underflow in any entry is negligible
        # A congruence by powers of two, which is exact, brings the diagonal into [1/4, 1) * _UNIT^2.
        powers = np.ldexp(_UNIT, -np.frexp(diagonal)[1] // 2)
        matrix = floats * powers[:, :, None]
        matrix *= powers[:, None, :]
        np.rint(matrix, out=matrix)
        shifted = matrix.copy()
        np.einsum("kii->ki", shifted)[...] -= 128.0 * (size + 2)
        factor = _factor(shifted)
        return usable & dominant_remainder(matrix, factor) if factor.any() else np.zeros_like(usable)


def _factor(matrices: np.ndarray) -> np.ndarray:
    """The hint: Cholesky factors, with zeros in place of those that do not exist."""
    try:
        return np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        if len(matrices) == 1:
            return np.zeros_like(matrices)
        return np.concatenate([_factor(half) for half in np.array_split(matrices, 2)])


def dominant_remainder(matrix: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """Whether `matrix` - L L' is diagonally dominant with room for _SLACK. Both arguments are overwritten.

    L is `factor` rounded to two limbs. `matrix` holds integers, at most 2^50 on the diagonal. An entry
    above 2^52 leaves a remainder too large to pass, so wherever the test passes, every step was exact.
    """
    high = np.rint(factor)
    factor -= high
    factor *= _LIMB
    low = np.rint(factor, out=factor)
    highs, lows = high @ high.mT, low @ low.mT
    spend()
    high += low
    cross = high @ high.mT
    # Rounding is monotone, so a sum of squares that comes out below 2^51 is exact. By Cauchy-Schwarz, every
    # partial sum of every other entry of that product is then below 2^51 too, in any order of summation.
    exact = np.logical_and.reduce([np.einsum("kii->ki", part) < 2.0**51 for part in (highs, lows, cross)])
    cross -= highs
    cross -= lows  # now high low' + low high'
    matrix -= highs
    matrix -= np.rint(np.divide(cross, _LIMB, out=cross), out=cross)
    matrix -= np.rint(np.divide(lows, _LIMB**2, out=lows), out=lows)
    room = 2 * np.einsum("kii->ki", matrix) - _SLACK * matrix.shape[1]  # below 2^53, so the test is exact
    return (exact & (np.abs(matrix, out=matrix).sum(axis=2) < room)).all(axis=1)
