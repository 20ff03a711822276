"""One measurement, in a process of its own. It reads a job as JSON, and writes findings as JSON lines."""

import json
import pkgutil
import resource
import signal
import sys
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

import sos
from benchmarks.speed.peers import PEERS, TooLargeError
from benchmarks.speed.rows import ROWS, Row

_WARM_UP_SIZE = "6"
_STAGES = {"check": "verify", "certify": "certify", "relaxation": "build", "points": "search"}
Findings = Iterator[dict[str, Any]]


@contextmanager
def stage_times() -> Iterator[dict[str, float]]:
    """Seconds in each stage, sampled every millisecond. The outermost stage on the stack is charged."""
    seconds = dict.fromkeys([*_STAGES.values(), "solve"], 0.0)
    last = time.perf_counter()

    def sample(_: int, frame: FrameType | None) -> None:
        nonlocal last
        stage, now = "solve", time.perf_counter()
        while frame:
            package = frame.f_globals.get("__package__") or ""
            stage, frame = _STAGES.get(package.removeprefix("sos."), stage), frame.f_back
        elapsed, last = now - last, now
        seconds[stage] += max(elapsed, 0)

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, 1e-3, 1e-3)
    try:
        yield seconds
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def peak_megabytes() -> float:
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def time_eigh(size: int) -> Findings:
    matrix = np.random.default_rng(0).normal(size=(size, size))
    matrix += matrix.T
    repeats = int(np.clip(2e10 / size**3, 2, 30))
    yield {"seconds": min(timeit.repeat(lambda: np.linalg.eigh(matrix), number=1, repeat=repeats))}


def time_ours(row: Row, tiny: sos.Problem, problem: sos.Problem, device: str) -> Findings:
    for package in (*_STAGES, "solvers", "engine"):
        for module in pkgutil.iter_modules(import_module(f"sos.{package}").__path__):
            if "cvxpy" not in module.name:
                import_module(f"sos.{package}.{module.name}")
    for module_name in ("scipy.sparse.linalg", "scipy.sparse.csgraph"):
        import_module(module_name)
    sos.solve(tiny, row.degree, gap=row.gap, device=device)
    yield {"started": True}
    start = time.perf_counter()
    with stage_times() as stages:
        result = sos.solve(problem, row.degree, gap=row.gap, until_optimal=row.until_optimal, device=device)
    yield {
        "seconds": time.perf_counter() - start,
        "peak_mb": peak_megabytes(),
        "status": result.status,
        "matrix_size": result.matrix_size,
        "value": result.to_dict()["bound"],
        "gap": 0.0 if row.until_optimal and result.optimal_exactly else result.gap,
        "excess": result.bound and result.best_value and abs(result.best_value / float(result.bound) - 1),
        "note": result.sparsity and f"{result.sparsity} sparsity",
        **{f"{stage}_seconds": seconds for stage, seconds in stages.items()},
    }
    yield {"accepted": result.status == "bounded" and sos.verify(result.certificate, problem).valid}


def time_peer(row: Row, tiny: sos.Problem, problem: sos.Problem, peer: str, memory: float) -> Findings:
    start = time.perf_counter()
    try:
        call = PEERS[peer](sos.relax(problem, row.degree), row.peer_tolerance, memory)
    except TooLargeError as error:
        yield {"status": "skipped", "note": str(error)}
        return
    built = time.perf_counter() - start
    PEERS[peer](sos.relax(tiny, tiny.least_degree), 1e-2, memory)()
    yield {"started": True, "build_seconds": built}
    start = time.perf_counter()
    cost = call()
    seconds = time.perf_counter() - start
    yield {
        "status": "failed" if cost is None else "solved",
        "seconds": seconds,
        "solve_seconds": seconds,
        "peak_mb": peak_megabytes(),
        "value": cost and float(-cost if problem.sense == "maximize" else cost),
    }


def perform(job: dict[str, Any]) -> Findings:
    if job["solver"] == "eigh":
        return time_eigh(job["matrix_size"])
    row, data = ROWS[job["row"]], job["data"] and Path(job["data"])
    tiny = row.problem(_WARM_UP_SIZE, 0, False, None)
    problem = row.problem(job["case"], job["seed"], job["law"] == "planted", data)
    if job["solver"] == "sos":
        return time_ours(row, tiny, problem, job["device"])
    return time_peer(row, tiny, problem, job["solver"], job["memory"])


if __name__ == "__main__":
    with open(sys.argv[2], "w") as findings:
        for finding in perform(json.loads(sys.argv[1])):
            print(json.dumps(finding), file=findings, flush=True)
