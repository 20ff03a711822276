"""Few moments on signs: only the cells and equations that can be non-zero are built, and no basis.

On signs, a monomial is a set and a product is a symmetric difference. So a b = m exactly when a and b share
out the factors of m, and both have the same further ones.
"""

from collections.abc import Iterator
from itertools import combinations
from math import comb

import numpy as np

from sos.algebra import Polynomial
from sos.certificate.limits import MAX_FACTORS, require_numbers, require_size, require_within, spend
from sos.check.kernel import bit_length, narrowed
from sos.check.linear_map import LinearMap
from sos.check.monomials import classes, degrees, joined, keys, padded, require_room
from sos.check.psd import integers_are_psd
from sos.check.rules import Rules

_SPARSITY = 16  # with one cell in so many, listing them is quicker than taking all


def _count(rules: Rules, degree: int) -> int:
    return sum(comb(len(rules.names), size) for size in range(degree + 1))


def _shares(size: int, half: int) -> range:
    """How many of a monomial's factors the row that gets its first one may have."""
    return range(max(1, size - half), min(size, half) + 1)


def _cell_count(rules: Rules, monomials: np.ndarray, half: int) -> int:
    return sum(
        count * comb(size - 1, share - 1) * _count(rules, half - max(share, size - share))
        for size, count in enumerate(np.bincount(degrees(monomials)).tolist())
        for share in _shares(size, half)
        if count
    )


def has_few_cells(functional: LinearMap) -> bool:
    rules, half = functional.rules, functional.degree // 2
    return rules.are_signs and (
        _cell_count(rules, functional.support.monomials, half) * _SPARSITY < _count(rules, half) ** 2
    )


class Parities:
    def __init__(self, functional: LinearMap) -> None:
        self.functional, self.rules, self.moments = functional, functional.rules, functional.support.monomials
        self._sizes = degrees(self.moments)
        factors = self.moments.ravel()
        order = np.argsort(factors, kind="stable")
        starts = np.searchsorted(factors[order], np.arange(1, self.rules.base))
        self._with_variable = np.split(order % self.moments.shape[1], starts)
        self._short: dict[int, np.ndarray] = {}

    def cofactors(self, weight: Polynomial, degree: int) -> np.ndarray:
        """Normal monomials of at most this degree, among them each m for which E[weight * m] is not 0.

        Such an m is a term times a listed moment, which shares a variable with it or is no longer than m.
        """
        if degree not in self._short:
            self._short[degree] = np.flatnonzero(self._sizes <= degree)
        terms = self.rules.encode(weight.terms)
        sharing = [self._with_variable[number] for number in set(terms.ravel().tolist()) - {0}]
        require_room(len(self._short[degree]) + sum(map(len, sharing)), len(self.moments))
        products = _all_products(
            self.rules, terms, self.moments[:, np.concatenate([self._short[degree], *sharing])]
        )
        return products[len(products) - degree :, degrees(products) <= degree]

    def is_positive(self, weight: Polynomial) -> bool:
        """Whether the matrix E[weight * a * b] is positive semidefinite. Its diagonal is constant."""
        rules, half = self.rules, (self.functional.degree - weight.degree) // 2
        wanted = joined([np.zeros((0, 1), rules.dtype), self.cofactors(weight, 2 * half)])
        values = narrowed(self.functional.shifted(weight, wanted))
        chosen = classes(keys(wanted, rules.base))[0]
        chosen = chosen[(values[chosen] != 0) & wanted[:, chosen].any(axis=0)]
        if not len(chosen):
            return bool(values[0] >= 0)
        require_room(cells := _cell_count(rules, wanted[:, chosen], half), 2 * half, 1000)
        spend(memory=200 * cells)
        if values.dtype == object:  # each cell and its rows' diagonal get their own copies
            require_numbers(4 * cells, bit_length(values))
        left, right, sources = zip(*_cells(rules, wanted[:, chosen], half), strict=True)
        i, j = classes(keys(np.hstack([*left, *right]), rules.base))[1].reshape(2, -1)
        return _blocks_are_psd(i, j, values[chosen[np.concatenate(sources)]], values[0])


def _all_products(rules: Rules, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    require_room(left.shape[1] * right.shape[1], len(left) + len(right))
    return rules.product(np.repeat(left, right.shape[1], axis=1), np.tile(right, left.shape[1]))[0]


def _cells(
    rules: Rules, monomials: np.ndarray, half: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Pairs of rows, and which of the monomials their product is. Each pair comes at least once."""
    sizes = degrees(monomials)
    for size in np.unique(sizes).tolist():
        sources = np.flatnonzero(sizes == size)
        factors = monomials[-size:, sources]
        for share in _shares(size, half):
            common = rules.basis(half - max(share, size - share))
            for others in combinations(range(1, size), share - 1):
                parts = factors[[0, *others]], np.delete(factors, [0, *others], axis=0)
                left, right = (padded(_all_products(rules, part, common), half) for part in parts)
                yield left, right, np.repeat(sources, common.shape[1])


def _blocks_are_psd(i: np.ndarray, j: np.ndarray, values: np.ndarray, diagonal: int) -> bool:
    """For the symmetric matrix with these cells off its diagonal."""
    roots = np.arange(max(i.max(), j.max()) + 1)
    while ((a := roots[i]) != (b := roots[j])).any():  # only this is trusted: no cell joins two blocks
        spend(30 * len(i))
        np.minimum.at(roots, np.maximum(a, b), np.minimum(a, b))
        while (roots[roots] != roots).any():
            roots = roots[roots]
    sizes = np.bincount(roots)[roots]
    ranks = np.argsort(np.lexsort((roots, sizes)))  # blocks of one size are then neighbours
    order = np.argsort(ranks[i])
    i, j, values, sizes = ranks[i[order]], ranks[j[order]], values[order], np.sort(sizes)
    for size, start, count in zip(*np.unique(sizes, return_index=True, return_counts=True), strict=True):
        require_size(size)
        require_within(count * size, MAX_FACTORS, "cells in the blocks of one size")
        spend(10 * count * size, 3 * values.itemsize * count * size)
        own, stack = slice(*np.searchsorted(i, [start, start + count])), np.zeros((count, size), values.dtype)
        a, b = i[own] - start, j[own] - start
        stack[a, b % size] = stack[b, a % size] = values[own]
        stack[np.arange(count), np.arange(count) % size] = diagonal
        stack = stack.reshape(-1, size, size)
        flips = 1 - 2 * (stack[:, 0] < 0).astype(np.int8)  # a congruence, after which most blocks are equal
        stack *= flips[:, :, None]
        stack *= flips[:, None, :]
        for k in [0, *np.flatnonzero((stack != stack[0]).any(axis=(1, 2)))]:
            if not integers_are_psd(stack[k] if stack.dtype == object else stack[k].astype(np.int64)):
                return False
    return True
