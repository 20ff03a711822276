"""The base of a problem, and a distribution on its solutions: a named family, or the user's points."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from math import prod
from typing import Any

import numpy as np

from sos.algebra import Monomial, Polynomial, Problem, Rational, to_rational
from sos.algebra.numbers import ONE
from sos.certificate import Atom, Certificate, Claim, Points
from sos.certificate.limits import require_within
from sos.certificate.values import read_json
from sos.check import verify
from sos.check.identity import collect
from sos.check.rules import Rules
from sos.conditioning.families import Distribution, equalities, recognise
from sos.errors import InputError

_SHAPE = 'Give a distribution as {"points": [[1, -1], [-1, 1]], "weights": ["1/2", "1/2"]}.'
_MAX_PRODUCTS = 1_000_000  # of terms, to show that a further equality holds on a family


class NoDistribution(Exception):
    """There is nothing to average over. The message says why."""


def named_family(problem: Problem, degree: int) -> Distribution:
    """The family that the constraints describe. Without claims, the base is just the part recognised."""
    rules = Rules(Problem(constraints=problem.constraints, variables=problem.variables), True)
    if (family := recognise(problem, rules, degree)) is None:
        raise NoDistribution("the constraints describe no named family, so give a distribution of solutions")
    if not problem.claims:
        return family
    further = sorted(set(equalities(problem)).difference(family.base))
    if broken := [k for k in further if not _vanishes(problem.constraints[k].polynomial, family)]:
        for number in broken:
            normal = collect(rules, rules.terms([problem.constraints[number].polynomial]))
            if len(normal.values) and not normal.monomials.any():
                raise NoDistribution(f"the base has no solution: constraint {number} contradicts the others")
        raise NoDistribution(
            f"constraint {broken[0]} goes beyond a named family and the base may have no solution, "
            "so give a distribution of solutions"
        )
    return Distribution(family.name, equalities(problem), family.moment)


def _vanishes(g: Polynomial, family: Distribution) -> bool:
    """Whether g is 0 on the family's points. That is E[g^2] = 0, which E[g m] = 0 for g's monomials gives."""
    for count, monomial in enumerate(g.terms, 1):
        require_within(count * len(g.terms), _MAX_PRODUCTS, "products of terms")
        if sum(value * family.moment(tuple(sorted(monomial + other))) for other, value in g.terms.items()):
            return False
    return True


def read_distribution(source: Any, problem: Problem) -> Points:
    """Points and weights from a file, an object, or a list of points. The weights default to equal ones."""
    data = read_json(source) if isinstance(source, str | os.PathLike) else source
    if not isinstance(data, Mapping):
        data = {"points": data}
    if "points" not in data or not set(data) <= {"points", "weights"}:
        raise InputError(f"A distribution has the key 'points', and may have 'weights'. {_SHAPE}")
    points = [_coordinates(point, problem) for point in _listed(data["points"])]
    weights = _listed(data["weights"]) if "weights" in data else [ONE / len(points) for _ in points]
    if not points or len(weights) != len(points):
        raise InputError(f"A distribution needs at least one point, and a weight for each. {_SHAPE}")
    return Points([Atom(to_rational(weight), point) for weight, point in zip(weights, points, strict=True)])


def _listed(items: Any) -> list[Any]:
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"Expected a list in the distribution, not {type(items).__name__}. {_SHAPE}")
    return list(items)


def _coordinates(point: Any, problem: Problem) -> list[Rational]:
    if isinstance(point, Mapping):
        named = {str(name): value for name, value in point.items()}
        point = [named[name] for name in problem.variables] if named.keys() == set(problem.variables) else []
    values = [point] if isinstance(point, str) or not isinstance(point, Iterable) else list(point)
    if len(values) != len(problem.variables):
        raise InputError(
            f"Each point of the distribution needs a value for each of the {len(problem.variables)} "
            "variables, in their order or by name."
        )
    return [to_rational(value) for value in values]


def listed_points(points: Points, certificate: Certificate) -> Distribution:
    """The user's distribution, refused unless it lies on the base."""
    problem = certificate.problem
    required = _required(certificate)
    kept = [item if k in required else Polynomial() == 0 for k, item in enumerate(problem.constraints)]
    base = Problem(constraints=kept, variables=problem.variables)  # zeros keep the constraints' numbers
    if not (verdict := verify(Certificate(base, 0, Claim("pseudo_expectation"), points))):
        raise NoDistribution(f"the distribution was refused ({verdict.reason.split(': ', 1)[1][:-1]})")

    named = [dict(zip(problem.variables, atom.point, strict=True)) for atom in points.atoms]
    holding = [k for k in equalities(problem) if k in required or all(map(problem.system[k].holds_at, named))]
    weights = np.array([atom.weight for atom in points.atoms], object)

    @cache
    def values(monomial: Monomial) -> np.ndarray:
        return np.array([prod((point[name] for name in monomial), start=ONE) for point in named], object)

    def moment(monomial: Monomial) -> Rational:
        half = len(monomial) // 2
        return (weights * values(monomial[:half])) @ values(monomial[half:])

    return Distribution(f"the given distribution on {len(named)} points", tuple(holding), moment)


def _required(certificate: Certificate) -> set[int]:
    """The constraints that every point must satisfy. A refuted system without claims has only its domain."""
    problem = certificate.problem
    if problem.claims:
        return set(range(len(problem.constraints)))
    if certificate.claim.kind != "infeasible":
        return set(equalities(problem))
    return set(Rules(problem, True).used)
