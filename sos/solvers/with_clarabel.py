"""Clarabel, which asks after each step whether to go on."""

from collections.abc import Callable

import clarabel
import numpy as np
from scipy import sparse

from sos.conic.sdp import SDP, Iterate
from sos.solvers.conic import ConicForm
from sos.solvers.run import Proceed

_WITH_POINT = ("Solved", "AlmostSolved", "MaxIterations", "CallbackTerminated")


class ClarabelAdapter:
    def __init__(self, sdp: SDP, seconds_left: Callable[[], float]) -> None:
        self.form, self.cost = ConicForm(sdp, np.tril_indices), sdp.cost

    def solve(self, tolerance: float, proceed: Proceed) -> tuple[Iterate | None, bool]:
        form, settings = self.form, clarabel.DefaultSettings()
        settings.verbose = settings.chordal_decomposition_enable = False
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
        cones = [clarabel.ZeroConeT(form.zeros), clarabel.NonnegativeConeT(form.nonnegatives)]
        cones += map(clarabel.PSDTriangleConeT, form.sizes)
        no_quadratic = sparse.csc_array((len(self.cost),) * 2)
        raised: list[BaseException] = []

        def should_stop(_: object) -> bool:
            try:
                return not proceed()
            except BaseException as error:  # Clarabel would print it and go on
                raised.append(error)
                return True

        try:
            solver = clarabel.DefaultSolver(no_quadratic, self.cost, form.matrix, form.right, cones, settings)
            solver.set_termination_callback(should_stop)
            found = solver.solve()
        except BaseException as error:
            if type(error).__name__ == "PanicException":  # when an eigensolve fails
                return None, False
            raise
        if raised:
            raise raised[0]
        if str(found.status) not in _WITH_POINT:
            return None, False
        return form.iterate(np.array(found.x), np.array(found.z)), str(found.status) == "Solved"


adapter = ClarabelAdapter
