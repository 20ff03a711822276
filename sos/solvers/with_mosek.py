"""MOSEK, through cvxpy."""

from collections.abc import Callable

import cvxpy as cp
import numpy as np

from sos.conic.sdp import SDP, Iterate
from sos.solvers.external import moment_constraints
from sos.solvers.run import Proceed
from sos.solvers.with_cvxpy import solve_quietly

# cvxpy's `eps` would also set the simplex method's tolerances, which MOSEK refuses below 1e-9.
_TOLERANCES = [f"MSK_DPAR_INTPNT_CO_TOL_{name}" for name in ("PFEAS", "DFEAS", "REL_GAP")]


class MosekAdapter:
    def __init__(self, sdp: SDP, seconds_left: Callable[[], float]) -> None:
        self.blocks, self.seconds_left = sdp.blocks, seconds_left
        self.moments = cp.Variable(len(sdp.cost))
        self.constraints = moment_constraints(sdp, self.moments)
        self.program = cp.Problem(cp.Minimize(sdp.cost @ self.moments), self.constraints)

    def solve(self, tolerance: float, proceed: Proceed) -> tuple[Iterate | None, bool]:
        parameters = dict.fromkeys(_TOLERANCES, tolerance)
        parameters["MSK_DPAR_OPTIMIZER_MAX_TIME"] = self.seconds_left()
        # A solve that stalls or runs out of time has the status "unknown". The checker judges its point.
        status = solve_quietly(self.program, "MOSEK", mosek_params=parameters, accept_unknown=True)
        if status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            return None, False
        return self._iterate(), status == cp.OPTIMAL

    def _iterate(self) -> Iterate:
        blocks = self.blocks
        gram = np.empty(blocks.cell_count)
        duals = (constraint.dual_value for constraint in self.constraints[1:])
        for matrix in blocks.matrices(gram):
            if len(matrix) > 1:
                matrix[...] = next(duals)
        gram[blocks.cell_starts[:-1][blocks.sizes == 1]] = np.ravel(next(duals, []))
        multipliers = -np.ravel(self.constraints[0].dual_value)
        return Iterate(self.moments.value, blocks.symmetrised(gram), multipliers)


adapter = MosekAdapter
