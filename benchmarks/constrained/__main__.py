"""Constrained problems under default settings, beside Clarabel on the same relaxation.

    python -m benchmarks.constrained [NAME ...] [--no-peer]

Each run has a process of its own. Clarabel's time is the solver's alone. Its answer is not checked, and on
badly scaled rows it can be wrong.
The exit status is 1 if a row is flagged.
"""

import argparse
import multiprocessing
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch

from cvxpy import SolverError

import sos
from benchmarks.constrained import CASES, Case
from benchmarks.speed.report import hardware, table

_TIME_LIMIT = 60.0
_PATIENCE = 30.0  # further seconds before a process is given up
_PEER_CELLS = 3e7  # of Clarabel's dense blocks, which grow as N^4; about 1.5 GB
_ROUNDING = 1e-6  # of the known optima, relative


@dataclass(frozen=True)
class Outcome:
    status: str
    seconds: float | None = None
    value: float | None = None
    gap: float | None = None
    best: float | None = None


def ours(name: str) -> Outcome:
    case = CASES[name]
    result = sos.solve(case.build(), case.degree, time_limit=_TIME_LIMIT)
    bound = None if result.bound is None else float(result.bound)
    return Outcome(result.status, result.seconds, bound, result.gap, result.best_value)


def clarabel(name: str) -> Outcome:
    case = CASES[name]
    relaxation = sos.relax(case.build(), case.degree)
    if sum((size * (size + 1) // 2) ** 2 for size in relaxation.block_sizes) > _PEER_CELLS:
        return Outcome("skipped: too large")
    program = relaxation.to_cvxpy()
    with warnings.catch_warnings(action="ignore"):  # the status says when it is inaccurate
        try:
            program.solve(solver="CLARABEL", time_limit=_TIME_LIMIT)
        except SolverError:  # a user would try again, and this rescues most rows
            program.solve(solver="CLARABEL", time_limit=_TIME_LIMIT, static_regularization_constant=1e-6)
    value = program.value if program.status.startswith("optimal") else None
    return Outcome(program.status, program.solver_stats.solve_time, value)


def _guarded(run: Callable[[str], Outcome], name: str) -> Outcome:
    try:
        return run(name)
    except Exception as error:
        return Outcome(f"failed: {type(error).__name__}")


def _apart(run: Callable[[str], Outcome], name: str) -> Outcome:
    with multiprocessing.Pool(1) as pool:
        try:
            return pool.apply_async(_guarded, (run, name)).get(_TIME_LIMIT + _PATIENCE)
        except multiprocessing.TimeoutError:
            return Outcome("failed: no answer in time")


def flag(case: Case, own: Outcome, peer: Outcome) -> str:
    """What is amiss with a row, or nothing."""
    if own.status.startswith("failed"):
        return "FAILED"
    if own.status == "infeasible" and case.feasible:
        return "WRONG: it has a solution"
    if own.value is not None and case.optimum is not None:
        excess = (own.value - case.optimum) * (-1 if case.build().sense == "maximize" else 1)
        if excess > _ROUNDING * max(1, abs(case.optimum)):
            return "WRONG: past the optimum"
    return "UNKNOWN, but Clarabel has a value" if own.status == "unknown" and peer.value is not None else ""


def _cell(value: float | None, form: str = ".7g") -> str:
    return "" if value is None else format(value, form)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="a name, or a pattern such as 'ex9_*'")
    parser.add_argument("--no-peer", action="store_true", help="do not run Clarabel")
    options = parser.parse_args()
    patterns = options.names or ["*"]
    for pattern in patterns:
        if not any(fnmatch(name, pattern) for name in CASES):
            parser.error(f"no problem is called {pattern!r}. Choose from: {', '.join(CASES)}")
    head = ["Problem", "Degree", "Status", "Bound", "Gap", "Best value", "Optimum", "Seconds"]
    head += ["Clarabel", "Its value", "Its seconds", "Flag"]
    print(f"Hardware: {hardware()}.\n\n{table(head, [])}", end="", flush=True)
    flagged = False
    for name, case in CASES.items():
        if any(fnmatch(name, pattern) for pattern in patterns):
            own = _apart(ours, name)
            peer = Outcome("") if options.no_peer else _apart(clarabel, name)
            cells = [name, str(case.degree), own.status, _cell(own.value), _cell(own.gap, ".0e")]
            cells += [_cell(own.best), _cell(case.optimum), _cell(own.seconds, ".2f")]
            cells += [peer.status, _cell(peer.value), _cell(peer.seconds, ".2f"), flag(case, own, peer)]
            print(f"| {' | '.join(cells)} |", flush=True)
            flagged |= bool(cells[-1])
    return int(flagged)


if __name__ == "__main__":
    sys.exit(main())
