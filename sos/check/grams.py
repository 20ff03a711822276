"""Gram matrices of one size, stacked so that thousands of small ones cost a few array operations."""

from collections.abc import Sequence

import numpy as np

from sos.algebra.numbers import to_float
from sos.certificate import ExactMatrix, SparseMatrix


class Stack:
    """Matrix k is `scales[k] * integers[k]`, plus `values[c]` in each cell c with `owners[c] == k`."""

    def __init__(self, matrices: Sequence[ExactMatrix]) -> None:
        self.matrices = matrices
        self.integers = np.array([matrix.integers for matrix in matrices], np.int64)
        self.scales = np.fromiter((matrix.scale for matrix in matrices), object)
        self.owners = np.repeat(np.arange(len(matrices)), [len(matrix.rows) for matrix in matrices])
        self.rows = np.concatenate([matrix.rows for matrix in matrices], dtype=np.int64)
        self.columns = np.concatenate([matrix.columns for matrix in matrices], dtype=np.int64)
        self.values = np.concatenate([matrix.values for matrix in matrices])

    def first_asymmetric(self) -> int | None:
        """The number of a matrix that is not symmetric, if there is one."""
        order = np.lexsort((self.columns, self.rows, self.owners))
        mirror = np.lexsort((self.rows, self.columns, self.owners))
        unmatched = (self.rows[order] != self.columns[mirror]) | (self.columns[order] != self.rows[mirror])
        if self.values[order].tolist() != self.values[mirror].tolist():  # quick on one object listed twice
            unmatched |= self.values[order] != self.values[mirror]
        suspects = (self.integers != self.integers.mT).any(axis=(1, 2))
        suspects[self.owners[order[unmatched]]] = True
        for k in np.flatnonzero(suspects).tolist():  # asymmetric parts can have a symmetric sum
            whole = self.matrices[k].to_rationals()
            if (whole != whole.T).any():
                return k
        return None

    def floats(self) -> np.ndarray:
        """Each entry of the symmetric matrices after at most three roundings; NaN at too extreme a scale."""
        scales = np.array([to_float(scale) for scale in self.scales])
        scales[(abs(scales) < 2.0**-900) | (abs(scales) > 2.0**900)] = np.nan
        floats = self.integers * scales[:, None, None]
        upper = self.rows <= self.columns
        cells = self.owners[upper], self.rows[upper], self.columns[upper]
        exact = self.scales[cells[0]] * self.integers[cells].astype(object) + self.values[upper]
        floats[cells] = np.fromiter(map(to_float, exact), float, len(exact))
        floats[self.owners, self.rows, self.columns] = floats[
            self.owners, np.minimum(self.rows, self.columns), np.maximum(self.rows, self.columns)
        ]
        return floats


def stacks(matrices: Sequence[ExactMatrix | SparseMatrix]) -> list[tuple[np.ndarray, Stack]]:
    """The dense matrices that are not empty, grouped by size, each group with its members' numbers."""
    groups: dict[int, dict[int, ExactMatrix]] = {}
    for number, matrix in enumerate(matrices):
        if not isinstance(matrix, SparseMatrix) and matrix.size:
            groups.setdefault(matrix.size, {})[number] = matrix
    return [(np.array(list(group)), Stack(list(group.values()))) for group in groups.values()]
