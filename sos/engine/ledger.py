"""What is known about a problem. A certificate gets in only through the checker."""

import math
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

from sos.algebra import Rational, to_rational
from sos.algebra.numbers import binary_value, to_float
from sos.budget import OverBudget
from sos.certificate import Certificate, Optimum, Points
from sos.certify.moments import point_certificate
from sos.check import Verdict, verify, with_optimum
from sos.engine.gap import exact_gap, gap_floor
from sos.engine.lattice import integer_step, may_be_within_step
from sos.engine.options import Options
from sos.errors import LimitError
from sos.moments.pseudo import PseudoExpectation
from sos.points import Solution
from sos.points.solution import Point
from sos.relaxation.system import System

_POINT_ERROR = 1e-8  # of the relative cost of a point that local search calls feasible


class Ledger:
    """The best accepted certificate of each kind. Values are those of `problem.cost`, which is minimised.

    What the `note_` methods keep, and `solution`, come from the search and prove nothing.
    """

    def __init__(self, system: System, degree: int, options: Options) -> None:
        self.system, self.problem, self.degree, self.options = system, system.problem, degree, options
        self.verdicts = WeakKeyDictionary[Certificate, Verdict]()  # on the accepted certificates
        self.bound: Certificate | None = None
        self.pseudo: Certificate | None = None
        self.chosen: Certificate | None = None  # the pseudo-expectation that the option `choose` asks for
        self.refutation: Certificate | None = None
        self.no_bound: Certificate | None = None
        self.solution: Solution | None = None
        self.point: Point | None = None  # an exact one beside `solution`, which the checker has accepted
        self.solution_cost: Rational | None = None  # at `point`
        self.point_verdict: Verdict | None = None
        self._paired: tuple[Certificate | None, Point | None] = None, None  # last tried for an optimum
        self.is_irrefutable = False  # the constraints alone have an accepted pseudo-expectation
        self.is_at_limit = False  # the highest precision has been reached
        self.reached_gap = math.inf  # between the bound and moments that have no certificate
        self.tolerance = options.gap  # at which the question is settled; a growing basis widens it
        self.floor = gap_floor(self.problem)  # gaps are relative to at least this
        self.level, self.unit = 0.0, 1.0  # in a frame, the user's cost is level + unit * cost
        self.estimate: float | None = None
        self.estimate_error = math.inf
        self.moments: PseudoExpectation | None = None
        self.obstacle: str | None = None  # why something is missing, and what to try
        self.matrix_size: int | None = None  # of the largest block solved, where symmetry or cliques lower it

    def inner(
        self, system: System, degree: int, options: Options, level: Rational, unit: Rational
    ) -> "Ledger":
        """For a reduced problem, where this one's cost is level + unit * cost."""
        ledger = Ledger(system, degree, options)
        ledger.floor = min(ledger.floor, self.floor / unit)
        ledger.level, ledger.unit = self.level + self.unit * to_float(level), self.unit * to_float(unit)
        return ledger

    def note_estimate(self, cost: float, error: float = math.inf) -> None:
        self.estimate, self.estimate_error = cost, abs(error) / self.unit_at(cost)

    def forget_estimate(self) -> None:
        self.estimate, self.estimate_error, self.reached_gap = None, math.inf, math.inf

    def note_tolerance(self, gap: float) -> None:
        self.tolerance = gap

    def note_moments(self, moments: PseudoExpectation) -> None:
        self.moments = moments

    def note_gap(self, gap: float) -> None:
        self.reached_gap = min(self.reached_gap, gap)

    def note_obstacle(self, text: str) -> None:
        self.obstacle = text

    def note_size(self, rows: int) -> None:
        self.matrix_size = rows

    def note_hindrances(self, inner: "Ledger", is_equivalent: bool) -> None:
        """What a reduced problem shows about why there is no more to be had."""
        if is_equivalent:
            self.is_at_limit |= inner.is_at_limit
            self.tolerance = max(
                self.tolerance, inner.tolerance if inner.tolerance > inner.options.gap else 0
            )
            self.obstacle = inner.obstacle or self.obstacle
        if (inner.problem.system == self.problem.system and inner.degree == self.degree) or is_equivalent:
            self.is_irrefutable |= inner.is_irrefutable or inner.pseudo is not None

    def adopt_estimates(self, inner: "Ledger", level: Rational, unit: Rational, has_our_bound: bool) -> None:
        """From an equivalent problem, where this one's cost is level + unit * cost."""
        self.matrix_size = inner.matrix_size
        if inner.estimate is not None and math.isfinite(inner.estimate):
            self.note_estimate(to_float(level + unit * binary_value(inner.estimate)))
        if has_our_bound and inner.bound:
            low = inner.cost_of(inner.bound)
            sizes = unit * max(inner.floor, abs(low)), max(self.floor, abs(level + unit * low))
            self.note_gap(inner.gap * to_float(sizes[0] / sizes[1]))

    def compare_with_solution(self) -> None:
        """A solution that is feasible only to rounding error is an estimate, once the bound is near it."""
        if (
            self.solution
            and not self.settled
            and self.between(self.low, self.solution.cost) <= self.options.gap / 2
        ):
            self.note_estimate(self.solution.cost, _POINT_ERROR * self.unit_at(self.solution.cost))

    def offer(self, certificate: Certificate | None) -> bool:
        """Keep a certificate if the checker accepts it for this very problem and degree."""
        if certificate is None or certificate.degree != self.degree:
            return False
        try:
            if not (verdict := verify(certificate, self.problem)):
                return False
        except OverBudget:
            raise
        except LimitError as error:
            self.obstacle = str(error)
            return False
        self.verdicts[certificate], kind = verdict, certificate.claim.kind
        if kind == "infeasible":
            self.refutation = certificate
        elif kind == "no_bound":
            self.no_bound = certificate
        elif kind == "pseudo_expectation":
            if self.pseudo is None or self.cost_of(certificate) < self.cost_of(self.pseudo):
                self.pseudo = certificate
        elif self.bound is None or self.cost_of(certificate) > self.cost_of(self.bound):
            self.bound = certificate
        return True

    def offer_chosen(self, certificate: Certificate | None) -> bool:
        if is_accepted := self.offer(certificate):
            self.chosen = certificate
        return is_accepted

    def offer_solution(self, solution: Solution | None) -> None:
        """Keep the search's best point. If it is exactly feasible, it is also a pseudo-expectation."""
        if (
            solution
            and solution is not self.solution
            and not (self.solution and self.solution.cost < solution.cost)
        ):
            self.offer_point(solution, solution.exact, solution.exact_cost)

    def offer_point(self, solution: Solution, point: Point | None, cost: Rational | None) -> None:
        if self.bound and self.bound.optimum:
            return
        if point is None or cost is None:
            margin = 0 if self.solution_cost is None else 1e-6 * self.unit_at(solution.cost)
            if self.solution is None or solution.cost < self.solution.cost - margin:
                self.solution, self.point, self.solution_cost, self.point_verdict = solution, None, None, None
            return
        is_better = self.solution_cost is None or cost < self.solution_cost
        if is_better and self.offer(found := point_certificate(self.problem, self.degree, [point], [cost])):
            self.solution, self.point, self.solution_cost = solution, point, cost
            self.point_verdict = self.verdicts[found]

    def cost_of(self, certificate: Certificate) -> Rational:
        value = to_rational(certificate.claim.value or 0)
        return -value if self.problem.sense == "maximize" else value

    def unit_at(self, cost: float) -> float:
        """What a distance from this cost is divided by, to give a gap."""
        return max(abs(cost), to_float(self.floor), math.ulp(0))

    def signed(self, cost: float) -> float:
        """A cost as a value of the user's objective."""
        cost = self.level + self.unit * cost
        return -cost + 0.0 if self.problem.sense == "maximize" else cost

    @property
    def low(self) -> float:
        return -math.inf if self.bound is None else to_float(self.cost_of(self.bound))

    @property
    def high(self) -> float:
        return math.inf if self.pseudo is None else to_float(self.cost_of(self.pseudo))

    @property
    def proved_gap(self) -> float:
        """Between the bound and the exact pseudo-expectation."""
        if self.bound is None or self.pseudo is None:
            return math.inf
        low, high = self.cost_of(self.bound), self.cost_of(self.pseudo)
        return 0.0 if low == high else max(to_float(exact_gap(low, high, self.floor)), math.ulp(0))

    @property
    def gap(self) -> float:
        """Between the bound and the exact pseudo-expectation, or else the estimate with its error."""
        gap = min(self.proved_gap, self.reached_gap)
        if self.estimate is None or self.unit > 1:  # a frame's rounding errors would be magnified
            return gap
        return min(gap, self.between(self.low, self.estimate) + max(self.estimate_error, 1e-15))

    def between(self, low: float, high: float) -> float:
        """The gap that these two costs would leave."""
        return abs(high - low) / self.unit_at(low) if math.isfinite(low) and math.isfinite(high) else math.inf

    @property
    def rests_on_estimate(self) -> bool:
        """Whether the gap is closed only by moments that are not quite feasible, which can mislead."""
        return self.gap <= self.options.gap < min(self.proved_gap, self.reached_gap) and not self.refutation

    @cached_property
    def step(self) -> Rational | None:
        return integer_step(self.system)

    def prove_optimum(self) -> bool:
        """Whether the checker accepts the best point as optimal. `bound` then holds it."""
        bound, point, cost = self.bound, self.point, self.solution_cost
        if bound is None or point is None or cost is None:
            return False
        if bound.optimum is None and self._paired != (bound, point):
            self._paired, room = (bound, point), cost - self.cost_of(bound)
            if not room or (may_be_within_step(self.system, room) and self.step and room < self.step):
                value = -cost if self.problem.sense == "maximize" else cost
                self._offer_optimum(bound, Optimum(value, point, self.step if room else None))
        return self.bound is not None and self.bound.optimum is not None

    def _offer_optimum(self, bound: Certificate, optimum: Optimum) -> None:
        try:
            verdict = with_optimum(self.verdicts[bound], optimum)
        except LimitError as error:
            self.obstacle = str(error)
            return
        if verdict:
            self.bound = replace(bound, optimum=optimum)
            self.verdicts[self.bound] = verdict

    def sufficient_bound(self, estimate: float) -> float:
        """A bound that would end the run early, whatever the gap."""
        if self.options.until_positive:
            return max(estimate / 2, 1e-9 * to_float(self.floor))  # half the margin keeps the numbers small
        if self.options.until_optimal and self.solution_cost is not None and self.step is not None:
            return to_float(self.solution_cost - self.step * Rational(999, 1000))
        return math.inf

    @property
    def settled(self) -> bool:
        """Whether the user's question is answered."""
        if self.refutation or (self.no_bound and self.pseudo):
            return True
        if self.problem.sense is None:
            return self.pseudo is not None
        if self.options.until_positive and (self.low > 0 or self.high <= 0):
            return True
        return self.gap <= self.tolerance or (self.options.until_optimal and self.prove_optimum())

    @property
    def is_over(self) -> bool:
        return self.settled or self.no_bound is not None

    @property
    def has_only_point(self) -> bool:
        return self.pseudo is not None and isinstance(self.pseudo.proof, Points)

    @property
    def findings(self) -> tuple[object, ...]:
        return self.bound, self.pseudo, self.chosen, self.refutation, self.no_bound, self.solution
