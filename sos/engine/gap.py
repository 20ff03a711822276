"""The relative distance between two values of the objective. It is the same in any smaller unit."""

from sos.algebra import Problem, Rational
from sos.algebra.numbers import ONE


def gap_floor(problem: Problem) -> Rational:
    """The smaller of 1 and the objective's largest coefficient, the constant aside."""
    return min(ONE, problem.cost.scale)


def exact_gap(bound: Rational, other: Rational, floor: Rational) -> Rational:
    return abs(bound - other) / max(abs(bound), floor)
