"""What comparing two polynomials gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from sos.algebra.names import shorten, shown
from sos.algebra.numbers import ZERO, Rational
from sos.errors import InputError

if TYPE_CHECKING:
    from sos.algebra.polynomial import Polynomial


@dataclass(frozen=True, eq=False)
class Constraint:
    """`polynomial == 0` or `polynomial >= 0`."""

    polynomial: Polynomial
    relation: Literal["==", ">="]

    @property
    def is_equality(self) -> bool:
        return self.relation == "=="

    def holds_at(self, point: Mapping[str, Any]) -> bool:
        value = self.polynomial.evaluate(point)
        return bool(value == 0 if self.is_equality else value >= 0)

    def __bool__(self) -> bool:
        """Whether an equality holds identically, so that `p == q` also compares polynomials."""
        if not self.is_equality:
            raise InputError("An inequality has no truth value. Write a <= x <= b as two constraints.")
        return not self.polynomial.terms

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Constraint)
            and self.relation == other.relation
            and self.polynomial.terms == other.polynomial.terms
        )

    def __hash__(self) -> int:
        return hash((self.polynomial, self.relation))

    def sides(self) -> tuple[Polynomial, str, Rational]:
        """The constraint as people write it, with its constant on the right."""
        terms = self.polynomial.terms
        left = self.polynomial.from_sums({monomial: value for monomial, value in terms.items() if monomial})
        right = -terms.get((), ZERO)
        if not self.is_equality and all(value < 0 for value in left.terms.values()):
            return -left, "<=", -right
        return left, self.relation, right

    def to_sympy(self) -> Any:
        from sos.algebra.symbolic import relation_to_sympy

        left, relation, right = self.sides()
        return relation_to_sympy(left.terms, relation, right)

    _sympy_ = to_sympy

    def _repr_latex_(self) -> str:
        from sos.algebra.latex import constraint_latex

        return f"${constraint_latex(self)}$"

    def __str__(self) -> str:
        return " ".join(map(str, self.sides()))

    def __repr__(self) -> str:
        return shorten(shown(str(self)), 2000)
