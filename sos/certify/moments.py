"""Round moments to a pseudo-expectation that meets every equation exactly."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sos.algebra import Problem, Rational, to_fraction
from sos.algebra.numbers import ZERO
from sos.certificate import Atom, Certificate, Claim, Moments, Points
from sos.certify.rounding import MomentRounding
from sos.conic import integers
from sos.conic.program import ConicProgram
from sos.conic.sdp import distinct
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
    if (found := exact_moments(tables.program, moments)) is None:
        return None
    return stated_moments(tables, *found)


def exact_moments(program: ConicProgram, moments: np.ndarray) -> tuple[np.ndarray, int] | None:
    """Numerators and a denominator, on one fine grid, that meet the equations. None if nothing does."""
    if not np.isfinite(moments).all():
        return None
    exponent = max(0, _BITS - math.frexp(np.abs(moments).max())[1])
    scaled, denominator = np.rint(np.ldexp(moments, exponent)), 1 << exponent
    scaled[0] = denominator
    numerators = scaled.astype(np.int64) if exponent else np.array([int(v) for v in scaled.tolist()], object)
    entries = program.equations
    if not len(entries.row):
        return numerators, denominator
    # Only the moments that an equation reads need to become rationals.
    read = distinct(np.insert(entries.moment, 0, 0))
    part = replace(program, equations=replace(entries, moment=np.searchsorted(read, entries.moment)))
    values = np.fromiter(map(Rational, numerators[read].tolist()), object, len(read))
    if (found := MomentRounding(part, np.ones(len(read))).complete(values)) is None:
        return None
    changed, common = found
    if max(integers.height(changed), common * integers.height(numerators)) >= 2**62:
        numerators = numerators.astype(object)
    numerators *= common
    numerators[read] = changed
    return numerators, denominator * common


def stated_moments(tables: Tables, numerators: np.ndarray, denominator: int) -> Certificate:
    problem = tables.system.problem
    claim = pseudo_claim(problem, tables.program.value(numerators))
    return Certificate(
        problem, tables.degree, claim, Moments(tables.monomials, numerators, denominator, reduced=True)
    )


def pseudo_claim(problem: Problem, cost: Rational) -> Claim:
    value = None if problem.sense is None else to_fraction(-cost if problem.sense == "maximize" else cost)
    return Claim("pseudo_expectation", value)
