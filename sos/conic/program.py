"""The exact conic program behind every bound, refutation, decomposition and SOS program.

    Gram side:    maximise b        with  S PSD    and  A' S + B' u + b (1, 0, ..., 0) = cost
    moment side:  minimise cost' y  with  A y PSD,      B y = 0  and  y[0] = 1

There is one equation for each moment, and one free number u for each row of B. The free numbers are
the equalities' multipliers and an SOS program's unknowns.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sos.algebra.numbers import ONE, ZERO, Rational, to_floats
from sos.budget import afford
from sos.conic import integers
from sos.conic.echelon import Row, gather_rows
from sos.conic.sdp import Blocks, spans

Bases = list[np.ndarray]  # for each block, rows of integer coefficients on its own rows

_SECONDS_PER_PRODUCT, _BYTES_PER_PRODUCT = 3e-7, 100  # of a coefficient with an entry of a basis


@dataclass(frozen=True, eq=False)
class Entries:
    """Row `row[k]` of a linear map has the coefficient numbered `term[k]` on the moment `moment[k]`.

    Rows ascend. One row may name a moment several times, and the coefficients then add up.
    """

    row: np.ndarray
    moment: np.ndarray
    term: np.ndarray

    def select(self, chosen: np.ndarray) -> Entries:
        return Entries(self.row[chosen], self.moment[chosen], self.term[chosen])

    def shifted(self, rows: int = 0, moments: int = 0, terms: int = 0) -> Entries:
        return Entries(self.row + rows, self.moment + moments, self.term + terms * (self.term > 0))

    @staticmethod
    def joined(*parts: Entries) -> Entries:
        empty = (np.zeros(0, np.int64),) * 3
        return Entries(
            *map(np.concatenate, zip(empty, *((p.row, p.moment, p.term) for p in parts), strict=True))
        )


@dataclass(frozen=True, eq=False)
class ConicProgram:
    """Attributes:
    cells: A. A row indexes `blocks.upper`. A cell with the coefficient numbered 0 has no other.
    equations: B. Of its `free_count` rows, the last `unknowns` are numbers that people read.
    coefficients: rationals; number 0 is 1.
    cost_moments, cost: the places and values of the cost's non-zero entries.
    face: for each block, a block of the whole program and a basis U. The Gram matrix S here stands
        for U' S U there. It is None for the whole program itself.
    """

    blocks: Blocks
    cells: Entries
    equations: Entries
    coefficients: np.ndarray
    moment_count: int
    free_count: int
    cost_moments: np.ndarray
    cost: np.ndarray
    unknowns: int = 0
    face: tuple[tuple[int, np.ndarray], ...] | None = None

    @staticmethod
    def joined(parts: Sequence[ConicProgram], moment_count: int) -> ConicProgram:
        """Side by side, with no cost. A new moment 0 comes before theirs, and more may follow."""
        sizes = [(len(p.blocks.upper), p.free_count, p.moment_count, len(p.coefficients)) for p in parts]
        starts = np.cumsum([(0, 0, 1, 0), *sizes], axis=0).tolist()
        placed = list(zip(parts, starts, strict=False))
        return ConicProgram(
            Blocks(np.concatenate([np.zeros(0, np.int64), *(part.blocks.sizes for part in parts)])),
            Entries.joined(*(part.cells.shifted(cell, *rest) for part, (cell, _, *rest) in placed)),
            Entries.joined(*(part.equations.shifted(*rest) for part, (_, *rest) in placed)),
            np.concatenate([part.coefficients for part in parts] or [np.array([ONE])]),
            moment_count,
            starts[-1][1],
            np.zeros(0, np.int64),
            np.zeros(0, object),
        )

    @cached_property
    def floats(self) -> np.ndarray:
        return to_floats(self.coefficients)

    @cached_property
    def cleared(self) -> tuple[np.ndarray, int]:
        """The coefficients as integers, and their denominator."""
        return integers.cleared(self.coefficients)

    @property
    def bases(self) -> Sequence[tuple[int, np.ndarray]]:
        """`face`, spelled out for the whole program too."""
        sizes = self.blocks.sizes
        return (
            [(k, np.eye(n, dtype=np.int64)) for k, n in enumerate(sizes)] if self.face is None else self.face
        )

    def rows(self, entries: Entries) -> dict[int, Row]:
        return gather_rows(entries.row, entries.moment, self.coefficients[entries.term])

    def matrices(self, functional: np.ndarray) -> Iterator[np.ndarray]:
        """The blocks of an integer functional, times the coefficients' denominator."""
        cells, upper = self.cells, np.zeros(len(self.blocks.upper), object)
        np.add.at(upper, cells.row, self.cleared[0][cells.term] * functional.astype(object)[cells.moment])
        return self.blocks.matrices(self.blocks.mirrored(upper))

    def value(self, functional: np.ndarray) -> Rational:
        """The cost of a functional, once it is scaled to y[0] = 1."""
        return sum(self.cost * functional[self.cost_moments].astype(object), ZERO) / functional[:1].item()

    def with_cost(self, cost: Row) -> ConicProgram:
        cost = {moment: value for moment, value in cost.items() if value}
        return replace(
            self, cost_moments=np.fromiter(cost, np.int64), cost=np.fromiter(cost.values(), object)
        )

    def with_equations(self, rows: Sequence[Row], are_unknowns: bool = False) -> ConicProgram:
        """With further rows of B."""
        numbers = self.free_count + np.repeat(np.arange(len(rows)), np.fromiter(map(len, rows), int))
        moments = np.array([moment for row in rows for moment in row], np.int64)
        entries = Entries(numbers, moments, len(self.coefficients) + np.arange(len(moments)))
        return replace(
            self,
            equations=Entries.joined(self.equations, entries),
            coefficients=np.append(
                self.coefficients, np.array([value for row in rows for value in row.values()], object)
            ),
            free_count=self.free_count + len(rows),
            unknowns=len(rows) * are_unknowns,
        )

    def at_bound(self, bound: Rational) -> ConicProgram:
        """The program whose solutions have b = `bound`. The moments move up, and nothing reads the first."""
        cost = dict(zip((self.cost_moments + 1).tolist(), self.cost, strict=True))
        cost[1] = cost.get(1, ZERO) - bound
        moved = replace(
            self, cells=self.cells.shifted(moments=1), equations=self.equations.shifted(moments=1)
        )
        return replace(moved, moment_count=self.moment_count + 1).with_cost(cost)

    def homogenised(self) -> ConicProgram:
        """A whole program with no cost and one more block, of size 1, that holds a multiple of -cost' y."""
        moments, cost = self.cost_moments[self.cost_moments > 0], self.cost[self.cost_moments > 0]
        unit = -(Rational(2) ** -integers.magnitude(max(map(abs, cost), default=ONE)))
        rows, terms = (
            np.full(len(cost), len(self.blocks.upper)),
            len(self.coefficients) + np.arange(len(cost)),
        )
        return replace(
            self.with_cost({}),
            blocks=Blocks(np.append(self.blocks.sizes, 1)),
            cells=Entries.joined(self.cells, Entries(rows, moments, terms)),
            coefficients=np.append(self.coefficients, cost * unit),
            face=None,
        )

    def on_rows(self, kept: np.ndarray) -> ConicProgram:
        """The face on which only the rows of a mask are used."""
        return self.on_face([np.eye(len(mask), dtype=np.int64)[mask] for mask in self.blocks.split(kept)])

    def on_face(self, bases: Bases) -> ConicProgram:
        """With the Gram matrices U' S U, for each block's U. Blocks are sorted by size, and empty ones go."""
        order = sorted((k for k, basis in enumerate(bases) if len(basis)), key=lambda k: -len(bases[k]))
        blocks, change = (
            Blocks(np.array([len(bases[k]) for k in order], np.int64)),
            self._change(bases, order),
        )
        left, right, moments, values = _times(change, *self._listed())
        right, left, moments, values = _times(change, right, left, moments, values, triangle=True)
        # Rows ascend by `right`, and each pairs with the rows from it to the end of its block.
        lengths = np.repeat(blocks.row_starts[1:], blocks.sizes) - np.arange(blocks.row_count)
        cells = (np.cumsum(lengths) - lengths)[right] + left - right
        distinct, terms = np.unique(values, return_inverse=True)
        is_plain = (np.bincount(cells)[cells] == 1) & (values == self.cleared[1])
        whole = self.bases
        return replace(
            self,
            blocks=blocks,
            cells=Entries(cells, moments, np.where(is_plain, 0, len(self.coefficients) + terms)),
            coefficients=np.append(self.coefficients, distinct.astype(object) * Rational(1, self.cleared[1])),
            face=tuple((whole[k][0], integers.product(bases[k], whole[k][1])) for k in order),
        )

    def with_kernels(self, kernels: Bases) -> ConicProgram:
        """With the equations by which each block of A y has these vectors in its kernel."""
        left, right, moments, values = _times(self._change(kernels, range(len(kernels))), *self._listed())
        rows = gather_rows(left * self.blocks.row_count + right, moments, values.astype(object) * ONE)
        return self.with_equations(list(rows.values()))

    def _listed(self) -> tuple[np.ndarray, ...]:
        """The two rows, the moment and the integer coefficient of each entry of A, in both triangles."""
        left, right = (side[self.cells.row] for side in self.blocks.sides())
        both = np.append(np.arange(len(left)), np.flatnonzero(left != right))
        sides = np.append(left, right[left != right]), np.append(right, left[left != right])
        return *sides, self.cells.moment[both], self.cleared[0][self.cells.term[both]]

    def _change(self, bases: Bases, order: Sequence[int]) -> tuple[np.ndarray, ...]:
        """The bases of these blocks as one sparse matrix: each entry's column, row and value, by column."""
        parts, count = [(np.zeros(0, np.int64),) * 3], 0
        for k in order:
            rows, columns = np.nonzero(bases[k])
            parts.append((columns + self.blocks.row_starts[k], rows + count, bases[k][rows, columns]))
            count += len(bases[k])
        listed = [np.concatenate(part) for part in zip(*parts, strict=True)]
        return tuple(part[np.argsort(listed[0], kind="stable")] for part in listed)


def _times(
    change: tuple[np.ndarray, ...], *entries: np.ndarray, triangle: bool = False
) -> tuple[np.ndarray, ...]:
    """U times matrices that are listed by row, column, moment and value. The result is sorted likewise."""
    (old, new, factors), (left, right, moments, values) = change, entries
    starts = np.searchsorted(old, left)
    lengths = np.searchsorted(old, left, side="right") - starts
    count = int(lengths.sum())
    afford("restricting the program to a face", _SECONDS_PER_PRODUCT * count, _BYTES_PER_PRODUCT * count)
    entry, factor = spans(starts, lengths)
    if triangle:
        entry, factor = (part[new[factor] <= right[entry]] for part in (entry, factor))
    if integers.height(values) * integers.height(factors) * len(values) >= 2**62:
        values = values.astype(object)
    shape = [1 + int(part.max(initial=0)) for part in (new, right, moments)]
    keys = np.ravel_multi_index((new[factor], right[entry], moments[entry]), shape)
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    totals = integers.compact(np.add.reduceat((values[entry] * factors[factor])[order], firsts))
    return *np.unravel_index(keys[order[firsts[totals != 0]]], shape), totals[totals != 0]
