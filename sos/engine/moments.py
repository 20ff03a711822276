"""The pseudo-expectation that a result hands to its user. It is built only when asked for."""

from dataclasses import dataclass

import numpy as np

from sos.certificate import Certificate, Points
from sos.certify.moments import point_certificate
from sos.engine.workspace import Workspace
from sos.moments.pseudo import PseudoExpectation
from sos.points import Solution
from sos.points.problem import FloatProblem
from sos.relaxation.ring import Ring

MAX_TIES = 256


@dataclass(frozen=True, eq=False)
class FoundMoments:
    """`exact` is an accepted certificate. If it is one solution, `ties` holds others that are as good."""

    floats: PseudoExpectation | None = None
    exact: Certificate | None = None
    ties: np.ndarray | None = None

    @staticmethod
    def of(work: Workspace, exact: Certificate | None) -> "FoundMoments":
        ledger, search = work.ledger, work.search
        if exact is None or not isinstance(exact.proof, Points) or not ledger.problem.sense:
            return FoundMoments(ledger.moments, exact)
        if ledger.moments and ledger.between(ledger.low, ledger.high) > max(work.options.gap, 1e-9):
            return FoundMoments(ledger.moments)  # the solution falls short of what the moments reach
        ties = search.optima[:MAX_TIES] if search.best is ledger.solution else None
        return FoundMoments(ledger.moments, exact, ties)

    def preferred(self) -> PseudoExpectation | None:
        """Exact if possible. Tied solutions are mixed, so that conditioning can choose among them."""
        if self.exact is None:
            return self.floats
        if self.ties is None or len(self.ties) < 2 or self.exact.problem.denominator:
            return PseudoExpectation.from_certificate(self.exact)
        problem = self.exact.problem
        system = FloatProblem(problem, Ring(problem))
        solutions = map(Solution, self.ties, system.values(self.ties), [system] * len(self.ties))
        points = {each.exact: each.exact_cost for each in solutions if each.exact is not None}
        mixture = point_certificate(problem, self.exact.degree, list(points), list(points.values()))
        return PseudoExpectation.from_certificate(mixture)
