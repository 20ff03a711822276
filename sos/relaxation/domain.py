"""Recognise the equalities that act as rewrite rules, however they are scaled."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from sos.algebra import Polynomial, Problem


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


def _binomial(polynomial: Polynomial) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """The monomials (longer, shorter) of c * (longer - shorter)."""
    if len(polynomial.terms) != 2:
        return None
    (first, a), (second, b) = polynomial.terms.items()
    if a != -b:
        return None
    return (first, second) if len(first) > len(second) else (second, first)


def recognise(problem: Problem) -> Domain:
    """Split the problem's system into rewrite rules, other equalities and inequalities."""
    place = {name: i for i, name in enumerate(problem.variables)}
    kinds = [Kind.FREE] * len(place)
    pending = {i: item.polynomial for i, item in enumerate(problem.system) if item.is_equality}

    for number, polynomial in list(pending.items()):
        if (pair := _binomial(polynomial)) and len(set(pair[0] + pair[1])) == 1:
            variable, kind = place[pair[0][0]], _UNIVARIATE.get((len(pair[0]), len(pair[1])))
            if kind and kinds[variable] in (Kind.FREE, kind):
                kinds[variable] = kind
                del pending[number]

    zero_pairs = []
    for number, polynomial in list(pending.items()):
        if len(polynomial.terms) == 1 and polynomial.degree == 2:
            i, j = (place[name] for name in next(iter(polynomial.terms)))
            if i != j and Kind.SIGN not in (kinds[i], kinds[j]):
                zero_pairs.append((i, j))
                del pending[number]

    switches, paired = [], {variable for zero_pair in zero_pairs for variable in zero_pair}
    for number, polynomial in list(pending.items()):
        if (pair := _binomial(polynomial)) and len(pair[0]) == 2 and len(pair[1]) == 1:
            others = [place[name] for name in pair[0] if name != pair[1][0]]
            x, z = place[pair[1][0]], others[0] if len(others) == 1 else None
            if z is not None and kinds[x] == Kind.FREE and kinds[z] == Kind.BIT and z not in paired:
                switches.append((x, z))
                del pending[number]

    return Domain(
        kinds=np.array(kinds, np.int64),
        zero_pairs=np.array(zero_pairs, np.int64).reshape(-1, 2),
        switches=np.array(switches, np.int64).reshape(-1, 2),
        equalities=tuple(number for number, polynomial in pending.items() if polynomial.terms),
        inequalities=tuple(
            i for i, item in enumerate(problem.system) if item.polynomial.terms and not item.is_equality
        ),
    )
