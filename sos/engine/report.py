"""From a ledger to a result."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from sos.algebra import to_fraction, to_rational
from sos.algebra.numbers import to_float
from sos.certificate import Certificate, Curve, Points
from sos.check.verdict import number_text
from sos.engine.gap import exact_gap
from sos.engine.moments import FoundMoments
from sos.engine.result import Result, Status, Step
from sos.engine.workspace import Workspace
from sos.reductions.products import fitting_pairs
from sos.reductions.task import Task
from sos.relaxation.partial import PARTIAL


def conclude(work: Workspace, main: Task | None, steps: list[Step]) -> Result:
    """`main` is the task after its lossless reductions, if there was time to build it."""
    ledger, sparsity = work.ledger, None
    matrix_size = max((step.matrix_size or 0 for step in steps), default=0)
    if main and not main.is_too_large:
        matrix_size, sparsity = main.relaxation.matrix_size, main.relaxation.sparsity
        if (main.sparsity, main.degree, sparsity) == ("auto", 2, "correlative"):  # which loses nothing
            sparsity = None
    ledger.prove_optimum()
    status, certificate = _status(work)
    found: dict[str, Any] = {}
    if status != "infeasible":
        found = _solution(work)
        # A sparse relaxation says nothing of the dense one, so only a solution that settles it is passed on.
        pseudo = (
            (ledger.chosen or ledger.pseudo)
            if sparsity in (None, PARTIAL) or status == "not_refuted"
            else None
        )
        found |= {
            "estimate": None
            if ledger.estimate is None or status == "no_bound"
            else ledger.signed(min(ledger.estimate, ledger.high)),
            "pseudo_verdict": pseudo and ledger.verdicts[pseudo],
            "pseudo_certificate": pseudo,
            "moments": FoundMoments.of(work, pseudo),
        }
    return Result(
        problem=ledger.problem,
        status=status,
        reason=" ".join([_reason(work, status, sparsity), *_further(work, status)]),
        degree=ledger.degree,
        solver="native" if work.options.is_native else work.options.solver,
        matrix_size=ledger.matrix_size or matrix_size,
        sparsity=sparsity,
        steps=steps,
        certificate=certificate,
        verdict=ledger.verdicts[certificate] if certificate else None,
        interrupted=work.budget.interrupted,
        history=work.budget.history,
        seconds=work.budget.seconds,
        **found,
    )


def _status(work: Workspace) -> tuple[Status, Certificate | None]:
    ledger = work.ledger
    unrefuted = ledger.pseudo if ledger.problem.sense is None else None
    outcomes: list[tuple[Status, Certificate | None]] = [
        ("infeasible", ledger.refutation),
        ("bounded", ledger.bound),
        ("no_bound", ledger.no_bound),
        ("not_refuted", unrefuted),
    ]
    return next((outcome for outcome in outcomes if outcome[1]), ("unknown", None))


def _solution(work: Workspace) -> dict[str, Any]:
    ledger, problem = work.ledger, work.ledger.problem
    solution, cost = ledger.solution, ledger.solution_cost
    if solution is None:
        return {}
    exact, bound = ledger.point, ledger.bound
    labels = [problem.label(name) for name in problem.variables]
    values = solution.values.tolist() if exact is None else list(map(to_float, exact))
    kinds = ledger.system.ring.domain.kinds.tolist()
    whole = {value: Fraction(value) for value in (-1, 0, 1)}  # quicker than making each of thousands
    return {
        "best_value": problem.sense and ledger.signed(solution.cost if cost is None else to_float(cost)),
        "best_point": {
            label: int(v) if kind else v for label, v, kind in zip(labels, values, kinds, strict=True)
        },
        "best_point_exact": None
        if exact is None
        else {
            label: whole[v] if kind else to_fraction(x)
            for label, v, x, kind in zip(labels, values, exact, kinds, strict=True)
        },
        "point_verdict": ledger.point_verdict,
        "optimal": ledger.prove_optimum()
        or (
            bound is not None
            and cost is not None
            and exact_gap(ledger.cost_of(bound), cost, ledger.floor) <= to_rational(ledger.options.gap)
        ),
    }


def _further(work: Workspace, status: Status) -> Iterator[str]:
    ledger, options = work.ledger, work.options
    is_of_degree = status == "not_refuted" and ledger.solution_cost is None
    is_of_degree |= status == "no_bound" and not (
        ledger.no_bound and isinstance(ledger.no_bound.proof, Curve)
    )
    if is_of_degree and not options.products and any(fitting_pairs(ledger.problem, ledger.degree)):
        yield "Products of inequalities may also help: products=True (--products)."
    if ledger.chosen and isinstance(ledger.chosen.proof, Points):
        yield (
            "No point inside the relaxation was found, so the pseudo-expectation is uniform on known "
            f"solutions ({len(ledger.chosen.proof.atoms)}), and may not have the largest rank."
        )
    if options.choose != "any" and not ledger.chosen and status != "infeasible":
        cause = (
            "there is no bound to be near" if ledger.problem.sense and not ledger.bound else "none was found"
        )
        cause = "time ran out" if work.budget.expired else cause
        yield f"The pseudo-expectation is not the one that choose asks for: {cause}."


def _reason(work: Workspace, status: Status, sparsity: str | None) -> str:
    ledger, budget, degree = work.ledger, work.budget, work.ledger.degree
    if status == "infeasible":
        return f"The checker accepted a refutation of degree {degree}."
    if status == "not_refuted":
        if ledger.solution_cost is not None:
            return "The checker accepted a solution, so no degree can refute the system."
        return f"The checker accepted a pseudo-expectation; degree {degree + 2} may refute the system."
    if status == "no_bound":
        if ledger.no_bound and isinstance(ledger.no_bound.proof, Curve):
            return "The objective is unbounded along a line of solutions, so no degree gives a bound."
        higher = f", or try degree {degree + 2}" if ledger.problem.system else ""
        return (
            f"The checker accepted a proof that degree {degree} gives no bound, though the objective may "
            f"have one; add a constraint such as a ball that holds the optimum{higher}."
        )
    if ledger.bound and (optimum := ledger.bound.optimum) and ledger.settled:
        if optimum.spacing is None:
            return "The bound meets the best solution."
        return f"The objective moves in steps of {number_text(optimum.spacing)}, so no better value fits."
    weaker = f"; {sparsity} sparsity can weaken the bound" if sparsity else ""
    if sparsity == PARTIAL:
        weaker = "; more rows may give a tighter bound"
        if status == "unknown" and not (budget.expired or ledger.obstacle):
            return (
                f"No {'bound' if ledger.problem.sense else 'refutation'} was found on these rows; allow more."
            )
    if status == "bounded" and ledger.settled:
        best = ledger.solution
        if best and ledger.between(ledger.low, best.cost) <= work.options.gap:
            exactness = "" if ledger.point_verdict else ", but is feasible only to rounding error"
            caveat = "" if sparsity == PARTIAL else weaker
            return f"The best solution is within the gap of the bound{exactness}{caveat}."
        advice = weaker or f"; degree {degree + 2} may give a tighter bound"
        return f"The gap closed to {ledger.gap:.1e}{advice}."
    progress = f"at a gap of {ledger.gap:.1e}" if np.isfinite(ledger.gap) else "early"
    if status == "unknown":
        progress = "before anything was proved"
    if budget.expired:
        cause = "Interrupted" if budget.interrupted else "The time limit was reached"
        return f"{cause} {progress}; allow more time to go further."
    if ledger.is_at_limit:
        return f"The gap closed to {ledger.gap:.1e}, the limit of precision; the value may be irrational."
    advice = "another solver or degree" if ledger.system.is_bounded else "adding a ball constraint"
    if status == "bounded" and ledger.gap < 1e-4:
        advice = "a larger gap, as this is the accuracy that floating point allows at this size"
    return ledger.obstacle or f"The solver stalled {progress}{weaker}; try {advice}."
