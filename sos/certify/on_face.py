"""Round a Gram matrix that is definite on a rational face, to a certificate with short numbers."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from flint import fmpq_mat
from scipy import linalg

from sos.algebra import Rational
from sos.algebra.numbers import ONE, ZERO
from sos.certificate import Certificate, Claim, ExactMatrix, Identity, Square
from sos.certify.facial import rational_complements, spectral_splits
from sos.certify.identity import bound_claim, multiplier_polynomials, scaled_identity
from sos.check.psd import integers_are_psd
from sos.conic import integers
from sos.conic.echelon import Echelon, gather_rows
from sos.relaxation.exact import ExactProgram, IntegerMaps
from sos.relaxation.relaxation import Relaxation

_ERRORS = (1e-3, 1e-5, 1e-8, 1e-11)


class GramEquations:
    """<flats[j], W> = costs[j] for the Gram matrix W on a face, in units of 1 / `cost_scale`.

    They are the identity's coefficients, seen through functionals that ignore the multipliers and, if
    `bound_is_free`, the constant.
    """

    def __init__(self, program: ExactProgram, bound_is_free: bool = True) -> None:
        self.program, self.maps, self.blocks = program, program.maps, program.blocks
        functionals = self.maps.functionals
        normalised = functionals[functionals[:, 0] != 0]
        self.offset = normalised[0] * (1 if normalised[0, 0] > 0 else -1) if len(normalised) else None
        if bound_is_free:
            functionals = integers.combinations(functionals, functionals[:, :1])
        flats, costs = program.flats(functionals), self.maps.cost_of(functionals)
        self._upper = np.flatnonzero(np.arange(self.blocks.cell_count) <= self._mirror)
        chosen = integers.independent(np.column_stack([flats[:, self._upper], costs]))
        self.functionals, self.flats, self.costs = (
            functionals[chosen],
            flats[chosen],
            costs[chosen].astype(object),
        )

    @cached_property
    def _mirror(self) -> np.ndarray:
        places = self.blocks.matrices(np.arange(self.blocks.cell_count))
        return np.concatenate([np.zeros(0, int), *(matrix.T.ravel() for matrix in places)])

    @cached_property
    def floats(self) -> np.ndarray:
        """Each equation divided by its largest coefficient."""
        return (self.flats / self._sizes[:, None]).astype(float)

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.abs(self.flats).max(axis=1, initial=1)

    @cached_property
    def pivots(self) -> np.ndarray | None:
        """Cells whose values follow from the others'; None if the equations have no solution."""
        cells, count = self._upper, len(self.flats)
        if not count or count > len(cells):
            return None if count else cells[:0]
        cells = cells[linalg.qr(self.floats[:, cells], mode="r", pivoting=True)[1]]
        for candidates in (cells[:count], cells):
            if len(chosen := integers.independent(self.flats[:, candidates].T)) == count:
                return candidates[chosen]
        return None

    def nearest(self, gram: np.ndarray) -> np.ndarray:
        """The nearest solution, in floats."""
        excess = (self.costs / self._sizes).astype(float) - self.floats @ gram
        return gram + np.linalg.lstsq(self.floats @ self.floats.T, excess, rcond=1e-15)[0] @ self.floats

    def rounded(self, gram: np.ndarray, first: int) -> Iterator[np.ndarray]:
        """PSD solutions beside a rational matrix, on ever finer grids from 2^first down."""
        if (pivots := self.pivots) is None:
            return
        copies = np.where(self._mirror[pivots] == pivots, 1, 2)
        system = fmpq_mat(integers.to_flint(self.flats[:, pivots] * copies))
        for step in integers.finer_steps(first):
            grid = integers.nearest(gram / step)
            grid[self._mirror[self._upper]] = grid[self._upper]
            grid[pivots] = grid[self._mirror[pivots]] = 0
            rest = self.costs - integers.product(self.flats, grid[:, None])[:, 0].astype(object) * step
            exact = grid * step
            if len(pivots):
                solution = system.solve(fmpq_mat(len(rest), 1, rest.tolist()))
                exact[pivots] = exact[self._mirror[pivots]] = solution.entries()
            if all(integers_are_psd(integers.cleared(block)[0]) for block in self.blocks.matrices(exact)):
                yield exact

    def bound(self, gram: np.ndarray) -> Rational:
        """What a solution proves of the cost."""
        assert self.offset is not None
        used = sum(self.program.flats(self.offset[None])[0].astype(object) * gram, ZERO)
        return self.program.cost_value(self.offset) - used / (self.maps.cost_scale * int(self.offset[0]))

    def certificate(self, gram: np.ndarray, refute: bool = False) -> Certificate | None:
        """The bound that a solution proves, or with `refute` the refutation in a positive bound on zero."""
        tables, bound = self.maps.tables, self.bound(gram)
        if (multipliers := self._multipliers(gram, bound)) is None or (refute and bound <= 0):
            return None
        squares, ring = [], tables.system.ring
        for k, matrix in zip(self.program.used, self.blocks.matrices(gram), strict=True):
            part, rows = tables.parts[k], matrix.any(axis=1)
            factor = tables.factors[part.constraint] * Rational(self.maps.scale, self.maps.cost_scale)
            basis = [
                ring.polynomial(part.basis[row != 0], row[row != 0]) for row in self.program.bases[k][rows]
            ]
            if basis:
                squares.append(
                    Square(basis, ExactMatrix.from_rationals(matrix[rows][:, rows] * factor), part.constraint)
                )
        proof = Identity(squares, multiplier_polynomials(tables, multipliers, ONE), ring.domain.has_rules)
        problem = tables.system.problem
        if refute:
            return Certificate(problem, tables.degree, Claim("infeasible"), scaled_identity(proof, 1 / bound))
        return Certificate(problem, tables.degree, bound_claim(problem, bound), proof)

    def _multipliers(self, gram: np.ndarray, bound: Rational) -> np.ndarray | None:
        tables, entries = self.maps.tables, self.maps.tables.equations
        values = np.zeros(int(tables.equation_starts[-1]), object)
        if not len(entries.row):
            return values
        numerators, denominator = integers.cleared(gram)
        produced = integers.product(self.program.operator, numerators[:, None])[:, 0].astype(
            object
        ) * Rational(1, denominator)
        rest = (self.maps.cost.astype(object) - produced) / self.maps.cost_scale
        rest[0] -= bound
        echelon, last = Echelon(), tables.moment_count - 1
        for number, row in gather_rows(
            entries.row, last - entries.moment, tables.coefficients[entries.term]
        ).items():
            echelon.add(row, number)
        combination = echelon.express({last - int(k): rest[k] for k in np.flatnonzero(rest)})
        if combination is None:
            return None
        values[np.array(list(combination), int)] = list(combination.values())
        return values


def simple_bounds(
    program: ExactProgram, gram: np.ndarray, kernels: list[np.ndarray] | None = None
) -> Iterator[Certificate]:
    """Bounds with no gap, from a nearly optimal float Gram matrix whose range is rational.

    Its kernel holds the optimal points, so on that face only one bound is possible. `kernels` may hold
    more accurate columns for it. The matrix is in the units of `GramEquations`.
    """
    blocks, size = program.blocks, integers.height(program.maps.cost[1:]) / program.maps.scale or 1.0
    spectra = [np.linalg.eigh(matrix) for matrix in blocks.matrices(gram / size)]
    for level in spectral_splits([values for values, _ in spectra], 300)[:2]:
        spaces = [vectors[:, values < level] for values, vectors in spectra]
        for k, columns in enumerate(kernels or ()):
            if (better := linalg.orth(columns, 1e-9)).shape == spaces[k].shape:
                spaces[k] = better
        for bases in rational_complements(spaces, _ERRORS):
            yield from _on_face(program, gram, bases)


def _on_face(program: ExactProgram, gram: np.ndarray, bases: list[np.ndarray]) -> Iterator[Certificate]:
    equations = GramEquations(program.narrowed(bases))
    if equations.offset is None or equations.pivots is None:
        return
    inverses = [np.linalg.pinv(basis.astype(float)) for basis in bases]
    parts = [
        (a.T @ matrix @ a).ravel() for a, matrix in zip(inverses, program.blocks.matrices(gram), strict=True)
    ]
    inner = equations.nearest(np.concatenate(parts))
    spectra = [np.linalg.eigvalsh(matrix) for matrix in equations.blocks.matrices(inner)]
    least = min((values[0] for values in spectra), default=1.0)
    if least > 0:
        for exact in equations.rounded(integers.exactly(inner), int(np.frexp(least)[1])):
            if certificate := equations.certificate(exact):
                yield certificate
            return


def simple_bounds_near(relaxation: Relaxation, gram: np.ndarray, optima: np.ndarray) -> Iterator[Certificate]:
    """The same from a Gram matrix of `relaxation.sdp`, and the points that seem optimal."""
    maps, blocks = IntegerMaps(relaxation.tables), relaxation.tables.blocks
    plain = gram * blocks.outer(relaxation.weights) * (maps.cost_scale / maps.scale)
    columns = relaxation.rows_at(optima) / relaxation.weights[:, None]
    kernels = np.split(columns, blocks.row_starts[1:-1]) if len(optima) else None
    return simple_bounds(ExactProgram.on_rows(maps), plain, kernels)
