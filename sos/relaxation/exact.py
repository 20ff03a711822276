"""A small relaxation in integers, with its Gram matrices confined to a face of the cone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sos.algebra import Rational
from sos.check.psd import integers_are_psd
from sos.conic import integers
from sos.conic.sdp import Blocks
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.tables import Tables

Bases = list[np.ndarray]  # for each block, rows of integer coefficients on its monomials

MAX_MOMENTS = 4000
QUICK_WORK, MAX_WORK = 2e7, 2.5e8  # for which high precision takes about a second, and half a minute


def is_tiny(relaxation: Relaxation) -> bool:
    """Whether exact linear algebra on it takes only hundredths of a second."""
    if relaxation.matrix_size > 60 or relaxation.moment_count > 260:
        return False
    return relaxation.moment_count * relaxation.tables.blocks.cell_count <= 6e5


class IntegerMaps:
    """A relaxation's linear maps. The blocks' are multiplied by `scale`, and the cost by `cost_scale`."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._coefficients, self.scale = integers.cleared(tables.coefficients)
        cost, self.cost_scale = integers.cleared(tables.system.cost.exact)
        self.cost = np.zeros(tables.moment_count, cost.dtype)
        self.cost[tables.cost_moments] = cost

    def matrices(self, functional: np.ndarray) -> list[np.ndarray]:
        """The blocks of one functional."""
        tables, cells = self.tables, self.tables.cells
        upper = np.zeros(len(tables.upper), object)
        np.add.at(upper, cells.row, self._coefficients[cells.term] * functional.astype(object)[cells.moment])
        flat = np.empty(tables.blocks.cell_count, object)
        flat[tables.upper] = flat[tables.lower] = upper
        return list(tables.blocks.matrices(flat))

    def stacks(self, moments: range) -> list[np.ndarray]:
        """For each block, the matrices of these moments."""
        tables, cells = self.tables, self.tables.cells
        chosen = (moments.start <= cells.moment) & (cells.moment < moments.stop)
        dense = np.zeros((len(moments), tables.blocks.cell_count), self._coefficients.dtype)
        places = cells.moment[chosen] - moments.start, tables.upper[cells.row[chosen]]
        np.add.at(dense, places, self._coefficients[cells.term[chosen]])
        dense[:, tables.lower] = dense[:, tables.upper]
        parts = np.split(dense, tables.blocks.cell_starts[1:-1], axis=1)
        return [part.reshape(-1, n, n) for part, n in zip(parts, tables.blocks.sizes, strict=False)]

    @cached_property
    def functionals(self) -> np.ndarray:
        """A basis of those that meet the equations."""
        tables, entries = self.tables, self.tables.equations
        equations = np.zeros((tables.moment_count, int(tables.equation_starts[-1])), self._coefficients.dtype)
        np.add.at(equations, (entries.moment, entries.row), self._coefficients[entries.term])
        return integers.combinations(np.eye(tables.moment_count, dtype=np.int64), equations)

    def cost_of(self, functionals: np.ndarray) -> np.ndarray:
        return integers.product(functionals, self.cost[:, None])[:, 0]


@dataclass(frozen=True, eq=False)
class ExactProgram:
    """Gram matrices U' W U, where U is each block's entry of `bases`. The blocks here are those of W."""

    maps: IntegerMaps
    bases: Bases

    @staticmethod
    def on_rows(maps: IntegerMaps, kept: np.ndarray | None = None) -> ExactProgram:
        """With the monomials of a mask as the bases; by default all."""
        blocks = maps.tables.blocks
        masks = np.split(np.ones(blocks.row_count, bool) if kept is None else kept, blocks.row_starts[1:])
        return ExactProgram(maps, [np.eye(len(mask), dtype=np.int64)[mask] for mask in masks[:-1]])

    @cached_property
    def used(self) -> list[int]:
        """The numbers of the blocks that are not empty."""
        return [k for k, basis in enumerate(self.bases) if len(basis)]

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks(np.array([len(self.bases[k]) for k in self.used], np.int64))

    def narrowed(self, bases: Bases) -> ExactProgram:
        """The face of this face that is given by a basis for each of its own blocks."""
        combined = list(self.bases)
        for k, basis in zip(self.used, bases, strict=True):
            combined[k] = integers.product(basis, combined[k])
        return replace(self, bases=combined)

    @property
    def work(self) -> int:
        """About the number of products in one change of coordinates in high precision."""
        cells = self.blocks.cell_count
        return min(self.maps.tables.moment_count, cells // 2) ** 2 * cells

    @cached_property
    def operator(self) -> np.ndarray:
        """`flats` of each moment by itself."""
        moments, rows = range(self.maps.tables.moment_count), []
        for start in moments[::300]:
            count = len(batch := moments[start : start + 300])
            stacks = self.maps.stacks(batch)
            parts = [integers.congruent(stacks[k], self.bases[k]).reshape(count, -1) for k in self.used]
            rows.append(np.hstack([np.zeros((count, 0), np.int64), *parts]))
        return np.vstack(rows)

    def flats(self, functionals: np.ndarray) -> np.ndarray:
        """U M U' as a flat matrix, for the blocks M of each functional."""
        return integers.product(functionals, self.operator)

    def matrices(self, functional: np.ndarray) -> list[np.ndarray]:
        """The same for one functional, block by block, and without the dense operator."""
        whole = self.maps.matrices(functional)
        return [integers.congruent(whole[k][None], self.bases[k])[0] for k in self.used]

    def is_definite_at(self, functional: np.ndarray) -> bool:
        matrices = self.matrices(functional)
        return all(
            integers_are_psd(part) and len(integers.independent(part)) == len(part) for part in matrices
        )

    def cost_value(self, functional: np.ndarray) -> Rational:
        """E[cost], for the functional scaled to E[1] = 1."""
        total = int(self.maps.cost_of(functional[None])[0])
        return Rational(total, self.maps.cost_scale * int(functional[0]))
