"""Move a rational point that nearly satisfies the equalities exactly onto them."""

import math
from collections import defaultdict

import numpy as np
from flint import fmpq_mat

from sos.algebra import Polynomial, Rational
from sos.algebra.numbers import MAX_BITS, ZERO, to_float
from sos.points.problem import FloatProblem

Named = dict[str, Rational]

_SLOPE_BITS = 48
_MAX_LINEAR_CELLS = 200_000


def satisfy_equalities(system: FloatProblem, values: list[Rational]) -> tuple[Rational, ...] | None:
    """Solve what is linear in a variable of its own, linear systems and ellipsoids. The caller checks."""
    names = system.problem.variables
    point = dict(zip(names, values, strict=True))
    fixed = {name: point[name] for name, free in zip(names, system.free, strict=True) if not free}
    fixed |= {names[x]: ZERO for x, z in system.domain.switches if not values[z]}
    fixed |= {names[min(pair, key=lambda i: abs(values[i]))]: ZERO for pair in system.domain.zero_pairs}
    point |= fixed
    equalities = [polynomial.substitute(fixed) if fixed else polynomial for polynomial in system.equalities]
    peeled, rest = _peel([polynomial for polynomial in equalities if polynomial.degree], point)
    linear = [polynomial for polynomial in rest if polynomial.degree == 1]
    settled = _solve_linear(linear, point)
    for polynomial in rest:
        if polynomial.degree > 1:
            _meet_ellipsoid(polynomial.substitute(settled) if settled else polynomial, point)
    for polynomial, name in reversed(peeled):
        if slope := polynomial.derivative(name).evaluate(point):
            point[name] -= polynomial.evaluate(point) / slope
        if point[name].height_bits() > MAX_BITS // 8:
            return None
    return tuple(point.values())


def _peel(
    equalities: list[Polynomial], point: Named
) -> tuple[list[tuple[Polynomial, str]], list[Polynomial]]:
    """Set aside, again and again, an equality that is linear in a variable which no other one has."""
    users = defaultdict(set)
    for number, polynomial in enumerate(equalities):
        for name in polynomial.names():
            users[name].add(number)
    waiting = sorted(users, key=lambda name: (abs(point[name]), name))
    peeled, rest = [], dict(enumerate(equalities))
    curved = [{m[i] for m in p.terms for i in range(1, len(m)) if m[i] == m[i - 1]} for p in equalities]
    while waiting:
        name = waiting.pop()
        if len(users[name]) != 1 or name in curved[number := min(users[name])]:
            continue
        if abs(to_float(rest[number].derivative(name).evaluate(point))) > 1e-9:
            peeled.append((rest[number], name))
            for other in rest.pop(number).variables:
                users[other].remove(number)
                waiting.append(other)
    return peeled, list(rest.values())


def _solve_linear(equalities: list[Polynomial], point: Named) -> Named:
    """Correct the pivot variables, larger ones first. Returns all the variables that were involved."""
    names = sorted(set().union(*(p.names() for p in equalities)), key=lambda name: (-abs(point[name]), name))
    if not 0 < len(equalities) * len(names) <= _MAX_LINEAR_CELLS:
        return {}
    rows = [[*(p.terms.get((name,), ZERO) for name in names), p.evaluate(point)] for p in equalities]
    for *row, residual in fmpq_mat(rows).rref()[0].tolist():
        if pivot := next((name for name, entry in zip(names, row, strict=True) if entry), None):
            point[pivot] -= residual
    return {name: point[name] for name in names}


def _meet_ellipsoid(polynomial: Polynomial, point: Named) -> None:
    """Stereographic projection: a rational line from one rational point of a quadric meets it in another."""
    terms = polynomial.terms
    names = sorted(polynomial.names(), key=lambda name: (-abs(point[name]), name))
    if not names or any(len(m) > 2 or len(set(m)) > 1 for m in terms) or not polynomial.evaluate(point):
        return
    if not all((name, name) in terms for name in names):
        return
    weights = np.array([terms[name, name] for name in names], object)
    centre = np.array([-terms.get((name,), ZERO) for name in names], object) / (2 * weights)
    pole = _rational_point(weights, (weights * centre**2).sum() - terms.get((), ZERO))
    if pole is None:
        return
    offset = np.array([point[name] for name in names], object) - centre
    pole = -pole if (weights * pole * offset).sum() > 0 else pole
    chord = offset - pole
    if longest := np.abs(chord).max():
        direction = np.array([(entry / longest * 2**_SLOPE_BITS).round() for entry in chord], object)
        if bend := (weights * direction**2).sum():
            moved = centre + pole - direction * (2 * (weights * pole * direction).sum() / bend)
            point.update(zip(names, moved, strict=True))


def _rational_point(weights: np.ndarray, total: Rational) -> np.ndarray | None:
    """A rational x with sum of weights * x^2 = total, using variables of one weight."""
    for weight in dict.fromkeys(weights):
        places, ratio = np.flatnonzero(weights == weight)[:4], total / weight
        if ratio > 0 and (roots := _as_squares(int(ratio.p * ratio.q), len(places))) is not None:
            pole = np.full(len(weights), ZERO, object)
            pole[places[: len(roots)]] = [Rational(root, ratio.q) for root in roots]
            return pole
    return None


def _as_squares(number: int, count: int) -> list[int] | None:
    """At most `count` integers whose squares add up to the number, by a short greedy search."""
    root = math.isqrt(number)
    if root * root == number:
        return [root]
    if number % 4 == 0:
        halves = _as_squares(number // 4, count)
        return halves and [2 * half for half in halves]
    for first in range(root, max(0, root - (0, 2000, 30, 10)[count - 1]), -1):
        if (others := _as_squares(number - first * first, count - 1)) is not None:
            return [first, *others]
    return None
