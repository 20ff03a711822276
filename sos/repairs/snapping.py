"""Read floats as the simple fractions that they approximate. No other rounding keeps a matrix singular."""

from collections.abc import Iterable
from functools import cache

from sos.algebra import Rational
from sos.algebra.numbers import to_float
from sos.conic.integers import simple_fraction

# The greatest denominator, and how far off a float may be. Few other numbers come that close by chance.
SNAPS = ((12, 1e-4), (1000, 1e-7), (10**5, 1e-12))


def snapped(values: Iterable[Rational | float], limit: int, error: float) -> list[Rational] | None:
    """None as soon as one value is not near a simple fraction."""
    nearest, fractions = cache(simple_fraction), []
    for value in values:
        number = value if isinstance(value, float) else to_float(value)
        fractions.append(nearest(number, limit))
        if not abs(to_float(fractions[-1]) - number) <= error:
            return None
    return fractions
