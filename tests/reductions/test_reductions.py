"""What each reduction finds inside lifts to a certificate that the checker accepts outside."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import sos
from sos.reductions.claims import Parities, Violation
from sos.reductions.lower_degree import LowerDegree
from sos.reductions.one_hot import OneHot
from sos.reductions.squares import Tangent
from sos.reductions.substitution import Substitution
from sos.reductions.task import Task
from sos.relaxation.system import System
from tests.families import optimum

BOX = ["x >= 1", "x <= 3", "2*y >= -2", "y <= 2"]


def task(problem, degree):
    return Task(System(problem), degree)


def lifted(reduction, certificate):
    found = reduction.lift(replace(certificate, optimum=None))
    assert found.degree == reduction.outer.degree
    assert sos.verify(found, reduction.outer.problem).valid
    return found


def solved(reduction):
    return sos.solve(reduction.task.problem, reduction.task.degree)


@pytest.mark.parametrize(
    ("goal", "constraints", "left", "value"),
    [
        ("x^2 + y^2 + z^2", ["x + y + z == 3"], 2, 3),
        ("x^2 + y^2 + z^2", ["x + y == 2", "2*x + 2*y == 4", "y - z == 0"], 1, Fraction(8, 3)),
        ("x^4 + y^4", ["x + y == 2", "x >= 1.5"], 1, Fraction(41, 8)),
        ("x*y", ["x == 2", "x + y == 5"], 0, 6),
        ("x*y + z", ["x^2 == 1", "y^2 == 1", "x + y == 0", "z == x + 2"], 1, 0),
    ],
)
def test_substitution_keeps_the_value_and_lifts_both_sides(goal, constraints, left, value):
    reduction = Substitution.apply(task(sos.Problem(minimize=goal, constraints=constraints), 4))
    assert len(reduction.task.problem.variables) == left
    result = solved(reduction)
    assert 0 <= value - lifted(reduction, result.certificate).claim.value < 1e-4
    assert 0 <= lifted(reduction, result.pseudo_certificate).claim.value - value < 1e-4


def test_substitution_lifts_a_refutation_and_listed_moments():
    reduction = Substitution.apply(task(sos.Problem(constraints=["x + y == 1", "x*y >= 1"]), 2))
    assert lifted(reduction, solved(reduction).certificate).claim.kind == "infeasible"
    z = sos.variables("z", 3)  # three signs cannot add up to 0, but degree 2 cannot tell
    reduction = Substitution.apply(
        task(sos.Problem(constraints=[z**2 == 1, "w == z1 + z2", "w + z3 == 0"]), 2)
    )
    assert lifted(reduction, solved(reduction).certificate).claim.kind == "pseudo_expectation"


def test_a_count_of_many_signs_is_not_substituted():
    x = sos.variables("x", 6)
    assert Substitution.apply(task(sos.Problem(constraints=[x**2 == 1, x.sum() == 0]), 4)) is None


@pytest.mark.parametrize("degree", [4, 6])
def test_one_hot_rules_lose_next_to_nothing(degree):
    z = sos.variables("z", (3, 3))
    cost = z.ravel() @ np.random.default_rng(degree).integers(-9, 10, (9, 9)) @ z.ravel()
    problem = sos.Problem(maximize=cost, constraints=[z**2 == z, z.sum(axis=1) == 1])
    reduction = OneHot.apply(task(problem, degree))
    assert len(reduction.task.system.ring.domain.zero_pairs) == 9
    assert 0 <= lifted(reduction, solved(reduction).certificate).claim.value - optimum(problem, (0, 1)) < 1e-2


def test_quadratic_bounds_give_a_bound_where_linear_ones_give_none():
    problem = sos.Problem(minimize="-x^2 - y^2", constraints=BOX)
    assert sos.solve(problem, 2).status == "no_bound"
    reduction = LowerDegree.apply(task(problem, 4), 2)
    assert -13.001 < lifted(reduction, solved(reduction).certificate).claim.value <= -13


def test_no_degree_is_below_the_objectives():
    assert LowerDegree.apply(task(sos.Problem(minimize="x^3", constraints=BOX), 4), 2) is None


def test_tangents_keep_the_minimum_of_a_convex_cost():
    problem = sos.Problem(minimize="(x - y + 2)^4 + (x + 1)^4", constraints=BOX)  # least at (1, 2)
    reduction = Tangent.apply(task(problem, 4), np.array([1.0, 2.0]))
    assert reduction.task.problem.cost.degree == 2
    assert 16.999 < lifted(reduction, solved(reduction).certificate).claim.value <= 17


def test_a_positive_least_violation_is_a_refutation():
    formula = [[a, b] for a in (1, -1) for b in (2, -2)]
    reduction = Violation.of_clauses(task(sos.problems.sat(formula), 2))
    result = solved(reduction)
    assert 0.999 < result.bound <= 1  # each point violates one clause
    assert lifted(reduction, result.certificate).claim.kind == "infeasible"
    reduction = Violation.of_clauses(task(sos.problems.sat(formula[1:]), 2))
    assert reduction.lift(solved(reduction).certificate) is None


def test_parities_are_found_among_other_clauses():
    equal, unequal = (lambda a, b: [[a, -b], [-a, b]]), (lambda a, b: [[a, b], [-a, -b]])
    formula = [*equal(1, 2), *equal(2, 3), *unequal(1, 3), [1, 4]]
    reduction = Parities.apply(task(sos.problems.sat(formula), 2))
    assert len(reduction.task.system.equalities) == 3
    assert lifted(reduction, solved(reduction).certificate).claim.kind == "infeasible"


def test_a_wrong_lift_is_never_reported(monkeypatch):
    lift = Substitution.lift

    def boastful(reduction, certificate):
        found = lift(reduction, certificate)
        return sos.Certificate(found.problem, found.degree, type(found.claim)("infeasible"), found.proof)

    monkeypatch.setattr(Substitution, "lift", boastful)
    result = sos.solve(sos.Problem(minimize="x^2 + y^2", constraints=["x + y == 2"]))
    assert result.status == "bounded" and 1.999 < result.bound <= 2
