"""The parts of a certificate. They hold exact data and judge nothing: that is the checker's job."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from sos.algebra import Polynomial, Rational, to_rational
from sos.algebra.numbers import ONE
from sos.certificate.limits import require_numbers, require_size, spend
from sos.certificate.values import write_number

FORMAT, VERSIONS = "sos-certificate", (1, 2)

ClaimKind = Literal["upper_bound", "lower_bound", "infeasible", "no_bound", "pseudo_expectation"]


def newer_key(data: dict[str, Any]) -> str | None:
    """A key of a certificate's JSON object that version 1 lacks."""
    squares = data["squares"] if isinstance(data.get("squares"), list) else []
    grams = (square.get("gram") for square in squares if isinstance(square, dict))
    if any(isinstance(gram, dict) and "sparse" in gram for gram in grams):
        return "sparse"
    return next((key for key in ("optimum", "vectors", "products", "denominator") if key in data), None)


@dataclass(frozen=True)
class Claim:
    kind: ClaimKind
    value: Fraction | None = None

    def to_dict(self) -> dict[str, str]:
        value = {} if self.value is None else {"value": write_number(to_rational(self.value))}
        return {"kind": self.kind, **value}


@dataclass(frozen=True, eq=False)
class ExactMatrix:
    """The square matrix `scale * integers`, plus `values[k]` in cell (`rows[k]`, `columns[k]`).

    The integers carry the bulk of a large Gram matrix, and the listed cells the few rationals that
    make its identity exact. A cell is listed at most once; (i, j) and (j, i) are different cells.
    """

    integers: np.ndarray  # (N, N) int64
    scale: Rational = ONE
    rows: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    columns: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    values: np.ndarray = field(default_factory=lambda: np.zeros(0, object))  # of Rational

    @staticmethod
    def from_rationals(matrix: np.ndarray) -> ExactMatrix:
        """From an (N, N) object array of Rational."""
        rows, columns = np.nonzero(matrix)
        return ExactMatrix(np.zeros(matrix.shape, np.int64), ONE, rows, columns, matrix[rows, columns])

    @property
    def size(self) -> int:
        return len(self.integers)

    def dense(self) -> ExactMatrix:
        return self

    def to_rationals(self) -> np.ndarray:
        matrix = self.integers.astype(object) * self.scale
        matrix[self.rows, self.columns] += self.values
        return matrix

    def times(self, factor: Rational) -> ExactMatrix:
        return ExactMatrix(self.integers, self.scale * factor, self.rows, self.columns, self.values * factor)


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """The symmetric matrix with `values[k]` in the cell (`rows[k]`, `columns[k]`) and in its mirror image.

    A cell is listed at most once, with its row no later than its column. The others are 0.
    """

    size: int
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray  # of Rational

    def dense(self) -> ExactMatrix:
        require_size(self.size)
        spend(self.size**2, 8 * self.size**2)
        off = self.rows != self.columns
        cells = np.append(self.rows, self.columns[off]), np.append(self.columns, self.rows[off])
        zeros = np.zeros((self.size, self.size), np.int64)
        return ExactMatrix(zeros, ONE, *cells, np.append(self.values, self.values[off]))

    def to_rationals(self) -> np.ndarray:
        require_numbers(self.size**2, 0)
        return self.dense().to_rationals()

    def times(self, factor: Rational) -> SparseMatrix:
        return SparseMatrix(self.size, self.rows, self.columns, self.values * factor)


@dataclass(frozen=True, eq=False)
class Square:
    """The sum of squares basis' * gram * basis, times the inequality numbered `constraint` if any.

    With a matrix inequality G, the term of cell (i, j) is multiplied by G[components[i], components[j]].
    """

    basis: Sequence[Polynomial]
    gram: ExactMatrix | SparseMatrix
    constraint: int | None = None
    components: Sequence[int] | None = None


@dataclass(frozen=True, eq=False)
class Identity:
    """Proof of a bound or refutation: target = sum of squares + sum of multipliers times equalities.

    With `reduced`, the two sides need only agree modulo the problem's rewrite rules.
    """

    squares: Sequence[Square] = ()
    multipliers: Mapping[int, Polynomial] = field(default_factory=dict)
    reduced: bool = False


@dataclass(frozen=True, eq=False)
class Moments:
    """A pseudo-expectation: E[monomials[k]] = numerators[k] / denominator.

    A row of `monomials` lists a monomial's factors in ascending order, as positions counted from 1 in
    the problem's variables, padded with zeros on the left: x1^2*x3 at degree 4 is (0, 1, 1, 3).
    With `reduced`, only monomials in normal form under the problem's rewrite rules are listed, the
    others follow from the rules, and a normal monomial that is not listed has the moment 0.
    """

    monomials: np.ndarray  # (m, degree) integers
    numerators: np.ndarray  # (m,) int64, or Python integers in an object array
    denominator: int
    reduced: bool = False

    def listed(self) -> Moments:
        return self


@dataclass(frozen=True, eq=False)
class Vectors:
    """A pseudo-expectation of degree 2 on signs, with a row of `integers` for 1 and then for each variable.

    For two different rows, E[a b] is their inner product over `denominator`. Each E[a^2] is 1.
    """

    integers: np.ndarray  # (n + 1, length) int64, or Python integers in an object array
    denominator: int

    def listed(self) -> Moments:
        size, largest = (
            len(self.integers),
            max(int(self.integers.max(initial=0)), -int(self.integers.min(initial=0))),
        )
        require_numbers(size**2, 2 * largest.bit_length())
        is_short = max(largest**2 * self.integers.shape[1], self.denominator) < 2**63
        rows = self.integers.astype(np.int64 if is_short else object)
        i, j = (np.append(0, side) for side in np.triu_indices(size, 1))
        numerators = (rows @ rows.T)[i, j]
        numerators[0] = self.denominator
        return Moments(np.column_stack([i, j]), numerators, self.denominator, reduced=True)


@dataclass(frozen=True, eq=False)
class Atom:
    weight: Rational
    point: Sequence[Rational]  # in the order of the problem's variables


@dataclass(frozen=True, eq=False)
class Points:
    """A distribution on true solutions, which is a pseudo-expectation of every degree."""

    atoms: Sequence[Atom]


@dataclass(frozen=True, eq=False)
class Curve:
    """Proof of `no_bound`: points x(t), feasible for all large t, along which the objective is unbounded."""

    coordinates: Sequence[Polynomial]  # in the variable "t", one for each of the problem's variables


@dataclass(frozen=True, eq=False)
class Functional:
    """Proof of `no_bound`: linear functionals that rule out a proof of any bound at this degree.

    Each step L has L[1] = 0, kills the equalities' multiples, and is PSD on the rows that earlier steps
    have left. Every step but the last has L[cost] = 0, so any proof's Gram matrices are orthogonal to
    L's matrices and the rows shrink to their kernels. The last has L[cost] < 0: an improving ray.
    """

    steps: Sequence[Moments]


@dataclass(frozen=True, eq=False)
class Optimum:
    """A bound's further claim: the solution `point` has the objective `value`, and no solution is better.

    Unless the bound equals `value`, it needs a `spacing`: the objective's values differ by its multiples.
    """

    value: Rational
    point: Sequence[Rational]
    spacing: Rational | None = None


@dataclass(frozen=True, eq=False)
class Denominator:
    """What a bound on a quotient also needs: a proof that its denominator is at least a positive number."""

    least: Rational
    proof: Identity


AnyProof = Identity | Moments | Vectors | Points | Curve | Functional
