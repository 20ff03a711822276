"""Many polynomials evaluated at many points, in floating point."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from sos.algebra import Polynomial
from sos.algebra.numbers import to_float
from sos.budget import afford
from sos.relaxation.ring import Ring, widen

_CHUNK = 1 << 19  # products held at once


@dataclass(frozen=True, eq=False)
class PolynomialBatch:
    """Polynomials 0..count-1 as one list of terms, sorted by owner. Each has at least one term."""

    monomials: np.ndarray  # (T, w), w >= 1
    coefficients: np.ndarray  # (T,)
    owners: np.ndarray  # (T,)
    count: int

    @staticmethod
    def single(monomials: np.ndarray, coefficients: np.ndarray) -> "PolynomialBatch":
        if not len(coefficients):
            monomials, coefficients = np.zeros((1, 1), np.int64), np.zeros(1)
        width = max(1, int(monomials.any(axis=0).sum()))
        return PolynomialBatch(
            widen(monomials, width), coefficients, np.zeros(len(coefficients), np.int64), 1
        )

    @staticmethod
    def of(polynomials: Sequence[Polynomial], ring: Ring) -> "PolynomialBatch":
        """The polynomials modulo the ring's rules. Equal monomials are not merged."""
        listed = [polynomial.terms for polynomial in polynomials]
        monomials, alive = ring.multiply(ring.encode(chain.from_iterable(terms or [()] for terms in listed)))
        floats = [to_float(value) for terms in listed for value in terms.values()]
        lengths = np.array([len(terms) for terms in listed], np.int64)
        owners = np.repeat(np.arange(len(listed)), np.maximum(lengths, 1))
        coefficients = np.zeros(len(owners))
        coefficients[lengths[owners] > 0] = floats
        return PolynomialBatch(
            widen(monomials, max(1, monomials.shape[1])), coefficients * alive, owners, len(listed)
        )

    def then(self, other: "PolynomialBatch") -> "PolynomialBatch":
        """These polynomials followed by the other's."""
        width = max(self.width, other.width)
        return PolynomialBatch(
            np.vstack([widen(self.monomials, width), widen(other.monomials, width)]),
            np.concatenate([self.coefficients, other.coefficients]),
            np.concatenate([self.owners, other.owners + self.count]),
            self.count + other.count,
        )

    def select(self, chosen: np.ndarray) -> "PolynomialBatch":
        """The polynomials picked by a mask."""
        kept, numbers = chosen[self.owners], np.cumsum(chosen) - 1
        return PolynomialBatch(
            self.monomials[kept], self.coefficients[kept], numbers[self.owners[kept]], chosen.sum()
        )

    def scaled(self, factors: np.ndarray) -> "PolynomialBatch":
        return PolynomialBatch(
            self.monomials, self.coefficients * factors[self.owners], self.owners, self.count
        )

    @property
    def width(self) -> int:
        return self.monomials.shape[1]

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.searchsorted(self.owners, np.arange(self.count))

    @cached_property
    def _columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.monomials.T, np.intp)

    @cached_property
    def _absolute(self) -> "PolynomialBatch":
        return PolynomialBatch(self.monomials, np.abs(self.coefficients), self.owners, self.count)

    @cached_property
    def heights(self) -> np.ndarray:
        """Each polynomial's largest coefficient, the constant aside; 1 for a constant."""
        heights = np.zeros(self.count)
        np.maximum.at(heights, self.owners, np.abs(self.coefficients) * (self.monomials[:, -1] > 0))
        return np.where(heights > 0, heights, 1.0)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """The (k, count) values at (k, n) points."""
        if not self.count or not len(points):
            return np.zeros((len(points), self.count))
        step = max(1, _CHUNK // len(self.owners))
        if len(points) > step:
            return np.vstack([self(points[i : i + step]) for i in range(0, len(points), step)])
        table = np.ones((points.shape[1] + 1, len(points)))
        table[1:] = points.T
        products = table.take(self._columns[0], axis=0)
        for column in self._columns[1:]:
            products *= table.take(column, axis=0)
        if self.count == 1:
            return (self.coefficients @ products)[:, None]
        products *= self.coefficients[:, None]
        return (products if self.count == len(products) else np.add.reduceat(products, self._starts)).T

    def sizes(self, points: np.ndarray) -> np.ndarray:
        """The sums of the terms' absolute values, to which rounding errors are proportional."""
        return self._absolute(np.abs(points))

    @cached_property
    def derivative(self) -> "Derivative":
        afford("the local search", 1e-7 * self.monomials.size, (60 + 10 * self.width) * self.monomials.size)
        # A power gives one term, at its first factor, and not one for each factor.
        term, place = np.nonzero(np.diff(self.monomials, axis=1, prepend=0))
        stride = int(self.monomials.max(initial=0)) + 1
        codes = self.owners[term] * stride + self.monomials[term, place]
        order = np.argsort(codes, kind="stable")
        term, place, codes = term[order], place[order], codes[order]
        is_first = np.diff(codes, prepend=-1) != 0
        others = np.arange(self.width - 1)
        rest = self.monomials[term[:, None], others + (others >= place[:, None])]
        powers = 1 + np.count_nonzero(rest == self.monomials[term, place][:, None], axis=1)
        partials = PolynomialBatch(
            widen(rest, max(1, self.width - 1)),
            self.coefficients[term] * powers,
            np.cumsum(is_first) - 1,
            is_first.sum(),
        )
        return Derivative(partials, codes[is_first] // stride, codes[is_first] % stride - 1)


@dataclass(frozen=True, eq=False)
class Derivative:
    """The non-zero partial derivatives: number p is that of polynomial `parents[p]` by `variables[p]`."""

    partials: PolynomialBatch
    parents: np.ndarray
    variables: np.ndarray  # counted from 0


def scatter(values: np.ndarray, places: np.ndarray, size: int) -> np.ndarray:
    """Add the columns of a (k, P) array into the given places of a (k, size) array."""
    flat = (np.arange(len(values))[:, None] * size + places).ravel()
    return np.bincount(flat, values.ravel(), len(values) * size).reshape(len(values), size).astype(float)
