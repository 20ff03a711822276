"""A problem's rewrite rules, and arithmetic on monomials modulo them.

A rule is an equality of the problem, up to a non-zero factor, of one of these forms:

    x^2 = 1,  x^2 = x,  x^3 = x     the first such equality of each variable
    x*y = 0                         x and y differ, and neither has the rule x^2 = 1
    x*z = x                         x has no rule of the first form; z^2 = z, and z is in no rule x*y = 0

Rewriting a monomial subtracts a multiple of an equality whose degree is no higher than the monomial's,
so an identity modulo the rules is a true identity of the same degree. The side conditions make the
result independent of the order of rewriting, so every multiple of a rule has the normal form 0.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np

from sos.algebra import Monomial, Polynomial, Problem
from sos.algebra.dense import TensorForm
from sos.algebra.names import shorten, shown
from sos.algebra.polynomial import monomial_text
from sos.certificate.limits import spend
from sos.check.monomials import joined, keys, require_room, sort_factors
from sos.errors import InputError

SIGN, BIT, TERNARY = (2, 0), (2, 1), (3, 1)  # (a, b) for the rule x^a = x^b


@dataclass(frozen=True, eq=False)
class TermArrays:
    """Terms of several polynomials: term k is `values[k] * monomials[:, k]`, of polynomial `owners[k]`."""

    monomials: np.ndarray
    values: np.ndarray  # of Rational
    owners: np.ndarray

    def select(self, chosen: np.ndarray) -> "TermArrays":
        return TermArrays(self.monomials[:, chosen], self.values[chosen], self.owners[chosen])


def concatenate(parts: list[TermArrays]) -> TermArrays:
    return TermArrays(
        joined([part.monomials for part in parts]),
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.owners for part in parts]),
    )


class Rules:
    """The rules of a problem if `reduced`, else none. Variables are numbered from 1."""

    def __init__(self, problem: Problem, reduced: bool) -> None:
        self.names = problem.variables
        self.base = len(self.names) + 1
        self.dtype = np.int16 if self.base < 2**15 else np.int32
        self.numbers = {name: number for number, name in enumerate(self.names, 1)}
        self.powers: dict[str, tuple[int, int]] = {}
        self.switches: set[str] = set()  # each z of a rule x*z = x
        self.used: dict[int, tuple[Monomial, Monomial | None]] = {}  # constraint: (left, right or None for 0)
        zero_pairs, switches = self._recognise(problem) if reduced else ([], [])
        self._zero_pairs, self._switches = self._codes(zero_pairs, True), self._codes(switches, False)
        self._governed = {
            rule: np.array([False, *(self.powers.get(name) == rule for name in self.names)])
            for rule in set(self.powers.values())
        }
        self._levels = [np.zeros((0, 1), self.dtype)]

    @property
    def are_signs(self) -> bool:
        return all(self.powers.get(name) == SIGN for name in self.names)

    def _recognise(self, problem: Problem) -> tuple[list[Monomial], list[Monomial]]:
        products: dict[int, Monomial] = {}
        binomials: dict[int, tuple[Monomial, Monomial]] = {}
        for number, item in enumerate(problem.system):
            terms = item.polynomial.terms if item.is_equality and not item.is_mean else {}
            if len(terms) == 1:
                (products[number],) = terms
            elif len(terms) == 2:
                (left, a), (right, b) = terms.items()
                if a == -b:
                    binomials[number] = (right, left) if len(right) > len(left) else (left, right)

        for number, (left, right) in binomials.items():
            rule = len(left), len(right)
            is_power = rule in (SIGN, BIT, TERNARY) and len(set(left + right)) == 1
            if is_power and self.powers.setdefault(left[0], rule) == rule:
                self.used[number] = binomials[number]

        zero_pairs: list[Monomial] = []
        signs = {name for name, rule in self.powers.items() if rule == SIGN}
        for number, left in products.items():
            if len(left) == 2 and left[0] != left[1] and signs.isdisjoint(left):
                zero_pairs.append(left)
                self.used[number] = left, None

        switches: list[Monomial] = []
        paired = set(chain.from_iterable(zero_pairs))
        for number, (left, right) in binomials.items():
            if len(right) == 1 and len(left) == 2 and right[0] in left:
                x, z = left if left[0] == right[0] else left[::-1]
                if x not in self.powers and self.powers.get(z) == BIT and z not in paired:
                    switches.append((x, z))
                    self.switches.add(z)
                    self.used[number] = left, right
        return zero_pairs, switches

    def _codes(self, pairs: list[Monomial], unordered: bool) -> np.ndarray:
        numbers = np.fromiter(map(self.numbers.__getitem__, chain.from_iterable(pairs)), np.int64)
        table = numbers.reshape(-1, 2)
        return keys((np.sort(table, axis=1) if unordered else table).T, self.base)

    def encode(self, monomials: Collection[Monomial]) -> np.ndarray:
        """Named monomials as an array, without rewriting."""
        lengths = np.fromiter(map(len, monomials), np.int64, len(monomials))
        width = int(lengths.max(initial=0))
        require_room(len(monomials), width, 500 + 50 * width)
        try:
            factors = np.fromiter(map(self.numbers.__getitem__, chain.from_iterable(monomials)), self.dtype)
        except KeyError as error:
            raise InputError(f"Malformed certificate: {error} is not a declared variable.") from None
        array = np.zeros((width, len(monomials)), self.dtype)
        array.T[np.arange(width) < lengths[:, None]] = factors
        sort_factors(array)
        return array

    def terms(self, polynomials: Sequence[Polynomial]) -> TermArrays:
        """The terms of the polynomials, in order and without rewriting."""
        listed = [polynomial.coefficients for polynomial in polynomials]
        parts = [self.encode([])]
        for are_arrays, group in groupby(polynomials, lambda polynomial: isinstance(polynomial, TensorForm)):
            run = list(group)
            parts += (
                map(self._encode_form, run)
                if are_arrays
                else [self.encode([m for p in run for m in p.terms])]
            )
        return TermArrays(
            joined(parts),
            np.fromiter(chain.from_iterable(listed), object),
            np.repeat(np.arange(len(listed)), np.fromiter(map(len, listed), np.int64)),
        )

    def _encode_form(self, form: Polynomial) -> np.ndarray:
        assert isinstance(form, TensorForm)
        require_room(form.factors.shape[1], form.degree)
        array = self.encode([(letter,) for letter in form.letters])[0][form.factors]
        sort_factors(array)
        return array

    def text(self, monomial: np.ndarray) -> str:
        return shorten(shown(monomial_text(tuple(self.names[k - 1] for k in monomial if k))))

    def product(self, *factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The normal forms of the column-by-column products, and a mask of those that are not 0."""
        monomials = np.vstack(factors)
        passes = len(monomials) * (1 + len(self._governed))
        spend(20_000 + 5000 * passes + monomials.shape[1] * (30 + 6 * passes))
        sort_factors(monomials)
        width, count = monomials.shape
        alive = np.ones(count, bool)
        if not count:
            return monomials, alive
        if len(self._zero_pairs) or len(self._switches):
            require_room(count, width * width // 4, 15 * width * width)
            spend(100_000 * width)
            for gap in range(1, width):
                lower, upper = monomials[:-gap], monomials[gap:]
                alive &= ~self._among(self._zero_pairs, lower, upper).any(axis=0)
        for (a, b), governed in self._governed.items():
            for start in range(width - a + 1):
                runs = np.flatnonzero(monomials[start] == monomials[start + a - 1])  # columns with x^a here
                monomials[start : start + a - b, runs[governed[monomials[start, runs]]]] = 0
        if len(self._switches):
            for gap in range(1, width):
                lower, upper = monomials[:-gap], monomials[gap:]
                upper[self._among(self._switches, lower, upper)] = 0
                lower[self._among(self._switches, upper, lower)] = 0
        if self._governed:
            sort_factors(monomials)
        return monomials, alive

    def _among(self, codes: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.isin(first.astype(np.int64) * self.base + second, codes)

    def is_normal(self, monomials: np.ndarray) -> np.ndarray:
        normal, alive = self.product(monomials)
        return alive & (normal == monomials).all(axis=0)

    def basis(self, degree: int) -> np.ndarray:
        """All normal monomials of at most this degree, lowest degree first."""
        return joined(self._by_degree(degree))

    def count(self, degree: int) -> int:
        return sum(level.shape[1] for level in self._by_degree(degree))

    def _by_degree(self, degree: int) -> list[np.ndarray]:
        """A divisor of a normal monomial is normal, so each is a shorter one times its last factor."""
        while len(self._levels) <= degree:
            stems = self._levels[-1]
            least = stems[-1].astype(np.int64) if len(stems) else np.ones(1, np.int64)
            require_room(int((self.base - least).sum()), 8 * len(self._levels), 30)
            stem, last = spans(least, self.base - least)
            grown = np.vstack([stems[:, stem], last.astype(self.dtype)])
            self._levels.append(grown[:, self.is_normal(grown)])
        return self._levels[: degree + 1]


def spans(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs (k, j) with starts[k] <= j < starts[k] + counts[k], as two arrays."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(counts) + counts)[owners]
