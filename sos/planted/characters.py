"""Sums over the characters of an instance, grouped by what the prior can tell apart.

A character is a multiset W of the instance's entries. Its planted mean against a monomial depends only
on its size, on the points that it meets an odd number of times, and on the points that it touches. So
characters are merged by that signature while the product over entries is expanded, which is far cheaper
than listing them. Sets of points are bit masks.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sos.algebra.numbers import ONE, Rational
from sos.errors import LimitError

MAX_STEPS = 20_000_000

Signature = tuple[int, int]  # the points of odd degree, the points touched
CharacterTables = list[dict[Signature, Rational]]  # one table for each size of W


class Term(NamedTuple):
    size: int
    odd: int
    touched: int
    value: Rational


def require_steps(steps: int) -> None:
    if steps > MAX_STEPS:
        raise LimitError(
            f"Pseudo-calibration would take more than the limit of {MAX_STEPS:,} steps. "
            "Lower n, the degree or the instance degree."
        )


def expand(factors: Sequence[Sequence[Term]], size: int) -> CharacterTables:
    """The product over the factors of (1 + the sum of its terms), without what is larger than `size`."""
    tables: CharacterTables = [{(0, 0): ONE}, *({} for _ in range(size))]
    spent = 0
    for done, terms in enumerate(factors):
        work = sum(len(table) for term in terms for table in tables[: max(0, size + 1 - term.size)])
        require_steps(spent + work * (len(factors) - done))  # the tables only grow
        spent += work
        for reached in range(size, 0, -1):  # downwards, so that a factor is used once
            table = tables[reached]
            for term_size, flips, touches, weight in terms:
                if term_size <= reached:
                    for (odd, touched), value in tables[reached - term_size].items():
                        key = (odd ^ flips, touched | touches)
                        table[key] = table.get(key, 0) + value * weight
    return tables


def gaussian_terms(entry: Rational, shift: Rational, odd: int, touched: int, size: int) -> list[Term]:
    """The terms shift^t He_t(entry) / t! of a Gaussian entry whose mean is `shift` times a monomial."""
    terms, before, value = [], Rational(0), ONE
    for t in range(1, size + 1):
        before, value = value, shift * (entry * value - shift * before) / t
        terms.append(Term(t, odd if t % 2 else 0, touched, value))
    return terms


def mask(points: Sequence[int]) -> int:
    """The points that occur an odd number of times."""
    result = 0
    for point in points:
        result ^= 1 << int(point)
    return result


def members(points: int) -> list[int]:
    return [i for i in range(points.bit_length()) if points >> i & 1]
