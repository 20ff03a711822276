"""The builder's arrays against direct evaluation, and its sizes against counting."""

from itertools import product
from math import comb

import cvxpy as cp
import networkx as nx
import numpy as np
import pytest

import sos
from sos.algebra import Rational
from sos.conic.echelon import Echelon
from sos.relaxation.ring import Ring, evaluate
from tests.families import FAMILIES, instance

MIXED = sos.Problem(
    constraints=["3*s^2 == 3", "z == z^2", "t^3 - t == 0", "x*z == x", "b^2 == b", "-2*b*t == 0", "b*y == 0"]
)


def test_normal_forms_agree_with_values_on_the_variety():
    ring, rng = Ring(MIXED), np.random.default_rng(0)
    grid = product([0, 1], [-1, 1], [-1, 0, 1], [0, 2], [0, 3], [0, 1])
    points = [x for x in grid if all(c.holds_at(dict(zip("bstxyz", x, strict=True))) for c in MIXED.system)]
    monomials = np.sort(rng.integers(0, 7, (2000, 7)), axis=1).astype(ring.dtype)
    normal, alive = ring.multiply(monomials[:, :3], monomials[:, 3:])
    assert np.array_equal(evaluate(monomials, np.array(points)), evaluate(normal, np.array(points)) * alive)
    assert ring.domain.equalities == ()


def test_overlapping_rules_stay_equalities():
    ring = Ring(sos.Problem(constraints=["x^2 == 1", "y^2 == 1", "x*y == 0", "x^2 == x"]))
    assert ring.domain.equalities == (2, 3)


@pytest.mark.parametrize(
    ("problem", "degree", "size"),
    [
        (instance("quadratic", 20, 0), 4, 1 + 20 + comb(20, 2)),
        (instance("quadratic", 9, 0), 6, 1 + 9 + comb(9, 2) + comb(9, 3)),
        (sos.problems.maxcut(nx.complete_graph(9)), 4, 1 + comb(9, 2)),
        (sos.problems.clique(nx.petersen_graph()), 4, 1 + 10 + 15),
        (instance("tensor-4", 8, 0), 4, comb(7, 2)),
        (instance("densest", 10, 0), 4, comb(10, 2)),
    ],
)
def test_sizes(problem, degree, size):
    assert sos.relax(problem, degree).matrix_size == size


@pytest.mark.parametrize("family", FAMILIES)
def test_a_solution_is_feasible_for_the_program(family):
    problem = instance(family, 7, 4)
    result, relaxation = sos.solve(problem, 4), sos.relax(problem, 4)
    point = np.array([[result.best_point[problem.label(name)] for name in problem.variables]], float)
    sdp, moments = relaxation.sdp, evaluate(relaxation.tables.monomials, point)[0]
    assert np.allclose(sdp.equalities @ moments, sdp.right_side)
    assert np.allclose(sdp.operator @ moments, sdp.blocks.outer(relaxation.rows_at(point)[:, 0]))
    assert abs(sdp.cost @ moments) == pytest.approx(abs(result.best_value))


def test_what_cannot_fit_is_refused_with_a_degree_that_would():
    with pytest.raises(sos.LimitError, match="Degree 4 fits"):
        sos.relax(instance("quadratic", 70, 0), 8)


def test_the_cvxpy_problem_can_be_extended_against_the_symmetry():
    x, y = sos.variables("x y")
    program = sos.relax(sos.Problem(maximize=x * y, constraints=[x**2 + y**2 <= 2])).to_cvxpy()
    assert program.solve(solver="CLARABEL") == pytest.approx(1, abs=1e-6)
    extended = cp.Problem(program.objective, [*program.constraints, program.expectation(x - y) == 1])
    assert extended.solve(solver="CLARABEL") == pytest.approx(0.5, abs=1e-6)  # E(x - y)^2 >= 1


def test_echelon_expresses_and_completes():
    rng = np.random.default_rng(1)
    matrix = rng.integers(-2, 3, (6, 9))
    matrix[5] = matrix[0] - 2 * matrix[3]

    def sparse(row):
        return {i: Rational(int(value)) for i, value in enumerate(row) if value}

    echelon = Echelon()
    heads = [echelon.add(sparse(row), tag) for tag, row in enumerate(matrix)]
    assert heads[5] is None
    assert echelon.fit(sparse(3 * matrix[1] - matrix[4])) == {1: 3, 4: -1}
    values = np.array([Rational(i) for i in range(9)])
    echelon.complete(values)
    assert not (matrix.astype(object) @ values).any()
