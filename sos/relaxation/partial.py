"""Layouts on some of the rows. A Gram matrix on them is still a proof of the whole degree."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sos.algebra import Polynomial
from sos.budget import afford, checkpoint
from sos.conic import integers
from sos.conic.echelon import Echelon
from sos.relaxation.layout import Block, Equation, Layout, independent_rows, split_by
from sos.relaxation.ring import Ring, Terms, degrees, widen
from sos.relaxation.system import System

PARTIAL = "partial"
_STAGE = "choosing the rows"
_MAX_NEIGHBOURS, _MAX_LONE_ROWS = 1_000_000, 100_000


def without_repeats(ring: Ring, monomials: np.ndarray) -> np.ndarray:
    return monomials[np.sort(np.unique(ring.keys(monomials, monomials.shape[1]), return_index=True)[1])]


def neighbours(ring: Ring, rows: np.ndarray) -> np.ndarray:
    """The other monomials that fit the width and are a row times a variable; a sample, if they are many."""
    stems, width = rows[degrees(rows) < rows.shape[1]], rows.shape[1]
    count = len(stems) * ring.count
    pairs = (
        np.arange(count)
        if count <= _MAX_NEIGHBOURS
        else np.random.default_rng(0).integers(count, size=_MAX_NEIGHBOURS)
    )
    stem, letter = np.divmod(pairs, ring.count)
    products, alive = ring.multiply(stems[stem], (letter[:, None] + 1).astype(ring.dtype))
    return without_repeats(ring, np.vstack([rows, widen(products[alive], width)]))[len(rows) :]


def leading(system: System, rows: np.ndarray, most: int) -> np.ndarray:
    """The first rows of each class of signs, so that no block has more than `most`."""
    parts = split_by(np.arange(len(rows)), system.signs.of(rows))
    return rows[np.sort(np.concatenate([part[:most] for part in parts]))]


def first_rows(system: System, degree: int, most: int) -> np.ndarray:
    """1, the variables, the squares of those that are no sign or bit, and halves of the terms they miss."""
    ring, half = system.ring, degree // 2
    rows = widen(ring.basis(1), half)
    if half > 1:
        rows = without_repeats(ring, np.vstack([rows, widen(ring.multiply(rows, rows)[0], half)]))
    missed = _Reach(system, degree, _classes(system, leading(system, rows, most))).missed_terms()
    return leading(system, without_repeats(ring, np.vstack([rows, *_halves(missed, half)])), most)


def chosen_layout(system: System, degree: int, rows: np.ndarray, most: int) -> Layout:
    """A block for each class of signs. Terms that these miss get further blocks, of at most `most` rows."""
    bases = _classes(system, rows)
    bases += _covering(system, _Reach(system, degree, bases).missed_terms(), degree // 2, most)
    if not system.ring.domain.kinds.all():  # a sphere or a ball bounds the squares only all together
        bases += list(neighbours(system.ring, rows)[:_MAX_LONE_ROWS, None])
    blocks = list(map(Block, bases))
    for number in system.inequalities:
        order = system.spare_degree(number, degree) // 2
        parts = _classes(system, rows[degrees(rows) <= order])
        blocks += [Block(part[: max(1, most // system.copies(number))], number) for part in parts]
    return _with_equations(system, degree, blocks)


def given_layout(system: System, degree: int, basis: Sequence[Polynomial]) -> Layout:
    """The user's rows. An inequality gets 1, and those of them that fit the degree."""
    rows = system.ring.terms_of_each(basis)
    blocks = _spanning(system, rows, degree // 2, None)
    for number in system.inequalities:
        order, one = system.spare_degree(number, degree) // 2, system.ring.terms(Polynomial.constant(1))
        fitting = [terms for terms in rows if degrees(terms.monomials).max(initial=0) <= order]
        blocks += _spanning(system, [one, *fitting], degree // 2, number)
    return _with_equations(system, degree, blocks)


def _spanning(system: System, rows: list[Terms], width: int, constraint: int | None) -> list[Block]:
    """Blocks with the span of these polynomials: on monomials alone, if that is the same."""
    ring, listed = system.ring, np.vstack([widen(terms.monomials, width) for terms in rows])
    _, first, columns = np.unique(ring.keys(listed, width), return_index=True, return_inverse=True)
    echelon, kept = Echelon(), []
    for terms, own in zip(
        rows, np.split(columns, np.cumsum([len(terms.exact) for terms in rows])), strict=False
    ):
        if echelon.add(dict(zip(own.tolist(), terms.exact, strict=True))) is not None:
            kept.append((own, integers.cleared(terms.exact)[0]))
    if len(kept) == len(first):
        return [Block(part, constraint) for part in _classes(system, listed[first])]
    afford(_STAGE, memory=16 * len(kept) * len(first))
    combinations = np.zeros((len(kept), len(first)), object)
    for combination, (own, values) in zip(combinations, kept, strict=True):
        combination[own] = values
    return [Block(listed[first], constraint, integers.compact(combinations))]


def _classes(system: System, rows: np.ndarray) -> list[np.ndarray]:
    return split_by(rows, system.signs.of(rows))


def _halves(monomials: np.ndarray, half: int) -> tuple[np.ndarray, np.ndarray]:
    """Factors go to each side in turn, which splits a square evenly."""
    wide = widen(monomials, 2 * half)
    return wide[:, 1::2], wide[:, ::2]


def _covering(system: System, monomials: np.ndarray, half: int, most: int) -> list[np.ndarray]:
    """Blocks that hold 1 and both halves of each monomial. Halves go in groups, two of which fit a block."""
    monomials = monomials[degrees(monomials) <= 2 * half]
    halves = np.vstack([np.zeros((1, half), monomials.dtype), *_halves(monomials, half)])
    _, first, numbers = np.unique(system.ring.keys(halves, half), return_index=True, return_inverse=True)
    size, members = (most - 1) // 2, defaultdict[tuple[int, int], set[int]](lambda: {0})
    for low, high in np.sort(numbers[1:].reshape(2, -1), axis=0).T.tolist():
        members[(low - 1) // size, (high - 1) // size].update((low, high))
    blocks: list[set[int]] = []
    for pair in sorted(members, key=lambda pair: pair[::-1]):
        if blocks and len(blocks[-1] | members[pair]) <= most:
            blocks[-1] |= members[pair]
        else:
            blocks.append(members[pair])
    return [part for block in blocks for part in _classes(system, halves[first[sorted(block)]])]


class _Reach:
    """The products of two rows of one block."""

    def __init__(
        self, system: System, degree: int, bases: Sequence[np.ndarray], weights: Sequence[np.ndarray] = ()
    ) -> None:
        ring, self.system, self.width = system.ring, system, degree + degree % 2
        factors = [*weights, *[np.zeros((1, 0), ring.dtype)] * (len(bases) - len(weights))]
        count = sum(len(basis) ** 2 / 2 * len(weight) for basis, weight in zip(bases, factors, strict=True))
        afford(_STAGE, 3e-7 * count, (50 + 8 * degree) * count)
        parts = [np.zeros((3, 1, self.width), ring.dtype)]
        for basis, weight in zip(bases, factors, strict=True):
            i, j = np.repeat(np.triu_indices(len(basis)), len(weight), axis=1)
            sides = basis[i], basis[j], np.tile(weight, (len(i) // len(weight), 1))
            parts.append(np.array([widen(side, self.width) for side in sides]))
        left, right, weight = np.concatenate(parts, axis=1)
        half = self.width // 2
        products, alive = ring.multiply(widen(left, half), widen(right, half), weight[:, weight.any(axis=0)])
        products = widen(products[alive], self.width)
        self.keys, first = np.unique(ring.keys(products, self.width), return_index=True)
        self.monomials = products[first]

    def holds(self, monomials: np.ndarray) -> np.ndarray:
        keys = self.system.ring.keys(monomials, self.width)
        return self.keys[np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)] == keys

    def missed_terms(self) -> np.ndarray:
        system = self.system
        polynomials = [system.cost, *system.equalities.values(), *system.inequalities.values()]
        terms = np.vstack([widen(each.monomials, self.width) for each in polynomials])
        return without_repeats(system.ring, terms[~self.holds(terms) & (system.signs.of(terms) == 0)])


def _multiples_within(
    ring: Ring, terms: Terms, candidates: np.ndarray, holds: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The candidates whose product with every term is 0 or is held."""
    for term in terms.monomials:
        checkpoint(_STAGE)
        products, alive = ring.multiply(candidates, np.broadcast_to(term, (len(candidates), len(term))))
        candidates = candidates[~alive | holds(products)]
    return candidates


def _with_equations(system: System, degree: int, blocks: list[Block]) -> Layout:
    """An equality gets the multiples that the blocks' moments can meet; any other would say nothing."""
    if not system.equalities:
        return Layout(blocks, [], PARTIAL)
    ring, equations = system.ring, []
    one = np.zeros((1, 0), ring.dtype)
    weights = [one if b.constraint is None else system.inequalities[b.constraint].monomials for b in blocks]
    reach = _Reach(system, degree, [block.basis for block in blocks], weights)
    known = without_repeats(
        ring, np.vstack([reach.monomials, *(widen(b.basis, reach.width) for b in blocks)])
    )
    signs, sizes = system.signs.of(known), degrees(known)
    for number, terms in system.equalities.items():
        spare = system.spare_degree(number, degree)
        fitting = known[(sizes <= spare) & (signs == system.signs.of(terms.monomials[:1]))]
        equations.append(
            Equation(terms, _multiples_within(ring, terms, widen(fitting, spare), reach.holds), number)
        )
    return Layout([_without_kernel(system, degree, block) for block in blocks], equations, PARTIAL)


def _without_kernel(system: System, degree: int, block: Block) -> Block:
    """As in a dense layout, a row goes for each multiple of an equality that lies in the block's span."""
    ring, basis, width = system.ring, block.basis, block.basis.shape[1]
    if len(basis) == 1 or block.combinations is not None:
        return block
    keys, top, kernel = ring.keys(basis, width), int(degrees(basis).max()), []
    for number, terms in system.equalities.items():
        if (spare := system.kernel_degree(number, top)) >= 0:
            fitting = without_repeats(
                ring, widen(np.vstack([0 * basis[:1], basis[degrees(basis) <= spare]]), spare)
            )
            multiples = _multiples_within(ring, terms, fitting, lambda m: np.isin(ring.keys(m, width), keys))
            kernel += [Equation(terms, multiples, number)] * bool(len(multiples))
    return replace(block, basis=independent_rows(ring, basis, kernel, system.is_bounded))
