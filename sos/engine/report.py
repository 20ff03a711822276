"""From evidence to a result."""

from typing import Any

import numpy as np

from sos.algebra import to_fraction, to_rational
from sos.algebra.numbers import to_float
from sos.certificate import Certificate, Curve
from sos.check.verdict import number_text
from sos.engine.attempt import Attempt
from sos.engine.gap import exact_gap
from sos.engine.moments import FoundMoments
from sos.engine.result import Result, Status


def conclude(attempt: Attempt) -> Result:
    evidence, relaxation = attempt.evidence, attempt.relaxation
    evidence.prove_optimum()
    status, certificate = _status(attempt)
    found: dict[str, Any] = {}
    if status != "infeasible":
        found = _solution(attempt)
        # A sparse relaxation says nothing of the dense one, so only a solution that settles it is passed on.
        pseudo = evidence.pseudo if not relaxation.sparsity or status == "not_refuted" else None
        found |= {
            "estimate": None
            if evidence.estimate is None or status == "no_bound"
            else evidence.signed(min(evidence.estimate, evidence.high)),
            "pseudo_verdict": pseudo and evidence.verdicts[pseudo],
            "pseudo_certificate": pseudo,
            "moments": FoundMoments.of(attempt, pseudo),
        }
    return Result(
        problem=evidence.problem,
        status=status,
        reason=_reason(attempt, status),
        degree=relaxation.degree,
        solver="native" if attempt.options.is_native else attempt.options.solver,
        matrix_size=attempt.matrix_size,
        sparsity=relaxation.sparsity,
        certificate=certificate,
        verdict=evidence.verdicts[certificate] if certificate else None,
        interrupted=attempt.clock.interrupted,
        history=attempt.clock.history,
        seconds=attempt.clock.seconds,
        **found,
    )


def _status(attempt: Attempt) -> tuple[Status, Certificate | None]:
    evidence = attempt.evidence
    unrefuted = evidence.pseudo if evidence.problem.sense is None else None
    outcomes: list[tuple[Status, Certificate | None]] = [
        ("infeasible", evidence.refutation),
        ("bounded", evidence.bound),
        ("no_bound", evidence.no_bound),
        ("not_refuted", unrefuted),
    ]
    return next((outcome for outcome in outcomes if outcome[1]), ("unknown", None))


def _solution(attempt: Attempt) -> dict[str, Any]:
    evidence, problem = attempt.evidence, attempt.evidence.problem
    solution, cost = evidence.solution, evidence.solution_cost
    if solution is None:
        return {}
    exact, bound = evidence.point, evidence.bound
    labels = [problem.label(name) for name in problem.variables]
    values = solution.values.tolist() if exact is None else list(map(to_float, exact))
    kinds = attempt.relaxation.ring.domain.kinds
    return {
        "best_value": problem.sense and evidence.signed(solution.cost if cost is None else to_float(cost)),
        "best_point": {
            label: int(v) if kind else v for label, v, kind in zip(labels, values, kinds, strict=True)
        },
        "best_point_exact": None
        if exact is None
        else dict(zip(labels, map(to_fraction, exact), strict=True)),
        "point_verdict": evidence.point_verdict,
        "optimal": evidence.prove_optimum()
        or (
            bound is not None
            and cost is not None
            and exact_gap(evidence.cost_of(bound), cost, evidence.floor) <= to_rational(evidence.options.gap)
        ),
    }


def _reason(attempt: Attempt, status: Status) -> str:
    evidence, clock, degree = attempt.evidence, attempt.clock, attempt.relaxation.degree
    sparsity = attempt.relaxation.sparsity
    if status == "infeasible":
        return f"The checker accepted a refutation of degree {degree}."
    if status == "not_refuted":
        if evidence.solution_cost is not None:
            return "The checker accepted a solution, so no degree can refute the system."
        return f"The checker accepted a pseudo-expectation; degree {degree + 2} may refute the system."
    if status == "no_bound":
        if evidence.no_bound and isinstance(evidence.no_bound.proof, Curve):
            return "The objective is unbounded along a line of solutions, so no degree gives a bound."
        higher = f", or try degree {degree + 2}" if evidence.problem.system else ""
        return (
            f"The checker accepted a proof that degree {degree} gives no bound, though the objective may "
            f"have one; add a constraint such as a ball that holds the optimum{higher}."
        )
    if evidence.bound and (optimum := evidence.bound.optimum) and evidence.settled:
        if optimum.spacing is None:
            return "The bound meets the best solution."
        return f"The objective moves in steps of {number_text(optimum.spacing)}, so no better value fits."
    weaker = f"; {sparsity} sparsity can weaken the bound" if sparsity else ""
    if status == "bounded" and evidence.settled:
        best = evidence.solution
        if best and evidence.between(evidence.low, best.cost) <= attempt.options.gap:
            exactness = "" if evidence.point_verdict else ", but is feasible only to rounding error"
            return f"The best solution is within the gap of the bound{exactness}{weaker}."
        advice = weaker or f"; degree {degree + 2} may give a tighter bound"
        return f"The gap closed to {evidence.gap:.1e}{advice}."
    progress = f"at a gap of {evidence.gap:.1e}" if np.isfinite(evidence.gap) else "early"
    if status == "unknown":
        progress = "before anything was proved"
    if clock.expired:
        cause = "Interrupted" if clock.interrupted else "The time limit was reached"
        return f"{cause} {progress}; allow more time to go further."
    if evidence.is_at_limit:
        return f"The gap closed to {evidence.gap:.1e}, the limit of precision; the value may be irrational."
    advice = (
        "another solver or degree" if attempt.relaxation.system.is_bounded else "adding a ball constraint"
    )
    if status == "bounded" and evidence.gap < 1e-4:
        advice = "a larger gap, as this is the accuracy that floating point allows at this size"
    return evidence.obstacle or f"The solver stalled {progress}{weaker}; try {advice}."
