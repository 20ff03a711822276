"""Proofs made of true solutions: a distribution on some, or a curve along which the cost is unbounded."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from math import prod
from operator import methodcaller

import numpy as np
from flint import fmpq_poly

from sos.algebra import Constraint, Polynomial, Problem, Rational
from sos.algebra.numbers import ONE, ZERO
from sos.certificate import Atom, Certificate, Curve, Points
from sos.certificate.limits import (
    MAX_WORDS,
    arithmetic,
    clear_denominators,
    common_bits,
    height,
    require_within,
    spend,
)
from sos.check.moments import check_value
from sos.check.psd import integers_are_psd
from sos.check.verdict import Rejected, number_text


def check_points(certificate: Certificate, proof: Points) -> None:
    if any(atom.weight <= 0 for atom in proof.atoms):
        raise Rejected("positivity", "a point's weight is not positive")
    if (mass := sum(atom.weight for atom in proof.atoms)) != 1:
        raise Rejected("normalisation", f"the weights add up to {number_text(mass)}, not 1")
    check_value(certificate, *mean_cost(certificate.problem, proof.atoms))


def mean_cost(problem: Problem, atoms: Sequence[Atom]) -> tuple[Rational, Rational]:
    """The means of the cost and of its denominator, if the weighted points meet every condition."""
    common = max((common_bits(atom.point) for atom in atoms), default=0)
    _require_affordable(problem, len(atoms), 0, height(x for atom in atoms for x in atom.point), common)
    points = [dict(zip(problem.variables, atom.point, strict=True)) for atom in atoms]

    def mean(polynomial: Polynomial) -> Rational:
        return sum(
            (atom.weight * polynomial.evaluate(x) for atom, x in zip(atoms, points, strict=True)), ZERO
        )

    for k, point in enumerate(points):
        at_point = methodcaller("evaluate", point)
        for number, item in enumerate(problem.system):
            if not (item.is_mean or _holds(item, at_point)):
                raise Rejected("solution", f"point {k} violates constraint {number}")
        if problem.denominator and problem.denominator.evaluate(point) <= 0:
            raise Rejected("denominator", f"it is not positive at point {k}")
    for number, item in enumerate(problem.system):
        if item.is_mean and not _holds(item, mean):
            raise Rejected("solution", f"the points' mean violates constraint {number}")
    return mean(problem.cost), mean(problem.denominator) if problem.denominator else ONE


def _holds(item: Constraint, value: Callable[[Polynomial], Rational]) -> bool:
    """Whether the constraint holds with this value for each of its polynomials."""
    if item.matrix:
        integers = clear_denominators(list(map(value, item.entries)))[0]
        return integers_are_psd(np.array(integers, object).reshape(len(item.matrix), -1))
    return bool(value(item.polynomial) == 0 if item.is_equality else value(item.polynomial) >= 0)


def check_curve(certificate: Certificate, proof: Curve) -> None:
    """For large t, a polynomial in t has the sign of its leading coefficient."""
    problem, curve, bits = certificate.problem, {}, 0
    for name, part in zip(problem.variables, proof.coordinates, strict=True):
        coefficients = [part.terms.get(("t",) * power, ZERO) for power in range(part.degree + 1)]
        numerators, denominator = clear_denominators(coefficients)
        bits = max(bits, denominator.bit_length(), sum(map(abs, numerators)).bit_length())
        curve[name] = fmpq_poly(coefficients)
    common = common_bits(value for part in proof.coordinates for value in part.terms.values())
    _require_affordable(problem, 1, max((part.degree for part in proof.coordinates), default=0), bits, common)

    def along(polynomial: Polynomial) -> fmpq_poly:
        terms = polynomial.terms.items()
        return sum((value * prod(curve[name] for name in monomial) for monomial, value in terms), fmpq_poly())

    for number, item in enumerate(problem.system):
        if item.matrix:
            raise Rejected("constraint", "a curve is not for matrix inequalities")
        values = along(item.polynomial)
        if values != 0 and (item.is_equality or values[values.degree()] < 0):
            raise Rejected("solution", f"the curve violates constraint {number} for large t")
    cost, below = along(problem.cost), along(problem.denominator or Polynomial.constant(1))
    if below == 0 or below[below.degree()] < 0:
        raise Rejected("denominator", "it is not positive for large t")
    if cost.degree() <= below.degree() or cost[cost.degree()] > 0:
        raise Rejected("ray", "the objective does not improve without bound along the curve")


def _require_affordable(problem: Problem, points: int, order: int, bits: int, common: int) -> None:
    """A monomial of degree d takes d products, of up to d * order + 1 numbers with d * bits bits each.

    A sum of monomials can grow as long as the d-th power of a `common` denominator of this many bits.
    """
    polynomials = problem.polynomials
    lengths = list(chain.from_iterable(polynomial.term_degrees for polynomial in polynomials))
    products = sum(
        count * d * (d * order + 1) * (1 + d * bits // 256) for d, count in Counter(lengths).items()
    )
    require_within(points * (4 * len(polynomials) + products // 4), MAX_WORDS, "words of exact numbers")
    coefficients = common_bits(value for polynomial in polynomials for value in polynomial.coefficients)
    sums = arithmetic(len(lengths), coefficients + max(lengths, default=0) * common) / 2
    each = min(40 + (order + 1) * bits / 8, 250)  # nanoseconds for a word; short factors are quick
    spend(points * (4000 * len(polynomials) + 500 * sum(lengths) + each * products + sums))
