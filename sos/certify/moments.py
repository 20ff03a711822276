"""Round moments to a pseudo-expectation that meets every equation exactly."""

import math
from collections.abc import Sequence

import numpy as np

from sos.algebra import Problem, Rational, to_fraction
from sos.algebra.numbers import ZERO
from sos.certificate import Atom, Certificate, Claim, Moments, Points
from sos.certificate.limits import clear_denominators
from sos.conic.echelon import Echelon, gather_rows
from sos.relaxation.ring import degrees
from sos.relaxation.tables import Tables

_BITS = 50


def point_certificate(
    problem: Problem, degree: int, points: Sequence[Sequence[Rational]], costs: Sequence[Rational]
) -> Certificate:
    """The uniform distribution on exact solutions with these costs."""
    weight = Rational(1, len(points))
    proof = Points([Atom(weight, point) for point in points])
    return Certificate(problem, degree, pseudo_claim(problem, sum(costs, ZERO) * weight), proof)


def moment_certificate(tables: Tables, moments: np.ndarray) -> Certificate | None:
    """Round the free moments and solve the equations for the others. None if they have no solution."""
    if not np.isfinite(moments).all():
        return None
    exponent = max(0, _BITS - math.frexp(np.abs(moments).max())[1])
    scaled, denominator = np.rint(np.ldexp(moments, exponent)), 1 << exponent
    scaled[0] = denominator
    numerators = scaled.astype(np.int64) if exponent else np.array([int(v) for v in scaled.tolist()], object)
    if len(tables.equations.row):
        completed = complete_moments(tables, numerators)
        if completed is None:
            return None
        integers, common = clear_denominators(completed)
        short = max(map(abs, integers)) < 2**62
        numerators, denominator = np.array(integers, np.int64 if short else object), denominator * common
    system = tables.system
    total = sum(system.cost.exact * numerators[tables.cost_moments].astype(object), ZERO)
    proof = Moments(tables.monomials, numerators, denominator, reduced=True)
    return Certificate(
        system.problem, tables.degree, pseudo_claim(system.problem, total / denominator), proof
    )


def complete_moments(tables: Tables, values: np.ndarray) -> list[Rational] | None:
    """Change some of the values, never the constant's, so that every equation holds exactly."""
    entries, count = tables.equations, tables.moment_count
    by_degree = np.lexsort((np.arange(count), degrees(tables.monomials)))[1:]
    # Pivot on the lowest or on the highest monomials, whichever leaves the equations nearer to triangular.
    options = []
    for order in (by_degree, by_degree[::-1]):
        column = np.argsort(np.append(order, 0))
        heads = np.full(int(tables.equation_starts[-1]), count)
        np.minimum.at(heads, entries.row, column[entries.moment])
        options.append((len(np.unique(heads)), column))
    column = max(options, key=lambda option: option[0])[1]
    echelon = Echelon()
    for row in gather_rows(entries.row, column[entries.moment], tables.coefficients[entries.term]).values():
        if echelon.add(row) == count - 1:
            return None
    ordered = np.empty(count, object)
    ordered[column] = np.fromiter(map(Rational, values.tolist()), object, count)
    echelon.complete(ordered)
    return ordered[column].tolist()


def pseudo_claim(problem: Problem, cost: Rational) -> Claim:
    value = None if problem.sense is None else to_fraction(-cost if problem.sense == "maximize" else cost)
    return Claim("pseudo_expectation", value)
