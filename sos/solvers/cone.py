"""Projection onto the PSD cone, block by block."""

import numpy as np

from sos.budget import checkpoint
from sos.conic.sdp import Blocks
from sos.solvers.backend import Array, Backend
from sos.solvers.spectrum import LARGE_BLOCK, NegativePart


class Cone:
    def __init__(self, blocks: Blocks, backend: Backend) -> None:
        self.blocks, self.backend = blocks, backend
        self.trackers = [
            [NegativePart(backend) for _ in range(count if size >= LARGE_BLOCK else 0)]
            for _, count, size in blocks.runs
        ]

    def thaw(self) -> None:
        """Before a matrix that is not near the last one."""
        for stack in self.trackers:
            for tracker in stack:
                tracker.thaw()

    def excess(self, flat: Array, tolerance: float, out: Array) -> None:
        """Write into `out` a matrix minus its projection."""
        xp = self.backend.xp
        parts = zip(self.blocks.stacks(flat), self.blocks.stacks(out), self.trackers, strict=True)
        for stack, target, trackers in parts:
            if trackers:
                for matrix, result, tracker in zip(stack, target, trackers, strict=True):
                    checkpoint("projecting onto the cone")
                    tracker(matrix, tolerance, result)
            else:
                values, vectors = self.backend.eigh(stack)
                xp.matmul(vectors * xp.clip(values, max=0)[:, None, :], vectors.mT, out=target)


def least_eigenvalue(blocks: Blocks, flat: np.ndarray, backend: Backend | None = None) -> float:
    """Of a flat matrix in double precision; minus infinity if it is not finite."""
    if not np.isfinite(flat).all():
        return -np.inf
    backend = backend or Backend()
    stacks = blocks.stacks(backend.array(flat, single=False))
    return min((float(backend.eigenvalues(stack).min()) for stack in stacks), default=np.inf)


def is_definite(blocks: Blocks, flat: Array, backend: Backend | None = None) -> bool:
    return all(map((backend or Backend()).is_definite, blocks.stacks(flat)))


def negative_weight(blocks: Blocks, flat: np.ndarray, other: np.ndarray) -> float:
    """The inner product of `other` with what the first matrix lacks to be PSD."""
    total = 0.0
    for stack, weight in zip(blocks.stacks(flat), blocks.stacks(other), strict=True):
        values, vectors = np.linalg.eigh(stack)
        total += float((np.maximum(-values, 0)[:, None] * vectors * (weight @ vectors)).sum())
    return total
