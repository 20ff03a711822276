"""Term sparsity inside the cliques: two rows are joined only if their product is a monomial that matters.

This is the first step of the CS-TSSOS hierarchy, with a small chordal extension.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sos.budget import TooLarge, afford, checkpoint, fits
from sos.conic.sdp import spans
from sos.relaxation.chordal import chordal_cliques
from sos.relaxation.correlative import Cliques
from sos.relaxation.layout import Block, Equation, Layout, expand, independent_rows, split_by
from sos.relaxation.ring import Terms, degrees, widen
from sos.relaxation.system import System

_BATCH = 1 << 18  # products of monomials formed at once
_MAX_PAIRS = 300_000_000
_MAX_EDGES = 3_000_000
_MAX_CELLS = 20_000_000
_BYTES_PER_EDGE = 400  # as Python's lists and sets
_STAGE = "term sparsity"


def term_layout(cliques: Cliques) -> Layout:
    """Raises TooLarge if the term graphs are too dense to be worth extending."""
    system, degree = cliques.system, cliques.degree
    blocks = [block for _, block in cliques.blocks()]
    plain = _Graph(system, degree, [block for block in blocks if block.constraint is None])
    local = _Graph(system, degree, [block for block in blocks if block.constraint is not None])
    equations = cliques.equations()

    polynomials = [system.cost, *system.equalities.values(), *system.inequalities.values()]
    known = [terms.monomials for terms in polynomials] + [_products(system, plain.rows, plain.rows)]
    support = _Support(system, degree, known)
    edges, total = [np.zeros((0, 2), np.int64)], 0
    for pairs in plain.pairs():
        products, alive = system.ring.multiply(*plain.factors(pairs))
        edges.append(pairs[alive & support.holds(products)])
        if (total := total + len(edges[-1])) > _MAX_EDGES or not fits(memory=_BYTES_PER_EDGE * total):
            raise TooLarge("terms for term sparsity")
    parts = plain.extended(np.vstack(edges))

    filled = _Graph(system, degree, parts)
    known += [_products(system, *filled.factors(pairs)) for pairs in filled.pairs()]
    support = _Support(system, degree, known)
    pairs = np.vstack([np.tile(np.arange(len(local.rows))[:, None], 2), *local.pairs()])
    products, alive = system.ring.multiply(*local.factors(pairs))
    pairs, lengths = pairs[alive], [len(equation.multiples) for equation in equations]
    useful = _useful(
        support,
        np.vstack(
            [widen(part, degree) for part in (products[alive], *(each.multiples for each in equations))]
        ),
        np.concatenate([local.constraints[pairs[:, 0]], np.repeat(list(system.equalities), lengths)]).astype(
            int
        ),
        np.flatnonzero(pairs[:, 0] == pairs[:, 1]),
    )
    joined, *kept = np.split(useful, np.cumsum([len(pairs), *lengths])[:-1])
    equations = [
        replace(each, multiples=each.multiples[mask]) for each, mask in zip(equations, kept, strict=True)
    ]
    return Layout(
        _without_kernel(cliques, parts, equations) + local.extended(pairs[joined]), equations, "term"
    )


def _without_kernel(cliques: Cliques, blocks: list[Block], equations: list[Equation]) -> list[Block]:
    """A multiple of an equality whose terms are all rows of a block is in its kernel: drop a row for each."""
    if not equations:
        return blocks
    ring, half = cliques.system.ring, cliques.degree // 2
    holders: dict[int, set[int]] = defaultdict(set)
    keys = ring.keys(np.vstack([block.basis for block in blocks]), half)
    owners = np.repeat(np.arange(len(blocks)), [len(block.basis) for block in blocks])
    for key, owner in zip(keys.tolist(), owners.tolist(), strict=True):
        holders[key].add(owner)
    kernels: list[list[Equation]] = [[] for _ in blocks]
    for number, equation in zip(cliques.system.equalities, equations, strict=True):
        low = degrees(equation.multiples) <= cliques.system.spare_degree(number, half)
        for multiple in equation.multiples[low]:
            checkpoint(_STAGE)
            single = replace(equation, multiples=multiple[None])
            if sets := [holders[key] for key in ring.keys(expand(ring, single)[2], half).tolist()]:
                for owner in set.intersection(*sorted(sets, key=len)):
                    kernels[owner].append(single)
    return [
        Block(independent_rows(ring, block.basis, kernel))
        for block, kernel in zip(blocks, kernels, strict=True)
    ]


def _products(system: System, *factors: np.ndarray) -> np.ndarray:
    products, alive = system.ring.multiply(*factors)
    return products[alive]


class _Support:
    """A set of monomials, queried by whole arrays."""

    def __init__(self, system: System, degree: int, parts: Sequence[np.ndarray]) -> None:
        self.system, self.degree = system, degree
        self._keys = np.unique(np.concatenate([np.zeros(1, np.int64), *map(self.keys, parts)]))

    def keys(self, monomials: np.ndarray) -> np.ndarray:
        return self.system.ring.keys(monomials, self.degree)

    def holds(self, monomials: np.ndarray) -> np.ndarray:
        keys = self.keys(monomials)
        return self._keys[np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)] == keys


class _Graph:
    """The distinct rows of some blocks as vertices. Edges may join rows of one block and one sign class."""

    def __init__(self, system: System, degree: int, blocks: Sequence[Block]) -> None:
        ring, half = system.ring, degree // 2
        sizes = [len(block.basis) for block in blocks]
        rows = np.vstack([np.zeros((0, half), ring.dtype), *(widen(block.basis, half) for block in blocks)])
        numbers = np.repeat([-1 if block.constraint is None else block.constraint for block in blocks], sizes)
        codes = np.unique(ring.keys(rows, half), return_inverse=True)[1] + (numbers.astype(int) + 1) * len(
            rows
        )
        _, first, vertices = np.unique(codes, return_index=True, return_inverse=True)
        self.rows, self.constraints = rows[first], numbers[first].astype(int)
        owners, signs = np.repeat(np.arange(len(blocks)), sizes), system.signs.of(rows)
        order = np.lexsort((signs, owners))
        classes = np.cumsum(
            (np.diff(owners[order], prepend=-1) != 0) | (np.diff(signs[order], prepend=0) != 0)
        )
        self._listed = vertices[order]
        self._later = np.searchsorted(classes, classes, side="right") - np.arange(len(rows)) - 1

    def pairs(self) -> Iterator[np.ndarray]:
        """Every possible edge, in batches."""
        if self._later.sum() > _MAX_PAIRS:
            raise TooLarge("terms for term sparsity")
        for places in split_by(np.arange(len(self._later)), np.cumsum(self._later) // _BATCH):
            checkpoint(_STAGE)
            left, right = spans(places + 1, self._later[places])
            yield np.array([self._listed[places][left], self._listed[right]]).T

    def factors(self, pairs: np.ndarray) -> list[np.ndarray]:
        return [np.take(self.rows.T, side, axis=1).T for side in pairs.T]

    def extended(self, edges: np.ndarray) -> list[Block]:
        """One block for each maximal clique of a chordal extension."""
        afford(_STAGE, 2e-6 * (len(edges) + len(self.rows)), _BYTES_PER_EDGE * len(edges))
        found = chordal_cliques(len(self.rows), edges.tolist(), cells=_MAX_CELLS)
        numbers = [None if number < 0 else number for number in self.constraints.tolist()]
        afford(_STAGE, 4e-6 * len(found))
        return [Block(self.rows[clique], numbers[clique[0]]) for clique in found]


def _useful(support: _Support, multiples: np.ndarray, numbers: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Which multiples of the constraints so numbered to keep, besides the `fixed` ones.

    One must have a term in the support. Each of its other terms must cancel against another multiple's,
    or else its coefficient in any proof is zero.
    """
    system = support.system
    constraints: dict[int, Terms] = system.equalities | system.inequalities
    if not len(multiples):
        return np.zeros(0, bool)
    counts = np.zeros(max(constraints) + 1, np.int64)
    counts[list(constraints)] = [len(terms.exact) for terms in constraints.values()]
    listed = np.vstack(
        [widen(constraints[number].monomials, support.degree) for number in sorted(constraints)]
    )
    starts, kept = np.cumsum(counts) - counts, np.zeros(len(multiples), bool)
    kept[fixed] = True
    owners, keys = [], []
    for batch in split_by(np.arange(len(multiples)), np.cumsum(counts[numbers]) // _BATCH):
        checkpoint(_STAGE)
        place, term = spans(starts[numbers[batch]], counts[numbers[batch]])
        products, alive = system.ring.multiply(multiples[batch[place]], listed[term])
        owner, known = batch[place], support.holds(products)
        kept[owner[alive & known]] = True
        stray = alive & ~known & kept[owner]
        owners.append(owner[stray])
        keys.append(support.keys(products[stray]))
    owner, monomial = np.concatenate(owners), np.unique(np.concatenate(keys), return_inverse=True)[1]
    while True:
        checkpoint(_STAGE)
        before = int(kept.sum())
        kept[owner[np.bincount(monomial, kept[owner])[monomial] == 1]] = False
        kept[fixed] = True
        if kept.sum() == before:
            return kept
