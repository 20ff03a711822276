"""Write a polynomial as a sum of rational squares."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, Literal

import numpy as np

from sos.algebra import Polynomial, Problem, Rational, to_fraction, to_polynomial, to_rational
from sos.algebra.latex import number_latex, polynomial_latex
from sos.algebra.names import shown
from sos.algebra.numbers import ONE, ZERO
from sos.algebra.polynomial import shorten
from sos.budget import Budget
from sos.certificate import Certificate, ExactMatrix, Identity, Square
from sos.certify.facial import reduce_face
from sos.certify.identity import bound_claim
from sos.certify.on_face import GramEquations
from sos.check import verify
from sos.conic import integers
from sos.engine.options import Options
from sos.engine.result import Result
from sos.engine.solve import solve
from sos.errors import InputError
from sos.export.squares import weighted_squares
from sos.relaxation.build import relax
from sos.relaxation.exact import MAX_MOMENTS, MAX_WORK, QUICK_WORK, ExactProgram, IntegerMaps
from sos.relaxation.frame import Frame
from sos.relaxation.pruning import Pruning
from sos.relaxation.system import System
from sos.solvers.precise import Precise

Squares = list[tuple[Rational, Polynomial]]

_READABLE_ROWS = 20  # up to this size, one square for each row has short enough numbers


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition:
    """multiplier * polynomial = the sum of weight * square^2 over `squares`. It is false if none was found.

    `certificate` has passed the checker. It proves that identity or, for the status "not_sos", that no
    sum of squares exists, even with real coefficients.
    """

    polynomial: Polynomial
    multiplier: Polynomial | None
    status: Literal["sos", "not_sos", "unknown"]
    reason: str
    squares: tuple[tuple[Fraction, Polynomial], ...] = ()
    certificate: Certificate | None = None

    def __bool__(self) -> bool:
        return self.status == "sos"

    def __iter__(self) -> Iterator[tuple[Fraction, Polynomial]]:
        if not self:
            raise InputError(f"There are no squares. {self.reason}")
        return iter(self.squares)

    def __len__(self) -> int:
        return len(self.squares)

    def __str__(self) -> str:
        """The sum, as text that `sos.parse` reads."""
        if not self:
            return self.reason
        return " + ".join(_term(weight, str(root), f"{weight}*", "({})^2") for weight, root in self) or "0"

    def __repr__(self) -> str:
        return shorten(shown(str(self)), 2000) if self else f"<No decomposition. {self.reason}>"

    def to_latex(self) -> str:
        """The whole identity, without dollar signs."""
        left = polynomial_latex(self.polynomial)
        if self.multiplier is not None:
            left = rf"\left({polynomial_latex(self.multiplier)}\right)\left({left}\right)"
        terms = (
            _term(weight, polynomial_latex(root), number_latex(to_rational(weight)), r"\left({}\right)^2")
            for weight, root in self
        )
        return f"{left} = {' + '.join(terms) or 0}"

    def _repr_latex_(self) -> str | None:
        return f"${self.to_latex()}$" if self else None


def _term(weight: Fraction, root: str, factor: str, pattern: str) -> str:
    if root == "1":
        return factor.rstrip("*")
    return ("" if weight == 1 else factor) + (f"{root}^2" if root.isidentifier() else pattern.format(root))


def decompose(polynomial: Any, multiplier: Any = None, *, time_limit: float | None = None) -> Decomposition:
    """Rational weighted squares that add up to exactly the polynomial, times `multiplier` if given."""
    given = to_polynomial(polynomial)
    factor = None if multiplier is None else to_polynomial(multiplier)
    if factor is not None and not factor:
        raise InputError("The multiplier is 0, which would prove nothing. Use one such as x^2 + y^2 + 1.")
    problem = Problem(minimize=given if factor is None else given * factor)
    budget = Budget(Options(time_limit=time_limit).time_limit)
    result = None
    squares = _central_squares(problem, budget, QUICK_WORK)
    if squares is None:
        squares = _squares_of_form(problem.cost, budget)
    if squares is None:
        result = _minimise(problem.cost, budget)
        squares = _squares_of_bound(result)
    if squares is None and result and result.bound is not None and result.bound > -1e-4:
        squares = _central_squares(problem, budget, MAX_WORK)
    if squares is not None:
        tidy = sorted((_primitive(*pair) for pair in squares), key=lambda pair: -pair[1].degree)
        parts = [Square([root], ExactMatrix(np.ones((1, 1), np.int64), weight)) for weight, root in tidy]
        certificate = Certificate(problem, problem.least_degree, bound_claim(problem, ZERO), Identity(parts))
        if verify(certificate, problem).valid:
            pairs = tuple((to_fraction(weight), root) for weight, root in tidy)
            return Decomposition(
                given, factor, "sos", "The checker accepted the squares.", pairs, certificate
            )
    status, reason, witness = _explain(result or _minimise(problem.cost, budget), factor is not None)
    return Decomposition(given, factor, status, reason, (), witness)


def _explain(
    result: Result, multiplied: bool
) -> tuple[Literal["not_sos", "unknown"], str, Certificate | None]:
    subject = "The product" if multiplied else "The polynomial"
    point, cost = result.best_point_exact, result.problem.cost
    witness = result.certificate if result.status == "no_bound" else None
    if result.pseudo_value is not None and result.pseudo_value < 0:
        witness = result.pseudo_certificate
    if witness is None:
        reason = (
            "No rational squares were found, and no proof that there are none. The squares may need "
            "irrational coefficients, or more time; try a multiplier, or add a small constant."
        )
        return "unknown", reason, None
    if point is not None and cost(point) < 0:
        place = ", ".join(
            f"{shown(str(name))} = {value:.6g}" for name, value in (result.best_point or {}).items()
        )
        return "not_sos", f"{subject} is negative{f' at {shorten(place, 200)}' if place else ''}.", witness
    advice = "another multiplier" if multiplied else "a multiplier such as 1 plus the variables' squares"
    return (
        "not_sos",
        f"{subject} is not a sum of squares, though it may be nonnegative; try {advice}.",
        witness,
    )


@np.errstate(all="ignore")
def _central_squares(problem: Problem, budget: Budget, work: float) -> Squares | None:
    """For a small polynomial: the centre of all its Gram matrices, rounded as coarsely as possible."""
    system = System(problem)
    frame = Frame.guess(system) or Frame(system, {}, {})
    relaxation = relax(Problem(minimize=problem.cost.substitute(frame.forward)))
    if relaxation.sparsity or relaxation.moment_count > MAX_MOMENTS:
        return None
    pruning = Pruning(relaxation)
    program = ExactProgram.on_rows(IntegerMaps(relaxation.tables), pruning.rows)
    if len(pruning.unreachable) or program.work > work:
        return None
    reduction = reduce_face(program, budget.proceed, bound_is_free=False)
    equations = GramEquations(reduction.program, bound_is_free=False)
    if reduction.ends_in_ray or equations.pivots is None:
        return None
    if not reduction.program.used:
        return []
    run = Precise(equations.blocks, np.vstack([0 * equations.flats[0], equations.flats]), equations.costs)
    for _ in range(12):
        if not run.advance(1e-6, budget.proceed):
            break
        if run.has_gram:
            gram = run.gram()
            for exact in equations.rounded(gram, integers.magnitude(max(gram)) + 1):
                squares = _squares_of(equations.certificate(exact))
                return squares and [(weight, root.substitute(frame.backward)) for weight, root in squares]
    return None


def _minimise(polynomial: Polynomial, budget: Budget) -> Result:
    return solve(Problem(minimize=polynomial), gap=1e-7, time_limit=max(budget.seconds_left(), 1e-3))


def _squares_of_form(form: Polynomial, budget: Budget) -> Squares | None:
    """A form is 0 at the origin, which leaves a bound no room. With one variable set to 1 it has some."""
    if not form.degree or form.degree % 2 or any(len(monomial) < form.degree for monomial in form.terms):
        return None
    name, half = form.variables[-1], form.degree // 2
    squares = _squares_of_bound(_minimise(form.substitute({name: 1}), budget))
    return squares and [
        (weight, Polynomial.from_terms((m + (name,) * (half - len(m)), c) for m, c in root.terms.items()))
        for weight, root in squares
    ]


def _squares_of_bound(result: Result) -> Squares | None:
    if result.bound is None or result.bound < 0 or (squares := _squares_of(result.certificate)) is None:
        return None
    return squares + [(to_rational(result.bound), Polynomial.constant(1))] * (result.bound > 0)


def _squares_of(certificate: Certificate | None) -> Squares | None:
    if certificate is None or not isinstance(certificate.proof, Identity):
        return None
    return [pair for square in certificate.proof.squares for pair in weighted_squares(square, _READABLE_ROWS)]


def _primitive(weight: Rational, root: Polynomial) -> tuple[Rational, Polynomial]:
    """The same square, with coprime integer coefficients of which the first is positive."""
    content = reduce(Rational.gcd, root.terms.values(), ZERO) * (
        ONE if root.ordered_terms()[0][1] > 0 else -ONE
    )
    return weight * content**2, root / content
