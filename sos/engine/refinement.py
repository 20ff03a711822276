"""The last resort for a small problem: facial reduction, then the interior-point method in high precision."""

import math

import numpy as np

from sos.algebra import Rational
from sos.algebra.numbers import to_float, to_floats
from sos.certify.facial import Step, inner_moments, reduce_face
from sos.certify.identity import linear_refutation
from sos.certify.on_face import GramEquations, simple_bounds
from sos.certify.rough_face import rough_step
from sos.certify.witness import PruningArgument, extended, no_bound_certificate, pseudo_certificate
from sos.conic import integers
from sos.engine.workspace import Workspace
from sos.relaxation.exact import MAX_MOMENTS, MAX_WORK, QUICK_WORK, ExactProgram, IntegerMaps
from sos.relaxation.pruning import Pruning
from sos.solvers.precise import Precise

FINEST_GAP = 1e-30
_FINE_GAP = 1e-9  # sought beyond the user's gap, so that the optimal face shows
_RADII = (1e3, 1e12, 1e40)  # each start is tried if the last one stalls
_ROUNDS = 24  # of about six digits each


def refine(work: Workspace) -> None:
    """Where there is a bound within the gap already, this is done only if it is quick."""
    relaxation, ledger = work.relaxation, work.ledger
    if relaxation.sparsity or work.budget.expired or relaxation.moment_count > MAX_MOMENTS:
        return
    pruning, maps = Pruning(relaxation), IntegerMaps(relaxation.tables)
    program, steps = ExactProgram.on_rows(maps, pruning.rows), PruningArgument(pruning).steps(maps)
    if (
        program.work > QUICK_WORK
        and not ledger.bound
        and not relaxation.system.is_bounded
        and ledger.problem.sense
    ):
        program, steps = _roughly_reduced(work, pruning, program, steps)
    if program.work > (QUICK_WORK if ledger.settled else MAX_WORK) or ledger.no_bound:
        return
    work.budget.report("refine")
    if ledger.offer(linear_refutation(relaxation.tables)):
        return
    reduction = reduce_face(program, work.budget.proceed)
    steps += reduction.steps
    if reduction.ends_in_ray:
        if not ledger.offer(no_bound_certificate(relaxation.tables, [step.functional for step in steps])):
            ledger.obstacle = (
                f"Degree {relaxation.degree} seems to give no bound with rational squares, but no rational "
                "witness of that was found; add a constraint such as a ball."
            )
    elif not work.budget.expired and (equations := GramEquations(reduction.program)).offset is not None:
        refinement = _Refinement(work, equations, steps)
        if ledger.problem.sense:
            refinement.optimise()
        else:
            refinement.decide()


def _roughly_reduced(
    work: Workspace, pruning: Pruning, program: ExactProgram, steps: list[Step]
) -> tuple[ExactProgram, list[Step]]:
    """A first step in floats, which makes a sum of few squares small. It may offer a ray instead."""
    pruned, tables = pruning.relaxation(), program.maps.tables
    work.budget.report("reduce")
    found = rough_step(pruned, work.budget.proceed)
    if found.ray is not None:
        ray = np.zeros(tables.moment_count, object)
        grid = np.rint(found.ray / np.abs(found.ray).max() * 2**45)
        ray[tables.find(pruned.tables.monomials)] = grid.astype(np.int64)
        functionals = [*(step.functional for step in steps), PruningArgument(pruning).completed(ray)]
        work.ledger.offer(no_bound_certificate(tables, functionals))
    if found.bases is None:
        return program, steps
    # Tables list their blocks largest first, so pruning may have changed the order.
    order = np.argsort(np.argsort(-program.blocks.sizes, kind="stable"))
    return program.narrowed([found.bases[k] for k in order]), [*steps, Step(program, None)]


class _Refinement:
    def __init__(self, work: Workspace, equations: GramEquations, steps: list[Step]) -> None:
        self.work, self.ledger, self.proceed = work, work.ledger, work.budget.proceed
        self.equations, self.program, self.maps, self.steps = (
            equations,
            equations.program,
            equations.maps,
            steps,
        )

    def _rows(self) -> np.ndarray:
        """The blocks at E[1] = 1, then their directions."""
        offset = self.equations.offset
        assert offset is not None
        first = self.program.flats(offset[None]).astype(object) * Rational(1, int(offset[0]))
        return np.vstack([first, self.equations.flats])

    def _functional(self, weights: np.ndarray) -> np.ndarray:
        """A positive multiple of the moments at these weights of the rows."""
        offset = self.equations.offset
        assert offset is not None
        scaled = integers.cleared(np.append(weights[0], weights[1:] * int(offset[0])))[0]
        return integers.product(scaled[None], np.vstack([offset, self.equations.functionals]))[0]

    def _offer_moments(self, weights: np.ndarray, allowed: Rational) -> bool:
        """Round to short weights that stay definite and cost at most `allowed` more, and extend them."""
        most = self.program.cost_value(self._functional(weights)) + allowed
        for step in integers.finer_steps(0):
            functional = self._functional(integers.nearest(weights / step) * step)
            if self.program.cost_value(functional) <= most and self.program.is_definite_at(functional):
                whole = extended(functional, self.steps)
                return whole is not None and self.ledger.offer(pseudo_certificate(self.program, whole))
        return False

    def optimise(self) -> None:
        equations, ledger = self.equations, self.ledger
        if not self.program.used:
            ledger.offer(equations.certificate(np.zeros(0, object)))
            ledger.estimate, ledger.reached_gap = ledger.low, 0.0
            self._offer_moments(np.array([Rational(1)]), Rational(0))
        elif equations.pivots is not None:
            any(
                self._descend(Precise(self.program.blocks, self._rows(), equations.costs, radius))
                for radius in _RADII
            )

    def _descend(self, run: Precise) -> bool:
        """Returns whether there is no more to do."""
        ledger, equations = self.ledger, self.equations
        target, best = max(min(ledger.options.gap / 2, _FINE_GAP), FINEST_GAP), None
        for _ in range(_ROUNDS):
            if not (self.proceed() and run.advance(1e-6, self.proceed)):
                break
            if run.has_gram:
                gram, gap = run.gram(), run.gap() / self.maps.cost_scale
                bound = equations.bound(gram)
                relative = to_float(gap / max(ledger.floor, abs(bound)))
                best = gram, bound, gap, relative, run.point(), run.has_moments
                shown = ledger.signed(to_float(bound)), ledger.signed(to_float(bound + gap))
                self.work.budget.report("refine", *shown, relative)
                if relative <= target:
                    break
        if best is not None:
            self._certify(*best)
            ledger.is_at_limit = ledger.reached_gap <= 2 * FINEST_GAP
        return ledger.settled or not self.proceed() or (best is not None and best[3] <= target)

    def _certify(
        self,
        gram: np.ndarray,
        bound: Rational,
        gap: Rational,
        relative: float,
        weights: np.ndarray,
        is_inside: bool,
    ) -> None:
        ledger, equations = self.ledger, self.equations
        if not any(map(ledger.offer, simple_bounds(self.program, to_floats(gram)))) or ledger.low < to_float(
            bound - gap
        ):
            first = integers.magnitude(gap * self.maps.cost_scale / self.maps.scale) if gap else 0
            good = (
                exact for exact in equations.rounded(gram, first) if equations.bound(exact) >= bound - gap / 2
            )
            if (exact := next(good, None)) is None or not ledger.offer(equations.certificate(exact)):
                return
        if relative > _FINE_GAP and not is_inside:
            return
        ledger.reached_gap = min(ledger.reached_gap, 1.5 * relative)
        functional = self._functional(weights).astype(object)
        ledger.estimate, ledger.estimate_error = to_float(self.program.cost_value(functional)), math.inf
        moments = to_floats(functional * Rational(1, functional[0]))
        if np.isfinite(moments).all():
            ledger.moments = self.work.pseudo_expectation(moments)
            self.work.round(moments)
        if is_inside and ledger.proved_gap > max(10 * relative, min(ledger.options.gap, 1e-7)):
            self._offer_moments(weights, gap)

    def decide(self) -> None:
        """Maximise the least eigenvalue of the moments' blocks, until its sign is plain."""
        ledger, blocks = self.ledger, self.program.blocks
        if not self.program.used:
            self._offer_moments(np.array([Rational(1)]), Rational(0))
        else:
            rows = np.vstack([self._rows(), -blocks.identity().astype(np.int64)])
            run = Precise(blocks, rows, np.append(self.equations.costs, -1))
            for _ in range(_ROUNDS // 2):
                if not (self.proceed() and run.advance(1e-6, self.proceed)) or self._has_decided(run):
                    break
        whole = ExactProgram.on_rows(self.maps)
        if (
            not ledger.settled
            and whole.work <= MAX_WORK
            and (functional := inner_moments(whole, self.proceed)) is not None
        ):
            ledger.offer(pseudo_certificate(whole, functional))
        if not ledger.settled and not self.work.budget.expired:
            ledger.obstacle = (
                "The system seems to have only irrational solutions, and no rational pseudo-expectation "
                "was found to prove that it cannot be refuted; loosen a constraint slightly to get one."
                if ledger.solution
                else f"Degree {ledger.degree} is on the edge of feasibility, with neither a refutation "
                f"nor a rational pseudo-expectation to be found; try degree {ledger.degree + 2}."
            )

    def _has_decided(self, run: Precise) -> bool:
        *weights, margin = run.point()
        if run.has_moments and margin > 0:
            self._offer_moments(np.array(weights), Rational(0))
            return True
        if not (run.has_gram and margin + run.gap() < 0):
            return False
        grams = self.equations.rounded(run.gram(), -int(math.log2(self.program.blocks.row_count)))
        return any(self.ledger.offer(self.equations.certificate(gram, refute=True)) for gram in grams)
