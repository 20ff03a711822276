"""Block diagonalisation of the matrices that are constant on the orbits of their cells.

They form an algebra, the commutant of the group. It carries an eigenvector u of a random symmetric member
to a subspace with one vector for each copy of an irreducible representation, or two or four if that is
complex or quaternionic. A member is PSD exactly when it is on one such subspace of each kind.

Each u is taken constant on the orbits of one row's stabiliser. Then so is its whole subspace, and only one
row for each of those orbits is ever read: the larger the group, the less work there is.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import isqrt

import numpy as np
from scipy import sparse

from sos.budget import afford, checkpoint

_SAME_EIGENVALUE = 1e-9
_RANK_TOLERANCE = 1e-7
_BYTES_PER_ENTRY = 60
_STAGE = "splitting the blocks by symmetry"


@dataclass(frozen=True, eq=False)
class Component:
    size: int
    operator: sparse.csr_array  # from the values of the orbits of cells to the block's flat cells


class _Fixed:
    """The vectors that one row's stabiliser fixes. A coordinate is an orbit's value times its size's root."""

    def __init__(self, labels: np.ndarray, row: int, row_orbits: np.ndarray) -> None:
        _, first, self.part, counts = np.unique(labels[row], True, True, True)
        self.lines, self.roots, self.orbit = labels[first], np.sqrt(counts), row_orbits[first]
        self.own = np.flatnonzero(self.orbit == row_orbits[row])
        columns = np.flatnonzero(row_orbits == row_orbits[row])
        self._near = self.lines[:, columns]
        self._spread = sparse.csr_array(
            (1 / self.roots[self.part], (np.arange(len(labels)), self.part)), shape=(len(labels), len(first))
        )
        self._near_spread = self._spread[columns][:, self.own]

    def own_matrix(self, values: np.ndarray) -> np.ndarray:
        """The member with these values, between the coordinates in the row's own orbit."""
        return self.roots[self.own, None] * (values[self._near[self.own]] @ self._near_spread)

    def subspace(self, vector: np.ndarray, random: np.random.Generator, total: int) -> sparse.csr_array:
        """An orthonormal basis of the images of `vector`, each column within one orbit of rows."""
        count, width = self._near.shape
        images = sparse.csr_array(
            (np.tile(self._near_spread @ vector, count), self._near.ravel(), width * np.arange(count + 1)),
            shape=(count, total),
        )
        # An irreducible occurs at most sqrt(size) times in one orbit, which bounds each rank.
        most = 2 * isqrt(int(np.bincount(self.orbit, self.roots**2).max())) + 4
        samples = self.roots[:, None] * (images @ random.standard_normal((total, most)))
        threshold, parts = _RANK_TOLERANCE * np.abs(samples).max(), []
        order = np.argsort(self.orbit, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(self.orbit[order])) + 1):
            left, values, _ = np.linalg.svd(samples[members], full_matrices=False)
            parts.append(left[:, values > threshold])
        return sparse.block_diag(list(map(sparse.coo_array, parts)), format="csr")[np.argsort(order)]

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
        """Each line and label that occur together, and a row that marks the columns in which they do."""
        (count, width), span = self.lines.shape, int(self.lines.max()) + 1
        afford(_STAGE, 1e-7 * self.lines.size, _BYTES_PER_ENTRY * self.lines.size)
        codes, rows = np.unique(np.arange(count)[:, None] * span + self.lines, return_inverse=True)
        marks = sparse.csr_array((np.ones(rows.size), (rows.ravel(), np.tile(np.arange(width), count))))
        return codes // span, codes % span, marks

    def component(self, basis: sparse.csr_array, total: int) -> Component:
        count, size, (lines, labels, cells) = len(self.lines), basis.shape[1], self._cells
        afford(_STAGE, memory=_BYTES_PER_ENTRY * count * (self._spread @ basis).nnz)
        half = (cells @ (self._spread @ basis)).tocoo()
        line, label = lines[half.row], labels[half.row]
        places, column = np.unique(half.col.astype(np.int64) * total + label, return_inverse=True)
        half = sparse.csr_array((half.data * self.roots[line], (line, column)), shape=(count, len(places)))
        products = float(np.diff(basis.indptr).astype(float) @ np.diff(half.indptr))
        afford(_STAGE, 1e-8 * products, _BYTES_PER_ENTRY * min(products, size * len(places)))
        full = (basis.T @ half).tocoo()
        second, label = np.divmod(places[full.col], total)
        kept = np.abs(full.data) > 1e-13 * np.abs(full.data).max()
        entries = full.data[kept], ((full.row * size + second)[kept], label[kept])
        return Component(size, sparse.csr_array(entries, shape=(size * size, total)))


def components(labels: np.ndarray, transposed: np.ndarray) -> Iterator[Component]:
    """One block for each kind of irreducible, given each cell's orbit and each orbit's mirror image."""
    random, total = np.random.default_rng(0), len(transposed)
    _, rows, row_orbits, counts = np.unique(labels.diagonal(), True, True, True)
    values = np.zeros(total)
    inside = np.concatenate([labels[row, row_orbits == orbit] for orbit, row in enumerate(rows)])
    values[inside] = random.standard_normal(len(inside))
    values += values[transposed]
    # The member joins no two orbits of rows. Its spectrum on each block tells which kinds have been met.
    seen, covered = np.zeros(0), 0.0
    for row in rows[np.argsort(-counts, kind="stable")]:
        fixed = _Fixed(labels, row, row_orbits)
        spectrum, vectors = np.linalg.eigh(fixed.own_matrix(values))
        tolerance = _SAME_EIGENVALUE * max(1, np.abs(spectrum).max())
        # The trace of an eigenspace's projector is its dimension, and its diagonal is constant on the orbit.
        shares = counts[row_orbits[row]] * vectors[np.searchsorted(fixed.own, fixed.part[row])] ** 2
        for value, vector in zip(spectrum, vectors.T, strict=True):
            if (np.abs(seen - value) <= tolerance).any():
                continue
            checkpoint(_STAGE)
            component = fixed.component(fixed.subspace(vector, random, total), total)
            found = np.linalg.eigvalsh((component.operator @ values).reshape(component.size, -1))
            repeats = np.count_nonzero(np.abs(found - value) <= tolerance)
            covered += shares[np.abs(spectrum - value) <= tolerance].sum() * component.size / max(repeats, 1)
            seen = np.concatenate([seen, found])
            yield component
        if covered > len(labels) - 0.5:
            return
