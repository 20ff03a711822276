"""The entry points."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from sos.algebra import Problem
from sos.algebra.names import shorten
from sos.budget import GB, Budget, Progress, bytes_left
from sos.engine import policy
from sos.engine.choice import GAP_SHARE
from sos.engine.display import listening
from sos.engine.drive import Driver
from sos.engine.explain import Explanation, PlannedStep, planned_steps
from sos.engine.options import Options
from sos.engine.plan import last_resort, plan
from sos.engine.report import conclude
from sos.engine.result import Result
from sos.engine.workspace import Workspace
from sos.errors import InputError, LimitError, naming_arguments
from sos.reductions.task import Task
from sos.relaxation.build import require_degree, require_sparsity
from sos.relaxation.size import require_size
from sos.relaxation.system import System
from sos.solvers.external import require_installed
from sos.solvers.registry import SOLVERS
from sos.solvers.threads import one_thread

_REFUTING_DEGREE = 6


@naming_arguments
def solve(
    problem: Problem,
    degree: int | None = None,
    *,
    solver: str = "auto",
    device: str = "cpu",
    gap: float = 1e-4,
    until_optimal: bool = False,
    time_limit: float | None = None,
    memory_limit: float | None = None,
    sparsity: str = "auto",
    max_size: int | None = None,
    basis: Iterable[Any] | None = None,
    products: bool = False,
    choose: str | Callable[[Any], Any] = "any",
    seed: int = 0,
    progress: bool | Callable[[Progress], None] | None = None,
) -> Result:
    """Solve a problem's relaxation, and return what the exact checker accepts.

    Args:
        degree: the even total degree; by default the least that covers the problem.
        solver: "auto", "native", "scs", "clarabel" or "mosek".
        device: "cpu", or "cuda" for the native solver on PyTorch.
        gap: the relative distance between the bound and the pseudo-expectation's value at which to stop.
        until_optimal: also stop as soon as the best solution is proved optimal.
        time_limit: seconds after which the search stops, as it does on Ctrl-C. With making its best
            iterate exact and checking it, the result comes within 1.25 times this plus 2 seconds.
        memory_limit: gigabytes for the whole process; by default what is free.
        sparsity: "auto", "none", "correlative" or "term". The last two can weaken the bound, and "auto"
            uses them only when the dense relaxation is too costly.
        max_size: the most rows of any block. If the degree has more, sos chooses among them, in rounds.
        basis: the rows to use, as polynomials or their texts. With either, the bound is proved as always.
        products: also use each product of two inequalities that fits the degree.
        choose: which pseudo-expectation to return, of those that are feasible and within the gap: "any";
            "spread", of the largest rank and near the analytic centre; or a function that takes E and gives a
            convex cvxpy expression to minimise, such as `lambda E: cvxpy.sum_squares(E(x))`.
        seed: of the local search.
        progress: True for a line on standard error, or a function to call now and then with a `Progress`.
    """
    options = Options(solver, device, gap, until_optimal, time_limit, seed, memory_limit, products, choose)
    task = _task(problem, degree, sparsity, max_size, basis, options)
    if choose != "any":
        options = replace(options, gap=GAP_SHARE * gap)
    with listening(progress) as listener:
        return _solved(Workspace.of(task, options, Budget(time_limit, memory_limit, listener)))


def _solved(work: Workspace) -> Result:
    driver, main, budget = Driver(work), None, work.budget
    with np.errstate(all="ignore"), budget.running():
        with driver.guarded_by_budget("building the relaxation"):
            task, parts = plan(work.stage, work.options)
            _require_room(work, task)
            main = task
            is_small = not main.is_too_large and main.relaxation.matrix_size < policy.THREADED_ROWS
            with one_thread() if is_small else nullcontext():
                driver.drive(parts)
            if not (work.ledger.is_over or budget.expired):
                _require_fit(main, work.ledger.obstacle)
        driver.drive(last_resort(work.stage))
    return conclude(work, main, driver.steps)


@naming_arguments
def explain(
    problem: Problem,
    degree: int | None = None,
    *,
    sparsity: str = "auto",
    max_size: int | None = None,
    basis: Iterable[Any] | None = None,
    **given: Any,
) -> Explanation:
    """The plan that `solve` would follow with these options, and its estimates. Nothing is solved."""
    options = naming_arguments(Options)(**given)
    task, steps = _task(problem, degree, sparsity, max_size, basis, options), list[PlannedStep]()
    work = Workspace.of(task, options, Budget(None, options.memory_limit))
    with np.errstate(all="ignore"), work.budget.running():
        main, parts = plan(work.stage, options)
        _require_room(work, main)
        steps += planned_steps([*parts, *last_resort(work.stage)])
    if work.budget.interrupted:  # half a plan is no answer
        raise KeyboardInterrupt
    return Explanation(steps)


def _task(
    problem: Problem, degree: int | None, sparsity: str, max_size: Any, basis: Any, options: Options
) -> Task:
    require_installed(options.solver)
    asked, degree = degree, require_degree(problem, degree)
    size = require_size(problem, max_size, basis, require_sparsity(sparsity))
    if (row := max(size.basis, key=lambda row: row.degree, default=None)) and 2 * row.degree > degree:
        if asked is not None:
            raise InputError(
                f"The square of the row {shorten(str(row))} is above degree {degree}. "
                f"Use degree {2 * row.degree}, or leave that row out."
            )
        degree = require_degree(problem, 2 * row.degree)
    if options.choose != "any":
        if size or sparsity not in ("auto", "none"):
            raise InputError("choose needs every moment. Leave out max_size, basis and sparsity, or choose.")
        sparsity = "none"
    return Task(System(problem), degree, sparsity, is_native=options.is_native, size=size)


def _require_room(work: Workspace, task: Task) -> None:
    """Refuse at once what cannot fit. A system is spared: it may have a solution or a cheap refutation."""
    solver = work.options.solver
    if task.problem.sense or not task.is_too_large:
        relaxation = task.relaxation
        work.backend.require_memory(relaxation.memory_bytes)
        if (
            not work.options.is_native
            and (needed := SOLVERS[solver].estimate(relaxation.shape).memory) > bytes_left()
        ):
            raise LimitError(
                f"The solver {solver!r} would need about {needed / GB:,.0f} GB for a matrix of size "
                f"{relaxation.matrix_size}, more than is available. Use the solver 'native' or 'scs'."
            )


def _require_fit(task: Task, obstacle: str | None) -> None:
    """The cheaper ways have failed, so the refusal stands. It also says what stopped them."""
    try:
        task.require_fit()
    except LimitError as error:
        raise LimitError(f"{obstacle} {error}" if obstacle else str(error)) from None


@naming_arguments
def refute(problem: Problem, max_degree: int | None = None, **options: Any) -> Result:
    """The result of the least degree that refutes a system, or else of the last degree tried.

    `max_degree` is by default 6, or the least that covers the system. It stops early at a true solution.
    Options are those of `solve`; a time limit covers all degrees.
    """
    least = require_degree(problem, None)
    if problem.sense:
        raise InputError("Only a system can be refuted. Make the objective a claim with at_least or at_most.")
    budget = Budget(Options(time_limit=options.get("time_limit")).time_limit)
    last = require_degree(problem, max(least, _REFUTING_DEGREE) if max_degree is None else max_degree)
    if options.get("basis") is not None:  # the rows decide the degree
        return solve(problem, None if max_degree is None else last, **options)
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
        result = replace(higher, steps=result.steps + higher.steps)
    return replace(result, seconds=budget.seconds)
