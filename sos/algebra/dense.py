"""The form of a matrix or tensor, kept as arrays. Its dictionary of terms is made only if it is read."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from sos.algebra.numbers import ONE, Rational
from sos.algebra.polynomial import Polynomial
from sos.algebra.squares import Coefficients


class TensorForm(Polynomial):
    """Term k is `numerators[k] / denominator` times the `letters` that column k of `factors` numbers.

    The letters are in text order. Each column ascends, the columns ascend too, and there is at least one.
    Numerators are not zero. They are Python's integers, or rationals where no short denominator is known.
    """

    def __init__(
        self, letters: list[str], factors: np.ndarray, numerators: np.ndarray, denominator: int
    ) -> None:
        self.letters, self.factors, self.numerators, self.denominator = (
            letters,
            factors,
            numerators,
            denominator,
        )
        self._addends = self.squares = None
        factors.flags.writeable = numerators.flags.writeable = False

    @cached_property
    def _terms(self) -> Coefficients:  # type: ignore[override]
        return self._listed()

    def _listed(self) -> Coefficients:
        monomials = zip(*np.array(self.letters, object)[self.factors].tolist(), strict=True)
        return dict(zip(monomials, self.coefficients, strict=True))

    @cached_property
    def coefficients(self) -> np.ndarray:
        values = self.numerators * (ONE / self.denominator)
        values.flags.writeable = False
        return values

    def is_well_formed(self) -> bool:
        """Whether the arrays are as described, and any dictionary that was made from them still agrees."""
        factors, steps = self.factors, np.diff(self.factors.astype(np.int64), axis=1)
        if not (
            factors.size and self.numerators.shape == factors.shape[1:] and self.numerators.dtype == object
        ):
            return False
        first_steps = steps[(steps != 0).argmax(axis=0), np.arange(steps.shape[1])]
        return (
            self.letters == sorted(set(self.letters))
            and 0 <= factors.min() <= factors.max() < len(self.letters)
            and bool((factors[1:] >= factors[:-1]).all() and (first_steps > 0).all())
            and ("_terms" not in vars(self) or self._terms == self._listed())
        )

    def numbered(self, numbers: Mapping[str, int], dtype: Any) -> np.ndarray:
        """`factors` in another numbering of the variables, and no longer ascending."""
        return np.array([numbers[letter] for letter in self.letters], dtype)[self.factors]

    @property
    def term_degrees(self) -> Collection[int]:
        return [self.degree] * len(self.numerators)

    @property
    def degree(self) -> int:
        return len(self.factors)

    @cached_property
    def scale(self) -> Rational:
        return max(self.numerators.max(), -self.numerators.min()) * (ONE / self.denominator)

    def names(self) -> set[str]:
        return set(self.letters)

    def typed_squares(self) -> tuple[list[tuple[Rational, Polynomial]], Rational] | None:
        return super().typed_squares() if np.array_equal(self.factors[::2], self.factors[1::2]) else None

    def evaluate(self, point: Mapping[str, Any]) -> Rational:
        """By Horner's rule, and in integers if the point has one denominator."""
        scale = max(Rational(point[letter]).q for letter in self.letters)
        scaled = (Rational(point[letter]) * scale for letter in self.letters)
        coordinates = np.fromiter((int(x.p) if x.q == 1 else x for x in scaled), object)
        totals, factors = self.numerators, self.factors
        while len(factors):
            totals, factors = totals * coordinates[factors[-1]], factors[:-1]
            starts = np.flatnonzero(np.append(True, (factors[:, 1:] != factors[:, :-1]).any(axis=0)))
            totals, factors = np.add.reduceat(totals, starts), factors[:, starts]
        return totals[0] * (ONE / self.denominator / scale**self.degree)

    def __neg__(self) -> Polynomial:
        return TensorForm(self.letters, self.factors, -self.numerators, self.denominator)

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorForm, (self.letters, self.factors, self.numerators, self.denominator)
