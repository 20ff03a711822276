import random
from itertools import combinations_with_replacement
from math import prod

import pytest

import sos

MOTZKIN = "x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1"


@pytest.mark.parametrize(
    ("text", "multiplier"),
    [
        ("2*x^4 + 2*x^3*y - x^2*y^2 + 5*y^4", None),
        (MOTZKIN, "x^2 + y^2 + 1"),
        ("x^4 + y^4 + z^4 + w^4 - 4*x*y*z*w", None),
        ("(x^3 - 2)^2", None),
        ("(x - 1000)^4 + 1e-9", None),
        ("(x^2 - 2)^2 + (x*y - 1)^2", None),
        ("3/7", None),
        ("0", None),
    ],
)
def test_short_squares_add_up_exactly(text, multiplier):
    found, target = sos.decompose(text, multiplier), sos.parse(text) * sos.parse(multiplier or "1")
    assert found and all(weight > 0 for weight, _ in found)
    assert sum(weight * root**2 for weight, root in found) == target
    assert sos.parse(str(found)) == target and len(str(found)) < 200
    assert sos.verify(found.certificate.to_dict(), problem=sos.Problem(minimize=target)).valid


@pytest.mark.parametrize("seed", range(6))
def test_random_sums_of_squares(seed):
    rng, factors = random.Random(seed), [1, *sos.variables("x y z")]
    monomials = [prod(pair) for pair in combinations_with_replacement(factors, 2)]
    target = sum(sum(rng.randint(-3, 3) * m for m in monomials) ** 2 for _ in range(1 + 2 * seed))
    assert sum(weight * root**2 for weight, root in sos.decompose(target)) == target


def test_a_medium_form():
    x = sos.variables("a b c d e f g h i")
    target = sum(v**2 for v in x) ** 2 + (x[0] * sum(x) - x[1] * x[2]) ** 2
    assert sum(weight * root**2 for weight, root in sos.decompose(target)) == target


@pytest.mark.parametrize(
    ("text", "word"), [(MOTZKIN, "multiplier"), ("x^2 - 1", "negative"), ("x^3", "negative")]
)
def test_a_proof_that_there_are_no_squares(text, word):
    found = sos.decompose(text)
    assert not found and found.status == "not_sos" and word in found.reason
    assert sos.verify(found.certificate).valid
    with pytest.raises(sos.InputError, match=word):
        list(found)


def test_squares_that_must_be_irrational_are_not_denied():
    """Scheiderer's quartic is a sum of squares over the reals, but not over the rationals."""
    found = sos.decompose("x^4 + x*y^3 + y^4 - 3*x^2*y - 4*x*y^2 + 2*x^2 + x + y + 1")
    assert found.status == "unknown" and "irrational" in found.reason


def test_latex_and_a_zero_multiplier():
    assert sos.decompose("2*x^2 - 4*x + 2").to_latex().endswith(r"= 2\left(x - 1\right)^2")
    with pytest.raises(sos.InputError, match="multiplier is 0"):
        sos.decompose("x", 0)


def test_an_expired_time_limit_is_reported():
    found = sos.decompose("x^4 + y^4 + x*y + 1", time_limit=1e-9)
    assert found.status == "unknown" and "more time" in found.reason
