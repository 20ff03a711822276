import json
from pathlib import Path

import numpy as np
import pytest

from sos import Problem
from sos.algebra.numbers import to_float
from sos.points import LocalSearch
from sos.relaxation.ring import Ring

CASES = {
    path.stem: json.loads(path.read_text()) for path in (Path(__file__).parents[1] / "cases").glob("*.json")
}
IRRATIONAL = {"circle-and-parabola"}


def names(wanted):
    return sorted(name for name, case in CASES.items() if wanted(case["expect"]))


def searched(name):
    problem = Problem.from_dict(CASES[name]["problem"])
    search = LocalSearch(problem, Ring(problem))
    search.explore()
    return problem, search


@pytest.mark.parametrize("name", names(lambda expect: "optimum" in expect))
def test_reaches_the_known_optimum_with_an_exact_point(name):
    problem, search = searched(name)
    optimum = CASES[name]["expect"]["optimum"] * (1 if problem.sense == "minimize" else -1)
    tolerance = 1e-3 if name == "infimum-not-attained" else 1e-9
    assert search.best.cost == pytest.approx(optimum, abs=tolerance)
    if name in IRRATIONAL:
        assert search.best.exact is None
        return
    point = dict(zip(problem.variables, search.best.exact, strict=True))
    assert all(constraint.holds_at(point) for constraint in problem.system)
    assert problem.cost.evaluate(point) == search.best.exact_cost
    assert to_float(search.best.exact_cost) == pytest.approx(optimum, abs=tolerance)


@pytest.mark.parametrize("name", names(lambda expect: "minimizers" in expect))
def test_optima_are_the_known_minimizers(name):
    _, search = searched(name)
    search.explore(3)
    expected = np.array(CASES[name]["expect"]["minimizers"])
    distances = np.abs(search.optima[:, None] - expected).max(axis=2)
    assert len(search.optima) == len(expected)
    assert distances.min(axis=0).max() < 1e-9


@pytest.mark.parametrize("name", names(lambda expect: expect["status"] in ("infeasible", "not_refuted")))
def test_finds_nothing_where_there_is_no_solution(name):
    _, search = searched(name)
    assert search.best is None
    assert len(search.optima) == 0


@pytest.mark.parametrize("name", names(lambda expect: expect["status"] == "no_bound"))
@pytest.mark.filterwarnings("error")
def test_stays_finite_where_no_bound_is_proved(name):
    _, search = searched(name)
    assert np.isfinite(search.best.cost)
    assert search.best.exact is not None
