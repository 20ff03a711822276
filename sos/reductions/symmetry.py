"""A relaxation reduced by its permutation symmetry, with the way back to the full one.

Averaging over the group keeps a pseudo-expectation or a proof valid and keeps its value, so both may be
taken invariant: one moment for each orbit of monomials, and one small block for each irreducible.
"""

from __future__ import annotations

import copy
from dataclasses import replace

import numpy as np
from scipy import sparse

from sos.budget import afford
from sos.certificate import Certificate, Moments
from sos.certify.definite import CLEARANCE
from sos.certify.moments import moment_certificate
from sos.conic.program import Entries
from sos.conic.sdp import SDP, Blocks, spans
from sos.relaxation.group import Permutation, cell_orbits, orbits
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.tables import Tables
from sos.solvers.commutant import components
from sos.solvers.cone import is_definite


class Action:
    """The generators as permutations of a relaxation's moments and rows."""

    def __init__(self, tables: Tables) -> None:
        group = tables.system.group
        self.moments = [tables.find(generator.apply(tables.monomials)) for generator in group]
        self.rows = [_row_images(tables, generator) for generator in group]

    @property
    def is_closed(self) -> bool:
        """It need not be where the problem's repeated or clashing constraints are themselves lopsided."""
        return all(
            np.array_equal(np.sort(images), np.arange(len(images))) for images in self.moments + self.rows
        )


def _row_images(tables: Tables, generator: Permutation) -> np.ndarray:
    def named(constraints: list[int], rows: np.ndarray) -> list[tuple[int, int]]:
        keys = tables.system.ring.keys(rows, tables.degree).tolist()
        return list(zip(np.repeat(constraints, tables.blocks.sizes).tolist(), keys, strict=True))

    own = [-1 if part.constraint is None else part.constraint for part in tables.parts]
    places = {name: place for place, name in enumerate(named(own, tables.rows))}
    moved = named([k if k < 0 else generator.constraints[k] for k in own], generator.apply(tables.rows))
    return np.array([places.get(name, -1) for name in moved], np.int64)


class InvariantProgram:
    """`sdp` is the reduced program. The relaxation must have all its rows, and its arrays not yet built."""

    def __init__(self, relaxation: Relaxation, action: Action, moment_orbits: np.ndarray) -> None:
        self.relaxation, self.moment_orbits = relaxation, moment_orbits
        _make_weights_invariant(relaxation, orbits(len(relaxation.tables.rows), action.rows))
        tables, count = relaxation.tables, len(moment_orbits)
        self._diagonalise(tables.blocks, action.rows)
        merge = sparse.csr_array((np.ones(count), moment_orbits, np.arange(count + 1)))
        self._orbit_operator = self._example_cells() @ merge
        self.sdp = SDP(
            np.bincount(moment_orbits[tables.cost_moments], tables.system.cost.floats, merge.shape[1]) * 1.0,
            self._blocks,
            sparse.csr_array(self._operator @ self._orbit_operator),
            self._distinct(sparse.csr_array(relaxation.equalities @ merge)),
        )

    def _example_cells(self) -> sparse.csr_array:
        """The full program's row for one cell of each orbit. The others are never built."""
        tables, weights = self.relaxation.tables, self.relaxation.weights
        blocks, entries = tables.blocks, tables.cells
        cells = np.empty(len(self._cell_counts), entries.row.dtype)
        for side in (tables.lower, tables.upper):
            cells[self._labels[side]] = np.arange(len(side), dtype=cells.dtype)
        block, *ends = blocks.locate(tables.upper[cells])
        scales = weights[blocks.row_starts[block] + np.array(ends)].prod(axis=0)
        starts = np.searchsorted(entries.row, cells)
        orbit, chosen = spans(starts, np.searchsorted(entries.row, cells, side="right") - starts)
        values = tables.floats[entries.term[chosen]] * scales[orbit]
        return sparse.csr_array((values, (orbit, entries.moment[chosen])), (len(cells), tables.moment_count))

    def _diagonalise(self, blocks: Blocks, permutations: list[np.ndarray]) -> None:
        """Blocks that the group exchanges are equal, so one of each family stands for all."""
        owner = np.repeat(np.arange(len(blocks.sizes)), blocks.sizes)
        families = orbits(len(blocks.sizes), [owner[moved[blocks.row_starts[:-1]]] for moved in permutations])
        afford("finding the orbits of the cells", 1e-8 * blocks.cell_count, 24 * blocks.cell_count)
        self._labels = np.empty(blocks.cell_count, np.int32)
        found, total, local = [], 0, np.empty(blocks.row_count, np.int64)
        for family in range(families.max() + 1):
            members = np.flatnonzero(families == family)
            size, rows = (
                int(blocks.sizes[members[0]]),
                spans(blocks.row_starts[members], blocks.sizes[members])[1],
            )
            local[rows] = np.arange(len(rows))
            labels = cell_orbits([local[moved[rows]] for moved in permutations], len(members), size)
            transposed = np.empty(labels.max() + 1, np.int32)
            transposed[labels[0]] = labels[0].T
            found += [(component, total) for component in components(labels[0], transposed)]
            for start, cells in zip(blocks.cell_starts[members], labels, strict=True):
                self._labels[start : start + size * size] = cells.ravel() + total
            total += len(transposed)
        found.sort(key=lambda pair: -pair[0].size)
        parts = [(component.operator, first) for component, first in found]
        self._operator = sparse.vstack(
            [
                sparse.csr_array((a.data, a.indices + first, a.indptr), (a.shape[0], total))
                for a, first in parts
            ],
            format="csr",
        )
        self._blocks = Blocks(np.array([component.size for component, _ in found]))
        self._cell_counts = np.bincount(self._labels)
        self._clearance = np.zeros(total)
        self._clearance[self._labels[blocks.diagonal]] = CLEARANCE * blocks.sizes[owner]

    def _distinct(self, equalities: sparse.csr_array) -> sparse.csr_array:
        """One of each set of rows that agree up to sign. Their multiplier is shared among them evenly."""
        prints = equalities @ np.random.default_rng(0).standard_normal(equalities.shape[1])
        order = 1 + np.argsort(np.abs(prints[1:]))
        label = np.zeros(len(prints), np.int64)
        label[order] = np.cumsum(np.diff(np.abs(prints[order]), prepend=0) > 1e-12)
        rows = np.append(0, np.flatnonzero(label))  # the others vanish on invariant moments
        self._equations = rows[np.unique(label[rows], return_index=True)[1]]
        label = label[rows]
        shares = np.sign(prints[rows] * prints[self._equations][label]) / np.bincount(label)[label]
        self._share = sparse.csr_array((shares, (rows, label)), shape=(len(prints), len(self._equations)))
        return equalities[self._equations]

    def _gram_values(self, gram: np.ndarray) -> np.ndarray:
        return gram @ self._operator / self._cell_counts

    def gram_is_clear(self, gram: np.ndarray) -> bool:
        """Whether the full Gram matrix is definite with the room that rounding and the checker need."""
        return is_definite(self._blocks, self._operator @ (self._gram_values(gram) * (1 - self._clearance)))

    def cleared_blocks(self, moments: np.ndarray) -> np.ndarray:
        """The reduced blocks of these moments, less that room."""
        return self._operator @ (self._orbit_operator @ moments * (1 - self._clearance))

    def full_gram(self, gram: np.ndarray, multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._gram_values(gram)[self._labels], self._share @ multipliers

    def moment_certificate(self, moments: np.ndarray) -> Certificate | None:
        """Solve one equation of each orbit exactly, and only then list every monomial."""
        tables, orbit = self.relaxation.tables, self.moment_orbits
        entries = tables.equations
        chosen = np.isin(entries.row, self.relaxation.equation_rows[self._equations[1:] - 1])
        merged = copy.copy(tables)
        merged.monomials = tables.monomials[np.unique(orbit, return_index=True)[1]]
        merged.cost_moments = orbit[tables.cost_moments]
        merged.equations = Entries(entries.row[chosen], orbit[entries.moment[chosen]], entries.term[chosen])
        found = moment_certificate(merged, moments)
        if found is None or not isinstance(proof := found.proof, Moments):
            return None
        return replace(
            found, proof=replace(proof, monomials=tables.monomials, numerators=proof.numerators[orbit])
        )


def _make_weights_invariant(relaxation: Relaxation, row_orbits: np.ndarray) -> None:
    """Constraints that the group exchanges may be scaled differently, so measure rows apart from that."""
    tables, inequalities = relaxation.tables, relaxation.system.inequalities
    sizes = [
        1.0 if k is None else np.abs(inequalities[k].floats).max() * float(tables.factors[k])
        for k in (part.constraint for part in tables.parts)
    ]
    roots = np.repeat(np.sqrt(sizes), tables.blocks.sizes)
    chosen = np.empty(row_orbits.max() + 1)
    chosen[row_orbits] = relaxation.weights * roots
    relaxation.weights = chosen[row_orbits] / roots
