"""Tables with named columns, and the covariance or correlation matrix that they stand for."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq_mat

from sos.algebra import to_rational
from sos.algebra.arrays import exact_array
from sos.algebra.numbers import to_float
from sos.errors import InputError
from sos.problems.columns import label_columns
from sos.problems.parts import note, require_terms

_ROUNDING = 1e-9  # a computed correlation matrix is often symmetric only up to this share of its size


@dataclass(frozen=True, eq=False)
class Table:
    """What the builders use of a pandas frame: an array and the names of its columns."""

    values: np.ndarray
    columns: Sequence[Hashable] | None = None

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self.values


def column_names(data: Any) -> list[Hashable] | None:
    columns = getattr(data, "columns", None)
    if columns is None:
        return None
    if repeated := [name for name, count in Counter(list(columns)).items() if count > 1]:
        raise InputError(f"Two columns are named {repeated[0]!r}. Give each its own name.")
    return list(columns)


def aligned(data: Any) -> Any:
    """A square frame with its rows in the order of its columns, if both have the same names."""
    names = column_names(data) if hasattr(data, "loc") else None
    return data.loc[names] if names and len(data) == len(names) and set(data.index) == set(names) else data


def is_symmetric(matrix: np.ndarray) -> bool:
    """Whether an exact array is a symmetric matrix, up to floating-point rounding."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        return False
    uneven = matrix != matrix.T
    tolerance = to_rational(_ROUNDING) * abs(matrix).max() if uneven.any() else 0
    return bool((abs(matrix[uneven] - matrix.T[uneven]) <= tolerance).all())


def second_moments(data: Any, samples: bool | None, standardize: bool) -> np.ndarray:
    """The matrix S of a table: itself if it is square and symmetric, else the covariance of its rows."""
    table = _exact_table(aligned(data))
    square = table.shape[0] == table.shape[1]
    if samples is None:
        samples = not is_symmetric(table)
        if samples and square:
            note("The table is square but not symmetric, so its rows are read as samples.")
    if not samples and not square:
        raise InputError(f"A table of shape {table.shape} is not a square matrix. Read it as samples.")
    matrix = _covariance(table) if samples else table
    if samples and hasattr(data, "loc") and (labels := label_columns(table, list(data.columns))):
        note(
            f"The column {data.columns[labels[0]]!r} was read as a measurement. If it is a label, a time or "
            "a row number, leave it out, as with frame.drop(columns=...)."
        )
    return _correlation(matrix, column_names(data) or range(1, len(matrix) + 1)) if standardize else matrix


def _exact_table(data: Any) -> np.ndarray:
    for name, dtype in data.dtypes.items() if hasattr(data, "dtypes") else ():
        if dtype.kind not in "biuf" and any(isinstance(cell, str) for cell in data[name]):
            raise InputError(
                f"The column {name!r} holds text. Leave it out, as with frame.drop(columns=...)."
            )
    table = exact_array(data)
    if table.ndim != 2 or not table.size:
        raise InputError(f"Expected a matrix or a table of samples, not an array of shape {table.shape}.")
    return table


def _covariance(table: np.ndarray) -> np.ndarray:
    """The exact sample covariance (X'X - s's / m) / (m - 1), where s holds the column sums."""
    m, n = table.shape
    if m < 2:
        raise InputError("A covariance needs at least two samples, one in each row.")
    require_terms(math.comb(n + 1, 2), f"The covariance of {n:,} columns")
    rows = fmpq_mat(m, n, table.ravel().tolist())
    sums = fmpq_mat(1, m, [1] * m) * rows
    covariance = (rows.transpose() * rows - sums.transpose() * sums / m) / (m - 1)
    return np.fromiter(covariance.entries(), object, n * n).reshape(n, n)


def _correlation(covariance: np.ndarray, names: Sequence[Hashable]) -> np.ndarray:
    """Correlations are irrational. Each is the float root of its exact square, the same on any machine."""
    variances = covariance.diagonal()
    for name, variance in zip(names, variances, strict=True):
        if variance <= 0:
            raise InputError(f"The column {name!r} has no variance, so it has no correlation. Leave it out.")
    squares = (covariance * covariance / np.outer(variances, variances)).ravel()
    roots = np.sqrt([to_float(square) for square in squares]).reshape(covariance.shape)
    return np.where(covariance < 0, -roots, roots)
