"""From an exact point of a relaxation's Gram side to the identity that proves a bound or a refutation."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sos.algebra import Polynomial, Problem, Rational, to_fraction
from sos.algebra.numbers import ONE, ZERO, to_float
from sos.certificate import Certificate, Claim, ExactMatrix, Identity, Square
from sos.certify.rounding import ExactGram, Rounding
from sos.conic.echelon import Echelon, gather_rows
from sos.conic.program import ConicProgram
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.tables import Tables

_DIGITS = 13  # of a bound from floats

_ROOTS_TOGETHER = 16


def gram_certificate(
    relaxation: Relaxation, gram: np.ndarray, multipliers: np.ndarray, refute: bool = False
) -> Certificate | None:
    """A bound, or with `refute` a refutation, from a Gram matrix of the cost, or of zero, less a constant."""
    tables = relaxation.tables
    rounding = Rounding(tables.program.with_cost({}) if refute else tables.program)
    if (exact := rounding.fine(*relaxation.view.unscaled(gram, multipliers))) is None:
        return None
    proof, bound = identity(tables, exact), round_down(exact.bound)
    if bound != exact.bound:
        proof = replace(proof, squares=[*proof.squares, constant_square(exact.bound - bound)])
    return stated(tables, proof, bound, refute)


def as_squares(pairs: Sequence[tuple[Rational, Polynomial]]) -> list[Square]:
    """The sum of weight * root^2. The checker pays for each square, and for the cube of its size."""
    squares = []
    for start in range(0, len(pairs), _ROOTS_TOGETHER):
        weights, roots = zip(*pairs[start : start + _ROOTS_TOGETHER], strict=True)
        squares.append(Square(list(roots), ExactMatrix.from_rationals(np.diag(np.array(weights, object)))))
    return squares


def stated(tables: Tables, proof: Identity, bound: Rational, refute: bool = False) -> Certificate | None:
    """The certificate of this bound on the cost or, with `refute`, of a positive bound on zero."""
    problem = tables.system.problem
    if not refute:
        return Certificate(problem, tables.degree, bound_claim(problem, bound), proof)
    if bound <= 0:
        return None
    return Certificate(problem, tables.degree, Claim("infeasible"), scaled_identity(proof, 1 / bound))


def identity(tables: Tables, exact: ExactGram, first_block: int = 0, first_free: int = 0) -> Identity:
    """The squares and multipliers of these tables. In a joined program, theirs start at these places."""
    ring, face, squares = tables.system.ring, exact.program.face, []
    monomials, starts = ring.decode(tables.rows), tables.blocks.row_starts
    for k, gram in enumerate(exact.matrices()):
        block = (face[k][0] if face else k) - first_block
        if not 0 <= block < len(tables.parts):
            continue
        own, constraint = monomials[starts[block] : starts[block + 1]], tables.parts[block].constraint
        components = tables.parts[block].components
        if face and components is not None:  # a combination of rows may mix components
            change = face[k][1].astype(object)
            gram = ExactMatrix.from_rationals(change.T @ gram.to_rationals() @ change)
        if not face or components is not None:
            basis = [Polynomial({monomial: ONE}) for monomial in own]
        else:
            basis = [
                Polynomial({own[j]: Rational(int(row[j])) for j in np.flatnonzero(row)}) for row in face[k][1]
            ]
        factor = tables.factors[constraint]
        gram = gram if factor == 1 else gram.times(factor)
        squares.append(Square(basis, gram, constraint, None if components is None else components.tolist()))
    return Identity(squares, _multipliers(tables, exact.free[first_free:]), ring.domain.has_rules)


def free_ray(program: ConicProgram) -> np.ndarray | None:
    """Free numbers that add up to -1 in equation 0 and cancel in the others, so that any bound can grow."""
    entries, last, echelon = program.equations, program.moment_count - 1, Echelon()
    for number, row in gather_rows(
        entries.row, last - entries.moment, program.coefficients[entries.term]
    ).items():
        if echelon.add(row, number) == last:
            weights = echelon.fit({last: -ONE})
            return np.array([weights.get(k, ZERO) for k in range(program.free_count)], object)
    return None


def linear_refutation(tables: Tables) -> Certificate | None:
    """A refutation with no squares, if the equalities' multiples combine to a constant."""
    if (values := free_ray(tables.program)) is None:
        return None
    return stated(
        tables, Identity((), _multipliers(tables, values), tables.system.ring.domain.has_rules), ONE, True
    )


def bound_claim(problem: Problem, cost_bound: Rational) -> Claim:
    """The claim that `problem.cost` is at least `cost_bound`, in the problem's own sense."""
    if problem.sense == "maximize":
        return Claim("upper_bound", to_fraction(-cost_bound))
    return Claim("lower_bound", to_fraction(cost_bound))


def constant_square(value: Rational, constraint: int | None = None) -> Square:
    return Square([Polynomial.constant(1)], ExactMatrix(np.ones((1, 1), np.int64), value), constraint)


def scaled_identity(identity: Identity, factor: Rational) -> Identity:
    squares = [replace(square, gram=square.gram.times(factor)) for square in identity.squares]
    multipliers = {number: multiplier * factor for number, multiplier in identity.multipliers.items()}
    return Identity(squares, multipliers, identity.reduced)


def _multipliers(tables: Tables, values: np.ndarray) -> dict[int, Polynomial]:
    found: dict[int, Polynomial] = {}
    for start, equation in zip(tables.equation_starts, tables.layout.equations, strict=False):
        part = values[start : start + len(equation.multiples)]
        if equation.constraint is not None and (used := part.astype(bool)).any():
            coefficients = part[used] * tables.factors[equation.constraint]
            multiplier = tables.system.ring.polynomial(equation.multiples[used], coefficients)
            found[equation.constraint] = found.get(equation.constraint, 0) + multiplier
    return found


def round_down(value: Rational) -> Rational:
    size = abs(to_float(value))
    if not 0 < size < math.inf:
        return value
    step = Rational(10) ** (math.floor(math.log10(size)) + 1 - _DIGITS)
    return (value / step).floor() * step
