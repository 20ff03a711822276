"""The option `choose`, and what users read from a pseudo-expectation."""

import cvxpy
import networkx as nx
import numpy as np
import pytest

import sos
from sos import Problem

x, y = sos.variables("x y")


def chosen(problem, degree, choose, **options):
    result = sos.solve(problem, degree, choose=choose, **options)
    found = result.pseudo_expectation
    assert (
        "pseudo-expectation is" not in result.reason
        and found.is_exact
        and found.certificate is result.pseudo_certificate
    )
    assert sos.verify(found.certificate.to_dict(), problem).valid
    assert problem.sense is None or result.gap <= options.get("gap", 1e-4)
    return found


@pytest.mark.parametrize("n", [4, 16])
def test_the_centre_of_a_cube_is_uniform(n):
    w = sos.variables("w", n)
    found = chosen(Problem(constraints=[w**2 == w]), 4, "spread")
    assert found.mean() == pytest.approx([0.5] * n, abs=0.03)
    assert found.covariance() == pytest.approx(np.eye(n) / 4, abs=0.03)


def test_a_slice_has_the_rank_of_its_solutions():
    w = sos.variables("w", 8)
    found = chosen(Problem(constraints=[w**2 == w, w.sum() == 3]), 4, "spread")
    assert np.linalg.matrix_rank(found.moment_matrix()) == 28 and found.mean() == pytest.approx([3 / 8] * 8)


def test_the_centre_agrees_with_clarabel():
    found = chosen(Problem(constraints=[x**2 + 2 * y**2 <= 1, x + y >= 0.25]), 2, "spread")
    m = cvxpy.Variable((3, 3), symmetric=True)
    size = cvxpy.log_det(m) + cvxpy.log(1 - m[1, 1] - 2 * m[2, 2]) + cvxpy.log(m[0, 1] + m[0, 2] - 0.25)
    cvxpy.Problem(cvxpy.Maximize(size), [m[0, 0] == 1]).solve("CLARABEL")
    assert found.moment_matrix() == pytest.approx(m.value, abs=1e-4)


def test_far_and_unbounded_domains():
    found = chosen(Problem(constraints=[sos.between(1000, x, 1002), y >= x]), 4, "spread")
    assert (
        found.mean()[0] == pytest.approx(1001, abs=0.5) and np.linalg.eigvalsh(found.covariance())[0] > 0.01
    )


def test_a_kernel_that_positivity_forces():
    found = chosen(Problem(constraints=[(x - y) ** 2 <= 0, x**2 <= 1]), 2, "spread")
    assert found((x - y) ** 2) == 0 and found(x**2) > 0.3


def test_every_optimum_gets_its_weight():
    """The largest stable sets of a cycle of five have each vertex twice."""
    found = chosen(sos.problems.stable_set(nx.cycle_graph(5)), 4, "spread")
    assert found.mean() == pytest.approx([0.4] * 5, abs=1e-3)
    wells = chosen(Problem(minimize=((x - 50) ** 2 - 1) ** 2), 4, "spread")
    assert wells.mean() == pytest.approx([50], abs=0.05) and wells.covariance().item() == pytest.approx(
        1, abs=0.05
    )


@pytest.mark.parametrize("n", [14, 60])
def test_a_larger_optimum(n):
    problem = sos.problems.maxcut(nx.gnp_random_graph(n, 0.5, seed=2))
    matrix = chosen(problem, 4 if n < 20 else 2, "spread").moment_matrix()
    assert np.linalg.eigvalsh(matrix)[0] > 1e-9


def test_a_quotient_and_products():
    problem = Problem(maximize=x**2 / (2 + y), constraints=[sos.between(-1, [x, y], 1)])
    assert chosen(problem, 2, "spread", products=True).mean() == pytest.approx([0, -1], abs=1e-2)


def test_the_least_of_a_convex_expression():
    w, wanted = sos.variables("w", 5), np.array([0.1, 0.2, 0.3, 0.6, 0.8])
    problem = Problem(constraints=[w**2 == w, w.sum() == 2])
    assert chosen(problem, 4, lambda E: cvxpy.sum_squares(E(w))).mean() == pytest.approx([0.4] * 5, abs=1e-4)
    assert chosen(problem, 4, lambda E: cvxpy.norm(E(w) - wanted)).mean() == pytest.approx(wanted, abs=1e-4)


def test_the_expression_need_not_be_symmetric_and_keeps_to_the_optima():
    problem = Problem(minimize=((x - 50) ** 2 - 1) ** 2 + (y**2 - 4) ** 2)
    assert chosen(problem, 4, lambda E: E(x - y)).mean() == pytest.approx([49, 2], abs=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"choose": "best"}, "spread"),
        ({"choose": lambda E: -cvxpy.square(E(x))}, "convex"),
        ({"choose": lambda E: E([x, y])}, "one convex"),
        ({"choose": lambda E: 3}, "convex"),
        ({"choose": lambda E: E(x**5)}, "undefined"),
        ({"choose": lambda E: -E(y**2)}, "no least value"),
        ({"choose": "spread", "max_size": 5}, "every moment"),
    ],
)
def test_bad_choices(options, cause):
    with pytest.raises(sos.InputError, match=cause):
        sos.solve(Problem(constraints=[x**2 <= 1], variables=[x, y]), **options)


def test_nothing_to_choose_from():
    assert sos.solve(Problem(constraints=[x**2 <= -1]), choose="spread").status == "infeasible"
    assert "no bound to be near" in sos.solve(Problem(minimize=x), choose="spread").reason


def test_cvxpy_takes_arrays_and_gives_moments_back():
    v = sos.variables("v", 3)
    program = sos.relax(Problem(constraints=[v @ v == 1]), 2).to_cvxpy()
    with pytest.raises(sos.InputError, match="Solve"):
        _ = program.pseudo_expectation
    goal = cvxpy.Minimize(cvxpy.lambda_max(program.expectation(np.outer(v, v))))
    cvxpy.Problem(goal, [*program.constraints, program.expectation(v) == [0.5, 0, 0]]).solve("CLARABEL")
    found = program.pseudo_expectation
    assert found.covariance() == pytest.approx(np.diag([1 / 12, 1 / 3, 1 / 3]), abs=1e-6)
    assert sos.repair(found).verdict.valid


def test_samples():
    moments = {"1": 1, "x": 1, "y": -2, "x^2": 3, "x*y": -1, "y^2": 5}
    found = sos.PseudoExpectation.from_moments(Problem(variables="x y"), 2, moments)
    samples = found.sample(20_000, seed=0)
    assert found.covariance().tolist() == [[2, 1], [1, 1]] and found.covariance([x - y]).item() == 1
    assert samples.mean(axis=0) == pytest.approx([1, -2], abs=0.05)
    assert np.cov(samples.T) == pytest.approx(found.covariance(), abs=0.05)
    assert (samples == found.sample(20_000, seed=0)).all() and (samples != found.sample(20_000, seed=1)).all()
    with pytest.raises(sos.InputError, match="whole number"):
        found.sample(-1)


def test_probing_finds_the_bits_that_are_forced():
    """No two of the first three can be 1, and the fourth cannot; a dozen others are free."""
    w = sos.variables("w", 16)
    result = sos.solve(
        Problem(constraints=[w**2 == w, w[:3].sum() + 2 * w[3] <= 1.5, w[3] * w[4] >= -1]), 4, choose="spread"
    )
    mean = result.pseudo_expectation.mean()
    assert mean[3] == 0 and mean[:3].min() > 0.05 and mean[4:] == pytest.approx([0.5] * 12, abs=0.05)


def test_solutions_are_mixed_where_no_interior_point_is_found(monkeypatch):
    monkeypatch.setattr("sos.engine.choice._interior", lambda work: None)
    w = sos.variables("w", 5)
    result = sos.solve(Problem(constraints=[w**2 == w, w.sum() == 2]), 4, choose="spread")
    assert "known solutions (10)" in result.reason and result.pseudo_expectation.verify().valid


def test_an_expression_in_a_variable_that_is_substituted():
    problem = Problem(constraints=[x + 2 * y == 5, x**2 <= 100])
    assert chosen(problem, 2, lambda E: cvxpy.sum_squares(E([x, y]))).mean() == pytest.approx(
        [1, 2], abs=1e-4
    )


@pytest.mark.parametrize("choose", ["spread", "even"])
def test_a_slice_whose_relaxation_has_a_wide_kernel(choose):
    """All bits but one are 1, and the condition on moments has the first 0 half of the time."""
    w = sos.variables("w", 10)
    problem = Problem(constraints=[w**2 == w, w.sum() == 9, sos.E(w[0]) <= 0.5, sos.between(0, w[3], 1)])
    found = chosen(problem, 4, choose if choose == "spread" else lambda E: cvxpy.sum_squares(E(w)))
    assert np.linalg.matrix_rank(found.moment_matrix()) == 10
    assert found.mean()[0] == pytest.approx(0.5, abs=0.1 if choose == "spread" else 1e-4)
