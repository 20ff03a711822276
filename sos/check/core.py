"""Which proof may support which claim about which problem."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sos.algebra import Problem, to_fraction
from sos.certificate import Certificate, Curve, Functional, Identity, Moments, Optimum, Points, Vectors
from sos.certificate.limits import allowance_for
from sos.check.functional import check_functional
from sos.check.identity import check_identity
from sos.check.moments import check_moments
from sos.check.optimum import check_optimum
from sos.check.points import check_curve, check_points
from sos.check.products import with_products
from sos.check.statement import check_statement
from sos.check.vectors import check_vectors
from sos.check.verdict import Rejected, Verdict, number_text
from sos.check.wellformed import require_optimum, require_well_formed
from sos.errors import InputError, LimitError
from sos.files import PathLike
from sos.memory import collector_paused

# For each kind of proof: the claims it can support, its check, and what a pass means.
_PROOFS: dict[type, tuple[tuple[str, ...], Any, str]] = {
    Identity: (
        ("upper_bound", "lower_bound", "infeasible"),
        check_identity,
        "The identity holds exactly within its degree, and every Gram matrix is positive semidefinite.",
    ),
    Moments: (
        ("pseudo_expectation",),
        check_moments,
        "E[1] = 1, E kills the equalities' multiples, and the moment and localising matrices are positive "
        "semidefinite. This does not show that a true solution exists.",
    ),
    Vectors: (
        ("pseudo_expectation",),
        check_vectors,
        "The moments are inner products of vectors of length at most 1, so their matrix is positive "
        "semidefinite. This does not show that a true solution exists.",
    ),
    Points: (
        ("pseudo_expectation",),
        check_points,
        "Every listed point is a true solution, so this holds at every degree.",
    ),
    Curve: (
        ("no_bound",),
        check_curve,
        "The objective is unbounded along a curve of true solutions, so this holds at every degree.",
    ),
    Functional: (
        ("no_bound",),
        check_functional,
        "The functionals contradict any such proof. The true optimum may still be finite.",
    ),
}
_SENSES = {"upper_bound": "maximize", "lower_bound": "minimize"}


@collector_paused()
def verify(certificate: Certificate | PathLike | dict[str, Any], problem: Problem | None = None) -> Verdict:
    """Check a certificate exactly. With `problem`, it must also speak of that very problem.

    A wrong certificate gives a verdict that is not valid. A malformed one raises InputError, and one
    past a limit raises LimitError.
    """
    if problem is not None and not isinstance(problem, Problem):
        raise InputError(f"`problem` must be a sos.Problem, not {type(problem).__name__}.")
    given = Certificate.read(certificate)
    require_well_formed(given)
    unproved = Verdict(False, given.claim, "", given.problem, given.degree, type(given.proof), given.products)
    with allowance_for(given.characters):
        verdict = _judged(unproved, lambda: replace(unproved, valid=True, reason=_check(given, problem)))
        return verdict if given.optimum is None else with_optimum(verdict, given.optimum)


def with_optimum(bound: Verdict, optimum: Optimum) -> Verdict:
    """The verdict on a certificate with this optimum, from the verdict on it without one."""
    require_optimum(optimum, bound.problem)
    bound = replace(bound, claimed_optimum=to_fraction(optimum.value))

    def check() -> Verdict:
        check_optimum(bound.problem, bound.claim, optimum)
        meaning = "The listed solution attains the bound."
        if optimum.spacing is not None:
            meaning = (
                f"The objective's values differ by multiples of {number_text(optimum.spacing)}, and the "
                "listed solution is closer than that to the bound."
            )
        return replace(bound, reason=f"{bound.reason} {meaning}")

    return _judged(bound, check) if bound.valid else bound


def _judged(about: Verdict, check: Callable[[], Verdict]) -> Verdict:
    try:
        return check()
    except Rejected as failure:
        return replace(about, valid=False, reason=str(failure), failed_check=failure.check)
    except MemoryError:
        raise LimitError("There is not enough memory to check this certificate. Free some.") from None


def _check(certificate: Certificate, expected: Problem | None) -> str:
    problem, kind = certificate.problem, certificate.claim.kind
    if expected is not None and expected is not problem:
        check_statement(problem, expected)
    kinds, check, meaning = _PROOFS[type(certificate.proof)]
    if kind not in kinds:
        raise Rejected("claim", f"this kind of proof shows {' or '.join(kinds)}, not {kind}")
    if problem.sense is None and (kind == "no_bound" or certificate.claim.value is not None):
        raise Rejected("claim", "it speaks of an objective, but the problem has none")
    if bool(certificate.denominator) != bool(problem.denominator and kind in _SENSES):
        raise Rejected(
            "denominator", "a bound on a quotient, and nothing else, needs a proof that it is positive"
        )
    if kind in _SENSES and problem.sense != _SENSES[kind]:
        raise Rejected("claim", f"{kind} is for a problem that says {_SENSES[kind]}, not {problem.sense}")
    check(with_products(certificate), certificate.proof)
    return meaning
