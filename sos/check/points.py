"""Proofs made of true solutions: a distribution on some, or a curve along which the cost is unbounded."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from math import prod

from flint import fmpq_poly

from sos.algebra import Polynomial, Problem, Rational
from sos.algebra.numbers import ZERO
from sos.certificate import Certificate, Curve, Points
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
from sos.check.verdict import Rejected, number_text


def check_points(certificate: Certificate, proof: Points) -> None:
    if any(atom.weight <= 0 for atom in proof.atoms):
        raise Rejected("positivity", "a point's weight is not positive")
    if (mass := sum(atom.weight for atom in proof.atoms)) != 1:
        raise Rejected("normalisation", f"the weights add up to {number_text(mass)}, not 1")
    values = values_at_solutions(certificate.problem, [atom.point for atom in proof.atoms])
    check_value(
        certificate, sum((atom.weight * f for atom, f in zip(proof.atoms, values, strict=True)), ZERO)
    )


def values_at_solutions(problem: Problem, points: Sequence[Sequence[Rational]]) -> list[Rational]:
    """The objective at each point, or 0 if there is none. Every point must be a solution."""
    common = max(map(common_bits, points), default=0)
    _require_affordable(problem, len(points), 0, height(x for point in points for x in point), common)
    values = []
    for k, coordinates in enumerate(points):
        point = dict(zip(problem.variables, coordinates, strict=True))
        for number, item in enumerate(problem.system):
            if not item.holds_at(point):
                raise Rejected("solution", f"point {k} violates constraint {number}")
        values.append(ZERO if problem.objective is None else problem.objective.evaluate(point))
    return values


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
        values = along(item.polynomial)
        if values != 0 and (item.is_equality or values[values.degree()] < 0):
            raise Rejected("solution", f"the curve violates constraint {number} for large t")
    cost = along(problem.cost)
    if cost.degree() < 1 or cost[cost.degree()] > 0:
        raise Rejected("ray", "the objective does not improve without bound along the curve")


def _require_affordable(problem: Problem, points: int, order: int, bits: int, common: int) -> None:
    """A monomial of degree d takes d products, of up to d * order + 1 numbers with d * bits bits each.

    A sum of monomials can grow as long as the d-th power of a `common` denominator of this many bits.
    """
    polynomials = [problem.cost, *(item.polynomial for item in problem.system)]
    lengths = list(chain.from_iterable(polynomial.term_degrees for polynomial in polynomials))
    products = sum(
        count * d * (d * order + 1) * (1 + d * bits // 256) for d, count in Counter(lengths).items()
    )
    require_within(points * (4 * len(polynomials) + products // 4), MAX_WORDS, "words of exact numbers")
    coefficients = common_bits(value for polynomial in polynomials for value in polynomial.coefficients)
    sums = arithmetic(len(lengths), coefficients + max(lengths, default=0) * common) / 2
    each = min(40 + (order + 1) * bits / 8, 250)  # nanoseconds for a word; short factors are quick
    spend(points * (4000 * len(polynomials) + 500 * sum(lengths) + each * products + sums))
