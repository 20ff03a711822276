"""Close the gap between a proved bound and an exact pseudo-expectation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sos.certify.definite import is_clearly_definite
from sos.certify.interior import Interior
from sos.certify.precise import is_tiny
from sos.conic.sdp import Iterate
from sos.engine.feasibility import find_interior
from sos.engine.gap import gap_unit
from sos.engine.tight import Faces
from sos.engine.workspace import Workspace

_FINE_GAP = 1e-7  # sought beyond the user's gap while that is nearly free
_FREE_WORK = 4e4  # the sum of the blocks' cubed sizes below which it is
_ANCHOR_STEPS = 600


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A Gram matrix that meets its linear constraints, and the bound that it should prove."""

    bound: float
    gram: np.ndarray
    multipliers: np.ndarray
    deficit: float


class Bounding:
    def __init__(self, work: Workspace) -> None:
        self.work, self.ledger, self.budget = work, work.ledger, work.budget
        self.candidate: _Candidate | None = None
        self.mixture: tuple[float, np.ndarray, float] | None = None  # cost, moments, share of the centre
        self.anchor: _Candidate | None = None  # well inside the cone; mixing it in repairs other iterates
        self.faces = Faces(work)
        self.trace, self.steps_left = 1.0, math.inf
        self.target = work.options.gap
        if sum(size**3 for size in work.relaxation.block_sizes) < _FREE_WORK:
            self.target = min(self.target, _FINE_GAP)

    @cached_property
    def interior(self) -> Interior | None:
        if self.work.relaxation.sparsity and self.ledger.pseudo:
            return None
        return find_interior(self.work)

    def run(self) -> None:
        ledger = self.ledger
        in_doubt = ledger.pseudo is None and not ledger.is_irrefutable
        if in_doubt and self.interior is None and ledger.refutation:
            return
        if self._try_face():
            return
        self.steps_left = math.inf if self.work.is_for_interior_point else self.work.patience
        self._solve()
        if math.isfinite(self.steps_left) and not ledger.settled and not self.budget.expired:
            self.work.is_for_interior_point, self.steps_left = True, math.inf
            self._solve()

    def _proceed(self) -> bool:
        self.steps_left -= 1
        return self.budget.proceed() and self.steps_left > 0

    def _solve(self) -> None:
        work, ledger = self.work, self.ledger
        is_splitting = work.options.is_native and not work.is_for_interior_point
        if is_splitting and not work.relaxation.system.is_bounded and not work.direction:
            self._find_anchor()
        self._tighten(margin=0.0)
        if work.options.is_native and work.is_for_interior_point and not work.relaxation.sparsity:
            return
        # With no direction into the cone, aim inside it: that costs the margin times the moments' trace.
        for share in (0.3, 30):
            if ledger.settled or self.budget.expired or ledger.estimate is None or self.work.direction:
                break
            if (share > 1 and ledger.bound) or self.steps_left <= 0:
                break
            self._tighten(
                share
                * max(self.work.options.gap, 1e-9)
                * gap_unit(ledger.estimate, ledger.floor)
                / self.trace
            )

    def _find_anchor(self) -> None:
        """Solve roughly with a wide margin, which is quick, and narrow it if nothing is that far inside."""
        work, sdp, best = self.work, self.work.sdp, self.work.search.best
        if best is None:
            return
        trace = float((work.relaxation.rows_at(best.values[None]) ** 2).sum())
        for share in (0.1, 0.01):
            margin = share * gap_unit(best.cost, self.ledger.floor) / max(1, trace)
            shift = margin * sdp.blocks.identity()
            run, steps = (
                work.start(sdp.with_cost(sdp.cost - sdp.operator.T @ shift)),
                iter(range(_ANCHOR_STEPS)),
            )

            def proceed(steps: Iterator[int] = steps) -> bool:
                return next(steps, None) is not None and self.budget.proceed()

            while proceed() and (iterate := run.advance(0.3, proceed)) is not None:
                self._consider_gram(iterate.gram + shift)
                if self.candidate and self.candidate.deficit < -margin / 3:
                    self.anchor = self.candidate
                    return

    def _try_face(self) -> bool:
        work = self.work
        if not work.relaxation.ring.domain.kinds.all() and is_tiny(work.relaxation):
            return False  # the solver is as quick, and its moments show every minimiser
        if (gram := self.faces.try_best()) is not None:
            self._consider_gram(gram)
            self._certify()
            return self.ledger.bound is not None
        return self.ledger.settled

    def _tighten(self, margin: float) -> None:
        """Run the general solver on Gram matrices whose eigenvalues are at least `margin`."""
        work, ledger, sdp = self.work, self.ledger, self.work.sdp
        shift = margin * sdp.blocks.identity() if margin else 0.0
        run = work.start(sdp.with_cost(sdp.cost - sdp.operator.T @ shift) if margin else sdp)
        factor, rounds = 1.0, 0
        while (iterate := run.advance(factor, self._proceed)) is not None:
            self._consider_gram(iterate.gram + shift)
            estimate = float(sdp.cost @ iterate.moments)
            if not math.isfinite(estimate):
                break
            ledger.estimate, ledger.moments = estimate, work.pseudo_expectation(iterate.moments)
            rounds += 1
            if iterate.factor is not None:
                work.round_factor(iterate.factor)
            elif rounds & (rounds - 1) == 0 and not self.budget.expired:
                work.round(iterate.moments)
            low = max(ledger.low, self.candidate.bound if self.candidate else -math.inf)
            gap = self._gap(iterate, low if math.isfinite(low) or margin else iterate.bound, estimate)
            self._report("solve", low, estimate, gap)
            if gap <= 0.9 * self.target or low > ledger.sufficient_bound(estimate):
                self._certify()
                if ledger.settled or not math.isfinite(low):
                    break
            if self.budget.expired or ledger.refutation or self.steps_left <= 0:
                break
            if work.options.until_positive and self.mixture and self.mixture[0] < 0:
                return
            best = work.search.best
            if best and best.cost - estimate <= abs(estimate - low) / 4 and self._try_face():
                return
            factor = 0.7 * self.target / gap if gap > self.target else 0.5
        self._certify()

    def _consider_gram(self, gram: np.ndarray) -> None:
        gram, multipliers = self.work.affine.nearest_gram(gram, self.work.sdp.cost)
        deficit = -self.work.least_eigenvalue(gram)
        if self.anchor and 0 <= deficit < math.inf:
            share = 1.05 * deficit / (1.05 * deficit - self.anchor.deficit) + 1e-8
            gram += share * (self.anchor.gram - gram)
            multipliers += share * (self.anchor.multipliers - multipliers)
            deficit += share * (self.anchor.deficit - deficit)
        if deficit < 0 and not self.work.relaxation.system.is_bounded and not self.work.direction:
            deficit *= is_clearly_definite(self.work.sdp.blocks, gram)
        bound = self.work.provable_bound(multipliers, deficit)
        if bound > max(self.ledger.low, self.candidate.bound if self.candidate else -math.inf):
            self.candidate = _Candidate(bound, gram, multipliers, deficit)

    def _gap(self, iterate: Iterate, low: float, estimate: float) -> float:
        """The gap that certifying now should leave. The moments are examined only once the bound is near."""
        ledger, sdp = self.ledger, self.work.sdp
        gap, near = self.ledger.between(low, ledger.high), self.ledger.between(low, estimate)
        ledger.estimate_error = math.inf
        if gap <= self.target or (near > 3 * self.target and not self._in_a_hurry(estimate, low)):
            return min(gap, near)
        flat = sdp.operator @ iterate.moments
        self.trace = max(float(flat[sdp.blocks.diagonal].sum()), 1e-9)
        if self.work.relaxation.sparsity or self.interior is None:
            deficit = max(0, -self.work.least_eigenvalue(flat))
            slack = float(iterate.gram[sdp.blocks.diagonal].sum()) * deficit
            ledger.estimate_error = abs(slack) / gap_unit(estimate, ledger.floor)
            return min(gap, near + ledger.estimate_error)
        moments = self.interior.adopt(self.work.relaxation, iterate.moments)
        centre, cost = self.interior.centre, self.interior.relaxation.sdp.cost
        share = centre.share_needed(moments) if iterate.factor is None else 0.0
        mixed = float((1 - share) * (cost @ moments) + share * (cost @ centre.moments))
        if mixed < min(ledger.high, self.mixture[0] if self.mixture else math.inf):
            self.mixture = mixed, moments, share
        return min(gap, self.ledger.between(low, self.mixture[0])) if self.mixture else gap

    def _in_a_hurry(self, estimate: float, low: float) -> bool:
        """Whether rough moments are wanted: as the last chance, or to show that the cost is not positive."""
        if self.budget.expired:
            return "interior" in self.__dict__ or self.work.relaxation.system.is_bounded
        return self.work.options.until_positive and 2 * estimate < low

    def _certify(self) -> None:
        candidate, mixture, self.candidate, self.mixture = self.candidate, self.mixture, None, None
        self.budget.report("certify")
        if candidate:
            self.work.prove(candidate.gram, candidate.multipliers, candidate.deficit)
        closed = self.ledger.between(self.ledger.low, self.ledger.high) <= self.target
        if mixture and self.interior and mixture[0] < self.ledger.high and not closed:
            self.work.offer_moments(self.interior.certificate(*mixture[1:]))
            if self.work.argument:  # pruning keeps the value, even where the moments do not extend
                reached = self.ledger.between(self.ledger.low, mixture[0])
                self.ledger.reached_gap = min(self.ledger.reached_gap, reached)

    def _report(self, stage: str, low: float, estimate: float, gap: float) -> None:
        self.budget.report(stage, self.ledger.signed(low), self.ledger.signed(estimate), gap)
