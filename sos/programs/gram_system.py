"""Exact linear equations on PSD matrices and free numbers, and their restriction to a face of the cone.

Each equation compares one coefficient. A point lists the blocks' upper triangles, then the free numbers.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from sos.algebra import Polynomial, Rational
from sos.algebra.numbers import ONE, ZERO
from sos.conic.echelon import Echelon, Row
from sos.conic.sdp import Blocks


class UnmatchedError(Exception):
    """No point meets the equation numbered `equation` together with the others."""

    def __init__(self, equation: int) -> None:
        self.equation = equation


def combine(terms: Iterable[tuple[Rational, Row]]) -> Row:
    total: Row = {}
    for weight, row in terms:
        for key, value in row.items():
            total[key] = total.get(key, ZERO) + weight * value
    return {key: value for key, value in total.items() if value}


@dataclass(frozen=True, eq=False)
class GramBlock:
    """`cells[i, j]`, for i <= j, is what entry (i, j) adds to the equations; so does entry (j, i).

    Rows keep their first numbers when others are dropped.
    """

    name: tuple[int | None, int]
    basis: dict[int, Polynomial]
    cells: dict[tuple[int, int], Row]

    def without(self, rows: set[int]) -> GramBlock:
        cells = {cell: row for cell, row in self.cells.items() if rows.isdisjoint(cell)}
        return replace(self, basis={i: part for i, part in self.basis.items() if i not in rows}, cells=cells)

    def orthogonal_to(self, kernel: dict[int, Row]) -> GramBlock:
        """The matrices W S W' that kill these vectors, each 1 at its own key and 0 at the others' keys."""
        columns = {
            j: {j: ONE} | {pivot: -vector[j] for pivot, vector in kernel.items() if j in vector}
            for j in self.basis
            if j not in kernel
        }
        return self.spanned_by(columns)

    def spanned_by(self, columns: dict[int, Row]) -> GramBlock:
        """The matrices W S W', where W has these columns."""
        half = {
            (a, j): combine((weight, self.cells[min(a, b), max(a, b)]) for b, weight in column.items())
            for a in self.basis
            for j, column in columns.items()
        }
        cells = {
            (i, j): combine((weight, half[a, j]) for a, weight in columns[i].items())
            for i, j in combinations_with_replacement(columns, 2)
        }
        basis = {
            j: sum((self.basis[a] * weight for a, weight in column.items()), Polynomial())
            for j, column in columns.items()
        }
        return GramBlock(self.name, basis, cells)


class GramSystem:
    """The blocks' cells and the `free` numbers, times their columns, add up to `target`.

    Free numbers that come first are the last to be changed in order to make the equations exact.
    """

    def __init__(self, blocks: Iterable[GramBlock], free: dict[Hashable, Row], target: Row) -> None:
        self.blocks = sorted((block for block in blocks if block.basis), key=lambda block: -len(block.basis))
        self.free, self.target = free, target
        self.shape = Blocks(np.array([len(block.basis) for block in self.blocks], np.int64))
        self.is_diagonal = [i == j for block in self.blocks for i, j in block.cells]
        self.cell_count = len(self.is_diagonal)

    @cached_property
    def columns(self) -> list[Row]:
        """One for each entry of a point, and last the target's."""
        return [
            *(row for block in self.blocks for row in block.cells.values()),
            *self.free.values(),
            self.target,
        ]

    @cached_property
    def _equations(self) -> dict[int, Row]:
        """Each equation as a form that vanishes on the point followed by 1."""
        equations = defaultdict[int, Row](dict)
        factors = [1 if diagonal else 2 for diagonal in self.is_diagonal] + [1] * len(self.free) + [-1]
        for place, (column, factor) in enumerate(zip(self.columns, factors, strict=True)):
            for equation, value in column.items():
                equations[equation][place] = factor * value
        return equations

    def pruned(self) -> GramSystem:
        """Without the rows that must vanish, since diagonal cells of one sign must add up to zero.

        Equations that are left with no cell tie the free numbers together, which can expose more such rows.
        """
        system = self
        while doomed := system._vanishing_rows():
            blocks = (block.without(doomed[k]) for k, block in enumerate(system.blocks))
            system = GramSystem(blocks, self.free, self.target)
        return system

    def _vanishing_rows(self) -> defaultdict[int, set[int]]:
        relations, one_sided, last = Echelon(), [], len(self.columns) - 1
        for equation, form in self._equations.items():
            cells = [place for place in form if place < self.cell_count]
            if not cells and relations.add(dict(form)) == last:
                raise UnmatchedError(equation)
            if all(self.is_diagonal[k] for k in cells) and len({form[k] > 0 for k in cells}) == 1:
                one_sided.append((equation, cells, form))
        relations.add({last: ONE}, "constant")
        owners = [(k, i) for k, block in enumerate(self.blocks) for i, _ in block.cells]
        doomed = defaultdict[int, set[int]](set)
        for equation, cells, form in one_sided:
            rest = relations.express({k: value for k, value in form.items() if k >= self.cell_count})
            if rest is not None and rest.get("constant", ZERO) * form[cells[0]] > 0:
                raise UnmatchedError(equation)
            if rest is not None and "constant" not in rest:
                for block, row in map(owners.__getitem__, cells):
                    doomed[block].add(row)
        return doomed

    def with_equation(self, weights: dict[Hashable, Rational], value: Rational) -> GramSystem:
        """With the free numbers' weighted sum fixed."""
        number = max(self._equations) + 1
        free = {
            key: row | ({number: weights[key]} if key in weights else {}) for key, row in self.free.items()
        }
        return GramSystem(self.blocks, free, self.target | ({number: value} if value else {}))

    @cached_property
    def _elimination(self) -> tuple[Echelon, np.ndarray, list[int]]:
        """Pivots are the cells that touch the fewest equations, so that most rows need no reduction."""
        last = len(self.columns) - 1
        cells = sorted(range(self.cell_count), key=lambda k: (len(self.columns[k]), not self.is_diagonal[k]))
        rank = np.argsort([*cells, *reversed(range(self.cell_count, last)), last])
        echelon, independent, ranks = Echelon(), [], rank.tolist()
        for equation, form in self._equations.items():
            head = echelon.add({ranks[place]: value for place, value in form.items()})
            if head == last:
                raise UnmatchedError(equation)
            if head is not None:
                independent.append(equation)
        return echelon, rank, independent

    @property
    def independent_equations(self) -> list[int]:
        return self._elimination[2]

    def complete(self, point: Iterable[Rational]) -> np.ndarray:
        """The point with one entry changed for each equation, so that all hold."""
        echelon, rank, _ = self._elimination
        ordered = np.empty(len(rank), object)
        ordered[rank] = np.fromiter([*point, ONE], object)
        echelon.complete(ordered)
        return ordered[rank[:-1]]

    @cached_property
    def places(self) -> np.ndarray:
        """For each cell of a flat block-diagonal matrix, its place in a point."""
        places, start = np.empty(self.shape.cell_count, np.int64), 0
        for matrix in self.shape.matrices(places):
            i, j = np.triu_indices(len(matrix))
            matrix[i, j] = matrix[j, i] = start + np.arange(len(i))
            start += len(i)
        return places

    def matrices(self, point: np.ndarray) -> Iterator[np.ndarray]:
        return self.shape.matrices(point[self.places])

    def free_values(self, point: np.ndarray) -> dict[Hashable, Rational]:
        return dict(zip(self.free, point[self.cell_count :], strict=True))
