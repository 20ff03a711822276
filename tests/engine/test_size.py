"""Partial bases: `max_size` and `basis`."""

import json
from itertools import combinations, product

import cvxpy
import networkx as nx
import numpy as np
import pytest

import sos
from sos import problems
from sos.cli import main


def largest_square(result):
    return max(len(square.basis) for square in result.certificate.proof.squares)


def brute_force(problem, values):
    points = (
        dict(zip(problem.variables, x, strict=True)) for x in product(values, repeat=len(problem.variables))
    )
    return max(problem.objective(x) for x in points if all(item.holds_at(x) for item in problem.system))


RNG = np.random.default_rng(0)
GRAPH = nx.gnp_random_graph(10, 0.5, seed=3)
FAMILIES = {
    "cut": (problems.maxcut(GRAPH), (-1, 1)),
    "stable set": (problems.stable_set(nx.cycle_graph(9)), (0, 1)),
    "densest subgraph": (problems.densest_subgraph(GRAPH, 4), (0, 1)),
    "3xor": (
        problems.max_xor([RNG.choice(9, 3, replace=False) for _ in range(25)], RNG.choice([-1, 1], 25)),
        (-1, 1),
    ),
    "ternary": (
        problems.ternary_pca(np.cov(RNG.integers(5, size=(6, 9))).round(), 2, samples=False),
        (-1, 0, 1),
    ),
}


@pytest.mark.parametrize("size", [4, 9, 18])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_size_gives_a_true_bound_within_it(family, size):
    problem, values = FAMILIES[family]
    result = sos.solve(problem, 4, max_size=size, gap=1e-3)
    assert result.status == "bounded" and result.bound >= brute_force(problem, values)
    assert sos.verify(result.certificate.to_dict(), problem).valid
    assert max(result.matrix_size, *(step.matrix_size or 0 for step in result.steps)) <= size
    assert result.sparsity == "partial" and result.pseudo_value in (None, result.best_value)


@pytest.mark.parametrize("size", [8, 14])
@pytest.mark.parametrize("domain", ["{} == 1", "{} <= 1"])
def test_a_sphere_and_a_ball(domain, size):
    """The least value of the sum of x^4 - x y is that at the diagonal."""
    x = sos.variables("x", 6)
    cost = (x**4).sum() - sum(a * b for a, b in combinations(x, 2))
    result = sos.solve(
        sos.Problem(minimize=cost, constraints=[domain.format((x**2).sum())]), 4, max_size=size
    )
    assert result.sparsity == "partial" and largest_square(result) <= size
    assert -2.6 < result.bound <= 1 / 6 - 5 / 2


def test_a_problem_with_no_constraints():
    x = sos.variables("x", 5)
    cost = ((x**2 - 1) ** 2).sum() + (x[0] * x[1] - 1) ** 2 + (x[2] - x[3]) ** 2 + (x[4] - 1) ** 2
    result = sos.solve(sos.Problem(minimize=str(cost)), 4, max_size=9)
    assert -1e-3 < result.bound <= 0 and result.matrix_size <= 9


def test_a_few_rows_prove_what_degree_2_cannot():
    graph = nx.gnp_random_graph(60, 0.6, seed=0)
    problem, number = problems.clique(graph), nx.max_weight_clique(graph, None)[1]
    assert sos.solve(problem, 2).bound > number + 1
    result = sos.solve(problem, 4, max_size=200, until_optimal=True)
    assert result.optimal_exactly and result.best_value == number and largest_square(result) <= 200
    sizes = [step.matrix_size for step in result.steps if step.method == "partial basis"]
    assert sizes[0] == 61 < sizes[1] and sizes == sorted(sizes)
    assert sos.solve(problem.at_least(number + 1), 4, max_size=200).status == "infeasible"


def test_the_chosen_rows_beat_as_many_random_ones():
    problem = problems.clique(graph := nx.gnp_random_graph(50, 0.7, seed=1))
    rows = [
        f"x{u + 1}*x{v + 1}" for u, v in np.random.default_rng(0).choice(list(graph.edges), 69, replace=False)
    ]
    chosen, blind = (
        sos.solve(problem, 4, gap=1e-3, **size)
        for size in ({"max_size": 120}, {"basis": [1, *problem.variables, *rows]})
    )
    assert chosen.bound - chosen.best_value < 0.7 * (blind.bound - chosen.best_value)


def test_a_system_is_refuted_but_never_passed_on_some_rows():
    holes = sos.variables("p", (4, 3))
    apart = [a * b == 0 for hole in holes.T for a, b in combinations(hole, 2)]
    problem = sos.Problem(constraints=[holes**2 == holes, holes.sum(axis=1) >= 1, apart])
    assert sos.solve(problem, 4, max_size=20).status == "infeasible"
    odd = sos.Problem(constraints=[holes**2 == 1, holes.sum() == 1])
    result = sos.solve(odd, 4, max_size=20)
    assert result.status == "unknown" and "these rows" in result.reason


@pytest.mark.parametrize(
    "size",
    [
        {"max_size": 11},
        {
            "basis": [
                1,
                *(f"x{i}*x{j}" for i in range(1, 6) for j in range(1, i)),
                "x1",
                "x2",
                "x3",
                "x4",
                "x5",
            ]
        },
    ],
)
def test_all_rows_are_the_whole_relaxation(size):
    result = sos.solve(problems.maxcut(nx.complete_graph(5)), 4, **size)
    assert result.sparsity is None and result.pseudo_value <= 25 / 4 <= result.bound < 6.251


def value_on_rows(problem, rows):
    """By cvxpy and Clarabel, on signs."""
    moments = {frozenset(): 1}

    def mean(polynomial):
        sets = ((frozenset(x for x in m if m.count(x) % 2), c) for m, c in polynomial.terms.items())
        return sum(float(c) * moments.setdefault(key, cvxpy.Variable()) for key, c in sets)

    rows = list(map(sos.parse, rows))
    matrix = cvxpy.bmat([[mean(a * b) for b in rows] for a in rows])
    return cvxpy.Problem(cvxpy.Maximize(mean(problem.objective)), [matrix >> 0]).solve("CLARABEL")


@pytest.mark.parametrize(
    "extra",
    [
        [],
        ["x1*x2", "x2*x3", "x1*x3"],
        ["x1*x2 + x2*x3 + x1*x3"],
        ["x1*x2 + x2*x3", "x1*x3/2", "x1*x2 + x2*x3 - x1*x3", "x1^2"],
    ],
)
def test_given_rows_give_their_own_value(extra):
    problem = problems.maxcut(nx.Graph([(1, 2), (2, 3), (1, 3), (3, 4), (4, 5), (5, 1), (2, 5)]))
    rows = ["1", *problem.variables, *extra]
    result = sos.solve(problem, 4, basis=rows)
    assert result.sparsity == "partial" and largest_square(result) <= len(rows)
    assert float(result.bound) == pytest.approx(value_on_rows(problem, rows), rel=2e-4)


def test_the_rows_set_the_default_degree_and_may_fall_short():
    x, y = sos.variables("x y")
    problem = sos.Problem(minimize=(x * y - 1) ** 2 + x**2 + 3)
    assert sos.solve(problem, basis=[1, x, x * y]).bound == pytest.approx(3, abs=1e-3)
    assert sos.solve(problem, basis=[x * y - 1, x]).bound == 3
    assert sos.solve(problem, basis=[1, x, x * y, x**3]).degree == 6
    result = sos.solve(problem, basis=[1, x, y])
    assert result.status == "unknown" and "these rows" in result.reason


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_size": 0}, "at least 3"),
        ({"max_size": 7.5}, "whole number"),
        ({"max_size": 9, "basis": [1]}, "Keep one"),
        ({"max_size": 9, "sparsity": "term"}, "Leave it out"),
        ({"basis": []}, "empty"),
        ({"basis": "x1"}, "list of polynomials"),
        ({"basis": ["w"]}, "'w'"),
        ({"basis": [sos.parse("w")]}, "'w'"),
        ({"basis": ["x1*x2*x3"]}, "Use degree 6"),
    ],
)
def test_bad_sizes(options, cause):
    with pytest.raises(sos.InputError, match=cause):
        sos.solve(FAMILIES["cut"][0], 4, **options)


def test_refusals_name_the_way_out():
    problem = problems.maxcut(nx.gnp_random_graph(400, 0.5, seed=0))
    with pytest.raises(sos.LimitError, match="--max-size"):
        sos.solve(problem, 4)
    with pytest.raises(sos.LimitError, match="Lower max_size"):
        sos.solve(problem, 4, max_size=11_000, memory_limit=3)
    assert sos.explain(problem, 4, max_size=900).memory_gb < 1


@pytest.mark.parametrize(
    "text",
    ["1\nx\nx*y\n", "\ufeff# rows\r\n1\r\n\r\nx  # linear\r\nx*y", '"1",\n"x",\n"x * y"\n'],
)
def test_a_basis_file(text, tmp_path, capsys):
    (path := tmp_path / "rows.txt").write_bytes(text.encode())
    assert main(["solve", "--minimize", "(x*y - 1)^2 + x^2", "--basis", str(path), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["sparsity"] == "partial" and -1e-3 < report["bound"] <= 0


def test_a_bad_line_is_named(tmp_path, capsys):
    (path := tmp_path / "rows.txt").write_text("1\nx, y\n")
    assert main(["solve", "--minimize", "x^2 + y^2", "--basis", str(path)]) == 2
    assert "Line 2" in capsys.readouterr().err


def test_a_sweep_over_sizes_resumes_and_draws_them(tmp_path):
    options = {"out": tmp_path, "trials": 1, "planted": False, "jobs": 1, "gap": 1e-2}
    first = sos.sweep("clique", 14, 4, **options)
    result = sos.sweep("clique", 14, 4, max_size=[16, 24, None], **options)
    assert (result.ran, [row["max_size"] for row in result.rows]) == (2, [16, 24, None])
    assert [row["format_version"] for row in result.rows] == [2, 2, 1] and result.rows[2] == first.rows[0]
    assert [row["matrix_size"] <= row["max_size"] for row in result.rows[:2]] == [True, True]
    assert tmp_path / "size.png" in result.plots and tmp_path / "size.png" not in first.plots
    assert sos.sweep("clique", 14, 4, max_size=24, **options).ran == 0
