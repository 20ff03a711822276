import time
from fractions import Fraction
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

import sos
from sos import problems
from sos.algebra import to_fraction
from sos.points import LocalSearch
from sos.relaxation.ring import Ring

SEEDS = pytest.mark.parametrize("seed", range(3))


def searched(problem, effort=1, seed=0):
    search = LocalSearch(problem, Ring(problem), seed)
    search.explore(effort)
    return search


def values_at(polynomial, names, points):
    columns = dict(zip(names, points.T, strict=True))
    total = np.zeros(len(points))
    for monomial, value in polynomial.terms.items():
        total += float(to_fraction(value)) * np.prod([columns[name] for name in monomial], axis=0)
    return total


def enumerated_optima(problem, values):
    points = np.array(list(product(values, repeat=len(problem.variables))), float)
    for item in problem.system:
        found = values_at(item.polynomial, problem.variables, points)
        points = points[np.abs(found) < 1e-9 if item.is_equality else found > -1e-9]
    costs = values_at(problem.cost, problem.variables, points)
    return {tuple(point) for point in points[costs < costs.min(initial=np.inf) + 1e-9]}


def assert_exact(problem, solution):
    point = dict(zip(problem.variables, solution.exact, strict=True))
    assert all(item.holds_at(point) for item in problem.system)
    assert problem.cost.evaluate(point) == solution.exact_cost
    assert float(to_fraction(solution.exact_cost)) == pytest.approx(solution.cost, rel=1e-12, abs=1e-9)


def symmetric(n, rng):
    matrix = rng.standard_normal((n, n)).round(3)
    return (matrix + matrix.T).round(3)


def graph(n, rng):
    return nx.gnp_random_graph(n, 0.5, seed=int(rng.integers(1000)))


def triples(n, count, rng):
    return np.array([rng.choice(n, 3, replace=False) for _ in range(count)])


def clauses(n, count, rng):
    return ((triples(n, count, rng) + 1) * rng.choice([-1, 1], (count, 3))).tolist()


def knapsack(rng):
    x = np.array(sos.variables(" ".join(f"x{i}" for i in range(15))))
    capacity = rng.integers(1, 30, 15) @ x <= 80
    return sos.Problem(maximize=rng.integers(1, 30, 15) @ x, constraints=[[v**2 == v for v in x], capacity])


def ternary_cubic(rng):
    x = np.array(sos.variables(" ".join(f"x{i}" for i in range(9))))
    cost = sum(int(rng.integers(-9, 10)) * np.prod(rng.choice(x, 3)) for _ in range(80))
    return sos.Problem(minimize=cost, constraints=[[v**3 == v for v in x], x[0] * x[1] == 0, x @ x <= 6])


SIGNS, BITS, TERNARY = (-1, 1), (0, 1), (-1, 0, 1)
DISCRETE = {
    "quadratic": (SIGNS, lambda rng: problems.binary_quadratic(symmetric(15, rng), rng.standard_normal(15))),
    "maxcut": (SIGNS, lambda rng: problems.maxcut(graph(15, rng))),
    "bisection": (SIGNS, lambda rng: problems.bisection(graph(15, rng))),
    "clique": (BITS, lambda rng: problems.clique(graph(15, rng))),
    "clique claim": (BITS, lambda rng: problems.clique(graph(15, rng)).at_least(20)),
    "densest": (BITS, lambda rng: problems.densest_subgraph(graph(15, rng), 6)),
    "knapsack": (BITS, knapsack),
    "maxsat": (SIGNS, lambda rng: problems.maxsat(clauses(14, 90, rng), hard=clauses(14, 10, rng), n=14)),
    "sat": (SIGNS, lambda rng: problems.sat(clauses(14, 50, rng), n=14)),
    "xor": (SIGNS, lambda rng: problems.xor(triples(15, 11, rng), rng.choice(SIGNS, 11), n=15)),
    "max xor": (SIGNS, lambda rng: problems.max_xor(triples(14, 70, rng), rng.choice(SIGNS, 70), n=14)),
    "ternary pca": (TERNARY, lambda rng: problems.ternary_pca(symmetric(9, rng), 4)),
    "ternary cubic": (TERNARY, ternary_cubic),
}


@SEEDS
@pytest.mark.parametrize("family", DISCRETE)
def test_discrete_optima_are_those_of_enumeration(family, seed):
    values, make = DISCRETE[family]
    problem = make(np.random.default_rng(seed))
    search = searched(problem, 2)
    assert set(map(tuple, search.optima)) == enumerated_optima(problem, values)
    if search.best:
        assert_exact(problem, search.best)


@SEEDS
def test_all_maximum_cliques_of_sixty_vertices(seed):
    network = nx.gnp_random_graph(60, 0.5, seed=seed)
    cliques = list(map(frozenset, nx.find_cliques(network)))
    size = max(map(len, cliques))
    found = {frozenset(np.flatnonzero(point)) for point in searched(problems.clique(network)).optima}
    assert found == {clique for clique in cliques if len(clique) == size}
    assert searched(problems.clique(network).at_least(size)).best.values.sum() == size


def test_elimination_solves_parities_that_defeat_local_search():
    rng = np.random.default_rng(0)
    scopes, hidden = triples(300, 330, rng), rng.choice(SIGNS, 300)
    problem = problems.xor(scopes, hidden[scopes].prod(axis=1), n=300)
    assert_exact(problem, searched(problem).best)


@SEEDS
def test_sparse_pca_matches_every_support_tried(seed):
    matrix = symmetric(16, np.random.default_rng(seed))
    best = max(np.linalg.eigvalsh(matrix[np.ix_(s, s)])[-1] for s in combinations(range(16), 5))
    problem = problems.sparse_pca(matrix, 5)
    search = searched(problem)
    assert -search.best.cost == pytest.approx(best, rel=1e-12)
    assert len(search.optima) == 2
    assert_exact(problem, search.best)


@pytest.mark.parametrize("order", [2, 3, 4])
def test_an_orthogonal_tensor_peaks_at_its_heaviest_axis(order):
    axes = np.linalg.qr(np.random.default_rng(order).standard_normal((8, 8)))[0]
    letters = "ijkl"[:order]
    tensor = np.einsum(
        f"r,{','.join('r' + c for c in letters)}->{letters}", np.linspace(2, 1, 8), *[axes] * order
    )
    problem = problems.tensor_pca(tensor)
    search = searched(problem)
    assert search.best.cost == pytest.approx(-2, rel=1e-13)
    assert len(search.optima) == 2 - order % 2
    assert np.abs(search.optima * np.sign(search.optima @ axes[0])[:, None] - axes[0]).max() < 1e-13
    assert_exact(problem, search.best)


@pytest.mark.parametrize(
    ("cost", "constraints", "optimum"),
    [
        ("x + y + z + w", ["x^2 + y^2 + z^2 + w^2 == 7"], -(28**0.5)),
        ("x + y", ["(x - 1)^2 + 4*(y - 2)^2 == 4"], 3 - 5**0.5),
        ("x^4 - x + y^2", ["3*x + 7*y + z == 1", "x + z == 1 - 2*x"], -0.75 * 0.25 ** (1 / 3)),
        ("y - 2*x", ["y == x^3", "x >= 0"], -4 / 3 * (2 / 3) ** 0.5),
        ("x + y", ["x^2 + 2*y^2 <= 1"], -(1.5**0.5)),
        ("(x - 3*s - b)^2 + s + 2*b", ["s^2 == 1", "b^2 == b", "x^2 <= 2"], (2 - 2**0.5) ** 2 + 1),
        ("(x - 1)^2 + (y - 2)^2", ["x*y == 0"], 1),
        ("-x^4", ["x <= 3", "x >= -1"], -81),
        ("(x - 1000)^2 + 1000000*(y - 1/1000)^2", ["x*y <= 2"], 0),
    ],
)
def test_continuous_and_mixed_optima_have_exact_points(cost, constraints, optimum):
    problem = sos.Problem(minimize=cost, constraints=constraints)
    best = searched(problem).best
    assert best.cost == pytest.approx(optimum, abs=1e-9)
    assert_exact(problem, best)


def test_simple_coordinates_are_recognised():
    best = searched(sos.Problem(minimize="2*x^2 - 2*x*y + 3*y^2 - y + 1")).best
    assert list(map(to_fraction, best.exact)) == [Fraction(1, 10), Fraction(1, 5)]


def test_a_long_chain_with_balls_reaches_the_published_bound():
    x = sos.variables(" ".join(f"x{i}" for i in range(1000)))
    cost = 1 + sum(100 * (x[i] - x[i - 1] ** 2) ** 2 + (1 - x[i]) ** 2 for i in range(1, 1000))
    balls = [sum(v**2 for v in x[i : i + 20]) <= 1 for i in range(0, 1000, 20)]
    best = searched(sos.Problem(minimize=cost, constraints=balls)).best
    assert 988.1 < best.cost < 988.4  # CS-TSSOS (Wang, Magron, Lasserre and Mai) gives the bound 988.24
    assert float(to_fraction(best.exact_cost)) == pytest.approx(best.cost, rel=1e-10)


def test_rounding_recovers_a_hidden_assignment_from_its_moments():
    rng = np.random.default_rng(0)
    scopes, hidden = triples(120, 700, rng), rng.choice(SIGNS, 120)
    problem = problems.max_xor(scopes, hidden[scopes].prod(axis=1), n=120)
    search = LocalSearch(problem, Ring(problem))
    assert search.round(np.zeros(120), 0.7 * np.eye(120) + 0.3 * np.outer(hidden, hidden))
    assert search.best.cost == -700
    assert not search.improve(rng.standard_normal((2, 120)))


def test_a_seed_repeats_and_a_deadline_holds():
    problem = problems.maxcut(nx.gnp_random_graph(300, 0.05, seed=0))
    assert np.array_equal(searched(problem, seed=5).best.values, searched(problem, seed=5).best.values)
    search, start = LocalSearch(problem, Ring(problem)), time.monotonic()
    assert search.explore(10**6, deadline=start + 0.05)
    assert time.monotonic() - start < 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "statement",
    [
        {"minimize": "3"},
        {"constraints": ["1 >= 0"]},
        {"minimize": "x^31 - y^30"},
        {"minimize": "1e400*x^2", "constraints": ["x >= 1e-400"]},
        {"minimize": "1e200*x^2 + 1e-200*y", "constraints": ["y^2 <= 1e100"]},
        {"minimize": "x", "constraints": ["x^2 == 1", "x^3 == x", "0 == 0"], "variables": "x y"},
        {"constraints": ["x^2 + y^2 == 1"]},
        {"constraints": ["x^2 + y^2 == 1", "x >= 1/2"]},
    ],
)
def test_degenerate_input_gives_a_true_point_or_none(statement):
    problem = sos.Problem(**statement)
    search, n = searched(problem), len(problem.variables)
    search.round(np.zeros(n), np.eye(n))
    search.round(np.full(n, np.nan), None)
    assert search.optima.shape[1] == n
    if search.best and search.best.exact is not None:
        point = dict(zip(problem.variables, search.best.exact, strict=True))
        assert all(item.holds_at(point) for item in problem.system)
    else:
        assert "1e400" in statement["minimize"]


@pytest.mark.parametrize("length", [0.5, 3.0])
def test_a_dense_cost_on_a_ball_inside_and_on_the_boundary(length):
    rng = np.random.default_rng(0)
    x, centre = np.array(sos.variables(" ".join(f"x{i}" for i in range(11)))), rng.standard_normal(11)
    centre *= length / np.linalg.norm(centre)
    across = rng.standard_normal(11)
    across -= centre * (across @ centre) / length**2
    problem = sos.Problem(minimize=(x - centre) @ (x - centre) + (across @ x) ** 4, constraints=[x @ x <= 4])
    best = searched(problem).best
    assert best.values == pytest.approx(centre * min(1, 2 / length), abs=1e-10)
    assert_exact(problem, best)


@pytest.mark.parametrize(
    ("statement", "count"),
    [
        ({"minimize": "(x^2 - 2)^4"}, 2),
        ({"minimize": "((x - 1000)^2 - 1)^2"}, 2),
        (
            {"minimize": "x^4*y^2 + x^2*y^4 + z^6 - 3*x^2*y^2*z^2", "constraints": ["x^2 + y^2 + z^2 == 1"]},
            12,
        ),
    ],
)
def test_a_degenerate_minimum_counts_once(statement, count):
    search = searched(sos.Problem(**statement), 4)
    if "1000" in statement["minimize"]:
        search.improve([[998.0], [1002.0]])
    assert len(search.optima) == count
