"""Where a functional with few non-zero moments can be non-zero, so that the rest is never built.

Rewriting keeps two things of a monomial, unless it gives 0. It keeps the *mark*: a hash of the exponents of
the variables without a power rule, and of their parities for signs and ternary variables. And it keeps each
variable that is neither a sign nor the z of a rule x*z = x. So a product whose mark is that of no non-zero
moment has the mean 0, as has one with such a variable that is in none. Marks that collide only add work.
"""

import random
from functools import cached_property

import numpy as np

from sos.algebra import Polynomial
from sos.check.monomials import require_room
from sos.check.rules import BIT, SIGN, Rules, spans

_LOW = 31  # a mark's low bits are combined by XOR, and those above them by addition
_MASK = (1 << _LOW) - 1


def _quotients(marks: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """For each divisor and then each mark, the mark that a cofactor needs to give that product."""
    require_room(len(marks) * len(divisors), 0, 80)
    return (((marks & ~_MASK) - (divisors[:, None] & ~_MASK)) | ((marks ^ divisors[:, None]) & _MASK)).ravel()


class Support:
    def __init__(self, rules: Rules, monomials: np.ndarray) -> None:
        self.rules, self.monomials = rules, monomials
        self._bases: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def is_sparse(self, weight: Polynomial, rows: int) -> bool:
        """Whether it is quicker to search a basis of this size than to take all of it."""
        return 2 * self.monomials.shape[1] * len(weight.terms) <= rows

    def cofactors(self, weight: Polynomial, degree: int) -> np.ndarray:
        """Normal monomials of at most this degree, among them each m for which E[weight * m] is not 0."""
        if not self.is_sparse(weight, self.rules.count(degree)):
            return self.rules.basis(degree)
        _, monomials, marks = self._basis(degree)
        return monomials[:, _matches(self._wanted(weight), marks)[1]]

    def cells(self, weight: Polynomial, half: int) -> tuple[np.ndarray, np.ndarray]:
        """Pairs i <= j of rows of that basis, among them each for which E[weight * m_i * m_j] is not 0."""
        numbers, _, marks = self._basis(half)
        wanted = self._wanted(weight)
        k, j = _matches(_quotients(wanted, marks), marks)
        i, j = numbers[k // max(len(wanted), 1)], numbers[j]
        require_room(len(i) // 2, 2 * half, 300)
        return i[i <= j], j[i <= j]

    def _wanted(self, weight: Polynomial) -> np.ndarray:
        return np.unique(
            _quotients(self._marks(self.monomials), self._marks(self.rules.encode(weight.terms)))
        )

    def _basis(self, degree: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The numbers, monomials and marks of the rows whose variables allow a mean, sorted by mark."""
        if degree not in self._bases:
            rules, basis = self.rules, self.rules.basis(degree)
            vanish = (rules.powers.get(name) == SIGN or name in rules.switches for name in rules.names)
            allowed = np.array([True, *vanish])
            allowed[self.monomials] = True
            numbers = np.flatnonzero(allowed[basis].all(axis=0))
            order = np.argsort(marks := self._marks(basis[:, numbers]))
            self._bases[degree] = numbers[order], basis[:, numbers[order]], marks[order]
        return self._bases[degree]

    def _marks(self, monomials: np.ndarray) -> np.ndarray:
        require_room(monomials.shape[1], 4 * len(monomials), 100 + 10 * len(monomials))
        parts = self._variable_marks[monomials]
        return (parts & ~_MASK).sum(axis=0) | np.bitwise_xor.reduce(parts & _MASK, axis=0)

    @cached_property
    def _variable_marks(self) -> np.ndarray:
        """Sums of up to 2^10 of these stay below 2^62."""
        draw, kinds = random.Random(0).getrandbits, map(self.rules.powers.get, self.rules.names)
        marks = (draw(21) << _LOW if kind is None else 0 if kind == BIT else draw(_LOW) for kind in kinds)
        return np.array([0, *marks], np.int64)


def _matches(wanted: np.ndarray, ascending: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs (k, j) with wanted[k] == ascending[j]."""
    starts = np.searchsorted(ascending, wanted)
    counts = np.searchsorted(ascending, wanted, "right") - starts
    require_room(int(counts.sum()), 0, 30)
    return spans(starts, counts)
