"""Drop the rows that no Gram matrix can use.

If a monomial is not in the cost and only diagonal cells produce it, all with one sign, those cells are 0,
and so are their rows. If only one multiple of an equality produces it, that multiplier is 0. Repeating this
reaches half the Newton polytope and goes beyond it (Loefberg, "Pre- and post-processing sum-of-squares
programs in practice"). Every proof survives. Pseudo-expectations do not: what is left has fewer conditions.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from sos.algebra.numbers import ZERO
from sos.budget import afford, checkpoint
from sos.conic import integers
from sos.conic.echelon import Row
from sos.conic.program import ConicProgram
from sos.conic.sdp import distinct
from sos.relaxation.relaxation import Relaxation

_POSITIVE, _NEGATIVE, _OFF_DIAGONAL, _EQUATION = range(4)  # the ways in which a moment is read
_SECONDS_PER_ENTRY, _BYTES_PER_ENTRY = 3e-7, 100


@dataclass(frozen=True, eq=False)
class Round:
    """Moments whose coefficients were compared at once. All numbers refer to the unpruned tables."""

    moments: np.ndarray  # read only by diagonal cells,
    signs: np.ndarray  # with these signs
    rows: np.ndarray  # which were dropped
    loose: np.ndarray  # read only by one equation each,
    equations: np.ndarray  # namely these


@dataclass(frozen=True, eq=False)
class FacialStep:
    """A functional that is PSD on `program`, or on the rows of a mask. It is None if it seems irrational."""

    program: ConicProgram
    functional: np.ndarray | None
    rows: np.ndarray | None = None

    def matrices(self, functional: np.ndarray) -> Iterable[np.ndarray]:
        matrices = self.program.matrices(functional)
        if self.rows is None:
            return matrices
        return (
            a[np.ix_(mask, mask)]
            for a, mask in zip(matrices, self.program.blocks.split(self.rows), strict=True)
        )


class RowPruning:
    """Attributes:
    rounds: the argument, in order.
    rows, equations: masks of those that are left.
    unreachable: moments of the cost whose coefficient nothing left can match, so that there is no bound.
    """

    def __init__(self, program: ConicProgram) -> None:
        self.program, self.rounds = program, list[Round]()
        self._list_readers(program)
        self._alive = np.ones(self._reads.shape[0], bool)
        self.rows = np.ones(program.blocks.row_count, bool)
        self.equations = self._alive[len(self._left) :]
        self._counts = np.bincount(self._reads.indices, minlength=4 * program.moment_count).reshape(-1, 4)
        self._protected = np.zeros(program.moment_count, bool)
        self._protected[program.cost_moments] = self._protected[0] = True
        changed = np.arange(program.moment_count)
        while len(changed):
            checkpoint("pruning")
            changed = self._compare(changed[~self._protected[changed]])
        counts, wanted = self._counts[program.cost_moments], program.cost > 0
        able = counts[:, _OFF_DIAGONAL:].any(axis=1) | np.where(wanted, *counts.T[:2]).astype(bool)
        self.unreachable = program.cost_moments[~able & (program.cost_moments != 0)]

    def _list_readers(self, program: ConicProgram) -> None:
        """A reader is a cell or, numbered after the cells, an equation."""
        cells, equations = program.cells, program.equations
        entries = len(cells.row) + len(equations.row)
        afford("pruning", _SECONDS_PER_ENTRY * entries, _BYTES_PER_ENTRY * entries)
        self._left, right = program.blocks.sides()
        signs = np.where(program.coefficients > 0, _POSITIVE, _NEGATIVE)
        ways = np.where((self._left == right)[cells.row], signs[cells.term], _OFF_DIAGONAL)
        count = len(right)
        readers = np.concatenate([cells.row, count + equations.row])
        moments = np.concatenate([cells.moment, equations.moment]).astype(np.int64)
        codes = 4 * moments + np.concatenate([ways, np.full(len(equations.row), _EQUATION)])
        total = count + program.free_count
        self._reads = _table(readers, codes, (total, 4 * program.moment_count))
        self._readers = _table(moments, readers, (program.moment_count, total))
        rows = np.concatenate([self._left, right])
        self._cells = _table(rows, np.tile(np.arange(count), 2), (program.blocks.row_count, count))

    def _compare(self, moments: np.ndarray) -> np.ndarray:
        """Drop what these moments rule out, and give the moments that lost a reader."""
        positive, negative, off_diagonal, equation = self._counts[moments].T
        one_sign = ((positive > 0) != (negative > 0)) & (off_diagonal + equation == 0)
        loose = moments[(positive + negative + off_diagonal == 0) & (equation == 1)]
        if not one_sign.any() and not len(loose):
            return moments[:0]
        rows = self._left[self._live(self._readers[moments[one_sign]].indices)]
        equations, first = np.unique(self._live(self._readers[loose].indices), return_index=True)
        signs = np.where(positive[one_sign] > 0, 1, -1)
        self.rounds.append(Round(moments[one_sign], signs, rows, loose[first], equations - len(self._left)))
        self.rows[rows] = False
        dropped = np.concatenate([self._live(distinct(self._cells[rows].indices)), equations])
        self._alive[dropped] = False
        codes = self._reads[dropped].indices
        np.subtract.at(self._counts.reshape(-1), codes, 1)
        return distinct(codes // 4)

    def _live(self, readers: np.ndarray) -> np.ndarray:
        return readers[self._alive[readers]]

    @cached_property
    def _dropped(self) -> dict[int, Row]:
        entries = self.program.equations
        return self.program.rows(entries.select(~self.equations[entries.row]))

    def completed(self, values: np.ndarray, rounds: int | None = None) -> np.ndarray:
        """Set the moments that only a dropped equation read so that it holds, and clear the denominators."""
        values = values.astype(object)
        for past in reversed(self.rounds[:rounds]):
            checkpoint("pruning")
            for moment, number in zip(past.loose.tolist(), past.equations.tolist(), strict=True):
                if slope := (row := self._dropped.get(number, {})).get(moment):
                    values[moment] -= sum((value * values[k] for k, value in row.items()), ZERO) / slope
        integral, used = np.zeros(len(values), object), np.flatnonzero(values)
        integral[used] = integers.cleared(values[used])[0].tolist()
        return integral

    def steps(self) -> list[FacialStep]:
        """The rounds as functionals, and last a ray if a term of the cost is out of reach."""
        program, kept, steps = self.program, np.ones(len(self.rows), bool), []

        def add(moments: np.ndarray, signs: np.ndarray, rounds: int | None) -> None:
            if len(moments):
                values = np.zeros(program.moment_count, np.int64)
                values[moments] = signs
                steps.append(FacialStep(program, self.completed(values, rounds), kept.copy()))

        for number, past in enumerate(self.rounds):
            add(past.moments, past.signs, number)
            kept[past.rows] = False
        beyond = np.isin(program.cost_moments, self.unreachable[:1])
        add(self.unreachable[:1], np.where(program.cost[beyond] > 0, -1, 1), None)
        return steps


class Pruning(RowPruning):
    """Of a relaxation, whose layout then shrinks."""

    def __init__(self, relaxation: Relaxation) -> None:
        super().__init__(relaxation.tables.program)
        self.original = relaxation

    def relaxation(self) -> Relaxation:
        """What is left; the original itself if that is everything."""
        original, tables = self.original, self.original.tables
        if not self.rounds:
            return original
        masks = np.split(self.rows, tables.blocks.row_starts[1:-1])
        blocks = [
            part if kept.all() else part.on(kept) for part, kept in zip(tables.parts, masks, strict=False)
        ]
        masks = np.split(self.equations, tables.equation_starts[1:-1])
        equations = [
            replace(equation, multiples=equation.multiples[kept])
            for equation, kept in zip(original.layout.equations, masks, strict=False)
        ]
        blocks = [block for block in blocks if len(block.basis)]
        layout = replace(original.layout, blocks=blocks, equations=equations)
        return Relaxation(original.system, original.degree, layout)


def prune(relaxation: Relaxation) -> Relaxation:
    """A relaxation with the same proofs of bounds and refutations, and often far fewer rows."""
    return relaxation if relaxation.system.is_bounded else Pruning(relaxation).relaxation()


def _table(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """For each row the list of its distinct columns."""
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)
