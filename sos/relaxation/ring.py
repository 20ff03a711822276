"""Monomials in bulk, modulo a problem's rewrite rules.

An array of monomials has one row for each: its factors in ascending order, as variable numbers counted
from 1, padded with zeros on the left. At width 4, x1^2*x3 is (0, 1, 1, 3).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, combinations

import numpy as np

from sos.algebra import Monomial, Polynomial, Problem
from sos.algebra.dense import TensorForm
from sos.algebra.numbers import to_floats
from sos.budget import TooLarge, checkpoint
from sos.relaxation.domain import Kind, recognise

_DENSE_LOOKUP = 1 << 26  # entries of a table indexed by pairs of variables


def degrees(monomials: np.ndarray) -> np.ndarray:
    return np.count_nonzero(monomials, axis=1)


def widen(monomials: np.ndarray, width: int) -> np.ndarray:
    """The same monomials at another width, which must hold them."""
    missing = width - monomials.shape[1]
    if missing <= 0:
        return monomials[:, -missing:]
    return np.hstack([np.zeros((len(monomials), missing), monomials.dtype), monomials])


def evaluate(monomials: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The (k, m) values of m monomials at k points, given as a (k, n) array."""
    padded = np.hstack([np.ones((len(points), 1), points.dtype), points])
    values = np.ones((len(points), len(monomials)), points.dtype)
    for column in monomials.T:
        values = values * padded[:, column]
    return values


def _sort(columns: list[np.ndarray]) -> None:
    """Sort each row by a network of whole-column comparisons, much faster than sorting short rows."""
    for last in range(1, len(columns)):
        for i in range(last, 0, -1):
            left, right = columns[i - 1], columns[i]
            columns[i - 1], columns[i] = np.minimum(left, right), np.maximum(left, right)


@cache
def _rank_tables(count: int, width: int) -> np.ndarray:
    """Row k holds C(v + k, k + 1) for each variable number v, modulo 2^64."""
    tables = np.empty((width, count + 1), np.int64)
    row = np.arange(count + 1, dtype=np.int64)
    for k in range(width):
        tables[k], row = row, np.cumsum(row)
    return tables


class _PairSet:
    """A set of ordered pairs of variable numbers, queried by whole arrays."""

    def __init__(self, pairs: np.ndarray, count: int) -> None:
        self.stride = count + 1
        self.codes = pairs[:, 0] * self.stride + pairs[:, 1]
        self.table = None
        if self.stride**2 <= _DENSE_LOOKUP:
            self.table = np.zeros(self.stride**2, bool)
            self.table[self.codes] = True

    def holds(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        codes = first.astype(np.int64) * self.stride + second
        return np.isin(codes, self.codes) if self.table is None else self.table[codes]


@dataclass(frozen=True, eq=False)
class Terms:
    """A polynomial as arrays: distinct normal monomials and their exact coefficients."""

    monomials: np.ndarray
    exact: np.ndarray  # of Rational

    @cached_property
    def floats(self) -> np.ndarray:
        return to_floats(self.exact)


class Ring:
    """Polynomial arithmetic on arrays, for one problem."""

    def __init__(self, problem: Problem) -> None:
        self.names = problem.variables
        self.count = len(self.names)
        self.domain = recognise(problem)
        self.dtype = np.int16 if self.count < 2**15 else np.int32
        self._numbers = {name: i for i, name in enumerate(self.names, 1)}
        self._kinds = np.concatenate([[Kind.FREE], self.domain.kinds]).astype(np.int8)
        self._present = set(self.domain.kinds.tolist())
        zero_pairs, switches = np.sort(self.domain.zero_pairs, axis=1) + 1, self.domain.switches + 1
        self._zero_pairs = _PairSet(zero_pairs, self.count) if len(zero_pairs) else None
        self._switches = _PairSet(switches, self.count) if len(switches) else None

    def multiply(self, *factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Row-by-row products in normal form, and a mask of those that are not zero."""
        columns = [np.ascontiguousarray(column) for factor in factors for column in factor.T]
        alive = np.ones(len(factors[0]), bool)
        if not columns:
            return factors[0], alive
        _sort(columns)
        if self._zero_pairs:
            for left, right in combinations(columns, 2):
                alive &= ~self._zero_pairs.holds(left, right)
        if self._present - {Kind.FREE}:
            self._cancel(columns)
            _sort(columns)
        return np.array(columns).T, alive

    def _cancel(self, columns: list[np.ndarray]) -> None:
        """Replace by 0 the factors that the rules remove from sorted rows."""
        for i in range(1, len(columns)):
            repeats = np.flatnonzero((columns[i] == columns[i - 1]) & (columns[i] != 0))
            kinds = self._kinds[columns[i][repeats]]
            signs = repeats[kinds == Kind.SIGN]
            columns[i][signs] = columns[i - 1][signs] = 0
            columns[i - 1][repeats[kinds == Kind.BIT]] = 0
            if i > 1 and Kind.TERNARY in self._present:
                cubes = repeats[(kinds == Kind.TERNARY) & (columns[i - 2][repeats] == columns[i][repeats])]
                columns[i - 2][cubes] = columns[i - 1][cubes] = 0
        if self._switches:
            for left, right in combinations(columns, 2):
                right[self._switches.holds(left, right)] = 0
                left[self._switches.holds(right, left)] = 0

    def keys(self, monomials: np.ndarray, width: int) -> np.ndarray:
        """One integer for each monomial: its rank among all those of degree at most `width`.

        The constant has rank 0. Ranks past 2^63 wrap around and serve as hashes; a collision could only
        spoil a certificate, which the checker would reject.
        """
        tables = _rank_tables(self.count, width)
        keys = np.zeros(len(monomials), np.int64)
        for table, column in zip(tables[::-1], monomials.T[::-1], strict=False):
            keys += table[column]
        return keys

    def basis(self, degree: int, variables: Sequence[int] | None = None, limit: float = np.inf) -> np.ndarray:
        """The normal monomials of at most this degree, lowest degree first, in variables counted from 1.

        Raises TooLarge once there are more than `limit`.
        """
        chosen = np.arange(1, self.count + 1) if variables is None else np.sort(variables)
        letters = chosen.astype(self.dtype)
        levels = [np.zeros((1, 0), self.dtype)]
        total = 1
        for size in range(1, degree + 1):
            grown = []
            step = max(1, (1 << 20) // max(1, len(letters)))
            for start in range(0, len(levels[-1]), step):
                checkpoint("listing the monomials")
                stems = levels[-1][start : start + step]
                stem, letter = np.nonzero(widen(stems, size)[:, -1:] <= letters)
                products, alive = self.multiply(stems[stem], letters[letter, None])
                grown.append(products[alive & (products[:, 0] != 0)])
                total += len(grown[-1])
                if total > limit:
                    raise TooLarge("monomials")
            levels.append(np.vstack(grown) if grown else np.zeros((0, size), self.dtype))
        return np.vstack([widen(level, degree) for level in levels])

    def encode(self, monomials: Iterable[Monomial]) -> np.ndarray:
        """Named monomials as an array, not yet in normal form."""
        listed = list(monomials)
        lengths = np.fromiter(map(len, listed), np.int64, len(listed))
        width = int(lengths.max(initial=0))
        array = np.zeros((len(listed), width), self.dtype)
        factors = map(self._numbers.__getitem__, chain.from_iterable(listed))
        array[np.arange(width) < lengths[:, None]] = np.fromiter(factors, self.dtype, int(lengths.sum()))
        return np.sort(array, axis=1)

    def decode(self, monomials: np.ndarray) -> list[Monomial]:
        return [tuple(sorted([self.names[i - 1] for i in row if i])) for row in monomials.tolist()]

    def terms(self, polynomial: Polynomial) -> Terms:
        """The normal form of a polynomial."""
        if isinstance(polynomial, TensorForm):
            monomials, alive = self.multiply(polynomial.numbered(self._numbers, self.dtype).T)
        else:
            monomials, alive = self.multiply(self.encode(polynomial.terms))
        exact = np.fromiter(polynomial.coefficients, object, len(alive))[alive]
        monomials = monomials[alive]
        keys = self.keys(monomials, monomials.shape[1])
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) < len(keys):
            totals = np.zeros(len(first), object)
            np.add.at(totals, inverse, exact)
            kept = totals.astype(bool)
            return Terms(monomials[first][kept], totals[kept])
        return Terms(monomials, exact)

    def terms_of_each(self, polynomials: Sequence[Polynomial]) -> list[Terms]:
        """The same for many at once. Only one that a rule changes is treated apart."""
        tables = [polynomial.terms for polynomial in polynomials]
        given = self.encode(chain.from_iterable(tables))
        monomials, alive = self.multiply(given)
        exact = np.fromiter(chain.from_iterable(table.values() for table in tables), object, len(alive))
        changes = np.cumsum(np.append(0, ~alive | (monomials != given).any(axis=1))).tolist()
        found, start = [], 0
        for polynomial in polynomials:
            own = slice(start, start := start + len(polynomial.terms))
            if changes[own.start] < changes[own.stop]:
                found.append(self.terms(polynomial))
            else:
                found.append(Terms(widen(given[own], max(map(len, polynomial.terms), default=0)), exact[own]))
        return found

    def polynomial(self, monomials: np.ndarray, coefficients: Iterable[object]) -> Polynomial:
        return Polynomial.from_terms(zip(self.decode(monomials), coefficients, strict=True))
