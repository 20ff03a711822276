"""A list of moments as a linear functional. With rewrite rules, E[p] is E[normal form of p]."""

from math import comb

import numpy as np

from sos.algebra import Polynomial, Rational, to_rational
from sos.certificate import Moments
from sos.certificate.limits import (
    MAX_FACTORS,
    arithmetic,
    clear_denominators,
    common_bits,
    require_numbers,
    require_within,
    spend,
)
from sos.check.kernel import bit_length
from sos.check.monomials import keys, padded, require_room
from sos.check.rules import Rules
from sos.check.support import Support
from sos.errors import InputError

_BATCH = 1 << 20  # products of monomials formed at once


class LinearMap:
    """A linear functional on the polynomials of at most this degree, given by its moments."""

    def __init__(self, rules: Rules, degree: int, moments: Moments) -> None:
        self.rules, self.degree, self.denominator = rules, int(degree), int(moments.denominator)
        monomials = padded(moments.monomials.T.astype(rules.dtype), self.degree)
        codes = keys(monomials, rules.base)
        order = np.argsort(codes)
        self._codes, self._numerators = codes[order], np.append(moments.numerators[order], 0)
        if (repeated := self._codes[1:] == self._codes[:-1]).any():
            name = rules.text(monomials[:, order[repeated.argmax()]])
            raise InputError(f"Malformed certificate: the moment of {name} is given twice.")
        if not (normal := rules.is_normal(monomials)).all():
            name = rules.text(monomials[:, normal.argmin()])
            raise InputError(f"Malformed certificate: {name} is not in normal form, so leave out its moment.")
        if not moments.reduced and len(codes) != comb(len(rules.names) + self.degree, self.degree):
            raise InputError(
                f"Malformed certificate: some moments are missing. List every monomial of degree at most "
                f'{degree}, or set "reduced" to true, which makes the missing ones 0.'
            )
        self.support = Support(rules, monomials[:, moments.numerators != 0])

    def numerators(self, *factors: np.ndarray) -> np.ndarray:
        """The moments of the column-by-column products, times the denominator."""
        monomials, alive = self.rules.product(*factors)
        codes = keys(padded(monomials, self.degree), self.rules.base)
        places = np.searchsorted(self._codes, codes)
        listed = alive & (places < len(self._codes))
        listed[listed] = self._codes[places[listed]] == codes[listed]
        return self._numerators[np.where(listed, places, -1)]  # the last is the 0 appended above

    def __call__(self, polynomial: Polynomial) -> Rational:
        terms = self.rules.terms([polynomial])
        spend(arithmetic(len(terms.values), common_bits(terms.values)))
        total = terms.values @ self.numerators(terms.monomials).astype(object)
        return to_rational(total) / self.denominator

    def shifted(self, polynomial: Polynomial, monomials: np.ndarray) -> np.ndarray:
        """E[polynomial * m] for each monomial m, times the moments' denominator and the polynomial's."""
        factors, count = self.rules.encode(polynomial.terms), monomials.shape[1]
        weights = np.array(clear_denominators(list(polynomial.terms.values()))[0], object)
        require_within(len(weights) * count * max(self.degree, 4), MAX_FACTORS, "factors in one condition")
        step, total = max(1, _BATCH // max(count, 1)), np.zeros(count, object)
        for start in range(0, len(weights), step):
            part = weights[start : start + step]
            require_room(len(part) * count, self.degree, 30)
            left, right = (
                np.repeat(factors[:, start : start + step], count, axis=1),
                np.tile(monomials, len(part)),
            )
            moments = self.numerators(left, right).reshape(len(part), count)
            bits = bit_length(part) + bit_length(moments) + len(part).bit_length()
            require_numbers(count, bits, 60 * count + (bits >= 63) * arithmetic(moments.size, bits) / 3)
            total += (
                part.astype(np.int64) @ moments.astype(np.int64)
                if bits < 63
                else part @ moments.astype(object)
            )
        return total
