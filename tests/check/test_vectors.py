"""Moments of degree 2 on signs, as inner products."""

from fractions import Fraction

import numpy as np
import pytest

import sos
from sos.certificate import Certificate, Claim, Vectors
from sos.certificate.values import pack
from sos.check import verify
from tests.check import second_checker
from tests.check.documents import example

ROWS = np.array([[0, 0, 0], [1, -1, 0], [0, 1, -1], [-1, 0, 1]])
SIGNS = ["x^2 == 1", "y^2 == 1", "z^2 == 1"]


def vectors(rows=ROWS, denominator=2, constraints=SIGNS, value="-3/2", goal="x*y + x*z + y*z", **changes):
    problem = {"variables": ["x", "y", "z"], "minimize": goal, "constraints": constraints}
    claim, proof = (
        {"kind": "pseudo_expectation", "value": value},
        {"integers": pack(rows), "denominator": denominator},
    )
    return example("vectors", problem=problem, claim=claim, vectors=proof) | changes


@pytest.mark.parametrize(
    ("data", "failed"),
    [
        (vectors(), None),
        (vectors(denominator=3, value="-1"), None),
        (vectors(goal="x^2 + 2*x + 3", value=4), None),
        (vectors(ROWS[:, :0], value=0), None),
        (vectors(ROWS.astype(object) * 2**70, 2**141), None),
        (vectors(constraints=[*SIGNS, "2*x*y <= -1", "x + 1 >= 0", "x == x"]), None),
        (vectors(denominator=1, value="-3"), "positivity"),
        (vectors(ROWS * 2**32, 2, value=0), "positivity"),  # the squares are 0 in int64
        (vectors(np.vstack([[2**31 - 1] * 3, ROWS[1:]])), "positivity"),  # only their sum overflows
        (vectors(np.vstack([[2, 0, 0], ROWS[1:]])), "positivity"),
        (vectors(value="-2"), "value"),
        (vectors(constraints=[*SIGNS, "x*y >= 0"]), "positivity"),
        (vectors(constraints=[*SIGNS, "x == 0"]), "constraint"),
        (vectors(constraints=[*SIGNS, "x^2 == x"]), "constraint"),
        (vectors(constraints=[*SIGNS[:2], "z^2 == z"]), "constraint"),
        (vectors(constraints=SIGNS[:2]), "constraint"),
        (vectors(constraints=[*SIGNS, "x*y*z >= -1"]), "degree"),
        (vectors(goal="x^3", value=None), "degree"),
        (vectors(claim={"kind": "lower_bound", "value": "-3/2"}), "claim"),
    ],
)
def test_verdicts(data, failed):
    assert verify(data).failed_check == failed
    assert second_checker.answer(data) == ("invalid" if failed else "valid")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (vectors(version=1), "'vectors' needs version 2"),
        (vectors(degree=4), "degree 2 only"),
        (vectors(ROWS[1:]), "4 rows"),
        (vectors(denominator="5/2"), "integer denominator"),
        (vectors(denominator=0), "must be positive"),
        (vectors(reduced=True), "unknown key"),
    ],
)
def test_malformed_files(data, cause):
    assert second_checker.answer(data) == "malformed"
    with pytest.raises(sos.InputError, match=cause):
        verify(data)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [(ROWS[1:], "one row for"), (ROWS / 2, "one row for"), ((ROWS / 2).astype(object), "hold integers")],
)
def test_malformed_vectors_in_python(rows, cause):
    with pytest.raises(sos.InputError, match=cause):
        verify(Certificate(sos.Problem(constraints=SIGNS), 2, Claim("pseudo_expectation"), Vectors(rows, 2)))


def test_they_read_as_a_pseudo_expectation():
    expectation = sos.PseudoExpectation.from_certificate(vectors())
    assert (expectation("x*y"), expectation("x^2 + z")) == (Fraction(-1, 2), 1)
    assert np.allclose(np.linalg.eigvalsh(expectation.moment_matrix()), [0, 1, 1.5, 1.5])
