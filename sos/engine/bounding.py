"""Close the gap between a proved bound and an exact pseudo-expectation.

A solver's Gram matrix is projected onto its equations, and is then slightly indefinite. It is moved inside
the cone in one of three ways: along the workspace's direction, which a bounded domain has; towards a Gram
matrix that is well inside; or by solving for matrices with a margin. Moments are mixed with interior ones.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from sos.certify.definite import first_definite, is_clearly_definite
from sos.certify.interior import Interior
from sos.conic.sdp import Iterate
from sos.engine import policy
from sos.engine.face import prove_best
from sos.engine.feasibility import find_interior
from sos.engine.refinement import simple_bounds_near
from sos.engine.workspace import Workspace
from sos.solvers.registry import INTERIOR_POINT, SPLITTING
from sos.solvers.run import Run, follow

_INSIDE_STEPS, _INSIDE_SHARES = 600, (0.1, 0.01)  # for a matrix well inside: the shares of the cost given up
_MARGIN_SHARES = 0.3, 30  # of the gap, to give up for a margin
_RETREATS = 0.0, 1e-4, 1e-3, 1e-2, 0.1, 0.4
_CERTIFY_SHARE = 0.9  # of the target, at which the gap is certified
_EXAMINE_FACTOR = 3  # times the target, within which the moments are examined


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A Gram matrix that meets its linear constraints, and the bound that it should prove."""

    bound: float
    gram: np.ndarray
    multipliers: np.ndarray
    deficit: float  # how far its least eigenvalue is below 0


def try_face(work: Workspace) -> None:
    _Gap(work).try_face()


def close_gap(work: Workspace) -> str | None:
    return _Gap(work).close()


def exact_value(work: Workspace) -> None:
    """Replace a bound that is nearly optimal by the relaxation's value, if that is plainly rational."""
    if work.gram is not None:
        any(map(work.ledger.offer, simple_bounds_near(work.relaxation, work.gram, work.search.optima)))


class _Gap:
    def __init__(self, work: Workspace) -> None:
        self.work, self.ledger, self.budget = work, work.ledger, work.budget
        self.candidate: _Candidate | None = None
        self.mixture: tuple[float, np.ndarray, float] | None = None  # cost, moments, share of the centre
        self.last_clear: tuple[np.ndarray, np.ndarray] | None = None
        self.inside: _Candidate | None = None
        self.trace, self.target = 1.0, work.options.gap
        self.steps_left = (
            policy.patience(work.stage.task, work.options) if work.solver is SPLITTING else math.inf
        )
        if (
            policy.is_fine_gap_cheap(work.stage.task, work.solver)
            and work.stage.keeps_value | work.wants_moments
        ):
            self.target = min(self.target, policy.FINE_GAP)

    @cached_property
    def interior(self) -> Interior | None:
        is_wanted = self.work.wants_moments or not (self.ledger.solution or self.ledger.is_irrefutable)
        return find_interior(self.work) if is_wanted else None

    def close(self) -> str | None:
        """Says why the solver stopped, if that was its own decision."""
        work, ledger = self.work, self.ledger
        if not (ledger.solution or ledger.is_irrefutable) and self.interior is None and ledger.refutation:
            return None
        if work.solver is SPLITTING and not work.relaxation.system.is_bounded and not work.direction:
            self._find_inside()
        run = self._tighten(margin=0.0)
        # The interior-point method's own matrices are definite if any are.
        for share in () if work.solver is INTERIOR_POINT else _MARGIN_SHARES:
            if ledger.settled or self.budget.expired or ledger.estimate is None or work.direction:
                break
            if (share > 1 and ledger.bound) or self.steps_left <= 0:
                break
            self.target = work.options.gap
            run = self._tighten(
                share * max(work.options.gap, 1e-9) * ledger.unit_at(ledger.estimate) / self.trace
            )
        return run.stop.value if run.stop and not ledger.settled else None

    def _proceed(self) -> bool:
        self.steps_left -= 1
        return self.budget.proceed() and self.steps_left > 0

    def _start(self, margin: float) -> tuple[Run, np.ndarray | float]:
        """The solver on Gram matrices whose eigenvalues are at least `margin`, and what to add to its own."""
        sdp = self.work.sdp
        shift = margin * sdp.blocks.identity() if margin else 0.0
        return self.work.start(sdp.with_cost(sdp.cost - sdp.operator.T @ shift) if margin else sdp), shift

    def _find_inside(self) -> None:
        """Solve roughly with a wide margin, which is quick, and narrow it if nothing is that far inside."""
        if (best := self.work.search.best) is None:
            return
        trace = float((self.work.relaxation.rows_at(best.values[None]) ** 2).sum())
        for share in _INSIDE_SHARES:
            margin = share * self.ledger.unit_at(best.cost) / max(1, trace)
            (run, shift), last = self._start(margin), self.budget.iterations + _INSIDE_STEPS

            def proceed(last: int = last) -> bool:
                return self.budget.proceed() and self.budget.iterations < last

            for iterate in follow(run, 0.3, proceed):
                self._consider_gram(iterate.gram + shift)
                if self.candidate and self.candidate.deficit < -margin / 3:
                    self.inside = self.candidate
                    return

    def try_face(self) -> bool:
        """Returns whether there is no more to do."""
        if (gram := prove_best(self.work)) is None:
            return self.ledger.settled
        self._consider_gram(gram)
        self._certify()
        return self.ledger.bound is not None

    def _tighten(self, margin: float) -> Run:
        work, ledger, (run, shift), factor = self.work, self.ledger, self._start(margin), 1.0
        last, last_rounded = None, policy.last_rounded(work.stage.task, work.solver)
        for rounds in count(1):
            if (iterate := run.advance(factor, self._proceed)) is None:
                break
            self._consider_gram(iterate.gram + shift)
            if not math.isfinite(estimate := float(work.sdp.cost @ iterate.moments)):
                break
            last = iterate
            ledger.note_estimate(estimate)
            ledger.note_moments(work.pseudo_expectation(iterate.moments))
            if iterate.factor is not None:
                work.round_factor(iterate.factor)
            elif rounds <= last_rounded and rounds.bit_count() == 1 and not self.budget.expired:
                work.round(iterate.moments)
            gap = self._gap(
                iterate, self._low if math.isfinite(self._low) or margin else iterate.bound, self.target
            )
            self.budget.report(work.solver.name, ledger.signed(self._low), ledger.signed(estimate), gap)
            if gap <= _CERTIFY_SHARE * self.target or self._low > ledger.sufficient_bound(estimate):
                self._certify()
                if ledger.settled or ledger.bound is None:
                    break
            if self.budget.expired or ledger.refutation or self.steps_left <= 0:
                break
            if work.options.until_positive and self.mixture and self.mixture[0] < 0:
                return run
            best = work.search.best
            seems_tight = best and best.cost - estimate <= abs(estimate - self._low) / 4
            if seems_tight and policy.suits_face(work.stage.task, work.options) and self.try_face():
                return run
            factor = 0.7 * self.target / gap if gap > self.target else 0.5
        if last and not (ledger.settled or self.budget.expired) and self.target < work.options.gap:
            self._gap(last, self._low, work.options.gap)
        self._certify()
        if last and rounds > last_rounded and not (self.budget.expired or ledger.refutation):
            work.round(last.moments)
        return run

    @property
    def _low(self) -> float:
        return max(self.ledger.low, self.candidate.bound if self.candidate else -math.inf)

    def _consider_gram(self, gram: np.ndarray) -> None:
        gram, multipliers = self.work.affine.nearest_gram(gram, self.work.sdp.cost)
        deficit = -self.work.least_eigenvalue(gram)
        if self.inside and 0 <= deficit < math.inf:
            share = 1.05 * deficit / (1.05 * deficit - self.inside.deficit) + 1e-8
            gram += share * (self.inside.gram - gram)
            multipliers += share * (self.inside.multipliers - multipliers)
            deficit += share * (self.inside.deficit - deficit)
        if self.work.solver is INTERIOR_POINT and not self.work.direction:
            gram, multipliers, deficit = self._cleared(gram, multipliers, deficit)
        elif deficit < 0 and not self.work.direction:
            deficit *= is_clearly_definite(self.work.sdp.blocks, gram)
        bound = self.work.provable_bound(multipliers, deficit)
        if bound > self._low:
            self.candidate = _Candidate(bound, gram, multipliers, deficit)

    def _cleared(
        self, gram: np.ndarray, multipliers: np.ndarray, deficit: float
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """A step that came too near the boundary is taken back towards the last one that was clear of it."""
        shares, (safe, its_multipliers) = _RETREATS, self.last_clear or (gram, multipliers)
        found = first_definite(self.work.sdp.blocks, gram, safe - gram, shares if self.last_clear else [0.0])
        if found is None:
            return gram, multipliers, max(deficit, 0)
        self.last_clear = found[1], multipliers + found[0] * (its_multipliers - multipliers)
        return *self.last_clear, -1.0

    def _gap(self, iterate: Iterate, low: float, target: float) -> float:
        """The gap that certifying now should leave. The moments are examined only once the bound is near."""
        ledger, sdp = self.ledger, self.work.sdp
        estimate = float(sdp.cost @ iterate.moments)
        gap, near = self.ledger.between(low, ledger.high), self.ledger.between(low, estimate)
        if gap <= target or (
            near > _EXAMINE_FACTOR * target and not self._wants_rough_moments(estimate, low)
        ):
            return min(gap, near)
        flat = sdp.operator @ iterate.moments
        self.trace = max(float(flat[sdp.blocks.diagonal].sum()), 1e-9)
        if not self.work.wants_moments or self.interior is None:
            deficit = max(0, -self.work.least_eigenvalue(flat))
            ledger.note_estimate(estimate, float(iterate.gram[sdp.blocks.diagonal].sum()) * deficit)
            return min(gap, near + ledger.estimate_error)
        moments = self.interior.adopt(self.work.relaxation, iterate.moments)
        centre, cost = self.interior.centre, self.interior.relaxation.sdp.cost
        share = centre.share_needed(moments) if iterate.factor is None else 0.0
        mixed = float((1 - share) * (cost @ moments) + share * (cost @ centre.moments))
        if mixed < min(ledger.high, self.mixture[0] if self.mixture else math.inf):
            self.mixture = mixed, moments, share
        return min(gap, self.ledger.between(low, self.mixture[0])) if self.mixture else gap

    def _wants_rough_moments(self, estimate: float, low: float) -> bool:
        """As the last chance, or to show that the cost is not positive."""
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
            if self.work.stage.task.given:  # fewer rows keep the value, even where the moments do not extend
                self.ledger.note_gap(self.ledger.between(self.ledger.low, mixture[0]))
