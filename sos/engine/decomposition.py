"""Write a polynomial as a sum of rational squares."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Any, Literal

import numpy as np

from sos.algebra import Polynomial, Problem, Rational, to_fraction, to_polynomial, to_rational
from sos.algebra.latex import number_latex, polynomial_latex
from sos.algebra.names import shown
from sos.algebra.numbers import ONE, ZERO
from sos.algebra.polynomial import shorten
from sos.budget import Budget, OverBudget, Progress, afford
from sos.certificate import Certificate, ExactMatrix, Identity, Square
from sos.certify.facial import pruned_face
from sos.certify.identity import bound_claim, identity
from sos.certify.margin import MAX_WORK, QUICK_WORK, Effort
from sos.certify.precise import MAX_MOMENTS, work_of
from sos.certify.search import GramSearch
from sos.check import verify
from sos.engine.options import Options
from sos.engine.result import Result
from sos.engine.solve import solve
from sos.errors import InputError
from sos.export.squares import weighted_squares
from sos.relaxation.build import relax
from sos.relaxation.frame import Frame
from sos.relaxation.system import System

Squares = list[tuple[Rational, Polynomial]]

_READABLE_ROWS = 20  # up to this size, one square for each row has short enough numbers
_ACCEPTED = "The checker accepted the squares."
_STOPPED = "The search was stopped early; allow more time."
_NEARLY_ZERO = 1e-4  # a bound from which the polynomial may be a sum of squares with a zero
_SECONDS_PER_CELL = 1e-6  # of a square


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
    found = Decomposition(given, factor, "unknown", _STOPPED)
    with budget.running():
        try:
            found = _decided(found, problem, budget)
        except OverBudget as error:
            found = replace(found, reason=str(error))
        except np.linalg.LinAlgError:
            found = replace(
                found, reason="The numbers left the range of floating point; rescale the polynomial."
            )
    return found


def _decided(undecided: Decomposition, problem: Problem, budget: Budget) -> Decomposition:
    result, squares = None, _central_squares(problem, budget, QUICK_WORK)
    if squares is None:
        squares = _squares_of_form(problem.cost, budget)
    if squares is None:
        squares = _squares_of_bound(result := _minimise(problem.cost, budget))
    if squares is None and result and result.bound is not None and result.bound > -_NEARLY_ZERO:
        squares = _central_squares(problem, budget, MAX_WORK)
    if squares is not None:
        tidy = sorted((_primitive(*pair) for pair in squares), key=lambda pair: -pair[1].degree)
        parts = [Square([root], ExactMatrix(np.ones((1, 1), np.int64), weight)) for weight, root in tidy]
        certificate = Certificate(problem, problem.least_degree, bound_claim(problem, ZERO), Identity(parts))
        afford("checking the squares", _SECONDS_PER_CELL * sum(len(root.terms) ** 2 for _, root in tidy))
        if verify(certificate, problem).valid:
            pairs = tuple((to_fraction(weight), root) for weight, root in tidy)
            return replace(undecided, status="sos", reason=_ACCEPTED, squares=pairs, certificate=certificate)
    status, reason, witness = _explain(
        result or _minimise(problem.cost, budget), undecided.multiplier is not None
    )
    if status == "unknown" and budget.expired:
        return undecided
    return replace(undecided, status=status, reason=reason, certificate=witness)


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
    if relaxation.sparsity or relaxation.shape.moments > MAX_MOMENTS:
        return None
    tables = relaxation.tables
    if work_of(pruned_face(program := tables.program.at_bound(ZERO)).program) > work:
        return None
    exact = GramSearch(program, Effort(budget.proceed, max_work=work)).solution()
    squares = _squares_of(identity(tables, exact)) if exact else None
    return squares and [(weight, root.substitute(frame.backward)) for weight, root in squares]


def _minimise(polynomial: Polynomial, budget: Budget) -> Result:
    def pass_on_interrupt(_: Progress) -> None:
        if budget.interrupted:
            raise KeyboardInterrupt

    if budget.expired:
        raise OverBudget(_STOPPED)
    seconds = max(budget.seconds_left(), 1e-3)
    return solve(Problem(minimize=polynomial), gap=1e-7, time_limit=seconds, progress=pass_on_interrupt)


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
    proof = result.certificate and result.certificate.proof
    if result.bound is None or result.bound < 0 or not isinstance(proof, Identity):
        return None
    return _squares_of(proof) + [(to_rational(result.bound), Polynomial.constant(1))] * (result.bound > 0)


def _squares_of(proof: Identity) -> Squares:
    pairs = []
    for square in proof.squares:
        afford("writing out the squares", _SECONDS_PER_CELL * len(square.basis) ** 2)
        pairs += weighted_squares(square, _READABLE_ROWS)
    return pairs


def _primitive(weight: Rational, root: Polynomial) -> tuple[Rational, Polynomial]:
    """The same square, with coprime integer coefficients of which the first is positive."""
    content = reduce(Rational.gcd, root.terms.values(), ZERO) * (
        ONE if root.ordered_terms()[0][1] > 0 else -ONE
    )
    return weight * content**2, root / content
