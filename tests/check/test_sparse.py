"""Sparse Gram matrices, against exact elimination and against matrices whose spectrum is known."""

from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import hadamard

import sos
from sos.algebra import Polynomial, Rational
from sos.certificate import Certificate, Claim, Identity, SparseMatrix, Square
from sos.check import sparse, sparse_hints, verify
from sos.check.sparse import proves_sparse_definite, sparse_is_psd
from tests.check import second_checker
from tests.check.documents import example

TINY = Rational(1, 10**30)


def matrix(size, cells):
    rows, columns = np.array(list(cells), int).reshape(-1, 2).T
    return SparseMatrix(
        size, rows, columns, np.array([Rational(1) * value for value in cells.values()], object)
    )


def laplacian(graph, shift):
    """Its least eigenvalue is the shift."""
    graph = nx.convert_node_labels_to_integers(graph)
    cells = {(v, v): degree + shift for v, degree in graph.degree} | {
        tuple(sorted(e)): -1 for e in graph.edges
    }
    return matrix(len(graph), cells)


def is_proved(given):
    return proves_sparse_definite(given.size, given.rows, given.columns, given.values.astype(float))


@pytest.mark.parametrize("seed", range(60))
def test_it_agrees_with_elimination_in_fractions(seed):
    rng = np.random.default_rng(seed)
    factor = rng.integers(-3, 4, (9, 5 + seed % 7)) * (rng.random((9, 5 + seed % 7)) < 0.3)
    whole = (factor @ factor.T).astype(object) * Rational(1, 3)
    whole[0, 0] += (0, TINY, -TINY, -1)[seed % 4]
    given = matrix(9, {(i, j): whole[i, j] for i in range(9) for j in range(i, 9) if whole[i, j] or j == 8})
    assert sparse_is_psd(given) == second_checker.is_psd([[Fraction(str(x)) for x in row] for row in whole])


GRAPHS = {
    "torus": lambda: nx.grid_2d_graph(40, 40, periodic=True),
    "random": lambda: nx.gnm_random_graph(1500, 3500, seed=1),
    "path": lambda: nx.path_graph(1500),
    "wheel": lambda: nx.wheel_graph(1500),
    "pieces": lambda: nx.disjoint_union_all([nx.cycle_graph(k) for k in range(3, 60)]),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_large_matrix_is_decided_on_both_sides_of_zero(name, monkeypatch):
    monkeypatch.setattr(sparse, "DENSE_ROWS", 0)
    assert sparse_is_psd(laplacian(GRAPHS[name](), Rational(1, 10**6)))
    assert not sparse_is_psd(laplacian(GRAPHS[name](), Rational(-1, 10**6)))


def test_a_large_singular_matrix_is_past_a_limit(monkeypatch):
    assert sparse_is_psd(laplacian(nx.cycle_graph(30), 0))
    assert not sparse_is_psd(laplacian(nx.cycle_graph(30), -TINY))
    monkeypatch.setattr(sparse, "DENSE_ROWS", 29)
    with pytest.raises(sos.LimitError, match="nearly singular"):
        sparse_is_psd(laplacian(nx.cycle_graph(30), -TINY))


@pytest.mark.parametrize("seed", range(12))
def test_any_order_and_grouping_gives_the_same_answer(seed, monkeypatch):
    rng, graph = np.random.default_rng(seed), nx.gnm_random_graph(40, 70, seed=seed)
    hint = rng.permutation(40), rng.choice(np.arange(1, 40), 3 * seed, replace=False)
    monkeypatch.setattr(sparse, "elimination_order", lambda *_: hint)
    assert is_proved(laplacian(graph, Rational(1, 10**6)))
    assert not is_proved(laplacian(graph, Rational(-1, 10**9)))


@pytest.mark.parametrize("shift", [-1e-3, -1e-9, -1e-15, -1e-17])
@pytest.mark.parametrize("lie", ["shifted", "scaled", "corner only", "zero", "nan"])
def test_a_wrong_factor_proves_nothing(lie, shift, monkeypatch):
    def factor(columns, size):
        width = columns.shape[1]
        honest = sparse_hints.factor_columns(columns - 4 * shift * np.eye(*columns.shape), size=-4)
        honest = np.zeros(columns.shape) if honest is None else honest
        corner = honest * (np.arange(len(columns)) < width)[:, None] * 0.99
        return {"shifted": honest, "scaled": 0.999 * honest, "corner only": corner, "zero": 0 * honest}.get(
            lie, np.nan * honest
        )

    monkeypatch.setattr(sparse, "factor_columns", factor)
    monkeypatch.setattr(
        sparse, "elimination_order", lambda size, *_: (np.arange(size), np.arange(4, size, 4))
    )
    assert not is_proved(laplacian(nx.cycle_graph(20), Rational(*shift.as_integer_ratio())))


def test_a_remainder_within_the_rounding_errors_proves_nothing(monkeypatch):
    monkeypatch.setattr(sparse, "factor_columns", lambda *_: np.full((2, 2), 0.5))
    for excess, is_enough in ((Rational(1, 2**52), False), (Rational(1, 2**40), True)):
        diagonal = Rational(1, 2) + excess
        assert is_proved(matrix(2, {(0, 0): diagonal, (0, 1): Rational(1, 2), (1, 1): diagonal})) == is_enough


def test_the_rounding_errors_count_products_that_cancel(monkeypatch):
    monkeypatch.setattr(sparse, "factor_columns", lambda *_: hadamard(64) / 16)
    for excess, is_enough in ((Rational(1, 2**43), False), (Rational(1, 2**40), True)):
        assert is_proved(matrix(64, {(k, k): Rational(1, 4) + excess for k in range(64)})) == is_enough


@pytest.mark.parametrize("hub", [0, 25])
def test_a_row_of_the_remainder_counts_on_both_sides_of_the_diagonal(hub, monkeypatch):
    """Only the hub's row is not dominant, and the least eigenvalue is -1/4."""
    monkeypatch.setattr(sparse, "factor_columns", lambda columns, _: np.zeros(columns.shape))
    monkeypatch.setattr(sparse, "elimination_order", lambda size, *_: (np.arange(size), np.arange(1, size)))
    spokes = {(min(k, hub), max(k, hub)): Rational(1, 4) for k in range(26)}
    assert not is_proved(matrix(26, spokes | {(k, k): 1 for k in range(26)}))


def test_a_wrong_direction_disproves_nothing(monkeypatch):
    monkeypatch.setattr(sparse, "negative_direction", lambda size, *_: np.ones(size, object))
    assert sparse_is_psd(laplacian(nx.cycle_graph(8), 0))


@pytest.mark.parametrize("scale", [Rational(2) ** -1100, Rational(2) ** -900, Rational(2) ** 1100])
def test_entries_beyond_floats_are_decided_exactly(scale):
    assert sparse_is_psd(matrix(2, {(0, 0): scale, (0, 1): scale, (1, 1): 2 * scale}))
    assert not sparse_is_psd(matrix(2, {(0, 0): scale, (0, 1): 2 * scale, (1, 1): 2 * scale}))


def test_zero_rows_are_allowed_but_not_a_zero_diagonal(monkeypatch):
    monkeypatch.setattr(sparse, "DENSE_ROWS", 0)
    assert sparse_is_psd(matrix(50_000, {(7, 7): 1, (7, 9): 0})) and sparse_is_psd(matrix(3, {}))
    assert not sparse_is_psd(matrix(3, {(0, 0): 1, (0, 2): TINY}))


def with_cells(*cells, **changes):
    return example("sparse", squares=[{"basis": ["x", "y", "z"], "gram": {"sparse": list(cells)}}], **changes)


def test_a_false_bound_fails_the_check_that_it_breaks():
    cells = [0, 0, "1/2"], [0, 1, "-1/2"], [1, 2, "-1/2"], [2, 2, "1/2"]
    claim = {"kind": "upper_bound", "value": "7/4"}
    assert verify(with_cells(*cells, [1, 1, "3/4"], claim=claim)).failed_check == "positivity"
    assert verify(with_cells(*cells, [1, 1, "5/4"], claim=claim)).failed_check == "identity"


def test_a_sparse_matrix_may_have_polynomial_rows_and_an_inequality():
    problem = {"variables": ["x", "y"], "minimize": "y*(x + 1)^2 + 2*y", "constraints": ["y >= 0"]}
    for basis, cells in (
        (["x + 1", "1"], [[0, 0, 1], [1, 1, 2]]),
        (["x", "1"], [[0, 0, 1], [0, 1, 1], [1, 1, 3]]),
    ):
        square = {"basis": basis, "gram": {"sparse": cells}, "constraint": 0}
        claim = {"kind": "lower_bound", "value": 0}
        assert verify(example("sparse", problem=problem, degree=4, claim=claim, squares=[square])).valid


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (example("sparse", version=1), "'sparse' needs version 2"),
        (with_cells([0, 0, 1], [0, 0, 1]), "listed twice"),
        (with_cells([1, 0, 1]), "row <= column"),
        (with_cells([0, 3, 1]), "row <= column"),
    ],
)
def test_malformed_files(data, cause):
    with pytest.raises(sos.InputError, match=cause):
        verify(data)


@pytest.mark.parametrize(
    ("gram", "cause"),
    [
        (matrix(2, {(1, 0): 1}), "row <= column"),
        (matrix(2, {(0, 2): 1}), "outside"),
        (matrix(2.0, {(0, 0): 1}), "size must be an integer"),
        (matrix(3, {(0, 0): 1}), "one row for each"),
        (SparseMatrix(2, np.array([0]), np.array([0]), np.array([1.0], object)), "must be exact"),
    ],
)
def test_malformed_matrices_in_python(gram, cause):
    proof = Identity([Square([Polynomial.constant(1), sos.parse("x")], gram)])
    with pytest.raises(sos.InputError, match=cause):
        verify(Certificate(sos.Problem(minimize="x^2"), 2, Claim("lower_bound", Fraction(0)), proof))


def test_the_search_for_a_negative_direction_has_a_limit_on_fill(monkeypatch):
    given = laplacian(GRAPHS["random"](), -1)
    given.values[given.rows == given.columns] = Rational(1, 2)
    assert not sparse_is_psd(given)
    monkeypatch.setattr(sparse_hints, "MAX_FILL", 50_000)
    with pytest.raises(sos.LimitError, match="not clearly definite"):
        sparse_is_psd(given)


def test_fronts_that_wait_together_have_a_limit(monkeypatch):
    monkeypatch.setattr(sparse, "elimination_order", lambda size, *_: (np.arange(size), np.arange(1, size)))
    monkeypatch.setattr(sparse, "MAX_WAITING", 500)
    assert is_proved(laplacian(nx.complete_graph(20), 1))  # each front replaces the one before
    with pytest.raises(sos.LimitError, match="held at once"):
        is_proved(laplacian(nx.complete_bipartite_graph(10, 10), 1))


def test_a_diagonal_that_underflows_proves_nothing():
    """In units of the least float, the determinant is negative, but positive once the entries are rounded."""
    cells = {(0, 0): Rational(3, 5), (0, 1): Rational(7, 5), (1, 1): Rational(13, 5)}
    assert not sparse_is_psd(matrix(2, cells).times(Rational(2) ** -1074))


def test_conditioning_measures_it_as_it_would_the_dense_matrix():
    certificate = Certificate.from_dict(example("sparse"))
    given, dense = (sos.verify(form, conditioning=True) for form in (certificate, certificate.to_dict()))
    assert given.conditioning.to_dict() == dense.conditioning.to_dict()


def test_a_large_one_is_checked_and_measured_but_not_filled_in_for_a_repair():
    names = [f"x{k}" for k in range(7000)]
    square = {"basis": names, "gram": {"sparse": [[7, 7, 1]]}}
    problem, claim = {"variables": names, "minimize": "x7^2"}, {"kind": "lower_bound", "value": 0}
    data = example("sparse", problem=problem, claim=claim, squares=[square])
    assert sos.verify(data, conditioning=True).conditioning.within_budget
    with pytest.raises(sos.LimitError, match="report or repair"):
        sos.repair(data)
