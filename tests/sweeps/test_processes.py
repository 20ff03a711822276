"""Workers as Windows starts them: behind a launcher, and with no sessions."""

import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

import sos
from sos.sweeps import processes


@pytest.fixture
def launcher(tmp_path, monkeypatch):
    """An interpreter that runs the real one as its child, on the same pipes."""
    script = tmp_path / "python"
    script.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    script.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(script))


@pytest.mark.usefixtures("launcher")
def test_memory_behind_a_launcher_counts(shift):
    options = {"trouble": "hoard", "methods": "mean", "trials": 1, "planted": False, "jobs": 1}
    result = sos.sweep(shift, [4, 5], memory_limit=0.3, time_limit=20, **options)
    assert [row["status"] for row in result.rows] == ["memory_limit", "computed"]
    assert result.rows[0]["memory_mb"] > 300


@pytest.mark.usefixtures("launcher")
def test_the_child_of_a_launcher_is_killed_with_it():
    code = "import os, time; print(os.getpid(), flush=True); time.sleep(60); print('survived')"
    tree = processes.ProcessTree([sys.executable, "-c", code], {})
    with tree.root as root:
        assert psutil.Process(int(root.stdout.readline())).ppid() == root.pid
        tree.kill()
        assert root.stdout.read() == b""


def test_on_windows_a_worker_gets_its_own_process_group(monkeypatch):
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(subprocess, "Popen", lambda command, **options: options)
    assert processes.ProcessTree(["python"], {}).root["creationflags"] == 0x200
