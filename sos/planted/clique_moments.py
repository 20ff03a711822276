"""Pseudo-calibration of the planted clique, truncated by vertices.

The characters inside a set U add up to 2^C(|U|, 2) if U is a clique, and else to 0. So by inclusion and
exclusion each small clique has a weight that depends on its size, and x^a collects those that contain a.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from math import comb

import numpy as np

from sos.algebra import Rational
from sos.algebra.numbers import ZERO
from sos.moments.maps import Listed
from sos.planted.characters import require_steps
from sos.planted.graphs import Clique
from sos.relaxation.ring import Ring, widen

_BATCH = 1 << 24  # pairs of a clique and a vertex, looked at together


def clique_moments(
    graph: np.ndarray,
    ring: Ring,
    rules: Callable[[], Ring],
    degree: int,
    vertices: int,
    independent: bool,
    local: bool,
) -> Callable[[Clique], Listed]:
    """The moments for each size of the planted clique. The graph's cliques are counted once for all.

    `rules` gives the ring with the non-edges. It is large, so it is asked for only if the counts fit.
    """
    n = len(graph)

    @cache
    def counted(most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cliques of up to `degree` vertices, the distinct rows of `_containing`, and each one's row."""
        levels, extensions = _cliques(graph, min(degree, most), 0 if local else most)
        monomials = [widen(level.astype(ring.dtype), degree) for level in levels[: degree + 1]]
        rows, kinds = list[tuple[int, list[int]]](), []
        for size in range(len(monomials)):
            table, kind = _distinct_rows(_containing(ring, levels, extensions, size))
            kinds.append(kind + len(rows))
            rows += [(size, row) for row in table.tolist()]
        return np.vstack(monomials), np.array(rows, object), np.concatenate(kinds)

    def moments(model: Clique) -> Listed:
        most = min(vertices, n if independent else model.k)

        @cache
        def weight(u: int) -> Rational:
            sizes = range(u, (u if local else most) + 1)
            terms = ((-1) ** (s - u) * comb(n - u, s - u) * model.inclusion(s, independent) for s in sizes)
            return 2 ** comb(u, 2) * sum(terms, ZERO)

        monomials, rows, kinds = counted(most)
        values = [sum(count * weight(u) for u, count in enumerate(row, size) if count) for size, row in rows]
        return Listed(rules(), monomials, np.array(values, object)[kinds])

    return moments


def _cliques(graph: np.ndarray, listed: int, most: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The cliques of each size up to `listed` or `most` - 1, with vertices from 1, in lexicographic order.

    Each one of fewer than `most` vertices also gets its number of common neighbours.
    """
    n, levels, extensions = len(graph), [np.zeros((1, 0), np.int32)], []
    neighbours, later = np.packbits(graph != 0, axis=1), np.packbits(np.triu(graph != 0, 1), axis=1)
    everyone, step = np.packbits(np.ones((1, n), bool), axis=1), max(1, _BATCH // n)

    def common(table: np.ndarray, cliques: np.ndarray) -> np.ndarray:
        bits = everyone.repeat(len(cliques), axis=0)
        for column in cliques.T:
            bits &= table[column - 1]
        return bits

    def counts(table: np.ndarray, parts: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([np.bitwise_count(common(table, part)).sum(axis=1) for part in parts])

    while True:
        size, parts = len(levels) - 1, np.array_split(levels[-1], len(levels[-1]) // step + 1)
        if size < most:
            extensions.append(counts(neighbours, parts))
        if size >= max(listed, most - 1) or not (total := int(counts(later, parts).sum())):
            return levels, extensions
        require_steps(sum(map(len, levels)) + total * (size + 1))
        grown = []
        for part in parts:
            stem, last = np.nonzero(np.unpackbits(common(later, part), axis=1, count=n))
            grown.append(np.column_stack([part[stem], last.astype(np.int32) + 1]))
        levels.append(np.vstack(grown))


def _containing(ring: Ring, levels: list[np.ndarray], extensions: list[np.ndarray], size: int) -> np.ndarray:
    """For each clique a of this size, how many cliques contain it and have 0, 1, 2 ... more vertices.

    One with t more vertices extends a smaller one that contains a in t ways, so the largest are not listed.
    """
    counts = np.zeros((len(levels[size]), 1 + max(0, len(extensions) - size)), np.int64)
    counts[:, 0] = 1
    if len(extensions) > size:
        order = np.argsort(keys := ring.keys(levels[size], size))
        for u in range(size, len(extensions)):
            for places in combinations(range(u), size):
                found = np.searchsorted(keys, ring.keys(levels[u][:, list(places)], size), sorter=order)
                np.add.at(counts[:, u + 1 - size], order[found], extensions[u].astype(np.int64))
            counts[:, u + 1 - size] //= u + 1 - size
    return counts


def _distinct_rows(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` along axis 0, but a column at a time, which is many times faster."""
    kinds = np.zeros(len(table), np.int64)
    for column in table.T:
        _, first, kinds = np.unique(
            kinds * (column.max() + 1) + column, return_index=True, return_inverse=True
        )
    return table[first], kinds
