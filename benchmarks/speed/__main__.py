"""Time to a checked bound on every family, against other solvers in the same run.

Writes results.csv, table.md and times.png. The first two are brought up to date after every instance.
"""

import argparse
import secrets
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import psutil

from benchmarks.speed import report
from benchmarks.speed.peers import PEERS, is_installed
from benchmarks.speed.process import command_seconds, measure
from benchmarks.speed.report import Record
from benchmarks.speed.rows import CPU_ROWS, GPU_ROWS, ROWS
from sos.errors import SosError
from sos.files import write_atomically
from sos.solvers.backend import backend_for

_LEAST_PEER_CAP = 2.5  # long enough to tell whether a peer needs over 2 s


def read_arguments(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FOLDER")
    add("--rows", nargs="+", choices=[*ROWS, "commands"], help="default: all for the device")
    add("--sizes", nargs="+", type=int, metavar="N", help="in place of each row's own")
    add("--laws", nargs="+", choices=["null", "planted"], default=["null", "planted"])
    add("--seeds", type=int, default=5, help="instances of each size and law (default: 5)")
    add("--first-seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    add("--peers", nargs="*", choices=PEERS, help="default: all that are installed; none on a GPU")
    add("--peer-seeds", type=int, help="run peers on only the first so many seeds")
    add("--peer-multiple", type=float, help="stop a peer at this multiple of our time on the instance")
    add("--time-cap", type=float, default=300, metavar="SECONDS", help="of each run (default: 300)")
    half = psutil.virtual_memory().total / 2**31
    add("--memory-cap", type=float, default=half, metavar="GB", help="of each run (default: half of memory)")
    add("--data", type=Path, metavar="FOLDER", help="holds maxcut/G1.txt and the other public instances")
    add("--device", default="cpu", help="cpu or cuda")
    arguments = parser.parse_args(words)
    on_cpu = arguments.device == "cpu"
    arguments.rows = arguments.rows or ([*CPU_ROWS, "commands"] if on_cpu else list(GPU_ROWS))
    if arguments.peers is None:
        arguments.peers = [peer for peer in PEERS if on_cpu and is_installed(peer)]
    if missing := [peer for peer in arguments.peers if not is_installed(peer)]:
        parser.error(f"{missing[0]} is not installed. Install it, or leave it out of --peers.")
    if min(arguments.seeds, arguments.time_cap, arguments.memory_cap) <= 0 or arguments.first_seed < 0:
        parser.error("The number of seeds and the caps must be positive, and a seed at least 0.")
    try:
        backend_for(arguments.device)
    except SosError as error:
        parser.error(str(error))
    return arguments


class Benchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.memory = arguments, arguments.memory_cap * 2**30
        self.seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
        self.eigh_seconds = cache(self._eigh_seconds)

    def records(self) -> Iterator[Record]:
        for name in self.arguments.rows:
            if name == "commands":
                for command, times in command_seconds(len(self.seeds)).items():
                    yield from (Record(name, command, "", 0, "sos", "done", seconds) for seconds in times)
                continue
            for case, law in self._cases(name):
                yield from self._compare(name, case, law)

    def _cases(self, name: str) -> Iterator[tuple[str, str]]:
        row, data = ROWS[name], self.arguments.data
        for size in row.sizes and (self.arguments.sizes or row.sizes):
            yield from ((str(size), law) for law in (["null"] if row.is_loose else self.arguments.laws))
        for file in row.files:
            if data and (data / file).exists():
                yield file, "public"
            else:
                print(f"Skipped {file}: name its folder with --data.")

    def _compare(self, name: str, case: str, law: str) -> Iterator[Record]:
        arguments, peers = self.arguments, list(self.arguments.peers)
        for seed in self.seeds:
            ours = self._run(Record(name, case, law, seed, "sos", "failed"), arguments.time_cap)
            if ROWS[name].is_loose and ours.excess is not None and ours.excess <= 2 * ROWS[name].gap:
                print(f"Left out {name} {case}, seed {seed}: it is not loose.")
                continue
            yield replace(ours, eigh_seconds=ours.matrix_size and self.eigh_seconds(ours.matrix_size))
            cap = arguments.time_cap
            if arguments.peer_multiple and ours.seconds:
                cap = min(cap, max(_LEAST_PEER_CAP, arguments.peer_multiple * ours.seconds))
            for peer in list(peers) if seed in self.seeds[: arguments.peer_seeds] else ():
                theirs = self._run(Record(name, case, law, seed, peer, "failed"), cap)
                if theirs.status in ("skipped", "memory cap"):
                    peers.remove(peer)
                if theirs.value is not None and ours.value is not None:
                    theirs = replace(theirs, gap=abs(theirs.value - ours.value) / max(1, abs(ours.value)))
                yield theirs

    def _run(self, record: Record, cap: float) -> Record:
        data = self.arguments.data and str(self.arguments.data.resolve())
        job = vars(record) | {"data": data, "device": self.arguments.device}
        return replace(record, **measure(job, cap, self.memory))

    def _eigh_seconds(self, size: int) -> float:
        return measure({"solver": "eigh", "matrix_size": size}, 3600, self.memory)["seconds"]


def main(words: list[str] | None = None) -> int:
    """The exit status is 1 if one of our runs gave no bound that the checker accepted."""
    arguments = read_arguments(words)
    benchmark, out, records = Benchmark(arguments), arguments.out, []
    seeds = f"Medians over the seeds {benchmark.seeds[0]} to {benchmark.seeds[-1]}"
    if arguments.peers and arguments.peer_seeds:
        seeds += f" (for peers, the first {arguments.peer_seeds})"
    heading = f"{seeds}. Hardware: {report.hardware(arguments.device)}."
    print(heading, flush=True)
    out.mkdir(parents=True, exist_ok=True)
    try:
        for record in benchmark.records():
            records.append(record)
            seconds = record.seconds and f"{record.seconds:.3f} s"
            gap = record.gap and f"gap {record.gap:.0e}"
            shown = record.row, record.case, record.law, record.seed, record.solver, record.status
            print(*shown, *filter(None, (seconds, gap, record.note)), flush=True)
            report.write_csv(records, out / "results.csv")
            write_atomically(out / "table.md", report.markdown(records, heading))
    except KeyboardInterrupt:
        print("Interrupted; the runs so far are kept.")
    report.draw(records, out / "times.png")
    print(f"\n{report.markdown(records, heading)}")
    return int(any(len(group.finished) < len(group.ours) for group in report.summaries(records)))


if __name__ == "__main__":
    sys.exit(main())
