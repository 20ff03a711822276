"""Linear functionals on polynomials, read off in bulk. Values are floats, or Rationals in object arrays."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sos.algebra.numbers import ONE, ZERO, to_floats
from sos.algebra.polynomial import monomial_text
from sos.budget import TooLarge
from sos.errors import InputError, LimitError
from sos.relaxation.ring import Ring, Terms, degrees, evaluate, widen

_BATCH = 1 << 20  # products of monomials formed at once
MAX_ROWS = 12_000
MAX_MOMENTS = 20_000_000


def as_floats(values: np.ndarray) -> np.ndarray:
    return to_floats(values.ravel()).reshape(values.shape) if values.dtype == object else values


def linear_monomials(ring: Ring) -> np.ndarray:
    """Each variable as a monomial, in order."""
    return np.arange(1, ring.count + 1, dtype=ring.dtype)[:, None]


def limited_basis(ring: Ring, degree: int, limit: int, variables: Sequence[int] | None = None) -> np.ndarray:
    try:
        return ring.basis(degree, variables, limit)
    except TooLarge:
        raise LimitError(
            f"There are more than {limit:,} monomials of degree at most {degree} here. "
            "Ask for a lower degree, fewer variables or single moments."
        ) from None


class MomentMap(ABC):
    """A value for each normal monomial of `ring`."""

    ring: Ring
    is_exact: bool
    complete = True

    @abstractmethod
    def normal(self, monomials: np.ndarray, strict: bool) -> np.ndarray:
        """The moments of normal monomials. An unknown one is an error if `strict`, else NaN."""

    def listed(self, degree: int) -> tuple[np.ndarray, np.ndarray]:
        """The normal monomials up to this degree whose moments are known, and those moments."""
        monomials = limited_basis(self.ring, degree, MAX_MOMENTS)
        values = self.normal(monomials, strict=False)
        known = slice(None) if self.is_exact else ~np.isnan(values)
        return monomials[known], values[known]

    def zeros(self, shape: int | tuple[int, int]) -> np.ndarray:
        return np.full(shape, ZERO, object) if self.is_exact else np.zeros(shape)

    def products(self, *factors: np.ndarray, strict: bool = True) -> np.ndarray:
        """The moments of row-by-row products."""
        monomials, alive = self.ring.multiply(*factors)
        values = self.zeros(len(alive))
        values[alive] = self.normal(monomials[alive], strict)
        return values

    def table(self, left: np.ndarray, right: np.ndarray, strict: bool = True) -> np.ndarray:
        """The matrix of E[left_i * right_j]."""
        matrix, step = self.zeros((len(left), len(right))), max(1, _BATCH // max(1, len(right)))
        for start in range(0, len(left), step):
            part = left[start : start + step]
            factors = np.repeat(part, len(right), axis=0), np.tile(right, (len(part), 1))
            matrix[start : start + step] = self.products(*factors, strict=strict).reshape(len(part), -1)
        return matrix

    def mean(self, terms: Terms) -> Any:
        total = (terms.exact if self.is_exact else terms.floats) @ self.products(terms.monomials)
        return total + ZERO if self.is_exact else float(total)


class Listed(MomentMap):
    """Moments from a list. The others are 0, or unknown if the list is not `complete`."""

    def __init__(self, ring: Ring, monomials: np.ndarray, values: np.ndarray, complete: bool = True) -> None:
        self.ring, self.monomials, self.values, self.complete = ring, monomials, values, complete
        self.is_exact = values.dtype == object

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        keys = self.ring.keys(self.monomials, self.monomials.shape[1])
        order = np.argsort(keys)
        return keys[order], self.values[order]

    def normal(self, monomials: np.ndarray, strict: bool) -> np.ndarray:
        (keys, listed), width = self._index, self.monomials.shape[1]
        values, found = self.zeros(len(monomials)), np.zeros(len(monomials), bool)
        if len(keys):
            wanted = self.ring.keys(monomials, width)
            places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            found = (keys[places] == wanted) & ~monomials[:, : max(0, monomials.shape[1] - width)].any(axis=1)
            values[found] = listed[places[found]]
        if not self.complete and not found.all():
            if strict:
                name = monomial_text(self.ring.decode(monomials[~found][:1])[0])
                raise InputError(
                    f"The moment of {name} is unknown: a sparse relaxation has only the moments in "
                    'its blocks. See E.moments() for those, or solve with sparsity="none".'
                )
            values[~found] = np.nan
        return values

    def listed(self, degree: int) -> tuple[np.ndarray, np.ndarray]:
        if self.complete:
            return super().listed(degree)
        kept = degrees(self.monomials) <= degree
        return self.monomials[kept], self.values[kept]


class Atoms(MomentMap):
    """The moments of a distribution on a few points."""

    def __init__(self, ring: Ring, weights: np.ndarray, points: np.ndarray) -> None:
        self.ring, self.weights, self.points = ring, weights, points
        self.is_exact = weights.dtype == object

    def normal(self, monomials: np.ndarray, strict: bool) -> np.ndarray:
        values, step = self.zeros(len(monomials)), max(1, _BATCH // max(1, len(monomials)))
        for start in range(0, len(self.weights), step):
            values += self.weights[start : start + step] @ evaluate(
                monomials, self.points[start : start + step]
            )
        return values


class InnerProducts(MomentMap):
    """Degree 2 on signs, as in `Vectors`. Floats need no denominator."""

    def __init__(self, ring: Ring, vectors: np.ndarray, denominator: int | None = None) -> None:
        self.ring, self.vectors, self.denominator = ring, vectors, denominator
        self.is_exact = denominator is not None

    def normal(self, monomials: np.ndarray, strict: bool) -> np.ndarray:
        (i, j), unit = widen(monomials, 2).T, self.denominator or 1
        columns = self.vectors.T.astype(object if unit >= 2**62 else self.vectors.dtype, copy=False)
        totals = sum((column[i] * column[j] for column in columns), np.zeros(len(i), columns.dtype))
        totals[i == j] = unit
        return totals.astype(object) * (ONE / unit) if self.is_exact else totals


class Weighted(MomentMap):
    """The functional p -> E[weight * p]."""

    def __init__(self, parent: MomentMap, weight: Terms) -> None:
        self.parent, self.weight = parent, weight
        self.ring, self.is_exact, self.complete = parent.ring, parent.is_exact, parent.complete

    def normal(self, monomials: np.ndarray, strict: bool) -> np.ndarray:
        coefficients = self.weight.exact if self.is_exact else self.weight.floats
        values, step = self.zeros(len(monomials)), max(1, _BATCH // max(1, len(monomials)))
        for start in range(0, len(coefficients), step):
            table = self.parent.table(self.weight.monomials[start : start + step], monomials, strict)
            values += coefficients[start : start + step] @ table
        return values


def rounded(functional: MomentMap) -> MomentMap:
    """The same functional in floating point."""
    if not functional.is_exact:
        return functional
    if isinstance(functional, Listed):
        return Listed(functional.ring, functional.monomials, as_floats(functional.values))
    if isinstance(functional, Atoms):
        return Atoms(functional.ring, as_floats(functional.weights), as_floats(functional.points))
    if isinstance(functional, InnerProducts):
        root = math.isqrt((functional.denominator or 1) << 128)
        return InnerProducts(
            functional.ring, ((functional.vectors.astype(object) << 64) / root).astype(float)
        )
    assert isinstance(functional, Weighted)
    return Weighted(rounded(functional.parent), functional.weight)


def mean_and_second(functional: MomentMap, with_second: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """E[x] and E[x x'] for rounding. Unknown means count as 0, and unknown pairs as uncorrelated."""
    letters = linear_monomials(functional.ring)
    mean = np.nan_to_num(functional.products(letters, strict=False))
    if not with_second:
        return mean, None
    second = functional.table(letters, letters, strict=False)
    return mean, np.where(np.isnan(second), np.outer(mean, mean), second)
