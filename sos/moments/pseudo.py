"""The pseudo-expectation that users hold."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sos.algebra import Polynomial, Problem, to_fraction, to_polynomial
from sos.algebra.conditions import array
from sos.algebra.numbers import binary_value
from sos.algebra.polynomial import monomial_text, shorten
from sos.algebra.quotient import Quotient
from sos.certificate import Certificate, Claim
from sos.errors import InputError
from sos.files import PathLike
from sos.moments import gaussian, given, storage
from sos.moments.events import indicator, read_events, read_weight, variable_named
from sos.moments.extraction import MAX_SECOND_MOMENTS, extract
from sos.moments.flat import candidate_points
from sos.moments.maps import (
    MAX_ROWS,
    Atoms,
    Listed,
    MomentMap,
    Weighted,
    limited_basis,
    mean_and_second,
    rounded,
)
from sos.moments.report import Report, localised, make_report
from sos.points.answers import Answer, Minimizers
from sos.points.search import LocalSearch
from sos.relaxation.ring import Ring, Terms

if TYPE_CHECKING:
    from sos.check import Verdict
    from sos.relaxation.relaxation import Relaxation

_NEGLIGIBLE = 1e-7  # a floating-point mass this small, relative to its terms, is noise


class PseudoExpectation:
    """A linear map E on the polynomials of at most `degree`, which acts like the mean over solutions.

    Args:
        monomials, values: normal monomials, as in `sos.relaxation.ring`, and their moments as floats.
        certificate: an exact pseudo-expectation close to these floats.
        complete: whether unlisted normal monomials have the moment 0. If not, they are unknown.
    """

    def __init__(
        self,
        problem: Problem,
        degree: int,
        monomials: np.ndarray,
        values: np.ndarray,
        *,
        ring: Ring | None = None,
        certificate: Certificate | None = None,
        complete: bool = True,
    ) -> None:
        functional = Listed(ring or Ring(problem), monomials, np.asarray(values, float), complete)
        self._hold(problem, degree, functional, certificate=certificate)

    def _hold(
        self,
        problem: Problem,
        degree: int,
        functional: MomentMap,
        disagreement: float = 0.0,
        certificate: Certificate | None = None,
    ) -> PseudoExpectation:
        self.problem, self.degree, self.functional = problem, degree, functional
        self._disagreement, self._certificate = disagreement, certificate
        self._reach = degree  # conditioning leaves moments above the degree at which squares are non-negative
        return self

    @classmethod
    def from_functional(cls, problem: Problem, degree: int, functional: MomentMap) -> PseudoExpectation:
        return cls.__new__(cls)._hold(problem, degree, functional)

    @classmethod
    def on(cls, relaxation: Relaxation, moments: np.ndarray) -> PseudoExpectation:
        """From a solver's vector of moments."""
        listed = Listed(relaxation.ring, relaxation.tables.monomials, moments, relaxation.sparsity is None)
        return cls.from_functional(relaxation.problem, relaxation.degree, listed)

    @classmethod
    def from_certificate(cls, certificate: Certificate | PathLike | dict[str, Any]) -> PseudoExpectation:
        """The exact pseudo-expectation that a certificate holds. This does not check it; `verify` does."""
        read = Certificate.read(certificate)
        return cls.__new__(cls)._hold(read.problem, read.degree, given.from_proof(read), certificate=read)

    @classmethod
    def from_moments(cls, problem: Problem, degree: int, moments: Mapping[Any, Any]) -> PseudoExpectation:
        """From a mapping of monomials to numbers. Others follow from the rewrite rules, or else are 0.

        Integers, fractions and texts such as "1/3" stay exact. One float makes all the moments floats.
        """
        degree = given.require_even(degree)
        return cls.__new__(cls)._hold(problem, degree, *given.from_mapping(problem, degree, moments))

    @classmethod
    def from_moment_matrix(
        cls, problem: Problem, degree: int, matrix: Any, basis: Iterable[Any] | None = None
    ) -> PseudoExpectation:
        """From the matrix of E[basis_i * basis_j]. The default basis is in the order of `basis()`."""
        degree = given.require_even(degree)
        return cls.__new__(cls)._hold(problem, degree, *given.from_matrix(problem, degree, matrix, basis))

    @classmethod
    def load(cls, path: PathLike | dict[str, Any]) -> PseudoExpectation:
        """Read a file that `save` wrote, or a certificate, whose moments may here be floats."""
        read = storage.load(path)
        return cls.from_certificate(read) if isinstance(read, Certificate) else cls.__new__(cls)._hold(*read)

    def save(self, path: PathLike) -> None:
        """Write the certificate if there is one, else the floats in a format that no checker accepts."""
        if self.certificate is None:
            storage.save_floats(path, self.problem, self.degree, self.functional)
        else:
            self.certificate.save(path)

    @property
    def is_exact(self) -> bool:
        """Whether the moments are rationals, so that E(p) is a Fraction."""
        return self.functional.is_exact

    @property
    def certificate(self) -> Certificate | None:
        """The claim that this is a pseudo-expectation, for the checker to judge; None for mere floats."""
        if self._certificate is None and self.is_exact:
            objective = self.problem.objective
            value = None if objective is None or objective.degree > self.degree else self.exact(objective)
            proof = given.to_proof(self.functional, self.degree)
            self._certificate = Certificate(
                self.problem, self.degree, Claim("pseudo_expectation", value), proof
            )
        return self._certificate

    def verify(self) -> Verdict:
        """The exact checker's verdict on `certificate`."""
        from sos.check import verify

        return verify(self._require_certificate())

    def _require_certificate(self) -> Certificate:
        if self.certificate is None:
            raise InputError(
                "These moments are floating-point numbers, and only exact ones can be checked. "
                "See E.report() for how close they come, and sos.repair(E) for exact ones nearby."
            )
        return self.certificate

    @cached_property
    def _exact(self) -> MomentMap:
        return self.functional if self.is_exact else given.from_proof(self._require_certificate())

    @cached_property
    def floats(self) -> MomentMap:
        return rounded(self.functional)

    def _read(self, polynomial: Any) -> Polynomial:
        return given.require_declared(to_polynomial(polynomial), self.problem.variables)

    def _require_degree(self, needed: int, what: str, available: int) -> None:
        if needed > available:
            raise InputError(
                f"{what} needs degree {needed}, but this pseudo-expectation has degree {self.degree}. "
                f"Solve at a degree higher by {(needed - available + 1) // 2 * 2}."
            )

    def _mean(self, functional: MomentMap, polynomial: Any) -> Any:
        if isinstance(polynomial, Quotient):  # the value that a relaxation gives it
            return self._mean(functional, polynomial.numerator) / self._mean(
                functional, polynomial.denominator
            )
        if isinstance(polynomial, list | tuple | np.ndarray):
            means = [self._mean(functional, item) for item in np.array(polynomial, object).flat]
            return np.reshape(means, np.shape(polynomial))
        read = self._read(polynomial)
        if read.degree > self._reach:
            self._require_degree(read.degree, f"The mean of {shorten(str(read))}", self._reach)
        mean = functional.mean(functional.ring.terms(read))
        return to_fraction(mean) if functional.is_exact else mean

    def __call__(self, polynomial: Any) -> Any:
        """The mean of a polynomial, its text or an array of them: a Fraction if `is_exact`, else a float."""
        return self._mean(self.functional, polynomial)

    def exact(self, polynomial: Any) -> Fraction:
        """The mean under `certificate`."""
        return self._mean(self._exact, polynomial)

    def mean(self, polynomials: Any = None) -> np.ndarray:
        """E[x] as floats, for the problem's variables in order, or for an array of polynomials."""
        return np.asarray(
            self._mean(self.floats, self.problem.symbols if polynomials is None else polynomials), float
        )

    def covariance(self, polynomials: Any = None) -> np.ndarray:
        """E[x x'] - E[x] E[x]' as floats, for the variables or for a list of polynomials."""
        listed = array(self.problem.symbols if polynomials is None else polynomials).ravel()
        self._require_degree(2 * max((p.degree for p in listed), default=0), "That covariance", self.degree)
        return gaussian.covariance(self.floats, list(map(self._read, listed)))

    def sample(self, count: int = 1, seed: Any = 0, polynomials: Any = None) -> np.ndarray:
        """Rows drawn from the Gaussian with this `mean` and `covariance`. They need not be solutions."""
        return gaussian.samples(self.mean(polynomials).ravel(), self.covariance(polynomials), count, seed)

    def moments(self, degree: int | None = None) -> dict[str, Fraction | float]:
        """The moment of each normal monomial up to this degree, keyed by texts such as "x^2*y"."""
        self._require_degree(degree or 0, "That list", self._reach)
        monomials, values = self.functional.listed(self.degree if degree is None else degree)
        names = map(monomial_text, self.functional.ring.decode(monomials))
        return dict(zip(names, map(to_fraction if self.is_exact else float, values), strict=True))

    def _rows(self, degree: int | None, variables: Iterable[Any] | None, used: int = 0) -> np.ndarray:
        degree = self.degree if degree is None else given.require_even(degree)
        self._require_degree(max(degree, used), "That matrix", self.degree)
        names = None if variables is None else {variable_named(self.problem, key) for key in variables}
        chosen = None if names is None else [self.problem.variables.index(name) + 1 for name in names]
        return limited_basis(self.functional.ring, max(0, degree - used) // 2, MAX_ROWS, chosen)

    def basis(self, degree: int | None = None, variables: Iterable[Any] | None = None) -> list[Polynomial]:
        """The rows of `moment_matrix`: the normal monomials of up to half the degree, lowest first."""
        return list(map(Polynomial.monomial, self.functional.ring.decode(self._rows(degree, variables))))

    def moment_matrix(
        self, degree: int | None = None, variables: Iterable[Any] | None = None, *, exact: bool = False
    ) -> np.ndarray:
        """The matrix of E[basis_i * basis_j], of floats or, if `exact`, of Fractions."""
        rows = self._rows(degree, variables)
        return _for_users((self._exact if exact else self.floats).table(rows, rows))

    def localizing_matrix(
        self,
        constraint: Any,
        degree: int | None = None,
        variables: Iterable[Any] | None = None,
        *,
        exact: bool = False,
    ) -> np.ndarray:
        """The matrix of E[g * basis_i * basis_j] on the first rows of `basis`, as many as the degree allows.

        The constraint g >= 0 is given by its number, as a constraint, or as the polynomial g. A matrix
        inequality has one such block for each entry.
        """
        g = read_weight(self.problem, constraint)
        rows = self._rows(degree, variables, g.degree)[: 1 if g.is_mean else None]
        return _for_users(localised(self._exact if exact else self.floats, g, rows))

    def report(self) -> Report:
        """The least eigenvalue and the worst constraint, in floating point."""
        return make_report(self.problem, self.degree, self.floats, self._disagreement)

    def condition(self, *events: Any, **values: Any) -> PseudoExpectation:
        """Condition on events such as `x == 1`, `{label: 1}` or `x=1`, on signs, bits and ternary variables.

        This multiplies by the events' indicator, which is its own square, so the degree falls by twice the
        indicator's: 2 for a sign or a bit, 4 for a ternary variable. The events join the constraints.
        """
        constraints, ring = list(read_events(self.problem, [*events, values])), self._ring
        weight, what = Polynomial.constant(1), f"Conditioning on {shorten(', '.join(map(str, constraints)))}"
        for event in constraints:
            terms = ring.terms(weight * indicator(event, ring))
            weight = ring.polynomial(terms.monomials, terms.exact)
            self._require_degree(2 * weight.degree, what, self.degree)
        problem = self.problem.replace(constraints=[*self.problem.constraints, *constraints])
        return self._weighted(problem, weight, 2 * weight.degree, what)

    def reweight(self, polynomial: Any) -> PseudoExpectation:
        """The pseudo-expectation q -> E[p^2 q] / E[p^2], whose degree is lower by twice that of p."""
        p = self._read(polynomial)
        what = f"Reweighting by the square of {shorten(str(p))}"
        self._require_degree(2 * p.degree, what, self.degree)
        return self._weighted(self.problem, p * p, 2 * p.degree, what)

    def _weighted(self, problem: Problem, weight: Polynomial, loss: int, what: str) -> PseudoExpectation:
        terms = self.functional.ring.terms(weight)
        mass = self.functional.mean(terms)
        noise = (
            0 if self.is_exact else np.abs(terms.floats) @ np.abs(self.functional.products(terms.monomials))
        )
        if not mass > (0 if self.is_exact else _NEGLIGIBLE * max(noise, loss == 2 * weight.degree)):
            raise InputError(
                f"{what} is undefined: it leaves no probability. Choose one that E gives weight to."
            )
        scaled = Terms(terms.monomials, terms.exact / (mass if self.is_exact else binary_value(mass)))
        result = PseudoExpectation.__new__(PseudoExpectation)
        result._hold(_without_means(problem), self.degree - loss, Weighted(self.functional, scaled))
        result._reach = self._reach - weight.degree
        return result

    @cached_property
    def _ring(self) -> Ring:
        """The problem's own rules, which conditioning can make more than the functional's."""
        return Ring(self.problem) if isinstance(self.functional, Weighted) else self.functional.ring

    def round(self, samples: int = 32, seed: int = 0) -> Answer | None:
        """The best solution that local search reaches from these moments; None if none is feasible.

        It starts from the mean, the main axes, extracted points, and `samples` Gaussian samples.
        """
        if not isinstance(samples, int | np.integer) or not 0 <= samples <= 100_000:
            raise InputError(f"samples must be a whole number from 0 to 100,000, not {samples!r}.")
        self._require_degree(1, "Rounding", self._reach)
        problem = _without_means(self.problem)
        search = LocalSearch(problem, self._ring if problem is self.problem else Ring(problem), seed)
        self.guide(search, samples)
        return None if search.best is None else Answer(search.best)

    def guide(self, search: LocalSearch, samples: int = 32, deadline: float = math.inf) -> None:
        """Let a search start from the points that these moments suggest."""
        if isinstance(self.floats, Atoms):
            search.offer(self.floats.points)
        elif math.comb(self._ring.count + self.degree // 2, self._ring.count) <= 500:
            search.improve(self.candidates(), deadline)
        with_second = self._reach >= 2 and self._ring.count <= MAX_SECOND_MOMENTS
        search.round(*mean_and_second(self.floats, with_second), samples, deadline)

    def candidates(self) -> np.ndarray:
        """Raw points by flat truncation, as a (k, n) array. They are neither polished nor checked."""
        return candidate_points(self.floats, self.degree)

    def minimizers(self, tolerance: float = 1e-4, seed: int = 0) -> Minimizers:
        """Feasible points that attain E[objective] within a relative tolerance, or why there are none."""
        self._require_degree(max(2, self.problem.cost.degree), "Extracting minimisers", self.degree)
        return extract(LocalSearch(self.problem, self._ring, seed), self.floats, self.degree, tolerance)

    def __repr__(self) -> str:
        kind = (
            "exact"
            if self.is_exact
            else "floats with an exact certificate"
            if self._certificate
            else "floats"
        )
        sparse = "" if self.functional.complete else ", sparse"
        objective = self.problem.objective
        known = objective is not None and objective.degree <= self._reach and self.functional.complete
        value = f", E[objective] = {self._mean(self.floats, objective):.10g}" if known else ""
        size = f"degree {self.degree} in {len(self.problem.variables)} variables"
        return f"<PseudoExpectation of {size}, {kind}{sparse}{value}>"


def _without_means(problem: Problem) -> Problem:
    """Conditions on moments bind a distribution, not its single points or what reweighting makes of it."""
    if not problem.has_means:
        return problem
    parts = {
        key: [item for item in getattr(problem, key) if not item.is_mean] for key in ("constraints", "claims")
    }
    return problem.replace(**parts)


def _for_users(matrix: np.ndarray) -> np.ndarray:
    return np.vectorize(to_fraction, otypes=[object])(matrix) if matrix.dtype == object else matrix
