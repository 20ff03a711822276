"""Propose a spacing of the objective's values on a discrete domain. The checker decides whether it holds."""

import math
from functools import reduce

import numpy as np

from sos.algebra import Rational
from sos.algebra.numbers import ZERO
from sos.certificate.limits import MAX_SPACING_WORK
from sos.relaxation.domain import Kind
from sos.relaxation.system import System


def may_be_within_step(system: System, distance: Rational) -> bool:
    """A quick test: the step is at most 2^degree times any coefficient."""
    terms = system.cost
    first = terms.exact[np.flatnonzero(terms.monomials.any(axis=1))[:1]]
    return any(distance < abs(value) * 2 ** terms.monomials.shape[1] for value in first)


def integer_step(system: System) -> Rational | None:
    """A step of which all differences of the cost's values at solutions are whole multiples.

    The gcd of the coefficients is one. Writing each sign as 1 - 2 u can multiply it by a divisor of 2^degree,
    so the new coefficients are needed only modulo that power.
    """
    varying, width = system.cost.monomials.any(axis=1), system.cost.monomials.shape[1]
    monomials, exact = system.cost.monomials[varying], system.cost.exact[varying]
    kinds = np.append(Kind.BIT, system.ring.domain.kinds).astype(np.int8)
    if system.problem.denominator or system.problem.has_means:
        return None
    if not len(exact) or (kinds[monomials] == Kind.FREE).any():
        return None
    step, modulus = reduce(Rational.gcd, exact, ZERO), 2**width
    signs = kinds[monomials] == Kind.SIGN
    if np.exp2(signs.sum(axis=1)).sum() * max(width, 4) ** 2 > MAX_SPACING_WORK:
        return step
    values = np.array([int(value.p % modulus) for value in exact / step], np.int64)
    for column in range(width):
        signs = kinds[monomials[:, column]] == Kind.SIGN
        monomials = np.vstack([monomials, monomials[signs] * (np.arange(width) != column)])
        values = np.concatenate([np.where(signs, -2 * values % modulus, values), values[signs]])
    _, index = np.unique(system.ring.keys(np.sort(monomials, axis=1), width), return_inverse=True)
    totals = np.zeros(len(values), np.int64)
    np.add.at(totals, index, values * monomials.any(axis=1))  # an overflow keeps the remainders
    return step * math.gcd(modulus, int(np.bitwise_or.reduce(totals)))
