"""PyTorch's errors and memory, on its CPU device and with a mock GPU."""

from fractions import Fraction

import numpy as np
import pytest

import sos
from sos.solvers.backend import backend_for
from sos.solvers.registry import SPLITTING
from sos.solvers.run import Given
from tests.families import instance, is_safe, optimum

torch = pytest.importorskip("torch")


def test_real_failures_become_numpys():
    backend = backend_for("torch-cpu")
    with pytest.raises(MemoryError), backend.numpy_errors():
        torch.empty(2**60, dtype=torch.int8)
    with pytest.raises(np.linalg.LinAlgError), backend.numpy_errors():
        torch.linalg.cholesky(-torch.eye(2))
    with pytest.raises(RuntimeError, match="size"), backend.numpy_errors():
        torch.ones(2) + torch.ones(3)


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (torch.cuda.OutOfMemoryError("Tried to allocate 2.00 GiB"), "Memory ran out"),
        (RuntimeError("CUDA error: out of memory"), "Memory ran out"),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), "Memory ran out"),
        (torch.linalg.LinAlgError("The algorithm failed to converge"), "rescale"),
        (RuntimeError("cusolver error: CUSOLVER_STATUS_EXECUTION_FAILED"), "rescale"),
    ],
)
def test_a_failure_keeps_what_was_proved(monkeypatch, error, advice):
    def prove_something_and_fail(attempt):
        sdp = attempt.sdp
        gram, multipliers = attempt.affine.nearest_gram(sdp.blocks.identity(), sdp.cost)
        attempt.prove(gram, multipliers, -attempt.least_eigenvalue(gram))
        raise error

    monkeypatch.setattr("sos.engine.plan.close_gap", prove_something_and_fail)
    monkeypatch.setattr("sos.engine.policy.suits_face", lambda *_: False)
    monkeypatch.setattr("sos.engine.plan.refine", lambda _: None)
    problem = instance("quadratic", 6, 0)
    result = sos.solve(problem, 4, device="torch-cpu")
    assert result.status == "bounded"
    assert advice in result.reason
    assert is_safe(problem, result.bound, optimum(problem, (-1, 1)))


@pytest.mark.parametrize("family", ["quadratic", "tensor-4"])
def test_no_matrix_and_no_list_of_moments_leaves_the_device_during_a_step(monkeypatch, family):
    backend, sizes = backend_for("torch-cpu"), []
    sdp = sos.relax(instance(family, 14, 0), 4).sdp
    run = SPLITTING.start(sdp, Given(backend))
    run.advance(0.1, iter([True] * 12 + [False]).__next__)  # just past a renewal of the metric
    fetch, send = backend.numpy, backend.array
    monkeypatch.setattr(backend, "numpy", lambda array: sizes.append(array.numel()) or fetch(array))
    monkeypatch.setattr(
        backend, "array", lambda array, single: sizes.append(array.size) or send(array, single)
    )
    for _ in range(3):
        run._step()
    assert 0 < max(sizes) <= sdp.blocks.row_count**2 // 4 and len(sdp.cost) not in sizes


def mock_gpu(monkeypatch, free, cached=0):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, 2**36))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda: 2**30 + cached)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda: 2**30)


def test_a_full_gpu_is_refused_before_anything_is_put_on_it(monkeypatch):
    mock_gpu(monkeypatch, free=2**27)
    with pytest.raises(sos.LimitError, match=r"GPU, which has 0\.1 GB free\. Use the device 'cpu'"):
        sos.solve(instance("quadratic", 40, 0), 4, device="cuda")


def test_pytorchs_cache_counts_as_free(monkeypatch):
    mock_gpu(monkeypatch, free=2**30, cached=2**31)
    backend_for("cuda").require_memory(3 * 2**30)
    with pytest.raises(sos.LimitError, match=r"3\.0 GB free"):
        backend_for("cuda").require_memory(3 * 2**30 + 1)


@pytest.mark.parametrize("sparsity", ["none", "correlative"])
def test_the_interior_point_method_runs_whatever_the_device(sparsity):
    problem = sos.Problem(minimize="x^4 - x^2 + (x - y)^2 + (y - z)^2")  # least at x^2 = 1/2
    result = sos.solve(problem, device="torch-cpu", sparsity=sparsity)
    assert any(step.method == "interior point" and step.iterations for step in result.steps)
    assert 0 <= Fraction(-1, 4) - result.bound < 1e-4
