"""Meet sparse linear equations exactly, by changing one variable for each."""

import numpy as np
from flint import fmpq_mat
from scipy import linalg

from sos.algebra.numbers import ZERO, to_floats
from sos.budget import afford
from sos.conic import integers
from sos.conic.echelon import Echelon, Row
from sos.conic.program import ConicProgram, Entries

_MAX_DENSE_SECONDS = 6.0
_STEPS_PER_SECOND = 2e5  # of sparse elimination, which may take a share of what the dense choice would
_FEW, _DENSITY = 30, 0.2  # equations and share of non-zeros, past which sparse elimination is not tried
_MAX_GROWTH = 1e3  # from a residual to the change that cancels it
_RELUCTANCE = 1e-2  # of the dense choice, for each tier


class Pivots:
    """Sparse elimination keeps numbers short, and costs nothing on a triangular system. Where it fills in
    or magnifies a residual, the pivots are chosen in floating point instead, by a pivoted QR factorisation.

    An entry's `row` is a variable and its `moment` an equation. `sizes` holds the variables' typical
    sizes, and those of a lower tier are preferred. `variables` and `equations` are the independent ones.
    """

    def __init__(self, program: ConicProgram, entries: Entries, sizes: np.ndarray, tiers: np.ndarray) -> None:
        self.program, self.entries, self.sizes, self.tiers = program, entries, sizes, tiers
        self._scaled = np.nan_to_num(program.floats[entries.term] * sizes[entries.row])
        self._largest = np.full(entries.moment.max(initial=0) + 1, 1e-300)
        np.maximum.at(self._largest, entries.moment, np.abs(self._scaled))
        height, width = (np.count_nonzero(np.bincount(part)) for part in (entries.moment, entries.row))
        self._dense_seconds = 1e-3 + height * width * (3e-7 + 1e-9 * height)
        self._dense: fmpq_mat | None = None
        self._echelon, variables = Echelon(), list[int]()
        may_be_dense = self._dense_seconds < _MAX_DENSE_SECONDS
        if may_be_dense and height > _FEW and len(entries.row) > _DENSITY * height * width:
            self._choose_in_floats()
            return
        rows = program.rows(entries)
        for number in sorted(rows, key=lambda number: (tiers[number], len(rows[number]))):
            if len(variables) == height:
                break
            if self._echelon.add(rows[number], number) is not None:
                variables.append(number)
            if may_be_dense and self._echelon.work > _STEPS_PER_SECOND * self._dense_seconds:
                self._choose_in_floats()
                return
        self.variables, self.equations = np.array(variables, int), np.fromiter(self._echelon.rows, int)

    def _choose_in_floats(self) -> None:
        entries, coefficients = self.entries, self.program.cleared[0]
        (equations, i), (variables, j) = (
            np.unique(p, return_inverse=True) for p in (entries.moment, entries.row)
        )
        afford("choosing pivots", self._dense_seconds, 100 * len(equations) * len(variables))
        table, floats = (
            np.zeros((len(equations), len(variables)), kind) for kind in (coefficients.dtype, float)
        )
        np.add.at(table, (i, j), coefficients[entries.term])
        np.add.at(floats, (i, j), self._scaled / self._largest[entries.moment])
        order = linalg.qr(floats * _RELUCTANCE ** self.tiers[variables], mode="r", pivoting=True)[1]
        rows = integers.independent(table)
        for candidates in (order[: len(rows)], order):
            if len(columns := candidates[integers.independent(table[np.ix_(rows, candidates)].T)]) == len(
                rows
            ):
                break
        self.equations, self.variables = equations[rows], variables[columns]
        self._dense = fmpq_mat(integers.to_flint(table[np.ix_(rows, columns)])) / self.program.cleared[1]

    def solve(self, target: Row) -> Row:
        """Values of the variables that meet the independent equations. The caller checks the others."""
        if self._dense is not None:
            right = [target.get(equation, ZERO) for equation in self.equations.tolist()]
            afford("solving equations exactly", 1e-8 * len(right) ** 3)
            values = self._dense.solve(fmpq_mat(len(right), 1, right)).entries()
            return dict(zip(self.variables.tolist(), values, strict=True))
        found = self._echelon.fit(target)
        if found and self._dense_seconds < _MAX_DENSE_SECONDS:
            given = {equation: target[equation] for equation in target if equation in self._echelon.rows}
            if _size(found, self.sizes) > _MAX_GROWTH * _size(given, self._largest):
                self._choose_in_floats()
                return self.solve(target)
        return found


def _size(vector: Row, units: np.ndarray) -> float:
    return np.abs(to_floats(np.fromiter(vector.values(), object)) / units[list(vector)]).max(initial=0)
