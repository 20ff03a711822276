"""Move a nearly PSD iterate just inside the cone, so that rounding cannot push it out."""

from dataclasses import dataclass

import numpy as np

from sos.conic.sdp import SDP, Blocks
from sos.solvers.cone import is_definite

CLEARANCE = 3e-12  # times the size, relative to the diagonal: what the checker's fast test needs


@dataclass(frozen=True, eq=False)
class Direction:
    """A Gram matrix of a constant: A' gram + B' multipliers = 0. Adding it only lowers the bound."""

    gram: np.ndarray
    multipliers: np.ndarray
    least: float  # eigenvalue

    @property
    def price(self) -> float:
        """What the bound loses for each unit by which the least eigenvalue rises."""
        return -float(self.multipliers[0]) / self.least


def is_clearly_definite(blocks: Blocks, flat: np.ndarray) -> bool:
    """Whether a matrix stays definite when each diagonal entry shrinks by more than rounding could take."""
    diagonal = flat[blocks.diagonal]
    floor = 1e-14 * diagonal.max(initial=0)
    flat[blocks.diagonal] -= np.repeat(blocks.sizes, blocks.sizes) * (CLEARANCE * diagonal + floor)
    definite = is_definite(blocks, flat)
    flat[blocks.diagonal] = diagonal
    return definite


def lift_gram(
    blocks: Blocks, gram: np.ndarray, multipliers: np.ndarray, direction: Direction, deficit: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Add about the least multiple of `direction` that makes up for a least eigenvalue of -`deficit`."""
    typical = float(np.abs(gram[blocks.diagonal]).mean()) or 1e-9
    slack = 3 * CLEARANCE * int(blocks.sizes.max()) * typical
    for _ in range(8):
        amount = (max(deficit, 0) + slack) / direction.least
        lifted = amount * direction.gram
        lifted += gram
        if is_clearly_definite(blocks, lifted):
            return lifted, multipliers + amount * direction.multipliers
        slack *= 8
    return None


class Centre:
    """Moments whose blocks are definite. Mixing them in repairs moments that are nearly PSD."""

    def __init__(self, sdp: SDP, moments: np.ndarray) -> None:
        self.sdp, self.moments = sdp, moments
        flat = sdp.operator @ moments
        self._whiteners: list[np.ndarray] | None = None
        if np.count_nonzero(flat) == sdp.blocks.row_count:
            self._scaling = sdp.blocks.outer(flat[sdp.blocks.diagonal] ** -0.5)
        else:
            self._whiteners = [np.linalg.inv(np.linalg.cholesky(stack)) for stack in sdp.blocks.stacks(flat)]

    def share_needed(self, moments: np.ndarray) -> float:
        """The least t for which (1 - t) * moments + t * centre has PSD blocks."""
        blocks, flat = self.sdp.blocks, self.sdp.operator @ moments
        if not np.isfinite(flat).all():
            return 1.0
        if self._whiteners is None:
            stacks = list(blocks.stacks(flat * self._scaling))
        else:
            stacks = [w @ stack @ w.mT for w, stack in zip(self._whiteners, blocks.stacks(flat), strict=True)]
        deficit = max([0.0, *(-float(np.linalg.eigvalsh(stack).min()) for stack in stacks)])
        return deficit / (1 + deficit)

    def mix(self, moments: np.ndarray, share: float) -> np.ndarray:
        """A clearly definite mixture with little more than `share` of the centre."""
        extra = 10 * CLEARANCE * int(self.sdp.blocks.sizes.max(initial=1))
        while share + extra < 1:
            mixed = moments + (share + extra) * (self.moments - moments)
            if is_clearly_definite(self.sdp.blocks, self.sdp.operator @ mixed):
                return mixed
            extra *= 8
        return self.moments
