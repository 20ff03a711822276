"""Correlative sparsity: one moment matrix for each clique of variables that occur together."""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations

import numpy as np

from sos.budget import TooLarge, checkpoint, fits
from sos.conic.sdp import spans
from sos.relaxation.chordal import chordal_cliques
from sos.relaxation.layout import Block, Equation, Layout, independent_rows, sign_matched, split_by
from sos.relaxation.ring import Ring, widen
from sos.relaxation.system import System

_MAX_MONOMIALS = 2e7
_STAGE = "correlative sparsity"


class Cliques:
    """A chordal cover of the variables at one degree, and the cliques that hold each constraint.

    Raises TooLarge, here or when a basis is asked for, rather than pass `limit` rows in one block.
    """

    def __init__(self, system: System, degree: int, limit: float) -> None:
        self.system, self.degree, self.limit = system, degree, limit
        self.scopes = {
            number: set(terms.monomials.ravel().tolist()) - {0}
            for number, terms in (system.equalities | system.inequalities).items()
        }
        largest = limit if degree == 2 else 2 * limit**0.5  # past which a clique has too many pairs
        found = chordal_cliques(system.ring.count + 1, self._groups(), largest, limit**2 / 4)
        self.members = [clique for clique in found if clique != [0]] or [[]]
        self._holders: list[list[int]] = [[] for _ in range(system.ring.count + 1)]
        for number, clique in enumerate(self.members):
            for variable in clique:
                self._holders[variable].append(number)

    def _groups(self) -> Iterator[set[int]]:
        """A constraint ties all its variables together, unless its multiplier is a mere constant."""
        system, domain = self.system, self.system.ring.domain
        terms = [system.cost.monomials, domain.zero_pairs + 1, domain.switches + 1]
        for number, scope in self.scopes.items():
            is_equality = number in system.equalities
            if system.spare_degree(number, self.degree) >= (1 if is_equality else 2):
                yield scope
            else:
                terms.append((system.equalities if is_equality else system.inequalities)[number].monomials)
        for monomial in chain.from_iterable(_merged(part).tolist() for part in terms):
            yield set(monomial) - {0}

    def holding(self, constraint: int) -> list[int]:
        checkpoint(_STAGE)
        scope = self.scopes[constraint]
        candidates = min((self._holders[variable] for variable in scope), key=len, default=[0])
        return [number for number in candidates if scope.issubset(self.members[number])]

    def bases(self, requests: Sequence[tuple[int | None, int]], limit: float) -> list[np.ndarray]:
        """For each (clique, degree), its normal monomials. With no clique there is only the constant."""
        found: dict[tuple[int | None, int], np.ndarray] = {}
        for degree in {degree for _, degree in requests}:
            cliques = list({clique for clique, wanted in requests if wanted == degree})
            variables = [[] if clique is None else self.members[clique] for clique in cliques]
            for clique, basis in zip(
                cliques, _bases(self.system.ring, variables, degree, limit), strict=True
            ):
                found[clique, degree] = basis
        return [found[request] for request in requests]

    def blocks(self) -> list[tuple[int | None, Block]]:
        """Each clique's moment matrix, and each inequality's localising matrix in its largest clique."""
        owners: list[tuple[int | None, int | None]] = [(clique, None) for clique in range(len(self.members))]
        for number in self.system.inequalities:
            owners.append(
                (max(self.holding(number), key=lambda k: len(self.members[k]), default=None), number)
            )
        requests = [(clique, self.order(number)) for clique, number in owners]
        bases = self.bases(requests, self.limit**2)
        return [(clique, Block(basis, number)) for (clique, number), basis in zip(owners, bases, strict=True)]

    def order(self, constraint: int | None) -> int:
        return (self.degree if constraint is None else self.system.spare_degree(constraint, self.degree)) // 2

    def equations(self) -> list[Equation]:
        """An equality holds in every clique that has its variables; positivity would force most of that."""
        system = self.system
        holders: dict[int, Sequence[int | None]] = {k: self.holding(k) or [None] for k in system.equalities}
        requests = [
            (clique, system.spare_degree(number, self.degree))
            for number in holders
            for clique in holders[number]
        ]
        bases, equations = iter(self.bases(requests, self.limit**4 / 256)), []
        for number, terms in system.equalities.items():
            checkpoint(_STAGE)
            parts = [next(bases) for _ in holders[number]]
            multiples = parts[0] if len(parts) == 1 else np.unique(np.vstack(parts), axis=0)
            equations.append(sign_matched(system, Equation(terms, multiples, number)))
        return equations


def _merged(monomials: np.ndarray) -> np.ndarray:
    """Rows that tie the same variables together: each pair once, where the monomials outnumber the pairs."""
    span = int(monomials.max(initial=0)) + 1
    if len(monomials) < span * span:
        return monomials
    is_tied = np.zeros((span, span), bool)
    for left, right in combinations(monomials.T, 2):
        is_tied[left, right] = True
    return np.argwhere(is_tied)


def correlative_layout(cliques: Cliques) -> Layout:
    system, blocks = cliques.system, cliques.blocks()
    inside: dict[int | None, list[int]] = {}
    for number in system.equalities:
        for holder in cliques.holding(number):
            inside.setdefault(holder, []).append(number)
    kernels = [
        [
            (number, (clique, spare))
            for number in inside.get(clique, ())
            if (spare := system.kernel_degree(number, cliques.order(block.constraint))) >= 0
        ]
        for clique, block in blocks
    ]
    multiples = iter(cliques.bases([request for kernel in kernels for _, request in kernel], np.inf))
    parts = []
    for (_, block), kernel in zip(blocks, kernels, strict=True):
        checkpoint(_STAGE)
        equations = [Equation(system.equalities[number], next(multiples), number) for number, _ in kernel]
        rows = independent_rows(system.ring, block.basis, equations)
        parts += [Block(part, block.constraint) for part in split_by(rows, system.signs.of(rows))]
    return Layout(parts, cliques.equations(), "correlative")


def _bases(ring: Ring, variables: list[list[int]], degree: int, cells: float) -> list[np.ndarray]:
    """`Ring.basis` for many sets of variables at once. Their squared sizes may add up to `cells`."""
    letters = np.fromiter(chain.from_iterable(variables), ring.dtype)
    counts = np.fromiter(map(len, variables), np.int64)
    ends = np.cumsum(counts)
    owner, last, level = np.arange(len(counts)), ends - counts, np.zeros((len(counts), 0), ring.dtype)
    owners, levels, sizes = [owner], [widen(level, degree)], np.ones(len(counts))
    for _ in range(degree):
        lengths = ends[owner] - last
        if lengths.sum() > _MAX_MONOMIALS or not fits(memory=(40 + 8 * degree) * lengths.sum()):
            raise TooLarge("monomials in the cliques")
        stem, last = spans(last, lengths)
        level, alive = ring.multiply(level[stem], letters[last, None])
        alive &= level[:, 0] != 0
        owner, last, level = owner[stem[alive]], last[alive], level[alive]
        sizes += np.bincount(owner, minlength=len(counts))
        if sizes @ sizes > cells:
            raise TooLarge("monomials in the cliques")
        owners.append(owner)
        levels.append(widen(level, degree))
    return split_by(np.vstack(levels), np.concatenate(owners))
