"""What the reader and the checker refuse to attempt. A refusal says nothing about whether a claim is true.

Each stage states its cost to `spend` before it starts. Costs are estimates, not readings of a clock, so a
file gets the same answer on every machine.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from flint import fmpz

from sos.algebra import Rational
from sos.budget import checkpoint
from sos.errors import LimitError

MAX_FILE_BYTES = 1 << 30
MAX_MATRIX_SIZE = 12_000  # rows of one Gram, moment or localising matrix
MAX_FACTORS = 500_000_000  # monomials formed at once, times their degree
MAX_WORK = 2_000_000_000  # such factors, and matrix cells, in all conditions on moments together
MAX_WORDS = 40_000_000  # exact numbers formed at once, each counted once for every 256 bits
MAX_WAITING = 300_000_000  # floats that the factorisation of a sparse matrix holds for its later columns
MAX_FILL = 30_000_000  # entries in the factor that is searched for a sparse matrix's negative direction
MAX_SPACING_WORK = 64_000_000  # terms of an objective with each sign written 1 - 2 u, times degree^2
MAX_ELIMINATION = 200_000_000  # exact arithmetic on one matrix, in products of short numbers

SMALL_FILE, LARGE_FILE = 5000, 100_000  # characters; a large file has only the limits above
SMALL_SECONDS, SMALL_BYTES, SMALL_EXPANSION = 1.5, 350_000_000, 100_000  # what a small file may ask for


@dataclass
class _Allowance:
    seconds: float
    memory: float


_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


def growth(characters: int) -> float:
    """How many times a small file's work this file may ask for."""
    return max(characters / SMALL_FILE, 1) ** 3


@contextmanager
def allowance_for(characters: int | None) -> Iterator[None]:
    """Limit the work inside by the length of a file. With None, there is no such limit."""
    factor = growth(characters or 0)
    token = _allowance.set(_Allowance(SMALL_SECONDS * factor, SMALL_BYTES * factor) if characters else None)
    try:
        yield
    finally:
        _allowance.reset(token)


def spend(nanoseconds: float = 0, memory: float = 0) -> None:
    """Pay for the next stage from the file's allowance, and see that it fits the budget of any solve."""
    checkpoint("the exact check", nanoseconds / 1e9, memory)
    if left := _allowance.get():
        left.seconds -= nanoseconds / 1e9
        if left.seconds < 0 or memory > left.memory:
            raise LimitError(
                "This certificate passes the limit on work for a file of its length, so it was not checked. "
                "If you trust its source, pass --patient, or patient=True in Python."
            )


def arithmetic(count: int, bits: int) -> float:
    """Nanoseconds for this many operations on fractions of this length."""
    return count * (200 + 3000 * (bits / 1000) ** 1.4)


def require_within(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise LimitError(
            f"This certificate passes the limit of {limit:,} {what}, so it was not checked. "
            "Use a lower degree, smaller blocks or shorter numbers."
        )


def require_size(rows: int) -> None:
    require_within(rows, MAX_MATRIX_SIZE, "rows in one matrix")


def require_numbers(count: int, bits: int, nanoseconds: float = 0) -> None:
    require_within(words := count * (1 + bits // 256), MAX_WORDS, "words of exact numbers")
    spend(nanoseconds, 40 * words)


def height(values: Iterable[Rational]) -> int:
    """The greatest bit length of a numerator or denominator."""
    return max(map(Rational.height_bits, values), default=0)


def common_bits(values: Iterable[Rational]) -> int:
    """The length of the common denominator, which sums can reach. Only a small file's cost counts it."""
    return clear_denominators(list(values))[1].bit_length() if _allowance.get() else 0


def clear_denominators(values: list[Rational], copies: int = 0) -> tuple[list[int], int]:
    """Integers and one positive denominator, refused if they or `copies` numbers as long would not fit."""
    common = fmpz(1)
    for value in values:
        if common % value.q:
            common = common.lcm(value.q)
            require_numbers(max(len(values), copies), common.bit_length())
    spend(len(values) * (600 + common.bit_length()))
    return [int(value.p * (common // value.q)) for value in values], int(common)
