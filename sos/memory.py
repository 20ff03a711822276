"""How much more memory this process may use. psutil loads on first use, as `sos verify` never needs it."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path("/")


@dataclass(frozen=True)
class _Controller:
    """The file names of one version of Linux's control groups."""

    mount: str
    limits: tuple[str, ...]
    usage: str
    reclaimable: tuple[str, ...]  # rows of memory.stat; the kernel drops such caches before it kills


_CONTROLLERS = {  # by the name in /proc/self/cgroup, which is empty for version 2
    "memory": _Controller(
        "sys/fs/cgroup/memory",
        ("memory.limit_in_bytes",),
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
    "": _Controller(
        "sys/fs/cgroup",
        ("memory.max", "memory.high"),
        "memory.current",
        ("active_file", "inactive_file", "slab_reclaimable"),
    ),
}


def available_memory() -> int:
    """In bytes: the least that the host, any control group (Docker, Slurm) and `ulimit` leave."""
    import psutil

    host = psutil.virtual_memory()
    return max(0, min([host.available, *_left_by_groups(host.total), *_left_by_ulimit()]))


def resident_memory() -> int:
    import psutil

    return psutil.Process().memory_info().rss


def _left_by_groups(host_total: int) -> Iterator[int]:
    for limit_file, controller in _limit_files(ROOT):
        with suppress(OSError, ValueError):  # "max" stands for no limit
            if (limit := int(limit_file.read_bytes())) < host_total:
                usage = int(limit_file.with_name(controller.usage).read_bytes())
                rows = map(str.split, limit_file.with_name("memory.stat").read_text("ascii").splitlines())
                yield limit - usage + sum(int(size) for name, size in rows if name in controller.reclaimable)


@cache
def _limit_files(root: Path) -> list[tuple[Path, _Controller]]:
    """Of this process's group and all above it. A container may show its own group as the topmost."""
    files = []
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text("utf-8").splitlines():
            _, names, path = line.split(":", 2)
            group = Path(path.lstrip("/"))
            for controller in filter(None, map(_CONTROLLERS.get, names.split(","))):
                folders = (root / controller.mount / each for each in (group, *group.parents))
                files += [(folder / name, controller) for folder in folders for name in controller.limits]
        return [(file, controller) for file, controller in files if file.exists()]
    return []


def _left_by_ulimit() -> Iterator[int]:
    if sys.platform == "linux":  # macOS does not enforce these limits, and Windows has none
        import resource

        import psutil

        for kind, used in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - getattr(psutil.Process().memory_info(), used)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes millions of objects and no cycles, which the collector would scan in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
