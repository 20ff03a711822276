"""Matrix inequalities, means, quotients and products, against theory and programs built by hand."""

import json
from fractions import Fraction
from itertools import combinations_with_replacement, product

import cvxpy
import networkx as nx
import numpy as np
import pytest
from scipy import linalg

import sos
from sos import E, Problem
from sos.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
x, y, z = sos.variables("x y z")


def solved(problem, degree=None, **options):
    """With both certificates read back from their text, and checked against the problem."""
    result = sos.solve(problem, degree, **options)
    assert Problem.from_dict(problem.to_dict()) == problem
    for certificate in filter(None, (result.certificate, result.pseudo_certificate)):
        assert sos.verify(json.loads(json.dumps(certificate.to_dict())), problem).valid
    return result


def assert_encloses(result, value, error=0.0):
    low, high = sorted([result.bound, result.pseudo_value])
    assert low - error <= value <= high + error and result.gap <= 1e-4


def by_hand(names, degree, cost, matrices=(), means=(), equalities=()):
    """The least E[cost], by Clarabel. Each matrix gets the largest localising matrix that fits."""
    moments = {(): 1}

    def mean(p):
        return sum(float(c) * moments.setdefault(m, cvxpy.Variable()) for m, c in (p + 0 * x).terms.items())

    def monomials(order):
        return [
            sos.Polynomial.monomial(m)
            for k in range(order + 1)
            for m in combinations_with_replacement(names, k)
        ]

    constraints = [condition(mean) for condition in means]
    for rows in [[[1 + 0 * x]], *matrices]:
        basis = monomials((degree - max((p + 0 * x).degree for row in rows for p in row)) // 2)
        constraints.append(
            cvxpy.bmat([[mean(p * a * b) for p in row for b in basis] for row in rows for a in basis]) >> 0
        )
    constraints += [mean(p * m) == 0 for p in equalities for m in monomials(degree - p.degree)]
    return cvxpy.Problem(cvxpy.Minimize(mean(cost)), constraints).solve("CLARABEL")


def random_polynomial(rng, degree, names="xyz"):
    monomials = (m for k in range(1, degree + 1) for m in combinations_with_replacement(names, k))
    return sos.Polynomial.from_terms((m, int(rng.integers(-3, 4))) for m in monomials)


@pytest.mark.parametrize("degree", [2, 4])
@pytest.mark.parametrize("seed", range(4))
def test_a_matrix_inequality_on_a_ball(seed, degree):
    rng, size = np.random.default_rng(seed), 2 + seed % 2
    half = sos.array([[random_polynomial(rng, 1 + seed // 2) for _ in range(size)] for _ in range(size)])
    matrix, cost, ball = 3 * np.eye(size) + half + half.T, random_polynomial(rng, 2), 4 - x**2 - y**2 - z**2
    result = solved(Problem(minimize=cost, constraints=[matrix >> 0, ball >= 0]), degree)
    assert_encloses(result, by_hand("xyz", degree, cost, [matrix.tolist(), [[ball]]]), 1e-4)


@pytest.mark.parametrize("size", [3, 12])
def test_the_largest_eigenvalue(size):
    half = np.random.default_rng(size).integers(-5, 6, (size, size))
    result = solved(Problem(minimize=x, constraints=[x * np.eye(size) >> half + half.T]))
    assert_encloses(result, np.linalg.eigvalsh(half + half.T)[-1], 1e-9)


def test_a_nonconvex_matrix_inequality():
    """The second diagonal entry keeps the value at -4 or more, and (0, 2) and (0, -2) attain it."""
    problem = Problem(minimize="-x^2 - y^2", constraints=["[[1 - 4*x*y, x], [x, 4 - x^2 - y^2]] >> 0"])
    result = solved(problem, 4)
    assert_encloses(result, -4)
    assert sorted(round(point["y"], 3) for point in result.minimizers()) == [-2, 2]


@pytest.mark.parametrize("options", [{}, {"max_size": 12}, {"solver": "clarabel"}, {"sparsity": "term"}])
def test_a_matrix_inequality_on_bits(options):
    w, points = sos.variables("w", 6), np.random.default_rng(0).integers(-3, 4, (6, 2))
    room = 12 * np.eye(2) - points.T @ (w[:, None] * points)
    best = max(
        sum(bits)
        for bits in product((0, 1), repeat=6)
        if np.linalg.eigvalsh(points.T * bits @ points)[-1] <= 12
    )
    result = solved(Problem(maximize=w.sum(), constraints=[w**2 == w, room >> 0]), 4, **options)
    assert result.best_value == best <= result.bound < (6 if options.keys() - {"solver"} else best + 1)


def test_a_matrix_inequality_with_an_equality_and_far_from_the_origin():
    matrix = sos.array([[x - 1000, 30], [30, y]])
    result = solved(Problem(minimize=x + z, constraints=[matrix >> 0, z == 4 * y]))
    assert_encloses(result, 1120)


@pytest.mark.parametrize(
    ("problem", "status"),
    [
        (Problem(constraints=["[[x, 1], [1, -x]] >> 0"]), "infeasible"),
        (Problem(constraints=["[[x, 1], [1, y]] >> 0", "x + y <= 1"]), "infeasible"),
        (Problem(constraints=["[[x, 1], [1, y]] >> 0", "x + y <= 3"]), "not_refuted"),
        (Problem(constraints=["[[0, x], [x, y]] >> 0", "x*x + y*y == 1"]), "not_refuted"),
        (Problem(maximize=x, constraints=["[[1, x], [x, y]] >> 0"]), "no_bound"),
        (Problem(constraints=[E(x) == 1, E(x**2) <= 0.5]), "infeasible"),
        (Problem(constraints=[x**2 == 1, E(x) == 0]), "not_refuted"),
        (Problem(constraints=[x**2 == 1, y**2 == 1, E(x * y) == 0, E(x - y) == 1]), "not_refuted"),
        (Problem(maximize=x**2, constraints=[E(x) == 0]), "no_bound"),
        (Problem(minimize=x**3 / (1 + x**2)), "no_bound"),
        (Problem(minimize=1 / x, constraints=[x**2 <= -1]), "infeasible"),
    ],
)
def test_statuses(problem, status):
    assert solved(problem).status == status


def test_the_inequalities_of_markov_and_cantelli():
    """A bit b may be 1 only on the event."""
    b = sos.variables("b")
    event = [b**2 == b, b * (x - 3) >= 0]
    result = solved(Problem(maximize=b, constraints=[event, x >= 0, E(x) == 1, x**2 <= 100]), 4)
    assert_encloses(result, Fraction(1, 3))
    assert "distributions" in str(result) and "distribution" in str(result.verdict)
    assert_encloses(
        solved(Problem(maximize=b, constraints=[event, E(x) == 0, E(x**2) == 1]), 4), Fraction(1, 10)
    )


@pytest.mark.parametrize("seed", range(4))
def test_conditions_on_moments(seed):
    rng = np.random.default_rng(seed)
    cost, p, q = (random_polynomial(rng, degree) for degree in (4, 2, 1))
    ball = 1 - x**2 - y**2 - z**2
    moments = [[x * x, x * y], [x * y, y * y]]
    problem = Problem(
        minimize=cost, constraints=[ball >= 0, E(p) <= 0.1, E(q) == 0, E(moments) >> np.eye(2) / 10]
    )
    means = [
        lambda mean: mean(p) <= 0.1,
        lambda mean: mean(q) == 0,
        lambda mean: cvxpy.bmat([list(map(mean, row)) for row in moments]) >> np.eye(2) / 10,
    ]
    assert_encloses(solved(problem), by_hand("xyz", 4, cost, [[[ball]]], means), 1e-4)


@pytest.mark.parametrize(
    "text", ["x^2 == 1", "x^2 - x == 0", "x*y == 0", "x + y == 1", "x^2 + y^2 <= 1", "x <= 0"]
)
def test_a_mean_is_never_taken_for_a_rule(text):
    """Holding only on average, it allows a far larger value."""
    left, relation, right = text.rsplit(" ", 2)
    box = ["x^2 <= 4", "y^2 <= 4"]
    cost = "x^4 + x^2*y^2 + x^3"
    apart, every = (
        solved(Problem(maximize=cost, constraints=[*box, t])) for t in (f"E[{left}] {relation} {right}", text)
    )
    assert apart.pseudo_value > every.bound + 0.1


def test_a_mean_has_no_spacing():
    w = sos.variables("w", 3)
    result = solved(Problem(maximize=w.sum(), constraints=[w**2 == w, E(w[0]) <= 0.5]), until_optimal=True)
    assert_encloses(result, 2.5)
    assert not result.optimal_exactly and result.pseudo_expectation.round().value == 3


@pytest.mark.parametrize(
    ("goal", "constraints", "value"),
    [
        ({"minimize": (x**2 + 1) / (x**2 + x + 1)}, [], Fraction(2, 3)),
        ({"maximize": "(x^2 + 1)/(x^2 + x + 1)"}, [], 2),
        ({"minimize": 1 / (1 + x**2)}, [], 0),
        ({"maximize": x / (1 + x**2) + 3}, [], 3.5),
        ({"minimize": x + 2 / x}, ["1/10 <= x <= 10"], 8**0.5),
        ({"minimize": "1/x + 4/y"}, ["x + y == 1", "x >= 0.1", "y >= 0.1"], 9),
        ({"maximize": (x + 2 * y) / (x + y + 1) / 1000}, [sos.between(0, [x, y], 3)], 0.0015),
        ({"minimize": (x**2 + 1) / y}, ["[[4, y], [y, 1]] >> 0", y >= 1], 0.5),
    ],
    ids=str,
)
def test_quotients(goal, constraints, value):
    result = solved(Problem(**goal, constraints=constraints), 4 if constraints else 2)
    assert_encloses(result, value, 1e-12)
    assert result.best_value == pytest.approx(float(value), rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("n", [3, 25])
def test_a_generalised_eigenvalue(n):
    rng, v = np.random.default_rng(n), sos.variables("v", n)
    a, b = rng.integers(-5, 6, (2, n, n))
    a, b = a + a.T, b @ b.T + np.eye(n, dtype=int)
    result = solved(Problem(minimize=(v @ a @ v) / (v @ b @ v), constraints=[v @ v == 1]))
    assert_encloses(result, linalg.eigvalsh(a, b)[0], 1e-9)


@pytest.mark.parametrize("n", [15, 41])
def test_a_loose_quotient_on_signs(n):
    """Its value is the t at which the relaxation of p - t q has the value 0."""
    cut = sos.problems.maxcut(nx.gnp_random_graph(n, 0.5, seed=1))
    below = 2 + cut.symbols[0] * cut.symbols[1] + cut.symbols[2] * cut.symbols[3] / 2
    result = solved(cut.replace(maximize=cut.objective / below), 2)
    assert result.gap <= 1e-4 and result.best_value < 0.999 * result.bound
    excess = cut.replace(maximize=cut.objective - result.pseudo_value * below)
    assert sos.relax(excess, 2).to_cvxpy().solve("CLARABEL") == pytest.approx(0, abs=2e-4 * result.bound)


@pytest.mark.parametrize("text", ["1/x", "1/x^2", "x/(-1 - x^2)"])
def test_a_denominator_that_is_not_positive(text):
    result = solved(Problem(minimize=text, constraints=[x**2 <= 1]))
    assert result.status == "unknown" and "denominator is not positive" in result.reason


def test_products():
    problem = Problem(minimize=x * y, constraints=[x >= 3, y >= 7])
    assert "products=True" in solved(problem).reason
    result = solved(problem, products=True)
    assert_encloses(result, 21)
    assert result.certificate.problem == problem and result.certificate.to_dict()["products"] == [[0, 1]]

    system = Problem(constraints=[x >= 0, y >= 0, x * y <= -1])
    assert solved(system).status == "not_refuted" and "products=True" in solved(system).reason
    assert solved(system, products=True).status == "infeasible"
    assert "products" not in solved(Problem(minimize=x**3, constraints=[y >= 0])).reason


@pytest.mark.parametrize("seed", range(3))
def test_products_on_a_box(seed):
    cost = random_polynomial(np.random.default_rng(seed), 2)
    sides = [side for v in (x, y, z) for side in (v, 1 - v)]
    result = solved(Problem(minimize=cost, constraints=[side >= 0 for side in sides]), products=True)
    products = [[[a * b]] for k, a in enumerate(sides) for b in [1, *sides[:k]]]
    assert_encloses(result, by_hand("xyz", 2, cost, products), 1e-6)


def test_from_a_file(tmp_path, capsys):
    data = {
        "variables": ["x", "y"],
        "minimize": "(y + 1)/(x + 2)",
        "constraints": ["[[1, x], [x, y]] >> 0", "0 <= x <= 1"],
    }
    (problem := tmp_path / "problem.json").write_text(json.dumps(data))
    proof = str(tmp_path / "proof.json")
    assert main(["solve", str(problem), "--products", "--certificate", proof, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["bound"] == pytest.approx(2 * 5**0.5 - 4, rel=1e-3)
    assert main(["verify", proof, "--problem", str(problem), "--conditioning"]) == 0
    for command in (
        ["export", proof, "--to", "coq"],
        ["export", str(problem), "--to", "sdpa"],
        ["repair", proof],
    ):
        assert main([*command, "-o", str(tmp_path / "out")]) == 2
        assert "quotient" in capsys.readouterr().err
