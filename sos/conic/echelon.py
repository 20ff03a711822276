"""Exact sparse elimination that remembers how each row was made."""

import heapq
from typing import Any

import numpy as np

from sos.algebra import Rational
from sos.algebra.numbers import ZERO
from sos.budget import afford, checkpoint

Row = dict[int, Rational]  # column -> non-zero coefficient

_WORK_BETWEEN_CHECKS = 2000  # entries changed
_SECONDS_PER_ENTRY, _BYTES_PER_ENTRY = 4e-7, 150  # of a row that is gathered


def _subtract(row: Row, factor: Rational, other: Row) -> None:
    for column, value in other.items():
        if result := row.get(column, ZERO) - factor * value:
            row[column] = result
        else:
            del row[column]


class Echelon:
    """Rows with distinct heads, a row's head being its least column.

    A new row is reduced only while its head is taken, so a triangular system costs nothing and fills
    nothing in. Callers choose the pivots by the way they number the columns.
    """

    def __init__(self) -> None:
        self.rows: dict[int, Row] = {}
        self.work = self._checked = 0  # entries changed so far, and at the last look at the budget
        self._origins: dict[int, tuple[Any, list[tuple[int, Rational]]]] = {}

    def add(self, row: Row, tag: Any = None) -> int | None:
        """Take over a row. Returns its head, or None if it depends on the earlier rows."""
        steps: list[tuple[int, Rational]] = []
        head = self._reduce(row, steps)
        if head is not None:
            self.rows[head], self._origins[head] = row, (tag, steps)
        return head

    def _count(self, work: int) -> None:
        self.work += work
        if self.work > self._checked + _WORK_BETWEEN_CHECKS:
            self._checked = self.work
            checkpoint("exact elimination")

    def _reduce(self, row: Row, steps: list[tuple[int, Rational]], to_the_end: bool = False) -> int | None:
        """Subtract rows, noting (head, factor) in `steps`, until the head is free or nothing is left."""
        self._count(1)
        queue = sorted(row)
        while queue:
            head = heapq.heappop(queue)
            if head not in row:
                continue
            if (other := self.rows.get(head)) is None:
                if to_the_end:
                    continue
                return head
            self._count(len(other))
            for column in other:
                if column not in row:
                    heapq.heappush(queue, column)
            steps.append((head, row[head] / other[head]))
            _subtract(row, steps[-1][1], other)
        return None

    def fit(self, vector: Row) -> dict[Any, Rational]:
        """Coefficients, by tag, that combine the rows as given to agree with `vector` at every head."""
        reduction: list[tuple[int, Rational]] = []
        self._reduce(dict(vector), reduction, to_the_end=True)
        weights = dict(reduction)
        combination = {}
        for head in reversed(self._origins):
            if weight := weights.get(head):
                tag, steps = self._origins[head]
                combination[tag] = weight
                self._count(len(steps))
                for earlier, factor in steps:
                    weights[earlier] = weights.get(earlier, ZERO) - weight * factor
        return combination

    def complete(self, values: np.ndarray) -> None:
        """Overwrite the heads' values, in an object array, so that every row vanishes on them."""
        for head in sorted(self.rows, reverse=True):
            row = self.rows[head]
            values[head] = ZERO
            self._count(len(row))
            values[head] = -sum([value * values[column] for column, value in row.items()], ZERO) / row[head]


def gather_rows(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> dict[int, Row]:
    """Sparse rows, by number, from entries that may repeat or cancel."""
    afford("exact elimination", _SECONDS_PER_ENTRY * len(rows), _BYTES_PER_ENTRY * len(rows))
    gathered: dict[int, Row] = {}
    for number, column, value in zip(rows.tolist(), columns.tolist(), values, strict=True):
        row = gathered.setdefault(number, {})
        if column not in row:
            row[column] = value
        elif total := row[column] + value:
            row[column] = total
        else:
            del row[column]
    return gathered
