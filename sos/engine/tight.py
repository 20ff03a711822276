"""Try to prove the best solution optimal, by the face method."""

from functools import partial

import numpy as np

from sos.certify.definite import Direction
from sos.engine.gap import gap_unit
from sos.engine.workspace import Workspace
from sos.relaxation.domain import Kind
from sos.relaxation.ring import evaluate
from sos.solvers.face import Face

_TRIES = 3
_MAX_OPTIMA = 1500


class Faces:
    def __init__(self, work: Workspace) -> None:
        self.work = work
        self._tried: list[tuple[float, int]] = []

    def try_best(self) -> np.ndarray | None:
        """Offer a bound if the optima are new and prove tight. Out of time, give the last Gram matrix."""
        work, ledger, budget = self.work, self.work.ledger, self.work.budget
        if (
            work.search.best is None
            or work.is_low_rank
            or work.relaxation.sparsity
            or not work.options.is_native
            or budget.expired
        ):
            return None
        optima, cost = self._optima(), work.search.best.cost
        if (cost, len(optima)) in self._tried or len(self._tried) == _TRIES:
            return None
        self._tried.append((cost, len(optima)))
        ledger.offer_solution(work.search.best)
        budget.report("face", estimate=ledger.signed(cost))
        moments = evaluate(work.relaxation.tables.monomials, optima[:1])[0]
        face = Face(work.affine, work.backend, work.relaxation.rows_at(optima), moments)
        loss = min(work.options.gap, 1e-5) * gap_unit(cost, ledger.floor) / 10
        if (iterate := face.solve(partial(self._proceed, face), loss)) is None:
            return face.last_gram() if budget.expired else None
        lift, deficit = face.lift(), max(0.0, -face.least_on_kernel(iterate.gram))
        del face
        proof = iterate.gram, iterate.multipliers, deficit
        if direction := Direction(*lift) if lift else self._arrow():
            work.prove(*proof, direction=direction)
        if not ledger.settled:
            work.prove(*proof)
        if ledger.settled:
            ledger.estimate = iterate.bound
            budget.report("face", ledger.signed(ledger.low), ledger.signed(cost), ledger.gap)
        return None

    def _arrow(self) -> Direction | None:
        """On bits, each (1 - 2 m)^2 is 1. That direction is not the best for the bound, but it is free."""
        relaxation, blocks = self.work.relaxation, self.work.sdp.blocks
        is_plain = len(blocks.sizes) == 1 and not relaxation.tables.rows[0].any()
        if not is_plain or (relaxation.ring.domain.kinds != Kind.BIT).any():
            return None
        arrow, weights = np.eye(blocks.row_count), relaxation.weights
        arrow[0], arrow[:, 0] = -weights / 2, -weights / 2
        arrow[0, 0] = weights @ weights / 2 + 1
        gram, multipliers = self.work.affine.nearest_gram(arrow.ravel(), np.zeros_like(self.work.sdp.cost))
        # Half the corner is spare, so the least eigenvalue is near 1/2.
        return Direction(gram, multipliers, 0.4)

    def _optima(self) -> np.ndarray:
        """The face has an interior only if no optimum is missing, so search on while ties keep turning up."""
        search, known = self.work.search, 2
        for _ in range(0 if self._tried else 8):
            if not known < len(search.optima) < _MAX_OPTIMA:
                break
            known = len(search.optima)
            self.work.explore()
        return search.optima[:_MAX_OPTIMA]

    def _proceed(self, face: Face) -> bool:
        ledger, budget = self.work.ledger, self.work.budget
        if face.count % 4 == 1:
            low = face.bound - face.shortfall()
            budget.report(
                "face", ledger.signed(low), ledger.signed(face.bound), ledger.between(low, face.bound)
            )
        return budget.proceed() and face.count < self.work.patience / 4
