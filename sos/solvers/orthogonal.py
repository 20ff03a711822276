"""The Newton system by a QR factorisation, for when forming it loses too many digits.

H = G'G, where G holds the blocks in the iterate's own coordinates. Factoring G instead of H takes the square
root of the condition number, which a program with no strictly feasible point needs.
"""

import numpy as np
from scipy import linalg

from sos.budget import bytes_left
from sos.conic.sdp import SDP
from sos.solvers.schur import Solve

_MAX_WORK = 2e8  # products in one factorisation; past this, facial reduction is the quicker cure
_BYTES_PER_ENTRY = 32
_RANK_TOLERANCE, _RIDGE = 1e-11, 1e-15


def is_affordable(sdp: SDP) -> bool:
    count, cells = len(sdp.cost), sdp.blocks.cell_count
    entries = count * (cells + count)
    return count * entries <= _MAX_WORK and _BYTES_PER_ENTRY * entries < bytes_left()


class Orthogonal:
    """Works on a basis of the moments that the equalities leave free."""

    def __init__(self, sdp: SDP) -> None:
        self.sdp, equalities = sdp, sdp.equalities.toarray()
        norms = np.linalg.norm(equalities, axis=1) + 1e-300
        left, values, right = np.linalg.svd(equalities / norms[:, None])
        rank = np.count_nonzero(values > _RANK_TOLERANCE * values[0])
        self.free, self.inverse = right[rank:].T, (right[:rank].T / values[:rank]) @ left.T[:rank] / norms
        self.flats = (sdp.operator @ self.free).T

    def factor(self, roots: list[np.ndarray]) -> Solve:
        """As `Schur.factor`, given the stacks of roots of W."""
        blocks, operator, count = self.sdp.blocks, self.sdp.operator, len(self.flats)
        parts = []
        for root, (first, number, size) in zip(roots, blocks.runs, strict=True):
            start = blocks.cell_starts[first]
            stack = self.flats[:, start : start + number * size * size].reshape(count, number, size, size)
            i, j = np.triu_indices(size)
            upper = (root.mT @ stack @ root)[:, :, i, j] * np.where(i == j, 1, np.sqrt(2))
            parts.append(upper.reshape(count, number * len(i)))
        columns = np.hstack(parts)
        norms = np.linalg.norm(columns, axis=1)
        columns = np.hstack([columns, np.diag(_RIDGE * np.maximum(norms, _RIDGE * norms.max(initial=0)))])
        triangle = linalg.qr(columns.T, overwrite_a=True, mode="raw", check_finite=False)[1]

        def times_h(moments: np.ndarray) -> np.ndarray:
            stacks = zip(roots, blocks.stacks(operator @ moments), strict=True)
            return np.concatenate([(r @ (r.mT @ s @ r) @ r.mT).ravel() for r, s in stacks]) @ operator

        def solve(right: np.ndarray) -> np.ndarray:
            forces, moments = right[: len(self.free)], self.inverse @ right[len(self.free) :]
            pull = (forces - times_h(moments)) @ self.free
            moments += self.free @ linalg.cho_solve((triangle, False), pull, check_finite=False)
            return np.concatenate([moments, (forces - times_h(moments)) @ self.inverse])

        return solve
