"""Where bits add up to 1, no two of them are 1 together. As rewrite rules, those products shrink everything.

Degree 4 already forces them to be 0, but by positivity, so the relaxation has no interior without the rules.
A proof that uses them is off by a sum of terms r Q, where r is such a product times a monomial. The Gram
matrix [[e I, -Q/2], [-Q'/2, T I]] takes those in. Its T r^2 are free, since for each group their sum is a
multiple of the equality. Its e m^2 cost the bound e each, and e can be as small as we like.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations

import numpy as np

from sos.algebra import Monomial, Polynomial, Rational, to_fraction, to_rational
from sos.algebra.numbers import ZERO
from sos.budget import checkpoint
from sos.certificate import Certificate, ExactMatrix, Identity, Square
from sos.certify.identity import scaled_identity
from sos.check.identity import discrepancy
from sos.check.rules import Rules
from sos.conditioning.plain import decode
from sos.conic.integers import magnitude
from sos.reductions.task import Reduction, Task
from sos.relaxation.domain import Kind
from sos.relaxation.system import System

_LOSS_BITS = 40  # the bound loses about 2^-40 of the objective's largest coefficient


def one_hot_members(system: System, number: int) -> list[str] | None:
    """The bits that this equality adds up to 1, if it does."""
    terms, ring = system.problem.system[number].polynomial.terms, system.ring
    names = sorted(monomial[0] for monomial in terms if len(monomial) == 1)
    if system.problem.system[number].is_mean:
        return None
    if len(terms) != len(names) + 1 or any(terms[(name,)] != -terms.get((), ZERO) for name in names):
        return None
    return (
        names if (ring.domain.kinds[ring.encode((name,) for name in names) - 1] == Kind.BIT).all() else None
    )


class OneHot(Reduction):
    name = "one-hot rules"

    @classmethod
    def apply(cls, outer: Task) -> "OneHot | None":
        system = outer.system
        if outer.degree < 4 or not np.isin(system.ring.domain.kinds, (Kind.BIT, Kind.SIGN)).all():
            return None
        groups = {number: names for number in system.equalities if (names := one_hot_members(system, number))}
        known = set(system.ring.decode(system.ring.domain.zero_pairs + 1))
        owners: dict[Monomial, int] = {
            pair: k for k, names in groups.items() for pair in combinations(names, 2) if pair not in known
        }
        return cls(outer, groups, owners) if owners else None

    def __init__(self, outer: Task, groups: dict[int, list[str]], owners: dict[Monomial, int]) -> None:
        self.groups, self.owners = groups, owners
        claims = [*outer.problem.claims, *(Polynomial.monomial(pair) == 0 for pair in owners)]
        super().__init__(outer, outer.about(outer.problem.replace(claims=claims, symmetry=())))

    def lift(self, certificate: Certificate) -> Certificate:
        proof, problem = certificate.proof, self.outer.problem
        lifted = replace(certificate, problem=problem)
        if not isinstance(proof, Identity):
            return lifted
        multipliers = {k: part for k, part in proof.multipliers.items() if k < len(problem.system)}
        rules, proof = Rules(problem, True), Identity(proof.squares, multipliers, reduced=True)
        excess = discrepancy(rules, lifted, proof)
        if not len(excess.values):
            return replace(lifted, proof=proof)
        cells = dict(zip(map(self._split, decode(rules, excess.monomials)), excess.values, strict=True))
        proof, loss = self._absorbed(proof, cells, problem.cost.scale)
        if (value := lifted.claim.value) is None:
            return replace(lifted, proof=scaled_identity(proof, 1 / (1 - loss)))
        weaker = to_rational(value) + (loss if problem.sense == "maximize" else -loss)
        return replace(lifted, claim=replace(lifted.claim, value=to_fraction(weaker)), proof=proof)

    def _split(self, monomial: Monomial) -> tuple[Monomial, Monomial, Monomial]:
        """A pair that is 0, and the other factors: those that go with it in a row r, and those of Q."""
        checkpoint("restoring the one-hot equalities")
        pair = next(pair for pair in combinations(monomial, 2) if pair in self.owners)
        rest = tuple(name for name in monomial if name not in pair)
        return pair, rest[self.outer.even_degree // 2 :], rest[: self.outer.even_degree // 2]

    def _absorbed(
        self, proof: Identity, cells: dict[tuple[Monomial, Monomial, Monomial], Rational], scale: Rational
    ) -> tuple[Identity, Rational]:
        """The proof less these terms, and the constant by which it has then grown."""
        ring, multipliers = self.outer.system.ring, defaultdict(Polynomial, proof.multipliers)
        plain = list({m: None for _, _, m in cells})
        squared = ring.decode(ring.multiply(ring.encode(plain), ring.encode(plain))[0])
        small = Rational(2) ** (magnitude(min(scale, Rational(1)) / len(plain)) - _LOSS_BITS)
        large = Rational(2) ** (magnitude(sum(value * value for value in cells.values()) / small) + 2)
        places: dict[tuple[Monomial, Monomial], int] = defaultdict(lambda: len(places))
        gram: dict[tuple[int, int], Rational] = defaultdict(lambda: ZERO)

        def add(left: tuple[Monomial, Monomial], right: tuple[Monomial, Monomial], value: Rational) -> None:
            gram[places[left], places[right]] += value / 2
            gram[places[right], places[left]] += value / 2

        one = (), ()
        for m, bits in zip(plain, squared, strict=True):  # m^2 + (1 - m^2)^2 = 1
            for left, right, factor in (m, m, 1), ((), (), 1), (bits, bits, 1), ((), bits, -2):
                add(((), left), ((), right), factor * small)
        add(one, one, small)
        for number, extra in {(self.owners[pair], extra): None for pair, extra, _ in cells}:
            for pair in combinations(self.groups[number], 2):
                add((pair, extra), (pair, extra), large)
            # With s the sum of the group, s (s - 1) is twice the sum of its pairs.
            half = Polynomial.from_terms(((name, *extra, *extra), large / 2) for name in self.groups[number])
            multipliers[number] += half / self.outer.problem.system[number].polynomial.terms[()]
        for (zero, extra, m), value in cells.items():
            add((zero, extra), ((), m), -value)
        rows, columns = np.array(list(gram)).T
        zeros, values = np.zeros((len(places),) * 2, np.int64), np.fromiter(gram.values(), object)
        basis = [Polynomial.monomial(pair + m) for pair, m in places]
        square = Square(basis, ExactMatrix(zeros, rows=rows, columns=columns, values=values))
        return Identity([*proof.squares, square], dict(multipliers), reduced=True), small * (len(plain) + 1)
