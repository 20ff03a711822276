"""The entry points."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from sos.algebra import Problem
from sos.budget import Budget, Progress
from sos.engine.ledger import Ledger
from sos.engine.options import Options
from sos.engine.report import conclude
from sos.engine.result import Result
from sos.engine.routes import pursue
from sos.engine.workspace import Workspace
from sos.errors import InputError, LimitError
from sos.relaxation.build import relax, require_degree
from sos.solvers.threads import one_thread

_THREADED_SIZE = 300  # below this, waking threads costs more than they save


def solve(
    problem: Problem,
    degree: int | None = None,
    *,
    solver: str = "auto",
    device: str = "cpu",
    gap: float = 1e-4,
    until_optimal: bool = False,
    time_limit: float | None = None,
    sparsity: str = "auto",
    seed: int = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Solve a problem's relaxation, and return what the exact checker accepts.

    Args:
        degree: the even total degree; by default the least that covers the problem.
        solver: "auto", "native", "scs", "clarabel" or "mosek".
        device: "cpu", or "cuda" for the native solver on PyTorch.
        gap: the relative distance between the bound and the pseudo-expectation's value at which to stop.
        until_optimal: also stop as soon as the best solution is proved optimal.
        time_limit: seconds after which the search stops, as it does on Ctrl-C. Its best iterate is
            still certified and checked, which takes a little longer.
        sparsity: "auto", "none", "correlative" or "term". The last two can weaken the bound, and "auto"
            uses them only when the dense relaxation is too costly.
        seed: of the local search.
        progress: called now and then with a `Progress`.
    """
    options = Options(solver, device, gap, until_optimal, time_limit, seed)
    budget = Budget(time_limit, listener=progress)
    relaxation = relax(problem, degree, sparsity=sparsity)
    work = Workspace(relaxation, Ledger(relaxation.system, relaxation.degree, options), budget)
    work.backend.require_memory(relaxation.memory_bytes)
    threads = one_thread() if relaxation.matrix_size < _THREADED_SIZE else nullcontext()
    with threads, np.errstate(all="ignore"), budget.running():
        try:
            with work.backend.numpy_errors():
                pursue(work)
        except np.linalg.LinAlgError:
            work.ledger.obstacle = "The numbers left the range of floating point; rescale the problem."
        except MemoryError:
            work.ledger.obstacle = "Memory ran out; free some, or use a lower degree."
    return conclude(work)


def refute(problem: Problem, max_degree: int = 6, **options: Any) -> Result:
    """The result of the least degree that refutes a system, or else of the last degree tried.

    It stops early at a true solution. Options are those of `solve`; a time limit covers all degrees.
    """
    least = require_degree(problem, None)
    if problem.sense:
        raise InputError("Only a system can be refuted. Make the objective a claim with at_least or at_most.")
    budget = Budget(Options(time_limit=options.get("time_limit")).time_limit)
    last = require_degree(problem, max_degree)
    result = solve(problem, least, **options)
    for degree in range(least + 2, last + 1, 2):
        if (
            result.status == "infeasible"
            or result.best_point_exact is not None
            or result.interrupted
            or budget.expired
        ):
            break
        try:
            options["time_limit"] = max(budget.seconds_left(), 1e-3)
            higher = solve(problem, degree, **options)
        except LimitError as error:
            result = replace(result, reason=f"{result.reason} {error}")
            break
        if (
            higher.status == "unknown"
            and result.status == "not_refuted"
            and (budget.expired or higher.interrupted)
        ):
            reason = f"Degree {degree} was cut short; allow more time to go further."
            result = replace(result, reason=reason, interrupted=higher.interrupted)
            break
        if higher.status == "infeasible" and result.status == "unknown":
            higher = replace(higher, reason=f"{higher.reason} Degree {degree - 2} was left undecided.")
        result = higher
    return replace(result, seconds=budget.seconds)
