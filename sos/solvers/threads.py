"""NumPy and SciPy each bring a BLAS whose idle threads spin, so alternating between them is very slow."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache

import scipy.linalg  # noqa: F401  # loads SciPy's BLAS, so that it is found
from threadpoolctl import ThreadpoolController

from sos.solvers.shared import Shared

_allowed: ContextVar[dict[str, int]] = ContextVar("allowed")  # threads by library, as the caller had them


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _set_threads(counts: dict[str, int]) -> None:
    for pool in _pools().lib_controllers:
        pool.set_num_threads(counts[pool.filepath])


_before_any_solve = Shared(
    lambda: nullcontext({pool.filepath: pool.num_threads for pool in _pools().lib_controllers})
)


@contextmanager
def _restoring_threads() -> Iterator[dict[str, int]]:
    """Gives the caller's thread counts. The pools themselves may show those of a solve on another thread."""
    with _before_any_solve as original:
        outer = _allowed.get(original)
        token = _allowed.set(outer)
        try:
            yield outer
        finally:
            _allowed.reset(token)
            _set_threads(outer)


@contextmanager
def one_thread() -> Iterator[None]:
    with _restoring_threads() as outer:
        _allowed.set(dict.fromkeys(outer, 1))
        _set_threads(_allowed.get())
        yield


@contextmanager
def numpy_threads_only() -> Iterator[None]:
    """Inside, only the BLAS that came with NumPy has threads. If NumPy shares one, nothing changes."""
    with _restoring_threads() as allowed:
        if own := [path for path in allowed if "numpy.libs" in path or "/numpy/" in path]:
            _set_threads({path: count if path in own else 1 for path, count in allowed.items()})
        yield
