"""From polynomial identities to one Gram system, and from its solution back to their proofs."""

from collections.abc import Hashable, Mapping
from itertools import combinations_with_replacement, count

import numpy as np

from sos.algebra import Monomial, Polynomial
from sos.algebra.numbers import ONE
from sos.algebra.polynomial import monomial_text
from sos.certificate import ExactMatrix, Identity, Square
from sos.conic.echelon import Row, gather_rows
from sos.programs.gram_system import GramBlock, GramSystem, combine
from sos.programs.search import Found
from sos.relaxation.tables import Entries, Tables

Parts = Mapping[str | None, Polynomial]  # what multiplies each unknown; under None, the rest


class Assembly:
    """Identities are numbered from 0. A block's name is its identity's number and its place in `tables`."""

    def __init__(self, unknowns: list[str]) -> None:
        self.free: dict[Hashable, Row] = {name: {} for name in unknowns}
        self.tables: list[Tables | None] = []
        # A block that is fixed to 1 keeps the programs well formed when no other is left.
        self.blocks = [GramBlock((None, 0), {0: Polynomial.constant(1)}, {(0, 0): {0: ONE}})]
        self.target: Row = {0: ONE}
        self.sources: list[tuple[int, Monomial]] = [(0, ())]  # of each equation

    @property
    def system(self) -> GramSystem:
        return GramSystem(self.blocks, self.free, self.target)

    def source(self, equation: int) -> tuple[int, str]:
        """The identity and the monomial whose coefficient an equation compares."""
        identity, monomial = self.sources[equation]
        return identity, monomial_text(monomial)

    def add_zero(self, parts: Parts) -> None:
        """The polynomial is zero."""
        monomials = dict.fromkeys(monomial for part in parts.values() for monomial in part.terms)
        numbers = dict(zip(monomials, count(len(self.sources))))
        for unknown, part in parts.items():
            self._add_part(unknown, {numbers[monomial]: value for monomial, value in part.terms.items()})
        self._close(list(monomials), None)

    def add_sum_of_squares(self, parts: Parts, tables: Tables) -> None:
        """The polynomial is a sum of these tables' squares and multiples, which cover its monomials."""
        first, identity, ring = len(self.sources), len(self.tables), tables.system.ring
        for unknown, part in parts.items():
            terms = ring.terms(part)
            numbers = first + tables.find(terms.monomials)
            self._add_part(unknown, dict(zip(numbers.tolist(), terms.exact, strict=True)))

        def rows(entries: Entries) -> dict[int, Row]:
            return gather_rows(entries.row, first + entries.moment, tables.coefficients[entries.term])

        cells, numbering = rows(tables.cells), count()
        for place, block in enumerate(tables.parts):
            basis = dict(enumerate(map(Polynomial.monomial, ring.decode(block.basis))))
            scale = 1 / tables.factors[block.constraint]
            columns = {
                cell: combine([(scale, cells.get(next(numbering), {}))])
                for cell in combinations_with_replacement(basis, 2)
            }
            self.blocks.append(GramBlock((identity, place), basis, columns))
        multiples, numbering = rows(tables.equations), count()
        for equation in tables.layout.equations:
            scale = 1 / tables.factors[equation.constraint]
            for monomial in ring.decode(equation.multiples):
                column = combine([(scale, multiples.get(next(numbering), {}))])
                self.free[identity, equation.constraint, monomial] = column
        self._close(ring.decode(tables.monomials), tables)

    def _add_part(self, unknown: str | None, column: Row) -> None:
        if unknown is None:
            self.target |= column
        else:
            self.free[unknown] |= combine([(-ONE, column)])

    def _close(self, monomials: list[Monomial], tables: Tables | None) -> None:
        self.sources += [(len(self.tables), monomial) for monomial in monomials]
        self.tables.append(tables)

    def proofs(self, found: Found) -> list[Identity | None]:
        """One for each identity that is a sum of squares."""
        system = found.numeric.system
        squares: list[list[Square]] = [[] for _ in self.tables]
        multipliers: list[dict[int, Polynomial]] = [{} for _ in self.tables]
        for block, matrix in zip(system.blocks, system.matrices(found.exact), strict=True):
            identity, place = block.name
            if identity is not None and (tables := self.tables[identity]) and np.count_nonzero(matrix):
                gram, constraint = ExactMatrix.from_rationals(matrix), tables.parts[place].constraint
                squares[identity].append(Square(list(block.basis.values()), gram, constraint))
        for key, value in system.free_values(found.exact).items():
            if isinstance(key, tuple) and value:
                identity, constraint, monomial = key
                known = multipliers[identity]
                known[constraint] = known.get(constraint, 0) + Polynomial({monomial: value})
        return [
            Identity(own, known, tables.system.ring.domain.has_rules) if tables else None
            for tables, own, known in zip(self.tables, squares, multipliers, strict=True)
        ]
