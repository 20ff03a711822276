"""Guesses for `sparse`, which trusts none of them. Matrices are given by their cells with i <= j."""

from collections import defaultdict
from typing import Any

import numpy as np

from sos.certificate.limits import MAX_FILL, require_within, spend

_ORDERED_FROM = 1000  # rows; fewer are quicker to take as they come
_LEAF, _WIDTH = 56, 256  # columns in a group: of whole small subtrees, and of a chain
_DIAGONAL_PIVOTS = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}


def elimination_order(size: int, i: np.ndarray, j: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order of the rows with little fill, and the ends of the groups in which to take them."""
    if size <= _ORDERED_FROM or 8 * len(i) > size**2:
        return np.arange(size), np.arange(_WIDTH, size, _WIDTH)
    rank = _least_degree_ranks(size, i, j)
    groups, places = _grouped(_elimination_tree(size, rank[i], rank[j]))
    lasts = np.zeros(size, np.int64)
    np.maximum.at(lasts, groups, places)
    order = np.lexsort((places, lasts[groups]))
    return np.argsort(rank)[order], np.flatnonzero(np.diff(groups[order])) + 1


def _symmetric(size: int, i: np.ndarray, j: np.ndarray, floats: np.ndarray) -> Any:
    from scipy.sparse import csc_array

    upper = csc_array((floats / (1 + (i == j)), (i.astype(np.int32), j.astype(np.int32))), (size, size))
    return (upper + upper.T).tocsc()


def _least_degree_ranks(size: int, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """SuperLU tells its order only with a factorisation, so it gets one that drops every entry."""
    from scipy.sparse.linalg import spilu

    is_hub = np.bincount(i, minlength=size) + np.bincount(j, minlength=size) > 10 * size**0.5
    kept = (i == j) | ~(is_hub[i] | is_hub[j])  # a hub goes last anyway, and would make the search slow
    pattern = _symmetric(size, i[kept], j[kept], np.where(i == j, 10.0 * size, 1)[kept])
    lu = spilu(pattern, 1, 1, permc_spec="MMD_AT_PLUS_A", relax=1, panel_size=1, **_DIAGONAL_PIVOTS)
    return np.argsort(np.argsort(lu.perm_c + size * is_hub))


def _elimination_tree(size: int, i: np.ndarray, j: np.ndarray) -> list[int]:
    """A row's parent is the first later row that its column of the factor meets, or else `size`."""
    low, high = np.minimum(i, j)[i != j], np.maximum(i, j)[i != j]
    order = np.argsort(high)
    parents, tops = [size] * size, [size] * size
    for row, later in zip(low[order].tolist(), high[order].tolist(), strict=True):
        while (top := tops[row]) != later:
            tops[row] = later
            if top == size:
                parents[row] = later
                break
            row = top
    return parents


def _grouped(parents: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group, and its place in a postorder. Small subtrees that hang on one group are bundled."""
    size = len(parents)
    below, branches = [1] * size + [size], [0] * size + [2]
    for row, parent in enumerate(parents):
        below[parent] += below[row]
        branches[parent] += below[row] > _LEAF
    groups, places, free = [0] * (size + 1), [0] * size, [size] * (size + 1)
    widths, bundles = [_WIDTH], [0]  # of each group; number 0 is above the roots
    for row in reversed(range(size)):
        parent, count = parents[row], below[row]
        places[row] = free[row] = free[parent] - 1
        free[parent] -= count
        group = outer = groups[parent]
        if below[parent] > _LEAF:
            if count > _LEAF:
                has_room, added = widths[outer] < (_WIDTH if branches[parent] == 1 else _LEAF / 4), 1
            else:
                group, added = bundles[outer], count
                has_room = widths[group] + count <= _LEAF
            if not has_room:
                group = len(widths)
                widths.append(0)
                bundles.append(0)
                bundles[outer] = bundles[outer] if count > _LEAF else group
            widths[group] += added
        groups[row] = group
    return np.array(groups[:size]), np.array(places)


def factor_columns(columns: np.ndarray, size: int) -> np.ndarray | None:
    """The first columns of a Cholesky factor, after a shift that leaves room for the rounding errors."""
    width = columns.shape[1]
    try:
        corner = np.linalg.cholesky(columns[:width] - 2.0**-41 * (size + 4) * np.eye(width))
        return np.vstack([corner, columns[width:] @ np.linalg.inv(corner).T])
    except np.linalg.LinAlgError:
        return None


def _require_little_fill(i: np.ndarray, j: np.ndarray, ends: np.ndarray) -> None:
    """SuperLU cannot be stopped, so the entries of its factor are counted first, a group at a time."""
    order = np.argsort(low := np.minimum(i, j))
    met = np.split(np.maximum(i, j)[order], low[order].searchsorted(ends[:-1]))
    handed: dict[int, list[np.ndarray]] = defaultdict(list)
    start = entries = 0
    for group, (end, rows) in enumerate(zip(ends.tolist(), met, strict=True)):
        own = np.unique(np.concatenate([np.arange(start, end), rows, *handed.pop(group, [])]))
        entries += (end - start) * len(own)
        require_within(
            entries, MAX_FILL, "entries in the factor of a sparse matrix that is not clearly definite"
        )
        if len(later := own[end - start :]):
            handed[int(ends.searchsorted(later[0], "right"))].append(later)
        start = end


def negative_direction(size: int, i: np.ndarray, j: np.ndarray, floats: np.ndarray) -> np.ndarray | None:
    """Integers v that may have v' M v < 0. With M = L D L', M^-1 L e_k gives the sign of D_k."""
    from scipy.sparse.linalg import splu

    spend(2000 * size + 1000 * len(i), 200 * len(i))
    order, ends = elimination_order(size, i, j)
    rank = np.argsort(order)
    _require_little_fill(rank[i], rank[j], np.union1d(ends, size))
    with np.errstate(all="ignore"):
        try:
            lu = splu(_symmetric(size, rank[i], rank[j], floats), "NATURAL", **_DIAGONAL_PIVOTS)
        except RuntimeError:  # it is singular
            return None
        vector = lu.solve(lu.L[:, [(lu.U.diagonal() < 0).argmax()]].toarray()[lu.perm_r, 0])[rank]
        return np.nan_to_num(vector / np.abs(vector).max() * 2.0**52).astype(np.int64).astype(object)
