"""Exact arithmetic with pi, which integrals over balls bring in.

Certificates are rational, so pi never reaches one: a constraint is divided by its power of pi, or refused.
"""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partialmethod
from typing import Any

from sos.algebra import Polynomial, Rational, to_polynomial, to_rational
from sos.algebra.numbers import ZERO, is_number, to_float
from sos.algebra.polynomial import is_sympy
from sos.errors import InputError

_USE_THE_MEAN = "Use integral(..., mean=True), which divides by the ball's volume and is rational."


class PiPolynomial:
    """The sum of pi^k * parts[k], where each part is a non-zero polynomial and some k is not 0.

    With no variable or unknown it is a number, which compares exactly and converts with `float`.
    """

    def __init__(self, parts: dict[int, Polynomial]) -> None:
        self.parts = parts

    def substitute(self, replacements: Any) -> Any:
        return map_parts(self, lambda part: part.substitute(replacements))

    def derivative(self, variable: Any) -> Any:
        return map_parts(self, lambda part: part.derivative(variable))

    def __add__(self, other: Any) -> Any:
        if not _is_operand(other):
            return NotImplemented
        return _sum([*self.parts.items(), *pi_parts(other).items()], _is_constant(self, other))

    def __mul__(self, other: Any) -> Any:
        if not _is_operand(other):
            return NotImplemented
        products = ((j + k, p * q) for k, q in pi_parts(other).items() for j, p in self.parts.items())
        return _sum(products, _is_constant(self, other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + other * -1 if _is_operand(other) else NotImplemented

    def __rsub__(self, other: Any) -> Any:
        return (-self).__add__(other)

    def __truediv__(self, other: Any) -> Any:
        return self * _reciprocal(other) if _is_operand(other) else NotImplemented

    def __rtruediv__(self, other: Any) -> Any:
        return _reciprocal(self).__mul__(other)

    def __pow__(self, exponent: Any) -> Any:
        power, part = _one_part(self, "A sum of different powers of pi cannot be raised to a power.")
        raised = part**exponent
        return _sum([(power * int(exponent), raised)], _is_constant(self))

    def _compare(self, relation: Callable[[Any, Any], Any], other: Any) -> Any:
        """True or False for numbers, and otherwise a constraint."""
        if not _is_operand(other):
            return NotImplemented
        if isinstance(other, float) and not math.isfinite(other) and _is_constant(self):
            return relation(0.0, other)
        difference = self - other
        if _is_constant(self, other):
            return relation(_approximate(difference), 0)
        cause = "This constraint mixes different powers of pi, from a ball's volume, but proofs are rational."
        return relation(_one_part(difference, cause)[1], 0)

    __eq__ = partialmethod(_compare, operator.eq)  # type: ignore[assignment]
    __le__, __ge__ = partialmethod(_compare, operator.le), partialmethod(_compare, operator.ge)
    __lt__, __gt__ = partialmethod(_compare, operator.lt), partialmethod(_compare, operator.gt)

    def __float__(self) -> float:
        return to_float(_approximate(self))

    def __abs__(self) -> Any:
        return self if _approximate(self) > 0 else -self

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)

    def __repr__(self) -> str:
        def text(power: int, part: Polynomial) -> str:
            factor = repr(part) if len(part.terms) == 1 else f"({part!r})"
            return f"{factor}*pi{f'^{power}' * (power != 1)}".removeprefix("1*") if power else repr(part)

        terms = (text(power, self.parts[power]) for power in sorted(self.parts, reverse=True))
        return " + ".join(terms).replace("+ -", "- ")

    def to_sympy(self) -> Any:
        terms = {power: part.to_sympy() for power, part in self.parts.items()}  # explains a missing sympy
        from sympy import pi

        return sum(pi**power * term for power, term in terms.items())

    _sympy_ = to_sympy  # or sympy would take the float


def pi_parts(value: Any) -> dict[int, Polynomial]:
    """The polynomial that multiplies each power of pi."""
    return value.parts if isinstance(value, PiPolynomial) else {0: to_polynomial(value)}


def map_parts(
    value: Any, linear: Callable[[Polynomial], Polynomial], is_constant: bool = False, power: int = 0
) -> Any:
    """pi^power times the image of an expression under a linear map."""
    return _sum(((k + power, linear(part)) for k, part in pi_parts(value).items()), is_constant)


def rational_multiple(value: Any) -> tuple[Polynomial, float]:
    """A polynomial and a positive factor whose product is about `value`.

    With a single power of pi the polynomial is exactly proportional to it, and so has the same optima.
    """
    parts, pi = pi_parts(value), to_rational(math.pi)
    top = max(parts)
    return sum((part * pi ** (k - top) for k, part in parts.items()), Polynomial()), to_float(pi**top)


def without_pi(value: Any) -> Polynomial:
    if isinstance(value, PiPolynomial):
        raise InputError(f"This expression holds pi, but proofs are rational. {_USE_THE_MEAN}")
    return to_polynomial(value)


def _sum(terms: Iterable[tuple[int, Polynomial]], is_constant: bool) -> Any:
    """If no pi is left, a polynomial, or a Fraction where a number is expected."""
    parts = defaultdict[int, Polynomial](Polynomial)
    for power, part in terms:
        parts[power] += part
    if any(power and part for power, part in parts.items()):
        return PiPolynomial({power: part for power, part in parts.items() if part})
    return parts[0].coefficient() if is_constant else parts[0]


def _is_operand(value: Any) -> bool:
    return isinstance(value, PiPolynomial | Polynomial) or is_number(value) or is_sympy(value)


def _is_constant(*values: Any) -> bool:
    return not any(any(part.terms) for value in values for part in pi_parts(value).values())


def _one_part(value: Any, cause: str) -> tuple[int, Polynomial]:
    (first, *others) = pi_parts(value).items()
    if others:
        raise InputError(f"{cause} {_USE_THE_MEAN}")
    return first


def _reciprocal(value: Any) -> Any:
    power, part = _one_part(value, "A sum of different powers of pi cannot be a divisor.")
    return _sum([(-power, 1 / part)], is_constant=True)


def _approximate(value: Any) -> Rational:
    """A rational with the same sign and the same nearest float.

    The loop ends because pi is transcendental, so a value that holds it is neither 0 nor a tie of two floats.
    """
    if not _is_constant(value):
        raise InputError(
            "This expression holds variables or unknowns, so it is no number. Use substitute, or "
            "result[expression] after solving."
        )
    coefficients, count = {k: part.terms.get((), ZERO) for k, part in pi_parts(value).items()}, 16
    while True:
        ends = [sorted(c * pi**k for pi in _pi_between(count)) for k, c in coefficients.items()]
        low, high = (sum(side, ZERO) for side in zip(*ends, strict=True))
        if (low == high or low * high > 0) and to_float(low) == to_float(high):
            return low
        count *= 2


@cache
def _pi_between(count: int) -> tuple[Rational, Rational]:
    """By the series of Bailey, Borwein and Plouffe. The rest is positive and below 16^-count."""
    series = ((4, 1), (-2, 4), (-1, 5), (-1, 6))
    low = sum((Rational(a, (8 * k + b) * 16**k) for k in range(count) for a, b in series), ZERO)
    return low, low + Rational(1, 16**count)
