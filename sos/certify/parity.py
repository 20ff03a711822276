"""Decide parity systems on signs exactly, with no semidefinite program (Grigoriev; Schoenebeck).

If the rules of `closure` never give -1 = 1, their facts with zeros elsewhere are a pseudo-expectation: its
matrix is made of blocks of rank one. Otherwise the derivation is a refutation.
"""

import heapq
from collections import defaultdict

import numpy as np

from sos.algebra import Polynomial, Problem, Rational
from sos.budget import afford, checkpoint
from sos.certificate import Certificate, Claim, Identity, Moments
from sos.certify.closure import Closure
from sos.certify.identity import as_squares
from sos.relaxation.domain import Kind
from sos.relaxation.estimate import problem_bytes
from sos.relaxation.ring import Ring
from sos.solvers.run import Cost

_STAGE = "writing the refutation"


def parity_cost(problem: Problem, ring: Ring, degree: int) -> Cost | None:
    """Of `parity_certificate`, before the closure grows. None where it would give None."""
    domain = ring.domain
    if (
        problem.sense
        or problem.has_means
        or domain.inequalities
        or (domain.kinds != Kind.SIGN).any()
        or degree < problem.least_degree
    ):
        return None
    for number in domain.equalities:
        sizes = list(map(abs, problem.system[number].polynomial.terms.values()))
        if len(sizes) != 2 or sizes[0] != sizes[1]:
            return None
    return Cost(setup=1e-3 + 1e-5 * len(domain.equalities), memory=problem_bytes(problem))


def parity_certificate(problem: Problem, ring: Ring, degree: int) -> Certificate | None:
    """A refutation or a pseudo-expectation of this degree; None unless this is a parity system.

    Lower degrees go first, since their closures are far smaller.
    """
    if parity_cost(problem, ring, degree) is None:
        return None
    for reach in range(2, degree + 1, 2):
        closure = Closure(problem, ring, reach)
        closure.close()
        if closure.contradiction is not None:
            proof = _Refutation(problem, closure).identity(closure.contradiction)
            return Certificate(problem, degree, Claim("infeasible"), proof)
    moments = Moments(closure.facts.monomials, 1 - 2 * (closure.facts.keys & 1), 1, reduced=True)
    return Certificate(problem, degree, Claim("pseudo_expectation"), moments)


class _Refutation:
    """Undo the derivation. A fact that s x_u = 1 has the defect d = 1 - s x_u, and -d is to be proved.

    The defect of -1 = 1 is 2. Defects that an equality ties differ by its multiple. For signed rows,
    -d(a, c) = (a - 2b + c)^2 / 2 - 2 d(a, b) - 2 d(b, c). Fact 0 is 1 = 1, and has no defect.
    """

    def __init__(self, problem: Problem, closure: Closure) -> None:
        self.problem, self.closure, self.ring = problem, closure, closure.ring
        self.owed: dict[int, int] = {}  # -2 = squares + multiples - sum of owed * defect
        self.waiting: list[int] = []  # a heap of the owed facts, the latest first
        self.squares: dict[tuple[int, int, int], int] = defaultdict(int)
        self.multipliers: dict[int, Polynomial] = defaultdict(Polynomial)
        afford(_STAGE, 3e-7 * len(closure.ties), 40 * len(closure.ties))
        rows = closure.ties.ravel() >> 1
        self.ends = np.argsort(rows)  # of ties, by their rows
        self.starts = np.append(0, np.cumsum(np.bincount(rows)))

    def identity(self, contradiction: int) -> Identity:
        self._owe(contradiction, 1)
        while fact := -heapq.heappop(self.waiting):
            checkpoint(_STAGE)
            first, second, tie_count = self.closure.reasons[fact].tolist()
            if tie_count < 0:
                self._undo_carry(first, second, self.owed.pop(fact))
            else:
                self._undo_chain(self._path(first, second, tie_count), self.owed.pop(fact))
        roots = [(Rational(weight, 4), self._root(nodes)) for nodes, weight in self.squares.items()]
        return Identity(as_squares(roots), dict(self.multipliers), reduced=True)

    def _owe(self, fact: int, weight: int) -> None:
        if fact not in self.owed:
            heapq.heappush(self.waiting, -fact)
        self.owed[fact] = self.owed.get(fact, 0) + weight

    def _undo_carry(self, source: int, side: int, weight: int) -> None:
        closure, number = self.closure, self.closure.equalities[side >> 1]
        coefficient = list(self.problem.system[number].polynomial.coefficients)[side & 1]
        multiple = self.ring.multiply(closure.facts.monomials[[source]], closure.sides[[side]])[0]
        signed = weight if closure.facts.keys[source] & 1 else -weight
        self.multipliers[number] += self.ring.polynomial(multiple, [signed / coefficient / 2])
        self._owe(source, weight)

    def _path(self, start: int, end: int, tie_count: int) -> list[int]:
        """A short chain of nodes through the first ties, by a search from both ends."""
        parents, frontiers = ({start: start}, {end: end}), [[start], [end]]
        while True:
            checkpoint(_STAGE)
            side, reached = int(len(frontiers[1]) < len(frontiers[0])), []
            for node in frontiers[side]:
                for other in self._neighbours(node, tie_count):
                    if other not in parents[side]:
                        parents[side][other] = node
                        reached.append(other)
                    if other in parents[1 - side]:
                        return _to_root(parents[0], other)[::-1] + _to_root(parents[1], other)[1:]
            frontiers[side] = reached

    def _neighbours(self, node: int, tie_count: int) -> list[int]:
        ends, nodes = (
            self.ends[self.starts[node >> 1] : self.starts[(node >> 1) + 1]],
            self.closure.ties.ravel(),
        )
        ends = ends[ends < 2 * tie_count]
        return (nodes[ends ^ 1] ^ nodes[ends] ^ node).tolist()

    def _undo_chain(self, chain: list[int], weight: int) -> None:
        if len(chain) == 2:
            self._owe(int(self.closure.facts.find(self.closure.product_keys(*np.array(chain)))), weight)
            return
        half = len(chain) // 2
        self.squares[chain[0], chain[half], chain[-1]] += weight
        self._undo_chain(chain[: half + 1], 2 * weight)
        self._undo_chain(chain[half:], 2 * weight)

    def _root(self, nodes: tuple[int, ...]) -> Polynomial:
        weights = [-c if node & 1 else c for node, c in zip(nodes, (1, -2, 1), strict=True)]
        return self.ring.polynomial(self.closure.rows.monomials[np.array(nodes) >> 1], weights)


def _to_root(parents: dict[int, int], node: int) -> list[int]:
    chain = [node]
    while parents[chain[-1]] != chain[-1]:
        chain.append(parents[chain[-1]])
    return chain
