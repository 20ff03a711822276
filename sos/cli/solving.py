"""The solver's options and the live display of its progress, for the commands that solve."""

import argparse
import sys
from contextlib import nullcontext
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
    "products",
    "choose",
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
    add("--products", action="store_true", default=None, help="also use the products of two inequalities")
    add("--choose", choices=("any", "spread"), help="which pseudo-expectation to return (default: any)")
    add("--progress", action="store_true", help="show progress even if standard error is no terminal")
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
    from sos.engine.display import live_line

    is_shown = arguments.progress or sys.stderr.isatty()
    with live_line(0 if arguments.progress else _QUIET_SECONDS) if is_shown else nullcontext() as progress:
        if arguments.max_degree is not None or (instance.kind == "sat" and arguments.degree is None):
            return sos.refute(problem, progress=progress, **options)
        return sos.solve(problem, arguments.degree, progress=progress, **options)
