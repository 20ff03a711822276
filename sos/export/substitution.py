"""Sparse Gauss-Jordan elimination in floating point, which finds dependent equations on the way."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

Form = dict[int, float]  # a linear form: column -> coefficient

_CANCELLED = 1e-11  # a sum this much smaller than its largest addend is rounding noise
_PIVOT_SHARE = 0.1  # of the largest candidate, so that coefficients grow slowly


def forms(matrix: sparse.csr_array) -> Iterator[Form]:
    starts, columns, values = matrix.indptr.tolist(), matrix.indices.tolist(), matrix.data.tolist()
    for start, stop in pairwise(starts):
        yield dict(zip(columns[start:stop], values[start:stop], strict=True))


def stack(rows: Iterable[Form], width: int) -> sparse.csr_array:
    listed = list(rows)
    starts = np.cumsum([0, *map(len, listed)])
    columns = np.array([column for row in listed for column in row], np.int64)
    values = np.array([value for row in listed for value in row.values()], float)
    return sparse.csr_array((values, columns, starts), shape=(len(listed), width))


class Elimination:
    """Solves equations `form = 0` for unknowns, the first `len(price)` columns, cheapest first."""

    def __init__(self, price: list[int]) -> None:
        self.price = price
        self.solved: dict[int, Form] = {}  # each in terms of columns that are not solved
        self._users: defaultdict[int, set[int]] = defaultdict(set)

    def reduce(self, form: Form) -> Form:
        total: Form = {}
        largest: Form = {}
        for column, value in form.items():
            for other, weight in self.solved[column].items() if column in self.solved else ((column, 1.0),):
                total[other] = total.get(other, 0.0) + value * weight
                largest[other] = max(largest.get(other, 0.0), abs(value * weight))
        return {column: value for column, value in total.items() if abs(value) > _CANCELLED * largest[column]}

    def add(self, equation: Form) -> Form:
        """Solve for one unknown. If none is left in the equation, return what is."""
        form = self.reduce(equation)
        unknowns = [column for column in form if column < len(self.price)]
        if not unknowns:
            return form
        least = _PIVOT_SHARE * max(abs(form[column]) for column in unknowns)
        pivot = min((column for column in unknowns if abs(form[column]) >= least), key=self.price.__getitem__)
        divisor = -form.pop(pivot)
        self._record(pivot, {column: value / divisor for column, value in form.items()})
        for user in self._users.pop(pivot, ()):
            self._record(user, self.reduce(self.solved[user]))
        return {}

    def _record(self, unknown: int, form: Form) -> None:
        self.solved[unknown] = form
        for column in form:
            if column < len(self.price):
                self._users[column].add(unknown)
