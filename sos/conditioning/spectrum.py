"""The moment matrix M of a distribution: completeness of the base, and spectral richness."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import fmpq_mat

from sos.algebra import Monomial, Polynomial, Problem, Rational, to_rational
from sos.algebra.numbers import ONE, ZERO, to_float
from sos.certificate import Certificate, Claim, ExactMatrix, Moments
from sos.certificate.limits import clear_denominators, require_within
from sos.check import verify
from sos.check.definite import proves_definite
from sos.check.moments import Conditions, LinearMap
from sos.check.psd import is_psd
from sos.check.rules import Rules, TermArrays
from sos.conditioning.families import Distribution
from sos.conditioning.plain import decode
from sos.errors import LimitError

MAX_ROWS = 2000  # of M
MAX_FACTORS = 25_000_000  # cells of M, times the degree
MAX_CELLS = 8_000_000  # of a table of multiples
_EXACT_ROWS = 300  # up to here, exact inverses and singular tests are quick


def to_matrix(array: np.ndarray) -> fmpq_mat:
    return fmpq_mat(*array.shape, array.ravel().tolist())


def to_array(matrix: fmpq_mat) -> np.ndarray:
    return np.fromiter(matrix.entries(), object).reshape(matrix.nrows(), matrix.ncols())


def echelon(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The non-zero rows of the reduced row echelon form, and their pivot columns."""
    form, rank = to_matrix(array).rref()
    rows = to_array(form)[:rank]
    return rows, rows.astype(bool).argmax(axis=1) if rank else np.zeros(0, int)


class Span:
    """The polynomials of at most some degree in normal form, as vectors of coefficients."""

    def __init__(self, rules: Rules, degree: int) -> None:
        self.rules, self.monomials = rules, decode(rules, rules.basis(degree))
        self.places = {monomial: k for k, monomial in enumerate(self.monomials)}

    def __len__(self) -> int:
        return len(self.monomials)

    def locate(self, monomials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which monomials have a normal form that is not 0, and the places of those normal forms."""
        normal, alive = self.rules.product(monomials)
        return alive, np.array(
            [self.places[monomial] for monomial in decode(self.rules, normal[:, alive])], int
        )

    def columns(self, terms: TermArrays, count: int) -> np.ndarray:
        """One column for each of the `count` polynomials that own the terms."""
        alive, rows = self.locate(terms.monomials)
        table = np.full((len(self), count), ZERO, object)
        np.add.at(table, (rows, terms.owners[alive]), terms.values[alive])
        return table

    def polynomial(self, vector: np.ndarray) -> Polynomial:
        return Polynomial({self.monomials[k]: vector[k] for k in np.flatnonzero(vector)})


@dataclass(frozen=True, eq=False)
class Multiples:
    """Column s of `table` is the monomial `sources[s][1]` times the constraint numbered `sources[s][0]`."""

    table: np.ndarray
    sources: list[tuple[int, Monomial]]


class Spectrum:
    """M = E[v v'] for the monomials v of at most half the degree: all, or with `reduced` the normal ones."""

    def __init__(self, problem: Problem, degree: int, distribution: Distribution, reduced: bool) -> None:
        self.problem, self.degree, self.reduced = problem, degree, reduced
        self.base = [k for k in distribution.base if problem.system[k].polynomial.degree <= degree]
        base = Problem(constraints=[problem.system[k] for k in self.base], variables=problem.variables)
        conditions = Conditions(base, degree, reduced)
        self.rules = conditions.rules
        self.rule_numbers = {self.base[k] for k in self.rules.used}
        for half in range(degree // 2 + 1):
            size = self.rules.basis(half).shape[1]
            require_within(size, MAX_ROWS, "rows for conditioning")
            require_within(size * size * degree, MAX_FACTORS, "cells times degree for conditioning")
        self.span = Span(self.rules, degree // 2)

        products, labels, alive = conditions.cells(degree // 2)
        values = np.array(
            [distribution.moment(monomial) for monomial in decode(self.rules, products)], object
        )
        self.matrix = np.where(alive, values[labels], ZERO)
        self._floats = np.where(alive, np.array([to_float(value) for value in values])[labels], 0.0)
        normal = self.rules.is_normal(products)
        numerators, denominator = clear_denominators(list(values[normal]))
        moments = Moments(products[:, normal].T, np.array(numerators, object), denominator, reduced)
        if not verify(Certificate(base, degree, Claim("pseudo_expectation"), moments)):
            raise RuntimeError("The distribution's moments are not those of solutions. This is a bug in sos.")
        self.expectation = LinearMap(self.rules, degree, moments)

    def multiples(self, span: Span, degree: int, limit: int = MAX_CELLS) -> Multiples:
        """The multiples of at most this degree of the base's equalities, other than the rules."""
        system, sources = self.problem.system, []
        for number in self.base:
            if number not in self.rule_numbers and (room := degree - system[number].polynomial.degree) >= 0:
                sources += [(number, monomial) for monomial in decode(self.rules, self.rules.basis(room))]
                require_within(len(sources) * len(span), limit, "cells in the table of multiples")
        products = [Polynomial.monomial(monomial) * system[number].polynomial for number, monomial in sources]
        return Multiples(span.columns(self.rules.terms(products), len(sources)), sources)

    @cached_property
    def ideal(self) -> Multiples:
        """A basis of I_d, the span of the multiples of at most half the degree. It lies in M's kernel."""
        spanning = self.multiples(self.span, self.degree // 2)
        _, chosen = echelon(spanning.table)
        return Multiples(spanning.table[:, chosen], [spanning.sources[k] for k in chosen])

    @cached_property
    def kernel(self) -> np.ndarray:
        """A basis of M's kernel, in columns: that of I_d, followed by any more that are needed."""
        known = self.ideal.table
        rest = np.setdiff1d(np.arange(len(self.span)), echelon(known.T)[1])  # a complement of I_d
        if proves_definite(self._floats[np.ix_(rest, rest)][None])[0]:
            return known
        rows, pivots = echelon(self.matrix[np.ix_(rest, rest)])
        free = np.setdiff1d(np.arange(len(rest)), pivots)
        more = np.full((len(self.span), len(free)), ZERO, object)
        more[rest[pivots]] = -rows[:, free]
        more[rest[free], np.arange(len(free))] = ONE
        return np.hstack([known, more])

    @property
    def rank(self) -> int:
        return len(self.span) - self.kernel.shape[1]

    @property
    def witness(self) -> Polynomial | None:
        """A polynomial in M's kernel that is not in I_d; None when the base is complete."""
        more = self.kernel[:, len(self.ideal.sources) :]
        if not more.size:
            return None
        return self.span.polynomial(more[:, more.astype(bool).sum(axis=0).argmin()])

    @cached_property
    def dual(self) -> fmpq_mat:
        """W = (K'K)^-1 K' for the kernel K, so that K W projects onto the kernel and P = Id - K W."""
        kernel = to_matrix(self.kernel)
        return (kernel.transpose() * kernel).solve(kernel.transpose())

    @cached_property
    def richness(self) -> Rational:
        """A proved, positive lower bound t on M's least non-zero eigenvalue.

        M + t (2 K W - Id) has the eigenvalue t on the kernel and lambda - t elsewhere, so it is positive
        semidefinite exactly when t is a lower bound.
        """
        size = len(self.span)
        onto_kernel = to_array(to_matrix(self.kernel) * self.dual)
        reflection = onto_kernel + onto_kernel
        reflection[np.diag_indices(size)] -= 1
        for guess in self._guesses():
            with suppress(LimitError):
                if is_psd(ExactMatrix.from_rationals(self.matrix + guess * reflection)):
                    return guess
        # Floating point cannot see the eigenvalue. 1 / trace(M^+) is at most a factor rank M below it.
        require_within(size, _EXACT_ROWS, "rows for an exact inverse")
        inverse = to_array(to_matrix(self.matrix + onto_kernel).inv())
        return 1 / (inverse.trace() - self.kernel.shape[1])

    def _guesses(self) -> Iterator[Rational]:
        if not np.isfinite(self._floats).all():
            return
        values = np.linalg.eigvalsh(self._floats)
        if not (estimate := float(values[-self.rank])) > 1e-15 * values[-1]:
            return
        simple = Fraction(estimate).limit_denominator(10_000)
        if abs(simple - estimate) < 1e-12 * estimate and len(values) <= _EXACT_ROWS:
            yield to_rational(simple)  # the named families often have a rational eigenvalue
        for share in (1 - 1e-6, 0.99, 0.5):
            yield to_rational(f"{estimate * share:.7e}")
