"""The best candidate on each side of a relaxation, from a solver's iterates to the checker.

An iterate that is definite is taken as it is. Otherwise a Gram matrix is moved inside the cone along the
workspace's direction, which a bounded domain has, or towards one that is inside. Moments are mixed with
interior ones.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sos.certify.definite import first_definite, is_clearly_definite
from sos.certify.interior import Interior
from sos.certify.moments import moment_certificate
from sos.conic.sdp import Iterate
from sos.engine.feasibility import find_interior
from sos.engine.workspace import Workspace
from sos.solvers.cone import negative_weight
from sos.solvers.registry import INTERIOR_POINT

_RETREATS = 0.0, 1e-4, 1e-3, 1e-2, 0.1, 0.4


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A Gram matrix that meets its linear constraints, and the bound that it should prove."""

    bound: float
    gram: np.ndarray
    multipliers: np.ndarray
    deficit: float  # how far its least eigenvalue is below 0


class GramSide:
    """`inside` is a definite candidate, towards which the others are moved."""

    def __init__(self, work: Workspace) -> None:
        self.work = work
        self.candidate: _Candidate | None = None
        self.inside: _Candidate | None = None

    @property
    def low(self) -> float:
        return max(self.work.ledger.low, self.candidate.bound if self.candidate else -math.inf)

    def consider(self, gram: np.ndarray, can_wait: bool = False) -> None:
        """If it `can_wait` for a definite iterate, no direction is sought."""
        work, blocks = self.work, self.work.sdp.blocks
        gram, multipliers = work.affine.nearest_gram(gram, work.sdp.cost)
        if work.solver is INTERIOR_POINT and not work.direction:
            self._retreat(gram, multipliers)
        elif can_wait and is_clearly_definite(blocks, gram):
            self._keep(gram, multipliers, -1.0)
        elif not can_wait or work.free_direction:
            deficit = -work.least_eigenvalue(gram)
            if self.inside and 0 <= deficit < math.inf:
                share = 1.05 * deficit / (1.05 * deficit - self.inside.deficit) + 1e-8
                gram += share * (self.inside.gram - gram)
                multipliers += share * (self.inside.multipliers - multipliers)
                deficit += share * (self.inside.deficit - deficit)
            if deficit < 0 and not work.direction:
                deficit *= is_clearly_definite(blocks, gram)
            self._keep(gram, multipliers, deficit)

    def _retreat(self, gram: np.ndarray, multipliers: np.ndarray) -> None:
        """A step that came too near the boundary is taken back towards the last one that was clear of it."""
        safe, shares = (
            self.inside or _Candidate(0, gram, multipliers, 0),
            _RETREATS[: None if self.inside else 1],
        )
        if found := first_definite(self.work.sdp.blocks, gram, safe.gram - gram, shares):
            self.inside = self._keep(
                found[1], multipliers + found[0] * (safe.multipliers - multipliers), -1.0
            )

    def _keep(self, gram: np.ndarray, multipliers: np.ndarray, deficit: float) -> _Candidate:
        found = _Candidate(self.work.provable_bound(multipliers, deficit), gram, multipliers, deficit)
        if found.bound > self.low:
            self.candidate = found
        return found

    def certify(self) -> None:
        candidate, self.candidate = self.candidate, None
        if candidate:
            self.work.prove(candidate.gram, candidate.multipliers, candidate.deficit)


class MomentSide:
    """`cost` is that of the best moments that wait to be certified."""

    def __init__(self, work: Workspace) -> None:
        self.work, self.cost = work, math.inf
        self._best: tuple[np.ndarray, float | None] | None = None  # with the centre's share, if it has one

    @cached_property
    def interior(self) -> Interior | None:
        ledger = self.work.ledger
        is_wanted = self.work.wants_moments or not (ledger.solution or ledger.is_irrefutable)
        return find_interior(self.work) if is_wanted else None

    def consider(self, iterate: Iterate, can_wait: bool = False) -> bool:
        """Returns whether such moments can be certified. If not, the ledger gets them as an estimate."""
        work, sdp = self.work, self.work.sdp
        if can_wait and work.wants_moments:
            moments = work.affine.onto_equations(iterate.moments)
            if is_clearly_definite(sdp.blocks, sdp.operator @ moments):
                self._keep(float(sdp.cost @ moments), moments, None)
                return True
            if not work.free_direction:  # there the centre is free too
                return True
        if not work.wants_moments or self.interior is None:
            flat = sdp.operator @ iterate.moments
            if work.stage.task.is_partial:  # its many free moments settle late, and matter little
                error = negative_weight(sdp.blocks, flat, iterate.gram)
            else:
                error = float(iterate.gram[sdp.blocks.diagonal].sum()) * max(0, -work.least_eigenvalue(flat))
            work.ledger.note_estimate(float(sdp.cost @ iterate.moments), error)
            return False
        moments = self.interior.adopt(work.relaxation, iterate.moments)
        centre, cost = self.interior.centre, self.interior.relaxation.sdp.cost
        share = centre.share_needed(moments)
        self._keep(float((1 - share) * (cost @ moments) + share * (cost @ centre.moments)), moments, share)
        return True

    def _keep(self, cost: float, moments: np.ndarray, share: float | None) -> None:
        if cost < min(self.work.ledger.high, self.cost):
            self.cost, self._best = cost, (moments, share)

    def certify(self, target: float) -> None:
        work, ledger = self.work, self.work.ledger
        best, cost, self._best, self.cost = self._best, self.cost, None, math.inf
        if best is None or cost >= ledger.high or ledger.between(ledger.low, ledger.high) <= target:
            return
        if best[1] is None:
            work.offer_moments(moment_certificate(work.relaxation.tables, best[0]))
        elif self.interior:
            work.offer_moments(self.interior.certificate(best[0], best[1]))
        if work.stage.task.given:  # fewer rows keep the value, even where the moments do not extend
            ledger.note_gap(ledger.between(ledger.low, cost))
