"""What dividing by a polynomial gives. It may be an objective."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sos.algebra.names import shorten, shown
from sos.algebra.numbers import is_number
from sos.algebra.refusals import Expression, declined, refused

if TYPE_CHECKING:
    from sos.algebra.polynomial import Polynomial


@dataclass(frozen=True, eq=False)
class Quotient(Expression):
    """The numerator is not 0, and the denominator is no constant. Common factors are not cancelled."""

    numerator: Polynomial
    denominator: Polynomial

    @property
    def degree(self) -> int:
        return max(self.numerator.degree, self.denominator.degree)

    def __call__(self, *point: Any, **values: Any) -> Any:
        return self.numerator(*point, **values) / self.denominator(*point, **values)

    def _parts(self, other: Any) -> tuple[Polynomial, Polynomial] | None:
        if isinstance(other, Quotient):
            return other.numerator, other.denominator
        one = self.denominator.constant(1)
        return (one * other, one) if is_number(other) or hasattr(other, "from_sums") else None

    def __add__(self, other: Any) -> Any:
        if (parts := self._parts(other)) is None:
            return declined(other)
        if parts[1].terms == self.denominator.terms:
            return (self.numerator + parts[0]) / self.denominator
        return (self.numerator * parts[1] + parts[0] * self.denominator) / (self.denominator * parts[1])

    def __mul__(self, other: Any) -> Any:
        if (parts := self._parts(other)) is None:
            return declined(other)
        return self.numerator * parts[0] / (self.denominator * parts[1])

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Quotient:
        return Quotient(-self.numerator, self.denominator)

    def __sub__(self, other: Any) -> Any:
        return -(-self + other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return declined(other) if (parts := self._parts(other)) is None else self * (parts[1] / parts[0])

    def __rtruediv__(self, other: Any) -> Any:
        return self.denominator / self.numerator * other

    def __pow__(self, exponent: Any) -> Any:
        return self.numerator**exponent / self.denominator**exponent

    __eq__ = __le__ = __ge__ = __rshift__ = __lshift__ = refused(
        "A quotient can only be the objective. In a constraint, multiply by the denominator, if its sign is "
        "known, or add a variable r and the constraint r*denominator == numerator."
    )
    __hash__ = object.__hash__

    def __str__(self) -> str:
        return f"({self.numerator})/({self.denominator})"

    def __repr__(self) -> str:
        return shorten(shown(str(self)), 2000)

    def _repr_latex_(self) -> str:
        from sos.algebra.latex import objective_latex

        return f"${objective_latex(self)}$"
