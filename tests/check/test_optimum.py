"""The claim that a point is optimal. The example is the triangle's max cut: 2, under the bound 9/4."""

import math
import random
from dataclasses import replace
from fractions import Fraction
from itertools import product

import pytest

import sos
from sos.algebra import Rational, to_rational
from sos.certificate import Certificate, Optimum
from sos.check import optimum, verify
from sos.check.verdict import Rejected
from tests.check import second_checker
from tests.check.documents import document, example, square


def cut(**changes):
    data = example("optimum")
    return data | {"optimum": {key: v for key, v in (data["optimum"] | changes).items() if v is not None}}


def least(goal, constraints, bound, basis, **claimed):
    squares = [square(basis, [[1]])]
    data = document("x", constraints, "lower_bound", bound, goal=goal, squares=squares, reduced=True)
    return data | {"version": 2, "optimum": claimed}


VALID = {
    "spacing 1": (cut(), 2),
    "every cut of a triangle is even": (cut(spacing=2), 2),
    "a finer spacing": (cut(spacing="1/3"), 2),
    "attained": (least("(x - 1/3)^2 + 5", [], 5, "x - 1/3", value=5, point=["1/3"]), 5),
    "a bit": (least("(3*x - 1)^2", ["x^2 == x"], 0, "3*x - 1", value=1, point=[0], spacing=3), 1),
}
INVALID = {
    "no spacing": ("optimum", cut(spacing=None)),
    "room for exactly one step": ("optimum", cut(spacing="1/4")),
    "a worse point": ("optimum", cut(value=0, point=[1, 1, 1], spacing=2)),
    "a worse point, and a spacing to suit": ("spacing", cut(value=0, point=[1, 1, 1], spacing=4)),
    "a spacing that is nearly right": ("spacing", cut(spacing="1.000000000000000000001")),
    "another value": ("value", cut(value="9/4")),
    "no solution": ("solution", cut(value="9/4", point=[0, 1, "-3/2"])),
    "a wrong bound": ("identity", example("optimum", claim={"kind": "upper_bound", "value": 2})),
    "a real variable": ("spacing", least("(2*x - 1)^2", [], 0, "2*x - 1", value=1, point=[0], spacing=4)),
    "an interval": (
        "spacing",
        least("(2*x - 1)^2", ["x^2 <= x"], 0, "2*x - 1", value=1, point=[0], spacing=4),
    ),
    "a bit is no sign": ("spacing", least("x^2", ["x^2 == x"], 0, "x", value=1, point=[1], spacing=2)),
    "a refutation": ("claim", example("infeasible", version=2, optimum={"value": 0, "point": [1, 1, 1]})),
}
MALFORMED = {
    "needs version 2": example("optimum", version=1),
    "upgrade sos": example("optimum", version=3),
    "must be positive": cut(spacing=0),
    "spacing must be": cut(spacing=-1),
    "a value per variable": cut(point=[1, 1]),
    "lacks the key 'value'": cut(value=None),
    "unknown key 'optimum'": example("points", version=2, optimum={"value": 0, "point": [0]}),
}


@pytest.mark.parametrize("name", VALID)
def test_a_true_optimum(name):
    data, value = VALID[name]
    verdict = verify(data)
    assert verdict.valid and verdict.optimum == value and verdict.to_dict()["optimum"] == f"{value}/1"
    assert f"imum is {value}" in str(verdict)
    assert second_checker.answer(data) == "valid"


@pytest.mark.parametrize("name", INVALID)
def test_a_false_or_unproved_optimum(name):
    check, data = INVALID[name]
    verdict = verify(data)
    assert (verdict.valid, verdict.failed_check, verdict.optimum) == (False, check, None)
    assert second_checker.answer(data) == "invalid"
    assert check == "claim" or f"imum is {data['optimum']['value']}, but a check fails" in str(verdict)


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_optimum(cause):
    with pytest.raises(sos.InputError, match=cause):
        verify(MALFORMED[cause])
    assert second_checker.answer(MALFORMED[cause]) == "malformed"


@pytest.mark.parametrize("given", [2, Optimum(Rational(2), [1.0, 1.0, -1.0], Rational(1))])
def test_an_optimum_built_in_python_gets_no_more_trust(given):
    with pytest.raises(sos.InputError):
        verify(replace(Certificate.from_dict(cut()), optimum=given))


def test_a_bound_alone_shows_no_optimum_and_stays_version_1():
    bound = replace(Certificate.from_dict(cut()), optimum=None)
    assert verify(bound).to_dict()["optimum"] is None and bound.to_dict()["version"] == 1


def holds(problem, spacing):
    try:
        optimum._check_spacing(problem, to_rational(spacing))
    except Rejected:
        return False
    return True


@pytest.mark.parametrize("seed", range(4))
def test_spacings_against_enumeration(seed):
    """The check is sound on every domain, and on signs and bits it misses no true spacing."""
    rng, domains = random.Random(seed), {"^2 == 1": (-1, 1), "^2 == {}": (0, 1), "^3 == {}": (-1, 0, 1)}
    for _ in range(40):
        rules = {name: rng.choice(list(domains)[: 2 + seed % 2]) for name in "abcd"}
        terms = [
            (rng.choices("abcd", k=rng.randrange(5)), Fraction(rng.randint(-4, 4), rng.choice([1, 2, 4, 3])))
            for _ in range(rng.randint(1, 6))
        ]
        problem = sos.Problem(
            minimize=sos.Polynomial.from_terms(terms),
            constraints=[name + rule.format(name) for name, rule in rules.items()],
        )
        points = product(*(domains[rule] for rule in rules.values()))
        first, *others = [problem.objective(dict(zip("abcd", x, strict=True))) for x in points]
        widest = Fraction(math.gcd(*(int(12 * (value - first)) for value in others)), 12) or Fraction(1)
        for spacing in (widest, widest / 3, 2 * widest, 3 * widest / 2, Fraction(1), Fraction(1, 2)):
            is_true = all((value - first) % spacing == 0 for value in others)
            assert holds(problem, spacing) == is_true or (is_true and seed % 2), (problem.to_dict(), spacing)


def test_a_long_product_of_signs_is_quick_or_refused():
    x = sos.variables("x", 60)
    problem = sos.Problem(minimize=math.prod(x), constraints=x**2 == 1)
    assert holds(problem, 2) and not holds(problem, 4)
    with pytest.raises(sos.LimitError, match="spacing"):
        holds(problem, 3)


def test_a_failed_bound_keeps_its_reason_whatever_the_optimum_says():
    data = INVALID["a wrong bound"][1]
    without = {key: value for key, value in data.items() if key != "optimum"}
    assert verify(data).reason == verify(without).reason
