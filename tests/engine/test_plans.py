"""Which methods the plan holds for each family, which one closes it, and that more never gives less."""

import json
from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import sos
from sos.cli import main
from sos.engine.workspace import Workspace
from tests.families import FAMILIES, instance, is_safe, optimum

FAULTS = Path(__file__).parents[1] / "faults"


def solvers(steps):
    return [step.method for step in steps if step.matrix_size]


def closing(result):
    (step,) = (step for step in result.steps if step.outcome.startswith("settled"))
    return step


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_tries_the_face_method_and_then_splitting(family):
    problem = instance(family, 20, 1)
    assert solvers(sos.explain(problem, 4))[:2] == ["face", "splitting"]


@pytest.mark.parametrize("family", [name for name in FAMILIES if name not in ("max-xor", "csp", "densest")])
def test_the_face_method_closes_a_tight_relaxation(family):
    result = sos.solve(instance(family, 14, 1), 4)
    assert result.best_value == pytest.approx(float(result.bound), rel=1e-4)
    assert closing(result).method == "face"


def test_splitting_closes_a_loose_relaxation():
    result = sos.solve(
        sos.problems.maxcut(nx.complete_graph(15)), 4
    )  # the cut is 56, and degree 4 gives 56.25
    assert 56.25 <= result.bound < 56.26
    assert closing(result).method == "splitting"


def test_the_low_rank_solver_closes_a_large_cut():
    problem = sos.problems.maxcut(nx.gnp_random_graph(150, 0.1, seed=1))
    assert solvers(sos.explain(problem, 2)) == ["low rank"]
    assert closing(sos.solve(problem, 2)).method == "low rank"


def test_a_tree_is_split_into_its_edges_at_degree_2():
    tree, x = nx.random_labeled_tree(80, seed=2), sos.variables("x", 80)
    result = sos.solve(
        sos.Problem(minimize=sum(x[u] * x[v] for u, v in tree.edges), constraints=[x * x <= 1])
    )
    assert -79.001 < result.bound <= -79
    assert closing(result).method == "interior point" and closing(result).matrix_size <= 3
    assert result.sparsity is None


def test_symmetry_goes_before_the_general_solvers():
    problem = sos.problems.maxcut(nx.cycle_graph(9))
    turn = {f"x{i}": f"x{i % 9 + 1}" for i in range(1, 10)}
    result = sos.solve(problem.replace(symmetry=[turn]), 4)
    assert 8 <= result.bound < 8.001
    assert closing(result).method == "symmetry"


def test_a_lower_degree_goes_first_when_time_is_short():
    problem = sos.load(FAULTS / "sparse-70.txt", kind="stable-set")
    first = next(step for step in sos.explain(problem, 4, time_limit=3) if step.matrix_size)
    assert (first.reductions, first.matrix_size) == (("degree 2",), 71)
    assert sos.solve(problem, 4, time_limit=3).bound <= sos.solve(problem, 2).bound * (1 + 1e-4)


def test_with_no_time_at_all_each_term_is_bounded():
    problem = instance("max-xor", 10, 3)
    result = sos.solve(problem, 4, time_limit=1e-9)
    assert optimum(problem, (-1, 1)) <= result.bound <= 40  # the number of equations
    assert [step.method for step in result.steps] == ["termwise bound", "local search"]


def random_constrained(seed):
    rng, x = np.random.default_rng(seed), sos.variables("x", 4)
    slopes = rng.integers(1, 4, 4)
    domains = [
        [x >= -1, x <= rng.integers(1, 20, 4), slopes @ x == 2],
        [x >= 0, x.sum() == 3, x[0] * x[1] == x[2]],
        [x >= 0, x <= 5, x[0] * x[1] == 0, slopes @ x >= 4],
        [x[:2] ** 2 == x[:2], x[2:] >= 0, x[2:] <= 3 * x[:2], x.sum() == 2],
        [x @ x <= 4, slopes @ x == 1],
        [x**2 == x, x[:3].sum() == 1],
    ]
    cost = x @ rng.integers(-5, 6, (4, 4)) @ x + rng.integers(-9, 10, 4) @ x
    return sos.Problem(minimize=cost, constraints=domains[seed % len(domains)])


@pytest.mark.parametrize("seed", range(12))
def test_a_higher_degree_is_never_weaker(seed):
    problem = random_constrained(seed)
    results = [sos.solve(problem, degree) for degree in (2, 4, 6)]
    assert results[1].status == "bounded"
    for lower, higher in pairwise(results):
        assert lower.bound is None or higher.bound >= lower.bound - 1e-4 * max(1, abs(lower.bound))
        assert higher.bound <= higher.best_value + 1e-8


@pytest.mark.parametrize("family", ["quadratic", "clique", "bisection", "sparse-pca"])
def test_a_lower_degree_answers_when_the_solver_fails_at_the_higher(family, monkeypatch):
    problem, start = instance(family, 9, 4), Workspace.start
    lower = sos.solve(problem, 2).bound

    def failing(work, *given):
        if work.stage.task.degree == 4:
            raise np.linalg.LinAlgError("singular")
        return start(work, *given)

    monkeypatch.setattr("sos.engine.workspace.Workspace.start", failing)
    monkeypatch.setattr("sos.engine.policy.suits_face", lambda *_: False)
    monkeypatch.setattr("sos.engine.plan.refine", lambda _: None)
    result = sos.solve(problem, 4)
    assert result.bound == pytest.approx(lower, rel=2e-4) and result.certificate.degree == 4
    assert any("singular" in step.outcome for step in result.steps)
    if values := FAMILIES[family][1]:
        assert is_safe(problem, result.bound, optimum(problem, values))


def test_explain_prints_the_plan_and_solves_nothing(capsys, monkeypatch):
    monkeypatch.setattr("sos.engine.drive.Driver.drive", lambda *_: pytest.fail("it solved"))
    command = ["solve", str(FAULTS / "sparse-70.txt"), "--as", "stable-set", "--degree", "4", "--explain"]
    assert main(command) == 0
    assert "splitting, on 2276 rows (about " in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    plan = json.loads(capsys.readouterr().out)
    assert plan["memory_gb"] > 8 * 2276**2 / 1e9  # one matrix of floats
    assert {"method", "matrix_size", "seconds", "memory_gb"} <= plan["plan"][0].keys()


def test_what_cannot_fit_the_memory_limit_is_refused(capsys):
    command = [
        "solve",
        str(FAULTS / "sparse-70.txt"),
        "--as",
        "stable-set",
        "--degree",
        "8",
        "--sparsity",
        "none",
    ]
    assert main([*command, "--memory-limit", "4"]) == 2
    assert " fits" in capsys.readouterr().err


@pytest.mark.parametrize("limit", [0, -1, "1", float("nan")])
def test_a_bad_memory_limit_is_named(limit):
    with pytest.raises(sos.InputError, match="memory"):
        sos.solve(sos.Problem(minimize="x^2"), memory_limit=limit)
