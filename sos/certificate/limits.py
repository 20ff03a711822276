"""What the reader and the checker refuse to attempt. A refusal says nothing about whether a claim is true."""

from collections.abc import Iterable

from flint import fmpz

from sos.algebra import Rational
from sos.errors import LimitError

MAX_FILE_BYTES = 1 << 30
MAX_MATRIX_SIZE = 12_000  # rows of one Gram, moment or localising matrix
MAX_FACTORS = 500_000_000  # monomials formed at once, times their degree
MAX_WORK = 2_000_000_000  # such factors, and matrix cells, in all conditions on moments together
MAX_WORDS = 40_000_000  # exact numbers formed at once, each counted once for every 256 bits
MAX_SPACING_WORK = 64_000_000  # terms of an objective with each sign written 1 - 2 u, times degree^2
MAX_ELIMINATION = 200_000_000  # exact arithmetic on one matrix, in products of short numbers


def require_within(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise LimitError(
            f"This certificate passes the limit of {limit:,} {what}, so it was not checked. "
            "Use a lower degree, smaller blocks or shorter numbers."
        )


def require_size(rows: int) -> None:
    require_within(rows, MAX_MATRIX_SIZE, "rows in one matrix")


def require_numbers(count: int, bits: int) -> None:
    require_within(count * (1 + bits // 256), MAX_WORDS, "words of exact numbers")


def height(values: Iterable[Rational]) -> int:
    """The greatest bit length of a numerator or denominator."""
    return max(map(Rational.height_bits, values), default=0)


def clear_denominators(values: list[Rational], copies: int = 0) -> tuple[list[int], int]:
    """Integers and one positive denominator, refused if they or `copies` numbers as long would not fit."""
    common = fmpz(1)
    for value in values:
        if common % value.q:
            common = common.lcm(value.q)
            require_numbers(max(len(values), copies), common.bit_length())
    return [int(value.p * (common // value.q)) for value in values], int(common)
