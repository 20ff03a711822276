"""What a result says of its best point, and that the saved certificate shows it."""

import json
from fractions import Fraction

import networkx as nx
import pytest

import sos
from sos import problems
from sos.algebra import Rational
from sos.cli import main
from sos.engine import ledger
from tests.families import FAMILIES, instance, optimum

DISCRETE = [name for name, (_, values) in FAMILIES.items() if values]


def test_the_saved_file_shows_that_six_is_the_max_cut_of_k5(tmp_path, capsys):
    result = sos.solve(problems.maxcut(nx.complete_graph(5)), 4)
    assert result.bound == Fraction(25, 4) and result.to_dict()["optimal_exactly"]
    result.certificate.save(tmp_path / "k5.json")
    assert main(["verify", str(tmp_path / "k5.json"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["optimum"] == "6/1"


@pytest.mark.parametrize("family", DISCRETE)
def test_a_claimed_optimum_is_the_one_that_enumeration_finds(family):
    problem = instance(family, 6, 3)
    result = sos.solve(problem, 4)
    assert result.optimal_exactly and result.optimal
    value = sos.verify(result.certificate.to_dict(), problem).optimum
    assert value == optimum(problem, FAMILIES[family][1])
    assert list(result.best_point_exact.values()) == [
        Fraction(str(x)) for x in result.certificate.optimum.point
    ]


@pytest.mark.parametrize("until_optimal", [False, True])
@pytest.mark.parametrize("lie", [Rational(2), Rational(1000), Rational(7, 5)])
@pytest.mark.parametrize(
    "problem",
    [
        problems.clique(nx.Graph(nx.paley_graph(17))),
        sos.Problem(maximize="x + y", constraints=["x^2 + y^2 <= 1"]),
    ],
    ids=["sqrt(17) leaves room for 4", "the maximum is irrational"],
)
def test_a_false_spacing_makes_nothing_optimal(problem, lie, until_optimal, monkeypatch):
    monkeypatch.setattr(ledger, "integer_step", lambda system: lie)
    result = sos.solve(problem, 2, until_optimal=until_optimal)
    assert result.status == "bounded" and result.gap <= 1e-4 and not result.optimal_exactly
    assert result.optimal == (len(problem.variables) == 2)
    assert "optimal" not in f"{result} {result!r}" and result.certificate.to_dict()["version"] == 1


def test_a_point_within_the_gap_comes_with_its_proved_distance():
    result = sos.solve(sos.Problem(maximize="x + y", constraints=["x^2 + y^2 <= 1"]))
    distance = Fraction(str(result).split("a value within ")[1].split()[0])
    assert (sum(result.best_point_exact.values()) + distance) ** 2 >= 2 and distance < 1e-4


@pytest.mark.parametrize("unit", [1, Fraction(1, 10**5), Fraction(3, 7**30)], ids=float)
def test_the_unit_changes_nothing(unit):
    cycle = nx.cycle_graph(5)
    nx.set_edge_attributes(cycle, unit, "weight")
    result = sos.solve(problems.maxcut(cycle), 2)
    assert float(result.bound / unit) == pytest.approx((25 + 5 * 5**0.5) / 8, rel=1e-4)
    assert sos.verify(result.certificate).optimum == 4 * unit

    clique = problems.clique(nx.Graph(nx.paley_graph(29)))  # the clique number is 4, and theta is sqrt(29)
    result = sos.solve(clique.replace(maximize=clique.objective * unit), 2)
    assert result.pseudo_value / unit <= 29**0.5 <= result.bound / unit and not result.optimal
    assert result.gap == pytest.approx(float(1 - result.pseudo_value / result.bound)) and result.gap <= 1e-4


def test_the_gap_near_zero_is_relative_to_the_largest_coefficient():
    result = sos.solve(sos.Problem(minimize="(x^2 - 2)^2 / 4000"), gap=0.1)
    assert result.gap == pytest.approx(float(1000 * (result.pseudo_value - result.bound)))


def test_repair_keeps_an_optimum_only_while_it_holds():
    data = sos.solve(problems.maxcut(nx.complete_graph(5)), 2).certificate.to_dict()
    assert sos.repair(data).verdict.optimum == 6
    data["optimum"] |= {"value": "0", "point": ["1"] * 5}
    repaired = sos.repair(data)
    assert "optimum was dropped" in str(repaired)
    assert repaired.verdict.optimum is None and sos.verify(repaired.certificate).valid


@pytest.mark.parametrize(
    ("problem", "found"),
    [
        (sos.Problem(maximize="10000000000 + x", constraints=["x^2 == x"]), "the value 10000000001 at x = 1"),
        (sos.Problem(minimize="1e-400*x", constraints=["x^2 == 1"]), "the value -1e-400 at x = -1"),
        (sos.Problem(minimize="(3*x - 1)^2"), "the value 0 at x = 1/3"),
        (sos.Problem(minimize="x^4 - x"), "the value about -0.4724703937 at x = about 0.62996"),
    ],
)
def test_a_printed_point_is_exact_or_says_that_it_is_not(problem, found):
    assert found in str(sos.solve(problem))
