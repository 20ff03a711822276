"""Solve a relaxation in the small blocks of its permutation symmetry, and certify it in full.

Whatever this leaves unsettled, such as a program with no interior, goes on to the general stages.
"""

import numpy as np
from scipy.linalg import qr

from sos.certify.identity import gram_certificate
from sos.certify.margin import widest_moments
from sos.conic.sdp import SDP, Blocks, Iterate
from sos.engine import policy
from sos.engine.workspace import Workspace
from sos.reductions.symmetry import Action, InvariantProgram
from sos.relaxation.group import orbits
from sos.relaxation.layout import dense_layout
from sos.relaxation.pruning import prune
from sos.relaxation.relaxation import Relaxation
from sos.solvers.affine import NormalAffine
from sos.solvers.cone import is_definite, least_eigenvalue
from sos.solvers.registry import INTERIOR_POINT
from sos.solvers.run import Solver, follow

_FINE_GAP = 1e-8  # a few more steps on small blocks are nearly free


def use_symmetry(outer: Workspace, rival: Solver) -> str | None:
    """Unless the rival would be quicker on the full blocks."""
    system, degree = outer.relaxation.system, outer.relaxation.degree
    relaxation = Relaxation(system, degree, dense_layout(system, degree, drop=False))
    if system.problem.sense:
        relaxation = prune(relaxation)
    if not relaxation.matrix_size or not (action := Action(relaxation.tables)).is_closed:
        return "the group does not act on the rows"
    moment_orbits = orbits(relaxation.moment_count, action.moments)
    if not policy.symmetry_pays(outer.stage.task, int(moment_orbits.max()) + 1, rival):
        return "the group is too small"
    reduction = InvariantProgram(relaxation, action, moment_orbits)
    work = outer.on(relaxation)
    route = _Route(work, reduction)
    if route.is_solvable and (not system.problem.sense or not route.bound()):
        route.decide()
    if outer.ledger.settled or (outer.budget.expired and outer.ledger.bound is not None):
        outer.ledger.note_size(int(route.sdp.blocks.sizes.max(initial=0)))
    return None


class _Route:
    """`sdp` is the reduced program without the rows that its equations make dependent."""

    def __init__(self, work: Workspace, reduction: InvariantProgram) -> None:
        self.work, self.ledger, self.budget = work, work.ledger, work.budget
        self.reduction, self.whole = reduction, reduction.sdp
        whole, blocks = self.whole, self.whole.blocks
        self.affine = NormalAffine(whole)
        random = np.random.default_rng(0)
        samples = [self.affine.onto_equations(random.standard_normal(len(whole.cost))) for _ in range(3)]
        self.is_solvable = np.abs(whole.equalities @ samples[0] - whole.right_side).max() < 1e-7
        kept, self._kernel = [], np.zeros(blocks.cell_count)
        views = [blocks.matrices(whole.operator @ sample) for sample in samples]
        floor = 1e-9 * np.abs(whole.operator @ samples[0]).max()
        for start, projector, *matrices in zip(blocks.cell_starts, blocks.matrices(self._kernel), *views):  # noqa: B905
            rows = _spanning_rows(np.hstack(matrices), floor if len(whole.right_side) > 1 else -1, projector)
            kept.append(start + rows[:, None] * len(projector) + rows)
        kept = sorted((cells for cells in kept if len(cells)), key=len, reverse=True)
        self.is_solvable &= bool(kept)
        self._cells = np.concatenate([np.zeros(0, int), *(cells.ravel() for cells in kept)])
        sizes = np.array([len(cells) for cells in kept], np.int64)
        self.sdp = SDP(whole.cost, Blocks(sizes), whole.operator[self._cells], whole.equalities)

    def _is_clear(self, moments: np.ndarray) -> bool:
        return is_definite(self.sdp.blocks, self.reduction.cleared_blocks(moments)[self._cells])

    def _clear_gram(self, iterate: Iterate, cost: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The kernel's squares are multiples of the equalities, and make the matrix definite for free."""
        gram = self._kernel * iterate.gram[self.sdp.blocks.diagonal].mean()
        gram[self._cells] += iterate.gram
        gram, multipliers = self.affine.nearest_gram(gram, cost)
        return (gram, multipliers) if self.reduction.gram_is_clear(gram) else None

    def _prove(self, gram: tuple[np.ndarray, np.ndarray], refute: bool) -> bool:
        full = self.reduction.full_gram(*gram)
        return self.ledger.offer(gram_certificate(self.work.relaxation, *full, refute))

    def bound(self) -> bool:
        """Returns whether the problem is known not to be refutable, or the time is up."""
        ledger, cost = self.ledger, self.sdp.cost
        gram, moments, last = None, None, None
        low, high = -np.inf, np.inf
        for last in follow(INTERIOR_POINT.start(self.sdp), 0.1, self.budget.proceed):
            if (found := self._clear_gram(last, cost)) and found[1][0] > low:
                gram, low = found, float(found[1][0])
            if self._is_clear(inside := self.affine.onto_equations(last.moments)) and cost @ inside < high:
                moments, high = inside, float(cost @ inside)
            gap = ledger.between(low, float(cost @ last.moments))
            self.budget.report("solve", ledger.signed(low), ledger.signed(float(cost @ last.moments)), gap)
            if ledger.between(last.bound, float(cost @ last.moments)) <= min(
                _FINE_GAP, ledger.options.gap / 10
            ):
                break
        self.budget.report("certify")
        if last is None or not (gram and self._prove(gram, False)):
            return moments is not None or ledger.pseudo is not None
        estimate, sdp = self.affine.onto_equations(last.moments), self.sdp
        deficit = max(0, -least_eigenvalue(sdp.blocks, sdp.operator @ estimate))
        if deficit < 1e-6 or moments is not None:
            slack = deficit * float(last.gram[sdp.blocks.diagonal].sum())
            ledger.note_estimate(float(cost @ estimate), slack)
            ledger.note_moments(self.work.pseudo_expectation(estimate[self.reduction.moment_orbits]))
            if not ledger.prove_optimum() and not self.budget.expired:
                self.work.round(estimate[self.reduction.moment_orbits])
        if moments is not None and high < ledger.high and ledger.between(low, ledger.high) > 100 * _FINE_GAP:
            ledger.offer(self.reduction.moment_certificate(moments))
        return ledger.estimate is not None or ledger.pseudo is not None

    def decide(self) -> None:
        """Maximise the least eigenvalue until its sign is plain."""
        for found in widest_moments(
            self.sdp, self.affine.onto_equations, INTERIOR_POINT.start, self.budget.proceed
        ):
            self.budget.report("feasibility")
            iterate = found.iterate
            if self._is_clear(found.moments):
                if not self.ledger.problem.sense:
                    self.ledger.offer(self.reduction.moment_certificate(found.moments))
                return
            gram = self._clear_gram(iterate, np.zeros_like(self.sdp.cost)) if iterate.bound > 0 else None
            if gram and gram[1][0] > 0.5 * iterate.bound and self._prove(gram, True):
                return


def _spanning_rows(samples: np.ndarray, floor: float, projector: np.ndarray) -> np.ndarray:
    """Independent rows that span all. The projector onto the left kernel is written into `projector`."""
    vectors, values, _ = np.linalg.svd(samples, full_matrices=False)
    kernel = vectors[:, values <= floor]
    if not kernel.size:
        return np.arange(len(samples))
    projector[...] = kernel @ kernel.T
    return np.sort(qr(kernel.T, mode="r", pivoting=True)[1][kernel.shape[1] :])
