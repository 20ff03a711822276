"""Certificates that a careless checker gets wrong. The leading number groups those of one kind."""

import json
import pickle
import time

import pytest

from sos import InputError, LimitError, Problem
from sos.check import verify
from tests.check.documents import (
    SIGNS,
    TRIANGLE,
    document,
    example,
    nonnegative,
    pseudo,
    refutation,
    square,
    triangle_moments,
    univariate,
)

NINES = "0." + "9" * 30
HALF_SQUARE = [square("1 - x", [["1/2"]])]
NOT_NUMBERS = [float("nan"), float("inf"), 1.0, True, None, "NaN", {"num": 1, "den": -1}]
NOT_NUMBERS += ["1/-1", "0/0", "1_0", " 1", "\u0661"]
INTERVAL = ["x >= 0", "1 - x >= 0"]


def on_signs(value, constraints=("x^2 == 1",), **proof):
    return document("x", constraints, "upper_bound", value, goal="x", **proof)


def triangle_bound(degree):
    squares = [square(f"1 + {TRIANGLE}", [["1/4"]])]
    options = {"goal": f"1 + {TRIANGLE}", "degree": degree, "squares": squares, "reduced": True}
    return document("x1 x2 x3", SIGNS, "lower_bound", 0, **options)


def nilpotent(degree):
    return refutation("x y", ["x^2 == 0", "x*y == 1"], degree=degree, multipliers={0: "-y^2", 1: "x*y + 1"})


def triangle_value(value):
    return pseudo("x1 x2 x3", SIGNS, triangle_moments("-1/2"), value, goal=f"-({TRIANGLE})")


def pinched(*moments):
    return pseudo("x", ["x^2 == 1", "x >= 0", "-x >= 0"], univariate(*moments), degree=len(moments) - 1)


INVALID = {
    "1 tiny eigenvalue": ("positivity", nonnegative("(x+y)^2 - 1e-30*y^2", "x,y", [[1, 1], [1, NINES]])),
    "2 asymmetric": ("symmetry", nonnegative("x^2 + 4*x*y + y^2", "x,y", [[1, 4], [0, 1]])),
    "2 asymmetric values": ("symmetry", nonnegative("x^2 + 2*x*y + y^2", "x,y", [[1, 1], [3, 1]])),
    "3 zero pivot": ("positivity", nonnegative("2*x + x^2", "1,x", [[0, 1], [1, 1]])),
    "3 leading minors": ("positivity", nonnegative("-x^2", "1,x", [[0, 0], [0, -1]])),
    "3 late zero pivot": (
        "positivity",
        nonnegative("x^2 + y^2 + z^2 + 2*x*y + 2*x*z", "x,y,z", [[1, 1, 1], [1, 1, 0], [1, 0, 1]]),
    ),
    "4 negative weights": (
        "positivity",
        refutation("x", INTERVAL, squares=[square("1", [[-1]], 0), square("1", [[-1]], 1)]),
    ),
    "4 as equalities": ("constraint", refutation("x", INTERVAL, multipliers={0: "-1", 1: "-1"})),
    "4 square on an equality": ("constraint", refutation("x", ["-1 == 0"], squares=[square("1", [[1]], 0)])),
    "5 negative weight": ("positivity", nonnegative("-x^2", "x", [[-1]])),
    "6 repeated basis": ("positivity", nonnegative("-2*x^2", "x,x", [[1, -2], [-2, 1]])),
    "6 two spellings": ("positivity", nonnegative("-2*x^2*y^2", "x*y,y*x", [[1, -2], [-2, 1]], degree=4)),
    "9 no rule": ("identity", on_signs(1, [], squares=HALF_SQUARE, reduced=True)),
    "9 other radius": ("identity", on_signs(1, ["x^2 == 4"], squares=HALF_SQUARE, reduced=True)),
    "9 inequality": ("identity", on_signs(1, ["x^2 >= 1"], squares=HALF_SQUARE, reduced=True)),
    "9 plain is not reduced": ("identity", on_signs(1, squares=HALF_SQUARE)),
    "10 square": ("degree", triangle_bound(2)),
    "10 multiplier": ("degree", nilpotent(2)),
    "10 inequality": (
        "degree",
        document("x", ["x >= 0"], "lower_bound", 0, goal="0", squares=[square("x", [[0]], 0)]),
    ),
    "11 no terms": ("identity", refutation("x", ["x^2 == 1"])),
    "11 target 1": (
        "identity",
        refutation("x", ["x^2 == 1"], squares=[square("x", [[1]])], multipliers={0: "-1"}),
    ),
    "11 scale 0": ("identity", on_signs(-5)),
    "11 scale -1": (
        "identity",
        on_signs(-5, squares=[square("1,1+x", [[4, 0], [0, "1/2"]])], multipliers={0: "-1/2"}),
    ),
    "11 headline": ("identity", on_signs(NINES, squares=HALF_SQUARE, multipliers={0: "-1/2"})),
    "12 residual": ("identity", nonnegative("x^2 - 1e-20", "x", [[1]])),
    "12 above the degree": ("degree", nonnegative("x^2 + x^3", "x", [[1]])),
    "12 unvisited monomial": ("identity", nonnegative("x^2 + x^3", "x", [[1]], degree=4)),
    "15 underflow": ("identity", document("x", [], "lower_bound", 0, goal="-1e-400*x^2")),
    "15 rounding": ("identity", nonnegative("9007199254740992*x^2", "x", [[9007199254740993]])),
    "15 overflow": ("identity", refutation("x", ["2^32*x == 1"], multipliers={0: "2^32*x + 1"})),
    "18 byte exponents": ("identity", refutation("x", ["x == 0"], degree=256, multipliers={0: "-x^255"})),
    "19 zero functional": ("normalisation", pseudo("x", ["x^2 + 1 == 0"], univariate(0, 0, 0))),
    "19 doubled": ("normalisation", pseudo("x", ["x^2 == 1"], univariate(2, 0, 2))),
    "20 absent is zero": ("equality", pseudo("x", ["x^2 + 1 == 0"], univariate(1, 0), reduced=True)),
    "21 only the mean": ("equality", pseudo("x", ["x^2 == 1", "x == 0"], univariate(1, 0, 1))),
    "21 reduced": ("equality", pseudo("x", ["x^2 == 1", "x == 0"], univariate(1, 0), reduced=True)),
    "22 localising": ("positivity", pinched(1, 0, 1, 0, 1)),
    "23 one value": ("equality", pseudo("x", ["x^2 == 0", "x^4 == 1"], univariate(1, 0, 0, 0, 1), degree=4)),
    "23 other value": (
        "equality",
        pseudo("x", ["x^2 == 0", "x^4 == 1"], univariate(1, 0, 1, 0, 1), degree=4),
    ),
    "24 whole basis": ("positivity", pseudo("x1 x2 x3", SIGNS, triangle_moments(-1))),
    "25 unused constraint": ("degree", pseudo("x", ["x^4 + 1 == 0"], univariate(1, 0, 0))),
    "26 wrong value": ("value", triangle_value(1)),
    "26 moments are no bound": (
        "claim",
        triangle_value(1) | {"claim": {"kind": "upper_bound", "value": "3/2"}},
    ),
    "26 no objective": ("claim", pseudo("x", [], univariate(1, 0, 0), 7)),
    "26 wrong sense": (
        "claim",
        nonnegative("x^2", "x", [[1]]) | {"claim": {"kind": "upper_bound", "value": 0}},
    ),
}

MALFORMED = {
    "5 hint": nonnegative("x^2", "x", [[1]]) | {"squares": [square("x", [[-1]]) | {"psd": True}]},
    "7 size": nonnegative("x^2", "x", [[1]]) | {"squares": [square("x,y", [[1, 0], [0, -1]]) | {"size": 1}]},
    "7 short basis": nonnegative("x^2", "x", [[1, 0], [0, -1]]),
    "7 ragged": nonnegative("x^2", "x,y", [[1, 0], [0]]),
    "7 cell twice": nonnegative(
        "2*x^2",
        "x",
        {"scale": 1, "triangle": {"width": 1, "base64": "AA=="}, "cells": [[0, 0, 1], [0, 0, 1]]},
    ),
    "9 label": on_signs(1, [], squares=HALF_SQUARE, domain="+-1"),
    "11 scale": on_signs(-5, scale=0),
    "13 two spellings": pseudo("x y", [], {"1": 1, "x^2": 1, "y^2": 1, "x*y": 1, "y*x": -1}, reduced=True),
    "13 misspelt": example("upper-bound", problem={"variables": ["x"], "inequalities": []}),
    **{f"14-16 {entry!r}": nonnegative("x^2", "x", [[entry]]) for entry in NOT_NUMBERS},
    "17 negative power": refutation("x", ["x == 0"], multipliers={0: "-x^-1"}),
    "17 root": nonnegative("x", "x^(1/2)", [[1]]),
    "17 index -1": refutation("x", ["1 == 0"], multipliers={-1: "-1"}),
    "17 index past the end": refutation("x", ["-1 >= 0"], squares=[square("1", [[1]], 1)]),
    "17 undeclared": nonnegative("x^2", "w", [[1]]),
    "17 code": nonnegative("x^2", "__import__('os')", [[1]]),
    "17 short point": example("points", points=[{"weight": 1, "point": [1]}]),
    "20 missing": pseudo("x", ["x^2 + 1 == 0"], univariate(1, 0)),
    "20 not normal": pseudo("x", ["x^2 == 1"], univariate(1, 0, 5), reduced=True),
    "20 not a monomial": pseudo("x", [], {"1": 1, "2*x": 0, "x^2": 1}),
    "20 above the degree": pseudo("x", [], univariate(1, 0, 1, 0)),
    "odd degree": example("upper-bound", degree=3),
    "two proofs": example("upper-bound", moments={}),
    "later version": example("upper-bound", version=3),
    "version true": example("upper-bound", version=True),
    "unknown kind": example("upper-bound", claim={"kind": "bound", "value": 1}),
    "bound without a value": example("upper-bound", claim={"kind": "upper_bound"}),
    "refutation with a value": example("infeasible", claim={"kind": "infeasible", "value": 1}),
}

MANY = " ".join(f"x{i}" for i in range(400))
TOO_LARGE = {
    "18 exponent": nonnegative("x^2", "x", [["1e999999999"]]),
    "18 power": nonnegative("x^2", f"x^{10**18}", [[1]]),
    "18 degree": example("upper-bound", degree=10**9),
    "18 moment matrix": pseudo(MANY, [], {"1": 1}, degree=8, reduced=True),
    "18 multiples": pseudo(MANY, ["x0 == 0"], {"1": 1}, degree=1000, reduced=True),
    "18 curve": document("x", [], "no_bound", goal="x^999", curve=["t^999 + 1"]),
    "A6 digits": nonnegative("x^2", "x", [["1" * 4301]]),
    "A6 digits without quotes": nonnegative("x^2", "x", [[10**4200]]),
}

VALID = {
    "10 square": triangle_bound(4),
    "10 multiplier": nilpotent(4),
    "22 lower degree": pinched(1, 0, 1),
    "26 right value": triangle_value("3/2"),
    "A1 zero row": nonnegative("(x-y)^2", "1,x,y", [[0, 0, 0], [0, 1, -1], [0, -1, 1]]),
    "A2 rank one": nonnegative("(x + 2*y + 3*z)^2", "x,y,z", [[1, 2, 3], [2, 4, 6], [3, 6, 9]]),
    "A2 barely definite": nonnegative("(x+y)^2 + 1e-30*y^2", "x,y", [[1, 1], [1, f"1.{1:030}"]]),
    "A2 tiny": nonnegative("1e-400*x^2", "x", [["1e-400"]]),
    "A3 no squares": refutation("x", ["x == 0", "x == 1"], multipliers={0: "-1", 1: "1"}),
    "A3 empty and zero squares": refutation(
        "x",
        ["x == 0", "x == 1"],
        multipliers={0: -1, 1: 1},
        squares=[{"basis": [], "gram": []}, square("x", [[0]])],
    ),
    "A3 no variables": refutation("", ["1 == 0"], multipliers={0: "-1"}),
    "A3 degree 0": pseudo("", ["1 >= 0"], {"1": 1}, degree=0),
    "A4 no square root": nonnegative("2*x^2", "x", [[2]]),
    "A5 loose": on_signs(
        100, squares=[*HALF_SQUARE, square("1", [[99]])], multipliers={0: "-2/4"}, degree=10
    ),
    "A5 clutter": on_signs(
        1,
        ["0 == 0", "x^2 == 1", "x^2 == 1", "x^8 >= 0"],
        squares=[square("x,0,1", [["1/2", 0, "-1/2"], [0, 7, 0], ["-1/2", 0, "1/2"]])],
        multipliers=[{"constraint": k, "polynomial": "-1/6"} for k in (0, 1, 1, 2)],
    ),
    "A5 empty": document("x", [], "lower_bound", 0, goal="0"),
    "A5 no solutions": on_signs(-5, ["1 == 0"], multipliers={0: "-5 - x"}),
    "A6 huge": nonnegative("1e3999*x^2", "x", [["1" + "0" * 3999]], degree=1000),
    "A7 no solutions": pseudo("x1 x2 x3", [*SIGNS, "x1 + x2 + x3 == 0"], triangle_moments("-1/2")),
}


@pytest.mark.parametrize("name", INVALID)
def test_a_wrong_certificate_is_rejected_by_the_named_check(name):
    check, data = INVALID[name]
    verdict = verify(data)
    assert (verdict.valid, bool(verdict), verdict.failed_check) == (False, False, check)
    assert f"The {check} check failed" in verdict.to_dict()["reason"]
    assert str(verdict).startswith("INVALID")


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_certificate_is_refused(name):
    with pytest.raises(InputError):
        verify(MALFORMED[name])


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_certificate_past_a_limit_is_refused_promptly(name):
    start = time.process_time()
    with pytest.raises(LimitError, match="limit"):
        verify(TOO_LARGE[name])
    assert time.process_time() - start < 5


@pytest.mark.parametrize("name", VALID)
def test_a_right_certificate_is_accepted(name):
    verdict = verify(VALID[name])
    assert verdict.valid, verdict.reason


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ('"value": "1"', '"value": "-1", "value": "1"', InputError),
        ('"degree": 2', '"degree": 2, "degree": 2', InputError),
        ('"value": "1"', '"value": NaN', InputError),
        ('"value": "1"', '"value": 1e999', InputError),
        ('"value": "1"', '"value": 1.0', InputError),
        ('"value": "1"', '"value": ' + "1" * 5000, LimitError),
        ('"value": "1"', '"value": ' + "[" * 100_000, LimitError),
        ("}]}", "}]", InputError),
    ],
    ids=range(8),
)
def test_traps_in_the_text_of_a_file(tmp_path, old, new, error):
    (tmp_path / "c.json").write_text(json.dumps(example("upper-bound")).replace(old, new))
    with pytest.raises(error):
        verify(tmp_path / "c.json")


OWN = {"variables": ["x", "y"], "maximize": "x", "constraints": ["x^2 + 1 == 0"]}


@pytest.mark.parametrize(
    ("changes", "difference"),
    [
        ({"constraints": ["x^2 - 1 == 0"]}, "constraint 0, x^2 == -1, is not in the given problem"),
        ({"constraints": ["x^2 + 1 >= 0"]}, "constraint 0"),
        ({"constraints": []}, "constraint 0"),
        ({"claims": ["1 == 0"]}, "lacks the constraint 0 == -1"),
        ({"variables": ["x", "y", "z"]}, "number of variables is 2, not 3"),
        ({"variables": ["y", "x"]}, "variable 0 is x, not y"),
        ({"minimize": "x"}, "goal is maximize, not minimize"),
        ({"maximize": "x + x*y"}, "coefficient of x*y"),
    ],
)
def test_a_certificate_for_another_problem_is_invalid(changes, difference):
    data = refutation("x", [], squares=[square("x", [[1]])], multipliers={0: "-1"}) | {"problem": OWN}
    own = Problem.from_dict(OWN)
    assert verify(data, own.replace(labels={"x": "first"})).valid
    verdict = verify(data, own.replace(**changes))
    assert verdict.failed_check == "problem"
    assert difference in verdict.reason


def test_a_verdict_says_what_it_speaks_of_and_pickles():
    verdict = pickle.loads(pickle.dumps(verify(example("upper-bound"))))
    assert "at most 1" in str(verdict)
    assert "maximize x in 1 real variable subject to x^2 == 1" in str(verdict)
    assert json.loads(json.dumps(verdict.to_dict()))["claim"] == {"kind": "upper_bound", "value": "1"}
