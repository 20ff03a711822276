"""A relaxation as a cvxpy problem that its user may extend."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from sos.algebra import Polynomial, Problem
from sos.algebra.conditions import array
from sos.algebra.polynomial import monomial_text
from sos.budget import afford
from sos.errors import InputError
from sos.moments.pseudo import PseudoExpectation
from sos.relaxation.relaxation import Relaxation
from sos.solvers.external import moment_constraints
from sos.solvers.registry import SOLVERS
from sos.solvers.with_cvxpy import solve_quietly

_SCS_STEPS = 2000
_CLARABEL_SECONDS = 5  # past this estimate, SCS is used


class MomentProblem(cp.Problem):
    """`moments` is the one variable, and `expectation(p)` the linear expression E[p]."""

    def __init__(
        self,
        relaxation: Relaxation,
        outer: Problem | None = None,
        inward: Callable[[Polynomial], Polynomial] = lambda p: p,
    ) -> None:
        """`inward` takes the polynomials of an `outer` problem to the relaxation's variables."""
        self.relaxation, self._inward, sdp = relaxation, inward, relaxation.sdp
        self._names = set((outer or relaxation.problem).variables)
        self.moments = cp.Variable(len(sdp.cost), name="moments")
        cost = sdp.cost @ self.moments
        goal = cp.Maximize(-cost) if relaxation.problem.sense == "maximize" else cp.Minimize(cost)
        super().__init__(goal, moment_constraints(sdp, self.moments))

    def expectation(self, polynomial: Any) -> Any:
        """Of a polynomial or its text; or of an array of them, as an expression of the same shape."""
        relaxation, given = self.relaxation, array(polynomial)
        names, ring = self._names, relaxation.ring
        for each in given.flat:
            if (
                not isinstance(each, Polynomial)
                or each.degree > relaxation.degree
                or not each.names() <= names
            ):
                raise InputError(
                    f"E[{each!r}] is undefined. Use the problem's variables, to degree {relaxation.degree}."
                )
        listed = ring.terms_of_each(list(map(self._inward, given.flat)))
        places = [relaxation.tables.find(terms.monomials) for terms in listed]
        for terms, own in zip(listed, places, strict=True):
            if (own < 0).any():
                missing = monomial_text(ring.decode(terms.monomials[own < 0])[0])
                raise InputError(f"This sparse relaxation has no moment of {missing}. Use sparsity='none'.")
        starts = np.cumsum([0, *map(len, places)])
        entries = (
            np.concatenate([[], *(terms.floats for terms in listed)]),
            np.concatenate([starts[:0], *places]),
        )
        matrix = sparse.csr_array((*entries, starts), (len(listed), self.moments.size))
        return cp.reshape(matrix @ self.moments, given.shape, order="C")

    @property
    def pseudo_expectation(self) -> PseudoExpectation:
        """The moments, as floats, once this problem or another on the same variable has been solved."""
        if self.moments.value is None:
            raise InputError(
                "There are no moments yet. Solve the cvxpy problem first, and look at its status."
            )
        return PseudoExpectation.on(self.relaxation, self.moments.value)

    def least(self, function: Callable[[Any], Any], extra: list[Any], solver: str, seconds: float) -> Any:
        """The moments at which a function of `expectation` is least, or None."""
        goal = function(self.expectation)
        goal = (
            goal if isinstance(goal, cp.Minimize | cp.Maximize) or not _is_scalar(goal) else cp.Minimize(goal)
        )
        if not (isinstance(goal, cp.Minimize | cp.Maximize) and goal.is_dcp()):
            raise InputError(
                "choose must give one convex cvxpy expression of the moments to minimise, such as "
                "lambda E: cvxpy.sum_squares(E(x)). Negate a concave one."
            )
        if solver in ("auto", "native"):
            is_quick = SOLVERS["clarabel"].estimate(self.relaxation.shape).seconds < _CLARABEL_SECONDS
            solver = "clarabel" if is_quick else "scs"
        cost, seconds = SOLVERS[solver].estimate(self.relaxation.shape), min(max(seconds, 1e-3), 1e9)
        afford(f"the solver {solver!r}", cost.setup + cost.step, cost.memory)
        options: dict[str, dict[str, Any]] = {
            "clarabel": {"time_limit": seconds},
            "scs": {"time_limit_secs": seconds, "eps": 1e-5, "max_iters": _SCS_STEPS},
            "mosek": {"mosek_params": {"MSK_DPAR_OPTIMIZER_MAX_TIME": seconds}},
        }
        program = cp.Problem(goal, [*self.constraints, *extra])
        if solve_quietly(program, solver.upper(), **options[solver]) in (
            cp.UNBOUNDED,
            cp.UNBOUNDED_INACCURATE,
        ):
            raise InputError("The expression given as choose has no least value. Bound it, or the variables.")
        return self.moments.value


def _is_scalar(value: Any) -> bool:
    return isinstance(value, cp.Expression) and value.is_scalar()
