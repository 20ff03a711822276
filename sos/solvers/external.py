"""SCS, Clarabel and MOSEK behind the interface of the native methods."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from sos.budget import afford
from sos.conic.sdp import SDP, Iterate
from sos.errors import UnavailableError, import_extra
from sos.solvers import costs
from sos.solvers.affine import Affine
from sos.solvers.backend import Backend
from sos.solvers.run import Proceed, Run, Shape, Stop
from sos.solvers.splitting import Splitting

_FINEST = {"scs": 1e-9, "clarabel": 1e-10, "mosek": 1e-10}
_COSTS = {"scs": costs.scs, "clarabel": costs.clarabel, "mosek": costs.mosek}
_FIRST = {"scs": 1e-3, "clarabel": 1e-8, "mosek": 1e-8}


def moment_constraints(sdp: SDP, moments: Any) -> list[Any]:
    """The equalities, then one constraint for each larger block, then one for all blocks of size 1.

    Each block is one sparse matrix times the vector of moments; an expression per cell would cost
    fifty times the memory.
    """
    import cvxpy as cp

    constraints = [sparse.csr_matrix(sdp.equalities) @ moments == sdp.right_side]
    operator, sizes = sparse.csr_matrix(sdp.operator), sdp.blocks.sizes
    for start, size in zip(sdp.blocks.cell_starts[:-1][sizes > 1], sizes[sizes > 1], strict=True):
        cells = operator[start : start + size * size] @ moments
        constraints.append(cp.PSD(cp.reshape(cells, (size, size), order="F")))
    if (sizes == 1).any():
        constraints.append(operator[sdp.blocks.cell_starts[:-1][sizes == 1]] @ moments >= 0)
    return constraints


def require_installed(solver: str) -> None:
    if solver != "mosek":
        return
    mosek = import_extra("mosek", "mosek", "The solver MOSEK")
    try:
        with mosek.Env() as environment:
            environment.checkoutlicense(mosek.feature.pts)
    except mosek.Error as error:
        raise UnavailableError(
            "MOSEK has no valid licence. Put one at ~/mosek/mosek.lic or name it in MOSEKLM_LICENSE_FILE, "
            f"or use the solver 'native'. MOSEK says: {error}"
        ) from error


class Adapter(Protocol):
    """The `adapter` of a module `with_<solver>`, which is imported only when it is asked for."""

    def solve(self, tolerance: float, proceed: Proceed) -> tuple[Iterate | None, bool]:
        """The last point, if there is one, and whether it meets the tolerance."""


class External(Run):
    """Solves again, to a finer tolerance, at each `advance`."""

    def __init__(self, sdp: SDP, solver: str, seconds_left: Callable[[], float]) -> None:
        self.sdp, self.solver = sdp, solver
        # None of them can be stopped while it sets up or within a step.
        cost = _COSTS[solver](Shape.of(sdp))
        afford(f"the solver {solver!r}", cost.setup + cost.step, cost.memory)
        self.scale = float(np.abs(sdp.cost[1:]).max(initial=0)) or 1.0
        self.adapter: Adapter = import_module(f"sos.solvers.with_{solver}").adapter(
            sdp.with_cost(sdp.cost / self.scale), lambda: min(max(seconds_left(), 1e-3), 1e9)
        )
        self.tolerance, self.is_solved = np.inf, False
        self.stop: Stop | None = None

    def advance(self, factor: float, proceed: Proceed) -> Iterate | None:
        finest, is_first = _FINEST[self.solver], self.tolerance == np.inf
        if is_first:
            self.tolerance = _FIRST[self.solver]
        elif self.tolerance <= finest or not self.is_solved or not proceed():
            self.stop = self._reason(proceed)
            return None
        else:
            self.tolerance = max(finest, self.tolerance * min(max(factor, 1e-3), 0.2))
        found, self.is_solved = self.adapter.solve(self.tolerance, proceed)
        if found is not None:
            self.stop = None
            return Iterate(found.moments, found.gram * self.scale, found.multipliers * self.scale)
        self.stop = Stop.NUMERICAL_TROUBLE if proceed() else Stop.OUT_OF_TIME
        if (
            is_first and self.stop is Stop.OUT_OF_TIME
        ):  # on a compact domain even splitting's start proves a bound
            return Splitting(Affine(self.sdp), self.sdp.cost, Backend()).advance(factor, proceed)
        return None

    def _reason(self, proceed: Proceed) -> Stop:
        if self.is_solved and self.tolerance <= _FINEST[self.solver]:
            return Stop.CONVERGED
        return Stop.STALLED if proceed() else Stop.OUT_OF_TIME
