"""The plan for a cost p / q: prove q positive, then try to prove p - t q non-negative at a few levels t.

Each level is just below the best ratio that is known. If it fails, the minimiser of p - t q has a better
ratio (Dinkelbach's method). Where p - t q has no bound at all, the levels are bisected.
"""

import math
from collections.abc import Callable

from sos.algebra import Rational, to_rational
from sos.algebra.numbers import ONE, ZERO, to_float
from sos.certificate import Certificate
from sos.engine import needs, policy
from sos.engine.attempts import Attempt, Branch, Plan
from sos.engine.ledger import Ledger
from sos.engine.workspace import Workspace
from sos.moments.pseudo import PseudoExpectation
from sos.reductions.quotients import Level, Positivity
from sos.reductions.stage import Stage
from sos.relaxation.scaling import round_size

_SHORT_BITS = 24  # of a solution's cost that may be the exact value
_MARGIN, _ACCURACY = (
    0.5,
    0.2,
)  # of the gap: how far a level is below the best ratio, and how well it is solved


def some_level(root: Stage) -> Stage:
    """One with the size of them all."""
    return root.then(Level(root.task, Rational(1, 1021), ONE, None))


def quotient_plan(root: Stage, whole: Callable[[Stage], Plan]) -> Plan:
    def levels(known: Ledger | None) -> Plan:
        if known and known.bound:
            search = _Levels(root, whole, known.bound)
            return (Branch("a level", search.parts, root) for _ in range(policy.MAX_LEVELS))
        return ()

    below = root.then(Positivity(root.task))
    yield Attempt("local search", Workspace.explore, root, "its best ratio is the first level")
    yield Branch("the denominator", lambda _: whole(below), below)
    yield Attempt("giving up", _explain_sign, below, "no bound can be proved", needs.NOT_POSITIVE)
    yield Branch("levels of the quotient", levels, below, needs.POSITIVE)


def _explain_sign(work: Workspace) -> None:
    known = work.ledger
    cause = "is not positive at every solution"
    if known.solution_cost is None or known.solution_cost > 0:
        cause = f"was not proved positive at degree {known.degree}; a higher degree may do it"
    work.chain[-1].ledger.note_obstacle(
        f"The objective's denominator {cause}. Add constraints that keep it above a positive number; if it "
        "is always negative, negate the numerator and the denominator."
    )


class _Levels:
    def __init__(self, root: Stage, whole: Callable[[Stage], Plan], positivity: Certificate) -> None:
        self.root, self.whole, self.positivity = root, whole, positivity
        self.least = self.size = to_float(to_rational(positivity.claim.value))  # of q, where it matters
        self.ceiling, self.tried = math.inf, list[tuple[Rational, Rational]]()

    def parts(self, known: Ledger | None) -> Plan:
        assert known is not None
        if not self.tried and known.solution and (below := known.solution.system.denominator):
            self.size = max(self.least, float(below(known.solution.values[None])[0, 0]))
        level = self._next(known)
        scale = round_size(math.log(_ACCURACY * self.size * known.unit_at(to_float(level))))
        is_narrow = known.between(known.low, self.ceiling) <= _MARGIN * known.options.gap
        if is_narrow:
            known.note_obstacle(f"Degree {known.degree} seems to prove no better bound; try a higher one.")
        if is_narrow or (level, scale) in self.tried:
            return
        self.tried.append((level, scale))
        stage = self.root.then(Level(self.root.task, level, scale, self.positivity))
        yield from self.whole(stage)
        yield Attempt("quotient", self._learn, stage, "its moments give the next level", needs.IN_ANY_CASE)

    def _next(self, known: Ledger) -> Rational:
        exact, best = known.solution_cost, known.solution.cost if known.solution else math.inf
        is_short = exact is not None and exact.height_bits() <= _SHORT_BITS
        if exact is not None and is_short and all(exact < level for level, _ in self.tried):
            return exact
        high = min(known.high, best, math.inf if known.estimate is None else known.estimate)
        if high < self.ceiling:
            level = high - _MARGIN * max(known.options.gap, 1e-9) * known.unit_at(high)
        elif math.isfinite(known.low) and math.isfinite(self.ceiling):
            level = (known.low + self.ceiling) / 2
        elif math.isfinite(self.ceiling):
            level = self.ceiling - 4.0 ** len(self.tried) * known.unit_at(self.ceiling) / 1000
        else:
            return self.tried[-1][0] * 4 + 1 if self.tried else ZERO
        return to_rational(f"{level:.12g}")

    def _learn(self, work: Workspace) -> None:
        assert work.outer is not None
        inner, outer, level = work.ledger, work.outer.ledger, to_float(self.tried[-1][0])
        moments, problem, ratio = inner.moments, outer.problem, math.inf
        if inner.bound and moments and (size := moments(problem.denominator)) > self.least / 2:
            self.size, ratio = size, moments(problem.cost) / size
            if outer.estimate is None or ratio < outer.estimate:
                outer.note_estimate(
                    ratio, _ACCURACY * outer.options.gap * outer.unit_at(ratio) if inner.settled else math.inf
                )
                outer.note_moments(
                    PseudoExpectation.from_functional(problem, inner.degree, moments.functional)
                )
        if inner.low >= 0 or min(ratio, outer.high) < level:
            return
        if inner.bound and self.size > self.least:  # it was solved too roughly
            self.size = max(self.least, self.size / 10 ** len(self.tried))
        elif not inner.bound:
            self.ceiling = level
