"""A Gram system in floating point: scaled, written as semidefinite programs, and rounded back."""

import math
from collections.abc import Hashable, Iterator
from fractions import Fraction

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from sos.algebra import Rational, to_rational
from sos.algebra.numbers import to_float
from sos.certificate import ExactMatrix
from sos.check.psd import is_psd
from sos.conic.echelon import Echelon
from sos.conic.sdp import SDP, Blocks, Iterate
from sos.errors import LimitError
from sos.programs.gram_system import GramSystem
from sos.solvers.cone import least_eigenvalue

Weights = dict[Hashable, Rational]  # of the free numbers, in an objective that is maximised

DIGITS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15)
_DENOMINATORS = (12, 1000)
_FINER = 2  # digits that Gram matrices get beyond the unknowns, which people read


class Numeric:
    """Float points are in the system's own units; the programs' variables are divided by `units`."""

    def __init__(self, system: GramSystem, balance: bool) -> None:
        self.system, self.shape, self.is_balanced = system, system.shape, balance
        numbers = {equation: k for k, equation in enumerate(system.independent_equations)}
        entries = [
            (numbers[equation], place, to_float(value))
            for place, column in enumerate(system.columns)
            for equation, value in column.items()
            if equation in numbers
        ]
        rows, columns, values = (np.array(part) for part in zip(*entries, strict=True))
        if not (np.isfinite(values).all() and values.all()):
            raise np.linalg.LinAlgError("a coefficient is outside the range of floating point")
        self.row_units, self.units = self._units(rows, columns, values)
        values = values * np.append(self.units, 1)[columns]
        largest = np.zeros(len(numbers))
        np.maximum.at(largest, rows, np.abs(values))
        table = sparse.csr_array(
            (values / largest[rows], (columns, rows)), (len(system.columns), len(numbers))
        )
        self.operator, self.target = table[system.places], table[[-1]].toarray()[0]

        echelon = Echelon()
        is_needed = [echelon.add(dict(column)) is not None for column in system.free.values()]
        self.needed = system.cell_count + np.flatnonzero(is_needed)  # the other free numbers can stay 0
        self.borders = table[self.needed]

    def _units(
        self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scales of the blocks' rows and of a point's entries that bring most coefficients near 1.

        Logarithms are fitted by least squares, reweighted so that a few stray coefficients do not count.
        """
        sides, frees = self.shape.row_count, len(self.system.free)
        starts = zip(self.shape.row_starts, self.shape.sizes, strict=False)
        pairs = np.hstack([start + np.array(np.triu_indices(size)) for start, size in starts])
        each = sparse.eye_array(sides + frees, format="csr")
        spread = sparse.vstack([each[pairs[0]] + each[pairs[1]], each[sides:], 0 * each[[0]]], format="csr")
        logs = np.zeros(sides + frees)
        if self.is_balanced:
            design = sparse.hstack([spread[columns], sparse.eye_array(rows.max() + 1, format="csr")[rows]])
            wanted, weights = -np.log(np.abs(values)), np.ones(len(values))
            for _ in range(3):
                fit = lsqr(sparse.diags_array(weights) @ design, weights * wanted, damp=1e-3, iter_lim=300)[0]
                weights = np.maximum(1, np.abs(design @ fit - wanted)) ** -0.5
            logs = fit[: sides + frees]
        return np.exp(logs[:sides]), np.exp(spread @ logs)[:-1]

    def margin_program(self) -> SDP:
        """Maximise t, with S - t I PSD and s >= t, where S solves the system with its target times s.

        The trace is capped, so both sides have interior points. The optimum is positive if the system has
        a definite solution. Otherwise it is 0, and the moment side's range is a kernel of every solution.
        """
        target, size = sparse.csr_array(self.target[None]), self.shape.row_count + 1
        identity = np.append(self.shape.identity(), 1)
        equations = sparse.vstack([self.operator, -target], format="csr")
        trace = sparse.csr_array(identity[:, None] / size)
        one, none = sparse.csr_array([[1.0]]), sparse.csr_array((1, 1))
        operator = sparse.block_array([[None, equations, trace], [none, None, one]], format="csr")
        shift = sparse.csr_array((equations.T @ identity)[None])
        equalities = sparse.block_array(
            [[one, None, None], [-one, shift, one], [None, self.borders, None]], format="csr"
        )
        cost = np.eye(1, len(self.target) + 2, len(self.target) + 1)[0]
        return SDP(cost, Blocks(np.append(self.shape.sizes, [1, 1])), operator, equalities)

    def margin_point(self, iterate: Iterate) -> np.ndarray:
        margin = iterate.multipliers[1]
        gram = iterate.gram[:-2] + margin * self.shape.identity()
        return self.point(gram, iterate.multipliers[2:]) / (iterate.gram[-2] + margin)

    def slopes(self, weights: Weights) -> np.ndarray:
        """The objective as a vector against points."""
        free = [to_float(weights[key]) if key in weights else 0.0 for key in self.system.free]
        return np.concatenate([np.zeros(self.system.cell_count), free])

    def program(self, weights: Weights) -> tuple[SDP, float]:
        """The program that maximises the objective, and the unit in which it does so."""
        slopes = (self.slopes(weights) * self.units)[self.needed]
        unit = float(np.abs(slopes).max(initial=0)) or 1.0
        operator = sparse.hstack([sparse.csr_array((self.shape.cell_count, 1)), self.operator], format="csr")
        equalities = sparse.block_array(
            [[sparse.csr_array([[1.0]]), None], [sparse.csr_array(-slopes[:, None] / unit), self.borders]],
            format="csr",
        )
        return SDP(np.append(0, self.target), self.shape, operator, equalities), unit

    def point(self, gram: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
        point = np.zeros(len(self.units))
        point[self.system.places], point[self.needed] = gram, multipliers
        return point * self.units

    def scaled_gram(self, point: np.ndarray) -> np.ndarray:
        return (point / self.units)[self.system.places]

    def roundings(self, point: np.ndarray, digits: tuple[int, ...] = DIGITS) -> Iterator[np.ndarray]:
        """Exact solutions near a float point whose blocks are PSD, those with the fewest digits first."""
        if np.isfinite(point).all():
            yield from self._solutions(self._decimals(point, count) for count in digits)

    def simple_roundings(self, point: np.ndarray) -> Iterator[np.ndarray]:
        """The same with small denominators, which can land on the cone's boundary."""
        values = point.tolist()
        return self._solutions([simple_fraction(value, limit) for value in values] for limit in _DENOMINATORS)

    def _solutions(self, guesses: Iterator[list[Rational]]) -> Iterator[np.ndarray]:
        for guess in guesses:
            exact = self.system.complete(guess)
            gram = self.scaled_gram(floats(exact))
            if least_eigenvalue(self.shape, gram) >= -1e-13 * np.abs(gram).max() and self._is_psd(exact):
                yield exact

    def _is_psd(self, exact: np.ndarray) -> bool:
        try:
            return all(is_psd(ExactMatrix.from_rationals(block)) for block in self.system.matrices(exact))
        except LimitError:
            return False

    def _decimals(self, point: np.ndarray, digits: int) -> list[Rational]:
        exponents = np.round(np.log10(self.units)).astype(int) + 1 - digits
        exponents[: self.system.cell_count] -= _FINER
        steps = {exponent: Rational(10) ** exponent for exponent in set(exponents.tolist())}
        counts = np.rint(point / 10.0**exponents).tolist()
        return [int(count) * steps[k] for count, k in zip(counts, exponents.tolist(), strict=True)]


def simple_fraction(value: float, limit: int) -> Rational:
    """The nearest rational whose denominator is at most `limit`."""
    return to_rational(Fraction(value).limit_denominator(limit)) if math.isfinite(value) else Rational(0)


def floats(exact: np.ndarray) -> np.ndarray:
    return np.fromiter(map(to_float, exact), float, len(exact))
