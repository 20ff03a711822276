"""The benchmark of constrained problems builds its rows, and flags the right ones."""

import pytest

from benchmarks.constrained import CASES
from benchmarks.constrained.__main__ import Outcome, clarabel, flag, ours


def test_each_degree_covers_its_problem():
    assert len(CASES) >= 36
    assert [name for name, case in CASES.items() if case.build().least_degree > case.degree] == []


def test_both_solvers_reach_the_minimum_of_a_univariate_polynomial():
    for outcome in (ours("ex4_1_1"), clarabel("ex4_1_1")):
        assert outcome.value == pytest.approx(CASES["ex4_1_1"].optimum, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "own", "peer", "word"),
    [
        ("ex2_1_1", Outcome("unknown"), Outcome("optimal", value=-18), "UNKNOWN"),
        ("ex2_1_1", Outcome("unknown"), Outcome("unbounded"), ""),
        ("ex2_1_1", Outcome("bounded", value=-18), Outcome(""), ""),
        ("ex2_1_1", Outcome("bounded", value=-16), Outcome(""), "WRONG"),
        ("knapsack-9", Outcome("bounded", value=175), Outcome(""), "WRONG"),
        ("knapsack-9", Outcome("infeasible"), Outcome(""), "WRONG"),
        ("colour-k4-with-3", Outcome("infeasible"), Outcome(""), ""),
    ],
)
def test_flags(name, own, peer, word):
    assert flag(CASES[name], own, peer).split(" ")[0].rstrip(":,") == word
