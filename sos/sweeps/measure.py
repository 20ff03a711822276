"""The worker's side: a process that measures one cell after another until its input closes."""

import os
import pickle
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import sos
from sos.errors import LimitError, SosError, UnavailableError
from sos.planted import Clique, Instance, distinguish, run_baseline
from sos.planted.decisions import pseudo_overlap
from sos.problems.parts import require_terms
from sos.sweeps.grid import Cell, Settings
from sos.sweeps.record import COVERED, Outcome, Reply
from sos.text import printable

STARTED = "started"
_REPORTED = ("status", "reason", "bound", "pseudo_value", "estimate", "best_value", "matrix_size", "seconds")


def measure(cell: Cell, settings: Settings, send: Callable[[Any], None]) -> Reply:
    if cell.method == "sos":
        require_terms(round(cell.model.terms()), "The problem")
    instance = cell.model.sample(cell.seed(settings.seed), cell.planted)
    if cell.method == "sos" and isinstance(instance.problem, sos.Problem):  # `solve` refuses anything else
        send(default := instance.problem.least_degree)  # now, since the solve may never return
        if default in cell.covered:
            return Reply(Outcome(status=COVERED))
    reply = _by_sos(instance, cell, settings) if cell.method == "sos" else _by_baseline(instance, cell)
    outcome, limit = reply.outcome, settings.time_limit
    if limit is not None and ((outcome.seconds or 0) >= limit or "time limit" in outcome.reason):
        outcome.status = "time_limit"
        # More time might have refuted it, unless a pseudo-expectation already reaches the threshold.
        ends = outcome.bound, outcome.pseudo_value, outcome.threshold
        if outcome.says_planted and ends[0] is not None and not _on_one_side(*ends):
            outcome.says_planted = None
    return reply


def _on_one_side(bound: Any, pseudo_value: Any, threshold: Any) -> bool:
    return pseudo_value is not None and (bound - threshold) * (pseudo_value - threshold) >= 0


def _by_baseline(instance: Instance, cell: Cell) -> Reply:
    start = time.perf_counter()
    statistic, estimate = run_baseline(instance, cell.method, cell.degree)
    seconds = time.perf_counter() - start
    return Reply(
        Outcome(status="computed", statistic=statistic, overlap=instance.overlap(estimate), seconds=seconds)
    )


def _by_sos(instance: Instance, cell: Cell, settings: Settings) -> Reply:
    decision = distinguish(
        instance,
        degree=cell.degree,
        max_size=cell.max_size,
        solver=settings.solver,
        gap=settings.gap,
        time_limit=settings.time_limit,
    )
    result, reported = decision.result, decision.result.to_dict()
    outcome = Outcome(
        threshold=decision.threshold,
        says_planted=decision.planted,
        overlap=decision.overlap,
        pseudo_overlap=pseudo_overlap(instance, result.solver_moments or result.pseudo_expectation),
        **{key: reported[key] for key in _REPORTED},
    )
    kept = {
        key: getattr(result, key) for key in ("certificate", "pseudo_certificate") if settings.certificates
    }
    return Reply(outcome, {key: _as_bytes(item) for key, item in kept.items() if item is not None})


def _as_bytes(certificate: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        certificate.save(path := Path(folder, "certificate.json"))
        return path.read_bytes()


@cache
def _warm_up(method: str) -> None:
    """Load the libraries now, so that the first cell's time does not include them."""
    import scipy.sparse.linalg
    import scipy.special  # noqa: F401

    if method == "sos":
        sos.solve(Clique(6).sample().problem)


def _answer(task: bytes, send: Callable[[Any], None]) -> Reply | UnavailableError:
    try:
        cell, settings = pickle.loads(task)
        _warm_up(cell.method)
        send(STARTED)
        return measure(cell, settings, send)
    except UnavailableError as error:  # no other cell would fare better
        return error
    except MemoryError:
        return Reply(Outcome(status="memory_limit", reason="The system refused more memory."))
    except SosError as error:
        return Reply(
            Outcome(status="too_large" if isinstance(error, LimitError) else "refused", reason=str(error))
        )
    except Exception as error:  # the model may be the user's own code
        return Reply(Outcome(status="error", reason=printable(f"{type(error).__name__}: {error}")))


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # what a model reads or prints must not touch the pipes
    os.dup2(2, 1)
    tasks: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                tasks.put(pickle.load(requests))
        finally:
            os._exit(0)  # the sweep has gone, even if by kill -9, so stop in mid-cell

    def send(message: Any) -> None:
        sys.stdout.flush()
        replies.write(pickle.dumps(message))
        replies.flush()

    threading.Thread(target=listen, daemon=True).start()
    while True:
        send(_answer(tasks.get(), send))
