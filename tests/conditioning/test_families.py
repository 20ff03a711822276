"""Ranks and least eigenvalues of the named families, against known values and enumeration."""

from itertools import combinations, combinations_with_replacement, product
from math import comb, prod

import numpy as np
import pytest

from sos import Polynomial, Problem, problems
from sos.algebra import Rational
from sos.conditioning.distributions import NoDistribution, named_family
from sos.conditioning.plain import decode
from sos.conditioning.spectrum import Spectrum


def domain(n, rule=None, power=None, total=None, extra=()):
    names = [f"x{i}" for i in range(1, n + 1)]
    constraints = [rule.replace("x", name) for name in names] if rule else []
    constraints += [" + ".join(f"3*{name}^{power}" for name in names) + f" == 3*{total}"] if power else []
    return Problem(constraints=[*constraints, *extra], variables=names)


def spectrum(problem, degree, reduced=False):
    return Spectrum(problem, degree, named_family(problem, degree), reduced)


SIGN, BIT, TERNARY = "x^2 == 1", "x^2 == x", "x^3 == x"
PENTAGON = domain(5, BIT, extra=[f"x{i}*x{j} == 0" for i, j in [(1, 3), (1, 4), (2, 4), (2, 5), (3, 5)]])


@pytest.mark.parametrize(
    ("problem", "degree", "size", "rank", "ideal", "delta"),
    [
        (domain(4, SIGN), 4, 15, 11, 4, 1),
        (domain(4, BIT), 2, 5, 5, 0, min(np.roots([4, -9, 1]))),
        (domain(4, BIT), 4, 15, 11, 4, min(np.roots([32, -138, 41, -1]))),
        (domain(4, SIGN, 1, 0), 2, 5, 4, 1, 1),
        (domain(6, SIGN, 1, 0), 4, 28, 15, 13, 6 / 5),
        (domain(6, BIT, 1, 3), 2, 7, 6, 1, 3 / 10),
        (domain(6, BIT, 1, 3), 4, 28, 15, 13, 1 / 10),
        (domain(4, TERNARY, 2, 2), 2, 5, 5, 0, 1 / 2),
        (domain(4, TERNARY, 2, 2), 4, 15, 14, 1, 1 / 6),
        (domain(6, TERNARY, 2, 4), 4, 28, 27, 1, 4 / 15),
        (domain(3, None, 2, 1), 2, 4, 4, 0, 1 / 3),
        (domain(3, None, 2, 1), 4, 10, 9, 1, 1 / 15),
        (PENTAGON, 4, 21, 11, 10, 0.006904055),
        (domain(7, BIT, 1, 3), 6, 120, 35, 85, 1 / comb(7, 3)),
        (domain(4, None, 2, 1), 6, 35, 30, 5, 1 / (4 * 6 * 8)),
    ],
)
def test_reference_values(problem, degree, size, rank, ideal, delta):
    found = spectrum(problem, degree)
    assert (len(found.span), found.rank, len(found.ideal.sources), found.witness) == (size, rank, ideal, None)
    assert delta * (1 - 1e-5) < float(found.richness) <= delta * (1 + 1e-12)


@pytest.mark.parametrize(("problem", "delta"), [(domain(4, BIT), 0.0195328), (PENTAGON, 0.00570419)])
def test_reference_values_on_the_reduced_basis(problem, delta):
    found = spectrum(problem, 4, reduced=True)
    assert len(found.span) == found.rank == 11
    assert float(found.richness) == pytest.approx(delta, rel=1e-5)


@pytest.mark.parametrize(
    ("problem", "size", "rank", "ideal"),
    [
        (domain(5, BIT, 1, 1), 21, 5, 11),
        (domain(5, BIT, 1, 4), 21, 5, 11),
        (domain(4, TERNARY, 2, 1), 15, 8, 1),
    ],
)
def test_an_incomplete_base_has_a_witness(problem, size, rank, ideal):
    found = spectrum(problem, 4)
    assert (len(found.span), found.rank, len(found.ideal.sources)) == (size, rank, ideal)
    assert found.witness.degree == 2
    assert {found.witness.evaluate(point) for point in solutions(problem)} == {0}


def solutions(problem):
    grid = product([-1, 0, 1], repeat=len(problem.variables))
    points = [dict(zip(problem.variables, values, strict=True)) for values in grid]
    return [point for point in points if all(item.holds_at(point) for item in problem.system)]


@pytest.mark.parametrize(
    "problem",
    [domain(3, rule) for rule in (SIGN, BIT, TERNARY)]
    + [
        domain(5, SIGN, 1, 1),
        domain(4, SIGN, 1, -2),
        domain(4, BIT, 1, 2),
        domain(4, TERNARY, 2, 3),
        PENTAGON,
    ],
)
def test_closed_forms_agree_with_enumeration(problem):
    points, rules = solutions(problem), spectrum(problem, 4).rules
    moment = named_family(problem, 4).moment
    for monomial in decode(rules, rules.basis(4)):
        assert moment(monomial) == sum(map(Polynomial.monomial(monomial).evaluate, points)) / len(points)


def test_a_sphere_of_another_radius():
    moment = named_family(domain(2, None, 2, 9), 4).moment
    assert moment(("x1",) * 4) == Rational(3 * 81, 8)  # the mean of cos^4 is 3/8


@pytest.mark.parametrize(
    "problem",
    [
        domain(2),
        domain(2, None, 2, -1),
        domain(2, extra=["x1^2 == 1"]),
        domain(2, SIGN, extra=["x1*x2 == 1"]).replace(claims=["x1 >= 2"]),
    ],
)
def test_constraints_that_describe_no_family(problem):
    with pytest.raises(NoDistribution):
        spectrum(problem, 2)


def test_sparse_unit_vectors_have_the_moments_of_their_spheres():
    """With two places chosen, 12 evenly spaced angles integrate every polynomial of degree 4 exactly."""
    problem = problems.sparse_pca(np.eye(4), 2)
    points = []
    for places, angle in product(combinations(range(4), 2), np.arange(12) * np.pi / 6):
        x, z = np.zeros(4), np.zeros(4)
        x[list(places)], z[list(places)] = (np.cos(angle), np.sin(angle)), 1
        points.append(dict(zip(problem.variables, [*x, *z], strict=True)))
    moment = named_family(problem, 4).moment
    for monomial in combinations_with_replacement(problem.variables, 4):
        mean = np.mean([prod(point[name] for name in monomial) for point in points])
        assert float(moment(monomial)) == pytest.approx(mean, abs=1e-12)
