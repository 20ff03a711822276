"""Problems whose objective is the form of a matrix or tensor."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from sos.algebra import Constraint, Polynomial, Problem
from sos.algebra.arrays import exact_sums, is_sparse, nonzero_entries, real_array
from sos.algebra.dense import TensorForm
from sos.algebra.numbers import ONE
from sos.errors import InputError
from sos.memory import collector_paused
from sos.problems.parts import numbered, on_bits, on_signs, pair, power_sum, require_size, require_terms, same
from sos.problems.table import aligned, column_names, second_moments


def tensor_pca(array: Any) -> Problem:
    """sum x^2 = 1; maximise the sum of T[i, j, ...] x_i x_j ... The tensor need not be symmetric."""
    x, objective = _form(array)
    return Problem(
        maximize=objective, constraints=[power_sum(x, 2) == 1], variables=x, labels=_labels(x, array)
    )


def sparse_pca(array: Any, k: int, samples: bool | None = None, standardize: bool = False) -> Problem:
    """z^2 = z; x z = x; sum z = k; sum x^2 = 1; maximise x' S x.

    A square symmetric table is S, unless `samples` is true. Any other holds samples in rows, and S is
    their covariance. With `standardize`, S is scaled to a correlation matrix.
    """
    x, objective = _form(second_moments(array, samples, standardize), order=2)
    z = numbered(len(x), "z")
    switches = [same(pair(value, switch), (value,)) for value, switch in zip(x, z, strict=True)]
    sizes = [power_sum(z) == require_size(k, len(x)), power_sum(x, 2) == 1]
    labels = _labels(x, array) | {name: f"{label} (selected)" for name, label in _labels(z, array).items()}
    return Problem(
        maximize=objective, constraints=on_bits(z) + switches + sizes, variables=x + z, labels=labels
    )


def ternary_pca(array: Any, k: int, samples: bool | None = None, standardize: bool = False) -> Problem:
    """x^3 = x; sum x^2 = k; maximise x' S x, with S as in `sparse_pca`."""
    x, objective = _form(second_moments(array, samples, standardize), order=2)
    constraints = [*(same((name,) * 3, (name,)) for name in x), power_sum(x, 2) == require_size(k, len(x))]
    return Problem(maximize=objective, constraints=constraints, variables=x, labels=_labels(x, array))


@collector_paused()
def split_pca(array: Any, k: int, samples: bool | None = None, standardize: bool = False) -> Problem:
    """`ternary_pca` with quadratic constraints only, by x = p - q.

    p^2 = p; q^2 = q; p_i q_i = 0; sum p + sum q = k; any other product of two variables is at least 0.
    At degree 2, X = E[x x'] has the trace k, so the bound is at most k times the top eigenvalue of S.
    The products add that the |X_ij| in row i sum to at most k X_ii, which is where sparsity enters.
    """
    matrix = second_moments(array, samples, standardize)
    require_split(n := len(matrix))
    p, q = numbered(n, "p"), numbered(n, "q")
    bits, objective = _form(np.block([[matrix, -matrix], [-matrix, matrix]]), order=2, names=p + q)
    products = [
        Constraint(Polynomial({pair(bits[i], bits[j]): ONE}), "==" if j == i + n else ">=")
        for i, j in combinations(range(2 * n), 2)
    ]
    constraints = [*on_bits(bits), *products, power_sum(bits) == require_size(k, n)]
    labels = {
        name: f"{label} ({sign})"
        for names, sign in ((p, "+"), (q, "-"))
        for name, label in _labels(names, array).items()
    }
    return Problem(maximize=objective, constraints=constraints, variables=bits, labels=labels)


def require_split(n: int) -> None:
    require_terms(4 * n * n, f"The degree-2 form of sparse PCA on {n:,} columns")


def binary_quadratic(Q: Any, linear: Any = None) -> Problem:
    """x^2 = 1; minimise x' Q x + linear' x."""
    x, objective = _form(aligned(Q), order=2)
    if linear is not None:
        names = column_names(Q)
        if names and hasattr(linear, "loc") and set(linear.index) == set(names):
            linear = linear.loc[names]
        vector = real_array(linear)
        if vector.size != len(x) or max(vector.shape, default=1) != len(x):
            raise InputError(
                f"The linear term has shape {vector.shape}. Give {len(x)} numbers, one a variable."
            )
        objective += _form(vector.ravel())[1]
    return Problem(minimize=objective, constraints=on_signs(x), variables=x, labels=_labels(x, Q))


def _labels(names: Sequence[str], data: Any) -> dict[str, Any]:
    return dict(zip(names, column_names(data) or (), strict=False))


def _form(
    array: Any, order: int | None = None, names: list[str] | None = None
) -> tuple[list[str], Polynomial]:
    """Variables x and the polynomial <T, x (x) ... (x) x>, summed exactly."""
    shape, indices, values = nonzero_entries(array if is_sparse(array) else real_array(array))
    if len(set(shape)) != 1 or len(shape) != (order or len(shape)):
        wanted = "a square matrix" if order == 2 else "a tensor whose sides are equal"
        raise InputError(f"Expected {wanted}, not an array of shape {shape}.")
    x = names or numbered(shape[0])
    if not len(values):
        return x, Polynomial()

    # A monomial lists its names in text order, so sort each index tuple by that order and group equal ones.
    by_text = np.argsort(x)
    factors = np.argsort(by_text).astype(indices.dtype)[indices]
    factors.sort(axis=0)
    grouped = np.lexsort(factors[::-1])
    factors, values = factors[:, grouped], values[grouped]
    starts = np.flatnonzero(np.append(True, (factors[:, 1:] != factors[:, :-1]).any(axis=0)))
    require_terms(len(starts), "The objective")
    numerators, denominator = exact_sums(values, starts)
    if not (kept := numerators.astype(bool)).any():
        return x, Polynomial()
    factors = factors[:, starts[kept]]
    is_used = np.bincount(factors.ravel()) > 0
    letters = [x[k] for k in by_text[np.flatnonzero(is_used)]]
    return x, TensorForm(
        letters, (np.cumsum(is_used, dtype=np.int32) - 1)[factors], numerators[kept], denominator
    )
