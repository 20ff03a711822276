"""What `solve` reports."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from sos.algebra import Problem, to_rational
from sos.algebra.numbers import quotient_text, rounded_float, rounded_text, to_float
from sos.budget import Progress
from sos.certificate import Certificate, Points
from sos.check import Verdict
from sos.engine.gap import exact_gap, gap_floor
from sos.engine.moments import FoundMoments
from sos.errors import InputError
from sos.points.answers import Minimizers, listing, members_text

if TYPE_CHECKING:
    from sos.moments.pseudo import PseudoExpectation

Status = Literal["bounded", "infeasible", "not_refuted", "no_bound", "unknown"]


@dataclass(frozen=True)
class Step:
    """One method that ran. `outcome` starts with "settled", "improved" or "nothing new", or is a failure."""

    method: str
    matrix_size: int | None  # if it solved a relaxation
    iterations: int
    seconds: float
    outcome: str
    reductions: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Result:
    """The outcome of `sos.solve`. All that it calls proved is read from the exact checker's verdicts."""

    problem: Problem
    status: Status
    reason: str
    degree: int
    solver: str
    matrix_size: int
    sparsity: str | None
    seconds: float
    estimate: float | None = None  # never a proof
    best_value: float | None = None
    best_point: dict[Hashable, float] | None = None
    best_point_exact: dict[Hashable, Fraction] | None = None
    optimal: bool = False  # exactly, or an exact solution is within the gap of the bound
    interrupted: bool = False
    certificate: Certificate | None = None  # of the status
    pseudo_certificate: Certificate | None = None
    verdict: Verdict | None = None  # on `certificate`
    pseudo_verdict: Verdict | None = None  # on `pseudo_certificate`
    point_verdict: Verdict | None = None  # on `best_point_exact`
    moments: FoundMoments = field(default_factory=FoundMoments)
    steps: list[Step] = field(default_factory=list)
    history: list[Progress] = field(default_factory=list)

    @property
    def bound(self) -> Fraction | None:
        return self.verdict.claim.value if self.verdict and self.status == "bounded" else None

    @property
    def pseudo_value(self) -> Fraction | None:
        return self.pseudo_verdict.claim.value if self.pseudo_verdict else None

    @property
    def optimal_exactly(self) -> bool:
        """Whether `certificate` shows that no solution is better than `best_point_exact`."""
        return self.verdict is not None and self.verdict.optimum is not None

    @cached_property
    def pseudo_expectation(self) -> PseudoExpectation | None:
        return self.moments.preferred()

    @property
    def solver_moments(self) -> PseudoExpectation | None:
        """As the solver left them: floats, of the greatest rank."""
        return self.moments.floats

    @property
    def bound_exact(self) -> str | None:
        return None if self.bound is None else quotient_text(self.bound)

    @cached_property
    def gap(self) -> float | None:
        """The relative distance from `bound` to `pseudo_value`, or failing that to `estimate`."""
        other = _finite(self.estimate) if self.pseudo_value is None else self.pseudo_value
        if self.bound is None or other is None:
            return None
        return to_float(
            exact_gap(to_rational(self.bound), to_rational(Fraction(other)), gap_floor(self.problem))
        )

    def minimizers(self, tolerance: float = 1e-4) -> Minimizers:
        """Optimal points by flat extension, polished and checked for feasibility, or why there are none."""
        moments = self.solver_moments or self.pseudo_expectation
        if moments is None:
            raise InputError(
                f"A result with the status {self.status!r} has no moments to extract points from."
            )
        return moments.minimizers(tolerance)

    def to_dict(self) -> dict[str, Any]:
        """The object that `sos solve --json` prints."""
        upward = self.problem.sense == "maximize"
        exact = self.best_point_exact
        return {
            "status": self.status,
            "reason": self.reason,
            "degree": self.degree,
            "solver": self.solver,
            "matrix_size": self.matrix_size,
            "sparsity": self.sparsity,
            "bound": _directed(self.bound, upward),
            "bound_exact": self.bound_exact,
            "estimate": _finite(self.estimate),
            "pseudo_value": _directed(self.pseudo_value, not upward),
            "gap": _finite(self.gap),
            "best_value": _finite(self.best_value),
            "best_point": self.best_point and {str(name): _finite(x) for name, x in self.best_point.items()},
            "best_point_exact": exact and {str(name): str(value) for name, value in exact.items()},
            "optimal": self.optimal,
            "optimal_exactly": self.optimal_exactly,
            "seconds": self.seconds,
            "steps": [asdict(step) | {"reductions": list(step.reductions)} for step in self.steps],
        }

    def __repr__(self) -> str:
        claim = "" if self.bound is None else f": proved {self._bound_text()}"
        return f"<Result {self.status}, degree {self.degree}{claim}{', optimal' * self.optimal_exactly}>"

    def __str__(self) -> str:
        lines = [("Status", self.status), *(("Proved", text) for text in self._proved())]
        if self.best_point is not None:
            exact = self.point_verdict.claim.value if self.point_verdict else self.best_value
            value = "a solution" if exact is None else f"the value {_number_text(exact, 10)}"
            exactness = "" if self.best_point_exact is not None else " (feasible to rounding error only)"
            lines.append(("Found", f"{value} {self._point_text()}{exactness}"))
        if self.estimate is not None and self.pseudo_value is None:
            lines.append(("Estimate", f"{self.estimate:.8g}, in floating point and not proved"))
        sparsity = f", {self.sparsity} sparsity" if self.sparsity else ""
        run = f"degree {self.degree}, matrix size {self.matrix_size}{sparsity}, {self.solver} solver"
        lines += [("Reason", self.reason), ("Run", f"{run}, {self.seconds:.2f} s")]
        return "\n".join(f"{label + ':':<10}{text}" for label, text in lines)

    def _proved(self) -> list[str]:
        verdict, pseudo, point = self.verdict, self.pseudo_verdict, self.point_verdict
        if verdict is None or self.bound is None:
            return [verdict.conclusion] if verdict else []
        upward, proved = self.problem.sense == "maximize", [self._bound_text()]
        if verdict.optimum is not None:
            proved.append("the point below is optimal")
        elif self.optimal and point and point.claim.value is not None:
            distance = rounded_text(abs(self.bound - point.claim.value), True, 2)
            proved.append(
                f"the point below has a value within {distance} of the {'maximum' if upward else 'minimum'}"
            )
        elif pseudo and pseudo.proof_type is not Points:
            limit = f"{'below' if upward else 'above'} {rounded_text(pseudo.claim.value, not upward)}"
            proved.append(f"degree {pseudo.degree} gives no bound {limit}{pseudo.proviso}")
        return proved

    def _bound_text(self) -> str:
        assert self.verdict is not None
        upward, bound = self.problem.sense == "maximize", to_rational(self.bound)
        value = str(bound) if len(str(bound)) <= 9 else rounded_text(bound, upward)
        over = " for the objective's mean, over distributions on solutions" * self.problem.has_means
        return f"{'maximum <=' if upward else 'minimum >='} {value}{over}{self.verdict.assumption}"

    def _point_text(self) -> str:
        point, text = self.best_point or {}, self.problem.label_text
        if members := members_text(self.problem, point):
            return f"with {members}"
        values = (self.best_point_exact or point).items()
        listed = [(name, value) for name, value in values if value or len(point) <= 4]
        shown = [f"{text(name)} = {_number_text(value, 6)}" for name, value in listed]
        return f"at {listing(shown)[1:-1] or 0}" + (
            ", and 0 elsewhere" if 0 < len(shown) < len(point) else ""
        )

    def _repr_latex_(self) -> str | None:
        """A notebook shows a small proof as its identity."""
        from sos.export.latex import to_latex

        identity = self.certificate and to_latex(self.certificate)
        summary = re.sub(r"[*_^\\]", r"\\\g<0>", f"{self.status}: {'; '.join(self._proved())}")  # as Markdown
        summary = summary.replace("<=", r"$\le$").replace(">=", r"$\ge$")
        return f"{summary}\n\n$${identity}$$" if identity else None


def _number_text(value: Fraction | float, digits: int) -> str:
    """An exact number as it is if that is short, and otherwise marked as rounded."""
    if isinstance(value, float | int):
        return f"{value:.{digits}g}"
    if (decimal := rounded_text(value, True, 15)) == rounded_text(value, False, 15):
        return decimal
    if max(abs(value.numerator), value.denominator) < 10**4:
        return str(value)
    return f"about {rounded_text(value, value < 0, digits)}"


def _finite(value: float | None) -> float | None:
    """JSON has no infinity."""
    return value if value is not None and math.isfinite(value) else None


def _directed(value: Fraction | None, upward: bool) -> float | None:
    return None if value is None else _finite(rounded_float(value, upward))
