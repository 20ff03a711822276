"""Calling cvxpy without its warnings about the status."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cvxpy as cp

from sos.solvers.shared import Shared


@Shared
@contextmanager
def _without_status_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        for message in ("Solution may be inaccurate", "Optimization terminated by time limit"):
            warnings.filterwarnings("ignore", message, UserWarning)
        yield


def solve_quietly(program: cp.Problem, solver: str, **options: Any) -> str:
    """The status, which says all that cvxpy would warn of or raise."""
    try:
        with _without_status_warnings:
            program.solve(solver=solver, **options)
    except cp.SolverError:
        return cp.SOLVER_ERROR
    return program.status
