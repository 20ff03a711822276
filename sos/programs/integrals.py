"""Exact integrals of polynomials over boxes and balls. Each is the volume times the mean."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from flint import fmpq_poly

from sos.algebra import Monomial, Polynomial, Problem, Rational, to_polynomial
from sos.algebra.names import shorten
from sos.algebra.numbers import ONE, ZERO
from sos.algebra.polynomial_array import PolynomialArray
from sos.errors import InputError
from sos.programs.pi import map_parts, pi_parts

_BOX, _BALL = "box={x: (-1, 1), y: (0, 2)}", "ball=[x, y]"


def integral(
    expression: Any,
    box: Mapping[Any, Any] | None = None,
    *,
    ball: Any = None,
    radius: Any = None,
    centre: Any = None,
    center: Any = None,
    mean: bool = False,
) -> Any:
    """The exact integral of a polynomial, or of each in an array. Other variables and unknowns stay.

    It is a Fraction or a polynomial. From two dimensions on a ball's volume holds pi, and gives a
    `PiPolynomial`, which is exact too.

    Args:
        box: the two ends of each variable, as in {x: (-1, 1)}.
        ball: the variables of a solid ball, by default of radius 1 about the origin.
        centre: a number for each variable of the ball, in order or by name. `center` is the same.
        mean: divide by the volume, which leaves no pi.

    >>> import sos
    >>> x, y = sos.variables("x y")
    >>> sos.integral(x**2 * y, box={x: (-1, 1)}), sos.integral(x**2, ball=[x, y])
    (2/3*y, 1/4*pi)
    """
    if (box is None) == (ball is None):
        raise InputError(f"Give either {_BOX} or {_BALL}. For their product, integrate twice.")
    if centre is not None and center is not None:
        raise InputError("Both 'centre' and 'center' were given. Keep one.")
    if not isinstance(mean, bool | np.bool_):
        raise InputError(f"'mean' is {shorten(repr(mean))}. Use True or False.")
    centre = center if centre is None else centre
    if box is not None and (radius is not None or centre is not None):
        raise InputError(f"A box has no radius or centre. Leave them out, or use {_BALL}.")
    region = _box(box) if ball is None else _ball(ball, 1 if radius is None else radius, centre)
    volume, power = (ONE, 0) if mean else (region.volume, region.pi_power)

    def of_one(item: Any) -> Any:
        is_constant = all(part.names() <= region.names for part in pi_parts(item).values())
        return map_parts(item, lambda part: region.mean(part, volume), is_constant, power)

    if isinstance(expression, list | tuple | np.ndarray) or getattr(expression, "is_Matrix", False):
        return np.vectorize(of_one, otypes=[object])(np.array(expression, object)).view(PolynomialArray)
    return of_one(expression)


@dataclass(frozen=True)
class _Region:
    names: set[str]
    moment: Callable[[Monomial], Rational]  # the mean of a monomial in these variables
    volume: Rational  # over pi^pi_power
    pi_power: int = 0

    def mean(self, polynomial: Polynomial, factor: Rational) -> Polynomial:
        total = defaultdict[Monomial, Rational](Rational)
        for monomial, value in polynomial.terms.items():
            inside = tuple(name for name in monomial if name in self.names)
            rest = tuple(name for name in monomial if name not in self.names)
            total[rest] += factor * value * self.moment(inside)
        return Polynomial.from_sums(total)


def _box(box: Any) -> _Region:
    if not isinstance(box, Mapping):
        raise InputError(f"A box gives each variable its two ends, as in {_BOX}. A ball is {_BALL}.")
    ends: dict[str, tuple[Rational, Rational]] = {}
    for key, pair in box.items():
        given = _listed(pair)
        if len(given) != 2:
            raise InputError(f"The range of {key} is {shorten(repr(pair))}. Give two ends, as in {_BOX}.")
        low, high = (_number(end, f"An end of the range of {key}") for end in given)
        if low >= high:
            raise InputError(f"The range of {key} is from {low} to {high}. Give the lower end first.")
        ends |= dict.fromkeys(_variables([key]), (low, high))
    names = _variables(list(box))

    @cache
    def of_power(name: str, power: int) -> Rational:
        low, high = ends[name]
        return (high ** (power + 1) - low ** (power + 1)) / ((power + 1) * (high - low))

    @cache
    def moment(monomial: Monomial) -> Rational:
        return math.prod((of_power(*item) for item in Counter(monomial).items()), start=ONE)

    return _Region(set(names), moment, math.prod((high - low for low, high in ends.values()), start=ONE))


def _ball(ball: Any, radius: Any, centre: Any) -> _Region:
    """On the unit ball in n dimensions, u^(2j) has the mean prod (2 j_i - 1)!! / ((n + 2) ... (n + 2|j|)).

    Odd powers have the mean 0. So each factor (c + r u)^a gives a series in which t^j stands for u^(2j).
    """
    if isinstance(ball, Mapping):
        raise InputError(f"A ball is a list of variables, as in {_BALL}. Give its radius and centre apart.")
    names, r = _variables(ball), _number(radius, "The radius")
    if r <= 0:
        raise InputError(f"The radius is {r}. Give a positive one.")
    n, middle = len(names), _centre(centre, names)

    @cache
    def series(name: str, a: int) -> fmpq_poly:
        return fmpq_poly(
            [
                math.comb(a, k) * math.prod(range(1, k, 2)) * middle[name] ** (a - k) * r**k
                for k in range(0, a + 1, 2)
            ]
        )

    @cache
    def moment(monomial: Monomial) -> Rational:
        product = math.prod((series(*item) for item in Counter(monomial).items()), start=fmpq_poly([1]))
        terms = (c / math.prod(range(n + 2, n + 2 * j + 1, 2)) for j, c in enumerate(product.coeffs()))
        return sum(terms, ZERO)

    # The unit ball's volume is 1 for n = 0 and 2 for n = 1, and then 2 pi / n times that for n - 2.
    volume = r**n * math.prod((Rational(2, k) for k in range(n, 0, -2)), start=ONE)
    return _Region(set(names), moment, volume, n // 2)


def _centre(centre: Any, names: tuple[str, ...]) -> dict[str, Rational]:
    if isinstance(centre, Mapping):
        by_name = {str(key): value for key, value in centre.items()}
        given = [by_name[name] for name in names] if by_name.keys() == set(names) else []
    else:
        given = [0] * len(names) if centre is None else _listed(centre)
    if len(given) != len(names):
        raise InputError(
            f"The centre is {shorten(repr(centre))}. Give one number for each of {shorten(', '.join(names))}."
        )
    return {name: _number(c, f"The centre's {name}") for name, c in zip(names, given, strict=True)}


def _variables(given: Any) -> tuple[str, ...]:
    try:
        names = Problem(variables=given).variables
    except InputError:
        names = ()
    if not names:
        raise InputError(
            f"Cannot integrate over {shorten(repr(given))}. Give one or more different variables from "
            f"sos.variables, as in {_BOX} or {_BALL}."
        )
    return names


def _listed(values: Any) -> list[Any]:
    """In order. A single value, or a collection with no order, is one item."""
    if isinstance(values, np.ndarray):
        return list(values.flat)
    is_ordered = isinstance(values, Iterable) and not isinstance(values, str | set | frozenset | Mapping)
    return list(values) if is_ordered else [values]


def _number(value: Any, what: str) -> Rational:
    try:
        if not (polynomial := to_polynomial(value)).degree:
            return polynomial.terms.get((), ZERO)
    except InputError:
        pass
    raise InputError(
        f"{what} is {shorten(repr(value))}. Give a finite rational number, such as 2, 0.5 or '1/3'."
    )
