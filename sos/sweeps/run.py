"""`sos.sweep`: run the cells of a grid that its folder lacks, then write the tables and plots."""

import dataclasses
import inspect
import math
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
from tqdm import tqdm

from sos.algebra.numbers import is_number
from sos.engine.options import Options
from sos.errors import InputError
from sos.files import PathLike
from sos.planted.catalogue import model_class
from sos.planted.decisions import require_switch
from sos.planted.model import Model
from sos.planted.parameters import require_count
from sos.sweeps.backends import Replies, connect, run_locally, run_on_cluster
from sos.sweeps.folder import Folder, open_folder
from sos.sweeps.grid import Cell, Settings, make_cells
from sos.sweeps.ownership import PLOTS, SIZE_PLOT
from sos.sweeps.record import COVERED
from sos.sweeps.summary import Group
from sos.sweeps.tables import COLUMNS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TABLE_SECONDS = 2  # the least time between two rewrites of results.csv


@dataclass(frozen=True, eq=False)
class Sweep:
    """All the cells of a folder, those of earlier runs included."""

    rows: list[dict[str, Any]]  # of results.csv
    groups: list[Group]
    ran: int  # how many cells this call ran
    plots: list[Path]  # the PNG files; a PDF and an SVG lie beside each
    skipped: list[Path]  # the PDF and SVG files that were not written, as the user's own have their names

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """The plots by name, such as "bound". They need no folder, and are made when first asked for."""
        from sos.sweeps.plots import figures

        return dict(figures(self.groups))

    @property
    def summary(self) -> list[dict[str, Any]]:
        """The rows of summary.csv."""
        return [group.to_row() for group in self.groups]

    @property
    def statuses(self) -> Counter[str]:
        return Counter(row["status"] for row in self.rows)

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in self.statuses.most_common())
        skipped = "".join(f"; {path.name} is your own file and was not drawn" for path in self.skipped)
        return f"<Sweep of {len(self.rows)} cells: {counts}{skipped}>"


def sweep(
    model: str | type[Model],
    n: Any,
    degree: Any = None,
    *,
    max_size: Any = None,
    out: PathLike | None = None,
    trials: int = 5,
    seed: int = 0,
    methods: Any = "sos",
    planted: Any = (False, True),
    variant: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    memory_limit: float | None = None,
    certificates: bool = False,
    retry: bool = False,
    solver: str = "auto",
    gap: float = 1e-4,
    empirical_cutoff: bool = False,
    plots: bool = True,
    progress: bool | None = None,
    **parameters: Any,
) -> Sweep:
    """Run each method on null and planted instances over a grid. Calling it again resumes or extends it.

    `n`, `degree`, `max_size`, `methods`, `planted` and the model's parameters each take one value or several.

    Args:
        model: a built-in model's name, or a subclass of `sos.planted.Model`.
        out: the folder for the tables, plots and certificates. Without it nothing is kept.
        jobs: local processes, by default one for each core. Results do not depend on it.
        scheduler: the address of a Dask scheduler, to run there instead.
        time_limit: seconds for each cell.
        memory_limit: gigabytes for each cell's process.
        retry: run again the cells that hit a limit or failed. The limits may then differ from before.
        empirical_cutoff: judge SoS by the baselines' test, with its bound as the statistic. That proves
            nothing. The cells are the same either way, so a finished folder can change it.
        progress: whether to show a bar; by default, on a terminal.
    """
    kind = model_class(model, variant)
    reserved = {*COLUMNS, *inspect.signature(sweep).parameters} - {"n"}
    if clash := reserved & {field.name for field in dataclasses.fields(kind)}:
        raise InputError(f"The model's parameter {min(clash)!r} is a name that sweeps use. Rename it.")
    cells = make_cells(kind, n, parameters, degree, methods, planted, trials, max_size)
    empirical_cutoff = require_switch(empirical_cutoff, "empirical_cutoff")
    if empirical_cutoff and len({cell.planted for cell in cells}) < 2:
        raise InputError(
            "The empirical cutoff compares planted trials with null ones, so it needs both. "
            "Leave out planted= (--only)."
        )
    Options(solver, gap=gap, time_limit=time_limit)  # refuses what each cell's solve would
    if memory_limit is not None and not (is_number(memory_limit) and memory_limit > 0):
        raise InputError(f"The memory limit must be a positive number of gigabytes, not {memory_limit!r}.")
    limits = (
        None if limit in (None, math.inf) else float(limit or 0) for limit in (time_limit, memory_limit)
    )
    settings = Settings(
        kind.title(), require_count(seed, "The seed"), solver, float(gap), bool(certificates), *limits
    )
    workers = joblib.cpu_count() if jobs is None else require_count(jobs, "jobs", 1)
    if scheduler is not None and jobs is not None:
        raise InputError("jobs counts local processes, and a scheduler has its own workers. Give only one.")
    if out is None and certificates:
        raise InputError("Certificates need a folder to be kept in. Pass out=FOLDER.")

    with ExitStack() as stack:
        client = None if scheduler is None else stack.enter_context(closing(connect(scheduler)))
        path = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
        plots = plots and out is not None
        names = [*PLOTS, *[SIZE_PLOT] * any(cell.max_size for cell in cells)] if plots else []
        folder = stack.enter_context(open_folder(path, kind, settings, retry, names))
        waiting = folder.rows.waiting(cells, retry)
        replies = (
            run_on_cluster(waiting, settings, client) if client else run_locally(waiting, settings, workers)
        )
        hidden = None if progress is None else not progress
        with tqdm(
            total=len(cells), initial=len(cells) - len(waiting), unit="cell", disable=hidden, leave=False
        ) as bar:
            rows, ran = _collect(replies, folder, cells, bar)
        result = Sweep(rows, folder.groups(empirical_cutoff), ran, [], [])
        folder.write_table("summary.csv", result.summary)
        if plots:
            from sos.sweeps.plots import draw_all

            drawn, skipped = draw_all(result.groups, folder.path)
            result = dataclasses.replace(result, plots=drawn, skipped=skipped)
    return result


def _collect(
    replies: Replies, folder: Folder, cells: list[Cell], bar: Any
) -> tuple[list[dict[str, Any]], int]:
    """Keep and count the replies. However the loop ends, results.csv then holds all that is finished."""
    due, ran = 0.0, 0
    try:
        with closing(replies):
            for cell, reply in replies:
                folder.add(cell, reply)
                ran += reply.outcome.status != COVERED
                bar.set_postfix(n=cell.model.n, refresh=False)
                bar.update()
                if (start := time.monotonic()) > due:
                    folder.write_results()
                    due = start + max(_TABLE_SECONDS, 20 * (time.monotonic() - start))
        folder.add_settings(cells)
    finally:
        rows = folder.write_results()
    return rows, ran
