"""Close the gap of degree 2 on signs, with a factor on one side and a sparse matrix on the other."""

import math

import numpy as np
from scipy import sparse

from sos.certify.factored import sparse_bound, vector_moments
from sos.check.sparse import DENSE_ROWS, proves_sparse_definite
from sos.engine.workspace import Workspace
from sos.memory import collector_paused
from sos.moments.maps import InnerProducts
from sos.moments.pseudo import PseudoExpectation
from sos.relaxation.factored import Factored
from sos.solvers.low_rank import LowRank
from sos.solvers.run import Stop

_FIRST_STEPS, _MAX_STEPS = 80, 50_000
_SINGLE_GAP = 1e-5  # down to which single precision is enough
_GRAM_SHARE, _ROUNDING_SHARE = 0.9, 0.02  # of the gap: for a definite Gram matrix, and for each rounding
_SURE_ROWS = 20_000  # with more, the guess at the deficit misses more, and a failed check costs many steps
_HYPERPLANES = 32


@collector_paused()
def close_factored(work: Workspace) -> str | None:
    return _Factors(work).close()


class _Factors:
    """A shift t adds t times each row's weight to the Gram matrix's diagonal."""

    def __init__(self, work: Workspace) -> None:
        assert isinstance(work.relaxation, Factored)
        self.work, self.ledger, self.relaxation = work, work.ledger, work.relaxation
        self.rows = np.flatnonzero(abs(self.relaxation.matrix).sum(axis=1))
        matrix = self.relaxation.matrix[self.rows][:, self.rows]
        self.run = LowRank(matrix, work.options.gap >= _SINGLE_GAP, self.relaxation.core)
        self.upper, self.weight = sparse.triu(matrix), float(self.run.weights.sum())
        self.constant = float(self.relaxation.system.cost.floats[~self.relaxation.is_linking].sum())
        self.least_shift = 1e-11 * len(self.rows)  # for the checker's test in floating point
        self.is_hopeful = DENSE_ROWS < len(self.rows) <= 3 * _SURE_ROWS  # then only the checker factors

    def close(self) -> str | None:
        work, ledger, run, stop = self.work, self.ledger, self.run, None
        work.budget.reserve(len(work.chain) * self.relaxation.cost.setup)
        while not (stop or ledger.settled):
            run.advance(max(_FIRST_STEPS, run.count // 2), work.budget.proceed)
            factor, diagonal, deficit = run.iterate()
            estimate = self.constant - float(diagonal.sum())
            vectors = np.zeros((self.relaxation.ring.count + 1, factor.shape[1]))
            vectors[self.rows] = factor
            ledger.note_estimate(estimate)
            low = estimate - deficit * self.weight
            work.budget.report(
                "low rank", ledger.signed(low), ledger.signed(estimate), ledger.between(low, estimate)
            )
            if run.count <= _FIRST_STEPS and work.options.until_optimal:
                self._round(vectors)
            if work.options.until_positive and estimate < 0:
                ledger.offer(vector_moments(self.relaxation, vectors, -estimate / self.weight / 100))
                continue
            loss = max(
                work.options.gap * ledger.unit_at(estimate), estimate - ledger.sufficient_bound(estimate)
            )
            shift = max(_GRAM_SHARE * loss / self.weight, self.least_shift)
            deficit *= max(1, len(self.rows) / _SURE_ROWS) ** 0.3
            if deficit <= shift and self._prove(diagonal, shift):
                stop = Stop.CONVERGED
            elif work.budget.expired or run.count > _MAX_STEPS:
                stop = Stop.OUT_OF_TIME if work.budget.expired else Stop.STEP_LIMIT
                shift = 2 * max(shift, deficit)
                while math.isfinite(shift) and shift < len(self.rows) and not self._prove(diagonal, shift):
                    shift *= 4
            elif deficit <= shift:
                run.widen()
            if stop:
                self._finish(vectors, shift)
        return stop.value if stop and not ledger.settled else None

    def _prove(self, diagonal: np.ndarray, shift: float) -> bool:
        size, diagonal, upper = len(self.rows), diagonal + shift * self.run.weights, self.upper
        was_hopeful, self.is_hopeful = self.is_hopeful, False
        i, j = (np.append(np.arange(size), side) for side in (upper.row, upper.col))
        if not (was_hopeful or proves_sparse_definite(size, i, j, np.append(diagonal, upper.data))):
            return False
        slack = _ROUNDING_SHARE * shift * self.weight / size
        return self.ledger.offer(sparse_bound(self.relaxation, self.rows, diagonal, slack))

    def _finish(self, vectors: np.ndarray, shift: float) -> None:
        relaxation, work = self.relaxation, self.work
        if work.wants_moments:
            moments = InnerProducts(relaxation.ring, vectors)
            self.ledger.note_moments(PseudoExpectation.from_functional(relaxation.problem, 2, moments))
            loss = _ROUNDING_SHARE * shift * self.weight / float(2 * np.abs(self.upper.data).sum())
            self.ledger.offer(vector_moments(relaxation, vectors, loss))
        self._round(vectors)

    def _round(self, vectors: np.ndarray) -> None:
        """By random hyperplanes."""
        search = self.work.search
        signs = np.where(
            search.rng.standard_normal((_HYPERPLANES, vectors.shape[1])) @ vectors.T < 0, -1.0, 1.0
        )
        search.improve(signs[:, 1:] * signs[:, :1], self.work.budget.deadline)
        self.ledger.offer_solution(search.best)
