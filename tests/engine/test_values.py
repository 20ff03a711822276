"""Loose relaxations whose values theory gives, so that both sides of the enclosure are tested."""

import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

import sos
from sos import problems
from tests.families import clauses, optimum


def encloses(result, value):
    low, high = sorted([result.bound, result.pseudo_value])
    return low - 1e-12 <= value <= high + 1e-12 and high - low <= 1e-4 * max(1, abs(value))


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
@pytest.mark.parametrize("q", [29, 101])
def test_paley_graphs_have_theta_root_q(q, device):
    if device != "cpu":
        pytest.importorskip("torch")
    graph = nx.Graph(nx.paley_graph(q))
    assert encloses(sos.solve(problems.clique(graph), 2, device=device), math.sqrt(q))


@pytest.mark.parametrize("n", [7, 61, 201])
def test_odd_cycles_at_degree_two(n):
    result = sos.solve(problems.maxcut(nx.cycle_graph(n)), 2)
    assert encloses(result, n / 2 * (1 + math.cos(math.pi / n)))
    assert result.best_value <= n - 1


def test_complete_graphs_stay_at_a_quarter_of_n_squared():
    result = sos.solve(problems.maxcut(nx.complete_graph(13)), 4)
    assert encloses(result, Fraction(169, 4))
    assert result.best_value == 42
    assert result.optimal  # 42.25 rounds down


def test_a_gap_above_one_is_not_optimal():
    result = sos.solve(problems.clique(nx.Graph(nx.paley_graph(17))), 2)
    assert result.best_value == 3
    assert not result.optimal  # sqrt(17) leaves room for 4


def test_fractional_values_are_not_rounded_as_integers():
    x = sos.variables("x", 5)
    cut = sum((1 - x[i] * x[i - 1]) / 8 for i in range(5)) + x[0] / 1000
    assert not sos.solve(sos.Problem(maximize=cut, constraints=x**2 == 1), 2).optimal


def test_a_cardinality_constraint_has_an_exact_pseudo_expectation():
    # The bisection bound of the cycle is n/4 times the Laplacian's second eigenvalue.
    result = sos.solve(problems.bisection(nx.cycle_graph(30)), 2)
    assert encloses(result, 30 / 4 * (2 - 2 * math.cos(2 * math.pi / 30)))


def test_claims_on_both_sides_of_the_clique_number():
    clique = problems.clique(nx.karate_club_graph())
    refuted = sos.solve(clique.at_least(6), 4)
    assert refuted.status == "infeasible"
    assert sos.verify(refuted.certificate, clique.at_least(6)).valid
    assert not sos.verify(refuted.certificate, clique.at_least(5)).valid
    satisfied = sos.solve(clique.at_least(5), 4)
    assert satisfied.status == "not_refuted"
    assert sum(satisfied.best_point.values()) == 5


def test_a_false_claim_that_the_degree_cannot_refute():
    claim = problems.maxcut(nx.cycle_graph(5)).at_least(4.5)  # the degree-2 value is 4.52
    result = sos.solve(claim, 2)
    assert (result.status, result.best_point) == ("not_refuted", None)
    assert sos.verify(result.certificate, claim).valid
    least = sos.refute(claim)
    assert (least.status, least.degree) == ("infeasible", 4)


@pytest.mark.parametrize(
    ("n", "degree", "status"), [(7, 6, "not_refuted"), (7, 8, "infeasible"), (11, 4, "not_refuted")]
)
def test_grigoriev_knapsack(n, degree, status):
    x = sos.variables("x", n)
    system = sos.Problem(constraints=[x**2 == x, x.sum() == Fraction(n, 2)])
    result = sos.solve(system, degree)
    assert result.status == status
    assert sos.verify(result.certificate, system).valid


@pytest.mark.parametrize("seed", range(6))
def test_formulas_are_refuted_exactly_when_unsatisfiable(seed):
    formula = problems.sat(clauses(np.random.default_rng(seed), 9, 48), n=9)
    result = sos.refute(formula)
    assert result.status == ("infeasible" if optimum(formula, (-1, 1)) is None else "not_refuted")
    assert sos.verify(result.certificate, formula).valid


def test_a_forced_kernel_is_found():
    # The parity equation makes two rows equal, and the half-integer sum leaves no true solution.
    x, s = sos.variables("x", 5), sos.variables("s", 3)
    system = sos.Problem(constraints=[x**2 == x, s**2 == 1, x.sum() == 2.5, s[0] * s[1] * s[2] == 1])
    result = sos.solve(system, 4)
    assert result.status == "not_refuted"
    assert result.pseudo_expectation((s[0] * s[1] - s[2]) ** 2) == 0
