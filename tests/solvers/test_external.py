"""SCS, Clarabel and MOSEK: their parameters, Ctrl-C and what they print."""

import json
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import clarabel
import cvxpy as cp
import networkx as nx
import numpy as np
import pytest
import scs

import sos
from sos.cli import main
from sos.solvers.external import External
from tests.families import instance, is_safe, optimum

XOR = instance("max-xor", 10, 2)
# A moment matrix of size 3, a block of size 1 and an equality. The least value is at (-1/2, -1/2, 1).
DISC = sos.Problem(minimize="3*x + 3*y + z", constraints=["x^2 + y^2 <= 1/2", "z == 1"])
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="os.kill cannot send Ctrl-C there")


def iterates(solver, problem=DISC):
    sdp = sos.relax(problem, 2).sdp
    run = External(sdp, solver, lambda: np.inf)
    return sdp, list(iter(lambda: run.advance(0.0, lambda: True), None))


@pytest.fixture
def mosek_calls(monkeypatch):
    """Clarabel answers in MOSEK's place. Gives the options that MOSEK would have had."""
    calls, solve = [], cp.Problem.solve

    def stand_in(program, solver, **options):
        assert solver == "MOSEK"
        calls.append(options)
        return solve(program, solver="CLARABEL")

    monkeypatch.setattr(cp.Problem, "solve", stand_in)
    return calls


@pytest.mark.parametrize("solver", ["scs", "clarabel", "mosek"])
def test_both_sides_reach_the_optimum(solver, mosek_calls):
    sdp, (*_, last) = iterates(solver)
    assert (last.bound, sdp.cost @ last.moments) == pytest.approx((-2, -2), abs=1e-6)
    assert sdp.operator.T @ last.gram + sdp.equalities.T @ last.multipliers == pytest.approx(
        sdp.cost, abs=1e-6
    )
    assert min(np.linalg.eigvalsh(block)[0] for block in sdp.blocks.matrices(last.gram)) > -1e-6


def test_mosek_accepts_the_parameters_down_to_the_finest_tolerance(mosek_calls):
    mosek = pytest.importorskip("mosek")
    from cvxpy.reductions.solvers.conic_solvers.mosek_conif import MOSEK

    iterates("mosek")
    with mosek.Task() as task:
        for options in mosek_calls:
            assert MOSEK.handle_options(task, False, options)["accept_unknown"]
        for name in ("pfeas", "dfeas", "rel_gap"):
            assert task.getdouparam(getattr(mosek.dparam, f"intpnt_co_tol_{name}")) == 1e-10


@pytest.fixture
def ctrl_c_in_scs(monkeypatch):
    """Call this with n to make SCS's nth call endless, and send Ctrl-C while it runs."""
    statuses = []

    def arrange(nth):
        class Interrupted(scs.SCS):
            def __init__(self, data, cones, **settings):
                if len(statuses) + 1 == nth:
                    settings |= {"eps_abs": 0.0, "eps_rel": 0.0, "max_iters": 10**9, "time_limit_secs": 30.0}
                super().__init__(data, cones, **settings)

            def solve(self, **start):
                if len(statuses) + 1 == nth:
                    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
                found = super().solve(**start)
                statuses.append(found["info"]["status_val"])
                return found

        monkeypatch.setattr(scs, "SCS", Interrupted)

    yield arrange
    assert scs.SIGINT in statuses


@posix_only
@pytest.mark.parametrize("nth", [1, 2])
def test_ctrl_c_in_scs_gives_a_bound_and_prints_nothing(ctrl_c_in_scs, capfd, nth):
    ctrl_c_in_scs(nth)
    result = sos.solve(XOR, 4, solver="scs", gap=1e-9)
    assert (result.status, result.interrupted) == ("bounded", True)
    assert is_safe(XOR, result.bound, optimum(XOR, (-1, 1)))
    assert capfd.readouterr().out == ""


@posix_only
def test_ctrl_c_in_scs_leaves_json_readable(ctrl_c_in_scs, capfd, tmp_path):
    nx.write_edgelist(nx.petersen_graph(), tmp_path / "g.txt")
    ctrl_c_in_scs(1)
    main(["solve", str(tmp_path / "g.txt"), "--as", "maxcut", "--degree", "4", "--solver", "scs", "--json"])
    shown = json.loads(capfd.readouterr().out)
    assert shown["reason"].startswith("Interrupted")
    assert shown["bound"] >= 12


@posix_only
def test_ctrl_c_in_scs_stops_a_program(ctrl_c_in_scs, capfd):
    x = sos.variables("x", 4)
    program = sos.Program()
    program.require_sos(sum(x**6) + sum(x) ** 4 + 1)
    ctrl_c_in_scs(1)
    assert "stopped early" in program.solve(solver="scs").reason
    assert capfd.readouterr().out == ""


@posix_only
def test_ctrl_c_in_scs_on_another_thread_reaches_the_users_handler(ctrl_c_in_scs):
    seen = []
    ctrl_c_in_scs(1)
    before = signal.signal(signal.SIGINT, lambda number, _: seen.append(number))
    try:
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(sos.solve, XOR, 4, solver="scs").result()
    finally:
        signal.signal(signal.SIGINT, before)
    assert seen == [signal.SIGINT]
    assert not result.interrupted
    assert 0 <= result.bound - optimum(XOR, (-1, 1)) < 0.01


def test_only_what_scs_prints_is_dropped(monkeypatch, capfd):
    class Talkative(scs.SCS):
        def __init__(self, data, cones, **settings):
            super().__init__(data, cones, **settings | {"verbose": True})
            other = threading.Thread(target=print, args=["mine"])
            other.start()
            other.join()

    monkeypatch.setattr(scs, "SCS", Talkative)
    iterates("scs")
    assert set(capfd.readouterr().out.split()) == {"mine"}


@pytest.fixture
def in_clarabel(monkeypatch):
    """Call this with an action to take at Clarabel's third step. Gives the steps that it reaches."""
    real, steps = clarabel.DefaultSolver, []

    def arrange(action):
        class Watched:
            def __init__(self, *data):
                self.solver = real(*data)
                self.solve = self.solver.solve

            def set_termination_callback(self, callback):
                def step(info):
                    steps.append(info.iterations)
                    if info.iterations == 3:
                        action()
                    return callback(info)

                self.solver.set_termination_callback(step)

        monkeypatch.setattr(clarabel, "DefaultSolver", Watched)
        return steps

    return arrange


def test_ctrl_c_stops_clarabel_at_its_next_step(in_clarabel, capfd):
    steps = in_clarabel(lambda: signal.raise_signal(signal.SIGINT))
    result = sos.solve(XOR, 4, solver="clarabel")
    assert (result.status, result.interrupted, max(steps)) == ("bounded", True, 3)
    assert is_safe(XOR, result.bound, optimum(XOR, (-1, 1)))
    assert capfd.readouterr() == ("", "")


def test_an_error_in_a_listener_passes_through_clarabel():
    def proceed():
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        External(sos.relax(DISC).sdp, "clarabel", lambda: np.inf).advance(1, proceed)


@pytest.mark.parametrize("solver", ["scs", "clarabel"])
def test_no_time_at_all_still_proves_a_bound(solver):
    result = sos.solve(XOR, 4, solver=solver, time_limit=1e-9)
    assert result.status == "bounded"
    assert is_safe(XOR, result.bound, optimum(XOR, (-1, 1)))
