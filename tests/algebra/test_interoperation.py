import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import sparse

import sos
from sos.algebra import Constraint, to_polynomial
from sos.algebra.arrays import exact_array, exact_sums

MATRIX = np.array([[1, 0.1, 0], [0, -2, 0.25], [3, 0, 0]])
v = sos.variables("v", 3)
FORM = sos.parse("v0^2 + 0.1*v0*v1 - 2*v1^2 + 0.25*v1*v2 + 3*v0*v2")


@pytest.mark.parametrize(
    "wrap",
    [
        np.array,
        np.float32,
        np.ndarray.tolist,
        sparse.csr_array,
        sparse.coo_matrix,
        sparse.dok_array,
        pd.DataFrame,
    ],
)
def test_a_quadratic_form_of_any_kind_of_matrix(wrap):
    assert v @ wrap(MATRIX) @ v == FORM
    assert v.T.dot(wrap(MATRIX)).dot(v) == FORM


@pytest.mark.parametrize("wrap", [np.array, np.ndarray.tolist, pd.DataFrame])
def test_the_matrix_may_come_first(wrap):
    assert v @ (wrap(MATRIX) @ v) == FORM


def test_a_sparse_matrix_is_never_made_dense():
    n = 50_000
    x = sos.variables("x", n)
    assert len((x @ sparse.eye_array(n, k=1) @ x).terms) == n - 1


def test_matrices_of_variables():
    m = sos.variables("m", (2, 3))
    assert (m @ MATRIX)[1, 0] == m[1, 0] + 3 * m[1, 2]
    assert (MATRIX[:2, :2] @ m)[0, 2] == m[0, 2] + m[1, 2] / 10
    assert np.trace(m @ m.T) == (m**2).sum()
    with pytest.raises(sos.InputError, match="do not fit"):
        m @ np.eye(2)


def test_comparing_arrays_gives_constraints():
    groups = [MATRIX @ v <= np.ones(3), v**2 == 1, np.zeros(3) <= v, v[0] >= np.arange(3), np.ones(3) == v]
    assert all(isinstance(item, Constraint) for group in groups for item in group)
    problem = sos.Problem(constraints=groups)
    assert (len(problem.constraints), problem.constraints[2]) == (15, 3 * v[0] <= 1)


def test_a_float32_means_its_own_shortest_decimal():
    tenth = np.float32(0.1)
    for product in tenth * v[0], v[0] * tenth, (np.full(3, tenth) * v)[0], np.full(3, tenth) @ v:
        assert product.coefficient(v[0]) == Fraction(1, 10)


def test_numpy_functions_and_updates_in_place():
    w = v.copy()
    w += 1
    assert np.sum(np.square(w)) == sum((item + 1) ** 2 for item in v)
    assert np.prod(pickle.loads(pickle.dumps(v))) == v[0] * v[1] * v[2]
    assert (pd.Series([1, 2, 3]) @ v) == v[0] + 2 * v[1] + 3 * v[2]


def test_arrays_become_their_shortest_decimals():
    rng = np.random.default_rng(0)
    values = np.append(
        rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500), [5e-324, 1.7976931348623157e308, -0.0]
    )
    expected = [Fraction(repr(value)) for value in values.tolist()]
    assert [Fraction(str(value)) for value in exact_array(values)] == expected
    (numerator,), denominator = exact_sums(values, np.array([0]))
    assert Fraction(numerator, denominator) == sum(expected)


@pytest.mark.parametrize("data", [[1.0, np.nan], [1j], [[1], [1, 2]], ["a"], [None]])
def test_arrays_of_anything_else_are_refused(data):
    with pytest.raises(sos.InputError):
        exact_array(data)


X, Y = sympy.symbols("x y")
x, y = sos.variables("x y")


def test_a_problem_in_sympy():
    problem = sos.Problem(
        minimize=(X - 0.1 * Y) ** 2 / 4 + sympy.Rational(1, 3),
        constraints=[X**2 <= Y, sympy.Eq(X * Y, 1), sympy.And(X >= -1, X <= 1)],
        variables=[Y, X],
    )
    constraints = [x**2 <= y, x * y == 1, x <= 1, x >= -1]
    assert problem == sos.Problem(
        minimize=(x - y / 10) ** 2 / 4 + Fraction(1, 3), constraints=constraints, variables="y x"
    )


def test_to_sympy_and_back():
    p = (x + y / 3) ** 3 - 1
    assert sympy.expand((X + Y / 3) ** 3 - 1) == p.to_sympy() == sympy.sympify(p)
    assert to_polynomial(sympy.Poly(p.to_sympy())) == p
    assert (x**2 <= 1).to_sympy() == (X**2 <= 1)
    assert x * Y + sympy.Float(0.1) == x * y + Fraction(1, 10)


def test_names_that_sympy_would_parse_as_something_else_stay_symbols():
    converted = sympy.sympify(sos.parse("E*I + S*lambda + pi"))
    assert {str(symbol) for symbol in converted.free_symbols} == {"E", "I", "S", "lambda", "pi"}


@pytest.mark.parametrize(
    "expression",
    [
        sympy.sin(X),
        1 / sympy.sqrt(X),
        sympy.sqrt(2) * X,
        sympy.pi,
        sympy.I * X,
        2**X,
        sympy.oo,
        sympy.Symbol("a b"),
        X + sympy.Symbol("x", real=True),
    ],
)
def test_other_sympy_expressions_are_refused(expression):
    with pytest.raises(sos.InputError):
        sos.Problem(minimize=expression)


@pytest.mark.parametrize("relation", [X**2 == 1, X > 0, sympy.Ne(X, 1), X + 1])
def test_other_sympy_relations_are_refused_with_the_fix(relation):
    with pytest.raises(sos.InputError, match=r"Eq\(p, q\)"):
        sos.Problem(constraints=[relation])
