"""Loose relaxations: both sides are checked and enclose the known value, in few steps."""

import math

import networkx as nx
import numpy as np
import pytest

import sos
from sos.solvers import splitting


def steps(result, method):
    return sum(step.iterations for step in result.steps if step.method == method)


def parities(n, seed, arity=4):
    random = np.random.default_rng(seed)
    scopes = [random.choice(n, arity, replace=False) for _ in range(4 * n)]
    return sos.problems.max_xor(np.array(scopes), random.choice([-1, 1], 4 * n), n=n)


def encloses(result, value, error=0.0):
    sides = result.certificate, result.pseudo_expectation.certificate
    assert all(sos.verify(side, result.problem).valid for side in sides)
    return sides[1].claim.value - error <= value <= sides[0].claim.value + error


@pytest.mark.parametrize("prime", [73, 101])
def test_theta_of_a_paley_graph_is_the_root_of_its_size(device, prime):
    graph = nx.Graph(nx.paley_graph(prime))
    result = sos.solve(sos.problems.clique(graph), 2, device=device)
    assert result.gap <= 1e-4 and encloses(result, math.sqrt(prime))
    assert steps(result, "splitting")


@pytest.mark.parametrize("seed", range(2))
def test_random_parities_agree_with_scs_and_the_face_is_left_early(device, seed):
    problem = parities(24, seed)
    result = sos.solve(problem, 4, gap=1e-3, device=device)
    value = sos.relax(problem, 4).to_cvxpy().solve(solver="SCS", eps=1e-4)
    assert result.gap <= 1e-3 and encloses(result, value, error=0.02)
    assert value > 1.005 * result.best_value
    assert steps(result, "face") <= 25 and 0 < steps(result, "splitting") <= 120


def test_the_metric_saves_steps(monkeypatch):
    problem = parities(24, 0)
    with_metric = steps(sos.solve(problem, 4), "splitting")
    monkeypatch.setattr(splitting, "_SHRINKING", splitting.Shrinking(least_factor=1.0))
    assert steps(sos.solve(problem, 4), "splitting") > 1.5 * with_metric


def test_a_fine_gap_is_reached_in_double_precision(device):
    graph = nx.gnp_random_graph(70, 0.5, seed=1)
    result = sos.solve(sos.problems.clique(graph), 2, gap=1e-7, device=device)
    value = sos.relax(result.problem, 2).to_cvxpy().solve(solver="SCS", eps=1e-8)
    assert result.gap <= 1e-7 and encloses(result, value, error=1e-6)


def test_a_whole_number_is_proved_optimal_before_a_loose_gap_closes():
    graph = nx.gnp_random_graph(80, 0.3, seed=2)
    result = sos.solve(sos.problems.clique(graph), 2, until_optimal=True)
    assert result.optimal_exactly and result.best_value == nx.max_weight_clique(graph, None)[1]
