"""Sizes that are known before the tables are, and relaxations of odd degree."""

import pytest

import sos
from benchmarks.families import FAMILIES
from sos.budget import Budget
from sos.errors import LimitError
from sos.relaxation import layout
from sos.relaxation.build import choose, fitting
from sos.relaxation.shape import counted_shape
from sos.relaxation.system import System


@pytest.mark.parametrize(
    ("family", "size"),
    [("cut-4", 36), ("stable-set", 40), ("bisection", 28), ("box", 28), ("sparse-pca", 18), ("chain", 1000)],
)
def test_a_large_shape_is_estimated_well_without_the_tables(family, size):
    relaxation = sos.relax(FAMILIES[family].problem(size), 4)
    guess = relaxation.shape
    assert "tables" not in vars(relaxation)
    exact = counted_shape(relaxation.tables)
    assert guess.sizes.tolist() == exact.sizes.tolist()
    for name in ("moments", "nonzeros", "coupled", "equations", "equation_nonzeros"):
        assert getattr(guess, name) == pytest.approx(getattr(exact, name), rel=0.3), name
    assert guess.widths.sum() == pytest.approx(exact.widths.sum(), rel=0.5)


@pytest.mark.parametrize("sparsity", ["none", "correlative", "term"])
def test_an_odd_degree_has_the_rows_of_the_one_below_and_more_multiples(sparsity):
    system = System(FAMILIES["transport"].problem(2))
    below, odd, above = (choose(system, degree, sparsity) for degree in (2, 3, 4))
    assert odd.degree == 4
    assert odd.matrix_size <= below.matrix_size + 1
    assert below.shape.equations <= odd.shape.equations <= above.shape.equations
    assert not odd.tables.monomials[:, 0].any()


def test_equations_count_against_the_memory_limit():
    few, many = (System(FAMILIES["sat"].problem(clauses)) for clauses in (10, 1000))
    budget = Budget()
    budget.bytes_left = lambda: 0.6e9
    with budget.running():
        assert fitting(few, 6, "none") is not None
        assert fitting(many, 6, "none") is None
        with pytest.raises(LimitError, match="Degree 4 fits"):
            choose(many, 6, "none")


def test_constraints_reduced_together_are_as_if_reduced_apart():
    x, y, z = sos.variables("x y z")
    polynomials = [x + 2 * y, x**3 - x + y, 0 * x, x * z + z**3, x**2 - 1, z - z + 5]
    ring = System(sos.Problem(minimize=y + z, constraints=[x**2 == 1])).ring
    for together, polynomial in zip(ring.terms_of_each(polynomials), polynomials, strict=True):
        apart = ring.terms(polynomial)
        assert together.monomials.tolist() == apart.monomials.tolist()
        assert together.exact.tolist() == apart.exact.tolist()


@pytest.mark.parametrize(
    ("family", "size", "degree"), [("pigeons", 3, 6), ("quadrics", 7, 6), ("labels", 5, 4)]
)
def test_dense_elimination_drops_the_same_rows(monkeypatch, family, size, degree):
    system, found = System(FAMILIES[family].problem(size)), []
    for patience in (1e9, -1e9):
        monkeypatch.setattr(layout, "_QUICK", patience)
        found.append([block.basis.tolist() for block in layout.dense_layout(system, degree).blocks])
    assert found[0] == found[1]
