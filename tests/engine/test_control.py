"""Options, limits, interruptions and what a result shows."""

import importlib.util
import json
import os
import pickle
import signal
import sys
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import networkx as nx
import pytest

import sos
from tests.families import instance, is_safe, optimum

DISC = sos.Problem(minimize="x^4 + y^4 - x*y", constraints=["x^2 + y^2 <= 1"])


@pytest.mark.parametrize("family", ["quadratic", "clique", "densest"])
def test_no_time_at_all_still_proves_a_bound(family):
    problem = instance(family, 13, 1)
    result = sos.solve(problem, 4, time_limit=1e-9)
    assert result.status == "bounded"
    assert "time limit" in result.reason
    assert is_safe(problem, result.bound, optimum(problem, (-1, 1) if family == "quadratic" else (0, 1)))


def test_ctrl_c_returns_the_best_bound_and_restores_the_handler():
    def interrupt_once(progress):
        if progress.gap is not None and not sent:
            sent.append(progress)
            os.kill(os.getpid(), signal.SIGINT)

    sent = []
    result = sos.solve(instance("max-xor", 20, 2), 4, progress=interrupt_once)
    assert result.status == "bounded"
    assert result.reason.startswith("Interrupted")
    assert sos.verify(result.certificate).valid
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_ctrl_c_in_explain_gives_no_partial_plan(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sos.engine.solve.plan", interrupted)
    with pytest.raises(KeyboardInterrupt):
        sos.explain(sos.problems.maxcut(nx.cycle_graph(5)))


def test_until_optimal_stops_before_the_gap_closes():
    problem = sos.problems.maxcut(nx.complete_graph(17))
    result = sos.solve(problem, 4, until_optimal=True, gap=1e-12)
    assert result.optimal
    assert Fraction(289, 4) <= result.bound < 73


def test_nothing_is_reported_when_the_checker_refuses(monkeypatch):
    def refuse(certificate, problem):
        return replace(sos.verify(certificate, problem), valid=False)

    monkeypatch.setattr("sos.engine.ledger.verify", refuse)
    for problem in (instance("maxcut", 5, 0), instance("maxcut", 5, 0).at_least(100)):
        result = sos.solve(problem, 2, time_limit=1)
        assert (result.status, result.bound, result.pseudo_value) == ("unknown", None, None)
        assert not result.optimal
        assert result.certificate is None


@pytest.mark.parametrize("sense", ["minimize", "maximize"])
def test_the_float_bound_is_rounded_outward(sense):
    result = sos.solve(sos.Problem(**{sense: "x/3 + y/7"}, constraints=["x^2 + y^2 == 1"]))
    shown = json.loads(json.dumps(result.to_dict()), parse_float=Fraction)
    assert Fraction(shown["bound_exact"]) == result.bound
    assert is_safe(result.problem, shown["bound"], result.bound)
    assert result.bound**2 >= Fraction(1, 9) + Fraction(1, 49)


def test_results_pickle_print_and_use_the_graphs_labels():
    graph = nx.Graph([("ann", "bo"), ("bo", "cy"), ("ann", "cy"), ("cy", "di")])
    result = pickle.loads(pickle.dumps(sos.solve(sos.problems.clique(graph))))
    assert result.best_point == {"ann": 1, "bo": 1, "cy": 1, "di": 0}
    assert "ann = 1" in str(result)
    assert sos.verify(result.certificate).valid


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"degree": 3}, "Use degree 4"),
        ({"degree": 2}, "objective has degree 4.*Use degree 4"),
        ({"degree": 4.0}, "even integer"),
        ({"degree": 10**9}, "limit"),
        ({"solver": "sdpa"}, "native, scs"),
        ({"device": "tpu"}, "'cpu' or 'cuda'"),
        ({"device": "cuda", "solver": "scs"}, "only on the CPU"),
        ({"gap": -1}, "gap"),
        ({"gap": float("nan")}, "gap"),
        ({"time_limit": 0}, "time limit"),
        ({"seed": -1}, "seed"),
        ({"sparsity": "some"}, "sparsity"),
    ],
)
def test_bad_options_name_the_fix(options, message):
    with pytest.raises(sos.SosError, match=message):
        sos.solve(DISC, **options)


def test_clarabel_is_refused_before_it_exhausts_memory():
    with pytest.raises(sos.LimitError, match="'native' or 'scs'"):
        sos.solve(instance("quadratic", 40, 0), 4, solver="clarabel")


@pytest.mark.parametrize(
    ("module", "options", "extra"),
    [("mosek", {"solver": "mosek"}, "mosek"), ("torch", {"device": "cuda"}, "gpu")],
)
def test_a_missing_extra_is_named(monkeypatch, module, options, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(sos.UnavailableError, match=rf"\[{extra}\]"):
        sos.solve(DISC, **options)


def test_a_missing_gpu_is_named(monkeypatch):
    monkeypatch.setitem(
        sys.modules, "torch", SimpleNamespace(cuda=SimpleNamespace(is_available=lambda: False))
    )
    with pytest.raises(sos.UnavailableError, match="no CUDA GPU"):
        sos.solve(DISC, device="cuda")


def test_mosek_solves_or_names_the_missing_licence():
    if importlib.util.find_spec("mosek") is None:
        pytest.skip("MOSEK is not installed")
    try:
        result = sos.solve(DISC, solver="mosek")
    except sos.UnavailableError as error:
        assert "MOSEKLM_LICENSE_FILE" in str(error)
    else:
        assert -0.125 - 1e-4 <= result.bound <= -0.125


def test_tied_solutions_are_mixed_so_that_conditioning_can_choose():
    problem = sos.problems.maxcut(nx.cycle_graph(12))
    E = pickle.loads(pickle.dumps(sos.solve(problem, 4))).pseudo_expectation
    assert E.verify().valid
    assert (E("x1"), E(problem.objective)) == (0, 12)
    assert [E.condition(f"x1 == {side}")("x2") for side in (1, -1)] == [-1, 1]


@pytest.mark.parametrize("options", [{}, {"time_limit": 1e-9}, {"until_optimal": True}])
def test_the_low_rank_solver_always_gives_a_bound_and_a_point(options):
    graph = nx.complete_bipartite_graph(30, 31)
    result = sos.solve(sos.problems.maxcut(graph), 2, **options)
    assert result.best_value <= 30 * 31 <= result.bound
    assert result.optimal or "time_limit" in options


def test_a_linear_term_is_rounded_with_the_right_sign():
    weights = [(-1) ** i * (i + 1) for i in range(50)]
    x = sos.variables("x", 50)
    result = sos.solve(sos.Problem(maximize=x @ weights + x[0] * x[1], constraints=x**2 == 1), 2)
    assert result.best_value == sum(map(abs, weights)) - 1
