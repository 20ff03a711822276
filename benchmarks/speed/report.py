"""From measurements to a CSV file, Markdown tables and a plot of time against size."""

import csv
import io
import os
import platform
import re
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from pathlib import Path
from statistics import median

import psutil

from benchmarks.speed.rows import ROWS, Row
from sos.files import write_atomically
from sos.sweeps.summary import split

COMMAND_SECONDS = {"solve": 1.0, "verify": 0.5}
_COPIES, _BASE_MB = 25, 300
_STAGES = ("build", "solve", "search", "certify", "verify")


@dataclass(frozen=True)
class Record:
    """One process. A peer's `seconds` leave out `build_seconds`, which are spent in our code."""

    row: str
    case: str  # n, or a file
    law: str
    seed: int
    solver: str
    status: str
    seconds: float | None = None
    build_seconds: float | None = None
    solve_seconds: float | None = None
    search_seconds: float | None = None
    certify_seconds: float | None = None
    verify_seconds: float | None = None
    matrix_size: int | None = None
    eigh_seconds: float | None = None
    peak_mb: float | None = None
    value: float | None = None
    gap: float | None = None  # for a peer, the relative distance from our bound
    excess: float | None = None  # the relative distance from our bound to the best point
    accepted: bool | None = None
    note: str | None = None


@dataclass(frozen=True)
class Ratio:
    """The median over seeds of a peer's time over ours. If a run was capped, it is only a lower bound."""

    peer: str
    value: float
    seconds: float
    capped: bool

    def __str__(self) -> str:
        mark = "> " if self.capped else ""
        return f"{mark}{figure(self.seconds)} s ({mark}{figure(self.value)}x)"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(head: list[str], lines: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [head, ["---"] * len(head), *lines])


def hardware(device: str = "cpu") -> str:
    listing = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    parts = [
        model[1] if model else platform.machine(),
        f"{len(os.sched_getaffinity(0)) if listing.exists() else os.cpu_count()} cores",
        f"{psutil.virtual_memory().total / 2**30:.0f} GB",
    ]
    if device == "cuda":
        import torch

        parts += [torch.cuda.get_device_name(), f"PyTorch {torch.__version__}"]
    parts += [f"{name}={value}" for name, value in os.environ.items() if name.endswith("_NUM_THREADS")]
    packages = (f"{name} {version(name)}" for name in ("numpy", "scipy", "scs", "clarabel", "cvxpy"))
    return ", ".join([*parts, f"Python {platform.python_version()}", *packages])


class Summary:
    """The runs of one row, size and law."""

    def __init__(self, records: list[Record]) -> None:
        first = records[0]
        self.row: Row = ROWS[first.row]
        self.case, self.law = first.case, first.law
        self.runs = split(records, lambda record: record.solver)
        self.ours = self.runs["sos"]
        self.finished = [record for record in self.ours if record.accepted]
        self.size = int(self.case) if self.case.isdigit() else None
        instance = f"n = {self.size}, {self.law}" if self.size else Path(self.case).stem
        self.name = f"{self.row.title}, degree {self.row.degree}, {instance}"
        # A run without a checked bound within the gap counts as endless.
        self.times = {
            run.seed: run.seconds if run.accepted and run.gap <= self.row.gap else float("inf")
            for run in self.ours
        }
        self.seconds = median(self.times.values())

    def middle(self, column: str) -> float:
        return median(getattr(record, column) for record in self.finished)

    def ratio(self, peer: str) -> Ratio | None:
        timed = [run for run in self.runs.get(peer, ()) if run.status in ("solved", "time cap")]
        if not timed:
            return None
        value = median(run.seconds / self.times[run.seed] for run in timed)
        capped = any(run.status == "time cap" for run in timed)
        return Ratio(peer, value, median(run.seconds for run in timed), capped)

    def best_peer(self, among: str | None = None) -> Ratio | None:
        ratios = filter(None, map(self.ratio, [among] if among else self.runs))
        return min(ratios, key=lambda ratio: (ratio.value, ratio.seconds, ratio.capped), default=None)

    def targets(self) -> list[tuple[str, str]]:
        row, verdicts = self.row, []
        if row.eighs:
            met = self.seconds <= row.eighs * self.middle("eigh_seconds")
            verdicts.append((f"{row.eighs} eighs", _met(met)))
        if self.case in row.seconds:
            verdicts.append((f"{row.seconds[self.case]} s", _met(self.seconds <= row.seconds[self.case])))
        if row.speedup and self.size in (row.speedup_sizes or [self.size]):
            verdicts.append((f"{row.speedup}x {row.rival or 'the best peer'}", self._speedup_verdict()))
        return verdicts

    def _speedup_verdict(self) -> str:
        ratio = self.best_peer(self.row.rival)
        if ratio is None:
            return "no peer ran"
        if ratio.value >= self.row.speedup:
            return "met"
        if ratio.capped and ratio.value:
            return "undecided"
        return f"peer under {self.row.peer_floor} s" if ratio.seconds <= self.row.peer_floor else _met(False)

    def speed_cells(self) -> list[str]:
        checked = f"{len(self.finished)}/{len(self.ours)}"
        if not self.finished:
            return [self.name, "", self.ours[0].status, "", "", checked, "", _met(False)]
        best = self.best_peer()
        return [
            self.name,
            f"{self.middle('matrix_size'):.0f}",
            figure(self.seconds),
            figure(self.seconds / self.middle("eigh_seconds")),
            f"{max(run.gap for run in self.finished):.0e}",
            checked,
            f"{best.peer} {best}" if best else "",
            "; ".join(f"{target}: {verdict}" for target, verdict in self.targets()),
        ]

    def resource_cells(self) -> list[str]:
        worst = max(self.finished, key=lambda run: run.peak_mb - _COPIES * _copy_mb(run))
        copies = max(0, worst.peak_mb - _BASE_MB) / _copy_mb(worst)
        stages = (f"{self.middle(f'{stage}_seconds'):.3f}" for stage in _STAGES)
        return [self.name, *stages, figure(worst.peak_mb), f"{copies:.1f}", _met(copies <= _COPIES)]

    def peer_cell(self, peer: str) -> str:
        return str(self.ratio(peer) or (self.runs[peer][0].status if peer in self.runs else ""))


def _copy_mb(record: Record) -> float:
    return 8 * record.matrix_size**2 / 2**20


def _met(met: bool) -> str:
    return "met" if met else "**missed**"


def summaries(records: list[Record]) -> list[Summary]:
    solves = [record for record in records if record.row in ROWS]
    return [Summary(runs) for runs in split(solves, lambda run: (run.row, run.case, run.law)).values()]


def markdown(records: list[Record], heading: str) -> str:
    groups, parts = summaries(records), [heading + "\n"]
    if groups:
        head = ["Work", "Matrix", "Seconds", "Eighs", "Worst gap", "Checked", "Best peer", "Target"]
        parts.append(table(head, [group.speed_cells() for group in groups]))
        head = ["Work", *(f"{stage.title()}, s" for stage in _STAGES), "Peak MB"]
        head += [f"Copies past {_BASE_MB} MB", f"At most {_COPIES}"]
        parts.append(table(head, [group.resource_cells() for group in groups if group.finished]))
    if peers := list(dict.fromkeys(peer for group in groups for peer in group.runs if peer != "sos")):
        parts.append(
            table(["Work", *peers], [[group.name, *map(group.peer_cell, peers)] for group in groups])
        )
        parts.append(
            "A peer's time leaves out building the reduced SDP. `>` marks a peer stopped at its cap.\n"
        )
    lines = []
    for name, limit in COMMAND_SECONDS.items():
        if times := [run.seconds for run in records if (run.row, run.case) == ("commands", name)]:
            lines.append(
                [f"`sos {name}`", figure(median(times)), f"{limit} s: {_met(median(times) <= limit)}"]
            )
    if lines:
        parts.append(table(["Whole process, tiny problem", "Seconds", "Target"], lines))
    return "\n".join(parts)


def write_csv(records: list[Record], path: Path) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, [field.name for field in fields(Record)])
    writer.writeheader()
    writer.writerows(map(asdict, records))
    write_atomically(path, text.getvalue())


def draw(records: list[Record], path: Path) -> None:
    from sos.sweeps.drawing import panels, save, scale

    groups = [group for group in summaries(records) if group.finished]
    if not groups:
        return
    by_row = split(groups, lambda group: f"{group.row.title}, degree {group.row.degree}")
    solvers = list(dict.fromkeys(solver for group in groups for solver in group.runs))
    picture, grid = panels(len(by_row), "Median time: sos to a checked bound, peers to an unchecked float")
    for axes, (title, members) in zip(grid, by_row.items(), strict=True):
        for law, series in split(members, lambda group: group.law).items():
            style = {
                "linestyle": {"null": "-", "planted": "--"}.get(law, "none"),
                "marker": "o",
                "markersize": 4,
            }
            for place, solver in enumerate(solvers):
                points = [point for group in series if (point := _point(group, solver))]
                if points:
                    sizes, times, _ = zip(*points, strict=True)
                    label = f"{solver}, planted" if law == "planted" else solver
                    axes.plot(sizes, times, color=f"C{place}", label=label, **style)
                for size, seconds, _ in filter(lambda point: point[2], points):
                    axes.plot(size, seconds, "k^", fillstyle="none", markersize=9, label="stopped at its cap")
        axes.set_title(title, fontsize="medium")
        scale(axes, "x", "size of the moment matrix", True)
        scale(axes, "y", "seconds", True)
    save(picture, path)


def _point(group: Summary, solver: str) -> tuple[float, float, bool] | None:
    if solver == "sos":
        return group.middle("matrix_size"), group.seconds, False
    ratio = group.ratio(solver)
    return ratio and (group.middle("matrix_size"), ratio.seconds, ratio.capped)
