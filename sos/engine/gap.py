"""The relative distance between two values of the objective. It is the same in any smaller unit."""

import math

from sos.algebra import Problem, Rational
from sos.algebra.numbers import ONE, to_float


def gap_floor(problem: Problem) -> Rational:
    """The smaller of 1 and the objective's largest coefficient, the constant aside."""
    return min(ONE, problem.cost.scale)


def exact_gap(bound: Rational, other: Rational, floor: Rational) -> Rational:
    return abs(bound - other) / max(abs(bound), floor)


def gap_unit(value: float, floor: Rational) -> float:
    """What a distance from this value is divided by."""
    return max(abs(value), to_float(floor), math.ulp(0))


def relative_gap(low: float, high: float, floor: Rational) -> float:
    return abs(high - low) / gap_unit(low, floor) if math.isfinite(low) and math.isfinite(high) else math.inf
