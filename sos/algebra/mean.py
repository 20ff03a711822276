"""The mean of a polynomial, as one side of a condition on moments."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from sos.algebra.constraint import Constraint
from sos.algebra.names import shorten, shown
from sos.algebra.numbers import is_number
from sos.algebra.refusals import Expression, declined, refused
from sos.errors import UsageError

if TYPE_CHECKING:
    from sos.algebra.polynomial import Polynomial

NOT_LINEAR = (
    "A condition on moments is linear in them: add means, and multiply them by numbers. For a convex one "
    "such as E[x]^2 <= t, use a matrix: [[1, E[x]], [E[x], t]] >> 0."
)
MIXED = "A condition on moments cannot have a variable outside E. Put every variable inside a mean."


@dataclass(frozen=True, eq=False)
class Mean(Expression):
    """Make one with `sos.E`."""

    inside: Polynomial

    def _inside(self, other: Any) -> Any:
        if isinstance(other, Mean):
            return other.inside
        if hasattr(other, "from_sums") and other.degree:
            raise UsageError(MIXED)
        return other if is_number(other) or hasattr(other, "from_sums") else None

    def __add__(self, other: Any) -> Any:
        return declined(other) if (addend := self._inside(other)) is None else Mean(self.inside + addend)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Mean):
            raise UsageError(NOT_LINEAR)
        return declined(other) if (factor := self._inside(other)) is None else Mean(self.inside * factor)

    def __truediv__(self, other: Any) -> Any:
        return self * (self.inside.constant(1) / other)

    __radd__, __rmul__ = __add__, __mul__
    __pow__ = __rtruediv__ = refused(NOT_LINEAR)

    def __neg__(self) -> Mean:
        return Mean(-self.inside)

    def __sub__(self, other: Any) -> Any:
        return -(-self + other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __ge__(self, other: Any) -> Any:
        if (right := self._inside(other)) is None:
            return declined(other)
        difference = self.inside - right
        return Constraint(difference, ">=", is_mean=bool(difference.degree))

    def __le__(self, other: Any) -> Any:
        return declined(other) if self._inside(other) is None else -self >= -other

    def __eq__(self, other: Any) -> Any:
        return NotImplemented if self._inside(other) is None else replace(self >= other, relation="==")

    __rshift__ = __lshift__ = refused(">> compares matrices. Make one with sos.array(rows), or use >=.")
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"E[{shorten(shown(str(self.inside)), 2000)}]"
