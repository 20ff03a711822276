import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import sos
from sos.sweeps import backends

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def dask(tmp_path):
    """Starts `dask ...` commands on loopback, and ends them afterwards."""
    pytest.importorskip("distributed")
    started = []

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
        started.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def scheduler(dask, tmp_path, wait_for):
    file = tmp_path / "scheduler.json"
    process = dask("scheduler", "--port", "0", "--scheduler-file", file.name)
    wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    return json.loads(file.read_text())["address"], process


def test_a_cluster_that_loses_a_worker_gives_the_local_bounds(
    dask, scheduler, tmp_path, shift, wait_for, repeatable, monkeypatch
):
    address, scheduler_process = scheduler
    with monkeypatch.context() as patch, pytest.raises(sos.UnavailableError, match="has no worker"):
        patch.setattr(backends, "WORKER_SECONDS", 0.2)
        patch.setattr(backends, "CONNECT_SECONDS", 60)  # the scheduler may be slow on a busy machine
        sos.sweep("clique", 6, scheduler=address)

    workers = {
        process.pid: process
        for process in (dask("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(2))
    }
    marker = tmp_path / "marker"
    options = {"trouble": "hang once", "marker": str(marker), "trials": 1, "shift": 1}

    def while_a_cell_hangs(act):
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(sos.sweep, shift, range(3, 9), scheduler=address, **options)
            act(int(wait_for(lambda: marker.exists() and marker.read_text()).split()[1]))
            return running.result(timeout=60)

    remote = while_a_cell_hangs(lambda parent: workers[parent].kill())
    assert remote.statuses == {"bounded": 12}
    assert repeatable(remote.rows) == repeatable(sos.sweep(shift, range(3, 9), jobs=1, **options).rows)

    built_in = {"model": "clique", "n": 12, "degree": [2, 4], "trials": 1}
    assert repeatable(sos.sweep(scheduler=address, **built_in).rows) == repeatable(
        sos.sweep(jobs=1, **built_in).rows
    )

    marker.unlink()
    with pytest.raises(sos.UnavailableError, match="resume"):
        while_a_cell_hangs(lambda parent: scheduler_process.kill())


def test_a_port_that_does_not_answer_fails_quickly(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(backends, "CONNECT_SECONDS", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        start = time.monotonic()
        with pytest.raises(sos.UnavailableError, match="No Dask scheduler answers"):
            sos.sweep("clique", 6, out=tmp_path / "out", scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert time.monotonic() - start < 10
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(sos.UnavailableError, match=r"\[cluster\]"):
        sos.sweep("clique", 6, scheduler="")
