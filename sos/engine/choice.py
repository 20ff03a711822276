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
from sos.certify.definite import Centre, first_definite
from sos.certify.interior import Interior, interior_of
from sos.certify.moments import pseudo_claim
from sos.conic import integers
from sos.conic.sdp import SDP, Blocks
from sos.engine import needs, policy
from sos.engine.attempts import Attempt, Branch, Plan
from sos.engine.ledger import Ledger
from sos.engine.moments import MAX_TIES, FoundMoments
from sos.engine.options import Options
from sos.engine.workspace import Workspace
from sos.moments.pseudo import PseudoExpectation
from sos.reductions.probing import Probing
from sos.reductions.scaling import Scaling, fits_floats
from sos.reductions.stage import Stage
from sos.reductions.substitution import Substitution
from sos.reductions.task import Reduction, Task
from sos.relaxation.layout import dense_layout
from sos.relaxation.relaxation import Relaxation
from sos.solvers.centring import centred
from sos.solvers.registry import INTERIOR_POINT, SPLITTING

GAP_SHARE = 0.5  # of the user's gap, to which the problem is solved first; the choice may use the rest
_LEVEL, _CONVEX_LEVEL = 1.9, 0.9  # times that gap, for the cost above the bound; the share for cvxpy
_PATIENCE, _MAX_COUPLING = 1500, 10**6  # steps in search of an interior point; entries in localising matrices
_SEARCHES = 20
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


def choosing(user: Stage, root: Stage, options: Options) -> Plan:
    def parts(known: Ledger | None) -> Plan:
        stage = root.then(_AllMoments(root.task)) if root.task.problem.denominator else root
        if known and known.point:
            stage = stage.then(Probing.apply(stage.task, known.point))
        stage = stage.then(Substitution.apply(stage.task) if not policy.keeps_sphere(stage.task) else None)
        is_left_alone = stage.task.system.is_bounded and fits_floats(stage.task.system)
        stage = stage.then(None if is_left_alone else Scaling.apply(stage.task))
        stage = stage.then(_AllMoments(stage.task) if stage.task.problem.sense else None)
        yield Attempt("choice", _choose, stage, "it was asked for", needs.IN_ANY_CASE)

    if options.choose != "any":
        yield Branch("choice", parts, root, needs.CHOOSABLE)
    if options.choose == "spread":
        yield Attempt("mixing solutions", _mix_solutions, user, "they span a part of it", needs.NOT_CHOSEN)


def _is_small(task: Task) -> bool:
    return policy.suits_interior_point(task, policy.INTERIOR_POINT_FIRST)


def _choose(outer: Workspace) -> str | None:
    task, user = outer.stage.task, outer.chain[-1]
    # Neither an objective nor the user's function need share the constraints' sign symmetry.
    is_split = not (user.ledger.problem.sense or callable(outer.options.choose))
    work = outer.on(
        Relaxation(task.system, task.degree, dense_layout(task.system, task.degree, split=is_split))
    )
    if work.options.is_native and _is_small(work.stage.task):
        work.solver = INTERIOR_POINT
    known = FoundMoments.of(user, user.ledger.pseudo).preferred()
    if (interior := _beside(work, known) or _interior(work)) is None:
        return "no interior point was found"
    if not (choice := _Choice(work, interior, known)).is_inside:
        return "floating point cannot tell which moments are within the gap"
    moments = choice.least(work.options.choose) if callable(work.options.choose) else choice.spread()
    certificate = None if moments is None else interior.certificate(moments, 0)
    for reduction in reversed(work.stage.reductions):
        certificate = certificate and reduction.lift(certificate)
    return None if user.ledger.offer_chosen(certificate) else "its moments could not be made exact"


def _interior(work: Workspace) -> Interior | None:
    """Any will do, since it is centred afterwards."""
    last = work.budget.iterations + _PATIENCE
    if work.solver is SPLITTING and work.sdp.operator.nnz > work.sdp.blocks.cell_count + _MAX_COUPLING:
        return None  # each step would take seconds

    def proceed() -> bool:
        return work.budget.proceed() and work.budget.iterations < last

    return interior_of(work.relaxation, work.affine, work.start, proceed, work.backend, share=0)


def _beside(work: Workspace, known: PseudoExpectation | None) -> Interior | None:
    """From a point inside the relaxation without its inequalities, whose projections are far cheaper."""
    relaxation, layout = work.relaxation, work.relaxation.layout
    blocks = [block for block in layout.blocks if block.constraint is None]
    if len(blocks) == len(layout.blocks) or _is_small(work.stage.task) or not relaxation.system.is_bounded:
        return None
    free = work.on(Relaxation(relaxation.system, relaxation.degree, replace(layout, blocks=blocks)))
    wide, sdp = _interior(free), work.sdp
    if not wide or wide.relaxation is not free.relaxation or len(free.sdp.cost) != len(sdp.cost):
        return None
    moments = _moments_of(known, work.stage, relaxation) if known else wide.centre.moments
    step = wide.centre.moments - moments
    found = first_definite(sdp.blocks, sdp.operator @ moments, sdp.operator @ step, 0.5 ** np.arange(10))
    return found and Interior(relaxation, wide.affine, Centre(sdp, moments + 0.7 * found[0] * step))


def _mix_solutions(work: Workspace) -> None:
    """The widest that can be had where no point inside was found."""
    if (point := work.ledger.pseudo) and work.ledger.has_only_point:
        for _ in range(0 if work.ledger.problem.sense else _SEARCHES):
            if len(work.search.optima) < MAX_TIES and not work.budget.expired:
                work.explore()
        mixture = FoundMoments(None, point, work.search.optima[:MAX_TIES]).preferred()
        work.ledger.offer_chosen(mixture.certificate if mixture else None)


def _moments_of(known: PseudoExpectation, stage: Stage, relaxation: Relaxation) -> np.ndarray:
    """The user's moments, as those of a relaxation of this stage."""

    def moments(monomials: np.ndarray) -> np.ndarray:
        values = known.functional.products(monomials)
        return values if known.is_exact else integers.exactly(values)

    inward: Callable[[np.ndarray], np.ndarray] = moments
    for reduction in stage.reductions:
        inward = partial(reduction.moments_inward, moments=inward)
    return to_floats(inward(relaxation.tables.monomials))


class _Choice:
    """With an objective, `sdp` has one more block: `room`, which is left below the level of the cost."""

    def __init__(self, work: Workspace, interior: Interior, known: PseudoExpectation | None) -> None:
        self.work, self.interior, self.relaxation = work, interior, interior.relaxation
        self.sdp, self.start, self.is_inside = self.relaxation.sdp, interior.centre.moments, True
        if (ledger := work.chain[-1].ledger).problem.sense and known:
            self._keep_near_optimal(ledger, known)

    def _keep_near_optimal(self, ledger: Ledger, known: PseudoExpectation) -> None:
        centre, sdp, below = self.interior.centre, self.sdp, ledger.problem.denominator or 1
        gap = max(ledger.options.gap, 1e-9) * ledger.unit_at(ledger.low)
        level = max(ledger.low + _LEVEL * gap, float(known(ledger.problem.cost) / known(below)) + gap / 2)
        best = self.interior.affine.onto_equations(_moments_of(known, self.work.stage, self.relaxation))
        best = centre.mix(best, centre.share_needed(best))
        room = self._row(binary_value(level) * (Polynomial() + below) - ledger.problem.cost)
        self.is_inside, self.room = room @ best > 0, room / (room @ best)
        self.start = best + 0.5 / max(1, 1 - self.room @ self.start) * (self.start - best)
        operator = sparse.vstack([sdp.operator, sparse.csr_array(self.room[None])], format="csr")
        self.sdp = SDP(sdp.cost, Blocks(np.append(sdp.blocks.sizes, 1)), operator, sdp.equalities)

    def _inward(self, polynomial: Polynomial) -> Polynomial:
        for reduction in self.work.stage.reductions:
            polynomial = reduction.inward(polynomial)
        return polynomial

    def _row(self, polynomial: Polynomial) -> np.ndarray:
        terms = self.relaxation.ring.terms(self._inward(polynomial))
        return np.bincount(self.relaxation.tables.find(terms.monomials), terms.floats, len(self.start))

    def spread(self) -> np.ndarray:
        sdp, work = self.sdp, self.work
        trace = self.relaxation.sdp.blocks.identity() @ self.relaxation.sdp.operator
        size = max(1, float(trace @ self.interior.centre.moments) / sdp.blocks.row_count)
        cost = 0 * trace if self.relaxation.system.is_bounded else trace / (_WIDTH * size)
        affine = None if _is_small(work.stage.task) else self.interior.affine
        return self._inside(centred(sdp.with_cost(cost), self.start, affine, work.budget.proceed))

    def least(self, function: Callable[[Any], Any]) -> np.ndarray | None:
        from sos.moments.cvxpy_view import MomentProblem

        program, work = (
            MomentProblem(self.relaxation, self.work.chain[-1].ledger.problem, self._inward),
            self.work,
        )
        has_level = self.sdp is not self.relaxation.sdp
        level = [self.room @ program.moments >= 1 - _CONVEX_LEVEL] if has_level else []
        found = program.least(function, level, work.options.solver, work.budget.seconds_left())
        return None if found is None else self._inside(found)

    def _inside(self, found: np.ndarray) -> np.ndarray:
        moments, centre = self.interior.affine.onto_equations(found), self.interior.centre
        if (
            self.sdp is not self.relaxation.sdp
            and self.room @ centre.mix(moments, centre.share_needed(moments)) <= 0
        ):
            centre = Centre(self.sdp, self.start)
        return centre.mix(moments, centre.share_needed(moments))
