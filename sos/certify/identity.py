"""Round a Gram matrix, and repair it so that its identity holds exactly.

Everything is measured in units of one power of two. After rounding, each monomial's residual is moved
into one cell that produces that monomial alone; the constant's residual is the bound. Whether the result
is still PSD is for the checker to say.
"""

import math

import numpy as np

from sos.algebra import Polynomial, Problem, Rational, to_fraction
from sos.algebra.numbers import ONE, ZERO, to_float
from sos.certificate import Certificate, Claim, ExactMatrix, Identity, Square
from sos.conic.echelon import Echelon, gather_rows
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.tables import Entries, Tables

_BITS = 50
_DIGITS = 13  # of a stated bound


def gram_certificate(
    relaxation: Relaxation, gram: np.ndarray, multipliers: np.ndarray, refute: bool = False
) -> Certificate | None:
    """A bound, or with `refute` a refutation, from a Gram matrix of the cost, or of zero, less a constant."""
    tables = relaxation.tables
    cells = gram[tables.upper]
    if (relaxation.weights != 1).any():
        cells *= tables.blocks.outer(relaxation.weights)[tables.upper]
    if not (np.isfinite(cells).all() and np.isfinite(multipliers).all()):
        return None
    repair = Repair(tables, cells, relaxation.equation_multipliers(multipliers), with_cost=not refute)
    return repair.certificate()


def linear_refutation(tables: Tables) -> Certificate | None:
    """A refutation with no squares, if the equalities' multiples combine to a constant."""
    entries, last = tables.equations, tables.moment_count - 1
    echelon = Echelon()
    for number, row in gather_rows(
        entries.row, last - entries.moment, tables.coefficients[entries.term]
    ).items():
        if echelon.add(row, number) == last:
            values = np.zeros(int(tables.equation_starts[-1]), object)
            for tag, weight in (echelon.express({last: -ONE}) or {}).items():
                values[tag] = weight
            proof = Identity(
                (), multiplier_polynomials(tables, values, ONE), tables.system.ring.domain.has_rules
            )
            return Certificate(tables.system.problem, tables.degree, Claim("infeasible"), proof)
    return None


def bound_claim(problem: Problem, cost_bound: Rational) -> Claim:
    """The claim that `problem.cost` is at least `cost_bound`, in the problem's own sense."""
    if problem.sense == "maximize":
        return Claim("upper_bound", to_fraction(-cost_bound))
    return Claim("lower_bound", to_fraction(cost_bound))


def constant_square(value: Rational, constraint: int | None = None) -> Square:
    return Square([Polynomial.constant(1)], ExactMatrix(np.ones((1, 1), np.int64), value), constraint)


def scaled_identity(identity: Identity, factor: Rational) -> Identity:
    squares = [
        Square(square.basis, square.gram.times(factor), square.constraint) for square in identity.squares
    ]
    multipliers = {number: multiplier * factor for number, multiplier in identity.multipliers.items()}
    return Identity(squares, multipliers, identity.reduced)


class Repair:
    """`cells` holds the Gram matrices' upper triangles and `multipliers` the equations', as in `tables`."""

    def __init__(self, tables: Tables, cells: np.ndarray, multipliers: np.ndarray, with_cost: bool) -> None:
        self.tables, self.with_cost = tables, with_cost
        entries, count = tables.cells, tables.moment_count
        self.plain = entries if len(tables.coefficients) == 1 else _select(entries, entries.term == 0)
        self.localised = _select(entries, np.flatnonzero(entries.term))
        self.copies = (tables.upper != tables.lower).astype(np.int8) + 1  # how often a cell counts

        largest = max(np.abs(cells).max(initial=0), 1e-6 * np.abs(multipliers).max(initial=0)) or 1.0
        bits = min(_BITS, 59 - tables.blocks.row_count.bit_length())  # sums must fit 64 bits
        exponent = math.frexp(largest)[1] - bits
        self.unit = Rational(2) ** exponent
        self.integers = np.rint(np.ldexp(cells, -exponent)).astype(np.int64)
        self.multipliers = np.array(
            [2 * round(v) for v in np.ldexp(multipliers, -exponent - 1).tolist()], object
        )

        # The residual is `whole` plus, where fractions are involved, `fractional`.
        self.whole = np.zeros(count, np.int64)
        np.subtract.at(self.whole, self.plain.moment, (self.integers * self.copies)[self.plain.row])
        self.fractional, self.is_fractional = np.zeros(count, object), np.zeros(count, bool)
        if with_cost:
            self.fractional[tables.cost_moments] = tables.system.cost.exact * (1 / self.unit)
            self.is_fractional[tables.cost_moments] = True
        row = self.localised.row
        self._subtract(self.localised, (self.integers[row] * self.copies[row]).astype(object))
        self._subtract(tables.equations, self.multipliers[tables.equations.row])

        # A diagonal cell is preferred: where there is none, the whole residual is even and can be halved.
        self.home = np.full(count, -1, np.int32)
        self.home[self.plain.moment] = self.plain.row
        diagonal = np.flatnonzero(self.copies[self.plain.row] == 1)
        self.home[self.plain.moment[diagonal]] = self.plain.row[diagonal]
        self.corrections: dict[int, Rational] = {}

    def _subtract(self, entries: Entries, amounts: np.ndarray) -> None:
        np.subtract.at(self.fractional, entries.moment, self.tables.coefficients[entries.term] * amounts)
        self.is_fractional[entries.moment] = True

    def _settle_homeless(self) -> bool:
        """Cancel the residual of monomials that no plain cell makes, by multipliers and localised cells."""
        homeless = self.home < 0
        homeless[0] = False
        target = {int(k): self.fractional[k] for k in np.flatnonzero(homeless) if self.fractional[k]}
        if not target:
            return True
        echelon, needed = Echelon(), int(homeless.sum())
        sources = (self.tables.equations, self.localised)
        for source, entries in enumerate(sources):
            part = _select(entries, homeless[entries.moment])
            rows = gather_rows(part.row, part.moment, self.tables.coefficients[part.term])
            for number in sorted(rows, key=lambda number: len(rows[number])):
                if len(echelon.rows) < needed:
                    echelon.add(rows[number], (source, number))
        combination = echelon.express(target)
        if combination is None:
            return False
        changes = [np.zeros(len(self.multipliers), object), np.zeros(len(self.integers), object)]
        for (source, number), weight in combination.items():
            changes[source][number] = weight
        for entries, change in zip(sources, changes, strict=True):
            part = _select(entries, change.astype(bool)[entries.row])
            self._subtract(part, change[part.row])
        self.multipliers += changes[0]
        self.corrections = {int(k): changes[1][k] / int(self.copies[k]) for k in np.flatnonzero(changes[1])}
        return True

    def certificate(self) -> Certificate | None:
        if not self._settle_homeless():
            return None
        tables, problem = self.tables, self.tables.system.problem
        exact_bound = (self.fractional[0] + int(self.whole[0]) + ZERO) * self.unit
        bound = _round_down(exact_bound)
        if not self.with_cost and bound <= 0:
            return None
        squares = self._squares()
        if bound != exact_bound:
            squares.append(constant_square(exact_bound - bound))
        reduced = tables.system.ring.domain.has_rules
        proof = Identity(squares, multiplier_polynomials(tables, self.multipliers, self.unit), reduced)
        if self.with_cost:
            return Certificate(problem, tables.degree, bound_claim(problem, bound), proof)
        return Certificate(problem, tables.degree, Claim("infeasible"), scaled_identity(proof, 1 / bound))

    def _squares(self) -> list[Square]:
        tables, blocks = self.tables, self.tables.blocks
        housed = self.home >= 0
        housed[0] = False
        simple = np.flatnonzero(housed & ~self.is_fractional)
        self.integers[self.home[simple]] += self.whole[simple] // self.copies[self.home[simple]]

        special = np.flatnonzero(housed & self.is_fractional)
        cells = np.concatenate([self.home[special], np.fromiter(self.corrections, np.int32)])
        shares = np.array([ZERO, ONE, ONE / 2], object)[self.copies[self.home[special]]]
        values = (self.fractional[special] + self.whole[special].astype(object)) * shares
        values = np.concatenate([values, np.fromiter(self.corrections.values(), object)])
        integral = np.fromiter(
            (value.q == 1 and value.height_bits() < 56 for value in values), bool, len(values)
        )
        self.integers[cells[integral]] += np.fromiter((int(value.p) for value in values[integral]), np.int64)
        cells, values = cells[~integral], values[~integral] * self.unit

        flat = np.empty(blocks.cell_count, np.int64)
        flat[tables.upper] = flat[tables.lower] = self.integers
        places, first = np.unique(
            np.concatenate([tables.upper[cells], tables.lower[cells]]), return_index=True
        )
        values = np.concatenate([values, values])[first]
        spans = np.searchsorted(places, blocks.cell_starts).tolist()
        basis = [Polynomial({monomial: ONE}) for monomial in tables.system.ring.decode(tables.rows)]
        squares = []
        for k, (part, integers) in enumerate(zip(tables.parts, blocks.matrices(flat), strict=True)):
            listed = slice(spans[k], spans[k + 1])
            rows, columns = np.divmod(places[listed] - blocks.cell_starts[k], len(integers))
            gram = ExactMatrix(integers, self.unit, rows, columns, values[listed])
            if (factor := tables.factors[part.constraint]) != 1:
                gram = gram.times(factor)
            squares.append(
                Square(basis[blocks.row_starts[k] : blocks.row_starts[k + 1]], gram, part.constraint)
            )
        return squares


def _select(entries: Entries, chosen: np.ndarray) -> Entries:
    return Entries(entries.row[chosen], entries.moment[chosen], entries.term[chosen])


def multiplier_polynomials(tables: Tables, values: np.ndarray, unit: Rational) -> dict[int, Polynomial]:
    found: dict[int, Polynomial] = {}
    for start, equation in zip(tables.equation_starts, tables.layout.equations, strict=False):
        part = values[start : start + len(equation.multiples)]
        if equation.constraint is not None and (used := part.astype(bool)).any():
            coefficients = part[used] * (unit * tables.factors[equation.constraint])
            multiplier = tables.system.ring.polynomial(equation.multiples[used], coefficients)
            found[equation.constraint] = found.get(equation.constraint, 0) + multiplier
    return found


def _round_down(value: Rational) -> Rational:
    size = abs(to_float(value))
    if not 0 < size < math.inf:
        return value
    step = Rational(10) ** (math.floor(math.log10(size)) + 1 - _DIGITS)
    return (value / step).floor() * step
