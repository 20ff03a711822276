"""One relaxation at work, with the tools that its stages share."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from sos.budget import Budget
from sos.certificate import Certificate, Moments
from sos.certify.definite import Direction, is_clearly_definite, lift_gram
from sos.certify.identity import gram_certificate
from sos.certify.precise import is_tiny
from sos.certify.witness import PruningArgument
from sos.conic.sdp import SDP
from sos.engine.ledger import Ledger
from sos.engine.options import Options
from sos.engine.tree_samples import tree_samples
from sos.errors import LimitError
from sos.memory import available_memory
from sos.moments.pseudo import PseudoExpectation
from sos.points import LocalSearch
from sos.relaxation.domain import Kind
from sos.relaxation.relaxation import Relaxation
from sos.solvers.affine import Affine, NormalAffine
from sos.solvers.backend import backend_for
from sos.solvers.cone import least_eigenvalue
from sos.solvers.external import External, interior_point_bytes, require_installed
from sos.solvers.interior import InteriorPoint
from sos.solvers.low_rank import LowRank, has_unit_diagonal_only
from sos.solvers.run import Run
from sos.solvers.schur import is_cheap
from sos.solvers.splitting import Splitting

_HYPERPLANES = 32


class Workspace:
    """`argument` is set if rows were pruned, and `gram` is the float matrix behind the last bound proved."""

    def __init__(self, relaxation: Relaxation, ledger: Ledger, budget: Budget) -> None:
        self.argument: PruningArgument | None = None
        self.gram: np.ndarray | None = None
        self.relaxation, self.ledger, self.budget = relaxation, ledger, budget
        self.options = ledger.options
        self.matrix_size = relaxation.matrix_size  # of the largest block solved, which symmetry may lower
        self.backend = backend_for(self.options.device)
        solver = self.options.solver
        require_installed(solver)
        if (needed := interior_point_bytes(solver, relaxation.block_sizes)) > available_memory():
            raise LimitError(
                f"The solver {solver!r} would need about {needed / 2**30:,.0f} GB for a matrix of size "
                f"{relaxation.matrix_size}, more than is available. Use the solver 'native' or 'scs'."
            )

    def of(self, relaxation: Relaxation, options: Options | None = None) -> Workspace:
        """A workspace for another problem, on the same budget."""
        ledger = Ledger(relaxation.system, relaxation.degree, options or self.options)
        return Workspace(relaxation, ledger, self.budget)

    def after(self, argument: PruningArgument) -> Workspace:
        """The same work on the rows that pruning leaves."""
        pruned = Workspace(argument.pruning.relaxation(), self.ledger, self.budget)
        pruned.search, pruned.argument = self.search, argument
        return pruned

    @property
    def sparsity(self) -> str:
        """As `relax` takes it."""
        return self.relaxation.sparsity or "none"

    @property
    def sdp(self) -> SDP:
        return self.relaxation.sdp

    @cached_property
    def affine(self) -> Affine:
        is_chain = self.relaxation.sparsity and len(self.sdp.right_side) > 1 and self.is_for_interior_point
        return NormalAffine(self.sdp) if is_chain else Affine(self.sdp)

    @cached_property
    def search(self) -> LocalSearch:
        system = self.relaxation.system
        return LocalSearch(system.problem, system.ring, self.options.seed, system.cost)

    @cached_property
    def is_low_rank(self) -> bool:
        relaxation = self.relaxation
        is_large_cut = relaxation.degree == 2 and relaxation.matrix_size > 40 and not relaxation.sparsity
        on_signs = bool((relaxation.ring.domain.kinds == Kind.SIGN).all())
        return self.options.is_native and is_large_cut and on_signs and has_unit_diagonal_only(self.sdp)

    @cached_property
    def is_for_interior_point(self) -> bool:
        """Splitting is reliable where every iterate gives a bound, so there it takes over much sooner."""
        sdp = self.sdp
        if self.relaxation.sparsity and is_cheap(sdp, available_memory()):
            return True
        return self._is_within(300, 1e6) if self._is_plain else self._is_within(2000, 2e7)

    @property
    def _is_plain(self) -> bool:
        """Whether the domain is discrete in part, or a lone sphere or ball. Splitting suits those."""
        system = self.relaxation.system
        is_lone = len(system.equalities) + len(system.inequalities) <= 1
        return system.is_bounded and (is_lone or bool(system.ring.domain.kinds.any()))

    def _is_within(self, unknowns: int, work: float) -> bool:
        count = len(self.sdp.cost) + self.sdp.equalities.shape[0]
        return count <= unknowns and count * self.relaxation.matrix_size**2 <= work

    @property
    def patience(self) -> float:
        """First-order steps worth half an interior-point solve, where that method could take over."""
        if not self.options.is_native or self._is_plain or not self._is_within(6000, 3e8):
            return np.inf
        return 100 + len(self.sdp.cost) ** 3 / sum(4 * size**3 + 3e5 for size in self.relaxation.block_sizes)

    def start(self, sdp: SDP) -> Run:
        """The solver that suits this program, which is the relaxation's or one derived from it."""
        if not self.options.is_native:
            return External(sdp, self.options.solver, self.budget.seconds_left)
        if sdp is self.sdp and self.is_low_rank:
            return LowRank(sdp)
        if self.is_for_interior_point:
            return InteriorPoint(sdp)
        return Splitting(
            self.affine if sdp.operator is self.sdp.operator else Affine(sdp), sdp.cost, self.backend
        )

    def least_eigenvalue(self, flat: np.ndarray) -> float:
        return least_eigenvalue(self.sdp.blocks, flat, self.backend)

    @cached_property
    def direction(self) -> Direction | None:
        """A definite Gram matrix of a constant R: a proof that the blocks' traces add up to at most R.

        It turns every iterate into a bound. On cubes the identity is one; elsewhere it comes from roughly
        maximising the trace. This goes on past a time limit, since without it there is no bound at all.
        """
        sdp, identity = self.sdp, self.sdp.blocks.identity()
        system, zero = self.relaxation.system, np.zeros_like(sdp.cost)
        has_definite_iterates = self.options.is_native and self.is_for_interior_point
        if not system.is_bounded and (has_definite_iterates or not system.problem.system):
            return None
        gram, multipliers = self.affine.nearest_gram(identity, zero)
        if np.allclose(gram, identity, rtol=0, atol=1e-12):
            return Direction(identity, multipliers, 1.0)
        run = Splitting(self.affine, -(sdp.operator.T @ identity), self.backend, first_steps=10)
        best, trace = None, 0.0
        for _ in range(12 if self.relaxation.system.is_bounded else 6):
            if (least := self.least_eigenvalue(gram)) > 1e-3:
                found = Direction(gram, multipliers, least)
                best = found if best is None or found.price < best.price else best
                if best.price <= 2 * trace or least > 0.6 or self.budget.expired:
                    break
            if (iterate := run.advance(0.3, lambda: True)) is None:
                break
            trace = float((sdp.operator @ iterate.moments)[sdp.blocks.diagonal].sum())
            gram, multipliers = self.affine.nearest_gram(iterate.gram + identity, zero)
        return best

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
        """Offer a pseudo-expectation of this relaxation, after extending it to any pruned rows."""
        if certificate and self.argument and isinstance(certificate.proof, Moments):
            certificate = self.argument.extend(certificate.proof)
        return self.ledger.offer(certificate)

    def pseudo_expectation(self, moments: np.ndarray) -> PseudoExpectation:
        relaxation = self.relaxation
        return PseudoExpectation(
            relaxation.problem,
            relaxation.degree,
            relaxation.tables.monomials,
            moments,
            ring=relaxation.ring,
            complete=relaxation.sparsity is None,
        )

    def explore(self, effort: float = 1) -> None:
        self.search.explore(effort, self.budget.deadline)
        self.ledger.offer_solution(self.search.best)

    def round(self, moments: np.ndarray) -> None:
        """Search for solutions near these moments."""
        relaxation, deadline = self.relaxation, self.budget.deadline
        if relaxation.sparsity:
            starts = tree_samples(relaxation.ring, relaxation.tables.monomials, moments, self.options.seed)
            self.search.improve(starts, deadline)
        else:
            self.pseudo_expectation(moments).guide(self.search, deadline=deadline)
        self.ledger.offer_solution(self.search.best)

    def round_factor(self, factor: np.ndarray) -> None:
        """Hyperplane rounding, for a degree-2 moment matrix on signs that is factor @ factor.T."""
        normals = self.search.rng.standard_normal((factor.shape[1], _HYPERPLANES))
        signs = np.empty((self.relaxation.ring.count + 1, _HYPERPLANES))
        signs[self.relaxation.tables.rows[:, 0]] = np.sign(factor @ normals)
        self.search.improve((signs[1:] * signs[0]).T, self.budget.deadline)
        self.ledger.offer_solution(self.search.best)
