"""Solve linear equalities for some variables, and substitute. That does not change the relaxation's value.

Each step takes a combination l = x - F of the equalities, and writes every polynomial as p = p(F) + a l,
where a has a lower degree than p. So a proof about the p(F) is one about the p, with multiples of each l.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod

import numpy as np

from sos.algebra import Constraint, Polynomial, Rational
from sos.algebra.numbers import ONE, ZERO
from sos.budget import checkpoint
from sos.certificate import Atom, Certificate, Curve, Functional, Identity, Moments, Points
from sos.check.identity import by_entries, collect, right_side
from sos.check.rules import Rules
from sos.conditioning.plain import decode, identity_of, to_plain
from sos.conic import integers
from sos.reductions.one_hot import one_hot_members
from sos.reductions.task import Reduction, Task
from sos.relaxation.ring import widen

# Substituting may make this many terms, and this many for each that there was. Past that, sparsity is better.
_SPARE_TERMS, _MAX_GROWTH = 5000, 10
_PIVOT_SHARE = Rational(1, 10)  # of the largest coefficient; a smaller pivot would magnify rounding errors


@dataclass(frozen=True, eq=False)
class _Step:
    """`name` - `value` is the sum of the equalities times their `weights`."""

    number: int
    name: str
    value: Polynomial
    weights: dict[int, Rational]

    def quotient(self, polynomial: Polynomial) -> Polynomial:
        """The a of p = p(F) + a (x - F), from x^e - F^e = (x - F) (x^(e-1) + x^(e-2) F + ... + F^(e-1))."""
        x, total = Polynomial.monomial([self.name]), Polynomial()
        for monomial, coefficient in polynomial.terms.items():
            if power := monomial.count(self.name):
                rest = Polynomial({tuple(name for name in monomial if name != self.name): coefficient})
                total += rest * sum(
                    (x**k * self.value ** (power - 1 - k) for k in range(power)), Polynomial()
                )
        return total


class Substitution(Reduction):
    name = "substitution"

    @classmethod
    def apply(cls, outer: Task) -> "Substitution | None":
        if not outer.system.equalities:
            return None
        polynomials = [outer.problem.cost, *(item.polynomial for item in outer.problem.system)]
        allowed = _SPARE_TERMS + _MAX_GROWTH * sum(len(p.coefficients) for p in polynomials)
        steps, values, count = list[_Step](), dict[str, Polynomial](), 0
        for step in _eliminate(outer, polynomials):
            steps.append(step)
            if (count := count + len(step.value.terms)) > allowed:
                return None
        for step in reversed(steps):
            values[step.name] = _put(values, step.value)
            if (count := count + len(values[step.name].terms)) > 2 * allowed:
                return None
        made = (prod(len(values[x].terms) for x in m if x in values) for p in polynomials for m in p.terms)
        return cls(outer, steps, values) if steps and sum(made) <= allowed else None

    def __init__(self, outer: Task, steps: list[_Step], values: dict[str, Polynomial]) -> None:
        self.steps, self.values, problem = {step.name: step for step in steps}, values, outer.problem
        system = [item.mapped(partial(_put, values)) for item in problem.system]
        system = [Polynomial() >= 0 if _is_plainly_true(item) else item for item in system]  # numbers stay
        inner = problem.with_cost(
            _put(values, problem.cost),
            variables=[name for name in problem.variables if name not in values],
            constraints=system[: len(problem.constraints)],
            claims=system[len(problem.constraints) :],
            labels=None,
            symmetry=(),
        )
        super().__init__(outer, outer.about(inner))

    def point(self, values: Sequence[Rational]) -> tuple[Rational, ...]:
        known = dict(zip(self.task.problem.variables, values, strict=True))
        names = self.outer.problem.variables
        return tuple(known[name] if name in known else self.values[name].evaluate(known) for name in names)

    @cached_property
    def _kept(self) -> np.ndarray:
        """The outer number of each inner variable, after a 0."""
        ring = self.outer.system.ring
        return np.pad(ring.encode((name,) for name in self.task.problem.variables).ravel(), (1, 0))

    def inward(self, polynomial: Polynomial) -> Polynomial:
        return _put(self.values, polynomial)

    def moments_inward(
        self, monomials: np.ndarray, moments: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        return moments(self._kept[monomials])

    def moments(
        self, monomials: np.ndarray, values: np.ndarray, complete: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """E[x m] = E[F m], for monomials with ever more factors that were substituted."""
        ring, degree, kept = self.outer.system.ring, self.outer.even_degree, self._kept
        if not complete:
            return kept[monomials], values
        listed = np.unique(ring.keys(whole := ring.basis(degree), degree), return_index=True)
        whole, table = whole[listed[1]], np.full(len(whole), ZERO, object)
        own, alive = self.task.system.ring.multiply(np.searchsorted(kept, whole * np.isin(whole, kept)))
        known = dict(zip(self.task.system.ring.keys(monomials, degree).tolist(), values, strict=True))
        table[alive] = [
            known.get(key, ZERO) for key in self.task.system.ring.keys(own[alive], degree).tolist()
        ]
        is_gone = ~np.isin(whole, kept)
        for count in range(1, degree + 1):
            rows = np.flatnonzero(is_gone.sum(axis=1) == count)
            places, rests = is_gone[rows].argmax(axis=1), whole[rows]
            factors = rests[np.arange(len(rows)), places]
            rests[np.arange(len(rows)), places], table[rows] = 0, ZERO
            for number in np.unique(factors):
                terms, chosen = ring.terms(self.values[ring.names[number - 1]]), factors == number
                for factor, weight in zip(terms.monomials, terms.exact, strict=True):
                    checkpoint("restoring the substituted moments")
                    products, alive = ring.multiply(rests[chosen], np.tile(factor, (chosen.sum(), 1)))
                    sources = np.searchsorted(listed[0], ring.keys(widen(products[alive], degree), degree))
                    table[rows[chosen][alive]] += table[sources] * weight
        return whole, table

    def lift(self, certificate: Certificate) -> Certificate:
        proof = certificate.proof
        if isinstance(proof, Identity):
            proof = self._identity(certificate)
        elif isinstance(proof, Points):
            proof = Points([Atom(atom.weight, self.point(atom.point)) for atom in proof.atoms])
        elif isinstance(proof, Curve):
            line = dict(zip(self.task.problem.variables, proof.coordinates, strict=True))
            line |= {name: value.substitute(line) for name, value in self.values.items()}
            proof = Curve([line[name] for name in self.outer.problem.variables])
        elif isinstance(proof, Functional):
            proof = Functional(list(map(self._listed, proof.steps)))
        else:
            proof = self._listed(proof.listed())
        return Certificate(self.outer.problem, certificate.degree, certificate.claim, proof)

    def _listed(self, proof: Moments) -> Moments:
        monomials, values = self.moments(proof.monomials, proof.numerators.astype(object) * ONE, True)
        numerators, denominator = integers.cleared(values)
        return Moments(monomials, numerators, denominator * proof.denominator, reduced=True)

    def _identity(self, certificate: Certificate) -> Identity:
        inner, outer = certificate.problem, self.outer.problem
        if not set(Rules(inner, True).used.values()) <= set(Rules(outer, True).used.values()):
            certificate = to_plain(
                certificate
            )  # substituting made a rewrite rule that the outer problem lacks
        proof, plain = identity_of(certificate), Rules(inner, False)
        # The identity is 0 = squares + the sum of these polynomials times their factors + a constant.
        pairs = [(outer.system[number].polynomial, factor) for number, factor in proof.multipliers.items()]
        pairs += [(outer.cost, Polynomial.constant(-1))] * (certificate.claim.value is not None)
        changed = [
            square
            for square in proof.squares
            if square.constraint is not None
            and outer.system[square.constraint] != inner.system[square.constraint]
        ]
        forms, weights = by_entries(outer, changed)
        for form in forms:
            terms = collect(plain, right_side(plain, inner, Identity([replace(form, constraint=None)])))
            factor = Polynomial(dict(zip(decode(plain, terms.monomials), terms.values, strict=True)))
            pairs.append((weights[form.constraint or 0], factor))
        multipliers = defaultdict(Polynomial, proof.multipliers)
        for polynomial, factor in pairs:
            # Each step rewrites only the terms that hold its variable.
            pending = defaultdict[_Step | None, Polynomial](Polynomial)
            self._sort(polynomial, pending)
            while step := min(filter(None, pending), key=lambda step: step.number, default=None):
                part = pending.pop(step)
                self._sort(part.substitute({step.name: step.value}), pending)
                multiple = step.quotient(part) * factor
                for number, share in step.weights.items():
                    multipliers[number] -= multiple * share
        return replace(proof, multipliers={number: part for number, part in multipliers.items() if part})

    def _sort(self, polynomial: Polynomial, pending: dict[_Step | None, Polynomial]) -> None:
        for monomial, value in polynomial.terms.items():
            term = Polynomial({monomial: value})
            pending[_present(self.steps, term)] += term


def _put(values: dict[str, Polynomial], polynomial: Polynomial) -> Polynomial:
    return polynomial.substitute({name: values[name] for name in polynomial.names() if name in values})


def _present(steps: dict[str, _Step], polynomial: Polynomial) -> _Step | None:
    """The earliest step whose variable occurs."""
    found = (steps[name] for name in polynomial.names() if name in steps)
    return min(found, key=lambda step: step.number, default=None)


def _is_plainly_true(item: Constraint) -> bool:
    return not item.degree and item.holds_at({})


def _eliminate(task: Task, polynomials: list[Polynomial]) -> Iterator[_Step]:
    """Gaussian elimination. A discrete variable goes only where that leaves the others a plain domain."""
    problem, domain = task.problem, task.system.ring.domain
    rows = {number: problem.system[number].polynomial for number in domain.equalities}
    linear = {
        number: row for number, row in rows.items() if row.degree == 1 and problem.system[number].is_plain
    }
    if not linear:
        return
    is_free = {name: not kind for name, kind in zip(problem.variables, domain.kinds, strict=True)}
    # A variable is costly to replace in terms of high degree, and in a long chain of equalities.
    burden = Counter(name for p in polynomials for m in p.terms for name in m * len(m) ** 2)
    for row in linear.values():
        burden.update(dict.fromkeys(row.names(), len(linear)))
    steps: dict[str, _Step] = {}
    for number, row in sorted(linear.items(), key=lambda pair: len(pair[1].terms)):
        checkpoint("solving the linear equalities")
        takes_any = len(row.names()) <= 2 or one_hot_members(task.system, number) is not None
        weights = {number: ONE}
        while step := _present(steps, row):
            factor, row = row.terms[(step.name,)], row.substitute({step.name: step.value})
            for source, weight in step.weights.items():
                weights[source] = weights.get(source, ZERO) - factor * weight
        sizes = {m[0]: abs(value) for m, value in row.terms.items() if m and is_free[m[0]]}
        sizes = sizes or {m[0]: abs(value) for m, value in row.terms.items() if m and takes_any}
        least = _PIVOT_SHARE * max(sizes.values(), default=ZERO)
        pivots = [name for name in sorted(sizes, reverse=True) if sizes[name] >= least]
        if pivots:
            name = min(pivots, key=burden.__getitem__)
            pivot = row.terms[(name,)]
            shares = {source: weight / pivot for source, weight in weights.items()}
            steps[name] = _Step(len(steps), name, Polynomial.monomial([name]) - row / pivot, shares)
            yield steps[name]
