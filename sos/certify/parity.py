"""Decide parity systems on signs exactly, with no semidefinite program (Grigoriev; Schoenebeck).

A fact says that a moment is +1 or -1. Every pseudo-expectation obeys two rules. An equality x_S = +-x_T
carries a fact about m x_S over to m x_T. And E[ab] = +-1 ties the moment matrix's rows a and b, so a chain
of ties gives a fact about its two ends. If the rules never give both signs, the facts with zeros elsewhere
are a pseudo-expectation: its matrix is made of blocks of rank one. Otherwise the derivation is a refutation.

Fact 2k says that moment k is +1, and fact 2k + 1 that it is -1. Rows are signed in the same way.
"""

import math
from collections import Counter, defaultdict

import numpy as np

from sos.algebra import Polynomial, Problem, Rational
from sos.budget import afford, checkpoint
from sos.certificate import Certificate, Claim, Identity, Moments, Square
from sos.certify.identity import as_squares
from sos.relaxation.domain import Kind
from sos.relaxation.ring import Ring, degrees, widen
from sos.solvers.run import Cost

_MAX_ROWS = 6000
_MAX_TIES = 20_000_000
_BATCH = 1 << 18  # products of monomials formed at once
_NEVER = np.iinfo(np.int32).max


def parity_cost(problem: Problem, ring: Ring, degree: int) -> Cost | None:
    """Of `parity_certificate`, where a step applies both rules once. None where it would give None."""
    domain = ring.domain
    if (
        problem.sense
        or domain.inequalities
        or (domain.kinds != Kind.SIGN).any()
        or degree < problem.least_degree
    ):
        return None
    for number in domain.equalities:
        sizes = list(map(abs, problem.system[number].polynomial.terms.values()))
        if len(sizes) != 2 or sizes[0] != sizes[1]:
            return None

    def monomials(most: int) -> int:
        return sum(math.comb(ring.count, size) for size in range(most + 1))

    used = Counter(problem.system[number].polynomial.degree for number in domain.equalities)
    rows, ties = monomials(degree // 2), sum(count * monomials(degree - own) for own, count in used.items())
    if rows > _MAX_ROWS or ties > _MAX_TIES:
        return None
    cells, moments = rows * rows, monomials(degree)
    setup = 1e-3 + degree * (1.2e-8 * cells + 6e-8 * (ties + moments))
    return Cost(1e-4 + 1e-8 * cells + 2e-8 * ties, 10, setup, 9 * cells + 150 * ties + 50 * moments)


def parity_certificate(problem: Problem, ring: Ring, degree: int) -> Certificate | None:
    """A refutation or a pseudo-expectation of this degree; None unless this is a parity system that fits."""
    if (cost := parity_cost(problem, ring, degree)) is None:
        return None
    afford("the closure of the parities", cost.setup, cost.memory)
    closure = _Closure(problem, ring, degree)
    if (moment := closure.find_contradiction()) is not None:
        return Certificate(problem, degree, Claim("infeasible"), _Refutation(closure).identity(moment))
    signs = closure.signs()
    proof = Moments(closure.monomials[signs != 0], signs[signs != 0].astype(np.int64), 1, reduced=True)
    return Certificate(problem, degree, Claim("pseudo_expectation"), proof)


class _Closure:
    """The facts that follow, each with the step at which it did and its reason."""

    def __init__(self, problem: Problem, ring: Ring, degree: int) -> None:
        self.problem, self.ring, self.degree = problem, ring, degree
        self.rows = ring.basis(degree // 2)
        monomials = ring.basis(degree)
        keys = ring.keys(monomials, degree)
        self.keys, self.monomials = np.sort(keys), monomials[np.argsort(keys)]
        self.table = np.empty((len(self.rows), len(self.rows)), np.int32)
        step = max(1, _BATCH // len(self.rows))
        for start in range(0, len(self.rows), step):
            checkpoint("the closure of the parities")
            part = self._products(self.rows[start : start + step], self.rows[start:])
            self.table[start : start + step, start:], self.table[start:, start : start + step] = part, part.T
        self._list_ties()
        self.steps = np.full(2 * len(keys), _NEVER, np.int32)
        self.steps[0] = 0
        # An even step's reason is a tie's number, and an odd step's is a cell of the moment matrix.
        self.reasons = np.zeros(2 * len(keys), np.int64)

    def _products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The number of the moment of each left monomial times each right one."""
        products = self.ring.multiply(np.repeat(left, len(right), axis=0), np.tile(right, (len(left), 1)))[0]
        return np.searchsorted(self.keys, self.ring.keys(products, self.degree)).reshape(
            len(left), len(right)
        )

    def _list_ties(self) -> None:
        """Each allowed multiple of each equality, in both directions, as a column of `ties`.

        Its entries are the source and target moments, 1 if the sign flips, the equality's number,
        which of its terms is the source, and the multiplier's moment.
        """
        groups, ties = defaultdict(list), [np.zeros((6, 0), np.int32)]
        for number in self.ring.domain.equalities:
            groups[self.problem.system[number].polynomial.degree].append(number)
        for used, numbers in groups.items():
            multiples = np.flatnonzero(degrees(self.monomials) <= self.degree - used)
            tables = [self.problem.system[number].polynomial.terms for number in numbers]
            sides = self.ring.encode(monomial for terms in tables for monomial in terms)
            moments = self._products(sides, widen(self.monomials[multiples], self.degree - used))
            side = np.arange(len(sides))[:, None]
            flips = np.array([len(set(terms.values())) == 1 for terms in tables])
            columns = (
                moments,
                moments[side[:, 0] ^ 1],
                flips[side // 2],
                np.array(numbers)[side // 2],
                side % 2,
            )
            ties.append(np.array(np.broadcast_arrays(*columns, multiples), np.int32).reshape(6, -1))
        self.ties = np.hstack(ties)

    def signs(self) -> np.ndarray:
        known = (self.steps < _NEVER).astype(np.int8)
        return known[::2] - known[1::2]

    def find_contradiction(self) -> int | None:
        """Apply the rules until nothing is new, or a moment has both signs: then its number."""
        step = 0
        while True:
            checkpoint("the closure of the parities")
            step += 2
            fresh = self._learn(step, *self._carry())
            if not (both := (self.steps.reshape(-1, 2) < _NEVER).all(axis=1)).any():
                fresh |= self._learn(step + 1, *self._chain())
                both = (self.steps.reshape(-1, 2) < _NEVER).all(axis=1)
            if both.any():
                return int(both.argmax())
            if not fresh:
                return None

    def _learn(self, step: int, facts: np.ndarray, reasons: np.ndarray) -> bool:
        new = self.steps[facts] == _NEVER
        self.steps[facts[new]], self.reasons[facts[new]] = step, reasons[new]
        return bool(new.any())

    def _carry(self) -> tuple[np.ndarray, np.ndarray]:
        signs = self.signs()[self.ties[0]]
        ties = np.flatnonzero(signs)
        return 2 * self.ties[1, ties] + ((signs[ties] < 0) ^ self.ties[2, ties]), ties

    def _chain(self) -> tuple[np.ndarray, np.ndarray]:
        """Give each row the least signed row that it is tied to, and compare the rows of each class."""
        size, matrix = len(self.rows), self.signs()[self.table]
        i, j = np.nonzero(matrix)  # the diagonal is known, so every row occurs
        flips, starts = matrix[i, j] < 0, np.searchsorted(i, np.arange(size))
        roots, previous = 2 * np.arange(size), np.zeros(0, np.int64)
        while not np.array_equal(roots, previous):
            previous, roots = roots, np.minimum.reduceat(roots[j] ^ flips, starts)
            roots = np.minimum(roots, roots[roots >> 1] ^ (roots & 1))
        if len(twisted := i[roots[i] != roots[j] ^ flips]):  # a row is tied to its own negative
            return np.array([1]), twisted[:1] * (size + 1)
        cells = np.flatnonzero((roots[:, None] >> 1 == roots >> 1) & (matrix == 0))
        return 2 * self.table.ravel()[cells] + ((roots[cells // size] ^ roots[cells % size]) & 1), cells

    def path(self, fact: int) -> list[int]:
        """A shortest chain of signed rows, tied by earlier facts, whose ends give this fact."""
        start, end = divmod(int(self.reasons[fact]), len(self.rows))
        parents = np.full(2 * len(self.rows), -1)
        parents[2 * start] = 2 * start
        frontier, chain = np.array([2 * start]), [2 * end + fact % 2]
        while parents[chain[0]] < 0:
            facts = 2 * self.table[frontier >> 1, :, None] + ((frontier[:, None, None] ^ np.arange(2)) & 1)
            tied = (self.steps[facts] < self.steps[fact]).reshape(len(frontier), -1)
            reached = np.flatnonzero(tied.any(axis=0) & (parents < 0))
            parents[reached] = frontier[tied[:, reached].argmax(axis=0)]
            frontier = reached
        while chain[-1] != 2 * start:
            chain.append(int(parents[chain[-1]]))
        return chain


class _Refutation:
    """Undo the derivation. A fact that s x_u = 1 has the defect d = 1 - s x_u, and -d is to be proved.

    The two defects of a contradiction add up to 2. Defects that an equality ties differ by its multiple.
    For signed rows, -d(a, c) = (a - 2b + c)^2 / 2 - 2 d(a, b) - 2 d(b, c). E[1] = 1 has no defect.
    """

    def __init__(self, closure: _Closure) -> None:
        self.closure = closure
        self.owed: dict[int, int] = defaultdict(int)  # -2 = squares + multiples - sum of owed * defect
        self.squares: dict[tuple[int, int, int], int] = defaultdict(int)
        self.multiples: dict[int, list[tuple[int, Rational]]] = defaultdict(list)

    def identity(self, moment: int) -> Identity:
        closure, ring = self.closure, self.closure.ring
        self.owed[2 * moment] = self.owed[2 * moment + 1] = 1
        while step := max(closure.steps[list(self.owed)]):
            for fact in [fact for fact in self.owed if closure.steps[fact] == step]:
                checkpoint("writing the refutation")
                if step % 2:
                    self._undo_chain(closure.path(fact), self.owed.pop(fact))
                else:
                    self._undo_tie(fact, self.owed.pop(fact))
        multipliers = {
            number: ring.polynomial(closure.monomials[[m for m, _ in terms]], [c / 2 for _, c in terms])
            for number, terms in self.multiples.items()
        }
        return Identity(self._squares(), multipliers, reduced=True)

    def _undo_tie(self, fact: int, weight: int) -> None:
        source, _, flip, number, side, multiple = self.closure.ties[:, self.closure.reasons[fact]].tolist()
        negative = (fact ^ flip) & 1
        coefficient = list(self.closure.problem.system[number].polynomial.terms.values())[side]
        self.multiples[number].append((multiple, (weight if negative else -weight) / coefficient))
        self.owed[2 * source + negative] += weight

    def _undo_chain(self, chain: list[int], weight: int) -> None:
        first, last, half = chain[0], chain[-1], len(chain) // 2
        if len(chain) == 2:
            self.owed[2 * int(self.closure.table[first >> 1, last >> 1]) + ((first ^ last) & 1)] += weight
            return
        self.squares[first, chain[half], last] += weight
        self._undo_chain(chain[: half + 1], 2 * weight)
        self._undo_chain(chain[half:], 2 * weight)

    def _squares(self) -> list[Square]:
        names = self.closure.ring.decode(self.closure.rows)

        def root(rows: tuple[int, ...]) -> Polynomial:
            pairs = zip(rows, (1, -2, 1), strict=True)
            return Polynomial.from_terms((names[row >> 1], -c if row % 2 else c) for row, c in pairs)

        return as_squares([(Rational(weight, 4), root(rows)) for rows, weight in self.squares.items()])
