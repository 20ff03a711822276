"""Projection onto the PSD cone, or onto one of its faces, block by block."""

import numpy as np

from sos.budget import checkpoint
from sos.conic.sdp import Blocks
from sos.solvers.backend import Array, Backend
from sos.solvers.spectrum import NegativePart

LARGE_BLOCK = 64  # smaller ones are decomposed a whole stack at a time


class Cone:
    """The matrices S with S V = 0 and S - margin * P PSD, where P projects away from V.

    `kernel` gives, for each stack, orthonormal or zero columns V of shape (blocks, size, k).
    """

    def __init__(
        self, blocks: Blocks, backend: Backend, single: bool, kernel: list[np.ndarray] | None = None
    ) -> None:
        self.blocks, self.backend, self.margin = blocks, backend, 0.0
        self.kernel = (
            [backend.array(part, single) for part in kernel] if kernel else [None] * len(blocks.runs)
        )
        self.trackers = [
            [NegativePart(backend) for _ in range(count if size >= LARGE_BLOCK else 0)]
            for _, count, size in blocks.runs
        ]

    def excess(self, flat: Array, tolerance: float, out: Array) -> None:
        """Write into `out` a matrix minus its projection. The matrix itself is overwritten."""
        xp = self.backend.xp
        parts = zip(
            self.blocks.stacks(flat), self.blocks.stacks(out), self.kernel, self.trackers, strict=True
        )
        for stack, target, kernel, trackers in parts:
            if self.margin:
                self.backend.add_to_diagonal(stack, -self.margin)
            if kernel is not None:
                # R - P R P = V W' + W V'. Lifting V's eigenvalues to 1 keeps them out of the way.
                image = stack @ kernel
                partner = image - kernel @ (kernel.mT @ image) / 2
                left = xp.concat([kernel, partner], axis=2)
                lift = float(xp.linalg.vector_norm(xp.linalg.diagonal(stack))) / stack.shape[1] ** 0.5
                xp.matmul(left, xp.concat([partner - lift * kernel, kernel], axis=2).mT, out=target)
                stack -= target
            if trackers:
                for matrix, result, tracker in zip(stack, target, trackers, strict=True):
                    checkpoint("projecting onto the cone")
                    tracker(matrix, tolerance, result)
            else:
                values, vectors = self.backend.eigh(stack)
                xp.matmul(vectors * xp.clip(values, max=0)[:, None, :], vectors.mT, out=target)
            if kernel is not None:
                xp.matmul(left, xp.concat([partner + self.margin * kernel, kernel], axis=2).mT, out=stack)
                target += stack


def least_eigenvalue(blocks: Blocks, flat: np.ndarray, backend: Backend | None = None) -> float:
    """Of a flat matrix in double precision; minus infinity if it is not finite."""
    if not np.isfinite(flat).all():
        return -np.inf
    backend = backend or Backend()
    stacks = blocks.stacks(backend.array(flat, single=False))
    return min((float(backend.eigenvalues(stack).min()) for stack in stacks), default=np.inf)


def is_definite(blocks: Blocks, flat: np.ndarray) -> bool:
    try:
        factors = [np.linalg.cholesky(stack) for stack in blocks.stacks(flat)]
    except np.linalg.LinAlgError:
        return False
    return all(np.isfinite(factor[:, -1, -1]).all() for factor in factors)
