"""Few moments on signs get the verdict that the whole matrices give."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from sos.check import moments, verify
from sos.errors import LimitError
from tests.check import second_checker
from tests.check.documents import pseudo

NAMES = ["a", "b", "c", "d", "e", "f"]
SIGNS = [f"{name}^2 == 1" for name in NAMES]


def on_signs(listed, others=(), degree=4, names=NAMES):
    rules = [f"{name}^2 == 1" for name in names]
    return pseudo(" ".join(names), [*rules, *others], {"1": 1} | listed, degree=degree, reduced=True)


def test_both_ways_agree_on_random_moments(monkeypatch):
    rng, seen = np.random.default_rng(0), Counter()
    for trial in range(400):
        degree = 2 + 2 * (trial % 3)
        monomials = ["*".join(m) for size in range(1, degree + 1) for m in combinations(NAMES, size)]
        chosen = rng.choice(monomials, 1 + trial % 4, replace=False).tolist()
        values = rng.choice(["1", "-1", "1/2", "-2/3", "1e-30", "0"], len(chosen)).tolist()
        others = [[], [f"{chosen[0]} == {values[0]}"], [f"{chosen[-1]} >= -1/2"], ["a + b <= 1"], ["a == b"]][
            trial % 5
        ]
        data, verdicts = on_signs(dict(zip(chosen, values, strict=True)), others, degree), set()
        for has_few in (True, False):
            monkeypatch.setattr(moments, "has_few_cells", lambda _, has_few=has_few: has_few)
            verdicts.add(verify(data).failed_check)
        assert len(verdicts) == 1, data
        seen[verdict := verify(data).failed_check] += 1
        if degree < 6 and trial < 60:
            assert second_checker.answer(data) == ("invalid" if verdict else "valid")
    assert min(seen[check] for check in (None, "positivity", "equality")) > 30


MANY = [f"x{i}" for i in range(3000)]


@pytest.mark.parametrize(
    ("listed", "others", "failed"),
    [
        ({"x1*x2*x3": 1}, ["x1*x2*x3 == 1"], None),
        ({"x1*x2*x3": 1, "x1*x4*x5": -1, "x2*x3*x4*x5": -1}, [], None),
        ({"x1*x2*x3": 1, "x1*x4*x5": -1, "x2*x3*x4*x5": 1}, [], "positivity"),
        ({"x1*x2*x3": 1, "x1*x4*x5": -1}, [], "positivity"),
        ({"x1*x2*x3": 1, "x7*x8*x9": 2}, [], "positivity"),
        ({"x1*x2": 1, "x1*x3*x4": "1/2"}, [], "positivity"),  # only through rows that share a variable
        ({"x1*x2*x3": 1, "x9": "1/2"}, ["x1*x2*x3 == 1"], "equality"),
        ({"x1*x2*x3": 1}, ["x1*x2*x3 == 1", "x4*x5*x6 == 1"], "equality"),
        ({}, ["x1*x2*x3 >= 1/2"], "positivity"),
    ],
)
def test_a_matrix_of_millions_of_rows(listed, others, failed):
    assert verify(on_signs(listed, others, names=MANY)).failed_check == failed


def test_other_variables_are_not_taken_for_signs():
    data = pseudo(
        " ".join(MANY[:30]), [f"{x}^2 == {x}" for x in MANY[:30]], {"1": 1, "x1*x2": "1/2"}, reduced=True
    )
    assert verify(data).failed_check == "positivity"


def test_long_numbers_in_many_cells_are_past_the_limit_of_a_short_file():
    data = on_signs({"x0": "1/2", "x1": "1e-3900"}, degree=8, names=MANY[:120])
    with pytest.raises(LimitError):
        verify(data)
