"""Try to prove the best solution optimal, by the face method."""

from functools import partial

import numpy as np

from sos.certify.definite import Direction
from sos.engine.attempt import Attempt
from sos.engine.gap import gap_unit
from sos.relaxation.domain import Kind
from sos.relaxation.ring import evaluate
from sos.solvers.face import Face

_TRIES = 3
_MAX_OPTIMA = 1500


class Faces:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self._tried: list[tuple[float, int]] = []

    def try_best(self) -> np.ndarray | None:
        """Offer a bound if the optima are new and prove tight. Out of time, give the last Gram matrix."""
        attempt, evidence, clock = self.attempt, self.attempt.evidence, self.attempt.clock
        if (
            attempt.search.best is None
            or attempt.is_low_rank
            or attempt.relaxation.sparsity
            or not attempt.options.is_native
            or clock.expired
        ):
            return None
        optima, cost = self._optima(), attempt.search.best.cost
        if (cost, len(optima)) in self._tried or len(self._tried) == _TRIES:
            return None
        self._tried.append((cost, len(optima)))
        evidence.offer_solution(attempt.search.best)
        clock.report("face", estimate=evidence.signed(cost))
        moments = evaluate(attempt.relaxation.tables.monomials, optima[:1])[0]
        face = Face(attempt.affine, attempt.backend, attempt.relaxation.rows_at(optima), moments)
        loss = min(attempt.options.gap, 1e-5) * gap_unit(cost, evidence.floor) / 10
        if (iterate := face.solve(partial(self._proceed, face), loss)) is None:
            return face.last_gram() if clock.expired else None
        lift, deficit = face.lift(), max(0.0, -face.least_on_kernel(iterate.gram))
        del face
        proof = iterate.gram, iterate.multipliers, deficit
        if direction := Direction(*lift) if lift else self._arrow():
            attempt.prove(*proof, direction=direction)
        if not evidence.settled:
            attempt.prove(*proof)
        if evidence.settled:
            evidence.estimate = iterate.bound
            clock.report("face", evidence.signed(evidence.low), evidence.signed(cost), evidence.gap)
        return None

    def _arrow(self) -> Direction | None:
        """On bits, each (1 - 2 m)^2 is 1. That direction is not the best for the bound, but it is free."""
        relaxation, blocks = self.attempt.relaxation, self.attempt.sdp.blocks
        is_plain = len(blocks.sizes) == 1 and not relaxation.tables.rows[0].any()
        if not is_plain or (relaxation.ring.domain.kinds != Kind.BIT).any():
            return None
        arrow, weights = np.eye(blocks.row_count), relaxation.weights
        arrow[0], arrow[:, 0] = -weights / 2, -weights / 2
        arrow[0, 0] = weights @ weights / 2 + 1
        gram, multipliers = self.attempt.affine.nearest_gram(
            arrow.ravel(), np.zeros_like(self.attempt.sdp.cost)
        )
        # Half the corner is spare, so the least eigenvalue is near 1/2.
        return Direction(gram, multipliers, 0.4)

    def _optima(self) -> np.ndarray:
        """The face has an interior only if no optimum is missing, so search on while ties keep turning up."""
        search, known = self.attempt.search, 2
        for _ in range(0 if self._tried else 8):
            if not known < len(search.optima) < _MAX_OPTIMA:
                break
            known = len(search.optima)
            self.attempt.explore()
        return search.optima[:_MAX_OPTIMA]

    def _proceed(self, face: Face) -> bool:
        evidence, clock = self.attempt.evidence, self.attempt.clock
        if face.count % 4 == 1:
            low = face.bound - face.shortfall()
            clock.report(
                "face", evidence.signed(low), evidence.signed(face.bound), evidence.between(low, face.bound)
            )
        return clock.proceed() and face.count < self.attempt.patience / 4
