"""A semidefinite program as arrays: all that a solver ever sees.

    moment side:  minimise cost' y   with  A y PSD  and  B y = (1, 0, ..., 0)
    Gram side:    maximise mu[0]     with  S PSD    and  A' S + B' mu = cost

A block-diagonal matrix such as A y or S is one flat vector: each block in full, row by row.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse


def distinct(values: np.ndarray) -> np.ndarray:
    """Of integers from 0, in order. `np.unique` hashes them, which is many times slower on millions."""
    ordered = np.sort(values, axis=None)
    return ordered[np.diff(ordered, prepend=-1) != 0]


def spans(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranges with these starts and lengths, end to end: each entry's range, and the entry."""
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]


def _joined(pairs: Iterator[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    first, second = zip((np.zeros(0, np.int32),) * 2, *pairs, strict=True)
    return np.concatenate(first, axis=None), np.concatenate(second, axis=None)


@dataclass(frozen=True, eq=False)
class Blocks:
    """The shape of a block-diagonal matrix. Blocks of one size are neighbours, and form a stack."""

    sizes: np.ndarray

    @cached_property
    def cell_starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.sizes.astype(np.int64) ** 2)])

    @cached_property
    def row_starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.sizes, dtype=np.int64)])

    @property
    def cell_count(self) -> int:
        return int(self.cell_starts[-1])

    @property
    def row_count(self) -> int:
        return int(self.row_starts[-1])

    @cached_property
    def runs(self) -> list[tuple[int, int, int]]:
        """(first block, number of blocks, size) of each stack."""
        firsts = np.flatnonzero(np.diff(self.sizes, prepend=-1))
        counts = np.diff(firsts, append=len(self.sizes))
        return list(zip(firsts.tolist(), counts.tolist(), self.sizes[firsts].tolist(), strict=True))

    def stacks(self, flat: Any) -> Iterator[Any]:
        """Views of shape (blocks, size, size) into a flat matrix."""
        for first, count, size in self.runs:
            start = int(self.cell_starts[first])
            yield flat[start : start + count * size * size].reshape(count, size, size)

    def row_stacks(self, rows: Any) -> Iterator[Any]:
        """Views of shape (blocks, size, ...) into an array with one entry for each row."""
        for first, count, size in self.runs:
            start = int(self.row_starts[first])
            yield rows[start : start + count * size].reshape(count, size, *rows.shape[1:])

    def matrices(self, flat: Any) -> Iterator[Any]:
        for stack in self.stacks(flat):
            yield from stack

    @cached_property
    def diagonal(self) -> np.ndarray:
        """The flat position of each row's diagonal cell."""
        block = np.repeat(np.arange(len(self.sizes)), self.sizes)
        within = np.arange(self.row_count) - self.row_starts[block]
        return self.cell_starts[block] + within * (self.sizes[block] + 1)

    def _pairs(self) -> Iterator[tuple[slice, int, np.ndarray, np.ndarray]]:
        """For each stack: its blocks, their size, and the i <= j of one block's cells, row by row."""
        for first, count, size in self.runs:
            lengths = np.arange(size, 0, -1, dtype=np.int32)
            i = np.repeat(size - lengths, lengths)
            j = np.arange(len(i), dtype=np.int32) - np.repeat(
                np.cumsum(lengths, dtype=np.int32) - size, lengths
            )
            yield slice(first, first + count), size, i, j

    def sides(self) -> tuple[np.ndarray, np.ndarray]:
        """The two rows of each cell (i, j) with i <= j."""
        starts = self.row_starts[:, None].astype(np.int32)
        return _joined((starts[blocks] + i, starts[blocks] + j) for blocks, _, i, j in self._pairs())

    @cached_property
    def _triangles(self) -> tuple[np.ndarray, np.ndarray]:
        starts = self.cell_starts[:, None].astype(np.int32)
        return _joined((starts[k] + (i * n + j), starts[k] + (j * n + i)) for k, n, i, j in self._pairs())

    @property
    def upper(self) -> np.ndarray:
        """The flat position of each of those cells."""
        return self._triangles[0]

    @property
    def lower(self) -> np.ndarray:
        """The flat position of each one's mirror image."""
        return self._triangles[1]

    def mirrored(self, cells: np.ndarray) -> np.ndarray:
        """The flat symmetric matrix with these upper cells."""
        flat = np.empty(self.cell_count, cells.dtype)
        flat[self.upper] = flat[self.lower] = cells
        return flat

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        """Each block's part of an array with one entry for each row."""
        return np.split(rows, self.row_starts[1:])[:-1]

    def locate(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The block of each flat position, and its row and column within that block."""
        block = np.searchsorted(self.cell_starts, cells, side="right") - 1
        i, j = np.divmod(cells - self.cell_starts[block], self.sizes[block])
        return block, i, j

    def identity(self) -> np.ndarray:
        flat = np.zeros(self.cell_count)
        flat[self.diagonal] = 1
        return flat

    def symmetrised(self, flat: Any, xp: Any = np) -> Any:
        """Here and in `outer`, `xp` is the namespace of the arrays."""
        mean = xp.empty_like(flat)
        for stack, target in zip(self.stacks(flat), self.stacks(mean), strict=True):
            xp.add(stack, stack.mT, out=target)
        mean /= 2
        return mean

    def outer(self, rows: Any, xp: Any = np) -> Any:
        """The flat matrix whose cell (i, j) is rows[i] * rows[j]."""
        flat = xp.empty(self.cell_count, dtype=xp.result_type(rows, xp.float32), device=rows.device)
        for stack, part in zip(self.stacks(flat), self.row_stacks(rows), strict=True):
            xp.multiply(part[:, :, None], part[:, None, :], out=stack)
        return flat


@dataclass(frozen=True, eq=False)
class SDP:
    cost: np.ndarray  # (m,)
    blocks: Blocks
    operator: sparse.csr_array  # A, (cells, m)
    equalities: sparse.csr_array  # B, (p, m); row 0 is the normalisation; rows may be dependent

    @property
    def right_side(self) -> np.ndarray:
        return np.eye(1, self.equalities.shape[0])[0]

    def with_cost(self, cost: np.ndarray) -> SDP:
        return replace(self, cost=cost)

    def margin_program(self) -> SDP:
        """Maximise t <= 1 with A y - t I PSD. The last moment is t, and the last block is 1 - t.

        A positive optimum gives an interior point, a negative one a refutation, and zero a forced kernel.
        """
        count = len(self.cost)
        shift = sparse.csr_array(-self.blocks.identity()[:, None])
        cap = sparse.csr_array(([1.0, -1.0], ([0, 0], [0, count])), shape=(1, count + 1))
        operator = sparse.vstack([sparse.hstack([self.operator, shift], format="csr"), cap], format="csr")
        equalities = self.equalities.copy()
        equalities.resize(equalities.shape[0], count + 1)
        return SDP(
            -np.eye(1, count + 1, count)[0], Blocks(np.append(self.blocks.sizes, 1)), operator, equalities
        )

    def gram_margin_program(self) -> SDP:
        """Maximise t with S - t I PSD and s >= t, where A' S + B' mu = s * cost and the trace is capped.

        The multipliers are the value, t and mu[1:]. The blocks are S - t I, then s - t unless the cost is
        constant, then the room under the cap. The moments are 1, y[1:] and an upper bound on t. Both
        sides have interior points.
        """
        gain = [sparse.csr_array(-self.cost[None, 1:])] * bool(self.cost[1:].any())
        operator, blocks = (
            sparse.vstack([self.operator[:, 1:], *gain]),
            Blocks(np.append(self.blocks.sizes, [1] * len(gain)).astype(int)),
        )
        identity, one = blocks.identity(), sparse.csr_array([[1.0]])
        trace, shift = (
            sparse.csr_array(identity[:, None] / blocks.row_count),
            sparse.csr_array([identity @ operator]),
        )
        cells = sparse.block_array([[None, operator, trace], [0 * one, None, one]], format="csr")
        rows = [[one, None, None], [-one, shift, one], [None, self.equalities[1:, 1:], None]]
        cost = np.eye(1, len(self.cost) + 1, len(self.cost))[0]
        cells.eliminate_zeros()
        return SDP(cost, Blocks(np.append(blocks.sizes, 1)), cells, sparse.block_array(rows, format="csr"))


@dataclass(frozen=True, eq=False)
class Iterate:
    """What a solver proposes. Neither side need be feasible, and nothing here is a proof."""

    moments: np.ndarray  # y
    gram: np.ndarray  # S, flat
    multipliers: np.ndarray  # mu

    @property
    def bound(self) -> float:
        return float(self.multipliers[0])

    def without_margin(self) -> Iterate:
        """An iterate of `margin_program` as one of the program itself with zero cost."""
        multipliers = self.multipliers.copy()
        multipliers[0] += self.gram[-1]
        return Iterate(self.moments[:-1], self.gram[:-1], multipliers)
