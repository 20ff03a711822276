"""Carry findings back through each reduction. Certificates meet the checker again at every stage."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from sos.algebra.numbers import binary_value, to_float, to_floats
from sos.conic import integers
from sos.engine.workspace import Workspace
from sos.moments.maps import Listed, MomentMap
from sos.moments.pseudo import PseudoExpectation
from sos.points import Solution
from sos.points.answers import Answer, Minimizers
from sos.points.problem import FloatProblem
from sos.reductions.task import Reduction
from sos.relaxation.ring import Ring

_SAME_BOUND = 1e-9  # the gap within which a lifted bound is taken for the outer one


def lift_findings(work: Workspace) -> None:
    for inner in work.chain:
        if inner.outer and inner.stage.reduction and inner.ledger is not inner.outer.ledger:
            _lift(inner, inner.stage.reduction, inner.outer)
        inner.ledger.compare_with_solution()


def _lift(inner: Workspace, reduction: Reduction, outer: Workspace) -> None:
    found, ledger = inner.ledger, outer.ledger
    if (solution := found.solution) and inner.is_news(solution):
        if inner.search is outer.search:
            ledger.offer_solution(solution)
        elif reduction.keeps_solutions:
            point = None if found.point is None else reduction.point(found.point)
            cost = None if point is None else ledger.problem.cost_at(point)
            ledger.offer_point(_solution(reduction, solution, outer.search.system), point, cost)
        else:
            outer.search.offer(solution.values[None])
            outer.search.improve(solution.values, outer.budget.deadline)
            ledger.offer_solution(outer.search.best)
    for certificate in filter(None, (found.refutation, found.no_bound, found.bound, found.pseudo)):
        is_point = certificate is found.pseudo and found.has_only_point
        if not is_point and inner.is_news(certificate.proof):
            ledger.offer(reduction.lift(replace(certificate, optimum=None)))
    ledger.note_hindrances(found, reduction.keeps_value)
    if not reduction.keeps_value:
        return
    own = to_float(reduction.level + reduction.unit * found.cost_of(found.bound)) if found.bound else np.inf
    is_best = ledger.between(ledger.low, own) <= _SAME_BOUND
    if is_best or not ledger.bound:
        ledger.adopt_estimates(found, reduction.level, reduction.unit, is_best)
        if found.moments is not None and inner.is_news(found.moments) and reduction.keeps_solutions:
            ledger.note_moments(_LiftedMoments(reduction, found.moments, outer.search.system))


def _solution(reduction: Reduction, solution: Solution, system: FloatProblem) -> Solution:
    values = to_floats(np.array(reduction.point(integers.exactly(solution.values).tolist()), object))
    return Solution(values, to_float(reduction.level + reduction.unit * binary_value(solution.cost)), system)


class _Deferred(MomentMap):
    """Lifting is exact and can cost more than solving, so it waits for the first question."""

    is_exact = False

    def __init__(self, ring: Ring, inner: PseudoExpectation, reduction: Reduction) -> None:
        self.ring, self.complete = ring, inner.functional.complete
        self._inner, self._reduction = inner, reduction

    @cached_property
    def _lifted(self) -> Listed:
        monomials, values = self._inner.functional.listed(self._inner.degree)
        exact = integers.exactly(np.nan_to_num(values))
        monomials, exact = self._reduction.moments(monomials, exact, self.complete)
        return Listed(self.ring, monomials, to_floats(exact), self.complete)

    def normal(self, monomials: np.ndarray, strict: bool) -> np.ndarray:
        return self._lifted.normal(monomials, strict)

    def listed(self, degree: int) -> tuple[np.ndarray, np.ndarray]:
        return self._lifted.listed(degree)


class _LiftedMoments(PseudoExpectation):
    """Moments of the outer variables. Points come from the inner ones, where floats tell them apart."""

    def __init__(self, reduction: Reduction, inner: PseudoExpectation, system: FloatProblem) -> None:
        self._reduction, self._inner, self._system = reduction, inner, system
        self._hold(system.problem, inner.degree, _Deferred(system.ring, inner, reduction))

    def minimizers(self, tolerance: float = 1e-4, seed: int = 0) -> Minimizers:
        found = self._inner.minimizers(tolerance, seed)
        solutions = (_solution(self._reduction, answer._solution, self._system) for answer in found)
        return replace(found, points=tuple(map(Answer, solutions)))
