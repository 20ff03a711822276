"""Moments of degree 2 on signs, as inner products.

The moment matrix is V V' over the denominator, plus a diagonal that is not negative. So it is positive
semidefinite by construction, and only the cells that the problem names are ever computed.
"""

import numpy as np

from sos.algebra import Polynomial, Rational, to_rational
from sos.certificate import Certificate, Vectors
from sos.certificate.limits import arithmetic, common_bits, require_numbers
from sos.check.kernel import bit_length
from sos.check.moments import check_value, matrix_name
from sos.check.monomials import padded
from sos.check.rules import Rules
from sos.check.verdict import Rejected


def check_vectors(certificate: Certificate, proof: Vectors) -> None:
    problem = certificate.problem
    rules = Rules(problem, True)
    if not rules.are_signs:
        raise Rejected("constraint", "vectors need the constraint x^2 == 1 on every variable")
    everything = np.arange(rules.base)
    if (_inner_products(proof, everything, everything).astype(object) > int(proof.denominator)).any():
        raise Rejected("positivity", "a vector's squared length is above the denominator")
    if problem.objective is not None:
        cost = _mean(rules, proof, problem.cost)
        check_value(certificate, cost if problem.sense == "minimize" else -cost)
    for number, item in enumerate(problem.system):
        if number not in rules.used and item.polynomial:
            if item.is_equality:
                raise Rejected("constraint", f"constraint {number} is an equality other than x^2 == 1")
            if _mean(rules, proof, item.polynomial) < 0:
                raise Rejected("positivity", f"{matrix_name(number)} is not positive semidefinite")


def _inner_products(proof: Vectors, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    length = proof.integers.shape[1]
    bits = 2 * bit_length(proof.integers) + length.bit_length()
    each = 10 if bits < 63 else arithmetic(1, bits)
    require_numbers(len(i), bits, (len(i) + len(proof.integers) + 1000) * length * each)
    columns = np.ascontiguousarray(proof.integers.T, np.int64 if bits < 63 else object)
    return sum((column[i] * column[j] for column in columns), np.zeros(len(i), columns.dtype))


def _mean(rules: Rules, proof: Vectors, polynomial: Polynomial) -> Rational:
    if len((terms := rules.terms([polynomial])).monomials) > 2:
        raise Rejected(
            "degree", f"the problem has a polynomial of degree {polynomial.degree}, above the stated 2"
        )
    require_numbers(len(terms.values), 0, arithmetic(len(terms.values), common_bits(terms.values)))
    i, j = padded(terms.monomials, 2)
    numerators = _inner_products(proof, i, j).astype(object)
    numerators[i == j] = int(proof.denominator)
    return to_rational(terms.values @ numerators) / int(proof.denominator)
