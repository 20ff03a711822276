"""Limits on time and memory are kept. The margins are wide; `benchmarks/limits.py` has the exact ones."""

import time
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest

import sos
from benchmarks.families import FAMILIES
from benchmarks.limits import Case, measure, shares
from sos.budget import Budget, OverBudget, Pace
from sos.certify.parity import parity_certificate
from sos.points import LocalSearch
from sos.relaxation.system import System
from sos.solvers.affine import Affine
from sos.solvers.schur import Schur

_MB = 10**6
_GENEROUS = 3  # times what is promised, for a busy machine


def relaxation_of(family, size):
    return sos.relax(FAMILIES[family].problem(size), FAMILIES[family].degree)


@contextmanager
def within(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * _MB
    finally:
        tracemalloc.stop()


@contextmanager
def past_the_cutoff():
    budget = Budget()
    budget.deadline = budget.cutoff = budget.start - 1
    with budget.running():
        yield


@pytest.mark.parametrize(
    ("family", "size"),
    [("stable-set", 70), ("pigeons", 4), ("high-degree", 60), ("cycle", 41), ("transport", 4), ("labels", 8)],
)
def test_a_time_limit_is_kept(family, size):
    problem, start = FAMILIES[family].problem(size), time.monotonic()
    sos.solve(problem, FAMILIES[family].degree, time_limit=0.3)
    assert time.monotonic() - start < _GENEROUS * (1.25 * 0.3 + 2)


@pytest.mark.parametrize(("family", "size"), [("cut-4", 50), ("cut-4", 70), ("sat", 850)])
def test_a_memory_limit_and_the_estimate_are_kept(family, size):
    case = Case(family, size, seconds=1, gigabytes=0.5, cpu_clock=True)
    usage = measure(case)
    used = shares(case, usage)
    assert usage.status not in ("given up", "crashed")
    assert 0 < used["memory limit"] <= 1
    assert used["memory estimate"] <= 1


@pytest.mark.parametrize(("family", "size"), [("sat", 850), ("polytope", 4000)])
def test_a_projection_does_not_form_a_system_that_fills_in(family, size):
    sdp = relaxation_of(family, size).sdp
    with within(60):
        gram, multipliers = Affine(sdp).nearest_gram(sdp.blocks.identity(), sdp.cost)
    if family == "polytope":  # the formula's equations have no solution
        assert np.allclose(gram @ sdp.operator + multipliers @ sdp.equalities, sdp.cost)


def test_the_newton_system_of_a_large_block_is_formed_in_parts():
    sdp = relaxation_of("high-degree", 30).sdp
    right = np.random.default_rng(0).standard_normal(len(sdp.cost) + 1)
    with within(60):
        solution = Schur(sdp).factor(list(sdp.blocks.stacks(sdp.blocks.identity())))(right)
    moments, multipliers = solution[:-1], solution[-1:]
    assert np.allclose(sdp.operator @ moments @ sdp.operator + multipliers @ sdp.equalities, right[:-1])


def test_high_powers_cost_the_local_search_little():
    system = System(FAMILIES["high-degree"].problem(60))
    with within(100):
        search = LocalSearch(system.problem, system.ring)
        assert search.improve(np.array([[-0.1, -0.4]]))


def test_no_stage_starts_past_the_cutoff():
    built, unbuilt = relaxation_of("bisection", 12), relaxation_of("bisection", 12)
    sdp, parities = built.sdp, System(FAMILIES["parities"].problem(12))
    stages = [
        lambda: sos.relax(built.problem, 4),
        lambda: unbuilt.sdp,
        lambda: Affine(sdp),
        lambda: Schur(sdp),
        lambda: parity_certificate(parities.problem, parities.ring, 4),
    ]
    for stage in stages:
        with past_the_cutoff(), pytest.raises(OverBudget, match="Allow more time"):
            stage()


def test_a_long_step_leaves_the_reserve_alone():
    budget = Budget(time_limit=1000)
    with budget.running():
        assert Pace(900).allows_step()
        budget.reserve(500)
        assert not Pace(900).allows_step()
        assert Pace(600).allows_step()
