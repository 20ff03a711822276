"""The analytic centre: the moments whose blocks have the largest determinant. It has the largest rank.

Newton's method, from a point inside. Its systems are solved directly if they are small, and otherwise
roughly by conjugate gradients, so that a large program only comes nearer to its centre.
"""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from sos.budget import Pace
from sos.conic.sdp import SDP
from sos.solvers.affine import Affine
from sos.solvers.run import Proceed
from sos.solvers.schur import Schur

_STEPS, _ROUGH_STEPS, _GRADIENTS = 60, 12, 12
_CENTRED, _ROUGHLY_CENTRED = (
    1e-10,
    1e-3,
)  # the square of a step's length, measured by the blocks, for each row

Newton = Callable[[np.ndarray, list[np.ndarray], np.ndarray], np.ndarray]  # of moments, inverses, gradient


def centred(sdp: SDP, moments: np.ndarray, affine: Affine | None, proceed: Proceed) -> np.ndarray:
    """Maximise log det(A y) - cost' y. With `affine`, which must have the same equations, do so roughly."""
    blocks, newton, pace = sdp.blocks, _rough(sdp, affine) if affine else _direct(sdp), Pace(0)
    for _ in range(_ROUGH_STEPS if affine else _STEPS):
        if not (proceed() and pace.allows_step()):
            break
        with pace:
            try:
                roots = [
                    np.linalg.inv(np.linalg.cholesky(part)) for part in blocks.stacks(sdp.operator @ moments)
                ]
                inverses = [root.mT @ root for root in roots]
                step = newton(moments, inverses, _flat(inverses) @ sdp.operator - sdp.cost)
                changes = zip(roots, blocks.stacks(sdp.operator @ step), strict=True)
                rates = _flat([np.linalg.eigvalsh(root @ change @ root.mT) for root, change in changes])
            except np.linalg.LinAlgError:
                break
        moments = moments + _length(rates, float(sdp.cost @ step)) * step
        if rates @ rates < (_ROUGHLY_CENTRED if affine else _CENTRED) * len(rates):
            break
    return moments


def _flat(stacks: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([stack.ravel() for stack in stacks])


def _length(rates: np.ndarray, price: float) -> float:
    """Along a step, the objective gains the sum of log(1 + length * rate), less length * price."""

    def slope(length: float) -> float:
        return float((rates / (1 + length * rates)).sum()) - price

    longest = min(10.0, 0.9 / max(-rates.min(), 1e-9))
    return 0 if not slope(0) > 0 else longest if slope(longest) >= 0 else optimize.brentq(slope, 0, longest)


def _curvature(sdp: SDP, inverses: list[np.ndarray], step: np.ndarray) -> np.ndarray:
    changes = zip(inverses, sdp.blocks.stacks(sdp.operator @ step), strict=True)
    return _flat([inverse @ change @ inverse for inverse, change in changes]) @ sdp.operator


def _direct(sdp: SDP) -> Newton:
    schur, count = Schur(sdp), len(sdp.cost)

    def newton(_: np.ndarray, inverses: list[np.ndarray], gradient: np.ndarray) -> np.ndarray:
        solve, found = schur.factor(inverses), np.zeros(count + len(sdp.right_side))
        for _refinement in range(3):
            step, forces = found[:count], found[count:]
            rest = gradient - _curvature(sdp, inverses, step) - forces @ sdp.equalities
            found += solve(np.append(rest, -(sdp.equalities @ step)))
        return found[:count]

    return newton


def _rough(sdp: SDP, affine: Affine) -> Newton:
    """The curvature is A' (M^-1 x M^-1) A. The preconditioner inverts each factor, on `affine`'s blocks."""

    def newton(moments: np.ndarray, inverses: list[np.ndarray], gradient: np.ndarray) -> np.ndarray:
        matrices = list(affine.sdp.blocks.stacks(affine.sdp.operator @ moments))
        step, direction, previous = np.zeros_like(gradient), np.zeros_like(gradient), 1.0
        for _ in range(_GRADIENTS):
            pull, forces = affine.solve(gradient, 0.0)
            gradient = gradient - forces @ sdp.equalities
            pull = affine.solve(_curvature(affine.sdp, matrices, pull), 0.0)[0]
            if not (energy := float(pull @ gradient)) > 0:
                break
            direction, previous = pull + energy / previous * direction, energy
            image = _curvature(sdp, inverses, direction)
            length = energy / float(direction @ image)
            step, gradient = step + length * direction, gradient - length * image
        return affine.solve(affine.sdp.operator @ step @ affine.sdp.operator, 0.0)[0]  # errors have added up

    return newton
