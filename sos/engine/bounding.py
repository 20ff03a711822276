"""Close the gap between a proved bound and an exact pseudo-expectation.

On a plain domain splitting aims a little inside both cones, and gives up a share of the gap for that. Where
no iterate can be moved inside the Gram cone, the solver runs again with a margin.
"""

import math
from itertools import count

import numpy as np

from sos.conic.sdp import Iterate
from sos.engine import policy
from sos.engine.face import prove_best
from sos.engine.refinement import simple_bounds_near
from sos.engine.sides import GramSide, MomentSide
from sos.engine.workspace import Workspace
from sos.solvers.registry import INTERIOR_POINT, SPLITTING
from sos.solvers.run import Run, follow

_INSIDE_STEPS, _INSIDE_SHARES = 600, (0.1, 0.01)  # for a matrix well inside: the shares of the cost given up
_MARGIN_SHARES = 0.3, 30  # of the gap, to give up for a margin
_AIM_SHARE = 0.4  # of the gap, on each side, to give up for aiming inside
_CERTIFY_SHARE = 0.95  # of the target, at which the gap is certified
_EXAMINE_FACTOR = 3  # times the target, within which the moments are examined


def try_face(work: Workspace) -> None:
    _Gap(work).try_face(is_likely=False)


def close_gap(work: Workspace) -> str | None:
    return _Gap(work).close()


def close_round(work: Workspace, is_last: bool) -> str | None:
    return (_LastRound if is_last else _EarlyRound)(work).close()


def exact_value(work: Workspace) -> None:
    """Replace a bound that is nearly optimal by the relaxation's value, if that is plainly rational."""
    if work.gram is not None:
        any(map(work.ledger.offer, simple_bounds_near(work.relaxation, work.gram, work.search.optima)))


class _Gap:
    aim_rounds = 4.0  # after which aiming is no longer trusted to arrive inside

    def __init__(self, work: Workspace) -> None:
        self.work, self.ledger, self.budget = work, work.ledger, work.budget
        self.grams, self.moments = GramSide(work), MomentSide(work)
        self.aims_inside = work.solver is SPLITTING and policy.aims_inside(work.stage.task)
        self.trace, self.target = 1.0, work.options.gap
        self.steps_left = (
            policy.patience(work.stage.task, work.options) if work.solver is SPLITTING else math.inf
        )
        if (
            policy.is_fine_gap_cheap(work.stage.task, work.solver)
            and work.stage.keeps_value | work.wants_moments
        ):
            self.target = min(self.target, policy.FINE_GAP)

    def close(self) -> str | None:
        """Says why the solver stopped, if that was its own decision."""
        work, ledger = self.work, self.ledger
        may_be_empty = not (ledger.solution or ledger.is_irrefutable)
        if may_be_empty and self.moments.interior is None and ledger.refutation:
            return None
        if work.solver is SPLITTING and not work.relaxation.system.is_bounded and not work.direction:
            self._find_inside()
        run = self._tighten(margin=0.0)
        # The interior-point method's own matrices are definite if any are.
        for share in () if work.solver is INTERIOR_POINT else _MARGIN_SHARES:
            if self._is_done() or self.budget.expired or ledger.estimate is None or self.steps_left <= 0:
                break
            if self.aims_inside or work.direction or (share > 1 and ledger.bound):
                break
            self.target = work.options.gap
            run = self._tighten(
                share * max(work.options.gap, 1e-9) * ledger.unit_at(ledger.estimate) / self.trace
            )
        return run.stop.value if run.stop and not ledger.settled else None

    def _is_done(self) -> bool:
        return self.ledger.settled

    def _retarget(self, estimate: float) -> None:
        """A whole relaxation keeps to the gap that was asked for."""

    def _proceed(self) -> bool:
        self.steps_left -= 1
        return self.budget.proceed() and self.steps_left > 0

    def _start(self, margin: float) -> tuple[Run, np.ndarray | float]:
        """The solver on Gram matrices whose eigenvalues are at least `margin`, and what to add to its own."""
        sdp = self.work.sdp
        if self.aims_inside:
            return self.work.start(sdp, self._losses), 0.0
        shift = margin * sdp.blocks.identity() if margin else 0.0
        return self.work.start(sdp.with_cost(sdp.cost - sdp.operator.T @ shift) if margin else sdp), shift

    def _losses(self, estimate: float) -> tuple[float, float]:
        """What the bound and the moments' cost can spare, if the value is about this."""
        share = _AIM_SHARE * self.target * self.ledger.unit_at(estimate)
        if self.work.options.until_positive and estimate < 0:
            return 0.0, -_AIM_SHARE * estimate * self.work.wants_moments
        spare = _AIM_SHARE * (estimate - self.ledger.sufficient_bound(estimate))
        return (spare, 0.0) if spare > share else (share, share * self.work.wants_moments)

    def _find_inside(self) -> None:
        """Solve roughly with a wide margin, which is quick, and narrow it if nothing is that far inside."""
        if (best := self.work.search.best) is None or self.budget.expired:
            return
        trace = float((self.work.relaxation.rows_at(best.values[None]) ** 2).sum())
        for share in _INSIDE_SHARES:
            margin = share * self.ledger.unit_at(best.cost) / max(1, trace)
            (run, shift), last = self._start(margin), self.budget.iterations + _INSIDE_STEPS

            def proceed(last: int = last) -> bool:
                return self.budget.proceed() and self.budget.iterations < last

            for iterate in follow(run, 0.3, proceed):
                self.grams.consider(iterate.gram + shift)
                if self.grams.candidate and self.grams.candidate.deficit < -margin / 3:
                    self.grams.inside = self.grams.candidate
                    return

    def try_face(self, is_likely: bool = True) -> bool:
        """Returns whether there is no more to do."""
        if (gram := prove_best(self.work, is_likely)) is None:
            return self.ledger.settled
        self.grams.consider(gram)
        self._certify()
        return self.ledger.bound is not None

    def _tighten(self, margin: float) -> Run:
        work, ledger, grams, (run, shift) = self.work, self.ledger, self.grams, self._start(margin)
        last_rounded = policy.last_rounded(work.stage.task, work.solver, work.options)
        last, factor, can_wait = None, 1.0, False
        for rounds in count(1):
            if (iterate := run.advance(factor, self._proceed)) is None:
                break
            can_wait = self.aims_inside and rounds <= self.aim_rounds and not self.budget.expired
            grams.consider(iterate.gram + shift if margin else iterate.gram, can_wait)
            if not math.isfinite(estimate := float(work.sdp.cost @ iterate.moments)):
                break
            last = iterate
            work.note_iterate(iterate)
            ledger.note_estimate(estimate)
            self._retarget(estimate)
            ledger.note_moments(work.pseudo_expectation(iterate.moments))
            if rounds <= last_rounded and rounds.bit_count() == 1 and not self.budget.expired:
                work.round(iterate.moments)
            is_known = math.isfinite(grams.low) or margin or can_wait
            gap = self._gap(iterate, grams.low if is_known else iterate.bound, self.target, can_wait)
            self.budget.report(work.solver.name, ledger.signed(grams.low), ledger.signed(estimate), gap)
            if gap <= _CERTIFY_SHARE * self.target or grams.low > ledger.sufficient_bound(estimate):
                self._certify(run)
                if self._is_done() or ledger.bound is None:
                    break
            if self.budget.expired or ledger.refutation or self.steps_left <= 0:
                break
            if work.options.until_positive and self.moments.cost < 0:
                return run
            if self._seems_tight(iterate, estimate) and self.try_face():
                return run
            factor = 0.7 * self.target / gap if gap > self.target else 0.5
        if last and not self._is_done():
            self._make_do(last, can_wait)
        self._certify(run)
        if last and rounds > last_rounded and not (self.budget.expired or ledger.refutation):
            work.round(last.moments)
        return run

    def _make_do(self, last: Iterate, has_waited: bool) -> None:
        """No better iterate will come, so repair the sides that were waiting for one."""
        if has_waited:
            self.grams.consider(last.gram)
        if not self.budget.expired and (has_waited or self.target < self.work.options.gap):
            self._gap(last, self.grams.low, self.work.options.gap)

    def _seems_tight(self, iterate: Iterate, estimate: float) -> bool:
        """Whether the best solution is nearer to the estimate than the estimate's likely error."""
        best, work = self.work.search.best, self.work
        if best is None or not policy.suits_face(work.stage.task, work.options):
            return False
        if self.aims_inside:
            return best.cost - estimate <= 2 * abs(estimate - iterate.bound)
        return best.cost - estimate <= abs(estimate - self.grams.low) / 4

    def _gap(self, iterate: Iterate, low: float, target: float, can_wait: bool = False) -> float:
        """The gap that certifying now should leave. The moments are examined only once the bound is near."""
        ledger, sdp = self.ledger, self.work.sdp
        estimate = float(sdp.cost @ iterate.moments)
        gap, near = ledger.between(low, ledger.high), self._distance(low, estimate)
        if gap <= target or (
            near > _EXAMINE_FACTOR * target and not self._wants_rough_moments(estimate, low)
        ):
            return min(gap, near)
        self.trace = max(float((sdp.operator[sdp.blocks.diagonal] @ iterate.moments).sum()), 1e-9)
        if not self.moments.consider(iterate, can_wait):
            return min(gap, near + ledger.estimate_error)
        return min(gap, ledger.between(low, self.moments.cost))

    def _distance(self, low: float, estimate: float) -> float:
        return self.ledger.between(low, estimate)

    def _wants_rough_moments(self, estimate: float, low: float) -> bool:
        """As the last chance, or to show that the cost is not positive."""
        if self.budget.expired:
            return "interior" in vars(self.moments) or self.work.relaxation.system.is_bounded
        return self.work.options.until_positive and 2 * estimate < low

    def _certify(self, run: Run | None = None) -> None:
        if run:
            run.release()
        self.budget.report("certify")
        self.grams.certify()
        self.moments.certify(self.target)


class _LastRound(_Gap):
    """Of a growing basis. Other rows would gain more than further steps, so its gap may be wider."""

    aim_rounds = 8.0

    def _retarget(self, estimate: float) -> None:
        work, ledger = self.work, self.ledger
        self.target = policy.last_round_gap(
            work.stage.task, work.options, ledger.between(estimate, ledger.high)
        )
        ledger.note_tolerance(self.target)

    def _distance(self, low: float, estimate: float) -> float:
        """Earlier rows may have proved more than these can."""
        return super()._distance(low, max(low, estimate))


class _EarlyRound(_LastRound):
    """It is solved only well enough to choose the next rows. Moments from well inside choose them best."""

    aim_rounds = math.inf

    def __init__(self, work: Workspace) -> None:
        super().__init__(work)
        self.target = policy.early_round_gap(
            work.options, self.ledger.between(self.ledger.low, self.ledger.high)
        )
        self.steps_left, self._was_certified = policy.ROUND_STEPS, False

    def _retarget(self, estimate: float) -> None:
        """It keeps the target that the last round's bound suggests."""

    def _is_done(self) -> bool:
        return self._was_certified or self.ledger.settled

    def _seems_tight(self, iterate: Iterate, estimate: float) -> bool:
        return False

    def _make_do(self, last: Iterate, has_waited: bool) -> None:
        """A repair can cost as much as the round, and seldom beats an earlier bound."""
        if self.budget.expired or not self.ledger.bound:
            super()._make_do(last, has_waited)

    def _certify(self, run: Run | None = None) -> None:
        super()._certify(run)
        self._was_certified = True
