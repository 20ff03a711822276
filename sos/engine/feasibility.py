"""Decide a system: find a solution, a refutation, or moments in the relaxation's relative interior."""

from itertools import count

import numpy as np

from sos.certify.identity import linear_refutation
from sos.certify.interior import Interior, interior_of, least_moments
from sos.certify.parity import parity_certificate
from sos.conic.sdp import Iterate
from sos.engine import policy
from sos.engine.workspace import Workspace

_EXACT_ENTRIES = 20_000  # equations this small are eliminated exactly at once


def search_longer(work: Workspace) -> None:
    effort, most = 2.0, policy.search_effort(work.stage.task)
    while effort < most and not (work.ledger.is_over or work.budget.expired):
        work.explore(effort)
        effort *= 2


def close_parities(work: Workspace) -> None:
    task = work.stage.task
    work.ledger.offer(parity_certificate(task.problem, task.system.ring, task.even_degree))


def decide(work: Workspace) -> None:
    if (interior := find_interior(work)) and not work.ledger.settled and work.wants_moments:
        work.offer_moments(interior.certificate(interior.centre.moments, 0))


def find_interior(work: Workspace) -> Interior | None:
    """Offers any refutation that it meets on the way."""
    ledger, tables, may_refute = work.ledger, work.relaxation.tables, work.ledger.pseudo is None

    seen = count(1)

    def watch(iterate: Iterate, moments: np.ndarray) -> bool:
        work.budget.report("feasibility")
        work.note_iterate(iterate)
        if iterate.bound > 0 and _refute(work, iterate):
            return True
        if ledger.problem.sense is None and next(seen).bit_count() == 1:  # ever more rarely
            work.round(moments)
        return ledger.settled

    is_worth_trying = len(tables.equations.row) <= _EXACT_ENTRIES or least_moments(work.affine) is None
    if may_refute and is_worth_trying and ledger.offer(linear_refutation(tables)):
        return None
    tools = work.start, work.budget.proceed, work.backend
    return interior_of(work.relaxation, work.affine, *tools, watch if may_refute else None)


def _refute(work: Workspace, iterate: Iterate) -> bool:
    gram, multipliers = work.affine.nearest_gram(iterate.gram, np.zeros_like(work.sdp.cost))
    deficit = -work.least_eigenvalue(gram)
    wanted = 0 if work.budget.expired else 0.1 * abs(multipliers[0])
    return work.provable_bound(multipliers, deficit) > wanted and work.prove(gram, multipliers, deficit, True)
