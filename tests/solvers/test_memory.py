"""Free memory under control groups, as files in a folder, and under `ulimit`."""

import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

import sos
from sos import memory
from tests.families import instance

GB = 2**30
NO_LIMIT_V1 = 9223372036854771712


def v1(path, limit, usage, cache=0):
    folder = f"sys/fs/cgroup/memory/{path}"
    return {
        f"{folder}/memory.limit_in_bytes": limit,
        f"{folder}/memory.usage_in_bytes": usage,
        f"{folder}/memory.stat": f"inactive_file 7\ntotal_active_file {cache}\ntotal_inactive_file {cache}",
    }


def v2(path, limit, usage, cache=0, high="max"):
    folder = f"sys/fs/cgroup/{path}"
    return {
        f"{folder}/memory.max": limit,
        f"{folder}/memory.high": high,
        f"{folder}/memory.current": usage,
        f"{folder}/memory.stat": f"shmem 7\nactive_file {cache}\ninactive_file {cache}",
    }


@pytest.fixture
def host(monkeypatch, tmp_path):
    """Call this to be on a host with 50 GB free, in these groups."""

    def arrange(groups, files):
        for name, content in ({"proc/self/cgroup": groups} | files if groups else {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        monkeypatch.setattr(memory, "ROOT", tmp_path)
        monkeypatch.setattr(memory, "sys", SimpleNamespace(platform="win32"))
        monkeypatch.setitem(sys.modules, "resource", None)
        monkeypatch.setattr(
            psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GB, available=50 * GB)
        )

    return arrange


HOSTS = {
    "no control groups": (None, {}, 50),
    "no limit": ("0::/user", v2("user", "max", GB), 50),
    "no limit, version 1": ("4:memory:/", v1("", NO_LIMIT_V1, 60 * GB), 50),
    "a limit above what the host has free": ("0::/", v2("", 60 * GB, GB), 50),
    "Docker": ("0::/", v2("", 4 * GB, GB), 3),
    "Docker, version 1": ("5:cpu:/other\n4:memory:/docker/abc\n0::/", v1("", 4 * GB, GB), 3),
    "page cache": ("0::/", v2("", 8 * GB, 7 * GB, cache=2 * GB), 5),
    "page cache, version 1": ("4:cpu,memory:/", v1("", 8 * GB, 7 * GB, cache=2 * GB), 5),
    "Slurm": (
        "0::/job/step/task",
        v2("job", 8 * GB, 6 * GB) | v2("job/step", 4 * GB, GB) | v2("job/step/task", "max", GB),
        2,
    ),
    "Slurm, version 1": ("4:memory:/job/task", v1("job", 8 * GB, GB) | v1("job/task", NO_LIMIT_V1, GB), 7),
    "throttled": ("0::/unit", v2("unit", 8 * GB, GB, high=2 * GB), 1),
    "over the limit": ("0::/unit", v2("unit", "max", 3 * GB, high=2 * GB), 0),
    "unreadable": ("nonsense", v2("", 4 * GB, GB), 50),
}


@pytest.mark.parametrize("name", HOSTS)
def test_the_tightest_limit_counts(host, name):
    groups, files, gigabytes = HOSTS[name]
    host(groups, files)
    assert memory.available_memory() == gigabytes * GB


def test_a_relaxation_past_the_limit_is_refused(host):
    host("0::/", v2("", 2 * GB, GB))
    with pytest.raises(sos.LimitError, match=r"1\.1 GB of memory.*Degree 2 fits"):
        sos.relax(instance("quadratic", 90, 0), 4)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_what_ulimit_leaves_can_be_allocated_and_no_more(kind):
    script = f"""
import resource
from sos.memory import available_memory
resource.setrlimit(resource.{kind}, (2**28, 2**28))
held = bytes(2**26)
free = available_memory()
bytes(free - 2**23)
try:
    bytes(free + 2**23)
except MemoryError:
    print("refused")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "refused\n"
