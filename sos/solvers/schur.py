"""The Newton system of the interior-point method: H = A' (W x W) A, bordered by the equalities."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from sos.budget import afford, checkpoint
from sos.conic.sdp import SDP, spans
from sos.solvers.frontal import Frontal
from sos.solvers.saddle import Solve

_DENSE_SIZE, _MAX_DENSE_SIZE = 400, 6000
_MAX_WIDTH = 2500
_BYTES_PER_ENTRY = 40
_CHUNK = 500_000  # floats in the products of one batch
_LEAST_RANGE = 8  # moments whose products are formed at once, however large the block
_MAX_KEPT_PLACES = 10_000_000  # more are worked out afresh at each step
_REGULARISATION = 1e-15
_STAGE = "the Newton system"


@dataclass(frozen=True, eq=False)
class _Batch:
    """Blocks of one stack that read about as many moments. A_kj is block k's matrix of its j-th moment."""

    stack: int
    members: np.ndarray  # (K,) places in the stack
    moments: np.ndarray  # (K, m), padded with moment 0, whose matrices are then zero
    by_row: list[sparse.csr_array]  # A_kj[a, b] at ((k, a, j), (k, b)), for one range of j each
    by_moment: sparse.csr_array  # A_kj[a, b] at ((k, j), (k, a, b))

    def products(self, scaling: np.ndarray) -> np.ndarray:
        """<A_ki, W_k A_kj W_k> as a flat (K, m, m) array."""
        weights, count = scaling[self.members], len(self.members)
        size, parts = weights.shape[1], []
        for by_row in self.by_row:
            checkpoint(_STAGE)
            half = (by_row @ weights.reshape(-1, size)).reshape(count, size, -1)
            full = (weights @ half).reshape(count, size, -1, size).transpose(0, 1, 3, 2)
            parts.append(self.by_moment @ full.reshape(count * size * size, -1))
        return (parts[0] if len(parts) == 1 else np.hstack(parts)).ravel()


def _batches(sdp: SDP) -> list[_Batch]:
    found, total = [], len(sdp.cost)
    for stack, (first, count, size) in enumerate(sdp.blocks.runs):
        start = int(sdp.blocks.cell_starts[first])
        entries = sdp.operator[start : start + count * size * size].tocoo()
        block, cell = np.divmod(entries.row.astype(np.int64), size * size)
        pairs, pair = np.unique(block * total + entries.col, return_inverse=True)
        widths = np.bincount(pairs // total, minlength=count)
        local = pair - (np.cumsum(widths) - widths)[block]
        bounds = np.searchsorted(block, np.arange(count + 1))
        # The classes are finer where padding is costly.
        classes = np.frexp(widths ** (4.0 if widths @ widths > _CHUNK else 1.0))[1]
        for level in np.unique(classes[widths > 0]):
            similar = np.flatnonzero(classes == level)
            width = int(widths[similar].max())
            step = max(1, _CHUNK // (width * max(width, size * size)))
            for members in np.split(similar, range(step, len(similar), step)):
                k, chosen = spans(bounds[members], bounds[members + 1] - bounds[members])
                j, values = local[chosen], entries.data[chosen]
                a, b = np.divmod(cell[chosen], size)
                moments = np.zeros((len(members), width), np.int64)
                moments[k, j] = entries.col[chosen]
                rows = len(members) * size
                span, by_row = max(_LEAST_RANGE, _CHUNK // (rows * size)), []
                for low in range(0, width, span):
                    checkpoint(_STAGE)
                    length = min(span, width - low)
                    own = slice(None) if length == width else np.flatnonzero(j // span == low // span)
                    places = (k[own] * size + a[own]) * length + j[own] - low, k[own] * size + b[own]
                    by_row.append(sparse.csr_array((values[own], places), (rows * length, rows)))
                by_moment = sparse.csr_array(
                    (values, (k * width + j, (k * size + a) * size + b)), (len(members) * width, rows * size)
                )
                found.append(_Batch(stack, members, moments, by_row, by_moment))
    return found


def is_stored_densely(moments: int, entries: float, widest: int) -> bool:
    """Given the entries that the blocks add to the Newton system, and the most moments that one reads."""
    is_full = entries > moments**2 or 3 * widest > moments
    return moments <= (_MAX_DENSE_SIZE if is_full else _DENSE_SIZE)


class Schur:
    def __init__(self, sdp: SDP) -> None:
        self.equalities, self.count = sdp.equalities, len(sdp.cost)
        afford(_STAGE, 2e-7 * sdp.operator.nnz, 100 * sdp.operator.nnz)
        self.batches = _batches(sdp)
        cells = sum(batch.moments.size * batch.moments.shape[1] for batch in self.batches)
        widest = max((batch.moments.shape[1] for batch in self.batches), default=0)
        is_dense = is_stored_densely(self.count, cells, widest)
        self.system = (_DenseSystem if is_dense else _SparseSystem)(self.batches, sdp.equalities)

    def factor(self, scalings: list[np.ndarray]) -> Solve:
        """A solver for [[H, B'], [B, 0]], given the stacks of W. It is regularised, so refine its answers."""
        storage, diagonal = np.zeros(self.system.storage), np.zeros(self.count)
        for batch, places in zip(self.batches, self.system.places, strict=True):
            values = batch.products(scalings[batch.stack])
            np.add.at(storage, places, values)
            np.add.at(diagonal, batch.moments, np.einsum("kii->ki", values.reshape(*batch.moments.shape, -1)))
        inner = 1 / np.sqrt(np.where(diagonal > 0, diagonal, diagonal.max()))
        scale = np.concatenate([inner, 1 / np.sqrt(self.equalities.power(2) @ inner**2)])
        ridge = _REGULARISATION * np.where(np.arange(len(scale)) < self.count, 1.0, -10.0)
        afford(_STAGE, self.system.seconds)
        return self.system.factor(storage, scale, ridge)


class _DenseSystem:
    def __init__(self, batches: list[_Batch], equalities: sparse.csr_array) -> None:
        self.batches, self.count, size = batches, equalities.shape[1], sum(equalities.shape)
        self.seconds = 2.2e-11 * size**3 + 1e-8 * size**2
        afford(_STAGE, self.seconds, 16 * size**2 + 24 * self.count**2)
        self.border, self.storage = equalities.toarray(), self.count**2
        entries = sum(batch.moments.size * batch.moments.shape[1] for batch in batches)
        self._kept = list(map(self._places, batches)) if entries <= _MAX_KEPT_PLACES else None

    def _places(self, batch: _Batch) -> np.ndarray:
        return (batch.moments[:, :, None] * self.count + batch.moments[:, None, :]).ravel()

    @property
    def places(self) -> Iterable[np.ndarray]:
        return self._kept or map(self._places, self.batches)

    def factor(self, storage: np.ndarray, scale: np.ndarray, ridge: np.ndarray) -> Solve:
        border = self.border
        matrix = storage.reshape(border.shape[1], -1)
        system = np.block([[matrix, border.T], [border, np.zeros((len(border),) * 2)]])
        system *= scale
        system *= scale[:, None]
        system[np.diag_indices_from(system)] += ridge
        factors, pivots, _ = linalg.lapack.dgetrf(system.T, overwrite_a=True)
        return lambda right: scale * linalg.lapack.dgetrs(factors, pivots, scale * right)[0]


class _SparseSystem:
    """Adding B' D B to H changes no solution, and makes H definite where only equations read a moment."""

    def __init__(self, batches: list[_Batch], equalities: sparse.csr_array) -> None:
        self.equalities, (rows, self.count) = equalities, equalities.shape
        lengths = np.diff(equalities.indptr)
        self.equations, members = [], [batch.moments for batch in batches]
        sizes = np.concatenate([lengths + 1.0, *(np.full(*part.shape) for part in members)])
        cells = float(sizes @ sizes)
        afford(
            _STAGE, 1e-8 * cells + 1e-6 * sizes.sum(), 4 * cells + 16 * sizes.max() ** 2 + 150 * sizes.sum()
        )
        for length in np.unique(lengths):
            chosen = np.flatnonzero(lengths == length)
            entries = equalities.indptr[chosen, None] + np.arange(length)
            self.equations.append((chosen, equalities.data[entries]))
            members.append(np.column_stack([equalities.indices[entries], self.count + chosen]))
        widths = np.concatenate([np.full(*part.shape) for part in members])
        unknowns = np.concatenate([part.ravel() for part in members])
        elements = sparse.csr_array(
            (np.ones(len(unknowns)), (np.repeat(np.arange(len(widths)), widths), unknowns)),
            shape=(len(widths), self.count + rows),
        )
        self.frontal = Frontal(elements.sign(), self.count)
        self.seconds = self.frontal.seconds
        afford(_STAGE, self.seconds, self.frontal.bytes + 4 * cells + 16 * sizes.max() ** 2)
        places = [self.frontal.places(part) for part in members]
        self.places, self.equation_places = places[: len(batches)], places[len(batches) :]
        self.diagonal = self.frontal.places(np.arange(self.count + rows)[:, None])
        self.storage = self.frontal.storage

    def factor(self, storage: np.ndarray, scale: np.ndarray, ridge: np.ndarray) -> Solve:
        count, weights = self.count, scale[self.count :] ** 2
        for (rows, data), places in zip(self.equations, self.equation_places, strict=True):
            values = np.zeros((len(rows), data.shape[1] + 1, data.shape[1] + 1))
            values[:, :-1, :-1] = (weights[rows, None] * data)[:, :, None] * data[:, None, :]
            values[:, -1, :-1] = values[:, :-1, -1] = data
            np.add.at(storage, places, values.ravel())
        storage[self.diagonal] += ridge / scale**2
        solve = self.frontal.factor(storage)
        return lambda right: solve(
            np.concatenate([right[:count] + (weights * right[count:]) @ self.equalities, right[count:]])
        )


def is_cheap(sdp: SDP, memory: int) -> bool:
    """Whether the Newton system is small. It is dense on the moments that any one block or equation reads."""
    operator = sdp.operator
    by_block = sparse.csr_array(
        (np.ones(operator.nnz, bool), operator.indices.copy(), operator.indptr[sdp.blocks.cell_starts]),
        shape=(len(sdp.blocks.sizes), len(sdp.cost)),
    )
    by_block.sum_duplicates()
    widths = np.concatenate([np.diff(by_block.indptr), np.diff(sdp.equalities.indptr)]).astype(float)
    return bool(widths.max() <= _MAX_WIDTH and _BYTES_PER_ENTRY * (widths @ widths) <= memory)
