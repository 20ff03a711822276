"""Whether limits hold: every family at sizes from tiny to refused, each solve in its own process.

python -m benchmarks.limits [--only tensor cycle:41] [--limits 1 5:1] [--cpu-clock]

A result is due within 1.25 T + 2 seconds, and above 3,000 rows one eigendecomposition later. Peak memory
is due to stay within the limit, and within 1.5 times the estimate plus 300 MB. Each is shown as a share of
what is allowed, and an overrun with the calls that were under way.
"""

import argparse
import math
import multiprocessing
import sys
import threading
import time
import traceback
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import sos
from benchmarks.families import FAMILIES
from benchmarks.speed.report import hardware, table
from sos.budget import GB, Budget
from sos.errors import LimitError

_LARGE_ROWS = 3000
_PATIENCE = 4  # times what is allowed, after which a solve is given up
_INTERVAL = 0.01  # seconds between looks at a solve


@dataclass(frozen=True)
class Case:
    family: str
    size: int
    seconds: float
    gigabytes: float | None
    cpu_clock: bool

    @property
    def due(self) -> float:
        return 1.25 * self.seconds + 2


@dataclass
class Usage:
    status: str = "given up"
    seconds: float = 0
    peak: float = 0
    estimate: float = math.inf
    rows: int = 0
    extra_seconds: float = 0
    late_calls: Counter = field(default_factory=Counter)  # seconds spent in each after the time limit
    peak_calls: str = ""


def _calls(thread: int) -> str:
    stack = traceback.StackSummary.extract(
        traceback.walk_stack(sys._current_frames()[thread]), lookup_lines=False
    )
    own = [frame for frame in stack if Path(frame.filename).is_relative_to(Path(sos.__file__).parent)]
    return " < ".join(f"{Path(frame.filename).stem}.{frame.name}" for frame in own[:6])


def _watch(case: Case, usage: Usage, done: threading.Event, outbox) -> None:
    process, main = psutil.Process(), threading.main_thread().ident
    start = time.monotonic()
    usage.peak = process.memory_info().rss  # a refusal can come before the first look
    while not done.wait(_INTERVAL):
        before, usage.seconds = usage.seconds, time.monotonic() - start
        if usage.seconds > case.seconds:
            usage.late_calls[_calls(main)] += usage.seconds - before
        if (used := process.memory_info().rss) > usage.peak:
            usage.peak, usage.peak_calls = used, _calls(main)
        if usage.seconds > _PATIENCE * case.due or used > psutil.virtual_memory().total / 3:
            outbox.send(usage)
            return


def _solve(case: Case, outbox) -> None:
    if case.cpu_clock:
        time.monotonic = time.process_time
        threadpool_limits(1)
    family, usage, done = FAMILIES[case.family], Usage(), threading.Event()
    problem, solve = family.problem(case.size), sos.solve  # so that imports are not timed
    watcher = threading.Thread(target=_watch, args=(case, usage, done, outbox), daemon=True)
    outbox.send("loaded")
    watcher.start()
    start = time.monotonic()
    try:
        result = solve(problem, family.degree, time_limit=case.seconds, memory_limit=case.gigabytes)
    except LimitError:
        result = None
    seconds = time.monotonic() - start
    done.set()
    watcher.join()
    usage.seconds, usage.status = seconds, result.status if result else "refused"
    if result:
        try:
            with Budget(case.due).running():
                relaxation = sos.relax(problem, family.degree)
        except LimitError:  # a cheaper proof has answered
            pass
        else:
            usage.estimate, usage.rows = relaxation.memory_bytes, relaxation.matrix_size
    if usage.rows > _LARGE_ROWS and seconds > case.due:
        start = time.monotonic()
        np.linalg.eigh(np.random.default_rng(0).standard_normal((1000, 1000)))
        usage.extra_seconds = (time.monotonic() - start) * (usage.rows / 1000) ** 3
    outbox.send(usage)


def measure(case: Case) -> Usage:
    context = multiprocessing.get_context("spawn")
    inbox, outbox = context.Pipe(duplex=False)
    child = context.Process(target=_solve, args=(case, outbox))
    child.start()
    outbox.close()
    try:
        inbox.recv()
        wait = 3 * _PATIENCE * case.due  # a call that holds the interpreter stops the watcher too
        return inbox.recv() if inbox.poll(wait) else Usage(seconds=wait)
    except EOFError:
        return Usage("crashed", math.inf)
    finally:
        child.kill()
        child.join()


def shares(case: Case, usage: Usage) -> dict[str, float]:
    return {
        "time": usage.seconds / (case.due + usage.extra_seconds),
        "memory limit": usage.peak / (case.gigabytes or math.inf) / GB,
        "memory estimate": usage.peak / (1.5 * usage.estimate + 0.3 * GB),
    }


def cases(arguments: argparse.Namespace) -> list[Case]:
    listed = []
    for choice in arguments.only:
        name, _, chosen = choice.partition(":")
        for size in map(int, chosen.split(",")) if chosen else FAMILIES[name].sizes:
            for limit in arguments.limits:
                seconds, _, memory = limit.partition(":")
                gigabytes = float(memory) if memory else None
                listed.append(Case(name, size, float(seconds), gigabytes, arguments.cpu_clock))
    return listed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", default=list(FAMILIES), metavar="FAMILY[:SIZES]")
    parser.add_argument("--limits", nargs="+", default=["1", "5:1"], metavar="SECONDS[:GB]")
    parser.add_argument("--cpu-clock", action="store_true", help="one thread's own time, for a busy machine")
    arguments = parser.parse_args()
    if unknown := {choice.partition(":")[0] for choice in arguments.only} - set(FAMILIES):
        parser.error(f"unknown family {unknown.pop()}; choose from {', '.join(FAMILIES)}")
    head = ["Family", "Size", "Rows", "Limits", "Status", "Seconds", "Peak, MB", "Estimate, MB"]
    head += ["Share of time", "Of the limit", "Of the estimate's allowance"]
    print(f"Hardware: {hardware()}.\n\n{table(head, [])}", end="")
    worst, notes = {}, []
    for case in cases(arguments):
        usage = measure(case)
        limits = f"{case.seconds:g} s" + (f", {case.gigabytes:g} GB" if case.gigabytes else "")
        name, used = f"{case.family} {case.size} under {limits}", shares(case, usage)
        cells = [case.family, case.size, usage.rows or "", limits, usage.status, f"{usage.seconds:.1f}"]
        cells += [f"{size / 1e6:.0f}" if size < math.inf else "" for size in (usage.peak, usage.estimate)]
        cells += [f"**{share:.2f}**" if share > 1 else f"{share:.2f}" for share in used.values()]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
        for kind, share in used.items():
            worst[kind] = max(worst.get(kind, (0, "")), (share, name))
        if used.pop("time") > 1:
            notes += [f"{name}: {late:.1f} s in {calls}" for calls, late in usage.late_calls.most_common(3)]
        if max(used.values()) > 1:
            notes.append(f"{name}: peak in {usage.peak_calls}")
    print("", *(f"Worst {kind}: {share:.2f}, {name}." for kind, (share, name) in worst.items()), sep="\n")
    print("", *notes, sep="\n")
    return int(max(worst.values())[0] > 1)


if __name__ == "__main__":
    sys.exit(main())
