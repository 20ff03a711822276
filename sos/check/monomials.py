"""Arrays of monomials.

Each column is one monomial: the numbers of its factors, counted from 1, in ascending order below a
padding of zeros. At width 4, x1^2*x3 is the column (0, 1, 1, 3), and the constant is all zeros.
"""

import numpy as np

from sos.certificate.limits import MAX_FACTORS, require_within, spend


def require_room(count: int, width: int, nanoseconds: float = 0) -> None:
    """Before forming this many monomials, at this much time for each."""
    require_within(count * max(width, 4), MAX_FACTORS, "factors in the monomials formed at once")
    spend(10_000 + count * nanoseconds, count * (50 + 6 * width))


def degrees(monomials: np.ndarray) -> np.ndarray:
    return np.count_nonzero(monomials, axis=0)


def padded(monomials: np.ndarray, width: int) -> np.ndarray:
    """The same monomials at a width that is no smaller."""
    require_room(monomials.shape[1], width, width)
    return np.vstack([np.zeros((width - len(monomials), monomials.shape[1]), monomials.dtype), monomials])


def joined(arrays: list[np.ndarray]) -> np.ndarray:
    width = max(map(len, arrays))
    return np.hstack([padded(array, width) for array in arrays])


def sort_factors(monomials: np.ndarray) -> None:
    """Sort each column in place. For short columns, a bubble sort on whole rows is many times faster."""
    if len(monomials) > 8:
        monomials.sort(axis=0)
        return
    for end in range(len(monomials) - 1, 0, -1):
        for k in range(end):
            smaller = np.minimum(monomials[k], monomials[k + 1])
            np.maximum(monomials[k], monomials[k + 1], out=monomials[k + 1])
            monomials[k] = smaller


def keys(monomials: np.ndarray, base: int) -> np.ndarray:
    """Sortable keys that are equal exactly when the monomials are; every entry must be below `base`.

    A key is the column read as a number in this base or, if that could overflow, as a string of bytes.
    """
    if base ** len(monomials) >= 2**63:
        spend(monomials.shape[1] * (500 + 10 * len(monomials)))  # for sorting or finding them
        digits = np.ascontiguousarray(monomials.T, np.min_scalar_type(base))
        return digits.view(f"S{digits.itemsize * len(monomials)}").ravel()
    total = np.zeros(monomials.shape[1], np.int64)
    for row in monomials:
        total *= base
        total += row
    return total


def classes(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct codes: (one position of each, every code's number). Integers are not negative."""
    if codes.dtype.kind == "i" and (size := int(codes.max(initial=0)) + 1) <= 32 * len(codes):
        present = np.zeros(size, bool)  # a table spares the sort
        present[codes] = True
        distinct = np.flatnonzero(present)
        table = np.empty(size, np.int32)
        table[distinct] = np.arange(len(distinct))
        labels = table[codes].astype(np.int64)
    else:
        distinct, labels = np.unique(codes, return_inverse=True)
    examples = np.empty(len(distinct), np.int64)
    examples[labels] = np.arange(len(codes))
    return examples, labels
