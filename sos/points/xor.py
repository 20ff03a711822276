"""Systems of parity equations x_S = +-1 on signs, by Gaussian elimination over GF(2)."""

from collections.abc import Iterable

import numpy as np

from sos.algebra import Polynomial


def parity_equation(polynomial: Polynomial, places: dict[str, int]) -> tuple[int, int] | None:
    """Read c * (x_S -+ x_T) on signs as (bit mask of the product's variables, 1 if the product is -1)."""
    if len(polynomial.terms) != 2:
        return None
    (first, a), (second, b) = polynomial.terms.items()
    if abs(a) != abs(b):
        return None
    mask = 0
    for name in first + second:
        mask ^= 1 << places[name]
    return mask, int(a == b)


def solve_parities(
    equations: Iterable[tuple[int, int]], count: int, wanted: int, rng: np.random.Generator
) -> np.ndarray:
    """All the solutions as rows of signs, or `wanted` random ones if there are more."""
    pivots: dict[int, int] = {}
    for mask, odd in equations:
        row = mask << 1 | odd  # bit 0 is the right side, and bit i + 1 stands for variable i
        while row.bit_length() in pivots:
            row ^= pivots[row.bit_length()]
        if row == 1:
            return np.zeros((0, count))
        if row:
            pivots[row.bit_length()] = row
    free = [i for i in range(count) if i + 2 not in pivots]
    if 2 ** len(free) <= wanted:
        choices = np.arange(2 ** len(free)) >> np.arange(len(free))[:, None] & 1
    else:
        choices = rng.integers(2, size=(len(free), wanted))
    bits = np.zeros((count + 1, choices.shape[1]), bool)
    bits[0], bits[1:][free] = True, choices
    for length, row in sorted(pivots.items()):
        packed = np.frombuffer(row.to_bytes(length // 8 + 1, "little"), np.uint8)
        used = np.flatnonzero(np.unpackbits(packed, bitorder="little"))[:-1]
        bits[length - 1] = np.logical_xor.reduce(bits[used], axis=0)
    return 1.0 - 2.0 * bits[1:].T
