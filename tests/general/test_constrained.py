"""Problems with linear equalities and bounds, as engineers write them."""

import json
import math
from fractions import Fraction
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import solve_discrete_are
from scipy.optimize import linprog, lsq_linear

import sos
from tests.families import clauses

CASES = sorted((Path(__file__).parents[1] / "cases" / "constrained").glob("*.json"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_default_settings_give_the_expected_answer(path):
    case = json.loads(path.read_text())
    problem, expected = sos.Problem.from_dict(case["problem"]), case["expect"]
    result = sos.solve(problem, case["degree"])
    assert result.status == "bounded"
    assert sos.verify(result.certificate, problem).valid
    value = expected.get("relaxation", expected.get("optimum"))
    assert -expected.get("tolerance", 1e-8) <= value - result.bound <= 1e-4 * max(1, abs(value))


@pytest.mark.parametrize("seed", range(3))
def test_a_transport_problem_has_the_linear_programs_value(seed):
    rng = np.random.default_rng(seed)
    plan, costs, x = rng.integers(1, 6, (4, 5)), rng.integers(1, 30, (4, 5)), sos.variables("x", (4, 5))
    constraints = [x >= 0, x.sum(axis=1) == plan.sum(axis=1), x.sum(axis=0) == plan.sum(axis=0)]
    sums = np.vstack([np.kron(np.eye(4), np.ones(5)), np.kron(np.ones(4), np.eye(5))])
    value = linprog(costs.ravel(), A_eq=sums, b_eq=sums @ plan.ravel()).fun
    result = sos.solve(sos.Problem(minimize=(costs * x).sum(), constraints=constraints))
    assert -1e-9 <= value - result.bound <= 1e-4 * value


def test_a_concave_transport_problem_is_solved():
    x = sos.variables("x", (4, 4))
    i, j = np.indices((4, 4))
    cost = ((20 + (7 * i + 11 * j) % 13) * x - (1 + (i + 2 * j) % 3) * x * x).sum()
    problem = sos.Problem(minimize=cost, constraints=[x >= 0, x.sum(axis=0) == 4, x.sum(axis=1) == 4])
    assert 228 * (1 - 1e-4) <= sos.solve(problem, 4).bound <= 228  # the minimum, by enumeration


def test_narrow_boxes_far_from_the_origin():
    rng = np.random.default_rng(0)
    matrix, lows, x = rng.integers(-9, 10, (6, 4)), np.array([1000, -50, 3, 0]), sos.variables("x", 4)
    target = matrix @ lows + rng.integers(-3, 4, 6)
    value = 2 * lsq_linear(matrix, target, (lows, lows + 0.125), method="bvls").cost
    residual = matrix @ x - target
    problem = sos.Problem(minimize=residual @ residual, constraints=[x >= lows, x <= lows + 0.125])
    assert -1e-6 <= value - sos.solve(problem, 4).bound <= 1e-4 * value


@pytest.mark.parametrize("states", [1, 2])
def test_a_long_horizon_stays_sparse(states):
    steps, drift = 200, np.array([[0.9, 0.2], [-0.1, 0.8]])[:states, :states]
    x, u = sos.variables("x", (steps + 1, states)), sos.variables("u", (steps, 1))
    dynamics = [x[0] == 1, x[1:] == x[:-1] @ drift.T + u * np.eye(1, states)]
    result = sos.solve(sos.Problem(minimize=(x * x).sum() + (u * u).sum(), constraints=dynamics))
    value = solve_discrete_are(drift, np.eye(states, 1), np.eye(states), np.eye(1)).sum()  # by Riccati
    assert -1e-9 <= value - result.bound <= 1e-4 * value
    assert max(step.matrix_size or 0 for step in result.steps) < 10


def test_a_minimiser_in_floats_does_not_set_the_scale():
    x, u = sos.variables("x", 201), sos.variables("u", 200)
    cost = x[1:] @ x[1:] + u @ u - x[1:] @ u / 2
    result = sos.solve(sos.Problem(minimize=cost, constraints=[x[0] == 1, x[1:] == 0.9 * x[:-1] + u]))
    assert 0 <= result.best_value - result.bound <= 1e-4  # it is convex, so the relaxation is tight


def test_labels_that_add_up_to_one():
    rng, z = np.random.default_rng(0), sos.variables("z", (8, 3))
    edges = {edge: rng.permutation(3) for edge in nx.random_regular_graph(3, 8, seed=0).edges}
    satisfied = sum(z[u, a] * z[v, to[a]] for (u, v), to in edges.items() for a in range(3))
    best = max(
        sum(to[labels[u]] == labels[v] for (u, v), to in edges.items())
        for labels in product(range(3), repeat=8)
    )
    result = sos.solve(sos.Problem(maximize=satisfied, constraints=[z**2 == z, z.sum(axis=1) == 1]), 4)
    assert result.optimal_exactly and result.best_value == best
    assert result.matrix_size == 1 + 16 + math.comb(8, 2) * 4  # two labels are left at each vertex


def test_parities_written_as_clauses_are_refuted():
    n = 22
    rows = [[i, (i + 1) % (2 * n), 2 * n + i % n] for i in range(2 * n)]  # each variable is in two
    formula = [
        [-sign * (v + 1) for v, sign in zip(row, signs, strict=True)]
        for number, row in enumerate(rows)
        for signs in product((1, -1), repeat=3)
        if math.prod(signs) != (1 if number else -1)
    ]
    result = sos.refute(sos.problems.sat(formula))
    assert (result.status, result.degree, result.steps[-1].method) == ("infeasible", 4, "parity closure")


def test_a_dense_formula_is_refuted_by_counting():
    result = sos.solve(sos.problems.sat(clauses(np.random.default_rng(1), 20, 160)), 4)
    assert result.status == "infeasible"
    assert "counting clauses" in result.steps[-1].reductions


def test_a_long_clause_raises_the_default_degree():
    result = sos.refute(sos.problems.sat([[1, 2, 3, 4, 5, 6, 7]]))
    assert (result.status, result.degree) == ("not_refuted", 8)


def test_a_sparse_chain_of_fourth_powers():
    problem = sos.Problem(minimize="(a - 1)^2 + (a - b)^4 + (b - c)^4 + (c - d)^4")
    assert sos.solve(problem, 4, sparsity="correlative").bound == 0


def test_sparse_pca_is_no_weaker_at_degree_4():
    problem = sos.problems.sparse_pca(np.random.default_rng(0).standard_normal((30, 12)), 3)
    result = sos.solve(problem, 4)
    assert result.bound <= sos.solve(problem, 2).bound * (1 + 1e-4)
    assert result.gap <= 1e-4 and not any("trouble" in step.outcome for step in result.steps)


@pytest.mark.parametrize("exponent", [320, -320, 3000])
def test_coefficients_beyond_floating_point(exponent):
    big = Fraction(10) ** exponent
    problem = sos.Problem(minimize=f"1e{exponent}*x*y + y", constraints=["x^2 == 1", "y^2 == 1"])
    assert (big + 1) * Fraction(10001, 10000) >= -sos.solve(problem).bound >= big + 1


@pytest.mark.parametrize("equality", ["x^2 == 2", "x^3 + 2 == 0", "x^2 + x == 1"])
def test_a_variable_that_runs_away_does_not_loosen_other_constraints(equality):
    problem = sos.Problem(minimize="x*y", constraints=[equality, "y >= 0"])
    point = sos.solve(problem, 4).best_point
    assert abs(problem.constraints[0].polynomial(x=point["x"])) < 1e-6


def test_badly_scaled_variables_beside_one_hot_bits():
    constraints = ["y^4 + (x/1000)^4 <= 5", "(x/1000)^2 + y^2 == 3", "a + b + c == 1", "a + 2*b == y + z"]
    problem = sos.Problem(
        minimize="x/1000 + y", constraints=[*constraints, "a^2 == a", "b^2 == b", "c^2 == c"]
    )
    assert 0 <= -math.sqrt(6) - sos.solve(problem, 4).bound < 1e-3
