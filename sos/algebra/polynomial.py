"""Sparse polynomials with rational coefficients."""

from __future__ import annotations

import math
import numbers
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from fractions import Fraction
from itertools import groupby
from typing import Any

from sos.algebra import squares
from sos.algebra.constraint import Constraint
from sos.algebra.names import shorten, shown
from sos.algebra.numbers import (
    MAX_BITS,
    MAX_DIGITS,
    ONE,
    ZERO,
    Rational,
    is_number,
    to_float,
    to_fraction,
    to_rational,
)
from sos.algebra.quotient import Quotient
from sos.algebra.refusals import Expression, declined
from sos.algebra.squares import Coefficients, Monomial, TypedSquares
from sos.budget import checkpoint
from sos.errors import InputError, LimitError

MAX_DEGREE = 1000


def natural_order(name: str) -> list[Any]:
    """A sort key that puts x2 before x10."""
    return [(len(part), part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]


def monomial_text(monomial: Monomial) -> str:
    if len(set(monomial)) == len(monomial):
        return "*".join(monomial) or "1"
    powers = ((name, len(list(run))) for name, run in groupby(monomial))
    return "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers)


class Polynomial(Expression):
    """An immutable polynomial. `terms` maps each monomial to its non-zero coefficient.

    A sum is kept as its two halves until it is read, so that `sum` of many terms takes linear time.
    """

    __slots__ = ("_addends", "_terms", "squares")
    _terms: Coefficients
    _addends: tuple[Polynomial, Polynomial] | None
    squares: TypedSquares | None  # known once `terms` has been read; see `typed_squares`

    def __init__(self, terms: Coefficients | None = None, squares: TypedSquares | None = None) -> None:
        """Adopt `terms` as they are: sorted monomials and non-zero rationals. See also `from_terms`."""
        self._terms = {} if terms is None else terms
        self._addends = None
        self.squares = squares

    @staticmethod
    def from_terms(terms: Iterable[tuple[Iterable[str], Any]]) -> Polynomial:
        """Add up (factors, coefficient) pairs, in any order and with repeats."""
        total: Coefficients = {}
        for factors, coefficient in terms:
            monomial, value = tuple(sorted(factors)), to_rational(coefficient)
            total[monomial] = total[monomial] + value if monomial in total else value
        return Polynomial.from_sums(total)

    @staticmethod
    def from_sums(terms: Coefficients) -> Polynomial:
        """From sorted monomials and rationals, some of which may be 0."""
        return Polynomial({monomial: value for monomial, value in terms.items() if value})

    @staticmethod
    def constant(value: Any) -> Polynomial:
        exact = to_rational(value)
        return Polynomial({(): exact} if exact else {})

    @staticmethod
    def monomial(factors: Iterable[str]) -> Polynomial:
        return Polynomial({tuple(sorted(factors)): ONE})

    @property
    def terms(self) -> Coefficients:
        if self._addends is not None:
            self._terms, self.squares, self._addends = *self._collect(), None
        return self._terms

    def _collect(self) -> tuple[Coefficients, TypedSquares | None]:
        """Add up the pending sum. A part that occurs many times is visited once, with its count."""
        parents: dict[int, int] = {}
        stack, has_squares = [self], False
        while stack:
            node = stack.pop()
            if node.squares:
                has_squares = True
            for part in node._addends or ():
                parents[id(part)] = parents.get(id(part), 0) + 1
                if parents[id(part)] == 1:
                    stack.append(part)
        total: Coefficients = {}
        counts, stack, parts = {id(self): 1}, [self], []
        while stack:
            node = stack.pop()
            count = counts.pop(id(node))
            if has_squares and node._terms:
                parts.append((count, node._terms, node.squares))
            for monomial, value in node._terms.items():
                total[monomial] = total.get(monomial, ZERO) + count * value
            for part in reversed(node._addends or ()):
                counts[id(part)] = counts.get(id(part), 0) + count
                parents[id(part)] -= 1
                if not parents[id(part)]:
                    stack.append(part)
        total = {monomial: value for monomial, value in total.items() if value}
        return total, squares.of_sum(parts, len(total)) if has_squares else None

    def typed_squares(self) -> tuple[list[tuple[Rational, Polynomial]], Rational] | None:
        """(weight, root) pairs and a constant with self == constant + sum of weight * root^2, or None.

        They are known where the polynomial was typed so, or has only even powers. Weights have any sign.
        Files and pickles hold only the expanded terms.
        """
        terms = self.terms
        if (found := self.squares or squares.termwise(terms)) is None:
            return None
        pairs = [(weight, Polynomial(root)) for weight, root in found if any(root)]
        return pairs, sum((weight for weight, root in found if not any(root)), ZERO)

    @property
    def coefficients(self) -> Collection[Rational]:
        """This and `term_degrees` go through the terms in order."""
        return self.terms.values()

    @property
    def term_degrees(self) -> Collection[int]:
        return list(map(len, self.terms))

    @property
    def scale(self) -> Rational:
        """The largest |coefficient| but the constant's; 1 if there is none."""
        return max((abs(value) for monomial, value in self.terms.items() if monomial), default=ONE)

    @property
    def degree(self) -> int:
        """The total degree; 0 for the zero polynomial."""
        return max(map(len, self.terms), default=0)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(sorted(self.names(), key=natural_order))

    def names(self) -> set[str]:
        return set().union(*self.terms)

    def coefficient(self, monomial: Polynomial | int = 1) -> Fraction:
        """The coefficient of a monomial such as `x * y`; by default the constant term."""
        wanted = _coerce(monomial)
        if wanted is None or list(wanted.terms.values()) != [ONE]:
            raise InputError(f"{monomial} is not a monomial. Pass a product of variables, or 1.")
        return to_fraction(self.terms.get(next(iter(wanted.terms)), ZERO))

    def evaluate(self, point: Mapping[str, Any]) -> Rational:
        """The exact value at a point whose coordinates are rationals or integers."""
        total, level, unit, scale = ZERO, self.terms, ONE, 1
        if len(level) <= 2:  # as in rewrite rules, of which there can be thousands
            for monomial, value in level.items():
                total += math.prod(map(point.__getitem__, monomial), start=value)
            return total
        if len(level) > 4 * len(point):  # products with integers need no large gcd, and are much faster
            scale = max((Rational(value).q for value in point.values()), default=1)
            point = {name: value * scale for name, value in point.items()}
        while level:  # Horner's rule: terms that share a stem are added before it multiplies them
            stems: Coefficients = {}
            for monomial, value in level.items():
                if monomial:
                    stem = monomial[:-1]
                    stems[stem] = stems.get(stem, ZERO) + value * point[monomial[-1]]
                else:
                    total += value * unit
            level, unit = stems, unit / scale
        return total

    def __call__(self, point: Mapping[Any, Any] | None = None, /, **values: Any) -> Fraction | float:
        """The value at a point given by name: a Fraction, or a float if a coordinate is one."""
        given = {str(name): number for name, number in {**(point or {}), **values}.items()}
        if missing := [name for name in self.variables if name not in given]:
            raise InputError(f"No value was given for {', '.join(missing[:5])}. Give one for each variable.")
        used = {name: given[name] for name in self.names()}
        value = self.evaluate({name: to_rational(number) for name, number in used.items()})
        exact = all(isinstance(number, numbers.Rational | Rational | str) for number in used.values())
        return to_fraction(value) if exact else to_float(value)

    def substitute(self, replacements: Mapping[Any, Any]) -> Polynomial:
        """Put polynomials or numbers in place of the named variables."""
        replacements = {str(name): value for name, value in replacements.items()}
        # Horner's rule: levels[k] maps k replaced factors to what multiplies them.
        levels = [defaultdict[Monomial, Polynomial](Polynomial) for _ in range(self.degree + 1)]
        for monomial, value in self.terms.items():
            factors = tuple(name for name in monomial if name in replacements)
            rest = tuple(name for name in monomial if name not in replacements)
            levels[len(factors)][factors] += Polynomial({rest: value})
        while len(levels) > 1:
            for factors, part in levels.pop().items():
                checkpoint("substituting")
                levels[-1][factors[:-1]] += part * replacements[factors[-1]]
        return levels[0][()]

    def derivative(self, variable: Polynomial | str) -> Polynomial:
        name = str(variable)
        terms: Coefficients = {}
        for monomial, value in self.terms.items():
            if name in monomial:
                place = monomial.index(name)
                terms[monomial[:place] + monomial[place + 1 :]] = value * monomial.count(name)
        return Polynomial(terms)

    def __add__(self, other: Any) -> Polynomial:
        addend = _coerce(other)
        if addend is None:
            return declined(other)
        total = Polynomial()
        total._addends = (self, addend)
        return total

    __radd__ = __add__

    def __neg__(self) -> Polynomial:
        terms = {monomial: -value for monomial, value in self.terms.items()}
        return Polynomial(terms, self.squares and [(-weight, root) for weight, root in self.squares])

    def __pos__(self) -> Polynomial:
        return self

    def __sub__(self, other: Any) -> Polynomial:
        subtrahend = _coerce(other)
        return declined(other) if subtrahend is None else self + -subtrahend

    def __rsub__(self, other: Any) -> Polynomial:
        return (-self).__add__(other)

    def __mul__(self, other: Any) -> Polynomial:
        factor = _coerce(other)
        if factor is None:
            return declined(other)
        product: Coefficients = {}
        right_terms = factor.terms.items()
        for left, a in self.terms.items():
            for right, b in right_terms:
                monomial = tuple(sorted(left + right))
                product[monomial] = product[monomial] + a * b if monomial in product else a * b
        result = Polynomial.from_sums(product)
        if len(product) > 1:
            result.squares = squares.of_product(self._terms, self.squares, factor._terms, factor.squares)
        return result

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        divisor = _coerce(other)
        return declined(other) if divisor is None else self.over(divisor)

    def __rtruediv__(self, other: Any) -> Any:
        dividend = _coerce(other)
        return declined(other) if dividend is None else dividend.over(self)

    def over(self, divisor: Polynomial) -> Polynomial | Quotient:
        if divisor.degree > 0:
            return Quotient(self, divisor) if self else self
        if not divisor.terms:
            raise InputError("Division by zero. Divide only by non-zero constants.")
        return self * (1 / divisor.terms[()])

    def __pow__(self, exponent: Any) -> Polynomial:
        power = to_rational(exponent) if is_number(exponent) else None
        if power is None or power.q != 1 or power < 0:
            raise InputError(f"The exponent {exponent} does not give a polynomial. Use 0, 1, 2, ...")
        if self.degree == 0:
            base = self.terms.get((), ZERO)
            if power * max(base.height_bits() - 1, 1) > MAX_BITS:
                raise LimitError(f"The exponent {exponent} passes the limit of {MAX_DIGITS} digits.")
            return Polynomial.constant(base ** int(power.p))
        if power * self.degree > MAX_DEGREE:
            raise LimitError(f"The exponent {exponent} passes the limit of degree {MAX_DEGREE}.")
        return self.power(int(power.p), Polynomial.__mul__)

    def power(self, exponent: int, multiply: Callable[[Polynomial, Polynomial], Polynomial]) -> Polynomial:
        """By repeated use of `multiply`, and with no limit of its own."""
        result = root = Polynomial({(): ONE})
        for done in range(1, exponent + 1):
            result = multiply(result, self)
            if 2 * done == exponent:
                root = result
        if len(root._terms) > 1:
            result.squares = [(ONE, root._terms)]
        return result

    def __eq__(self, other: Any) -> Constraint:  # type: ignore[override]
        right = _coerce(other)
        return NotImplemented if right is None else Constraint(self - right, "==")

    def __ge__(self, other: Any) -> Constraint:
        right = _coerce(other)
        return declined(other) if right is None else Constraint(self - right, ">=")

    def __le__(self, other: Any) -> Constraint:
        right = _coerce(other)
        return declined(other) if right is None else Constraint(right - self, ">=")

    def __rshift__(self, other: Any) -> Constraint:
        return self._entry(other, 1)

    def __lshift__(self, other: Any) -> Constraint:
        return self._entry(other, -1)

    def __rrshift__(self, other: Any) -> Constraint:
        return self._entry(other, -1)

    def __rlshift__(self, other: Any) -> Constraint:
        return self._entry(other, 1)

    def _entry(self, other: Any, sign: int) -> Constraint:
        from sos.algebra.matrices import entry

        right = _coerce(other)
        return declined(other) if right is None else entry((self - right) * sign, sign, sys._getframe(2))

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items())) if self.degree else hash(self.coefficient())

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __reduce__(self) -> tuple[Any, ...]:
        return Polynomial, (self.terms,)

    def ordered_terms(self) -> list[tuple[Monomial, Rational]]:
        """The terms as they are printed: highest degree first."""
        rank = {name: place for place, name in enumerate(self.variables)}.__getitem__
        return sorted(self.terms.items(), key=lambda term: (-len(term[0]), sorted(map(rank, term[0]))))

    def __str__(self) -> str:
        """Text that `parse` reads back exactly."""
        parts = []
        for monomial, value in self.ordered_terms():
            signed, factors = str(value), monomial_text(monomial)
            size = signed.removeprefix("-")
            body = size if not monomial else factors if size == "1" else f"{size}*{factors}"
            parts.append(f" - {body}" if signed[0] == "-" else f" + {body}")
        text = "".join(parts)
        return "0" if not text else text[3:] if text[1] == "+" else "-" + text[3:]

    def __repr__(self) -> str:
        return shorten(shown(str(self)), 2000)

    def _repr_latex_(self) -> str:
        from sos.algebra.latex import polynomial_latex

        return f"${polynomial_latex(self)}$"

    def to_sympy(self) -> Any:
        """The same polynomial as a sympy expression in plain symbols."""
        from sos.algebra.symbolic import to_sympy

        return to_sympy(self.terms)

    _sympy_ = to_sympy  # or sympy.sympify would parse, and so evaluate, our text

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        from sos.algebra.polynomial_array import apply_ufunc

        return apply_ufunc(ufunc, method, *inputs, **options)


def is_sympy(value: Any) -> bool:
    return hasattr(value, "free_symbols")


def _coerce(value: Any) -> Polynomial | None:
    if isinstance(value, Polynomial):
        return value
    if is_number(value):
        return Polynomial.constant(value)
    if is_sympy(value):
        from sos.algebra.symbolic import polynomial_from_sympy

        if isinstance(converted := polynomial_from_sympy(value, Polynomial), Polynomial):
            return converted
        raise InputError(
            f"{shorten(str(value))} is not a polynomial. Write all of the quotient in sympy or in sos."
        )
    return None
