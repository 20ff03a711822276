"""A spectral matrix for each degree, from a multilinear form whose terms all have one order.

Rows are sets of degree / 2 variables, and the entry (S, T) is the coefficient of x^S x^T once squares
are dropped. For an odd order the columns are sets with one more variable, and the matrix used is the
Gram matrix of the rows without its diagonal, which holds no signal.
"""

from itertools import combinations
from math import comb

import numpy as np

from sos.errors import InputError, LimitError
from sos.planted.bits import subsets
from sos.planted.model import Guess
from sos.planted.spectra import leading_direction, operator, top_eigenpair

MAX_CELLS = 20_000_000


def least_level(order: int) -> int:
    return max(1, order // 2)


def require_cells(n: int, order: int, terms: int, degree: int | None) -> int:
    """The size of the rows' sets, once the matrix is known to exist and to fit."""
    least, most = least_level(order), n - (order + 1) // 2
    level = least if degree is None else degree // 2
    if not least <= level <= most:
        raise InputError(f"The degree of this spectral matrix must be from {2 * least} to {2 * most}.")
    cells = terms * comb(order, order // 2) * comb(n - order, level - order // 2)
    if cells > MAX_CELLS or n ** (level + order % 2) >= 2**63:
        raise LimitError(
            f"This spectral matrix passes the limit of {MAX_CELLS:,} non-zero cells, or of 2^63 columns. "
            "Lower n or the degree."
        )
    return level


def kikuchi(n: int, sets: np.ndarray, weights: np.ndarray, degree: int | None) -> Guess:
    """The top eigenvalue for the form sum_t weights[t] x^sets[t], and the vector that its rows vote for."""
    from scipy.sparse import coo_array

    order = sets.shape[1]
    level = require_cells(n, order, len(sets), degree)
    if not len(sets):
        return Guess(0.0, np.zeros(n))
    shared = subsets(n, level - order // 2) if level > order // 2 else np.zeros((1, 0), np.int64)
    apart = np.ones((len(sets), len(shared)), bool)
    for column in sets.T:
        apart &= (column[:, None, None] != shared).all(axis=2)
    term, extra = np.nonzero(apart)

    def number(places: list[int]) -> np.ndarray:
        members = np.sort(np.hstack([sets[term][:, places], shared[extra]]), axis=1)
        return np.ravel_multi_index(tuple(members.T), (n,) * members.shape[1])

    halves = [list(half) for half in combinations(range(order), order // 2)]
    row_sets, rows = np.unique(np.concatenate([number(half) for half in halves]), return_inverse=True)
    others = np.concatenate([number([i for i in range(order) if i not in half]) for half in halves])
    columns = np.unique(others, return_inverse=True)[1]
    matrix = coo_array((np.tile(weights[term].astype(float), len(halves)), (rows, columns))).tocsr()
    if order % 2:
        diagonal = (matrix * matrix).sum(axis=1)
        value, vector = top_eigenpair(
            operator(len(row_sets), lambda u: matrix @ (matrix.T @ u) - diagonal * u)
        )
    else:
        value, vector = top_eigenpair(matrix)
    return Guess(value, _vote(n, np.stack(np.unravel_index(row_sets, (n,) * level)), vector))


def _vote(n: int, members: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The x that best explains vector[S] = x^S, for the sets S that are the columns of `members`."""
    from scipy.sparse import coo_array

    level = len(members)
    if level == 1:
        return np.bincount(members[0], vector, n)
    rests = [np.ravel_multi_index(tuple(np.delete(members, i, 0)), (n,) * (level - 1)) for i in range(level)]
    columns = np.unique(np.concatenate(rests), return_inverse=True)[1]
    table = coo_array((np.tile(vector, level), (members.ravel(), columns)), (n, columns.max() + 1))
    return leading_direction(table.tocsr())[1]
