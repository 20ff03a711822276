"""What is known about a problem. A certificate gets in only through the checker."""

import math
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

from sos.algebra import Rational, to_rational
from sos.algebra.numbers import to_float
from sos.certificate import Certificate, Optimum
from sos.certify.moments import point_certificate
from sos.check import Verdict, verify, with_optimum
from sos.engine.gap import exact_gap, gap_floor, gap_unit, relative_gap
from sos.engine.lattice import integer_step
from sos.engine.options import Options
from sos.errors import LimitError
from sos.moments.pseudo import PseudoExpectation
from sos.points import Solution
from sos.points.solution import Point
from sos.relaxation.system import System


class Ledger:
    """The best accepted certificate of each kind. Values are those of `problem.cost`, which is minimised.

    `estimate`, `reached_gap`, `moments` and `solution` come from the search and prove nothing.
    """

    def __init__(self, system: System, degree: int, options: Options) -> None:
        self.system, self.problem, self.degree, self.options = system, system.problem, degree, options
        self.verdicts = WeakKeyDictionary[Certificate, Verdict]()  # on the accepted certificates
        self.bound: Certificate | None = None
        self.pseudo: Certificate | None = None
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
        self.floor = gap_floor(self.problem)  # gaps are relative to at least this
        self.level, self.unit = 0.0, 1.0  # in a frame, the user's cost is level + unit * cost
        self.estimate: float | None = None
        self.estimate_error = math.inf
        self.moments: PseudoExpectation | None = None
        self.obstacle: str | None = None  # why something is missing, and what to try

    def offer(self, certificate: Certificate | None) -> bool:
        """Keep a certificate if the checker accepts it for this very problem and degree."""
        if certificate is None or certificate.degree != self.degree:
            return False
        try:
            if not (verdict := verify(certificate, self.problem)):
                return False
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
            margin = 0 if self.solution_cost is None else 1e-6 * gap_unit(solution.cost, self.floor)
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
        return relative_gap(low, high, self.floor)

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
            if not room or (self.step is not None and room < self.step):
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
        return self.gap <= self.options.gap or (self.options.until_optimal and self.prove_optimum())
