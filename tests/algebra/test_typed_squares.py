"""A polynomial that was typed as a sum of squares remembers them."""

import pickle
import random

import numpy as np
import pytest

import sos

a, b, c = sos.variables("a b c")


def rebuilt(polynomial):
    pairs, constant = polynomial.typed_squares()
    return sum(root * root * weight for weight, root in pairs) + sos.Polynomial.constant(constant)


def both_ways(text):
    return sos.parse(text), eval(text.replace("^", "**"), {"a": a, "b": b, "c": c})


@pytest.mark.parametrize(
    ("text", "squares", "constant"),
    [
        ("(a - b)^4 + 3*(c - 1)^2 + 2", [(1, "(a - b)^2"), (3, "c - 1")], 2),
        ("a^2", [(1, "a")], 0),
        ("5 - (a + b)^2/4 - 2*a*a*c^4", [(-0.25, "a + b"), (-2, "a*c^2")], 5),
        ("-2*((a - 1)*(a - 1) + 1)", [(-2, "a - 1")], -2),
        ("((a - b)^2 - 1)^2", [(1, "(a - b)^2 - 1")], 0),
        ("0*(a - b)^2 + 7", [], 7),
    ],
)
def test_the_squares_are_those_typed(text, squares, constant):
    for polynomial in both_ways(text):
        pairs, found = polynomial.typed_squares()
        assert [(float(w), root) for w, root in pairs] == [(w, sos.parse(root)) for w, root in squares]
        assert found == constant


@pytest.mark.parametrize("text", ["a^2 - 2*a*b + b^2", "(a - b)^2 + c", "(a - b)^3", "c*(a - b)^2", "a*b"])
def test_other_polynomials_keep_nothing(text):
    for polynomial in both_ways(text):
        assert polynomial.typed_squares() is None and polynomial.squares is None


def test_arrays_and_a_maximised_objective():
    v = sos.variables("v", 3) @ np.array([[1, 2], [3, 4], [5, 7]]) - 1
    for total in (v @ v, (v**2).sum(), sum(v * v), sos.Problem(maximize=-(v @ v)).cost):
        assert total.typed_squares() == ([(1, v[0]), (1, v[1])], 0)


def test_random_expressions_equal_their_squares():
    rng = random.Random(0)

    def text(depth):
        if not depth:
            return rng.choice(["(a - b)^2", "(c + 1)^2", "a^2", "(0*a + 3)", "(b - 2)", "(a - a)"])
        form = rng.choice(["{} + {}", "{} - {}", "{0} + {0}", "-{}", "{}/4", "{}*{}", "{}^2", "{}^1", "{}^0"])
        return f"({form.format(*(f'({text(depth - 1)})' for _ in range(2)))})"

    known = [p for _ in range(300) for p in both_ways(text(3)) if p.typed_squares()]
    assert len(known) > 200 and all(rebuilt(p) == p for p in known)


def test_a_shared_part_counts_each_time_and_the_record_stays_short():
    total = (a - b) ** 2
    for _ in range(60):
        total = total + total
    assert total.typed_squares() == ([(2**60, a - b)], 0)
    for _ in range(60):
        total = total + 2 * total
    assert total.typed_squares() is None


def test_a_pickle_holds_only_the_terms():
    typed = (a - b) ** 2
    assert pickle.dumps(typed) == pickle.dumps(sos.Polynomial(typed.terms))
