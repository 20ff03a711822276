"""`sos sweep`: a model over sizes, degrees and parameters."""

import argparse
import sys
from typing import Any

from sos.cli import INTERRUPTED, UNKNOWN
from sos.cli.models import add_model_arguments, given_parameters
from sos.errors import InputError
from sos.planted import MODELS
from sos.sweeps import words
from sos.sweeps.record import ANSWERS
from sos.sweeps.run import Sweep, sweep
from sos.sweeps.summary import split
from sos.text import printable

_TABLE_ROWS = 40
_PASSED_ON = (
    "max_size",
    "out",
    "trials",
    "seed",
    "variant",
    "jobs",
    "scheduler",
    "time_limit",
    "memory_limit",
    "certificates",
    "retry",
    "solver",
    "gap",
    "empirical_cutoff",
)


def _values(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _whole_numbers(text: str) -> list[int]:
    try:
        return [int(part) for part in _values(text)]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of whole numbers like 2,4") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL -n 10,15,20 [--degree 2,4] [--trials T] [options] --out FOLDER"
    add_model_arguments(parser, several=True)
    baselines = ", ".join(dict.fromkeys(name for kind in MODELS for name in kind.baselines))
    add = parser.add_argument
    add(
        "-o",
        "--out",
        required=True,
        metavar="FOLDER",
        help="for the results; use it again to resume or extend",
    )
    add("--degree", type=_whole_numbers, metavar="D", help="degrees, like 2,4 (default: the least that fits)")
    add(
        "--max-size", type=_whole_numbers, metavar="N", help="limits on the rows of a block, like 100,200,400"
    )
    add(
        "--method",
        "--methods",
        type=_values,
        default="sos",
        help=f"sos (the default), or the model's: {baselines}",
    )
    add("--trials", type=int, default=5, metavar="T", help="instances of each law at each point (default: 5)")
    add("--only", choices=("null", "planted"), help="draw from one law, not both")
    add(
        "--empirical-cutoff",
        action="store_true",
        help="judge SoS by the baselines' test, which proves nothing; a finished folder can change this",
    )
    add("--seed", type=int, default=0, metavar="S", help="all instances derive from it (default: 0)")
    add("--certificates", "--keep-certificates", action="store_true", help="keep each cell's certificates")
    add("--solver", default="auto", metavar="NAME", help="as in `sos solve`")
    add("--gap", type=float, default=1e-4, metavar="G", help="as in `sos solve`")
    add = parser.add_argument_group("running").add_argument
    add("--jobs", type=int, metavar="J", help="local processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler instead")
    add("--time-limit", type=float, metavar="SECONDS", help="for each cell")
    add("--memory-limit", type=float, metavar="GB", help="for each cell's process")
    add("--retry", action="store_true", help="run again the cells that hit a limit or failed")


def run(arguments: argparse.Namespace) -> int:
    options = {name: getattr(arguments, name) for name in _PASSED_ON}
    options |= {name: _values(text) for name, text in given_parameters(arguments).items()}
    try:
        result = sweep(
            arguments.model,
            _values(arguments.n),
            arguments.degree,
            methods=arguments.method,
            planted=(False, True) if arguments.only is None else arguments.only == "planted",
            **options,
        )
    except KeyboardInterrupt:
        print("Interrupted. The finished cells are kept; run the same command to resume.", file=sys.stderr)
        return INTERRUPTED
    print(_table(result))
    for test, groups in split((group for group in result.groups if group.success), words.test).items():
        methods = ", ".join(dict.fromkeys(printable(group.method) for group in groups))
        print(f"For {methods}, success is the share of {test}.")
    reasons = {row["status"]: row["reason"] for row in result.rows if row["status"] not in ANSWERS}
    for status, reason in reasons.items():
        print(printable(f"{result.statuses[status]} cells are '{status}'. The last one says: {reason}"))
    plots = ", ".join(path.name for path in result.plots) or "no plot"
    print(f"Ran {result.ran} of {len(result.rows)} cells.")
    print(f"In {printable(arguments.out)}: results.csv, summary.csv, {plots}.")
    if result.plots:
        print("A PDF and an SVG lie beside each plot.")
    for path in result.skipped:
        print(f"{path.name} is your own file, so it was not drawn. Move or rename it, and run this again.")
    if set(result.statuses) == {"refused"}:
        raise InputError(f"Every cell was refused. {reasons['refused']}")
    return UNKNOWN if set(result.statuses) <= {"error", "refused", "unknown"} else 0


def _table(result: Sweep) -> str:
    def show(value: Any) -> str:
        return (
            "-" if value in (None, "") else f"{value:.5g}" if isinstance(value, float) else printable(value)
        )

    summary = result.summary
    wanted = (
        "n",
        "setting",
        "method",
        "degree",
        "max_size",
        "null_bound",
        "planted_bound",
        "success",
        "overlap",
        "seconds",
    )
    names = [name for name in wanted if any(show(row[name]) != "-" for row in summary)]
    rows = [names, *([show(row[name]) for name in names] for row in summary[:_TABLE_ROWS])]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
    return "\n".join(lines + ["..."] * (len(summary) > _TABLE_ROWS))
