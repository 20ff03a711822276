import json
import pickle
from fractions import Fraction
from math import comb

import pytest

import sos
from sos.algebra import Polynomial, parse_constraint

x, y = sos.variables("x y")


def test_the_binomial_theorem():
    power = (x + y) ** 9
    assert [power.coefficient(x**i * y ** (9 - i)) for i in range(10)] == [comb(9, i) for i in range(10)]
    assert (power.degree, len(power.terms), power.variables) == (9, 10, ("x", "y"))


def test_cancelled_terms_leave_nothing_behind():
    zero = (x + y) * (x - y) - x**2 + y**2
    assert (zero.terms, zero.degree, zero.variables, str(zero), bool(zero)) == ({}, 0, (), "0", False)


def test_a_sum_that_reuses_its_parts_is_not_expanded_exponentially():
    total = x + 1
    for _ in range(200):
        total = total + total
    assert total == 2**200 * (x + 1)


def test_a_long_sum_can_be_read_pickled_and_freed():
    total = sum(sos.variables("v", 100_000))
    assert len(pickle.loads(pickle.dumps(total)).terms) == 100_000


def test_values_are_exact_unless_a_float_is_given():
    p = x**2 / 3 + y
    assert p(x=1, y=Fraction(1, 6)) == Fraction(1, 2)
    assert p({x: 3, y: 0.5}) == 3.5
    assert isinstance(p(x=3, y=0.5), float)
    with pytest.raises(sos.InputError, match="No value was given for y"):
        p(x=1)


def test_substitution_is_simultaneous_and_derivatives_follow_the_power_rule():
    assert (x**2 * y).substitute({x: y + 1, "y": x}) == (y + 1) ** 2 * x
    assert (x**3 * y + y).derivative(x) == 3 * x**2 * y


@pytest.mark.parametrize(
    "operation",
    [
        lambda: x / y <= 1,
        lambda: 1 / x == y,
        lambda: x / 0,
        lambda: x**-1,
        lambda: x**0.5,
        lambda: x < 1,
        lambda: 0 <= x <= 1,
    ],
)
def test_what_is_not_polynomial_is_refused(operation):
    with pytest.raises(sos.InputError):
        operation()


@pytest.mark.parametrize("base", [x, Polynomial.constant(2)])
def test_huge_powers_are_refused(base):
    with pytest.raises(sos.LimitError):
        base ** (10**12)


@pytest.mark.parametrize("constraint", [x**2 + y**2 <= 1, x * y >= -2, 3 - x == y, x - x >= 1, -x - y >= 0])
def test_a_constraint_reads_back_from_its_text(constraint):
    assert parse_constraint(str(constraint)) == constraint


def test_a_problem_survives_its_file_and_a_pickle(tmp_path):
    problem = sos.Problem(maximize=x / 3, constraints=[x**2 <= y], claims=["y == 0.1"], labels={x: "width"})
    problem.save(tmp_path / "p.json")
    for copy in (
        sos.Problem.from_dict(json.loads((tmp_path / "p.json").read_text())),
        pickle.loads(pickle.dumps(problem)),
    ):
        assert copy == problem
        assert copy.label("x") == "width"


def test_a_threshold_becomes_a_claim():
    base = sos.Problem(maximize=x + y, constraints=[x**2 == 1])
    assert (base.at_least(2.5).claims, base.at_least(1).objective) == ((x + y >= Fraction(5, 2),), None)
    assert base.at_most(0).claims == (x + y <= 0,)
    assert base.at_most(0).constraints == base.constraints


def test_variables_are_ordered_naturally():
    assert sos.Problem(minimize="x10 + x2 + a").variables == ("a", "x2", "x10")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"minimize": "x"}, "variables"),
        ({"variables": ["x"], "minimise": "x"}, "Unknown key 'minimise'"),
        ({"variables": ["x"], "minimize": "y"}, "'y' is not a declared"),
        ({"variables": ["x"], "minimize": "x", "maximize": "x"}, "Keep one"),
        ({"variables": ["x", "x"]}, "twice"),
        ({"variables": ["x y"]}, "cannot name"),
        ({"variables": ["x"], "constraints": "x >= 0"}, "list of constraints"),
        ({"variables": ["x", "y"], "labels": {"x": "y"}}, "same label"),
        ({"variables": ["x", "y"], "symmetry": [{"x": "y"}]}, "permute"),
    ],
)
def test_malformed_problems_are_refused(data, cause):
    with pytest.raises(sos.InputError, match=cause):
        sos.Problem.from_dict(data)


@pytest.mark.parametrize("arguments", [("",), ("x x",), ("2x",), (3,), ("x", -1), ("x", 2.5), ("x x1", 11)])
def test_bad_variable_names_and_shapes_are_refused(arguments):
    with pytest.raises(sos.InputError):
        sos.variables(*arguments)


def test_latex():
    a, cost = sos.variables("x1_2 unit_cost")
    assert (a**12 / 3 - cost + 2)._repr_latex_() == r"$\frac{1}{3} x_{1,2}^{12} - \mathit{unit\_cost} + 2$"
    assert (x**2 <= Fraction(-1, 2))._repr_latex_() == r"$x^{2} \le -\frac{1}{2}$"
    v = sos.variables("v", 500)
    shown = sos.Problem(minimize=v.sum(), constraints=v >= 0)._repr_latex_()
    assert "500 terms" in shown
    assert "and 490 more" in shown
