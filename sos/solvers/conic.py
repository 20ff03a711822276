"""A program in the form of SCS and Clarabel: minimise cost' y with  matrix y + slack = right.

The slack is zero on the equalities, then nonnegative on the blocks of size 1, then one triangle of each
larger block. Entries off the diagonal are multiplied by sqrt(2), which keeps inner products.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from sos.conic.sdp import SDP, Iterate


class ConicForm:
    """`triangle` gives the rows and columns of a block's entries, in the solver's order."""

    def __init__(self, sdp: SDP, triangle: Callable[[int], tuple[np.ndarray, ...]]) -> None:
        self.blocks, sizes, starts = sdp.blocks, sdp.blocks.sizes, sdp.blocks.cell_starts[:-1]
        self.zeros, self.nonnegatives = sdp.equalities.shape[0], int((sizes == 1).sum())
        self.sizes: list[int] = sizes[sizes > 1].tolist()
        cells = [starts[sizes == 1]]
        for start, size in zip(starts[sizes > 1], self.sizes, strict=True):
            cells.append(start + np.ravel_multi_index(triangle(size), (size, size)))
        self._cells = np.concatenate(cells)
        _, rows, columns = self.blocks.locate(self._cells)
        self._weights = np.where(rows == columns, 1, np.sqrt(2))
        slacks = sparse.diags_array(self._weights) @ sdp.operator[self._cells]
        self.matrix = sparse.csc_array(sparse.vstack([sdp.equalities, -slacks]))
        self.matrix.sum_duplicates()
        self.right = np.eye(1, self.matrix.shape[0])[0]

    def iterate(self, moments: np.ndarray, duals: np.ndarray) -> Iterate | None:
        if not (np.isfinite(moments).all() and np.isfinite(duals).all()):
            return None
        triangles = np.zeros(self.blocks.cell_count)
        triangles[self._cells] = duals[self.zeros :] * self._weights  # symmetrising halves this
        return Iterate(moments, self.blocks.symmetrised(triangles), -duals[: self.zeros])
