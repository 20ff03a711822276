"""Forms that are kept as arrays, against sums of their entries in Python's fractions."""

import decimal
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import sos
from sos.algebra.dense import TensorForm


def typed(array):
    entries = ((index, Fraction(str(value))) for index, value in np.ndenumerate(array))
    return sos.Polynomial.from_terms(([f"x{i + 1}" for i in index], value) for index, value in entries)


def arrays():
    rng = np.random.default_rng(0)
    yield rng.normal(size=(11,) * 3)
    yield rng.normal(size=(3,) * 5) * 10.0 ** rng.integers(-300, 300, (3,) * 5)
    yield rng.integers(-1, 2, (4,) * 4)
    yield rng.normal(size=(130, 130)) * (rng.random((130, 130)) < 0.003)  # some variables do not occur
    yield rng.normal(size=(3, 3)).astype(np.float32)
    yield np.array([[Fraction(1, 3), Fraction(2, 7)], [Fraction(-2, 7), 5]], object)
    yield np.array([[0, 1.5, 1], [-1.5, 0, 0], [0, 0, 0]])  # x2 cancels
    yield np.array([1e22, 0, 5e-324])


@pytest.mark.parametrize("array", list(arrays()))
def test_it_is_the_polynomial_that_one_would_type(array):
    form, expected = sos.problems.tensor_pca(array).objective, typed(array)
    point = {f"x{i + 1}": Fraction(i - 2, 3 + i % 3) for i in range(len(array))}
    value = sum(
        Fraction(str(a)) * math.prod(point[f"x{i + 1}"] for i in at) for at, a in np.ndenumerate(array)
    )
    assert (form(point), (-form)(point)) == (value, -value)
    assert (form.degree, form.scale, form.variables) == (expected.degree, expected.scale, expected.variables)
    assert "_terms" not in vars(form)
    assert form.terms == expected.terms == pickle.loads(pickle.dumps(form)).terms
    assert list(form.coefficients) == list(form.terms.values())
    assert not (form + -expected).terms and hash(form) == hash(expected)


def test_a_sparse_matrix_and_a_zero_sum():
    matrix = np.array([[2.0, 0.1], [0.2, 0]])
    assert sos.problems.tensor_pca(sparse.csr_array(matrix)).objective.terms == typed(matrix).terms
    assert not sos.problems.tensor_pca(np.array([[0, 0.1], [-0.1, 0]])).objective


def test_solving_and_checking_never_list_the_terms_and_the_file_agrees(monkeypatch, tmp_path):
    problem = sos.problems.tensor_pca(np.random.default_rng(1).normal(size=(12,) * 4))
    with monkeypatch.context() as patch:
        patch.setattr(TensorForm, "_terms", property(lambda _: pytest.fail("the terms were listed")))
        result = sos.solve(problem, 4)
        assert sos.verify(result.certificate, problem).valid
    result.certificate.save(tmp_path / "proof.json")
    assert sos.verify(tmp_path / "proof.json", problem).valid


def test_a_proof_fails_on_a_tensor_that_differs_in_one_entry():
    tensor = np.random.default_rng(2).normal(size=(4,) * 4)
    certificate = sos.solve(sos.problems.tensor_pca(tensor), 4).certificate
    tensor[3, 0, 2, 2] = np.nextafter(tensor[3, 0, 2, 2], 9)
    other = sos.Certificate(sos.problems.tensor_pca(tensor), 4, certificate.claim, certificate.proof)
    assert sos.verify(other).failed_check == "identity"


def edited():
    form = sos.problems.binary_quadratic([[0, 1.0], [0, 0]]).objective
    form.terms["x1", "x2"] *= 5
    return form


def repeated():
    return TensorForm(["x1", "x2"], np.array([[0, 0], [1, 1]]), np.array([-4, 5], object), 1)


@pytest.mark.parametrize("make", [edited, repeated])
def test_a_form_that_prints_as_5_x1_x2_does_not_pass_for_x1_x2(make):
    problem = sos.problems.binary_quadratic([[0, 1.0], [0, 0]])
    proof, form = sos.solve(problem, 2).certificate, make()
    assert str(form) == "5*x1*x2"
    with pytest.raises(sos.InputError, match="altered"):
        sos.verify(sos.Certificate(problem.replace(minimize=form), 2, proof.claim, proof.proof))


def test_the_callers_decimal_settings_change_nothing():
    with decimal.localcontext(prec=2, traps=[decimal.FloatOperation, decimal.Inexact]):
        assert str(sos.problems.tensor_pca(np.array([0.12345])).objective) == "2469/20000*x1"
