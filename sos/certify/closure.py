"""The facts that follow from parity equations on signs, in work that follows their number.

A fact says that a moment is +1 or -1. Every pseudo-expectation obeys two rules. An equality x_S = +-x_T
carries a fact about m x_S over to m x_T. And E[ab] = +-1 ties the moment matrix's rows a and b, so a chain
of ties gives a fact about its two ends. Only the rows that some fact ties are ever listed.

A signed monomial's key is the XOR of its variables' random codes, with the sign in the last bit, so keys
multiply by XOR. A collision could only spoil a certificate, which the checker would reject.
"""

from collections.abc import Callable, Iterator
from itertools import combinations, product
from math import comb

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sos.algebra import Problem
from sos.budget import OverBudget, afford
from sos.conic.sdp import spans
from sos.relaxation.ring import Ring, degrees, widen

_STAGE = "the closure of the parities"
_MAX_ITEMS = 50_000_000  # ties, or facts, in all
_BATCH = 1 << 22

Work = tuple[float, Callable[[], None]]  # how many items a rule would form, and the rule


class Numbering:
    """Signed monomials, numbered in the order in which they come."""

    def __init__(self, ring: Ring, width: int) -> None:
        self.keys, self.monomials = np.zeros(0, np.int64), np.zeros((0, width), ring.dtype)
        self._sorted, self._numbers = self.keys, self.keys

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Of keys that are there."""
        return self._numbers[np.searchsorted(self._sorted, keys)]

    def add(
        self, keys: np.ndarray, monomials: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each key's number, and the places of those that are new. `monomials` is asked only for these."""
        distinct, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        places = np.searchsorted(self._sorted, distinct)
        is_new = np.append(self._sorted, -1)[places] != distinct
        numbers, fresh = np.append(self._numbers, 0)[places], first[is_new]
        numbers[is_new] = len(self) + np.arange(len(fresh))
        self._sorted = np.insert(self._sorted, places[is_new], distinct[is_new])
        self._numbers = np.insert(self._numbers, places[is_new], numbers[is_new])
        self.keys = np.append(self.keys, keys[fresh])
        self.monomials = np.vstack([self.monomials, widen(monomials(fresh), self.monomials.shape[1])])
        return numbers[inverse], fresh


class Closure:
    """Row k with the sign + is the node 2 k, and with the sign - the node 2 k + 1.

    Attributes:
        sides: the two monomials of each equality, in turn.
        ties: pairs of nodes that a fact makes equal, in the order in which they came.
        reasons: for each fact, either (an earlier fact, the side that carries it, -1) or (a node, a node,
            how many ties there were to chain them).
    """

    def __init__(self, problem: Problem, ring: Ring, degree: int) -> None:
        self.ring, self.degree, self.half = ring, degree, degree // 2
        self.equalities = [k for k in ring.domain.equalities if problem.system[k].polynomial.degree <= degree]
        polynomials = [problem.system[k].polynomial for k in self.equalities]
        self.sides = ring.multiply(ring.encode(m for each in polynomials for m in each.terms))[0]
        self._codes = 2 * np.append(0, np.random.default_rng(0).integers(2**62, size=ring.count))
        flips = np.array([a == b for a, b in (each.coefficients for each in polynomials)], bool)
        self._jumps = np.repeat(self._keys(self.sides[::2]) ^ self._keys(self.sides[1::2]) ^ flips, 2)
        spares = np.repeat([degree - each.degree for each in polynomials], 2).astype(int)
        self._rooms, self._holders = spares - degrees(self.sides), self._incidence(self.sides).T.tocsr()
        self.facts, self.rows = Numbering(ring, degree), Numbering(ring, self.half)
        self.reasons, self.ties = np.zeros((0, 3), np.int32), np.zeros((0, 2), np.int32)
        self._labels = np.zeros(0, np.int32)  # of each node's class
        self._has_grown = np.zeros((2, 0), bool)  # for each row, since either way of chaining was last used
        self._carried, self._split = 0, [1, 1]  # how many facts each rule has seen
        self.contradiction: int | None = None  # the number of the fact -1 = 1
        self._learn(np.zeros(1, np.int64), lambda _: np.zeros((1, 0), ring.dtype), 0, 0, -1)

    def _keys(self, monomials: np.ndarray) -> np.ndarray:
        return np.bitwise_xor.reduce(self._codes[monomials.T], axis=0)

    def _incidence(self, monomials: np.ndarray) -> sparse.csr_array:
        owners, places = np.nonzero(monomials)
        cells = owners, monomials[owners, places]
        return sparse.csr_array((np.ones(len(owners), np.int8), cells), (len(monomials), self.ring.count + 1))

    def _afford(self, items: float) -> None:
        if (total := items + len(self.ties) + len(self.facts)) > _MAX_ITEMS:
            raise OverBudget(
                f"The closure of the parities passes the limit of {_MAX_ITEMS:,} items. Use a lower degree."
            )
        afford(_STAGE, 6e-7 * items + 5e-8 * total, (160 + 8 * self.degree) * items + 60 * total)

    def _learn(
        self, keys: np.ndarray, monomials: Callable[[np.ndarray], np.ndarray], *reason: np.ndarray | int
    ) -> None:
        numbers, fresh = self.facts.add(keys, monomials)
        reasons = np.column_stack([np.broadcast_to(part, len(keys))[fresh] for part in reason])
        self.reasons = np.vstack([self.reasons, reasons.astype(np.int32)])
        if (keys == 1).any():
            self.contradiction = int(numbers[(keys == 1).argmax()])

    def close(self) -> None:
        """Apply the rules until nothing is new, or -1 = 1. A costly one waits while cheap ones find more."""
        rules = (
            self._carrying,
            lambda: self._splitting(False),
            lambda: self._chaining(False),
            lambda: self._splitting(True),
            lambda: self._chaining(True),
        )
        allowed = 0.0
        while self.contradiction is None:
            waiting, is_busy = [], False
            for rule in rules:
                size, apply = rule()
                if size > max(allowed, len(self.ties), 10**5):
                    waiting.append(size)
                elif size and self.contradiction is None:
                    apply()
                    is_busy = True
            if not (is_busy or waiting):
                return
            allowed = 0 if is_busy else min(waiting)

    def _carrying(self) -> Work:
        """A fact f and a side s need |f| + |s| - 2 |f & s| to be no more than the spare degree."""
        first, monomials = self._carried, self.facts.monomials[self._carried :]
        sizes = degrees(monomials)
        sharing = np.diff(self._holders.indptr)[monomials].sum(axis=1)
        by_room = np.argsort(-self._rooms, kind="stable")
        apart = np.searchsorted(-self._rooms[by_room], -sizes, "right")  # sides that need share nothing

        def carry() -> None:
            self._carried = first + len(sizes)
            self._afford(apart.sum())
            facts, places = spans(np.zeros_like(apart), apart)
            pairs = [(facts, by_room[places])]
            for part in np.array_split(np.arange(len(sizes)), 1 + sharing.sum() // _BATCH):
                self._afford(sum(len(pair[0]) for pair in pairs))
                shared = (self._incidence(monomials[part]) @ self._holders).tocoo()
                fits = sizes[part][shared.row] - 2 * shared.data <= self._rooms[shared.col]
                pairs.append((part[shared.row[fits]], shared.col[fits]))
            facts, sides = map(np.concatenate, zip(*pairs, strict=True))

            def products(k: np.ndarray) -> np.ndarray:
                return self.ring.multiply(
                    monomials[facts[k]], self.sides[sides[k]], self.sides[sides[k] ^ 1]
                )[0]

            self._learn(
                self.facts.keys[first + facts] ^ self._jumps[sides], products, first + facts, sides, -1
            )

        return float(apart.sum() + sharing.sum() / 20), carry

    def _splitting(self, overlaps: bool) -> Work:
        """Two rows with a fact's product share out its factors, and may both have the same further ones."""
        first = self._split[overlaps]
        sizes = degrees(self.facts.monomials[first:])
        ways = [
            (size, share, further, int(count))
            for size, count in enumerate(np.bincount(sizes))
            for share, further in product(range(1, size + 1), range(1, self.half) if overlaps else [0])
            if count and max(share, size - share) + further <= self.half
        ]
        total = sum(
            count * comb(size - 1, share - 1) * comb(self.ring.count, k) for size, share, k, count in ways
        )

        def halves() -> Iterator[tuple[np.ndarray, ...]]:
            for size, share, further, _ in ways:
                basis, facts = self.ring.basis(further), first + np.flatnonzero(sizes == size)
                basis = basis[degrees(basis) == further]
                factors = np.repeat(self.facts.monomials[facts, -size:], len(basis), axis=0)
                common, signs = (
                    np.tile(basis, (len(facts), 1)),
                    np.repeat(self.facts.keys[facts] & 1, len(basis)),
                )
                for others in combinations(range(1, size), share - 1):
                    parts = factors[:, [0, *others]], np.delete(factors, [0, *others], axis=1)
                    yield *(widen(self.ring.multiply(part, common)[0], self.half) for part in parts), signs

        def split() -> None:
            self._split[overlaps] = first + len(sizes)
            self._afford(total)
            left, right, signs = zip(*halves(), strict=True)
            rows = np.vstack([*left, *right])
            ends = 2 * self.rows.add(self._keys(rows), rows.__getitem__)[0].reshape(2, -1)
            self._tie(ends[0], ends[1] + np.concatenate(signs))

        return float(total), split

    def _tie(self, left: np.ndarray, right: np.ndarray) -> None:
        self.ties = np.vstack([self.ties, np.column_stack([left, right]).astype(np.int32)])
        count, known = 2 * len(self.rows), len(self._labels)
        labels = np.append(self._labels, np.arange(known, count, dtype=np.int32))
        joins = labels[left] != labels[right]
        left, right = np.append(left[joins], left[joins] ^ 1), np.append(right[joins], right[joins] ^ 1)
        graph = sparse.csr_array((np.ones(len(left), bool), (labels[left], labels[right])), (count, count))
        self._labels = csgraph.connected_components(graph, directed=False)[1][labels]
        self._has_grown = np.pad(self._has_grown, ((0, 0), (0, (count - known) // 2)))
        self._has_grown[:, left >> 1] = True
        if len(twisted := 2 * np.flatnonzero(self._labels[::2] == self._labels[1::2])[:1]):
            self._chain(twisted, twisted + 1)

    def _chaining(self, is_whole: bool) -> Work:
        """Pair the rows of each class that has grown: each with the shortest, or else with every other."""
        classes = np.minimum(self._labels[::2], self._labels[1::2])
        has_grown = np.bincount(classes, self._has_grown[int(is_whole)]) > 0
        counts = np.bincount(classes)
        counts *= has_grown & (counts > 2)

        def chain() -> None:
            self._afford(total)
            self._has_grown[int(is_whole)] = False
            rows = np.flatnonzero(counts[classes])
            rows = rows[np.lexsort((degrees(self.rows.monomials[rows]), classes[rows]))]
            nodes = 2 * rows + (self._labels[2 * rows] != classes[rows])
            firsts = (np.cumsum(counts) - counts)[classes[rows]]
            earlier = np.arange(len(rows)) - firsts
            a, b = spans(firsts, earlier if is_whole else earlier.clip(max=1))
            self._chain(nodes[a], nodes[b])

        total = float(counts @ (counts / 2) if is_whole else counts.sum())
        return total, chain

    def product_keys(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.rows.keys[left >> 1] ^ self.rows.keys[right >> 1] ^ ((left ^ right) & 1)

    def _chain(self, left: np.ndarray, right: np.ndarray) -> None:
        def products(k: np.ndarray) -> np.ndarray:
            return self.ring.multiply(self.rows.monomials[left[k] >> 1], self.rows.monomials[right[k] >> 1])[
                0
            ]

        self._learn(self.product_keys(left, right), products, left, right, len(self.ties))
