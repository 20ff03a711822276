"""Each encoding, point by point, against the quantity that it should express."""

from fractions import Fraction
from itertools import combinations, product
from math import prod

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import sos
from sos import problems
from sos.algebra import to_fraction

SIGNS, BITS = (-1, 1), (0, 1)


def table(problem, values):
    """The objective at each feasible point of a grid."""
    found = {}
    for point in product(values, repeat=len(problem.variables)):
        named = dict(zip(problem.variables, point, strict=True))
        if all(item.holds_at(named) for item in problem.system):
            found[point] = (
                None if problem.objective is None else to_fraction(problem.objective.evaluate(named))
            )
    return found


@pytest.fixture(params=range(3))
def graph(request):
    made, rng = (
        nx.gnp_random_graph(6 + request.param % 2, 0.5, seed=request.param),
        np.random.default_rng(request.param),
    )
    for edge in made.edges:
        made.edges[edge]["weight"] = Fraction(int(rng.integers(-9, 10)), 4)
    return made


def chosen(point):
    return [i for i, value in enumerate(point) if value == 1]


def test_cliques_and_stable_sets(graph):
    cliques = [[], *map(sorted, nx.enumerate_all_cliques(graph))]
    for problem in problems.clique(graph), problems.stable_set(nx.complement(graph)):
        found = table(problem, (-1, 0, 1) if len(graph) == 6 else BITS)
        assert sorted(map(chosen, found)) == sorted(cliques)
        assert problem.sense == "maximize"
        assert all(value == sum(point) for point, value in found.items())


def test_cuts(graph):
    cuts = {
        point: nx.cut_size(graph, chosen(point), weight="weight")
        for point in product(SIGNS, repeat=len(graph))
    }
    assert table(problems.maxcut(graph), SIGNS) == cuts
    assert table(problems.bisection(graph), SIGNS) == {
        p: cut for p, cut in cuts.items() if sum(p) == len(graph) % 2
    }
    assert (problems.maxcut(graph).sense, problems.bisection(graph).sense) == ("maximize", "minimize")


def test_densest_subgraph(graph):
    found = {
        tuple(chosen(point)): value
        for point, value in table(problems.densest_subgraph(graph, 3), BITS).items()
    }
    inside = {
        nodes: sum(w for *_, w in graph.subgraph(nodes).edges(data="weight"))
        for nodes in combinations(graph, 3)
    }
    assert found == inside


def test_every_form_of_a_graph_gives_the_same_problem(graph):
    matrix = nx.to_numpy_array(graph)
    forms = [
        matrix,
        np.triu(matrix),
        matrix.tolist(),
        sparse.csr_array(matrix),
        sparse.coo_matrix(matrix),
        graph.to_directed(),
    ]
    assert all(problems.maxcut(form) == problems.maxcut(graph) for form in forms)


def test_labels_are_the_users_names():
    graph = nx.Graph([("Ann", (0, 1)), ((0, 1), 7)])
    assert problems.clique(graph).labels == {"x1": "Ann", "x2": (0, 1), "x3": 7}
    frame = nx.to_pandas_adjacency(nx.path_graph("abc")).loc[["b", "c", "a"]]
    assert problems.maxcut(frame) == problems.maxcut(nx.path_graph(3))
    assert problems.maxcut(frame).labels == {"x1": "a", "x2": "b", "x3": "c"}


def test_parallel_edges_add_up_and_loops_are_not_cut():
    assert table(problems.maxcut(nx.MultiGraph([(0, 1), (0, 1), (1, 1)])), SIGNS)[1, -1] == 2
    with pytest.warns(UserWarning, match="Loops"):
        assert (1, 0) in table(problems.stable_set(nx.Graph([(0, 0), (0, 1)])), BITS)


CLAUSES = [[1, -2, 3], [-1, -1, 4], [2, -2], [-3, -4], [2, 4]]


def holds(clause, point):
    return any(point[abs(literal) - 1] * literal > 0 for literal in clause)


def test_sat_claims_are_the_violated_indicators():
    problem = problems.sat([*CLAUSES, []], xors=[[1, -2, 4]])
    for point in product(SIGNS, repeat=4):
        values = [
            claim.polynomial(dict(zip(problem.variables, point, strict=True))) for claim in problem.claims
        ]
        even = sum(holds([literal], point) for literal in (1, -2, 4)) % 2 == 0
        assert values == [*(not holds(clause, point) for clause in CLAUSES), 1, even]
    assert len(problem.constraints) == 4


def test_maxsat():
    weights = [3, Fraction(1, 2), 7, 1, 2]
    expected = {
        point: sum(weight for weight, clause in zip(weights, CLAUSES, strict=True) if holds(clause, point))
        for point in product(SIGNS, repeat=5)
        if holds([1, 2], point)
    }
    assert table(problems.maxsat(CLAUSES, weights, hard=[[1, 2]], n=5), SIGNS) == expected


def test_xor():
    rows, parities = np.array([[0, 1, 2], [1, 1, 3], [0, 2, 3]]), np.array([1, -1, -1])
    counts = {p: sum(np.array(p)[rows].prod(axis=1) == parities) for p in product(SIGNS, repeat=4)}
    assert table(problems.max_xor(rows, parities), SIGNS) == counts
    assert set(table(problems.xor(rows, parities), SIGNS)) == {p for p, count in counts.items() if count == 3}
    assert len(problems.xor(rows, parities).claims) == 3


def choice(a, b, c):
    return b > 0 if a > 0 else c < 0


POINTS = list(product(SIGNS, repeat=3))


@pytest.mark.parametrize(
    "predicate",
    [
        choice,
        lambda x: 1 if choice(*x) else -1,
        lambda *x: choice(*x),
        [choice(*p) for p in POINTS],
        {p: choice(*p) for p in POINTS},
    ],
)
def test_csp_counts_the_constraints_that_meet_their_target(predicate):
    rng = np.random.default_rng(0)
    scopes, signs, targets = rng.integers(4, size=(12, 3)), rng.choice(SIGNS, (12, 3)), rng.choice(SIGNS, 12)
    expected = {
        p: sum(choice(*row) == (b == 1) for row, b in zip(np.array(p)[scopes] * signs, targets, strict=True))
        for p in product(SIGNS, repeat=4)
    }
    assert table(problems.csp(predicate, scopes, signs, targets), SIGNS) == expected


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_a_tensors_form_is_exact(order):
    rng = np.random.default_rng(order)
    tensor, point = rng.normal(size=(11,) * order), rng.integers(-3, 4, 11).tolist()
    expected = sum(
        Fraction(str(value)) * prod(point[i] for i in index) for index, value in np.ndenumerate(tensor)
    )
    problem = problems.tensor_pca(tensor)
    assert problem.objective(dict(zip(problem.variables, point, strict=True))) == expected
    assert problem == sos.Problem.from_dict(problem.to_dict())
    assert problem.constraints == (sos.parse("+".join(f"x{i}^2" for i in range(1, 12))) == 1,)


def test_binary_quadratic():
    matrix, linear = np.array([[1, 2, 0], [-5, 3, 1], [0, 4, -2]]), np.array([1, 0, -7])
    expected = {p: p @ matrix @ p + linear @ p for p in product(SIGNS, repeat=3)}
    assert table(problems.binary_quadratic(matrix, linear), SIGNS) == expected


def test_the_two_sparse_pca_programs():
    matrix = [[2, 0.5], [0.5, 1]]
    objective = "2*x1^2 + x1*x2 + x2^2"
    usual = ["z1^2 == z1", "z2^2 == z2", "x1*z1 == x1", "x2*z2 == x2", "z1 + z2 == 1", "x1^2 + x2^2 == 1"]
    assert problems.sparse_pca(matrix, 1) == sos.Problem(maximize=objective, constraints=usual)
    ternary = ["x1^3 == x1", "x2^3 == x2", "x1^2 + x2^2 == 2"]
    assert problems.ternary_pca(matrix, 2) == sos.Problem(maximize=objective, constraints=ternary)


@pytest.mark.parametrize("standardize", [False, True])
def test_samples_give_their_covariance_or_correlation(standardize):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=list("abcd"))
    matrix, x = (np.corrcoef if standardize else np.cov)(frame.to_numpy().T), np.array([1.0, -2.0, 0.5, 3.0])
    for data in frame, matrix, frame.cov():
        objective = problems.sparse_pca(data, 2, standardize=standardize).objective
        assert objective({f"x{i + 1}": x[i] for i in range(4)}) == pytest.approx(x @ matrix @ x, rel=1e-12)
    assert [problems.sparse_pca(frame, 2).label(name) for name in ("x2", "z2")] == ["b", "b (selected)"]


def test_samples_overrides_a_symmetric_table():
    assert problems.ternary_pca([[1, 3], [3, 1]], 1, samples=True).objective == sos.parse("2*(x1 - x2)^2")


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: problems.clique(nx.Graph()), "empty"),
        (lambda: problems.clique(np.ones((2, 3))), "square"),
        (lambda: problems.clique("graph.clq"), "sos.load"),
        (lambda: problems.maxcut([[0, 1], [2, 0]]), "two weights"),
        (lambda: problems.maxcut(nx.Graph([(0, 1, {"weight": float("nan")})])), "between 0 and 1"),
        (lambda: problems.densest_subgraph(nx.path_graph(3), 4), "from 1 to 3"),
        (lambda: problems.xor([[0, 1]], [0]), r"\+1 or -1"),
        (lambda: problems.xor([[0, 5]], [1], n=3), "n is 3"),
        (lambda: problems.sat([[1, 0]]), "not a literal"),
        (lambda: problems.sat([[1.5]]), "whole numbers"),
        (lambda: problems.maxsat([[1]], [1, 2]), "2 weights for 1"),
        (lambda: problems.csp(sum, [[0, 1]]), "true or false"),
        (lambda: problems.tensor_pca(np.ones((2, 3, 3))), "sides are equal"),
        (lambda: problems.tensor_pca([[1, np.inf], [0, 0]]), r"inf at index \[0, 1\]"),
        (lambda: problems.binary_quadratic(np.eye(2), [1]), "Give 2 numbers"),
        (
            lambda: problems.sparse_pca(pd.DataFrame({"a": [1, 2], "kind": ["u", "v"]}), 1),
            "'kind' holds text",
        ),
        (lambda: problems.sparse_pca([[1, 5], [2, 5], [3, 5]], 1, standardize=True), "2 has no variance"),
    ],
)
def test_bad_data_is_refused(build, cause):
    with pytest.raises(sos.InputError, match=cause):
        build()


@pytest.mark.parametrize(
    "build",
    [
        lambda: problems.sat([range(1, 41)]),
        lambda: problems.sat([range(1, 17)] * 100),
        lambda: problems.sat([[10**9]]),
        lambda: problems.clique(sparse.coo_array((10**5, 10**5))),
    ],
)
def test_an_exploding_encoding_is_refused(build):
    with pytest.raises(sos.LimitError, match="limit"):
        build()


def test_split_pca_has_the_points_and_values_of_ternary_pca():
    S = np.array([[2, -1, 3], [-1, 0, 5], [3, 5, -4]])
    problem, values = problems.split_pca(problems.Table(S, "abc"), 2), {}
    for bits in product((0, 1), repeat=6):
        point = dict(zip(problem.variables, bits, strict=True))
        if all(constraint.holds_at(point) for constraint in problem.system):
            values[tuple(np.subtract(bits[:3], bits[3:]))] = problem.objective.evaluate(point)
    assert values == {x: int(x @ S @ x) for x in product((-1, 0, 1), repeat=3) if np.count_nonzero(x) == 2}
    assert (problem.least_degree, problem.label("q2")) == (2, "b (-)")


def test_an_unweighted_edge_may_stand_on_either_side_of_the_diagonal():
    matrix = np.array([[0, 2, 0, 0], [7, 0, 0, 1], [1, 0, 0, 0], [0, 0, 0, 0]])
    assert problems.clique(matrix) == problems.clique(matrix + matrix.T > 0)
    assert len(problems.clique(matrix).constraints) == 4 + 3
