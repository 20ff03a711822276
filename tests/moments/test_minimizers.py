import json
from math import prod
from pathlib import Path

import numpy as np
import pytest

import sos
from sos import PseudoExpectation
from sos.relaxation.ring import Ring, degrees, evaluate

x, y = sos.variables("x y")
CASES = {
    path.stem: json.loads(path.read_text()) for path in (Path(__file__).parents[1] / "cases").glob("*.json")
}
LISTED = sorted(name for name, case in CASES.items() if "minimizers" in case["expect"])


def atomic(problem, degree, points, weights=None, noise=0.0, junk=0.0):
    """The moments of a distribution, with relative and absolute noise, and mass at infinity."""
    rng, points = np.random.default_rng(0), np.array(points, float)
    monomials = Ring(problem).basis(degree)
    weights = np.full(len(points), 1 / len(points)) if weights is None else np.array(weights)
    table = evaluate(monomials, points)
    values = weights @ table + noise * (weights @ np.abs(table) + 1) * rng.uniform(-1, 1, len(monomials))
    far = evaluate(monomials, rng.standard_normal((20, points.shape[1]))).mean(axis=0)
    return PseudoExpectation(problem, degree, monomials, values + junk * far * (degrees(monomials) == degree))


def assert_points(found, expected, tolerance=1e-8):
    points = np.array([list(answer.values()) for answer in found])
    assert len(points) == len(expected), found
    assert np.abs(points[:, None] - np.array(expected)).max(axis=2).min(axis=0).max() < tolerance


@pytest.mark.parametrize("name", LISTED)
@pytest.mark.parametrize(("noise", "junk"), [(0, 0), (1e-7, 0), (1e-7, 50)])
def test_known_minimizers_come_back_from_their_moments(name, noise, junk):
    problem, expected = sos.Problem.from_dict(CASES[name]["problem"]), CASES[name]["expect"]["minimizers"]
    degree = max(problem.least_degree + 2, 10 if len(expected) > 4 else 8)
    found = atomic(problem, degree, expected, noise=noise, junk=junk).minimizers()
    assert (found.status, found.complete) == ("flat", True), found
    assert_points(found, expected)
    assert found.weights == pytest.approx([1 / len(expected)] * len(expected), abs=1e-3)


@pytest.mark.parametrize("scale", ["1/1000", "1", "1000"])
def test_scale_does_not_matter(scale):
    points = np.array([[-1, 2], [1, 1], [2, -1]]) * float(sos.parse(scale).coefficient())
    cost = prod(((x - a) ** 2 + (y - b) ** 2) / sos.parse(scale) ** 2 for a, b in points)
    E = atomic(sos.Problem(minimize=cost), 6, points, [0.2, 0.3, 0.5])
    found = E.minimizers()
    assert found.complete
    assert_points(found, points, 1e-9 * points.max())
    assert found.weights == pytest.approx([0.2, 0.3, 0.5])
    assert np.abs(E.candidates()[:, None] - points).max(axis=2).min(axis=0).max() < 1e-6 * points.max()


def test_discrete_points_keep_their_labels():
    problem = sos.Problem(
        maximize=x + y, constraints=[x**2 == x, y**2 == y, x * y == 0], labels={x: "a", y: "b"}
    )
    found = atomic(problem, 4, [[0, 1], [1, 0]], noise=1e-6).minimizers()
    assert [answer.point for answer in found] == [{"a": 0, "b": 1}, {"a": 1, "b": 0}]
    assert found.complete


def test_a_list_is_not_complete_when_another_minimiser_exists():
    found = atomic(sos.Problem(minimize=(x**2 - 1) ** 2), 4, [[1]]).minimizers()
    assert (found.status, found.complete, found.weights) == ("flat", False, (0, 1))


CIRCLE = 2 * np.array([[np.cos(t), np.sin(t)] for t in np.arange(24) * np.pi / 12])
CORNERS = [[-1, -1], [-1, 1], [1, -1], [1, 1]]


@pytest.mark.parametrize(
    ("statement", "points", "status", "count"),
    [
        ({"minimize": (x**2 - 1) ** 2 + (y**2 - 1) ** 2}, CORNERS, "not_flat", 4),
        ({"minimize": (x**2 + y**2 - 4) ** 2}, CIRCLE, "continuum", 8),
        ({"minimize": x + y**2, "constraints": [x >= 1]}, [[0, 0]], "infeasible_points", 0),
        ({"minimize": x + y**2, "constraints": [x**2 <= -1]}, [[0, 0]], "infeasible_points", 0),
        ({"minimize": -(x**2) - y**2, "constraints": [x**2 + y**2 <= 1]}, CIRCLE, "not_attained", 0),
        ({"minimize": (x**2 - 1) ** 2 + y**2}, [[0, 0]], "not_optimal", 0),
        ({"minimize": 3 * x**4 + 4 * x**3 - 12 * x**2 + y**2}, [[1, 0]], "not_optimal", 0),
    ],
)
def test_each_failure_has_its_reason(statement, points, status, count):
    problem = sos.Problem(**statement)
    found = atomic(problem, 4, points, noise=1e-8).minimizers()
    assert (found.status, len(found), found.complete) == (status, count, False)
    assert all(abs(problem.objective(answer)) < 1e-12 for answer in found)
    assert status in repr(found)


@pytest.mark.parametrize("name", LISTED)
def test_a_solved_case_gives_all_its_minimizers_if_tight_and_otherwise_none(name):
    problem, expect = sos.Problem.from_dict(CASES[name]["problem"]), CASES[name]["expect"]
    E = sos.solve(problem, CASES[name]["degree"], time_limit=1).pseudo_expectation
    if E is None:
        pytest.skip("the solver gave no pseudo-expectation in time")
    found = E.minimizers()
    if len(found) or E(problem.objective) == pytest.approx(expect["optimum"], rel=5e-5, abs=5e-5):
        assert_points(found, expect["minimizers"])
    else:
        assert found.status in ("not_attained", "not_optimal", "infeasible_points")
