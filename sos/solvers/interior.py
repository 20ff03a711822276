"""A primal-dual interior-point method, for small or badly conditioned programs.

Nesterov-Todd scaling with Mehrotra's corrector, from an infeasible start. Its Gram matrices are definite,
so once they meet their linear constraints they round to certificates on any domain.
"""

from dataclasses import dataclass

import numpy as np

from sos.budget import Pace
from sos.conic.sdp import SDP, Iterate
from sos.solvers.orthogonal import Orthogonal, is_affordable
from sos.solvers.run import Proceed, Run, Stop
from sos.solvers.schur import Schur

_MAX_STEPS = 120
_LOST_DIGITS = 1e-10  # error in a step's dual equations, at which the Newton system is solved more carefully
_PATIENCE = 12  # steps that leave the centrality about where it was


@dataclass(frozen=True, eq=False)
class _Direction:
    moments: np.ndarray
    slack: np.ndarray
    gram: np.ndarray
    multipliers: np.ndarray
    scaled_slack: list[np.ndarray]
    scaled_gram: list[np.ndarray]


def balanced_roots(slack: np.ndarray, gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """G and a spectrum with G' slack G = inv(G) gram inv(G)' = diag(spectrum), for matrices or stacks."""
    root = np.linalg.cholesky(gram)
    product = root.mT @ np.linalg.cholesky(slack)
    vectors, spectrum = (
        (np.ones_like(root), product[..., 0]) if root.shape[-1] == 1 else np.linalg.svd(product)[:2]
    )
    return root @ vectors / np.sqrt(spectrum)[..., None, :], spectrum


class InteriorPoint(Run):
    """`slack` is the moment matrix, which equals A y only in the limit."""

    def __init__(self, sdp: SDP, start: np.ndarray | None = None) -> None:
        """`start` is the diagonal of both first matrices, for a program that is already scaled."""
        self.sdp, self.blocks, self.schur = sdp, sdp.blocks, Schur(sdp)
        self.adjoint, self.equalities_adjoint = sdp.operator.T.tocsr(), sdp.equalities.T.tocsr()
        self.scale = (start is None and float(np.abs(sdp.cost[1:]).max(initial=0))) or 1.0
        self.cost = sdp.cost / self.scale
        self.moments, self.multipliers = np.eye(1, len(sdp.cost))[0], self.cost[0] * sdp.right_side
        self.slack = self.blocks.identity()
        self.slack[self.blocks.diagonal] = 3 if start is None else start
        self.gram = self.slack.copy()
        self.count, self._pace = 0, Pace(self.schur.system.seconds)
        self.stop: Stop | None = None
        self._history: list[float] = []
        self._orthogonal: Orthogonal | None = None

    @property
    def finished(self) -> bool:
        return self.stop is not None

    @property
    def centrality(self) -> float:
        return float(self.slack @ self.gram) / self.blocks.row_count

    def advance(self, factor: float, proceed: Proceed) -> Iterate | None:
        start = self.count
        self.descend(self.centrality * min(max(factor, 1e-3), 0.5) if start else 1e-4, proceed)
        if self.count == start:
            return None
        return Iterate(self.moments, self.gram * self.scale, self.multipliers * self.scale)

    def descend(self, goal: float, proceed: Proceed) -> None:
        """Take a step, and more until the centrality is down to `goal`."""
        start = self.count
        if self.stop is Stop.OUT_OF_TIME:
            self.stop = None
        while not self.stop and (self.count == start or (self.centrality > goal and proceed())):
            if not self._pace.allows_step():
                self.stop = Stop.OUT_OF_TIME
                return
            try:
                with self._pace:
                    self._step()
            except np.linalg.LinAlgError:
                self.stop = Stop.NUMERICAL_TROUBLE

    def _step(self) -> None:
        self._roots, self._spectra = [], []
        for slack, gram in zip(self.blocks.stacks(self.slack), self.blocks.stacks(self.gram), strict=True):
            root, spectrum = balanced_roots(slack, gram)
            self._roots.append(root)
            self._spectra.append(spectrum)
        if self._orthogonal:
            self._solve = self._orthogonal.factor(self._roots)
        else:
            self._solve = self.schur.factor([root @ root.mT for root in self._roots])

        diagonals = [spectrum[:, :, None] * np.eye(spectrum.shape[1]) for spectrum in self._spectra]
        predictor = self._direction([-diagonal for diagonal in diagonals])
        primal, dual = self._reach(predictor.scaled_slack, 1), self._reach(predictor.scaled_gram, 1)
        reached = (self.slack + primal * predictor.slack) @ (self.gram + dual * predictor.gram)
        shortest, centrality = min(primal, dual), self.centrality
        shrink = max(reached / self.blocks.row_count / centrality, 1e-4) ** max(1, 3 * shortest**2)
        targets = []
        for spectrum, diagonal, a, b in zip(
            self._spectra, diagonals, predictor.scaled_slack, predictor.scaled_gram, strict=True
        ):
            product = min(shrink, 1) * centrality * np.eye(spectrum.shape[1]) - a @ b
            targets.append((product + product.mT) / (spectrum[:, :, None] + spectrum[:, None, :]) - diagonal)
        step = self._direction(targets)
        if not self._orthogonal and self._error(step) > _LOST_DIGITS and is_affordable(self.sdp):
            self._orthogonal = Orthogonal(self.sdp)
            self._step()
            return
        share = 0.9 + 0.08 * shortest
        primal, dual = self._reach(step.scaled_slack, share), self._reach(step.scaled_gram, share)
        self.moments, self.slack = self.moments + primal * step.moments, self.slack + primal * step.slack
        self.gram, self.multipliers = self.gram + dual * step.gram, self.multipliers + dual * step.multipliers
        self.count += 1
        self._history.append(self.centrality)
        stalled = self.count > _PATIENCE and 0.7 < self.centrality / self._history[-_PATIENCE] < 1.5
        diverged = max(np.abs(self.gram).max(), np.abs(self.slack).max()) > 1e16
        if self.centrality < 1e-15:
            self.stop = Stop.CONVERGED
        elif diverged:
            self.stop = Stop.NUMERICAL_TROUBLE
        elif stalled or max(primal, dual) < 1e-4:
            self.stop = Stop.STALLED
        elif self.count >= _MAX_STEPS:
            self.stop = Stop.STEP_LIMIT

    def _excess(self, gram: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
        """What the dual equations miss by after these changes."""
        reached = self.adjoint @ (self.gram + gram) + self.equalities_adjoint @ (
            self.multipliers + multipliers
        )
        return reached - self.cost

    def _error(self, step: _Direction) -> float:
        return float(np.abs(self._excess(step.gram, step.multipliers)).max())

    def _direction(self, targets: list[np.ndarray]) -> _Direction:
        """The Newton step, iteratively refined, whose scaled changes of M and S add up to `targets`."""
        sdp, count = self.sdp, len(self.cost)
        moments, multipliers = np.zeros(count), np.zeros_like(self.multipliers)
        slack = sdp.operator @ self.moments - self.slack
        scaled_gram = [target - part for target, part in zip(targets, self._inward(slack), strict=True)]
        gram = self._outward(scaled_gram)
        is_rough = count > 5000 and self.centrality > 1e-4  # the next step makes up for this one's error
        for _ in range(1 if is_rough else 2 if self.centrality > 1e-6 else 3):
            shortfall = sdp.right_side - sdp.equalities @ (self.moments + moments)
            solution = self._solve(np.concatenate([self._excess(gram, multipliers), shortfall]))
            change = sdp.operator @ solution[:count]
            scaled = self._inward(change)
            moments, multipliers, slack = (
                moments + solution[:count],
                multipliers - solution[count:],
                slack + change,
            )
            scaled_gram = [old - new for old, new in zip(scaled_gram, scaled, strict=True)]
            gram = gram - self._outward(scaled)
        if not np.isfinite(gram).all():
            raise np.linalg.LinAlgError("the Newton system is singular")
        scaled_slack = [target - part for target, part in zip(targets, scaled_gram, strict=True)]
        return _Direction(
            moments, slack, self.blocks.symmetrised(gram), multipliers, scaled_slack, scaled_gram
        )

    def _inward(self, flat: np.ndarray) -> list[np.ndarray]:
        return [
            root.mT @ stack @ root for root, stack in zip(self._roots, self.blocks.stacks(flat), strict=True)
        ]

    def _outward(self, stacks: list[np.ndarray]) -> np.ndarray:
        pairs = zip(self._roots, stacks, strict=True)
        return np.concatenate([(root @ stack @ root.mT).ravel() for root, stack in pairs])

    def _reach(self, changes: list[np.ndarray], share: float) -> float:
        """The step, at most 1, that goes this share of the way to the cone's boundary."""
        steepest = share
        for spectrum, change in zip(self._spectra, changes, strict=True):
            root = np.sqrt(spectrum)
            steepest = max(steepest, -np.linalg.eigvalsh(change / root[:, :, None] / root[:, None, :]).min())
        return float(share / steepest)
