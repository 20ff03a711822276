"""A conic program in floating point, scaled, and the way back to its own units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sos.algebra.numbers import to_floats
from sos.budget import afford
from sos.conic.program import ConicProgram
from sos.conic.sdp import SDP

_SECONDS_PER_ENTRY = 3e-6  # of one fit
_NEGLIGIBLE = 1e-13  # the norm of an equation that the rewrite rules have reduced to zero


@dataclass(frozen=True, eq=False)
class FloatView:
    """Attributes:
    weights: cell (i, j) of A y is multiplied by weights[i] * weights[j].
    columns: y is this matrix times the solver's moments, which scales them and may leave some out.
    free: the free numbers to keep; by default all.
    cost: the program's in floats, if the caller has them.
    """

    program: ConicProgram
    weights: np.ndarray
    columns: sparse.csr_array | None = None
    free: np.ndarray | None = None
    cost: np.ndarray | None = None

    def _scaled(self, matrix: sparse.csr_array) -> sparse.csr_array:
        return matrix if self.columns is None else matrix @ self.columns

    @cached_property
    def equalities(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """The solver's B, and for each row after the first its free number and what it was divided by."""
        program, entries = self.program, self.program.equations
        shape = program.free_count, program.moment_count
        matrix = self._scaled(
            sparse.csr_array((program.floats[entries.term], (entries.row, entries.moment)), shape)
        )
        norms = np.sqrt(matrix.power(2).sum(axis=1))
        kept = np.flatnonzero(norms > _NEGLIGIBLE) if self.free is None else self.free
        normalisation = sparse.eye_array(1, matrix.shape[1], format="csr")
        scaled = sparse.diags_array(1 / norms[kept]) @ matrix[kept]
        return sparse.vstack([normalisation, scaled], format="csr"), kept, norms[kept]

    @cached_property
    def sdp(self) -> SDP:
        program, blocks, entries = self.program, self.program.blocks, self.program.cells
        cost, count = np.zeros(program.moment_count), len(blocks.upper)
        cost[program.cost_moments] = to_floats(program.cost) if self.cost is None else self.cost
        data = program.floats[entries.term]
        if (self.weights != 1).any():
            data *= blocks.outer(self.weights)[blocks.upper[entries.row]]
        starts = np.zeros(count + 1, np.int32)
        np.cumsum(np.bincount(entries.row, minlength=count), out=starts[1:])
        triangle = sparse.csr_array((data, entries.moment.astype(np.int32), starts), shape=(count, len(cost)))
        if len(program.coefficients) > 1:
            triangle.sum_duplicates()
            triangle.eliminate_zeros()
        operator = self._scaled(triangle)[blocks.mirrored(np.arange(count, dtype=np.int32))]
        return SDP(
            cost if self.columns is None else cost @ self.columns, blocks, operator, self.equalities[0]
        )

    def unscaled(self, gram: np.ndarray, multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The upper cells and the free numbers of a solver's Gram side."""
        blocks, (_, kept, norms) = self.program.blocks, self.equalities
        cells, free = gram[blocks.upper], np.zeros(self.program.free_count)
        if (self.weights != 1).any():
            cells *= blocks.outer(self.weights)[blocks.upper]
        free[kept] = multipliers[1:] / norms
        return cells, free


def diagonal_weights(program: ConicProgram) -> np.ndarray:
    """Those with which no coefficient on the diagonal passes 1."""
    largest, cells, blocks = np.zeros(len(program.blocks.upper)), program.cells, program.blocks
    np.maximum.at(largest, cells.row, np.abs(program.floats[cells.term]))
    diagonal = largest[blocks.upper == blocks.lower]
    return np.where(diagonal > 0, diagonal, 1) ** -0.5


def balanced_scales(program: ConicProgram) -> tuple[np.ndarray, np.ndarray]:
    """Weights of the rows and scales of the moments that bring most coefficients near 1.

    Logarithms are fitted by least squares, reweighted so that a few stray coefficients do not count.
    """
    from scipy.sparse.linalg import lsqr

    cells, equations, rows = program.cells, program.equations, program.blocks.row_count
    varying, count = program.cost_moments > 0, rows + program.free_count
    moments = np.concatenate([cells.moment, equations.moment, program.cost_moments[varying]])
    values = np.append(
        program.floats[np.append(cells.term, equations.term)], to_floats(program.cost[varying])
    )
    if not (np.isfinite(values).all() and values.all()):
        raise np.linalg.LinAlgError("a coefficient is outside the range of floating point")
    units, (left, right) = sparse.eye_array(count + 1, count, format="csr"), program.blocks.sides()
    others = np.append(rows + equations.row, np.full(varying.sum(), count))  # the cost has no unit to fit
    owners = sparse.vstack([units[left[cells.row]] + units[right[cells.row]], units[others]])
    design = sparse.hstack(
        [owners, sparse.eye_array(program.moment_count, format="csr")[moments]], format="csr"
    )
    wanted, trust = -np.log(np.abs(values)), np.ones(len(values))
    for _ in range(3):
        afford("scaling the program", _SECONDS_PER_ENTRY * len(values))
        fit = lsqr(sparse.diags_array(trust) @ design, trust * wanted, damp=1e-3, iter_lim=300)[0]
        trust = np.maximum(1, np.abs(design @ fit - wanted)) ** -0.5
    largest = np.zeros(program.moment_count)
    np.maximum.at(largest, moments, np.exp(owners @ fit[:count] - wanted))
    return np.exp(fit[:rows]), 1 / np.where(largest > 0, largest, 1)
