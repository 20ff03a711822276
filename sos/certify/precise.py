"""A small conic program as a dense table of integers, which is what the solver in high precision takes."""

from collections.abc import Iterator

import numpy as np

from sos.algebra.numbers import ZERO, Rational
from sos.budget import Pace, afford
from sos.certify.rounding import Rounding
from sos.conic import integers
from sos.conic.program import ConicProgram
from sos.conic.sdp import distinct
from sos.relaxation.relaxation import Relaxation
from sos.solvers.precise import Precise
from sos.solvers.run import Proceed

MAX_MOMENTS = 4000
_TINY_ROWS, _TINY_MOMENTS, _TINY_TABLE = 60, 260, 6e5
WORK_PER_SECOND = 1e7  # in a whole solve
_SETUP_SHARE = 0.25  # of that time, which the table and the first change of coordinates take
_BYTES_PER_NUMBER = 500  # in the table, with the copies that a product makes


def is_tiny(relaxation: Relaxation) -> bool:
    """Whether exact linear algebra on it takes only hundredths of a second."""
    if relaxation.matrix_size > _TINY_ROWS or relaxation.moment_count > _TINY_MOMENTS:
        return False
    return relaxation.moment_count * relaxation.tables.blocks.cell_count <= _TINY_TABLE


def precise_work(dimension: float, cells: float) -> float:
    """About the number of products in one change of coordinates in high precision."""
    return min(dimension, cells / 2) ** 2 * cells


def read_moments(program: ConicProgram) -> np.ndarray:
    return distinct(
        np.concatenate([[0], program.cells.moment, program.equations.moment, program.cost_moments])
    )


def work_of(program: ConicProgram) -> float:
    """At most, without any elimination."""
    return precise_work(len(read_moments(program)), program.blocks.cell_count)


def work_on(rounding: Rounding) -> float:
    """Counting only the directions that the equations leave."""
    if len(read_moments(rounding.program)) > MAX_MOMENTS:
        return np.inf
    equations, moments = rounding.view.equalities[0].shape
    return precise_work(moments - equations, rounding.program.blocks.cell_count)


class DenseForm:
    """Attributes:
    functionals: a basis of those with B y = 0 and y[0] = 0, less the ones that no block reads.
    flats: their blocks, times `scale`.
    offset: one with B y = 0 and y[0] > 0, if there is any.
    """

    def __init__(self, rounding: Rounding) -> None:
        program = self.program = rounding.program
        blocks, read = program.blocks, read_moments(program)
        self._seconds, (coefficients, self.scale) = work_on(rounding) / WORK_PER_SECOND, program.cleared
        numbers = min(len(read), blocks.cell_count) * blocks.cell_count
        afford("high precision", _SETUP_SHARE * self._seconds, _BYTES_PER_NUMBER * numbers)
        tables = []
        for entries, width in ((program.equations, program.free_count), (program.cells, len(blocks.upper))):
            tables.append(np.zeros((len(read), width), coefficients.dtype))
            np.add.at(
                tables[-1], (np.searchsorted(read, entries.moment), entries.row), coefficients[entries.term]
            )
        basis = integers.combinations(np.eye(len(read), dtype=np.int64), tables[0])
        offsets = basis[basis[:, 0] != 0][:1]
        basis = np.vstack([integers.combinations(basis, basis[:, :1]), offsets * np.sign(offsets[:, :1])])
        upper, count = integers.product(basis, tables[1]), len(basis) - len(offsets)
        chosen = np.append(integers.independent(upper[:count]), np.arange(count, len(basis)))
        flats = upper[chosen][:, blocks.mirrored(np.arange(len(blocks.upper)))]
        functionals = np.zeros((len(chosen), program.moment_count), basis.dtype)
        functionals[:, read], count = basis[chosen], len(chosen) - len(offsets)
        self.functionals, self.flats = functionals[:count], flats[:count]
        self.offset = functionals[-1] if len(offsets) else None
        self._first = (
            flats[-1].astype(object) * Rational(1, int(functionals[-1, 0])) if len(offsets) else flats[:0]
        )

    def rounds(self, run: Precise, proceed: Proceed, count: int) -> Iterator[int]:
        """Advance by about six digits at a time, while there is progress and time."""
        pace = Pace(self._seconds / count)
        for number in range(1, count + 1):
            if not (proceed() and pace.allows_step()):
                return
            with pace:
                has_advanced = run.advance(1e-6, proceed)
            if not has_advanced:
                return
            yield number

    def start(self, radius: float) -> Precise:
        """On the program itself. Its Gram matrices are in the program's units, and its gaps times `scale`."""
        program = self.program
        afford("high precision", _SETUP_SHARE * self._seconds)
        costs = self.functionals[:, program.cost_moments].astype(object) @ (program.cost * self.scale)
        return Precise(program.blocks, np.vstack([self._first, self.flats]), costs + ZERO, radius)

    def bound(self, gram: np.ndarray) -> Rational:
        assert self.offset is not None
        return self.program.value(self.offset) - sum(self._first * gram, ZERO) / self.scale

    def moments(self, weights: np.ndarray) -> np.ndarray:
        """At the solver's point."""
        assert self.offset is not None
        scaled = integers.cleared(np.append(weights[0], weights[1:] * int(self.offset[0])))[0]
        functional = integers.product(scaled[None], np.vstack([self.offset, self.functionals]))[0].astype(
            object
        )
        return functional * Rational(1, functional[0])
