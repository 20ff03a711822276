"""Rows that a symmetric matrix does not need.

If the columns B span all columns of a symmetric M, so that M = M[:, B] X, then M = X' M[B, B] X. So M is
positive semidefinite exactly when M[B, B] is. Guesses find B and X; only the exact product is trusted.
"""

from math import isqrt

import numpy as np
from flint import fmpz_mat, fmpz_mod_ctx, fmpz_mod_mat, nmod_mat

from sos.algebra import Rational
from sos.certificate.limits import MAX_ELIMINATION, clear_denominators, spend
from sos.check.rules import spans

# Each prime, with its cost relative to the first. It recovers an X whose entries have half its length.
_PRIMES = ((2**61 - 1, 1), (2**521 - 1, 60))


def to_flint(matrix: np.ndarray) -> fmpz_mat:
    return fmpz_mat(*matrix.shape, matrix.ravel().tolist())


def multiplied(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    bits, cells = bit_length(left) + bit_length(right), left.size + right.size + len(left) * right.shape[1]
    if bits + len(right).bit_length() <= 53:  # every partial sum is then exact in floating point
        pairs = int(np.count_nonzero(left, axis=0) @ np.count_nonzero(right, axis=1))
        if 10 * pairs < cells:  # few products of entries are not 0, so form only those
            spend(2 * cells + 100 * pairs, 8 * cells + 60 * pairs)
            (i, k), (rows, j) = np.nonzero(left), np.nonzero(right)
            counts = np.bincount(rows, minlength=len(right))
            a, b = spans((np.cumsum(counts) - counts)[k], counts[k])
            product = np.zeros((len(left), right.shape[1]), np.int64)
            terms = left[i, k].astype(np.int64)[a] * right[rows, j].astype(np.int64)[b]
            np.add.at(product, (i[a], j[b]), terms)
            return product
        spend(10 * cells + left.size * right.shape[1] / 20, 24 * cells)
        return (left.astype(float) @ right.astype(float)).astype(np.int64)
    words = 1 + bits // 64
    spend(words * (200 * cells + left.size * right.shape[1] * words**0.5 / 2), cells * (80 + 24 * words))
    return from_flint(to_flint(left) * to_flint(right))


def from_flint(matrix: fmpz_mat) -> np.ndarray:
    return np.fromiter(map(int, matrix.entries()), object).reshape(matrix.nrows(), matrix.ncols())


def bit_length(matrix: np.ndarray) -> int:
    return max(int(matrix.max(initial=0)), -int(matrix.min(initial=0))).bit_length()


def narrowed(integers: np.ndarray) -> np.ndarray:
    bits = bit_length(integers)
    return integers.astype(np.int8 if bits < 8 else np.int64 if bits < 64 else object)


def distinct_rows(matrix: np.ndarray) -> np.ndarray:
    """The numbers of the rows left when those that repeat another, or its negative, are dropped."""
    spend(100 * matrix.size, 50 * matrix.size)
    if len(set(np.abs(matrix[:, :: 1 + len(matrix) // 32]).sum(axis=1).tolist())) == len(matrix):
        return np.arange(len(matrix))
    first: dict[tuple[int, ...], int] = {}
    for number, (row, lead) in enumerate(zip(matrix.tolist(), (matrix != 0).argmax(axis=1), strict=True)):
        first.setdefault(tuple(row if row[lead] > 0 else [-entry for entry in row]), number)
    return np.array(list(first.values()))


def spanning_columns(matrix: np.ndarray) -> np.ndarray:
    """The numbers of columns that provably span all: a basis if X has short entries, else all of them."""
    size = len(matrix)
    for prime, cost in _PRIMES:
        if cost * size**3 > 200 * MAX_ELIMINATION:
            break
        spend(size**2 * (400 + cost * size / 4), 100 * size**2)
        whole = to_flint(matrix)
        modular = nmod_mat(whole, prime) if prime < 2**64 else fmpz_mod_mat(whole, fmpz_mod_ctx(prime))
        echelon, rank = modular.rref()
        if rank == size:
            break
        pivots = [-1]
        for row in range(rank):
            pivots.append(next(j for j in range(pivots[-1] + 1, size) if echelon[row, j] != 0))
        kept = np.array(pivots[1:], np.int64)
        others = np.setdiff1d(np.arange(size), kept)
        guess = _lift([int(echelon[row, j]) for row in range(rank) for j in others.tolist()], prime)
        if guess is not None:
            words = 1 + (bit_length(matrix) + guess[1].bit_length()) // 64
            spend(words * size**2 * (300 + rank / 4))
            combined = to_flint(matrix[:, kept]) * fmpz_mat(rank, len(others), guess[0])
            if combined == to_flint(matrix[:, others]) * guess[1]:
                return kept
    return np.arange(size)


def _lift(residues: list[int], prime: int) -> tuple[list[int], int] | None:
    """Guess short fractions with these residues, over one denominator (rational reconstruction)."""
    distinct, fractions, bound = list(set(residues)), [], isqrt(prime >> 8)
    for residue in distinct:
        spend(100 * prime.bit_length())
        previous, numerator, before, denominator = prime, residue, 0, 1
        while numerator > bound:
            quotient = previous // numerator
            previous, numerator = numerator, previous - quotient * numerator
            before, denominator = denominator, before - quotient * denominator
        if abs(denominator) > bound:
            return None
        fractions.append(Rational(numerator, denominator))
    numerators, common = clear_denominators(fractions, len(residues))
    table = dict(zip(distinct, numerators, strict=True))
    return [table[residue] for residue in residues], common
