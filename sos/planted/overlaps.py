"""Exact averages over the overlap of two planted solutions, at a cost that does not grow with n.

The low-degree norm is E f(x, x') over two independent solutions, and f is a polynomial of low degree in
a count J. Newton's formula gives E f(J) = sum_t (t-th difference of f at 0) E C(J, t), so a few values of
f suffice. The terms cancel heavily, which is why everything is rational.
"""

from collections.abc import Callable, Iterable
from itertools import pairwise
from math import comb, perm
from typing import Any

from flint import fmpq_poly

from sos.algebra.numbers import ONE, ZERO, Rational
from sos.errors import LimitError

MAX_POLYNOMIAL_DEGREE = 200  # in the overlap

Integrand = Callable[[int], Rational]


def require_cheap(degree: int, limit: int = MAX_POLYNOMIAL_DEGREE) -> None:
    if degree > limit:
        raise LimitError(
            f"The instance degree times the order is {degree}, past the limit of {limit}. "
            "Use a lower instance degree."
        )


def _newton(f: Integrand, degree: int, binomial_moment: Integrand) -> Rational:
    differences, total = [f(count) for count in range(degree + 1)], ZERO
    for t in range(degree + 1):
        total += differences[0] * binomial_moment(t)
        differences = [after - before for before, after in pairwise(differences)]
    return total


def over_signs(f: Integrand, degree: int, n: int) -> Rational:
    """E f(j), where two uniform sign vectors of length n agree in j places."""
    require_cheap(degree)
    if n <= degree:
        return sum((comb(n, j) * f(j) for j in range(n + 1)), ZERO) / 2**n
    return _newton(f, degree, lambda t: Rational(comb(n, t), 2**t))


def over_sets(f: Integrand, degree: int, n: int, k: int, keep: Rational = ONE) -> Rational:
    """E f(J), where two uniform k-sets, each thinned with probability `keep`, have J points in common."""
    require_cheap(degree)
    return _newton(f, min(degree, k), lambda t: Rational(comb(k, t) ** 2, comb(n, t)) * keep ** (2 * t))


def over_signed_sets(
    f: Callable[[int, int], Rational], degree: int, n: int, k: int, keep: Rational = ONE
) -> Rational:
    """E f(a, b), where two signed k-sets agree in sign at a common points and differ at b."""
    return over_sets(lambda J: over_signs(lambda a: f(a, J - a), degree, J), degree, n, k, keep)


def in_random_set(n: int, k: int, count: int) -> Rational:
    """The probability that a uniform k-set holds so many given points."""
    return Rational(perm(k, count), perm(n, count)) if count <= k else ZERO


def sign_moment(n: int, minus: int, size: int) -> Rational:
    """The mean product of `size` signs, drawn without replacement from n of which `minus` are -1."""
    total = sum((-1) ** t * comb(minus, t) * comb(n - minus, size - t) for t in range(size + 1))
    return Rational(total, comb(n, size) or 1)


def truncated_product(factors: Iterable[tuple[Rational, int]], degree: int) -> Rational:
    """The sum of the coefficients of z^0 .. z^degree in the product of (1 + a z)^count."""
    product = fmpq_poly([1])
    for a, count in factors:
        terms = [ONE]
        for t in range(min(degree, count)):
            terms.append(terms[-1] * a * (count - t) / (t + 1))
        product = product.mul_low(fmpq_poly(terms), degree + 1)
    return product(1)


def truncated_exponential(y: Any, degree: int) -> Rational:
    """The sum of y^t / t! for t up to the degree."""
    total = ONE
    for t in range(degree, 0, -1):
        total = 1 + total * y / t
    return total


def sign_norm(bias: Rational, order: int, degree: int, n: int, k: int, keep: Rational) -> Rational:
    """The norm for one sign on each set S of `order` points, of mean bias * x^S, with x a signed k-set."""

    def given(agree: int, differ: int) -> Rational:
        odd = sum(comb(differ, t) * comb(agree, order - t) for t in range(1, order + 1, 2))
        return truncated_product([(bias**2, comb(agree + differ, order) - odd), (-(bias**2), odd)], degree)

    if k == n and keep == 1:
        return over_signs(lambda j: given(j, n - j), order * degree, n)
    if order > 2:  # a sum over two counts, of much longer numbers
        require_cheap(order * degree, MAX_POLYNOMIAL_DEGREE // 2)
    return over_signed_sets(given, order * degree, n, k, keep)
