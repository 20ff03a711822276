"""Round either side of a conic program, and repair it so that its equations hold exactly.

On the Gram side, each equation's residual moves into its home: a plain cell, which occurs in that equation
alone. Equations with no home are met first, by `Pivots`. The residual of equation 0 is the bound.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sos.algebra.numbers import ONE, ZERO, Rational
from sos.budget import OverBudget, afford, checkpoint
from sos.certificate import ExactMatrix
from sos.check.psd import integers_are_psd
from sos.conic import integers
from sos.conic.pivots import Pivots
from sos.conic.program import ConicProgram, Entries
from sos.conic.view import FloatView, balanced_scales, diagonal_weights
from sos.errors import LimitError

_SECONDS_PER_NUMBER, _BYTES_PER_NUMBER = 3e-6, 300  # of rounding in rationals
_BITS = 50  # of the largest cell, when all are rounded to one fine grid


@dataclass(frozen=True, eq=False)
class ExactGram:
    """A point that meets the Gram side's equations.

    The upper cells are `unit` times `cells`, plus `values` at the places `listed`. A large matrix has
    int64 cells and lists the few fractions that it needs. Otherwise the cells are rationals.
    """

    program: ConicProgram
    cells: np.ndarray
    unit: Rational
    listed: np.ndarray
    values: np.ndarray
    free: np.ndarray
    bound: Rational

    def matrices(self) -> Iterator[ExactMatrix]:
        blocks = self.program.blocks
        sides = np.concatenate([blocks.upper[self.listed], blocks.lower[self.listed]])
        places, first = np.unique(sides, return_index=True)
        values, ends = np.tile(self.values, 2)[first], np.searchsorted(places, blocks.cell_starts).tolist()
        for k, matrix in enumerate(blocks.matrices(blocks.mirrored(self.cells))):
            if matrix.dtype == object:
                yield ExactMatrix.from_rationals(matrix)
            else:
                rows, columns = np.divmod(places[ends[k] : ends[k + 1]] - blocks.cell_starts[k], len(matrix))
                yield ExactMatrix(matrix, self.unit, rows, columns, values[ends[k] : ends[k + 1]])


class Rounding:
    """With `balance`, the units of rows and moments are fitted to the coefficients."""

    def __init__(self, program: ConicProgram, balance: bool = False) -> None:
        self.program, self.balance, blocks, cells = program, balance, program.blocks, program.cells
        self._plain = cells if len(program.coefficients) == 1 else cells.select(cells.term == 0)
        self._coupled = cells.select(np.flatnonzero(cells.term))
        self._copies = (blocks.upper != blocks.lower).astype(np.int8) + 1  # how often a cell counts
        # A diagonal cell is preferred: where there is none, an integer residual is even and can be halved.
        self._home = np.full(program.moment_count, -1, np.int32)
        self._home[self._plain.moment] = self._plain.row
        diagonal = np.flatnonzero(self._copies[self._plain.row] == 1)
        self._home[self._plain.moment[diagonal]] = self._plain.row[diagonal]
        self._housed, self._homeless = self._home >= 0, self._home < 0
        self._housed[0] = self._homeless[0] = False

    @cached_property
    def scales(self) -> np.ndarray:
        """The typical size of each moment."""
        return self._balanced[1] if self.balance else np.ones(self.program.moment_count)

    @cached_property
    def _balanced(self) -> tuple[np.ndarray, np.ndarray]:
        return balanced_scales(self.program)

    @cached_property
    def view(self) -> FloatView:
        """The program in floating point, without the equations and free numbers that depend on others."""
        kept = np.union1d(np.flatnonzero(self._housed), np.append(0, self._pivots.equations))
        columns = sparse.diags_array(self.scales, format="csr")[:, kept]
        weights = self._balanced[0] if self.balance else diagonal_weights(self.program)
        return FloatView(self.program, weights, columns, np.sort(self._free_pivots.variables))

    @cached_property
    def _variables(self) -> tuple[Entries, np.ndarray, np.ndarray]:
        """The entries, typical sizes and tiers of the free numbers, and after them of the coupled cells."""
        program, count = self.program, self.program.free_count
        entries = Entries.joined(program.equations, self._coupled.shifted(count))
        largest = np.zeros(max(count, entries.row.max(initial=0) + 1))
        np.maximum.at(
            largest, entries.row, np.abs(program.floats[entries.term]) * self.scales[entries.moment]
        )
        tiers = np.repeat([0, 2, 1], [count - program.unknowns, program.unknowns, len(largest) - count])
        return entries, 1 / np.where(largest > 0, largest, 1), tiers

    @cached_property
    def _pivots(self) -> Pivots:
        entries, sizes, tiers = self._variables
        return Pivots(self.program, entries.select(self._homeless[entries.moment]), sizes, tiers)

    @cached_property
    def _free_pivots(self) -> Pivots:
        entries = self.program.equations
        return Pivots(self.program, entries.select(entries.moment > 0), *self._variables[1:])

    def fine(self, cells: np.ndarray, free: np.ndarray) -> ExactGram | None:
        """From floats, on one grid in int64. Whether the result is still PSD is for the checker to say."""
        if not (np.isfinite(cells).all() and np.isfinite(free).all()):
            return None
        largest = max(np.abs(cells).max(initial=0), 1e-6 * np.abs(free).max(initial=0)) or 1.0
        bits = min(_BITS, 59 - self.program.blocks.row_count.bit_length())  # sums must fit 64 bits
        exponent = math.frexp(largest)[1] - bits
        even = np.array([2 * round(value) for value in np.ldexp(free, -exponent - 1).tolist()], object)
        return self.complete(
            np.rint(np.ldexp(cells, -exponent)).astype(np.int64), even, Rational(2) ** exponent
        )

    def short(self, cells: np.ndarray, free: np.ndarray | None, first: int) -> Iterator[ExactGram]:
        """PSD solutions with short numbers beside this point, on ever finer grids from 2^first down.

        Grids are in the units of `view`. Free numbers get decimals, and are solved for if not given.
        """
        blocks, count = self.program.blocks, len(self.program.cells.row) + len(self.program.equations.row)
        if free is None:
            rest = self._residual(cells, np.zeros(self.program.free_count, object), ONE)[1]
            found = self._free_pivots.solve({int(k): rest[k] for k in np.flatnonzero(rest)})
            free = np.array([found.get(k, ZERO) for k in range(self.program.free_count)], object)
        sizes = blocks.outer(self.view.weights)[blocks.upper], self._variables[1][: len(free)]
        for level in integers.finer_levels(first):
            afford("rounding", _SECONDS_PER_NUMBER * count, _BYTES_PER_NUMBER * count)
            rounded = integers.on_grid(cells, sizes[0], level), integers.on_grid(free, sizes[1], level, 10)
            if (exact := self.complete(*rounded)) is None:
                return
            if self.is_psd(exact):
                yield exact

    def is_psd(self, exact: ExactGram) -> bool:
        matrices = self.program.blocks.matrices(self.program.blocks.mirrored(exact.cells))
        try:
            return all(integers_are_psd(integers.cleared(matrix)[0]) for matrix in matrices)
        except OverBudget:
            raise
        except LimitError:  # the checker would refuse these numbers too
            return False

    def _residual(self, cells: np.ndarray, free: np.ndarray, unit: Rational) -> tuple[np.ndarray, np.ndarray]:
        """Its int64 part, and the rest."""
        program, row = self.program, self._coupled.row
        whole, rest = np.zeros(program.moment_count, np.int64), np.zeros(program.moment_count, object)
        rest[program.cost_moments] = program.cost * (1 / unit)
        counted = (cells * self._copies)[self._plain.row]
        np.subtract.at(rest if cells.dtype == object else whole, self._plain.moment, counted)
        self._subtract(rest, self._coupled, (cells[row] * self._copies[row]).astype(object))
        self._subtract(rest, program.equations, free[program.equations.row])
        return whole, rest

    def _subtract(self, rest: np.ndarray, entries: Entries, amounts: np.ndarray) -> None:
        np.subtract.at(rest, entries.moment, self.program.coefficients[entries.term] * amounts)

    def complete(self, cells: np.ndarray, free: np.ndarray, unit: Rational = ONE) -> ExactGram | None:
        """Change one number for each equation, in place, so that all hold. None if they cannot."""
        (whole, rest), count = self._residual(cells, free, unit), len(free)
        places, amounts = np.zeros(0, np.int64), np.zeros(0, object)
        if target := {int(k): rest[k] for k in np.flatnonzero(self._homeless) if rest[k]}:
            entries, found = self._variables[0], self._pivots.solve(target)
            change, moved = np.zeros(len(self._variables[1]), object), np.fromiter(found, np.int64)
            change[moved] = list(found.values())
            entries = entries.select(np.isin(entries.row, moved))
            self._subtract(rest, entries, change[entries.row])
            if rest[self._homeless].any():
                return None
            free, places, amounts = (
                free + change[:count],
                moved[moved >= count] - count,
                change[moved[moved >= count]],
            )

        is_fractional = rest.astype(bool)
        simple, special = (np.flatnonzero(self._housed & mask) for mask in (~is_fractional, is_fractional))
        cells[self._home[simple]] += whole[simple] // self._copies[self._home[simple]]
        places = np.append(self._home[special], places)
        values = np.append(rest[special] + whole[special].astype(object), amounts * ONE)
        rest = rest[:1].copy()  # a dense cost leaves a fraction for each moment
        if cells.dtype == object:
            fits = np.ones(len(values), bool)
            cells[places] += values * np.array([ZERO, ONE, ONE / 2], object)[self._copies[places]]
        else:
            fits = np.fromiter(
                (value.height_bits() < 56 and value.q == 1 for value in values), bool, len(values)
            )
            integral, odd = np.divmod(
                np.fromiter((int(value.p) for value in values[fits]), np.int64), self._copies[places[fits]]
            )
            cells[places[fits][odd == 0]] += integral[odd == 0]
            fits[np.flatnonzero(fits)[odd != 0]] = False
        listed = values[~fits] * np.array([ZERO, unit, unit / 2], object)[self._copies[places[~fits]]]
        bound = (rest[0] + int(whole[0]) + ZERO) * unit
        return ExactGram(self.program, cells, unit, places[~fits], listed, free * unit, bound)


def short_functionals(
    program: ConicProgram, values: np.ndarray, sizes: np.ndarray, first: int
) -> Iterator[np.ndarray]:
    """Integer multiples of functionals near `values` with B y = 0 and the same y[0], on ever finer grids."""
    entries = program.equations
    transposed = Entries(entries.moment, entries.row, entries.term).select(entries.moment > 0)
    pivots = Pivots(program, transposed, sizes, np.zeros(len(sizes), int))

    def residual(functional: np.ndarray) -> np.ndarray:
        rest = np.zeros(program.free_count, object)
        np.subtract.at(rest, entries.row, program.coefficients[entries.term] * functional[entries.moment])
        return rest

    for level in integers.finer_levels(first):
        checkpoint("rounding")
        rounded = integers.on_grid(values, sizes, level)
        rounded[0] = Rational(int(values[0]))
        rest = residual(rounded)
        for moment, change in pivots.solve({int(k): rest[k] for k in np.flatnonzero(rest)}).items():
            rounded[moment] += change
        if residual(rounded).any():
            return
        yield integers.cleared(rounded)[0]


def psd_rank(program: ConicProgram, functional: np.ndarray) -> int | None:
    """The total rank of a functional's blocks, if they are PSD."""
    matrices = list(program.matrices(functional))
    if not all(map(integers_are_psd, matrices)):
        return None
    return sum(len(integers.independent(matrix)) for matrix in matrices)
