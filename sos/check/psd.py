"""The exact test for positive semidefiniteness. No answer depends on a tolerance.

The fast proof of `definite` settles most matrices. The rest are cut down to smaller matrices that are
positive semidefinite exactly when they are, and finally eliminated.
"""

from collections.abc import Iterator

import numpy as np
from flint import fmpz

from sos.certificate import ExactMatrix
from sos.certificate.limits import MAX_ELIMINATION, clear_denominators, require_numbers, require_within, spend
from sos.check.definite import proves_definite
from sos.check.grams import Stack
from sos.check.hints import (
    better_conditioned,
    has_negative_direction,
    spectrum,
    to_floats,
    without_whole_relations,
)
from sos.check.kernel import bit_length, distinct_rows, spanning_columns
from sos.check.wellformed import require_matrices

_SMALL = 12  # up to this size, elimination is quicker than looking for a way round it
_ROUNDS = 8  # of improving the condition, before elimination


def is_psd(matrix: ExactMatrix) -> bool:
    """Whether the matrix is symmetric and positive semidefinite. Raises LimitError if that is too hard."""
    require_matrices([matrix])
    if not len(matrix.integers):
        return True
    stack = Stack([matrix])
    return stack.first_asymmetric() is None and first_indefinite(stack) is None


def first_indefinite(stack: Stack) -> int | None:
    """The number of a symmetric matrix that is not positive semidefinite, if there is one."""
    for k in np.flatnonzero(~proves_definite(stack.floats())).tolist():
        if not integers_are_psd(_integer_multiple(stack.matrices[k])):
            return k
    return None


def _integer_multiple(matrix: ExactMatrix) -> np.ndarray:
    """A positive multiple of the matrix that has integer entries."""
    (scale, *values), _ = clear_denominators([matrix.scale, *matrix.values])
    if not values and scale > 0:
        return matrix.integers
    require_numbers(int(np.count_nonzero(matrix.integers)), scale.bit_length())
    integers = matrix.integers.astype(object) * scale
    integers[matrix.rows, matrix.columns] += np.array(values, object)
    return integers


def integers_are_psd(matrix: np.ndarray) -> bool:
    """The test for a symmetric array of int64 or of Python integers."""
    spend(3 * matrix.size, (1 + matrix.itemsize) * matrix.size)
    return all(_block_is_psd(matrix[np.ix_(rows, rows)]) for rows in _components(matrix != 0))


def _components(linked: np.ndarray) -> Iterator[np.ndarray]:
    """The diagonal blocks: connected components of the non-zero pattern, without the zero rows."""
    waiting = np.array(linked.any(axis=1))
    while waiting.any():
        before, frontier = waiting.copy(), np.flatnonzero(waiting)[:1]
        while len(frontier):
            waiting[frontier] = False
            frontier = np.flatnonzero(waiting & linked[frontier].any(axis=0))
        rows = np.flatnonzero(before & ~waiting)
        spend(40_000 + 10 * len(rows) ** 2, 24 * len(rows) ** 2)
        yield rows


def _block_is_psd(matrix: np.ndarray) -> bool:
    if (matrix.diagonal() <= 0).any():  # no row is zero, so a zero on the diagonal is fatal too
        return False
    if len(matrix) <= _SMALL:
        return len(matrix) == 1 or eliminate(matrix)
    floats = to_floats(matrix)
    if proves_definite(floats[None])[0]:
        return True
    rows = distinct_rows(matrix)
    if len(rows) == len(matrix):
        if has_negative_direction(matrix, eigen := spectrum(matrix, floats)):
            return False
        rows = without_whole_relations(matrix, eigen)
    if len(rows) == len(matrix):
        rows = spanning_columns(matrix)
    if len(rows) < len(matrix):
        return integers_are_psd(matrix[np.ix_(rows, rows)])
    return _nearly_singular_is_psd(matrix, floats)


def _nearly_singular_is_psd(matrix: np.ndarray, floats: np.ndarray) -> bool:
    congruent = matrix
    for _ in range(min(_ROUNDS, 20 * MAX_ELIMINATION // len(matrix) ** 3)):
        congruent = better_conditioned(congruent, floats)
        if (congruent.diagonal() <= 0).any():
            return integers_are_psd(congruent)
        floats = to_floats(congruent)
        if proves_definite(floats[None])[0]:
            return True
        if has_negative_direction(congruent, spectrum(congruent, floats)):
            return False
    return eliminate(matrix)


def eliminate(matrix: np.ndarray) -> bool:
    """Symmetric elimination without fractions (Bareiss).

    After each step, `rest` is a positive multiple of the Schur complement. Its entries are minors of the
    matrix, which is why the division is exact.
    """
    require_numbers(4 * matrix.size, bit_length(matrix), 30_000 + 300 * matrix.size)
    rest = np.fromiter(map(fmpz, matrix.ravel().tolist()), object).reshape(matrix.shape)
    previous, work = fmpz(1), 0.0
    while len(rest):
        if (rest.diagonal() < 0).any():
            return False
        pivot, row, rest = rest[0, 0], rest[0, 1:], rest[1:, 1:]
        if pivot == 0:
            if (row != 0).any():
                return False
            continue
        bits = max(entry.bit_length() for entry in (pivot, *row, *rest.diagonal()))
        work += (products := rest.size * (4 + (bits / 256) ** 1.5))
        require_within(work, MAX_ELIMINATION, "steps of exact elimination on a nearly singular matrix")
        spend(40_000 + 70 * products)
        i, j = np.triu_indices(len(rest))
        rest[i, j] = rest[j, i] = (rest[i, j] * pivot - row[i] * row[j]) // previous
        previous = pivot
    return True
