"""Exact linear algebra on NumPy arrays of integers: int64 below 2^53, or else Python integers."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from flint import fmpz_mat, nmod_mat

from sos.algebra import Rational
from sos.algebra.numbers import binary_value, to_rational
from sos.budget import afford
from sos.certificate.limits import clear_denominators

_HALF = Rational(1, 2)
_PRIME = 2**31 - 1
_SECONDS_PER_NUMBER = 3e-7  # to hand one to FLINT, or to take it back
_GRID = 16  # lattices are scaled up by this, so that rounding them to integers costs little
_CLEAR_GAP = 8  # between the lengths of lattice vectors that are relations and those that are chance


def to_flint(matrix: np.ndarray) -> fmpz_mat:
    return fmpz_mat(*matrix.shape, matrix.ravel().tolist())


def from_flint(matrix: fmpz_mat) -> np.ndarray:
    return compact(np.fromiter(map(int, matrix.entries()), object).reshape(matrix.nrows(), matrix.ncols()))


def height(array: np.ndarray) -> int:
    return max(int(array.max(initial=0)), -int(array.min(initial=0)))


def compact(array: np.ndarray) -> np.ndarray:
    return array.astype(np.int64 if height(array) < 2**53 else object)


def cleared(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Rationals as integers over one denominator."""
    integers, denominator = clear_denominators(list(map(Rational, values.ravel().tolist())))
    return compact(np.array(integers, object).reshape(values.shape)), denominator


def exactly(floats: np.ndarray) -> np.ndarray:
    return np.fromiter(map(binary_value, floats.ravel().tolist()), object).reshape(floats.shape)


def on_grid(values: np.ndarray, sizes: np.ndarray, level: int, base: int = 2) -> np.ndarray:
    """Round floats or rationals, each to steps of the power of `base` nearest to 2^level times its size."""
    exponents = np.rint(np.nan_to_num(np.log2(sizes) + level, posinf=0, neginf=0) / math.log2(base)).astype(
        int
    )
    distinct, places = np.unique(exponents, return_inverse=True)
    steps = np.array([Rational(base) ** exponent for exponent in distinct.tolist()], object)[places]
    counts = (values if values.dtype == object else exactly(np.nan_to_num(values))) / steps
    return np.fromiter(((count + _HALF).floor() for count in counts), object, len(counts)) * steps


def simple_fraction(value: float, limit: int) -> Rational:
    """The nearest rational whose denominator is at most `limit`."""
    return to_rational(Fraction(value).limit_denominator(limit)) if math.isfinite(value) else Rational(0)


def magnitude(value: Rational) -> int:
    """The binary logarithm of the absolute value, to within 1."""
    return int(value.p.bit_length() - value.q.bit_length())


def normalised(array: np.ndarray) -> np.ndarray:
    """Floats in proportion to these integers, the largest of size 1."""
    return (array / (height(array) or 1)).astype(float)


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    if (height(left) + 1) * (height(right) + 1) * max(1, len(right)) < 2**53:
        return (left.astype(float) @ right.astype(float)).astype(np.int64)
    numbers = left.size + right.size + len(left) * right.shape[1]
    afford("an exact product", _SECONDS_PER_NUMBER * numbers + 2e-9 * len(left) * right.size, 100 * numbers)
    return from_flint(to_flint(left) * to_flint(right))


def independent(rows: np.ndarray) -> np.ndarray:
    """The numbers of the rows that are no combination of earlier ones, decided modulo a large prime."""
    used = np.flatnonzero(rows.any(axis=1))
    if not len(used) or (rows.dtype != object and _are_plainly_independent(rows[used].astype(float))):
        return used
    rows = rows[used][:, rows.any(axis=0)]
    if rows.dtype != object and rows.shape[1] > 2 * len(rows):  # random combinations are as good, and fewer
        rows = product(rows, np.random.default_rng(0).integers(-99, 100, (rows.shape[1], len(rows) + 8)))
    afford("an exact rank", rows.size * (_SECONDS_PER_NUMBER + 1e-9 * min(rows.shape)), 60 * rows.size)
    echelon, rank = nmod_mat(to_flint(rows.T), _PRIME).rref()
    heads, column = [], 0
    for row in range(rank):
        while not int(echelon[row, column]):
            column += 1
        heads.append(column)
    return used[heads]


def _are_plainly_independent(rows: np.ndarray) -> bool:
    products = rows @ rows.T
    try:
        np.linalg.cholesky(products - 1e-11 * np.diag(products.diagonal()))
    except np.linalg.LinAlgError:
        return False
    return True


def combinations(rows: np.ndarray, conditions: np.ndarray) -> np.ndarray:
    """A basis of the combinations of `rows` whose weights make the rows of `conditions` cancel."""
    bound = conditions.any(axis=1)
    if not bound.any():
        return rows
    system = conditions[bound][:, conditions.any(axis=0)].T
    numbers = system.shape[1] * max(system.shape)
    afford("an exact kernel", numbers * (_SECONDS_PER_NUMBER + 2e-8 * min(system.shape)), 150 * numbers)
    kernel, nullity = to_flint(system).nullspace()
    weights = from_flint(kernel)[:, :nullity].T
    if not nullity:
        return rows[~bound]
    weights = compact(weights // np.gcd.reduce(weights, axis=1)[:, None])
    return np.vstack([rows[~bound], product(weights, rows[bound])])


def relations(vectors: np.ndarray, error: float) -> np.ndarray:
    """A short basis of the integer vectors that are orthogonal to these orthonormal columns, by LLL.

    There are fewer than the dimensions allow where the columns' span is irrational, or less accurate
    than `error`.
    """
    return _relations(np.rint(_GRID * vectors / error).astype(np.int64), vectors.shape[1])


def kernel_relations(matrix: np.ndarray, rank: int, digits: int) -> np.ndarray:
    """The same for the range of an integer matrix that is within so many digits of having this rank."""
    return _relations(matrix.astype(object) * (_GRID * 10**digits) // (height(matrix) or 1), rank)


def _relations(penalties: np.ndarray, rank: int) -> np.ndarray:
    size = len(penalties)
    units = np.eye(size, dtype=np.int64)
    if rank in (0, size):
        return units[rank:]
    afford("lattice reduction", 2e-9 * size**3 * rank * height(penalties).bit_length())
    reduced = from_flint(to_flint(np.hstack([_GRID * units, penalties])).lll())
    lengths = np.linalg.norm(reduced.astype(float), axis=1)
    order = np.argsort(lengths)
    found = np.flatnonzero((lengths[order][1:] / lengths[order][:-1])[: size - rank] >= _CLEAR_GAP)
    return compact(reduced[order[: found[-1] + 1 if len(found) else 0], :size] // _GRID)


def finer_levels(first: int) -> Iterator[int]:
    """Exponents of 2 from `first` down, ever faster: grids to round to until the result is good enough."""
    return (int(first) - bits for bits in (0, 1, 2, 4, 8, 12, 20, 32, 64, 128, 256))
