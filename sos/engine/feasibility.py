"""Find a refutation, or moments in the relative interior of the relaxation."""

from dataclasses import dataclass

import numpy as np

from sos.certificate import Certificate
from sos.certify.definite import Centre
from sos.certify.identity import linear_refutation
from sos.certify.kernel import without_forced_kernel
from sos.certify.moments import moment_certificate
from sos.conic.sdp import Iterate
from sos.engine.workspace import Workspace
from sos.relaxation.relaxation import Relaxation
from sos.solvers.affine import Affine
from sos.solvers.cone import is_definite, least_eigenvalue

_MAX_REDUCTIONS = 12
_EXACT_ENTRIES = 20_000  # equations this small are eliminated exactly at once


@dataclass(frozen=True, eq=False)
class Interior:
    """A relaxation without its forced kernel, and a point inside it."""

    relaxation: Relaxation
    affine: Affine
    centre: Centre

    def adopt(self, relaxation: Relaxation, moments: np.ndarray) -> np.ndarray:
        """The moments here that meet the equations and are nearest to those of the full relaxation."""
        if relaxation is not self.relaxation:
            moments = moments[relaxation.tables.find(self.relaxation.tables.monomials)]
        if self.relaxation.sdp.equalities.shape[0] == 1 and moments[0] == 1:
            return moments
        return self.affine.nearest_moments(self.relaxation.sdp.operator @ moments)

    def certificate(self, moments: np.ndarray, share: float) -> Certificate | None:
        return moment_certificate(self.relaxation.tables, self.centre.mix(moments, share))


def find_interior(work: Workspace) -> Interior | None:
    """Offers any refutation that it meets on the way."""
    relaxation, affine = work.relaxation, work.affine
    for _ in range(_MAX_REDUCTIONS):
        sdp = relaxation.sdp
        moments = affine.nearest_moments(np.zeros(sdp.blocks.cell_count))
        solvable = np.abs(sdp.equalities @ moments - sdp.right_side).max() < 1e-7
        may_refute = relaxation is work.relaxation and work.ledger.pseudo is None
        worth_trying = not solvable or len(relaxation.tables.equations.row) <= _EXACT_ENTRIES
        if may_refute and worth_trying and work.ledger.offer(linear_refutation(relaxation.tables)):
            return None
        if not solvable:
            return None
        flat = sdp.operator @ moments
        flat[sdp.blocks.diagonal] -= 0.02 * flat[sdp.blocks.diagonal].mean()
        if is_definite(sdp.blocks, flat):
            return Interior(relaxation, affine, Centre(sdp, moments))
        outcome = _widest_margin(work, relaxation, affine, may_refute)
        if not isinstance(outcome, Relaxation):
            return outcome
        relaxation, affine = outcome, Affine(outcome.sdp)
    return None


def _widest_margin(
    work: Workspace, relaxation: Relaxation, affine: Affine, may_refute: bool
) -> Interior | Relaxation | None:
    """Maximise the least eigenvalue until its sign is plain. At zero, give the reduced relaxation."""
    sdp, budget = relaxation.sdp, work.budget
    run = work.start(sdp.margin_program())
    thin = None
    while (found := run.advance(0.1, budget.proceed)) is not None:
        iterate, upper = found.without_margin(), -found.bound
        moments = affine.nearest_moments(sdp.operator @ iterate.moments)
        margin = least_eigenvalue(sdp.blocks, sdp.operator @ moments, work.backend)
        budget.report("feasibility")
        if margin > 1e-9:
            thin = Interior(relaxation, affine, Centre(sdp, moments))
            if margin > 0.3 * upper:
                break
        elif may_refute and iterate.bound > 0 and _refute(work, iterate, hurry=budget.expired):
            return None
        elif max(abs(upper), -margin) < 1e-6 and (reduced := without_forced_kernel(relaxation, iterate.gram)):
            return reduced
        elif not may_refute and upper < -1e-6 and margin > 2 * upper:
            return None
        if may_refute and work.ledger.problem.sense is None:
            work.round(moments)
        if budget.expired or work.ledger.settled:
            break
    return thin


def _refute(work: Workspace, iterate: Iterate, hurry: bool) -> bool:
    gram, multipliers = work.affine.nearest_gram(iterate.gram, np.zeros_like(work.sdp.cost))
    deficit = -work.least_eigenvalue(gram)
    wanted = 0 if hurry else 0.1 * abs(multipliers[0])
    return work.provable_bound(multipliers, deficit) > wanted and work.prove(gram, multipliers, deficit, True)
