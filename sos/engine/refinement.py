"""The last resort: facial reduction, then a solve on that face, in high precision if need be."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from sos.algebra.numbers import ONE, binary_value, to_float, to_floats
from sos.certificate import Certificate
from sos.certify.facial import MinimalFace, pruned_face, reduce_face
from sos.certify.identity import identity, linear_refutation, stated
from sos.certify.margin import MAX_WORK, QUICK_WORK, Effort
from sos.certify.precise import MAX_MOMENTS, WORK_PER_SECOND, precise_work, work_of
from sos.certify.rounding import ExactGram, psd_rank, short_functionals
from sos.certify.search import FINEST_GAP, Bracket, GramSearch, optimal_grams
from sos.certify.witness import extended, no_bound_certificate, pseudo_certificate
from sos.engine.workspace import Workspace
from sos.relaxation.relaxation import Relaxation
from sos.solvers.registry import INTERIOR_POINT

_MAX_PRODUCTS = 2_000_000  # in the tables, each of which becomes a few exact numbers
_MAX_FLOAT_SECONDS = 60  # for one solve in floating point
_FLOAT_SOLVES = 3  # a step of facial reduction, the inner point, and the optimum
_MOMENT_GAP = 1e-7  # up to which a pseudo-expectation that is already known is close enough


def refinement_seconds(relaxation: Relaxation) -> float:
    """About what `refine` takes, known before anything large is built. Infinite where it would not start."""
    if (products := relaxation.products.total) > _MAX_PRODUCTS:
        return math.inf
    shape = relaxation.shape
    solve, work = INTERIOR_POINT.estimate(shape).seconds, precise_work(shape.moments, shape.cells)
    if solve > _MAX_FLOAT_SECONDS or (shape.moments > MAX_MOMENTS and not relaxation.sparsity):
        return math.inf
    return 1e-5 * products + _FLOAT_SOLVES * solve + (work / WORK_PER_SECOND if work <= QUICK_WORK else 0)


def simple_bounds_near(
    relaxation: Relaxation, gram: np.ndarray, optima: np.ndarray
) -> Iterator[Certificate | None]:
    """Bounds with no gap, from a nearly optimal Gram matrix of `relaxation.sdp` and the best points."""
    tables, weights = relaxation.tables, relaxation.weights
    is_known = len(optima) and not relaxation.system.matrices
    kernels = tables.blocks.split(relaxation.rows_at(optima) / weights[:, None]) if is_known else None
    for exact in optimal_grams(tables.program, gram * tables.blocks.outer(weights), kernels):
        yield stated(tables, identity(tables, exact), exact.bound)


def refine(work: Workspace) -> None:
    """Where there is a bound within the gap already, this is done only if it is quick."""
    relaxation, ledger, budget = work.relaxation, work.ledger, work.budget
    if ledger.no_bound:
        return
    is_answered = any(each.ledger.settled for each in work.chain)
    is_large = relaxation.shape.moments > MAX_MOMENTS
    if is_answered and (is_large or work_of(pruned_face(relaxation.program).program) > QUICK_WORK):
        return
    budget.report("refine")
    if not ledger.offer(linear_refutation(relaxation.tables)):
        effort = Effort(budget.proceed, max_work=QUICK_WORK if is_answered else MAX_WORK)
        (_optimise if ledger.problem.sense else _decide)(work, effort)


def _optimise(work: Workspace, effort: Effort) -> None:
    ledger, tables = work.ledger, work.relaxation.tables
    search, wanted = (
        GramSearch(work.relaxation.program, effort, hopeful=False),
        (ledger.options.gap, ledger.floor),
    )
    if search.face.ends_in_ray:
        if not work.relaxation.sparsity and not ledger.offer(no_bound_certificate(tables, search.face.steps)):
            ledger.note_obstacle(
                f"Degree {tables.degree} seems to give no bound with rational squares, but no rational "
                "witness of that was found; add a constraint such as a ball."
            )
        return
    brackets = search.in_high_precision(*wanted)
    if not 0 < work_of(search.program) <= QUICK_WORK:
        brackets = chain(search.in_floats(*wanted), brackets)
    for bracket in brackets:
        _offer(work, search, bracket)
        if bracket.gap < math.inf and ledger.settled:
            return


def _offer(work: Workspace, search: GramSearch, bracket: Bracket) -> None:
    ledger, tables, program, bound = work.ledger, work.relaxation.tables, search.program, bracket.exact.bound

    def offer(exact: ExactGram) -> bool:
        return ledger.offer(stated(tables, identity(tables, exact), exact.bound))

    if bracket.gram is not None and work_of(program) <= search.effort.max_work:
        any(map(offer, optimal_grams(program, bracket.gram)))
    has_bound = ledger.bound is not None and ledger.cost_of(ledger.bound) >= bound
    if not (has_bound or offer(bracket.exact)) or bracket.moments is None or bracket.gap == math.inf:
        return
    ledger.note_gap(bracket.gap)
    ledger.is_at_limit = ledger.reached_gap <= 2 * FINEST_GAP
    ledger.note_estimate(estimate := to_float(program.value(bracket.moments)))
    work.budget.report("refine", ledger.signed(ledger.low), ledger.signed(estimate), bracket.gap)
    if np.isfinite(moments := to_floats(bracket.moments)).all() and program.blocks.row_count:
        ledger.note_moments(work.pseudo_expectation(moments))
        work.round(moments)
    is_wanted = ledger.proved_gap > max(10 * bracket.gap, min(ledger.options.gap, _MOMENT_GAP))
    if bracket.is_inside and is_wanted and not work.relaxation.sparsity:
        # Short moments that stay definite, and cost at most the gap more.
        most = program.value(bracket.moments) + binary_value(bracket.gap) * max(ledger.floor, abs(bound))
        for functional in short_functionals(program, bracket.moments, search.rounding.scales, 0):
            if (
                program.value(functional) <= most
                and psd_rank(program, functional) == program.blocks.row_count
            ):
                ledger.offer(pseudo_certificate(tables, extended(functional, search.face.steps)))
                return


def _decide(work: Workspace, effort: Effort) -> None:
    """Seek squares that make -1. A ray that rules them out is a pseudo-expectation on the last face."""
    ledger, tables = work.ledger, work.relaxation.tables
    program = work.relaxation.program.with_cost({}).at_bound(ONE)
    search = GramSearch(program, effort, hopeful=False)
    if exact := search.solution():
        ledger.offer(stated(tables, identity(tables, exact), ONE, refute=True))
    elif search.face.ends_in_ray and not work.relaxation.sparsity:
        *steps, ray = search.face.steps
        functional = extended(ray.functional, steps)
        if functional is None and steps:  # a singular ray need not extend, but may exist on all rows
            *steps, ray = reduce_face(MinimalFace(program, [], False), effort).steps or [ray]
            functional = extended(ray.functional, steps)
        if functional is not None and functional[1] > 0:
            ledger.offer(pseudo_certificate(tables, functional[1:]))
    if not ledger.settled and not work.budget.expired and not work.relaxation.sparsity:
        ledger.note_obstacle(
            "The system seems to have only irrational solutions, and no rational pseudo-expectation "
            "was found to prove that it cannot be refuted; loosen a constraint slightly to get one."
            if ledger.solution
            else f"Degree {ledger.degree} is on the edge of feasibility, with neither a refutation "
            f"nor a rational pseudo-expectation to be found; try degree {ledger.degree + 2}."
        )
