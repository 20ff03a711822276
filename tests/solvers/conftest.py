import pytest

from sos.solvers.backend import backend_for


@pytest.fixture(params=["cpu", "torch-cpu"])
def device(request):
    if request.param != "cpu":
        pytest.importorskip("torch")
    return request.param


@pytest.fixture
def backend(device):
    return backend_for(device)
