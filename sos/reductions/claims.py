"""Ways to a refutation that need far fewer multipliers than all of a system's constraints have."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from math import prod

from sos.algebra import Constraint, Polynomial, Problem, Rational, to_rational
from sos.algebra.numbers import ONE, ZERO
from sos.budget import checkpoint
from sos.certificate import Certificate, Claim, Identity, Vectors
from sos.certify.identity import constant_square, scaled_identity
from sos.reductions.task import Reduction, Task
from sos.relaxation.domain import Kind
from sos.relaxation.system import System

_VALUES = {Kind.SIGN: (-1, 1), Kind.BIT: (0, 1)}
_MAX_WIDTH = 8  # variables of an equality whose values are listed

Weights = dict[int, Rational]  # of constraints, by their numbers


class WithoutObjective(Reduction):
    """A refutation goes before any other answer, and the objective only hides it."""

    name, keeps_solutions, keeps_value = "no objective", False, False

    @classmethod
    def apply(cls, outer: Task) -> "WithoutObjective | None":
        return cls(outer, outer.about(outer.problem.replace(minimize=None))) if outer.problem.system else None

    def lift(self, certificate: Certificate) -> Certificate | None:
        return super().lift(certificate) if certificate.claim.kind == "infeasible" else None


class Violation(Reduction):
    """Minimise v, a weighted sum of constraints that is at most 0 at any solution, subject to the others.

    If v - b is a sum of squares with b > 0, dividing by b gives -1 = squares - v / b. The constraints in v
    then have constant multipliers, and the refutation's size is known from the margin b.
    """

    keeps_solutions, keeps_value, seeks_sign = False, False, True

    @classmethod
    def of_claim(cls, outer: Task) -> "Violation | None":
        """For a last claim h >= 0, v is -h."""
        problem = outer.problem
        if not problem.claims or problem.claims[-1].is_equality or problem.claims[-1].matrix:
            return None
        return cls(outer, {len(problem.system) - 1: -ONE}, "bounding the claim")

    @classmethod
    def of_clauses(cls, outer: Task) -> "Violation | None":
        """v counts the violated clauses."""
        weights = dict(_clauses(outer.system))
        return cls(outer, weights, "counting clauses") if len(weights) > 1 else None

    def __init__(self, outer: Task, weights: Weights, name: str) -> None:
        self.weights, self.name = weights, name
        inner = _replaced(outer.problem, weights, []).replace(minimize=_combined(outer.problem, weights))
        super().__init__(outer, outer.about(inner))

    def lift(self, certificate: Certificate) -> Certificate | None:
        proof, margin = certificate.proof, to_rational(certificate.claim.value or 0)
        if certificate.claim.kind == "infeasible":
            return super().lift(certificate)
        if isinstance(proof, Vectors) and margin <= 0:
            return super().lift(replace(certificate, claim=Claim("pseudo_expectation")))
        if not isinstance(proof, Identity) or margin <= 0:
            return None
        squares, multipliers = list(proof.squares), dict(proof.multipliers)
        for number, weight in self.weights.items():
            if self.outer.problem.system[number].is_equality:
                multipliers[number] = Polynomial.constant(-weight)
            else:
                squares.append(constant_square(-weight, number))
        proof = scaled_identity(Identity(squares, multipliers, proof.reduced), 1 / margin)
        return super().lift(replace(certificate, claim=Claim("infeasible"), proof=proof))


class Parities(Reduction):
    """Keep only the parity equations. In CNF, one on w signs is the sum of its 2^(w - 1) clauses."""

    name, keeps_solutions, keeps_value = "parities in clauses", False, False

    @classmethod
    def apply(cls, outer: Task) -> "Parities | None":
        problem, groups = outer.problem, defaultdict[object, dict[object, tuple[int, Rational]]](dict)
        for number, weight in _clauses(outer.system):
            terms = (problem.system[number].polynomial * weight).terms
            top = max(terms, key=len)
            groups[top, terms[top]][frozenset(terms.items())] = number, weight
        sums = [dict(group.values()) for group in groups.values()]
        sums = [weights for weights in sums if len(_combined(problem, weights).terms) == 2]
        is_new = len(sums) < len(outer.system.equalities) + len(outer.system.inequalities)
        return (
            cls(outer, sums)
            if sums and is_new and (outer.system.ring.domain.kinds == Kind.SIGN).all()
            else None
        )

    def __init__(self, outer: Task, sums: list[Weights]) -> None:
        self.sums, domain = sums, outer.system.ring.domain
        parities = [_combined(outer.problem, weights) == 0 for weights in sums]
        inner = _replaced(
            outer.problem, dict.fromkeys(domain.equalities + domain.inequalities, ZERO), parities
        )
        super().__init__(outer, outer.about(inner))

    def lift(self, certificate: Certificate) -> Certificate | None:
        if not isinstance(proof := certificate.proof, Identity):
            return None
        first, multipliers = len(self.outer.problem.system), dict[int, Polynomial]()
        for number, factor in proof.multipliers.items():
            multipliers |= {k: factor * weight for k, weight in self.sums[number - first].items()}
        return super().lift(replace(certificate, proof=replace(proof, multipliers=multipliers)))


def _combined(problem: Problem, weights: Weights) -> Polynomial:
    return sum(
        (problem.system[number].polynomial * weight for number, weight in weights.items()), Polynomial()
    )


def _replaced(problem: Problem, dropped: Weights, added: list[Constraint]) -> Problem:
    """A dropped constraint becomes 0 >= 0, so that the others keep their numbers."""
    nothing = Polynomial() >= 0
    kept = [nothing if number in dropped else item for number, item in enumerate(problem.system)]
    return problem.replace(constraints=kept + added, claims=(), symmetry=())


def _clauses(system: System) -> Iterator[tuple[int, Rational]]:
    """The equalities on signs and bits that never change sign, each with the factor that makes its peak 1."""
    kinds = dict(zip(system.problem.variables, system.ring.domain.kinds.tolist(), strict=True))
    for number in system.equalities:
        checkpoint("reading the clauses")
        polynomial = system.problem.system[number].polynomial
        names = sorted(polynomial.names())
        if system.problem.system[number].is_mean:
            continue
        if len(names) <= _MAX_WIDTH and all(kinds[name] in _VALUES for name in names):
            terms = tuple((tuple(map(names.index, m)), value) for m, value in polynomial.terms.items())
            if peak := _peak(terms, tuple(kinds[name] for name in names)):
                yield number, 1 / peak


@cache
def _peak(terms: tuple[tuple[tuple[int, ...], Rational], ...], kinds: tuple[Kind, ...]) -> Rational | None:
    points = product(*(_VALUES[kind] for kind in kinds))
    values = [sum(value * prod(point[i] for i in monomial) for monomial, value in terms) for point in points]
    return None if min(values) < 0 < max(values) else max(values, key=abs)
