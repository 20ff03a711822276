"""The squares in which a polynomial was typed. They are a hint for the search; the checker never reads them.

A polynomial with only even powers needs no record, as each of its terms is a weighted square.
"""

from collections.abc import Iterable

from sos.algebra.numbers import ONE, Rational

Monomial = tuple[str, ...]  # sorted names, one for each factor: x^2*y is ("x", "x", "y")
Coefficients = dict[Monomial, Rational]
TypedSquares = list[
    tuple[Rational, Coefficients]
]  # weights and roots; a constant is the weight of the root 1

_ANYWAY, _PER_TERM = 1000, 4  # squares that are kept, so that the record never dwarfs its polynomial


def is_even(terms: Coefficients) -> bool:
    return all(monomial[::2] == monomial[1::2] for monomial in terms)


def termwise(terms: Coefficients) -> TypedSquares | None:
    return [(value, {key[::2]: ONE}) for key, value in terms.items()] if is_even(terms) else None


def of_product(
    left: Coefficients, own: TypedSquares | None, right: Coefficients, other: TypedSquares | None
) -> TypedSquares | None:
    for squares, factor in ((own, right), (other, left)):
        if squares and len(factor) == 1 and () in factor:
            return [(weight * factor[()], root) for weight, root in squares]
    return [(ONE, left)] if len(left) > 1 and left == right else None


def of_sum(parts: Iterable[tuple[int, Coefficients, TypedSquares | None]], terms: int) -> TypedSquares | None:
    """Each part comes with how often it is added. The sum has this many terms."""
    total: TypedSquares = []
    for count, part, recorded in parts:
        if (squares := recorded or termwise(part)) is None or len(total) > _ANYWAY + _PER_TERM * terms:
            return None
        total += squares if count == 1 else [(count * weight, root) for weight, root in squares]
    return total
