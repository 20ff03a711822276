"""Degree 2 on signs with no dense matrix, against values from theory and from an interior-point solver."""

import json
import math
import tracemalloc

import networkx as nx
import numpy as np
import pytest

import sos
from sos import problems
from sos.engine import factored
from sos.solvers import low_rank


def odd_cycle_value(n):
    return n * (1 + math.cos(math.pi / n)) / 2


def assert_encloses(result, value, gap=1e-4):
    low, high = sorted([result.pseudo_value, result.bound])
    assert low - 1e-9 <= value <= high + 1e-9 and result.gap <= gap
    assert "low rank" in [step.method for step in result.steps]


@pytest.mark.parametrize("gap", [1e-2, 1e-4, 1e-7])
@pytest.mark.parametrize(
    ("graph", "value"),
    [
        (nx.cycle_graph(61), odd_cycle_value(61)),
        (nx.complete_graph(131), 131**2 / 4),
        (nx.star_graph(200), 200),
        (
            nx.disjoint_union_all([nx.cycle_graph(45), nx.empty_graph(9), nx.cycle_graph(3)]),
            odd_cycle_value(45) + 9 / 4,
        ),
    ],
    ids=["cycle", "complete", "star", "pieces"],
)
def test_known_values(graph, value, gap):
    assert_encloses(sos.solve(problems.maxcut(graph), 2, gap=gap), value, gap)


@pytest.mark.parametrize("seed", range(3))
def test_linear_terms_and_uneven_weights_agree_with_clarabel(seed):
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=(45, 45)) * 10.0 ** rng.integers(-3, 3, (45, 1)) * (rng.random((45, 45)) < 0.2)
    problem = problems.binary_quadratic(weights, rng.normal(size=45))
    ours, theirs = sos.solve(problem, 2), sos.solve(problem, 2, solver="clarabel", gap=1e-6)
    assert ours.bound <= theirs.pseudo_value and theirs.bound <= ours.pseudo_value and ours.gap <= 1e-4


@pytest.mark.parametrize("unit", ["1e-400", "1e-30", "1e60", "1e400"])
def test_the_unit_changes_nothing(unit):
    cut, factor = problems.maxcut(nx.cycle_graph(45)), sos.parse(unit)
    result = sos.solve(cut.replace(maximize=cut.objective * factor), 2)
    assert 0 <= result.bound / factor.coefficient() - odd_cycle_value(45) < 5e-3


def test_a_large_torus_needs_little_memory_and_small_files(tmp_path):
    """Each of its odd rows is a cycle, and its even columns can all be cut."""
    problem = problems.maxcut(nx.grid_2d_graph(31, 200, periodic=True))
    tracemalloc.start()
    result = sos.solve(problem, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6200**2 and result.matrix_size == 6200
    assert_encloses(result, 200 * odd_cycle_value(31) + 6200)
    assert result.best_value > 0.98 * (200 * 30 + 6200)
    for certificate in (result.certificate, result.pseudo_certificate):
        certificate.save(path := tmp_path / "proof.json")
        assert sos.verify(path, problem).valid and path.stat().st_size < 2e6
        assert json.loads(path.read_text())["version"] == 2
    assert result.pseudo_expectation(problem.objective) == result.pseudo_value
    assert result.solver_moments(problem.objective) == pytest.approx(result.estimate)


def test_small_files_keep_version_1():
    result = sos.solve(problems.maxcut(nx.gnp_random_graph(60, 0.2, seed=0)), 2)
    for data in (result.certificate.to_dict(), result.pseudo_certificate.to_dict()):
        assert data["version"] == 1 and sos.verify(data).valid
    assert sos.verify(result.certificate, conditioning=True).conditioning.within_budget


def test_columns_are_added_when_there_are_too_few(monkeypatch):
    problem = problems.maxcut(nx.gnp_random_graph(100, 0.3, seed=1))
    expected = sos.solve(problem, 2, solver="scs")
    monkeypatch.setattr(low_rank, "_COLUMNS", 2)
    monkeypatch.setattr(factored, "DENSE_ROWS", 0)
    result = sos.solve(problem, 2)
    assert (
        expected.pseudo_value <= result.bound <= expected.bound * 1.0001
        and result.steps[0].outcome == "settled"
    )


def test_claims_are_decided_on_both_sides():
    problem, value = (
        problems.maxcut(nx.disjoint_union(nx.cycle_graph(1201), nx.complete_graph(21))),
        odd_cycle_value(1201) + 110.25,
    )
    assert sos.solve(problem.at_least(round(value + 0.05, 2)), 2).status == "infeasible"
    assert sos.solve(problem.at_least(round(value - 0.05, 2)), 2).status == "not_refuted"


def test_a_run_that_is_cut_short_still_proves_both_sides():
    def interrupt(progress):
        if progress.estimate is not None:
            raise KeyboardInterrupt

    result = sos.solve(problems.maxcut(nx.cycle_graph(2001)), 2, gap=1e-9, progress=interrupt)
    assert result.interrupted
    assert_encloses(result, odd_cycle_value(2001), 1e-2)


def test_substitution_lifts_the_vectors():
    cut = problems.maxcut(nx.cycle_graph(62))
    assert_encloses(
        sos.solve(cut.replace(constraints=[*cut.constraints, "x1 == x2"]), 2), odd_cycle_value(61)
    )
