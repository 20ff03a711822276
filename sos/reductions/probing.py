"""Fix the signs and bits that can have only one value, which leave a relaxation with no interior.

If a value is refuted at degree D - 2, that refutation times its indicator's square shows at degree D that
the value has the probability 0. Floats judge this, so only pseudo-expectations are carried back.
"""

from collections.abc import Sequence

from sos.algebra import Constraint, Polynomial, Problem, Rational
from sos.budget import checkpoint
from sos.certificate import Certificate
from sos.certify.interior import least_moments
from sos.certify.margin import POSITIVE, Effort, widest_moments
from sos.reductions.task import Reduction, Task
from sos.relaxation.build import fitting
from sos.relaxation.domain import Kind
from sos.relaxation.system import System
from sos.solvers.affine import Affine

_TOTALS = {Kind.SIGN: 0, Kind.BIT: 1}  # of the two values
_MAX_UNKNOWNS = 1000  # of one probe
_CLEARLY_NEGATIVE = -1e-6


class Probing(Reduction):
    name, keeps_solutions, keeps_value = "probing", False, False

    @classmethod
    def apply(cls, outer: Task, solution: Sequence[Rational]) -> "Probing | None":
        """Only the values that this solution does not have can be ruled out."""
        problem, degree, fixed = outer.problem, outer.degree - 2, list[Constraint]()
        kept = [item for item in problem.system if item.degree <= degree and not item.is_mean]
        if degree < 2 or all(item.is_equality for item in kept):
            return None
        free = list(problem.variables)
        for name, kind, value in zip(
            problem.variables, outer.system.ring.domain.kinds, solution, strict=True
        ):
            checkpoint("probing")
            others = [other for other in free if other != name]
            if kind in _TOTALS and _seems_refuted(_given(kept, name, _TOTALS[kind] - value), others, degree):
                kept, free = _given(kept, name, value), others
                fixed.append(Polynomial.monomial([name]) == value)
        narrowed = problem.replace(claims=[*problem.claims, *fixed], symmetry=())
        return cls(outer, outer.about(narrowed)) if fixed else None

    def lift(self, certificate: Certificate) -> Certificate | None:
        return super().lift(certificate) if certificate.claim.kind == "pseudo_expectation" else None


def _given(constraints: list[Constraint], name: str, value: Rational) -> list[Constraint]:
    def put(polynomial: Polynomial) -> Polynomial:
        terms = {monomial: c for monomial, c in polynomial.terms.items() if name not in monomial}
        for monomial, c in polynomial.terms.items():
            if name in monomial:
                rest = tuple(other for other in monomial if other != name)
                terms[rest] = terms.get(rest, 0) + c * value ** monomial.count(name)
        return Polynomial.from_sums(terms)

    return [item.mapped(put) for item in constraints]


def _seems_refuted(constraints: list[Constraint], variables: list[str], degree: int) -> bool:
    if not all(item.degree or item.holds_at({}) for item in constraints):
        return True
    relaxation = fitting(System(Problem(constraints=constraints, variables=variables)), degree, "none")
    if relaxation is None or relaxation.shape.unknowns > _MAX_UNKNOWNS:
        return False
    affine, effort = Affine(relaxation.sdp), Effort(lambda: True)
    if not relaxation.matrix_size or least_moments(affine) is None:
        return True
    for found in widest_moments(relaxation.sdp, affine.onto_equations, effort.start, effort.proceed):
        if found.margin > POSITIVE or (found.most < _CLEARLY_NEGATIVE and found.margin > 2 * found.most):
            return found.margin < 0
    return False
