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
    if not problem.is_plain:
        raise Rejected("constraint", "vectors are not for quotients, means or matrix inequalities")
    if not rules.are_signs:
        raise Rejected("constraint", "vectors need the constraint x^2 == 1 on every variable")
    products, everything = _InnerProducts(proof), np.arange(rules.base)
    if (products(everything, everything) > products.denominator).any():
        raise Rejected("positivity", "a vector's squared length is above the denominator")
    if problem.objective is not None:
        check_value(certificate, _mean(rules, products, problem.cost))
    for number, item in enumerate(problem.system):
        if number not in rules.used and item.polynomial:
            if item.is_equality:
                raise Rejected("constraint", f"constraint {number} is an equality other than x^2 == 1")
            if _mean(rules, products, item.polynomial) < 0:
                raise Rejected("positivity", f"{matrix_name(number)} is not positive semidefinite")


class _InnerProducts:
    def __init__(self, proof: Vectors) -> None:
        self.denominator = int(proof.denominator)
        self._bits = 2 * bit_length(proof.integers) + proof.integers.shape[1].bit_length()
        self._columns = np.ascontiguousarray(proof.integers.T, np.int64 if self._bits < 63 else object)

    def __call__(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """Of the rows i[k] and j[k], as Python's integers."""
        each = 10 if self._bits < 63 else arithmetic(1, self._bits)
        require_numbers(len(i), self._bits, (len(i) + 1000) * len(self._columns) * each)
        zeros = np.zeros(len(i), self._columns.dtype)
        return sum((column[i] * column[j] for column in self._columns), zeros).astype(object)


def _mean(rules: Rules, products: _InnerProducts, polynomial: Polynomial) -> Rational:
    if len((terms := rules.terms([polynomial])).monomials) > 2:
        raise Rejected(
            "degree", f"the problem has a polynomial of degree {polynomial.degree}, above the stated 2"
        )
    require_numbers(len(terms.values), 0, arithmetic(len(terms.values), common_bits(terms.values)))
    i, j = padded(terms.monomials, 2)
    numerators = products(i, j)
    numerators[i == j] = products.denominator
    return to_rational(terms.values @ numerators) / products.denominator
