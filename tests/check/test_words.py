"""A verdict says what was shown, and no more."""

import re
from fractions import Fraction
from pathlib import Path

import pytest

import sos
from tests.check.documents import document, example, pseudo, square

FAULTS = Path(__file__).parents[1] / "faults"


def test_a_bound_names_what_it_assumes():
    assert sos.verify(FAULTS / "assumption.json").conclusion.endswith("at every solution, assuming x >= 5")
    result = sos.solve(sos.Problem(minimize="x", claims=["x >= 5"]))
    assert re.search(r"Proved: +minimum >= \S+, assuming x >= 5\n", str(result))


def test_a_pseudo_expectation_does_not_rule_out_products_of_inequalities():
    # (x y) + (-1 - x y) = -1 refutes this system at degree 2, with the product of x >= 0 and y >= 0.
    verdict = sos.verify(FAULTS / "needs-products.json")
    assert verdict.conclusion.endswith("refutes the system (products of inequalities are not used)")
    assert verdict.conclusion in str(sos.solve(verdict.problem, 2))
    assert "products" not in sos.verify(example("pseudo-expectation")).conclusion


def test_no_bound_does_not_rule_them_out_either():
    result = sos.solve(sos.Problem(minimize="x*y", constraints=["x >= 3", "y >= 7"]), 2)
    assert result.status == "no_bound" and "products of inequalities are not used" in str(result)


@pytest.mark.parametrize(
    "value", [Fraction(2000, 3003), Fraction(-1000, 3003), 1 - Fraction(1, 7**50)], ids=float
)
def test_decimals_are_rounded_to_the_true_side(value):
    def printed(data):
        verdict = sos.verify(data)
        assert verdict.valid
        return Fraction(re.findall(r"-?[0-9]+\.[0-9]+|\b1\b", verdict.conclusion)[-1])

    squares, text = [square("x", [[1]])], str(value)
    assert (
        0
        < value - printed(document("x", [], "lower_bound", text, goal=f"{text} + x^2", squares=squares))
        < 1e-9
    )
    assert (
        0
        < printed(document("x", [], "upper_bound", text, goal=f"{text} - x^2", squares=squares)) - value
        < 1e-9
    )
    assert 0 < value - printed(pseudo("x", [], {"1": 1, "x": text, "x^2": 1}, text, goal="x")) < 1e-9
