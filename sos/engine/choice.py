"""Choose among the pseudo-expectations that are feasible or, with an objective, within the gap of optimal."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from sos.algebra import Polynomial, to_rational
from sos.algebra.numbers import binary_value, to_floats
from sos.certificate import Certificate
from sos.certify.definite import Centre
from sos.certify.interior import Interior, interior_of
from sos.certify.moments import pseudo_claim
from sos.conic import integers
from sos.conic.sdp import SDP, Blocks
from sos.engine import needs, policy
from sos.engine.attempts import Attempt, Branch, Plan
from sos.engine.moments import FoundMoments
from sos.engine.options import Options
from sos.engine.workspace import Workspace
from sos.moments.pseudo import PseudoExpectation
from sos.reductions.scaling import Scaling, fits_floats
from sos.reductions.stage import Stage
from sos.reductions.task import Reduction, Task
from sos.relaxation.frame import Frame
from sos.relaxation.layout import dense_layout
from sos.relaxation.relaxation import Relaxation
from sos.solvers.centring import centred

GAP_SHARE = 0.5  # of the user's gap, to which the problem is solved first; the choice may use the rest
_LEVEL, _CONVEX_LEVEL = 1.9, 0.9  # times that gap, for the cost above the bound; the share for cvxpy
_WIDTH = 30  # times their size at the start, to which moments that nothing bounds may spread


class _AllMoments(Reduction):
    """Unlike a refutation, moments are carried back with the objective's value."""

    name, keeps_solutions, keeps_value = "no objective", False, False

    def __init__(self, outer: Task) -> None:
        super().__init__(outer, outer.about(outer.problem.replace(minimize=None)))

    def lift(self, certificate: Certificate) -> Certificate | None:
        problem = self.outer.problem
        if certificate.claim.kind == "pseudo_expectation":
            mean = PseudoExpectation.from_certificate(certificate).exact
            cost = to_rational(mean(problem.cost) / mean(problem.denominator or 1))
            certificate = replace(certificate, claim=pseudo_claim(problem, cost))
        return super().lift(certificate)


def choosing(root: Stage, options: Options) -> Plan:
    def parts(_: object) -> Plan:
        first = root.then(_AllMoments(root.task)) if root.task.problem.denominator else root
        is_left_alone = first.task.system.is_bounded and fits_floats(first.task.system)
        scaling = None if is_left_alone else Scaling.apply(first.task)
        stage = first.then(scaling)
        stage = stage.then(_AllMoments(stage.task) if stage.task.problem.sense else None)
        run = partial(_choose, frame=scaling.frame if scaling else None)
        yield Attempt("choice", run, stage, "it was asked for", needs.IN_ANY_CASE)

    if options.choose != "any":
        yield Branch("choice", parts, root, needs.CHOOSABLE)


def _choose(outer: Workspace, frame: Frame | None) -> str | None:
    task, user = outer.stage.task, outer.chain[-1]
    # Neither an objective nor the user's function need share the constraints' sign symmetry.
    is_split = not (user.ledger.problem.sense or callable(outer.options.choose))
    work = outer.on(
        Relaxation(task.system, task.degree, dense_layout(task.system, task.degree, split=is_split))
    )
    tools = work.start, work.budget.proceed, work.backend
    if (interior := interior_of(work.relaxation, work.affine, *tools)) is None:
        return "no interior point was found"
    if not (choice := _Choice(work, interior, frame)).is_inside:
        return "floating point cannot tell which moments are within the gap"
    moments = choice.least(work.options.choose) if callable(work.options.choose) else choice.spread()
    certificate = None if moments is None else interior.certificate(moments, 0)
    for each in work.chain:
        if certificate and each.stage.reduction:
            certificate = each.stage.reduction.lift(certificate)
    return None if user.ledger.offer_chosen(certificate) else "its moments could not be made exact"


class _Choice:
    """With an objective, `sdp` has one more block: `room`, which is left below the level of the cost."""

    def __init__(self, work: Workspace, interior: Interior, frame: Frame | None) -> None:
        self.work, self.interior, self.relaxation, self.frame = work, interior, interior.relaxation, frame
        self.sdp, self.start, self.is_inside = self.relaxation.sdp, interior.centre.moments, True
        if (user := work.chain[-1]).ledger.problem.sense:
            self._keep_near_optimal(user)

    def _keep_near_optimal(self, user: Workspace) -> None:
        ledger, centre, sdp = user.ledger, self.interior.centre, self.sdp
        known, below = FoundMoments.of(user, ledger.pseudo).preferred(), ledger.problem.denominator or 1
        assert known is not None
        gap = max(ledger.options.gap, 1e-9) * ledger.unit_at(ledger.low)
        level = max(ledger.low + _LEVEL * gap, float(known(ledger.problem.cost) / known(below)) + gap / 2)
        best = self._moments_of(known)
        best = centre.mix(best, centre.share_needed(best))
        room = self._row(binary_value(level) * (Polynomial() + below) - ledger.problem.cost)
        self.is_inside, self.room = room @ best > 0, room / (room @ best)
        self.start = best + 0.5 / max(1, 1 - self.room @ self.start) * (self.start - best)
        operator = sparse.vstack([sdp.operator, sparse.csr_array(self.room[None])], format="csr")
        self.sdp = SDP(sdp.cost, Blocks(np.append(sdp.blocks.sizes, 1)), operator, sdp.equalities)

    def _inward(self, polynomial: Polynomial) -> Polynomial:
        return polynomial.substitute(self.frame.forward) if self.frame else polynomial

    def _row(self, polynomial: Polynomial) -> np.ndarray:
        terms = self.relaxation.ring.terms(self._inward(polynomial))
        return np.bincount(self.relaxation.tables.find(terms.monomials), terms.floats, len(self.start))

    def _moments_of(self, known: PseudoExpectation) -> np.ndarray:
        tables = self.relaxation.tables
        values = known.floats.products(tables.monomials)
        if self.frame:
            exact = (
                known.functional.products(tables.monomials) if known.is_exact else integers.exactly(values)
            )
            values = to_floats(self.frame.inverse().moments(tables.monomials, exact, tables.degree, False)[1])
        return self.interior.affine.onto_equations(values)

    def spread(self) -> np.ndarray:
        sdp, work = self.sdp, self.work
        trace = self.relaxation.sdp.blocks.identity() @ self.relaxation.sdp.operator
        size = max(1, float(trace @ self.interior.centre.moments) / sdp.blocks.row_count)
        cost = 0 * trace if self.relaxation.system.is_bounded else trace / (_WIDTH * size)
        is_small = policy.suits_interior_point(work.stage.task, policy.INTERIOR_POINT_FIRST)
        affine = None if is_small else self.interior.affine
        return centred(sdp.with_cost(cost), self.start, affine, work.budget.proceed)

    def least(self, function: Callable[[Any], Any]) -> np.ndarray | None:
        from sos.moments.cvxpy_view import MomentProblem

        program, work = MomentProblem(self.relaxation, self._inward), self.work
        has_level = self.sdp is not self.relaxation.sdp
        level = [self.room @ program.moments >= 1 - _CONVEX_LEVEL] if has_level else []
        found = program.least(function, level, work.options.solver, work.budget.seconds_left())
        if found is None:
            return None
        moments, centre = self.interior.affine.onto_equations(found), self.interior.centre
        if has_level and self.room @ centre.mix(moments, centre.share_needed(moments)) <= 0:
            centre = Centre(self.sdp, self.start)
        return centre.mix(moments, centre.share_needed(moments))
