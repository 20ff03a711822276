"""Douglas-Rachford splitting between the Gram side's affine set and the PSD cone.

The state is Z = S + penalty * A y. One step is

    S = Z - penalty * A y      the point of the affine set near Z with the best bound; y are its moments
    X = projection of 2 S - Z  onto the cone
    Z <- Z + relaxation * (X - S)

Both S and y meet their linear constraints at every step, and both become PSD in the limit. All matrices
here are in the coordinates of a `Metric`.
"""

import numpy as np

from sos.conic.sdp import Blocks
from sos.solvers.affine import Affine
from sos.solvers.anderson import Anderson
from sos.solvers.backend import Array, Backend
from sos.solvers.cone import Cone
from sos.solvers.metric import Metric, Shrinking
from sos.solvers.projection import Projection

_CONE_ACCURACY = 0.3  # of an inexact projection, relative to the last step
_FIRST_ACCURACY = 0.01  # of the first projection, relative to the start
_FINAL_ACCURACY = 0.01  # for a Gram matrix that is handed out


class DouglasRachford:
    """The bare iteration. With a `bound`, it seeks any point of both sets that has this bound.

    Attributes:
        coefficients, move: -penalty * y, and its image S - Z.
        difference, residual: X - S and its length, after `project_cone`.
        margin, moment_margin: the least eigenvalues that S and penalty * A y are to have.
        is_affine: whether the last `project_affine` reached its tolerance.
    """

    def __init__(
        self,
        affine: Affine,
        cost: np.ndarray,
        backend: Backend,
        gram: Array,
        coefficients: np.ndarray,
        kernel: list[np.ndarray] | None = None,
        bound: float | None = None,
    ) -> None:
        self.backend, self.blocks, self.single = backend, affine.sdp.blocks, True
        self.metric, self.cone = (
            Metric(self.blocks, backend, affine.weighable_rows, kernel),
            Cone(self.blocks, backend),
        )
        self.margin = self.moment_margin = 0.0
        self.projection = Projection(affine, cost, backend, self.metric, bound)
        self.coefficients = backend.array(coefficients, single=False)
        self.move, self.residual = self.projection.image(self.coefficients), np.inf
        self.state = backend.array(gram, single=True) - self.move
        self.difference, self._work = (backend.xp.empty_like(self.state) for _ in range(2))
        self.metric.set_kernel_apart(self.state, self._work)
        self.project_affine(None, _FIRST_ACCURACY * norm(self.state))

    def project_affine(self, anderson: Anderson | None, tolerance: float) -> None:
        """After `state` has changed. Projection is linear, so `anderson` can extrapolate its result too."""
        self.backend.xp.add(self.state, self.move, out=self._work)
        self.is_affine = self.projection.correct(self._work, self.coefficients, tolerance)
        if anderson:
            anderson.extrapolate((self.state, self.coefficients), self.difference, self.residual)
        self.move = self.projection.image(self.coefficients)

    def project_cone(self) -> None:
        xp = self.backend.xp
        xp.add(self.state, self.move, out=self._work)
        self._work += self.move
        self._shift(self._work, self.moment_margin - self.margin)
        self.cone.excess(self._work, _CONE_ACCURACY * self.residual, self.difference)
        self._shift(self.difference, -self.moment_margin)
        xp.subtract(self.move, self.difference, out=self.difference)
        self.residual = norm(self.difference)

    def _shift(self, flat: Array, amount: float) -> None:
        for stack in self.blocks.stacks(flat) if amount else ():
            self.backend.add_to_diagonal(stack, amount)

    def relax(self, relaxation: float) -> None:
        self.difference *= relaxation
        self.state += self.difference

    def damp(self, share: float) -> None:
        """Take this share off the moments, and leave S as it is."""
        self.backend.xp.multiply(self.move, share, out=self._work)
        self.state += self._work
        self.move -= self._work
        self.coefficients *= 1 - share

    def renew_metric(self, rule: Shrinking) -> None:
        """In place of `relax`: restart from the two PSD matrices that `project_cone` found, in their metric.

        `difference` is left holding the moments' part of the state, for `scale_penalty`.
        """
        self.state += self.move
        self.state += self.difference
        self.difference -= self.move
        self.metric.renew(self.difference, self.state, self._work, rule)
        self.state += self.difference
        self.projection.follow_metric()
        self.cone.thaw()
        self.move = self.projection.image(self.coefficients)

    def scale_penalty(self, factor: float) -> None:
        """Just after `renew_metric`."""
        self.difference *= factor - 1
        self.state += self.difference
        self.coefficients *= factor
        self.move *= factor

    def to_double(self) -> None:
        xp, self.single = self.backend.xp, False
        self.metric.to_double()
        self.projection.set_precision(single=False)
        self.cone = Cone(self.blocks, self.backend)
        self.state = self.blocks.symmetrised(xp.astype(self.state, xp.float64), xp)
        self.difference, self._work = (xp.empty_like(self.state) for _ in range(2))
        self.move = self.projection.image(self.coefficients)

    def gram(self) -> Array:
        """S in the program's own coordinates, in double precision."""
        xp = self.backend.xp
        if (
            not self.metric.is_plain
        ):  # an error that is small for the preconditioner can be large in the metric
            self.project_affine(None, _FINAL_ACCURACY * self.residual)
        xp.add(self.state, self.move, out=self._work)
        self.metric.gram_out(self._work, self.projection.spare, halved=True)
        return xp.astype(self.blocks.symmetrised(self._work, xp), xp.float64, copy=False)


def first_step_seconds(blocks: Blocks, backend: Backend) -> float:
    """At the least. A device is taken to be quick."""
    return 0.0 if backend.prefers_products else 5e-11 * float((blocks.sizes**3.0).sum())


def norm(flat: Array) -> float:
    return float(flat @ flat) ** 0.5
