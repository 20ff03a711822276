"""The solver's options and the live display of its progress, for the commands that solve."""

import argparse
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sos
from sos.errors import InputError
from sos.formats import Loaded
from sos.formats.basis import read_basis

_QUIET_SECONDS = 0.5  # a quick run shows no progress
_PASSED_ON = (
    "solver",
    "device",
    "gap",
    "until_optimal",
    "time_limit",
    "memory_limit",
    "sparsity",
    "max_size",
    "seed",
)


def add_solver_arguments(parser: argparse.ArgumentParser) -> None:
    add = (solving := parser.add_argument_group("solving")).add_argument
    degree = solving.add_mutually_exclusive_group().add_argument
    degree("--degree", type=int, metavar="D", help="the even total degree (default: the least that fits)")
    degree("--max-degree", type=int, metavar="D", help="try to refute at each degree up to D (for sat: 6)")
    add(
        "--solver",
        choices=("auto", "native", "scs", "clarabel", "mosek"),
        help="the back end (default: auto)",
    )
    add("--device", choices=("cpu", "cuda"), help="where the native solver runs (default: cpu)")
    add("--gap", type=float, metavar="G", help="the relative gap at which to stop (default: 1e-4)")
    add("--until-optimal", action="store_true", default=None, help="also stop once a point is proved optimal")
    add(
        "--time-limit", type=float, metavar="SECONDS", help="stop then with the best bound that can be proved"
    )
    add("--memory-limit", type=float, metavar="GB", help="stay within this (default: what is free)")
    add(
        "--sparsity",
        choices=("auto", "none", "correlative", "term"),
        help="the reduction to use (default: auto)",
    )
    rows = solving.add_mutually_exclusive_group().add_argument
    rows("--max-size", type=int, metavar="N", help="use blocks of at most N rows, which sos chooses")
    rows("--basis", metavar="FILE", help="use these rows: one polynomial to a line")
    add("--seed", type=int, metavar="S", help="of the rounding and local search (default: 0)")


def _options(instance: Loaded, arguments: argparse.Namespace) -> dict[str, Any]:
    options = {name: value for name in _PASSED_ON if (value := getattr(arguments, name)) is not None}
    if arguments.basis is not None:
        options["basis"] = read_basis(arguments.basis, instance.problem)
    return options


def explain_instance(instance: Loaded, arguments: argparse.Namespace) -> Any:
    """Where degrees are tried in turn, the plan is that of the highest that was asked for, or the least."""
    return sos.explain(
        instance.problem, arguments.degree or arguments.max_degree, **_options(instance, arguments)
    )


def solve_instance(instance: Loaded, arguments: argparse.Namespace) -> Any:
    """Solve at one degree, or look for the least degree that refutes."""
    problem, options = instance.problem, _options(instance, arguments)
    if arguments.max_degree is not None:
        if problem.objective is not None:
            raise InputError(
                "--max-degree looks for a refutation. Add --at-least or --at-most, or use --degree."
            )
        options["max_degree"] = arguments.max_degree
    with _live_progress() as progress:
        if arguments.max_degree is not None or (instance.kind == "sat" and arguments.degree is None):
            return sos.refute(problem, progress=progress, **options)
        return sos.solve(problem, arguments.degree, progress=progress, **options)


@contextmanager
def _live_progress() -> Iterator[Callable[[Any], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    pace = {"delay": _QUIET_SECONDS, "mininterval": _QUIET_SECONDS / 5, "miniters": 0}
    with tqdm(
        bar_format="{elapsed} {desc}",
        leave=False,
        ncols=shutil.get_terminal_size().columns - 1,
        nrows=2,
        **pace,
    ) as line:

        def show(progress: Any) -> None:
            figures = (
                ("bound", progress.bound, ".8g"),
                ("estimate", progress.estimate, ".8g"),
                ("gap", progress.gap, ".1e"),
            )
            known = [f"{name} {value:{form}}" for name, value, form in figures if value is not None]
            line.set_description_str("  ".join([progress.stage, *known]), refresh=False)
            line.update()

        yield show
