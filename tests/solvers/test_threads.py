"""Solves on several threads leave the process's settings as they were."""

import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import cvxpy  # noqa: F401  # importing it adds warning filters of its own
import flint
import networkx as nx
import pytest
import scs  # noqa: F401  # it brings another BLAS
from threadpoolctl import threadpool_info, threadpool_limits

import sos
from sos.solvers import precise, threads, with_cvxpy


def settings():
    pools = sorted((pool["filepath"], pool["num_threads"]) for pool in threadpool_info())
    return list(warnings.filters), sys.stdout, flint.ctx.prec, pools


@pytest.fixture
def before():
    with threadpool_limits(2):
        yield settings()


@pytest.mark.parametrize(
    "setting",
    [
        threads.one_thread,
        threads.numpy_threads_only,
        lambda: precise._high_precision,
        lambda: with_cvxpy._without_status_warnings,
    ],
)
def test_the_first_to_enter_may_be_the_first_to_leave(before, setting):
    entered, left = threading.Event(), threading.Event()

    def second():
        with setting():
            entered.set()
            left.wait()

    other = threading.Thread(target=second)
    with setting():
        other.start()
        entered.wait()
    left.set()
    other.join()
    assert settings() == before


@pytest.mark.parametrize("solver", ["native", "scs", "clarabel"])
def test_solves_at_once_are_right_and_change_nothing(before, solver):
    def bound(n):
        return sos.solve(sos.problems.maxcut(nx.cycle_graph(n)), 4, solver=solver).bound

    sizes = [5, 9, 7, 9, 5, 7]
    with ThreadPoolExecutor(3) as pool:
        bounds = list(pool.map(bound, sizes))
    assert bounds == pytest.approx([n - 1 for n in sizes], abs=0.01)
    assert settings() == before
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
