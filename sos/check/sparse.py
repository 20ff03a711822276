"""Positivity of a sparse matrix, in time and memory that follow the fill of its factor.

As in `definite`, M = L L' + R with a diagonally dominant R proves it, whatever L is. Here R is computed in
floating point, a few columns at a time. Each entry is a sum, in some order, of one entry of M and at most N
products, so its error is below (N + 4) 2^-53 times the same sum of absolute values.
"""

from collections import defaultdict

import numpy as np

from sos.algebra.numbers import to_float
from sos.certificate import SparseMatrix
from sos.certificate.limits import MAX_WAITING, require_size, require_within, spend
from sos.check.grams import Stack
from sos.check.psd import first_indefinite
from sos.check.sparse_hints import elimination_order, factor_columns, negative_direction
from sos.errors import LimitError

DENSE_ROWS = 3000  # up to which a matrix that floating point does not decide gets the dense test


def sparse_is_psd(matrix: SparseMatrix) -> bool:
    kept = matrix.values.astype(bool)
    used, places = np.unique([matrix.rows[kept], matrix.columns[kept]], return_inverse=True)
    (i, j), values, size = places.reshape(2, -1), matrix.values[kept], len(used)
    if (values[i == j] > 0).sum() < size:  # no row is zero, so a zero on the diagonal is fatal too
        return False
    floats = np.fromiter(map(to_float, values), float, len(values))
    if not size or proves_sparse_definite(size, i, j, floats):
        return True
    if (v := negative_direction(size, i, j, floats)) is not None and values @ (
        v[i] * v[j] * (2 - (i == j))
    ) < 0:
        return False
    if size > DENSE_ROWS:
        raise LimitError(
            f"A sparse Gram matrix passes the limit of {DENSE_ROWS:,} rows for one that is nearly singular, "
            "so it was not checked. Add a little to its diagonal, and to the bound."
        )
    return first_indefinite(Stack([SparseMatrix(size, i, j, values).dense()])) is None


@np.errstate(all="ignore")  # infinities and NaN fail the comparisons
def proves_sparse_definite(size: int, i: np.ndarray, j: np.ndarray, floats: np.ndarray) -> bool:
    """From the distinct cells with i <= j, each correctly rounded. Failure proves nothing."""
    spend(2000 * size + 1000 * len(i), 200 * len(i))
    diagonal = np.bincount(i[i == j], floats[i == j], size)
    if not (diagonal > 2.0**-800).all():  # so that underflow in any entry is negligible
        return False
    powers = np.ldexp(1.0, -np.frexp(diagonal)[1] // 2)  # an exact congruence, to a diagonal in [1/4, 1)
    floats = floats * powers[i] * powers[j]
    order, ends = elimination_order(size, i, j)
    rank = np.argsort(order)  # a permutation, whatever the hint is
    rows, columns = np.maximum(rank[i], rank[j]), np.minimum(rank[i], rank[j])
    by_column = np.argsort(columns)
    return _remainder_is_dominant(
        rows[by_column], columns[by_column], floats[by_column], np.union1d(ends, size)
    )


def _remainder_is_dominant(
    rows: np.ndarray, columns: np.ndarray, floats: np.ndarray, ends: np.ndarray
) -> bool:
    """Each group of columns has a *front*: the dense matrix on its own rows and those that they meet.

    Its own columns are then final in R. The rest is handed to the group that owns the first of its rows.
    """
    size = int(ends[-1])
    diagonal, others = np.zeros((2, size))
    weights = 1 + np.bincount(rows, np.abs(floats), size) + np.bincount(columns, np.abs(floats), size)
    handed: dict[int, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
    start = first = waiting = 0
    for group, (end, last) in enumerate(
        zip(ends.tolist(), np.searchsorted(columns, ends).tolist(), strict=True)
    ):
        parts, width = handed.pop(group, []), end - start
        own = np.unique(
            np.concatenate([np.arange(start, end), rows[first:last], *(part[0] for part in parts)])
        )
        waiting += (len(own) - width) ** 2 - sum(part[1].size for part in parts)
        require_within(waiting, MAX_WAITING, "floats held at once in a sparse factorisation")
        front = _added(own, parts, width)
        a, b = own.searchsorted(rows[first:last]), columns[first:last] - start
        front[a, b] += floats[first:last]
        front[b, a] += floats[first:last] * (a != b)
        if (factor := factor_columns(front[:, :width], size)) is None:
            return False
        rest = factor[width:] @ np.ascontiguousarray(factor[width:].T)
        np.subtract(front[width:, width:], rest, out=rest)
        final = front[:, :width] - factor @ factor[:width].T
        np.abs(factor, out=factor)
        weights[own] += factor @ factor.sum(axis=0)
        diagonal[start:end], final = final.diagonal(), np.abs(final)
        np.fill_diagonal(final, 0)
        others[start:end] += final.sum(axis=0)
        others[own[width:]] += final[width:].sum(axis=1)
        if len(own) > width:
            handed[int(ends.searchsorted(own[width], "right"))].append((own[width:], rest))
        start, first = end, last
    # The 2 covers the rounding of these sums, whose terms are not negative.
    return bool((diagonal > 2 * (others + (size + 4) * 2.0**-53 * weights)).all())


def _added(own: np.ndarray, parts: list[tuple[np.ndarray, np.ndarray]], width: int) -> np.ndarray:
    """The sum of matrices on some of these rows. One that is on all of them is used up."""
    require_size(size := len(own))
    spend(100_000 + size**2 * (5 + width / 30) + 5 * sum(part[1].size for part in parts), 32 * size**2)
    parts.sort(key=lambda part: len(part[0]))
    front = parts.pop()[1] if parts and len(parts[-1][0]) == size else np.zeros((size, size))
    for members, matrix in parts:
        places = own.searchsorted(members)
        np.add.at(front.reshape(-1, copy=False), (places[:, None] * size + places).ravel(), matrix.ravel())
    return front
