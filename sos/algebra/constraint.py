"""What comparing two polynomials gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

from flint import fmpq_mat

from sos.algebra.names import shorten, shown
from sos.algebra.numbers import ZERO, Rational
from sos.algebra.refusals import refused
from sos.errors import InputError

if TYPE_CHECKING:
    from sos.algebra.polynomial import Polynomial


@dataclass(frozen=True, eq=False)
class Constraint:
    """`polynomial == 0` or `polynomial >= 0`, or that a symmetric `matrix` is positive semidefinite.

    With `is_mean`, that holds only on average over a distribution. With a matrix M, `polynomial` is v' M v
    for one vector v: it shows the search which terms there are, and is no part of the statement.
    """

    polynomial: Polynomial
    relation: Literal["==", ">="]
    is_mean: bool = False
    matrix: tuple[tuple[Polynomial, ...], ...] | None = None

    @property
    def is_equality(self) -> bool:
        return self.relation == "=="

    @property
    def is_plain(self) -> bool:
        """Whether it is on one polynomial, at every point."""
        return not self.is_mean and self.matrix is None

    @property
    def rows(self) -> tuple[tuple[Polynomial, ...], ...]:
        return self.matrix or ((self.polynomial,),)

    @property
    def entries(self) -> tuple[Polynomial, ...]:
        return (self.polynomial,) if self.matrix is None else tuple(chain(*self.matrix))

    @property
    def degree(self) -> int:
        return self.polynomial.degree if self.matrix is None else max(p.degree for p in self.entries)

    def mapped(self, change: Callable[[Polynomial], Polynomial]) -> Constraint:
        """With a linear map applied to each polynomial."""
        matrix = self.matrix and tuple(tuple(map(change, row)) for row in self.matrix)
        return Constraint(change(self.polynomial), self.relation, self.is_mean, matrix)

    def holds_at(self, point: Mapping[str, Any]) -> bool:
        if self.matrix:
            size, values = len(self.matrix), [-entry.evaluate(point) for entry in self.entries]
            # det(t + M) has no positive root exactly if no coefficient is negative, since its roots are real.
            return all(value >= 0 for value in fmpq_mat(size, size, values).charpoly().coeffs())
        value = self.polynomial.evaluate(point)
        return bool(value == 0 if self.is_equality else value >= 0)

    def __bool__(self) -> bool:
        """Whether an equality holds identically, so that `p == q` also compares polynomials."""
        if not self.is_equality:
            raise InputError(
                "An inequality has no truth value. Write a <= x <= b as sos.between(a, x, b), or as two "
                "constraints. To compare each entry of a NumPy array, make it with sos.array."
            )
        return not self.polynomial.terms

    __and__ = __or__ = __add__ = __radd__ = __mul__ = __rmul__ = __le__ = __ge__ = __invert__ = refused(
        "Constraints cannot be combined or compared. Put them in a list; for a range, use sos.between."
    )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Constraint)
            and (self.relation, self.is_mean) == (other.relation, other.is_mean)
            and [entry.terms for entry in self.entries] == [entry.terms for entry in other.entries]
        )

    def __hash__(self) -> int:
        return hash((self.entries[0], self.relation))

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

        if not self.is_plain:
            raise InputError("sympy has no such constraint. Convert its polynomials one by one.")
        left, relation, right = self.sides()
        return relation_to_sympy(left.terms, relation, right)

    _sympy_ = to_sympy

    def _repr_latex_(self) -> str:
        from sos.algebra.latex import constraint_latex

        return f"${constraint_latex(self)}$"

    def __str__(self) -> str:
        form = "E[{}]" if self.is_mean else "{}"
        if self.matrix:
            rows = (", ".join(map(form.format, row)) for row in self.matrix)
            return f"[[{'], ['.join(rows)}]] >> 0"
        left, relation, right = self.sides()
        return f"{form.format(left)} {relation} {right}"

    def __repr__(self) -> str:
        return shorten(shown(str(self)), 2000)
