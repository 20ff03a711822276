"""Recognise the equalities that act as rewrite rules, however they are scaled."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import chain, compress

import numpy as np

from sos.algebra import Problem
from sos.algebra.squares import Coefficients, Monomial


class Kind(IntEnum):
    FREE = 0
    SIGN = 1  # x^2 = 1
    BIT = 2  # x^2 = x
    TERNARY = 3  # x^3 = x


_UNIVARIATE = {(2, 0): Kind.SIGN, (2, 1): Kind.BIT, (3, 1): Kind.TERNARY}


@dataclass(frozen=True, eq=False)
class Domain:
    """A problem's rewrite rules. They never raise degree and never overlap, so normal forms are unique.

    Variables are numbered from 0 here, in the problem's order.
    """

    kinds: np.ndarray  # (n,) of Kind
    zero_pairs: np.ndarray  # (p, 2): x_i x_j = 0, neither a sign
    switches: np.ndarray  # (s, 2): x_i z_j = x_i for a free x_i and a bit z_j that is in no zero pair
    equalities: tuple[int, ...]  # the other equalities, by their number in `problem.system`
    inequalities: tuple[int, ...]

    @property
    def has_rules(self) -> bool:
        return bool(self.kinds.any() or len(self.zero_pairs))


def _binomial(terms: Coefficients) -> tuple[Monomial, Monomial] | None:
    """The monomials (longer, shorter) of c * (longer - shorter)."""
    (first, a), (second, b) = terms.items()
    if a != -b:
        return None
    return (first, second) if len(first) > len(second) else (second, first)


def recognise(problem: Problem) -> Domain:
    """Split the problem's system into rewrite rules, other equalities and inequalities."""
    place = {name: i for i, name in enumerate(problem.variables)}
    kinds = [Kind.FREE] * len(place)
    equalities = {i: item.polynomial.terms for i, item in enumerate(problem.system) if item.is_equality}
    means = {i: equalities.pop(i) for i in list(equalities) if problem.system[i].is_mean}
    binomials = [
        (i, pair) for i, terms in equalities.items() if len(terms) == 2 and (pair := _binomial(terms))
    ]

    for number, pair in binomials:
        if len(set(pair[0] + pair[1])) == 1:
            variable, kind = place[pair[0][0]], _UNIVARIATE.get((len(pair[0]), len(pair[1])))
            if kind and kinds[variable] in (Kind.FREE, kind):
                kinds[variable] = kind
                del equalities[number]

    products = {i: m for i, terms in equalities.items() if len(terms) == 1 for m in terms if len(m) == 2}
    pairs = np.fromiter(map(place.__getitem__, chain(*products.values())), np.int64).reshape(-1, 2)
    is_rule = (pairs[:, 0] != pairs[:, 1]) & (np.array(kinds, np.int64)[pairs] != Kind.SIGN).all(axis=1)
    zero_pairs = pairs[is_rule]
    for number in compress(products, is_rule.tolist()):
        del equalities[number]

    switches, paired = [], set(zero_pairs.ravel().tolist())
    for number, pair in binomials:
        if number in equalities and len(pair[0]) == 2 and len(pair[1]) == 1:
            others = [place[name] for name in pair[0] if name != pair[1][0]]
            x, z = place[pair[1][0]], others[0] if len(others) == 1 else None
            if z is not None and kinds[x] == Kind.FREE and kinds[z] == Kind.BIT and z not in paired:
                switches.append((x, z))
                del equalities[number]

    return Domain(
        kinds=np.array(kinds, np.int64),
        zero_pairs=zero_pairs,
        switches=np.array(switches, np.int64).reshape(-1, 2),
        equalities=tuple(number for number, terms in (equalities | means).items() if terms),
        inequalities=tuple(
            i for i, item in enumerate(problem.system) if not item.is_equality and item.polynomial
        ),
    )
