"""From a program's requirements to one conic program, and from its solution back to their proofs.

The requirements' tables stand side by side. Each unknown is a further free number, whose coefficient in
equation 0 is its weight in the objective.
"""

from collections.abc import Sequence

import numpy as np

from sos.algebra import Monomial, Polynomial, Rational
from sos.algebra.polynomial import monomial_text
from sos.budget import checkpoint
from sos.certificate import Identity
from sos.certify.identity import identity
from sos.certify.rounding import ExactGram
from sos.conic.echelon import Row
from sos.conic.program import ConicProgram
from sos.programs.requirements import MAX_CELLS, Requirement, too_large
from sos.programs.unknowns import affine_parts
from sos.relaxation.tables import Tables


class Assembly:
    """`program` maximises `objective`. With `shift`, each identity may have variables of its own."""

    def __init__(
        self, requirements: Sequence[Requirement], unknowns: list[str], objective: Polynomial, shift: bool
    ) -> None:
        self.unknowns, self._frames = unknowns, {each: each.frame if shift else None for each in requirements}
        self.is_shifted = any(self._frames.values())
        self._tables: dict[Requirement, Tables] = {}
        self._sources: list[tuple[int, Monomial]] = [(0, ())]  # of each equation
        columns: dict[str | None, Row] = {name: {} for name in (None, *unknowns)}
        for name, part in affine_parts(objective).items():
            columns[name][0] = part.terms[()]
        for given in sorted(requirements, key=lambda each: each.domain is None):
            checkpoint("building the program")
            for name, column in self._add(given.shifted() if self._frames[given] else given, given).items():
                columns[name] |= column
        joined = ConicProgram.joined([tables.program for tables in self._tables.values()], len(self._sources))
        rows = [{equation: -value for equation, value in columns[name].items()} for name in unknowns]
        self.program = joined.with_cost(columns[None]).with_equations(rows, are_unknowns=True)

    def _add(self, requirement: Requirement, key: Requirement) -> dict[str | None, Row]:
        """Number its equations, and give what each unknown, and under None the rest, adds to them."""
        parts, first = affine_parts(requirement.polynomial), len(self._sources)
        if requirement.domain is None:
            monomials = list(dict.fromkeys(monomial for part in parts.values() for monomial in part.terms))
            numbers = {monomial: first + k for k, monomial in enumerate(monomials)}
            columns = {
                name: {numbers[m]: value for m, value in part.terms.items()} for name, part in parts.items()
            }
        else:
            tables = self._tables[key] = requirement.tables()
            if sum(len(each.upper) for each in self._tables.values()) > MAX_CELLS:
                raise too_large()
            monomials, columns = tables.system.ring.decode(tables.monomials), {}
            for name, part in parts.items():
                terms = tables.system.ring.terms(part)
                columns[name] = dict(
                    zip((first + tables.find(terms.monomials)).tolist(), terms.exact, strict=True)
                )
        self._sources += [(requirement.number, monomial) for monomial in monomials]
        return columns

    def coefficient(self, functional: np.ndarray | None) -> str | None:
        """In words, the one coefficient that a functional picks out."""
        if functional is None or self.is_shifted or len(used := np.flatnonzero(functional)) != 1:
            return None
        number, monomial = self._sources[used[0]]
        return f"The coefficient of {monomial_text(monomial)} in requirement {number}"

    def values(self, exact: ExactGram) -> dict[str, Rational]:
        return dict(zip(self.unknowns, exact.free[len(exact.free) - len(self.unknowns) :], strict=True))

    def proofs(self, exact: ExactGram) -> dict[Requirement, Identity]:
        """One for each requirement that is a sum of squares, in the user's variables."""
        proofs, blocks, free = {}, 0, 0
        for requirement, tables in self._tables.items():
            proof, frame = identity(tables, exact, blocks, free), self._frames[requirement]
            proofs[requirement] = frame.identity(proof) if frame else proof
            blocks, free = blocks + len(tables.parts), free + tables.program.free_count
        return proofs
