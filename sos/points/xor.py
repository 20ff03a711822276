"""Systems of parity equations x_S = +-1 on signs, by Gaussian elimination over GF(2)."""

from collections.abc import Iterable

import numpy as np

from sos.algebra import Polynomial
from sos.conic.gf2 import ParityEchelon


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
    echelon = ParityEchelon[int]()
    for mask, odd in equations:
        echelon.add(mask << 1 | odd)  # column 0 is the constant 1, and column i + 1 stands for variable i
        if 0 in echelon.rows:
            return np.zeros((0, count))
    free = [i for i in range(count) if i + 1 not in echelon.rows]
    if 2 ** len(free) <= wanted:
        choices = np.arange(2 ** len(free)) >> np.arange(len(free))[:, None] & 1
    else:
        choices = rng.integers(2, size=(len(free), wanted))
    bits = np.zeros((count + 1, choices.shape[1]), bool)
    bits[0], bits[1:][free] = True, choices
    echelon.complete(bits)
    return 1.0 - 2.0 * bits[1:].T
