"""Distributions on the solutions of the common domains, with their moments in closed form."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import comb, perm, prod
from typing import Any

from sos.algebra import Monomial, Problem, Rational
from sos.algebra.numbers import ONE, ZERO
from sos.check.rules import BIT, SIGN, TERNARY, Rules
from sos.conditioning.plain import decode

_Formula = Callable[[tuple[int, ...]], Rational]  # a moment from the monomial's exponents


@dataclass(frozen=True)
class Distribution:
    name: str
    base: tuple[int, ...]  # the equalities that hold on it, by their numbers in `problem.system`
    moment: Callable[[Monomial], Rational]


def equalities(problem: Problem) -> tuple[int, ...]:
    """The numbers of the equalities that are not claims."""
    return tuple(number for number, item in enumerate(problem.constraints) if item.is_equality)


def recognise(problem: Problem, rules: Rules, degree: int) -> Distribution | None:
    """The family of a problem whose constraints have these rules. Its base is what defines it."""
    kinds, n = {rules.powers.get(name) for name in problem.variables}, len(problem.variables)
    domain = [number for number, (left, _) in rules.used.items() if len(set(left)) == 1]
    if kinds == {BIT} and len(domain) < len(rules.used):
        name = f"uniform on the cliques of at most {degree // 2} vertices"
        return Distribution(name, tuple(sorted(rules.used)), _cliques(rules, degree // 2))
    if kinds == {BIT, None}:
        return _sparse_sphere(problem, rules, domain)
    if len(kinds) == 1 and (found := _symmetric_family(problem, kinds.pop(), n)):
        name, formula, extra = found
        return Distribution(name, tuple(sorted(domain + extra)), _by_exponents(formula))
    return None


def _sparse_sphere(problem: Problem, rules: Rules, domain: list[int]) -> Distribution | None:
    """Bits z choose k of the places, and x is on the sphere of those places: x z = x for each pair."""
    switches = {
        number: (right[0], left[left[0] == right[0]])
        for number, (left, right) in rules.used.items()
        if right and len(set(left)) == 2
    }
    bit_of = dict(switches.values())
    n, x, z = len(bit_of), list(bit_of), list(bit_of.values())
    if sorted(x + z) != sorted(problem.variables) or len(set(switches.values())) != n:
        return None
    sizes = ((number, k) for number, k in _power_sums(problem, z, 1) if k.q == 1 and 1 <= k <= n)
    radii = ((number, total) for number, total in _power_sums(problem, x, 2) if total > 0)
    if (size := next(sizes, None)) is None or (radius := next(radii, None)) is None:
        return None
    k = int(size[1].p)
    chosen, on_sphere = _by_exponents(_bit_slice(n, k)), _by_exponents(_sphere(k, radius[1]))

    def moment(monomial: Monomial) -> Rational:
        places = tuple({bit_of.get(name, name) for name in monomial})
        return chosen(places) * on_sphere(tuple(name for name in monomial if name in bit_of))

    name = f"uniform on the spheres of squared radius {radius[1]} in {k} of {n} coordinates"
    return Distribution(name, tuple(sorted([*domain, *switches, size[0], radius[0]])), moment)


def _symmetric_family(problem: Problem, kind: Any, n: int) -> tuple[str, _Formula, list[int]] | None:
    for number, total in _power_sums(problem, problem.variables, 1 if kind in (SIGN, BIT) else 2):
        if kind is None and total > 0:
            return f"uniform on the sphere of squared radius {total}", _sphere(n, total), [number]
        count = (n - total) / 2 if kind == SIGN else total
        if kind is not None and count.q == 1 and 0 <= count <= n:
            name, family = {
                SIGN: (f"uniform on the points of {{-1,1}}^{n} with sum {total}", _sign_slice),
                BIT: (f"uniform on the points of {{0,1}}^{n} with sum {total}", _bit_slice),
                TERNARY: (f"uniform on the points of {{-1,0,1}}^{n} with {total} non-zeros", _ternary_slice),
            }[kind]
            return name, family(n, int(count.p)), [number]
    if kind is None:
        return None
    values = {SIGN: (-1, 1), BIT: (0, 1), TERNARY: (-1, 0, 1)}[kind]

    def cube(exponents: tuple[int, ...]) -> Rational:
        return prod((Rational(sum(x**a for x in values), len(values)) for a in exponents), start=ONE)

    return f"uniform on {{{','.join(map(str, values))}}}^{n}", cube, []


def _power_sums(problem: Problem, names: Sequence[str], power: int) -> Iterable[tuple[int, Rational]]:
    """The constraints that say sum of x^power = total over these variables, each with its total."""
    wanted = {(name,) * power for name in names}
    for number in equalities(problem):
        terms = problem.constraints[number].polynomial.terms
        if len(terms) >= len(wanted) and terms.keys() - {()} == wanted:
            weight = terms[next(iter(wanted))]
            if all(terms[monomial] == weight for monomial in wanted):
                yield number, -terms.get((), ZERO) / weight


def _by_exponents(formula: _Formula) -> Callable[[Monomial], Rational]:
    remembered = cache(formula)
    return lambda monomial: remembered(tuple(map(monomial.count, dict.fromkeys(monomial))))


def _odd(exponents: tuple[int, ...]) -> int:
    return sum(a % 2 for a in exponents)


def _bit_slice(n: int, k: int) -> _Formula:
    return lambda exponents: Rational(perm(k, len(exponents)), perm(n, len(exponents)))


def _ternary_slice(n: int, k: int) -> _Formula:
    return lambda exponents: ZERO if _odd(exponents) else _bit_slice(n, k)(exponents)


def _sign_slice(n: int, k: int) -> _Formula:
    """With k entries equal to -1, the number of them among o given places is hypergeometric."""

    def moment(exponents: tuple[int, ...]) -> Rational:
        o = _odd(exponents)
        return Rational(sum((-1) ** j * comb(k, j) * comb(n - k, o - j) for j in range(o + 1)), comb(n, o))

    return moment


def _sphere(n: int, squared_radius: Rational) -> _Formula:
    def moment(exponents: tuple[int, ...]) -> Rational:
        half, pairings = sum(exponents) // 2, prod(prod(range(1, a, 2)) for a in exponents)
        return ZERO if _odd(exponents) else pairings * squared_radius**half / prod(range(n, n + 2 * half, 2))

    return moment


def _cliques(rules: Rules, size: int) -> Callable[[Monomial], Rational]:
    @cache
    def containing() -> Counter[Monomial]:
        cliques = decode(rules, rules.basis(size))
        return Counter(
            part for clique in cliques for k in range(size + 1) for part in combinations(clique, k)
        )

    return lambda monomial: Rational(containing()[tuple(dict.fromkeys(monomial))], containing()[()])
