"""Work in shifted and scaled variables, and carry the findings back to the user's problem."""

from dataclasses import replace

import numpy as np

from sos.algebra.numbers import ZERO, binary_value, to_float, to_floats
from sos.conic import integers
from sos.engine.workspace import Workspace
from sos.moments.pseudo import PseudoExpectation
from sos.points import LocalSearch, Solution
from sos.points.answers import Answer, Minimizers
from sos.points.problem import FloatProblem
from sos.relaxation.build import relax
from sos.relaxation.domain import Kind
from sos.relaxation.frame import Frame
from sos.relaxation.scaling import round_size


def attempt_in(frame: Frame, outer: Workspace) -> Workspace:
    inner = outer.of(relax(frame.problem, outer.relaxation.degree, sparsity=outer.sparsity))
    inner.ledger.floor = min(inner.ledger.floor, outer.ledger.floor / frame.unit)
    inner.ledger.level, inner.ledger.unit = to_float(frame.level), to_float(frame.unit)
    return inner


def fitted_to_search(frame: Frame | None, outer: Workspace) -> Frame | None:
    """Widened to hold the best point that local search finds. Splitting needs moments of size about 1."""
    system = outer.relaxation.system
    framed = system.problem if frame is None else frame.problem
    search = LocalSearch(framed, system.ring, outer.options.seed)
    search.explore(0.5, outer.budget.deadline)
    if (best := search.best) is None:
        return frame
    # A far point that gains nothing, as on a curve of minimisers, says nothing about the scale.
    gain = to_float(framed.cost.terms.get((), ZERO)) - best.cost
    if gain <= 1e-5 * search.system.cost.sizes(best.values[None])[0, 0]:
        return frame
    size = float(np.sqrt(np.mean(best.values[system.ring.domain.kinds == Kind.FREE] ** 2)))
    return (frame or Frame(system, {}, {})).widened(round_size(np.log(size))) if 1.8 < size < 1e6 else frame


def carry_back(frame: Frame, inner: Workspace, outer: Workspace) -> None:
    """Certificates go through the checker again, now against the user's problem."""
    found, ledger = inner.ledger, outer.ledger
    if found.solution is not None:
        point = None if found.point is None else frame.point(found.point)
        cost = None if found.solution_cost is None else frame.cost(found.solution_cost)
        ledger.offer_point(_solution(frame, found.solution, outer.search.system), point, cost)
    for certificate in (found.refutation, found.no_bound, found.pseudo):
        ledger.offer(certificate and frame.certificate(certificate))
    ledger.is_irrefutable |= found.is_irrefutable
    ledger.is_at_limit |= found.is_at_limit
    ledger.obstacle = found.obstacle or ledger.obstacle
    is_best = found.bound and ledger.offer(bound := frame.certificate(found.bound)) and ledger.bound is bound
    if is_best or not ledger.bound:
        outer.matrix_size = inner.matrix_size
        if found.estimate is not None:
            ledger.estimate, ledger.estimate_error = (
                to_float(frame.cost(binary_value(found.estimate))),
                np.inf,
            )
        if found.moments is not None:
            ledger.moments = _FramedMoments(frame, found.moments, outer.search.system)
    if is_best and found.bound:
        low = found.cost_of(found.bound)
        sizes = frame.unit * max(found.floor, abs(low)), max(ledger.floor, abs(frame.cost(low)))
        ledger.reached_gap = min(ledger.reached_gap, found.gap * to_float(sizes[0] / sizes[1]))


def _solution(frame: Frame, solution: Solution, system: FloatProblem) -> Solution:
    values = to_floats(np.array(frame.point(integers.exactly(solution.values).tolist()), object))
    return Solution(values, to_float(frame.cost(binary_value(solution.cost))), system)


class _FramedMoments(PseudoExpectation):
    """Moments of the user's variables. Points are extracted in the frame, where floats tell them apart."""

    def __init__(self, frame: Frame, inner: PseudoExpectation, system: FloatProblem) -> None:
        monomials, values = inner.functional.listed(inner.degree)
        complete = inner.functional.complete
        monomials, exact = frame.moments(
            monomials, integers.exactly(np.nan_to_num(values)), inner.degree, complete
        )
        super().__init__(
            system.problem, inner.degree, monomials, to_floats(exact), ring=system.ring, complete=complete
        )
        self._frame, self._inner, self._system = frame, inner, system

    def minimizers(self, tolerance: float = 1e-4, seed: int = 0) -> Minimizers:
        found = self._inner.minimizers(tolerance, seed)
        solutions = (_solution(self._frame, answer._solution, self._system) for answer in found)
        return replace(found, points=tuple(map(Answer, solutions)))
