"""Move a nearly PSD iterate just inside the cone, so that rounding cannot push it out."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from sos.budget import checkpoint
from sos.conic.sdp import SDP, Blocks
from sos.solvers.affine import Affine
from sos.solvers.backend import Backend
from sos.solvers.cone import is_definite, least_eigenvalue
from sos.solvers.run import Proceed
from sos.solvers.splitting import Splitting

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


def first_definite(
    blocks: Blocks, flat: np.ndarray, step: np.ndarray, amounts: Iterable[float], clearly: bool = True
) -> tuple[float, np.ndarray] | None:
    """The first of the amounts for which flat + amount * step is definite, and that matrix."""
    for amount in amounts:
        checkpoint("moving inside the cone")
        moved = amount * step
        moved += flat
        if (is_clearly_definite if clearly else is_definite)(blocks, moved):
            return amount, moved
    return None


def lift_gram(
    blocks: Blocks, gram: np.ndarray, multipliers: np.ndarray, direction: Direction, deficit: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Add about the least multiple of `direction` that makes up for a least eigenvalue of -`deficit`."""
    typical = float(np.abs(gram[blocks.diagonal]).mean()) or 1e-9
    slack = 3 * CLEARANCE * int(blocks.sizes.max()) * typical
    amounts = ((max(deficit, 0) + slack * 8**k) / direction.least for k in range(8))
    found = first_definite(blocks, gram, direction.gram, amounts)
    return found and (found[1], multipliers + found[0] * direction.multipliers)


def free_direction(affine: Affine) -> Direction | None:
    """On cubes and spheres, the identity is a Gram matrix of a constant."""
    identity = affine.sdp.blocks.identity()
    gram, multipliers = affine.nearest_gram(identity, np.zeros_like(affine.sdp.cost))
    return Direction(identity, multipliers, 1.0) if np.abs(gram - identity).max(initial=0) <= 1e-12 else None


def find_direction(affine: Affine, backend: Backend, rounds: int, proceed: Proceed) -> Direction | None:
    """A definite Gram matrix of a constant R: a proof that the blocks' traces add up to at most R.

    It comes from roughly maximising the trace, and `proceed` is heeded only once there is one, since
    without it there is no bound at all.
    """
    sdp = affine.sdp
    identity, zero = sdp.blocks.identity(), np.zeros_like(sdp.cost)
    gram, multipliers = affine.nearest_gram(identity, zero)
    run = Splitting(affine, -(sdp.operator.T @ identity), backend, first_steps=10)
    best, trace = None, 0.0
    for _ in range(rounds):
        if (least := least_eigenvalue(sdp.blocks, gram, backend)) > 1e-3:
            found = Direction(gram, multipliers, least)
            best = found if best is None or found.price < best.price else best
            if best.price <= 2 * trace or least > 0.6 or not proceed():
                break
        if (iterate := run.advance(0.3, lambda: True)) is None:
            break
        trace = float((sdp.operator @ iterate.moments)[sdp.blocks.diagonal].sum())
        gram, multipliers = affine.nearest_gram(iterate.gram + identity, zero)
    return best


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
        shares = takewhile(lambda total: total < 1, (share + extra * 8**k for k in count()))
        step, operator = self.moments - moments, self.sdp.operator
        found = first_definite(self.sdp.blocks, operator @ moments, operator @ step, shares)
        return moments + found[0] * step if found else self.moments
