import itertools
import json
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

import sos
from benchmarks.symmetry import all_permutations, knapsack, maxcut_complete
from sos.errors import InputError
from sos.relaxation.group import cell_orbits
from sos.solvers.commutant import components

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


def names(n, stem="x"):
    return [f"{stem}{i}" for i in range(1, n + 1)]


def variables(n):
    return list(sos.variables(" ".join(names(n))))


def rotation(listed, step=1):
    return dict(zip(listed, listed[step:] + listed[:step], strict=True))


def regular(elements, product, generators):
    return [np.array([elements.index(product(g, h)) for h in elements]) for g in generators]


def compose(g, h):
    return tuple(g[i] for i in h)


UNITS = [(1, 0, 0, 1), (1j, 0, 0, -1j), (0, 1, -1, 0), (0, 1j, 1j, 0)]
QUATERNIONS = [tuple(sign * v for v in unit) for sign in (1, -1) for unit in UNITS]
# An irreducible that occurs m times gives a block of size m, 2m if it is complex, and 4m if quaternionic.
ACTIONS = {
    "symmetric group on points": ([np.array([1, 0, 2, 3, 4]), np.roll(np.arange(5), 1)], [1, 1]),
    "cyclic": ([np.roll(np.arange(7), 1)], [1, 2, 2, 2]),
    "cyclic on three orbits": ([np.array([1, 2, 0, 4, 5, 3, 6])], [3, 4]),
    "trivial": ([np.arange(4)], [4]),
    "regular S4": (
        regular(list(itertools.permutations(range(4))), compose, [(1, 0, 2, 3), (1, 2, 3, 0)]),
        [1, 1, 2, 3, 3],
    ),
    "regular quaternion group": (
        regular(
            QUATERNIONS,
            lambda g, h: tuple((np.reshape(g, (2, 2)) @ np.reshape(h, (2, 2))).ravel()),
            UNITS[1:3],
        ),
        [1, 1, 1, 1, 4],
    ),
}


@pytest.mark.parametrize("name", ACTIONS)
def test_blocks_have_the_sizes_of_theory_and_every_eigenvalue(name):
    permutations, sizes = ACTIONS[name]
    labels = cell_orbits(permutations, 1, len(permutations[0]))[0]
    transposed = np.empty(labels.max() + 1, int)
    transposed[labels] = labels.T
    found = list(components(labels, transposed))
    assert sorted(component.size for component in found) == sizes
    values = np.random.default_rng(5).standard_normal(len(transposed))
    values += values[transposed]
    small = np.concatenate([np.linalg.eigvalsh((c.operator @ values).reshape(c.size, -1)) for c in found])
    distances = np.abs(small[:, None] - np.linalg.eigvalsh(values[labels]))
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 1e-9


def chiral_spins():
    x = variables(7)
    cost = sum(x[i] * x[i - 1] * x[i - 3] + x[i] * x[i - 2] + x[i] for i in range(7))
    return sos.Problem(minimize=cost, constraints=[v**2 == 1 for v in x], symmetry=[rotation(names(7))])


def scaled_boxes():
    x = variables(5)
    cost = sum(x[i] ** 2 * x[i - 1] + x[i] * x[i - 2] for i in range(5))
    boxes = [3**i * v**2 <= 3**i for i, v in enumerate(x)]
    return sos.Problem(minimize=cost, constraints=boxes, symmetry=[rotation(names(5))])


def linked_circles():
    x = variables(6)
    cost = sum(x[i] * x[i - 1] + x[i] ** 2 * x[i - 2] for i in range(6))
    circles = [(-2) ** i * (x[i] ** 2 + x[i + 3] ** 2 - 1) == 0 for i in range(3)]
    return sos.Problem(minimize=cost, constraints=circles, symmetry=[rotation(names(6))])


def simplex():
    x = variables(5)
    cost = sum(x[i] ** 2 + 2 * x[i] * x[i - 1] for i in range(5))
    constraints = [sum(x) == 1, *(v >= 0 for v in x), sum(v**2 for v in x) <= 1]
    return sos.Problem(minimize=cost, constraints=constraints, symmetry=[rotation(names(5))])


def negated_equality():
    x, y, z = variables(3)
    constraints = [x**2 - y**2 == 0, x**2 + y**2 + z**2 <= 1]
    return sos.Problem(minimize=x * y * z + x + y, constraints=constraints, symmetry=[rotation(names(2))])


def free_quartic():
    x = variables(4)
    cost = sum(v**4 + v for v in x) - 3 * x[0] * x[1] * x[2] * x[3]
    return sos.Problem(minimize=cost, symmetry=all_permutations(names(4)))


def stable_cycle():
    return sos.problems.stable_set(nx.cycle_graph(9)).replace(symmetry=[rotation(names(9))])


def bisected_cycle():
    return sos.problems.bisection(nx.cycle_graph(8)).replace(symmetry=[rotation(names(8))])


@pytest.mark.parametrize(
    "family",
    [
        chiral_spins,
        scaled_boxes,
        linked_circles,
        simplex,
        negated_equality,
        free_quartic,
        stable_cycle,
        bisected_cycle,
    ],
)
def test_symmetry_loses_nothing(family):
    problem = family()
    plain = sos.relax(problem.replace(symmetry=()), 4)
    result = sos.solve(problem, 4)
    assert result.status == "bounded" and result.sparsity is None
    assert float(result.bound) == pytest.approx(plain.to_cvxpy().solve(solver="CLARABEL"), abs=2e-4)
    assert result.matrix_size < plain.matrix_size
    assert sos.verify(result.certificate.to_dict(), problem).valid


@pytest.mark.parametrize(("n", "degree"), [(7, 4), (9, 6), (13, 6)])
def test_max_cut_of_an_odd_complete_graph_keeps_laurents_gap(n, degree):
    result = sos.solve(maxcut_complete(n), degree)
    assert (
        result.pseudo_value <= Fraction(n * n, 4) <= result.bound < result.pseudo_value + Fraction(1, 10**4)
    )
    assert result.best_value == n * n // 4 and result.matrix_size <= 2


def test_knapsack_has_grigorievs_pseudo_expectation():
    result = sos.solve(knapsack(9), 6)
    assert result.status == "not_refuted" and result.matrix_size <= 4
    assert sos.verify(result.certificate.to_dict(), knapsack(9)).valid
    x = variables(9)
    expected = np.prod([(4.5 - k) / (9 - k) for k in range(3)])
    assert float(result.pseudo_expectation(x[0] * x[4] * x[7])) == pytest.approx(expected)


def test_refutations():
    x, group = variables(6), all_permutations(names(6))
    bits = [v**2 == v for v in x]
    claims = [a + b <= 1 for a, b in itertools.combinations(x, 2)] + [sum(x) >= 2]
    for problem in (
        maxcut_complete(7).at_least(13),
        knapsack(3),
        sos.Problem(constraints=bits, claims=claims, symmetry=group),
        sos.Problem(constraints=bits, claims=[sum(x) <= 1, *(2 * v >= 1 for v in x)], symmetry=group),
        sos.Problem(minimize=sum(x), constraints=[*bits, sum(x) >= 7], symmetry=group),
    ):
        result = sos.solve(problem, 4)
        assert result.status == "infeasible" and sos.verify(result.certificate, problem).valid


def test_a_claim_below_the_relaxations_value_is_not_refuted():
    assert sos.solve(maxcut_complete(7).at_least(Fraction(61, 5)), 4).status == "not_refuted"


def test_problem_files_carry_generators(tmp_path):
    data = {"variables": ["x", "y"], "minimize": "x^4 + y^4 - x*y", "symmetry": [{"x": "y", "y": "x"}]}
    (path := tmp_path / "swap.json").write_text(json.dumps(data))
    assert float(sos.solve(sos.load(path)).bound) == pytest.approx(-1 / 8, abs=1e-6)


@pytest.mark.parametrize(
    ("objective", "constraints", "message"),
    [
        ("x + 2*y", [], "Generator 1 .* changes the objective"),
        ("x + y", ["x >= 0"], r"Generator 1 .* the constraint x >= 0 into y >= 0"),
        ("x + y", ["x - y >= 0"], "Generator 1 .* the constraint"),
        ("x + y", ["x >= 0", "y == 0"], "Generator 1 .* the constraint"),
    ],
)
def test_a_false_symmetry_is_refused(objective, constraints, message):
    problem = sos.Problem(minimize=objective, constraints=constraints, symmetry=[{}, {"x": "y", "y": "x"}])
    with pytest.raises(InputError, match=message):
        sos.solve(problem)


def test_a_large_knapsack_is_completed_without_filling_in():
    """Pivoting on its moments in any order but that of degree takes hours."""
    assert sos.solve(knapsack(19), 6, time_limit=30).status == "not_refuted"
