"""The checker's answer, and how it is put into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import Any

from sos.algebra import Constraint, Polynomial, Problem, to_rational
from sos.algebra.names import shorten, shown
from sos.algebra.numbers import MAX_BITS, quotient_text, rounded_text
from sos.certificate import Claim, Curve, Points

_SHOWN = 6  # constraints quoted in a statement
_SHORT_BITS = 100  # of a number that is printed exactly


class Rejected(Exception):
    """A well-formed certificate fails the named check."""

    def __init__(self, check: str, detail: str) -> None:
        super().__init__(f"The {check} check failed: {shown(detail)}.")
        self.check, self.detail = check, detail


def number_text(value: Any) -> str:
    """A number exactly if that is short, else approximately."""
    exact = to_rational(value)
    if exact.height_bits() > 10 * MAX_BITS:  # even rounding it would take long
        return f"a number of {exact.height_bits():,} bits"
    return str(exact) if exact.height_bits() <= _SHORT_BITS else f"about {rounded_text(exact, exact < 0)}"


def _bound_text(value: Any, upward: bool) -> str:
    """A decimal is rounded to the side on which the statement stays true."""
    exact = to_rational(value)
    if exact.height_bits() > _SHORT_BITS:
        return rounded_text(exact, upward)
    return str(exact) if exact.q <= 100 else f"{exact} (about {rounded_text(exact, upward)})"


def _beginning(polynomial: Polynomial) -> Polynomial:
    """More terms than a shortened text can show, to spare printing the rest."""
    return Polynomial(dict(islice(polynomial.terms.items(), 100)))


def constraint_text(item: Constraint) -> str:
    return shorten(shown(str(item.mapped(_beginning))))


def _listed(items: Sequence[Constraint], most: int) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(constraint_text, items[:most])) + more


@dataclass(frozen=True, eq=False)
class Verdict:
    """Whether a certificate proves `claim` about `problem` at `degree`. It is true only when valid."""

    valid: bool
    claim: Claim
    reason: str
    problem: Problem
    degree: int
    proof_type: type
    products: Sequence[tuple[int, int]] = ()
    failed_check: str | None = None
    claimed_optimum: Fraction | None = None

    def __bool__(self) -> bool:
        return self.valid

    @property
    def optimum(self) -> Fraction | None:
        """The objective's best value over all solutions, if the certificate proves that too."""
        return self.claimed_optimum if self.valid else None

    @property
    def statement(self) -> str:
        """The problem in words, shortened where it is long."""
        problem, count = self.problem, len(self.problem.variables)
        goal = "find a point"
        if problem.objective is not None:
            above = _beginning(problem.cost) * (1 if problem.sense == "minimize" else -1)
            objective = above / _beginning(problem.denominator) if problem.denominator else above
            goal = (
                f"{problem.sense} {'the mean of ' * problem.has_means}{shorten(shown(str(objective)), 120)}"
            )
        text = f"{goal} in {count} real variable{'' if count == 1 else 's'}"
        for words, items in ((" subject to ", problem.constraints), (", assuming ", problem.claims)):
            text += words + _listed(items, _SHOWN) if items else ""
        return text

    @property
    def assumption(self) -> str:
        """The problem's claims, which a bound takes for granted and does not prove."""
        return f", assuming {_listed(self.problem.claims, 2)}" if self.problem.claims else ""

    @property
    def proviso(self) -> str:
        """What is left out when all proofs of a degree are ruled out."""
        if count := len(self.products):
            return f" (with the {count} listed product{'s' * (count > 1)} of inequalities, and no others)"
        inequalities = sum(item.is_plain and not item.is_equality for item in self.problem.system)
        return " (products of inequalities are not used)" if inequalities > 1 else ""

    @property
    def conclusion(self) -> str:
        """What a valid certificate with this claim shows."""
        kind, value, upward = self.claim.kind, self.claim.value, self.problem.sense == "maximize"
        means = self.problem.has_means
        law = "distribution over solutions meets the conditions on moments"
        if kind == "infeasible":
            return f"no {law}" if means else "the system has no real solution"
        if kind in ("upper_bound", "lower_bound"):
            side = "most" if kind == "upper_bound" else "least"
            text = f"is at {side} {_bound_text(value, kind == 'upper_bound')}"
            text = (
                f"the objective's mean {text} if a {law}"
                if means
                else f"the objective {text} at every solution"
            )
            if self.claimed_optimum is not None:
                text += (
                    f", and its {'maximum' if upward else 'minimum'} is {number_text(self.claimed_optimum)}"
                )
            return text + self.assumption
        if self.proof_type is Points:
            reach = "" if value is None else f" of value {_bound_text(value, not upward)} or better"
            return (
                f"a {law}{reach and f', with a mean{reach}'}"
                if means
                else f"the system has a solution{reach}"
            )
        if self.proof_type is Curve:
            return "the objective is unbounded on the solutions"
        feat = "gives any bound on the optimum" if kind == "no_bound" else "refutes the system"
        feat += "" if value is None else f" or gives a better bound than {_bound_text(value, not upward)}"
        return f"no sum-of-squares proof of degree {self.degree} {feat}{self.proviso}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "valid": self.valid,
            "claim": self.claim.to_dict(),
            "optimum": None if self.optimum is None else quotient_text(self.optimum),
            "reason": self.reason,
            "failed_check": self.failed_check,
            "degree": self.degree,
            "problem": self.statement,
            "conclusion": self.conclusion if self.valid else None,
        }

    def __str__(self) -> str:
        head = f"VALID: {self.conclusion}"
        if not self.valid:
            head = f"INVALID: this certificate claims that {self.conclusion}, but a check fails"
        return f"{head}.\nProblem: {self.statement}.\n{self.reason}"

    def __repr__(self) -> str:
        outcome = f"valid: {self.conclusion}" if self.valid else f"invalid. {self.reason}"
        return f"<Verdict {outcome}>"
