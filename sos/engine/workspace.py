"""One stage of a plan at work, with the arrays and tools that its attempts share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sos.budget import Budget
from sos.certificate import Certificate
from sos.certify.definite import Direction, find_direction, free_direction, is_clearly_definite, lift_gram
from sos.certify.identity import gram_certificate
from sos.certify.precise import is_tiny
from sos.conic.sdp import SDP, Iterate
from sos.engine import policy
from sos.engine.ledger import Ledger
from sos.engine.options import Options
from sos.moments.pseudo import PseudoExpectation
from sos.points import LocalSearch
from sos.points.tree_samples import tree_samples
from sos.reductions.stage import Stage
from sos.reductions.task import Reduction, Task
from sos.relaxation.relaxation import Relaxation
from sos.solvers.affine import Affine, NormalAffine
from sos.solvers.backend import backend_for
from sos.solvers.cone import least_eigenvalue
from sos.solvers.registry import INTERIOR_POINT
from sos.solvers.run import Given, Losses, Proceed, Run, Solver


@dataclass(frozen=True, eq=False)
class Round:
    """What a round of a growing basis leaves for the next."""

    rows: np.ndarray
    relaxation: Relaxation
    iterate: Iterate | None


class Workspace:
    """Attributes:
    gram: the float matrix behind the last bound proved.
    faces: the optima that were tried.
    warm, iterate: on a partial basis, where the solver is to start, and where it last was.
    """

    def __init__(self, stage: Stage, ledger: Ledger, budget: Budget, outer: Workspace | None = None) -> None:
        self.stage, self.ledger, self.budget, self.outer = stage, ledger, budget, outer
        self.options = ledger.options
        self.backend: Any = outer.backend if outer else backend_for(self.options.device)
        self.gram: np.ndarray | None = None
        self.faces: list[tuple[float, int, bool]] = []
        self.last_round: Round | None = None
        self.warm: Iterate | None = None
        self.iterate: Iterate | None = None
        self._lifted: list[object] = []

    @staticmethod
    def of(task: Task, options: Options, budget: Budget) -> Workspace:
        return Workspace(Stage(task), Ledger(task.system, task.even_degree, options), budget)

    def inner(self, stage: Stage) -> Workspace:
        """A reduction that keeps the problem and degree shares the ledger, so nothing is checked twice."""
        task, reduction, ledger = stage.task, stage.reduction, self.ledger
        assert reduction is not None
        if task.system is not self.stage.task.system or task.degree != self.stage.task.degree:
            options = self.options
            if reduction.seeks_sign:
                options = replace(options, gap=policy.SIGN_GAP, until_optimal=False, until_positive=True)
            ledger = ledger.inner(task.system, task.even_degree, options, reduction.level, reduction.unit)
        work = Workspace(stage, ledger, self.budget, self)
        if ledger is self.ledger or not reduction.keeps_degree:
            work.search = self.search
            ledger.offer_solution(self.search.best)
        return work

    def on(self, relaxation: Relaxation) -> Workspace:
        task = self.stage.task
        return self.inner(self.stage.then(Reduction(task, replace(task, given=relaxation))))

    @property
    def chain(self) -> list[Workspace]:
        """This workspace, and those around it up to the user's."""
        return [self, *(self.outer.chain if self.outer else ())]

    def is_news(self, finding: object) -> bool:
        """True only the first time, so that nothing is lifted twice."""
        is_fresh = not any(finding is other for other in self._lifted)
        self._lifted += [finding] * is_fresh
        return is_fresh

    @property
    def relaxation(self) -> Relaxation:
        return self.stage.task.relaxation

    @property
    def sdp(self) -> SDP:
        return self.relaxation.sdp

    @cached_property
    def solver(self) -> Solver:
        return policy.solver_for(self.stage.task, self.options)

    @property
    def wants_moments(self) -> bool:
        """Whether exact moments of this relaxation are a pseudo-expectation of the user's degree."""
        reductions = self.stage.reductions
        is_whole = not self.relaxation.sparsity or any(each.completes_moments for each in reductions)
        return is_whole and all(each.keeps_degree for each in reductions)

    @cached_property
    def affine(self) -> Affine:
        is_chain = self.relaxation.sparsity and len(self.sdp.right_side) > 1 and self.solver is INTERIOR_POINT
        return NormalAffine(self.sdp) if is_chain else Affine(self.sdp)

    @cached_property
    def search(self) -> LocalSearch:
        system = self.stage.task.system
        return LocalSearch(system.problem, system.ring, self.options.seed, system.cost)

    def start(self, sdp: SDP, losses: Losses | None = None) -> Run:
        """The solver on this program, which is the relaxation's or one derived from it."""
        is_own = sdp.operator is self.sdp.operator
        affine = (lambda: self.affine) if is_own else None
        return self.solver.start(
            sdp, Given(self.backend, affine, losses=losses, warm=self.warm if is_own else None)
        )

    def note_iterate(self, iterate: Iterate) -> None:
        self.iterate = iterate if self.stage.task.is_partial else None

    def least_eigenvalue(self, flat: np.ndarray) -> float:
        return least_eigenvalue(self.sdp.blocks, flat, self.backend)

    @cached_property
    def free_direction(self) -> Direction | None:
        return free_direction(self.affine)

    @cached_property
    def direction(self) -> Direction | None:
        """It turns every iterate into a bound. The interior-point method's own matrices are definite."""
        return self._direction(lambda: not self.budget.expired)

    def rough_direction(self) -> Direction | None:
        """The first that turns up, for a matrix that is all but definite."""
        return vars(self).get("direction") or self._direction(lambda: False)

    def _direction(self, proceed: Proceed) -> Direction | None:
        system = self.relaxation.system
        if not system.is_bounded and (self.solver is INTERIOR_POINT or not system.problem.system):
            return None
        rounds = policy.DIRECTION_ROUNDS[system.is_bounded]
        return self.free_direction or find_direction(self.affine, self.backend, rounds, proceed)

    def provable_bound(self, multipliers: np.ndarray, deficit: float) -> float:
        """What `prove` should achieve, given how far the Gram matrix's least eigenvalue is below zero."""
        if deficit < 0:
            return float(multipliers[0])
        return float(multipliers[0]) - deficit * self.direction.price if self.direction else -np.inf

    def prove(
        self,
        gram: np.ndarray,
        multipliers: np.ndarray,
        deficit: float,
        refute: bool = False,
        direction: Direction | None = None,
    ) -> bool:
        """Make a Gram matrix that meets its linear constraints definite and exact, and have it checked."""
        blocks = self.sdp.blocks
        if not (deficit < 0 and is_clearly_definite(blocks, gram)):
            direction = direction or self.direction
            if direction is None or not (lifted := lift_gram(blocks, gram, multipliers, direction, deficit)):
                return False
            gram, multipliers = lifted
        accepted = self.ledger.offer(gram_certificate(self.relaxation, gram, multipliers, refute))
        if accepted and not refute and is_tiny(self.relaxation):
            self.gram = gram
        return accepted

    def offer_moments(self, certificate: Certificate | None) -> bool:
        """Offer moments of this relaxation, after extending them to the rows that it lacks."""
        for work in self.chain:
            if certificate and work.stage.reduction and work.outer and work.outer.ledger is self.ledger:
                certificate = work.stage.reduction.lift(certificate)
        return self.ledger.offer(certificate)

    def pseudo_expectation(self, moments: np.ndarray) -> PseudoExpectation:
        return PseudoExpectation.on(self.relaxation, moments)

    def explore(self, effort: float = 1) -> None:
        self.search.explore(effort, self.budget.deadline)
        self.ledger.offer_solution(self.search.best)

    def round(self, moments: np.ndarray) -> None:
        """Search for solutions near these moments."""
        relaxation, deadline, best = self.relaxation, self.budget.deadline, self.search.best
        if best and self.ledger.between(self.ledger.low, best.cost) <= policy.FINE_GAP:
            return
        if relaxation.sparsity and not self.stage.task.is_partial:
            starts = tree_samples(relaxation.ring, relaxation.tables.monomials, moments, self.options.seed)
            self.search.improve(starts, deadline)
        else:
            self.pseudo_expectation(moments).guide(self.search, deadline=deadline)
        self.ledger.offer_solution(self.search.best)
