"""Try to prove the best solution optimal, by the face method."""

from functools import partial

import numpy as np

from sos.certify.definite import Direction
from sos.engine import policy
from sos.engine.workspace import Workspace
from sos.relaxation.domain import Kind
from sos.relaxation.ring import evaluate
from sos.solvers.face import Face
from sos.solvers.registry import FACE
from sos.solvers.run import Given

_TRIES, _PATIENT_STEPS = 4, 40
_MANY_OPTIMA, _MAX_OPTIMA = 500, 1500
_MAX_LOSS = 1e-5  # of the relative gap, of which a tenth may go to meeting the face roughly


def prove_best(work: Workspace, is_likely: bool) -> np.ndarray | None:
    """Offer a bound if the optima are new and prove tight. Out of time, give the last Gram matrix."""
    ledger, budget = work.ledger, work.budget
    if work.search.best is None or budget.expired or len(work.faces) == _TRIES:
        return None
    optima, cost = _optima(work, is_likely), work.search.best.cost
    if (cost, len(optima), is_likely) in work.faces:
        return None
    if not is_likely and len(optima) >= max(_MANY_OPTIMA, work.relaxation.matrix_size / 2):
        return None  # a kernel so wide makes each step dearer than one of splitting, which will ask again
    work.faces.append((cost, len(optima), is_likely))
    ledger.offer_solution(work.search.best)
    moments = evaluate(work.relaxation.tables.monomials, optima[:1])[0]
    loss = min(work.options.gap, _MAX_LOSS) * ledger.unit_at(cost) / 10
    rows = work.relaxation.rows_at(optima)
    face = FACE.start(
        work.sdp,
        Given(work.backend, lambda: work.affine, rows=rows, moments=moments, loss=loss, is_likely=is_likely),
    )
    patience = policy.patience(work.stage.task, work.options) / 4
    if (iterate := face.advance(0, partial(_proceed, work, face, patience))) is None:
        if face.count == 0 or face.count >= _PATIENT_STEPS:  # more patience would change nothing
            work.faces[-1:] = [(cost, len(optima), True)]
        return face.last_gram() if budget.expired else None
    lift, deficit = face.lift(), max(0.0, -face.least_on_kernel(iterate.gram))
    del face
    proof = iterate.gram, iterate.multipliers, deficit
    if direction := Direction(*lift) if lift else _arrow(work) or work.rough_direction():
        work.prove(*proof, direction=direction)
    if not ledger.settled:
        work.prove(*proof)
    if ledger.settled:
        ledger.note_estimate(iterate.bound)
        budget.report("face", ledger.signed(ledger.low), ledger.signed(cost), ledger.gap)
    return None


def _arrow(work: Workspace) -> Direction | None:
    """On bits, each (1 - 2 m)^2 is 1. That direction is not the best for the bound, but it is free."""
    relaxation, blocks = work.relaxation, work.sdp.blocks
    is_plain = len(blocks.sizes) == 1 and not relaxation.tables.rows[0].any()
    if not is_plain or (relaxation.ring.domain.kinds != Kind.BIT).any():
        return None
    arrow, weights = np.eye(blocks.row_count), relaxation.weights
    arrow[0], arrow[:, 0] = -weights / 2, -weights / 2
    arrow[0, 0] = weights @ weights / 2 + 1
    gram, multipliers = work.affine.nearest_gram(arrow.ravel(), np.zeros_like(work.sdp.cost))
    # Half the corner is spare, so the least eigenvalue is near 1/2.
    return Direction(gram, multipliers, 0.4)


def _optima(work: Workspace, is_likely: bool) -> np.ndarray:
    """The face has an interior only if no optimum is missing, so search on while ties keep turning up."""
    search, known = work.search, 2
    is_cheap = policy.is_search_cheap(work.stage.task)
    is_due = not work.faces if is_cheap else is_likely
    for _ in range(8 if is_due else 0):
        if not known < len(search.optima) < _MAX_OPTIMA:
            break
        known = len(search.optima)
        work.explore()
    return search.optima[:_MAX_OPTIMA]


def _proceed(work: Workspace, face: Face, patience: float) -> bool:
    ledger, budget = work.ledger, work.budget
    if face.count % 4 == 1:
        low = face.bound - face.shortfall()
        budget.report("face", ledger.signed(low), ledger.signed(face.bound), ledger.between(low, face.bound))
    return budget.proceed() and face.count < patience
